"""Counts how often `bench --against`, Google Benchmark's compare.py and `bisect` find extra work in real kernels.

It exits with 1 unless gpuassay finds it in 9 of 10 runs within a minute, raises at most 1 alarm in 20 runs of unchanged
code, and names the right commit in 9 of 10 tries. For a GPU: --device cuda:0 --extra 1
"""

import argparse
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts import Repository

BUILD = Path(os.environ.get("GPUASSAY_BUILD", Path(__file__).parents[4] / "build")).resolve()
PROGRAM = BUILD / "bin/gpuassay"
SUITE = BUILD / "tests/planted-suite"
GOOGLE = BUILD / "tests/planted-google-benchmarks"
COMPARE = Path("/usr/share/benchmark/compare.py")
WORK = [f"{kernel}/{power}" for kernel in ("hash", "stencil", "gather", "product") for power in range(14, 19)]
SLOWED_RUNS = 10
UNCHANGED_RUNS = 20
COMMITS = 32
MINUTE = 60
# compare.py asks for 9 repetitions, and takes a p under 0.05 for a difference.
GOOGLE_OPTIONS = ["--benchmark_repetitions=9", "--benchmark_min_time=0.02"]
GOOGLE_ALPHA = 0.05


@dataclass
class Trial:
    """What one comparison called slower, and what it took."""

    slower: set[str]
    seconds: float
    load: float
    is_undecided: bool = False


def busy_seconds() -> float:
    """Of all cores since the machine started, less those of the children that this process has waited for."""
    user, nice, system, _idle, _waiting, *others = map(int, Path("/proc/stat").read_text().split()[1:9])
    own = os.times()
    return (user + nice + system + sum(others)) / os.sysconf("SC_CLK_TCK") - sum(own[:4])


def timed(work: Callable[[], tuple[set[str], bool]]) -> Trial:
    start, busy = time.monotonic(), busy_seconds()
    slower, is_undecided = work()
    seconds = time.monotonic() - start
    return Trial(slower, seconds, max(busy_seconds() - busy, 0) / seconds, is_undecided)


