"""What the twins ask of a binding.

An adapter calls its binding as that binding's users do, and never repairs a result. It overrides what the binding
offers; the rest raises Unsupported. Buffers, arrays, queues, programs and kernels are the binding's own objects.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal, NoReturn, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuassay.bindings.functions import METHODS
from gpuassay.bindings.origins import find_library
from gpuassay.errors import Unsupported

Host = NDArray[Any]
Dtype = np.dtype[Any]
Shape = tuple[int, ...]
Order = Literal["C", "F"]
Method = TypeVar("Method", bound=Callable[..., Any])


def spelled(text: str) -> Callable[[Method], Method]:
    """Gives reproducers this in place of a method's source: an expression for a function, or statements for __init__.

    It may use `self`, and the names of the method's own file.
    """

    def mark(method: Method) -> Method:
        vars(method)["spelling"] = text
        return method

    return mark


@dataclass(frozen=True)
class DeviceInfo:
    """A device as a binding reaches it. The fields mean what gpuassay.Device's do."""

    id: str
    name: str
    memory_bytes: int
    max_allocation_bytes: int
    kind: str = "gpu"
    local_memory_bytes: int = 32768
    shares_host_memory: bool = False
    float64: bool = True
    exact_division: bool = False
    fills_missing_channels: bool = False
    filter_weight_bits: int = 0
    max_group_size: int = 1024
    constant_memory_bytes: int = 65536


@dataclass(frozen=True)
class Operator:
    """An associative operator as source text, in terms of `a`, the earlier operand, and `b`."""

    expression: str = "a + b"
    identity: str = "0"
    preamble: str = ""


@dataclass(frozen=True)
class Sampling:
    """How a texture is read. The fields mean what the arguments of gpuassay.Context.texture do."""

    channels: int = 1
    normalized_values: bool = False
    normalized_coordinates: bool = False
    filter: str = "nearest"
    address: str = "clamp"


@dataclass(frozen=True)
class Vector:
    """The argument for a parameter such as float3: `Vector("float", (1, 2, 3))`."""

    lane: str
    values: tuple[float, ...]


@dataclass(frozen=True)
class Local:
    """The argument for a GA_DYNAMIC_SHARED parameter."""

    nbytes: int


@dataclass(frozen=True)
class Call:
    """What a case of `operators` asks for. Its name is operators/NAME/FORM/DTYPE/LAYOUT."""

    name: str
    form: str
    dtype: Dtype
    layout: str

    def is_among(self, patterns: str) -> bool:
        """The patterns are NAME or NAME/FORM, with spaces between them. One that starts with ! takes calls out."""
        matching = [
            pattern
            for pattern in patterns.split()
            if fnmatchcase(f"{self.name}/{self.form}" if "/" in pattern else self.name, pattern.lstrip("!"))
        ]
        return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


class Prepared(Protocol):
    """A launch that is set up once."""

    def __call__(self) -> None:
        """Enqueues it."""

    def set(self, position: int, argument: Any) -> None:
        """Replaces one argument."""


