import json
import os
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from made_up import date, grid, site_data
from scripts import Repository, notes, write_suite


@pytest.fixture
def suite(gpuassay):
    return ["--suite", gpuassay.build / "tests/scripted-suite", "--no-bench"]


def test_only_something_new_fails_a_night(history, gpuassay, suite):
    failing = [None, "2", "2", None]
    runs = [
        history.nightly(*suite, "--night", date(night), "--commit", f"c{night}", GPUASSAY_TEST_FAIL=case)
        for night, case in enumerate(failing)
    ]
    assert [run.status for run in runs] == [0, 1, 0, 0]
    assert "commit: c0 -> c1" in runs[1].out
    assert "New: 1 failing case" in runs[1].out
    assert "Known before: 1 failing case\nNothing new" in runs[2].out
    assert list(grid(history.site).values()) == ["pffp"]
    reports = sorted(history.file.parent.glob("reports/*/check/report.json"))
    assert sorted(json.loads(file.read_text())["run"]["commit"] for file in reports) == ["c0", "c1", "c2", "c3"]


def test_a_flaky_case_is_new_once_it_keeps_failing(history, gpuassay, suite):
    past = gpuassay.check(*suite[:2]).report
    [case] = [result for result in past["results"] if result["case"] == "scripted/obeys/2"]
    for night, sign in enumerate(".x.x.xx"):
        past["run"]["started"] = f"{date(night - 1000)}T00:00:00Z"
        case["status"] = "fail" if sign == "x" else "pass"
        history.add(past)
    run = history.nightly(*suite, GPUASSAY_TEST_FAIL="2")
    assert run.status == 1
    assert "it was flaky before, and keeps failing" in run.out
    assert site_data(history.site, "summary")["flakyCount"] == 0


def test_a_listed_defect_that_returns_is_new(history, gpuassay, suite):
    expect = gpuassay.folder / "known.toml"
    expect.write_text(
        'format = 1\n[[defect]]\ndriver = "pocl"\nreason = "it is told to"\ncases = ["scripted/obeys/2"]\n'
    )
    runs = [
        history.nightly(*suite, "--expect", expect, "--night", date(night), GPUASSAY_TEST_FAIL=case)
        for night, case in enumerate(["2", None, "2", "2"])
    ]
    assert [run.status for run in runs] == [0, 0, 1, 0]
    assert "its listed defect was fixed, and is back" in runs[2].out
    assert list(grid(history.site).values()) == ["ppfp"]


def test_a_rise_under_load_is_inconclusive_until_calm_nights_confirm_it(history, gpuassay):
    worker = gpuassay.folder / "worker"

    def night(number, seconds, load):
        name = {"name": "shell/sum"}
        time = {"clock": "host", "seconds": seconds, "samples": [seconds] * 9, "conditions": {"other_load": load}}
        hello, case, measured, passed, end = (
            f"echo '{json.dumps({'record': record} | fields)}'"
            for record, fields in [
                ("hello", {"protocol": 1, "binding": "shell"}),
                ("case", name | {"measures": "shell/sum"}),
                ("measurement", name | time),
                ("result", name | {"status": "pass"}),
                ("end", {}),
            ]
        )
        choice = f"""case $request in *'"list"'*) {case} ;; *) {measured}; {passed}; read -r _ ;; esac"""
        worker.write_text(f"#!/bin/sh\nread -r request\n{{ {hello}; {choice}; {end}; }} >&3\n")
        worker.chmod(0o755)
        return history.nightly("--suite", worker, "--no-bench", "--night", date(number))

    nights = [(1, 0)] * 3 + [(2, 0.6)] * 4 + [(2, 0)] * 4
    runs = [night(number, *figures) for number, figures in enumerate(nights)]
    assert [run.status for run in runs] == [0, 0, 0, 3, 3, 3, 3, 3, 3, 1, 0]
    assert "Unreliable times: other work had 60% of the cores during 3 of 3 timings" in runs[3].out
    assert runs[5].out.splitlines()[-1] == "Inconclusive: 1 time may be slower, but other work loaded the machine"
    assert not any("Nothing new" in run.out for run in runs[3:10])


