"""Measures what `gpuassay watch` costs a program. Fails if its memory grows; times are only reported."""

import argparse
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
    seconds, kibibytes = ran.stdout.split()
    return float(seconds), int(kibibytes)


def measure_launches(watch, program, seconds):
    """The two take turns, and turns at going first, so that a change in the machine's load falls on both."""
    loop = [program, "launch", 100_000]
    times = {False: [], True: []}
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or len(times[True]) < 3:
        for is_watched in (False, True) if len(times[True]) % 2 else (True, False):
            times[is_watched].append(run([*watch, *loop] if is_watched else loop)[0])
    alone, watched = statistics.median(times[False]), statistics.median(times[True])
    low, middle, high = statistics.quantiles([b / a for a, b in zip(times[False], times[True], strict=True)])
    print(f"launch: {alone * 1e6:.3f} us alone, {watched * 1e6:.3f} us watched; ", end="")
    print(f"ratio {middle:.3f} (quartiles {low:.3f} to {high:.3f}, {len(times[True])} pairs; the target is 1.03)")


def measure_allocations(watch, program):
    added = []
    for count in (10**5, 10**6):
        loop = [program, "allocate", count]
        (alone, own), (watched, with_watch) = run(loop), run([*watch, *loop])
        added.append(with_watch - own)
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
    watch = [options.build / "bin/gpuassay", "watch", "--memory-budget", "1GiB", "--"]
    program = options.build / f"tests/{options.api}-loops"
    if options.only != "allocate":
        measure_launches(watch, program, options.seconds)
    if options.only != "launch":
        measure_allocations(watch, program)


main()
