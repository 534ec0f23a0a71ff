"""Reductions. Only gpuassay's own binding promises to keep their operands in order."""

import numpy as np

from gpuassay.bindings import Operator
from gpuassay.harness import Case, Grid, arrays, expect, twin
from gpuassay.twins.vocabulary import (
    COUNT_UNMARKED,
    EVERY_PATH,
    MATRIX,
    MATRIX_PRODUCT,
    OWN_PATH,
    SCANNABLE_TYPES,
    SUM,
    choose_path,
    draw_matrices,
    draw_summands,
    marked_ones,
    matrix_products,
)


@twin(
    "reduce",
    OWN_PATH.quick(type=["int32"], n=[1, 1019, 4097, 16777221])
    .quick(type=["uint8", "float32"], n=[1048581])
    .full(type=SCANNABLE_TYPES, n=[2, 257, 70001, 16777221])
    .needs(arrays(1)),
)
def sum_(case: Case) -> None:
    host = draw_summands(case.inputs, case.dtype, case.size)
    case.expect_equal(case.binding.reduce(case.upload(host), SUM), host.sum(dtype=case.dtype))


@twin("reduce", OWN_PATH)
def nothing(case: Case) -> None:
    empty = case.upload(np.zeros(0, np.int32))
    expect(case.download(case.binding.reduce(empty, SUM)).item(), 0)
    expect(case.download(case.binding.reduce(empty, Operator("a * b", "1"))).item(), 1)


@twin(
    "reduce",
    Grid()
    .quick(path=EVERY_PATH, n=[60001])
    .full(path=EVERY_PATH, n=[9000001])
    .needs(arrays(1, item_bytes=MATRIX.itemsize + 1)),
)
def operand_order(case: Case) -> None:
    choose_path(case)
    host = draw_matrices(case.inputs, case.size)
    case.expect_equal(case.binding.reduce(case.context.array(host), MATRIX_PRODUCT), matrix_products(host)[-1])


@twin("reduce", Grid().full(path=EVERY_PATH, type=["int8", "int32"], n=[60001]))
def operand_order_in_vectors(case: Case) -> None:
    choose_path(case)
    zeros = np.zeros(case.size // 3, case.dtype)
    rest = case.inputs.integers(case.dtype, case.size - zeros.size, 1, 99)
    array = case.context.array(np.concatenate([zeros, rest]))
    case.expect_equal(case.binding.reduce(array, Operator("a != 0 ? a : b")), rest[0])


@twin("reduce", Grid().full(path=EVERY_PATH, n=[60001]))
def padding_stays_out(case: Case) -> None:
    """The identity, and nothing else, lacks the mark."""
    choose_path(case)
    total = case.download(case.binding.reduce(case.context.array(marked_ones(case.size)), COUNT_UNMARKED))
    expect((int(total["items"]), int(total["unmarked"])), (case.size, 1))


@twin("reduce", OWN_PATH.quick(type=["int8"], n=[200003]))
def wider_result(case: Case) -> None:
    host = case.inputs.values(case.dtype, case.size)
    case.expect_equal(case.binding.reduce(case.upload(host), SUM, np.dtype(np.int64)), host.sum(dtype=np.int64))


@twin("reduce", OWN_PATH)
def view(case: Case) -> None:
    host = case.inputs.values(np.int32, 9001)
    total = case.binding.reduce(case.binding.index(case.upload(host), np.s_[-2::-2]), SUM)
    case.expect_equal(total, host[-2::-2].sum(dtype=np.int32))
