"""These tests need the package on the path, as with PYTHONPATH=build/python. GPUASSAY_BUILD names the build folder."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture
def command(tmp_path):
    """The built command, as the harness's own tests run it."""
    spec = importlib.util.spec_from_file_location(
        "harness_tests", Path(__file__).parents[2] / "harness/tests/conftest.py"
    )
    harness_tests = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(harness_tests)
    built = harness_tests.Command(tmp_path)
    built.environment["GPUASSAY_PYTHON"] = sys.executable
    return built


@pytest.fixture
def install(command):
    """Puts a module where the command's workers find it, with entry points for the adapters that are named."""
    site = command.folder / "site"
    command.environment["PYTHONPATH"] = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])

    def add(module, text, **adapters):
        metadata = site / f"{module}-1.0.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1.0\n")
        entries = "".join(f"{name} = {module}:{adapter}\n" for name, adapter in adapters.items())
        (metadata / "entry_points.txt").write_text("[gpuassay.bindings]\n" + entries)
        (site / f"{module}.py").write_text(textwrap.dedent(text))

    return add


@pytest.fixture
def faulty(command):
    """Checks a library that has these bugs, through an adapter that lies beside it."""
    for name in ("faulty_adapter.py", "faulty_library.py"):
        shutil.copy(Path(__file__).with_name(name), command.folder)
    command.use()
    return lambda bugs, *arguments: command.check("--binding=faulty_adapter.py", *arguments, BUGS=bugs)


@pytest.fixture
def reproduce(command):
    """Holds a finding's script to the contract, and gives its text. It must fail only while the bugs are there."""

    def run(finding, bugs):
        script = command.out / finding["reproducer"]
        text = script.read_text()
        assert script.suffix == ".py" and text.count("\n") <= 40
        assert "import gpuassay" not in text and "from gpuassay" not in text and "faulty_adapter" not in text
        plain = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        endings = [subprocess.run([sys.executable, script], env=plain | {"BUGS": one}, cwd="/") for one in (bugs, "")]
        assert [endings[0].returncode in (1, -signal.SIGSEGV), endings[1].returncode] == [True, 0], text
        return text

    return run
