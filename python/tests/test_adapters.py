"""Adapters in files: the generic one, their own devices, `interop`, and what `doctor` says of their libraries."""

import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from gpuassay import bindings
from gpuassay.bindings.array_api import ArrayAPI, host_device
from gpuassay.bindings.declarations import require_sound_class
from gpuassay.errors import BadAdapter
from gpuassay.harness.session import DeviceSession, Plan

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
VERSIONED = """
import numpy as np
from gpuassay.bindings.array_api import ArrayAPI
from versioned_dlpack import Versioned

class Modern(ArrayAPI):
    xp = np
    upload = staticmethod(np.array)

    def exported(self, array):
        return Versioned(array)

    def download(self, array):
        return super().download(Versioned(array))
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


def test_a_producer_may_need_max_version(command):
    shutil.copy(Path(__file__).with_name("versioned_dlpack.py"), command.folder)
    (command.folder / "modern.py").write_text(VERSIONED)
    checks = ["int8", "float32", "int64", "lifetime", "steps"]
    chosen = [f"--filter=interop/export/dlpack/{check}" for check in checks]
    run = command.check("--binding=modern.py", "--device=host", "--filter=memory/typed_round_trip/int32*", *chosen)
    assert list(run.statuses.values()) == ["pass"] * 6


def test_interop_asks_for_no_layout_that_the_producer_does_not_declare(command):
    text = CARELESS.replace("staticmethod(np.transpose)", "None\n    layouts = frozenset({'c_order'})")
    (command.folder / "dense.py").write_text(text)
    run = command.check("--binding=dense.py", "--device=host", "--filter=interop/export/dlpack/permuted")
    assert list(run.statuses.values()) == ["unsupported"]


@pytest.mark.parametrize(
    ("declared", "said"),
    [
        ({"documented": {"f": "add subtarct"}}, 'matches no operation; did you mean "subtract"'),
        ({"documented": {"f": "* !add/arays"}}, 'did you mean "add/arrays"'),
        ({"documented": {"f": "add, sin"}}, '"add,"'),
        ({"documented": {"float32": "add"}}, "kinds of dtype are letters"),
        ({"documented": {"f": ["add"]}}, "one string of patterns"),
        ({"documented": "add"}, "must map kinds of dtype"),
        ({"documneted": {"f": "add"}}, "a mistake for `documented`"),
        ({"layouts": {"c_order", "fortan"}}, '`layouts` has "fortan"'),
        ({"promises": "threads"}, "must be a set of strings"),
        ({"exports": {"DLPack"}}, '`exports` has "DLPack"'),
        ({"api": "OpenCL"}, "`api` is 'OpenCL'"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(declared, said):
    with pytest.raises(BadAdapter, match=said):
        require_sound_class(type("Mine", (ArrayAPI,), declared))


def test_a_declaration_that_is_computed_is_checked_when_the_adapter_opens():
    adapter = type("Mine", (ArrayAPI,), {"documented": property(lambda self: {"f": "subtarct"})})
    require_sound_class(adapter)
    with pytest.raises(BadAdapter, match="subtarct"):
        DeviceSession(adapter, Plan(host_device().id)).binding.finish()


def test_an_adapter_with_a_mistake_is_bad_usage(command):
    (command.folder / "mine.py").write_text(CARELESS + "    documented = {'f': 'subtarct'}\n")
    run = command("check", "--binding=mine.py")
    assert (run.status, 'has "subtarct", which matches no operation' in run.err) == (2, True)


@pytest.mark.parametrize("name", sorted({*bindings.names()} - {"python", "pyopencl", "tinygrad", "boost-compute"}))
def test_the_adapters_that_need_a_gpu_have_no_mistake(name):
    libraries = """cuda cuda.core cuda.core.utils cupy cupy.cuda cupyx cupyx.scipy jax jax.numpy jax.scipy
        jax.scipy.special pycuda pycuda.compiler pycuda.driver pycuda.elementwise pycuda.reduction pycuda.scan
        pycuda.tools torch"""
    with mock.patch.dict(sys.modules, {library: mock.MagicMock() for library in libraries.split()}):
        assert bindings.load(name).api == "cuda"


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
