"""The memory ledger of `gpuassay watch`, from inside a Python process.

It counts the device memory that any binding takes from OpenCL or CUDA, and needs no compiled Python module::

    from gpuassay import watch

    ledger = watch.start()  # before the process's first OpenCL or CUDA call
    ledger.set_budget(256 << 20)
    ledger.mark()
    ...
    print(ledger.figures().peak_bytes)
"""

import ctypes
import functools
import operator
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gpuassay.apis import APIS, CHOICES
from gpuassay.installation import libexec_folders

__all__ = ["Figures", "Ledger", "Unavailable", "start"]


class Unavailable(RuntimeError):
    """The ledger's libraries are not installed, or cannot be used."""


class Figures(NamedTuple):
    """Of this process, and of those that it has started since `start`."""

    live_bytes: int
    """What the driver holds, which includes what was released while queued commands use it, and idle pools."""
    peak_bytes: int
    """The most that was live at once since the last mark."""
    leftover_bytes: int
    """What was allocated since the last mark, and has not been released."""
    allocations: int
    failed_allocations: int


def _library(folder: Path, name: str) -> Path:
    return folder / f"libgpuassay-watch-{name}.so"


def _folders() -> Iterator[Path]:
    if named := os.environ.get("GPUASSAY_WATCH_HOOKS"):
        yield Path(named)
    else:
        yield from libexec_folders()


def _loaded_opencl_loaders() -> set[Path]:
    lines = Path("/proc/self/maps").read_bytes().splitlines()
    return {Path(os.fsdecode(line[line.index(b"/") :])) for line in lines if b"/libOpenCL" in line}


class Ledger:
    """This process's account in the ledger. `start` gives it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self._calls = ctypes.CDLL(str(_library(folder, "ledger")))
        except OSError as error:
            raise Unavailable(f"the memory ledger cannot be loaded: {error}") from error
        self._calls.gpuassay_watch_hook_problem.restype = ctypes.c_char_p
        text = ctypes.create_string_buffer(512)
        account = self._calls.gpuassay_watch_start(text, ctypes.c_size_t(len(text)))
        if account < 0:
            raise Unavailable(f"the memory ledger cannot be opened: {os.fsdecode(text.value)}")

        os.environ["GPUASSAY_WATCH_LEDGER"] = os.fsdecode(text.value)
        os.environ["GPUASSAY_WATCH_ACCOUNT"] = str(account)
        os.environ["GPUASSAY_WATCH_HOOKS"] = str(folder)
        layer = _library(folder, "opencl")
        others = [path for path in os.environ.get("OPENCL_LAYERS", "").split(":") if Path(path).name != layer.name]
        os.environ["OPENCL_LAYERS"] = ":".join([*filter(None, others), str(layer)])
        os.environ["GPUASSAY_WATCH_LAYERS"] = os.environ["OPENCL_LAYERS"]
        if _library(folder, "cuda").exists():
            os.environ["CUDA_INJECTION64_PATH"] = str(_library(folder, "cuda"))

    def why_not_hooked(self, api: str) -> str | None:
        """None if the ledger sees this API ("opencl" or "cuda"), or else why not. Ask once a device is open."""
        if api not in APIS:
            raise ValueError(f"the API is {CHOICES}, not {api!r}")
        problem: bytes | None = self._calls.gpuassay_watch_hook_problem(ctypes.c_size_t(APIS[api].hook))
        if problem is None:
            return None
        if problem:
            return os.fsdecode(problem)
        if not _library(self._folder, api).exists():
            return f"the hook {_library(self._folder, api)} is missing"
        for loader in _loaded_opencl_loaders() if api == "opencl" else ():
            if loader.exists() and b"OPENCL_LAYERS" not in loader.read_bytes():
                return f"the OpenCL loader {loader} has no support for layers; name ocl-icd's in LD_PRELOAD"
        return "this process has not called the API yet, or first called it before the ledger was started"

    def set_budget(self, budget: int | None) -> None:
        """Makes devices look this small, and refuses memory beyond it with the API's own error. None lifts it."""
        if budget is not None and not 0 < operator.index(budget) < 1 << 63:
            raise ValueError(f"a budget is a number of bytes above 0, or None, not {budget!r}")
        self._calls.gpuassay_watch_set_budget(ctypes.c_uint64(operator.index(budget or 0)))

    def mark(self) -> int:
        """Restarts the peak from what is live, and the leftovers and counts from 0. Gives the mark's number."""
        return int(self._calls.gpuassay_watch_mark())

    def figures(self) -> Figures:
        """The figures since the last mark."""
        numbers = (ctypes.c_uint64 * len(Figures._fields))()
        self._calls.gpuassay_watch_figures(numbers)
        return Figures(*numbers)


@functools.cache
def start() -> Ledger:
    """Turns the hooks on for this process and its children. Later calls give the same ledger.

    Loaders look for hooks once, at a process's first call, so call this before that. Under `gpuassay watch` it joins
    the ledger that is there.
    """
    for folder in _folders():
        if os.path.exists(_library(folder, "ledger")):
            return Ledger(folder)
    raise Unavailable(
        "the memory ledger is not installed: no libexec/gpuassay/libgpuassay-watch-ledger.so was found; "
        "GPUASSAY_WATCH_HOOKS can name its folder"
    )
