"""The adapter for PyCUDA. It has no texture objects, and CUDA 12 has no texture references."""

import atexit
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pycuda
import pycuda.compiler
import pycuda.driver as cuda
import pycuda.tools
from pycuda import cumath, gpuarray
from pycuda.elementwise import ElementwiseKernel
from pycuda.reduction import ReductionKernel
from pycuda.scan import ExclusiveScanKernel, InclusiveScanKernel

from gpuassay.bindings import cuda_driver, source
from gpuassay.bindings.protocol import (
    Call,
    DeviceInfo,
    Dtype,
    Host,
    Operator,
    Order,
    Prepared,
    Shape,
    Vector,
    spelled,
)
from gpuassay.bindings.templates import TemplateArrays

_REFUSALS = ("only contiguous arrays", "non-contiguous arrays", "must have same order", "discontiguous axes")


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


class PyCUDA(TemplateArrays):
    """PyCUDA's driver layer and GPUArray. A buffer is a GPUArray of bytes, which keeps its allocation alive."""

    api = "cuda"
    arrays, maths, tools = gpuarray, cumath, pycuda.tools
    promises = frozenset({"nested slices", "in place"})
    exports = frozenset({"cuda_array_interface"})
    documented = {
        "iufc": """add subtract multiply divide pow negate abs weighted_sum/arrays real imag conj !*/host_operand
            !multiply/in_place* !divide/in_place* !pow/in_place* sum/plain sum/widened dot upload zeros* ones* empty*
            copy astype view attributes length load store index slice new_axis fill concat stack !concat/promoted
            reshape/plain reshape/split reshape/flat reshape/fortran ravel squeeze""",
        "iuf": """if_positive/plain maximum/plain minimum/plain m??imum/out max/plain min/plain m??/one_sign m??/subset
            any all !any/axis !all/axis logical_and/plain logical_or/plain logical_not arange take/plain""",
        "f": "fabs ceil floor exp log log10 sqrt sin cos tan asin acos atan sinh cosh tanh fmod frexp ldexp modf",
    }

    @spelled("""
        cuda.init()
        cuda.Device(int(device.id.split(":")[1])).retain_primary_context().push()
        atexit.register(cuda.Context.pop)
    """)
    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        context = _primary_context(cuda_driver.ordinal(device))
        current = cuda.Context.get_current()
        if current is None or current != context:
            context.push()
            atexit.register(cuda.Context.pop)

    @classmethod
    def version(cls) -> str:
        return str(pycuda.VERSION_TEXT)

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        cuda.init()
        return cuda_driver.devices()

    def declines(self, error: Exception) -> bool:
        return isinstance(error, RuntimeError | ValueError) and any(words in str(error) for words in _REFUSALS)

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, cuda.MemoryError)

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        # Its documentation has no rules of promotion.
        return None

    def side_stream(self) -> AbstractContextManager[int]:
        # Its operators take no stream, and so use the legacy default one.
        return nullcontext(1)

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

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        return gpuarray.GPUArray(shape, dtype, base=buffer, gpudata=buffer.gpudata, order=order)

    def elementwise(self, expression: str, operands: Mapping[str, Any], out: Any, preamble: str = "") -> None:
        self._elementwise(ElementwiseKernel, expression, operands, out, preamble)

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
        grid, block = source.cuda_grid(size, local)
        placed, shared_bytes = source.cuda_shared_memory(arguments)
        if shared_bytes > source.STATIC_SHARED_LIMIT:
            kernel.set_attribute(cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
        kernel(*map(_argument, placed), grid=grid, block=block, shared=shared_bytes, stream=queue)

    def prepare(self, kernel: Any, size: Shape, *arguments: Any) -> Prepared:
        kinds = [argument.dtype if isinstance(argument, np.generic) else "P" for argument in arguments]
        return _Prepared(kernel.prepare(kinds), size, list(arguments))
