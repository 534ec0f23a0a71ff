#!/usr/bin/python3
"""ci/bindings_table.py REPORT... prints the table of bindings for docs/reports/unreported.toml.

It needs the package gpuassay on its path.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from gpuassay.operators.table import TABLE

KINDS = {(entry.name, entry.form): entry.kind for entry in TABLE}


def row_of(case: str) -> str:
    """A case's group, or in `operators` its kind of operation."""
    group, *rest = case.split("/")
    return f"`operators`: {KINDS[rest[0], rest[1]]}" if group == "operators" else f"`{group}`"


def main() -> None:
    """A cell has the cases that pass, and in bold those that fail or are known to."""
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    versions = {}
    for file in sys.argv[1:]:
        report = json.loads(Path(file).read_text())
        versions |= report["run"]["bindings"]
        for result in report["results"]:
            status = {"fixed": "pass", "no-room": "unsupported"}.get(result["status"], result["status"])
            counts[row_of(result["case"])][result["binding"]][status] += 1
    print("| | " + " | ".join(f"`{name}` {version}" for name, version in versions.items()) + " |")
    print("|---" + "|--:" * len(versions) + "|")
    for row, columns in counts.items():
        cells = []
        for count in (columns[name] for name in versions):
            wrong = count.total() - count["pass"] - count["unsupported"]
            cells.append(f"{count['pass']}, **{wrong}**" if wrong else str(count["pass"] or "-"))
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
