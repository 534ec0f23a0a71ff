"""What the CUDA hook counts, and what it refuses: with a stand-in for the driver, or the real one if
GPUASSAY_TEST_DEVICE is cuda:0."""

import os
import shutil
import sys

import pytest

MiB = 1 << 20
IS_REAL = os.environ.get("GPUASSAY_TEST_DEVICE") == "cuda:0"
needs_stand_in = pytest.mark.skipif(IS_REAL, reason="is about the stand-in")


@pytest.fixture(autouse=True)
def driver(watch):
    if not IS_REAL:
        watch.prepend("LD_LIBRARY_PATH", watch.build / "tests/watched-cuda")


@pytest.mark.parametrize(
    ("allocate", "release", "kind"),
    [
        ("linear", "cuMemFree_v2", "linear"),
        ("pitched", "cuMemFree_v2", "pitched"),
        ("managed", "cuMemFree_v2", "managed"),
        ("array", "cuArrayDestroy", "array"),
        ("array_3d", "cuArrayDestroy", "array"),
        ("mipmapped", "cuMipmappedArrayDestroy", "array"),
        ("virtual", "cuMemRelease", "virtual"),
    ],
)
def test_each_kind_is_counted_refused_and_released(watch, allocate, release, kind):
    text = f"""
        held = {allocate}(4 * MiB)
        assert room() == (2 * MiB, 6 * MiB)
        assert result_of({allocate}, 4 * MiB) == OUT_OF_MEMORY
        {allocate}(2 * MiB)
        call("{release}", held, None)
        assert room() == (4 * MiB, 6 * MiB)
        assert make("cuDeviceTotalMem_v2", 0) == 6 * MiB
    """
    report = watch.cuda(text, "--memory-budget", "6MiB")
    assert watch.figures(report) == (6 * MiB, 2 * MiB, 2, 1)
    assert watch.sizes(report["live_at_peak"]) == [(1, 4 * MiB, kind), (1, 2 * MiB, kind)]
    assert report["devices"][0]["memory_bytes"] > 1 << 30


@pytest.mark.parametrize(("allocate", "release"), [("ordered", "cuMemFreeAsync"), ("pooled", "cuMemFree_v2")])
def test_a_pool_is_held_to_the_budget_and_its_idle_memory_gives_way(watch, allocate, release):
    text = f"""
        held = {allocate}(4 * MiB)
        assert room() == (0, 6 * MiB)
        assert result_of({allocate}, 4 * MiB) == OUT_OF_MEMORY
        free(linear(2 * MiB))
        {allocate}(2 * MiB)
        call("{release}", held, None)
    """
    report = watch.cuda(text, "--memory-budget", "6MiB")
    assert watch.figures(report) == (6 * MiB, 2 * MiB, 3, 1)
    assert watch.sizes(report["live_at_peak"]) == [(1, 4 * MiB, "stream-ordered"), (1, 2 * MiB, "pool-idle")]


@pytest.mark.parametrize(
    ("then", "idle"), [("", 64 * MiB), ("call('cuMemPoolTrimTo', pool, 0)", 0), ("call('cuMemPoolDestroy', pool)", 0)]
)
def test_a_pools_idle_memory_counts_until_it_is_given_back_and_is_no_leak(watch, then, idle):
    text = f"""
        pool = keeping_pool()
        for _ in range(3):
            call("cuMemFreeAsync", make("cuMemAllocFromPoolAsync", 64 * MiB, pool, None), None)
        call("cuStreamSynchronize", None)
        {then}
        free(linear(96 * MiB))
    """
    report = watch.cuda(text, "--max-peak", "100MiB", "--no-leaks", "--fail-allocation", "5", status=1 if idle else 0)
    assert watch.figures(report) == (96 * MiB + idle, 0, 4, 0)
    assert report["driver_held_at_peak_bytes"] == idle
    assert ("cuMemPoolTrimTo" in "".join(report["findings"])) == (idle > 0)


@pytest.mark.parametrize("allocate", ["ordered", "linear"])
@pytest.mark.parametrize(("waits", "peak"), [(False, 96 * MiB), (True, 64 * MiB)])
def test_a_queued_free_counts_until_the_driver_lets_go(watch, allocate, waits, peak):
    text = f"""
        call("cuMemFreeAsync", {allocate}(32 * MiB), None)
        if {waits}:
            call("cuStreamSynchronize", None)
        free(linear(64 * MiB))
    """
    assert watch.figures(watch.cuda(text, "--no-leaks")) == (peak, 0, 2, 0)


