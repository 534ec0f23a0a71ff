"""Programs that are at fault themselves. The argument names one."""

import sys

import numpy as np
import pyopencl as cl
from host import allocate, build, context, device, download, integers, queue, uniform, upload

kernels = build("mistakes.cl")


def read_past_the_end():
    slopes = allocate(4000)
    kernels.differences(queue, (1024,), (64,), upload(uniform(0, 1, 1000)), slopes, np.int32(1000))
    print(download(slopes, np.float32)[:3])


def write_past_the_end():
    labels = allocate(4000)
    kernels.number(queue, (1024,), (64,), labels, np.int32(1000))
    print(download(labels, np.int32)[-3:])


def write_into_the_parent():
    parent = upload(np.zeros(2048, np.int32))
    part = parent.get_sub_region(0, 4000)
    kernels.number(queue, (1024,), (64,), part, np.int32(1000))
    print(download(parent, np.int32)[999:1002])


def write_far_away():
    kernels.scatter(queue, (64,), (64,), upload(np.zeros(64, np.int32)), np.int64(1 << 46))
    queue.finish()


def missing_barrier():
    rough, smoothed = integers(1, 1000, 256), allocate(1024)
    kernels.smooth(queue, (256,), (64,), upload(rough), smoothed)
    tiles = np.pad(rough.reshape(4, 64), ((0, 0), (1, 1)), "edge")
    expected = tiles[:, :-2] + tiles[:, 1:-1] + tiles[:, 2:]
    print("wrong:", np.count_nonzero(download(smoothed, np.int32) != expected.ravel()))


def divergent_barrier():
    out = upload(np.zeros(256, np.int32))
    kernels.mirror(queue, (256,), (64,), upload(integers(1, 1000, 256)), out, np.int32(200))
    print("written:", np.count_nonzero(download(out, np.int32)))


def one_buffer_for_two_restricts():
    steps = upload(np.ones(256, np.int32))
    kernels.stagger(queue, (256,), (64,), steps, steps)
    sys.exit(0 if np.all(download(steps, np.int32) == 4) else 1)


def float_through_an_int():
    bits = allocate(1024)
    kernels.pun(queue, (256,), (64,), bits, allocate(1024), np.int32(0))
    sys.exit(0 if np.all(download(bits, np.float32) == 2) else 1)


def download_without_waiting(computing, copying):
    states = upload(np.arange(4096, dtype=np.uint32))
    kernels.stir(computing, (4096,), (64,), states)
    computing.flush()
    early = download(states, np.uint32, on=copying)
    computing.finish()
    print("stale:", np.count_nonzero(early != download(states, np.uint32, on=computing)))


def two_queues():
    download_without_waiting(queue, cl.CommandQueue(context))


def out_of_order_queue():
    unordered = cl.CommandQueue(context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    download_without_waiting(unordered, unordered)


def int_for_float():
    values = upload(uniform(1, 2, 256))
    kernels.scale(queue, (256,), (64,), np.int32(3), values)
    print(download(values, np.float32)[:3])


def bins_never_cleared():
    bins = allocate(64)
    kernels.histogram(queue, (256,), (64,), upload(integers(0, 16, 256)), bins)
    print("total:", download(bins, np.int32).sum())


def misspelt_name():
    build("misspelt.cl")


def inherited_flag():
    parent = upload(np.zeros(4096, np.uint8))
    parent.get_sub_region(1024, 1024, parent.flags)


def end_for_size():
    parent = allocate(55_296_000)
    parent.get_sub_region(36_864_000, parent.size)


def garbage_binary():
    cl.Program(context, [device], [bytes(range(256)) * 4]).build()


def truncated_binary():
    [binary] = kernels.binaries
    cl.Program(context, [device], [binary[: len(binary) // 2]]).build()


def values_for_pointers():
    kernels.crop(queue, (1,), None, np.zeros(300, np.uint8), np.int32(10), np.int32(10), np.int32(3))


def group_does_not_divide():
    kernels.scale(queue, (1000,), (64,), np.float32(3), upload(uniform(1, 2, 1000)))


def endless_loop():
    kernels.count_down(queue, (1,), (1,), upload(np.array([7], np.uint32)))
    queue.finish()


def wrong_expectation():
    values = upload(np.ones(256, np.float32))
    kernels.scale(queue, (256,), (64,), np.float32(3), values)
    sys.exit(0 if np.all(download(values, np.float32) == 4) else 1)


globals()[sys.argv[1]]()
