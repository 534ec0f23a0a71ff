"""Which of the CUDA toolkit's libraries a binding really loads."""

import contextlib
import ctypes
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gpuassay.bindings import Binding
from gpuassay.errors import Unsupported

RUNTIME = "CUDA runtime"


def _version_of_nvrtc(library: ctypes.CDLL) -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def _version_of_runtime(library: ctypes.CDLL) -> str:
    version = ctypes.c_int()
    library.cudaRuntimeGetVersion(ctypes.byref(version))
    return f"{version.value // 1000}.{version.value % 1000 // 10}"


def libraries(binding: Binding) -> Iterator[tuple[str, str, str]]:
    """The name, version and file of each. They are loaded on first use, so the binding does some work first."""
    array = binding.upload(np.ones(4, np.float32))
    with contextlib.suppress(Unsupported):
        binding.calculate("add", array, array)
    with contextlib.suppress(Unsupported):
        binding.build("")
    binding.finish()
    files = sorted({line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()})
    for name, stem, ask in (("NVRTC", "libnvrtc", _version_of_nvrtc), (RUNTIME, "libcudart", _version_of_runtime)):
        # A wheel's own copy may have a hash in its name.
        for file in files:
            if Path(file).name.startswith((stem + ".", stem + "-")) and "builtins" not in Path(file).name:
                yield name, ask(ctypes.CDLL(file)), file
    if version := binding.linked_runtime():
        yield RUNTIME, version, "linked into the binding"
