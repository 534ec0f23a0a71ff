"""A sound program for each defect that a layer can plant in the compiler. The argument names the defect."""

import sys

import numpy as np
from host import FLAGS, build, download, download_image, integers, queue, rgba_image, show, uniform, upload

ITEMS = 64
GROUP = 16


def cancelling():
    """Threes of x, y and z in which only the rounding error of x * y is left of x * y + z."""
    x, y = uniform(1, 2, (2, ITEMS))
    return np.stack([x, y, -(x * y)], axis=1)


def repeated(values, count, dtype=np.float32):
    return np.resize(np.array(values, dtype), count)


# Each has its input, and the bytes that a work-item writes.
WORK = {
    "inexact": (uniform(-4, 4, ITEMS), 4),
    "no_range_reduction": (uniform(1e5, 1e7, ITEMS), 4),
    "unfused": (cancelling(), 4),
    "fused_when_forbidden": (cancelling(), 4),
    "ties_away": (np.arange(ITEMS, dtype=np.float32) / 2, 4),
    "nan_is_kept": (repeated([1, 2, 3, np.nan, 6, 5], 2 * ITEMS), 4),
    "zero_loses_its_sign": (repeated([1, 0, -2], ITEMS), 4),
    "overflows_on_the_way": (uniform(1e25, 1e30, 2 * ITEMS), 4),
    "denormals_are_flushed": (repeated([-1, -1e-40, 3e-41], ITEMS), 4),
    "double_through_float": (uniform(1, 100, ITEMS).astype(np.float64), 8),
    "third_lane": (uniform(-100, 100, 3 * ITEMS), 12),
    "cross_is_reversed": (integers(-9, 10, 8 * ITEMS).astype(np.float32), 16),
    "sum_wraps": (integers(0, 256, 2 * ITEMS, np.uint8), 1),
    "zero_has_no_zeros": (repeated([1, 0, 70_000], ITEMS, np.uint32), 4),
    "rounding_mode": (uniform(-100, 100, ITEMS), 4),
    "no_saturation": (integers(-300, 600, ITEMS), 1),
    "half_store_truncates": (uniform(1, 100, ITEMS), 2),
    # A test looks for these values in the reproducer.
    "swizzle": (0x5EC12E00 + np.arange(4 * ITEMS, dtype=np.uint32), 16),
    "atomic_gives_new_value": (integers(0, 1000, ITEMS, np.uint32), 8),
    "atomic_is_unsigned": (integers(-1000, 1000, ITEMS), 4),
    "barrier_is_dropped": (integers(1, 1000, ITEMS), 4),
    "copy_is_short": (integers(1, 1000, ITEMS + 5), 4),
    "continue_breaks": (integers(-100, 100, 4 * ITEMS), 4),
    "image_channels": (uniform(0, 1, 4 * ITEMS), 16),
    "printf_drops_padding": (integers(1, 1000, ITEMS), 4),
    "refusal": (uniform(1, 100, ITEMS), 4),
    "crash": (integers(0, 2**32, 2 * ITEMS, np.uint32), 4),
}

name = sys.argv[1]
values, item_bytes = WORK[name]
zeros = np.zeros(ITEMS * item_bytes, np.uint8)
is_image = name == "image_channels"
out = rgba_image(FLAGS.WRITE_ONLY, zeros.view(np.float32).reshape(8, 8, 4)) if is_image else upload(zeros)
build("miscompiled.cl", name).transform(queue, (ITEMS,), (GROUP,), upload(values), out)
show(name, download_image(out) if is_image else download(out, np.uint8))
