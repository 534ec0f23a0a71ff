"""Arrays: arithmetic, promotion and expressions. Each reference states its dtype, so NumPy 1 and 2 agree."""

import numpy as np

import gpuassay as ga
from gpuassay.bindings.protocol import Host
from gpuassay.harness import Case, Grid, arrays, expect_error, twin
from gpuassay.twins.vocabulary import (
    MATRIX,
    MATRIX_PRODUCT,
    NUMBER_TYPES,
    SCANNABLE_TYPES,
    changed,
    draw_matrices,
    multiply_matrices,
    of,
    with_overlap,
)

OPERATIONS = {"add": "add", "subtract": "sub", "multiply": "mul"}
# Each is the two operands' types and the sum's.
PROMOTIONS = ["int8-uint8-int16", "int16-float32-float32", "int64-uint64-float64", "bool-bool-bool"]
MORE_PROMOTIONS = [
    "uint32-int32-int64",
    "int32-float32-float64",
    "uint8-float16-float16",
    "int16-float16-float32",
    "bool-int8-int8",
    "uint16-uint64-uint64",
]


def chained_reference(a: Host, b: Host) -> Host:
    """a - 3 * b + (-a) in float32, rounded after each step."""
    return np.subtract(a - np.float32(3) * b, a, dtype=np.float32)


@twin(
    "array",
    Grid()
    .quick(operation=OPERATIONS, type=["int32", "float32"], n=[1003])
    .quick(operation=["multiply"], type=["uint16", "int64", "float16", "float64"], n=[1003])
    .full(operation=OPERATIONS, type=SCANNABLE_TYPES, n=[1, 1003, 1048581])
    .needs(arrays(3)),
)
def arithmetic(case: Case) -> None:
    name = case.parameters["operation"]
    a = case.inputs.values(case.dtype, case.size)
    b = case.inputs.values(case.dtype, case.size)
    out = case.output(case.dtype, case.size)
    case.binding.calculate(OPERATIONS[name], case.upload(a), case.upload(b), out=out.array)
    case.expect_equal(out, getattr(np, name)(a, b, dtype=case.dtype))


@twin("array", Grid().quick(type=["float32"]).full(type=["float64"]))
def division(case: Case) -> None:
    a = case.inputs.values(case.dtype, 1003)
    b = case.inputs.integers(case.dtype, 1003, 1, 1000)
    out = case.output(case.dtype, 1003)
    case.binding.calculate("truediv", case.upload(a), case.upload(b), out=out.array)
    if case.device.exact_division or case.dtype == np.float64:
        case.expect_equal(out, np.divide(a, b, dtype=case.dtype))
    else:
        # OpenCL allows a float32 quotient 2.5 ulp.
        exact = np.divide(a, b, dtype=np.longdouble)
        case.expect_near(out, np.float32, exact, 2.5 * 2.0**-23 * np.abs(exact))


@twin("array", Grid().quick(type=["float32"], n=[200000]).needs(arrays(5)))
def operators(case: Case) -> None:
    calculate = case.binding.calculate
    host_a = case.inputs.values(case.dtype, case.size)
    host_b = case.inputs.values(case.dtype, case.size)
    a = case.upload(host_a)
    difference = calculate("sub", a, calculate("mul", 3, case.upload(host_b)))
    case.expect_equal(calculate("add", difference, calculate("neg", a)), chained_reference(host_a, host_b))


@twin("array", Grid().quick(type=["float32"], n=[1, 200001]).needs(arrays(3)))
def expression(case: Case) -> None:
    a = case.inputs.values(case.dtype, case.size)
    b = case.inputs.values(case.dtype, case.size)
    out = case.output(case.dtype, case.size)
    operands = {"a": case.upload(a), "b": case.upload(b), "k": np.float32(3)}
    case.binding.elementwise("a - k * b + (-a)", operands, out.array)
    if case.is_own:
        case.expect_equal(out, chained_reference(a, b))
    else:
        # A compiler may fuse steps. Each of the three rounds by at most half an ulp of the terms' magnitudes.
        exact = -3 * b.astype(np.longdouble)
        case.expect_near(out, np.float32, exact, 3 * 2.0**-24 * (2 * np.abs(a) + np.abs(exact)))


