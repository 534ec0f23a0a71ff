"""The consumer's side of DLPack, with no library between."""

import ctypes
from typing import Any

VERSION = (1, 0)
"""The newest that gpuassay knows. Later minor versions have the same structs."""

CPU = 1
CUDA = 2
CUDA_HOST = 3
CUDA_MANAGED = 13

_READ_ONLY = 1

_is_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor(ctypes.Structure):
    """DLTensor."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def _versioned(capsule: object) -> _Versioned | None:
    if not _is_capsule(capsule, b"dltensor_versioned"):
        return None
    return _Versioned.from_address(_open_capsule(capsule, b"dltensor_versioned"))


def ask(source: Any, stream: int | None) -> object:
    """The source's capsule, with or without a version. Its producer orders `stream` after its own work."""
    try:
        capsule = source.__dlpack__(stream=stream, max_version=VERSION)
    except TypeError:
        # A producer from before version 1 does not know the keyword.
        capsule = source.__dlpack__(stream=stream)
    managed = _versioned(capsule)
    if managed is not None and managed.major != VERSION[0]:
        kind = type(source).__name__
        raise BufferError(f"a {kind} gave DLPack {managed.major}.{managed.minor} when asked for version {VERSION[0]}")
    return capsule


def is_read_only(capsule: object) -> bool:
    """Only a capsule with a version can say so."""
    managed = _versioned(capsule)
    return managed is not None and bool(managed.flags & _READ_ONLY)


def tensor_in(capsule: object) -> Tensor:
    """It is valid while the capsule lives."""
    managed = _versioned(capsule)
    tensor: Tensor = Tensor.from_address(_open_capsule(capsule, b"dltensor")) if managed is None else managed.tensor
    return tensor
