"""`check --binding`: other bindings, users' adapters, and whose fault a failure is."""

import importlib.metadata
import importlib.util
import sys
import tomllib

import pytest

needs_pyopencl = pytest.mark.skipif(not importlib.util.find_spec("pyopencl"), reason="PyOpenCL is not installed")

CANNOT_READ_HOST = """
from gpuassay.bindings.native import Native

class Deaf(Native):
    def refuse(self, host):
        raise TypeError("expected a readable buffer object")

    buffer_from = upload = refuse

    def write(self, buffer, host, offset=0):
        self.refuse(host)
"""
HOARDING = """
import numpy as np
from gpuassay.harness import Grid, twin

kept = []

@twin("own")
def leaks(case):
    case.forgo_checks()
    kept.append(case.binding.buffer(5000))

@twin("own")
def leaves_a_cycle(case):
    case.forgo_checks()
    cycle = [case.binding.buffer(3000)]
    cycle.append(cycle)

@twin("own")
def takes_much(case):
    case.binding.buffer(32 << 20)
"""


def filters(*patterns):
    return [f"--filter={pattern}" for pattern in patterns]


def test_a_binding_that_cannot_read_host_buffers_is_one_finding(command, install):
    install("deaf", CANNOT_READ_HOST, deaf="Deaf")
    chosen = filters("memory/round_trip/*", "kernel/in_and_out/*", "kernel/prepared", "kernel/constant_memory")
    run = command.check("--binding=deaf", *chosen, *filters("array/operators/*", "texture/float64", "kernel/vectors*"))
    (finding,) = run.findings
    assert (run.status, finding["blame"], len(finding["cases"])) == (1, "binding", 14)
    assert "expected a readable buffer object" in finding["cause"]
    assert run.statuses["kernel/vectors_by_value"] == "pass"
    assert "Traceback" not in run.out


@pytest.mark.slow
def test_a_package_that_a_binding_lacks_is_not_its_fault(command, install):
    install("needy", CANNOT_READ_HOST.replace("raise TypeError", "import templates; TypeError"), needy="Deaf")
    (finding,) = command.check("--binding=needy", "--filter=memory/round_trip/7").findings
    assert (finding["blame"], "templates" in finding["cause"]) == ("environment", True)


@pytest.mark.parametrize(
    ("text", "status", "blame", "said"),
    [
        ("raise ModuleNotFoundError('no', name='pyopencl')", "fail", "environment", "pyopencl is not installed"),
        (
            "raise ImportError('built for NumPy 1')",
            "fail",
            "binding",
            "does not import: ImportError: built for NumPy 1",
        ),
        ("import os; os.abort()", "crash", "binding", "SIGABRT"),
    ],
)
def test_a_binding_that_does_not_import_is_one_finding(command, install, text, status, blame, said):
    install("pyopencl", text)
    run = command.check("--binding=pyopencl", "--binding=python", "--filter=memory/round_trip/7")
    (finding,) = run.findings
    assert (run.status, finding["blame"]) == (1, blame)
    assert said in finding["cause"]
    assert run.statuses == {"memory/round_trip/7": "pass", "binding/start": status}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--binding=pyopenc"], "has cpp, python, pyopencl, pycuda, cupy"),
        (["--binding=python", "--python=/no/such/python"], "/no/such/python"),
        (["--binding=python", "--python=true"], "--python"),
        (["--python=python3"], "choose one"),
        (["--binding=python", "--filter=driver/*"], "matches no case"),
    ],
)
def test_bad_usage(command, arguments, said):
    run = command("check", *arguments)
    assert run.status == 2
    assert said in run.err


def test_a_binding_without_a_device_is_not_a_success(command, install):
    install("cuda_only", "from gpuassay.bindings import Binding\nclass Only(Binding):\n    api = 'cuda'", only="Only")
    run = command.check("--binding=only")
    assert (run.status, run.statuses) == (77, {"binding/start": "unsupported"})


@needs_pyopencl
def test_pyopencl_has_peaks_leak_checks_and_budgets(command):
    (command.folder / "hoarding.py").write_text(HOARDING)
    run = command.check("--binding=pyopencl", "--suite=hoarding.py", "--memory-budget=16MiB")
    assert run.statuses == {"own/leaks": "fail", "own/leaves_a_cycle": "pass", "own/takes_much": "no-room"}
    assert run.results["own/leaks"]["leaked_bytes"] == 5000
    assert [finding["blame"] for finding in run.findings] == ["binding"]


