"""Measures what `gpuassay watch` costs a program. Fails if its memory grows; times are only reported."""

import argparse
import collections
import statistics
import subprocess
import sys
import time
from pathlib import Path

MOST_GROWTH_KIB = 256


def run(command):
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if ran.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{ran.stderr}")
    return [float(word) for word in ran.stdout.split()]


def describe(ratios):
    low, middle, high = statistics.quantiles(ratios)
    return f"ratio {middle:.3f} (quartiles {low:.3f} to {high:.3f})"


def measure_launches(ways, program, seconds):
    """The ways take turns, and turns at going first, so that a change in the machine's load falls on all."""
    times = {name: [] for name in ways}
    order = collections.deque(ways)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(times["alone"]) < 3:
        for name in order:
            times[name].append(run([*ways[name], program, "launch", 60_000])[0])
        order.rotate()
    alone = times.pop("alone")
    print(f"a launch alone: {statistics.median(alone) * 1e6:.3f} us ({len(alone)} rounds; the target ratio is 1.03)")
    for name, taken in times.items():
        ratios = [slow / fast for slow, fast in zip(taken, alone, strict=True)]
        print(f"{name}: {statistics.median(taken) * 1e6:.3f} us; {describe(ratios)}")


def measure_against_the_driver(ways, program):
    for name, way in ways.items():
        print(f"{name}, over direct calls in the same process: {describe(run([*way, program]))}")


def measure_allocations(watch, program):
    added = []
    for count in (10**5, 10**6):
        loop = [program, "allocate", count]
        (alone, own), (watched, with_watch) = run(loop), run([*watch, *loop])
        added.append(int(with_watch - own))
        print(f"{count} allocations: {alone * 1e6:.3f} us alone, {watched * 1e6:.3f} us watched; {added[-1]} KiB more")
    if added[1] - added[0] > MOST_GROWTH_KIB:
        sys.exit("the memory grew with the number of allocations")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("api", choices=["opencl", "cuda"])
    parser.add_argument("--seconds", type=float, default=30, help="for the launch loop")
    parser.add_argument("--only", choices=["launch", "allocate"])
    options = parser.parse_args()
    watch = [options.build / "bin/gpuassay", "watch", "--memory-budget", "1GiB"]
    ways = {"alone": [], "watched": watch} | ({"lazy": [*watch, "--lazy"]} if options.api == "opencl" else {})
    program = options.build / f"tests/{options.api}-loops"
    if options.only != "allocate":
        measure_launches(ways, program, options.seconds)
        if options.api == "opencl":
            measure_against_the_driver(ways, options.build / "tests/opencl-bypass")
    if options.only != "launch":
        measure_allocations(watch, program)


main()
