"""What the programs of this folder share. They are plain PyOpenCL on PoCL, and know nothing of gpuassay."""

import os
import re
import zlib
from pathlib import Path

import numpy as np
import pyopencl as cl

FOLDER = Path(__file__).parent
FLAGS = cl.mem_flags

[device] = next(one for one in cl.get_platforms() if one.name.startswith("Portable")).get_devices()[:1]
context = cl.Context([device])
queue = cl.CommandQueue(context)


def source(file, section=None):
    """All of a file, or what follows its line `// == section`."""
    text = (FOLDER / file).read_text()
    return re.search(rf"^// == {section}\n(.*?)(?=^// == |\Z)", text, re.M | re.S)[1] if section else text


def build(file, section=None, options=(), within=context):
    # PyOpenCL's usual cache would hand a binary with a planted defect to a later run without one.
    cache = os.environ.get("KERNEL_CACHE", False)
    return cl.Program(within, source(file, section)).build(list(options), cache_dir=cache)


def upload(values, flags=FLAGS.READ_WRITE, within=context):
    return cl.Buffer(within, flags | FLAGS.COPY_HOST_PTR, hostbuf=values)


def allocate(size, within=context):
    return cl.Buffer(within, FLAGS.READ_WRITE, size)


def download(buffer, dtype, on=queue, wait_for=None):
    values = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(on, values, buffer, wait_for=wait_for)
    return values


def uniform(low, high, count):
    return np.random.default_rng(1).uniform(low, high, count).astype(np.float32)


def integers(low, high, count, dtype=np.int32):
    return np.random.default_rng(1).integers(low, high, count, dtype)


def rgba_image(flags, pixels):
    form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    return cl.Image(context, flags | FLAGS.COPY_HOST_PTR, form, pixels.shape[1::-1], hostbuf=pixels)


def download_image(image):
    pixels = np.empty((image.height, image.width, 4), np.float32)
    cl.enqueue_copy(queue, pixels, image, origin=(0, 0), region=image.shape)
    return pixels


def show(name, values):
    print(name, f"{zlib.crc32(values.tobytes()):08x}", flush=True)
