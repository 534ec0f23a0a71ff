"""A producer that speaks only DLPack 1, for the arrays of any producer from before that."""

import ctypes
from ctypes import PYFUNCTYPE, c_char_p, c_int, c_uint32, c_uint64, c_void_p, py_object, pythonapi

NAME = b"dltensor_versioned"
TENSOR_BYTES = 48
Callback = ctypes.CFUNCTYPE(None, c_void_p)

make_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, Callback)(("PyCapsule_New", pythonapi))
is_named = PYFUNCTYPE(c_int, c_void_p, c_char_p)(("PyCapsule_IsValid", pythonapi))
pointer_in = PYFUNCTYPE(c_void_p, c_void_p, c_char_p)(("PyCapsule_GetPointer", pythonapi))

loans = {}


class Managed(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager", c_void_p),
        ("deleter", Callback),
        ("flags", c_uint64),
        ("tensor", ctypes.c_byte * TENSOR_BYTES),
    )


@Callback
def end_loan(address):
    del loans[address]


@Callback
def end_unclaimed_loan(capsule):
    if is_named(capsule, NAME):
        del loans[pointer_in(capsule, NAME)]


class Versioned:
    def __init__(self, array, version=(1, 1), flags=0):
        self.array = array
        self.version = version
        self.flags = flags

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream=None, max_version=None):
        if max_version is None or max_version < (1, 0):
            raise BufferError("this producer needs max_version")
        plain = self.array.__dlpack__(stream=stream)
        managed = Managed(self.version, None, end_loan, self.flags)
        ctypes.memmove(managed.tensor, pointer_in(id(plain), b"dltensor"), TENSOR_BYTES)
        loans[ctypes.addressof(managed)] = managed, plain
        return make_capsule(ctypes.addressof(managed), NAME, end_unclaimed_loan)
