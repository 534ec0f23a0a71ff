"""The table's functions in NumPy 1 and 2. The names that are not here are NumPy's own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuassay.bindings.functions import NUMPY_NAMES, assigned
from gpuassay.bindings.protocol import Host

_PI = 4 * np.arctan(np.longdouble(1))


def _each(function: Callable[[float], float]) -> Callable[[Host], Host]:
    return lambda a: np.vectorize(function, otypes=[float])(a.astype(float)).astype(a.dtype)


def _in_half_turns(function: Any) -> Callable[..., Host]:
    return lambda *arrays: function(*arrays) / _PI.astype(arrays[0].dtype)


def _of_half_turns(function: Any) -> Callable[[Host], Host]:
    return lambda a: function(a * _PI.astype(a.dtype))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "acospi": _in_half_turns(np.arccos),
    "asinpi": _in_half_turns(np.arcsin),
    "assigned": assigned,
    "astype": lambda a, dtype: a.astype(dtype),
    "atan2pi": _in_half_turns(np.arctan2),
    "atanpi": _in_half_turns(np.arctan),
    "cospi": _of_half_turns(np.cos),
    "dot": lambda a, b, dtype=None: np.dot(a.astype(dtype or a.dtype), b),
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
    "exp10": lambda a: np.power(a.dtype.type(10), a),
    "filled": lambda a, value: assigned(a, ..., value),
    "if_positive": lambda a, b, c: np.where(a > 0, b, c),
    "ilogb": lambda a: np.frexp(a)[1] - np.int32(1),
    "lgamma": _each(math.lgamma),
    "loaded": lambda a, host: assigned(a, ..., host),
    "logb": lambda a: (np.frexp(a)[1] - 1).astype(a.dtype),
    # As in C, where a half goes away from zero.
    "round": lambda a: np.trunc(a) + np.where(np.abs(np.modf(a)[0]) >= 0.5, np.sign(a), a.dtype.type(0)),
    "sinpi": _of_half_turns(np.sin),
    "stored": lambda a, host: assigned(host, ..., a),
    "subset_dot": lambda i, a, b: np.dot(a[i], b[i]),
    "subset_max": lambda i, a: a[i].max(),
    "subset_min": lambda i, a: a[i].min(),
    "tanpi": _of_half_turns(np.tan),
    "tgamma": _each(math.gamma),
    "vecdot": lambda a, b: (a.conj() * b).sum(axis=-1, dtype=a.dtype),
    "view": np.ndarray.view,
    "weighted_sum": lambda a, x, b, y: x * a + y * b,
}


def function(name: str) -> Callable[..., Any]:
    """The reference for one of the table's functions."""
    return FUNCTIONS.get(name) or getattr(np, NUMPY_NAMES.get(name, name))