class Nights:
    """A checkout that gets a commit, a build and a nightly run for each night."""

    NAME = "a/it's [$HOME]"
    BUILD = "mkdir -p 'the build' && cp source 'the build/suite' && cp source.json 'the build/suite.json'"

    def __init__(self, history):
        self.history = history
        self.gpuassay = history.command
        self.gpuassay.use()
        self.repository = Repository(self.gpuassay.folder)
        self.commits = []

    def commit(self, seconds):
        cases = {self.NAME: {"seconds": seconds}, "a/steady": {"seconds": 1}}
        write_suite(self.gpuassay.folder / "source", cases, name=f"commit-{len(self.commits)}")
        self.commits.append(self.repository.commit("A change", "source", "source.json"))

    def shell(self, line):
        path = f"{self.gpuassay.program.parent}:{os.environ['PATH']}"
        environment = self.gpuassay.environment | {"BUILD": self.BUILD, "PATH": path}
        return subprocess.run(
            line, shell=True, cwd=self.gpuassay.folder, env=environment, capture_output=True, text=True, check=False
        )

    def run(self, seconds, *options, **variables):
        self.commit(seconds)
        self.shell(self.BUILD)
        suite = self.gpuassay.folder / "the build/suite"
        return self.history.nightly("--suite", suite, "--night", date(len(self.commits)), *options, **variables)


@pytest.fixture
def nights(history):
    return Nights(history)


def test_a_large_step_is_confirmed_on_its_first_night_and_its_command_finds_the_commit(nights, history):
    assert [nights.run(seconds).status for seconds in (1, 1.3)] == [0, 0]
    nights.commit(1)
    nights.commit(3)
    run = nights.run(3)
    assert (run.status, run.out.splitlines()[-1]) == (1, "New: 1 regression")
    assert notes(nights.gpuassay).count("commit-4 run a/steady") == notes(nights.gpuassay).count(
        "commit-0 run a/steady"
    )
    [command] = [line.strip() for line in run.out.splitlines() if "gpuassay bisect" in line]
    assert shlex.split(command)[2:6] == ["--good", nights.commits[1], "--bad", nights.commits[4]]
    assert site_data(history.site, "summary")["newChanges"]["groups"][0]["bisect"] == command
    assert command in history("steps").out
    assert nights.shell(command).stdout.splitlines()[-1].endswith(nights.commits[3])
    assert nights.run(3).out.endswith("Known before: 1 open regression\nNothing new\n")


def test_a_rise_that_does_not_last_is_dropped_at_once(nights, history):
    nights.run(1)
    # The first process is that of check, and the second that of bench.
    run = nights.run([1, 9, 1])
    assert run.out.count(f"Measuring again: {nights.NAME} scripted on") == 1
    assert (run.status, run.out.splitlines()[-1]) == (0, "Nothing new")
    after = nights.run(5)
    assert [line.split()[0] for line in after.out.splitlines() if " -> " in line and "%" not in line] == ["commit:"]


def test_the_commit_is_the_checkouts_unless_one_is_named(nights, history):
    nights.run(1, "--no-bench")
    nights.run(1, "--no-bench", "--commit", "named")
    nights.run(1, "--no-bench", GPUASSAY_COMMIT="set")
    (nights.gpuassay.folder / "source").write_text("changed")
    history.nightly("--suite", "the build/suite", "--no-bench")
    facts = "SELECT value FROM facts WHERE name IN ('commit', 'uncommitted changes') ORDER BY run, name"
    assert [value for (value,) in history.query(facts)] == [nights.commits[0], "named", "set", nights.commits[2], "yes"]


def test_what_is_only_suspected_is_named_with_its_size(history, gpuassay):
    gpuassay.use()
    for night, peak in enumerate([1 << 20, 3 << 20]):
        suite = write_suite(gpuassay.folder / "suite", {"a/grows": {"peak": peak}})
        run = history.nightly("--suite", suite, "--no-bench", "--night", date(night))
    assert (run.status, run.out.splitlines()[-1]) == (0, "Not yet confirmed: 1 rise")
    assert "a/grows scripted memory 1 MiB -> 3 MiB +200.0% suspected" in " ".join(run.out.split())


