"""What the layer counts, and what it refuses."""

import re
import signal
import sys
from pathlib import Path

import pytest

MiB = 1 << 20
RUSTICL = "libRusticlOpenCL.so.1"
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"


def choose(watch, driver):
    if driver:
        if not Path(OCLGRIND).exists():
            pytest.skip("the other drivers are not installed")
        watch.environment["OCL_ICD_VENDORS"] = driver


@pytest.mark.parametrize("driver", [None, RUSTICL, OCLGRIND])
def test_a_c_program_gives_exact_figures(watch, driver):
    choose(watch, driver)
    report = watch([watch.build / "tests/known-allocations"])
    assert watch.figures(report) == (7_024_096, 300, 5, 0)
    at_peak = [(1, 4_000_000, "buffer"), (1, 2_020_000, "buffer"), (1, 1_000_000, "buffer"), (1, 4096, "image")]
    assert watch.sizes(report["live_at_peak"]) == at_peak
    assert watch.sizes(report["largest"]) == [*at_peak, (1, 300, "buffer")]
    assert watch.sizes(report["leaks"]) == [(1, 300, "buffer")]
    assert max(report["timeline"]["highest_bytes"]) == 7_024_096
    assert "peak 6.699 MiB (7024096 bytes); 5 allocations, 0 failed; 300 B never released" in report["err"]


def test_clinfo_shows_the_reduced_size(watch):
    report = watch(["clinfo", "--raw"], "--memory-budget", "256MiB")
    for name in ("CL_DEVICE_GLOBAL_MEM_SIZE", "CL_DEVICE_MAX_MEM_ALLOC_SIZE"):
        assert re.findall(rf"{name} +(\d+)", report["out"]) == [str(256 * MiB)]


def test_a_budget_never_enlarges_a_device(watch):
    report = watch(["clinfo", "--raw"], "--memory-budget", "1000TiB")
    assert int(re.findall(r"CL_DEVICE_GLOBAL_MEM_SIZE +(\d+)", report["out"])[0]) < 1000 << 40


def test_images_count_their_texels_and_views_count_nothing(watch):
    report = watch.opencl("""
        image(IMAGE_3D, 8, 4, 2, layers=9), image(IMAGE_2D_ARRAY, 16, 4, layers=3)
        parent = buffer(4096)
        view = image(IMAGE_1D_BUFFER, 1024, parent=parent)
        release(parent)
        call("clRetainMemObject", parent)
        release(view)
        release(buffer(10))
        release(parent)
    """)
    assert watch.figures(report) == (256 + 768 + 4096 + 10, 256 + 768, 4, 0)


def test_shared_virtual_memory_is_counted_once(watch):
    text = """
        first, second = svm(3 * MiB), svm(MiB)
        assert first and second and svm(1) is None
        release(buffer(MiB, USE_HOST_PTR, first))
        call("clEnqueueSVMFree", queue, 1, byref(c_void_p(first)), None, None, 0, None, None)
        call("clFinish", queue)
        pointer_from("clSVMFree", context, second)
        assert svm(4 * MiB)
    """
    assert watch.figures(watch.opencl(text, "--memory-budget", "4MiB")) == (4 * MiB, 4 * MiB, 3, 1)


@pytest.mark.parametrize(("driver", "options"), [(None, []), (None, ["--lazy"]), (RUSTICL, []), (OCLGRIND, [])])
def test_a_released_buffer_counts_while_a_queued_kernel_uses_it(watch, driver, options):
    choose(watch, driver)
    text = """
        touch, gate = kernel(), closed_gate()
        for _ in range(16):
            used = buffer(32 * MiB)
            set_argument(touch, used), start(touch, gate), release(used)
        open_gate(gate)
        write(last := buffer(64 * MiB)), release(last)
    """
    report = watch.opencl(text, "--max-peak", "64MiB", "--no-leaks", *options, status=1)
    assert watch.figures(report) == (512 * MiB, 0, 17, 0)
    assert report["driver_held_at_peak_bytes"] == 480 * MiB
    assert "480 MiB was held by the driver" in report["findings"][0]
    assert report["broken_limits"] == ["--max-peak: the peak of 512 MiB is over 64 MiB"]


