"""Devices that are small, shared or unusual, and that nobody may be accused of."""

import fcntl
import json
import re
import shutil
from pathlib import Path

import pytest

LARGE = "memory/round_trip/33554433"
# The stand-in's kernels do nothing, so they must not win the trial for the fastest copy.
SLOW_KERNELS = {"GPUASSAY_STAND_IN_LAUNCH_MS": 20}


def playing(gpuassay, kind):
    return {"OPENCL_LAYERS": gpuassay.build / "tests/libdevice_layer.so", "GPUASSAY_DEVICE": kind}


def filters(*patterns):
    return [f"--filter={pattern}" for pattern in patterns]


def test_a_device_that_admits_one_process_gets_one_worker(gpuassay):
    chosen = filters("memory/round_trip/*", "buffer/fill/*", "driver/fill/*")
    run = gpuassay.check("--jobs=3", *chosen, **playing(gpuassay, "admits_one_process"))
    assert (run.status, set(run.statuses.values())) == (0, {"pass"})


def test_a_listed_defects_experiment_waits_until_it_can_have_the_device(gpuassay):
    case = "language/barrier/branch_ends_round/16/asked"
    run = gpuassay.check("--tier=full", *filters(case), **playing(gpuassay, "admits_one_process"))
    assert run.statuses == {case: "known"}


def test_a_device_that_another_program_holds_is_the_environments_fault(gpuassay):
    with open(gpuassay.folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run = gpuassay.check(
            *filters("memory/round_trip/1", "driver/fill/0/1"), **playing(gpuassay, "admits_one_process")
        )
    [finding] = run.findings
    assert (run.status, finding["blame"], finding["call"]) == (1, "environment", "clCreateContext")


def test_refused_memory_is_no_room_where_it_is_tight(gpuassay):
    chosen = filters(LARGE, "memory/round_trip/1", "driver/write_and_read/67108864")
    run = gpuassay.check(*chosen, **playing(gpuassay, "small_and_full"))
    assert (run.status, sorted(run.statuses.values())) == (0, ["no-room", "no-room", "pass"])
    assert "needs 32.2" in run.results[LARGE]["message"]


def test_refused_memory_is_the_environments_fault_where_it_should_be_ample(gpuassay):
    [finding] = gpuassay.check("--filter", LARGE, **playing(gpuassay, "large_and_full")).findings
    assert finding["blame"] == "environment"
    assert any("of the device's 64 GiB" in line for line in finding["evidence"])


def test_a_shared_card_is_planned_by_its_free_memory(gpuassay, cuda):
    run = gpuassay.check(*filters("headroom/*", LARGE), **cuda, GPUASSAY_STAND_IN_FREE_MIB=24)
    assert (run.status, run.statuses[LARGE]) == (0, "no-room")
    assert "24 MiB were free of the device's 1 GiB" in run.results[LARGE]["message"]
    assert {(one["usable_bytes"], one["limited_by"]) for one in run.report["headroom"]} == {
        (24 << 20, "what other programs left")
    }


def test_a_throttled_card_does_not_escape_its_floor(gpuassay, cuda):
    arguments = ["--filter=memory/copy/*", "--size=8200"]
    throttled = cuda | SLOW_KERNELS | {"GPUASSAY_STAND_IN_THROTTLED": 1}
    assert gpuassay.check(*arguments, **throttled).status == 77
    [finding] = gpuassay.check(*arguments, "--floor=*=0.5", **throttled).findings
    assert (finding["blame"], "throttled" in finding["cause"]) == ("environment", True)


def test_small_limits_are_honoured(gpuassay):
    chosen = filters(
        "driver/launch/3/*",
        "driver/barrier",
        "driver/dynamic*",
        "*/constant_memory",
        "kernel/*shared*",
        "scan/tile_edges/portable/*",
    )
    run = gpuassay.check(*chosen, **playing(gpuassay, "small_limits"))
    assert run.status == 0, run.out
    assert run.statuses["driver/launch/3/256"] == run.statuses["scan/tile_edges/portable/int32"] == "pass"
    assert run.statuses["driver/barrier"] == run.statuses["kernel/static_shared_memory"] == "unsupported"


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["small_limits", "embedded_without_long", "embedded_without_filters", "admits_one_process"]
)
def test_the_quick_tier_passes(gpuassay, kind):
    run = gpuassay.check(**playing(gpuassay, kind))
    assert run.status == 0, run.out


