"""The adapter for CuPy."""

import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import cupy
import cupyx
import numpy as np
from cupy.cuda import runtime, texture
from cupyx.scipy import special

from gpuassay.bindings import cuda_driver, source
from gpuassay.bindings.functions import METHODS, NUMPY_NAMES, STANDARD, Functions
from gpuassay.bindings.protocol import (
    EVERY_LAYOUT,
    DeviceInfo,
    Dtype,
    Host,
    NumPyLike,
    Operator,
    Order,
    Sampling,
    Shape,
    Vector,
    spelled,
)

_FUNCTIONS = {"add": cupy.add, "sub": cupy.subtract, "mul": cupy.multiply, "truediv": cupy.true_divide}
_SCANS = {"a + b": cupy.cumsum, "a * b": cupy.cumprod}
_REDUCTIONS = {Operator(): cupy.sum, Operator("a * b", "1"): cupy.prod}
_LANES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_CHANNEL_KINDS = {"i": "Signed", "u": "Unsigned", "f": "Float"}
_TABLE_FUNCTIONS: Functions = {
    "astype": METHODS["astype"],
    "erf": special.erf,
    "erfc": special.erfc,
    "lgamma": special.gammaln,
    "tgamma": special.gamma,
    "stored": lambda a, host: a.get(out=host),
}


def _dtype(name: str) -> Dtype:
    """It takes its narrow floats from ml_dtypes, where that is installed."""
    if name.startswith(("bfloat", "float8")) and importlib.util.find_spec("ml_dtypes"):
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    return np.dtype(name)


def _on(stream: Any) -> AbstractContextManager[Any]:
    return nullcontext() if stream is None else stream


def _argument(argument: Any) -> Any:
    """Vectors and structs go by value as host arrays of one element."""
    if isinstance(argument, Vector):
        lanes = np.array(argument.values, _LANES[argument.lane])
        return lanes.view(np.dtype([("lanes", lanes.dtype, lanes.shape)]))
    return np.array([argument]) if isinstance(argument, np.void) else argument


