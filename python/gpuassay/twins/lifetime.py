"""Teardown in every order, and exit with objects alive. Each runs in a process of its own, which must exit cleanly."""

import os
import signal
import threading
import traceback
import warnings
from typing import Any

import numpy as np

import gpuassay as ga
from gpuassay.bindings.source import shipped
from gpuassay.harness import Case, Grid, expect, expect_error, twin
from gpuassay.twins.vocabulary import BASIC

ALONE = Grid().in_own_process()
SECONDS_FOR_CHILD = 10

survivors: list[Any] = []


def make_objects(case: Case) -> list[Any]:
    """One of everything, from a context that nothing else holds, with work still queued. The first adds up to 3."""
    binding: Any = type(case.binding)(case.device)
    whole = binding.buffer_from(np.zeros(8192, np.uint8))
    part = binding.slice(whole, 4096, None)
    array = binding.view(part, (1024,), np.dtype(np.int32))
    program = binding.build(BASIC)
    add_to = binding.kernel(program, "add_to")
    binding.launch(add_to, (1024,), part, np.int32(3))
    objects = [array, binding, binding.new_queue(), whole, part, program, add_to]
    if case.is_own:
        context = binding.context
        pinned = context.pinned(4096)
        part.read_async(pinned)
        objects += [pinned, context.queue.record()]
        if context.device.max_texture_linear > 0:
            objects.append(context.texture(whole.view(np.int32, (512, 4)), channels=4))
    return objects


def expect_intact(case: Case, array: Any) -> None:
    case.expect_equal(array, np.full(1024, 3, np.int32))


@twin("lifetime", ALONE.quick(order=["forwards", "backwards", "shuffled"]))
def release_order(case: Case) -> None:
    is_shuffled = case.parameters["order"] == "shuffled"
    for _ in range(6 if is_shuffled else 1):
        objects = make_objects(case)
        order = sorted(range(len(objects)), reverse=case.parameters["order"] == "backwards")
        if is_shuffled:
            order.sort(key=lambda _: case.inputs.word())
        for index in order:
            # The array is read as it goes, after whatever went before it.
            if index == 0:
                expect_intact(case, objects[0])
            objects[index] = None


@twin("lifetime", ALONE)
def exit_with_static_objects(case: Case) -> None:
    """They are in a module's variable, and in a cycle."""
    survivors.extend([*make_objects(case), survivors])
    expect_intact(case, survivors[0])


@twin("lifetime", ALONE)
def exit_with_queued_work(case: Case) -> None:
    device = case.context.device
    own = ga.Context(device, cache=False)
    items = own.array(np.zeros(1024, np.int32))
    # No driver has this kernel in its cache, so some will still be compiling it when the process exits.
    own.program(shipped("addition.cl"), flags=[f"-DAMOUNT={case.inputs.between(1, 1 << 30)}"]).kernel("add")(
        1024, items
    )
    survivors.extend([items, own.queue.record()])
    expect(own.memory.live_bytes, 4096)


@twin("lifetime", ALONE)
def released_by_another_thread(case: Case) -> None:
    objects = make_objects(case)
    array = objects[0]
    thread = threading.Thread(target=objects.clear)
    thread.start()
    thread.join()
    expect_intact(case, array)


@twin("lifetime", ALONE)
def use_after_fork(case: Case) -> None:
    context = case.context
    host = case.inputs.values(np.int32, 100)
    held = [context.array(host)]
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        status = 1
        try:
            signal.alarm(SECONDS_FOR_CHILD)
            for use in (lambda: held[0].get(), lambda: context.buffer(1), lambda: ga.Context(context.device)):
                expect_error(ga.Error, use, "fork")
            expect("int32" in repr(held.pop()), True)
            status = 0
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)
    expect(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0)
    case.expect_equal(held[0], host)