@pytest.mark.parametrize(
    "use_and_release",
    [
        "set_argument(touch, part := part_of(used := buffer(4096))), start(touch, gate), release(used), release(part)",
        "call('clEnqueueCopyBuffer', queue, used := buffer(4096), kept, 0, 0, 4, *after(gate), None), release(used)",
        "call('clEnqueueReadImage', queue, used := image(IMAGE_3D, 16, 16, 4), 0, origin, texel, 0, 0, host,"
        " *after(gate), None), release(used)",
        "call('clEnqueueSVMFree', queue, 1, byref(c_void_p(svm(4096))), None, None, *after(gate), None)",
    ],
)
def test_what_queued_commands_hold_takes_from_the_budget_until_they_have_run(watch, use_and_release):
    text = f"""
        touch, kept, gate = kernel(), buffer(4), closed_gate()
        origin, texel, host = (c_size_t * 3)(), (c_size_t * 3)(1, 1, 1), c_uint64()
        host = byref(host)
        {use_and_release}
        assert status_of(buffer, 4096) == OUT_OF_MEMORY
        open_gate(gate)
        release(buffer(4096)), release(kept)
    """
    assert watch.figures(watch.opencl(text, "--memory-budget", "5000")) == (4100, 0, 3, 1)


@pytest.mark.parametrize(
    "wait",
    [
        "call('clFinish', queue)",
        "call('clWaitForEvents', 1, byref(event))",
        "call('clEnqueueReadBuffer', queue, kept, 1, 0, 4, byref(c_int()), 0, None, None)",
    ],
)
@pytest.mark.parametrize("steps", ["{}, release(used)", "release(used), {}"])
def test_a_program_that_waits_has_the_same_peak_however_late_the_driver_frees(watch, wait, steps):
    text = f"""
        touch, kept, event = kernel(), buffer(4), c_void_p()
        for _ in range(300):
            set_argument(touch, used := buffer(1000)), start(touch, event=byref(event))
            {steps.format(wait)}
            call("clReleaseEvent", event)
    """
    assert watch.opencl(text)["peak_bytes"] == 1004


def test_rusticl_holds_a_kernels_argument_and_lets_go_of_what_a_wait_has_passed(watch):
    choose(watch, RUSTICL)
    text = """
        touch, events = kernel(), []
        for _ in range(20):
            set_argument(touch, used := buffer(1000)), start(touch, event=byref(event := c_void_p())), release(used)
            events.append(event)
            if len(events) > %d:
                call("clWaitForEvents", 1, byref(events.pop(0)))
        # Its clFinish does not wait for work that was flushed, and an exit during that work can crash.
        call("clWaitForEvents", 1, byref(event))
    """
    assert watch.figures(watch.opencl(text % 0)) == (2000, 0, 20, 0)
    assert watch.figures(watch.opencl(text % 3)) == (4000, 0, 20, 0)


def test_the_driver_ends_a_hold_while_the_queue_is_still_busy(watch):
    text = """
        import time
        touch, first_gate, second_gate = kernel(), closed_gate(), closed_gate()
        set_argument(touch, used := buffer(4000)), start(touch, first_gate), release(used)
        set_argument(touch, buffer(4)), start(touch, second_gate)
        call("clFlush", queue), call("clSetUserEventStatus", first_gate, 0)
        while status_of(buffer, 4000):
            time.sleep(0.01)
        open_gate(second_gate)
    """
    assert watch.opencl(text, "--memory-budget", "5000")["peak_bytes"] == 4004


def test_what_only_the_driver_holds_at_the_end_is_no_leak(watch):
    text = (
        "set_argument(touch := kernel(), used := buffer(64)), start(touch, closed_gate()), release(used), os._exit(0)"
    )
    assert watch.figures(watch.opencl(text, "--no-leaks")) == (64, 0, 1, 0)


def test_the_budget_is_exact_and_gives_the_apis_own_error(watch):
    text = """
        held = buffer(600)
        assert status_of(buffer, 401) == status_of(buffer, 401) == OUT_OF_MEMORY
        assert status_of(buffer, 2**64 - 1) == status_of(image, IMAGE_3D, 8, 8, 8) == OUT_OF_MEMORY
        release(buffer(400))
        assert status_of(buffer, 1000) == OUT_OF_MEMORY
        release(held)
        release(buffer(1000))
    """
    report = watch.opencl(text, "--memory-budget", "1000")
    assert watch.figures(report) == (1000, 0, 3, 5)
    first, *_, last = report["failures"]
    assert (first["bytes"], first["live_bytes"], first["allowed_bytes"], first["attempts"]) == (401, 600, 1000, 2)
    assert (first["cause"], first["recovered"], watch.sizes(first["holders"])) == (
        "budget",
        False,
        [(1, 600, "buffer")],
    )
    assert (last["recovered"], last["freed_bytes"]) == (True, 600)


