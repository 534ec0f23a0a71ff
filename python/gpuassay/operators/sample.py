"""A row of the table with its operands: how it is checked, made smaller and written down."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Binding, Call, Host
from gpuassay.bindings.refusals import may_refuse
from gpuassay.errors import Unsupported
from gpuassay.harness.case import Case
from gpuassay.harness.expect import Mismatch, compare_exactly, poisoned
from gpuassay.operators import reference, text
from gpuassay.operators.entry import Entry
from gpuassay.operators.judgement import Expectation, calling, widened
from gpuassay.operators.narrow import FORMATS
from gpuassay.operators.operands import Operand, lay_out
from gpuassay.reproducers import literals
from gpuassay.reproducers.specimen import Broken, Claim, Failure

_PADDING = 99


@dataclass(frozen=True)
class Sample:
    """It is a reproducers.specimen.Specimen."""

    entry: Entry
    call: Call
    values: Mapping[str, Host]
    """Of each array, however it lies in memory."""
    scalar: Any = 0
    narrow: str = ""
    """If set, the binding converts the operands to this dtype, and the results back."""
    padding: int | None = None

    @property
    def subject(self) -> str:
        """What a message calls it."""
        has_scalar = self.entry.uses("s") or self.entry.uses("t")
        return (
            f"`{self.entry.text}`"
            + f" in {self.narrow}" * bool(self.narrow)
            + f" with the scalar {self.scalar}" * has_scalar
        )

    @property
    def _operands(self) -> dict[str, Operand]:
        return lay_out(self.entry, self.values, self.call.layout, self.padding)

    @property
    def _numbers(self) -> dict[str, Any]:
        return {"s": self.scalar, "t": self.call.dtype.type(self.scalar)}

    def _refer(self, widen: bool = False) -> tuple[Any, ...]:
        entry = self.entry
        prepared = {letter: one.on_host(one.base).copy("K") for letter, one in self._operands.items()}
        prepared = {letter: widened(entry, one) if widen else one for letter, one in prepared.items()}
        # NumPy 1 promotes arrays without axes by their values, so they get an axis for the while.
        is_lifted = entry.is_elementwise and any(one.ndim == 0 for one in prepared.values())
        prepared = {letter: one[None] if is_lifted else one for letter, one in prepared.items()}
        with np.errstate(all="ignore"):
            value = text.evaluate(entry.text, reference.function, prepared | self._numbers, self.call.dtype.name)
        return tuple(result[0] if is_lifted else result for result in text.as_results(value))

    @cached_property
    def _usual(self) -> tuple[Any, ...]:
        return self._refer()

    @property
    def _device_text(self) -> str:
        if not self.narrow:
            return self.entry.text
        # A library may promote a narrow float, as with a Python number, so each result is narrowed again.
        statements, parts = text.split(self.entry.text)
        narrowing = [f"{letter} = astype({letter}, {self.narrow})" for letter in self.entry.arrays if letter != "m"]
        parts = [
            f"astype(astype({one}, {self.narrow}), T)" if usual.dtype.kind == "f" else one
            for one, usual in zip(parts, self._usual, strict=True)
        ]
        return "; ".join([*narrowing, *statements, ", ".join(parts)])

    def _spoil_free_memory(self, binding: Binding) -> None:
        """What is freed here is likely to be the results' memory, which must not start out right by chance."""
        sizes = [max(array.nbytes, 1) for array in self._usual if isinstance(array, np.ndarray)]
        with contextlib.suppress(Unsupported), may_refuse(binding, "an array of bytes"):
            spoilt = [binding.upload(poisoned((size,), np.dtype(np.uint8))) for size in sizes]
            del spoilt

    def check(self, case: Case) -> None:
        """The results must be NumPy's, and nothing else may change."""
        try:
            self._check(case)
        except Broken as error:
            raise Broken(error.claim, error, f"{self.subject}: ") from None

    def _check(self, case: Case) -> None:
        binding, entry, call, operands = case.binding, self.entry, self.call, self._operands
        for array in (*self.values.values(), *self._usual):
            is_double = getattr(array, "dtype", None) in (np.dtype(np.float64), np.dtype(np.complex128))
            case.require(case.device.float64 or not is_double, "float64")
        is_declared = entry.is_declared(binding, call) and not self.narrow
        if not (is_declared or entry.is_customary):
            binding.lacks(f"`{entry.text}` as NumPy has it")
        with may_refuse(binding, f"an operand of {call.dtype} in the layout {call.layout}", is_declared):
            bases = {letter: binding.upload(operands[letter].base.copy()) for letter in entry.arrays}
            values = {letter: operands[letter].on_device(binding, base) for letter, base in bases.items()}
        values |= {"h": operands["h"].on_host(operands["h"].base).copy("K")} if "h" in operands else {}
        self._spoil_free_memory(binding)
        with calling(binding, self._device_text, is_declared):
            value = text.evaluate(self._device_text, binding.function, values | self._numbers, call.dtype.name)
        results = text.as_results(value)
        if len(results) != len(self._usual):
            count = "len(result) if isinstance(result, (tuple, list)) else 1"
            raise Broken(
                Claim("count", count, len(self._usual)), f"got {len(results)} results, expected {len(self._usual)}"
            )
        # Without the binding's operator, Python compares identities, and a NumPy scalar takes the array for a sequence.
        by_python = entry.kind == "comparison" and isinstance(results[0], bool)
        if not is_declared and (by_python or (entry.form == "numpy_scalar" and isinstance(results[0], np.ndarray))):
            raise Unsupported(f"`{entry.text}` does not reach {type(binding).__name__}")

        exact = self._refer(widen=True) if entry.ulps else self._usual
        unreadable = None
        for place, result in enumerate(results):
            name = f"result[{place}]" if isinstance(value, tuple | list) else "result"
            try:
                actual = self._compare(binding, name, result, place, exact[place], values)
            except Unsupported as error:
                # A result that cannot be read must not hide a wrong one after it.
                unreadable = unreadable or error
                continue
            if entry.changes_a:
                # Python lets `a += b` make a new array.
                is_in_place = result is values["a"] or (is_declared and "in place" in binding.promises)
                if is_in_place or binding.download(bases["a"]).tobytes() != operands["a"].base.tobytes():
                    operands["a"].on_host(operands["a"].base)[...] = actual
        if unreadable:
            raise unreadable
        for letter, base in bases.items():
            try:
                compare_exactly(np.asarray(binding.download(base)), operands[letter].base)
            except Mismatch as error:
                claim = Claim(
                    "memory",
                    f"download({letter}_memory)",
                    operands[letter].base,
                    place=min(error.places.values(), default=None),
                )
                raise Broken(claim, f"the memory of `{letter}` is not as it should be afterwards: {error}") from None

    def _compare(
        self, binding: Binding, name: str, result: Any, place: int, exact: Any, values: Mapping[str, Any]
    ) -> Any:
        entry, call, expected = self.entry, self.call, self._usual[place]
        is_declared = entry.is_declared(binding, call) and not self.narrow
        if isinstance(result, int | float | complex | tuple) or not isinstance(expected, np.ndarray | np.generic):
            if not np.array_equal(result, expected, equal_nan=True):
                raise Broken(Claim("value", name, expected), f"got {result!r}, expected {expected!r}")
            return result
        # A binding may be unable to download a view, but it must know its shape.
        if (shape := tuple(getattr(result, "shape", expected.shape))) != expected.shape:
            claim = Claim("shape", f"tuple({name}.shape)", expected.shape)
            raise Broken(claim, f"got the shape {shape}, expected {expected.shape}")
        is_on_host = isinstance(result, np.ndarray | np.generic)
        if is_on_host and entry.changes_a and type(result) is not type(values["a"]):
            # Python has fallen back on the host array's own operator.
            if not is_declared and entry.uses("h"):
                raise Unsupported(f"`{entry.text}` does not reach {type(binding).__name__}")
            claim = Claim("place", f"type({name}).__name__", type(values["a"]).__name__)
            raise Broken(claim, f"got a host array of {result.dtype}, expected an array on the device")
        on_host = f"np.asarray({name})" if is_on_host else f"download({name})"
        try:
            actual = np.asarray(result if is_on_host else binding.download(result))
        except Unsupported as error:
            if is_declared and call.layout == "c_order" and expected.flags.c_contiguous:
                claim = Claim("download", on_host, np.asarray(expected))
                raise Broken(
                    claim, f"NumPy's result is contiguous, and this one cannot be downloaded: {error}"
                ) from None
            raise
        promised = binding.result_type(call, expected.dtype) if is_declared else None
        hosts = {letter: one.on_host(one.base) for letter, one in self._operands.items()}
        usual, wide = np.asarray(expected), np.asarray(exact)
        Expectation(entry, usual, wide, promised, hosts | self._numbers, FORMATS.get(self.narrow)).compare(
            actual, on_host
        )
        return actual

    def _is_allowed(self, letter: str, values: Host) -> bool:
        domain = self.entry.domain_of(letter)
        numbers = values.real[np.isfinite(values) & (values != 0)]
        is_inside = domain.width or bool(
            ((numbers >= domain.low) & (numbers <= max(domain.high, domain.outlier or 0))).all()
        )
        return bool(is_inside) and not (domain.nonzero and (values == 0).any())

    def _forms(self, failure: Failure) -> Iterator["Sample"]:
        entry, claim = self.entry, failure.claim
        statements, parts = text.split(entry.text)
        for part in parts if len(parts) > 1 else ():
            lone = replace(entry, text="; ".join([*statements, part]))
            yield replace(
                self, entry=lone, values={letter: one for letter, one in self.values.items() if lone.uses(letter)}
            )
        plain = replace(self.call, layout="c_order")
        is_one_to_one = entry.is_elementwise or entry.name in ("astype", "copy", "upload")
        if is_one_to_one and self.values and all(one.size for one in self.values.values()):
            place = claim.place if claim and claim.aspect == "elements" else 0
            yield replace(self, call=plain, values=literals.single_elements(self.values, place or 0))
        if self.call.layout not in ("c_order", "special", "long") and not self.call.layout.startswith(("0d", "empty")):
            yield replace(self, call=plain)
        yield from (replace(self, values=cut) for cut in literals.cuts(self.values))
        if self.padding is None and any(one.key is not None for one in self._operands.values()):
            yield replace(self, padding=_PADDING)
        for letter, values in self.values.items():
            if letter == "i" or entry.domain_of(letter).distinct:
                continue
            is_allowed = (lambda _: False) if failure.is_focused else partial(self._is_allowed, letter)
            for plainer in literals.plainer(values, is_allowed):
                is_rounded = self.narrow and entry.name != "upload"
                kept = FORMATS[self.narrow].rounded(plainer) if is_rounded else plainer
                if kept.tobytes() == plainer.tobytes():
                    yield replace(self, values={**self.values, letter: plainer})

    def smaller(self, failure: Failure) -> Iterator["Sample"]:
        """Those for which NumPy has results, and no empty ones that are new."""
        had_nothing = any(np.size(one) == 0 for one in self._usual)
        own = self.lines(None)
        for form in self._forms(failure):
            try:
                has_nothing = any(np.size(one) == 0 for one in form._usual)
            except (ValueError, IndexError):
                continue
            if (had_nothing or not has_nothing) and form.lines(None) != own:
                yield form

    def lines(self, claim: Claim | None) -> list[str]:
        """With no claim, it ends by reading its results, since a lazy library does nothing until then."""
        lines = []
        for letter, operand in self._operands.items():
            if letter == "h":
                order = "np.asfortranarray" * (operand.axes is not None)
                lines.append(
                    f"h = {order}({literals.array_text(self.values['h'])})"
                    if order
                    else f"h = {literals.array_text(operand.base)}"
                )
                continue
            base = f"{letter}_memory" if claim and f"{letter}_memory" in claim.expression else letter
            lines += [f"{base} = {literals.array_text(operand.base)}", f"{base} = upload({base})"]
            lines += [f"{letter} = {view}" for view in [operand.view_text(base)] if view != letter]
        number = literals.number_text(self.scalar)
        if self.entry.uses("s"):
            lines.append(f"s = {number}")
        if self.entry.uses("t"):
            lines.append(f"t = np.{self.call.dtype.type.__name__}({number})")
        *statements, last = re.sub(r"\bT\b(?<!\.T)", f"dtype({self.call.dtype.name!r})", self._device_text).split("; ")
        lines += [*statements, f"result = {last}"]
        arrays = [place for place, one in enumerate(self._usual) if isinstance(one, np.ndarray | np.generic)]
        if claim is None:
            is_several = len(self._usual) > 1 or self.entry.name == "nonzero"
            lines += [f"print(download(result{f'[{place}]' * is_several}))" for place in arrays]
        return lines

    def shape(self) -> str:
        """A row has none."""
        return ""

    def evidence(self) -> list[str]:
        """Its message says all."""
        return []
