"""The CUDA Driver API on the first device, with nothing between the tests' scripts and the driver."""

import ctypes
from ctypes import byref, c_size_t, c_uint, c_uint64

MiB = 1 << 20
OUT_OF_MEMORY = 2
BYTE, HALF, FLOAT = 0x01, 0x10, 0x20
LAYERED = 1
RELEASE_THRESHOLD, RESERVED_FOR_GRAPHS, FREE_AT_NEXT_LAUNCH = 4, 2, 1

cuda = ctypes.CDLL("libcuda.so.1")


class Failed(Exception):
    pass


class Shape2D(ctypes.Structure):
    _fields_ = [("extents", c_size_t * 2), ("format", c_uint), ("channels", c_uint)]


class Shape3D(ctypes.Structure):
    _fields_ = [("extents", c_size_t * 3), ("format", c_uint), ("channels", c_uint), ("flags", c_uint)]


def call(name, *arguments):
    if result := cuda[name](*[c_uint64(value) if isinstance(value, int) else value for value in arguments]):
        raise Failed(result)


def make(name, *arguments):
    made = c_uint64()
    call(name, byref(made), *arguments)
    return made.value


def result_of(function, *arguments):
    try:
        function(*arguments)
    except Failed as error:
        return error.args[0]
    return 0


def use_device(ordinal):
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", ordinal))


def room():
    total = c_size_t()
    return make("cuMemGetInfo_v2", byref(total)), total.value


def linear(size):
    return make("cuMemAlloc_v2", size)


def managed(size):
    return make("cuMemAllocManaged", size, 1)


def ordered(size):
    return make("cuMemAllocAsync", size, None)


def pooled(size):
    return make("cuMemAllocFromPoolAsync", size, make("cuDeviceGetDefaultMemPool", 0), None)


def pitched(size):
    return make("cuMemAllocPitch_v2", byref(c_size_t()), 1000, size // 1024, 4)


def array(size):
    return make("cuArrayCreate_v2", byref(Shape2D((256, size // 4096), FLOAT, 4)))


def array_3d(size):
    return make("cuArray3DCreate_v2", byref(Shape3D((64, 128, size // 32768), HALF, 2)))


def mipmapped(size):
    return make("cuMipmappedArrayCreate", byref(Shape3D((1024, size // 1024, 0), BYTE, 1)), 1)


def virtual(size):
    pinned_on_first_device = (c_uint * 8)(1, 0, 1, 0)
    return make("cuMemCreate", size, pinned_on_first_device, 0)


def free(address):
    call("cuMemFree_v2", address)


def answer_of(name, *arguments):
    answer = c_uint64()
    call(name, *arguments, byref(answer))
    return answer.value


def keeping_pool():
    """A pool that gives nothing back unless it is trimmed."""
    pool = make("cuMemPoolCreate", (c_uint * 32)(1, 0, 1, 0))
    call("cuMemPoolSetAttribute", pool, RELEASE_THRESHOLD, byref(c_uint64(1 << 60)))
    return pool


def graph_reserve():
    return answer_of("cuDeviceGetGraphMemAttribute", 0, RESERVED_FOR_GRAPHS)


def capture(stream, work, flags=0):
    """The executable graph of what `work` queues, and what that gives."""
    call("cuStreamBeginCapture_v2", stream, 0)
    result = work()
    return make("cuGraphInstantiateWithFlags", answer_of("cuStreamEndCapture", stream), flags), result


def graph_that_allocates(size):
    """An executable graph of one node, and the address that it allocates."""
    graph = make("cuGraphCreate", 0)
    pinned_on_first_device = (1, 1)
    asked = (c_uint64 * 15)(*pinned_on_first_device, *[0] * 11, size)
    make("cuGraphAddMemAllocNode", graph, None, 0, asked)
    return make("cuGraphInstantiateWithFlags", graph, 0), asked[14]
