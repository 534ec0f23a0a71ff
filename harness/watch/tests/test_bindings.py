"""Unmodified programs in other bindings, on a real CUDA device: GPUASSAY_TEST_DEVICE must be cuda:0."""

import importlib.util
import os
import sys
import textwrap

import pytest

MiB = 1 << 20
pytestmark = pytest.mark.skipif(os.environ.get("GPUASSAY_TEST_DEVICE") != "cuda:0", reason="needs a CUDA device")

# Each defines take(size), total() and Shortage.
PROGRAMS = {
    "cupy": """
        import cupy
        take = lambda size: cupy.ones(size, "u1")
        total = lambda: cupy.cuda.runtime.getDeviceProperties(0)["totalGlobalMem"]
        Shortage = cupy.cuda.memory.OutOfMemoryError
    """,
    "pycuda": """
        import pycuda.autoinit, pycuda.driver, pycuda.gpuarray
        take = lambda size: pycuda.gpuarray.empty(size, "u1")
        total = pycuda.autoinit.device.total_memory
        Shortage = pycuda.driver.MemoryError
    """,
    "torch": """
        import torch
        take = lambda size: torch.ones(size, dtype=torch.uint8, device="cuda")
        total = lambda: torch.cuda.get_device_properties(0).total_memory
        Shortage = torch.OutOfMemoryError
    """,
    "pyopencl": """
        import pyopencl, pyopencl.array
        queue = pyopencl.CommandQueue(pyopencl.create_some_context(False))
        take = lambda size: pyopencl.array.zeros(queue, size, "u1")
        total = lambda: queue.device.global_mem_size
        Shortage = pyopencl.MemoryError
    """,
}
USE = """
held = [take(100 << 20), take(100 << 20)]
try:
    held.append(take(100 << 20))
except Shortage:
    print("refused")
print(total())
"""


@pytest.mark.parametrize(
    ("binding", "allocator", "kind"),
    [
        ("cupy", "", "linear"),
        ("pycuda", "", "linear"),
        ("pyopencl", "", "buffer"),
        ("torch", "", "linear"),
        ("torch", "expandable_segments:True", "virtual"),
        ("torch", "backend:cudaMallocAsync", "stream-ordered"),
    ],
)
def test_the_peak_and_the_budget(watch, binding, allocator, kind):
    if not importlib.util.find_spec(binding):
        pytest.skip(f"{binding} is not installed")
    watch.environment["PYTORCH_CUDA_ALLOC_CONF"] = allocator
    command = [sys.executable, "-c", textwrap.dedent(PROGRAMS[binding]) + USE]
    free = watch(command)
    # A stream-ordered pool grows by blocks of 32 MiB.
    peak, kinds = (320 * MiB, {kind, "pool-idle"}) if kind == "stream-ordered" else (300 * MiB, {kind})
    assert (free["peak_bytes"], free["failed_allocations"]) == (peak, 0)
    assert {group["kind"] for group in free["live_at_peak"]} == kinds
    limited = watch(command, "--memory-budget", "256MiB")
    assert limited["out"].split() == ["refused", str(256 * MiB)]
    assert 200 * MiB <= limited["peak_bytes"] <= 256 * MiB
    assert limited["failed_allocations"] > 0
