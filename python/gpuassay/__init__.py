"""gpuassay: a small GPU core on OpenCL and CUDA, and the Python side of its test harness.

Nothing compiled is loaded until it is used, so the pytest plugin costs other suites nothing, and the twins run in
an interpreter that has another binding but not this one.
"""

import importlib
import os
from typing import TYPE_CHECKING

from gpuassay._version import __version__ as __version__
from gpuassay.errors import (
    ArgumentError,
    BuildError,
    CannotShare,
    DeviceLost,
    DriverError,
    Error,
    OutOfMemory,
    OutOfRange,
    Unsupported,
)

__all__ = [  # noqa: F405
    "ArgumentError",
    "Array",
    "Buffer",
    "BuildError",
    "CannotShare",
    "Context",
    "Device",
    "DeviceLost",
    "DriverError",
    "Error",
    "Event",
    "Hold",
    "Kernel",
    "LocalMemory",
    "MemoryUse",
    "OutOfMemory",
    "OutOfRange",
    "PinnedMemory",
    "PreparedLaunch",
    "Program",
    "Queue",
    "Texture",
    "Unsupported",
    "add",
    "device_problems",
    "devices",
    "divide",
    "elementwise",
    "exclusive_scan",
    "inclusive_scan",
    "multiply",
    "reduce",
    "scan_paths",
    "scan_tile_size",
    "struct",
    "subtract",
]

if TYPE_CHECKING:
    from gpuassay._runtime import *  # noqa: F403
    from gpuassay.structs import struct
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'gpuassay' has no attribute {name!r}")
        try:
            module = importlib.import_module("gpuassay.structs" if name == "struct" else "gpuassay._runtime")
        except ModuleNotFoundError as error:
            if error.name != "gpuassay._runtime":
                raise
            advice = "build gpuassay for it with `pip install`, which needs Boost.Python for that version"
            message = f"{os.path.dirname(__file__)} has no compiled module for this Python; {advice}"
            raise ModuleNotFoundError(message, name=error.name) from None
        globals()[name] = getattr(module, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
