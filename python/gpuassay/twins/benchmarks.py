"""The benchmarks that make sense through any binding, with the names and data of the C++ ones."""

import math
import operator
import random
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import gpuassay as ga
from gpuassay.bindings import Operator, Sampling
from gpuassay.bindings.protocol import Host
from gpuassay.bindings.source import shipped
from gpuassay.harness import Benchmark, Grid, arrays, benchmark
from gpuassay.harness.expect import POISON
from gpuassay.twins.vocabulary import OWN_PATH, SUM, of, sums

HOST_MEMORY = ["pageable", "page_locked"]
TRANSFERS = Grid().quick(memory=HOST_MEMORY, n=[1 << 26]).full(memory=HOST_MEMORY, n=[1 << 30]).needs(arrays(2))
FLOATS = Grid().full(type=["float32"], n=[1 << 24, 1 << 28])
INTEGERS = OWN_PATH.full(type=["int32"], n=[1 << 24, 1 << 28]).needs(arrays(2))


@benchmark("memory", Grid().quick(n=[1 << 26]).full(n=[1 << 30]).needs(arrays(2)))
def copy(case: Benchmark) -> None:
    host = case.inputs.bytes(case.size)
    to = case.output(np.uint8, case.size)
    case.measure_into(to, host, 2 * host.nbytes, case.copying(host, to), traffic="copy")


@benchmark("memory", Grid().full(n=[1 << 26, 1 << 30]).needs(arrays(2)))
def fill(case: Benchmark) -> None:
    buffer = case.binding.buffer(case.size)
    case.measure(
        case.size,
        run=lambda: case.binding.fill_bytes(buffer, 0, case.size, 7),
        verify=lambda: case.expect_bytes(buffer, np.full(case.size, 7, np.uint8)),
        spoil=lambda: case.binding.fill_bytes(buffer, 0, case.size, POISON),
        traffic="write",
    )


def host_side(case: Benchmark) -> tuple[Any, bool]:
    """The host's end of a transfer, and whether it is page-locked. A transfer's bytes are counted once."""
    is_pinned = case.parameters["memory"] == "page_locked"
    return case.binding.pinned(case.size) if is_pinned else np.empty(case.size, np.uint8), is_pinned


@benchmark("memory", TRANSFERS)
def upload(case: Benchmark) -> None:
    binding = case.binding
    host = case.inputs.bytes(case.size)
    source, is_pinned = host_side(case)
    np.frombuffer(source, np.uint8)[:] = host
    buffer = binding.buffer(case.size)
    case.measure(
        case.size,
        run=lambda: binding.write_async(buffer, source) if is_pinned else binding.write(buffer, source),
        verify=lambda: case.expect_bytes(buffer, host),
        spoil=lambda: binding.fill_bytes(buffer, 0, case.size, POISON),
        traffic="upload",
    )


@benchmark("memory", TRANSFERS)
def download(case: Benchmark) -> None:
    binding = case.binding
    host = case.inputs.bytes(case.size)
    buffer = binding.buffer_from(host)
    to, is_pinned = host_side(case)
    case.measure(
        case.size,
        run=lambda: binding.read_async(buffer, to) if is_pinned else binding.read(buffer, to),
        verify=lambda: case.expect_equal(np.frombuffer(to, np.uint8), host),
        spoil=lambda: np.frombuffer(to, np.uint8).fill(POISON),
        traffic="download",
    )


@benchmark("memory", Grid().full(**{"from": ["pool", "driver"]}, mode=["hot"], n=[1 << 24]).needs(arrays(2)))
def allocate(case: Benchmark) -> None:
    """One allocation and its release. A binding without a pool goes to the driver either way."""
    binding = case.binding
    host = case.inputs.bytes(case.size)
    from_driver = case.parameters["from"] == "driver"
    latest: list[Any] = []

    def run() -> None:
        latest.clear()
        if from_driver:
            binding.trim()
        latest.append(binding.buffer(host.size))

    def verify() -> None:
        binding.write(latest[0], host)
        case.expect_bytes(latest[0], host)

    case.measure(0, run, verify)


