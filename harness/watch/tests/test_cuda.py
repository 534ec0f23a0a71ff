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
        ("ordered", "cuMemFreeAsync", "stream-ordered"),
        ("pooled", "cuMemFree_v2", "stream-ordered"),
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
