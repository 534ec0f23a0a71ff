"""The CUDA hook under `diagnose` and `record`, with a stand-in for the driver, which no worker can replay on."""

import ctypes.util
import json
import os
import subprocess
import sys
import tomllib

import pytest
from applications import PROGRAMS, assert_mentions, diagnose, only_finding

COMPILE = """
import ctypes, sys
nvrtc, program, size = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_size_t()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void one(int* x) { *x = 1; }", None, 0, None, None)
assert nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_90")) == 0
nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
cubin = ctypes.create_string_buffer(size.value)
nvrtc.nvrtcGetCUBIN(program, cubin)
print(b".entry" in cubin.raw)
"""


@pytest.fixture(autouse=True)
def stand_in(gpuassay):
    folder = gpuassay.build / "tests/watched-cuda"
    if not folder.exists():
        pytest.skip("built without the CUDA hook")
    gpuassay.use()
    gpuassay.environment["LD_LIBRARY_PATH"] = f"{folder}:{gpuassay.environment.get('LD_LIBRARY_PATH', '')}"


def calls(name):
    return [sys.executable, "-B", PROGRAMS / "cuda_calls.py", name]


def test_launches_are_sampled_with_the_pointers_in_their_structs(gpuassay):
    run = gpuassay("record", "--out=suite", "--", *calls("launches"))
    assert (run.status, run.out) == (0, "[0, 0, 60, 60, 60, 60]\n"), run.err
    folder = gpuassay.folder / "suite"
    assert {file.stem for file in folder.glob("add/*.toml")} == {"1", "2", "16"}
    launch = tomllib.loads((folder / "add/16.toml").read_text())
    assert (launch["language"], launch["global"], launch["local"]) == ("ptx", [4, 1, 1], [2, 1, 1])
    assert launch["arguments"] == [
        {"uint32": [3, 0, 0, 0], "pointers": [{"at": 8, "buffer": "argument_1", "offset": 8}]}
    ]
    words = launch["buffers"]["argument_1"]
    assert (words["data"], words["expect"]) == ([0, 0, 45, 45, 45, 45], [0, 0, 48, 48, 48, 48])
    assert any("graph" in note for note in json.loads((folder / "recording.json").read_text())["notes"])


def test_what_cannot_be_replayed_is_named(gpuassay):
    run = diagnose(gpuassay, calls("launches"))
    assert run.status == 0
    assert run.statuses["launch/add/1"] == "unsupported"
    assert "not judged" in run.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("other_architecture", ["sm_120", "sm_90"]),
        ("two_streams", ["cuMemsetD8Async", "streams"]),
        ("too_much", ["1 TiB", "8 GiB"]),
    ],
)
def test_a_mistake_in_calls_is_the_programs_fault(gpuassay, name, facts):
    assert_mentions(only_finding(diagnose(gpuassay, calls(name)), "program"), *facts)


def test_a_wait_orders_two_streams(gpuassay):
    assert diagnose(gpuassay, calls("ordered_streams")).status == 0


def test_a_cubin_from_nvrtc_keeps_its_ptx(gpuassay):
    command = [sys.executable, "-c", COMPILE, ctypes.util.find_library("nvrtc") or "/usr/local/cuda/lib64/libnvrtc.so"]
    assert subprocess.check_output(command, text=True) == "False\n"
    # NVRTC calls into any libcuda that it finds, for more than the stand-in has.
    without_stand_in = ["env", "LD_LIBRARY_PATH=" + os.environ.get("LD_LIBRARY_PATH", "")]
    assert diagnose(gpuassay, without_stand_in + command).out == "True\n"


def test_a_users_own_sitecustomize_still_runs(gpuassay):
    (gpuassay.folder / "sitecustomize.py").write_text("print('mine')")
    command = [sys.executable, "-B", "-c", "import sys; print(sum('gpuassay-' in folder for folder in sys.path))"]
    assert diagnose(gpuassay, command, PYTHONPATH=gpuassay.folder).out == "mine\n0\n"