@pytest.mark.parametrize("is_freed", [False, True])
def test_a_graphs_allocation_node_counts_from_its_launch(watch, is_freed):
    text = f"""
        graph, address = graph_that_allocates(100 * MiB)
        free(linear(64 * MiB))
        call("cuGraphLaunch", graph, None), call("cuStreamSynchronize", None)
        print(graph_reserve())
        if {is_freed}:
            free(address)
    """
    report = watch.cuda(text, "--max-peak", "64MiB", status=1)
    assert watch.figures(report) == (int(report["out"]), 0 if is_freed else 100 * MiB, 2, 0)
    assert watch.sizes(report["live_at_peak"])[0] == (1, 100 * MiB, "graph")


SCRATCH_GRAPH = """
        stream = make("cuStreamCreate", 1)
        def use_scratch():
            for _ in range(3):
                call("cuMemFreeAsync", make("cuMemAllocAsync", 64 * MiB, stream), stream)
        graph, _ = capture(stream, use_scratch)
"""


def test_what_a_graph_frees_itself_stays_with_the_driver_until_it_is_trimmed(watch):
    text = """
        call("cuGraphLaunch", graph, stream), call("cuStreamSynchronize", stream)
        print(graph_reserve())
        free(linear(32 * MiB))
        call("cuDeviceGraphMemTrim", 0)
        free(linear(64 * MiB))
    """
    report = watch.cuda(SCRATCH_GRAPH + text, "--no-leaks")
    assert watch.figures(report) == (int(report["out"]) + 32 * MiB, 0, 3, 0)
    assert watch.sizes(report["live_at_peak"])[0] == (1, int(report["out"]), "graph-idle")


def test_a_launch_is_refused_if_its_graph_does_not_fit(watch):
    text = """
        held = linear(2 * MiB)
        assert result_of(call, "cuGraphLaunch", graph, stream) == OUT_OF_MEMORY
        assert graph_reserve() == 0
        free(held)
        call("cuGraphLaunch", graph, stream), call("cuGraphLaunch", graph, stream), call("cuStreamSynchronize", stream)
    """
    assert watch.figures(watch.cuda(SCRATCH_GRAPH + text, "--memory-budget", "64MiB")) == (64 * MiB, 0, 3, 1)


def test_a_graph_may_replace_its_allocation_and_another_may_free_it(watch):
    text = """
        stream = make("cuStreamCreate", 1)
        maker, address = capture(stream, lambda: make("cuMemAllocAsync", 64 * MiB, stream), FREE_AT_NEXT_LAUNCH)
        call("cuGraphLaunch", maker, stream), call("cuGraphLaunch", maker, stream)
        freer, _ = capture(stream, lambda: call("cuMemFreeAsync", address, stream))
        assert result_of(linear, MiB) == OUT_OF_MEMORY
        call("cuGraphLaunch", freer, stream), call("cuStreamSynchronize", stream)
        free(linear(MiB))
    """
    assert watch.figures(watch.cuda(text, "--memory-budget", "64MiB")) == (64 * MiB, 0, 2, 1)


def test_a_limit_does_not_pass_once_cupti_is_shut_down(watch):
    text = """
        free(linear(8))
        words = open("/proc/self/maps").read().split()
        path = next(word for word in words if "/libcupti" in word or "watched-cuda" in word)
        ctypes.CDLL(path).cuptiFinalize()
        free(linear(4 * MiB))
    """
    report = watch.cuda(text, "--max-peak", "1MiB", status=1)
    assert "not shown to hold, since the program shut CUPTI down" in report["broken_limits"][0]


def test_a_limit_does_not_pass_if_a_child_has_no_cuda_hook(watch):
    text = """
        import subprocess
        free(linear(8))
        del os.environ["CUDA_INJECTION64_PATH"]
        child = "import time; from raw_cuda import *; call('cuInit', 0), use_device(0), linear(MiB), time.sleep(0.3)"
        subprocess.run([sys.executable, "-Sc", child], check=True)
    """
    assert "without the variables" in watch.cuda(text, "--max-peak", "8", status=1)["broken_limits"][0]


def test_the_pitch_is_the_drivers(watch):
    report = watch.cuda("""
        pitch = c_size_t()
        free(make("cuMemAllocPitch_v2", byref(pitch), 100, 10, 4))
        print(pitch.value)
    """)
    assert watch.figures(report) == (10 * int(report["out"]), 0, 1, 0)


