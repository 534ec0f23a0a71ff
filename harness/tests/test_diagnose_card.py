"""`diagnose` and `record` on a real NVIDIA card, with GPUASSAY_TEST_DEVICE=cuda:0."""

import os
import subprocess
import sys

import pytest
from applications import PROGRAMS, alone, assert_mentions, diagnose, only_finding

pytestmark = pytest.mark.skipif(os.environ.get("GPUASSAY_TEST_DEVICE") != "cuda:0", reason="needs a card")

OVERRUN = """
import cupy
source = 'extern "C" __global__ void fill(float* x) { x[threadIdx.x] = 1; }'
cupy.RawKernel(source, "fill")((1,), (1024,), (cupy.zeros(1000, cupy.float32),))
"""
TORCH_OVERRUN = """
import torch, triton, triton.language as tl
@triton.jit
def fill(x, size: tl.constexpr):
    tl.store(x + tl.arange(0, size), 1.0)
fill[(1,)](torch.zeros(1000, device="cuda"), 1024)
"""
OVERFLOW = """
import cupy
source = 'extern "C" __global__ void grows(int* x) { x[threadIdx.x] = x[threadIdx.x] + 1 > x[threadIdx.x]; }'
cupy.RawKernel(source, "grows")((1,), (64,), (cupy.full(64, 2**31 - 1, cupy.int32),))
"""
# It stands for an NVRTC that does not have the first one's defect.
CAREFUL_NVRTC = """
#define _GNU_SOURCE
#include <dlfcn.h>
int nvrtcCompileProgram(void* program, int count, const char** options) {
  const char* all[64] = {"-G"};
  for (int place = 0; place < count; ++place) all[place + 1] = options[place];
  return ((int (*)(void*, int, const char**))dlsym(RTLD_NEXT, "nvrtcCompileProgram"))(program, count + 1, all);
}
"""
ARRAYS = "import cupy; x = cupy.arange(5000, dtype=cupy.float32); print((cupy.sin(x) * x + 1).sum())"
SOUND = [
    "in_struct",
    "in_table",
    "with_globals",
    "with_shared",
    "with_grid",
    "contracted",
    "summed",
    "streams",
    "with_texture",
    "graph",
]


