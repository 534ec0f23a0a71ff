"""The adapter for gpuassay's own module."""

import dataclasses
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

import gpuassay
from gpuassay import _runtime as ga
from gpuassay.bindings.protocol import (
    EVERY_EXPORT,
    EVERY_LAYOUT,
    EVERY_PROMISE,
    Call,
    DeviceInfo,
    Dtype,
    Host,
    Local,
    NumPyLike,
    Operator,
    Order,
    Prepared,
    Sampling,
    Shape,
    Vector,
)

_FUNCTIONS = {"add": ga.add, "sub": ga.subtract, "mul": ga.multiply, "truediv": ga.divide}


def _argument(argument: Any) -> Any:
    if isinstance(argument, Vector):
        return argument.values
    return ga.LocalMemory(argument.nbytes) if isinstance(argument, Local) else argument


def _on(bound: Any, queue: ga.Queue | None) -> Any:
    return bound if queue is None else bound.on(queue)


def _sum_type(dtype: Dtype) -> Dtype:
    """Sums keep their items' type, in which a bool cannot count."""
    return np.dtype(np.int64) if dtype.kind == "b" else dtype


def _sum(array: ga.Array, axis: int | None = None) -> ga.Array:
    return ga.reduce(array, dtype=_sum_type(array.dtype), as_array=True, axis=axis)


def _cumulative_sum(array: ga.Array, axis: int | None = None) -> ga.Array:
    return ga.inclusive_scan(array, dtype=_sum_type(array.dtype), axis=axis)


class Native(NumPyLike):
    """gpuassay's own binding, which keeps every promise."""

    promises = EVERY_PROMISE
    exports = EVERY_EXPORT
    layouts = EVERY_LAYOUT
    documented = {
        "biuf": """upload copy astype truth number attributes text length load index slice new_axis assign fill empty
            reshape transpose broadcast_to add multiply !reshape/fortran !assign/mask !assign/scatter
            !astype/complex64 !*/complex_scalar !*/host_operand""",
        "iuf": "subtract divide negate sum/plain cumulative_sum/plain cumulative_sum/flattened",
    }

    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        # A cached binary would hide a compiler that has broken since.
        self.context = ga.Context(device.id, cache=False)
        self.scan_path = "automatic"

    @classmethod
    def library(cls) -> tuple[str, str]:
        return "gpuassay", os.path.dirname(gpuassay.__file__)

    @classmethod
    def version(cls) -> str:
        return gpuassay.__version__

    @classmethod
    def devices(cls, api: str | None = None) -> list[DeviceInfo]:
        fields = [field.name for field in dataclasses.fields(DeviceInfo)]
        return [DeviceInfo(**{name: getattr(device, name) for name in fields}) for device in ga.devices(api)]

    def function(self, name: str) -> Callable[..., Any]:
        own: dict[str, Callable[..., Any]] = {
            "broadcast_to": ga.Array.broadcast_to,
            "cumulative_sum": _cumulative_sum,
            "empty": self.context.empty,
            "stored": lambda a, host: a.get(host),
            "sum": _sum,
        }
        return own.get(name) or super().function(name)

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        return _sum_type(call.dtype) if call.name in ("sum", "cumulative_sum") else usual

    def exported(self, array: Any) -> Any:
        return array if self.context.device.shares_addresses else self.lacks(f"sharing arrays on {self.device.id}")

    def borrow(self, protocol: str, source: Any) -> Any:
        return getattr(self.context, f"from_{protocol}")(source)

    def side_stream(self) -> AbstractContextManager[int]:
        return nullcontext(self.context.queue.native_handle)

    def finish(self, queue: Any = None) -> None:
        (queue or self.context.queue).finish()

    def new_queue(self) -> Any:
        return self.context.new_queue()

    def follow(self, queue: Any) -> None:
        self.context.queue.wait_for(queue.record())

    def trim(self) -> None:
        self.context.trim()

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        return self.context.buffer(nbytes, placement)

    def buffer_from(self, host: Host) -> Any:
        return self.context.buffer(host)

    def slice(self, buffer: Any, start: int, stop: int | None) -> Any:
        return buffer[start:stop]

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        buffer.write(host, offset)

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        buffer.read_into(host, offset)

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        buffer[start:stop].fill(byte)

    def copy_bytes(self, to: Any, to_start: int, source: Any, start: int, nbytes: int, queue: Any = None) -> None:
        _on(to[to_start : to_start + nbytes], queue).copy_from(source[start : start + nbytes])

    def pinned(self, nbytes: int) -> Any:
        return self.context.pinned(nbytes)

    def write_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        _on(buffer, queue).write_async(pinned)

    def read_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        _on(buffer, queue).read_async(pinned)

    def upload(self, host: Host) -> Any:
        if host.dtype.kind == "c":
            self.lacks("complex numbers")
        return self.context.array(host)

    def empty(self, shape: Shape, dtype: Dtype) -> Any:
        return self.context.empty(shape, dtype)

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        return buffer.view(dtype, shape, order)

    def copy(self, array: Any, order: Order) -> Any:
        return array.copy(order)

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        if out is None:
            return getattr(operator, operation)(*operands)
        return _FUNCTIONS[operation](operands[0], operands[1], out)

    def elementwise(self, expression: str, operands: Mapping[str, Any], out: Any, preamble: str = "") -> None:
        ga.elementwise(expression, dict(operands), out, preamble=preamble)

    def scan(self, array: Any, op: Operator, exclusive: bool = False, out: Any = None, heads: Any = None) -> Any:
        scan = ga.exclusive_scan if exclusive else ga.inclusive_scan
        return scan(array, op.expression, op.identity, out, heads=heads, preamble=op.preamble, path=self.scan_path)

    def reduce(self, array: Any, op: Operator, dtype: Dtype | None = None) -> Any:
        return ga.reduce(array, op.expression, op.identity, dtype, op.preamble, self.scan_path, as_array=True)

    def build(self, text: str, flags: Sequence[str] = ()) -> Any:
        return self.context.program(text, flags=flags)

    def reload(self, text: str) -> Any:
        return self.context.load_program(self.context.program(text).binary)

    def write_symbol(self, program: Any, name: str, host: Host) -> None:
        program.write_symbol(name, host)

    def kernel(self, program: Any, name: str) -> Any:
        return program.kernel(name)

    def launch(self, kernel: Any, size: Shape, *arguments: Any, local: Shape | None = None, queue: Any = None) -> None:
        _on(kernel, queue)(size, *map(_argument, arguments), local_size=local)

    def prepare(self, kernel: Any, size: Shape, *arguments: Any) -> Prepared:
        prepared: Prepared = kernel.prepare(size, *map(_argument, arguments))
        return prepared

    def texture(self, data: Any, sampling: Sampling) -> Any:
        return self.context.texture(data, **dataclasses.asdict(sampling))
