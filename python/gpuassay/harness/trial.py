"""Running one twin on one device: the same in a worker and under pytest."""

import contextlib
import gc
import time
import traceback
from dataclasses import dataclass, field
from typing import Any

from gpuassay.errors import Error, NoRoom, Unsupported
from gpuassay.harness import rules
from gpuassay.harness.case import Case
from gpuassay.harness.catalogue import Instance
from gpuassay.harness.expect import GUARD_BYTES
from gpuassay.harness.grid import Parameters
from gpuassay.harness.mistakes import Omission, exceeds_need, find_mistake, find_omission, is_raised_by_twin
from gpuassay.harness.session import DeviceSession
from gpuassay.harness.timing import Benchmark
from gpuassay.reproducers.recording import run_recorded
from gpuassay.sizes import format_bytes


@dataclass
class Result:
    """The fields of a worker's result record."""

    name: str
    status: str = "pass"
    symptom: str = "none"
    message: str = ""
    seconds: float = 0
    peak_bytes: int = 0
    leaked_bytes: int = 0
    digest: str = ""
    call: str = ""
    driver_status: str = ""
    exception: str = ""
    obstacle: str = "none"
    largest_error: float = 0
    program: str = ""
    misses: list[dict[str, Any]] = field(default_factory=list)
    note: str = ""


@dataclass
class TrialResult:
    """A result, with its measurements and headroom, and the traceback of its failure."""

    result: Result
    figures: list[dict[str, Any]] = field(default_factory=list)
    traceback: str = ""
    error: Exception | None = None

    def end(self, status: str, message: str, symptom: str = "none") -> None:
        """The first failure stands."""
        if self.result.status != "fail":
            self.result.status, self.result.message, self.result.symptom = status, message, symptom


def _choose_parameters(session: DeviceSession, listed: Parameters) -> Parameters:
    if "n" not in listed:
        return listed
    return Parameters(listed, n=str(session.plan.size or session.scaled(int(listed["n"]))))


def _choose_need(session: DeviceSession, instance: Instance, parameters: Parameters) -> int:
    grid = instance.definition.grid
    declared = grid.bytes_for(parameters)
    if "n" not in parameters:
        return declared
    listed_bytes = grid.bytes_for(instance.parameters)
    largest_listed_size = max(int(other.get("n", 1)) for other, _ in grid.instances())
    return rules.choose_need(session.limits, declared, listed_bytes, int(parameters["n"]), largest_listed_size)


def _largest_allocation(parameters: Parameters) -> int:
    return parameters.array_bytes() + 2 * GUARD_BYTES if "n" in parameters else 0


def _run_and_review(case: Case) -> str:
    """Gives what one of gpuassay's own twins has left unchecked. For a user's, that is an error."""
    definition = case.instance.definition
    with case.checks.traced() if definition.is_users else contextlib.nullcontext():
        if case.session.plan.candidate and not definition.grid.is_reducible:
            run_recorded(case, definition.body)
        else:
            definition.body(case)
    if case.checks.has_asserted:
        case.fences.note_comparison()
    omission = find_omission(case, case.fences.finish())
    if omission and definition.is_users:
        raise Omission(omission)
    return omission


def _run_body(session: DeviceSession, instance: Instance, outcome: TrialResult) -> None:
    definition = instance.definition
    if not session.plan.device.startswith(definition.grid.api):
        raise Unsupported(f"it is only for {definition.grid.api} devices")
    parameters = _choose_parameters(session, instance.parameters)
    need = _choose_need(session, instance, parameters)
    if shortage := rules.find_shortage(session.limits, need, _largest_allocation(parameters)):
        outcome.end("no-room", shortage)
        return
    session.start(None if definition.grid.whole_device else need)
    case = (Benchmark if definition.is_benchmark else Case)(session, instance, parameters)
    was_collecting = gc.isenabled()
    # gpuassay's own binding promises to fit a need by reference counts alone.
    if session.is_own:
        gc.disable()
    try:
        omission = _run_and_review(case)
    except Exception as error:
        if definition.is_users:
            outcome.result.program = find_mistake(case, error, need)
        if exceeds_need(case, error, need):
            said = str(error).replace("the budget", "that need")
            declared = f"the {format_bytes(need)} that its grid declares with needs()"
            error.args = (f"the case takes more than {declared}: {said}",)
        raise
    finally:
        case.fences.close()
        if was_collecting:
            gc.enable()
    outcome.figures = case.figures
    outcome.result.digest = case.digest.text() if case.digest is not None else ""
    notes = [f"ran with n = {parameters['n']}"] if parameters != instance.parameters else []
    outcome.result.note = omission and f"warning: {omission}"
    notes += filter(None, [outcome.result.note, *case.remarks])
    if case.shortfall:
        outcome.result.note = case.shortfall
        notes.insert(0, rules.describe_note(case.shortfall))
    if not definition.is_benchmark and (reason := session.why_not_counted()):
        notes.append(f"its memory was neither counted nor held to a budget: {reason}")
    outcome.result.message = "; ".join(notes)


