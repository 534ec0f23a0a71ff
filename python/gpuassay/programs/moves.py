"""The steps that a program can take, each made from a row of the table."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from gpuassay.bindings.protocol import Host, Shape
from gpuassay.harness.inputs import Inputs
from gpuassay.operators import text
from gpuassay.operators.entry import Entry
from gpuassay.operators.table import TABLE
from gpuassay.programs.model import Effect

Item = TypeVar("Item")

# These tell the sign of a zero or the last bit of a float, which no rule fixes, or give several results.
_LEFT_OUT = """signbit copysign atan2 atan2pi nextafter frexp modf divmod logb ilogb ldexp real imag conj isnan isinf
    isfinite weighted_sum"""
_ROWS = {f"{entry.name}/{entry.form}": entry for entry in TABLE}
_CONSTANTS = [0, 1, 2, 3, 4, 5, 7, 8, 10, 15, 16, 31, 100, 127, 255, 256, 32767, 65535, -1, -2, -3, -8, -128]
_DTYPES = ["int8", "uint8", "int32", "int64", "float32", "float64"]


class Chance:
    """The random choices of one program."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    def below(self, count: int) -> int:
        """From 0 on."""
        return self.inputs.between(0, count - 1)

    def hits(self, probability: float) -> bool:
        """True with that probability."""
        return self.below(1000) < 1000 * probability

    def pick(self, items: Sequence[Item]) -> Item:
        """One of them."""
        return items[self.below(len(items))]

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        """All of them."""
        return sorted(items, key=lambda _: self.inputs.word())

    def constant(self, like: Host) -> str:
        """A Python number that the array's dtype holds, as text."""
        if like.dtype.kind == "f":
            return f"({self.pick([0.0, 1.0, -1.0, 2.0, -2.0, 0.5, 2.5, 3.0, 4.0])})"
        bits = 8 * like.dtype.itemsize - (like.dtype.kind == "i")
        least = 0 if like.dtype.kind == "u" else -(2**bits)
        return f"({self.pick([one for one in _CONSTANTS[: self.pick([5, 99])] if least <= one < 2**bits])})"


@dataclass(frozen=True)
class Move:
    """A row with the text that it has in one step."""

    entry: Entry
    effect: Effect = Effect.NEW
    other_shape: Shape | None = None
    """That of `b`, if it is not broadcast against `a`."""


def _row(label: str, code: str, effect: Effect = Effect.NEW, other_shape: Shape | None = None) -> Move:
    return Move(replace(_ROWS[label if "/" in label else f"{label}/plain"], text=code), effect, other_shape)


@functools.cache
def elementwise_moves() -> dict[str, list[Move]]:
    """By operation. Their texts still have `s` for a scalar."""
    moves = defaultdict(list)
    for entry in TABLE:
        is_floored = entry.name in ("floor_divide", "modulo")
        is_mixed = entry.form in ("floats_to_integers", "complex", "complex_scalar", *["float_scalar"] * is_floored)
        if (
            not entry.is_elementwise
            or entry.name in _LEFT_OUT.split()
            or entry.uses("t")
            or entry.uses("h")
            or is_mixed
        ):
            continue
        # A quotient of floats that is rounded the other way would move the step of these.
        types = entry.types.replace("f", "") if is_floored else entry.types
        ulps = entry.ulps if entry.ulps > 1 else 0
        statements, parts = text.split(entry.text)
        for part in parts:
            lone = replace(entry, text="; ".join([*statements, part]), types=types, ulps=ulps)
            effect = Effect.WRITE if lone.changes_a else Effect.LOOSE if entry.name == "positive" else Effect.NEW
            moves[entry.name].append(Move(lone, effect))
    for name in ("add", "subtract", "multiply"):
        written = replace(_ROWS[f"{name}/arrays"], form="out", text=f"{name}(b, c, out=a); a", types="iuf", ulps=0)
        written = replace(written, is_optional=True)
        moves[name].append(Move(written, Effect.WRITE))
    moves["astype"] = [_row(f"astype/{name}", f"astype(a, {name})") for name in _DTYPES]
    return dict(moves)


def with_scalar(move: Move, chance: Chance, like: Host) -> Move | None:
    """With a number for `s`, or nothing if the one that was drawn is outside the row's domain."""
    entry = move.entry
    if not entry.uses("s"):
        return move
    number, domain = chance.constant(like), entry.domain_of("s")
    value = float(number.strip("()"))
    is_limited = entry.name == "pow" or entry.name.endswith("_shift")
    if (domain.nonzero and value == 0) or (is_limited and not max(domain.low, 0) <= value <= domain.high):
        return None
    return replace(move, entry=replace(entry, text=re.sub(r"\bs\b", number if value < 0 else number[1:-1], entry.text)))


