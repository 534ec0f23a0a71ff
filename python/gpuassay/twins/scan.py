"""Scans on the path that the device takes by itself."""

import copy

import numpy as np

import gpuassay as ga
from gpuassay.bindings.protocol import Host, Operator
from gpuassay.harness import Case, Inputs, KiB, Mismatch, arrays, expect, expect_error, twin
from gpuassay.twins.vocabulary import (
    MATRIX,
    OWN_PATH,
    SCANNABLE_TYPES,
    SUM,
    changed,
    draw_summands,
    shifted_in,
    sums,
    with_overlap,
)

# The sizes at which a packager's test suite once ran out of device memory.
SWEEP_SIZES = [10, 1019, 1024, 1029, 786432, 786437, 1048576, 1048581, 16777216]
SUMS = (
    OWN_PATH.quick(type=["int32"], n=[0, 1, *SWEEP_SIZES])
    .quick(type=SCANNABLE_TYPES, n=[70001])
    .full(type=SCANNABLE_TYPES, n=[2, 15, 17, 4099, 16777221])
    .needs(arrays(2))
)
PIECE = 16 << 20


def check_sum(case: Case, host: Host, exclusive: bool) -> None:
    out = case.output(host.dtype, host.shape)
    case.binding.scan(case.upload(host), SUM, exclusive, out.array)
    case.expect_equal(out, sums(host, exclusive))


@twin("scan", SUMS)
def inclusive_sum(case: Case) -> None:
    check_sum(case, draw_summands(case.inputs, case.dtype, case.size), exclusive=False)


@twin("scan", SUMS)
def exclusive_sum(case: Case) -> None:
    check_sum(case, draw_summands(case.inputs, case.dtype, case.size), exclusive=True)


@twin("scan", OWN_PATH.quick(type=["int32"], n=[1048581, 16777216]).needs(arrays(2)))
def sweep(case: Case) -> None:
    """Every size up to n in one context. Were nothing freed, the largest sweep would take 312 MiB."""
    for exclusive in (False, True):
        for count in [*(count for count in SWEEP_SIZES if count < case.size), case.size]:
            check_sum(case, case.inputs.integers(np.int32, count, 0, 9), exclusive)
    if case.is_own:
        use = case.context.memory
        input_and_output = 2 * case.parameters.array_bytes()
        if not input_and_output <= use.peak_bytes <= input_and_output + input_and_output // 400 + 8 * KiB:
            raise Mismatch(f"the peak was {use.peak_bytes} bytes, for an input and output of {input_and_output}")
        expect(use.live_bytes, 0)


@twin("scan", OWN_PATH.quick(type=["float32", "float64"], n=[9001]))
def rounded_sum(case: Case) -> None:
    host = case.inputs.values(case.dtype, case.size)
    out = case.output(case.dtype, case.size)
    case.binding.scan(case.upload(host), SUM, out=out.array)
    # Higham, Accuracy and Stability of Numerical Algorithms, section 4.2: it holds for any order of summation.
    errors = np.arange(case.size, dtype=np.longdouble) * np.finfo(case.dtype).eps / 2
    magnitudes = np.cumsum(np.abs(host), dtype=np.longdouble)
    case.expect_near(out, case.dtype, np.cumsum(host, dtype=np.longdouble), errors / (1 - errors) * magnitudes)


@twin("scan", OWN_PATH.quick(type=["int32"], n=[70001]).needs(arrays(2)))
def maximum(case: Case) -> None:
    """-7 is no identity of the maximum: gpuassay's inclusive scan never uses it, and its exclusive one once."""
    host = (np.arange(case.size) - case.size // 2 + case.inputs.integers(np.int64, case.size, -99, 99)).astype(np.int32)
    start = -7 if case.is_own else -(2**31) + 1
    if not case.is_own:
        case.forgo_digest()
    op = Operator("a > b ? a : b", str(start))
    largest = np.maximum.accumulate(host)
    case.expect_equal(case.binding.scan(case.upload(host), op), largest)
    expected = np.maximum(shifted_in(start, largest), np.int32(start))
    case.expect_equal(case.binding.scan(case.upload(host), op, exclusive=True), expected)


@twin("scan", OWN_PATH)
def views(case: Case) -> None:
    binding = case.binding
    host = case.inputs.values(np.int32, (90, 100))
    array = case.upload(host)
    case.expect_equal(binding.scan(array, SUM), sums(host))
    case.expect_equal(binding.scan(binding.transpose(array, (1, 0)), SUM), sums(host.T))
    case.expect_equal(binding.scan(binding.index(array, np.s_[::-1, 3]), SUM), sums(host[::-1, 3]))
    columns = case.output(np.int32, (90, 100), "F")
    binding.scan(array, SUM, out=columns.array)
    case.expect_equal(columns, sums(host))


@twin("scan", OWN_PATH.quick(shift=[-1, 1]))
@with_overlap
def overlapping_output(case: Case) -> None:
    host = case.inputs.values(np.int32, 9002)
    array = case.upload(host)
    to = np.s_[1 + case.number("shift") : 9001 + case.number("shift")]
    case.binding.scan(case.binding.index(array, np.s_[1:9001]), SUM, out=case.binding.index(array, to))
    case.expect_equal(array, changed(host, to, sums(host[1:9001])))


@twin("scan", OWN_PATH.full(type=["uint8"], n=[2**31 - 1, 2**31 + 1, 2**32 - 1, 2**32 + 1]).needs(arrays(1)))
def huge(case: Case) -> None:
    def draw(inputs: Inputs, start: int) -> Host:
        """Eight bytes from each random word, since there are so many."""
        return inputs.words(PIECE // 8).view(np.uint8)[: case.size - start]

    items = case.output(np.uint8, case.size)
    pieces = {
        start: case.binding.index(items.array, np.s_[start : start + PIECE]) for start in range(0, case.size, PIECE)
    }
    replay = copy.copy(case.inputs)
    for start, piece in pieces.items():
        case.binding.set(piece, draw(case.inputs, start))
    case.binding.scan(items.array, SUM, out=items.array)
    carry = np.zeros(1, np.uint8)
    for start, piece in pieces.items():
        expected = sums(draw(replay, start)) + carry
        carry = expected[-1:]
        case.expect_equal(piece, expected)
    items.expect_guards()


@twin("scan", OWN_PATH)
def bad_input(case: Case) -> None:
    host = case.inputs.values(np.int32, 10)
    array = case.context.array(host)
    expect_error(ga.BuildError, lambda: ga.inclusive_scan(array, "a +* missing"), "missing")
    expect_error(ga.BuildError, lambda: ga.exclusive_scan(array, "a + b", "nothing_like_it"), "nothing_like_it")
    expect_error(ga.ArgumentError, lambda: ga.inclusive_scan(array, out=array[1:]), "(9,)", "(10,)")
    expect_error(ga.ArgumentError, lambda: ga.inclusive_scan(array, heads=array), "heads")
    expect_error(ga.ArgumentError, lambda: ga.inclusive_scan(array, dtype=MATRIX), "Matrix")
    case.expect_equal(ga.inclusive_scan(array), sums(host))
