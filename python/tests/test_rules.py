"""The rules of sizing, which both harnesses go by, as Python reaches them."""

import subprocess
from dataclasses import replace

import pytest

from gpuassay.bindings import Binding, DeviceInfo
from gpuassay.harness import GiB, KiB, MiB, Parameters, arrays, rules
from gpuassay.harness.library import library
from gpuassay.harness.session import DeviceSession, Plan

GPU = DeviceInfo("own:0", "own", memory_bytes=8 * GiB, max_allocation_bytes=2 * GiB)


def limits(device=GPU, **plan):
    class Adapter(Binding):
        @classmethod
        def devices(cls):
            return [device]

    return DeviceSession(Adapter, Plan(device.id, **plan)).limits


def test_the_library_needs_no_runtime_driver_or_python():
    needed = subprocess.run(["ldd", library()._name], capture_output=True, text=True, check=True).stdout
    names = [line.split()[0] for line in needed.splitlines()]
    assert [name for name in names if name.startswith(("libgpuassay", "libOpenCL", "libpython", "libfmt"))] == []


def test_only_a_simulator_gets_a_smaller_size():
    simulator = limits(replace(GPU, kind="simulator"))
    assert [rules.scale(simulator, count) for count in (9213, 9214, 1 << 33)] == [9213, 8217, 8192 + (1 << 33) % 1021]
    assert rules.scale(limits(), 1 << 33) == 1 << 33


def test_a_need_grows_with_the_size_and_in_small_groups():
    assert arrays(2)(Parameters(type="int32", n="1000")) == 8000 + 20 + 64 * KiB
    assert [rules.choose_need(limits(), 800, 800, size, 10) for size in (0, 10, 11, 30)] == [800, 800, 1600, 2400]
    assert rules.choose_need(limits(), 800, 400, 30, 10) == 800
    assert rules.choose_need(limits(replace(GPU, max_group_size=32)), 800, 800, 10, 10) == 900
    assert rules.choose_need(limits(), GiB, GiB, 1 << 70, 1) == rules.UNLIMITED


def test_a_shortage_names_its_limit():
    def shortage(need, largest=0, device=GPU, **plan):
        return rules.find_shortage(limits(device, **plan), need, largest)

    assert shortage(KiB, 2 * GiB, memory_budget=KiB) == ""
    assert shortage(2 * KiB, memory_budget=KiB) == (
        "needs 2 KiB (2048 bytes) of device memory, and the budget allows 1 KiB (1024 bytes)"
    )
    assert "the device has 8 GiB" in shortage(1 << 64)
    assert "in one allocation, and the device allows 2 GiB" in shortage(KiB, 2 * GiB + 1)
    assert "of host memory" in shortage(1 << 50, device=replace(GPU, memory_bytes=1 << 50))


def test_a_probe_keeps_to_the_least_limit():
    assert rules.probe_limit(limits()) == 8 * GiB
    assert rules.probe_limit(limits(memory_budget=3 * GiB, free_bytes=5 * GiB)) == 3 * GiB
    assert rules.probe_limit(limits(free_bytes=5 * GiB)) == 5 * GiB
    assert rules.probe_limit(limits(replace(GPU, kind="simulator"))) == 4 * MiB
    shared = replace(GPU, shares_host_memory=True)
    for tier, most in (("quick", GiB), ("full", 4 * GiB)):
        expected = min(most, rules.available_host_bytes() // 4)
        assert rules.probe_limit(limits(shared, tier=tier)) == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(
    ("plan", "tried", "usable", "limited_by"),
    [
        ({}, 100, 100, "the reported size"),
        ({}, 100, 90, "the driver"),
        ({}, 50, 50, "the probe's own limit"),
        ({"memory_budget": 50}, 50, 50, "the budget"),
        ({"free_bytes": 60}, 60, 60, "what other programs left"),
        ({"free_bytes": 60}, 50, 40, "what other programs left"),
        ({"free_bytes": 60, "memory_budget": 50}, 50, 50, "the budget"),
    ],
)
def test_headroom_says_what_limited_it(plan, tried, usable, limited_by):
    assert rules.limited_by(limits(**plan), 100, tried, usable) == limited_by
