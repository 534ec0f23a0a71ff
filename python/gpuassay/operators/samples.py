"""The samples that one case of `operators` tries."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from gpuassay.bindings.protocol import Call, Dtype, Host, Shape
from gpuassay.harness.inputs import Inputs
from gpuassay.operators import operands
from gpuassay.operators.entry import DECLARED_AS, USUAL_SHAPE, Entry
from gpuassay.operators.narrow import FORMATS
from gpuassay.operators.sample import Sample

LONG = 70001
# Each axis is longer than a warp or a vector, and one than a work-group.
_EDGED_SHAPE = (5, 259, 35)
_FRACTION = 0.25
_COMBINING = ("reduction", "scan", "product")

Values = dict[str, Host]


def _is_drawn(entry: Entry, letter: str) -> bool:
    """Whether the operand has the case's dtype or its partner, and so is no mask or index."""
    return not entry.domain_of(letter).type


def _near_zero(inputs: Inputs, like: Host, has_negatives: bool) -> Host:
    """Their products and quotients are normal numbers."""
    decades = 3 if like.dtype == np.float16 else 11
    sizes = 10.0 ** -np.linspace(1, 1 + decades, like.size)[np.argsort(inputs.words(like.size))]
    signs = np.where(inputs.values(bool, like.size) & has_negatives, -1, 1)
    return np.asarray(signs * sizes, like.dtype).reshape(like.shape)


def _sprinkled(inputs: Inputs, values: Values, dtype: Dtype) -> Iterator[Values]:
    """One NaN would decide every result of a square. So each special value also comes alone among ordinary ones."""
    limits = np.iinfo(dtype) if dtype.kind in "iu" else None
    specials = np.array([limits.min, limits.max] if limits else [math.nan, -math.nan, math.inf, -math.inf, -0.0], dtype)
    first = values["a"]
    for chosen, share in [*itertools.product(specials[:, None], (0, 5)), (specials, 3)]:
        changed = first.copy().reshape(-1)
        places = np.argsort(inputs.words(first.size))[: first.size // share if share else 1]
        changed[places] = np.resize(chosen, places.size)
        yield values | {"a": changed.reshape(first.shape)}


def _edges(shape: Shape) -> list[Shape]:
    """The corners, and in a line the places at which a block of each size starts or ends."""
    if len(shape) > 1:
        return list(itertools.product(*((0, extent - 1) for extent in shape)))
    (length,) = shape
    blocks = [1 << power for power in range(2, length.bit_length(), 2)]
    starts = {0, 1, length - 1, length, *blocks, *(length - length % block for block in blocks)}
    return [(place,) for place in sorted({start - step for start in starts for step in (0, 1)}) if 0 <= place < length]


def _edged(entry: Entry, dtype: Dtype, long: int) -> Iterator[Values]:
    assert entry.edge is not None
    usual, deciding = entry.edge
    for shape in [_EDGED_SHAPE if long == LONG else USUAL_SHAPE] if entry.shape else [(long,), (1024,)]:
        for place in _edges(shape):
            values = {letter: np.ones(shape, dtype) for letter in entry.arrays} | {"a": np.full(shape, usual, dtype)}
            values["a"][place] = deciding
            yield values


def _draw_values(inputs: Inputs, entry: Entry, dtype: Dtype, layout: str, long: int) -> Iterator[Values]:
    if layout == "edges":
        yield from _edged(entry, dtype, long)
        return
    values = operands.draw(inputs, entry, dtype, layout, long)
    floats = {letter: one for letter, one in values.items() if one.dtype.kind == "f" and _is_drawn(entry, letter)}
    if layout == "fractions":
        yield values | {letter: one * one.dtype.type(_FRACTION) for letter, one in floats.items()}
    elif layout == "near_zero":
        is_signed = {letter: entry.domain_of(letter).low < 0 for letter in floats}
        yield values | {letter: _near_zero(inputs, one, is_signed[letter]) for letter, one in floats.items()}
    elif layout != "special":
        yield values
    else:
        places = {letter: place for place, letter in enumerate(values) if values[letter].dtype == dtype}
        squares = {one: operands.special_square(dtype, place, entry.domain_of(one)) for one, place in places.items()}
        if entry.shape is None:
            yield values | squares
        if entry.shape is not None or entry.kind in _COMBINING:
            yield from _sprinkled(inputs, values, dtype)


def _narrowed(entry: Entry, values: Mapping[str, Host], name: str, layout: str) -> Values:
    if entry.name == "upload" and layout == "c_order":
        return {"a": FORMATS[name].ties()}
    # Sums stay so small that they are exact.
    most = 2 if entry.name in ("sum", "cumulative_sum", "matmul") else math.inf
    kept = {
        letter: np.where(np.isinf(one), one, one.clip(-most, most)) for letter, one in values.items() if letter != "m"
    }
    return {**values, **{letter: FORMATS[name].rounded(one) for letter, one in kept.items()}}


def draw_samples(
    inputs: Inputs, entry: Entry, type_name: str, layout: str, scaled: Callable[[int], int]
) -> Iterator[Sample]:
    """Each set of values with each scalar. `scaled` gives a size that the device can get through."""
    narrow = type_name if type_name in FORMATS else ""
    call = Call(entry.name, entry.form, np.dtype("float32" if narrow else type_name), DECLARED_AS.get(layout, layout))
    scalars = operands.scalars(entry, call.dtype)
    for values in _draw_values(inputs, entry, call.dtype, layout, scaled(LONG)):
        sample = Sample(entry, call, _narrowed(entry, values, narrow, layout) if narrow else values, narrow=narrow)
        yield from (replace(sample, scalar=one * _FRACTION if layout == "fractions" else one) for one in scalars)
