"""The library with the rules of the C++ harness. It links neither the runtime nor Python, so any interpreter has it."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any


@cache
def library() -> ctypes.PyDLL:
    """It is loaded on first use."""
    return ctypes.PyDLL(str(Path(__file__).parents[1] / "libgpuassay-rules.so"))


@cache
def function(name: str, result: Any, *parameters: Any) -> Any:
    """The function `gpuassay_NAME` of a c_interface.cpp, with these types of ctypes."""
    return ctypes.PYFUNCTYPE(result, *parameters)((f"gpuassay_{name}", library()))
