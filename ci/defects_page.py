#!/usr/bin/python3
"""Prints docs/defects.md, from the files of known defects."""

import tomllib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FILES = ("cases/known-defects.toml", "python/binding-defects.toml")
NAMES = {
    "cuda": "CUDA",
    "nvidia": "NVIDIA's OpenCL",
    "pocl": "PoCL",
    "intel": "Intel's CPU runtime",
    "oclgrind": "Oclgrind",
    "pyopencl": "PyOpenCL",
    "pycuda": "PyCUDA",
    "cupy": "CuPy",
    "torch": "PyTorch",
    "jax": "JAX",
    "boost-compute": "Boost.Compute",
}
TOOLS = {"compiler": "NVRTC", "assembler": "ptxas"}
OPENING = """\
# Defects that gpuassay has found

`ci/defects_page.py` makes this page from [the drivers' defects](../cases/known-defects.toml) and
[the bindings'](../python/binding-defects.toml). The versions start with the first in which the defect was seen, and
each entry in those files states the rule that is broken. To see a defect, run its case with `--no-default-expect`.
For a case of `math`, `language` or `driver/sequence`, `--out DIR` also writes
[a reproducer](kernel-checks.md#when-one-fails).
"""


def listed(value: str | list[str]) -> list[str]:
    """A key may have one text or several."""
    return [value] if isinstance(value, str) else value


def main() -> None:
    """Prints a table for each driver and binding, with wrong results first."""
    rows = defaultdict(list)
    for file in FILES:
        for defect in tomllib.loads((ROOT / file).read_text())["defect"]:
            symptoms = ", ".join(listed(defect["symptom"]))
            what = (defect["reason"].replace("|", r"\|"), symptoms, f"`{defect['cases'][0]}`")
            for own in defect.get("stacks", [{}]):
                stack = defect | own
                tools = [f"{name} {stack[key]}" for key, name in TOOLS.items() if key in stack]
                versions = tools[0] if tools else stack["versions"]
                row = " | ".join((versions, stack.get("fixed", ""), *what))
                rows[stack.get("driver") or stack["binding"]].append((symptoms != "wrong-data", row))
    print(OPENING, end="")
    for name, own in rows.items():
        print(
            f"\n## {NAMES.get(name, name)}\n\n| Versions | Fixed in | Defect | Symptom | Case |\n|---|---|---|---|---|"
        )
        for _, row in sorted(own, key=lambda one: one[0]):
            print(f"| {row} |")


if __name__ == "__main__":
    main()