def _draw_slice(chance: Chance, extent: int, step: int) -> slice:
    start = chance.below(extent // 2 + 1)
    stop = extent - chance.below(extent // 3 + 1)
    return slice(start, stop, step if step > 1 else None) if step > 0 else slice(stop - 1, None, step)


def _slicing(chance: Chance, a: Host) -> Move:
    axis, step = chance.below(a.ndim), chance.pick([1, 1, 2, 3, -1, -2])
    key = (*[slice(None)] * axis, _draw_slice(chance, a.shape[axis], step), ...)
    form = "backwards" if step < 0 else "steps" if step > 1 else "inner" if axis else "plain"
    return _row(f"slice/{form}", f"a[{text.key_text(key)}]", Effect.VIEW)


def _indexing(chance: Chance, a: Host) -> Move:
    axis = chance.below(a.ndim)
    key = (*[slice(None)] * axis, chance.below(2 * a.shape[axis]) - a.shape[axis], ...)
    return _row("slice/inner" if axis else "index", f"a[{text.key_text(key)}]", Effect.VIEW)


def _reshaping(chance: Chance, a: Host) -> Move:
    rows = chance.pick([count for count in range(1, 7) if a.size % count == 0])
    return (
        _row("reshape", f"reshape(a, ({rows}, -1))", Effect.LOOSE)
        if rows > 1
        else _row("reshape/flat", "reshape(a, (-1,))", Effect.LOOSE)
    )


def _reducing(name: str) -> Callable[[Chance, Host], Move]:
    def draw(chance: Chance, a: Host) -> Move:
        if a.ndim == 1 or chance.hits(0.2):
            return _row(f"{name}/none" if name == "any" else name, f"{name}(a)")
        if name == "sum" and chance.hits(0.5):
            return _row("sum/axes", f"sum(a, axis=({chance.below(a.ndim)},), keepdims=True)")
        return _row(name if name.startswith("arg") else f"{name}/axis", f"{name}(a, axis={chance.below(a.ndim)})")

    return draw


def _scanning(chance: Chance, a: Host) -> Move:
    if a.ndim == 1:
        return _row("cumulative_sum", "cumulative_sum(a)")
    return _row("cumulative_sum/axis", f"cumulative_sum(a, axis={chance.below(a.ndim)})")


def _joining(chance: Chance, a: Host) -> Move:
    axis = chance.below(a.ndim)
    return _row(
        "concat/axis" if axis else "concat",
        f"concat([a, b], axis={axis})" if axis else "concat([a, b])",
        other_shape=a.shape,
    )


def _assigning(chance: Chance, a: Host) -> Move:
    step = chance.pick([1, 1, 2])
    key: Any = (_draw_slice(chance, a.shape[0], step), ...)
    if math.prod(a[key].shape) == 0 or chance.hits(0.3):
        return _row("assign/scalar", f"assigned(a, ({key[0]}, ...), s)", Effect.WRITE)
    return _row(
        "assign/array" if step == 1 else "assign/steps", f"assigned(a, ({key[0]}, ...), b)", Effect.WRITE, a[key].shape
    )


def _along(label: str, code: str, effect: Effect = Effect.NEW) -> Callable[[Chance, Host], Move]:
    return lambda chance, a: _row(label, code.format(axis=chance.below(a.ndim), shape=(2, *a.shape)), effect)


SHAPED_MOVES: dict[str, Callable[[Chance, Host], Move]] = {
    "slice": _slicing,
    "index": _indexing,
    "transpose": lambda chance, a: _row(
        "transpose", f"permute_dims(a, {tuple(chance.shuffled(range(a.ndim)))})", Effect.VIEW
    ),
    "new_axis": _along("new_axis", "a[None, ...]", Effect.VIEW),
    "reshape": _reshaping,
    "broadcast_to": _along("broadcast_to", "broadcast_to(a, {shape})", Effect.LOOSE),
    "flip": _along("flip", "flip(a, axis={axis})", Effect.LOOSE),
    "roll": _along("roll", "roll(a, 2, axis={axis})", Effect.LOOSE),
    "copy": _along("copy", "copy(a)"),
    "sort": _along("sort", "sort(a, axis={axis})"),
    "diff": _along("diff/axis", "diff(a, axis={axis})"),
    **{name: _reducing(name) for name in ("sum", "max", "min", "argmax", "any")},
    "cumulative_sum": _scanning,
    "concat": _joining,
    "assign": _assigning,
    "fill": _along("fill", "filled(a, s)", Effect.WRITE),
}
"""The moves whose text depends on the shape of their operand, by operation."""
