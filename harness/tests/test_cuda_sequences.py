"""Generated sequences of CUDA's calls, on a driver that does all work as late as it may, and has planted defects."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from test_sequences import SEQUENCES, hunt

SOURCES = Path(__file__).parent / "lazy_cuda"
DEFECTS = sorted({name for file in SOURCES.iterdir() for name in re.findall(r'has\("(\w+)"\)', file.read_text())})


@pytest.fixture
def lazy(gpuassay):
    folder = gpuassay.build / "tests/lazy-cuda"
    if not folder.exists():
        pytest.skip("built without CUDA 12")
    gpuassay.use()
    gpuassay.environment["LD_LIBRARY_PATH"] = f"{folder}:{gpuassay.environment.get('LD_LIBRARY_PATH', '')}"
    return folder


def toolkit(gpuassay):
    cache = (gpuassay.build / "CMakeCache.txt").read_text()
    return Path(re.search(r"^CUDAToolkit_BIN_DIR:\w+=(.*)", cache, re.MULTILINE)[1]).parent


def test_no_sequence_races_or_uses_freed_memory_and_together_they_make_every_call(gpuassay, lazy):
    made = gpuassay.folder / "made"
    run = gpuassay.check("--tier=full", SEQUENCES, GPUASSAY_CALLS_MADE=made)
    assert run.status == 0, run.out
    assert list(run.statuses.values()).count("pass") >= 126
    table = (gpuassay.source / "harness/worker/cuda_calls/api.cpp").read_text()
    assert set(re.findall(r"F\((cu\w+)\)", table)) <= set(made.read_text().split())


@pytest.mark.parametrize(
    ("defect", "number", "call"),
    [("capture_also_runs", 3, "cuStreamBeginCapture"), ("update_changes_pending_launch", 0, "cuGraphLaunch")],
)
def test_a_failure_is_reduced_to_a_few_calls_in_c(gpuassay, lazy, defect, number, call):
    run = gpuassay.check(f"--filter=generated/calls/{number}", GPUASSAY_TEST_DEFECT=defect)
    finding = run.findings[0]
    calls = re.findall(r"\b(cu[A-Z]\w+)\(", finding["source"])
    assert (run.status, finding["blame"]) == (1, "driver")
    assert call in calls
    assert len(calls) <= 30
    program = gpuassay.folder / "reproducer"
    libraries = [f"-I{toolkit(gpuassay)}/include", f"-L{lazy}", "-lcuda", "-lstand_in_rest"]
    subprocess.run(["cc", "-Werror", gpuassay.out / finding["reproducer"], *libraries, "-o", program], check=True)
    assert subprocess.run(program, env=gpuassay.environment).returncode == 0
    assert subprocess.run(program, env=gpuassay.environment | {"GPUASSAY_TEST_DEFECT": defect}).returncode == 1


def test_the_kernel_assembles(gpuassay, lazy):
    ptxas = shutil.which("ptxas", path=toolkit(gpuassay) / "bin")
    if ptxas is None:
        pytest.skip("there is no ptxas")
    code = gpuassay.folder / "calls.ptx"
    code.write_text((gpuassay.source / "harness/worker/cuda_calls/calls.ptx").read_text().replace("@bias@", "3"))
    assert subprocess.run([ptxas, "-arch=sm_75", code, "-o", gpuassay.folder / "calls.cubin"]).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("defect", DEFECTS)
def test_a_hunt_finds_a_planted_defect(gpuassay, lazy, defect):
    failure = hunt(gpuassay, GPUASSAY_TEST_DEFECT=defect)
    assert gpuassay.check("--filter", failure["case"]).status == 0, "it fails without the defect too"
