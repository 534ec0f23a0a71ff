"""A program's values by NumPy, and the rules that keep it to what every library defines.

Floats are multiples of 1/64 that are small enough for every sum and product to be exact, so no compiler may change a
result. What has to be rounded is held to its row's limit, and is used no further.
"""

import enum
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gpuassay.bindings.protocol import Dtype, Host
from gpuassay.operators import reference, text
from gpuassay.operators.entry import Entry
from gpuassay.operators.judgement import Expectation

_GRAIN, _LARGEST_FLOAT = 64, 2**16
_GROWING = ("add", "subtract", "multiply", "negate", "abs", "square", "pow", "floor_divide", "diff")
_SUMS = ("sum", "cumulative_sum")


class Undefined(Exception):
    """Libraries may differ on a step with these operands."""


class Effect(enum.Enum):
    """What a step does with memory."""

    NEW = enum.auto()
    VIEW = enum.auto()
    LOOSE = enum.auto()
    """Some libraries give a view and others a copy, so neither it nor its operand is written afterwards."""
    WRITE = enum.auto()


@dataclass(frozen=True)
class Rules:
    """What the binding promises."""

    has_aliases: bool
    allows_overlap: bool
    wraps: bool

    @classmethod
    def of(cls, promises: frozenset[str]) -> "Rules":
        """From Binding.promises."""
        return cls("in place" in promises, "overlap" in promises, "wrapping" in promises)


@dataclass(frozen=True)
class Step:
    """A row of the table, whose text has its scalars and axes filled in, and whose letters stand for named values."""

    entry: Entry
    operands: Mapping[str, str]
    target: str
    """The value that it makes or writes."""
    effect: Effect = Effect.NEW
    dtype: Dtype | None = None
    """Its result's, by the library's own rules. It is known once the step has run."""
    is_declared: bool = False
    is_dense: bool = False
    """Its operands have one shape, and are in C order."""

    def statement(self) -> str:
        """It as a line of Python."""
        code = self.entry.text.removesuffix("; a")
        named = re.sub(r"\b[a-z]\b", lambda letter: self.operands[letter[0]], code)
        return named if code != self.entry.text else f"{self.target} = {named}"


def _is_exact(values: Host) -> bool:
    wide = values.astype(np.longdouble)
    return bool((np.abs(wide) <= _LARGEST_FLOAT).all() and (wide * _GRAIN == np.rint(wide * _GRAIN)).all())


def _fits(values: Host, dtype: Dtype) -> bool:
    if dtype.kind == "f":
        return _is_exact(values)
    if dtype.kind == "b":
        return True
    # The greatest 64-bit integers are exact only in a longdouble.
    low, high = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype).astype(np.longdouble)
    wide = values.astype(np.longdouble)
    return bool(((wide >= low) & (wide <= high)).all())


def is_in_domain(entry: Entry, letter: str, values: Host) -> bool:
    """Whether the row is defined for an operand, and keeps its limit there."""
    domain = entry.domain_of(letter)
    if values.dtype.kind == "b":
        return True
    if entry.name.endswith("_shift"):
        return (
            bool((values >= 0).all() and (values <= domain.high).all())
            if letter != "a" or entry.form == "reflected"
            else True
        )
    is_inside = (
        not entry.ulps or entry.name == "divide" or bool(((values >= domain.low) & (values <= domain.high)).all())
    )
    return is_inside and not (domain.nonzero and (np.abs(values.astype(float)) < 0.25).any())


