"""NVRTC compiles the kernels of the raw cases and of reproducers. The driver is the stand-in, which runs none."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from test_launches import SCALE, save

REACHED_LAUNCH = {"status": "fail", "call": "cuLaunchKernel"}
# It shows a listed defect of NVRTC, and would take the others of its program with it.
REFUSED = "language/found/bytes_of_constant_table"
ALL_MATRIX_TYPES = "float16 bfloat16 tf32 float64 int8 float8_e4m3 float8_e5m2"
TEXTURES = """
language = "cuda"
kernel = "shift"
source = '''
extern "C" __global__ void shift(cudaTextureObject_t from, cudaSurfaceObject_t to, float by) {
  extern __shared__ float row[];
  row[threadIdx.x] = tex2D<float>(from, threadIdx.x + by, 0.5f);
  surf2Dwrite(row[threadIdx.x], to, 4 * threadIdx.x, 0);
}
'''
global = 2
arguments = [{ image = "from" }, { sampler = { filter = "linear" } }, { image = "to" }, { float32 = 1 }, { local = 8 }]
[images]
from = { type = "float32", extent = [2, 1], channels = 1, data = [2, 4] }
to = { type = "float32", extent = [2, 1], channels = 1, access = "write", expect = [3, 4] }
"""


def ask_worker(gpuassay, request, **variables):
    """The records of the worker itself, since `check` would look into each of a thousand failures."""
    lines = json.dumps({"protocol": 1, "device": "cuda:0", **request}) + "\n" + "next\n" * len(request.get("cases", []))
    command = ["sh", "-c", '"$0" --gpuassay-worker 3>&1 1>&2', gpuassay.build / "libexec/gpuassay/gpuassay-cases"]
    done = subprocess.run(command, input=lines, text=True, stdout=subprocess.PIPE, env=gpuassay.environment | variables)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_every_kernel_of_a_raw_case_is_compiled(gpuassay, cuda):
    cases = [one for one in ask_worker(gpuassay, {"command": "list"}) if one["record"] == "case"]
    # A thorough form has the same text as the scalar one, since CUDA has no vectors.
    names = [
        one["name"]
        for one in cases
        if one["api"] != "opencl"
        and (one.get("layer") in ("compiler", "device") or one["topic"] in ("driver/launch", "driver/texture_sampler"))
        and one["parameters"].get("form") != "thorough"
        and one["topic"] != "health/timed_transfer"
        and one["name"] != REFUSED
    ]
    records = ask_worker(gpuassay, {"command": "run", "cases": names}, GPUASSAY_STAND_IN_REFUSES_LAUNCHES="1", **cuda)
    results = [one for one in records if one["record"] == "result"]
    assert len(results) == len(names) > 1000
    assert {one["name"]: one["message"] for one in results if not REACHED_LAUNCH.items() <= one.items()} == {}


@pytest.mark.parametrize(
    "launch", [None, 'language = "portable"\n' + SCALE, TEXTURES], ids=["check", "portable", "images"]
)
def test_a_reproducer_builds_and_has_its_kernel_compiled(gpuassay, cuda, launch):
    chosen = ["--suite", save(gpuassay, 'rule = "A rule."\n' + launch)] if launch else ["--filter=math/hcos/float16/*"]
    [finding] = gpuassay.check(*chosen, **cuda).findings
    toolkit = Path(os.environ.get("CUDA_HOME") or Path(shutil.which("nvcc")).resolve().parents[1])
    source, program = gpuassay.out / finding["reproducer"], gpuassay.folder / "reproducer"
    assert len(source.read_text().splitlines()) <= 150
    folders = [f"-I{toolkit}/include", f"-L{gpuassay.build}/tests/stand-in", f"-L{toolkit}/lib64"]
    link = [f"-Wl,-rpath,{toolkit}/lib64", "-lcuda", "-lnvrtc"]
    subprocess.run(["cc", "-Werror", source, *folders, *link, "-o", program], check=True)
    done = subprocess.run(program, env=gpuassay.environment | cuda, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "wrong")


@pytest.mark.parametrize(
    ("architecture", "types"),
    [(75, "float16 int8"), (86, "float16 bfloat16 tf32 float64 int8"), (120, ALL_MATRIX_TYPES)],
)
def test_matrix_units_are_loaded_as_far_as_a_card_has_them(gpuassay, cuda, architecture, types):
    request = {"command": "run", "cases": [f"health/matrix/{name}" for name in ALL_MATRIX_TYPES.split()]}
    card = {"GPUASSAY_STAND_IN_ARCHITECTURE": str(architecture), "GPUASSAY_STAND_IN_REFUSES_LAUNCHES": "1"}
    results = [one for one in ask_worker(gpuassay, request, **card, **cuda) if one["record"] == "result"]
    reached = [one["name"].split("/")[-1] for one in results if REACHED_LAUNCH.items() <= one.items()]
    assert reached == types.split()
    assert len(reached) + sum(one["status"] == "unsupported" for one in results) == len(request["cases"])
