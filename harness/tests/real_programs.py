"""Measures `gpuassay diagnose` on programs that others wrote: its findings, its time, and what recording costs.

real_programs.py GPUASSAY [NAME...] uses the drivers that the environment registers. It exits with 1 on any finding.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NETWORK = """
from tinygrad import Tensor, nn
Tensor.manual_seed(0)
images, convolution, linear = Tensor.randn(8, 1, 28, 28), nn.Conv2d(1, 8, 3), nn.Linear(8 * 13 * 13, 10)
print(linear(convolution(images).relu().max_pool2d().flatten(1)).softmax().sum(0).numpy())
"""
FILTERS = (
    "format=yuv420p,hwupload,unsharp_opencl,avgblur_opencl=3,sobel_opencl,transpose_opencl,hwdownload,format=yuv420p"
)
FFMPEG = "ffmpeg -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc2=s=320x240:d=0.4 -vf"
PYTEST = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
PYOPENCL_TESTS = Path(os.environ.get("PYOPENCL_TESTS", "."))
PROGRAMS = {
    "ffmpeg": [*FFMPEG.split(), FILTERS, "-f", "md5", "-"],
    "clblast": ["clblast_test_xaxpy", "-q"],
    "tinygrad": ["env", "DEV=CL", sys.executable, "-c", NETWORK],
    "pyopencl": [*PYTEST, PYOPENCL_TESTS / "test_wrapper.py", PYOPENCL_TESTS / "test_enqueue_copy.py"],
    "clpeak-latency": ["clpeak", "--kernel-latency"],
    "clpeak-transfers": ["clpeak", "--transfer-bandwidth"],
}
ROUNDS = int(os.environ.get("ROUNDS", "3"))


def run(command):
    start = time.monotonic()
    status = subprocess.run(command, capture_output=True).returncode
    return status, time.monotonic() - start


def seconds_inside(prefix, command, folder):
    """The program's own time, without that of the command around it."""
    stamps = folder / "stamps"
    run([*prefix, "sh", "-c", 'date +%s.%N > "$0"; "$@"; date +%s.%N >> "$0"', stamps, *command])
    start, end = map(float, stamps.read_text().split())
    return end - start


def measure(gpuassay, name, folder):
    command = PROGRAMS[name]
    status, _ = run(command)
    recording = [gpuassay, "diagnose", "--max-time", "0.001s", "--"]
    ratios = [seconds_inside(recording, command, folder) / seconds_inside([], command, folder) for _ in range(ROUNDS)]
    _, seconds = run([gpuassay, "diagnose", "--out", folder / name, "--", *command])
    report = json.loads((folder / name / "report.json").read_text())
    cost = f"{statistics.median(ratios):.2f} times as slow while recorded; " if ratios else ""
    print(f"{name}: exits with {status} alone; {cost}verdict in {seconds:.0f} s")
    for note in report["run"]["notes"]:
        if not note[0].isdigit():
            print("   ", note[:200])
    for finding in report["findings"]:
        print(f"  FINDING ({finding['blame']}): {finding['cause']}", *finding["evidence"], sep="\n    ")
    return bool(report["findings"])


def main(gpuassay, *names):
    with tempfile.TemporaryDirectory() as folder:
        present = [name for name in names or PROGRAMS if shutil.which(PROGRAMS[name][0])]
        found = [name for name in present if measure(gpuassay, name, Path(folder))]
    return 1 if found or not present else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