class CuPy(NumPyLike):
    """CuPy's arrays, raw kernels and texture objects. A buffer is an array of bytes."""

    api = "cuda"
    promises = frozenset({"nested slices", "overlap", "threads", "in place", "interface's owner", "interface's stream"})
    # Fusion is for elementwise operations, and lacks Python's `abs`.
    compiles = """add subtract multiply divide floor_divide modulo pow negate square sign *equal less greater
        bitwise_* *_shift invert logical_* m??imum/plain m??imum/scalar where/plain astype floor ceil trunc rint exp sin
        cos tanh sqrt log !*/in_place* !*/float_scalar"""
    exports = frozenset({"dlpack", "cuda_array_interface"})
    layouts = EVERY_LAYOUT
    # It follows NumPy, which has more than the standard.
    documented = {
        **STANDARD,
        "iufc": STANDARD["iufc"] + " divide dot/plain dot/promoted vdot outer ravel */promoted */numpy_scalar !vecdot",
        "fi": "cbrt exp2 fabs fmod frexp ldexp modf divmod */float_scalar gather assign/overlap",
    }

    @spelled("cupy.cuda.Device(self._index).use()")
    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        self._index = cuda_driver.ordinal(device)
        cupy.cuda.Device(self._index).use()
        self.finish()
        self._kernels: dict[tuple[str, ...], Any] = {}

    @classmethod
    def version(cls) -> str:
        return str(cupy.__version__)

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        return cuda_driver.devices()[: runtime.getDeviceCount()]

    def linked_runtime(self) -> str:
        version = runtime.runtimeGetVersion()
        return f"{version // 1000}.{version % 1000 // 10}"

    def function(self, name: str) -> Callable[..., Any]:
        if name == "dtype":
            return _dtype
        # NumPy's `round` is C's `rint`.
        found = None if name == "round" else getattr(cupy, NUMPY_NAMES.get(name, name), None)
        return _TABLE_FUNCTIONS.get(name) or found or super().function(name)

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = cupy.fuse(function)
        return compiled

    def borrow(self, protocol: str, source: Any) -> Any:
        return cupy.from_dlpack(source) if protocol == "dlpack" else cupy.asarray(source)

    @contextmanager
    def side_stream(self) -> Iterator[int]:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            yield stream.ptr

    def _require_numbers(self, dtype: Dtype) -> None:
        if dtype.names is not None:
            self.lacks("arrays of structs")

    def finish(self, queue: Any = None) -> None:
        (queue or cupy.cuda.get_current_stream()).synchronize()

    def new_queue(self) -> Any:
        return cupy.cuda.Stream()

    def follow(self, queue: Any) -> None:
        cupy.cuda.get_current_stream().wait_event(queue.record())

    def trim(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        if placement != "device":
            self.lacks("arrays in host memory")
        return cupy.empty(nbytes, np.uint8)

    def buffer_from(self, host: Host) -> Any:
        return cupy.asarray(host)

    def slice(self, buffer: Any, start: int, stop: int | None) -> Any:
        return buffer[start:stop]

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        buffer[offset : offset + host.size].set(host)

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        buffer[offset : offset + host.size].get(out=host)

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        buffer[start:stop].fill(byte)

    def copy_bytes(self, to: Any, to_start: int, source: Any, start: int, nbytes: int, queue: Any = None) -> None:
        with _on(queue):
            cupy.copyto(to[to_start : to_start + nbytes], source[start : start + nbytes])

    def pinned(self, nbytes: int) -> Any:
        return cupyx.empty_pinned(nbytes, np.uint8)

    def write_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        buffer[: pinned.size].set(pinned, stream=queue or cupy.cuda.get_current_stream())

    def read_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        buffer[: pinned.size].get(stream=queue, out=pinned, blocking=False)

    @spelled("cupy.asarray")
    def upload(self, host: Host) -> Any:
        self._require_numbers(host.dtype)
        # The current device is each thread's own.
        cupy.cuda.Device(self._index).use()
        return cupy.asarray(host)

    def empty(self, shape: Shape, dtype: Dtype) -> Any:
        return cupy.empty(shape, dtype)

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        self._require_numbers(dtype)
        return cupy.ndarray(shape, dtype, buffer.data, order=order)

    def copy(self, array: Any, order: Order) -> Any:
        return array.copy(order)

    def set(self, array: Any, host: Host) -> None:
        if array.flags.c_contiguous or array.flags.f_contiguous:
            array.set(host)
        else:
            array[...] = cupy.asarray(host)

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        return super().calculate(operation, *operands) if out is None else _FUNCTIONS[operation](*operands, out=out)

    def elementwise(self, expression: str, operands: Mapping[str, Any], out: Any, preamble: str = "") -> None:
        parameters = ", ".join(f"{operand.dtype.name} {name}" for name, operand in operands.items())
        key = (parameters, f"{out.dtype.name} ga_out", f"ga_out = {expression}", preamble)
        if key not in self._kernels:
            whole_preamble = preamble and source.prelude(self.api) + preamble
            self._kernels[key] = cupy.ElementwiseKernel(*key[:3], preamble=whole_preamble)
        self._kernels[key](*operands.values(), out)

    def scan(self, array: Any, op: Operator, exclusive: bool = False, out: Any = None, heads: Any = None) -> Any:
        if exclusive or heads is not None or op.expression not in _SCANS:
            self.lacks("scans other than cumsum and cumprod")
        dtype = array.dtype if out is None else out.dtype
        if array.ndim == 1:
            return _SCANS[op.expression](array, dtype=dtype, out=out)
        result = _SCANS[op.expression](array, dtype=dtype).reshape(array.shape)
        if out is not None:
            out[...] = result
        return result if out is None else out

    def reduce(self, array: Any, op: Operator, dtype: Dtype | None = None) -> Any:
        dtype = dtype or array.dtype
        if op in _REDUCTIONS:
            return _REDUCTIONS[op](array, dtype=dtype)
        types = (f"{array.dtype.name} item", f"{dtype.name} total")
        return cupy.ReductionKernel(*types, "item", op.expression, "total = a", op.identity)(array)

    def build(self, text: str, flags: Sequence[str] = ()) -> Any:
        module = cupy.RawModule(code=source.prelude(self.api) + text, options=tuple(flags))
        module.compile()
        return module

    def write_symbol(self, program: Any, name: str, host: Host) -> None:
        cupy.ndarray(host.shape, host.dtype, program.get_global(name)).set(host)

    def kernel(self, program: Any, name: str) -> Any:
        return program.get_function(name)

    def launch(self, kernel: Any, size: Shape, *arguments: Any, local: Shape | None = None, queue: Any = None) -> None:
        placed, shared_bytes = source.cuda_shared_memory(arguments)
        if shared_bytes > source.STATIC_SHARED_LIMIT:
            kernel.max_dynamic_shared_size_bytes = shared_bytes
        with _on(queue):
            kernel(*source.cuda_grid(size, local), tuple(map(_argument, placed)), shared_mem=shared_bytes)

    def _resource(self, data: Any, channels: int) -> Any:
        shape = data.shape[: -1 if channels > 1 else None]
        dtype, lanes = (np.dtype(np.uint32), 2 * channels) if data.dtype == np.float64 else (data.dtype, channels)
        bits = [8 * dtype.itemsize * (lane < lanes) for lane in range(4)]
        texel = texture.ChannelFormatDescriptor(
            *bits, getattr(runtime, "cudaChannelFormatKind" + _CHANNEL_KINDS[dtype.kind])
        )
        if len(shape) == 1:
            array = cupy.asarray(data)
            if array.data.ptr % runtime.getDeviceProperties(self._index)["textureAlignment"] != 0:
                self.lacks("linear textures that start off the device's alignment")
            linear = runtime.cudaResourceTypeLinear
            return texture.ResourceDescriptor(linear, arr=array, chDesc=texel, sizeInBytes=array.nbytes)
        storage = texture.CUDAarray(texel, *shape[::-1])
        storage.copy_from(data.reshape(*shape[:-1], -1))
        return texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=storage)

    def texture(self, data: Any, sampling: Sampling) -> Any:
        if not data.flags.c_contiguous:
            self.lacks("textures of data that is not in C order")
        sampler = texture.TextureDescriptor(
            (getattr(runtime, "cudaAddressMode" + sampling.address.title()),) * 3,
            runtime.cudaFilterModeLinear if sampling.filter == "linear" else runtime.cudaFilterModePoint,
            runtime.cudaReadModeNormalizedFloat if sampling.normalized_values else runtime.cudaReadModeElementType,
            normalizedCoords=int(sampling.normalized_coordinates),
        )
        return texture.TextureObject(self._resource(data, sampling.channels), sampler)
