"""Buffers: slices, fills, copies and queues."""

import time
from typing import Any

import numpy as np

import gpuassay as ga
from gpuassay.bindings.protocol import Host
from gpuassay.harness import Case, Grid, arrays, expect, expect_error, twin
from gpuassay.twins.vocabulary import BASIC, changed, with_overlap

SLICES = Grid().quick(placement=["device", "host"], start=[0, 1, 4, 1024])


def placed(case: Case, host: Host) -> Any:
    whole = case.binding.buffer(host.size, case.parameters["placement"])
    case.binding.write(whole, host)
    return whole


def inverted(whole: Host, start: int) -> Host:
    return changed(whole, np.s_[start : start + 1024], ~whole[start : start + 1024])


@twin("buffer", SLICES)
def slice_(case: Case) -> None:
    start = case.number("start")
    host = case.inputs.bytes(4000)
    part = case.inputs.bytes(1000)
    whole = placed(case, host)
    inner = case.binding.slice(whole, start, start + 1000)
    case.expect_bytes(inner, host[start : start + 1000])
    case.binding.write(inner, part)
    case.expect_bytes(whole, changed(host, np.s_[start : start + 1000], part))


@twin("buffer", SLICES)
def slice_in_kernel(case: Case) -> None:
    start = case.number("start")
    host = case.inputs.bytes(4000)
    whole = placed(case, host)
    inner = case.binding.slice(whole, start, start + 1024)
    case.launch(BASIC, "invert", 1024, inner)
    case.expect_bytes(whole, inverted(host, start))


@twin("buffer", Grid().quick(n=[36864000]).needs(arrays(2)))
def far_slice(case: Case) -> None:
    host = case.inputs.bytes(case.size + max(case.size // 2, 1024))
    whole = case.binding.buffer_from(host)
    tail = case.binding.slice(whole, case.size, None)
    expect(case.binding.nbytes(tail), host.size - case.size)
    case.launch(BASIC, "invert", 1024, tail)
    case.expect_bytes(whole, inverted(host, case.size))


@twin("buffer", Grid().quick(start=[3, 1024]))
def slice_of_slice(case: Case) -> None:
    case.require_promise("nested slices")
    start = case.number("start")
    host = case.inputs.bytes(8192)
    whole = case.binding.buffer_from(host)
    inner = case.binding.slice(case.binding.slice(whole, 2048, 6144), start, start + 1024)
    case.launch(BASIC, "invert", 1024, inner)
    case.expect_bytes(whole, inverted(host, 2048 + start))


@twin("buffer")
def slice_outlives_parent(case: Case) -> None:
    host = case.inputs.bytes(4096)
    inner = case.binding.slice(case.binding.buffer_from(host), 1024, 2048)
    other = case.binding.buffer(4096)
    case.binding.fill_bytes(other, 0, 4096, 0)
    case.expect_bytes(inner, host[1024:2048])


@twin("buffer", Grid().quick(start=[0, 3, 16], n=[1, 1001, 65536]).needs(arrays(1)))
def fill(case: Case) -> None:
    start = case.number("start")
    host = case.inputs.bytes(case.size + 40)
    whole = case.binding.buffer_from(host)
    case.binding.fill_bytes(whole, start, start + case.size, 0x3C)
    case.expect_bytes(whole, changed(host, np.s_[start : start + case.size], 0x3C))


@twin("buffer", Grid().quick(**{"from": [0, 5]}, to=[0, 3], n=[1, 1001, 1048577]).needs(arrays(2)))
def copy(case: Case) -> None:
    start, to, size = case.number("from"), case.number("to"), case.size
    host = case.inputs.bytes(size + 8)
    before = case.inputs.bytes(size + 8)
    target = case.binding.buffer_from(before)
    source = case.binding.buffer_from(host)
    case.binding.copy_bytes(target, to, source, start, size)
    case.expect_bytes(target, changed(before, np.s_[to : to + size], host[start : start + size]))


@twin("buffer", Grid().quick(to=[0, 9, 10, 11, 500]))
@with_overlap
def overlapping_copy(case: Case) -> None:
    to = case.number("to")
    host = case.inputs.bytes(6000)
    whole = case.binding.buffer_from(host)
    case.binding.copy_bytes(whole, to, whole, 10, 5000)
    case.expect_bytes(whole, changed(host, np.s_[to : to + 5000], host[10:5010]))


@twin("buffer")
def queues_ordered_by_event(case: Case) -> None:
    binding = case.binding
    host = case.inputs.bytes(4096)
    first = binding.new_queue()
    source = binding.buffer_from(host)
    between = binding.buffer_from(case.inputs.bytes(4096))
    target = binding.buffer(4096)
    binding.finish()

    def relay() -> None:
        binding.copy_bytes(between, 0, source, 0, 4096, first)
        binding.follow(first)
        binding.copy_bytes(target, 0, between, 0, 4096)

    if case.is_own:
        with first.hold():
            relay()
            copied = case.context.queue.record()
            time.sleep(0.03)
            expect(copied.done(), False)
    else:
        relay()
    case.expect_bytes(target, host)


@twin("buffer")
def bad_ranges(case: Case) -> None:
    huge = 2**63 - 1
    host = case.inputs.bytes(100)
    buffer = case.context.buffer(host)
    ten = bytearray(10)
    expect_error(ga.ArgumentError, lambda: buffer.slice(0, 101), "[0:101]", "100 bytes")
    expect_error(ga.ArgumentError, lambda: buffer.slice(60, 50))
    expect_error(ga.ArgumentError, lambda: buffer[50:60].slice(0, 11))
    expect_error(ga.ArgumentError, lambda: buffer.write(ten, 91), "offset 91")
    expect_error(ga.ArgumentError, lambda: buffer.read_into(ten, huge - 5))
    expect_error(ga.ArgumentError, lambda: buffer.copy_from(buffer[1:]), "99", "100")
    expect_error(ga.OutOfMemory, lambda: case.context.buffer(huge))
    case.expect_bytes(buffer, host)


@twin("buffer")
def other_context(case: Case) -> None:
    host = case.inputs.values(np.int32, 25)
    own = case.context.array(host)
    other = ga.Context(case.context.device, cache=False)
    foreign = other.array(host)
    for mix_them in (
        lambda: own.buffer.copy_from(foreign.buffer),
        lambda: own.on(other.queue),
        lambda: own.buffer.read_async(other.pinned(100)),
        lambda: case.context.queue.wait_for(other.queue.record()),
        lambda: own + foreign,
        lambda: ga.inclusive_scan(own, out=foreign),
        lambda: case.launch(BASIC, "add_to", 25, foreign, 1),
    ):
        expect_error(ga.ArgumentError, mix_them, "another context")
    case.expect_equal(own, host)