class Model:
    """The values so far, and which of them share memory."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.values: dict[str, Host] = {}
        self.roots: dict[str, str] = {}
        """For each value, the one whose memory it has."""
        self.final: dict[str, Expectation] = {}
        """The results that nothing may use."""
        self._frozen: set[str] = set()

    def add_input(self, name: str, host: Host) -> None:
        """An array that is uploaded."""
        self.values[name], self.roots[name] = host.copy(), name
        if not self.rules.has_aliases:
            self._frozen.add(name)

    def aliases(self, name: str) -> list[str]:
        """The values that have its memory, and it itself."""
        return [other for other, root in self.roots.items() if root == self.roots[name]]

    def expectation(self, name: str) -> Expectation:
        """What a value should be now."""
        if name in self.final:
            return self.final[name]
        value = self.values[name].copy()
        return Expectation(Entry("program", name, "", name), value, value, value.dtype)

    def _require_writable(self, step: Step) -> None:
        target = self.values[step.target]
        if self.roots[step.target] in self._frozen or (
            len(self.aliases(step.target)) > 1 and not self.rules.has_aliases
        ):
            raise Undefined("libraries differ on what else the write would change")
        others = [self.values[name] for name in step.operands.values() if name != step.target]
        is_partial = step.entry.name == "assign" and [*step.operands.values()].count(step.target) > 1
        if not self.rules.allows_overlap and (is_partial or any(np.shares_memory(target, one) for one in others)):
            raise Undefined("its operands overlap")

    def _evaluate(self, entry: Entry, operands: Mapping[str, Host]) -> Host:
        try:
            with np.errstate(all="ignore"):
                return np.asarray(text.evaluate(entry.text, reference.function, operands, "float32"))
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            raise Undefined(f"NumPy refuses it: {error}") from None

    def _may_wrap(self, wide: Host, dtype: Dtype) -> bool:
        # C works out narrow unsigned integers as signed ones.
        is_defined_in_c = dtype.kind == "u" and (dtype.itemsize >= 4 or _fits(wide, np.dtype(np.int32)))
        return is_defined_in_c or (dtype.kind in "iu" and self.rules.wraps)

    def _require_no_overflow(self, entry: Entry, operands: Mapping[str, Host], usual: Host) -> None:
        if entry.name == "left_shift":
            factor = self._evaluate(entry, {name: one.astype(object) for name, one in operands.items()})
            is_sound = (factor >= 0).all() and (usual.dtype.kind == "u" or (factor == usual).all())
        elif entry.name == "astype":
            is_sound = _fits(np.trunc(operands["a"].astype(np.longdouble)), usual.dtype)
        elif entry.name in (*_GROWING, *_SUMS):
            wide = {name: one.astype(np.longdouble) for name, one in operands.items()}
            # No order of a sum may overflow on the way.
            exact = self._evaluate(
                entry, {name: np.abs(one) if entry.name in _SUMS else one for name, one in wide.items()}
            )
            is_sound = _fits(exact, usual.dtype) or self._may_wrap(exact, usual.dtype)
        else:
            is_sound = True
        if not is_sound:
            raise Undefined("it overflows")

    def predict(self, step: Step) -> Expectation:
        """Its result. Raises Undefined, and changes nothing."""
        entry = step.entry
        if any(name not in self.values for name in step.operands.values()):
            raise Undefined("an operand is final")
        operands = {letter: self.values[name] for letter, name in step.operands.items()}
        if not all(is_in_domain(entry, letter, one) for letter, one in operands.items()):
            raise Undefined("an operand is outside its domain")
        if step.effect is Effect.WRITE:
            self._require_writable(step)
        before = {letter: one.copy("K") for letter, one in operands.items()}
        usual = self._evaluate(entry, {letter: one.copy("K") for letter, one in operands.items()})
        if usual.size == 0 or (usual.ndim == 0 and step.effect is not Effect.NEW):
            raise Undefined("it has no elements, or is a number to some libraries and a view to others")
        if entry.ulps and usual.dtype.kind == "f":
            if step.effect is Effect.WRITE:
                raise Undefined("a rounded result would be used")
            exact = self._evaluate(entry, {letter: one.astype(np.longdouble) for letter, one in before.items()})
            return Expectation(entry, usual, exact, None, before)
        self._require_no_overflow(entry, before, usual)
        # A library may convert an integer to a narrower float than NumPy does.
        if usual.dtype.kind == "f" and not all(map(_is_exact, (usual, *before.values()))):
            raise Undefined("it may be rounded")
        return Expectation(entry, usual, usual, None, before)

    def commit(self, step: Step, predicted: Expectation) -> None:
        """Takes a step that `predict` has allowed."""
        usual, dtype = predicted.usual, step.dtype or predicted.usual.dtype
        first = step.operands.get("a", "")
        # Libraries have rules of their own for what has no axes, or has its type from a Python number.
        is_weak = usual.ndim == 0 or step.entry.form == "float_scalar"
        if step.effect is Effect.WRITE:
            self.values[first][...] = usual
        elif is_weak or (step.entry.ulps and usual.dtype.kind == "f") or not _fits(usual, dtype):
            self.final[step.target] = Expectation(step.entry, usual, predicted.exact)
        elif step.effect is Effect.VIEW:
            self.values[step.target] = self._evaluate(step.entry, {"a": self.values[first]})
            self.roots[step.target] = self.roots[first]
        else:
            is_loose = step.effect is Effect.LOOSE
            value = self._evaluate(step.entry, {"a": self.values[first]}) if is_loose else usual
            self.values[step.target], self.roots[step.target] = value.astype(dtype, copy=False), step.target
            self._frozen |= {step.target, self.roots[first]} if is_loose else set()

    def layouts(self, step: Step) -> list[str]:
        """The table's words for how its operands lie in memory."""
        operands = [(self.values[name], self.values[self.roots[name]]) for name in step.operands.values()]
        found = set()
        for value, root in operands:
            strides = [stride for stride, extent in zip(value.strides, value.shape, strict=True) if extent > 1]
            is_dense = value.transpose(np.argsort(value.strides)[::-1]).flags.c_contiguous
            if 0 in strides or (step.entry.is_elementwise and value.shape != operands[0][0].shape):
                found.add("broadcast")
            if min(strides, default=1) < 0:
                found.add("reversed")
            elif not value.flags.c_contiguous and 0 not in strides:
                found.add("fortran" if value.flags.f_contiguous else "permuted" if is_dense else "steps")
            if value.ctypes.data != root.ctypes.data:
                found.add("offset")
        if "fortran" in found and not all(value.flags.f_contiguous for value, _ in operands):
            found.add("mixed_orders")
        return sorted(found) or ["c_order"]
