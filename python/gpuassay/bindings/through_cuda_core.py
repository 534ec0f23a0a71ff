"""The adapter for NVIDIA's cuda.core, which has buffers, streams and kernels, but no arrays."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda import core
from cuda.core.utils import StridedMemoryView

from gpuassay.bindings import cuda_driver, source
from gpuassay.bindings.protocol import Binding, DeviceInfo, Dtype, Host, Order, Shape, Vector
from gpuassay.bindings.strided import Strided


@dataclass
class _Array:
    """What its users keep beside a buffer."""

    buffer: Any
    shape: Shape
    dtype: Dtype
    order: Order = "C"


def _of_host(host: Any) -> Any:
    array = np.frombuffer(host, np.uint8)
    return core.Buffer.from_handle(array.ctypes.data, array.size, owner=host)


class CudaCore(Binding):
    """Its buffers come from the device's stream-ordered pool. An array is a buffer with a shape."""

    api = "cuda"
    promises = frozenset({"nested slices", "interface's owner", "interface's stream"})
    exports = frozenset({"dlpack"})

    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        self._device = core.Device(cuda_driver.ordinal(device))
        self._device.set_current()
        self._stream = self._device.create_stream()

    @classmethod
    def version(cls) -> str:
        return str(core.__version__)

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        return cuda_driver.devices()

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError) or "CUDA_ERROR_OUT_OF_MEMORY" in str(error)

    def finish(self, queue: Any = None) -> None:
        (queue or self._stream).sync()

    def new_queue(self) -> Any:
        # A buffer may be used on another stream only once its allocation has happened.
        queue = self._device.create_stream()
        queue.wait(self._stream)
        return queue

    def follow(self, queue: Any) -> None:
        self._stream.wait(queue)

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        if placement == "host":
            return core.LegacyPinnedMemoryResource().allocate(nbytes)
        return self._device.allocate(nbytes, stream=self._stream)

    def nbytes(self, buffer: Any) -> int:
        return int(buffer.size)

    def slice(self, buffer: Any, start: int, stop: int | None) -> Any:
        size = (buffer.size if stop is None else stop) - start
        return core.Buffer.from_handle(int(buffer.handle) + start, size, owner=buffer)

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        self.write_async(self.slice(buffer, offset, None), host)
        self.finish()

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        self.read_async(self.slice(buffer, offset, None), host)
        self.finish()

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        self.slice(buffer, start, stop).fill(byte, stream=self._stream)

    def copy_bytes(self, to: Any, to_start: int, source: Any, start: int, nbytes: int, queue: Any = None) -> None:
        part = self.slice(source, start, start + nbytes)
        self.slice(to, to_start, to_start + nbytes).copy_from(part, stream=queue or self._stream)

    def pinned(self, nbytes: int) -> Any:
        buffer = self.buffer(nbytes, "host")
        memory: Any = (ctypes.c_ubyte * nbytes).from_address(int(buffer.handle))
        memory.owner = buffer
        return np.frombuffer(memory, np.uint8)

    def write_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        self.copy_bytes(buffer, 0, _of_host(pinned), 0, pinned.nbytes, queue)

    def read_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        self.copy_bytes(_of_host(pinned), 0, buffer, 0, pinned.nbytes, queue)

    def upload(self, host: Host) -> Any:
        if not host.flags.c_contiguous or not host.dtype.isnative or host.size == 0:
            self.lacks("arrays that are empty, or not in C order")
        array = self.empty(host.shape, host.dtype)
        self.write(array.buffer, host.reshape(-1).view(np.uint8))
        return array

    def download(self, array: Any) -> Host:
        if isinstance(array, StridedMemoryView):
            strides = array.strides and tuple(stride * array.dtype.itemsize for stride in array.strides)
            return Strided(array.ptr, array.shape, strides, array.dtype).read(int(self._stream.handle))
        host = np.empty(math.prod(array.shape) * array.dtype.itemsize, np.uint8)
        self.read(array.buffer, host)
        return np.reshape(host.view(array.dtype), array.shape, order=array.order)

    def empty(self, shape: Shape, dtype: Dtype) -> Any:
        return _Array(self.buffer(math.prod(shape) * dtype.itemsize), shape, dtype)

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        return _Array(buffer, shape, dtype, order)

    def exported(self, array: Any) -> Any:
        if array.dtype != np.int8 or len(array.shape) != 1:
            self.lacks("handing on anything but a buffer, which is one axis of int8")
        # A buffer has no stream, so its users must wait.
        self.finish()
        return array.buffer

    def borrow(self, protocol: str, source: Any) -> Any:
        return getattr(StridedMemoryView, f"from_{protocol}")(source, int(self._stream.handle))

    def build(self, text: str, flags: Sequence[str] = ()) -> Any:
        if not all(flag.startswith("-D") for flag in flags):
            self.lacks("a compiler's flags as text")
        macros = [tuple(flag[2:].split("=", 1)) if "=" in flag else flag[2:] for flag in flags]
        options = core.ProgramOptions(arch=f"sm_{self._device.arch}", define_macro=macros or None)
        return core.Program(source.prelude(self.api) + text, "c++", options).compile("cubin")

    def reload(self, text: str) -> Any:
        return core.ObjectCode.from_cubin(self.build(text).code)

    def kernel(self, program: Any, name: str) -> Any:
        return program.get_kernel(name)

    def launch(self, kernel: Any, size: Shape, *arguments: Any, local: Shape | None = None, queue: Any = None) -> None:
        grid, block = source.cuda_grid(size, local)
        placed, shared_bytes = source.cuda_shared_memory(arguments)
        if shared_bytes > source.STATIC_SHARED_LIMIT:
            self.lacks("raising a kernel's limit of shared memory")
        config = core.LaunchConfig(grid=grid, block=block, shmem_size=shared_bytes)
        if any(isinstance(argument, Vector | np.void) for argument in placed):
            self.lacks("vectors or structs as arguments")
        values = [argument.buffer if isinstance(argument, _Array) else argument for argument in placed]
        core.launch(queue or self._stream, config, kernel, *values)
