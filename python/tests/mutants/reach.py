"""Runs the quick tier of `operators` through PyOpenCL in this process, to choose the cases that are worth a check.

reach.py lines         prints, as JSON, the cases that pass and that run each line of array.py and clmath.py
reach.py first CASE... prints each name before it runs, and stops at the first that does not pass
"""

import json
import sys
from collections import defaultdict

from gpuassay import bindings
from gpuassay.harness.catalogue import catalogue
from gpuassay.harness.session import DeviceSession, Plan
from gpuassay.harness.trial import run_trial

# These read outside their operands, which is listed and may end the process.
STRAYING = ("/broadcast", "/0d_first", "/0d_last", "gather/negative/float32/c_order")


def note_lines(session, cases):
    reached = defaultdict(list)
    lines = set()

    def note(frame, event, argument):
        if not frame.f_code.co_filename.endswith(("pyopencl/array.py", "pyopencl/clmath.py")):
            return None
        lines.add(f"{frame.f_code.co_filename.rpartition('/')[2]}:{frame.f_lineno}")
        return note

    for name, case in cases.items():
        if name.startswith("operators/") and case.tier == "quick" and not name.endswith(STRAYING):
            lines.clear()
            sys.settrace(note)
            status = run_trial(session, case).result.status
            sys.settrace(None)
            for line in lines if status == "pass" else ():
                reached[line].append(name)
    json.dump(reached, sys.stdout)


def find_first(session, cases, names):
    for name in names:
        print(name, flush=True)
        if run_trial(session, cases[name]).result.status == "fail":
            sys.exit(1)


if __name__ == "__main__":
    pocl = DeviceSession(bindings.load("pyopencl"), Plan("opencl:pocl:0"))
    note_lines(pocl, catalogue()) if sys.argv[1] == "lines" else find_first(pocl, catalogue(), sys.argv[2:])
