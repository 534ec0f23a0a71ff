"""Counts compare's false alarms in pairs of real runs, and how often it finds a planted delay of 30%.

The outcome depends on the machine, so no CI runs this. The first argument, if any, is a folder that keeps the runs.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("GPUASSAY_BUILD", Path(__file__).parents[3] / "build"))
PROGRAM = BUILD / "bin/gpuassay"
PAIRS = 10
BENCH = [PROGRAM, "bench", "--tier", "quick", "--device", "pocl"]
# Each command ends with the flag for its output. gpuassay's own benchmarks have no place for a delay.
WORK = {
    "built-in": ([*BENCH, "--out"], False),
    "suite": ([*BENCH, "--suite", BUILD / "tests/delayed-suite", "--out"], True),
    "google": ([BUILD / "tests/delayed-google-benchmarks", "--benchmark_out"], True),
}


def run(command, out, delay=0):
    environment = os.environ | {"GPUASSAY_TEST_DELAY": str(delay)}
    subprocess.run([*command[:-1], f"{command[-1]}={out}"], env=environment, check=True, capture_output=True)
    return out


def slower(old, new):
    """For each measurement, whether it is called slower."""
    compared = subprocess.run([PROGRAM, "compare", old, new], capture_output=True, text=True, check=False)
    assert compared.returncode in (0, 1), compared.stderr
    rows = [line.split() for line in compared.stdout.splitlines()]
    return [row[-1] == "slower" for row in rows if row and row[-1] in ("slower", "faster", "same", "undecided")]


def main(folder):
    is_met = True
    for name, (command, can_be_delayed) in WORK.items():
        alarms, found = [], []
        for pair in range(PAIRS):
            old = run(command, folder / f"{name}-{pair}-old")
            alarms.append(slower(old, run(command, folder / f"{name}-{pair}-new")))
            if can_be_delayed:
                found.append(slower(old, run(command, folder / f"{name}-{pair}-delayed", 0.3)))
        for what, verdicts in {"unchanged": alarms, "delayed": found}.items():
            if verdicts:
                pairs, each = sum(map(any, verdicts)), f"{sum(map(sum, verdicts))} of {sum(map(len, verdicts))}"
                print(f"{name}, {what}: slower in {pairs} of {PAIRS} pairs, {each} measurements", flush=True)
        is_met &= not any(map(any, alarms)) and (not found or sum(map(any, found)) >= PAIRS - 1)
    return 0 if is_met else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)))
