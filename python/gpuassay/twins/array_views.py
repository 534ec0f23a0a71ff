"""Arrays: layouts, views and copies."""

from typing import Any

import numpy as np

import gpuassay as ga
from gpuassay.bindings.protocol import Host, Order
from gpuassay.harness import Case, Grid, expect, expect_error, twin
from gpuassay.twins.vocabulary import NUMBER_TYPES, SUM, changed, draw_matrices, expect_refusal, of, sums, with_overlap

ORDERS: dict[str, Order] = {"c": "C", "fortran": "F"}


def random_view(case: Case, array: Any, host: Host) -> tuple[Any, Host]:
    """The same view of a device array and of its host twin."""
    between = case.inputs.between
    if host.ndim == 0:
        return array, host
    axis = between(0, host.ndim - 1)
    extent = host.shape[axis]
    choice = between(0, 5)
    if choice == 1:
        axes = list(range(host.ndim))
        other = between(0, host.ndim - 1)
        axes[axis], axes[other] = other, axis
        return case.binding.transpose(array, tuple(axes)), host.transpose(axes)
    last: int | slice
    if choice == 0 and extent > 0:
        last = between(-extent, extent - 1)
    else:
        start, stop = (between(-extent - 2, extent + 2) if between(0, 2) == 0 else None for _ in range(2))
        last = slice(start, stop, (1, 1, 2, 3, -1, -2)[between(0, 5)])
    # With the ellipsis, NumPy gives a view even of a single element.
    key: Any = (*[slice(None)] * axis, last, ...)
    return case.binding.index(array, key), host[key]


def random_operation(case: Case, array: Any, host: Host) -> None:
    """Does one thing through a view, on the device and on the host."""
    binding = case.binding
    fresh = case.inputs.values(host.dtype, host.shape)
    choice = case.inputs.between(0, 4)
    if choice == 0:
        binding.set(array, fresh)
        host[...] = fresh
    elif choice == 1:
        binding.calculate("add", array, case.upload(fresh), out=array)
        host += fresh
    elif choice == 2:
        binding.scan(array, SUM, out=array)
        host[...] = sums(host)
    elif choice == 3 and host.ndim > 0:
        binding.assign(array, binding.index(array, np.s_[::-1]))
        host[...] = host[::-1].copy()
    else:
        binding.fill(array, host.dtype.type(9))
        host.fill(9)


@twin("array", Grid().quick(type=["uint8", "int32"], step=[-1, 2, -3]).full(type=NUMBER_TYPES, step=[-1, 2]))
def stepped_view(case: Case) -> None:
    host = case.inputs.values(case.dtype, 1001)
    key = np.s_[:: case.number("step")]
    case.expect_equal(case.binding.index(case.upload(host), key), host[key])


@twin("array", Grid().quick(host=ORDERS, device=ORDERS))
def memory_order(case: Case) -> None:
    host = case.inputs.values(np.int32, 12).reshape((3, 4), order=ORDERS[case.parameters["host"]])
    out = case.output(np.int32, (3, 4), ORDERS[case.parameters["device"]])
    case.binding.set(out.array, host)
    case.expect_equal(out, host)
    if not case.is_own:
        case.forgo_digest()
        return
    case.expect_equal(out.array[1], host[1])
    case.expect_equal(out.array.copy("F"), host)


@twin("array")
def strided_host(case: Case) -> None:
    view = case.inputs.values(np.int32, (6, 8))[::-2, 1::2]
    case.expect_equal(case.upload(view), view)


@twin("array")
def struct_view(case: Case) -> None:
    host = draw_matrices(case.inputs, 100)
    case.expect_equal(case.binding.index(case.upload(host), np.s_[::-3]), host[::-3])


@twin("array")
def many_axes(case: Case) -> None:
    host = case.inputs.values(np.int32, (2, 3, 2, 3, 2, 3, 2))
    axes = (5, 3, 1, 6, 0, 2, 4)
    case.expect_equal(case.binding.transpose(case.upload(host), axes), host.transpose(axes))


@twin(
    "array",
    Grid()
    .quick(type=["int32"], axes=["xyz", "zxy"])
    .full(type=["uint8", "int32", "int64"], axes=["xyz", "xzy", "yzx", "zxy", "zyx"])
    .needs(8 << 20),
)
def long_axes(case: Case) -> None:
    axes = tuple(map("xyz".index, case.parameters["axes"]))
    host = case.inputs.values(case.dtype, (2, 67, 2102))
    view = case.context.array(host)[:, ::-1, 1:].transpose(axes)
    other = case.inputs.values(case.dtype, view.shape)
    out = case.output(case.dtype, view.shape)
    out.array.set(other)
    ga.subtract(view, out.array, out.array)
    case.expect_equal(out, host[:, ::-1, 1:].transpose(axes) - other)


PERMUTED = {
    "forwards": ((500, 251), (1, 0)),
    "transposed": ((262, 259), (1, 0)),
    "planes": ((22002, 3), (1, 0)),
    "channels": ((4, 22001), (1, 0)),
    "five_axes": ((8, 5, 33, 6, 11), (3, 0, 4, 2, 1)),
    "same": ((262, 259), (0, 1)),
}