def test_the_drivers_own_errors_pass_and_are_no_shortage(watch):
    report = watch.opencl("print(status_of(buffer, 0), status_of(buffer, 64, USE_HOST_PTR))")
    assert (report["out"], watch.figures(report)) == ("-61 -37\n", (0, 0, 0, 0))


def test_the_drivers_own_shortage_is_a_failure(watch):
    # PoCL refuses the buffer, and NVIDIA its first use.
    report = watch.opencl("assert status_of(lambda: write(buffer(1 << 60))) != 0")
    assert [failure["cause"] for failure in report["failures"]] == ["driver"]


def test_fail_allocation_fails_from_the_nth_on(watch):
    report = watch.opencl("print([status_of(buffer, 8) for _ in range(5)])", "--fail-allocation", "3")
    assert report["out"] == "[0, 0, -4, -4, -4]\n"
    assert (report["failures"][0]["number"], report["failures"][0]["cause"]) == (3, "injected")


@pytest.mark.parametrize(
    "use",
    [
        "write(late)",
        "write(part_of(late))",
        "copy(early, late)",
        "map_(late)",
        "migrate(late)",
        "(set_argument(touch := kernel(), late), call('clRetainKernel', touch), call('clReleaseKernel', touch),"
        " launch(touch))",
    ],
)
def test_lazy_fails_at_first_use_and_for_good(watch, use):
    text = f"""
        early, late, unused = buffer(3 * MiB), buffer(2 * MiB), buffer(64 * MiB)
        write(early)
        assert status_of(lambda: {use}) == OUT_OF_MEMORY
        write(early)
        release(early), release(unused)
        assert status_of(write, late) == OUT_OF_MEMORY
        late = buffer(4 * MiB)
        write(late)
    """
    report = watch.opencl(text, "--memory-budget", "4MiB", "--lazy")
    assert watch.figures(report) == (4 * MiB, 4 * MiB, 4, 1)
    assert report["failures"][0]["freed_bytes"] == 3 * MiB


def test_lazy_counts_only_a_kernels_last_argument_and_defers_injected_failures(watch):
    text = """
        first, second, third, touch = buffer(100), buffer(20), buffer(8), kernel()
        set_argument(touch, first), set_argument(touch, second), launch(touch)
        assert status_of(write, third) == OUT_OF_MEMORY
    """
    assert watch.figures(watch.opencl(text, "--lazy", "--fail-allocation", "3")) == (20, 120, 3, 1)


def test_lazy_does_not_take_a_new_buffer_for_an_old_argument_with_its_handle(watch):
    text = """
        touch, old, kept = kernel(), buffer(100), buffer(20)
        set_argument(touch, old), write(old), write(kept)
        set_argument(touch, kept), release(old)
        unused = [buffer(5000) for _ in range(8)]
        launch(touch)
        set_argument(touch, part_of(buffer(300))), launch(touch)
    """
    assert watch.opencl(text, "--lazy")["peak_bytes"] == 320


def test_threads_are_counted_exactly(watch):
    report = watch.opencl("""
        import threading
        barrier = threading.Barrier(4)
        def work():
            for _ in range(500):
                release(buffer(64))
            barrier.wait()
            held = buffer(1000)
            barrier.wait()
            release(held)
        for _ in range(4):
            threading.Thread(target=work).start()
    """)
    assert watch.figures(report) == (4000, 0, 2004, 0)


def test_children_share_the_budget_and_give_it_back_however_they_end(watch):
    text = """
        import subprocess
        def child(text):
            return subprocess.run([sys.executable, "-Sc", "import os; from raw_opencl import *; " + text]).returncode
        held = buffer(100)
        assert child("buffer(900)") == 0
        assert child("buffer(900); os.kill(os.getpid(), 9)") == -9
        assert child("buffer(900); os.execvp('sh', ['sh', '-c', '%s/tests/opencl-loops allocate 20'])") == 0
        assert child("assert status_of(buffer, 901) == OUT_OF_MEMORY") == 0
        release(held)
    """
    report = watch.opencl(text % watch.build, "--memory-budget", "1000")
    assert watch.figures(report) == (1000, 2704, 25, 1)
    assert watch.sizes(report["leaks"])[0] == (3, 900, "buffer")


def test_a_forked_child_has_its_own_allocations(watch):
    report = watch.opencl("""
        held = buffer(100)
        if os.fork() == 0:
            release(held)
            buffer(7)
            os._exit(0)
        assert os.wait()[1] == 0
        release(buffer(3))
        release(held)
    """)
    assert watch.figures(report) == (107, 7, 3, 0)


