"""Scans and reductions along an axis."""

import math

import numpy as np

import gpuassay as ga
from gpuassay.bindings.protocol import Host
from gpuassay.harness import Case, Grid, MiB, arrays, expect, expect_error, twin
from gpuassay.harness.inputs import scale
from gpuassay.twins.vocabulary import (
    EVERY_PATH,
    MATRIX_PRODUCT,
    OWN_PATH,
    SCANNABLE_TYPES,
    changed,
    draw_matrices,
    draw_summands,
    matrix_products,
    of,
    sums,
)

# Lines that are shorter than a vector, longer than a tile, and more side by side than a CPU takes at once.
SHAPES = [(37, 333), (3, 9001), (9001, 2), (3001, 3), (5, 7, 129), (2, 3, 1, 5), (1, 40)]
# The same items as many lines, and as so few that work-groups share them.
FOLDED_ITEMS = 21000
FOLDINGS = [((70, 300), 0), ((70, 300), 1), ((2, 10500), 1), ((10500, 2), 0)]
AXES = (
    OWN_PATH.quick(path=["automatic", "portable"], type=["int32"])
    .full(path=EVERY_PATH, type=SCANNABLE_TYPES)
    .needs(2 * MiB)
)


def sums_along(items: Host, axis: int, exclusive: bool = False) -> Host:
    """For items whose sums are exact."""
    totals = np.cumsum(items, axis, items.dtype)
    return totals - items if exclusive else totals


def draw(case: Case, shape: tuple[int, ...]) -> Host:
    return draw_summands(case.inputs, case.dtype, math.prod(shape)).reshape(shape)


@twin("scan", AXES)
def along_axis(case: Case) -> None:
    for shape in SHAPES:
        host = draw(case, shape)
        array = case.context.array(host)
        for axis in range(len(shape)):
            for scan in (ga.inclusive_scan, ga.exclusive_scan):
                out = case.output(case.dtype, shape)
                scan(array, out=out.array, path=case.parameters["path"], axis=axis)
                case.expect_equal(out, sums_along(host, axis, scan is ga.exclusive_scan))


@twin("reduce", AXES)
def along_axis_(case: Case) -> None:
    """7 is no identity of a sum, so it shows how often it is combined."""
    for shape in SHAPES:
        host = draw(case, shape)
        array = case.context.array(host)
        for axis in range(len(shape)):
            totals = ga.reduce(array, identity="7", path=case.parameters["path"], axis=axis)
            case.expect_equal(totals, host.sum(axis, case.dtype, initial=7))


@twin("scan", OWN_PATH.quick(path=["automatic"]).full(path=["portable"]))
def axis_of_views(case: Case) -> None:
    path = case.parameters["path"]
    host = case.inputs.values(np.int32, (6, 5, 7, 40))
    array = case.context.array(host)
    # No two of its axes can be taken as one.
    part = np.s_[:, 1:, ::-2, 3:]
    case.expect_equal(ga.inclusive_scan(array[part], path=path, axis=-2), sums_along(host[part], 2))
    case.expect_equal(ga.inclusive_scan(array[part][1], path=path, axis=1), sums_along(host[part][1], 1))

    columns = case.output(np.int32, host.shape, "F")
    ga.inclusive_scan(array, out=columns.array, path=path, axis=0)
    case.expect_equal(columns, sums_along(host, 0))

    for axis in (1, 3):
        ga.exclusive_scan(array, out=array, path=path, axis=axis)
        host = sums_along(host, axis, exclusive=True)
        case.expect_equal(array, host)

    ga.inclusive_scan(array[:5], out=array[1:], path=path, axis=0)
    case.expect_equal(array, changed(host, np.s_[1:], sums_along(host[:5], 0)))


