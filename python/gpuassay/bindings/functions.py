"""What adapters share to give the functions that the table of `operators` calls."""

from collections.abc import Callable
from typing import Any

Functions = dict[str, Callable[..., Any]]

NUMPY_NAMES = {
    **{name: "arc" + name[1:] for name in ("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh")},
    "concat": "concatenate",
    "cumulative_prod": "cumprod",
    "cumulative_sum": "cumsum",
    "permute_dims": "transpose",
}
"""NumPy's older names for those of the Array API standard."""


def assigned(array: Any, key: Any, value: Any) -> Any:
    """The array, after `array[key] = value`."""
    array[key] = value
    return array


def _after(method: str) -> Callable[..., Any]:
    def changed(array: Any, argument: Any) -> Any:
        getattr(array, method)(argument)
        return array

    return changed


METHODS: Functions = {
    "assigned": assigned,
    "astype": lambda a, dtype: a.astype(dtype),
    "conj": lambda a: a.conj(),
    "copy": lambda a: a.copy(),
    "filled": _after("fill"),
    "imag": lambda a: a.imag,
    "loaded": _after("set"),
    "permute_dims": lambda a, axes: a.transpose(axes),
    "ravel": lambda a: a.ravel(),
    "real": lambda a: a.real,
    "reshape": lambda a, shape, **order: a.reshape(shape, **order),
    "size": lambda a: a.size,
    "squeeze": lambda a, axis: a.squeeze(),
    "view": lambda a, dtype: a.view(dtype),
}
"""For arrays that have NumPy's methods."""

STANDARD = {
    "biufc": """equal not_equal where/plain upload zeros* ones* eye triangles copy/plain astype truth attributes
        index/plain slice/inner slice/steps slice/backwards new_axis take mask nonzero count_nonzero any all
        assign/array assign/steps
        concat stack tile repeat reshape transpose squeeze expand_dims broadcast_to flip roll moveaxis
        !reshape/fortran !*/numpy_scalar !*/float_scalar !astype/narrowed""",
    "iufc": """add subtract multiply pow negate positive abs square conj real sum prod cumulative_* diff matmul vecdot
        tensordot full* empty* copy where assign fill !assign/host !assign/scatter !*/host_operand
        !*/floats_to_integers !*/initial""",
    "iuf": """floor_divide modulo less* greater* maximum minimum clip sign max min arg* sort arange number
        !*/out !*/subset !*/by_position""",
    "iu": "*_shift",
    "biu": "bitwise_* invert",
    "b": "logical_*",
    "fc": "divide exp sin cos tan sinh cosh tanh sqrt log reciprocal mean",
    "c": "imag",
    "f": """isnan isinf isfinite signbit expm1 log2 log10 log1p asin acos atan a???h atan2 hypot logaddexp floor ceil
        trunc rint copysign nextafter var std linspace""",
}
"""What the Array API standard of 2024 requires, as Binding.documented has it."""
