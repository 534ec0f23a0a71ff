"""Runs the built command as its users do. GPUASSAY_BUILD names the build folder."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUASSAY_BUILD", SOURCE / "build")).resolve()
DRIVERS = {
    "pocl": "libpocl.so.2",
    "rusticl": "libRusticlOpenCL.so.1",
    "oclgrind": "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
}


@dataclass
class Run:
    status: int
    out: str
    err: str
    report: dict | None = None

    @property
    def results(self):
        return {result["case"]: result for result in self.report["results"]}

    @property
    def statuses(self):
        return {name: result["status"] for name, result in self.results.items()}

    @property
    def findings(self):
        return self.report["findings"]


class Command:
    """gpuassay on a machine that has the registered drivers and no others."""

    build = BUILD
    source = SOURCE
    program = BUILD / "bin/gpuassay"

    def __init__(self, folder):
        self.folder = folder
        self.vendors = folder / "vendors"
        self.vendors.mkdir()
        self.out = folder / "out"
        self.environment = {
            **os.environ,
            "OCL_ICD_VENDORS": f"{self.vendors}/",
            "RUSTICL_ENABLE": "llvmpipe",
            "CUDA_VISIBLE_DEVICES": "",
            "GPUASSAY_TEST_NOTES": str(folder),
        }
        self.use("pocl")

    def use(self, *drivers):
        for file in self.vendors.iterdir():
            file.unlink()
        for driver in drivers:
            if driver == "oclgrind" and not Path(DRIVERS[driver]).exists():
                pytest.skip("Oclgrind is not installed")
            (self.vendors / f"{driver}.icd").write_text(DRIVERS[driver] + "\n")

    def start(self, *arguments, **variables):
        environment = {name: str(value) for name, value in (self.environment | variables).items() if value is not None}
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            env=environment,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def __call__(self, *arguments, **variables):
        process = self.start(*arguments, **variables)
        out, err = process.communicate()
        return Run(process.returncode, out, err)

    def read_report(self):
        report = json.loads((self.out / "report.json").read_text(encoding="utf-8"))
        jsonschema.validate(report, json.loads((SOURCE / "docs/report.schema.json").read_text()))
        return report

    def check(self, *arguments, **variables):
        run = self("check", "--out", self.out, *arguments, **variables)
        assert run.status != 2, run.err
        run.report = self.read_report()
        return run

    def misbehave(self, pattern, *arguments, **variables):
        return self.check("--suite", BUILD / "tests/misbehaving-suite", "--filter", pattern, *arguments, **variables)


@pytest.fixture
def gpuassay(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def cuda(gpuassay):
    """The variables that load a stand-in for the CUDA driver."""
    folder = gpuassay.build / "tests/stand-in"
    if not folder.exists():
        pytest.skip("built without CUDA")
    gpuassay.use()
    return {"LD_LIBRARY_PATH": f"{folder}:{gpuassay.environment.get('LD_LIBRARY_PATH', '')}"}
