"""These run under ci/with-slurm."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from made_up import date, grid, site_data
from scripts import write_suite

CLUSTER = Path(os.environ.get("SLURM_CONF", "/")).parent
pytestmark = pytest.mark.skipif(not (CLUSTER / "node2.pid").exists(), reason="needs ci/with-slurm")
CASES = [f"scripted/obeys/{index}" for index in (1, 2, 3, 4)]


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def wait_until(holds, seconds=90):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def queue():
    return sorted(slurm("squeue", "--noheader", "--format=%T").split())


@pytest.fixture
def work(gpuassay):
    wait_until(lambda: not queue())
    return ["--slurm", "--suite", gpuassay.build / "tests/scripted-suite", "--no-bench"]


def cells(history):
    return {name.split()[0]: row for name, row in grid(history.site).items()}


def cases_by_host(history):
    return history.query(
        "SELECT host, items.name FROM results JOIN items ON items.id = item JOIN visits ON visits.id = visit"
        " JOIN runs ON runs.id = run ORDER BY 1, 2"
    )


def test_a_whole_run_on_each_node(history, gpuassay, work):
    awkward = gpuassay.folder / "it's 100%j $(sure)"
    bench = ["--suite", gpuassay.build / "tests/delayed-suite", "--filter", "scripted/*", "--filter", "*_copy/*/262144"]
    run = history.nightly(*work[:-1], *bench, "--gres", "card:1", "--commit", "a b", "--reports", awkward)
    assert run.status == 0, run.out + run.err
    assert cells(history) == {"node1": "p", "node2": "p"}
    assert (history.count("runs"), history.count("measurements")) == (4, 2)
    assert history.query("SELECT DISTINCT value FROM facts WHERE name = 'commit'") == [("a b",)]
    assert len(list(awkward.glob("*/node?/slurm.log"))) == 2
    job = slurm("scontrol", "show", "job", run.out.split()[2])
    assert "card:1" in job
    assert str(history.file) not in job


def test_a_rise_is_measured_again_on_its_node(history, gpuassay, work):
    runs = []
    for night, seconds in enumerate([1, 3]):
        suite = write_suite(gpuassay.folder / "suite", {"a/time": {"seconds": seconds}})
        choice = ["--suite", suite, "--device", "paper", "--no-bench", "--nodes", "node2"]
        runs.append(history.nightly(work[0], *choice, "--night", date(night)))
    assert [run.status for run in runs] == [0, 1]
    assert runs[1].out.splitlines()[-1] == "New: 1 regression"
    assert history.query("SELECT host, count(*) FROM runs GROUP BY host") == [("node2", 4)]


def test_a_job_fits_the_time_limit_of_a_hidden_partition(history, work):
    run = history.nightly(*work, "--partition", "brief")
    assert run.status == 0, run.out + run.err
    assert "TimeLimit=01:30:00" in slurm("scontrol", "show", "job", run.out.split()[2])


def test_shards_on_named_nodes(history, work):
    run = history.nightly(*work, "--shards", "2", "--nodes", "node[1-2]", GPUASSAY_TEST_FAIL="4")
    assert run.status == 1
    assert cases_by_host(history) == [
        ("node1", CASES[1]),
        ("node1", CASES[3]),
        ("node2", CASES[0]),
        ("node2", CASES[2]),
    ]
    assert cells(history) == {"node1": "f", "node2": "p"}
    assert "node1 sent 2 results" in run.out


def test_shards_on_unlike_nodes_are_pointed_out(history, gpuassay, work):
    gpuassay.use("pocl", "oclgrind")
    # Both nodes are this machine, so the job of one is given fewer drivers.
    sbatch = gpuassay.folder / "sbatch"
    sbatch.write_text(
        '#!/bin/sh\ncase "$*" in *=node2*) export OCL_ICD_VENDORS="${OCL_ICD_VENDORS}pocl.icd" ;; esac\n'
        f'exec {shutil.which("sbatch")} "$@"\n'
    )
    sbatch.chmod(0o755)
    run = history.nightly(*work, "--shards", "2", "--nodes", "2", PATH=f"{gpuassay.folder}:{os.environ['PATH']}")
    assert "The shards ran on unlike nodes" in run.out


def test_more_shards_than_benchmarks(history, gpuassay, work):
    bench = ["--suite", gpuassay.build / "tests/delayed-suite", "--filter", "scripted/*", "--filter", "*_copy/*/262144"]
    run = history.nightly(*work[:-1], *bench, "--shards", "2")
    assert run.status == 0, run.out
    assert "unlike" not in run.out
    assert len({case for _, case in cases_by_host(history)}) == 5


def test_shards_placed_by_slurm_in_a_partition(history, work):
    assert history.nightly(*work, "--shards", "2", "--partition", "small").status == 0
    assert cases_by_host(history) == [("node2", case) for case in CASES]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--partition", "none"], 'no nodes in "none"'),
        (["--nodes", "node[2-3]"], 'no node "node3"'),
        (["--nodes", "3"], "the partition has 2"),
        (["--gres", "gpu:1"], "no node of the partition has gpu:1"),
        (["--gres", "card:5"], "Slurm took none of the jobs: sbatch: error"),
    ],
)
def test_mistakes(history, work, arguments, message):
    run = history.nightly(*work, *arguments)
    assert run.status == 2
    assert message in run.err
    assert history.count("runs") == 0


def test_a_job_that_never_starts_is_missing(history, work):
    run = history.nightly(*work, "--nodes", "1", "--sbatch=--hold", "--queue-limit", "1s")
    assert run.status == 1
    assert "did not start within 1 s (JobHeld" in run.out
    assert (cells(history), queue()) == ({"node1": "m"}, [])


@pytest.mark.slow
def test_a_job_that_runs_too_long_is_missing(history, work):
    run = history.nightly(*work, "--time-limit", "8s", GPUASSAY_TEST_HANG="node2")
    assert run.status == 1
    assert "was stopped at the time limit of 8 s" in run.out
    assert cells(history) == {"node1": "p", "node2": "m"}


@pytest.mark.slow
def test_a_job_that_slurm_times_out_is_missing(history, work):
    run = history.nightly(*work, "--sbatch=--time=1", "--timeout", "600", GPUASSAY_TEST_HANG="node2")
    assert "ended as TIMEOUT" in run.out
    assert cells(history) == {"node1": "p", "node2": "m"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_cancelling_cancels_the_jobs_and_no_others(history, gpuassay, work, number):
    other = slurm("sbatch", "--parsable", "--hold", "--output=/dev/null", "--wrap=true").strip()
    process = gpuassay.start("nightly", "--db", history.file, *work, "--shards", "3", GPUASSAY_TEST_HANG="all")
    wait_until(lambda: queue() == ["PENDING", "PENDING", "RUNNING", "RUNNING"])
    process.send_signal(number)
    process.communicate(timeout=90)
    assert process.returncode != 0
    wait_until(lambda: queue() == ["PENDING"], 30)
    assert slurm("squeue", "--noheader", "--format=%i").strip() == other
    slurm("scancel", other)


def processes_of_job(pid):
    """The job's slurmstepd, and each process from there down to this one."""
    assert pid > 1
    if Path(f"/proc/{pid}/comm").read_text() == "slurmstepd\n":
        return [pid]
    parent = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[1])
    return [*processes_of_job(parent), pid]


# The last, since the node stays dead.
@pytest.mark.slow
def test_a_node_that_dies_is_missing(history, gpuassay, work):
    assert history.nightly(*work, "--night", date(0)).status == 0
    process = gpuassay.start("nightly", "--db", history.file, *work, "--night", date(1), GPUASSAY_TEST_HANG="node2")
    note = gpuassay.folder / "hanging"
    wait_until(lambda: note.exists() and note.read_text())
    job = slurm("squeue", "--noheader", "--nodelist=node2", "--format=%i").strip()
    # A node takes its jobs with it, and here those must be killed too.
    for pid in [int((CLUSTER / "node2.pid").read_text()), *processes_of_job(int(note.read_text()))]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    out, _ = process.communicate(timeout=120)
    assert process.returncode == 1
    assert f"missing node2: job {job} ended as NODE_FAIL" in out
    run = history.nightly(*work, "--night", date(2))
    assert run.status == 1
    assert cells(history) == {"node1": "ppp", "node2": "pmm"}
    assert [absence["host"] for absence in site_data(history.site, "summary")["absences"]] == ["node2"]
