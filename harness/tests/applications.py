"""Runs the programs in programs/, which stand for a user's own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


def application(script, *arguments):
    pytest.importorskip("pyopencl")
    return [sys.executable, "-B", str(PROGRAMS / script), *map(str, arguments)]


def alone(gpuassay, command, **variables):
    environment = gpuassay.environment | variables
    return subprocess.run(command, env=environment, cwd=gpuassay.folder, capture_output=True, text=True)


def diagnose(gpuassay, command, *options, **variables):
    run = gpuassay("diagnose", "--out", gpuassay.out, *options, "--", *command, **variables)
    assert run.status != 2, run.err
    run.report = gpuassay.read_report()
    return run


def only_finding(run, blame):
    assert [finding["blame"] for finding in run.findings] == [blame], run.err
    assert run.status == 1
    return run.findings[0]


def assert_mentions(finding, *facts):
    """Each fact is a regular expression that whole words of the finding must match."""
    text = "\n".join([finding["cause"], *finding["evidence"], finding["advice"]])
    for fact in facts:
        assert re.search(rf"(?<!\w)({fact})(?!\w)", text), f"no {fact} in: {text}"


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def open_to_others(folder):
    return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]
