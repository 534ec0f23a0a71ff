"""The calls that a twin makes of its binding, written down for a script.

No model says what they should give with other operands, so they are not made smaller. Only those are left out that
have nothing to do with the failure.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuassay.bindings.protocol import Binding, Host
from gpuassay.errors import Unsupported
from gpuassay.harness.case import Case
from gpuassay.harness.catalogue import Instance
from gpuassay.harness.expect import Mismatch
from gpuassay.harness.session import is_own
from gpuassay.reproducers import literals
from gpuassay.reproducers.reduction import Witness
from gpuassay.reproducers.specimen import Broken, Claim, Failure

# Their twins mostly need no kernel of their own, and so fit in a script.
_GROUPS = ("memory", "buffer", "array")
_METHODS = """buffer buffer_from slice write read fill_bytes copy_bytes upload download empty view index transpose
    reshape astype copy set assign fill calculate elementwise scan reduce launch"""
_READS = ("read", "download")
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Recording:
    """It is a reproducers.specimen.Specimen, which only its twin can check."""

    statements: tuple[str, ...]

    def check(self, case: Case) -> None:
        raise Unsupported("a recording is run only as a script")

    def smaller(self, failure: Failure) -> Iterator["Recording"]:
        return iter(())

    def lines(self, claim: Claim | None) -> list[str]:
        return list(self.statements)

    def shape(self) -> str:
        return ""

    def evidence(self) -> list[str]:
        return []


@dataclass(eq=False)
class _Call:
    method: str
    lines: list[str] | None
    """None if an argument cannot be written down."""
    names: set[str]


class _Recorder:
    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._calls: list[_Call] = []
        self._named: list[tuple[Any, str]] = []
        self._is_inside = False
        self._raised: BaseException | None = None

    def _name_of(self, value: Any) -> str:
        return next((name for known, name in reversed(self._named) if known is value), "")

    def _name_of_result(self, actual: Host) -> str:
        """A library's array that is one of NumPy's is compared where it lies, with no download."""
        form = actual.__array_interface__
        alike = (
            name
            for known, name in reversed(self._named)
            if isinstance(known, np.ndarray) and known.__array_interface__ == form
        )
        return next(alike, "")

    def _add_name(self, value: Any, letter: str, call: _Call) -> str:
        name = f"{letter}{len(self._named)}"
        self._named.append((value, name))
        call.names.add(name)
        return name

    def _argument(self, value: Any, call: _Call, lines: list[str]) -> str:
        name = self._name_of(value)
        # A host array is written anew each time, since the twin may have changed it.
        if name.startswith("v"):
            call.names.add(name)
            return name
        if isinstance(value, np.ndarray):
            if value.nbytes > _MOST_BYTES or not value.flags.forc or value.dtype.names or not value.dtype.isnative:
                raise ValueError
            text = literals.array_text(np.ascontiguousarray(value).reshape(value.shape))
            name = self._add_name(value, "h", call)
            lines.append(f"{name} = {text if value.flags.c_contiguous else f'np.asfortranarray({text})'}")
            return name
        if isinstance(value, np.generic | np.dtype):
            dtype = value if isinstance(value, np.dtype) else value.dtype
            if dtype.names:
                raise ValueError
            return f"np.dtype({dtype.name!r})" + ("" if value is dtype else f".type({literals.number_text(value)})")
        if isinstance(value, tuple):
            return "(" + "".join(f"{self._argument(one, call, lines)}, " for one in value) + ")"
        if not isinstance(value, int | float | str | slice | None) and value is not ...:
            raise ValueError
        return literals.number_text(value) if isinstance(value, float) else repr(value)

    def _write(self, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> _Call:
        call, lines = _Call(method, None, set()), list[str]()
        parts = []
        for keyword, value in (*((None, one) for one in arguments), *keywords.items()):
            with contextlib.suppress(ValueError):
                parts.append(f"{keyword}=" * bool(keyword) + self._argument(value, call, lines))
        if len(parts) == len(arguments) + len(keywords):
            call.lines = [*lines, f"binding.{method}({', '.join(parts)})"]
        return call

    def leading_to(self, last: _Call) -> Recording | None:
        """That call, after those that share a value with it, however indirectly."""
        earlier = [call for call in self._calls[: self._calls.index(last)] if call.method not in _READS]
        names: set[str] = set()
        while (
            more := {name for call in (*earlier, last) if call is last or call.names & names for name in call.names}
            - names
        ):
            names |= more
        kept = [*(call for call in earlier if call.names & names), last]
        if any(call.lines is None for call in kept):
            return None
        return Recording(tuple(line for call in kept for line in call.lines or ()))

    def wrap(self, method: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def recorded(*arguments: Any, **keywords: Any) -> Any:
            if self._is_inside:
                return function(*arguments, **keywords)
            # A call that the twin has let fail is no part of what follows.
            if self._raised is not None:
                self._calls.pop()
            call = self._write(method, arguments, keywords)
            self._calls.append(call)
            self._is_inside, self._raised = True, None
            try:
                with self._witness.running(self.leading_to(call)):
                    result = function(*arguments, **keywords)
            except Exception as error:
                self._raised = error
                raise
            finally:
                self._is_inside = False
            if result is not None and call.lines is not None:
                call.lines[-1] = f"{self._add_name(result, 'h' if method in _READS else 'v', call)} = {call.lines[-1]}"
            return result

        return recorded

    def note(self, error: Exception) -> None:
        """If the binding raised it, or it is about what the binding gave."""
        if error is self._raised:
            recording = self.leading_to(self._calls[-1])
        elif isinstance(error, Mismatch) and error.compared and (name := self._name_of_result(error.compared[0])):
            if name.startswith("v"):
                self._calls.append(_Call("download", [], {name}))
            recording = self.leading_to([call for call in self._calls if name in call.names][-1])
            error = Broken(Claim("elements", f"np.asarray({name})", *error.compared[1:]), error)
        else:
            return
        if recording is not None:
            self._witness.note_failure(recording, error)


def can_record(adapter: type[Binding], instance: Instance) -> bool:
    """Whether a failure of this twin is worth a try at a script."""
    definition = instance.definition
    is_plain = definition.group in _GROUPS and not definition.is_benchmark and not definition.is_users
    return is_plain and adapter.has_scripts and not is_own(adapter)


def run_recorded(case: Case, body: Callable[[Case], None]) -> None:
    """Runs a twin for a reduction."""
    witness = Witness(case)
    if witness.tries_candidate():
        return
    recorder = _Recorder(witness)
    vars(case.binding).update({name: recorder.wrap(name, getattr(case.binding, name)) for name in _METHODS.split()})
    try:
        body(case)
    except Exception as error:
        recorder.note(error)
        raise
    finally:
        # Its methods are the recorder's now, which also holds its arrays.
        case.session.reset()