@benchmark("memory", Grid().full(mode=["hot"], n=[4096]).needs(arrays(3)))
def small_copy(case: Benchmark) -> None:
    """What a new array with a copy of a little host data costs the host."""
    host = case.inputs.bytes(case.size)
    array = None

    def run() -> None:
        nonlocal array
        array = case.binding.upload(host)

    case.measure(0, run, lambda: case.expect_equal(array, host))


def measure_result(case: Benchmark, work: Callable[[], Any], expected: Host, read: int = 1) -> None:
    """Times work that reads so many arrays and makes a new one."""
    latest: list[Any] = []

    def run() -> None:
        latest.clear()
        latest.append(work())

    case.measure((read + 1) * expected.nbytes, run, lambda: case.expect_equal(latest[0], expected))


def draw_operands(case: Benchmark) -> tuple[Any, Any, Any]:
    """Two arrays, and a - 3 * b + (-a). Whole numbers make each step exact, however they are ordered or fused."""
    a = case.upload(case.inputs.integers(case.dtype, case.size, -1000, 1000))
    host_b = case.inputs.integers(case.dtype, case.size, 1, 1000)
    return a, case.upload(host_b), np.multiply(host_b, -3, dtype=np.float32)


@benchmark("array", FLOATS.needs(arrays(3)))
def fused(case: Benchmark) -> None:
    a, b, expected = draw_operands(case)
    out = case.output(case.dtype, case.size)
    case.measure_into(
        out,
        expected,
        3 * expected.nbytes,
        lambda: case.binding.elementwise("a - 3 * b + (-a)", {"a": a, "b": b}, out.array),
    )


@benchmark("array", FLOATS.needs(arrays(5)))
def operators(case: Benchmark) -> None:
    """The same expression as people write it, with a kernel for each operator. It counts the same bytes."""
    a, b, expected = draw_operands(case)
    case.binding.calculate("neg", a)
    measure_result(case, lambda: a - 3 * b + (-a), expected, read=2)


def draw_matrix(case: Benchmark) -> tuple[Any, Host]:
    """The largest square of random floats that the size allows, on the device and on the host."""
    case.require("steps" in case.binding.layouts and case.binding.is_mutable, "work on views with any strides")
    host = case.inputs.values(case.dtype, (math.isqrt(case.size),) * 2)
    return case.upload(host), host


def measure_copy(case: Benchmark, view: Any, expected: Host) -> None:
    out = case.binding.empty(expected.shape, expected.dtype)
    store = partial(operator.setitem, out, ...)
    spoil = partial(store, 9 if expected.dtype.names is None else case.upload(np.zeros(1, expected.dtype)))
    case.measure(2 * expected.nbytes, partial(store, view), lambda: case.expect_equal(out, expected), spoil)


@benchmark("array", FLOATS.needs(arrays(2)))
def shifted_add(case: Benchmark) -> None:
    x, host = draw_matrix(case)
    shifted = x.reshape((1, host.size))[:, 1:]
    measure_result(case, lambda: shifted + 1, host.reshape(1, -1)[:, 1:] + np.float32(1))


@benchmark("array", FLOATS.needs(arrays(2)))
def add_row(case: Benchmark) -> None:
    x, host = draw_matrix(case)
    measure_result(case, partial(operator.add, x, x[0]), host + host[0])


@benchmark("array", FLOATS.needs(arrays(2)))
def add_column(case: Benchmark) -> None:
    x, host = draw_matrix(case)
    measure_result(case, partial(operator.add, x, case.binding.transpose(x[:1], (1, 0))), host + host[:1].T)


@benchmark("array", FLOATS.needs(arrays(3)))
def add_transposed(case: Benchmark) -> None:
    x, host = draw_matrix(case)
    other = case.binding.transpose(case.upload(host), (1, 0))
    measure_result(case, partial(operator.add, x, other), host + host.T, read=2)


