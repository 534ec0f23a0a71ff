#!/usr/bin/python3
"""Makes docs/measurements.md, docs/scan.svg and the table in README.md, from what is in docs/reports."""

import argparse
import json
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
REPORTS = ROOT / "docs/reports"
TEMPLATE = ROOT / "docs/measurements.md.in"
GIB = 1 << 28
POWERS = range(10, 31, 2)
PEERS = {"cub": "CUB", "boost_compute": "Boost.Compute", "torch": "PyTorch", "cupy": "CuPy"}
Measurements = dict[tuple[str, str, str], dict[str, Any]]


class Row(NamedTuple):
    """A line of a table. The peer's work may go by another name."""

    work: str
    name: str
    peer: str = "cub"
    peers_name: str = ""


def sum_of(dtype: str, power: int, peer: str = "cub") -> Row:
    return Row(f"Scan, {dtype}, 2^{power}", f"scan/inclusive_sum/{dtype}/{1 << power}", peer)


SAME_BITS = Row("Scan, float32, 2^28, the same bits in every run", f"scan/same_bits_sum/float32/{GIB}")
SEGMENTED = Row("Segmented scan, int32, 2^28, a head every 1,000", f"scan/segmented_sum/int32/{GIB}")
SCANS = [
    *(sum_of("int32", power) for power in POWERS),
    sum_of("float32", 28),
    SAME_BITS,
    SEGMENTED,
    sum_of("int64", 27),
    sum_of("float64", 27),
    sum_of("uint16", 28),
    sum_of("uint8", 28),
    Row("Scan, int32, 2^28 - 5", f"scan/inclusive_sum/int32/{GIB - 5}"),
    Row("Scan, int32, 2^28, input one element off alignment", f"scan/shifted_sum/int32/{GIB}"),
    Row("Scan, int32, 2^28, operator `a ^ b`", f"scan/inclusive_xor/int32/{GIB}"),
    Row("Portable scan, int32, 2^28", f"scan/portable_sum/int32/{GIB}", peers_name=sum_of("int32", 28).name),
    Row("Reduce, int32, 2^28", f"reduce/sum/int32/{GIB}"),
]
LAYOUTS = [
    Row(work, f"array/{name}/float32/{GIB}", "torch")
    for name, work in {
        "shifted_add": "`x[1:] + 1`",
        "add_row": "Add a row to every row",
        "add_column": "Add a column to every column",
        "copy_reversed": "Reversed copy",
        "copy_interior": "Copy of `x[1:-1, 1:-1]`",
        "copy_transposed": "Transposed copy",
        "add_transposed": "C order plus Fortran order",
    }.items()
]
FUSED = [
    Row("`a - 3*b + (-a)` as one kernel", f"array/fused/float32/{GIB}", "cupy"),
    Row("The same, beside CuPy's operators", f"array/fused/float32/{GIB}", "cupy", f"array/operators/float32/{GIB}"),
]
HEADLINES = [sum_of("int32", 28), SAME_BITS, SEGMENTED]
# For each place in the manual: the machine, its APIs, and the rows.
TABLES = {
    "headlines": ("h200", ["cuda"], [*HEADLINES, LAYOUTS[0], LAYOUTS[1], LAYOUTS[5]]),
    "scans": ("h200", ["cuda", "opencl"], SCANS),
    "layouts": ("h200", ["cuda", "opencl"], LAYOUTS + FUSED),
    "h100": ("h100", ["cuda", "opencl"], HEADLINES),
    "pocl": ("pocl", ["opencl"], [sum_of(dtype, 24, "boost_compute") for dtype in ("int32", "float32")]),
}


def keep(report: Path, name: str) -> None:
    """Stores a report without its samples, its passing results and what is particular to its host."""
    whole = json.loads(report.read_text())
    if whole["findings"] or not whole["run"]["complete"]:
        raise SystemExit(f"{report} has findings, or is not complete")
    whole["run"] |= {"host": "", "libraries": []}
    whole |= {"results": [], "measurements": [one | {"samples": []} for one in whole["measurements"]]}
    (REPORTS / f"{name}.json").write_text(json.dumps(whole).replace('{"axes"', '\n{"axes"') + "\n")


def read(machine: str) -> Measurements:
    """A machine's measurements, by API, binding and name."""
    return {
        (one["device"].split(":")[0], one["binding"], one["name"]): one
        for file in sorted(REPORTS.glob(f"{machine}*.json"))
        for one in json.loads(file.read_text())["measurements"]
    }


