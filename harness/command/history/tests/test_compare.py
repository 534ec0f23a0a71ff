import os
import re
import subprocess

import pytest
from made_up import SCAN, device, measurement, report, result, save

CPU = device("opencl:pocl:0", "pthread-znver3-AMD EPYC", "3.1", "host", "cpu")


@pytest.fixture
def compare(gpuassay, tmp_path):
    def run(old, new, *arguments):
        return gpuassay("compare", save(tmp_path / "old.json", old), save(tmp_path / "new.json", new), *arguments)

    return run


def verdict(run, name=SCAN):
    return next(line for line in run.out.splitlines() if line.startswith(name + " ")).split()[-1]


def timed(seconds, on=None, **more):
    on = on or device()
    same_copy = {"fraction_of_copy": 0.8 / seconds}
    return report(devices=[on], measurements=[measurement(seconds, device=on["id"], **(same_copy | more))])


@pytest.mark.parametrize(
    ("ratio", "on", "arguments", "expected"),
    [
        (1.00, None, [], "same"),
        (1.04, None, [], "same"),
        (1.08, None, [], "slower"),
        (0.90, None, [], "faster"),
        (1.08, None, ["--threshold", "10%"], "same"),
        (1.08, None, ["--noise", "20"], "undecided"),
        (1.10, CPU, [], "undecided"),
        (1.10, CPU, ["--noise", "2%"], "slower"),
        (1.20, CPU, [], "slower"),
        (0.80, CPU, [], "faster"),
    ],
)
def test_verdicts(compare, ratio, on, arguments, expected):
    run = compare(timed(1e-3, on), timed(ratio * 1e-3, on), *arguments)
    assert verdict(run) == expected
    assert run.status == (1 if expected == "slower" else 0)


BUSY = {"conditions": {"other_load": 0.9}}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (timed(0.02, CPU), timed(0.148, CPU, **BUSY), "other work loaded the machine"),
        (timed(1, CPU), timed(1.22, CPU, fraction_of_copy=0.8), "the device's copy was slower too"),
        (timed(1, scatter=0.6), timed(1.5, scatter=0.6), "the samples are too few or too scattered"),
        (timed(1), timed(1, samples=[], throttled_samples=30), "the new run has no valid time"),
    ],
    ids=["load", "copy", "scatter", "throttled"],
)
def test_a_rise_that_cannot_be_judged_is_inconclusive(compare, old, new, reason):
    run = compare(old, new)
    assert run.status == 3
    assert run.out.splitlines()[-1].startswith(f"Inconclusive: 1 time may be slower, but {reason};")
    assert section(run, "Times that may be slower") == [SCAN]
    comment = compare(old, new, "--markdown")
    assert comment.status == 3
    assert comment.out.startswith("### gpuassay: Inconclusive\n")
    assert reason in comment.out


@pytest.mark.parametrize(
    ("seconds", "arguments"), [(0.2, []), (1.15, []), (1.4, ["--threshold=50%"]), (1.4, ["--noise=50%"])]
)
def test_a_time_that_rose_too_little_is_no_regression_however_busy_the_machine(compare, seconds, arguments):
    run = compare(timed(1, CPU, **BUSY), timed(seconds, CPU, **BUSY), *arguments)
    assert run.status == 0
    assert run.out.splitlines()[-1].startswith("No regression")


def test_what_is_known_to_be_wrong_outranks_doubt(compare):
    def side(factor, **more):
        measurements = [measurement(factor, clock="host", **BUSY), measurement(1, "b", clock="device")]
        return report(measurements=measurements, **more)

    slower = side(5)
    slower["measurements"][1] = measurement(2, "b", clock="device")
    for new, word in [(slower, "Regression"), (side(5, complete=False), "Incomplete")]:
        run = compare(side(1), new)
        assert run.status == 1
        assert run.out.splitlines()[-1].startswith(word)


def test_a_time_with_no_record_of_load_takes_that_of_its_run(compare):
    def side(seconds, load, **own):
        health = measurement(seconds, "health/read", CPU["id"], **own)
        return report(measurements=[health, measurement(1, device=CPU["id"], **load)], devices=[CPU])

    idle = {"conditions": {"other_load": 0}}
    assert compare(side(1, idle), side(2, BUSY)).status == 3
    assert compare(side(1, idle), side(2, idle)).status == 1
    assert compare(side(1, idle), side(2, BUSY, **idle)).status == 1


def test_times_of_different_methods_are_not_compared(compare):
    def side(seconds, **method):
        return report(measurements=[measurement(1), measurement(seconds, "health/read", **method)])

    assert compare(side(1), side(2)).status == 1
    run = compare(side(1), side(2, method=1))
    assert run.status == 0
    assert "Not compared" in run.out