def test_levels_shrink_and_layers_do_not(watch):
    report = watch.cuda("""
        make("cuMipmappedArrayCreate", byref(Shape3D((8, 4, 2), BYTE, 1)), 4)
        make("cuMipmappedArrayCreate", byref(Shape3D((8, 4, 3), FLOAT, 1, LAYERED)), 2)
    """)
    assert [group["bytes"] for group in report["largest"]] == [(32 + 8) * 3 * 4, 64 + 8 + 2 + 1]


def test_virtual_memory_lives_until_its_handles_and_mappings_are_gone(watch):
    text = """
        start = make("cuMemAddressReserve", 4 * MiB, 0, 0, 0)
        for offset in (0, 2 * MiB):
            handle = virtual(2 * MiB)
            call("cuMemMap", start + offset, 2 * MiB, 0, handle, 0)
            call("cuMemRelease", handle)
        assert result_of(call, "cuMemUnmap", start, 5) != 0
        assert room()[0] == 0
        handle = make("cuMemRetainAllocationHandle", start + 3 * MiB)
        call("cuMemUnmap", start, 4 * MiB)
        assert room()[0] == 2 * MiB
        call("cuMemRelease", handle)
    """
    assert watch.figures(watch.cuda(text, "--memory-budget", "4MiB")) == (4 * MiB, 0, 2, 0)


def test_what_goes_with_its_context_is_room_again_but_a_leak(watch):
    text = """
        linear(3 * MiB)
        call("cuDevicePrimaryCtxReset_v2", 0)
        use_device(0)
        free(linear(4 * MiB))
    """
    assert watch.figures(watch.cuda(text, "--memory-budget", "4MiB")) == (4 * MiB, 3 * MiB, 2, 0)


def test_the_drivers_own_errors_pass_and_only_shortage_is_a_failure(watch):
    report = watch.cuda("""
        assert result_of(linear, 0) == 1
        assert result_of(linear, 1 << 50) == OUT_OF_MEMORY
        assert result_of(free, linear(512) + 8) == 1
    """)
    assert watch.figures(report) == (512, 512, 1, 1)
    assert report["failures"][0]["cause"] == "driver"


def test_fail_allocation_and_lazy(watch):
    report = watch.cuda("print([result_of(linear, 8) for _ in range(3)])", "--fail-allocation", "2", "--lazy")
    assert report["out"] == "[0, 2, 2]\n"
    assert "--lazy applies to OpenCL alone" in report["warnings"][0]


def test_refusals_of_different_kinds_are_not_taken_for_retries(watch):
    report = watch.cuda("[result_of(take, 8) for take in (linear, linear, managed)]", "--fail-allocation", "1")
    assert [(failure["kind"], failure["attempts"]) for failure in report["failures"]] == [("linear", 2), ("managed", 1)]


@pytest.mark.parametrize("opencl_is_first", [False, True])
def test_both_apis_in_one_process(watch, opencl_is_first):
    steps = ["call('cuInit', 0), use_device(0), linear(512)", "import raw_opencl; raw_opencl.buffer(30)"]
    report = watch(watch.script("raw_cuda", "\n".join(reversed(steps) if opencl_is_first else steps)))
    assert watch.sizes(report["leaks"]) == [(1, 512, "linear"), (1, 30, "buffer")]


def test_an_opencl_driver_that_loads_the_hook_does_not_start_it(watch):
    text = "import ctypes; ctypes.CDLL('libnvidia-opencl.so.1').cuInit(0); import raw_opencl"
    if IS_REAL:
        text = "import raw_opencl"
    else:
        shutil.copy(watch.build / "tests/watched-cuda/libcuda.so.1", watch.folder / "libnvidia-opencl.so.1")
        watch.prepend("LD_LIBRARY_PATH", watch.folder)
    assert watch([sys.executable, "-Sc", text])["run"]["hooks"] == {"opencl": True, "cuda": False}


@needs_stand_in
def test_each_device_has_the_whole_budget(watch):
    report = watch.cuda("linear(1000), use_device(1), linear(900), result_of(linear, 101)", "--memory-budget", "1000")
    assert watch.figures(report) == (1900, 1900, 2, 1)
    peaks = {device["name"]: device["peak_bytes"] for device in report["devices"]}
    assert peaks == {"CUDA stand-in 0": 1000, "CUDA stand-in 1": 900}


@needs_stand_in
def test_another_cupti_tool_is_named_as_the_cause(watch):
    text = "call('cuptiSubscribe', None, 1, None), call('cuInit', 0), linear(8)"
    report = watch(watch.script("raw_cuda", text), status=1)
    assert report["peak_bytes"] is None
    assert "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" in report["err"]
