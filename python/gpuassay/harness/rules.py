"""The rules of the C++ harness on sizes and memory. harness/worker/rules/sizing.hpp says what each gives."""

import sys
from ctypes import POINTER, Structure, c_bool, c_char_p, c_int64, c_size_t

from gpuassay.harness.library import function

UNLIMITED = c_size_t(-1).value


class Limits(Structure):
    """What a device and the run's plan allow."""

    _fields_ = (
        ("memory_bytes", c_size_t),
        ("max_allocation_bytes", c_size_t),
        ("max_group_size", c_size_t),
        ("budget_bytes", c_size_t),
        ("free_bytes", c_size_t),
        ("shares_host_memory", c_bool),
        ("is_simulator", c_bool),
        ("is_full_tier", c_bool),
    )


class _SizedCase(Structure):
    _fields_ = (
        ("declared_bytes", c_size_t),
        ("listed_bytes", c_size_t),
        ("size", c_int64),
        ("largest_listed_size", c_int64),
    )


_LIMITS = POINTER(Limits)


def as_bytes(count: int | None) -> int:
    """None is no limit. ctypes would wrap a number that is too large around to a small one."""
    return UNLIMITED if count is None else min(int(count), UNLIMITED)


def _as_size(count: int) -> int:
    return min(count, sys.maxsize)


def available_host_bytes() -> int:
    """The least that the kernel, the process's control groups and its address-space limit allow."""
    return int(function("available_host_bytes", c_size_t)())


def scale(limits: Limits, count: int) -> int:
    """A size that the device can get through."""
    return int(function("scale", c_int64, _LIMITS, c_int64)(limits, _as_size(count)))


def allowance_beside(array_bytes: int) -> int:
    """What a case has beside its arrays of this many bytes each."""
    return int(function("allowance_beside", c_size_t, c_size_t)(as_bytes(array_bytes)))


def choose_need(limits: Limits, declared_bytes: int, listed_bytes: int, size: int, largest_listed_size: int) -> int:
    """The device memory that a case with a size is held to."""
    sized = _SizedCase(as_bytes(declared_bytes), as_bytes(listed_bytes), _as_size(size), _as_size(largest_listed_size))
    return int(function("choose_need", c_size_t, _LIMITS, POINTER(_SizedCase))(limits, sized))


def find_shortage(limits: Limits, need: int, largest_allocation: int) -> str:
    """Why the need cannot be met. Empty if it can."""
    find = function("find_shortage", c_char_p, _LIMITS, c_size_t, c_size_t)
    return str(find(limits, as_bytes(need), as_bytes(largest_allocation)), "utf-8")


def probe_limit(limits: Limits) -> int:
    """The most memory that a case may probe."""
    return int(function("probe_limit", c_size_t, _LIMITS)(limits))


def limited_by(limits: Limits, reported_bytes: int, tried_bytes: int, usable_bytes: int) -> str:
    """What kept a probe from using more."""
    explain = function("limited_by", c_char_p, _LIMITS, c_size_t, c_size_t, c_size_t)
    return str(explain(limits, *map(as_bytes, (reported_bytes, tried_bytes, usable_bytes))), "utf-8")


def describe_leak(leaked_bytes: int) -> str:
    """The message of a case that left memory alive."""
    return str(function("describe_leak", c_char_p, c_size_t)(leaked_bytes), "utf-8")


def describe_note(message: str) -> str:
    """The message of a failure that breaks no promise."""
    return str(function("note_opening", c_char_p)(), "utf-8") + message
