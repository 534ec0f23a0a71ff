"""Runs `gpuassay watch` as its users do. GPUASSAY_BUILD names the build folder."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[2]
BUILD = Path(os.environ.get("GPUASSAY_BUILD", SOURCE / "build")).resolve()


class Watch:
    """The command, on a machine whose one OpenCL driver is PoCL unless GPUASSAY_TEST_ICD names another."""

    build = BUILD
    programs = HERE / "programs"

    def __init__(self, folder):
        self.folder = folder
        self.program = BUILD / "bin/gpuassay"
        self.report_file = folder / "watch.json"
        self.environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "RUSTICL_ENABLE": "llvmpipe"}
        self.environment["OCL_ICD_VENDORS"] = os.environ.get("GPUASSAY_TEST_ICD", "libpocl.so.2")
        self.prepend("PYTHONPATH", self.programs)

    def prepend(self, variable, folder):
        self.environment[variable] = os.pathsep.join(filter(None, [str(folder), self.environment.get(variable)]))

    @staticmethod
    def script(module, text):
        """The command that runs this text with all the names of one of the modules in programs/."""
        return [sys.executable, "-S", "-c", f"import os, signal, sys\nfrom {module} import *\n{textwrap.dedent(text)}"]

    def start(self, command, *options, **how):
        words = [self.program, "watch", "--report", self.report_file, *options, "--", *command]
        how = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **how}
        return subprocess.Popen(list(map(str, words)), env=self.environment, cwd=self.folder, errors="replace", **how)

    def finish(self, process, status=0, given=None):
        """Checks the exit status, and gives the report with the output under "out" and "err"."""
        out, err = process.communicate(given, timeout=240)
        assert process.returncode == status, f"{out}\n{err}"
        return json.loads(self.report_file.read_text(encoding="utf-8")) | {"out": out, "err": err}

    def __call__(self, command, *options, status=0, **how):
        return self.finish(self.start(command, *options, **how), status)

    def opencl(self, text, *options, **how):
        return self(self.script("raw_opencl", text), *options, **how)

    def cuda(self, text, *options, **how):
        return self(
            self.script("raw_cuda", "call('cuInit', 0)\nuse_device(0)\n" + textwrap.dedent(text)), *options, **how
        )

    @staticmethod
    def figures(report):
        return tuple(report[name] for name in ("peak_bytes", "leaked_bytes", "allocations", "failed_allocations"))

    @staticmethod
    def sizes(groups):
        return [(group["count"], group["bytes"], group["kind"]) for group in groups]


@pytest.fixture
def watch(tmp_path):
    return Watch(tmp_path)