@twin(
    "array",
    Grid()
    .quick(type=["uint8"], layout=["forwards", "planes"])
    .quick(type=["int32"], layout=["five_axes"])
    .full(type=["uint8", "uint16", "int32", "int64"], layout=[*PERMUTED])
    .needs(4 << 20),
)
def permuted_copy(case: Case) -> None:
    shape, axes = PERMUTED[case.parameters["layout"]]
    host = case.inputs.values(case.dtype, shape)
    part = np.s_[1:, :: 1 if case.parameters["layout"] == "forwards" else -1]
    view = case.context.array(host)[part].transpose(axes)
    out = case.output(case.dtype, view.shape)
    out.array[...] = view
    case.expect_equal(out, host[part].transpose(axes))


@twin("array")
def reshape(case: Case) -> None:
    host = case.inputs.values(np.int32, (4, 6))
    transposed = case.binding.transpose(case.upload(host), (1, 0))
    case.expect_equal(case.binding.reshape(transposed, (2, 12)), host.T.reshape(2, 12))


@twin("array")
def empty(case: Case) -> None:
    binding = case.binding
    nothing = np.zeros((3, 0, 2), np.int32)
    array = case.upload(nothing)
    binding.fill(array, np.int32(1))
    case.expect_equal(binding.calculate("add", array, array), nothing)
    case.expect_equal(binding.index(array, np.s_[::-1, :, 1]), np.zeros((3, 0), np.int32))
    case.expect_equal(binding.scan(binding.reshape(array, (0,)), SUM), nothing.reshape(0))
    if case.is_own:
        expect((ga.inclusive_scan(array).shape, case.context.memory.peak_bytes), (nothing.shape, 0))


@twin("array")
def no_axes(case: Case) -> None:
    number = case.binding.index(case.upload(of(np.int32, 5, 21, 7)), 1)
    total = case.download(case.binding.calculate("add", number, number))
    expect((total.shape, total.dtype, total.item()), ((), np.int32, 42))


@twin("array", Grid().quick(type=["int8", "float32", "float64"]).full(type=NUMBER_TYPES))
def fill(case: Case) -> None:
    host = case.inputs.values(case.dtype, 1001)
    array = case.upload(host)
    value = case.dtype.type(-2.5 if case.dtype.kind == "f" else 1)
    case.binding.fill(case.binding.index(array, np.s_[1:-1]), value)
    case.expect_equal(array, changed(host, np.s_[1:-1], value))


@twin("array", Grid().quick(shift=[-1, 1], step=[1, 2]))
@with_overlap
def overlapping_assignment(case: Case) -> None:
    host = case.inputs.values(np.int32, 5000)
    array = case.upload(host)
    step = case.number("step")
    shift = case.number("shift") * step
    source, to = np.s_[2:4000:step], np.s_[2 + shift : 4000 + shift : step]
    case.binding.assign(case.binding.index(array, to), case.binding.index(array, source))
    case.expect_equal(array, changed(host, to, host[source]))


@twin(
    "array", Grid().quick(type=["uint32"], chains=[25]).full(type=["uint8", "uint16", "uint32", "uint64"], chains=[300])
)
@with_overlap
def random_chains(case: Case) -> None:
    for chain in range(case.number("chains")):
        shape = tuple(case.inputs.between(1, 6) for _ in range(case.inputs.between(1, 4)))
        host = case.inputs.values(case.dtype, shape)
        whole = case.output(case.dtype, shape, "F" if chain % 2 else "C")
        case.binding.set(whole.array, host)
        view, host_view = whole.array, host
        for _ in range(4):
            view, host_view = random_view(case, view, host_view)
            case.expect_equal(view, host_view)
            random_operation(case, view, host_view)
            case.expect_equal(whole, host)


@twin("array")
def bad_shapes(case: Case) -> None:
    int32 = np.dtype(np.int32)
    host = case.inputs.values(int32, (3, 4))
    array = case.upload(host)
    if "argument checks" in case.binding.promises:
        expect_refusal(case, "negative extents", lambda: case.binding.empty((-1, -1), int32), "(-1, -1)", "negative")
        expect_refusal(case, "a shape that overflows", lambda: case.binding.empty((2**32, 2**32), int32), "too many")
    expect_refusal(case, "an index past the end", lambda: case.binding.index(array, 3), "index 3")
    expect_refusal(case, "a step of zero", lambda: case.binding.index(array, np.s_[::0]))
    expect_refusal(case, "an index too many", lambda: case.binding.index(array, np.s_[:, :, :]), "too many indices")
    expect_refusal(case, "another size", lambda: case.binding.reshape(array, (5, 2)))
    if case.is_own:
        expect_error(ga.ArgumentError, lambda: array.transpose((0, 0)))
        expect_error(ga.ArgumentError, lambda: array + array.T, "(3, 4)", "(4, 3)")
        expect_error(ga.ArgumentError, lambda: array.set(np.zeros((3, 4), np.float32)), "float32")
        expect_error(ga.ArgumentError, lambda: array[0].broadcast_to((2, 4)).fill(1), "repeats")
        expect_error(ga.ArgumentError, lambda: array.buffer.view(int32, 12, offset=4), "does not fit")
        expect_error(ga.ArgumentError, lambda: array.buffer.view(int32, 2, offset=1), "aligned")
    case.expect_equal(array, host)
