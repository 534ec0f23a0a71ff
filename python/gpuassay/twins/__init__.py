"""The Python twins of the C++ cases and benchmarks, checked against NumPy.

A twin draws its inputs and makes its exact comparisons as its C++ case does, so that their digests agree. What it
does through `case.binding` is asked of every binding. What it does through `case.context` is a promise of
gpuassay's own.
"""

TOPICS = (
    "memory",
    "buffer",
    "kernel",
    "kernel_arguments",
    "program",
    "array_views",
    "array_arithmetic",
    "texture",
    "scan",
    "scan_axes",
    "scan_paths",
    "reduce",
    "operators",
    "generated",
    "interop",
    "lifetime",
    "headroom",
    "benchmarks",
    "axis_benchmarks",
)
