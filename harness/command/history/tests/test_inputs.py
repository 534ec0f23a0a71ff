"""Files as programs write them and people save them."""

import json
import subprocess
from pathlib import Path

import pytest
from made_up import measurement, report, result, save

SAMPLES = sorted((Path(__file__).parent / "google_benchmark").glob("*.json"))
GOOD = json.dumps(report(measurements=[measurement(1e-3)], results=[result("a/b")]), indent=1).encode()


def stored(history, table, column):
    rows = history.query(f"SELECT name, {column} FROM {table} JOIN items ON items.id = item")
    return {name.split("/iterations")[0]: value for name, value in rows}


def google(*rows, **context):
    return {"context": {"date": "2026-01-01T02:00:00+00:00", "host_name": "alpha"} | context, "benchmarks": list(rows)}


@pytest.mark.parametrize("sample", [None, *SAMPLES], ids=lambda sample: sample.stem if sample else "installed")
def test_real_google_benchmark(history, gpuassay, sample):
    if sample is None:
        sample = gpuassay.folder / "real.json"
        command = [gpuassay.build / "tests/google-benchmarks", f"--benchmark_out={sample}"]
        subprocess.run(command, check=True, capture_output=True)
    assert b"NaN" in sample.read_bytes()
    history.add(sample.read_bytes())
    can_skip = b"skip_message" in sample.read_bytes()
    times = {"once/2": 2e-6, "repeated/3": 3e-6, "summed_up/4": 4e-6, "fitted/10": 10e-6, "fitted/20": 20e-6}
    assert stored(history, "measurements", "seconds") == pytest.approx(
        times | ({} if can_skip else {"skipped/5": 5e-6})
    )
    statuses = stored(history, "results", "status")
    assert (statuses["broken"], statuses["skipped/5"]) == ("fail", "unsupported" if can_skip else "pass")
    run = gpuassay("compare", SAMPLES[0], sample, "--across-devices")
    assert run.status == 0
    assert f"1 case failed in both runs, {5 if can_skip else 6} same" in run.out


def test_both_files_of_a_real_run(history, gpuassay):
    suite = ["--suite", gpuassay.build / "tests/delayed-suite", "--filter", "*_copy/*/262144"]
    report = gpuassay.check(*suite).report
    history.add(report, (gpuassay.out / "benchmarks.json").read_bytes())
    seconds = report["measurements"][0]["seconds"]
    assert history.query("SELECT seconds FROM measurements") == [(pytest.approx(seconds),)] * 2


def test_units_may_differ_between_files(gpuassay, tmp_path):
    for name, time, unit in [("old", 1500, "us"), ("same", 1.5, "ms"), ("slow", 0.002, "s")]:
        save(tmp_path / name, google({"name": "a", "real_time": time, "time_unit": unit}, executable=f"./{name}"))
    assert "1 same" in gpuassay("compare", "old", "same").out
    assert gpuassay("compare", "old", "slow").status == 1


@pytest.mark.parametrize("word", ["NaN", "-nan", "nan(ind)", "Infinity", "-inf", "1.#INF", '"NaN"', "null"])
def test_non_finite_numbers(history, word):
    rows = [{"name": "NaN inf", "real_time": 5, "counter": 777}, {"name": "b", "real_time": 777}]
    history.add(json.dumps(google(*rows)).replace("777", word).encode())
    assert stored(history, "measurements", "seconds") == {"NaN inf": pytest.approx(5e-9)}


@pytest.mark.parametrize(
    "date", ["2026-03-01T03:30:00+01:30", "2026-03-01 02:00:00", "2026/03/01-02:00:00", "03/01/26 02:00:00"]
)
def test_dates(history, date):
    history.add(google({"name": "a", "real_time": 5}, date=date))
    assert history.query("SELECT started FROM runs") == [("2026-03-01T02:00:00Z",)]


def test_a_counter_called_skipped_is_no_skip(history):
    history.add(google({"name": "a", "real_time": 5, "skipped": 3.0}))
    assert stored(history, "measurements", "seconds") == {"a": pytest.approx(5e-9)}


