"""How the harness learns that a user's twin has checked something.

An `assert` that holds leaves no trace, so a twin runs under a trace function until it reaches one.
"""

import ast
import contextlib
import functools
import linecache
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

_PACKAGE = f"{Path(__file__).resolve().parents[1]}{os.sep}"
_LIBRARIES = tuple(
    f"{Path(folder).resolve()}{os.sep}"
    for folder in (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
)
# Those of numpy.testing, torch.testing, unittest and pytest, and gpuassay's own for plain values and errors.
_ASSERTING_PREFIX = "assert"
_ASSERTING_NAMES = frozenset({"raises", "warns", "expect", "expect_error"})


def is_ours(file: str) -> bool:
    """Whether a source file is part of gpuassay."""
    return os.path.realpath(file).startswith(_PACKAGE)


def _last_name(node: ast.AST | None) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return _last_name(statement.exc) != "Unsupported"
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Constant)
    return isinstance(statement, ast.Expr) and _last_name(statement.value) == "fail"


def _find_check(node: ast.AST) -> ast.expr | None:
    """The expression whose evaluation is a check, if this node has one."""
    if isinstance(node, ast.Assert):
        return node.test
    if isinstance(node, ast.If) and any(map(_fails, (*node.body, *node.orelse))):
        return node.test
    if isinstance(node, ast.Try) and any(map(_fails, (*node.body, *node.orelse))):
        return getattr(node.body[0], "value", None)
    name = _last_name(node)
    is_asserting = name.startswith(_ASSERTING_PREFIX) or name in _ASSERTING_NAMES
    return node if isinstance(node, ast.Call) and is_asserting else None


@functools.cache
def _checking_lines(file: str) -> frozenset[int]:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return frozenset()
    checks = filter(None, map(_find_check, ast.walk(tree)))
    return frozenset(line for check in checks for line in range(check.lineno, (check.end_lineno or check.lineno) + 1))


@functools.cache
def _is_library(file: str) -> bool:
    return is_ours(file) or os.path.realpath(file).startswith(_LIBRARIES)


class Checks:
    """What one run of a twin has checked."""

    def __init__(self, file: str, adapter: type) -> None:
        self.has_compared = False
        """With a method of its Case."""
        self.has_asserted = False
        """In any other way."""
        self._file = file
        self._adapters_files = {getattr(sys.modules.get(kind.__module__), "__file__", "") for kind in adapter.__mro__}
        self._is_tracing = False

    def _trace_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        file = frame.f_code.co_filename
        is_users = file == self._file or not (_is_library(file) or file in self._adapters_files)
        return self._trace_line if is_users and _checking_lines(file) else None

    def _trace_line(self, frame: FrameType, event: str, _argument: Any) -> Any:
        if event == "line" and frame.f_lineno in _checking_lines(frame.f_code.co_filename):
            self.has_asserted = True
            self._stop()
        return self._trace_line

    def _start(self) -> None:
        if self._is_tracing and sys.gettrace() is None:
            sys.settrace(self._trace_call)
            threading.settrace(self._trace_call)

    def _stop(self) -> None:
        if sys.gettrace() == self._trace_call:
            sys.settrace(None)
        if threading.gettrace() == self._trace_call:
            threading.settrace(None)

    @contextlib.contextmanager
    def traced(self) -> Iterator[None]:
        """Looks for assertions meanwhile. A debugger or a tool for coverage keeps its own trace function."""
        self._is_tracing = sys.gettrace() is None
        self._start()
        try:
            yield
        finally:
            if sys.gettrace() != self._trace_call and _checking_lines(self._file):
                # Either an assertion ended the tracing, or it is not known which lines ran.
                self.has_asserted = True
            self._is_tracing = False
            self._stop()

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        """Nothing is traced meanwhile, and what was checked before is forgotten: it says nothing of the timed runs."""
        self._stop()
        try:
            yield
        finally:
            self.has_compared = self.has_asserted = False
            self._start()
