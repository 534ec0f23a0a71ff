"""Work whose speed depends on the axes of an array: scans and reductions along one, and copies that permute them."""

import contextlib
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Host
from gpuassay.bindings.refusals import may_refuse
from gpuassay.harness import Benchmark, Grid, Inputs, arrays, benchmark
from gpuassay.twins.benchmarks import measure_copy, measure_result
from gpuassay.twins.vocabulary import OWN_PATH

# gpuassay may need a copy of the input and of the result, and a flag for each item.
LINES = (
    OWN_PATH.full(along=["rows", "columns"], length=["square", "short", "long"], type=["float32"], n=[1 << 24])
    .full(along=["rows", "columns"], length=["square"], type=["float32"], n=[1 << 28])
    .needs(arrays(5))
)
# Of each size, a type that most libraries have.
ITEMS: list[type[np.generic]] = [np.uint8, np.int16, np.int32, np.int64, np.complex128]


def draw_lines(case: Benchmark) -> tuple[Host, int]:
    """Small whole numbers, and the axis. A short line has 4 items, and a long one a quarter of all."""
    axis, kind = int(case.parameters["along"] == "rows"), case.parameters["length"]
    side = math.isqrt(case.size) if kind == "square" else min(4, case.size)
    shape = (side, case.size // side)
    return case.inputs.integers(case.dtype, shape[::-1] if (axis == 1) == (kind == "short") else shape, -9, 9), axis


def along(case: Benchmark, name: str, host: Host, axis: int) -> Callable[[], Any]:
    """A call of the binding's function, which has been tried."""
    work = partial(case.binding.function(name), case.upload(host), axis=axis)
    with contextlib.nullcontext() if case.is_own else may_refuse(case.binding, f"{name} along an axis"):
        work()
    return work


@benchmark("scan", LINES)
def axis_sum(case: Benchmark) -> None:
    host, axis = draw_lines(case)
    measure_result(case, along(case, "cumulative_sum", host, axis), host.cumsum(axis))


@benchmark("reduce", LINES)
def axis_sum_(case: Benchmark) -> None:
    host, axis = draw_lines(case)
    measure_result(case, along(case, "sum", host, axis), host.sum(axis), read=host.shape[axis])


def draw_permutation(number: int, size: int) -> tuple[type[np.generic], list[int], tuple[int, ...]]:
    """The type, shape and order of two to six axes, as the C++ benchmark draws them."""
    draws = Inputs(number, "permutation")
    power = draws.between(0, 4)
    rank = draws.between(2, 6)
    rest, shape = max(size >> power, 1), []
    for left in range(rank, 1, -1):
        lowest = 1 << draws.between(1, max(2 * rest.bit_length() // left - 2, 1))
        shape.append(min(lowest if draws.between(0, 2) == 0 else draws.between(lowest, 2 * lowest - 1), rest))
        rest //= shape[-1]
    shape.insert(draws.between(0, rank - 1), rest)
    order = list(range(rank))
    while order == sorted(order):
        for place in range(rank - 1, 0, -1):
            other = draws.between(0, place)
            order[place], order[other] = order[other], order[place]
    return ITEMS[power], shape, tuple(order)


@benchmark("array", Grid().full(number=[*range(8)], n=[1 << 26]).needs(arrays(2)))
def copy_permuted(case: Benchmark) -> None:
    case.require("steps" in case.binding.layouts and case.binding.is_mutable, "work on views with any strides")
    item, shape, order = draw_permutation(case.number("number"), case.size)
    # Bytes under 64 make no NaN.
    host = (case.inputs.bytes(math.prod(shape) * np.dtype(item).itemsize) & 63).view(item).reshape(shape)
    if case.is_own and item is np.complex128:
        host = host.view([("words", np.uint64, 2)])
    measure_copy(case, case.binding.transpose(case.upload(host), order), host.transpose(order))
