"""`bench --against`."""

import json
import signal
import time

import pytest
from scripts import notes, write_suite


@pytest.fixture
def against(gpuassay):
    gpuassay.use()

    def arguments(old, new, **settings):
        before = write_suite(gpuassay.folder / "old", old, **settings)
        after = write_suite(gpuassay.folder / "new", new, **settings)
        return ["bench", "--suite", after, "--against", before]

    def run(old, new, *options, **settings):
        return gpuassay(*arguments(old, new, **settings), *options)

    run.arguments = arguments
    return run


def timed(**seconds):
    return {f"a/{name}": {"seconds": value} for name, value in seconds.items()}


def row(run, name):
    [line] = [line for line in run.out.splitlines() if line.startswith(name + " ")]
    return " ".join(line.split())


def test_each_time_gets_a_ratio_and_a_verdict(against):
    run = against(timed(up=1, down=1, near=1), timed(up=1.1, down=0.5, near=1.03))
    assert run.status == 1
    assert row(run, "a/up") == "a/up paper:0 scripted 1 s 1.1 s 1.100 1.100 to 1.100 4 slower"
    assert row(run, "a/down").endswith("0.500 0.500 to 0.500 4 faster")
    assert run.out.splitlines()[-1] == "Regression: 1 slower, 1 faster, 1 same (threshold 5%)"


@pytest.mark.parametrize(("threshold", "status"), [("5%", 0), ("0.5%", 1)])
def test_the_threshold(against, threshold, status):
    assert against(timed(b=1), timed(b=1.01), "--threshold", threshold).status == status


def test_turns_come_in_pairs_in_random_order_over_several_processes(against, gpuassay):
    against(timed(b=1), timed(b=1), "--seed", 1)
    turns = [line.split()[0] for line in notes(gpuassay) if " turn " in line]
    assert set(zip(turns[::2], turns[1::2], strict=True)) == {("old", "new"), ("new", "old")}
    assert notes(gpuassay).count("old run a/b") == notes(gpuassay).count("new run a/b") > 2


def test_only_what_is_undecided_is_timed_further(against, gpuassay):
    run = against(timed(steady=1, noisy=1), timed(steady=1) | {"a/noisy": {"seconds": 1, "wanders": 1.04}})
    assert run.status == 0
    assert notes(gpuassay).count("new run a/noisy") > notes(gpuassay).count("new run a/steady")


def test_more_measurements_ask_for_more_evidence(against):
    new = timed(b=1, c=1, d=1, e=1, f=1, g=1)
    pairs = [int(row(against(new, new, *some), "a/b").split()[-2]) for some in (["--filter", "a/b"], [])]
    assert pairs[0] < pairs[1]


def test_the_time_limit_leaves_it_inconclusive(against):
    run = against(timed(b=1), timed(b=1), "--time-limit", "0.001s")
    assert run.status == 3
    assert row(run, "a/b").endswith("too few pairs 1 undecided")
    assert run.out.splitlines()[-1].startswith("Inconclusive: 1 time may be slower, but --time-limit came first")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"statuses": ["pass", "fail"]}, "1 case began to fail"),
        ({"statuses": ["crash"]}, "1 case began to fail"),
        ({"statuses": ["unsupported"]}, "1 of them lost coverage"),
        ({"peak": 2 << 20}, "1 peak of memory grew"),
    ],
)
def test_results_are_checked_in_every_round(against, change, words):
    first = {"seconds": 1, "peak": 1 << 20}
    run = against({"a/first": first} | timed(next=1), {"a/first": first | change} | timed(next=1))
    assert (run.status, words in run.out.splitlines()[-1]) == (1, True)
    assert row(run, "a/next").endswith("same")


def test_a_benchmark_of_one_build_alone(against):
    assert against(timed(b=1), timed(b=1, added=1)).status == 0
    run = against(timed(b=1, gone=1), timed(b=1))
    assert (run.status, "1 of them lost coverage" in run.out) == (1, True)


