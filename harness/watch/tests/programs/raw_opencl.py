"""OpenCL on the first device, with nothing between the tests' scripts and the loader."""

import ctypes
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

MiB = 1 << 20
READ_WRITE, USE_HOST_PTR = 1, 8
IMAGE_3D, IMAGE_2D_ARRAY, IMAGE_1D_BUFFER = 0x10F2, 0x10F3, 0x10F6
OUT_OF_MEMORY = -4

cl = ctypes.CDLL("libOpenCL.so.1")


class Failed(Exception):
    pass


class Shape(ctypes.Structure):
    _fields_ = [("type", c_uint), ("extents", c_size_t * 6), ("levels", c_uint * 2), ("buffer", c_void_p)]


def widened(arguments):
    return [c_uint64(argument) if isinstance(argument, int) else argument for argument in arguments]


def call(name, *arguments):
    if status := cl[name](*widened(arguments)):
        raise Failed(status)


def pointer_from(name, *arguments):
    function = cl[name]
    function.restype = c_void_p
    return function(*widened(arguments))


def make(name, *arguments):
    status = c_int()
    made = pointer_from(name, *arguments, byref(status))
    assert (made is None) == (status.value != 0)
    if made is None:
        raise Failed(status.value)
    return made


def status_of(function, *arguments):
    try:
        function(*arguments)
    except Failed as error:
        return error.args[0]
    return 0


platform, device = c_void_p(), c_void_p()
call("clGetPlatformIDs", 1, byref(platform), None)
call("clGetDeviceIDs", platform, 0xFFFFFFFF, 1, byref(device), None)
context = make("clCreateContext", None, 1, byref(device), None, None)
queue = make("clCreateCommandQueue", context, device, 0)
rgba_bytes = (c_uint * 2)(0x10B5, 0x10D2)


def buffer(size, flags=READ_WRITE, host=None):
    return make("clCreateBuffer", context, flags, size, host)


def part_of(parent):
    return make("clCreateSubBuffer", parent, 0, 0x1220, (c_size_t * 2)(0, 128))


def image(kind, width, height=0, depth=0, layers=0, parent=None):
    shape = Shape(kind, (width, height, depth, layers), buffer=parent)
    return make("clCreateImage", context, 4, rgba_bytes, byref(shape), None)


def svm(size):
    return pointer_from("clSVMAlloc", context, READ_WRITE, size, 0)


def release(memory):
    call("clReleaseMemObject", memory)


def write(memory):
    call("clEnqueueWriteBuffer", queue, memory, 1, 0, 4, b"abcd", 0, None, None)


def copy(source, target):
    call("clEnqueueCopyBuffer", queue, source, target, 0, 0, 4, 0, None, None)
    call("clFinish", queue)


def map_(memory):
    return make("clEnqueueMapBuffer", queue, memory, 1, 1, 0, 4, 0, None, None)


def migrate(memory):
    call("clEnqueueMigrateMemObjects", queue, 1, byref(c_void_p(memory)), 0, 0, None, None)


def kernel():
    source = ctypes.c_char_p(b"kernel void touch(global int *cell) { *cell = 1; }")
    program = make("clCreateProgramWithSource", context, 1, byref(source), None)
    call("clBuildProgram", program, 0, None, b"", None, None)
    return make("clCreateKernel", program, b"touch")


def set_argument(function, memory):
    call("clSetKernelArg", function, 0, 8, byref(c_void_p(memory)))


def after(event):
    """A command's list of events to wait for."""
    return (1, byref(c_void_p(event))) if event else (0, None)


def start(function, gate=None, event=None):
    call("clEnqueueNDRangeKernel", queue, function, 1, None, byref(c_size_t(1)), None, *after(gate), event)


def launch(function):
    start(function)
    call("clFinish", queue)


def closed_gate():
    return make("clCreateUserEvent", context)


def open_gate(gate):
    call("clSetUserEventStatus", gate, 0)
    call("clFinish", queue)