@contextlib.contextmanager
def busy_cores(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


class Experiment:
    """The planted work on one device."""

    def __init__(self, folder: Path, device: str, percent: float) -> None:
        self.folder = folder
        self.device = device
        self.unchanged_run: Path | None = None
        self.share = percent / 100
        self.options = ["--device", device, "--threshold", f"{percent / 2}%"]

    def setting(self, slowed: str | None) -> str:
        return f"{slowed}={self.share}" if slowed else "none"

    def write_suite(self, file: Path, slowed: str | None) -> Path:
        file.write_text(f'#!/bin/sh\nGPUASSAY_TEST_EXTRA={self.setting(slowed)} exec "{SUITE}" "$@"\n')
        file.chmod(0o755)
        return file

    def against(self, slowed: str | None) -> tuple[set[str], bool]:
        old, new = self.write_suite(self.folder / "old", None), self.write_suite(self.folder / "new", slowed)
        # The last round may end after the limit.
        command = [PROGRAM, "bench", "--suite", new, "--against", old, "--time-limit", f"{MINUTE - 2}s", *self.options]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        rows = [line.split() for line in run.stdout.splitlines() if line.startswith("planted/work/")]
        if len(rows) != len(WORK):
            raise SystemExit(run.stdout + run.stderr)
        return {row[0].removeprefix("planted/work/") for row in rows if row[-1] == "slower"}, run.returncode == 3

    def run_google(self, name: str, slowed: str | None) -> Path:
        environment = os.environ | {"GPUASSAY_TEST_DEVICE": self.device, "GPUASSAY_TEST_EXTRA": self.setting(slowed)}
        out = self.folder / f"{name}.json"
        subprocess.run(
            [GOOGLE, *GOOGLE_OPTIONS, f"--benchmark_out={out}"], env=environment, capture_output=True, check=True
        )
        return out

    def google(self, slowed: str | None) -> tuple[set[str], bool]:
        """Slower is what its U test finds, if the medians differ by as much as gpuassay's threshold."""
        # The unchanged run that has just ended serves as the old one.
        old = (
            self.unchanged_run.rename(self.folder / "old.json") if self.unchanged_run else self.run_google("old", None)
        )
        runs = [old, self.run_google("new", slowed)]
        self.unchanged_run = None if slowed else runs[1]
        out = self.folder / "compared.json"
        subprocess.run([sys.executable, COMPARE, "-d", out, "benchmarks", *runs], capture_output=True, check=True)
        rows = {row["name"]: row for row in json.loads(out.read_text())}
        slower = set()
        for name in WORK:
            full = f"planted/work/{name}/real_time"
            change = rows[f"{full}_median"]["measurements"][0]["time"]
            if rows[full]["utest"]["time_pvalue"] < GOOGLE_ALPHA and change > self.share / 2:
                slower.add(name)
        return slower, False

    def make_history(self, slowed: str, culprit: int) -> tuple[Path, list[str]]:
        repository = Repository(Path(tempfile.mkdtemp(dir=self.folder)))
        commits = []
        for number in range(COMMITS + 1):
            self.write_suite(repository.folder / "source", slowed if number >= culprit else None)
            commits.append(repository.commit(f"Change {number}", "source"))
        return repository.folder, commits

    def bisect(self, slowed: str, culprit: int) -> tuple[set[str], bool]:
        """Gives the work as slower if the right commit is named, and "another commit" if a wrong one is."""
        folder, commits = self.make_history(slowed, culprit)
        command = [PROGRAM, "bisect", "--good", commits[0], "--bad", commits[-1], "--build", "cp source suite"]
        command += ["--suite", "./suite", "--filter", f"planted/work/{slowed}", *self.options]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if run.returncode not in (0, 3):
            raise SystemExit(run.stdout + run.stderr)
        if run.returncode == 3:
            return set(), True
        return {slowed if commits[culprit] in run.stdout.splitlines()[-1] else "another commit"}, False


def report(title: str, count: int, trials: list[Trial]) -> None:
    seconds, loads = [trial.seconds for trial in trials], [trial.load for trial in trials]
    print(
        f"{title}: {count} of {len(trials)}, {sum(trial.is_undecided for trial in trials)} inconclusive;"
        f" {statistics.median(seconds):.0f} s, at most {max(seconds):.0f};"
        f" other work kept {statistics.mean(loads):.2f} cores busy ({min(loads):.2f} to {max(loads):.2f})",
        flush=True,
    )


def count_finds(title: str, find: Callable[[str], tuple[set[str], bool]], limit: float) -> int:
    """Each run slows another of the launches."""
    chosen = WORK[:: len(WORK) // SLOWED_RUNS]
    trials = [timed(lambda slowed=slowed: find(slowed)) for slowed in chosen]
    found = sum(slowed in trial.slower and trial.seconds <= limit for slowed, trial in zip(chosen, trials, strict=True))
    report(f"{title}, found", found, trials)
    return found


def count_alarms(title: str, compare: Callable[[None], tuple[set[str], bool]]) -> int:
    trials = [timed(lambda: compare(None)) for _ in range(UNCHANGED_RUNS)]
    alarms = sum(bool(trial.slower) for trial in trials)
    report(f"{title}, false alarms", alarms, trials)
    return alarms


def measure(experiment: Experiment, parts: list[str]) -> bool:
    """Whether gpuassay reaches its figures."""
    reached = []
    if "against" in parts:
        reached.append(count_finds("bench --against", experiment.against, MINUTE) >= SLOWED_RUNS - 1)
        reached.append(count_alarms("bench --against", experiment.against) <= 1)
    if "google" in parts:
        count_finds("compare.py", experiment.google, MINUTE)
        count_alarms("compare.py", experiment.google)
    if "bisect" in parts:
        chance = random.Random(0)
        named = count_finds(
            "bisect", lambda slowed: experiment.bisect(slowed, chance.randint(1, COMMITS)), float("inf")
        )
        reached.append(named >= SLOWED_RUNS - 1)
    return all(reached)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="opencl:pocl:0", help="a device's whole id")
    parser.add_argument("--extra", type=float, default=10, metavar="PERCENT", help="the threshold is half of it")
    parser.add_argument("--busy", type=int, default=0, metavar="CORES", help="keep so many cores busy meanwhile")
    parser.add_argument("--only", choices=["against", "google", "bisect"], action="append", help="repeatable")
    options = parser.parse_args()
    parts = options.only or ["against", "google", "bisect"]
    if "google" in parts and not COMPARE.exists():
        raise SystemExit(f"there is no {COMPARE}; install libbenchmark-tools, or choose other parts with --only")
    with tempfile.TemporaryDirectory() as folder, busy_cores(options.busy):
        is_reached = measure(Experiment(Path(folder), options.device, options.extra), parts)
    sys.exit(0 if is_reached else 1)


if __name__ == "__main__":
    main()
