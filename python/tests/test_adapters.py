"""Adapters in files: the generic one, their own devices, `interop`, and what `doctor` says of their libraries."""

import subprocess

import pytest

STRICT = """
import array_api_strict
from gpuassay.bindings.array_api import ArrayAPI

class Strict(ArrayAPI):
    xp = array_api_strict
"""
CARELESS = """
import numpy as np
from gpuassay.bindings.array_api import ArrayAPI

class Copy:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return EXPORTED.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

class Careless(ArrayAPI):
    xp = np
    upload = download = staticmethod(np.array)
    transpose = staticmethod(np.transpose)

    def exported(self, array):
        return Copy(array)

    def borrow(self, protocol, source):
        array = np.from_dlpack(source)
        return BORROWED
"""
LOADS = """
import ctypes
import numpy as np
from gpuassay.bindings.array_api import ArrayAPI

class Loads(ArrayAPI):
    xp = np

    def upload(self, host):
        return ctypes.CDLL("./libnvrtc.so.12"), ctypes.CDLL("./libcudart-0a1b.so.MAJOR")

    def calculate(self, *arguments):
        pass
"""


def test_the_generic_adapter_passes_on_the_strict_library_with_no_driver(command):
    python = command.build / "array-api/bin/python"
    if not python.exists():
        pytest.skip("array-api-strict is not installed; ci/test does that")
    command.use()
    (command.folder / "my strict.py").write_text("\ufeff" + STRICT, newline="\r\n")
    run = command.check("--binding=my strict.py", f"--python={python}")
    assert run.status == 0, run.out
    assert {(one["device"], one["binding"]) for one in run.report["results"]} == {("host:0", "my strict.py")}
    passed = [name for name, status in run.statuses.items() if status == "pass"]
    assert sum(name.startswith("operators/") for name in passed) > 1200
    assert {"interop/export/dlpack/steps", "interop/import/numpy/dlpack/lifetime"} <= {*passed}


@pytest.mark.parametrize(
    ("exported", "borrowed", "failing"),
    [
        ("self.array", "array", []),
        ("np.ndarray(self.array.shape, 'f4', self.array.base.copy())", "array", ["export"]),
        ("self.array", "np.lib.stride_tricks.as_strided(array, strides=array.copy().strides)", ["itself", "numpy"]),
    ],
)
def test_interop_blames_the_side_that_loses_the_strides(command, exported, borrowed, failing):
    (command.folder / "careless.py").write_text(CARELESS.replace("EXPORTED", exported).replace("BORROWED", borrowed))
    chosen = [f"--filter=interop/{side}/dlpack/steps" for side in ("export", "import/itself", "import/numpy")]
    run = command.check("--binding=careless.py", "--device=host", *chosen)
    assert [name.split("/")[-3] for name, status in run.statuses.items() if status == "fail"] == failing
    for finding in run.findings:
        assert finding["blame"] == "binding"
        assert subprocess.run(finding["rerun"], shell=True, cwd="/", capture_output=True).returncode == 1


def test_a_device_that_one_adapter_brings_is_not_given_to_another(command):
    (command.folder / "careless.py").write_text(CARELESS)
    run = command.check("--binding=cpp", "--binding=careless.py", "--filter=memory/typed_round_trip/int32*")
    places = {(one["binding"], one["device"]) for one in run.report["results"]}
    assert places == {("cpp", "opencl:pocl:0"), ("careless.py", "host:0")}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "there is no file"),
        ("from gpuassay.bindings import NumPyLike", "must define one subclass"),
        ("from gpuassay.bindings import Binding\nclass A(Binding): ...\nclass B(Binding): ...", "and has 2"),
    ],
)
def test_a_file_without_one_adapter_is_bad_usage(command, text, said):
    if text is not None:
        (command.folder / "mine.py").write_text(text)
    for name in ("check", "doctor"):
        run = command(name, "--binding=mine.py")
        assert (run.status, said in run.err) == (2, True)


@pytest.mark.parametrize(("major", "is_mixed"), [(12, False), (13, True)])
def test_doctor_names_the_libraries_that_a_binding_loads(command, major, is_mixed):
    for file, text in (
        ("libnvrtc.so.12", "void nvrtcVersion(int* major, int* minor) { *major = 12; *minor = 4; }"),
        (f"libcudart-0a1b.so.{major}", f"void cudaRuntimeGetVersion(int* version) {{ *version = {major}040; }}"),
    ):
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", command.folder / file], input=text, text=True, check=True)
    (command.folder / "loads.py").write_text(LOADS.replace("MAJOR", str(major)))
    run = command("doctor", "--binding=loads.py")
    rows = [line.split() for line in run.out.splitlines() if line.startswith("loads.py")]
    assert [row[1:-1] for row in rows] == [["NVRTC", "12.4"], ["CUDA", "runtime", f"{major}.4"]]
    assert (run.status, "MIXED" in run.out) == (0, is_mixed)
