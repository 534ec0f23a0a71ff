import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from made_up import SCAN, date, device, measurement, report, result

HERE = Path(__file__).parent


def timed(night, seconds=1e-3, **more):
    return report(night, [measurement(seconds)], **more)


def test_a_run_is_stored_once_and_a_bad_file_changes_nothing(history):
    history.add(timed(0), timed(1))
    before = history.file.read_bytes()
    assert "already in the history" in history.add(timed(1)).out
    assert history("add", history.save(timed(2)), history.save(b"{")).status == 2
    assert history.file.read_bytes() == before
    assert [file.name for file in history.file.parent.glob("history.db*")] == ["history.db"]


def test_host_night_and_commit_can_be_given(history):
    assert history("add", history.save(timed(0)), "--host", "ci", "--night", "2025-12-31", "--commit", "c").status == 0
    assert history.query("SELECT host, night FROM runs") == [("ci", "2025-12-31")]
    assert history.query("SELECT value FROM facts WHERE name = 'commit'") == [("c",)]
    assert history("add", history.save(timed(1)), "--night", "31/12/2025").status == 2


def test_concurrent_writers(history, gpuassay):
    files = [history.save(timed(night % 8)) for night in range(16)]
    writers = [gpuassay.start("history", "add", "--db", history.file, file) for file in files]
    outputs = [writer.communicate() for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 16, outputs
    assert (history.count("runs"), history.count("measurements"), history.count("devices")) == (8, 8, 1)


def test_a_writer_killed_after_it_changed_the_file_leaves_no_trace(history, gpuassay):
    history.add(timed(0))
    size = history.file.stat().st_size
    # More than SQLite's cache holds, so that pages reach the file long before the commit.
    results = [result(f"case/{'x' * 200}/{number}") for number in range(10000)]
    files = [history.save(report(night, results=results)) for night in range(1, 7)]
    writer = gpuassay.start("history", "add", "--db", history.file, *files)
    while history.file.stat().st_size == size and writer.poll() is None:
        time.sleep(0.001)
    writer.kill()
    writer.communicate()
    was_cut_short = Path(f"{history.file}-journal").exists()
    assert history("steps").status == 0
    assert history.query("PRAGMA integrity_check") == [("ok",)]
    assert (history.count("runs"), history.count("results")) == ((1, 0) if was_cut_short else (7, 60000))
    assert history("add", files[0]).status == 0


def test_a_history_of_schema_1_still_works(history):
    with closing(sqlite3.connect(history.file)) as connection:
        connection.executescript((HERE / "schema_1.sql").read_text())
    assert history("steps").status == 1
    assert history("acknowledge", "--device", "cuda:0").status == 0
    assert history("steps").status == 0
    # Its digests and its device still mean what they did.
    assert "already in the history" in history.add(timed(0)).out
    history.add(timed(20))
    assert history.count("devices") == 1
    migrated = history.query("SELECT sql FROM sqlite_master ORDER BY name")
    history.file.unlink()
    history.add(timed(0))
    assert history.query("SELECT sql FROM sqlite_master ORDER BY name") == migrated


def test_a_history_of_schema_2_keeps_its_rows_and_knows_its_busy_nights(history):
    with closing(sqlite3.connect(history.file)) as connection:
        connection.executescript((HERE / "schema_2.sql").read_text())
    tables = [name for (name,) in history.query("SELECT name FROM sqlite_master WHERE type = 'table'")]
    expected = {table: history.query(f"SELECT * FROM {table}") for table in tables}
    expected["measurements"] = [(*row, None, 0, 0) for row in expected["measurements"]]
    run = history("steps")
    assert (run.status, "1 acknowledged, 0 recovered, 0 improved, 1 inconclusive" in run.out) == (3, True)
    assert history.query("PRAGMA user_version") == [(4,)]
    assert {table: history.query(f"SELECT * FROM {table}") for table in tables} == expected
    history.publish()
    assert "already in the history" in history.add(timed(0, host="busy")).out
    history.add(*[timed(night, 2e-3, host="busy") for night in (6, 7, 8)])
    assert history("steps").status == 1


def test_a_new_method_makes_no_step_and_hides_no_later_one(history):
    def nights(first, seconds, **method):
        return [report(night, [measurement(seconds, **method)]) for night in range(first, first + 6)]

    history.add(*nights(0, 1e-3), *nights(6, 3e-3, method=1))
    run = history("steps", "--all")
    assert (run.status, "scan/" in run.out) == (0, False)
    history.add(*nights(12, 6e-3, method=1))
    run = history("steps")
    assert (run.status, date(12) in run.out, date(6) in run.out) == (1, True, False)
    assert history.query("SELECT count(*) FROM measurements") == [(18,)]


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("has schema 99", lambda history: history.query("PRAGMA user_version = 99")),
        ("another program's database", lambda history: history.query("PRAGMA application_id = 0")),
        ("not an SQLite database", lambda history: history.file.write_text("notes\n" * 200)),
        ("not an SQLite database", lambda history: history.file.write_text("n")),
        ("damaged or cut off", lambda history: history.file.write_bytes(history.file.read_bytes()[:9000])),
    ],
)
def test_other_files_are_left_alone(history, cause, spoil):
    history.add(timed(0))
    spoil(history)
    before = history.file.read_bytes()
    run = history("add", history.save(timed(1)))
    assert run.status == 2
    assert cause in run.err
    assert history.file.read_bytes() == before


