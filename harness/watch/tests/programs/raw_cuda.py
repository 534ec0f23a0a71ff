"""The CUDA Driver API on the first device, with nothing between the tests' scripts and the driver."""

import ctypes
from ctypes import byref, c_size_t, c_uint, c_uint64

MiB = 1 << 20
OUT_OF_MEMORY = 2
BYTE, HALF, FLOAT = 0x01, 0x10, 0x20
LAYERED = 1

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
