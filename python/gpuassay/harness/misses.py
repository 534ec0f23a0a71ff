"""Which elements were wrong and how, which is what a listed defect is held against.

docs/known-defects.md has the words, and harness/worker/fixture/wrong_elements.cpp gives the same ones.
"""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuassay.bindings.protocol import Dtype, Host

Miss = dict[str, Any]
"""Wrong elements that have the same traits, as the worker's record has them."""
Words = dict[str, NDArray[np.bool_]]
"""For each word, the wrong elements of which it holds."""

MOST_ELEMENTS = 1 << 18
MOST_SETS = 512
_MOST_SORTED = 1 << 20
_MOST_WIDENED = 1 << 20
# A function's value at another place is only near to the one that is expected there.
_MISPLACED_ULPS = 16


def miss_of(message: str) -> Miss:
    """For a failure that is not one of an element."""
    return {"traits": {"message": message}, "count": 1, "example": message}


def ulp(dtype: Dtype, exact: Host) -> Host:
    """The distance between the floats around each value. At a power of two it is the distance to the one below."""
    if dtype.kind not in "fc":
        return np.ones_like(exact)
    limits = np.finfo(dtype)
    fraction, exponent = np.frexp(np.maximum(np.abs(exact), np.longdouble(limits.tiny)))
    exponent = np.clip(exponent - 1 - (fraction == 0.5), limits.minexp, limits.maxexp - 1)
    return np.asarray(np.ldexp(np.longdouble(1), exponent - limits.nmant))


def _widened(values: Host) -> Host:
    return values.astype(np.result_type(values, np.longdouble))


@np.errstate(all="ignore")
def largest_error(actual: Host, exact: Host, wrong: NDArray[np.intp]) -> float:
    """Of floats at these flat places: relative to the exact value, or to 1 if that is less. At most 1."""
    if actual.dtype.kind not in "fc":
        return 1
    largest = 0.0
    for start in range(0, wrong.size, _MOST_WIDENED):
        places = wrong[start : start + _MOST_WIDENED]
        got, wanted = _widened(actual.flat[places]), _widened(exact.flat[places])
        errors = np.abs(got - wanted) / np.maximum(np.abs(wanted), 1)
        # fmin takes a NaN for 1.
        largest = max(largest, float(np.fmin(errors, 1).max()))
    return largest


def _classify(values: Host, dtype: Dtype) -> Words:
    """The parts of a complex number share its words."""
    parts = np.stack([values.real, values.imag] if values.dtype.kind == "c" else [values])
    size = np.abs(parts)
    is_number = ~np.isnan(parts)
    words = {"negative": np.signbit(parts) & is_number, "positive": ~np.signbit(parts) & is_number}
    kinds = {"nan": ~is_number, "zero": size == 0, "inf": np.isinf(size)}
    if dtype.kind in "fc":
        kinds["denormal"] = (size > 0) & (size < np.finfo(dtype).tiny)
    elif dtype.kind in "iu":
        kinds["limit"] = (size > 0) & ((parts == np.iinfo(dtype).min) | (parts == np.iinfo(dtype).max))
    kinds["normal"] = ~np.any(list(kinds.values()), axis=0)
    return {word: holds.any(axis=0) for word, holds in (words | kinds).items()}


def _is_misplaced(got: Host, everything: Host, dtype: Dtype) -> NDArray[np.bool_]:
    ordered = np.sort(everything.real)
    after = np.searchsorted(ordered, got.real)
    neighbours = ordered[np.clip([after - 1, after], 0, ordered.size - 1)]
    slack = _MISPLACED_ULPS * ulp(dtype, got.real) if dtype.kind in "fc" else 0
    return np.asarray(((neighbours == got.real) | (np.abs(neighbours - got.real) <= slack)).any(axis=0))


def _describe(
    actual: Host, exact: Host, wrong: NDArray[np.intp], operands: Mapping[str, Host]
) -> tuple[dict[str, Words], dict[str, Host]]:
    dtype = actual.dtype
    got, wanted = _widened(actual.reshape(-1)[wrong]), _widened(exact.reshape(-1)[wrong])
    relations = {"negated": (got == -wanted) & (np.signbit(got.real) != np.signbit(wanted.real))}
    if got.dtype.kind != "c" and wanted.dtype.kind != "c":
        relations |= {"low": got < wanted, "high": got > wanted}
    ulps = np.abs(got - wanted) / np.where(np.isfinite(wanted), np.abs(ulp(dtype, wanted)), 1)
    if exact.size <= _MOST_SORTED:
        is_elsewhere = _is_misplaced(got, _widened(exact.reshape(-1)), dtype)
        relations["misplaced"] = is_elsewhere & ~(ulps <= (_MISPLACED_ULPS if dtype.kind in "fc" else 0))
    traits = {"expected": _classify(wanted, dtype), "got": _classify(got, dtype) | relations}
    figures = {"expected": wanted, "got": got, "ulps": ulps}
    for name, operand in operands.items():
        figures[name] = _widened(np.broadcast_to(operand, actual.shape).reshape(-1)[wrong])
        traits[name] = _classify(figures[name], operand.dtype)
    return traits, figures


@np.errstate(all="ignore")
def tally(
    actual: Host,
    exact: Host,
    wrong: NDArray[np.intp],
    is_unwritten: NDArray[np.bool_],
    operands: Mapping[str, Host],
    example: Callable[[int], str],
) -> list[Miss]:
    """`wrong` has the flat places of the first wrong elements, and `is_unwritten` says which still hold the poison."""
    if actual.dtype.kind in "biufc":
        traits, figures = _describe(actual, exact, wrong, operands)
        traits["got"] = {word: holds & ~is_unwritten for word, holds in traits["got"].items()}
    else:
        traits, figures = {"got": {"struct": np.ones(wrong.size, bool)}}, {}
    traits["got"]["unwritten"] = is_unwritten
    figures["place"] = wrong
    if actual.ndim > 1:
        figures["column"] = wrong % actual.shape[-1]
    # JSON has no infinity, and fmin takes a NaN for one.
    sizes = {name: np.fmin(np.abs(values), sys.float_info.max).astype(float) for name, values in figures.items()}
    marks = np.stack([holds for words in traits.values() for holds in words.values()], axis=1)
    sets = np.unique(np.packbits(marks, axis=1), axis=0, return_inverse=True)[1].reshape(-1)
    misses: list[Miss] = []
    for number in range(min(sets.max() + 1, MOST_SETS)):
        members = np.flatnonzero(sets == number)
        worst = members[sizes["ulps"][members].argmax()] if "ulps" in sizes else members[0]
        misses.append(
            {
                "traits": {
                    name: " ".join(sorted(word for word, holds in words.items() if holds[worst]))
                    for name, words in traits.items()
                },
                "least": {name: float(size[members].min()) for name, size in sizes.items()},
                "most": {name: float(size[members].max()) for name, size in sizes.items()},
                "count": members.size,
                "example": example(int(wrong[worst])),
            }
        )
    return misses
