"""The operands of a case: their values, and how they lie in memory."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Binding, Dtype, Host, Shape
from gpuassay.harness.expect import poisoned
from gpuassay.harness.inputs import Inputs
from gpuassay.operators.entry import USUAL_SHAPE, Domain, Entry
from gpuassay.operators.text import key_text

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
_FLOAT_SPECIALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2, 2.5, -2.5, -3, 1024, -math.nan]
# Bindings have short cuts for 0, 1, 2 and -1. The least integer cannot be divided by -1.
_SCALARS: dict[str, list[Any]] = {
    "u": [3, 0, 1, 2],
    "i": [3, 0, 1, -2, 2],
    "f": [2.5, 0.0, 1.0, -2.0, 2.0, -1.0],
    "c": [2.5 - 1.5j],
}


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


def partner_of(dtype: Dtype) -> Dtype:
    """Another dtype, with which its promotion is defined."""
    return np.dtype(_PARTNERS.get(dtype.name, "int8" if dtype.kind in "iu" else "float32"))


def draw_values(inputs: Inputs, domain: Domain, dtype: Dtype, shape: Shape) -> Host:
    """Random values of a domain."""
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


def special_square(dtype: Dtype, place: int, domain: Domain) -> Host:
    """A square in which every pair of special values meets, if the next operand has the next `place`."""
    if dtype.kind == "f":
        line = np.array(_FLOAT_SPECIALS, dtype)
        line[np.isinf(line) & domain.finite] = 7
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        line = np.array([low, low + 1, max(low, -1), 0, 1, high // 2 + 1, high - 1, high], dtype)
        # The least integer divided by -1 overflows.
        line[np.isin(line, (0, -1)) & domain.nonzero] = 3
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

    def view_text(self, base: str) -> str:
        """The same in a reproducer's words."""
        if self.key is not None:
            return f"index({base}, at[{key_text(self.key)}])"
        if self.axes is not None:
            return f"transpose({base}, {self.axes})"
        return base if self.stretched is None else f"broadcast_to({base}, {self.stretched})"


def _inside(values: Host, shape: Shape, key: Any, padding: int | None) -> Operand:
    if padding is None and values.dtype.kind != "b":
        base = poisoned(shape, values.dtype)
    else:
        base = np.full(shape, 1 if padding is None else padding, values.dtype)
    base[key] = values
    return Operand(base, key)


def _is_broadcast_implied(entry: Entry) -> bool:
    return entry.is_elementwise and len(entry.arrays) > 1


def _lay_out(entry: Entry, values: Host, layout: str, place: int, padding: int | None) -> Operand:
    is_last, shape = place == len(entry.arrays) - 1, values.shape
    if layout == "offset":
        return _inside(values, (shape[0] + place + 2, *shape[1:]), np.s_[place + 1 : -1, ...], padding)
    if layout == "steps":
        return _inside(values, (*shape[:-1], 2 * shape[-1]), np.s_[..., 1::2], padding)
    if layout == "reversed" and is_last:
        return _inside(values, shape, np.s_[::-1, ...], padding)
    if layout == "permuted":
        return Operand(values.transpose(1, 0, 2).copy(), axes=(1, 0, 2))
    if layout == "fortran" or (layout == "mixed_orders" and is_last):
        return Operand(values.T.copy(), axes=tuple(range(len(shape))[::-1]))
    if layout == "broadcast" and is_last and not _is_broadcast_implied(entry):
        return Operand(values[:1].copy(), stretched=shape)
    return Operand(values.copy())


def lay_out(entry: Entry, values: Mapping[str, Host], layout: str, padding: int | None = None) -> dict[str, Operand]:
    """Puts the values that `draw` gave into memory. What lies around a view is poison, unless there is a `padding`."""
    return {
        letter: _lay_out(entry, one, layout if letter != "h" or layout == "fortran" else "c_order", place, padding)
        for place, (letter, one) in enumerate(values.items())
    }


def draw(inputs: Inputs, entry: Entry, dtype: Dtype, layout: str, long: int) -> dict[str, Host]:
    """The values of the entry's arrays, and of `h` if it has that."""
    square = special_square(dtype, 0, entry.domain).shape if layout == "special" else ()
    shape = entry.shape or {"0d": (), "long": (long,), "special": square}.get(layout, USUAL_SHAPE)
    shape = (0, *shape[1:]) if layout == "empty" else shape
    drawn = {}
    count = len(entry.arrays)
    for place, letter in enumerate([*entry.arrays, *"h" * entry.uses("h")]):
        domain = entry.domain_of(letter)
        own_type = np.dtype(domain.type or (partner_of(dtype) if letter == "o" else dtype))
        own_shape = () if (layout, place) in (("0d_first", 0), ("0d_last", count - 1)) else domain.shape or shape
        if layout != "broadcast" or place != count - 1:
            drawn[letter] = draw_values(inputs, domain, own_type, own_shape)
        elif _is_broadcast_implied(entry):
            drawn[letter] = draw_values(inputs, domain, own_type, (own_shape[1], 1))
        else:
            drawn[letter] = draw_values(inputs, domain, own_type, (1, *own_shape[1:])).repeat(own_shape[0], axis=0)
    return drawn
