"""Comparisons of every element. The first that fails ends the case."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuassay.bindings.protocol import Binding, Dtype, Host, Order, Shape
from gpuassay.errors import Unsupported
from gpuassay.harness import misses
from gpuassay.harness.digest import bytes_of

POISON = 0xA5
# The guards keep the alignment of a whole allocation, on every known device.
GUARD_BYTES = 1024

Raised = TypeVar("Raised", bound=Exception)


class Mismatch(AssertionError):
    """Data was wrong. The message says how many elements differ, and where the first is."""

    def __init__(self, *message: object) -> None:
        super().__init__(*message)
        self.misses: list[misses.Miss] = []
        """Which elements were wrong and how, if it is known."""
        self.largest_error = 0.0
        """Relative to the expected value, or to 1 if that is less. At most 1, and 0 if it is not known."""
        self.places: dict[str, int] = {}
        """The flat place of the first wrong element, and of each miss's example, by the words that describe it."""
        self.compared: tuple[Host, Host, Any] | None = None
        """What was got, what was expected, and how far off each element may be."""


class NothingRaised(RuntimeError):
    """A call that should have been refused returned."""


def poisoned(shape: Shape, dtype: Dtype, order: Order = "C") -> Host:
    """A host array whose every byte is the poison."""
    return np.full(math.prod(shape) * dtype.itemsize, POISON, np.uint8).view(dtype).reshape(shape, order=order)


class Output:
    """An array for results: poisoned, and fenced with guard bytes if the binding can view part of a buffer."""

    def __init__(self, binding: Binding, dtype: Dtype, shape: Shape, order: Order = "C") -> None:
        self.on_drop: Callable[[Output], None] | None = None
        self.is_exposed = False
        """Whether the case has asked for its array or buffer, and so may have compared it as something else."""
        self.was_read = False
        self.description = f"{dtype} of shape ({', '.join(map(str, shape))})"
        self._binding = binding
        self._nbytes = math.prod(shape) * dtype.itemsize
        self._form = shape, dtype
        self._fenced: Any = None
        self._buffer: Any = None
        try:
            if self._nbytes == 0:
                binding.lacks("empty slices")
            fenced = binding.buffer(self._nbytes + 2 * GUARD_BYTES)
            binding.fill_bytes(fenced, 0, self._nbytes + 2 * GUARD_BYTES, POISON)
            inside = binding.slice(fenced, GUARD_BYTES, GUARD_BYTES + self._nbytes)
            self._array = binding.view(inside, shape, dtype, order)
            self._fenced, self._buffer = fenced, inside
        except Unsupported:
            self._array = binding.upload(poisoned(shape, dtype, order))

    def __del__(self) -> None:
        if self.on_drop is not None:
            self.on_drop(self)

    @property
    def array(self) -> Any:
        """The binding's array."""
        self.is_exposed = True
        return self._array

    @property
    def buffer(self) -> Any:
        """The binding's buffer between the guards, or None if there are none."""
        self.is_exposed = True
        return self._buffer

    def is_array_held(self) -> bool:
        """Whether anything but this output, and the call that counts, refers to its array."""
        return self.is_exposed and sys.getrefcount(self._array) > 2

    def as_argument(self) -> Any:
        """The array, for work that only writes it."""
        return self._array

    def spoil(self) -> None:
        """Poisons it again."""
        if self._fenced is None:
            self._binding.set(self._array, poisoned(*self._form))
        else:
            self._binding.fill_bytes(self._fenced, GUARD_BYTES, GUARD_BYTES + self._nbytes, POISON)

    def expect_guards(self) -> None:
        """Raises Mismatch if anything was written outside the array."""
        if self._fenced is None:
            return
        for side, start in (("before", 0), ("after", GUARD_BYTES + self._nbytes)):
            guard = np.zeros(GUARD_BYTES, np.uint8)
            self._binding.read(self._fenced, guard, start)
            if damaged := np.count_nonzero(guard != POISON):
                raise Mismatch(f"{damaged} guard bytes {side} the output were overwritten")


def _show(array: Host, index: int) -> str:
    element = array.reshape(-1)[index : index + 1]
    is_poison = element.itemsize > 1 and bool(np.all(bytes_of(element) == POISON))
    return f"{element[0]}{' (never written)' * is_poison}"


def _report(
    actual: Host,
    exact: Host,
    agrees: NDArray[np.bool_],
    show_expected: Callable[[int], str],
    operands: Mapping[str, Host] | None = None,
    show_operands: Callable[[int], str] = lambda index: "",
    bound: ArrayLike = 0,
) -> None:
    wrong = np.flatnonzero(~agrees)
    if wrong.size == 0:
        return

    def place(index: int) -> object:
        return int(index) if actual.ndim <= 1 else tuple(map(int, np.unravel_index(index, actual.shape)))

    places: dict[str, int] = {}

    def example(index: int) -> str:
        text = f"at {place(index)}: got {_show(actual, index)}, expected {show_expected(index)}{show_operands(index)}"
        places[text] = int(index)
        return text

    last = f"; the last is at {place(wrong[-1])}" * (wrong.size > 1)
    error = Mismatch(f"{wrong.size} of {actual.size} elements differ; the first is {example(wrong[0])}{last}")
    error.places, error.compared = places, (actual, exact, bound)
    error.largest_error = misses.largest_error(actual, exact, wrong)
    first = wrong[: misses.MOST_ELEMENTS]
    is_poison = (bytes_of(actual.reshape(-1)[first]).reshape(first.size, -1) == POISON).all(axis=1)
    error.misses = misses.tally(actual, exact, first, is_poison & (actual.itemsize > 1), operands or {}, example)
    for miss in error.misses:
        miss["least"]["share"] = miss["most"]["share"] = wrong.size / actual.size
    if left := wrong.size - sum(miss["count"] for miss in error.misses):
        error.misses.append({"count": left, "example": example(wrong[-1])})
    raise error


