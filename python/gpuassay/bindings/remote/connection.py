"""One run of a binding's program: requests to its standard input, and answers from its descriptor 3."""

import atexit
import contextlib
import faulthandler
import io
import json
import os
import resource
import select
import signal
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import Any, NoReturn

from gpuassay.errors import BadProgram, Unsupported

PROTOCOL = 1

Message = dict[str, Any]

_HELLO = {"request": "hello", "protocol": PROTOCOL}
_LONGEST_LINE = 1 << 20
_QUOTED_BYTES = 200
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_TO_EXIT = 10


class ProgramError(RuntimeError):
    """The program answered with an error."""


class _Answers(io.RawIOBase):
    """The pipe of answers. It ends with the program, even if a child of that still holds it."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout is not None
        self._process = process
        self._descriptor = process.stdout.fileno()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            has_ended = self._process.poll() is not None
            if select.select([self._descriptor], [], [], 0 if has_ended else _SECONDS_BETWEEN_LOOKS)[0]:
                return os.readv(self._descriptor, [buffer])
            if has_ended:
                return 0


def _start(program: Path) -> "subprocess.Popen[bytes]":
    # Libraries and drivers print, so the answers get a descriptor of their own. Only a shell can give it a number.
    command = ["/bin/sh", "-c", 'exec "$0" 3>&1 >&2', str(program)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _line_of(message: Message) -> bytes:
    return json.dumps(message, allow_nan=False).encode() + b"\n"


def _parse(line: bytes) -> Message:
    """Raises ValueError with what is wrong."""
    if len(line) > _LONGEST_LINE:
        raise ValueError("sent a line of more than 1 MiB")
    with contextlib.suppress(ValueError, RecursionError):
        message = json.loads(line.decode("utf-8-sig", errors="replace"))
        if isinstance(message, dict):
            return message
    raise ValueError(f"sent {line[:_QUOTED_BYTES]!r}, which is not a JSON object on one line")


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {known.value: known.name for known in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"


def _stop(process: "subprocess.Popen[bytes]") -> int | None:
    """Ends its input, and gives its status. None if it had to be killed."""
    assert process.stdin is not None and process.stdout is not None
    with contextlib.suppress(OSError):
        process.stdin.close()
    try:
        return process.wait(_SECONDS_TO_EXIT)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        return None
    finally:
        process.stdout.close()


def _die_likewise(status: int | None) -> NoReturn:
    """Ends this process as the program ended, so that the supervisor sees what a binding's crash in Python gives."""
    sys.stdout.flush()
    if status is not None and status < 0:
        # Neither this process's stack nor its core would tell anything.
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError, ValueError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status if status is not None and status > 0 else 1)


def introduce(program: Path) -> Message:
    """What the program says of itself, in a run that asks nothing else."""
    process = _start(program)
    assert process.stdin is not None
    # With its input at an end, a program that is no binding does not keep us waiting.
    with contextlib.suppress(OSError), process.stdin:
        process.stdin.write(_line_of(_HELLO))
    line = io.BufferedReader(_Answers(process)).readline(_LONGEST_LINE + 1)
    if line:
        process.kill()
    status = _stop(process)
    if not line and status is not None and status < 0:
        raise ProgramError(f"{program} {_describe_exit(status)} before it answered `hello`")
    if not line:
        ending = "closed that" if status is None else _describe_exit(status)
        raise BadProgram(f"{program} did not answer `hello` on descriptor 3, and {ending}")
    try:
        return _parse(line)
    except ValueError as error:
        raise BadProgram(f"to `hello`, {program} {error}") from None


class Connection:
    """The program runs for as long as this lives. If it dies or breaks the protocol, this process dies too."""

    def __init__(self, program: Path) -> None:
        self._program = program
        self._process = _start(program)
        self._answers = io.BufferedReader(_Answers(self._process))
        self._turn = threading.RLock()
        self._subject = ""
        _endings.append(weakref.finalize(self, _end_run, program, self._process))
        self.ask(_HELLO)

    def ask(self, request: Message, data: Any = None, into: Any = None) -> Message:
        """Sends a request with the bytes of `data`, and fills `into` with those that follow the answer."""
        with self._turn:
            self._subject = " ".join(request[key] for key in ("request", "function") if key in request)
            self._send(request, data)
            answer = self._receive()
            if "error" in answer:
                kinds: dict[str, type[Exception]] = {"unsupported": Unsupported, "memory": MemoryError}
                raise kinds.get(str(answer.get("kind")), ProgramError)(str(answer["error"]))
            if into is not None:
                if answer.get("bytes") != len(into):
                    self.give_up(f"announced {answer.get('bytes')!r} bytes for an array of {len(into)}")
                if self._answers.readinto(into) != len(into):
                    self._report_death()
            return answer

    def give_up(self, breach: str) -> NoReturn:
        """For an answer that breaks the protocol, after which none can be trusted."""
        self._process.kill()
        self._report(breach, None)

    def _send(self, request: Message, data: Any) -> None:
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(_line_of(request if data is None else request | {"bytes": len(data)}))
            self._process.stdin.write(b"" if data is None else data)
            self._process.stdin.flush()
        except BrokenPipeError:
            self._report_death()

    def _receive(self) -> Message:
        line = self._answers.readline(_LONGEST_LINE + 1)
        if not line.endswith(b"\n") and len(line) <= _LONGEST_LINE:
            self._report_death()
        try:
            return _parse(line)
        except ValueError as error:
            self.give_up(str(error))

    def _report_death(self) -> NoReturn:
        status = _stop(self._process)
        self._report("closed its descriptors" if status is None else _describe_exit(status), status)

    def _report(self, event: str, status: int | None) -> NoReturn:
        print(f"asked for `{self._subject}`, {self._program.name} {event}", file=sys.stderr, flush=True)
        _die_likewise(status)


_endings: list[Any] = []
_bad_exits: list[tuple[str, int | None]] = []


def _end_run(program: Path, process: "subprocess.Popen[bytes]") -> None:
    status = _stop(process)
    if status != 0:
        ending = f"did not exit within {_SECONDS_TO_EXIT} s" if status is None else _describe_exit(status)
        _bad_exits.append((f"at the end of its input, {program.name} {ending}", status))


@atexit.register
def _end_all_runs() -> None:
    """A run may end during any later case, so its bad exit is kept until this process's own."""
    for end in _endings:
        end()
    if _bad_exits:
        said, status = _bad_exits[0]
        print(said, file=sys.stderr, flush=True)
        _die_likewise(status)
