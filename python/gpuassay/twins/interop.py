"""Arrays that pass between libraries, over DLPack and the CUDA array interface.

`export` hands the binding's arrays to a consumer that does just what the standards say. `import` hands the binding
those of every installed library, once that consumer has found them right. So each failure is the binding's own.
"""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from gpuassay import bindings, dlpack
from gpuassay.bindings import Binding, Call, DeviceInfo, cuda_driver
from gpuassay.bindings.protocol import Host, Shape
from gpuassay.bindings.refusals import may_refuse
from gpuassay.bindings.strided import Strided
from gpuassay.errors import Unsupported
from gpuassay.harness import Case, Grid, MiB, twin
from gpuassay.harness.expect import compare_exactly, poisoned
from gpuassay.operators import operands
from gpuassay.operators.entry import Domain, Entry

PROTOCOLS = ["dlpack", "cuda_array_interface"]
# Every library must take these. It may refuse other dtypes and layouts, and old or read-only interfaces.
REQUIRED = ["int8", "float32", "int64", "lifetime", "stream_order"]
DTYPES = ["bool", "uint16", "float16", "complex64"]
LAYOUTS = ["fortran", "permuted", "offset", "steps", "reversed", "broadcast", "empty", "0d"]
CHECKS = [*REQUIRED, *DTYPES, *LAYOUTS]
_ONLY_OPENCL = ("pyopencl", "tinygrad", "boost-compute")
PRODUCERS = ["itself", "numpy", *(name for name in bindings.names() if name not in _ONLY_OPENCL)]

COUNT = 1 << 14
SHORTEST_DELAY = 0.25
NON_BLOCKING = 1


class Standard(Binding):
    """The consumer that does what the standards say, on a stream that waits for no other by itself."""

    promises = frozenset({"interface's owner", "interface's stream"})

    def __init__(self, device: DeviceInfo, stream: int | None) -> None:
        super().__init__(device)
        self._stream = stream

    def borrow(self, protocol: str, source: Any) -> Any:
        if protocol == "dlpack":
            return Strided.of_capsule(dlpack.ask(source, self._stream))
        said = source.__cuda_array_interface__
        if said.get("stream") is not None:
            cuda_driver.call("cuStreamSynchronize", said["stream"])
        return Strided(said["data"][0], tuple(said["shape"]), said.get("strides"), np.dtype(said["typestr"]), source)

    def download(self, array: Any) -> Host:
        host: Host = array.read(self._stream)
        return host


class NumPy(Binding):
    """A producer that is always there on the host."""

    exports = frozenset({"dlpack"})

    def upload(self, host: Host) -> Any:
        return host.copy()

    def index(self, array: Any, key: Any) -> Any:
        return array[key]

    def transpose(self, array: Any, axes: Shape) -> Any:
        return array.transpose(axes)

    def finish(self, queue: Any = None) -> None:
        pass


class OnlyInterface:
    """Hides all of an array but the CUDA array interface, so that a consumer cannot choose another way."""

    def __init__(self, array: Any) -> None:
        self._array = array

    @property
    def __cuda_array_interface__(self) -> Any:
        return self._array.__cuda_array_interface__


@contextmanager
def standard_consumer(device: DeviceInfo) -> Iterator[Standard]:
    """It shares the primary context, as every library here does."""
    if not device.id.startswith("cuda"):
        yield Standard(device, None)
        return
    cuda_driver.call("cuCtxPushCurrent_v2", cuda_driver.ask("cuDevicePrimaryCtxRetain", cuda_driver.ordinal(device)))
    stream = cuda_driver.ask("cuStreamCreate", NON_BLOCKING)
    try:
        yield Standard(device, stream)
    finally:
        cuda_driver.call("cuStreamDestroy_v2", stream)
        cuda_driver.ask("cuCtxPopCurrent_v2")
        cuda_driver.call("cuDevicePrimaryCtxRelease_v2", cuda_driver.ordinal(device))


def is_plain(protocol: str, source: Any) -> bool:
    """Whether it is neither read-only nor of an old version of the interface. One that cannot be exported is plain."""
    if protocol != "dlpack":
        said = source.__cuda_array_interface__
        return bool(said["version"] >= 3 and not said["data"][1])
    with suppress(Exception):
        return not dlpack.is_read_only(dlpack.ask(source, None))
    return True


def hand_over(case: Case, producer: Binding, consumer: Binding, array: Any) -> Any:
    """The consumer's array on the producer's memory."""
    protocol, source = case.parameters["protocol"], producer.exported(array)
    if protocol != "dlpack":
        source = OnlyInterface(source)
    try:
        return consumer.borrow(protocol, source)
    except Exception as error:
        if isinstance(error, Unsupported) or (is_plain(protocol, source) and case.parameters["check"] in REQUIRED):
            raise
        raise Unsupported(f"it is refused: {type(error).__name__}: {error}") from None


