"""The arithmetic of `health` on a real NVIDIA card of sm_80 or later, with GPUASSAY_TEST_DEVICE=cuda:0."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from test_health import only_finding

pytestmark = pytest.mark.skipif(os.environ.get("GPUASSAY_TEST_DEVICE") != "cuda:0", reason="needs a card")

# An NVRTC whose kernels of arithmetic are wrong on one multiprocessor.
FAULTY_NVRTC = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
int nvrtcCreateProgram(void* program, char* source, char* name, int count, void* headers, void* names) {
  const char* place = strstr(source, "note(tally, (uint)ga_global_id(0), differs);");
  if (place) asprintf(&source, "%.*sdiffers |= unit == 5;%s", (int)(place - source), source, place);
  __typeof__(&nvrtcCreateProgram) real = dlsym(RTLD_NEXT, "nvrtcCreateProgram");
  return real(program, source, name, count, headers, names);
}
"""


@pytest.fixture(autouse=True)
def card(gpuassay):
    gpuassay.use()
    del gpuassay.environment["CUDA_VISIBLE_DEVICES"]


def test_a_sound_card_runs_each_kind_on_every_multiprocessor(gpuassay):
    run = gpuassay.check("--device=cuda:0", "--filter=health/matrix/*", "--filter=health/arithmetic/*")
    assert (run.status, run.findings) == (0, [])
    assert len(run.report["measurements"]) >= 8
    assert len({one["conditions"]["multiprocessors"] for one in run.report["measurements"]}) == 1


@pytest.mark.parametrize("case", ["health/matrix/bfloat16", "health/arithmetic/int32"])
def test_a_planted_fault_is_found_on_its_multiprocessor(gpuassay, case):
    libraries = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64"
    faulty = gpuassay.folder / "libfaulty.so"
    link = [f"-L{libraries}", f"-Wl,--no-as-needed,-rpath,{libraries}", "-lnvrtc"]
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", *link, "-o", faulty], input=FAULTY_NVRTC.encode(), check=True)
    blame, text = only_finding(gpuassay.check("--device=cuda:0", f"--filter={case}", GPUASSAY_NVRTC=faulty), 1)
    assert blame == "hardware"
    assert "on multiprocessor 5" in text