class Binding:
    """A binding, open on one device. An adapter needs `api`, `upload`, `download` and `finish` at least."""

    api: ClassVar[str] = ""
    """Either "opencl", "cuda" or "host", if it takes the devices of just one."""

    promises: ClassVar[frozenset[str]] = frozenset()
    """What it offers beyond the universal cases: "argument checks", "nested slices", "overlap", "threads",
    the "wrapping" of signed integers, that `a += b` is "in place", or that with the CUDA array interface it keeps the
    "interface's owner" alive or waits for the "interface's stream".
    """

    documented: ClassVar[Mapping[str, str]] = {}
    """The operations that its documentation offers: for kinds of dtype, such as "iu", patterns for Call.is_among."""

    layouts: ClassVar[frozenset[str]] = frozenset({"c_order", "special", "long"})
    """The layouts of operands for which it offers them."""

    is_mutable: ClassVar[bool] = True
    """Whether its arrays can be changed."""

    can_trim: ClassVar[bool] = True
    """Whether `trim` empties its pools. If not, a pool that grows looks like a leak, so leaks are not judged."""

    exports: ClassVar[frozenset[str]] = frozenset()
    """Through which other libraries can take its arrays: "dlpack" or "cuda_array_interface"."""

    compiles: ClassVar[str] = ""
    """The operations that `compiled` takes, as patterns for Call.is_among. With "*" it takes views and writes too."""

    has_scripts: ClassVar[bool] = True
    """Whether its library is one of Python, so that a reproducer can be written from the adapter's source."""

    has_own_process: ClassVar[bool] = False
    """Whether it calls the driver from a child of this process."""

    def __init__(self, device: DeviceInfo) -> None:
        self.device = device

    @classmethod
    def library(cls) -> tuple[str, str]:
        """The name and the path of what it stands for. By default, the first package that its file imports."""
        return find_library(cls)

    @classmethod
    def version(cls) -> str:
        """The binding's, which known defects can name."""
        return ""

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        """Its devices, with the ids that `gpuassay devices` gives them. By default, all those of its `api`."""
        from gpuassay.bindings import cuda_driver, opencl_driver

        if cls.api in ("cuda", "opencl"):
            return cuda_driver.devices() if cls.api == "cuda" else opencl_driver.devices()
        if cls.own_devices():
            return []
        raise NotImplementedError(f"{cls.__name__} must set `api`, or else override `devices`")

    @classmethod
    def own_devices(cls) -> list[DeviceInfo]:
        """The devices that it brings, which no driver of OpenCL or CUDA has. This should load no driver."""
        from gpuassay.bindings.array_api import host_device

        return [host_device()] if cls.api == "host" else []

    def linked_runtime(self) -> str:
        """The version of the CUDA runtime, such as "13.0", if that is linked into the binding and so is no file."""
        return ""

    def lacks(self, feature: str) -> NoReturn:
        """Ends the case as unsupported."""
        raise Unsupported(f"{type(self).__name__} does not offer {feature}")

    def declines(self, error: Exception) -> bool:
        """Whether the error is a documented way of saying that something is not offered."""
        return False

    def is_out_of_memory(self, error: Exception) -> bool:
        """Whether the error says that the device is full."""
        return isinstance(error, MemoryError)

    # Queues. None is the default one.

    def finish(self, queue: Any = None) -> None:
        """Returns once the queue's work has ended."""
        raise NotImplementedError(f"{type(self).__name__} must be able to wait for its work")

    def new_queue(self) -> Any:
        """Another queue."""
        self.lacks("more queues")

    def follow(self, queue: Any) -> None:
        """Makes the default queue's later work wait for what `queue` has now."""
        self.lacks("events")

    def trim(self) -> None:
        """Gives pooled memory back to the driver."""

    # Buffers. Host data is a contiguous array of uint8.

    def buffer(self, nbytes: int, placement: str = "device") -> Any:
        """Uninitialised bytes on the "device", or on the "host" where kernels reach them."""
        self.lacks("buffers")

    def buffer_from(self, host: Host) -> Any:
        """A buffer that is made with a copy of host data."""
        buffer = self.buffer(host.nbytes)
        self.write(buffer, host)
        return buffer

    def nbytes(self, buffer: Any) -> int:
        """A buffer's size."""
        return int(buffer.nbytes)

    def slice(self, buffer: Any, start: int, stop: int | None) -> Any:
        """A buffer that shares a range of another."""
        self.lacks("slices of buffers")

    def write(self, buffer: Any, host: Host, offset: int = 0) -> None:
        """Uploads, and waits."""
        self.lacks("writing to buffers")

    def read(self, buffer: Any, host: Host, offset: int = 0) -> None:
        """Downloads into `host`, and waits."""
        self.lacks("reading buffers")

    def fill_bytes(self, buffer: Any, start: int, stop: int, byte: int) -> None:
        """Sets a range."""
        self.lacks("filling buffers")

    def copy_bytes(self, to: Any, to_start: int, source: Any, start: int, nbytes: int, queue: Any = None) -> None:
        """Copies between buffers."""
        self.lacks("copies between buffers")

    def pinned(self, nbytes: int) -> Any:
        """Page-locked bytes, which have the buffer protocol and can be sliced."""
        self.lacks("page-locked memory")

    def write_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        """Enqueues an upload."""
        self.lacks("asynchronous copies")

    def read_async(self, buffer: Any, pinned: Any, queue: Any = None) -> None:
        """Enqueues a download."""
        self.lacks("asynchronous copies")

    # Arrays.

    def upload(self, host: Host) -> Any:
        """An array with a copy of `host`, which may have any strides."""
        self.lacks("arrays")

    def download(self, array: Any) -> Host:
        """An array's elements."""
        self.lacks("arrays")

    def empty(self, shape: Shape, dtype: Dtype) -> Any:
        """An uninitialised array."""
        self.lacks("uninitialised arrays")

    def view(self, buffer: Any, shape: Shape, dtype: Dtype, order: Order = "C") -> Any:
        """An array on a buffer's memory."""
        self.lacks("arrays on buffers")

    def index(self, array: Any, key: Any) -> Any:
        """`array[key]`, for integers and slices."""
        self.lacks("views")

    def transpose(self, array: Any, axes: Shape) -> Any:
        """A view with the axes in this order."""
        self.lacks("transposition")

    def reshape(self, array: Any, shape: Shape) -> Any:
        """The elements in C order under another shape."""
        self.lacks("reshaping")

    def astype(self, array: Any, dtype: Dtype) -> Any:
        """A converted copy."""
        self.lacks("conversions")

    def copy(self, array: Any, order: Order) -> Any:
        """A copy in this memory order."""
        self.lacks("copies in a chosen order")

    def set(self, array: Any, host: Host) -> None:
        """Uploads into an array of the same shape and dtype."""
        self.lacks("uploads into arrays")

    def assign(self, to: Any, source: Any) -> None:
        """`to[...] = source`, for two arrays."""
        self.lacks("assignment")

    def fill(self, array: Any, value: Any) -> None:
        """Sets every element to a NumPy scalar of the array's dtype."""
        self.lacks("filling arrays")

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        """One of "add", "sub", "mul", "truediv" or "neg", of arrays and numbers."""
        self.lacks("arithmetic")

    def elementwise(self, expression: str, operands: Mapping[str, Any], out: Any, preamble: str = "") -> None:
        """Evaluates a C expression of arrays and NumPy scalars as one kernel."""
        self.lacks("elementwise kernels")

    def scan(self, array: Any, op: Operator, exclusive: bool = False, out: Any = None, heads: Any = None) -> Any:
        """Scans in C order and in the type of `out`, or else of `array`. A segment starts at each of `heads`."""
        self.lacks("scans")

    def reduce(self, array: Any, op: Operator, dtype: Dtype | None = None) -> Any:
        """A 0-d array with the total, in `dtype` or else in the array's type."""
        self.lacks("reductions")

    # The table of `operators`.

    def function(self, name: str) -> Callable[..., Any]:
        """The binding's function for a name in the table. "dtype" gives the binding's dtype of a name."""
        return np.dtype if name == "dtype" else self.lacks(name)

    def declares(self, call: Call) -> bool:
        """Whether its documentation offers this, so that an error is a failure. All else may be refused."""
        patterns = " ".join(listed for kinds, listed in self.documented.items() if call.dtype.kind in kinds)
        return call.layout in self.layouts and call.is_among(patterns)

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        """A result's dtype by its own rules, where NumPy 2's is `usual`. With None only the values are checked."""
        return usual

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function of its arrays, which gives a tuple of them, through the library's own compiler."""
        self.lacks("a compiler of its own")

    # Arrays that pass between libraries.

    def exported(self, array: Any) -> Any:
        """What its users hand to another library."""
        return array

    def borrow(self, protocol: str, source: Any) -> Any:
        """An array on the memory of another library's, through "dlpack" or "cuda_array_interface"."""
        self.lacks(f"taking arrays through {protocol}")

    def side_stream(self) -> AbstractContextManager[int]:
        """Meanwhile its work goes to one CUDA stream, whose handle it gives. If it can, that is a non-blocking one."""
        self.lacks("a choice of streams")

    def delay(self, stream: int, seconds: float) -> None:
        """Holds back the work that is queued next on that stream, and returns at once."""
        from gpuassay.bindings import cuda_driver

        cuda_driver.delay(stream, seconds)

    # Kernels. Source is in the portable subset; gpuassay.bindings.source has the preludes.

    def build(self, text: str, flags: Sequence[str] = ()) -> Any:
        """A program."""
        self.lacks("programs")

    def reload(self, text: str) -> Any:
        """A program that is loaded from the binary of `text`."""
        self.lacks("program binaries")

    def write_symbol(self, program: Any, name: str, host: Host) -> None:
        """Writes a program's variable."""
        self.lacks("program variables that the host can write")

    def kernel(self, program: Any, name: str) -> Any:
        """A kernel of a program."""
        self.lacks("kernels")

    def launch(self, kernel: Any, size: Shape, *arguments: Any, local: Shape | None = None, queue: Any = None) -> None:
        """Enqueues `size` work-items. Numbers and structs come as NumPy scalars of their parameters' types."""
        self.lacks("kernels")

    def prepare(self, kernel: Any, size: Shape, *arguments: Any) -> Prepared:
        """A launch to be run many times."""
        self.lacks("prepared launches")

    def texture(self, data: Any, sampling: Sampling) -> Any:
        """A kernel argument that reads host data or an array, as gpuassay.Context.texture does."""
        self.lacks("textures")


