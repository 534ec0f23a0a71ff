"""Living in the interpreter: its lock, its signals, its collector and its exit."""

import gc
import signal
import subprocess
import sys
import textwrap
import threading
import time
import weakref

import numpy as np
import pytest

START = """
import gc, os, sys, threading, time
import numpy as np
import gpuassay as ga
context = ga.Context(sys.argv[1])
items = context.array(np.arange(1000, dtype="int32"))
"""
WAITS = ["items.get()", "items.set(np.zeros(1000, 'int32'))", "items.buffer.read()", "items.queue.finish()"]
WAITS += ["items.queue.record().wait()"]


def start(device, text):
    command = [sys.executable, "-c", START + textwrap.dedent(text), device.id]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        return *process.communicate(timeout=60), process.returncode
    finally:
        process.kill()


@pytest.mark.parametrize("wait", WAITS)
def test_other_threads_run_during_a_wait(device, wait):
    script = f"""
        hold = context.queue.hold()
        threading.Timer(0.1, lambda: (print("released"), hold.__exit__(None, None, None))).start()
        {wait}
        print("returned")"""
    assert finish(start(device, script)) == ("released\nreturned\n", "", 0)


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_and_the_context_goes_on(device, wait):
    script = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with context.queue.hold():
                print("waiting", flush=True)
                {wait}
        except KeyboardInterrupt:
            print(items.get()[-1])"""
    process = start(device, script)
    assert process.stdout.readline() == "waiting\n"
    time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert finish(process) == ("999\n", "", 0)


SURVIVORS = {
    "globals": "kept = [items.buffer[512:], context.pinned(8), context.new_queue(), context.queue.record(), items + 1]",
    "cycles": "items.cycle = [items, context, items[1:]]; gc.disable(); del items, context",
    "a traceback": "try: items[5000]\nexcept IndexError as error: sys.kept = error",
    "a copy in flight": "context.buffer(1 << 24).read_async(context.pinned(1 << 24))",
    "late use": """
        import atexit
        atexit.register(items.get)
        class Late:
            def __del__(self, read=items.buffer.read):
                read()
        late = Late()""",
    "busy threads": """
        def work():
            while True:
                (context.array(np.ones(100, "int32")) + 1).get()
        (items + 1).get()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)""",
}


@pytest.mark.parametrize("kind", SURVIVORS)
def test_exit_is_clean_with_objects_alive(device, kind):
    assert finish(start(device, SURVIVORS[kind])) == ("", "", 0)


def test_memory_goes_back_by_reference_count_alone(context):
    gc.disable()
    try:
        items = context.array(np.arange(100, dtype=np.int32))
        kernel = context.program("GA_KERNEL void f(GA_GLOBAL int* items) {}").kernel("f")
        holders = [items[::2], items.buffer[4:], kernel.prepare(1, items), context.texture(items)]
        kernel(1, items + items)
        del items
        while holders:
            assert context.memory.live_bytes >= 400
            holders.pop()
        assert context.memory.live_bytes == 0
    finally:
        gc.enable()


def test_the_collector_frees_a_cycle_through_an_array(context):
    items = context.empty(100, np.int32)
    items.itself = items
    watcher = weakref.ref(items)
    del items
    gc.collect()
    assert (watcher(), context.memory.live_bytes) == (None, 0)


def test_host_memory_outlives_a_copy_in_flight(context):
    buffer = context.buffer(1 << 20)
    pinned = context.pinned(1 << 20)
    np.frombuffer(pinned, np.uint8)[:] = 7
    hold = context.queue.hold()
    buffer.write_async(pinned)
    threading.Timer(0.05, hold.__exit__, [None] * 3).start()
    del pinned
    np.frombuffer(context.pinned(1 << 20), np.uint8)[:] = 9
    assert set(buffer.read()) == {7}


def test_a_view_of_page_locked_memory_keeps_it(context):
    pinned = context.pinned(16)
    view = np.frombuffer(pinned, np.uint8)
    watcher = weakref.ref(pinned)
    del pinned
    assert watcher() is not None
    del view
    assert watcher() is None
