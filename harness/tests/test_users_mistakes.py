"""A user's cases that check too little or are faulty, in C++ and in Python, and who gets the blame."""

import importlib.util
import re
from pathlib import Path

import pytest

TWINS = Path(__file__).with_name("misbehaving_twins.py")
UNREAD = "its output of float32 of shape (4) was never compared"
OMISSIONS = {
    "idle/empty": "it checked nothing;",
    "idle/only_downloads": "it checked nothing;",
    "idle/second_output": UNREAD,
    "idle/asserts_something_else": UNREAD,
    "idle/loop_of_no_rounds/0": "it checked nothing;",
    "idle/timed_nothing": "it measured nothing",
    "idle/timed_no_verify": "a time counts only with a checked result",
    "idle/timed_empty_verify": "it checked nothing after the timed runs",
}
FAULTS = {
    "faulty/overruns": "writes outside its output",
    "faulty/passes_float64": "refused before any driver sees it",
    "faulty/misnames_axis": "refused before any driver sees it",
    "faulty/exceeds_need": "more memory than it declares",
    "faulty/leaks": "still owns memory",
}


@pytest.fixture
def cases(gpuassay):
    return f"--suite={gpuassay.build}/tests/misbehaving-cases"


@pytest.fixture
def benchmarks(gpuassay):
    return f"--suite={gpuassay.build}/tests/misbehaving-benchmarks"


@pytest.fixture
def suites(request, gpuassay, cases, benchmarks):
    if request.param == "cpp":
        return [cases, benchmarks]
    if not list(gpuassay.build.glob("python/gpuassay/_runtime*.so")) or not importlib.util.find_spec("numpy"):
        pytest.skip("built without the Python module")
    if request.param == "pyopencl" and not importlib.util.find_spec("pyopencl"):
        pytest.skip("PyOpenCL is not installed")
    return [f"--suite={TWINS}", f"--binding={request.param}"]


in_both_languages = pytest.mark.parametrize("suites", ["cpp", "python"], indirect=True)


def evidence_by_case(run):
    """Of findings that must all blame the program, and rest on no control case."""
    assert {finding["blame"] for finding in run.findings} == {"program"}
    assert "raw driver cases" not in run.out
    return {name: finding["evidence"] for finding in run.findings for name in finding["cases"]}


@in_both_languages
def test_what_checks_too_little_fails_unless_it_says_so(gpuassay, suites):
    run = gpuassay.check(*suites, "--filter=idle/*", "--filter=sound/*")
    sound = [one for name, one in run.results.items() if name.startswith("sound/")]
    assert len(sound) >= 8
    assert [one for one in sound if one["status"] != "pass" or "note" in one] == []
    assert (run.status, evidence_by_case(run).keys()) == (1, OMISSIONS.keys())
    for name, words in OMISSIONS.items():
        assert words in run.results[name]["message"]
    assert [one["name"] for one in run.report["measurements"] if one["name"].startswith("idle/")] == []


def test_a_case_that_ends_early_keeps_its_own_reason(gpuassay, cases):
    run = gpuassay.check(cases, "--filter=early/*")
    assert run.statuses == {"early/skips": "unsupported", "early/fails": "fail"}
    assert "Expected equality" in run.results["early/fails"]["message"]


@in_both_languages
def test_a_faulty_case_is_the_programs_fault(gpuassay, suites):
    run = gpuassay.check(*suites, "--filter=faulty/*")
    evidence = evidence_by_case(run)
    assert len(run.findings) == len(run.results)
    for name, words in FAULTS.items():
        assert any(words in line for line in evidence[name])
    file, line = re.search(r"the case at (\S+):(\d+)", run.results["faulty/passes_float64"]["program"]).groups()
    said = TWINS.with_name(file).read_text().splitlines()[int(line) - 1]
    assert ("case.launch(" if file.endswith(".py") else "passes_float64") in said


@pytest.mark.parametrize("suites", ["cpp", "python", "pyopencl"], indirect=True)
def test_a_race_on_two_drivers_is_one_finding_with_its_lines(gpuassay, suites):
    gpuassay.use("pocl", "oclgrind")
    run = gpuassay.check(*suites, "--filter=race/*", "--filter=stray/*", "--device=oclgrind", "--device=pocl")
    evidence = evidence_by_case(run)
    race, stray = sorted(run.findings, key=lambda finding: finding["cases"])
    assert (len(race["cases"]), len(race["devices"]), stray["cases"]) == (2, 2, ["stray/write"])
    lines = "smooth, at line 7 (`tile[own] = 1;`) and line 8 (`out[own] = tile[(own + 1) % 4];`)"
    assert any(lines in line for line in evidence["race/without_barrier/1"])
    assert any("at line 2 (`out[ga_global_id(0) + shift] = value;`)" in line for line in evidence["stray/write"])


def test_an_overrun_on_one_driver_of_two_is_not_settled(gpuassay, cases):
    gpuassay.use("pocl", "oclgrind")
    [finding] = gpuassay.check(cases, "--filter=one_driver/*").findings
    assert finding["blame"] == "unknown"


@pytest.mark.parametrize(
    ("defect", "blame"), [("fill_rounds_up_to_words", "driver"), ("first_fill_is_lost", "unknown")]
)
def test_guards_that_the_driver_damages_accuse_no_program(gpuassay, cases, defect, blame):
    layer = {"OPENCL_LAYERS": gpuassay.build / "tests/libdefect_layer.so", "GPUASSAY_DEFECT": defect}
    [finding] = (run := gpuassay.check(cases, "--filter=sound/fills_odd_bytes", **layer)).findings
    assert ("guard bytes" in run.results["sound/fills_odd_bytes"]["message"], finding["blame"]) == (True, blame)


def test_a_local_size_is_written_alike_in_any_dimensions(gpuassay, cases):
    assert gpuassay.check(cases, "--filter=launch/*").statuses == {"launch/sizes": "pass"}


def test_a_plain_benchmark_is_refused(gpuassay, benchmarks):
    run = gpuassay("bench", benchmarks, GPUASSAY_TEST_PLAIN=1)
    assert (run.status, "a plain BENCHMARK, such as plain_loop" in run.err) == (2, True)


@pytest.mark.parametrize("suites", ["python"], indirect=True)
def test_the_cpp_binding_without_a_cpp_suite_is_refused(gpuassay, suites):
    for chosen in (suites, suites[:1]):
        run = gpuassay("check", *chosen, "--binding=cpp")
        assert (run.status, "no --suite names a program" in run.err) == (2, True)
