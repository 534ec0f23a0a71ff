"""NumPy dtypes for the structs of kernels and operators."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

_NAME_KEY = "gpuassay_name"


def struct(name: str, fields: DTypeLike) -> np.dtype[Any]:
    """A structured dtype with C's layout, which kernels and operators know by `name`.

    `fields` is what numpy.dtype takes, such as ``[("scale", "float32"), ("cells", "int32", 4)]``.
    """
    return np.dtype(with_c_layout(np.dtype(fields)), metadata={_NAME_KEY: name})


def fields_of(dtype: np.dtype[Any]) -> list[tuple[str, np.dtype[Any], int]]:
    """Each field's name, element type and count."""
    return [(name, dtype[name].base, math.prod(dtype[name].shape)) for name in dtype.names or ()]


def name_of(dtype: np.dtype[Any]) -> str:
    """The name that `struct` gave the dtype, or else one that follows from its fields."""
    given = (dtype.metadata or {}).get(_NAME_KEY)
    return str(given or "Struct_" + hashlib.sha256(str(dtype).encode()).hexdigest()[:8])


def with_c_layout(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same type as a device stores it: in the host's byte order, and with each field aligned."""
    if dtype.names is None:
        return dtype.newbyteorder("=")
    aligned = np.dtype([(name, with_c_layout(dtype[name].base), dtype[name].shape) for name in dtype.names], align=True)
    return np.dtype(aligned, metadata=dict(dtype.metadata)) if dtype.metadata else aligned
