"""The work of the fixtures `device` and `context`."""

import gc
from collections.abc import Generator, Iterator
from typing import Any

import pytest

import gpuassay as ga
from gpuassay.pytest_plugin.options import choose, end_without_device, memory_budget
from gpuassay.sizes import format_bytes, parse_size

_DEVICES = pytest.StashKey[list[ga.Device]]()
_PASSED = pytest.StashKey[bool]()


class _Outcomes:
    """Hooks that only a suite that uses the fixtures pays for."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if "gpuassay_device" not in getattr(item, "fixturenames", ()) or call.when == "teardown":
            return
        if report.failed and call.excinfo is not None and call.excinfo.errisinstance(ga.Unsupported):
            report.outcome = "skipped"
            report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"unsupported: {call.excinfo.value}")
        item.stash[_PASSED] = call.when == "call" and report.passed


def _devices(config: pytest.Config) -> list[ga.Device]:
    if _DEVICES not in config.stash:
        config.stash[_DEVICES] = choose(config, ga.devices())
        config.pluginmanager.register(_Outcomes(), "gpuassay-outcomes")
    return config.stash[_DEVICES]


def run_on_each_device(metafunc: pytest.Metafunc) -> None:
    """Gives a test an instance for each device, or one that says that there is none."""
    memory_budget(metafunc.config)
    devices = _devices(metafunc.config)
    names = [device.id for device in devices] or ["no-device"]
    metafunc.parametrize("gpuassay_device", devices or [None], indirect=True, ids=names)


def _need(request: pytest.FixtureRequest) -> int | None:
    marker = request.node.get_closest_marker("needs_memory")
    if marker is None:
        return None
    sizes = [*marker.args, *marker.kwargs.values()]
    if len(sizes) != 1:
        raise TypeError('needs_memory takes one size, as in needs_memory("256MiB")')
    return parse_size(sizes[0])


def admit(request: pytest.FixtureRequest) -> ga.Device:
    """The test's device, if it has room for the test. One that is asked for only at run time is the first."""
    device: ga.Device | None = getattr(request, "param", None) or next(iter(_devices(request.config)), None)
    if device is None:
        end_without_device(request.config)
    need = _need(request) or 0
    for available, source in ((memory_budget(request.config), "the budget allows"), (device.memory_bytes, "it has")):
        if available is not None and need > available:
            pytest.skip(f"no room on {device.id}: needs {format_bytes(need)}, and {source} {format_bytes(available)}")
    return device


def checked_context(request: pytest.FixtureRequest, device: ga.Device) -> Iterator[ga.Context]:
    """A context that is held to the test's need, and must be empty once the test has passed."""
    need = _need(request)
    context = ga.Context(device, memory_budget=memory_budget(request.config) if need is None else need)
    item = request.node
    earlier = set(item.funcargs)
    yield context
    item.user_properties.append(("peak_bytes", context.memory.peak_bytes))
    # The traceback of a test that did not pass keeps its arrays alive.
    if not item.stash.get(_PASSED, False):
        return
    context.queue.finish()
    if context.memory.live_bytes == 0 or item.get_closest_marker("keeps_memory"):
        return
    # Later fixtures have been torn down, but pytest still holds their values.
    item.funcargs.update(dict.fromkeys(item.funcargs.keys() - earlier))
    gc.collect()
    if leaked := context.memory.live_bytes:
        advice = "release them, or mark the test keeps_memory"
        pytest.fail(f"{leaked} bytes were still live on {device.id} when the test ended; {advice}", pytrace=False)