def test_reading_does_not_start_a_history(history):
    assert "there is no history at" in history("steps").err
    assert not history.file.exists()


A, B = "pci:0000:01:00", "pci:0000:02:00"


def pocl(name):
    return device("opencl:pocl:0", name, hardware="host")


def mesa(name):
    return device("opencl:rusticl:0", name, hardware="host")


# Each run maps devices to their times, and a series must never have two different times.
FLEETS = {
    "driver upgrade": [[(device(), 1)], [(device(version="13.0"), 1)]],
    "other card in the slot": [[(device(), 1)], [(device(name="Card B"), 2)]],
    "equal cards swap indices": [
        [(device("cuda:0", hardware=A), 1), (device("cuda:1", hardware=B), 2)],
        [(device("cuda:0", hardware=B), 2), (device("cuda:1", hardware=A), 1)],
        [(device("cuda:0", hardware=B), 2)],
    ],
    "equal cards without addresses": [
        [(device("cuda:0", hardware=""), 1), (device("cuda:1", hardware=""), 2)],
        [(device("cuda:1", hardware=""), 2)],
        [
            (device("cuda:0", "New", hardware=""), 3),
            (device("cuda:1", hardware=""), 1),
            (device("cuda:2", hardware=""), 2),
        ],
    ],
    "address becomes known": [[(device(hardware=""), 1)], [(device(hardware=A), 1)], [(device(hardware=B), 2)]],
    "one card, two APIs": [[(device(), 1), (device("opencl:nvidia:0"), 2)]],
    "PoCL renames": [
        [(pocl("pthread-skylake-avx512-Intel(R) Xeon(R) E5-2680"), 1)],
        [(pocl("cpu-cascadelake-Intel(R) Xeon(R) E5-2680"), 1)],
        [(pocl("cpu-minimal-cascadelake-Intel(R) Xeon(R) E5-2680"), 2)],
        [(pocl("cpu-cascadelake-Intel(R) Xeon(R) E7-2680"), 3)],
    ],
    "Mesa renames": [[(mesa("llvmpipe (LLVM 15.0.6, 256 bits)"), 1)], [(mesa("llvmpipe (LLVM 19.1.7, 256 bits)"), 1)]],
}


@pytest.mark.parametrize("fleet", FLEETS)
def test_devices_keep_their_series(history, fleet):
    for night, pairs in enumerate(FLEETS[fleet]):
        measurements = [measurement(seconds, device=one["id"]) for one, seconds in pairs]
        history.add(report(night, measurements, devices=[one for one, _ in pairs]))
    series = history.query("SELECT DISTINCT seconds, device FROM measurements JOIN visits ON visits.id = visit")
    assert len(series) == len(dict(series)) == history.count("devices")