def _account_for_memory(session: DeviceSession, instance: Instance, outcome: TrialResult) -> None:
    outcome.result.peak_bytes, left = session.settle()
    if instance.definition.grid.may_keep_memory and not session.is_own:
        return
    # Other bindings keep workspaces and pools from their first use on. What they leak, they leak each time.
    if left > 0 and not session.is_own and outcome.result.status != "fail" and not instance.definition.grid.own_process:
        with contextlib.suppress(Unsupported):
            _run_body(session, instance, TrialResult(Result(instance.name)))
        left = session.settle()[1]
    if left > 0 and not instance.definition.grid.own_process:
        outcome.result.leaked_bytes = left
        outcome.end("fail", rules.describe_leak(left), "leak")


def _judge(session: DeviceSession, error: Exception, outcome: TrialResult) -> None:
    binding = session.open_binding
    # Diagnosis knows a missing package by this type, and bindings reword that error.
    cause = error.__cause__ or error.__context__
    kind = cause if isinstance(error, ImportError) and isinstance(cause, ModuleNotFoundError) else error
    message = f"{type(kind).__name__}: {error}"
    if isinstance(error, Unsupported):
        outcome.end("no-room" if isinstance(error, NoRoom) else "unsupported", str(error))
    elif binding is not None and not outcome.result.program and binding.declines(error):
        outcome.end("unsupported", message)
    elif binding is not None and not session.is_own and session.plan.memory_budget and binding.is_out_of_memory(error):
        budget = format_bytes(session.plan.memory_budget)
        outcome.end("no-room", f"through this binding it needs more than the budget of {budget}: {message}")
    else:
        outcome.traceback += traceback.format_exc()
        # An `assert` inside a binding is that binding's error, and not a comparison that failed.
        is_mismatch = isinstance(error, AssertionError) and is_raised_by_twin(error)
        if outcome.result.status != "fail":
            outcome.result.misses = getattr(error, "misses", [])
            outcome.result.largest_error = getattr(error, "largest_error", 0)
        if not is_mismatch and outcome.result.status != "fail":
            outcome.result.exception = type(kind).__name__
            if isinstance(error, Error):
                outcome.result.call, outcome.result.driver_status = error.call, error.status
            outcome.result.obstacle = _find_obstacle(session, error)
        is_plain = is_mismatch or isinstance(error, Omission)
        outcome.end("fail", str(error) or message if is_plain else message, "wrong-data" if is_mismatch else "error")


def _find_obstacle(session: DeviceSession, error: Exception) -> str:
    # The supervisor tells from the call and status of gpuassay's own errors.
    if isinstance(error, Error):
        return "none"
    # These are mistakes in code, whoever raises them.
    mistakes = (AssertionError, AttributeError, ImportError, LookupError, NameError, TypeError, ValueError)
    if isinstance(error, mistakes) or "INVALID_BUFFER_SIZE" in str(error):
        return "none"
    if session.is_opening:
        return "no-device"
    return "no-memory" if session.open_binding and session.open_binding.is_out_of_memory(error) else "none"


def run_trial(session: DeviceSession, instance: Instance, keeps_error: bool = False) -> TrialResult:
    """Runs an instance within its declared memory, and turns whatever happens into a result.

    With `keeps_error` the outcome has a failure's error, for a debugger. Its frames keep device memory alive.
    """
    start = time.perf_counter()
    outcome = TrialResult(Result(instance.name))
    for step in (_run_body, _account_for_memory):
        try:
            step(session, instance, outcome)
        except Exception as error:
            _judge(session, error, outcome)
            if keeps_error and outcome.result.status == "fail":
                outcome.error = outcome.error or error
    grid = instance.definition.grid
    is_sound = grid.keeps_context and outcome.result.symptom == "wrong-data"
    if (outcome.result.status == "fail" and not is_sound) or grid.own_process:
        session.reset()
    outcome.result.seconds = time.perf_counter() - start
    return outcome
