"""Memory: round trips, the ledger and the pool."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import gpuassay as ga
from gpuassay.bindings.protocol import Host
from gpuassay.harness import Case, Grid, MiB, arrays, expect, expect_error, twin
from gpuassay.twins.vocabulary import NUMBER_TYPES, SUM, changed, sums


@twin("memory", Grid().quick(n=[0, 1, 7, 1000, 4097, 1048577, 33554433]).full(n=[536870913]).needs(arrays(1)))
def round_trip(case: Case) -> None:
    host = case.inputs.bytes(case.size)
    case.expect_bytes(case.binding.buffer_from(host), host)


@twin("memory", Grid().quick(type=NUMBER_TYPES))
def typed_round_trip(case: Case) -> None:
    host = case.inputs.values(case.dtype, (5, 7, 3))
    case.expect_equal(case.upload(host), host)


@twin("memory", Grid().quick(offset=[1, 4, 4099], n=[1, 1001, 65536]).needs(arrays(1)))
def offsets(case: Case) -> None:
    offset = case.number("offset")
    before = case.inputs.bytes(case.size + offset + 5)
    part = case.inputs.bytes(case.size)
    buffer = case.binding.buffer_from(before)
    case.binding.write(buffer, part, offset)
    case.expect_bytes(buffer, changed(before, np.s_[offset:-5], part))
    case.expect_bytes(buffer, part, offset)


@twin("memory", Grid().quick(n=[1, 1001, 4194305]).needs(arrays(1)))
def page_locked(case: Case) -> None:
    binding = case.binding
    host = case.inputs.bytes(case.size)
    buffer = binding.buffer(case.size)
    source = binding.pinned(case.size)
    np.frombuffer(source, np.uint8)[:] = host
    binding.write_async(buffer, source)
    if case.is_own:
        # The last owner goes while the copy may still be in flight.
        del source
    target = binding.pinned(case.size + 3)[3:]
    binding.read_async(buffer, target)
    binding.finish()
    case.expect_equal(np.frombuffer(target, np.uint8), host)


@twin("memory")
def freed_with_last_owner(case: Case) -> None:
    view = case.context.empty(1000, np.int32)[10:20]
    expect(case.context.memory.live_bytes, 4000)
    del view
    expect(case.context.memory.live_bytes, 0)
    expect(case.context.memory.peak_bytes, 4000)


@twin("memory", Grid().needs(4 * MiB))
def over_budget(case: Case) -> None:
    holder = case.context.empty(3 * MiB, np.uint8)
    said = ("2 MiB", "4 MiB allowed", "array of 3 MiB")
    error = expect_error(ga.OutOfMemory, lambda: case.context.buffer(2 * MiB), *said)
    expect((error.asked_bytes, error.live_bytes), (2 * MiB, holder.nbytes))
    expect(case.context.buffer(MiB).nbytes, MiB)


@twin("memory", Grid().quick(n=[16777216]).needs(arrays(4)))
def idle_blocks_give_way(case: Case) -> None:
    """Blocks of n bytes and of other sizes, each time as many as the budget holds."""
    budget = 4 * case.size
    case.context.set_memory_budget(budget)
    for sixteenths in (16, 16, 15, 17, 31, 64, 1, 63):
        nbytes = max(case.size * sixteenths // 16, 1)
        blocks = [case.context.buffer(nbytes) for _ in range(budget // nbytes)]
        use = case.context.memory
        expect(use.live_bytes, len(blocks) * nbytes)
        expect(max(use.live_bytes + use.pooled_bytes, budget), budget)
        blocks.clear()


@twin("memory")
def not_reused_under_queued_work(case: Case) -> None:
    context = case.context
    host = case.inputs.bytes(4096)
    slow = context.new_queue()
    copy = context.buffer(host.size).on(slow)
    source = context.buffer(host)
    with slow.hold():
        copy.copy_from(source)
        del source
        # The pool hands the source's memory to this new owner, whose fill must wait for the copy.
        context.buffer(host.size).fill(0)
        context.queue.record()
        time.sleep(0.03)
    case.expect_bytes(copy, host)


@twin("memory")
def many_threads(case: Case) -> None:
    case.require_promise("threads")

    def work(host: Host, queue: Any) -> None:
        for _ in range(10):
            array = case.upload(host)
            case.expect_equal(case.binding.scan(array if queue is None else array.on(queue), SUM), sums(host))

    hosts = [case.inputs.values(np.int32, 1000) for _ in range(4)]
    queues = [case.context.new_queue() if case.is_own and thread % 2 else None for thread in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, hosts, queues))
