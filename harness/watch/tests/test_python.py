"""The ledger from inside Python: figures for each test under pytest, and for a process that watches itself."""

import signal
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(autouse=True)
def package(watch):
    watch.prepend("PYTHONPATH", watch.build / "python")
    watch.environment.pop("PYTEST_DISABLE_PLUGIN_AUTOLOAD", None)


def suite(watch, chosen):
    return [sys.executable, "-m", "pytest", watch.programs / "suite.py", "-k", chosen]


def by_test(report):
    fields = ("outcome", "peak_bytes", "leftover_bytes", "collected_bytes", "allocations")
    return {test["name"].split("::")[1]: tuple(test[field] for field in fields) for test in report["tests"]}


def run_alone(watch, text):
    command = [sys.executable, "-Sc", "from gpuassay import watch\n" + textwrap.dedent(text)]
    ran = subprocess.run(command, env=watch.environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_each_test_has_its_figures_and_they_outlive_a_crash(watch):
    report = watch(suite(watch, "test"), status=-signal.SIGABRT)
    assert by_test(report) == {
        "test_tidy": ("passed", 135, 0, None, 3),
        "test_cycle": ("passed", 2005, 2000, 2000, 1),
        "test_cycle_and_leak": ("passed", 3075, 3070, 3000, 2),
        "test_child": ("passed", 475, 0, None, 1),
        "test_fails": ("failed", 84, 9, None, 1),
    }
    owners = {group["bytes"]: group["test"].split("::")[-1] for group in report["leaks"]}
    assert {50_000: "test_crashes", 400: "test_child", 70: "test_cycle_and_leak", 5: "fixture table"}.items() <= (
        owners.items()
    )
    assert "2 tests left 4.883 KiB that went away after gc.collect()" in report["findings"][0]
    assert "all of it went away after gc.collect()" in report["err"]


def test_no_collect_lets_leftovers_pile_up(watch):
    helped = watch(suite(watch, "cycle"), "--memory-budget", "4000")
    assert helped["findings"][0].endswith("the peak can reach 4.951 KiB, which is over the budget.")
    report = watch(suite(watch, "cycle"), "--memory-budget", "4000", "--no-collect", status=1)
    assert by_test(report)["test_cycle"] == ("passed", 2000, 2000, None, 1)
    assert report["failures"][0]["test"].endswith("test_cycle_and_leak")
    assert report["failures"][0]["holders"][0]["test"].endswith("test_cycle")


def test_pytest_without_the_plugin_is_pointed_to_it(watch):
    watch.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    report = watch(suite(watch, "tidy"))
    assert (report["peak_bytes"], report["tests"]) == (135, [])
    assert "no figures for each test" in report["warnings"][0]
    assert len(watch([*suite(watch, "tidy"), "-p", "gpuassay-watch"])["tests"]) == 1


def test_a_file_named_after_pytest_is_not_taken_for_it(watch):
    assert watch([*watch.script("raw_opencl", "buffer(100)"), "pytest.log"])["warnings"] == []


def test_a_process_watches_itself(watch):
    text = """
        ledger = watch.start()
        assert ledger is watch.start() and "not called" in ledger.why_not_hooked("opencl")
        from raw_opencl import *
        assert ledger.why_not_hooked("opencl") is None and ledger.why_not_hooked("cuda")
        old = buffer(100)
        release(buffer(5000))
        ledger.mark(), ledger.set_budget(1000)
        release(buffer(900)), status_of(buffer, 901), buffer(30), release(old)
        ledger.set_budget(None)
        print(tuple(ledger.figures()), status_of(buffer, 5000))
    """
    assert run_alone(watch, text) == "(30, 1000, 30, 2, 1) 0\n"


def test_it_says_why_it_sees_nothing(watch):
    assert "before the ledger" in run_alone(watch, "import raw_opencl; print(watch.start().why_not_hooked('opencl'))")
    watch.prepend("LD_LIBRARY_PATH", watch.build / "tests/layerless")
    text = "import ctypes; ctypes.CDLL('libOpenCL.so.1'); print(watch.start().why_not_hooked('opencl'))"
    assert "layerless/libOpenCL.so.1 has no support for layers" in run_alone(watch, text)
    watch.environment["GPUASSAY_WATCH_HOOKS"] = str(watch.folder)
    assert "not installed" in run_alone(watch, "try: watch.start()\nexcept watch.Unavailable as why: print(why)")
