#!/usr/bin/python3
"""Draws docs/scan.svg from the table in docs/performance.md. It needs Matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"
ROW = re.compile(r"^\| Scan, int32, 2\^(\d+) \| H100, CUDA \| ([\d.]+) \| ([\d.]+) \| CUB \| ([\d.]+) \|", re.MULTILINE)
BYTES_PER_ITEM = 8


def main() -> None:
    """Plots each scan's rate, and the rate of the copy that it is a fraction of."""
    rows = [[float(cell) for cell in row] for row in ROW.findall((DOCS / "performance.md").read_text())]
    powers = [power for power, *_ in rows]
    rates = {
        ("device copy", "0.55", ":"): [BYTES_PER_ITEM * 2**power / own / share / 1e3 for power, own, share, _ in rows],
        ("gpuassay", "#2f6fba", "-"): [BYTES_PER_ITEM * 2**power / own / 1e3 for power, own, _, _ in rows],
        ("CUB 3.0.1", "#d9822b", "-"): [BYTES_PER_ITEM * 2**power / peer / 1e3 for power, _, _, peer in rows],
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gpuassay", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(7, 3.2), layout="constrained")
    for (label, colour, style), values in rates.items():
        axes.plot(powers, values, style, color=colour, marker="." if style == "-" else "", label=label)
    axes.set_xticks(powers, [f"2^{power:.0f}" for power in powers])
    axes.set(title="Inclusive sum of int32 on an H100", xlabel="items", ylabel="GB/s, read plus written", ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(DOCS / "scan.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