EVERY_LAYOUT = Binding.layouts | {
    *("fortran", "mixed_orders", "permuted", "offset", "steps", "reversed"),
    *("broadcast", "empty", "0d", "0d_first", "0d_last"),
}
EVERY_PROMISE = frozenset(
    {"argument checks", "nested slices", "overlap", "threads", "wrapping", "in place"}
    | {"interface's owner", "interface's stream"}
)
EVERY_EXPORT = frozenset({"dlpack", "cuda_array_interface"})


class NumPyLike(Binding):
    """For a binding whose arrays have NumPy's operators and methods, with `get` and `set`."""

    def function(self, name: str) -> Callable[..., Any]:
        return METHODS.get(name) or super().function(name)

    def download(self, array: Any) -> Host:
        host: Host = array.get()
        return host

    def index(self, array: Any, key: Any) -> Any:
        return array[key]

    def transpose(self, array: Any, axes: Shape) -> Any:
        return array.transpose(axes)

    def reshape(self, array: Any, shape: Shape) -> Any:
        return array.reshape(shape)

    def astype(self, array: Any, dtype: Dtype) -> Any:
        return array.astype(dtype)

    def set(self, array: Any, host: Host) -> None:
        array.set(host)

    def assign(self, to: Any, source: Any) -> None:
        to[...] = source

    def fill(self, array: Any, value: Any) -> None:
        array.fill(value)

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        if out is operands[0]:
            return getattr(operator, "i" + operation)(*operands)
        result = getattr(operator, operation)(*operands)
        if out is not None:
            self.assign(out, result)
        return result if out is None else out
