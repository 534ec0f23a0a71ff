"""Generated sequences of calls, under defects that a layer plants and one that PoCL 3.1 has."""

import json
import re
import signal
import time

import pytest
from test_compiler_defects import reproduce
from test_defects import DEFECTS, planted

SEQUENCES = "--filter=generated/calls/*"
# These are in the compiler, or need a clock to compare with.
NOT_OF_CALLS = (
    "some_programs_are_invalid_images",
    "compiler_crashes_on_maximum",
    "times_are_in_ticks",
    "clock_runs_fast",
    "commands_start_late",
)


def calls_of(finding):
    return re.findall(r"\b(cl[A-Z]\w+)\(", finding["source"])


@pytest.mark.parametrize(
    ("defect", "symptom", "call", "status"),
    [
        ("copy_ignores_source_offset", "wrong-data", "clEnqueueCopyBuffer", 1),
        ("parent_released_first_crashes", "crash", "clCreateSubBuffer", -signal.SIGSEGV),
    ],
)
def test_a_failure_is_reduced_to_a_few_calls_in_c(gpuassay, defect, symptom, call, status):
    layer = planted(gpuassay, defect)
    run = gpuassay.check("--tier=full", "--filter=generated/calls/[0-3][0-8]", **layer)
    finding = run.findings[0]
    assert (run.status, finding["blame"]) == (1, "driver")
    assert run.results[finding["cases"][0]]["symptom"] == symptom
    assert call in calls_of(finding)
    assert len(calls_of(finding)) <= 16
    assert call in run.out
    assert reproduce(gpuassay, finding) == 0
    assert reproduce(gpuassay, finding, **{name: str(value) for name, value in layer.items()}) == status


def test_sequences_go_round_what_is_avoided_and_still_find_another_defect(gpuassay):
    listed = gpuassay.folder / "listed.toml"
    listed.write_text('[[defect]]\ndriver = "pocl"\ncases = "none"\navoid = "clEnqueueCopyBuffer"\nreason = "copies"')
    chosen = ("--tier=full", "--filter=generated/calls/[0-3][0-8]", "--expect", listed)
    assert gpuassay.check(*chosen, **planted(gpuassay, "copy_ignores_source_offset")).status == 0
    run = gpuassay.check(*chosen, **planted(gpuassay, "map_ignores_offset"))
    assert "clEnqueueMapBuffer" in calls_of(run.findings[0])


def test_a_sequence_joins_the_finding_of_a_raw_case_for_its_call(gpuassay):
    layer = planted(gpuassay, "map_ignores_offset")
    sequence = "generated/calls/7"
    [finding] = gpuassay.check("--filter=driver/map/*", "--filter", sequence, **layer).findings
    assert sequence in finding["cases"][1:]


def test_a_sequence_without_that_call_stays_apart(gpuassay):
    sequence = "driver/sequence/image_migrates_to_host"
    chosen = ("--filter=driver/map/*", "--filter", sequence, "--no-default-expect")
    run = gpuassay.check(*chosen, **planted(gpuassay, "map_ignores_offset"))
    if not run.report["devices"][0]["driver_version"].startswith("3.1"):
        pytest.skip("the sequence's defect is PoCL 3.1's")
    mapped, migrated = run.findings
    assert migrated["cases"] == [sequence]
    assert {run.results[finding["cases"][0]]["symptom"] for finding in (mapped, migrated)} == {"wrong-data"}


def test_a_stored_sequence_has_a_reproducer_that_dies_as_the_driver_does(gpuassay):
    run = gpuassay.check("--filter=driver/sequence/callback_releases_its_user_event", "--no-default-expect")
    if not run.report["devices"][0]["driver_version"].startswith("3.1"):
        pytest.skip("the defect is PoCL 3.1's")
    [finding] = run.findings
    assert finding["blame"] == "driver"
    assert reproduce(gpuassay, finding) == -signal.SIGABRT


def test_a_failure_that_does_not_come_again_is_flaky_and_keeps_all_its_calls(gpuassay):
    layer = planted(gpuassay, "first_fill_is_lost")
    run = gpuassay.check(SEQUENCES, "--jobs=1", **layer)
    [finding] = run.findings
    assert run.statuses[finding["cases"][0]] == "flaky"
    assert len(calls_of(finding)) > 40
    assert reproduce(gpuassay, finding, most_lines=2000) == 0


def test_a_hunt_counts_sequences_apart_from_kernels(gpuassay):
    gpuassay.use("oclgrind")
    chosen = ("--filter=generated/calls/0", "--filter=generated/program/0", "--seed=1")
    seconds = gpuassay.check(*chosen, "--for=0s").report["run"]["seconds"]
    run = gpuassay.check(*chosen, f"--for={4 * seconds + 4:.0f}s")
    header = run.report["run"]
    assert run.status == 0, run.out
    assert header["driver_calls"] > 20 * header["new_sequences"] > 0
    assert f"{header['new_sequences']} generated sequences of {header['driver_calls']} calls" in run.out


def hunt(gpuassay, *arguments, **variables):
    """The first failure of two minutes, and the seconds until it was found and reduced."""
    start = time.monotonic()
    process = gpuassay.start(
        "check", SEQUENCES, "--for=2m", "--seed=1", "--timeout=10", "--out", gpuassay.out, *arguments, **variables
    )
    journal = gpuassay.out / "results.jsonl"
    failures = []
    while not failures and process.poll() is None:
        time.sleep(0.2)
        lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
        failures = [one for one in map(json.loads, lines) if one["status"] in ("fail", "crash", "timeout")]
    seconds = time.monotonic() - start
    process.send_signal(signal.SIGINT)
    process.communicate()
    failures = failures or [one for one in gpuassay.read_report()["results"] if one["status"] in ("fail", "crash")]
    assert failures, "nothing was found"
    print(f"\n{seconds:.0f} s: {failures[0]['symptom']}, {failures[0].get('shape')}")
    return failures[0]


@pytest.mark.slow
@pytest.mark.parametrize("defect", [name for name in DEFECTS if name not in NOT_OF_CALLS])
def test_a_hunt_finds_a_planted_defect(gpuassay, request, defect):
    if defect == "barrier_ignores_events":
        request.applymarker(pytest.mark.xfail(reason="two minutes have not been enough", strict=False))
    failure = hunt(gpuassay, **planted(gpuassay, defect))
    assert gpuassay.check("--filter", failure["case"]).status == 0, "it fails without the defect too"


@pytest.mark.slow
def test_a_hunt_finds_the_callback_that_releases_its_event(gpuassay):
    listed = gpuassay.folder / "others.toml"
    text = (gpuassay.source / "cases/known-defects.toml").read_text()
    listed.write_text(text.replace('avoid = "clSetEventCallback of_user_event releases_own_event"', ""))
    failure = hunt(gpuassay, "--no-default-expect", "--expect", listed)
    assert {"of_user_event", "releases_own_event"} <= set(failure["shape"].split())
