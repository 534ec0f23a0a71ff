"""Cases in PTX, with the toolkit's ptxas. The stand-in driver runs no kernel, so every result is wrong."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from test_cuda_kernels import REACHED_LAUNCH, ask_worker

FIELD = "language/ptx/field_past_the_end"


@pytest.fixture
def toolkit(cuda):
    return Path(os.environ.get("CUDA_HOME") or Path(shutil.which("nvcc")).resolve().parents[1])


@pytest.fixture
def ptxas(gpuassay, toolkit):
    """Makes a ptxas that says that it is of some release."""

    def make(release):
        script = gpuassay.folder / "ptxas"
        script.write_text(
            f'#!/bin/sh\n[ "$1" = --version ] && exec echo "Cuda compilation tools, release {release}, V{release}.1"\n'
            f'exec {toolkit}/bin/ptxas "$@"\n'
        )
        script.chmod(0o755)
        return script

    return make


def test_ptxas_assembles_every_instruction_and_program(gpuassay, cuda, toolkit):
    cases = [one for one in ask_worker(gpuassay, {"command": "list"}) if one["record"] == "case"]
    starts = ("language/instruction/", "language/ptx/", "generated/ptx/")
    names = [one["name"] for one in cases if one["name"].startswith(starts)]
    variables = {"GPUASSAY_STAND_IN_REFUSES_LAUNCHES": "1", "GPUASSAY_PTXAS": str(toolkit / "bin/ptxas"), **cuda}
    records = ask_worker(gpuassay, {"command": "run", "cases": names}, **variables)
    results = [one for one in records if one["record"] == "result"]
    assert len(results) == len(names) > 300
    assert {one["name"]: one["message"] for one in results if not REACHED_LAUNCH.items() <= one.items()} == {}


@pytest.mark.parametrize("release", [None, "13.2"])
def test_a_failure_is_reduced_to_a_reproducer_in_c_and_ptx(gpuassay, cuda, toolkit, ptxas, release):
    chosen = {"GPUASSAY_PTXAS": ptxas(release) if release else None}
    [finding] = gpuassay.check("--filter=generated/ptx/5", "--no-default-expect", **chosen, **cuda).findings
    assert ("compiler than ptxas 13.2" if release else "driver than cuda") in finding["advice"]
    source, program = gpuassay.out / finding["reproducer"], gpuassay.folder / "reproducer"
    ptx = source.with_suffix(".ptx")
    assert ptx.read_text() == finding["source"]
    assert len(ptx.read_text().splitlines()) <= 15
    subprocess.run([toolkit / "bin/ptxas", "-arch=sm_90", ptx, "-o", program], check=True)
    folders = [f"-I{toolkit}/include", f"-L{gpuassay.build}/tests/stand-in"]
    subprocess.run(["cc", "-Werror", source, *folders, "-lcuda", "-o", program], check=True)
    assert ("read_beside" in source.read_text()) == bool(release)
    done = subprocess.run(program, env=gpuassay.environment | cuda, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "wrong")


def test_an_entry_holds_for_the_versions_of_its_assembler(gpuassay, cuda, ptxas):
    known = gpuassay.folder / "known.toml"
    known.write_text(
        f'[[defect]]\ndriver = "cuda"\nassembler = ">=13.1"\nfixed = "13.4"\ncases = "{FIELD}"\nreason = "r"'
    )
    for release, status in {"13.0": "fail", "13.2": "known", "13.4": "fail"}.items():
        options = ["--filter", FIELD, "--no-default-expect", "--expect", known]
        assert gpuassay.check(*options, GPUASSAY_PTXAS=ptxas(release), **cuda).statuses == {FIELD: status}


def test_a_written_entry_is_pinned_to_the_assembler(gpuassay, cuda, ptxas):
    known = gpuassay.folder / "known.toml"
    gpuassay.check(
        "--filter", FIELD, "--no-default-expect", "--write-expect", known, GPUASSAY_PTXAS=ptxas("13.2"), **cuda
    )
    [entry] = tomllib.loads(known.read_text())["defect"]
    assert (entry["assembler"], entry.get("compiler")) == ("13.2", None)


def test_a_ptxas_that_is_not_there_is_named_and_blames_no_driver(gpuassay, cuda):
    run = gpuassay("check", "--filter", FIELD, GPUASSAY_PTXAS="/nowhere/ptxas", **cuda)
    assert run.status == 2
    assert "GPUASSAY_PTXAS names /nowhere/ptxas" in run.err


def test_each_stored_program_has_an_entry_and_each_entry_its_program(gpuassay):
    lines = (gpuassay.source / "cases/language/kernels/reduced.ptx").read_text().splitlines()
    stored = {"language/ptx/" + line.removeprefix("// == ") for line in lines if line.startswith("// == ")}
    defects = tomllib.loads((gpuassay.source / "cases/known-defects.toml").read_text())["defect"]
    assert {defect["cases"][0] for defect in defects if "assembler" in defect} == stored