@pytest.mark.parametrize(
    ("settings", "need"), [({"takes_turns": False}, 0), ({"admits_one": True}, 0), ({}, 600 << 20)]
)
def test_builds_that_cannot_take_turns_are_timed_one_after_the_other(against, gpuassay, settings, need):
    run = against({"a/b": {"seconds": 1, "needs": need}}, {"a/b": {"seconds": 2, "needs": need}}, **settings)
    assert row(run, "a/b").endswith("slower")
    assert len({line for line in notes(gpuassay) if " turn " in line}) < 2


def test_markdown_and_reports(against, gpuassay):
    run = against({"a/<b>|": {"seconds": 1}}, {"a/<b>|": {"seconds": 2}}, "--markdown", "--out", gpuassay.out)
    assert run.out.startswith("### gpuassay: Regression")
    assert "| `a/<b>\\|` |" in run.out
    assert (gpuassay.out / "comparison.md").read_text() == run.out
    assert gpuassay.read_report()["measurements"][0]["conditions"]["ratio"] == pytest.approx(2)
    assert json.loads((gpuassay.out / "old/report.json").read_text())["measurements"][0]["seconds"] == 1


def test_an_interruption_is_incomplete(against, gpuassay):
    noisy = {"a/b": {"seconds": 1, "wanders": 9}}
    process = gpuassay.start(*against.arguments(timed(b=1), noisy), "--time-limit", "1h")
    while not (gpuassay.folder / "notes").exists() or notes(gpuassay).count("new run a/b") < 2:
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    out, _ = process.communicate(timeout=60)
    assert (process.returncode, out.splitlines()[-1].split()[0]) == (1, "Incomplete:")


@pytest.mark.parametrize(
    ("old", "options", "message"),
    [
        (timed(other=1), [], "has none of the chosen benchmarks, such as a/b; it has a/other"),
        ({"a/b": {}}, [], "--against: the old build has no benchmark"),
        (timed(b=1), ["--against", "./nowhere"], "--against: asked for its cases, ./nowhere"),
        (timed(b=1), ["--rounds", "2"], "--rounds is for a run of one build"),
        (timed(b=1), ["--filter", "nothing"], "matches no case"),
    ],
)
def test_mistakes(against, old, options, message):
    run = against(old, timed(b=1), *options)
    assert (run.status, message in run.err) == (2, True), run


def test_its_options_need_it(gpuassay):
    assert "--markdown requires --against" in gpuassay("bench", "--markdown").err


def test_no_device_is_no_success(gpuassay):
    gpuassay.use()
    suite = gpuassay.build / "tests/planted-suite"
    assert gpuassay("bench", "--suite", suite, "--against", suite).status == 77


def test_real_kernels(gpuassay):
    suite = gpuassay.build / "tests/planted-suite"
    slow = gpuassay.folder / "slow"
    slow.write_text(f'#!/bin/sh\nGPUASSAY_TEST_EXTRA=hash/14=49 exec "{suite}" "$@"\n')
    slow.chmod(0o755)
    run = gpuassay("bench", "--suite", slow, "--against", suite, "--filter", "*/hash/14")
    assert (run.status, row(run, "planted/work/hash/14").split()[-1]) == (1, "slower")


def test_two_launch_files_are_paired_whatever_their_names(gpuassay):
    for name, steps in (("before", 50001), ("after", 1)):
        (gpuassay.folder / f"{name}.toml").write_text(f"""
kernel = "flip"
source = '''
kernel void flip(global volatile int* x) {{ for (int i = 0; i < {steps}; ++i) x[get_global_id(0)] ^= 1; }}
'''
global = 256
arguments = [{{ buffer = "x" }}]
buffers.x = {{ type = "int32", count = 256, data = {{ start = 0, step = 2 }}, expect = {{ start = 1, step = 2 }} }}
""")
    run = gpuassay("bench", "--suite", "after.toml", "--against", "before.toml")
    assert (run.status, row(run, "launch/after").split()[-1]) == (0, "faster")