@twin("scan", Grid().full(path=EVERY_PATH))
def segments_along_axis(case: Case) -> None:
    items = case.inputs.values(np.int32, (FOLDED_ITEMS,))
    words = case.inputs.words(items.shape)
    # The second half has segments that are longer than a tile.
    drawn = np.where(np.arange(FOLDED_ITEMS) < FOLDED_ITEMS // 2, scale(words, 0, 19), scale(words, 0, 4999))
    for shape, axis in FOLDINGS:
        host, heads = items.reshape(shape), (drawn == 0).astype(np.uint8).reshape(shape)
        array, flags = case.context.array(host), case.context.array(heads)
        pairs = zip(np.moveaxis(host, axis, 1), np.moveaxis(heads, axis, 1), strict=True)
        expected = np.stack([sums(line, True, starts) for line, starts in pairs], 1 - axis)
        case.expect_equal(ga.exclusive_scan(array, heads=flags, path=case.parameters["path"], axis=axis), expected)


@twin("scan", Grid().full(path=EVERY_PATH).needs(4 * MiB))
def order_along_axis(case: Case) -> None:
    items = draw_matrices(case.inputs, FOLDED_ITEMS)
    op, path = MATRIX_PRODUCT, case.parameters["path"]
    for shape, axis in FOLDINGS:
        host = items.reshape(shape)
        array = case.context.array(host)
        expected = np.stack([matrix_products(line.copy()) for line in np.moveaxis(host, axis, 1)], 1 - axis)
        products = ga.inclusive_scan(array, op.expression, op.identity, preamble=op.preamble, path=path, axis=axis)
        case.expect_equal(products, expected)
        totals = ga.reduce(array, op.expression, op.identity, preamble=op.preamble, path=path, axis=axis)
        case.expect_equal(totals, expected.take(-1, axis))


@twin("scan", Grid().full(path=EVERY_PATH, type=["int64"], n=[(1 << 22) + 2]).needs(arrays(3)))
def long_lines(case: Case) -> None:
    """Each has many tiles, and the second starts inside one."""
    host = draw(case, (2, (case.size + 1) // 2))
    scanned = ga.exclusive_scan(case.context.array(host), path=case.parameters["path"], axis=1)
    case.expect_equal(scanned, sums_along(host, 1, exclusive=True))


@twin("scan", Grid().full(path=EVERY_PATH, type=["uint8", "int32", "float64"]).needs(4 * MiB))
def reversed_view(case: Case) -> None:
    """The first view ends at a whole vector, and the second does not."""
    host = draw(case, (70000,))
    array = case.context.array(host)
    for last in (69999, 69998):
        scanned = ga.exclusive_scan(array[last:2:-1], path=case.parameters["path"])
        case.expect_equal(scanned, sums_along(host[last:2:-1], 0, exclusive=True))


@twin("scan", OWN_PATH.full(axis=[0, 1], type=["float32"], n=[1 << 24]).needs(arrays(7)))
def same_bits_along_axis(case: Case) -> None:
    """Large enough to fill any device, and for a CPU to write around its caches."""
    shape, axis = (max(case.size // 4096, 1), min(case.size, 4096)), case.number("axis")
    whole = case.inputs.integers(case.dtype, shape, -9, 9)
    case.expect_equal(ga.inclusive_scan(case.context.array(whole), axis=axis), sums_along(whole, axis))
    array = case.context.array(case.inputs.values(case.dtype, shape))
    expect(len({ga.inclusive_scan(array, axis=axis).get().tobytes() for _ in range(4)}), 1)
    expect(len({ga.reduce(array, axis=axis).get().tobytes() for _ in range(4)}), 1)


@twin("reduce", OWN_PATH)
def unusual_axes(case: Case) -> None:
    nothing = case.context.empty((3, 0), np.int32)
    case.expect_equal(ga.reduce(nothing, "a * b", "1", axis=1), of(np.int32, 1, 1, 1))
    case.expect_equal(ga.reduce(nothing, axis=0), np.zeros(0, np.int32))
    case.expect_equal(ga.inclusive_scan(nothing, axis=0), np.zeros((3, 0), np.int32))
    expect_error(ga.ArgumentError, lambda: ga.reduce(nothing, axis=2), "(3, 0)", "no axis 2")
    expect_error(ga.ArgumentError, lambda: ga.inclusive_scan(nothing, axis=-3), "no axis -3")
