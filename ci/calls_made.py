#!/usr/bin/python3
"""ci/calls_made.py FILE HEADER... says how much of each API's header a run has called.

Make FILE with `GPUASSAY_CALLS_MADE=FILE gpuassay check --filter 'driver/*'`. A header is CL/cl.h or cuda.h. The exit
status is 1 if fewer than 90 of OpenCL's functions, or 20 of CUDA's families, were called.
"""

import re
import sys
from pathlib import Path


def opencl_functions(header: str) -> dict[str, set[str]]:
    """Each function is a part by itself. Those that were deprecated in 1.2 or before are left out."""
    declarations = re.findall(r"^(cl\w+)\(([^;]*);", header, re.MULTILINE)
    return {name: {name} for name, rest in declarations if not re.search("1_[01]_DEPRECATED", rest)}


def cuda_families(header: str) -> dict[str, set[str]]:
    """The groups of the reference manual that have functions, and are not deprecated."""
    groups = re.findall(r"\\defgroup (\w+) (.*?)\n(.*?)END \1", header, re.DOTALL)
    families = {title.strip(): set(re.findall(r"CUDAAPI (cu\w+)\(", text)) for _, title, text in groups}
    return {title: names for title, names in families.items() if names and "DEPRECATED" not in title}


def main() -> bool:
    """Prints a count for each header, and what was left out."""
    called = set(Path(sys.argv[1]).read_text().split())
    is_short = False
    for header in map(Path, sys.argv[2:]):
        is_cuda = header.name == "cuda.h"
        parts = (cuda_families if is_cuda else opencl_functions)(header.read_text())
        left_out = [part for part, names in parts.items() if not names & called]
        count = len(parts) - len(left_out)
        what = "CUDA's {} families" if is_cuda else "OpenCL's {} functions"
        print(f"{count} of {what.format(len(parts))}. Left out: {', '.join(left_out)}")
        is_short |= count < (20 if is_cuda else 90)
    return is_short


if __name__ == "__main__":
    sys.exit(main())
