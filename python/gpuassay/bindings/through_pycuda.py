"""The adapter for PyCUDA. It has no texture objects, and CUDA 12 has no texture references."""

import atexit
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pycuda
import pycuda.compiler
import pycuda.driver as cuda
import pycuda.tools
from pycuda import gpuarray
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel
from pycuda.scan import ExclusiveScanKernel, InclusiveScanKernel

from gpuassay.bindings import source
from gpuassay.bindings.protocol import (
    DeviceInfo,
    Dtype,
    Host,
    NumPyLike,
    Operator,
    Order,
    Prepared,
    Shape,
    Vector,
)

_REFUSALS = ("only contiguous arrays", "non-contiguous arrays", "must have same order", "discontiguous axes")
_STATIC_SHARED_LIMIT = 48 * 1024


def _describe(index: int) -> DeviceInfo:
    device = cuda.Device(index)
    attribute = cuda.device_attribute
    return DeviceInfo(
        f"cuda:{index}",
        device.name(),
        device.total_memory(),
        device.total_memory(),
        local_memory_bytes=device.get_attribute(attribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        shares_host_memory=bool(device.get_attribute(attribute.INTEGRATED)),
        exact_division=True,
    )


@cache
def _primary_context(index: int) -> Any:
    """Kept until the exit, as pycuda.autoprimaryctx keeps it."""
    atexit.register(pycuda.tools.clear_context_caches)
    return cuda.Device(index).retain_primary_context()


def _argument(argument: Any) -> Any:
    if isinstance(argument, Vector):
        return getattr(gpuarray.vec, f"make_{argument.lane}{len(argument.values)}")(*argument.values)
    return argument


@dataclass
class _Prepared:
    function: Any
    size: Shape
    arguments: list[Any]

    def __call__(self) -> None:
        values = [getattr(argument, "gpudata", argument) for argument in self.arguments]
        self.function.prepared_call(*source.cuda_grid(self.size, None), *values)

    def set(self, position: int, argument: Any) -> None:
        self.arguments[position] = argument


class PyCUDA(NumPyLike):
    """PyCUDA's driver layer and GPUArray. A buffer is a GPUArray of bytes, which keeps its allocation alive."""

    api = "cuda"
    promises = frozenset({"nested slices"})

    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        context = _primary_context(int(device.id.rpartition(":")[2]))
        current = cuda.Context.get_current()
        if current is None or current != context:
            context.push()
            atexit.register(cuda.Context.pop)
        self._templates: dict[tuple[Any, ...], Any] = {}

    @classmethod
    def version(cls) -> str:
        return str(pycuda.VERSION_TEXT)

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        cuda.init()
        return [_describe(index) for index in range(cuda.Device.count())]

    def declines(self, error: Exception) -> bool:
        return isinstance(error, RuntimeError | ValueError) and any(words in str(error) for words in _REFUSALS)

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, cuda.MemoryError)

    def _require_operands(self, *operands: Any) -> None:
        arrays = [operand for operand in operands if isinstance(operand, gpuarray.GPUArray)]
        if len({array.shape for array in arrays}) > 1:
            self.lacks("broadcasting")
        self._require_computable(*(array.dtype for array in arrays))

    def _require_computable(self, *dtypes: Dtype) -> None:
        for dtype in dtypes:
            if dtype.name == "float16":
                self.lacks("computing in float16")
            if dtype.names is not None:
                pycuda.tools.get_or_register_dtype(source.type_name(dtype), dtype)

    def finish(self, queue: Any = None) -> None:
        (queue or cuda.Context).synchronize()

    def new_queue(self) -> Any:
        return cuda.Stream()

    def follow(self, queue: Any) -> None:
        """The default stream waits for the others by itself."""

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        if placement == "device":
            return gpuarray.empty(nbytes, np.uint8)
        host = cuda.pagelocked_empty(nbytes, np.uint8, mem_flags=cuda.host_alloc_flags.DEVICEMAP)
        return gpuarray.GPUArray(nbytes, np.uint8, base=host, gpudata=host.base.get_device_pointer())

    def buffer_from(self, host: Host) -> Any:
        return gpuarray.to_gpu(host)

    def slice(self, buffer: Any, start: int, stop: int | None) -> Any:
        return buffer[start:stop]

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        cuda.memcpy_htod(buffer.ptr + offset, host)

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        if host.size > 0:
            cuda.memcpy_dtoh(host, buffer.ptr + offset)

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        cuda.memset_d8(buffer.ptr + start, byte, stop - start)

    def copy_bytes(self, to: Any, to_start: int, source: Any, start: int, nbytes: int, queue: Any = None) -> None:
        cuda.memcpy_dtod_async(to.ptr + to_start, source.ptr + start, nbytes, queue)

    def pinned(self, nbytes: int) -> Any:
        return cuda.pagelocked_empty(nbytes, np.uint8)

    def write_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        cuda.memcpy_htod_async(buffer.ptr, pinned, queue)

    def read_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        cuda.memcpy_dtoh_async(pinned, buffer.ptr, queue)

    def upload(self, host: Host) -> Any:
        if not host.flags.forc:
            self.lacks("uploads of host arrays with gaps")
        return gpuarray.to_gpu(host)

    def empty(self, shape: Shape, dtype: Dtype) -> Any:
        return gpuarray.empty(shape, dtype)

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        return gpuarray.GPUArray(shape, dtype, base=buffer, gpudata=buffer.gpudata, order=order)

    def astype(self, array: Any, dtype: Dtype) -> Any:
        self._require_computable(array.dtype, dtype)
        return array.astype(dtype)

    def fill(self, array: Any, value: Any) -> None:
        self._require_operands(array)
        array.fill(value)

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        self._require_operands(*operands)
        return super().calculate(operation, *operands, out=out)

    def _template(self, kind: Any, *arguments: Any, **keywords: Any) -> Any:
        """Users build a kernel from a template once, and keep it."""
        key = (kind, arguments, tuple(keywords.items()))
        if key not in self._templates:
            self._templates[key] = kind(*arguments, **keywords)
        return self._templates[key]

    def elementwise(self, expression: str, operands: Mapping[str, Any], out: Any, preamble: str = "") -> None:
        self._require_operands(out, *operands.values())
        parameters, operation = source.elementwise_parts(expression, operands, out, pycuda.tools.dtype_to_ctype)
        dtypes = [out.dtype, *(operand.dtype for operand in operands.values())]
        whole_preamble = source.prelude(self.api) + source.declarations(dtypes) + preamble
        self._template(ElementwiseKernel, parameters, operation, preamble=whole_preamble)(out, *operands.values())

    def scan(self, array: Any, op: Operator, exclusive: bool = False, out: Any = None, heads: Any = None) -> Any:
        out = gpuarray.empty_like(array) if out is None else out
        self._require_operands(array, out)
        if array.ndim != 1 or not out.flags.forc or out.dtype != array.dtype or heads is not None:
            self.lacks("scans with segments, conversions, gaps or more than one axis")
        op = source.for_templates(self.api, op, array.dtype)
        kind = ExclusiveScanKernel if exclusive else InclusiveScanKernel
        return self._template(kind, array.dtype, op.expression, op.identity, preamble=op.preamble)(array, out)

    def reduce(self, array: Any, op: Operator, dtype: Dtype | None = None) -> Any:
        self._require_operands(array)
        dtype = dtype or array.dtype
        if op == Operator():
            return gpuarray.sum(array, dtype)
        arguments = f"const {pycuda.tools.dtype_to_ctype(array.dtype)} *items"
        return self._template(ReductionKernel, dtype, op.identity, op.expression, "items[i]", arguments)(array)

    def build(self, text: str, flags: Sequence[str] = ()) -> Any:
        return pycuda.compiler.SourceModule(source.prelude(self.api) + text, options=list(flags), no_extern_c=True)

    def reload(self, text: str) -> Any:
        return cuda.module_from_buffer(pycuda.compiler.compile(source.prelude(self.api) + text, no_extern_c=True))

    def write_symbol(self, program: Any, name: str, host: Host) -> None:
        cuda.memcpy_htod(program.get_global(name)[0], host)

    def kernel(self, program: Any, name: str) -> Any:
        return program.get_function(name)

    def launch(self, kernel: Any, size: Shape, *arguments: Any, local: Shape | None = None, queue: Any = None) -> None:
        if 0 in size:
            self.lacks("empty launches")
        grid, block = source.cuda_grid(size, local)
        placed, shared_bytes = source.cuda_shared_memory(arguments)
        if shared_bytes > _STATIC_SHARED_LIMIT:
            kernel.set_attribute(cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
        kernel(*map(_argument, placed), grid=grid, block=block, shared=shared_bytes, stream=queue)

    def prepare(self, kernel: Any, size: Shape, *arguments: Any) -> Prepared:
        kinds = [argument.dtype if isinstance(argument, np.generic) else "P" for argument in arguments]
        return _Prepared(kernel.prepare(kinds), size, list(arguments))
