"""A PyOpenCL program that knows nothing of gpuassay: scans of growing size, whose arrays die in reference cycles.

With "collect" as its argument it collects them after each scan.
"""

import gc
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from pyopencl.scan import ExclusiveScanKernel, InclusiveScanKernel

SIZES = [10, 2**10 - 5, 2**10, 2**10 + 5, 2**20 - 2**18, 2**20 - 2**18 + 5, 2**20, 2**20 + 5, 2**24]


def check_scan(queue, scan, size, is_inclusive):
    host = np.random.default_rng(size).integers(0, 10, size, dtype=np.int32)
    arrays = [cl_array.to_device(queue, host), cl_array.empty(queue, size, np.int32)]
    arrays.append(arrays)
    scan(arrays[0], arrays[1], queue=queue)
    expected = np.cumsum(host, dtype=np.int32) - (0 if is_inclusive else host)
    assert np.array_equal(arrays[1].get(), expected)


def main():
    gc.disable()
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    for kind in (InclusiveScanKernel, ExclusiveScanKernel):
        scan = kind(context, np.int32, "a+b", "0")
        for size in SIZES:
            check_scan(queue, scan, size, kind is InclusiveScanKernel)
            if "collect" in sys.argv:
                gc.collect()


main()
