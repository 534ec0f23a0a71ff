"""A failure as a script that needs only the library and NumPy. It is handed on only if it is seen to fail alike."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from gpuassay.bindings.protocol import Binding
from gpuassay.harness.case import Case
from gpuassay.reproducers.literals import array_text, number_text
from gpuassay.reproducers.specimen import Claim, Failure
from gpuassay.reproducers.transcriber import Transcriber

MOST_LINES = 40
_MOST_SHOWN = 32
_WRONG = "wrong"


class NoScript(Exception):
    """Its message is the reason."""


def _condition(claim: Claim) -> list[str]:
    """Lines that set `got`, `expected` and `is_right`."""
    if not isinstance(claim.expected, np.ndarray):
        is_number = isinstance(claim.expected, float | complex | np.generic)
        expected = number_text(claim.expected) if is_number else repr(claim.expected)
        return [f"got = {claim.expression}", f"expected = {expected}", "is_right = got == expected"]
    got, wanted = claim.expression, claim.expected
    bound = np.broadcast_to(claim.bound, wanted.shape)
    if wanted.size > _MOST_SHOWN and claim.place is not None:
        part = slice(claim.place, claim.place + 1)
        got, wanted, bound = f"np.ravel({got})[{part.start}:{part.stop}]", wanted.ravel()[part], bound.ravel()[part]
    allowed = np.where(np.isfinite(wanted), bound, 0).astype(float)
    if allowed.any():
        limit = f"{allowed.item():.5g}" if allowed.size == 1 else array_text(allowed)
        is_right = f"np.allclose(got, expected, rtol=0, atol={limit}, equal_nan=True)"
    else:
        is_right = f"np.array_equal(got, expected{', equal_nan=True' * bool(np.isnan(wanted).any())})"
    return [f"got = {got}", f"expected = {array_text(wanted)}", f"is_right = {is_right}"]


def _heading(binding: Binding, failure: Failure) -> str:
    name = " ".join(filter(None, (binding.library()[0], binding.version())))
    ending = "exits with 1" if failure.claim or failure.error else "crashes or hangs"
    said = f"With {name} on {binding.device.name}, this {ending}. It should exit with 0."
    return "# " + "".join(letter if letter.isprintable() and letter not in ":=" else " " for letter in said)


def compose(binding: Binding, failure: Failure) -> str:
    """The text of the script."""
    lines = failure.specimen.lines(failure.claim)
    if failure.claim is not None:
        lines += _condition(failure.claim)
        lines.append(f"print('right' if is_right else '{_WRONG}', '- got', got, 'and expected', expected)")
        lines.append("sys.exit(0 if is_right else 1)")
    try:
        parts = Transcriber(binding).transcribe(ast.parse("\n".join(lines)))
    except Exception as error:
        raise NoScript(f"the adapter's source does not tell how to write it: {error}") from None
    text = (
        "\n\n".join(["\n".join(part) for part in ([_heading(binding, failure), *parts[0]], *parts[1:]) if part]) + "\n"
    )
    if (count := text.count("\n")) > MOST_LINES:
        raise NoScript(f"it would have {count} lines, and {MOST_LINES} are the most")
    return text


def _first_environment() -> dict[bytes, bytes]:
    """The worker's own, before the adapter and the ledger added to it."""
    entries = [entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0") if entry]
    return {name: value for name, _, value in entries}


def write_and_try(case: Case, failure: Failure, file: Path) -> None:
    """Raises NoScript if it cannot be written, or does not fail in the same way."""
    if not case.binding.has_scripts:
        raise NoScript("the library is not one of Python")
    file.write_text(compose(case.binding, failure), "utf-8")
    run = subprocess.run([sys.executable, file], env=_first_environment(), capture_output=True, check=False)
    said, complaint = (os.fsdecode(one).strip() for one in (run.stdout, run.stderr))
    if failure.claim is not None:
        is_alike = run.returncode != 0 and any(line.startswith(_WRONG) for line in said.splitlines())
    elif failure.error:
        is_alike = run.returncode != 0 and failure.error in complaint
    else:
        is_alike = run.returncode != 0 and "Traceback (most recent call last)" not in complaint
    if not is_alike:
        last = complaint.rpartition("\n")[2]
        raise NoScript(f"alone it fails in another way: {last}" if run.returncode else "it passes when it runs alone")
