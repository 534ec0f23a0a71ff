"""The results of Google Benchmark, nvbench and pytest-benchmark, and of peers."""

import json
from pathlib import Path

import pytest
from made_up import date, measurement, report, save, site_data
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

    refused = compare(gpuassay, on(3492, 48), on(2871, 32))
    assert refused.status == 2
    assert "different processors (L3 Unified cache: 48 MiB -> 32 MiB)" in refused.err
    assert "different clocks" in compare(gpuassay, on(3492, 48), on(2871, 48)).out
    said = " ".join(compare(gpuassay, on(3492, 48), on(2871, 32), "--across-devices").out.split())
    for words in ("different hardware", "L3 Unified cache 48 MiB 32 MiB", "clock 3492 MHz 2871 MHz"):
        assert words in said
    assert "MHz" not in compare(gpuassay, on(3492, 48), on(3480, 48)).out


@pytest.mark.parametrize(
    ("machine", "said"),
    [
        ({"cpu": {"brand_raw": "Apple M4"}}, "processor: Apple M4 -> AMD EPYC"),
        ({"cpu": None, "machine": "arm64"}, "architecture: arm64 -> x86_64"),
    ],
)
def test_pytest_benchmark_on_another_processor_is_refused(gpuassay, tmp_path, machine, said):
    old, new = (json.loads(PYTEST.read_text()) for _ in range(2))
    old["machine_info"] |= machine
    old["benchmarks"][0]["stats"] = {"median": new["benchmarks"][0]["stats"]["median"] / 3}
    refused = compare(gpuassay, old, new)
    assert (refused.status, said in refused.err, "--across-devices" in refused.err) == (2, True, True)
    assert compare(gpuassay, old, new, "--across-devices").status == 1
    for name, document in enumerate([old, new]):
        save(tmp_path / f"both/{name}.json", document)
    assert "their processors differ" in gpuassay("compare", "both", "new").err


def program(path, night=0, **times):
    rows = [{"name": name, "real_time": time} for name, time in times.items()]
    return google(*rows, executable=path, date=f"{date(night)}T02:00:00Z")


def compare_folders(gpuassay, old, new):
    for side, documents in {"old": old, "new": new}.items():
        for place, document in enumerate(documents):
            save(gpuassay.folder / side / f"{place}.json", document)
    return gpuassay("compare", "old", "new")


@pytest.mark.parametrize("slow", [0, 1])
@pytest.mark.parametrize("names", [("one", "two"), ("one/bench", "two/bench")], ids=["files", "folders"])
def test_programs_that_share_a_benchmarks_name_stay_apart(gpuassay, names, slow):
    old = [program(f"/old/{name}", BM_run=100) for name in names]
    new = [program(f"./new/{name}", BM_run=1000 if name == names[slow] else 100) for name in names]
    run = compare_folders(gpuassay, old, new)
    assert run.status == 1
    assert "Regression: 1 slower, 1 same" in run.out
    assert [line.split()[1] for line in run.out.splitlines() if line.endswith("slower")] == [names[slow]]


def test_nvbench_programs_stay_apart(gpuassay):
    def named(path, seconds):
        document = nvbench(seconds)
        document["meta"]["argv"] = [path]
        return document

    run = compare_folders(gpuassay, [named("a", 1), named("b", 1)], [named("a", 10), named("b", 1)])
    assert "Regression: 1 slower, 1 same" in run.out


def test_a_program_that_is_gone_from_a_folder_is_lost_coverage(gpuassay):
    run = compare_folders(gpuassay, [program("a", BM_run=5), program("b", BM_run=5)], [program("b", BM_run=5)])
    assert (run.status, "1 of them lost coverage, 1 same" in run.out) == (1, True)


def test_repeats_of_renamed_programs_are_paired_by_their_benchmarks(gpuassay):
    old = [program("a_old", one=5), program("b_old", two=9)]
    new = [program("./a_new", one=50), program("a_new", 1, one=5), program("b_new", two=9)]
    assert "No regression: 2 same" in compare_folders(gpuassay, old, new).out


def test_namesakes_that_cannot_be_paired_are_refused(gpuassay):
    old, new = ([program(f"{part}/{side}/bench", BM_run=5) for part in "ab"] for side in ("old", "new"))
    run = compare_folders(gpuassay, old, new)
    assert (run.status, "(a/old/bench, b/old/bench) is which of the new" in run.err) == (2, True)


def with_benchmarks(kind, names):
    if kind == "google":
        return program("bench", **dict.fromkeys(names, 5))
    document, key = (nvbench(1), "name") if kind == "nvbench" else (json.loads(PYTEST.read_text()), "fullname")
    return document | {"benchmarks": [document["benchmarks"][0] | {key: name} for name in names]}


@pytest.mark.parametrize("kind", ["google", "nvbench", "pytest"])
def test_results_that_vanish_are_lost_coverage(gpuassay, kind):
    run = compare(gpuassay, with_benchmarks(kind, "abc"), with_benchmarks(kind, "a"))
    assert run.status == 1
    assert "Regression: 2 cases ceased to run, 2 of them lost coverage" in run.out
    assert compare(gpuassay, with_benchmarks(kind, "a"), with_benchmarks(kind, "abc")).status == 0
    assert "no case or measurement in common" in compare(gpuassay, *(with_benchmarks(kind, one) for one in "ab")).err


def test_results_that_vanish_from_a_history_lead_its_dashboard_once(history):
    nights = [
        [program("bench", 0, a=5, b=5, c=5), program("other", 0, d=5)],
        [program("bench", 1, a=5), program("bench", 1, b=5, c=5)],
        [program("bench", 2, a=5)],
        [program("bench", 3, a=5), program("other", 3, d=5)],
    ]
    lost = []
    for documents in nights:
        history.add(*documents)
        lost.append(site_data(history.publish(), "summary")["losses"]["count"])
    assert lost == [0, 0, 2, 0]


def test_an_empty_loop_takes_no_time(gpuassay, history):
    run = compare(gpuassay, program("a", empty=1.6e-10), program("a", empty=5.2e-10))
    assert (run.status, "1 same" in run.out, "+225" in run.out) == (0, True, False)
    assert compare(gpuassay, program("a", empty=1.6e-10), program("a", empty=0)).status == 0
    assert compare(gpuassay, program("a", empty=1.6e-10), program("a", empty=0.3)).status == 1
    assert compare(gpuassay, program("a", batched=0.002), program("a", batched=0.006)).status == 1
    history.add(*[program("a", night, empty=1.6e-10 if night < 10 else 5.2e-10) for night in range(20)])
    assert history("steps").status == 0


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