@pytest.mark.slow
@pytest.mark.parametrize("size", [8, 128])
def test_the_quick_tier_passes_with_small_work_groups(gpuassay, size):
    run = gpuassay.check("--binding=cpp", "--binding=python", POCL_MAX_WORK_GROUP_SIZE=size)
    assert run.status == 0, run.out


def test_an_embedded_device_without_long_integers_runs_what_it_can(gpuassay):
    chosen = filters("driver/atomics", "kernel/atomics", "memory/round_trip/1")
    run = gpuassay.check(*chosen, **playing(gpuassay, "embedded_without_long"))
    assert (run.status, sorted(run.statuses.values())) == (0, ["pass", "unsupported", "unsupported"])


def test_an_embedded_device_need_not_filter_floats(gpuassay):
    run = gpuassay.check("--filter=*sampler/2d/linear/clamp/*", **playing(gpuassay, "embedded_without_filters"))
    assert (run.status, ["note" in result for result in run.results.values()]) == (0, [True, True])


def test_an_embedded_device_is_not_excused_garbage(gpuassay):
    variables = playing(gpuassay, "embedded_without_filters") | {"GPUASSAY_DEFECT": "snorm_is_unorm"}
    variables["OPENCL_LAYERS"] = f"{variables['OPENCL_LAYERS']}:{gpuassay.build}/tests/libdefect_layer.so"
    assert gpuassay.check("--filter=texture/format/2d/snorm16/4", **variables).status == 1


def test_a_gpu_that_shares_the_hosts_memory_is_not_asked_for_too_much(gpuassay):
    run = gpuassay.check("--tier=full", "--filter=driver/more_than_reported", **playing(gpuassay, "integrated_gpu"))
    assert list(run.statuses.values()) == ["unsupported"]


@pytest.mark.parametrize(
    ("kind", "hardware"), [("amd_gpu", "pci:0000:c3:02"), ("mig_instance", "pci:0000:c3:00/01020304")]
)
def test_a_card_is_told_from_its_like(gpuassay, kind, hardware):
    [device] = json.loads(gpuassay("devices", "--json", **playing(gpuassay, kind)).out)
    assert device["hardware"] == hardware


def test_what_no_specification_promises_is_a_note(gpuassay):
    run = gpuassay.check("--tier=full", "--filter=driver/number_for_buffer", "--no-default-expect")
    assert (run.status, run.findings) == (0, [])
    assert "note driver/number_for_buffer on opencl:pocl:0: the worker was killed" in run.out


def test_a_crash_at_an_exit_during_a_compilation_fails_no_run(gpuassay):
    crashes = {
        "OPENCL_LAYERS": gpuassay.build / "tests/libdefect_layer.so",
        "GPUASSAY_DEFECT": "unfinished_task_crashes_at_exit",
    }
    run = gpuassay.check("--filter=driver/exit_while_compiling", **crashes)
    [result] = run.results.values()
    assert (run.status, result["status"], "killed by SIG" in result["note"]) == (0, "pass", True)


def test_an_embedded_device_may_lack_a_compiler(gpuassay):
    chosen = filters("driver/required_*", "driver/atomics", "math/add/float32/scalar", "health/memory")
    run = gpuassay.check(*chosen, **playing(gpuassay, "embedded_without_compiler"))
    assert (run.status, set(run.statuses.values())) == (0, {"pass", "unsupported"})


def test_a_true_timer_passes_however_late_the_host_is_woken(gpuassay):
    run = gpuassay.check("--filter=driver/*_times", **playing(gpuassay, "slow_to_wake"))
    assert run.statuses == {"driver/event_times": "pass", "driver/marker_times": "pass"}


def test_nothing_is_released_while_a_launch_waits_for_a_user_event(gpuassay):
    chosen = filters("driver/release_while_queued", "driver/user_event", "driver/ordering/in_order/*")
    run = gpuassay.check(*chosen, **playing(gpuassay, "strict_about_releases"))
    assert set(run.statuses.values()) == {"pass"}


