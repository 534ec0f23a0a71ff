"""What the compiled module needs of NumPy. It is done from Python, so that one build serves NumPy 1 and 2."""

import contextlib
import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuassay import dlpack
from gpuassay.errors import ArgumentError
from gpuassay.structs import fields_of, name_of, with_c_layout

Description = str | tuple[str, list[tuple[str, "Description", int]]]

_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9

_structs_by_declaration: dict[str, np.dtype[Any]] = {}


def _as_dtype(value: Any) -> np.dtype[Any]:
    if value is None:
        raise ArgumentError("None is not a dtype")
    try:
        dtype: np.dtype[Any] = np.dtype(value)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{value!r} is not a dtype: {error}") from None
    return dtype


def describe(value: Any) -> Description:
    """A number type's name, or a struct's name and fields."""
    dtype = _as_dtype(value)
    if dtype.names is None:
        return dtype.name
    return name_of(dtype), [(name, describe(element), count) for name, element, count in fields_of(dtype)]


def remember(declaration: str, value: Any) -> None:
    """Notes the dtype that a struct came from. Kernels see fields as flat, so one declaration has one set of shapes."""
    dtype = with_c_layout(_as_dtype(value))
    known = _structs_by_declaration.setdefault(declaration, dtype)
    if known != dtype:
        raise ArgumentError(f"the struct {name_of(dtype)} is in use as {known}; give {dtype} another name")


def recall(name_or_declaration: str) -> np.dtype[Any]:
    """The NumPy dtype of a number type, or of a struct that was remembered."""
    known = _structs_by_declaration.get(name_or_declaration)
    return np.dtype(name_or_declaration) if known is None else known


def convert(host: Any, dtype: Any) -> NDArray[Any]:
    """Host data as a NumPy array whose items a device can take."""
    if hasattr(type(host), "__cuda_array_interface__") and not hasattr(host, "context"):
        kind = type(host).__name__
        raise ArgumentError(f"a {kind} is not host data; view a CUDA array with ctx.from_dlpack(...)")
    try:
        # NumPy would read bytes as one string.
        array = np.asarray(memoryview(host) if isinstance(host, bytes) else host, dtype=dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"cannot read a {type(host).__name__} as an array of numbers: {error}") from None
    if array.dtype.kind not in "biufV" or array.dtype.hasobject:
        raise ArgumentError(
            f"cannot put a {type(host).__name__} of {array.dtype} on a device, which takes bools, integers, "
            "floats of up to 64 bits, and structs of those"
        )
    return array.astype(with_c_layout(array.dtype), copy=False)


def spread(host: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Host data converted and broadcast, as an assignment in NumPy does."""
    array = convert(host, dtype)
    while array.ndim > len(shape) and array.shape[0] == 1:
        array = array[0, ...]
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ArgumentError(f"shape {array.shape} cannot be broadcast to {shape}") from None


def room_for(shape: tuple[int, ...], dtype: np.dtype[Any], out: Any) -> NDArray[Any]:
    """Where a download goes."""
    if out is None:
        return np.empty(shape, dtype)
    if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype != dtype:
        raise ArgumentError(f"out must be a NumPy array of {dtype} with shape {shape}")
    return out


def literal(number: Any) -> str:
    """A number as source text for both APIs."""
    if not isinstance(number, float | np.floating):
        whole = int(number)
        # C has no literal for the lowest int64, only the negation of a number that is too large.
        return f"({whole + 1}L - 1)" if whole == -(2**63) else f"{whole}UL" if whole >= 2**63 else str(whole)
    if math.isfinite(number):
        return repr(float(number))
    return "(0.0f / 0.0f)" if math.isnan(number) else f"({math.copysign(1, number)}f / 0.0f)"


def ask_for_dlpack(source: Any, ordinal: int, stream: int) -> object:
    """The capsule of an array that must be on this CUDA device. Its producer orders `stream` after its own work."""
    kind = type(source).__name__
    if not hasattr(source, "__dlpack_device__"):
        raise ArgumentError(f"a {kind} does not speak DLPack")
    place, index = source.__dlpack_device__()
    if place not in (dlpack.CUDA, dlpack.CUDA_MANAGED):
        raise ArgumentError(f"this {kind} is not in CUDA memory; upload host data with ctx.array(...)")
    if place == dlpack.CUDA and index != ordinal:
        raise ArgumentError(f"this {kind} is on cuda:{index}, and the context is on cuda:{ordinal}")
    capsule = dlpack.ask(source, stream)
    if not dlpack.is_read_only(capsule):
        return capsule
    # An Array can be written to. A producer that permits that all the same gives a capsule without a version.
    with contextlib.suppress(BufferError, TypeError):
        capsule = source.__dlpack__(stream=stream)
    if dlpack.is_read_only(capsule):
        raise ArgumentError(f"this {kind} is read-only; copy it first")
    return capsule


def _ordinal_of(address: int) -> int | None:
    ordinal = ctypes.c_int()
    ask = ctypes.CDLL("libcuda.so.1").cuPointerGetAttribute
    failed = ask(ctypes.byref(ordinal), _POINTER_ATTRIBUTE_DEVICE_ORDINAL, ctypes.c_uint64(address))
    return None if failed else ordinal.value


def read_cuda_array_interface(source: Any, ordinal: int) -> tuple[int, np.dtype[Any], Any, Any, int | None]:
    """The address, dtype, shape, strides and stream of an array that must be on this CUDA device."""
    kind = type(source).__name__
    interface = getattr(source, "__cuda_array_interface__", None)
    if interface is None:
        raise ArgumentError(f"a {kind} has no __cuda_array_interface__")
    address, read_only = interface["data"]
    dtype = _as_dtype(interface["typestr"])
    if read_only or interface.get("mask") is not None or not dtype.isnative:
        raise ArgumentError(f"this {kind} is read-only, masked or byte-swapped; copy it first")
    # The interface does not say which device the address is on, and a wrong one would fault the context.
    if address and _ordinal_of(address) != ordinal:
        raise ArgumentError(f"the memory of this {kind} is not on cuda:{ordinal}")
    return address, dtype, interface["shape"], interface.get("strides"), interface.get("stream")