def _require_form(actual: Host, dtype: Dtype, shape: Shape) -> None:
    if actual.dtype != dtype or actual.shape != shape:
        raise Mismatch(f"got {actual.dtype} of shape {actual.shape}, expected {dtype} of shape {shape}")


def _same_elements(actual: Host, expected: Host) -> NDArray[np.bool_]:
    """For each place along the first axis."""
    if actual.dtype.names:
        fields = [_same_elements(actual[name], expected[name]) for name in actual.dtype.names]
        return np.asarray(np.all(fields, axis=0))
    agrees = (bytes_of(actual) == bytes_of(expected)).reshape(actual.size, -1).all(axis=1)
    if actual.dtype.kind == "f":
        agrees |= (np.isnan(actual) & np.isnan(expected)).reshape(-1)
    return np.asarray(agrees.reshape(len(actual), -1).all(axis=1))


def compare_exactly(actual: Host, expected: Host) -> None:
    """The dtype, the shape and every bit must be equal, but for a struct's padding. Any NaN equals any other."""
    _require_form(actual, expected.dtype, expected.shape)
    if not np.array_equal(bytes_of(actual), bytes_of(expected)):
        agrees = _same_elements(actual.reshape(-1), expected.reshape(-1))
        _report(actual, expected, agrees, lambda index: _show(expected, index))


@np.errstate(all="ignore")
def compare_within(
    actual: Host, dtype: Dtype, exact: Host, bound: ArrayLike, ulps: float = 0, relative: float = 0
) -> None:
    """Every element must be within the largest of its bound, so many ULPs, and that share of the exact value.

    An infinity matches only itself or a value that overflows to it, and a NaN only a NaN.
    """
    _require_form(actual, dtype, exact.shape)
    bounds = np.broadcast_to(bound, exact.shape).reshape(-1)
    got, wanted = (array.astype(np.result_type(array, np.longdouble)).reshape(-1) for array in (actual, exact))
    if ulps or relative:
        bounds = np.maximum(bounds, np.maximum(ulps * misses.ulp(dtype, wanted), relative * np.abs(wanted)))
    near = np.abs(got - wanted) <= bounds
    if dtype.kind == "f":
        near = np.where(np.isinf(got), (wanted + np.copysign(bounds, got)).astype(dtype) == got, near)
    agrees = np.where(np.isfinite(wanted), near, (got == wanted) | (np.isnan(got) & np.isnan(wanted)))

    def show(index: int) -> str:
        if not np.isfinite(wanted[index]):
            return str(wanted[index])
        if not (ulps or relative):
            return f"{float(wanted[index])} within {float(bounds[index]):.3g}"
        unit = misses.ulp(dtype, wanted[index])
        allowed, error = np.array([bounds[index], abs(got[index] - wanted[index])]) / unit
        return f"{float(wanted[index])} within {float(allowed):.3g} ULP, and off by {float(error):.3g}"

    _report(actual, exact, agrees, show, bound=bounds.reshape(exact.shape))


def compare_numbers(
    actual: Host,
    exact: Host,
    bound: ArrayLike,
    operands: Mapping[str, Host] | None = None,
    show_operands: Callable[[int], str] = lambda index: "",
) -> None:
    """Every element must be within its bound of the exact value, or be the same infinity, or a NaN as that is."""
    agrees = (actual == exact) | (np.isnan(actual) & np.isnan(exact))
    if np.any(bound):
        rounded = exact.astype(actual.dtype) if np.can_cast(exact.dtype, actual.dtype, "same_kind") else exact
        agrees |= (actual == rounded) | (np.isfinite(exact) & (np.abs(actual - exact) <= bound))
    _report(
        actual, exact, agrees.reshape(-1), lambda index: str(exact.reshape(-1)[index].item()), operands, show_operands
    )


def expect(actual: object, expected: object) -> None:
    """Two plain values must be equal. Unlike `assert`, it says what they were, and holds under `python -O`."""
    if actual != expected:
        raise Mismatch(f"got {actual!r}, expected {expected!r}")


def expect_error(kind: type[Raised], action: Callable[[], object], *parts: str) -> Raised:
    """`action` must raise a `kind` whose message has each of `parts` in it. Gives that error."""
    try:
        action()
    except kind as error:
        if isinstance(error, Unsupported) and not issubclass(kind, Unsupported):
            raise
        for part in parts:
            if part not in str(error):
                raise RuntimeError(f'"{part}" is missing from: {error}') from None
        # Its frames would keep device memory alive.
        return error.with_traceback(None)
    raise NothingRaised("no error was raised" + "".join(f' to say "{part}"' for part in parts[:1]))
