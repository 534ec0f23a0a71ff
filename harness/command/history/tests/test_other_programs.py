"""The results of Google Benchmark, nvbench and pytest-benchmark, and of peers."""

import json
from pathlib import Path

import pytest
from made_up import measurement, report, save, site_data
from test_inputs import google, stored

# Written by pytest-benchmark itself.
PYTEST = Path(__file__).with_name("pytest_benchmark.json")


def nvbench(seconds, card="Card A", version=1):
    def summary(tag, value):
        return {"tag": f"nv/cold/{tag}", "data": [{"name": "value", "type": "float64", "value": str(value)}]}

    def state(count, **more):
        axes = [{"name": "T", "type": "string", "value": "I32"}, {"name": "N", "type": "int64", "value": str(count)}]
        return {"name": f"Device=0 T=I32 N={count}", "device": 0, "axis_values": axes, "is_skipped": False} | more

    figures = {"sample_size": 500, "time/cpu/mean": 1, "time/gpu/mean": seconds, "time/gpu/stdev/relative": 0.01}
    states = [
        state(1024, summaries=[summary(*figure) for figure in figures.items()]),
        state(7, summaries=None, is_skipped=True, skip_reason="too few"),
    ]
    return {
        "meta": {"argv": ["./bin/copies", "--json", "out"], "version": {"json": {"major": version, "minor": 0}}},
        "devices": [{"id": 0, "name": card, "number_of_sms": 132, "global_memory_size": 80 << 30}],
        "benchmarks": [{"name": "copy", "index": 0, "states": states}],
    }


def compare(gpuassay, old, new, *arguments):
    return gpuassay("compare", save(gpuassay.folder / "old", old), save(gpuassay.folder / "new", new), *arguments)


def test_nvbench(gpuassay, history):
    history.add(nvbench(2e-5))
    assert stored(history, "measurements", "seconds") == {"copy/T:I32/N:1024": 2e-5}
    assert stored(history, "results", "status")["copy/T:I32/N:7"] == "unsupported"
    assert "1 same" in compare(gpuassay, nvbench(2e-5), nvbench(2.01e-5)).out
    assert compare(gpuassay, nvbench(2e-5), nvbench(2.3e-5)).status == 1


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (nvbench(1, card="Card B"), "--across-devices"),
        (nvbench(1, version=2), "the version of nvbench's format"),
        (nvbench("fast"), "a number"),
        (nvbench(1) | {"benchmarks": []}, "no benchmark ran"),
        (PYTEST.read_bytes(), "nvbench's output and pytest-benchmark's output"),
    ],
    ids=range(5),
)
def test_what_cannot_be_compared_with_nvbench(gpuassay, new, said):
    run = compare(gpuassay, nvbench(1), new)
    assert (run.status, said in run.err) == (2, True)


def test_pytest_benchmark(gpuassay, history):
    old, new = (json.loads(PYTEST.read_text()) for _ in range(2))
    history.add(old)
    medians = {one["fullname"]: pytest.approx(one["stats"]["median"]) for one in old["benchmarks"]}
    assert stored(history, "measurements", "seconds") == medians
    assert history.query("SELECT host, started FROM runs") == [("alpha", old["datetime"][:19] + "Z")]
    # A saved run has no samples.
    figures = new["benchmarks"][0]["stats"]
    del figures["data"]
    figures["median"] *= 2
    run = compare(gpuassay, old, new)
    assert (run.status, "1 slower" in run.out) == (1, True)


def test_different_processors_are_named(gpuassay):
    def on(mhz, mebibytes):
        caches = [{"type": "Unified", "level": 3, "size": mebibytes << 20, "num_sharing": 2}]
        return google({"name": "a", "real_time": 5}, mhz_per_cpu=mhz, caches=caches)

    said = " ".join(compare(gpuassay, on(3492, 48), on(2871, 32)).out.split())
    for words in ("different hardware", "L3 Unified cache 48 MiB 32 MiB", "clock 3492 MHz 2871 MHz"):
        assert words in said
    assert "MHz" not in compare(gpuassay, on(3492, 48), on(3480, 48)).out


def test_one_failed_repetition_hides_no_others(gpuassay):
    def taking(time):
        rows = [{"name": "a", "real_time": time + index / 100} for index in range(11)]
        return google(*rows, {"name": "a", "error_occurred": True, "error_message": "no file"})

    run = compare(gpuassay, taking(10), taking(15))
    assert run.status == 1
    assert "1 of 12 repetitions failed: no file" in run.out
    assert "1 case failed in both runs, 1 slower" in run.out


def test_a_peers_time_is_no_regression(gpuassay, history):
    def night(number):
        peer = measurement(2e-3 if number > 9 else 1e-3, binding="cub", peer="cub", beside="cpp")
        return report(number, [measurement(1e-3), peer])

    run = compare(gpuassay, night(0), night(10))
    assert (run.status, "+100.0%" in run.out) == (0, True)
    history.add(*map(night, range(13)))
    assert history("steps").status == 0
    assert "peer" in history("steps", "--all").out
    assert "cub" not in json.dumps(site_data(history.publish(), "summary"))


def test_a_benchmark_of_one_round_is_allowed_more_noise(gpuassay):
    for conditions, status in (({}, 1), ({"usual_rounds": 4}, 0)):
        old, new = (report(measurements=[measurement(time, conditions=conditions)]) for time in (1, 1.08))
        assert compare(gpuassay, old, new).status == status
