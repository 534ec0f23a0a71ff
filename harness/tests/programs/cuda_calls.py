"""Calls of CUDA's driver API, for the stand-in driver. The argument names one of the functions here."""

import ctypes
import sys

PTX = b".version 8.0\n.target sm_90\n.entry add() {}\n"
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(0)


def call(name, *arguments):
    if status := getattr(cuda, name)(*(ctypes.c_uint64(one) if isinstance(one, int) else one for one in arguments)):
        sys.exit(f"{name} gave {status}")


def make(name, *arguments):
    made = ctypes.c_uint64()
    call(name, ctypes.byref(made), *arguments)
    return made.value


def add(function, step, words, stream=0):
    addition = (ctypes.c_int64 * 2)(step, words)
    call("cuLaunchKernel", function, 2, 1, 1, 2, 1, 1, 0, stream, (ctypes.c_void_p * 1)(ctypes.addressof(addition)), 0)


def launches():
    function = make("cuModuleGetFunction", make("cuModuleLoadData", PTX), b"add")
    words = make("cuMemAlloc_v2", 24)
    for _ in range(20):
        add(function, 3, words + 8)
    stream = make("cuStreamCreate", 0)
    call("cuStreamBeginCapture_v2", stream, 0)
    add(function, 100, words, stream)
    graph = ctypes.c_uint64()
    call("cuStreamEndCapture", stream, ctypes.byref(graph))
    call("cuGraphLaunch", make("cuGraphInstantiateWithFlags", graph, 0), stream)
    host = (ctypes.c_int32 * 6)()
    call("cuMemcpyAsync", host, words, 24, 0)
    print(list(host))


def other_architecture():
    make("cuModuleLoadData", PTX.replace(b"sm_90", b"sm_120"))


def two_streams(waits=False):
    words, first, second = make("cuMemAlloc_v2", 24), make("cuStreamCreate", 0), make("cuStreamCreate", 0)
    call("cuMemsetD8Async", words, 1, 24, first)
    if waits:
        call("cuStreamSynchronize", first)
    call("cuMemsetD8Async", words, 2, 24, second)


def ordered_streams():
    two_streams(waits=True)


def too_much():
    make("cuMemAlloc_v2", 1 << 40)


globals()[sys.argv[1]]()
