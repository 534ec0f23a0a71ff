"""Wrong calls of a kernel: each is refused before the launch. gpuassay's own binding also says what to do."""

import numpy as np

import gpuassay as ga
from gpuassay.bindings.source import shipped
from gpuassay.harness import Case, Grid, expect_error, twin
from gpuassay.twins.vocabulary import BASIC, expect_refusal, of


@twin("kernel")
def refuses_host_array(case: Case) -> None:
    case.require_promise("argument checks")
    four = case.kernel(BASIC, "four_pointers")
    host = case.inputs.bytes(3)
    array = case.upload(host)
    numbers = np.int32(1), np.int32(2), np.int32(3)
    said = '"four_pointers", argument 1', "uchar", "a)", "host array of 3 uint8", "ctx.array"
    expect_refusal(case, "a host array for a pointer", lambda: case.binding.launch(four, (1,), host, *numbers), *said)
    expect_refusal(
        case,
        "an int32 for a pointer",
        lambda: case.binding.launch(four, (1,), array, *numbers),
        "argument 2",
        "b)",
        "int32 1",
    )


@twin("kernel")
def refuses_wrong_count(case: Case) -> None:
    case.require_promise("argument checks")
    multiply = case.kernel(BASIC, "multiply")
    items = case.upload(np.zeros(4, np.float32))
    expect_refusal(
        case, "an argument too few", lambda: case.binding.launch(multiply, (4,), *[items] * 2), "takes 3", "got 2"
    )
    expect_refusal(
        case, "an argument too many", lambda: case.binding.launch(multiply, (4,), *[items] * 4), "takes 3", "got 4"
    )


@twin("kernel", Grid().in_own_process())
def refuses_wrong_kind(case: Case) -> None:
    """A number that is taken for a pointer crashes the process, so it has its own."""
    case.require_promise("argument checks")
    add_to = case.kernel(BASIC, "add_to")
    host = case.inputs.values(np.int32, 1024)
    items = case.upload(host)
    one = np.int32(1)
    expect_refusal(
        case,
        "an int64 for a pointer",
        lambda: case.binding.launch(add_to, (1024,), np.int64(0x1000), one),
        "argument 1",
        "int64 4096",
    )
    expect_refusal(
        case,
        "an array for a number",
        lambda: case.binding.launch(add_to, (1024,), items, items),
        "argument 2",
        "pass a number",
    )
    if case.is_own:
        floats = case.context.empty(1024, np.float32)
        expect_error(ga.ArgumentError, lambda: add_to(1024, ga.LocalMemory(64), 1), "argument 1")
        expect_error(ga.ArgumentError, lambda: add_to(1024, floats, 1), "float32", "astype")
        expect_error(ga.ArgumentError, lambda: add_to(1024, items[0].broadcast_to(1024), 1), "repeats")
    case.binding.launch(add_to, (1024,), items, np.int32(0))
    case.expect_equal(items, host)


@twin("kernel")
def refuses_inexact_number(case: Case) -> None:
    out = case.context.empty(5, np.int64)
    take = case.kernel(BASIC, "take_numbers")
    expect_error(ga.ArgumentError, lambda: take(1, out, 128, 0, 0, 0, 0), "argument 2", "int8 cannot hold")
    expect_error(ga.ArgumentError, lambda: take(1, out, 0, -1, 0, 0, 0), "argument 3")
    expect_error(ga.ArgumentError, lambda: take(1, out, 0, 0, 2.5, 0, 0), "argument 4")
    expect_error(ga.ArgumentError, lambda: take(1, out, 0, 0, 0, 1 << 63, 0), "argument 5")
    expect_error(ga.ArgumentError, lambda: take(1, out, 0, 0, 0, 0, (1 << 24) + 1), "argument 6")


@twin("kernel")
def sees_through_named_types(case: Case) -> None:
    context = case.context
    scale = case.kernel(shipped("named_types.cl"), "scale")
    items = context.array(of(np.float32, 1.5))
    scale(1, items, 3)
    case.expect_equal(items, of(np.float32, 4.5))
    expect_error(ga.ArgumentError, lambda: scale(1, context.empty(1, np.int32), 3), "argument 1")
    take_record = case.kernel(shipped("named_types.cl"), "take_record")
    too_small = np.zeros((), [("only", np.float64)])
    expect_error(ga.ArgumentError, lambda: take_record(1, context.empty(3, np.int64), too_small), "16 bytes")


@twin("kernel")
def refuses_bad_sizes(case: Case) -> None:
    items = case.context.empty(100, np.int32)
    add_to = case.kernel(BASIC, "add_to")
    expect_error(ga.ArgumentError, lambda: add_to(100, items, 1, local_size=64), "does not divide")
    expect_error(ga.ArgumentError, lambda: add_to(-1, items, 1), "global size")
    expect_error(ga.ArgumentError, lambda: add_to(100, items, 1, local_size=0), "local size")
    expect_error(ga.ArgumentError, lambda: add_to(1 << 20, items, 1, local_size=1 << 20), "too large")
    expect_error(ga.ArgumentError, lambda: add_to((10, 10), items, 1, local_size=5), "dimensions")
    whole = ga.LocalMemory(case.device.local_memory_bytes)
    expect_error(ga.ArgumentError, lambda: case.kernel(BASIC, "reverse")(1, items, 1, whole, whole), "local memory")
