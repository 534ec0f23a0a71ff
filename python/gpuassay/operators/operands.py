"""The operands of a case: their values, and how they lie in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Binding, Dtype, Host, Shape
from gpuassay.harness.expect import poisoned
from gpuassay.harness.inputs import Inputs
from gpuassay.operators.entry import USUAL_SHAPE, Domain, Entry

LONG = 70001

# The Array API standard defines what each of these pairs promotes to, as NumPy does.
_PARTNERS = {
    "int8": "uint8",
    "int32": "int64",
    "uint8": "int8",
    "uint32": "uint8",
    "uint64": "uint8",
    "float32": "float64",
    "complex64": "float64",
}
_FLOAT_SPECIALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2, 2.5, -2.5, -3, 1024]
# Bindings have short cuts for 0 and 1.
_SCALARS: dict[str, list[Any]] = {"u": [3, 0, 1, 2], "i": [3, 0, 1, -2], "f": [2.5, 0.0, 1.0, -2.0], "c": [2.5 - 1.5j]}


def _draw_reals(inputs: Inputs, domain: Domain, dtype: Dtype, shape: Shape) -> Host:
    low = max(domain.low, 0) if dtype.kind in "bu" else domain.low
    if domain.distinct:
        return np.argsort(inputs.words(math.prod(shape))).reshape(shape).astype(dtype)
    if domain.width and dtype.kind in "iu":
        unused = int(8 * dtype.itemsize * (1 - domain.width)) + (dtype.kind == "i")
        return np.asarray(inputs.values(dtype, shape) >> dtype.type(unused))
    if domain.whole or dtype.kind != "f":
        high = min(domain.high, 1) if dtype.kind == "b" else domain.high
        return inputs.integers(dtype, shape, math.ceil(low), math.floor(high))
    return np.asarray(low + (inputs.values(np.float64, shape) + 1) / 2 * (domain.high - low), dtype)


def _draw(inputs: Inputs, domain: Domain, dtype: Dtype, shape: Shape) -> Host:
    part = np.zeros((), dtype).real.dtype
    values = _draw_reals(inputs, domain, part, shape).astype(dtype)
    if dtype.kind == "c":
        values.imag = _draw_reals(inputs, domain, part, shape)
    flat = values.reshape(-1)
    if domain.ties:
        flat[::3] = np.resize([0, 1, 2.5, 3], flat[::3].size)
    if domain.nonzero:
        flat[np.abs(flat) < 0.25] = 1
    if domain.outlier is not None and flat.size:
        flat[-1] = domain.outlier
    return values


def _special(dtype: Dtype, place: int) -> Host:
    """A square in which every pair of special values meets, if the next operand has the next `place`."""
    if dtype.kind == "f":
        line = np.array(_FLOAT_SPECIALS, dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        line = np.array([low, low + 1, max(low, -1), 0, 1, high // 2 + 1, high - 1, high], dtype)
    square = np.tile(line, (line.size, 1))
    return square.T.copy() if place % 2 else square


def scalars(entry: Entry, dtype: Dtype) -> list[Any]:
    """The values that `s` takes in turn."""
    if not (entry.uses("s") or entry.uses("t")):
        return [0]
    domain = entry.domain_of("s")
    chosen = [value for value in _SCALARS[dtype.kind] if value != 0 or not domain.nonzero]
    if entry.name in ("pow", "left_shift", "right_shift"):
        chosen = [value for value in chosen if dtype.kind == "c" or value >= domain.low]
    return [value for value in chosen if value == int(value.real)] if domain.whole and dtype.kind == "f" else chosen


@dataclass
class Operand:
    """An array that is a view of a base, so that the host and the binding can each make the same."""

    base: Host
    key: Any = None
    axes: Shape | None = None
    stretched: Shape | None = None

    def _view(self, base: Any, index: Callable[..., Any], permute: Callable[..., Any], stretch: Any) -> Any:
        if self.key is not None:
            return index(base, self.key)
        if self.axes is not None:
            return permute(base, self.axes)
        return base if self.stretched is None else stretch(base, self.stretched)

    def on_host(self, base: Host) -> Host:
        """The view of a copy of the base."""
        view: Host = self._view(base, np.ndarray.__getitem__, np.transpose, np.broadcast_to)
        return view

    def on_device(self, binding: Binding, base: Any) -> Any:
        """The view of the binding's copy."""
        return self._view(base, binding.index, binding.transpose, lambda *to: binding.function("broadcast_to")(*to))


def _inside(values: Host, shape: Shape, key: Any) -> Operand:
    base = poisoned(shape, values.dtype) if values.dtype.kind != "b" else np.ones(shape, bool)
    base[key] = values
    return Operand(base, key)


def _lay_out(values: Host, layout: str, place: int, count: int) -> Operand:
    is_last, shape = place == count - 1, values.shape
    if layout == "offset":
        return _inside(values, (shape[0] + place + 2, *shape[1:]), np.s_[place + 1 : -1, ...])
    if layout == "steps":
        return _inside(values, (*shape[:-1], 2 * shape[-1]), np.s_[..., 1::2])
    if layout == "reversed" and is_last:
        return _inside(values, shape, np.s_[::-1, ...])
    if layout == "permuted":
        return Operand(values.transpose(1, 0, 2).copy(), axes=(1, 0, 2))
    if layout == "fortran" or (layout == "mixed_orders" and is_last):
        return Operand(values.T.copy(), axes=tuple(range(len(shape))[::-1]))
    return Operand(values)


def draw(inputs: Inputs, entry: Entry, dtype: Dtype, layout: str, long: int) -> dict[str, Operand]:
    """The entry's arrays, and `h` if it has that."""
    shared = {"0d": (), "long": (long,), "special": _special(dtype, 0).shape if layout == "special" else ()}
    shape = shared.get(layout, entry.shape or USUAL_SHAPE)
    shape = (0, *shape[1:]) if layout == "empty" else shape
    operands = {}
    count = len(entry.arrays)
    for place, letter in enumerate([*entry.arrays, *"h" * entry.uses("h")]):
        domain = entry.domain_of(letter)
        partner = _PARTNERS.get(dtype.name, "int8" if dtype.kind in "iu" else "float32")
        own_type = np.dtype(domain.type or (partner if letter == "o" else dtype))
        own_shape = () if (layout, place) in (("0d_first", 0), ("0d_last", count - 1)) else domain.shape or shape
        if layout == "special" and own_type == dtype:
            operands[letter] = Operand(_special(dtype, place))
        elif layout == "broadcast" and place == count - 1:
            is_implied = entry.is_elementwise and count > 1
            values = _draw(inputs, domain, own_type, (own_shape[1], 1) if is_implied else (1, *own_shape[1:]))
            operands[letter] = Operand(values, stretched=None if is_implied else own_shape)
        else:
            values = _draw(inputs, domain, own_type, own_shape)
            operands[letter] = (
                Operand(values) if letter == "h" and layout != "fortran" else _lay_out(values, layout, place, count)
            )
    return operands
