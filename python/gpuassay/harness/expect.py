"""Comparisons of every element. The first that fails ends the case."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuassay.bindings.protocol import Binding, Dtype, Host, Order, Shape
from gpuassay.errors import Unsupported
from gpuassay.harness.digest import bytes_of

POISON = 0xA5
# The guards keep the alignment of a whole allocation, on every known device.
GUARD_BYTES = 1024

Raised = TypeVar("Raised", bound=Exception)


class Mismatch(AssertionError):
    """Data was wrong. The message says how many elements differ, and where the first is."""


class NothingRaised(RuntimeError):
    """A call that should have been refused returned."""


def poisoned(shape: Shape, dtype: Dtype, order: Order = "C") -> Host:
    """A host array whose every byte is the poison."""
    return np.full(math.prod(shape) * dtype.itemsize, POISON, np.uint8).view(dtype).reshape(shape, order=order)


class Output:
    """An array for results: poisoned, and fenced with guard bytes if the binding can view part of a buffer."""

    def __init__(self, binding: Binding, dtype: Dtype, shape: Shape, order: Order = "C") -> None:
        self._binding = binding
        self._nbytes = math.prod(shape) * dtype.itemsize
        self._form = shape, dtype
        self._fenced: Any = None
        self.buffer: Any = None
        try:
            if self._nbytes == 0:
                binding.lacks("empty slices")
            fenced = binding.buffer(self._nbytes + 2 * GUARD_BYTES)
            binding.fill_bytes(fenced, 0, self._nbytes + 2 * GUARD_BYTES, POISON)
            inside = binding.slice(fenced, GUARD_BYTES, GUARD_BYTES + self._nbytes)
            self.array = binding.view(inside, shape, dtype, order)
            self._fenced, self.buffer = fenced, inside
        except Unsupported:
            self.array = binding.upload(poisoned(shape, dtype, order))

    def spoil(self) -> None:
        """Poisons it again."""
        if self._fenced is None:
            self._binding.set(self.array, poisoned(*self._form))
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


def _report(actual: Host, agrees: NDArray[np.bool_], show_expected: Callable[[int], str]) -> None:
    wrong = np.flatnonzero(~agrees)
    if wrong.size == 0:
        return
    first, last = (
        index if actual.ndim <= 1 else tuple(map(int, np.unravel_index(index, actual.shape)))
        for index in (int(wrong[0]), int(wrong[-1]))
    )
    raise Mismatch(
        f"{wrong.size} of {actual.size} elements differ; the first is at {first}: got {_show(actual, wrong[0])}, "
        f"expected {show_expected(wrong[0])}" + f"; the last is at {last}" * (wrong.size > 1)
    )


def _require_form(actual: Host, dtype: Dtype, shape: Shape) -> None:
    if actual.dtype != dtype or actual.shape != shape:
        raise Mismatch(f"got {actual.dtype} of shape {actual.shape}, expected {dtype} of shape {shape}")


def compare_exactly(actual: Host, expected: Host) -> None:
    """The dtype, the shape and every bit must be equal, a struct's padding too. Any NaN equals any other."""
    _require_form(actual, expected.dtype, expected.shape)
    same_bytes = bytes_of(actual) == bytes_of(expected)
    if same_bytes.all():
        return
    agrees = same_bytes.reshape(actual.size, -1).all(axis=1)
    if actual.dtype.kind == "f":
        agrees |= (np.isnan(actual) & np.isnan(expected)).reshape(-1)
    _report(actual, agrees, lambda index: _show(expected, index))


def compare_within(actual: Host, dtype: Dtype, exact: Host, bound: ArrayLike) -> None:
    """Every element must be within its bound of the exact value. A NaN is within no bound."""
    _require_form(actual, dtype, exact.shape)
    bounds = np.broadcast_to(bound, exact.shape).reshape(-1)
    agrees = np.abs(actual.astype(np.longdouble) - exact).reshape(-1) <= bounds
    _report(actual, agrees, lambda index: f"{float(exact.reshape(-1)[index])} within {float(bounds[index]):.3g}")


def compare_numbers(actual: Host, exact: Host, bound: ArrayLike) -> None:
    """Every element must be within its bound of the exact value, or be the same infinity, or a NaN as that is."""
    agrees = (actual == exact) | (np.isnan(actual) & np.isnan(exact))
    if np.any(bound):
        rounded = exact.astype(actual.dtype) if np.can_cast(exact.dtype, actual.dtype, "same_kind") else exact
        agrees |= (actual == rounded) | (np.isfinite(exact) & (np.abs(actual - exact) <= bound))
    _report(actual, agrees.reshape(-1), lambda index: str(exact.reshape(-1)[index].item()))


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