def test_a_commit_reaches_a_command_whose_path_has_an_equals_sign(history, gpuassay, suite):
    prefix = gpuassay.folder / "label=gpu"
    (prefix / "bin").mkdir(parents=True)
    for name in ("libexec", "share"):
        (prefix / name).symlink_to(gpuassay.build / name)
    gpuassay.program = shutil.copy(gpuassay.program, prefix / "bin")
    assert history.nightly(*suite, "--commit", "it's $HOME").status == 0
    assert history.query("SELECT value FROM facts WHERE name = 'commit'") == [("it's $HOME",)]


def test_check_and_bench_give_a_series_one_point(history, gpuassay):
    suites = ["--suite", gpuassay.build / "tests/delayed-suite", "--suite", gpuassay.build / "tests/scripted-suite"]
    filters = ["--filter", "scripted/*", "--filter", "memory/delayed_copy/int32/262144"]
    assert history.nightly(*suites, *filters, "--host", "lab").status == 0
    assert (history.count("runs"), history.count("results"), history.count("measurements")) == (2, 6, 1)
    assert grid(history.site) == {"lab opencl:pocl:0": "p"}


def test_a_lasting_slowdown_alarms_once(history, gpuassay):
    gpuassay.use()
    work = ["--suite", write_suite(gpuassay.folder / "suite", {"a/time": {"seconds": 1}}), "--no-bench"]
    assert history.nightly(*work).status == 0
    # The past is the same run made noisy and a thousand times faster.
    past = json.loads(next(history.file.parent.glob("reports/*/check/report.json")).read_text())
    history.file.unlink()
    seconds = past["measurements"][0]["seconds"]
    for night in range(20):
        past["run"]["started"] = f"{date(night - 1000)}T00:00:00Z"
        past["measurements"][0]["seconds"] = seconds / 1000 * (1, 5)[night % 2]
        history.add(past)
    runs = [history.nightly(*work) for _ in range(10)]
    assert [run.status for run in runs] == [1] + [0] * 9
    assert "Known before: 1 open regression" in runs[-1].out


def test_no_device_is_a_skip_at_first_and_missing_later(history, gpuassay, suite):
    gpuassay.use()
    assert history.nightly(*suite, "--night", date(0)).status == 77
    assert history.nightly(*suite, "--night", date(1), "--require-device").status == 1
    gpuassay.use("pocl")
    assert history.nightly(*suite, "--night", date(2)).status == 0
    gpuassay.use()
    run = history.nightly(*suite, "--night", date(3))
    assert run.status == 1
    assert "no device was found" in run.out
    assert list(grid(history.site).values()) == [".mpm"]


def test_a_driver_that_keeps_crashing_as_it_is_listed_is_no_success(history, gpuassay, suite):
    gpuassay.use("oclgrind")
    layer = {"OPENCL_LAYERS": gpuassay.build / "tests/libdefect_layer.so", "GPUASSAY_DEFECT": "listing_crashes"}
    assert [history.nightly(*suite, **layer).status for _ in range(2)] == [1, 77]


def test_a_device_that_vanishes_is_news_once(history, gpuassay, suite):
    gpuassay.use("pocl", "oclgrind")
    assert history.nightly(*suite, "--night", date(0), "--host", "lab").status == 0
    gpuassay.use("pocl")
    runs = [history.nightly(*suite, "--night", date(night), "--host", "lab") for night in (1, 2)]
    assert [run.status for run in runs] == [1, 0]
    assert all("opencl:oclgrind:0 (Oclgrind Simulator) was not found" in run.out for run in runs)
    assert grid(history.site) == {"lab opencl:pocl:0": "ppp", "lab opencl:oclgrind:0": "pmm"}


def test_a_device_that_vanishes_while_its_host_is_lost_is_news(history, gpuassay, suite):
    gpuassay.use("pocl", "oclgrind")
    assert history.nightly(*suite, "--night", date(0), "--host", "lab").status == 0
    gpuassay.use()
    for night in range(1, 9):
        assert history.nightly(*suite, "--night", date(night), "--host", "lab").status == 1
    gpuassay.use("pocl")
    assert [history.nightly(*suite, "--night", date(night), "--host", "lab").status for night in (9, 10)] == [1, 0]
    assert grid(history.site) == {"lab opencl:pocl:0": "pmmmmmmmmpp", "lab opencl:oclgrind:0": "pmmmmmmmmmm"}


