"""What PyOpenCL and PyCUDA have in common: arrays whose operations are kernels made from templates."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from gpuassay.bindings import source
from gpuassay.bindings.functions import Functions
from gpuassay.bindings.protocol import Call, DeviceInfo, Dtype, NumPyLike

_SHARED: Functions = {
    "stored": lambda a, host: a.get(ary=host),
    "weighted_sum": lambda a, x, b, y: a.mul_add(x, b, y),
}
_NAMES = {"concat": "concatenate", "cumulative_sum": "cumsum", "permute_dims": "transpose"}
_CONSTRUCTORS = ("arange", "empty", "ones", "zeros")


class TemplateArrays(NumPyLike):
    """The part of the two adapters that differs only in the modules that it calls."""

    arrays: ClassVar[Any]
    maths: ClassVar[Any]
    tools: ClassVar[Any]

    layouts = NumPyLike.layouts | {"fortran", "offset", "0d"}

    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        self._templates: dict[tuple[Any, ...], Any] = {}

    def _placed(self, constructor: Any) -> Any:
        """The constructor of arrays, without the arguments that say where."""
        return constructor

    def _build(self, kind: Any, *arguments: Any, **keywords: Any) -> Any:
        return kind(*arguments, **keywords)

    def _template(self, kind: Any, *arguments: Any, **keywords: Any) -> Any:
        """Users build a kernel from a template once, and keep it."""
        key = (kind, arguments, tuple(keywords.items()))
        if key not in self._templates:
            self._templates[key] = self._build(kind, *arguments, **keywords)
        return self._templates[key]

    def _can_compute(self, dtype: Dtype) -> bool:
        return dtype.name != "float16"

    def _require_computable(self, *dtypes: Dtype) -> None:
        for dtype in dtypes:
            if not self._can_compute(dtype):
                self.lacks(f"computing in {dtype} on {self.device.id}")
            if dtype.names is not None:
                self.tools.get_or_register_dtype(source.type_name(dtype), dtype)

    def _require_operands(self, *operands: Any) -> None:
        arrays = [operand for operand in operands if hasattr(operand, "get")]
        self._require_computable(*(array.dtype for array in arrays))
        if len({array.shape for array in arrays}) > 1:
            self.lacks("broadcasting")

    def _elementwise(self, kind: Any, expression: str, operands: Mapping[str, Any], out: Any, preamble: str) -> None:
        self._require_operands(out, *operands.values())
        parameters, operation = source.elementwise_parts(expression, operands, out, self.tools.dtype_to_ctype)
        dtypes = [out.dtype, *(operand.dtype for operand in operands.values())]
        whole_preamble = source.prelude(self.api) + source.declarations(dtypes) + preamble
        self._template(kind, parameters, operation, preamble=whole_preamble)(out, *operands.values())

    def declares(self, call: Call) -> bool:
        # They do not copy between different strides.
        needs_copy = call.layout == "fortran" and call.is_among("assign concat stack reshape ravel")
        return call.dtype != np.float16 and not needs_copy and super().declares(call)

    def function(self, name: str) -> Callable[..., Any]:
        found = getattr(self.arrays, _NAMES.get(name, name), None) or getattr(self.maths, name, None)
        if found is None:
            return _SHARED.get(name) or super().function(name)
        function: Callable[..., Any] = self._placed(found) if name in _CONSTRUCTORS else found
        return super().function(name) if name == "reshape" else function

    def slice(self, buffer: Any, start: int, stop: int | None) -> Any:
        return buffer[start:stop]

    def empty(self, shape: tuple[int, ...], dtype: Dtype) -> Any:
        return self._placed(self.arrays.empty)(shape, dtype)

    def astype(self, array: Any, dtype: Dtype) -> Any:
        self._require_computable(array.dtype, np.dtype(dtype))
        return array.astype(dtype)

    def fill(self, array: Any, value: Any) -> None:
        self._require_operands(array)
        array.fill(value)

    def calculate(self, operation: str, *operands: Any, out: Any = None) -> Any:
        self._require_operands(*operands)
        return super().calculate(operation, *operands, out=out)
