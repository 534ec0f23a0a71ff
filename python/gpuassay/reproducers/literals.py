"""Host arrays as Python's text, and smaller and plainer ones to try in their place."""

import base64
import math
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Host

_MOST_WRITTEN = 256
_MOST_EXCEPTIONS = 8
_MOST_SINGLED = 6
_PERIOD = 7


def number_text(value: Any) -> str:
    """The shortest text that gives it in its own dtype."""
    if np.iscomplexobj(value):
        return f"complex({number_text(value.real)}, {number_text(value.imag)})"
    if isinstance(value, float | np.floating) and not np.isfinite(value):
        return "-" * bool(np.signbit(value)) + ("np.nan" if np.isnan(value) else "np.inf")
    return str(value)


def _nested(values: Host) -> str:
    return number_text(values[()]) if values.ndim == 0 else f"[{', '.join(_nested(np.asarray(one)) for one in values)}]"


def _counting(like: Host) -> Host:
    return (np.arange(like.size) % _PERIOD + 1).astype(like.dtype).reshape(like.shape)


def array_text(values: Host) -> str:
    """An expression for it, on one line."""
    name, flat = repr(values.dtype.name), values.reshape(-1)
    if values.size == 0:
        return f"np.zeros({values.shape}, {name})"
    if values.size > _MOST_SINGLED:
        reshaped = f".reshape{values.shape}" * (values.ndim > 1)
        if flat.tobytes() == _counting(flat).tobytes():
            return f"(np.arange({values.size}) % {_PERIOD} + 1).astype({name}){reshaped}"
        usual = flat[values.size // 3 : values.size // 3 + 1]
        odd = np.flatnonzero((flat.view(np.uint8).reshape(flat.size, -1) != usual.view(np.uint8)).any(axis=1))
        if odd.size == 0:
            return f"np.full({values.shape}, {number_text(usual[0])}, {name})"
        if odd.size <= min(_MOST_EXCEPTIONS, values.size // 16):
            others = ", ".join(f"{place}: {number_text(flat[place])}" for place in odd)
            listed = f"[{{{others}}}.get(k, {number_text(usual[0])}) for k in range({values.size})]"
            return f"np.array({listed}, {name}){reshaped}"
        if values.size > _MOST_WRITTEN:
            packed = base64.b85encode(zlib.compress(flat.tobytes()))
            return f"np.frombuffer(zlib.decompress(base64.b85decode({packed!r})), {name}){reshaped}.copy()"
    return f"np.array({_nested(values)}, {name})"


def _parts(extent: int) -> list[slice]:
    halves = [slice(0, extent // 2), slice(extent // 2, extent)]
    ends = {extent - extent // 4, extent - extent // 16, extent - (extent <= 16)} - {extent, extent // 2}
    return [*halves, *(slice(0, end) for end in sorted(ends))]


def _cut(values: Mapping[str, Host], axes: Collection[tuple[int, int]], part: slice) -> dict[str, Host]:
    def key(one: Host) -> Any:
        return (..., *(part if (axis, one.shape[axis]) in axes else slice(None) for axis in range(-one.ndim, 0)))

    return {name: one[key(one)].copy() for name, one in values.items()}


def cuts(values: Mapping[str, Host]) -> Iterator[dict[str, Host]]:
    """The arrays with one axis shorter in all that share it, or with every axis of one length shorter."""
    axes = {(axis, one.shape[axis]) for one in values.values() for axis in range(-one.ndim, 0) if one.shape[axis] > 1}
    for axis, extent in sorted(axes, key=lambda pair: (-pair[1], pair[0])):
        alike = [pair for pair in axes if pair[1] == extent]
        for part in _parts(extent):
            yield _cut(values, [(axis, extent)], part)
            if len(alike) > 1:
                yield _cut(values, alike, part)


def single_elements(values: Mapping[str, Host], place: int) -> dict[str, Host]:
    """The elements that meet at a flat place when the arrays are broadcast. One without axes stays as it is."""
    shape = np.broadcast_shapes(*(one.shape for one in values.values()))
    return {
        name: np.broadcast_to(one, shape).reshape(-1)[place : place + 1].copy() if one.ndim else one
        for name, one in values.items()
    }


def _truncated(values: Host, digits: int) -> Host:
    def truncate(value: Any) -> Any:
        if value == 0 or not math.isfinite(value):
            return value
        mantissa, _, exponent = f"{abs(float(value)):.15e}".partition("e")
        short = math.copysign(float(f"{mantissa[: digits + 1]}e{exponent}"), value)
        return int(short) if values.dtype.kind in "iu" else short

    return np.array([truncate(one) for one in values.reshape(-1)], values.dtype).reshape(values.shape)


def _weight(values: Host) -> tuple[int, float]:
    return len(array_text(values)), float(np.abs(values[np.isfinite(values)].astype(complex)).sum())


def _plainer_forms(values: Host, is_allowed: Callable[[Host], bool]) -> Iterator[Host]:
    is_kept = ~np.isfinite(values) | (values == 0)
    signs = np.where(values.real < 0, -1, 1).astype(values.dtype)
    wholes = [np.ones_like(values), _counting(values)] * (values.size > _MOST_SINGLED)
    wholes += [np.where(is_kept, values, signs * one) for one in (np.ones_like(values), _counting(values))]
    yield from filter(is_allowed, wholes)
    if values.dtype.kind == "c":
        yield from filter(is_allowed, [np.asarray(np.round(values))])
    elif values.size <= _MOST_WRITTEN:
        yield from (_truncated(values, digits) for digits in (1, 2))
    for place in np.flatnonzero(~is_kept) if values.size <= _MOST_SINGLED else ():
        for small in (1, 2):
            changed = values.copy()
            changed.flat[place] = signs.flat[place] * small
            yield from filter(is_allowed, [changed])


def plainer(values: Host, is_allowed: Callable[[Host], bool]) -> Iterator[Host]:
    """The same shape with values that are shorter to write. Those that are not just rounded must be allowed."""
    if values.dtype.kind == "b" or values.size == 0:
        return
    weight = _weight(values)
    yield from (one for one in _plainer_forms(values, is_allowed) if _weight(one) < weight)
