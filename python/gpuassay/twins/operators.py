"""The cases of `operators`, which are made from its table. They have no C++ counterparts."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gpuassay.harness import Case, Grid, MiB, Parameters
from gpuassay.harness.catalogue import Definition
from gpuassay.operators.check import check
from gpuassay.operators.entry import Entry
from gpuassay.operators.table import TABLE

FAMILIES = ["bool", "int8", "uint32", "int64", "float64", "complex64"]
GRID = Grid(need=8 * MiB, layer="binding", has_fixed_inputs=True, keeps_context=True)

Variant = tuple[str, str]


def variants(entry: Entry) -> Iterator[Variant]:
    """An entry's pairs of a dtype and a layout: every dtype in C order, and every layout in its usual dtype."""
    for dtype in entry.dtypes:
        yield dtype, "c_order"
        if np.dtype(dtype).kind in entry.special:
            yield dtype, "special"
    yield from ((entry.dtypes[0], layout) for layout in entry.layouts)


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
    return {(dtype, one) for dtype in dtypes for one in ("c_order", "special")} | {(usual, one) for one in layouts}


def run(entries: dict[str, Entry], case: Case) -> None:
    """The body of one operation's cases."""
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
    definitions = {}
    for name, (quick_instances, full_instances) in tiers.items():
        grid = replace(GRID, quick_instances=tuple(quick_instances), full_instances=tuple(full_instances))
        definitions[f"{name}_cases"] = Definition("operators", name, grid, partial(run, entries[name]), False)
    return definitions


globals().update(define())
