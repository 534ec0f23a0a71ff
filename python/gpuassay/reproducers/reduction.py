"""Both ends of a reduction: the process that proposes smaller specimens, and the workers that try them.

They share a private folder. The first trial runs the case itself, and leaves there the specimen that failed.
"""

import contextlib
import hashlib
import pickle
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gpuassay.errors import Unsupported
from gpuassay.harness.case import Case
from gpuassay.reproducers import script
from gpuassay.reproducers.specimen import Broken, Failure, Specimen

_REQUEST, _RUNNING, _FAILED, _OBSTACLE = "request.pickle", "running.pickle", "failed.pickle", "obstacle.txt"
_SCRIPT = "reproducer.py"
_COMPARED_LETTERS = 60

Ask = Callable[[str], bool]
"""Has a worker try what the folder holds, and says whether it failed as the case did. The argument is its key."""


@dataclass(frozen=True)
class _Request:
    specimen: Specimen | None = None
    """With none, the case does its own work."""
    like: Failure | None = None
    focus: str = ""
    wants_script: bool = False


def _manner(failure: Failure) -> tuple[str, ...]:
    """Equal for failures that are taken to be the same."""
    if failure.claim is not None:
        return (failure.claim.aspect,)
    return failure.error, re.sub(r"[^a-zA-Z ]|\w*\d\w*", "", failure.message.partition("\n")[0])[:_COMPARED_LETTERS]


def _describe(specimen: Specimen, error: Exception, focus: str) -> Failure:
    if not isinstance(error, Broken):
        return Failure(
            specimen, error=type(error.__cause__ or error).__name__, message=f"{type(error).__name__}: {error}"
        )
    places = [place for words, place in error.places.items() if focus.endswith(words)] or [*error.places.values()]
    claim = replace(error.claim, place=places[0]) if places else error.claim
    return Failure(specimen, claim, message=str(error), is_focused=bool(focus))


class Witness:
    """Notes what a case tries and how that fails, if it runs for a reduction."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._folder = Path(case.session.plan.candidate) if case.session.plan.candidate else None
        self._request: _Request = pickle.loads((self._folder / _REQUEST).read_bytes()) if self._folder else _Request()
        self.is_watching = self._folder is not None
        self._has_failure = False

    def tries_candidate(self) -> bool:
        """Does what a reduction asks, if that is not the case's own work."""
        request = self._request
        if self._folder is None or request.specimen is None or request.like is None:
            return False
        if request.wants_script:
            try:
                script.write_and_try(self._case, request.like, self._folder / _SCRIPT)
            except script.NoScript as obstacle:
                (self._folder / _SCRIPT).unlink(missing_ok=True)
                (self._folder / _OBSTACLE).write_text(str(obstacle), "utf-8", "replace")
            return True
        try:
            with self.watching(request.specimen):
                request.specimen.check(self._case)
        except Exception as error:
            if _manner(_describe(request.specimen, error, "")) == _manner(request.like):
                raise
        return True

    @contextlib.contextmanager
    def running(self, specimen: Specimen | None) -> Iterator[None]:
        """Leaves the specimen behind if the worker dies meanwhile."""
        if self._folder is None or specimen is None:
            yield
            return
        (self._folder / _RUNNING).write_bytes(pickle.dumps(Failure(specimen)))
        try:
            yield
        finally:
            (self._folder / _RUNNING).unlink()

    def note_failure(self, specimen: Specimen, error: Exception) -> None:
        """The first one stands, unless a later one has the wrong element that the reduction is to show."""
        focus = self._request.focus
        is_focus = bool(focus) and any(map(focus.endswith, [str(error), *getattr(error, "places", ())]))
        if self._folder is not None and not isinstance(error, Unsupported) and (is_focus or not self._has_failure):
            (self._folder / _FAILED).write_bytes(pickle.dumps(_describe(specimen, error, focus)))
            self._has_failure = True

    @contextlib.contextmanager
    def watching(self, specimen: Specimen | None) -> Iterator[None]:
        """Around the running of one specimen, which need be made only if it `is_watching`."""
        try:
            with self.running(specimen):
                yield
        except Exception as error:
            if specimen is not None:
                self.note_failure(specimen, error)
            raise


class _Reducer:
    def __init__(self, folder: Path, ask: Ask) -> None:
        self._folder = folder
        self._ask = ask

    def leave(self, request: _Request) -> None:
        for name in (_RUNNING, _FAILED, _OBSTACLE):
            (self._folder / name).unlink(missing_ok=True)
        (self._folder / _REQUEST).write_bytes(pickle.dumps(request))

    def attempt(self, request: _Request, key: str = "") -> Failure | None:
        self.leave(request)
        if not self._ask(key):
            return None
        # For a key that it has met, the supervisor answers without a trial.
        notes = [file for file in (self._folder / _RUNNING, self._folder / _FAILED) if file.exists()]
        failure: Failure | None = pickle.loads(notes[0].read_bytes()) if notes else None
        return failure

    def shrink(self, failure: Failure) -> Failure | None:
        for specimen in failure.specimen.smaller(failure):
            key = hashlib.sha256(repr(specimen.lines(None)).encode()).hexdigest()
            if smaller := self.attempt(_Request(specimen, failure), key):
                return replace(smaller, is_focused=failure.is_focused)
        return None

    def write_script(self, failure: Failure) -> str:
        """Gives why there is none, if there is none."""
        self.attempt(_Request(failure.specimen, failure, wants_script=True))
        if (self._folder / _OBSTACLE).exists():
            return (self._folder / _OBSTACLE).read_text("utf-8")
        return "" if (self._folder / _SCRIPT).exists() else "the binding could not be opened again"


def reduce(folder: Path, focus: str, ask: Ask) -> dict[str, Any] | None:
    """The fields of the record `reduction`, or nothing if the case does not fail again."""
    reducer = _Reducer(folder, ask)
    failure = reducer.attempt(_Request(focus=focus))
    if failure is None:
        return None
    # What fails by chance in its smallest form, as a stray read does, may fail steadily in an earlier one.
    forms = [failure]
    while smaller := reducer.shrink(forms[-1]):
        forms.append(smaller)
    failure = forms[-1]
    obstacle = reducer.write_script(failure)
    if obstacle and len(forms) > 1 and not reducer.write_script(forms[0]):
        failure, forms, obstacle = forms[0], forms[:1], ""
    reducer.leave(_Request(failure.specimen, failure))
    evidence = [f"at its smallest: {failure.message}"] * bool(
        failure.message and len(forms) > 1 and not failure.specimen.shape()
    )
    return {
        "reproducer": "" if obstacle else _SCRIPT,
        "message": failure.message,
        "source": "\n".join(failure.specimen.lines(failure.claim)),
        "evidence": [
            *evidence,
            *failure.specimen.evidence(),
            *[f"there is no script, since {obstacle}"] * bool(obstacle),
        ],
        "shape": failure.specimen.shape(),
    }
