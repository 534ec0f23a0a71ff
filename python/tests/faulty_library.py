"""A library of arrays on NumPy. The variable BUGS names the bugs that it has."""

import functools
import os
import signal
import subprocess
import sys

import numpy as np

__version__ = "1.2.3"
BUGS = os.environ.get("BUGS", "").split()


class Queue:
    """Nothing can import one, so a reproducer has to make its own."""

    def __init__(self, name):
        self.name = name


class Array(np.ndarray):
    def __pow__(self, other):
        result = super().__pow__(other)
        if "power" in BUGS and result.dtype.kind == "i":
            result[result == 81] = 80
        if "nan" in BUGS and result.dtype.kind == "f":
            result[(np.asarray(self) < 0) & np.isinf(other)] = np.nan
        return result

    def __iadd__(self, other):
        if "alias" in BUGS and self.base is not None and self.base.base is None and not self.flags.forc:
            return self + other
        return super().__iadd__(other)

    def fill(self, value):
        np.ndarray.fill(self[:-1] if "fill" in BUGS else self, value)

    def get(self):
        return np.array(self)


def put(queue, host):
    assert queue.name.endswith(":0")
    return host.view(Array).copy()


def floor(a):
    if "crash" in BUGS and (a < -2).any():
        os.kill(os.getpid(), signal.SIGSEGV)
    return np.floor(a)


def ceil(a):
    if "error" in BUGS and a.size > 4:
        raise OverflowError(f"{a.size} elements are too many")
    return np.ceil(a)


def total(a, **more):
    return np.sum(a.reshape(-1)[:1024] if "tail" in BUGS and not more else a, **more)


_is_compiled = False
_made_by = {}


@functools.cache
def _is_miscompiled():
    """Stands for a kernel of its own, which the driver may get wrong."""
    program = os.environ.get("DRIVER_PROGRAM")
    return bool(program) and subprocess.run([sys.executable, program], capture_output=True).returncode != 0


def _noting(name):
    def function(*arguments, **keywords):
        fused = [_made_by.get(id(one), (None, ""))[1] for one in arguments] if _is_compiled else []
        is_wrong = "minimum" in fused and ("fusion" in BUGS or _is_miscompiled())
        result = getattr(np, "minimum" if is_wrong else name)(*arguments, **keywords)
        _made_by[id(result)] = (result, name) if _is_compiled else (None, "")
        return result

    return function


maximum, minimum = _noting("maximum"), _noting("minimum")


def jit(function):
    """With the bug "fusion", the maximum of a minimum is a minimum."""

    def compiled(*arguments):
        global _is_compiled
        _is_compiled = True
        try:
            return function(*arguments)
        finally:
            _is_compiled = False
            _made_by.clear()

    return compiled
