"""What `--out` holds after a run that is refused, interrupted, killed, or short of room."""

import contextlib
import json
import resource
import signal
import sqlite3
import subprocess
import time
from xml.etree import ElementTree

import pytest

SMALL = "--filter=memory/round_trip/1000"
REPORTS = ["report.json", "junit.xml", "benchmarks.json", "report.html"]
# Its case `later` is right only with the seed 1.
WORKER = r"""#!/bin/sh
say() { echo "$1" >&3; }
read -r request
say '{"record":"hello","protocol":1}'
for name in mine/always mine/later; do
  case $request in
    *'"command":"list"'*) say '{"record":"case","name":"'$name'"}' ;;
    *$name*)
      status=pass
      [ $name = mine/always ] || echo "$request" | grep -qE '"seed":"?1\b' || status=fail
      echo $name >> ran
      say '{"record":"begin","name":"'$name'"}'
      say '{"record":"result","name":"'$name'","status":"'$status'","message":"as planned"}'
      read -r reply || break ;;
  esac
done
say '{"record":"end"}'
"""


@contextlib.contextmanager
def long_run(gpuassay, *arguments, until):
    worker = gpuassay.folder / "worker"
    worker.write_text(WORKER)
    worker.chmod(0o755)
    process = gpuassay.start("check", "--suite", worker, "--for=1h", "--out", gpuassay.out, *arguments)
    try:
        deadline = time.monotonic() + 60
        while not until():
            assert process.poll() is None, process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.02)
        yield process
    finally:
        process.kill()
        process.communicate()


def text_of(file):
    return file.read_text() if file.exists() else ""


def errors_in_junit(gpuassay):
    return [error.text for error in ElementTree.parse(gpuassay.out / "junit.xml").iter("error")]


def test_a_refused_start_loses_nothing_and_leaves_no_verdict(gpuassay):
    gpuassay.check(SMALL)
    earlier = {name: (gpuassay.out / name).read_text() for name in [*REPORTS, "results.jsonl"]}
    assert json.loads(earlier["results.jsonl"])["status"] == "pass"
    for mistake in ("--filter=scna/*", "--device=voodoo", "--suite=/bin/false", "--expect=missing.toml"):
        assert gpuassay("check", "--out", gpuassay.out, mistake).status == 2
        assert not gpuassay.read_report()["run"]["complete"]
        assert errors_in_junit(gpuassay) == ["the run ended before its first case"]
        assert (gpuassay.out / "results.jsonl").read_text() == earlier["results.jsonl"]
        assert [name for name in REPORTS if (gpuassay.out / f"{name}.previous").read_text() != earlier[name]] == []
    gpuassay.check(SMALL)
    assert list(gpuassay.out.glob("*.previous")) == []
    assert len((gpuassay.out / "results.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize("room", [0, 8192])
def test_a_full_disk_leaves_no_earlier_report(gpuassay, room):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    gpuassay.check(SMALL)
    # Two runs in one second can write equal files.
    earlier = {name: (gpuassay.out / name).read_text() + "\n" for name in REPORTS}
    for name, text in earlier.items():
        (gpuassay.out / name).write_text(text)
    command = [gpuassay.program, "check", "--out", gpuassay.out, "--filter=unrelated/one"]
    command += ["--suite", gpuassay.build / "tests/misbehaving-suite"]
    run = subprocess.run(command, env=gpuassay.environment, preexec_fn=fill_disk, capture_output=True)
    assert run.returncode == 1
    assert [name for name in REPORTS if text_of(gpuassay.out / name) == earlier[name]] == []


def test_an_interrupted_long_run_is_an_error_in_junit(gpuassay):
    def is_repeating():
        return len(text_of(gpuassay.folder / "ran").split()) > 2

    with long_run(gpuassay, "--filter=mine/always", until=is_repeating) as process:
        errors_meanwhile = errors_in_junit(gpuassay)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
    assert [result["status"] for result in gpuassay.read_report()["results"]] == ["pass"]
    assert errors_in_junit(gpuassay) == errors_meanwhile == ["the run did not reach its end"]


@pytest.mark.parametrize("seed", [1, 2], ids=["in a repeat", "in the first pass"])
def test_a_killed_long_run_keeps_its_failure(gpuassay, seed):
    with long_run(gpuassay, "--seed", seed, until=lambda: '"fail"' in text_of(gpuassay.out / "results.jsonl")):
        pass
    report = gpuassay.read_report()
    [finding] = report["findings"]
    assert (report["run"]["complete"], finding["cases"], finding["blame"]) == (False, ["mine/later"], "unknown")
    assert "--seed 2" in finding["rerun"]
    assert [result["status"] for result in report["results"]] == ["pass", "fail"]
    if "history" not in gpuassay("--help").out:
        pytest.skip("built without the history")
    database = gpuassay.folder / "history.db"
    added = gpuassay("history", "add", "--db", database, gpuassay.out)
    assert added.status != 2, added.err
    with contextlib.closing(sqlite3.connect(database)) as stored:
        assert sorted(stored.execute("SELECT status FROM results")) == [("fail",), ("pass",)]
