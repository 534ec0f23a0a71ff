"""What a twin is written with.

A twin is a case in Python, run through any binding::

    @twin("scale", Grid().quick(type=["float32"], n=[1, 1000]).needs(arrays(2)))
    def doubles(case: Case) -> None:
        host = case.inputs.values(case.dtype, case.size)
        array = case.binding.upload(host)
        case.expect_equal(case.binding.calculate("add", array, array), host + host)
"""

from gpuassay.harness.case import Case
from gpuassay.harness.catalogue import benchmark, twin
from gpuassay.harness.expect import Mismatch, Output, expect, expect_error
from gpuassay.harness.grid import GiB, Grid, KiB, MiB, Parameters, arrays
from gpuassay.harness.inputs import Inputs, special_values
from gpuassay.harness.timing import Benchmark

__all__ = [
    "Benchmark",
    "Case",
    "GiB",
    "Grid",
    "Inputs",
    "KiB",
    "MiB",
    "Mismatch",
    "Output",
    "Parameters",
    "arrays",
    "benchmark",
    "expect",
    "expect_error",
    "special_values",
    "twin",
]
