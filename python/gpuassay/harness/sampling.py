"""Sampling by the code of the C++ benchmarks, called through ctypes: when to stop, the estimate, and other load."""

import math
from array import array
from collections.abc import Callable, Sequence
from ctypes import Structure, byref, c_bool, c_double, c_size_t, c_void_p
from dataclasses import asdict, dataclass
from time import perf_counter

from gpuassay.harness.library import function, library


class _Rule(Structure):
    _fields_ = (
        ("fewest_samples", c_size_t),
        ("most_samples", c_size_t),
        ("shortest_seconds", c_double),
        ("longest_seconds", c_double),
        ("noise", c_double),
    )


@dataclass(frozen=True)
class StoppingRule:
    """When to stop sampling."""

    shortest_seconds: float
    longest_seconds: float
    fewest_samples: int = 10
    most_samples: int = 1000
    noise: float = 0.005


def _from_c(rule: _Rule) -> StoppingRule:
    return StoppingRule(**{field[0]: getattr(rule, field[0]) for field in _Rule._fields_})


def rule_for(purpose: str) -> StoppingRule:
    """The rule for "quick", "full" or "simulator"."""
    return _from_c(_Rule.in_dll(library(), f"gpuassay_{purpose}_rule"))


def turn_rule(seconds: float) -> StoppingRule:
    """The rule for one turn of this length."""
    rule = _Rule()
    function("turn_rule", None, c_double, c_void_p)(seconds, byref(rule))
    return _from_c(rule)


def estimate(samples: Sequence[float]) -> tuple[float, float, float]:
    """The median and its 95% interval, from the order of the samples alone."""
    result = (c_double * 3)()
    fill = function("estimate", None, c_void_p, c_size_t, c_void_p)
    fill((c_double * len(samples))(*samples), len(samples), result)
    return result[0], result[1], result[2]


def sample(
    rule: StoppingRule, take: Callable[[], float], now: Callable[[], float] = perf_counter
) -> tuple[list[float], dict[str, float]]:
    """Takes samples until the rule is met, and gives them with a measurement's `conditions`."""
    is_enough = function("is_enough", c_bool, c_void_p, c_void_p, c_size_t, c_double)
    limits, samples = byref(_Rule(**asdict(rule))), array("d")
    load = function("start_load", c_void_p)()
    try:
        start, spent = now(), 0.0
        while not is_enough(limits, *samples.buffer_info(), spent):
            samples.append(take())
            spent = now() - start
    finally:
        other_load = function("end_load", c_double, c_void_p)(load)
    return list(samples), {} if math.isnan(other_load) else {"other_load": other_load}
