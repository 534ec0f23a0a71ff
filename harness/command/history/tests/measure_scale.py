"""Times adding a run, writing the site and showing its first page, for a year of a fleet and for ten times that."""

import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from browser import Browser
from made_up import device, measurement, report, result, save

PROGRAM = Path(os.environ.get("GPUASSAY_BUILD", Path(__file__).parents[4] / "build")) / "bin/gpuassay"
NIGHTS, DEVICES, MEASUREMENTS = 365, 8, 300
TARGET_SECONDS = {"add": 1, "site": 30, "page": 2}
# What timing on a shared machine may add to a growth that is in proportion.
SLACK = 1.25


def run_of(night, host, samples):
    """3% of noise, a new driver each 100 nights, a step in one series in 20, and a failure now and then."""
    noise = random.Random(night * 100 + host)
    cards = [device(f"cuda:{i}", version=f"{night // 100}.0", hardware=f"pci:0000:0{i}:00") for i in range(DEVICES)]
    measurements, results = [], []
    for card in cards:
        for index in range(MEASUREMENTS):
            name = f"scan/work_{index // 10}/int32/{1024 << index % 10}"
            level = 1.2e-3 if index % 20 == 0 and night > 50 + index else 1e-3
            measurements.append(
                measurement(level * noise.gauss(1, 0.03), name, card["id"], count=samples, peak_bytes=8 << 20)
            )
            results.append(result(name, "fail" if noise.random() < 1e-4 else "pass", card["id"]))
    return report(night, measurements, results, cards, host=f"host{host}", commit=f"{night:040x}")


def cost(*arguments):
    """Seconds on the clock, seconds of the processor, and MiB at the peak."""
    start = time.perf_counter()
    # A child of this process would inherit its peak of memory.
    command = ["/usr/bin/time", "--format=%U %S %M", PROGRAM, *arguments]
    ended = subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    user, system, peak = map(float, ended.stderr.split()[-3:])
    return time.perf_counter() - start, user + system, peak / 1024


def copy_year(history, year, hosts, years):
    """Repeats a stored year for more hosts or more years, which is far quicker than reading its reports again."""
    shutil.copy(year, history)
    with closing(sqlite3.connect(history)) as connection:
        connection.execute("ATTACH ? AS year", [str(year)])
        for copy in range(1, hosts * years):
            values = {"id": copy * 100_000, "device": 100 * (copy % hosts), "host": f"host{copy % hosts}"}
            values["shift"] = f"-{NIGHTS * (copy // hosts)} days"
            for statement in (Path(__file__).parent / "copy_year.sql").read_text().split(";"):
                connection.execute(statement, values)
        connection.commit()


def first_page_seconds(site):
    with Browser() as browser:
        start = time.perf_counter()
        browser.visit(f"{site.as_uri()}/index.html")
        seconds = time.perf_counter() - start
        assert "night" in browser.texts(".verdict h1")[0]
    return seconds


def attempt(folder, history, number, repeats=1):
    latest = save(folder / "latest.json", run_of(NIGHTS + number, 0, samples=100))
    site = history.with_suffix(".site")
    added = cost("history", "add", "--db", history, latest)
    built = [cost("dashboard", "--db", history, "--out", site) for _ in range(repeats)]
    shown = first_page_seconds(site)
    return {"add": added, "site": [statistics.mean(column) for column in zip(*built, strict=True)], "page": [shown]}


def medians(attempts):
    return {
        name: [statistics.median(column) for column in zip(*(one[name] for one in attempts), strict=True)]
        for name in TARGET_SECONDS
    }


def measure(folder, small, large):
    """In turns, and the small one several times over, because the machine's speed drifts."""
    pairs = [(attempt(folder, small, number, repeats=3), attempt(folder, large, number)) for number in range(3)]
    for history in (small, large):
        shutil.rmtree(history.with_suffix(".site"))
    return [medians(attempts) for attempts in zip(*pairs, strict=True)]


def main(folder):
    year = folder / "year.db"
    for first in range(0, NIGHTS, 20):
        nights = range(first, min(first + 20, NIGHTS))
        cost(
            "history", "add", "--db", year, *[save(folder / f"{n % 20}.json", run_of(n, 0, samples=2)) for n in nights]
        )
    misses = []
    small, large = folder / "small.db", folder / "large.db"
    for hosts, years in [(10, 1), (1, 10)]:
        copy_year(small, year, 1, 1)
        copy_year(large, year, hosts, years)
        base, figures = measure(folder, small, large)
        print(f"{NIGHTS} nights x {DEVICES} devices, then {NIGHTS * years} x {DEVICES * hosts}:")
        for name, values in figures.items():
            growths = [value / first for value, first in zip(values, base[name], strict=True)]
            columns = zip(base[name], values, ["s", "s of processor", "MiB"], growths, strict=False)
            cells = [f"{first:.2f} to {value:.2f} {unit} ({growth:.1f}x)" for first, value, unit, growth in columns]
            print(f"  {name:5}", ", ".join(cells), flush=True)
            if base[name][0] >= TARGET_SECONDS[name]:
                misses.append(f"{name} took {TARGET_SECONDS[name]} s or more")
            if max(growths[1:] or growths) > SLACK * hosts * years:
                misses.append(f"{name} grew faster than the data")
    return "; ".join(misses) or 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
