"""What shows that a user's twin is itself at fault."""

import os
import traceback

from gpuassay.bindings.protocol import Binding
from gpuassay.errors import ArgumentError, OutOfMemory
from gpuassay.harness.case import Case
from gpuassay.harness.checks import is_ours
from gpuassay.harness.timing import Benchmark


class Omission(RuntimeError):
    """A twin ended well, but left something unchecked."""


def find_omission(case: Case, unread_outputs: list[str]) -> str:
    """What the twin should have checked and did not, with the remedy. Empty if there is nothing."""
    is_benchmark = isinstance(case, Benchmark)
    if case.forgoes_checks:
        return ""
    if is_benchmark and not case.figures:
        return "it measured nothing; call measure(), or forgo_checks() if that is meant"
    if unread_outputs:
        return f"its output of {unread_outputs[0]} was never compared; compare it, or pass it to forgo_comparison()"
    # gpuassay's own twins mostly judge their results by themselves.
    if not case.instance.definition.is_users or case.checks.has_compared or case.checks.has_asserted:
        return ""
    if is_benchmark:
        return "it checked nothing after the timed runs; compare their result in verify, or call forgo_checks()"
    return "it checked nothing; compare a result, or call forgo_checks() if that is meant"


def is_raised_by_twin(error: Exception) -> bool:
    """Whether no method of an adapter lies between the twin and the error."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return not any(isinstance(frame.f_locals.get("self"), Binding) for frame in frames)


def _is_refusal(case: Case, error: Exception, raising_file: str) -> bool:
    if isinstance(error, ArgumentError):
        return not error.call and (case.is_own or is_raised_by_twin(error))
    return isinstance(error, LookupError) and is_ours(raising_file) and is_raised_by_twin(error)


def exceeds_need(case: Case, error: Exception, need: int) -> bool:
    """Whether the runtime refused memory because of what the twin's grid declares."""
    is_held_to_need = case.is_own and not case.instance.definition.grid.whole_device
    return is_held_to_need and isinstance(error, OutOfMemory) and error.allowed_bytes == need and not error.call


def find_mistake(case: Case, error: Exception, need: int) -> str:
    """The evidence, with the line, if a user's twin brought this error on itself. Empty otherwise."""
    file, line = case.instance.definition.place
    steps = list(traceback.walk_tb(error.__traceback__))
    own_lines = [number for frame, number in steps if frame.f_code.co_filename == file]
    raising_file = steps[-1][0].f_code.co_filename
    # Another binding's own operation may overrun too.
    is_own_work = case.is_own or case.has_kernel
    if isinstance(error, Omission):
        mistake = "does not check all that it should"
    elif isinstance(error, AssertionError) and is_own_work and case.fences.is_any_overrun():
        mistake = "runs work that writes outside its output"
    elif exceeds_need(case, error, need):
        mistake = "takes more memory than it declares"
    elif own_lines and _is_refusal(case, error, raising_file):
        mistake, line = "makes a call that is refused before any driver sees it", own_lines[-1]
    elif isinstance(error, NameError) and raising_file == file:
        mistake, line = "uses a name that is not defined", own_lines[-1]
    else:
        return ""
    return f"the case at {os.path.basename(file)}:{line} {mistake}"