def test_sub_groups_are_enabled_where_they_are_an_extension(gpuassay):
    one_lane = {
        "get_sub_group_local_id()": "0",
        "get_sub_group_size()": "1",
        "get_max_sub_group_size()": "1",
        "get_sub_group_id()": "get_local_id(0)",
        "sub_group_broadcast(x, lane)": "(x)",
    }
    variables = playing(gpuassay, "sub_groups_as_extension") | {
        "GPUASSAY_DEFECT": "source_is_rewritten",
        "GPUASSAY_MISCOMPILES": "#pragma OPENCL EXTENSION cl_khr_subgroups : enable",
        "GPUASSAY_MISCOMPILES_AS": "\n".join(f"#define {name} {value}" for name, value in one_lane.items()),
    }
    variables["OPENCL_LAYERS"] = f"{variables['OPENCL_LAYERS']}:{gpuassay.build}/tests/libdefect_layer.so"
    run = gpuassay.check("--filter=language/collective/sub_group_broadcast/int32", **variables)
    assert list(run.statuses.values()) == ["pass"]


def test_a_card_with_no_room_for_a_second_process_is_not_blamed(gpuassay, cuda):
    full = {"GPUASSAY_STAND_IN_FREE_MIB": 700, "GPUASSAY_STAND_IN_LOCK": gpuassay.folder / "lock"}
    run = gpuassay.check("--filter=driver/ipc", **cuda, **full)
    assert (run.statuses["driver/ipc"], run.findings) == ("no-room", [])
    assert "in the other process, cuDevicePrimaryCtxRetain failed" in run.results["driver/ipc"]["message"]


def test_a_card_with_no_room_for_a_second_context_is_not_blamed(gpuassay):
    chosen = filters("driver/context_queries", "driver/retain")
    run = gpuassay.check(*chosen, **playing(gpuassay, "has_room_for_one_context"))
    assert (set(run.statuses.values()), run.findings) == ({"no-room"}, [])


def test_a_driver_may_refuse_to_wait_for_a_value(gpuassay, cuda):
    [result] = gpuassay.check("--filter=driver/stream_waits_for_value", **cuda).results.values()
    assert (result["status"], result["message"]) == ("unsupported", "cuda:0 lacks operations on memory in streams")


def test_nothing_is_held_back_while_launches_block(gpuassay, cuda):
    chosen = [*filters("memory/copy/*", "buffer/queues_ordered_by_event"), "--size=8200"]
    run = gpuassay.check(*chosen, **cuda, **SLOW_KERNELS, CUDA_LAUNCH_BLOCKING=1)
    assert run.statuses["buffer/queues_ordered_by_event"] == "unsupported"
    assert {measured["clock"] for measured in run.report["measurements"]} == {"host"}


@pytest.mark.parametrize(
    ("state", "is_timed"), [("power_cap", True), ("lowered_power_cap", False), ("stuck_at_power_cap", False)]
)
def test_a_card_at_its_normal_cap_of_power_is_timed(gpuassay, cuda, state, is_timed):
    run = gpuassay.check("--filter=memory/copy/*", "--size=8200", **cuda, **SLOW_KERNELS, GPUASSAY_CARD=state)
    assert bool(run.report["measurements"]) == is_timed


def test_halves_are_built_with_an_nvrtc_that_has_no_headers_beside_it(gpuassay, cuda):
    [library] = re.findall(r"NVRTC [\d.]+: (\S+)", gpuassay("doctor", **cuda).out)
    alone = gpuassay.folder / "wheel/lib"
    alone.mkdir(parents=True)
    shutil.copy(library, alone)
    for builtins in Path(library).parent.glob("libnvrtc-builtins.so.*"):
        (alone / builtins.name).symlink_to(builtins)
    variables = {"GPUASSAY_NVRTC": alone / Path(library).name, "CUDA_PATH": Path(library).parents[1]}
    [result] = gpuassay.check("--filter=math/hsqrt/float16/scalar", **cuda, **variables).results.values()
    # The stand-in runs no kernel, so the case gets as far as its results.
    assert result.get("symptom") == "wrong-data", result
