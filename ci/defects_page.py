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
}
OPENING = """\
# Defects that gpuassay has found

`ci/defects_page.py` makes this page from [the drivers' defects](../cases/known-defects.toml) and
[the bindings'](../python/binding-defects.toml). A range of versions runs from the first in which the defect was seen
to one in which it was seen to be fixed. To see a defect, run its case with `--no-default-expect`. For a case of
`math` or `language`, `--out DIR` also writes [a reproducer](kernel-checks.md#when-one-fails).
"""


def listed(value: str | list[str]) -> list[str]:
    """A key may have one text or several."""
    return [value] if isinstance(value, str) else value


def main() -> None:
    """Prints a table for each driver and binding, with wrong results first."""
    rows = defaultdict(list)
    for file in FILES:
        for defect in tomllib.loads((ROOT / file).read_text())["defect"]:
            versions = f"NVRTC {defect['compiler']}" if "compiler" in defect else defect.get("versions", "all")
            symptoms = ", ".join(listed(defect.get("symptom", "any")))
            cells = (versions, defect["reason"].replace("|", r"\|"), symptoms, f"`{listed(defect['cases'])[0]}`")
            rows[defect.get("driver") or defect["binding"]].append((symptoms != "wrong-data", " | ".join(cells)))
    print(OPENING, end="")
    for name, own in rows.items():
        print(f"\n## {NAMES.get(name, name)}\n\n| Versions | Defect | Symptom | Case |\n|---|---|---|---|")
        for _, row in sorted(own, key=lambda one: one[0]):
            print(f"| {row} |")


if __name__ == "__main__":
    main()
