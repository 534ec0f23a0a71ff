"""A suite whose cases crash, hang and harm each other, and what the supervisor makes of it."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest


def rerun(gpuassay, finding):
    return subprocess.run(finding["rerun"], shell=True, env=gpuassay.environment, capture_output=True, text=True)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize(
    ("group", "status", "said"),
    [
        ("crash", "crash", "SIGSEGV"),
        ("quit", "crash", "exited before it was done"),
        ("hang", "timeout", "stopped after 3 s"),
        ("at_exit", "crash", "SIGABRT as it exited"),
    ],
)
def test_a_fault_costs_one_case(gpuassay, group, status, said):
    run = gpuassay.misbehave(f"{group}/*", "--timeout", 3)
    assert run.status == 1
    assert list(run.statuses.values()) == ["pass", "pass", status, "pass", "pass"]
    assert said in run.results[f"{group}/third/3"]["message"]
    [finding] = run.findings
    assert (finding["cases"], finding["blame"]) == ([f"{group}/third/3"], "unknown")
    if status != "timeout":
        assert said in rerun(gpuassay, finding).stdout


def test_a_failure_has_fields_for_its_fault(gpuassay):
    results = gpuassay.misbehave("crash/third/3", "--filter=memory/beyond_its_need").results
    assert (results["crash/third/3"]["signal"], "call" in results["crash/third/3"]) == ("SIGSEGV", False)
    assert results["memory/beyond_its_need"]["exception"] == "gpuassay::OutOfMemory"


def test_the_manuals_worker_speaks_the_protocol(gpuassay):
    worker = gpuassay.folder / "worker"
    manual = (gpuassay.source / "docs/formats.md").read_text()
    worker.write_text("#!" + manual.partition("```sh\n#!")[2].partition("```")[0])
    worker.chmod(0o755)
    assert gpuassay.check("--suite", worker).statuses == {"shell/sum": "pass"}


def test_anything_thrown_fails_its_case(gpuassay):
    result = gpuassay.misbehave("thrown/*").results["thrown/number"]
    assert (result["status"], "not a std::exception" in result["message"]) == ("fail", True)


def test_a_rerun_names_the_folder_of_drivers(gpuassay):
    variables = {"OPENCL_VENDOR_PATH": gpuassay.vendors, "LD_LIBRARY_PATH": "/opt/driver", "POCL_DEBUG": 0}
    [finding] = gpuassay.misbehave("crash/third/3", OCL_ICD_VENDORS=None, **variables).findings
    assert [name for name, value in variables.items() if f"{name}={value} " not in finding["rerun"]] == []
    gpuassay.use()
    assert rerun(gpuassay, finding).returncode == 1


def test_unrelated_wrong_results_are_findings_of_their_own(gpuassay):
    assert [finding["cases"] for finding in gpuassay.misbehave("unrelated/*").findings] == [
        ["unrelated/one"],
        ["unrelated/other"],
    ]


def test_a_users_case_is_no_proof_against_a_driver(gpuassay):
    gpuassay.use("pocl", "oclgrind")
    [finding] = gpuassay.misbehave("strict/*").findings
    assert (finding["blame"], "specification promises" in finding["advice"]) == ("unknown", True)


def test_a_finding_has_the_source_and_the_build_log(gpuassay):
    [finding] = gpuassay.misbehave("source/*").findings
    assert (finding["call"], "{ misspelt; }" in finding["source"]) == ("clBuildProgram", True)
    assert "undeclared identifier" in finding["build_log"]


def test_a_control_that_fails_once_convicts_nobody(gpuassay):
    layer = {"OPENCL_LAYERS": gpuassay.build / "tests/libdefect_layer.so", "GPUASSAY_DEFECT": "first_fill_is_lost"}
    [finding] = gpuassay.misbehave("unrelated/one", **layer).findings
    assert ((gpuassay.folder / "filled").exists(), finding["blame"]) == (True, "unknown")


def test_a_worker_may_be_a_python_script(gpuassay):
    worker = gpuassay.folder / "worker.py"
    worker.write_text(f'#!/bin/sh\nexec {gpuassay.build}/tests/misbehaving-suite "$@"\n')
    worker.chmod(0o755)
    assert gpuassay.check("--suite", worker, "--filter=crash/third/1").statuses == {"crash/third/1": "pass"}


def test_noise_goes_to_each_cases_log(gpuassay):
    run = gpuassay.misbehave("crash/*")
    assert (gpuassay.out / run.results["crash/third/2"]["log"]).read_text() == "noise from 2\n"
    assert "noise from 2" not in run.out + run.err


def test_a_topic_that_keeps_hanging_is_given_up(gpuassay):
    run = gpuassay.misbehave("hangs/*", "--timeout", 1)
    assert list(run.statuses.values()) == ["timeout"] * 3 + ["not-run"] * 2
    assert (run.status, run.report["run"]["complete"]) == (1, False)


def test_a_victim_is_cleared_and_its_culprit_named(gpuassay):
    run = gpuassay.misbehave("victim/*")
    assert list(run.statuses.values()) == ["pass", "fail", "pass", "pass", "pass"]
    assert "victim/fifth_of_second/5" in run.findings[0]["cause"]
    assert rerun(gpuassay, run.findings[0]).returncode == 1


def test_a_failure_that_does_not_repeat_is_flaky(gpuassay):
    run = gpuassay.misbehave("flaky/*")
    assert (run.status, run.statuses) == (1, {"flaky/first_time": "flaky"})


def test_a_failure_is_shrunk_to_its_edge(gpuassay):
    run = gpuassay.misbehave("wrong/*")
    assert "3 of 5000 elements differ; the first is at 776" in run.results["wrong/from_777/5000"]["message"]
    [finding] = run.findings
    assert any("n = 777 but not at 776" in line for line in finding["evidence"])
    assert "1 of 777 elements differ" in rerun(gpuassay, finding).stdout


def test_hundreds_of_like_failures_are_one_finding(gpuassay):
    run = gpuassay.misbehave("many/*")
    assert [len(finding["cases"]) for finding in run.findings] == [343]
    assert len(run.out.splitlines()) < 40


def test_the_fixture_catches_misuse_of_memory(gpuassay):
    run = gpuassay.misbehave("memory/*")
    assert set(run.statuses.values()) == {"fail"}
    assert run.results["memory/leaked"]["leaked_bytes"] == 1234
    assert "more than the 1 KiB that its grid declares" in run.results["memory/beyond_its_need"]["message"]
    assert "guard bytes after" in run.results["memory/overrun"]["message"]
    assert "never written" in run.results["memory/unwritten"]["message"]


def test_a_simulators_report_fails_its_case(gpuassay):
    gpuassay.use("oclgrind")
    run = gpuassay.misbehave("simulator/*")
    failed = {name: result["message"] for name, result in run.results.items() if result["status"] != "pass"}
    assert list(failed) == ["simulator/third_reads_too_far/3", "simulator/race"]
    assert "Invalid read" in failed["simulator/third_reads_too_far/3"]
    assert "data race" in failed["simulator/race"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_a_report_and_no_process(gpuassay, number):
    suite = gpuassay.build / "tests/misbehaving-suite"
    known = gpuassay.folder / "known.toml"
    known.write_text("# ours")
    process = gpuassay.start(
        "check", "--suite", suite, "--filter=hang/*", "--out", gpuassay.out, "--write-expect", known
    )
    note = gpuassay.folder / "pids"
    wait_for(lambda: note.exists() and note.read_text().endswith("\n"))
    so_far = [json.loads(line)["status"] for line in (gpuassay.out / "results.jsonl").read_text().splitlines()]
    second = gpuassay("check", "--filter=memory/round_trip/1", "--out", gpuassay.out)
    assert (second.status, "another run is writing" in second.err) == (2, True)
    process.send_signal(number)
    process.communicate()
    report = gpuassay.read_report()
    assert so_far == ["pass", "pass"]
    assert (process.returncode, report["run"]["complete"]) == (1, False)
    assert [result["status"] for result in report["results"]] == ["pass"] * 2 + ["not-run"] * 3
    assert known.read_text() == "# ours"
    wait_for(lambda: all(map(is_gone, note.read_text().split())))


def test_a_mistyped_api_in_a_suite_is_named(gpuassay):
    run = gpuassay("check", "--suite", gpuassay.build / "tests/misbehaving-suite", GPUASSAY_TEST_API="OpenCL")
    assert run.status == 2
    assert 'only_on takes "opencl" or "cuda", not "OpenCL"' in run.err


@pytest.mark.parametrize("seed", ["-1", "7x", str(2**64)])
def test_a_suite_run_alone_refuses_a_bad_seed(gpuassay, seed):
    environment = gpuassay.environment | {"GPUASSAY_SEED": seed}
    command = [gpuassay.build / "tests/misbehaving-suite", "--gtest_list_tests"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode != 0
    assert f'GPUASSAY_SEED: "{seed}" is not a whole number' in run.stderr