@needs_pyopencl
def test_the_defects_of_pyopencl_2022_are_found_and_blamed_on_it(command):
    if not importlib.metadata.version("pyopencl").startswith("2022."):
        pytest.skip("this PyOpenCL is another")
    chosen = filters("buffer/slice/*/1024", "kernel/refuses_wrong_kind", "array/bad_shapes", "kernel/in_and_out/*")
    written = command.folder / "known.toml"
    run = command.check("--binding=cpp", "--binding=pyopencl", *chosen, "--write-expect", written)
    (finding,) = run.findings
    (entry,) = tomllib.loads(written.read_text())["defect"]
    assert (entry["binding"], entry["versions"][:5], "driver" in entry) == ("pyopencl", "2022.", False)
    assert (finding["blame"], "clCreateSubBuffer" in finding["cause"]) == ("binding", True)
    assert (run.statuses["kernel/refuses_wrong_kind"], run.statuses["array/bad_shapes"]) == ("unsupported", "pass")
    assert run.statuses["buffer/slice/device/1024"] == run.statuses["kernel/in_and_out/1000"] == "pass"


@needs_pyopencl
def test_the_listed_defects_of_pyopencl_say_how_it_fails(command):
    chosen = filters("slice/crossed/float32/c_order", "gather/negative/float32/c_order", "add/arrays/*/mixed_orders")
    listed = command.source / "python/binding-defects.toml"
    run = command.check(
        "--binding=pyopencl", "--tier=full", "--expect", listed, *(one.replace("=", "=operators/") for one in chosen)
    )
    assert set(run.statuses.values()) == {"known"}
    assert command.check("--binding=pyopencl", "--filter=operators/add/host_operand/*/c_order").status == 77


def test_a_crash_in_python_comes_with_its_traceback(command):
    twin = "@twin('own')\ndef reads_nowhere(case):\n    ctypes.string_at(1)\n"
    (command.folder / "wild.py").write_text("import ctypes\nfrom gpuassay.harness import twin\n" + twin)
    run = command.check("--suite=wild.py")
    assert 'wild.py", line 5 in reads_nowhere' in run.findings[0]["traceback"]
    assert "in reads_nowhere" in run.out


def test_bench_times_a_binding_beside_cpp(command):
    run = command("bench", "--binding=cpp", "--binding=python", "--filter=array/timed_add/*", "--out", command.out)
    measurements = command.read_report()["measurements"]
    assert run.status == 0
    assert [(one["name"], one["binding"]) for one in measurements] == [
        ("array/add/hot/float32/1024", binding) for binding in ("cpp", "python")
    ]
    assert "Cost per call" in run.out
    assert all(0 < one["seconds_low"] <= one["seconds"] <= one["seconds_high"] for one in measurements)


@needs_pyopencl
@pytest.mark.parametrize("home", [None, "/dev/null"])
def test_a_binding_needs_no_home(command, home):
    (command.folder / "tmp").mkdir()
    variables = {"HOME": home, "XDG_CACHE_HOME": None, "POCL_CACHE_DIR": None, "TMPDIR": command.folder / "tmp"}
    run = command.check("--binding=pyopencl", "--filter=kernel/in_and_out/1000", **variables)
    assert run.statuses == {"kernel/in_and_out/1000": "pass"}
    assert list((command.folder / "tmp").iterdir()) == []


PAUSES = """
import os, time
from gpuassay.harness import benchmark

@benchmark("own")
def pause(case):
    seconds = float(os.environ["PAUSE"])
    case.measure(0, lambda: time.sleep(seconds), lambda: case.expect_equal(case.inputs.bytes(0), case.inputs.bytes(0)))
"""


@pytest.mark.parametrize(
    "choice", [["--python=./new", "--against=./old"], ["--python=./old", "--python=./new", "--against=twins.py"]]
)
def test_bench_times_a_binding_under_two_pythons(command, choice):
    (command.folder / "twins.py").write_text(PAUSES)
    for name, seconds in (("old", 0), ("new", 0.02)):
        (command.folder / name).write_text(f'#!/bin/sh\nPAUSE={seconds} exec "{sys.executable}" "$@"\n')
        (command.folder / name).chmod(0o755)
    run = command("bench", "--suite=twins.py", *choice, "--out", command.out)
    assert (run.status, run.out.splitlines()[-1]) == (1, "Regression: 1 slower (threshold 5%)"), run
