"""The adapter for a program in any language."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from gpuassay.bindings import cuda_driver, opencl_driver
from gpuassay.bindings.protocol import Binding, Call, DeviceInfo, Dtype, Host, Operator, Order, Shape
from gpuassay.bindings.remote.arrays import BINARY_OPERATORS, OTHER_OPERATORS, Library
from gpuassay.bindings.remote.connection import PROTOCOL, Message, introduce
from gpuassay.errors import BadProgram

_APIS = ("host", "opencl", "cuda")
_DECLARATIONS = ("documented", "layouts", "promises", "is_mutable", "can_trim")
_KEYS = ("protocol", "api", "version", "functions", "own_types", *_DECLARATIONS)
_BYTE = np.dtype(np.uint8)


class Program(Binding):
    """`adapter_for` makes a subclass with what a program says of itself. Each instance is a run of that program."""

    has_own_process = True
    has_scripts = False

    path: ClassVar[Path]
    hello: ClassVar[Message]

    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        self._library = Library(self.path, type(self).__name__, self.hello["functions"])
        if self.api == "opencl":
            place = opencl_driver.position(device)._asdict()
        else:
            place = {"device": cuda_driver.ordinal(device)}
        self._library.ask("open", id=device.id, name=device.name, **place)

    @classmethod
    def version(cls) -> str:
        return str(cls.hello.get("version", ""))

    @classmethod
    def library(cls) -> tuple[str, str]:
        return cls.__name__, str(cls.path)

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        return None if call.is_among(self.hello.get("own_types", "")) else usual

    def function(self, name: str) -> Callable[..., Any]:
        library = self._library
        if name == "assigned" and library.has(name):
            return library.assigned
        if library.has(name):
            return partial(library.call, name)
        derived: dict[str, Callable[..., Any]] = {"dtype": str, "size": lambda a: a.size}
        if library.has("assigned"):
            derived["filled"] = lambda a, value: library.assigned(a, ..., value)
        return derived.get(name) or self.lacks(name)

    def finish(self, queue: Any = None) -> None:
        self._library.ask("finish", trim=False)

    def trim(self) -> None:
        self._library.ask("finish", trim=True)

    def upload(self, host: Host) -> Any:
        return self._library.upload(host)

    def download(self, array: Any) -> Host:
        return self._library.download(array)

    def empty(self, shape: Shape, dtype: Dtype) -> Any:
        if dtype.names is not None:
            self.lacks("structs")
        return self.function("empty")(shape, dtype=dtype)

    def index(self, array: Any, key: Any) -> Any:
        return array[key]

    def transpose(self, array: Any, axes: Shape) -> Any:
        return self.function("permute_dims")(array, axes)

    def reshape(self, array: Any, shape: Shape) -> Any:
        return self.function("reshape")(array, shape)

    def astype(self, array: Any, dtype: Dtype) -> Any:
        return self.function("astype")(array, np.dtype(dtype))

    def assign(self, to: Any, source: Any) -> None:
        self._require_mutable()
        to[...] = source

    def set(self, array: Any, host: Host) -> None:
        self.assign(array, self.upload(host))

    def fill(self, array: Any, value: Any) -> None:
        self._require_mutable()
        self.function("filled")(array, value.item())

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        function = self.function((BINARY_OPERATORS | OTHER_OPERATORS)[operation])
        dtypes = {operand.dtype for operand in operands if hasattr(operand, "dtype")}
        if len(dtypes) > 1 or dtypes == {np.dtype(bool)} or (operation == "truediv" and dtypes.pop().kind != "f"):
            self.lacks("NumPy's promotions; `operators` checks its own")
        if out is None:
            return function(*operands)
        self._require_mutable()
        return function(*operands, out=out)

    def scan(self, array: Any, op: Operator, exclusive: bool = False, out: Any = None, heads: Any = None) -> Any:
        if heads is not None:
            self.lacks("segmented scans")
        return self.function("scan")(array, *self._spelt(op), exclusive=exclusive, out=out)

    def reduce(self, array: Any, op: Operator, dtype: Dtype | None = None) -> Any:
        return self.function("reduce")(array, *self._spelt(op), dtype=dtype or array.dtype)

    def _spelt(self, op: Operator) -> tuple[str, int]:
        if op.preamble or not re.fullmatch(r"-?\d+", op.identity):
            self.lacks("operators that are more than an expression and a whole number")
        return op.expression, int(op.identity)

    def _require_mutable(self) -> None:
        if not self.is_mutable:
            self.lacks("changing its arrays")

    # A buffer is an array of bytes.

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        self._require_mutable()
        return self.empty((nbytes,), _BYTE) if placement == "device" else self.lacks("buffers on the host")

    def buffer_from(self, host: Host) -> Any:
        return self.upload(host)

    def nbytes(self, buffer: Any) -> int:
        return int(buffer.size)

    def slice(self, buffer: Any, start: int, stop: int | None) -> Any:
        if "index" in self._library.functions:
            self.lacks("slices that are sure to share memory")
        return buffer[start:stop]

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        if dtype.names is not None:
            self.lacks("structs")
        line = self.function("view")(buffer, dtype)
        return self.reshape(line, shape) if order == "C" else self.reshape(line, shape[::-1]).T

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        self._require_mutable()
        buffer[offset : offset + host.size] = self.upload(host)

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        host[...] = self.download(buffer if host.size == buffer.size else buffer[offset : offset + host.size])

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        self._require_mutable()
        buffer[start:stop] = byte

    def copy_bytes(self, to: Any, to_start: int, source: Any, start: int, nbytes: int, queue: Any = None) -> None:
        self._require_mutable()
        to[to_start : to_start + nbytes] = source[start : start + nbytes]


def _find_mistake(hello: Message) -> str:
    """What `declarations` knows nothing of."""
    if "error" in hello:
        return f"is the error: {hello['error']}"
    if hello.get("protocol") != PROTOCOL:
        return f"has the `protocol` {hello.get('protocol')!r}, and gpuassay speaks {PROTOCOL}"
    if unknown := sorted(hello.keys() - {*_KEYS}):
        return f"has `{unknown[0]}`, which is none of: {', '.join(_KEYS)}"
    if hello.get("api") not in _APIS:
        return f"has the `api` {hello.get('api')!r}, which is none of: {', '.join(_APIS)}"
    functions = hello.get("functions")
    if not isinstance(functions, list) or not all(isinstance(name, str) for name in functions):
        return "must have `functions`, a list of names"
    return "" if isinstance(hello.get("own_types", ""), str) else "must have one string of patterns as `own_types`"


def adapter_for(path: Path, name: str) -> type[Binding]:
    """Asks the program what it offers."""
    if not os.access(path, os.X_OK):
        raise BadProgram(f"{path} is not executable, and only a file that ends in .py can be an adapter")
    hello = introduce(path)
    if mistake := _find_mistake(hello):
        raise BadProgram(f"{name}'s answer to `hello` {mistake}")
    declared = {key: hello[key] for key in ("api", *_DECLARATIONS) if key in hello}
    for key in declared.keys() & {"layouts", "promises"}:
        if isinstance(declared[key], list):
            declared[key] = frozenset(map(str, declared[key]))
    return type(name, (Program,), {"path": path, "hello": hello, **declared})