def test_equal_names_stay_apart(history):
    rows = [{"name": "a", "family_index": index, "real_time": 10**index} for index in (0, 1)]
    history.add(google(*rows, executable="C:\\one.exe"), google(rows[0], executable="bin/two"))
    assert history.query("SELECT binding, name FROM items ORDER BY 1, 2") == [
        ("one.exe", "a"),
        ("one.exe", "a #2"),
        ("two", "a"),
    ]


def test_a_file_saved_again_is_the_same_run(history):
    variants = [b"\xef\xbb\xbf" + GOOD, GOOD.replace(b"\n", b"\r\n"), json.loads(GOOD), GOOD + b"\r\n\x1a"]
    assert history.add(GOOD, *variants).out.count("already in the history") == len(variants)


def test_a_field_that_no_comparison_needs_may_hold_anything(history):
    odd = {"symptom": "from a later release", "seconds": -1, "signal": [], "leaked_bytes": 2**64 - 1}
    history.add(report(results=[result("a/b") | odd]) | {"headroom": [{}]})
    assert stored(history, "results", "status") == {"a/b": "pass"}


def test_bytes_that_are_not_text(history):
    history.add(GOOD.replace(b"a/b", b"caf\xe9\x1b[31m"))
    assert list(stored(history, "results", "status")) == ["caf\ufffd\\x1b[31m"]


BAD = {
    "is empty": b" \n",
    "is cut off": GOOD[: len(GOOD) // 2],
    "is cut off: its JSON stops unfinished at line 1": b'{"context": {"date": "20',
    'is not JSON: it starts with "Run on': b"Run on (2 X 2450 MHz CPU s)\n",
    "is not valid JSON: parse error at line 2": b'{"a": 1,\n}',
    "is UTF-16": GOOD.decode().encode("utf-16"),
    "is nested more than 64 deep": b"[" * 1_000_000,
    "neither a gpuassay report": b'{"machine": {}, "benchmarks": []}',
    "is JSON, but neither": b"[1, 2]",
    "has schema 2": GOOD.replace(b'"schema": 1', b'"schema": 2'),
    'has "great" at results[0].status': GOOD.replace(b'"pass"', b'"great"'),
    "has -0.001 at measurements[0].seconds": GOOD.replace(b'"seconds": 0.001', b'"seconds": -0.001'),
    "at run.started": GOOD.replace(b"2026-01-01", b"2026-02-30"),
    "lacks results": GOOD.replace(b'"results"', b'"other"'),
    "lacks benchmarks[0].real_time": google({"name": "a"}),
    'has "days" at benchmarks[0].time_unit': google({"name": "a", "real_time": 1, "time_unit": "days"}),
    "no benchmark ran": google(),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_are_refused_by_name_and_change_nothing(history, gpuassay, cause):
    good, bad = history.save(GOOD), history.save(BAD[cause])
    for run in [history("add", good, bad), gpuassay("compare", good, bad)]:
        assert run.status == 2
        assert f"{bad} " in run.err
        assert cause in run.err
    assert not history.file.exists()


def test_absent_and_huge_files(gpuassay, tmp_path):
    assert "none.json cannot be read: No such file" in gpuassay("compare", "none.json", "none.json").err
    with open(tmp_path / "huge.json", "wb") as huge:
        huge.truncate(1 << 33)
    assert "huge.json is larger than 256 MiB" in gpuassay("compare", "huge.json", "huge.json").err


def test_a_file_that_memory_cannot_hold_is_refused(gpuassay, tmp_path):
    if b"libasan" in gpuassay.program.read_bytes():
        pytest.skip("ASan needs all of its address space")
    (tmp_path / "wide.json").write_text("[" + "[]," * 5_000_000 + "[]]")
    command = ["prlimit", f"--as={200 << 20}", gpuassay.program, "compare", "wide.json", "wide.json"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, "wide.json cannot be read: there is not enough memory" in run.stderr) == (2, True)
