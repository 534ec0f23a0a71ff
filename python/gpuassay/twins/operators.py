"""The cases of `operators`, which are made from its table. They have no C++ counterparts."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gpuassay.harness import Case, Grid, MiB, Parameters
from gpuassay.harness.catalogue import Definition
from gpuassay.operators import huge
from gpuassay.operators.check import check
from gpuassay.operators.entry import Entry
from gpuassay.operators.narrow import FORMATS
from gpuassay.operators.table import TABLE

FAMILIES = ["bool", "int8", "uint32", "int64", "float64", "complex64"]
GRID = Grid(layer="binding", has_fixed_inputs=True, keeps_context=True, is_reducible=True)

Variant = tuple[str, str]


def variants(entry: Entry) -> Iterator[Variant]:
    """An entry's pairs of a dtype and a layout: every dtype in C order, and every layout in its usual dtype."""
    for dtype in entry.dtypes:
        yield from ((dtype, layout) for layout in ("c_order", *entry.value_layouts(dtype)))
    yield from ((entry.dtypes[0], layout) for layout in entry.layouts)
    yield from ((name, "c_order") for name, narrow in FORMATS.items() if entry.is_among(narrow.rows))
    if entry.is_among(FORMATS["bfloat16"].rows) and "f" in entry.special:
        yield "bfloat16", "special"


def quick_variants(entry: Entry, covered: set[str]) -> set[Variant]:
    """`covered` has the kinds of dtype and the layouts that the quick tier has for this kind of operation so far."""
    usual = entry.dtypes[0]
    dtypes = {usual}
    covered.add(np.dtype(usual).kind)
    for dtype in FAMILIES:
        if dtype in entry.dtypes and (entry.every_family or np.dtype(dtype).kind not in covered):
            dtypes.add(dtype)
            covered.add(np.dtype(dtype).kind)
    # A dtype costs a new kernel, and so may a new size. Other layouts cost next to nothing. The choice goes by the
    # entry's name, so that a new row of the table moves no other.
    turn = zlib.crc32(f"{entry.name}/{entry.form}".encode())
    is_sized = entry.kind == "reduction" or entry.every_family
    layouts = {one for one in entry.layouts[turn % 2 :: 2] if is_sized or not one.startswith(("long", "0d"))}
    layouts |= set(entry.layouts) - covered
    covered |= layouts
    chosen = {(dtype, one) for dtype in dtypes for one in ("c_order", "special", "fractions", "near_zero")}
    narrow = {("bfloat16", "c_order"), ("float8_e4m3fn", "c_order"), ("bfloat16", "special")}
    return chosen | {(usual, one) for one in (*layouts, "edges")} | narrow


def label_of(name: str, form: str) -> str:
    """As a row has it."""
    return name if form == "plain" else f"{name}/{form}"


def need_of(name: str, parameters: Parameters) -> int:
    """The device memory of one case."""
    if not parameters["operands"].startswith("huge"):
        return 8 * MiB
    return huge.ROWS_BY_LABEL[label_of(name, parameters["call"])].room * huge.Extents().size


def rule_of(name: str, entries: dict[str, Entry]) -> str:
    """What a finding quotes."""
    ulps = next(iter(entries.values())).ulps
    within = f", for floats within {ulps:g} ULP" * bool(ulps)
    return f"`{name}` gives NumPy's result{within}, changes nothing else, and takes what its manual offers."


def run(entries: dict[str, Entry], case: Case) -> None:
    """The body of one operation's cases."""
    if case.parameters["operands"].startswith("huge"):
        huge.check(label_of(case.instance.definition.name, case.parameters["call"]), case)
    else:
        check(entries[case.parameters["call"]], case)


def define() -> dict[str, Definition]:
    """One definition for each operation."""
    covered: dict[str, set[str]] = defaultdict(set)
    entries: dict[str, dict[str, Entry]] = defaultdict(dict)
    tiers: dict[str, tuple[list[Parameters], list[Parameters]]] = defaultdict(lambda: ([], []))
    # The first rows of a kind are its best covered anyway, so the last ones fill the gaps.
    chosen = [quick_variants(entry, covered[entry.kind]) for entry in reversed(TABLE)]
    for entry, quick in zip(TABLE, reversed(chosen), strict=True):
        entries[entry.name][entry.form] = entry
        for dtype, layout in variants(entry):
            tiers[entry.name][(dtype, layout) not in quick].append(
                Parameters(call=entry.form, type=dtype, operands=layout)
            )
    for row in huge.ROWS_BY_LABEL.values():
        layouts = [f"huge_{one}" for one in row.layouts.split()]
        tiers[row.entry.name][1].extend(
            Parameters(call=row.entry.form, type=huge.DTYPE, operands=one) for one in layouts
        )
    definitions = {}
    for name, (quick_instances, full_instances) in tiers.items():
        grid = replace(GRID, quick_instances=tuple(quick_instances), full_instances=tuple(full_instances))
        grid = grid.needs(partial(need_of, name)).promised(rule_of(name, entries[name]))
        definitions[f"{name}_cases"] = Definition("operators", name, grid, partial(run, entries[name]), False)
    return definitions


globals().update(define())
