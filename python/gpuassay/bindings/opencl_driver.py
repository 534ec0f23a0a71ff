"""OpenCL's devices under gpuassay's ids, for adapters whose binding cannot list them."""

import ctypes
import re
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

from gpuassay.bindings.protocol import DeviceInfo

_PLATFORM_NAME = 0x0902
_TYPE, _MAX_GROUP_SIZE, _MAX_ALLOCATION, _MEMORY = 0x1000, 0x1004, 0x1010, 0x101F
_CONSTANT_MEMORY, _LOCAL_MEMORY, _NAME, _EXTENSIONS, _UNIFIED_MEMORY = 0x1020, 0x1023, 0x102B, 0x1030, 0x1035
_TYPE_CPU, _TYPE_ALL = 1 << 1, 0xFFFFFFFF


class Position(NamedTuple):
    """Where a device is in the lists of clGetPlatformIDs, and of clGetDeviceIDs with CL_DEVICE_TYPE_ALL."""

    platform: int
    device: int


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libOpenCL.so.1")


def _handles(call: Any, *arguments: Any) -> list[ctypes.c_void_p]:
    """Having nothing to list is an error in OpenCL."""
    count = ctypes.c_uint32()
    if call(*arguments, 0, None, ctypes.byref(count)) != 0:
        return []
    handles = (ctypes.c_void_p * count.value)()
    call(*arguments, count, handles, None)
    return [ctypes.c_void_p(handle) for handle in handles]


def _text(call: Any, handle: ctypes.c_void_p, question: int) -> str:
    size = ctypes.c_size_t()
    call(handle, question, ctypes.c_size_t(0), None, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    call(handle, question, size, text, None)
    return text.value.decode(errors="replace").strip()


def _number(device: ctypes.c_void_p, question: int, kind: Any = ctypes.c_uint64) -> int:
    answer = kind()
    _library().clGetDeviceInfo(device, question, ctypes.c_size_t(ctypes.sizeof(kind)), ctypes.byref(answer), None)
    return int(answer.value)


def driver_name(platform_name: str) -> str:
    """The middle of the ids of a platform's devices."""
    first_word = re.split("[^0-9A-Za-z]", platform_name)[0].lower() or "unnamed"
    return "pocl" if platform_name == "Portable Computing Language" else first_word


def _describe(device_id: str, device: ctypes.c_void_p) -> DeviceInfo:
    is_cpu = bool(_number(device, _TYPE) & _TYPE_CPU)
    return DeviceInfo(
        device_id,
        _text(_library().clGetDeviceInfo, device, _NAME),
        _number(device, _MEMORY),
        _number(device, _MAX_ALLOCATION),
        kind="simulator" if ":oclgrind:" in device_id else "cpu" if is_cpu else "gpu",
        local_memory_bytes=_number(device, _LOCAL_MEMORY),
        shares_host_memory=is_cpu or bool(_number(device, _UNIFIED_MEMORY, ctypes.c_uint32)),
        float64="cl_khr_fp64" in _text(_library().clGetDeviceInfo, device, _EXTENSIONS).split(),
        fills_missing_channels=True,
        max_group_size=_number(device, _MAX_GROUP_SIZE, ctypes.c_size_t),
        constant_memory_bytes=_number(device, _CONSTANT_MEMORY),
    )


@cache
def _found() -> dict[str, tuple[DeviceInfo, Position]]:
    try:
        library = _library()
    except OSError:
        return {}
    found = {}
    counts: Counter[str] = Counter()
    for platform_index, platform in enumerate(_handles(library.clGetPlatformIDs)):
        driver = driver_name(_text(library.clGetPlatformInfo, platform, _PLATFORM_NAME))
        for index, device in enumerate(_handles(library.clGetDeviceIDs, platform, ctypes.c_uint64(_TYPE_ALL))):
            device_id = f"opencl:{driver}:{counts[driver]}"
            found[device_id] = _describe(device_id, device), Position(platform_index, index)
            counts[driver] += 1
    return found


def devices() -> list[DeviceInfo]:
    """The OpenCL devices. There are none if the loader is missing."""
    return [device for device, _ in _found().values()]


def position(device: DeviceInfo) -> Position:
    """How a binding finds one of them."""
    return _found()[device.id][1]
