"""The adapter for tinygrad."""

import operator
from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np
from tinygrad import Device, Tensor, dtypes
from tinygrad.helpers import DEV

from gpuassay.bindings import opencl_driver
from gpuassay.bindings.functions import Functions, assigned
from gpuassay.bindings.protocol import EVERY_LAYOUT, Binding, Call, DeviceInfo, Dtype, Host, Shape, spelled

_METHODS = """acos acosh all any asin asinh atan atanh ceil clip copysign cos cosh dot erf exp exp2 floor fmod
    full_like isfinite isinf isnan log log10 log2 logaddexp logical_not maximum minimum ones_like reciprocal sign sin
    sinh sqrt square tan tanh tril triu trunc where zeros_like empty_like"""


def _reduction(method: str, **fixed: Any) -> Callable[..., Any]:
    return lambda a, axis=None, keepdims=False, **more: getattr(a, method)(axis, keepdims, **fixed, **more)


def _method(name: str) -> Callable[..., Any]:
    return lambda a, *arguments, **keywords: getattr(a, name)(*arguments, **keywords)


_FUNCTIONS: Functions = {
    **{name: _method(name) for name in _METHODS.split()},
    **{name: getattr(Tensor, name) for name in ("arange", "eye", "linspace")},
    **{name: _reduction(name) for name in ("all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum")},
    **{name: _reduction(name, correction=0) for name in ("std", "var")},
    "argsort": lambda a, axis=-1: a.argsort(axis),
    "assigned": assigned,
    "astype": lambda a, dtype: a.clone() if dtype == a.dtype else a.cast(dtype),
    "broadcast_to": Tensor.expand,
    "concat": lambda arrays, axis=0: Tensor.cat(*arrays, dim=axis),
    "copy": Tensor.clone,
    "cumulative_prod": lambda a, axis=0: a.cumprod(axis),
    "cumulative_sum": lambda a, axis=0: a.cumsum(axis),
    "expand_dims": lambda a, axis: a.unsqueeze(axis),
    "filled": lambda a, value: a.assign(value),
    "flip": lambda a, axis: a.flip(axis),
    "permute_dims": Tensor.permute,
    "ravel": Tensor.flatten,
    "repeat": lambda a, count, axis: a.repeat_interleave(count, axis),
    "reshape": lambda a, shape: a.reshape(shape),
    # Its `round` takes a half to the even neighbour.
    "rint": Tensor.round,
    "roll": lambda a, shift, axis: a.roll(shift, axis),
    "size": Tensor.numel,
    "sort": lambda a, axis=-1: a.sort(axis)[0],
    "stack": lambda arrays, axis=0: Tensor.stack(*arrays, dim=axis),
    "take": lambda a, i, axis=0: a[(slice(None),) * axis + (i,)],
    "take_along_axis": lambda a, i, axis: a.gather(axis, i),
    "tile": Tensor.repeat,
    "view": Tensor.bitcast,
}


class Tinygrad(Binding):
    """tinygrad's lazy tensors, through its backend for OpenCL."""

    api = "opencl"
    layouts = EVERY_LAYOUT
    documented = {
        "biuf": """upload zeros* ones* eye triangles copy/plain astype attributes length text equal not_equal
            where/plain any all index slice new_axis take gather concat stack tile repeat reshape ravel transpose
            expand_dims broadcast_to flip roll !*/numpy_scalar !reshape/fortran !reshape/nothing !astype/complex64""",
        "iuf": """add subtract multiply divide floor_divide modulo pow negate square sign less* greater* maximum
            minimum clip where sum prod max min arg* sort cumulative_* dot matmul full* arange
            !*/host_operand !*/complex_scalar !m??imum/scalar !*/out !*/initial !*/subset""",
        "biu": "bitwise_* invert",
        "iu": "*_shift",
        "b": "logical_not",
        "f": """is* exp exp2 log log2 log10 logaddexp sin cos tan sinh cosh tanh a??? a???h erf sqrt reciprocal
            floor ceil trunc rint copysign fmod mean var std linspace""",
    }

    @spelled("DEV.value = 'CL'; self._place = 'CL'; self._device = Device[self._place]")
    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        position = opencl_driver.position(device)
        if position.platform != 0:
            self.lacks("devices of any platform but the first")
        DEV.value = "CL"
        self._place = f"CL:{position.device}"
        self._device = Device[self._place]

    @classmethod
    def version(cls) -> str:
        return metadata.version("tinygrad")

    @spelled("lambda name: getattr(dtypes, name)")
    def _dtype(self, dtype: Any) -> Any:
        name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
        found = getattr(dtypes, name, None)
        if found is None or found not in self._device.renderer.supported_dtypes():
            self.lacks(f"arrays of {name} on {self.device.id}")
        return found

    def function(self, name: str) -> Callable[..., Any]:
        if name in ("empty", "full", "ones", "zeros"):
            return partial(getattr(Tensor, name), device=self._place)
        return self._dtype if name == "dtype" else _FUNCTIONS.get(name) or self.lacks(name)

    def declares(self, call: Call) -> bool:
        return call.dtype != np.float16 and super().declares(call)

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        """Its documentation has no table of promotions."""
        is_own_choice = call.is_among("*/promoted */float_scalar */floats_to_integers sum prod cumulative_* arg*")
        return None if is_own_choice or (call.name == "divide" and call.dtype.kind != "f") else usual

    def is_out_of_memory(self, error: Exception) -> bool:
        statuses = ("MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_RESOURCES", "OUT_OF_HOST_MEMORY")
        return isinstance(error, MemoryError) or any(status in str(error) for status in statuses)

    def finish(self, queue: Any = None) -> None:
        self._device.synchronize()

    def trim(self) -> None:
        self._device.allocator.free_cache()

    @spelled("lambda host: Tensor(host).realize()")
    def upload(self, host: Host) -> Any:
        if host.dtype.names is not None or not host.dtype.isnative:
            self.lacks("structs or other byte orders")
        # A tensor reads its host array only when it is realized.
        return Tensor(host, device=self._place, dtype=self._dtype(host.dtype)).realize()

    def download(self, array: Any) -> Host:
        # A constant has no device, and would be worked out on the host, with clang.
        host: Host = (array.clone(self._place) if array.device is None else array).numpy()
        return host

    def index(self, array: Any, key: Any) -> Any:
        return array[key]

    def transpose(self, array: Any, axes: Shape) -> Any:
        return array.permute(axes)

    def reshape(self, array: Any, shape: Shape) -> Any:
        return array.reshape(shape)

    def astype(self, array: Any, dtype: Dtype) -> Any:
        return array.cast(self._dtype(dtype))

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        kinds = {getattr(one, "dtype", None) for one in operands} - {None}
        if out is not None or operation == "truediv" or len(kinds) > 1 or dtypes.bool in kinds:
            self.lacks("NumPy's `out` and promotions; `operators` checks its own")
        # These cases round after each step, and a lazy chain is one kernel.
        return getattr(operator, operation)(*operands).realize()
