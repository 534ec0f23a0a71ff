"""The adapter for any library that follows the Array API standard."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gpuassay import dlpack
from gpuassay.bindings.functions import STANDARD, Functions, assigned
from gpuassay.bindings.protocol import EVERY_LAYOUT, Binding, Call, DeviceInfo, Dtype, Host, Shape, spelled
from gpuassay.bindings.strided import Strided
from gpuassay.harness.rules import available_host_bytes

_CONSTRUCTORS = ("arange", "empty", "eye", "full", "linspace", "ones", "zeros")


def host_device() -> DeviceInfo:
    """The host's processor and memory, for Binding.own_devices."""
    room = available_host_bytes()
    return DeviceInfo("host:0", "the host", room, room, kind="cpu", shares_host_memory=True, exact_division=True)


class ArrayAPI(Binding):
    """A subclass sets `xp` to its library's namespace, and then runs on the host.

    For a GPU it also sets `api`, and overrides `devices`, `finish` and the attribute `place`.
    """

    xp: ClassVar[Any]
    functions: ClassVar[Functions] = {}
    """Where the library departs from the standard's names and arguments, or adds to them."""

    api = "host"
    documented = STANDARD
    layouts = EVERY_LAYOUT
    exports = frozenset({"dlpack"})

    place: Any = None
    """The library's own object for the device."""

    @classmethod
    def version(cls) -> str:
        return str(getattr(cls.xp, "__version__", ""))

    @classmethod
    def own_devices(cls) -> list[DeviceInfo]:
        return [host_device()]

    def declares(self, call: Call) -> bool:
        changes = call.is_among("assign fill empty* copy/is_new astype/same")
        return call.dtype != np.float16 and (self.is_mutable or not changes) and super().declares(call)

    def _dtype(self, dtype: Any) -> Any:
        name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
        return getattr(self.xp, name, None) or self.lacks(f"arrays of {name}")

    def function(self, name: str) -> Callable[..., Any]:
        derived: Functions = {
            "assigned": assigned,
            "copy": partial(self.xp.asarray, copy=True),
            "dtype": self._dtype,
            "filled": lambda a, value: self.function("assigned")(a, ..., value),
            "rint": self.xp.round,
            "size": lambda a: a.size,
        }
        # The standard's `round` is C's `rint`.
        found = self.functions.get(name) or derived.get(name) or (name != "round" and getattr(self.xp, name, None))
        if not callable(found):
            self.lacks(name)
        function: Callable[..., Any] = partial(found, device=self.place) if name in _CONSTRUCTORS else found
        return function

    def finish(self, queue: Any = None) -> None:
        """Work on the host has ended when its call returns."""

    def borrow(self, protocol: str, source: Any) -> Any:
        return self.xp.from_dlpack(source) if protocol == "dlpack" else super().borrow(protocol, source)

    @spelled("lambda host: self.xp.asarray(host, device=self.place, copy=True)")
    def upload(self, host: Host) -> Any:
        return self.xp.asarray(host, dtype=self._dtype(host.dtype), device=self.place, copy=True)

    @spelled("np.from_dlpack")
    def download(self, array: Any) -> Host:
        # NumPy's own from_dlpack passes max_version only from 2.1 on.
        capsule = dlpack.ask(array, None)
        if dlpack.tensor_in(capsule).device_type not in (dlpack.CPU, dlpack.CUDA_HOST, dlpack.CUDA_MANAGED):
            raise NotImplementedError(f"{type(self).__name__} must download the arrays that the host cannot read")
        host = Strided.of_capsule(capsule).read(None)
        return host if host.flags.forc else np.array(host)

    def empty(self, shape: Shape, dtype: Dtype) -> Any:
        return self.function("empty")(shape, dtype=self._dtype(dtype))

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        if placement != "device" or not self.is_mutable:
            self.lacks("such buffers")
        return self.empty((nbytes,), np.dtype(np.uint8))

    def nbytes(self, buffer: Any) -> int:
        return int(buffer.shape[0])

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        buffer[offset : offset + host.size] = self.upload(host)

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        host[...] = self.download(buffer[offset : offset + host.size])

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        buffer[start:stop] = byte

    @spelled("lambda array, key: array[key]")
    def index(self, array: Any, key: Any) -> Any:
        # The standard wants an index for every axis.
        parts = key if isinstance(key, tuple) else (key,)
        return array[parts if ... in parts else (*parts, ...)]

    def transpose(self, array: Any, axes: Shape) -> Any:
        return self.function("permute_dims")(array, axes)

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        if (
            out is not None
            or operation == "truediv"
            or getattr(operands[0], "dtype", None) == self.xp.bool
            or len({getattr(one, "dtype", None) for one in operands} - {None}) > 1
        ):
            self.lacks("NumPy's `out` and promotions; `operators` checks its own")
        return getattr(operator, operation)(*operands)