def microseconds(measurement: dict[str, Any]) -> str:
    value = 1e6 * measurement["seconds"]
    return f"{value:.{int(value < 100)}f}"


def cells(row: Row, apis: list[str], measured: Measurements) -> list[str]:
    found = [row.work]
    for api in apis:
        own = measured.get((api, "cpp", row.name))
        found += [microseconds(own), f"{own['fraction_of_copy']:.2f}"] if own else ["", ""]
    peer = measured[apis[0], row.peer, row.peers_name or row.name]
    # A peer in Python is timed on the host's clock, and so is compared with gpuassay's Python module.
    rival = measured[apis[0], "python" if peer["clock"] == "host" else "cpp", row.name]
    return [*found, PEERS[row.peer], microseconds(peer), f"{peer['seconds'] / rival['seconds']:.2f}"]


def table(place: str) -> str:
    machine, apis, rows = TABLES[place]
    measured = read(machine)
    own = [cell for api in apis for cell in ({"cuda": "CUDA", "opencl": "OpenCL"}[api] + ", µs", "Of copy")]
    lines = [
        ["Work", *own, "Peer", "Peer, µs", "Times the peer's speed"],
        ["---", *["--:"] * len(own), "---", "--:", "--:"],
        *(cells(row, apis, measured) for row in rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_tables(page: str) -> str:
    """Replaces the table after each <!-- figures: PLACE -->."""
    return re.sub(r"(<!-- figures: (\w+) -->\n)(?:\|.*\n)*", lambda match: match[1] + table(match[2]), page)


def unreported_section(figures: dict[str, str]) -> str:
    """A section for figures that have no report. Each must say what gave it, and on what."""
    paragraphs = [
        f"### {figures['title']}",
        f"```sh\n{figures['command']}\n```",
        f"Hardware: {figures['hardware']}.",
        figures.get("table"),
        figures.get("method"),
    ]
    return "\n" + "\n\n".join(paragraph.strip() for paragraph in paragraphs if paragraph) + "\n"


def pages() -> dict[Path, str]:
    """What each page should hold."""
    readme = ROOT / "README.md"
    unreported = tomllib.loads((REPORTS / "unreported.toml").read_text())["figures"]
    measurements = with_tables(TEMPLATE.read_text()) + "".join(map(unreported_section, unreported))
    return {readme: with_tables(readme.read_text()), ROOT / "docs/measurements.md": measurements}


def draw_chart() -> None:
    """Plots each scan's rate, and the rate of the copy that it is a fraction of."""
    import matplotlib.pyplot as plt

    measured = read("h200")
    own, cub = (
        [measured["cuda", binding, sum_of("int32", power).name] for power in POWERS] for binding in ("cpp", "cub")
    )
    rates = {
        ("device copy", "0.55", ":"): [one["bytes_per_second"] / one["fraction_of_copy"] for one in own],
        ("gpuassay", "#2f6fba", "-"): [one["bytes_per_second"] for one in own],
        ("CUB 3.5", "#d9822b", "-"): [one["bytes_per_second"] for one in cub],
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gpuassay", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(7, 3.2), layout="constrained")
    for (label, colour, style), values in rates.items():
        gigabytes = [value / 1e9 for value in values]
        axes.plot(POWERS, gigabytes, style, color=colour, marker="." if style == "-" else "", label=label)
    axes.set_xticks(POWERS, [f"2^{power}" for power in POWERS])
    axes.set(title="Inclusive sum of int32 on an H200", xlabel="items", ylabel="GB/s, read plus written", ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/scan.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--keep", nargs=2, metavar=("REPORT", "NAME"), help="only store a report of `bench` as NAME.json"
    )
    choice.add_argument("--check", action="store_true", help="only fail if a page is out of date")
    choice.add_argument("--no-chart", action="store_true", help="leave out the chart, which needs Matplotlib")
    options = parser.parse_args()
    if options.keep:
        keep(Path(options.keep[0]), options.keep[1])
        return
    for page, text in pages().items():
        if not options.check:
            page.write_text(text)
        elif text != page.read_text():
            raise SystemExit(f"{page.name} is out of date; run ci/figures.py")
    if not options.check and not options.no_chart:
        draw_chart()


if __name__ == "__main__":
    main()