@pytest.fixture(autouse=True)
def card(gpuassay):
    gpuassay.use()
    del gpuassay.environment["CUDA_VISIBLE_DEVICES"]
    gpuassay.environment["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "0.1"


def built(gpuassay, *options):
    program = gpuassay.folder / "uses"
    options = options or ["-arch=native", "-gencode=arch=compute_75,code=compute_75"]
    subprocess.run(["nvcc", "-std=c++17", "-lineinfo", *options, PROGRAMS / "cuda_uses.cu", "-o", program], check=True)
    return program


def python(*words):
    return [sys.executable, "-B", *words]


@pytest.mark.parametrize("form", ["nvcc", "jax", "torch", "fusion", "elementwise"])
def test_the_clamp_is_the_assemblers_fault_wherever_it_is_wrong(gpuassay, form):
    command = [built(gpuassay), "clamp"] if form == "nvcc" else python(PROGRAMS / "clamp.py", form)
    is_wrong = alone(gpuassay, command).returncode != 0
    run = diagnose(gpuassay, command)
    print("wrong alone:", is_wrong)
    if not is_wrong:
        assert (run.status, run.findings) == (0, []), run.err
        return
    finding = only_finding(run, "driver")
    assert "negation" in finding["like"]
    source = gpuassay.out / finding["reproducer"]
    assert ".entry" in source.with_suffix(".ptx").read_text()
    subprocess.run(["nvcc", source, "-lcuda", "-o", gpuassay.folder / "reproducer"], check=True)
    assert alone(gpuassay, [gpuassay.folder / "reproducer"]).returncode == 1


def test_sound_uses_are_replayed_and_kept_as_a_suite(gpuassay):
    command = [built(gpuassay), *SOUND]
    run = diagnose(gpuassay, command, "--for", "3s")
    print(run.err)
    assert (run.status, run.out) == (0, alone(gpuassay, command).stdout)
    assert set(run.statuses.values()) == {"pass"}
    assert {"in_table", "with_globals", "with_grid", "with_texture"} <= {name.split("/")[1] for name in run.statuses}
    assert "graph" in " ".join(run.report["run"]["notes"])
    assert gpuassay("record", "--out=suite", "--", *command).status == 0
    assert set(gpuassay.check("--suite=suite").statuses.values()) == {"pass"}


@pytest.mark.parametrize(
    ("mistake", "facts"),
    [
        ("overrun", ["strided", "1000"]),
        ("far_overrun", ["strided"]),
        ("large_block", ["2000"]),
        ("no_barrier", ["with_shared", "race"]),
        ("no_event", ["strided", "in_struct"]),
        ("unwritten", ["in_struct", "written"]),
    ],
)
def test_a_mistake_is_the_programs_fault(gpuassay, mistake, facts):
    run = diagnose(gpuassay, [built(gpuassay), mistake])
    print(run.err)
    assert_mentions(only_finding(run, "program"), *facts)


def test_an_overrun_inside_cupys_pool_is_found(gpuassay):
    assert_mentions(only_finding(diagnose(gpuassay, python("-c", OVERRUN)), "program"), "fill", "1000")


def test_an_overrun_inside_pytorchs_pool_is_found(gpuassay):
    (gpuassay.folder / "fill.py").write_text(TORCH_OVERRUN)
    assert_mentions(only_finding(diagnose(gpuassay, python("fill.py")), "program"), "fill", "1000")


def test_a_source_that_depends_on_optimisation_is_not_blamed_on_nvrtc_alone(gpuassay):
    finding = only_finding(diagnose(gpuassay, python("-c", OVERFLOW)), "unknown")
    assert_mentions(finding, "grows", "-G", "signed overflow")
    subprocess.run(
        ["nvcc", gpuassay.out / finding["reproducer"], "-lcuda", "-lnvrtc", "-o", gpuassay.folder / "again"], check=True
    )
    assert alone(gpuassay, [gpuassay.folder / "again"]).returncode == 1


def test_nvrtc_is_blamed_once_another_agrees_with_the_unoptimised_source(gpuassay):
    source, library = gpuassay.folder / "careful.c", gpuassay.folder / "careful.so"
    source.write_text(CAREFUL_NVRTC)
    linking = ["-shared", "-Xcompiler=-fPIC", "-Xlinker=--no-as-needed", "-lnvrtc"]
    subprocess.run(["nvcc", source, *linking, "-o", library], check=True)
    finding = only_finding(diagnose(gpuassay, python("-c", OVERFLOW), GPUASSAY_NVRTC=library), "driver")
    assert_mentions(finding, "grows", "NVRTC", "gets it right")


def test_sound_sources_are_cleared(gpuassay):
    run = diagnose(gpuassay, python("-c", ARRAYS))
    print(run.err)
    assert (run.status, run.findings) == (0, [])
    assert "its source with -G gives its result" in run.err and "a fault of NVRTC" not in run.err


def test_code_for_another_card_is_named(gpuassay):
    command = [built(gpuassay, "-gencode=arch=compute_75,code=sm_75"), "in_struct"]
    assert_mentions(only_finding(diagnose(gpuassay, command), "program"), "sm_75")


def test_a_hidden_card_is_the_environments_fault(gpuassay):
    run = diagnose(gpuassay, ["env", "CUDA_VISIBLE_DEVICES=", *python("-c", ARRAYS)])
    assert_mentions(only_finding(run, "environment"), "CUDA_VISIBLE_DEVICES")


def test_a_cupy_program_is_checked_and_timed(gpuassay):
    assert gpuassay("record", "--out=suite", "--", *python("-c", ARRAYS)).status == 0
    checked = gpuassay.check("--suite=suite").statuses
    assert len(checked) >= 4 and set(checked.values()) == {"pass"}
    assert gpuassay("bench", "--suite=suite", "--out", gpuassay.out).status == 0
    assert len(gpuassay.read_report()["measurements"]) == len(checked)


@pytest.mark.parametrize(
    "model", ["resnet eager", "resnet compiled", "transformer eager", "transformer compiled", "jax compiled"]
)
def test_training_has_no_finding_and_the_same_losses(gpuassay, model):
    command = python(PROGRAMS / "training.py", *model.split(), "3")
    usual = alone(gpuassay, command).stdout
    run = diagnose(gpuassay, command)
    print(run.err)
    assert (run.status, run.findings, run.out) == (0, [], usual)