def test_hosts_are_never_mixed(history):
    history.add(*[timed(night, 1e-3 if night < 10 else 2e-3, host="ab"[night // 10]) for night in range(20)])
    assert history.count("devices") == 2
    assert history("steps").status == 0


def stepped(night):
    late = night >= 12
    noise = random.Random(night).gauss(1, 0.01)
    return report(
        night,
        [
            measurement(noise * (1.2e-3 if late else 1e-3)),
            measurement(noise * (1e-3 if night != 5 else 3e-3), "m/flat"),
        ],
        [result("a/grew", peak=(12 if late else 8) << 20), result("headroom/all", peak=(2 if late else 1) << 30)],
        [device(version="13.0" if late else "12.0")],
        commit=f"c{night}",
        libraries=["NVRTC 13.0" if late else "NVRTC 12.0"],
    )


def test_steps_name_the_first_bad_run_whatever_the_order_of_adding(history):
    history.add(*[stepped(night) for night in random.Random(1).sample(range(20), 20)])
    run = history("steps")
    assert run.status == 1
    assert f"alpha cuda:0 (Card A), from the run of {date(12)}T02:00:00Z" in run.out
    for text in ["commit: c11 -> c12", "driver: cuda 12.0 -> cuda 13.0", "NVRTC 12.0 -> NVRTC 13.0", "8 MiB -> 12 MiB"]:
        assert text in run.out
    assert SCAN in run.out
    assert "2 open regressions, 0 suspected" in run.out


def test_a_step_names_other_work_that_began_there(history):
    busy = measurement(2e-3, clock="host", conditions={"other_load": 0.6})
    history.add(*[timed(night) if night < 10 else report(night, [busy]) for night in range(14)])
    assert "other work: none -> during most timings" in history("steps").out


def test_a_run_can_be_deleted(history):
    history.add(timed(0), timed(1))
    with closing(sqlite3.connect(history.file)) as connection:
        connection.executescript("PRAGMA foreign_keys = ON; DELETE FROM runs WHERE id = 2")
    assert history.count("measurements") == 1
    history.add(timed(1))
    assert history.query("SELECT id FROM runs ORDER BY id") == [(1,), (3,)]


def test_a_rise_is_suspected_then_open_then_recovered(history):
    history.add(*[timed(night) for night in range(10)])
    for night, state in enumerate(["suspected", "suspected", "open", "open", "open", "open"], 10):
        history.add(timed(night, 2e-3))
        run = history("steps")
        assert f"+100.0%  {state}" in run.out
        assert run.status == (state == "open")
    history.add(*[timed(night) for night in range(16, 19)])
    run = history("steps", "--all")
    assert run.status == 0
    assert "+100.0%  recovered" in run.out


def test_acknowledging(history):
    history.add(*[stepped(night) for night in range(20)])
    assert history("acknowledge", "--series", SCAN, "--note", "safer scan").status == 0
    assert "1 open regression, 0 suspected, 1 acknowledged" in history("steps").out
    assert "safer scan" in history("steps", "--all").out
    assert history("acknowledge", "--device", "card a").status == 0
    assert history("steps").status == 0
    assert history("acknowledge", "--device", "card a", "--revoke").status == 0
    assert history("steps").status == 1
    history.add(*[timed(night, 2e-3) for night in range(20, 24)])
    assert "2 open regressions, 0 suspected, 1 acknowledged" in history("steps").out


@pytest.mark.parametrize(
    "arguments",
    [[], ["--device", "B"], ["--series", "x/*"], ["--series", "*", "--host", "b"], ["--series", "*", "--revoke"]],
)
def test_acknowledging_nothing_is_an_error(history, arguments):
    history.add(timed(0))
    assert history("acknowledge", *arguments).status == 2
    assert history.count("acknowledgements") == 0
