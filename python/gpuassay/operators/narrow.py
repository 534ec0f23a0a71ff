"""The floats that are narrower than NumPy's. Their values travel as float32, and the binding converts them."""

from dataclasses import dataclass

import numpy as np

from gpuassay.bindings.protocol import Host

_BASIC = """add/arrays subtract/arrays multiply/arrays divide/arrays negate abs/plain equal/arrays less/arrays
    greater_equal/arrays m??imum/plain where/plain max/plain min/plain sort upload copy/plain concat/plain"""
_FURTHER = """add/scalar multiply/scalar isnan isinf clip sign square floor ceil trunc rint exp expm1 log log1p sin cos
    tan tanh sqrt erf atan atan2/plain reciprocal argm??/plain sum/plain sum/axis cumulative_sum/plain matmul/plain"""

MOST_ULPS = 4
"""Takes the place of a row's limit, which would let any result pass."""


@dataclass(frozen=True)
class Format:
    """Its bits after the point, the exponent of its least normal number, and the rows that are tried in it."""

    fraction_bits: int
    least_exponent: int
    rows: str

    @property
    def eps(self) -> float:
        """The step above 1."""
        return 2.0**-self.fraction_bits

    @property
    def tiny(self) -> float:
        """The least normal number."""
        return 2.0**self.least_exponent

    @np.errstate(all="ignore")
    def rounded(self, values: Host) -> Host:
        """The nearest of its numbers, or the even one of two. Denormals become 0."""
        fraction, exponent = np.frexp(values)
        bits = self.fraction_bits + 1
        nearest = np.ldexp(np.rint(np.ldexp(fraction, bits)), exponent - bits)
        return np.where(np.isnan(values), values, np.where(np.abs(nearest) < self.tiny, 0, nearest)).astype(
            values.dtype
        )

    def ties(self) -> Host:
        """Its numbers from 1/32 to 128, the points halfway between them, and the float32 on each side of those."""
        steps = 1 + np.arange(2 << self.fraction_bits) * self.eps / 2
        points = np.outer(2.0 ** np.arange(-5, 7), steps).astype(np.float32).reshape(-1)
        around = np.concatenate([points, np.nextafter(points, np.float32(0)), np.nextafter(points, np.float32(999))])
        return np.concatenate([around, -around])


FORMATS = {
    "bfloat16": Format(7, -126, f"{_BASIC} {_FURTHER}"),
    "float8_e4m3fn": Format(3, -6, _BASIC),
    "float8_e5m2": Format(2, -14, _BASIC),
}