@benchmark("array", FLOATS.needs(arrays(2)))
def copy_reversed(case: Benchmark) -> None:
    x, host = draw_matrix(case)
    line, expected = x.reshape((1, host.size)), host.reshape(1, -1)[:, ::-1]
    if "reversed" in case.binding.layouts:
        measure_copy(case, line[:, ::-1], expected)
    else:
        measure_result(case, partial(case.binding.function("flip"), line, axis=1), expected)


@benchmark("array", FLOATS.needs(arrays(2)))
def copy_interior(case: Benchmark) -> None:
    x, host = draw_matrix(case)
    measure_copy(case, x[1:-1, 1:-1], host[1:-1, 1:-1])


@benchmark("array", FLOATS.needs(arrays(2)))
def copy_transposed(case: Benchmark) -> None:
    x, host = draw_matrix(case)
    measure_copy(case, case.binding.transpose(x, (1, 0)), host.T)


@benchmark("array", Grid().full(mode=["hot"], type=["float32"], n=[1024]).needs(arrays(4)))
def add(case: Benchmark) -> None:
    """What one small operation costs the host, with no adapter in between."""
    host = case.inputs.values(case.dtype, case.size)
    x = case.upload(host)
    total = case.binding.calculate("add", x, x)

    def run() -> None:
        nonlocal total
        total = x + x

    case.measure(0, run, lambda: case.expect_equal(total, host + host))


def measure_sum(case: Benchmark, shift: int = 0) -> None:
    """The input starts `shift` elements into its allocation."""
    host = case.inputs.integers(case.dtype, case.size, -9, 9)
    array = case.binding.index(case.upload(np.pad(host, (shift, 0))), np.s_[shift:]) if shift else case.upload(host)
    out = case.output(case.dtype, case.size)
    case.measure_into(out, sums(host), 2 * host.nbytes, lambda: case.binding.scan(array, SUM, out=out.array))


@benchmark(
    "scan",
    OWN_PATH.quick(type=["int32"], n=[1 << 16, 1 << 20, 1 << 24])
    .full(type=["int32"], n=[*(1 << power for power in range(10, 31, 2)), (1 << 28) - 5])
    .full(type=["float32"], n=[1 << 24, 1 << 28])
    .full(type=["int64", "float64"], n=[1 << 27])
    .full(type=["uint8", "uint16"], n=[1 << 28])
    .needs(arrays(2)),
)
def inclusive_sum(case: Benchmark) -> None:
    measure_sum(case)


@benchmark("scan", OWN_PATH.full(mode=["hot"], type=["int32"], n=[1 << 16, 1 << 20]).needs(arrays(2)))
def repeated_sum(case: Benchmark) -> None:
    measure_sum(case)


@benchmark("scan", OWN_PATH.full(type=["float32"], n=[1 << 28]).needs(arrays(2)))
def same_bits_sum(case: Benchmark) -> None:
    case.require(case.is_own, "a scan with the same bits in every run")
    measure_sum(case)


@benchmark("scan", INTEGERS.needs(arrays(3)))
def segmented_sum(case: Benchmark) -> None:
    host = case.inputs.integers(case.dtype, case.size, -9, 9)
    flags = np.zeros(case.size, np.uint8)
    flags[::1000] = 1
    array, heads = case.upload(host), case.upload(flags)
    out = case.output(case.dtype, case.size)
    expected = np.pad(host, (0, -case.size % 1000)).reshape(-1, 1000).cumsum(1, case.dtype).ravel()[: case.size]
    case.measure_into(
        out, expected, 2 * host.nbytes + case.size, lambda: case.binding.scan(array, SUM, False, out.array, heads)
    )


@benchmark("scan", INTEGERS)
def shifted_sum(case: Benchmark) -> None:
    measure_sum(case, shift=1)


