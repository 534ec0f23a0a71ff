"""The few calls of the CUDA driver that adapters and `interop` make beside a binding."""

import ctypes
from functools import cache
from typing import Any

from gpuassay.bindings.protocol import DeviceInfo
from gpuassay.errors import DriverError

_INTEGRATED = 18
_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: Any) -> None:
    """Python's integers are passed as 64 bits."""
    status = getattr(_library(), name)(*(ctypes.c_int64(one) if isinstance(one, int) else one for one in arguments))
    if status != 0:
        raise DriverError(f"{name} gave the status {status}")


def ask(name: str, *arguments: Any) -> int:
    """The number or handle that a call writes through its first parameter."""
    answer = ctypes.c_uint64()
    call(name, ctypes.byref(answer), *arguments)
    return answer.value


def ordinal(device: DeviceInfo) -> int:
    """The number in a device's id."""
    return int(device.id.rpartition(":")[2])


def _describe(index: int) -> DeviceInfo:
    name = ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), index)
    memory_bytes = ask("cuDeviceTotalMem_v2", index)
    return DeviceInfo(
        f"cuda:{index}",
        name.value.decode(errors="replace"),
        memory_bytes,
        memory_bytes,
        local_memory_bytes=ask("cuDeviceGetAttribute", _MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, index),
        shares_host_memory=bool(ask("cuDeviceGetAttribute", _INTEGRATED, index)),
        exact_division=True,
        filter_weight_bits=8,
    )


def devices() -> list[DeviceInfo]:
    """The CUDA devices. There are none if the driver is missing or does not start."""
    try:
        call("cuInit", 0)
    except (OSError, DriverError):
        return []
    return [_describe(index) for index in range(ask("cuDeviceGetCount"))]


def delay(stream: int, seconds: float) -> None:
    """The stream sleeps in C, where it needs no lock of Python's."""
    call("cuLaunchHostFunc", stream, ctypes.CDLL(None).usleep, int(seconds * 1e6))
