"""Generated programs under planted defects, and `--for`."""

import itertools
import re
import shutil
import signal
import subprocess
import time

import pytest
from test_compiler_defects import planted, reproduce

GENERATED = ("--filter", "generated/program/*")
# Each has the one of these two features, and not the other.
COUNTS_ONES = "generated/program/1518"
HAS_SWITCH = "generated/program/118"
WRONG_COUNT = (r"popcount\(", "1 + popcount(")
# For a hunt, which meets vectors of every type.
WRONG_COUNTS = (r"\b(popcount|clz)\(", "~$&")


@pytest.fixture(autouse=True)
def quick_compiler(gpuassay):
    gpuassay.use("rusticl")


def rerun(gpuassay, finding, **variables):
    environment = gpuassay.environment | variables
    return subprocess.run(finding["rerun"], shell=True, env=environment, capture_output=True, text=True)


def time_to_repeat(gpuassay, *arguments, **variables):
    """A `--for` that outlasts the first pass, however slow the machine is."""
    seconds = gpuassay.check(*arguments, "--for=0s", **variables).report["run"]["seconds"]
    return f"--for={2 * seconds + 2:.0f}s"


@pytest.mark.parametrize(
    ("replacement", "symptom", "status"),
    [
        (WRONG_COUNT[1], "wrong-data", 1),
        ("undeclared(", "error", 1),
        ("CRASH(", "crash", -signal.SIGSEGV),
        pytest.param("HANG(", "hang", None, marks=pytest.mark.slow),
    ],
)
def test_a_failure_is_reduced_to_its_cause(gpuassay, replacement, symptom, status):
    layer = planted(gpuassay, WRONG_COUNT[0], replacement)
    run = gpuassay.check("--filter", COUNTS_ONES, "--filter=generated/program/0", "--timeout=3", **layer)
    [finding] = run.findings
    assert (finding["blame"], finding["cases"]) == ("driver", [COUNTS_ONES])
    assert (run.results[COUNTS_ONES]["symptom"], run.results[COUNTS_ONES]["shape"]) == (symptom, "count")
    assert finding["source"].count(";") <= 3
    assert "popcount(" in run.out
    assert reproduce(gpuassay, finding) == 0
    assert status is None or reproduce(gpuassay, finding, **layer) == status
    if symptom == "wrong-data":
        launch = shutil.copytree((gpuassay.out / finding["reproducer"]).parent, gpuassay.folder / "kept")
        assert [gpuassay.check("--suite", launch, **variables).status for variables in ({}, layer)] == [0, 1]


def test_programs_go_round_what_is_avoided(gpuassay):
    listed = gpuassay.folder / "listed.toml"
    listed.write_text('[[defect]]\ndriver = "*"\ncases = "none"\navoid = "popcount"\nreason = "counts"')
    run = gpuassay.check("--filter", COUNTS_ONES, "--expect", listed, **planted(gpuassay, *WRONG_COUNT))
    assert run.statuses == {COUNTS_ONES: "pass"}


def test_a_listed_shape_is_known_and_hides_no_other(gpuassay):
    layer = planted(gpuassay, *WRONG_COUNT)
    listed = gpuassay.folder / "listed.toml"
    gpuassay.check("--filter", COUNTS_ONES, "--write-expect", listed, **layer)
    listed.write_text(listed.read_text().replace(COUNTS_ONES, "language/integer/popcount/uint32/scalar"))
    layer = planted(gpuassay, r"(popcount\(|switch \()", "$1 1 + ")
    run = gpuassay.check("--filter", COUNTS_ONES, "--filter", HAS_SWITCH, "--expect", listed, **layer)
    assert run.statuses == {COUNTS_ONES: "known", HAS_SWITCH: "fail"}


def test_new_programs_are_tried_and_one_bug_is_one_finding(gpuassay):
    gpuassay.use("oclgrind")
    layer = planted(gpuassay, *WRONG_COUNTS)
    run = gpuassay.check(*GENERATED, time_to_repeat(gpuassay, *GENERATED, **layer), "--seed=1", **layer)
    assert run.status == 1
    assert run.report["run"]["new_programs"] > len(run.results) - 16
    assert "generated kernels" in run.out
    [coverage] = run.report["run"]["notes"]
    assert coverage in run.out
    covered, missed = (set(part.split()) for part in re.search(r"pairs: (.*)\. Not covered: (.*)\.", coverage).groups())
    passed = [set(result["shape"].split()) for result in run.results.values() if result["status"] == "pass"]
    assert set.union(*passed) <= covered
    assert "many-groups" in missed
    pairs = {pair for features in passed for pair in itertools.permutations(features, 2)}
    features = len(covered | missed)
    assert 100 * len(pairs) // (features * (features - 1)) <= int(re.search(r"(\d+)%", coverage)[1]) < 100
    [finding] = run.findings
    again = rerun(gpuassay, finding, **layer)
    assert again.returncode == 1
    assert "FAILED: 1 fail" in again.stdout


def test_a_failure_that_needs_a_later_seed_is_kept_and_shown_again(gpuassay):
    gpuassay.use("oclgrind")
    case = "language/integer/hadd/uint32/scalar"
    layer = planted(gpuassay, r"\bhadd\(x, y\)", "(hadd(x, y) + (x % 1021 == 777))")
    assert gpuassay.check("--filter", case, **layer).status == 0
    assert gpuassay.check("--filter", case, "--for=0s", "--seed=1", **layer).status == 0
    run = gpuassay.check("--filter", case, "--for=10m", "--seed=1", **layer)
    assert run.statuses == {case: "fail"}
    assert run.report["run"]["repeated_cases"] > 0
    assert rerun(gpuassay, run.findings[0], **layer).returncode == 1


def test_an_interrupted_run_leaves_a_small_valid_report(gpuassay):
    gpuassay.use("oclgrind")
    process = gpuassay.start("check", *GENERATED, "--for=8h", "--seed=1", "--out", gpuassay.out)
    results = gpuassay.out / "results.jsonl"
    while process.poll() is None and not (results.exists() and results.read_text().count("\n") == 16):
        time.sleep(0.1)
    time.sleep(2)
    process.send_signal(signal.SIGINT)
    assert "INCOMPLETE" in process.communicate()[0]
    report = gpuassay.read_report()
    assert report["run"]["new_programs"] > 0
    assert len(report["results"]) == results.read_text().count("\n") == 16


@pytest.mark.parametrize("text", ["60", "-1s", "soon", "s", "1e9h", "nans"])
def test_a_bad_duration_is_refused(gpuassay, text):
    run = gpuassay("check", f"--for={text}")
    assert run.status == 2
    assert "such as 45s" in run.err


def test_nightly_passes_it_to_check_alone(gpuassay):
    gpuassay.use("oclgrind")
    if "Not in this build" in gpuassay("--help").out:
        pytest.skip("built without history")
    assert "--time-limit" in gpuassay("nightly", "--for=7h").err
    cases = (*GENERATED, "--filter=memory/copy/*")
    run = gpuassay("nightly", *cases, time_to_repeat(gpuassay, *cases))
    assert run.out.count("Repeated for") == 1, run.err