def check_values(case: Case, producer: Binding, consumer: Binding) -> None:
    """The consumer sees the producer's dtype, shape and elements."""
    check = case.parameters["check"]
    dtype, layout = ("float32", check) if check in LAYOUTS else (check, "c_order")
    entry = Entry("indexing", "", "", "a", domain=Domain(width=1), shape=(COUNT,) if check == "int8" else None)
    operand = operands.lay_out(entry, operands.draw(case.inputs, entry, np.dtype(dtype), layout, COUNT), layout)["a"]
    if check in LAYOUTS:
        is_declared = layout in producer.layouts
    else:
        is_declared = check in REQUIRED or producer.declares(Call("upload", "plain", np.dtype(dtype), layout))
    with may_refuse(producer, f"an array for {check}", is_declared):
        array = operand.on_device(producer, producer.upload(operand.base))
    producer.finish()
    compare_exactly(consumer.download(hand_over(case, producer, consumer, array)), operand.on_host(operand.base))


def check_lifetime(case: Case, producer: Binding, consumer: Binding) -> None:
    """The memory stays the consumer's when the producer's array has gone, and others of its size have come."""
    if case.parameters["protocol"] != "dlpack" and "interface's owner" not in consumer.promises:
        consumer.lacks("keeping the owner of an interface alive")
    host = case.inputs.values(np.int8, COUNT)
    array = producer.upload(host)
    producer.finish()
    borrowed = hand_over(case, producer, consumer, array)
    del array
    gc.collect()
    others = [producer.upload(poisoned(host.shape, host.dtype)) for _ in range(16)]
    producer.finish()
    compare_exactly(consumer.download(borrowed), host)
    others.clear()


def check_stream_order(case: Case, producer: Binding, consumer: Binding) -> None:
    """The consumer reads after the producer's work, which is held back for far longer than the exchange takes."""
    case.require(
        case.device.id.startswith("cuda") and not isinstance(consumer, type(producer)), "two libraries' streams"
    )
    uses_interface = case.parameters["protocol"] != "dlpack"
    if uses_interface and "interface's stream" not in consumer.promises:
        consumer.lacks("waiting for the stream of an interface")
    with ExitStack() as streams:
        stream = streams.enter_context(producer.side_stream())
        with suppress(Unsupported):
            streams.enter_context(consumer.side_stream())
        seconds = 0.0
        # The first two rounds load kernels and fill pools, which may wait for the whole device.
        for is_held in (False, False, True):
            host = case.inputs.values(np.float32, COUNT)
            array = producer.upload(host)
            if uses_interface and array.__cuda_array_interface__["version"] < 3:
                producer.lacks("version 3 of the interface, which is the first to have streams")
            producer.finish()
            producer.delay(stream, max(SHORTEST_DELAY, 10 * seconds) if is_held else 0)
            start = time.perf_counter()
            doubled = array + array
            if not is_held:
                producer.finish()
            actual = consumer.download(hand_over(case, producer, consumer, doubled))
            seconds = time.perf_counter() - start
            producer.finish()
            compare_exactly(actual, host + host)
            # Freeing may wait for the whole device too, so it must not happen while the stream is held.
            del array, doubled


def exchange(case: Case, producer: Binding, consumer: Binding) -> None:
    """Runs the case's check."""
    protocol = case.parameters["protocol"]
    if protocol not in producer.exports or not case.device.id.startswith(
        ("cuda", "host")[: 1 + (protocol == "dlpack")]
    ):
        producer.lacks(f"its arrays through {protocol} on {case.device.id}")
    checks: dict[str, Callable[..., None]] = {"lifetime": check_lifetime, "stream_order": check_stream_order}
    checks.get(case.parameters["check"], check_values)(case, producer, consumer)


def open_producer(case: Case) -> Binding:
    """Raises an error if it is not installed, or lacks the device."""
    name = case.parameters["producer"]
    if name == "itself":
        return case.binding
    case.require(case.device.id.startswith("host" if name == "numpy" else ("cuda", "host")), f"arrays of {name}")
    adapter = NumPy if name == "numpy" else bindings.load(name)
    has_device = case.device.id in {one.id for one in adapter.own_devices()} or case.device.id.startswith("cuda")
    case.require(has_device or name == "numpy", f"arrays of {name}")
    return adapter(case.device)


@twin("interop", Grid(layer="binding").quick(protocol=PROTOCOLS, check=CHECKS).needs(MiB))
def export(case: Case) -> None:
    with standard_consumer(case.device) as standard:
        exchange(case, case.binding, standard)


@twin("interop", Grid(layer="binding").quick(producer=PRODUCERS, protocol=PROTOCOLS, check=CHECKS).needs(MiB))
def import_(case: Case) -> None:
    producer = None
    try:
        producer = open_producer(case)
        with standard_consumer(case.device) as standard:
            exchange(case, producer, standard)
    except Exception as error:
        is_lack = isinstance(error, Unsupported)
        reason = str(error) if is_lack else f"the producer fails by itself: {type(error).__name__}: {error}"
    else:
        try:
            exchange(case, producer, case.binding)
            reason = ""
        except Unsupported as error:
            reason = str(error)
    # Its pool must be emptied after the error's frames have let go of its arrays, or that would count as a leak.
    if producer is not None:
        producer.finish()
        producer.trim()
    if reason:
        raise Unsupported(reason)