def test_scattered_samples_decide_nothing(compare):
    assert verdict(compare(timed(1e-3, scatter=0.6), timed(1.15e-3, scatter=0.6))) == "undecided"
    assert verdict(compare(timed(1e-3, scatter=0.6), timed(1e-3, scatter=0.6))) == "undecided"


def test_a_busy_machine_is_not_a_slower_program(compare):
    disturbed = timed(2e-3)
    disturbed["measurements"][0]["samples"] = [1e-3] * 8 + [2e-3] * 13
    assert verdict(compare(timed(1e-3), disturbed)) == "undecided"


def test_a_speed_that_one_run_showed_too_is_no_change(compare):
    both = timed(1e-3, CPU, samples=[1e-3] * 16 + [1.8e-3] * 5)
    assert verdict(compare(both, timed(1.7e-3, CPU))) == "undecided"
    assert verdict(compare(timed(1.7e-3, CPU), both)) == "undecided"
    assert verdict(compare(both, timed(1.9e-3, CPU))) == "slower"


def test_other_work_excuses_as_much_as_it_took(compare):
    busy = {"conditions": {"other_load": 0.5}}
    run = compare(timed(1, CPU), timed(2, CPU, **busy))
    assert verdict(run) == "undecided"
    assert "Other work loaded the machine during 1 undecided measurement" in run.out
    assert verdict(compare(timed(1, CPU), timed(3, CPU, **busy))) == "slower"
    assert verdict(compare(timed(1, CPU, **busy), timed(2, CPU))) == "slower"
    assert verdict(compare(timed(1), timed(2, clock="host", **busy))) == "undecided"
    assert verdict(compare(timed(1), timed(2, clock="device", **busy))) == "slower"


def test_a_real_run_records_other_work(gpuassay):
    core = min(os.sched_getaffinity(0))
    pin = ["taskset", "--cpu-list", str(core)]
    command = [
        *pin,
        gpuassay.program,
        "bench",
        "--suite",
        gpuassay.build / "tests/delayed-suite",
        "--out",
        gpuassay.out,
    ]
    with subprocess.Popen([*pin, "sh", "-c", "while :; do :; done"]) as other:
        try:
            subprocess.run([*command, "--filter", "*_sum/*/1048576"], env=gpuassay.environment, check=True)
        finally:
            other.kill()
    assert gpuassay.read_report()["measurements"][0]["conditions"]["other_load"] > 0.1


def test_a_slower_copy_excuses_only_a_little(compare):
    assert verdict(compare(timed(1, CPU), timed(1.22, CPU, fraction_of_copy=0.8))) == "undecided"
    assert verdict(compare(timed(1, CPU), timed(1.3, CPU, fraction_of_copy=0.8))) == "slower"


def test_throttled_samples_are_no_baseline(compare, history):
    throttled = timed(1e-3, samples=[], throttled_samples=30)
    run = compare(throttled, timed(5e-3))
    assert (verdict(run), run.status) == ("undecided", 0)
    assert "no time" in run.out
    assert "left out 1 without a valid time" in history.add(throttled).out
    assert history.count("measurements") == 0


def test_repeats_outvote_one_slow_process(gpuassay, tmp_path):
    for side, times in {"old": [1.0, 1.4, 1.01], "same": [1.5, 1.02, 1.45], "slow": [1.13, 1.6, 1.14]}.items():
        for place, time in enumerate(times):
            save(tmp_path / side / str(place) / "report.json", timed(time, CPU))
    assert verdict(gpuassay("compare", "old/0", "same/0")) == "slower"
    assert verdict(gpuassay("compare", "old", "same")) == "same"
    assert verdict(gpuassay("compare", "old/0", "slow/0")) == "undecided"
    assert verdict(gpuassay("compare", "old", "slow")) == "slower"
    save(tmp_path / "old/other.json", timed(1.0))
    assert "are not repeats of one run" in gpuassay("compare", "old", "slow").err


def section(run, title):
    return [line.split()[0] for line in run.out.split(title + "\n")[1].split("\n\n")[0].splitlines()[1:]]


