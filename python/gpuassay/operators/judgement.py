"""Calling a binding in the table's words, and holding a result to NumPy's."""

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Binding, Dtype, Host, Shape
from gpuassay.bindings.refusals import may_refuse
from gpuassay.errors import Unsupported
from gpuassay.harness.expect import Mismatch, compare_numbers
from gpuassay.operators import narrow
from gpuassay.operators.entry import Entry
from gpuassay.reproducers.specimen import Broken, Claim

_MOST_SHOWN = 12


class Refused(RuntimeError):
    """A binding raised an error for something that its documentation offers."""


@contextlib.contextmanager
def calling(binding: Binding, text: str, is_declared: bool) -> Iterator[None]:
    """Around a call. Only one that is not declared may be refused, and a wrong result is no refusal."""
    broken = None
    try:
        with may_refuse(binding, f"`{text}`", is_declared), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                yield
            except Broken as error:
                broken = error
    except Exception as error:
        if not is_declared or binding.is_out_of_memory(error):
            raise
        said = str(error) if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
        if binding.declines(error) or isinstance(error, Unsupported | AssertionError):
            raise Refused(said) from error
        raise
    if broken is not None:
        raise broken


def widened(entry: Entry, value: Any) -> Any:
    """An operand in the type in which the exact result is worked out."""
    is_widened = isinstance(value, np.ndarray) and (value.dtype.kind in "fc" or entry.name == "divide")
    return value.astype(np.result_type(value.dtype, np.longdouble)) if is_widened else value


def _listed(values: Host) -> str:
    return "[" + ", ".join(map(str, values.reshape(-1))) + "]" if values.ndim else str(values[()])


@dataclass(frozen=True)
class Expectation:
    """What one result should be."""

    entry: Entry
    usual: Host
    """NumPy's result."""
    exact: Host
    """The same from wider operands, if the entry allows an error."""
    promised: Dtype | None = None
    operands: Mapping[str, Any] | None = None
    """By their letters."""
    format: narrow.Format | None = None

    def _paired(self, shape: Shape) -> dict[str, Host]:
        """The operands that have an element for each of the result's, in the text's order."""
        given = self.operands or {}
        if "i" in given and np.shape(given["i"]) == shape:
            return {"i": given["i"]}
        letters = dict.fromkeys(letter for letter in re.findall(r"\b[a-z]\b", self.entry.text) if letter in given)
        arrays = {letter: np.asarray(given[letter]) for letter in letters}
        is_one_to_one = self.entry.is_elementwise or self.entry.name in ("astype", "copy", "upload")
        return arrays if is_one_to_one and np.broadcast_shapes(*map(np.shape, arrays.values())) == shape else {}

    def _show_operands(self, paired: Mapping[str, Host]) -> Callable[[int], str]:
        def show(index: int) -> str:
            if paired:
                shown = {name: np.broadcast_to(one, self.usual.shape).flat[index] for name, one in paired.items()}
            else:
                shown = {name: one for name, one in (self.operands or {}).items() if self.entry.uses(name)}
            if not shown or sum(map(np.size, shown.values())) > _MOST_SHOWN:
                return ""
            return ", from " + ", ".join(f"{name} = {_listed(np.asarray(one))}" for name, one in shown.items())

        return show

    def _allowed(self, dtype: Dtype) -> tuple[Host, Any]:
        """The values that are expected of a result in this dtype, and how far off it may be."""
        entry, usual = self.entry, self.usual
        inexact = [one for one in (dtype, usual.dtype) if one.kind in "fc"]
        if self.format is not None and usual.dtype.kind == "f":
            eps, tiny = self.format.eps, self.format.tiny
            if not entry.ulps:
                return self.format.rounded(usual), np.where((usual != 0) & (np.abs(usual) < tiny), tiny, 0)
            return self.exact, min(entry.ulps, narrow.MOST_ULPS) * eps * np.maximum(
                np.abs(self.exact), entry.floor
            ) + tiny
        if not inexact or not entry.ulps:
            return usual.astype(dtype) if np.can_cast(usual.dtype, dtype, "same_kind") else usual, 0
        # The parts of a complex result are sums of products, which may cancel.
        ulps, floor = (4 * max(entry.ulps, 1), 1) if usual.dtype.kind == "c" else (entry.ulps, entry.floor)
        coarsest = max(map(np.finfo, inexact), key=lambda one: float(one.eps))
        return self.exact, ulps * coarsest.eps * np.maximum(np.abs(self.exact), floor) + coarsest.tiny

    @np.errstate(all="ignore")
    def compare(self, actual: Host, on_host: str) -> None:
        """Raises Broken. `on_host` is a reproducer's expression for `actual`."""
        dtype, usual = actual.dtype if self.promised is None else self.promised, self.usual
        if (actual.dtype, actual.shape) != (dtype, usual.shape):
            claim = Claim("shape", f"{on_host}.shape", usual.shape)
            claim = claim if actual.dtype == dtype else Claim("dtype", f"{on_host}.dtype.name", dtype.name)
            raise Broken(claim, f"got {actual.dtype} of shape {actual.shape}, expected {dtype} of shape {usual.shape}")
        if dtype.kind in "iu" and usual.dtype.kind in "iu":
            # Libraries sum in types of different widths, and each wraps in its own.
            narrower = min(dtype, usual.dtype, key=lambda one: one.itemsize) if self.promised is None else dtype
            on_host += f".astype({narrower.name!r})" * (narrower != dtype)
            actual, expected, bound = actual.astype(narrower), usual.astype(narrower), 0
        else:
            expected, bound = self._allowed(dtype)
        paired = self._paired(usual.shape)
        # They have the letters that the cases of `math` give theirs. Indices keep their own.
        named = paired if "i" in paired else dict(zip("xyz", paired.values(), strict=False))
        try:
            compare_numbers(actual, np.asarray(expected), bound, named, self._show_operands(paired))
        except Mismatch as error:
            claim = Claim("elements", on_host, np.asarray(expected), bound)
            if np.any(bound) and np.can_cast(expected.dtype, dtype, "same_kind"):
                # The script has the result's own dtype, whose rounding adds to the error.
                rounded = np.asarray(expected.astype(dtype))
                claim = replace(claim, expected=rounded, bound=1.001 * (bound + np.abs(rounded - expected)))
            raise Broken(claim, error) from None
