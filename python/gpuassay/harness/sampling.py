"""Sampling by the code of the C++ benchmarks, called through ctypes: when to stop, the estimate, and other load."""

import ctypes
import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from time import perf_counter


class _Rule(ctypes.Structure):
    _fields_ = (
        ("fewest_samples", ctypes.c_size_t),
        ("most_samples", ctypes.c_size_t),
        ("shortest_seconds", ctypes.c_double),
        ("longest_seconds", ctypes.c_double),
        ("noise", ctypes.c_double),
    )


@cache
def _library() -> ctypes.PyDLL:
    library = ctypes.PyDLL(str(Path(__file__).parents[1] / "libgpuassay-timing.so"))
    library.gpuassay_is_enough.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_double)
    library.gpuassay_is_enough.restype = ctypes.c_bool
    library.gpuassay_start_load.restype = ctypes.c_void_p
    library.gpuassay_end_load.argtypes = (ctypes.c_void_p,)
    library.gpuassay_end_load.restype = ctypes.c_double
    return library


@dataclass(frozen=True)
class StoppingRule:
    """When to stop sampling."""

    shortest_seconds: float
    longest_seconds: float
    fewest_samples: int = 10
    most_samples: int = 1000
    noise: float = 0.005


def rule_for(purpose: str) -> StoppingRule:
    """The rule for "quick", "full" or "simulator"."""
    rule = _Rule.in_dll(_library(), f"gpuassay_{purpose}_rule")
    return StoppingRule(**{field[0]: getattr(rule, field[0]) for field in _Rule._fields_})


def estimate(samples: Sequence[float]) -> tuple[float, float, float]:
    """The median and its 95% interval, from the order of the samples alone."""
    result = (ctypes.c_double * 3)()
    _library().gpuassay_estimate((ctypes.c_double * len(samples))(*samples), ctypes.c_size_t(len(samples)), result)
    return result[0], result[1], result[2]


def sample_with_conditions(
    rule: StoppingRule, take: Callable[[], float], now: Callable[[], float] = perf_counter
) -> tuple[list[float], dict[str, float]]:
    """Takes samples until the rule is met, and gives them with a measurement's `conditions`."""
    library, limits, samples = _library(), ctypes.byref(_Rule(**asdict(rule))), array("d")
    load = library.gpuassay_start_load()
    try:
        start, spent = now(), 0.0
        while not library.gpuassay_is_enough(limits, *samples.buffer_info(), spent):
            samples.append(take())
            spent = now() - start
    finally:
        other_load = library.gpuassay_end_load(load)
    return list(samples), {} if math.isnan(other_load) else {"other_load": other_load}


def sample(rule: StoppingRule, take: Callable[[], float], now: Callable[[], float] = perf_counter) -> list[float]:
    """The samples alone."""
    return sample_with_conditions(rule, take, now)[0]