def test_cases_and_peaks(compare):
    before = {"a/broke": "pass", "a/healed": "crash", "a/still": "fail", "a/shrank": "pass", "a/listed": "fail"}
    after = {"a/broke": "timeout", "a/healed": "pass", "a/still": "fail", "a/shrank": "no-room", "a/listed": "known"}
    peaks = {"a/grew": (100 << 20, 120 << 20), "a/tiny": (64, 128), "headroom/all": (1 << 30, 2 << 30)}

    def side(statuses, place):
        results = [result(*item) for item in statuses.items()]
        return report(results=results + [result(name, peak=pair[place]) for name, pair in peaks.items()])

    run = compare(side(before, 0), side(after | {"a/added": "fail"}, 1))
    assert run.status == 1
    assert section(run, "Began to fail") == ["a/added", "a/broke"]
    assert section(run, "Ceased to fail") == ["a/healed"]
    assert section(run, "Ceased to run") == ["a/shrank"]
    assert section(run, "Peaks of memory that grew") == ["a/grew"]
    assert compare(side(before, 0), side(before, 1)).status == 1
    assert compare(side(before, 1), side(before, 0)).status == 0


@pytest.mark.parametrize(
    ("before", "after", "status", "said"),
    [
        ("fixed", "known", 1, "Regression: 1 case began to fail"),
        ("pass", "known", 0, "No regression: 1 case came to show a listed defect"),
        ("known", "pass", 0, "No regression: 1 case ceased to fail"),
        ("known", "known", 0, "No regression: no case changed"),
    ],
)
def test_a_listed_defect_is_a_regression_if_it_was_fixed(compare, before, after, status, said):
    run = compare(report(results=[result("a/b", before)]), report(1, results=[result("a/b", after)]))
    assert (run.status, run.out.splitlines()[-1]) == (status, f"{said} (threshold 5%)")


def test_a_listed_defect_in_one_repeat_stands(gpuassay, tmp_path):
    for night, status in enumerate(["fixed", "known", "fixed"]):
        save(tmp_path / f"new/{night}.json", report(night, results=[result("a/b", status)]))
    assert gpuassay("compare", "new/0.json", "new").status == 1


def test_an_incomplete_run_is_no_success(compare):
    run = compare(report(results=[result("a/b")]), report(results=[result("a/b", "not-run")], complete=False))
    assert run.status == 1
    assert "the new run ended early" in run.out


def test_environment(compare):
    old, new = timed(1e-3), timed(1e-3, device("cuda:1", version="13.0", hardware="pci:0000:99:00"))
    old["run"] |= {"commit": "abc", "libraries": ["NVRTC 12.0"], "bindings": {"cupy": "13"}}
    new["run"] |= {"commit": "def", "libraries": ["NVRTC 13.0"], "bindings": {"cupy": "14"}, "host": "beta"}
    run = compare(old, new)
    assert verdict(run) == "same"
    for change in ["abc +def", "NVRTC 12.0 +NVRTC 13.0", "cupy +13 +14", "cuda 12.0 +cuda 13.0", "alpha +beta"]:
        assert re.search(change, run.out)


def test_other_hardware_is_compared_only_on_request(compare):
    old, new = timed(1e-3), timed(2e-3, device(name="Card B"))
    refused = compare(old, new)
    assert refused.status == 2
    assert "no device in common: one has Card A, the other Card B" in refused.err
    assert verdict(compare(old, new, "--across-devices")) == "slower"


def test_markdown_keeps_names_as_text_and_fits_a_comment(compare):
    name = "a|b/<img src=x>`@team"
    assert "| `` a\\|b/<img src=x>`@team `` |" in compare(timed(1, name=name), timed(2, name=name), "--markdown").out
    old, new = (report(measurements=[measurement(time, f"m/{n}", count=3) for n in range(3000)]) for time in (1, 2))
    run = compare(old, new, "--markdown")
    assert run.status == 1
    assert run.out.startswith("### gpuassay: Regression\n\n3000 slower")
    assert len(run.out) < 65536


@pytest.mark.parametrize("value", ["0.05", "-1", "fast", "0", "nan", "5%%"])
def test_bad_thresholds(compare, value):
    run = compare(timed(1), timed(1), f"--threshold={value}")
    assert run.status == 2
    assert "--threshold" in run.err


@pytest.mark.parametrize(
    ("status", "asked", "lost"),
    [
        (None, {}, True),
        (None, {"selection": "check --filter a/kept"}, False),
        (None, {"selection": ""}, False),
        ("unsupported", {"selection": ""}, True),
        ("no-room", {}, True),
        ("no-room", {"memory_budget": 1000}, False),
    ],
)
def test_lost_coverage_is_a_regression_where_both_runs_asked_for_it(compare, status, asked, lost):
    old = report(results=[result("a/kept"), result("a/lost")], selection="check")
    results = [result("a/kept"), *([result("a/lost", status)] if status else [])]
    run = compare(old, report(1, results=results, **({"selection": "check"} | asked)))
    assert (run.status, "1 of them lost" in run.out) == (int(lost), lost)
