"""Counts compare's false alarms in pairs of real runs, and how often it finds a planted delay of 30%.

The outcome depends on the machine, so no CI runs this. The arguments, if any, are names from WORK.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("GPUASSAY_BUILD", Path(__file__).parents[4] / "build"))
PROGRAM = BUILD / "bin/gpuassay"
PAIRS = 10
BENCH = [PROGRAM, "bench", "--tier", "quick", "--device", "pocl"]
GOOGLE = [BUILD / "tests/delayed-google-benchmarks", "--benchmark_out"]
# A command that ends with the flag for its output, whether it has a place for a delay, and the runs of each side.
WORK = {
    "built-in": ([*BENCH, "--out"], False, 1),
    "suite": ([*BENCH, "--suite", BUILD / "tests/delayed-suite", "--out"], True, 1),
    "google": (GOOGLE, True, 1),
    "google-repeats": (GOOGLE, True, 4),
}


def run(command, out, delay):
    out.parent.mkdir(exist_ok=True)
    environment = os.environ | {"GPUASSAY_TEST_DELAY": str(delay)}
    subprocess.run([*command[:-1], f"{command[-1]}={out}"], env=environment, check=True, capture_output=True)


def slower(old, new):
    """For each measurement, whether it is called slower."""
    compared = subprocess.run([PROGRAM, "compare", old, new], capture_output=True, text=True, check=False)
    assert compared.returncode in (0, 1, 3), compared.stderr
    rows = [line.split() for line in compared.stdout.splitlines()]
    return [row[-1] == "slower" for row in rows if row and row[-1] in ("slower", "faster", "same", "undecided")]


def count(folder, name):
    command, can_be_delayed, repeats = WORK[name]
    delays = {"old": 0, "unchanged": 0} | ({"delayed": 0.3} if can_be_delayed else {})
    verdicts = {side: [] for side in delays if side != "old"}
    for pair in range(PAIRS):
        places = {side: folder / f"{name}-{pair}-{side}" for side in delays}
        for repeat in range(repeats):
            for side, delay in delays.items():
                run(command, places[side] / f"{repeat}.json", delay)
        for side, said in verdicts.items():
            said.append(slower(places["old"], places[side]))
    for side, said in verdicts.items():
        pairs, each = sum(map(any, said)), f"{sum(map(sum, said))} of {sum(map(len, said))}"
        print(f"{name}, {side}: slower in {pairs} of {PAIRS} pairs, {each} measurements", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or WORK:
            count(Path(scratch), chosen)