def test_a_device_that_is_left_out_is_not_missing(history, gpuassay, suite):
    gpuassay.use("pocl", "oclgrind")
    assert [history.nightly(*suite, "--device", device).status for device in ("pocl", "oclgrind")] == [0, 0]


def test_google_benchmark_on_the_same_host_is_not_missing(history, suite):
    context = {"date": f"{date(0)}T03:00:00Z", "host_name": "lab"}
    history.add({"context": context, "benchmarks": [{"name": "a", "real_time": 5}]})
    run = history.nightly(*suite, "--night", date(1), "--host", "lab")
    assert run.status == 0, run.out
    assert "was not found" not in run.out


def test_google_benchmark_is_no_device_that_a_host_once_had(history, gpuassay, suite):
    context = {"date": f"{date(0)}T03:00:00Z", "host_name": "lab"}
    history.add({"context": context, "benchmarks": [{"name": "a", "real_time": 5}]})
    gpuassay.use()
    assert history.nightly(*suite, "--night", date(1), "--host", "lab").status == 77


def test_the_time_limit(history, suite):
    run = history.nightly(*suite, "--time-limit", "1s", GPUASSAY_TEST_HANG="all")
    assert run.status == 1
    assert "stopped at the time limit of 1 s" in run.out
    assert set(grid(history.site).values()) == {"m"}


def test_cancelling_is_recorded(history, gpuassay, suite):
    process = gpuassay.start("nightly", "--db", history.file, *suite, GPUASSAY_TEST_HANG="all")
    while not list(history.file.parent.glob("reports/*/check/report.json")) and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    out, _ = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "the run was cancelled" in out
    assert list(grid(history.site).values()) == ["m"]


@pytest.mark.parametrize(
    ("gres", "hosts"),
    [("gpu", "abc"), ("gpu:2", "abc"), ("gpu:a100:1", "a"), ("gpu:2080ti", "b"), ("gpu:1,nvme:10G", "b")],
)
def test_only_nodes_with_the_resource_are_due(history, gpuassay, suite, gres, hosts):
    nodes = {"a": "gpu:a100:4(S:0-1)", "b": "nvme:100G,gpu:2080ti:2", "c": "gpu:2", "d": "gpumem:8G", "e": "(null)"}
    # All are down, so each node that is due shows as missing without a job.
    listing = "".join(f"echo '{name}|main*|down|{resources}'\n" for name, resources in nodes.items())
    for name, script in {"sinfo": listing, "scancel": ""}.items():
        (gpuassay.folder / name).write_text("#!/bin/sh\n" + script)
        (gpuassay.folder / name).chmod(0o755)
    assert history.nightly(*suite, "--slurm", "--gres", gres, PATH=gpuassay.folder).status == 1
    assert history.query("SELECT host FROM runs ORDER BY host") == [(host,) for host in hosts]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--filter", "nothing/*"], "matches no case"),
        (["--memory-budget", "lots"], "is not a size"),
        (["--device", "abacus"], "matches none of the devices"),
        (["--time-limit", "90"], "not a time with its unit"),
        (["--partition", "gpu"], "requires --slurm"),
        (["--out", "/proc/site"], "cannot write to /proc/site"),
        (["--slurm"], "needs Slurm's command sinfo"),
    ],
)
def test_mistakes_store_nothing(history, suite, arguments, message):
    run = history.nightly(*suite, *arguments, PATH="/nonexistent")
    assert run.status == 2
    assert message in run.err
    assert not history.file.exists() or history.count("runs") == 0


def test_cases_that_vanish_fail_one_night_and_lead_the_dashboard(history, gpuassay):
    worker = gpuassay.folder / "worker"
    script = '#!/bin/sh\n{} "$@" 3>&1 1>&2 | sed -u "{}" >&3\n'
    runs = []
    for night, edit in enumerate(["", "/obeys.[234].*needs_bytes/d", "/obeys.[234].*needs_bytes/d"]):
        worker.write_text(script.format(gpuassay.build / "tests/scripted-suite", edit))
        worker.chmod(0o755)
        runs.append(history.nightly("--suite", worker, "--no-bench", "--night", date(night)))
        assert site_data(history.site, "summary")["losses"]["count"] == (0, 3, 0)[night]
    assert [run.status for run in runs] == [0, 1, 0]
    assert "New: 3 lost cases" in runs[1].out
