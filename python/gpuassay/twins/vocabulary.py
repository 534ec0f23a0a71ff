"""The words that the twins are written in, and their references."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuassay.bindings.protocol import Host, Operator
from gpuassay.bindings.source import shipped
from gpuassay.errors import ArgumentError
from gpuassay.harness import Case, Grid, Inputs, expect_error
from gpuassay.harness.expect import NothingRaised
from gpuassay.structs import struct

SCANNABLE_TYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
NUMBER_TYPES = ["bool", *SCANNABLE_TYPES[:8], "float16", "float32", "float64"]
EVERY_PATH = ["single_pass", "single_pass_basic", "cpu_serial", "cpu_chunked", "portable"]
# The start of the grid of a scan or a reduction that has no axis `path`.
OWN_PATH = Grid(chooses_code=True)
BASIC = shipped("basic.cl")
SUM = Operator()

# A 2x2 matrix modulo 2^32. The product is associative, and does not commute.
MATRIX = struct("Matrix", [("m", np.uint32, (4,))])
MATRIX_PRODUCT = Operator("product(a, b)", "{{1, 0, 0, 1}}", shipped("operators.cl"))

# Its operator counts the items that it combines, and the operands that lack the mark, as the identity does.
MARKED = struct("Marked", [("mark", np.uint32), ("items", np.uint32), ("unmarked", np.uint32)])
COUNT_UNMARKED = Operator("count_unmarked(a, b)", "{0, 0, 0}", shipped("operators.cl"))
# Its operator adds up the items since the last that restarts.
RUN = struct("Run", [("sum", np.uint8), ("restarts", np.uint8), ("items", np.uint16)])
EXTEND = Operator("extend(a, b)", "{0}", shipped("operators.cl"))
# It ends in padding.
ENTRY = struct("Entry", [("place", np.int64), ("value", np.int32)])


def of(dtype: DTypeLike, *values: Any) -> Host:
    """One axis of these numbers."""
    return np.array(list(values), dtype)


def changed(whole: Host, key: Any, part: Any) -> Host:
    """A copy of `whole` with `part` assigned at `key`."""
    copy = whole.copy()
    copy[key] = part
    return copy


def expect_refusal(case: Case, mistake: str, action: Callable[[], object], *parts: str) -> None:
    """Every binding must raise some error. gpuassay's own must raise an ArgumentError that says each of `parts`."""
    try:
        if case.is_own:
            expect_error(ArgumentError, action, *parts)
        else:
            expect_error(Exception, action)
    except NothingRaised:
        raise NothingRaised(f"{mistake} was accepted") from None


def with_overlap(body: Callable[[Case], None]) -> Callable[[Case], None]:
    """For a twin whose source and target overlap. It is tried even through a binding that makes no such promise."""

    @functools.wraps(body)
    def tried(case: Case) -> None:
        with case.trying("overlap"):
            body(case)

    return tried


def choose_path(case: Case) -> None:
    """Takes the case's scan path. Another binding has just one way to scan, which stands for the portable path."""
    if case.is_own or case.parameters["path"] not in ("portable", "automatic"):
        case.session.native.scan_path = case.parameters["path"]


def draw_summands(inputs: Inputs, dtype: np.dtype[Any], count: int) -> Host:
    """Numbers whose sums are exact in any order: integers wrap, and floats stay small whole numbers."""
    return inputs.integers(dtype, count, -9, 9) if dtype.kind == "f" else inputs.values(dtype, count)


def shifted_in(first: Any, items: Host) -> Host:
    """An exclusive scan, from the inclusive one."""
    moved = np.empty_like(items)
    moved[:1] = first
    moved[1:] = items[:-1]
    return moved


def sums(items: Host, exclusive: bool = False, heads: Host | None = None) -> Host:
    """Running sums in C order, in the items' own type."""
    flat = items.reshape(-1)
    totals = np.cumsum(flat, dtype=items.dtype)
    result = shifted_in(0, totals) if exclusive else totals
    if heads is not None:
        starts = np.maximum.accumulate(np.where(heads, np.arange(flat.size), 0))
        result = result - shifted_in(0, totals)[starts]
    return result.reshape(items.shape)


def draw_matrices(inputs: Inputs, count: int) -> Host:
    """Their determinants are odd, so no product of them decays to zero."""
    cells = inputs.values(np.uint32, (count, 4))
    cells <<= of(np.uint32, 0, 1, 0, 0)
    cells |= of(np.uint32, 1, 0, 0, 1)
    return cells.view(MATRIX).reshape(count)


def multiply_matrices(left: Host, right: Host) -> Host:
    """Each pair's product."""
    product: Host = np.matmul(left["m"].reshape(-1, 2, 2), right["m"].reshape(-1, 2, 2))
    return product.reshape(-1, 4).view(MATRIX).reshape(-1)


def matrix_products(matrices: Host, exclusive: bool = False) -> Host:
    """Running products from left to right: those of the pairs, and then those in between."""
    products = matrices.copy()
    if matrices.size > 1:
        products[1::2] = matrix_products(multiply_matrices(matrices[:-1:2], matrices[1::2]))
        products[2::2] = multiply_matrices(products[1:-1:2], matrices[2::2])
    return shifted_in(((1, 0, 0, 1),), products) if exclusive else products


def marked_ones(count: int) -> Host:
    """Items that have the mark."""
    return np.repeat(of(MARKED, (0x5EA1, 1, 0)), count)
