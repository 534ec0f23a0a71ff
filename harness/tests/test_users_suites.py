"""What a user's own cases and benchmarks get, in C++ and in Python."""

import re
import subprocess
from pathlib import Path

import pytest

TWINS = Path(__file__).with_name("users_twins.py")
OVERRUN = "16 guard bytes after the output were overwritten"
FAILURES = {
    "near/ulps/2.5": "within 2.5 ULP, and off by 3",
    "near/relative/1e-06": "got 1001",
    "near/infinity/-inf": "got inf, expected -inf",
    "near/infinity/nan": "got inf, expected nan",
    "near/infinity/1": "got inf, expected 1",
    "near/padded/4": "the first is at 1",
    "guards/unread/12": OVERRUN,
    "guards/as_array/12": OVERRUN,
    "guards/after_reading/12": OVERRUN,
}


@pytest.fixture
def suite(gpuassay):
    return f"--suite={gpuassay.build}/tests/users-suite"


@pytest.fixture
def twins(gpuassay):
    if not list(gpuassay.build.glob("python/gpuassay/_runtime*.so")):
        pytest.skip("built without the Python module")
    return f"--suite={TWINS}"


def test_both_languages_judge_alike(gpuassay, suite, twins):
    run = gpuassay.check(suite, twins, "--binding=cpp", "--binding=python", "--filter=near/*", "--filter=guards/*")
    for binding in ("cpp", "python"):
        own = {one["case"]: one for one in run.report["results"] if one["binding"] == binding}
        assert len(own) == 23
        assert {name for name, one in own.items() if one["status"] != "pass"} == {*FAILURES}
        for name, words in FAILURES.items():
            assert words in own[name]["message"]
        assert [name for name, one in own.items() if "note" in one] == []
        assert own["near/specials/float32"]["digest"]


def test_plain_tests_are_run_and_reported(gpuassay, suite):
    run = gpuassay.check(suite, "--filter=gtest/*")
    assert run.statuses == {
        "gtest/PlainDeathTest.Dies": "pass",
        "gtest/Plain.Passes": "pass",
        "gtest/Plain.Fails": "fail",
        "gtest/Plain.Skips": "unsupported",
        "gtest/Unready.Fails": "fail",
    }
    assert "users_suite.cpp:" in run.results["gtest/Plain.Fails"]["message"]
    assert "no data" in run.results["gtest/Unready.Fails"]["message"]
    assert len(run.findings) == 2
    assert "Which is: 2" in run.out
    assert subprocess.run(run.findings[0]["rerun"], shell=True, capture_output=True).returncode == 1
    assert gpuassay.check(suite, "--filter=gtest/Plain.Passes", "--filter=near/ulps/3.0").status == 0


def test_an_axis_is_replaced_without_a_rebuild(gpuassay, suite, twins):
    both = [suite, twins, "--binding=cpp", "--binding=python", "--filter=near/ulps/*"]
    run = gpuassay.check(*both, "--axis", "allowed = 0.25, 7")
    outcomes = [(one["case"], one["status"]) for one in run.report["results"]]
    assert outcomes == [("near/ulps/0.25", "fail"), ("near/ulps/7", "pass")] * 2
    again = subprocess.run(run.findings[0]["rerun"], shell=True, capture_output=True, text=True)
    assert (again.returncode, "within 0.25 ULP" in again.stdout) == (1, True)


@pytest.mark.parametrize(
    ("axis", "said"),
    [
        ("alowed=1", "they have allowed"),
        ("allowed=1,,2", "not of the form"),
        ("allowed=1 2", "is not a number"),
        ("n=4k", "not a whole number"),
    ],
)
def test_a_wrong_axis_is_bad_usage(gpuassay, suite, axis, said):
    run = gpuassay("check", suite, "--filter=near/ulps/*", "--axis", axis)
    assert (run.status, said in run.err) == (2, True)


def test_a_sweep_has_its_rates_its_limit_and_its_best(gpuassay, twins):
    run = gpuassay.check(twins, "--filter=timed/*")
    assert re.search(r"timed/fill +group +Time +B/s +FLOP/s +item/s +ray/s +Of its limit", run.out)
    assert (run.out.count("% of float32"), run.out.count("best")) == (2, 1)
    for one in run.report["measurements"]:
        assert one["fraction_of_limit"] == pytest.approx(1e6 / one["seconds"] / one["limits"]["float32"])
