"""Files that each release wrote open whole. They are kept in released/ as they were written, and never edited.

A folder is named after the version and the commit that wrote its files.
"""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

RELEASES = sorted((Path(__file__).parent / "released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

CONTENTS = [
    "SELECT digest, host, started, night, seed, shard, complete, missing FROM runs",
    "SELECT name, value FROM facts",
    "SELECT host, model, address, api FROM devices",
    "SELECT label, name, driver FROM visits",
    "SELECT binding, name, status, peak_bytes, message FROM results JOIN items ON items.id = item",
    "SELECT binding, name, seconds, seconds_low, seconds_high, bytes_per_second, fraction_of_copy, peak_bytes"
    " FROM measurements JOIN items ON items.id = item",
    "SELECT cause, blame, advice, rerun, evidence, cases, devices FROM findings",
]


def contents(history):
    return [set(history.query(statement)) for statement in CONTENTS]


def test_a_report_is_stored_as_its_release_stored_it(history, release):
    assert history("add", release / "report.json", "--night", "2026-03-02").status == 0
    ours = contents(history)
    shutil.copyfile(release / "history.db", history.file)
    assert all(rows and rows <= theirs for rows, theirs in zip(ours, contents(history), strict=True))
    assert history.count("results") == 2 * len(json.loads((release / "report.json").read_text())["results"])


def test_a_history_keeps_its_rows_and_knows_its_report(history, release):
    shutil.copyfile(release / "history.db", history.file)
    before = contents(history)
    assert "already in the history" in history("add", release / "report.json").out
    night = (history.publish() / "gpuassay/data/night-2026-03-02.js").read_text()
    assert "driver/write_and_read gives wrong data" in night
    assert contents(history) == before
    assert history.query("SELECT binding FROM items WHERE is_peer") == [("opencl",)]
    assert "revoked 1" in history("acknowledge", "--series", "memory/*", "--revoke").out


def test_known_defects_still_apply(gpuassay, release):
    # The entries name the driver that they were written on, which may not be this one.
    [device] = json.loads(gpuassay("devices", "--json").out)
    text = (release / "known-defects.toml").read_text()
    for old, new in (("3.1", device["driver_version"].split("+")[0]), ("x86_64", device["architecture"])):
        text = text.replace(f'"{old}"', f'"{new}"')
    (gpuassay.folder / "known.toml").write_text(text)
    reasons = {case: entry["reason"] for entry in tomllib.loads(text)["defect"] for case in entry["cases"]}
    run = gpuassay.check("--no-default-expect", "--expect=known.toml", *(f"--filter={case}" for case in reasons))
    assert (run.status, run.results.keys()) == (0, reasons.keys())
    assert all(reasons[case] in result["message"] for case, result in run.results.items())