@pytest.mark.parametrize(
    ("crash", "number"), [("os.kill(os.getpid(), 9)", signal.SIGKILL), ("ctypes.string_at(0)", signal.SIGSEGV)]
)
def test_the_figures_survive_a_crash(watch, crash, number):
    report = watch.opencl(f"buffer(5), release(buffer(70)), {crash}", status=-number)
    assert watch.figures(report) == (75, 5, 2, 0)
    assert (report["run"]["signal"], report["run"]["exit_status"]) == (number, None)
    assert f"killed by {number.name}" in report["err"]


def test_find_minimum_is_exact_for_a_fixed_need(watch):
    report = watch([watch.build / "tests/known-allocations"], "--find-minimum")
    assert report["minimum"] == {"passes_at_bytes": 7_024_096, "fails_at_bytes": 7_024_095}
    assert len(re.findall("watch: (passes|fails) under", report["err"])) == 2


def test_find_minimum_goes_below_the_peak_and_reads_its_input_again(watch):
    (watch.folder / "sizes").write_text("1000 3000")
    text = """
        needed, optional = map(int, sys.stdin.read().split())
        buffer(needed), status_of(buffer, optional)
    """
    with (watch.folder / "sizes").open() as sizes:
        report = watch.opencl(text, "--find-minimum", stdin=sizes)
    assert report["minimum"] == {"passes_at_bytes": 1000, "fails_at_bytes": 999}
    assert (report["run"]["memory_budget"], report["peak_bytes"]) == (1000, 1000)


def test_find_minimum_says_when_there_is_none(watch):
    report = watch.opencl("buffer(8), sys.exit(5)", "--find-minimum", status=5)
    assert report["minimum"]["passes_at_bytes"] is None
    assert "did not pass on its first run" in report["err"]
    report = watch.opencl("buffer(8), os.mkdir('once')", "--find-minimum", "--memory-budget", "30", status=1)
    assert "passed once, and then under no budget" in report["err"]


def test_an_interrupted_search_keeps_what_it_knew(watch):
    text = "status_of(buffer, 80) and (print(flush=True), signal.pause())"
    process = watch.start(watch.script("raw_opencl", text), "--find-minimum")
    process.stdout.readline()
    process.terminate()
    assert watch.finish(process, -signal.SIGTERM)["minimum"] == {"passes_at_bytes": 80, "fails_at_bytes": None}


def test_a_pyopencl_sweep_that_leaves_its_arrays_in_cycles(watch):
    pytest.importorskip("pyopencl")
    sweep = [sys.executable, watch.programs / "scan_sweep.py"]
    lazily = watch(sweep, "--memory-budget", "256MiB", "--lazy", status=1)
    assert "MEM_OBJECT_ALLOCATION_FAILURE" in lazily["err"]
    # PyOpenCL answers a refusal by collecting and asking again, which saves it where that is not too late.
    at_once = watch(sweep, "--memory-budget", "256MiB", "--no-failed-allocations", status=1)
    assert at_once["run"]["exit_status"] == 0
    for report in (lazily, at_once):
        assert "refused 64 MiB, the program released 184 MiB" in report["findings"][0]
        assert "garbage collector" in report["err"]
    collecting = watch([*sweep, "collect"], "--memory-budget", "256MiB", "--lazy", "--no-failed-allocations")
    assert collecting["findings"] == []


def test_unified_shared_memory_is_counted_and_other_allocators_are_named(watch):
    watch.environment |= {
        "OPENCL_LAYERS": str(watch.build / "tests/libdevice_layer.so"),
        "GPUASSAY_DEVICE": "unified_memory",
    }
    text = """
        def extension(name, result):
            return ctypes.CFUNCTYPE(result)(pointer_from("clGetExtensionFunctionAddressForPlatform", platform, name))

        def allocate(size):
            function = extension(b"clDeviceMemAllocINTEL", c_void_p)
            return function(*widened([context, device, None, size, 0, None]))

        extension(b"clMemBlockingFreeINTEL", c_int)(*widened([context, allocate(3 * MiB)]))
        assert allocate(2 * MiB) and not allocate(3 * MiB)
        extension(b"clImportMemoryARM", c_void_p)
    """
    report = watch.opencl(text, "--memory-budget=4MiB", status=1)
    assert watch.figures(report) == (3 * MiB, 2 * MiB, 2, 1)
    assert watch.sizes(report["leaks"]) == [(1, 2 * MiB, "usm")]
    assert "not shown to hold, since the program looked up clImportMemoryARM" in report["broken_limits"][0]
