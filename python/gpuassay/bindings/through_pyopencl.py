"""The adapter for PyOpenCL."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.clmath
import pyopencl.cltypes
import pyopencl.tools
from pyopencl.elementwise import ElementwiseKernel

from gpuassay.bindings import opencl_driver, source
from gpuassay.bindings.protocol import (
    Call,
    DeviceInfo,
    Dtype,
    Host,
    Local,
    Operator,
    Order,
    Prepared,
    Sampling,
    Shape,
    Vector,
    spelled,
)
from gpuassay.bindings.templates import TemplateArrays

_FLAGS = cl.mem_flags
_CHANNEL_ORDERS = {1: "R", 2: "RG", 4: "RGBA"}
_ADDRESS_MODES = {"clamp": "CLAMP_TO_EDGE", "border": "CLAMP", "wrap": "REPEAT", "mirror": "MIRRORED_REPEAT"}
_IMAGE_TYPES = {1: "IMAGE1D_BUFFER", 2: "IMAGE2D", 3: "IMAGE3D"}


def _devices_by_id() -> dict[str, Any]:
    """Each device under the id that the runtime gives it."""
    try:
        platforms = cl.get_platforms()
    except cl.LogicError:
        return {}
    found = {}
    counts: Counter[str] = Counter()
    for platform in platforms:
        driver = opencl_driver.driver_name(platform.name)
        for device in platform.get_devices():
            found[f"opencl:{driver}:{counts[driver]}"] = device
            counts[driver] += 1
    return found


def _describe(device_id: str, device: Any) -> DeviceInfo:
    is_cpu = bool(device.type & cl.device_type.CPU)
    return DeviceInfo(
        device_id,
        device.name.strip(),
        device.global_mem_size,
        device.max_mem_alloc_size,
        kind="simulator" if ":oclgrind:" in device_id else "cpu" if is_cpu else "gpu",
        local_memory_bytes=device.local_mem_size,
        shares_host_memory=is_cpu or bool(device.host_unified_memory),
        float64="cl_khr_fp64" in device.extensions.split(),
        fills_missing_channels=True,
        max_group_size=device.max_work_group_size,
        constant_memory_bytes=device.max_constant_buffer_size,
    )


def _channel_type(dtype: Dtype, normalized: bool) -> str:
    if dtype.kind == "f":
        return "HALF_FLOAT" if dtype.itemsize == 2 else "FLOAT"
    kinds = {"i": "SNORM", "u": "UNORM"} if normalized else {"i": "SIGNED", "u": "UNSIGNED"}
    return f"{kinds[dtype.kind]}_INT{8 * dtype.itemsize}"


@dataclass
class _Texture:
    arguments: tuple[Any, ...]
    storage: Any = None


def _expanded(arguments: Sequence[Any]) -> list[Any]:
    expanded: list[Any] = []
    for argument in arguments:
        if isinstance(argument, _Texture):
            expanded += argument.arguments
        elif isinstance(argument, Vector):
            expanded.append(getattr(cl.cltypes, f"make_{argument.lane}{len(argument.values)}")(*argument.values))
        elif isinstance(argument, Local):
            expanded.append(cl.LocalMemory(argument.nbytes))
        else:
            expanded.append(argument.data if isinstance(argument, cl_array.Array) else argument)
    return expanded


@dataclass
class _Prepared:
    queue: Any
    kernel: Any
    size: Shape

    def __call__(self) -> None:
        cl.enqueue_nd_range_kernel(self.queue, self.kernel, self.size, None)

    def set(self, position: int, argument: Any) -> None:
        self.kernel.set_arg(position, *_expanded([argument]))


class PyOpenCL(TemplateArrays):
    """PyOpenCL's buffers, images and kernels, with pyopencl.array and its scan and reduction templates."""

    api = "opencl"
    arrays, maths, tools = cl_array, cl.clmath, cl.tools
    promises = frozenset({"in place"})
    documented = {
        "iufc": """add subtract multiply divide pow negate positive abs weighted_sum real imag conj
            !*/host_operand !pow/in_place* sum/plain sum/initial dot vdot upload zeros zeros_like empty empty_like
            copy astype view truth attributes text length load store index slice/plain slice/nested
            slice/shapes take/plain gather/plain assign/scalar assign/element assign/array assign/host
            assign/scatter fill concat/plain concat/lines stack/plain reshape ravel transpose squeeze !astype/bool""",
        "iuf": """equal not_equal less* greater* if_positive maximum minimum max/plain min/plain m??/one_sign
            m??/initial m??/subset any all !*/axis arange maximum/numpy_scalar minimum/numpy_scalar maximum/no_array
            minimum/no_array reshape/fortran_split stack/fortran max/of_nothing min/of_nothing text/values""",
        "iu": "bitwise_* invert sum/widened",
        "f": """a??? a???h a???pi atan2 atan2pi sin* cos* tan* exp* log log? log1? cbrt ceil erf* fabs floor fmod frexp
            ilogb ldexp ?gamma modf rint round sqrt trunc !expand_dims""",
    }

    @spelled("""
        devices = [one for platform in cl.get_platforms() for one in platform.get_devices()]
        self.context = cl.Context([one for one in devices if one.name.strip() == device.name][:1])
        self.queue = cl.CommandQueue(self.context)
    """)
    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        self.context = cl.Context([_devices_by_id()[device.id]])
        self.queue = cl.CommandQueue(self.context)

    @classmethod
    def version(cls) -> str:
        return str(cl.VERSION_TEXT)

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        return [_describe(*entry) for entry in _devices_by_id().items()]

    def declines(self, error: Exception) -> bool:
        is_misaligned = isinstance(error, cl.Error) and "MISALIGNED_SUB_BUFFER_OFFSET" in str(error)
        return is_misaligned or isinstance(error, cl_array.ArrayHasOffsetError | NotImplementedError)

    def is_out_of_memory(self, error: Exception) -> bool:
        statuses = ("MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_RESOURCES", "OUT_OF_HOST_MEMORY", "INVALID_BUFFER_SIZE")
        return isinstance(error, cl.Error) and any(status in str(error) for status in statuses)

    def _require_contiguous(self, *arrays: Any) -> None:
        if not all(array.flags.forc for array in arrays if isinstance(array, cl_array.Array | np.ndarray)):
            self.lacks("this on arrays with gaps or negative strides")

    def _can_compute(self, dtype: Dtype) -> bool:
        return dtype.name not in ("bool", "float16") and (dtype.name != "float64" or self.device.float64)

    def _require_operands(self, *operands: Any) -> None:
        self._require_contiguous(*operands)
        super()._require_operands(*operands)

    def _placed(self, constructor: Any) -> Any:
        return partial(constructor, self.queue)

    def _build(self, kind: Any, *arguments: Any, **keywords: Any) -> Any:
        return kind(self.context, *arguments, **keywords)

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        if usual.kind == "b":
            return np.dtype(np.int8)
        if call.form == "complex_scalar":
            return None
        # Its reductions and scans keep their operand's type, and its functions of floats give floats.
        return call.dtype if call.is_among("sum/plain sum/initial cumulative_sum ilogb") else usual

    def finish(self, queue: Any = None) -> None:
        (queue or self.queue).finish()

    def new_queue(self) -> Any:
        return cl.CommandQueue(self.context)

    def follow(self, queue: Any) -> None:
        marker = cl.enqueue_marker(queue)
        queue.flush()
        cl.enqueue_barrier(self.queue, wait_for=[marker])

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        return cl.Buffer(self.context, _FLAGS.READ_WRITE | (_FLAGS.ALLOC_HOST_PTR * (placement == "host")), nbytes)

    def buffer_from(self, host: Host) -> Any:
        if host.nbytes == 0:
            self.lacks("empty buffers")
        return cl.Buffer(self.context, _FLAGS.READ_WRITE | _FLAGS.COPY_HOST_PTR, hostbuf=host)

    def nbytes(self, buffer: Any) -> int:
        return int(buffer.size)

    def _copy(self, to: Any, source: Any, offset: int, offset_name: str) -> None:
        # The keyword was `device_offset` until 2022.2.
        cl.enqueue_copy(self.queue, to, source, **{offset_name if cl.VERSION >= (2022, 3) else "device_offset": offset})

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        self._copy(buffer, host, offset, "dst_offset")

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        self._copy(host, buffer, offset, "src_offset")

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        # Drivers store a pattern at a time, so the widest that fits is much the fastest.
        pattern = np.full(math.gcd(start, stop, 16), byte, np.uint8)
        cl.enqueue_fill_buffer(self.queue, buffer, pattern, start, stop - start)

    def copy_bytes(self, to: Any, to_start: int, source: Any, start: int, nbytes: int, queue: Any = None) -> None:
        to_offset = "dst_offset" if cl.VERSION >= (2022, 3) else "dest_offset"
        cl.enqueue_copy(queue or self.queue, to, source, byte_count=nbytes, src_offset=start, **{to_offset: to_start})

    def pinned(self, nbytes: int) -> Any:
        access = cl.map_flags.READ | cl.map_flags.WRITE
        return cl.enqueue_map_buffer(self.queue, self.buffer(nbytes, "host"), access, 0, (nbytes,), np.uint8)[0]

    def write_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        cl.enqueue_copy(queue or self.queue, buffer, pinned, is_blocking=False)

    def read_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        cl.enqueue_copy(queue or self.queue, pinned, buffer, is_blocking=False)

    def upload(self, host: Host) -> Any:
        self._require_contiguous(host)
        return cl_array.to_device(self.queue, host)

    def download(self, array: Any) -> Host:
        self._require_contiguous(array)
        return super().download(array)

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        return cl_array.Array(self.queue, shape, dtype, order, data=buffer)

    def reshape(self, array: Any, shape: Shape) -> Any:
        if not array.flags.c_contiguous:
            self.lacks("reshaping that needs a copy")
        return array.reshape(shape)

    def set(self, array: Any, host: Host) -> None:
        self._require_contiguous(array, host)
        if array.flags.c_contiguous != host.flags.c_contiguous:
            self.lacks("uploads between memory orders")
        array.set(host)

    def assign(self, to: Any, source: Any) -> None:
        self._require_contiguous(to, source)
        to[...] = source

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        promoted = np.result_type(*(operand.dtype for operand in operands if hasattr(operand, "dtype")))
        self._require_computable(np.dtype(np.float64) if operation == "truediv" and promoted.kind != "f" else promoted)
        return super().calculate(operation, *operands, out=out)

    def elementwise(self, expression: str, operands: Mapping[str, Any], out: Any, preamble: str = "") -> None:
        self._elementwise(ElementwiseKernel, expression, operands, out, preamble)

    def scan(self, array: Any, op: Operator, exclusive: bool = False, out: Any = None, heads: Any = None) -> Any:
        from pyopencl.scan import GenericScanKernel

        out = cl_array.empty_like(array) if out is None else out
        self._require_operands(array, out)
        if array.ndim != 1 or array.offset or out.offset:
            self.lacks("scans of anything but whole arrays of one axis")
        if out.dtype.itemsize % 4 != 0:
            self.lacks("scans of items whose size is not a multiple of 4 bytes")
        op = source.for_templates(self.api, op, out.dtype)
        name_of = cl.tools.dtype_to_ctype
        segmented = heads is not None
        kernel = self._template(
            GenericScanKernel,
            out.dtype,
            arguments=f"{name_of(array.dtype)} *items, {name_of(out.dtype)} *out" + ", char *heads" * segmented,
            input_expr="items[i]",
            scan_expr=f"across_seg_boundary ? b : ({op.expression})" if segmented else op.expression,
            neutral=op.identity,
            output_statement="out[i] = prev_item;" if exclusive else "out[i] = item;",
            is_segment_start_expr="heads[i]" if segmented else None,
            preamble=op.preamble,
        )
        kernel(array, out, *([heads.view(np.int8)] if segmented else []))
        return out

    def reduce(self, array: Any, op: Operator, dtype: Dtype | None = None) -> Any:
        from pyopencl.reduction import ReductionKernel

        self._require_operands(array)
        dtype = dtype or array.dtype
        if op == Operator():
            return cl_array.sum(array, dtype)
        op = source.for_templates(self.api, op, dtype)
        arguments = f"const {cl.tools.dtype_to_ctype(array.dtype)} *items"
        return self._template(
            ReductionKernel, dtype, op.identity, op.expression, "items[i]", arguments, preamble=op.preamble
        )(array)

    def build(self, text: str, flags: Sequence[str] = ()) -> Any:
        return cl.Program(self.context, f'{source.prelude(self.api)}#line 1 "program"\n{text}').build(list(flags))

    def reload(self, text: str) -> Any:
        return cl.Program(self.context, self.context.devices, self.build(text).binaries).build()

    def kernel(self, program: Any, name: str) -> Any:
        return cl.Kernel(program, name)

    def launch(self, kernel: Any, size: Shape, *arguments: Any, local: Shape | None = None, queue: Any = None) -> None:
        kernel(queue or self.queue, size, local, *_expanded(arguments), allow_empty_ndrange=True)

    def prepare(self, kernel: Any, size: Shape, *arguments: Any) -> Prepared:
        kernel.set_args(*_expanded(arguments))
        return _Prepared(self.queue, kernel, size)

    def _image(self, shape: Shape, dtype: Dtype, sampling: Sampling, flags: int = 0, **storage: Any) -> Any:
        channels = sampling.channels
        if dtype == np.float64:
            dtype, channels = np.dtype(np.uint32), 2 * channels
        order = getattr(cl.channel_order, _CHANNEL_ORDERS[channels])
        texel = cl.ImageFormat(order, getattr(cl.channel_type, _channel_type(dtype, sampling.normalized_values)))
        kind = getattr(cl.mem_object_type, _IMAGE_TYPES[len(shape)])
        offered = cl.get_supported_image_formats(self.context, _FLAGS.READ_ONLY, kind)
        if texel not in offered:
            self.lacks(f"images of {texel} on {self.device.id}")
        create = getattr(cl, "create_image", cl.Image)
        return create(self.context, _FLAGS.READ_ONLY | flags, texel, shape[::-1], **storage)

    def texture(self, data: Any, sampling: Sampling) -> Any:
        shape = data.shape[: -1 if sampling.channels > 1 else None]
        if not data.flags.c_contiguous:
            self.lacks("images of data that is not in C order")
        if len(shape) == 1:
            array = self.upload(data) if isinstance(data, np.ndarray) else data
            return _Texture((self._image(shape, data.dtype, sampling, buffer=array.data),), array)
        if isinstance(data, np.ndarray):
            image = self._image(shape, data.dtype, sampling, _FLAGS.COPY_HOST_PTR, hostbuf=data)
        else:
            image = self._image(shape, data.dtype, sampling)
            cl.enqueue_copy(self.queue, image, data.data, offset=0, origin=(0,) * len(shape), region=shape[::-1])
        address = getattr(cl.addressing_mode, _ADDRESS_MODES[sampling.address])
        interpolation = getattr(cl.filter_mode, sampling.filter.upper())
        return _Texture((image, cl.Sampler(self.context, sampling.normalized_coordinates, address, interpolation)))