@benchmark("scan", INTEGERS)
def reversed_sum(case: Benchmark) -> None:
    case.require("reversed" in case.binding.layouts, "reversed views")
    host = case.inputs.integers(case.dtype, case.size, -9, 9)
    array = case.binding.index(case.upload(host), np.s_[::-1])
    out = case.output(case.dtype, case.size)
    case.measure_into(out, sums(host[::-1]), 2 * host.nbytes, lambda: case.binding.scan(array, SUM, out=out.array))


@benchmark("scan", INTEGERS)
def portable_sum(case: Benchmark) -> None:
    case.session.native.scan_path = "portable"
    measure_sum(case)


@benchmark("scan", INTEGERS)
def inclusive_xor(case: Benchmark) -> None:
    host = case.inputs.values(case.dtype, case.size)
    array = case.upload(host)
    out = case.output(case.dtype, case.size)
    expected, xor = np.bitwise_xor.accumulate(host), Operator("a ^ b")
    case.measure_into(out, expected, 2 * host.nbytes, lambda: case.binding.scan(array, xor, out=out.array))


@benchmark("reduce", INTEGERS)
def sum_(case: Benchmark) -> None:
    host = case.inputs.integers(case.dtype, case.size, -9, 9)
    array = case.upload(host)
    total = None

    def run() -> None:
        nonlocal total
        total = case.binding.reduce(array, SUM)

    case.measure(host.nbytes, run, lambda: case.expect_equal(total, host.sum(dtype=case.dtype)))


@benchmark("texture", Grid().full(filter=["nearest", "linear"], type=["float32"], n=[1 << 24]).needs(arrays(3)))
def sample(case: Benchmark) -> None:
    """Halfway between two texels, a filter's weights are exact at any precision."""
    width = min(case.size, 4096)
    host = case.inputs.integers(case.dtype, (case.size // width, width), 0, 255)
    texture = case.binding.texture(host, Sampling(filter=case.parameters["filter"]))
    out = case.output(case.dtype, host.shape)
    shift = np.float32(0.5 if case.parameters["filter"] == "linear" else 0)
    expected = host + shift * np.diff(host, append=host[:, -1:])
    kernel = case.kernel(shipped("sample.cl"), "sample")
    size = host.shape[::-1]
    case.measure_into(
        out, expected, 2 * host.nbytes, lambda: case.binding.launch(kernel, size, out.array, shift, texture)
    )


@benchmark("kernel", Grid().full(mode=["single", "hot"]))
def launch(case: Benchmark) -> None:
    """A single launch is waited for, and hot ones follow each other."""
    counter = case.upload(of(np.uint32, 0))
    count = case.kernel(shipped("count.cl"), "count")
    launches = 0

    def run() -> None:
        nonlocal launches
        case.binding.launch(count, (1,), counter)
        launches += 1

    case.measure(0, run, lambda: case.expect_equal(counter, of(np.uint32, launches)))


@benchmark("program", Grid().full(cache=["cold", "cached"]))
def build(case: Benchmark) -> None:
    """From source to a first result, since some drivers compile only at the launch."""
    # Not from the seed: a driver's own cache would remember an earlier run.
    step = random.SystemRandom().getrandbits(31)
    total = 0
    with TemporaryDirectory() as folder:
        # The twins' own context has no cache.
        cached = ga.Context(case.context.device, cache_dir=folder) if case.is_own else None
        counter = (cached.array if cached else case.upload)(of(np.uint32, 0))

        def run() -> None:
            nonlocal step, total
            step += case.parameters["cache"] == "cold"
            program = (cached.program if cached else case.binding.build)(shipped("count.cl"), flags=[f"-DSTEP={step}u"])
            case.binding.launch(case.binding.kernel(program, "count"), (1,), counter)
            case.download(counter)
            total += step

        case.measure(0, run, lambda: case.expect_equal(counter, of(np.uint32, total % 2**32)))
