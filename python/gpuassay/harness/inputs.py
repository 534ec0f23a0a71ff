"""The inputs that the C++ cases draw, from the same seed and name."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Words = NDArray[np.uint64]

# SplitMix64 (Steele, Lea and Flood, 2014): a fixed step, and a mixing function of the position.
STEP = 0x9E3779B97F4A7C15
WORD_MASK = 2**64 - 1
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_LAST_SHIFT = 31

# Words are worked on in pieces that stay in the processor's cache.
_PIECE = 32768
_STEPS = np.arange(1, _PIECE + 1, dtype=np.uint64) * np.uint64(STEP)
_WORDS_FOR_A_THREAD = 1 << 25


def mix(bits: int) -> int:
    """Mixes one word."""
    bits &= WORD_MASK
    for shift, factor in _ROUNDS:
        bits = (bits ^ bits >> shift) * factor & WORD_MASK
    return bits ^ bits >> _LAST_SHIFT


def mix_in_place(words: Words) -> Words:
    """Mixes each word."""
    shifted = np.empty_like(words)
    for shift, factor in _ROUNDS:
        words ^= np.right_shift(words, np.uint64(shift), shifted)
        words *= np.uint64(factor)
    words ^= np.right_shift(words, np.uint64(_LAST_SHIFT), shifted)
    return words


def positions(start: int, count: int) -> Iterator[tuple[slice, Words]]:
    """The `count` positions after `start`, a piece at a time, each with its place among them all."""
    for first in range(0, count, _PIECE):
        length = min(_PIECE, count - first)
        yield slice(first, first + length), _STEPS[:length] + np.uint64((start + first * STEP) & WORD_MASK)


def scale(words: Words, low: Any, high: Any) -> NDArray[np.int64]:
    """The whole numbers from `low` to `high` that the words stand for. The bounds may be arrays."""
    span = np.asarray(high - low + 1, dtype=np.uint64)
    scaled = words >> np.uint64(32)
    scaled *= span
    scaled >>= np.uint64(32)
    numbers = scaled.view(np.int64)
    numbers += low
    return numbers


def special_values(dtype: DTypeLike) -> NDArray[Any]:
    """The values at which arithmetic most often goes wrong, as the cases of `math` have them."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([True, False])
    if dtype.kind == "f":
        limits: Any = np.finfo(dtype.name)
        sizes = [math.inf, limits.max, limits.tiny, limits.smallest_subnormal, 2 ** (limits.nmant + 1) - 1]
        sizes += [1 - float(limits.epsneg), 2.5, 3, 2, 0.5, 1, 0]
        return np.array([math.nan, *(sign * float(size) for size in sizes for sign in (-1, 1))], dtype)
    bits = 8 * dtype.itemsize
    top, half, third = 2 ** (bits - 1), 2 ** (bits // 2), 2**bits // 3
    values = [top, top - 1, top + 1, top // 2, half, half - 1, -half, third, 2 * third, bits, bits - 1]
    return np.array([value & WORD_MASK for value in (*values, -3, -2, -1, 7, 3, 2, 1, 0)], np.uint64).astype(dtype)


class Inputs:
    """Random inputs from a counter, keyed by a seed and a case's name. Each element takes one word."""

    def __init__(self, seed: int, name: str) -> None:
        self._state = mix(seed + STEP)
        for byte in name.encode():
            self._state = mix(self._state + byte)

    def word(self) -> int:
        """The next 64 random bits."""
        self._state += STEP
        return mix(self._state)

    def between(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included, less than 2^32 apart."""
        return low + ((self.word() >> 32) * (high - low + 1) >> 32)

    def _draw(self, dtype: DTypeLike, shape: int | tuple[int, ...], convert: Callable[[Words], Any]) -> NDArray[Any]:
        drawn = np.empty(math.prod(shape) if isinstance(shape, tuple) else shape, dtype)

        def fill(first: int) -> None:
            part = drawn[first : first + _WORDS_FOR_A_THREAD]
            for place, words in positions(self._state + first * STEP, part.size):
                part[place] = convert(mix_in_place(words))

        if drawn.size <= _WORDS_FOR_A_THREAD:
            fill(0)
        else:
            with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as threads:
                list(threads.map(fill, range(0, drawn.size, _WORDS_FOR_A_THREAD)))
        self._state += drawn.size * STEP
        return drawn.reshape(shape)

    def words(self, shape: int | tuple[int, ...]) -> Words:
        """The next words."""
        return self.values(np.uint64, shape)

    def integers(self, dtype: DTypeLike, shape: int | tuple[int, ...], low: int, high: int) -> NDArray[Any]:
        """Whole numbers as `between` draws them, in any number type."""
        return self._draw(dtype, shape, lambda words: scale(words, low, high))

    def values(self, dtype: DTypeLike, shape: int | tuple[int, ...]) -> NDArray[Any]:
        """Integers over their type's whole range, floats in [-1, 1), or either bool."""
        kind = np.dtype(dtype).kind
        if kind == "b":
            return self.integers(dtype, shape, 0, 1)
        if kind == "f":
            return self._draw(dtype, shape, lambda words: (words >> np.uint64(11)).view(np.int64) * 2.0**-52 - 1)
        return self._draw(dtype, shape, lambda words: words)

    def with_specials(self, dtype: DTypeLike, shape: int | tuple[int, ...]) -> NDArray[Any]:
        """The special values of the type, as far as they fit, and then any bits. No NaN is a signalling one."""
        dtype = np.dtype(dtype)
        drawn = self.values(f"u{dtype.itemsize}" if dtype.kind == "f" else dtype, shape).view(dtype)
        if dtype.kind == "f":
            drawn[np.isnan(drawn)] = math.nan
        specials = special_values(dtype)[: drawn.size]
        drawn.reshape(-1)[: specials.size] = specials
        return drawn

    def bytes(self, count: int) -> NDArray[np.uint8]:
        """Bytes of any value."""
        return self.values(np.uint8, count)