@twin("array")
def expression_of_structs(case: Case) -> None:
    a = draw_matrices(case.inputs, 100)
    out = case.output(MATRIX, 100)
    case.binding.elementwise("product(a, a)", {"a": case.upload(a)}, out.array, MATRIX_PRODUCT.preamble)
    case.expect_equal(out, multiply_matrices(a, a))


@twin("array")
def integers_divide_as_floats(case: Case) -> None:
    halves = case.binding.calculate("truediv", case.upload(of(np.int32, 1, 2, 7)), 2)
    case.expect_equal(halves, of(np.float64, 0.5, 1, 3.5))


@twin("array", Grid().quick(types=PROMOTIONS).full(types=MORE_PROMOTIONS))
def promotion(case: Case) -> None:
    left, right, promoted = case.parameters["types"].split("-")
    a = case.inputs.values(left, 100)
    b = case.inputs.values(right, 100)
    total = case.binding.calculate("add", case.upload(a), case.upload(b))
    case.expect_equal(total, a.astype(promoted) + b.astype(promoted))


@twin("array")
def weak_scalars(case: Case) -> None:
    small = case.context.array(of(np.uint8, 1, 200))
    case.expect_equal(small + 100, of(np.uint8, 101, 44))
    case.expect_equal(small + np.int32(100), of(np.int32, 101, 300))
    case.expect_equal(0.1 * case.context.array(of(np.float32, 1, 2)), of(np.float32, 0.1, 0.2))
    expect_error(ga.ArgumentError, lambda: small + 256, "256", "uint8")


@twin("array")
def broadcasting(case: Case) -> None:
    column = case.inputs.values(np.int32, (4, 1, 3))
    row = case.inputs.values(np.int32, (5, 1))
    total = case.binding.calculate("add", case.upload(column), case.upload(row))
    case.expect_equal(total, np.add(column, row, dtype=np.int32))


@twin("array")
@with_overlap
def overlapping_arithmetic(case: Case) -> None:
    host = case.inputs.values(np.int32, 5000)
    array = case.upload(host)
    later = case.binding.index(array, np.s_[1:])
    case.binding.calculate("add", later, case.binding.index(array, np.s_[:-1]), out=later)
    case.expect_equal(array, changed(host, np.s_[1:], np.add(host[1:], host[:-1], dtype=np.int32)))


@twin(
    "array",
    Grid()
    .quick(**{"from": ["int32"]}, to=["uint8", "float32", "bool"])
    .quick(**{"from": ["float32"]}, to=["int16", "float16"])
    .full(**{"from": NUMBER_TYPES}, to=["bool", "int8", "uint32", "int64", "float16", "float32", "float64"]),
)
def astype(case: Case) -> None:
    source, to = np.dtype(case.parameters["from"]), np.dtype(case.parameters["to"])
    host = case.inputs.values(source, 1003)
    # A float that an integer type cannot hold has no defined conversion.
    if source.kind == "f" and to.kind in "iu":
        host = (100 * np.abs(host, dtype=np.float64)).astype(source)
    host[0] = 0
    with np.errstate(over="ignore"):
        expected = host.astype(to)
    case.expect_equal(case.binding.astype(case.upload(host), to), expected)


@twin("array")
def bad_expressions(case: Case) -> None:
    host = case.inputs.values(np.int32, 10)
    a = case.context.array(host)
    expect_error(ga.BuildError, lambda: ga.elementwise("a +* missing", {"a": a}), "missing")
    expect_error(ga.ArgumentError, lambda: ga.elementwise("a", {"not a name": a}), "identifier")
    expect_error(ga.ArgumentError, lambda: -case.context.empty(1, np.bool_), "negated")
    expect_error(ga.ArgumentError, lambda: ga.multiply(a, 0.5, out=a), "cannot be stored")
    case.expect_equal(a + a, np.add(host, host, dtype=np.int32))
