"""NumPy dtypes for the structs of kernels and operators."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuassay.errors import ArgumentError

_NAME_KEY = "gpuassay_name"


def _given_name(dtype: np.dtype[Any]) -> str:
    return str(dtype.metadata.get(_NAME_KEY, "")) if dtype.metadata else ""


def _named(dtype: np.dtype[Any], name: str) -> np.dtype[Any]:
    # NumPy 1's stubs lack the keyword.
    keywords: dict[str, Any] = {"metadata": {_NAME_KEY: name}} if name else {}
    return np.dtype(dtype, **keywords)


def struct(name: str, fields: DTypeLike) -> np.dtype[Any]:
    """A structured dtype with C's layout, which kernels and operators know by `name`.

    `fields` is what numpy.dtype takes, such as ``[("scale", "float32"), ("cells", "int32", 4)]``.
    """
    dtype = np.dtype(fields)
    if dtype.names is None:
        raise ArgumentError(f'a struct needs named fields, such as [("value", "{dtype}")]')
    return _named(with_c_layout(dtype), name)


def fields_of(dtype: np.dtype[Any]) -> list[tuple[str, np.dtype[Any], int]]:
    """Each field's name, element type and count."""
    return [(name, dtype[name].base, math.prod(dtype[name].shape)) for name in dtype.names or ()]


def name_of(dtype: np.dtype[Any]) -> str:
    """The name that `struct` gave the dtype, or else one that follows from its fields."""
    return _given_name(dtype) or "Struct_" + hashlib.sha256(str(dtype).encode()).hexdigest()[:8]


def with_c_layout(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same type as a device stores it: in the host's byte order, and with each field aligned."""
    if dtype.names is None:
        return dtype.newbyteorder("=")
    aligned = np.dtype([(name, with_c_layout(dtype[name].base), dtype[name].shape) for name in dtype.names], align=True)
    return _named(aligned, _given_name(dtype))
