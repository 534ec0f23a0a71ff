"""The pytest plugin: fixtures for users' own tests, and twins as tests.

Every suite of an environment loads this file, so it imports nothing more until a fixture or a twin is used.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    import gpuassay

_OWN_TWINS = Path(__file__).parents[1] / "twins"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("gpuassay").addoption
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    add("--gpuassay-device", metavar="TEXT", help="part of a device's id or name (repeatable)", **repeatable)
    add("--gpuassay-memory-budget", metavar="SIZE", help="the most device memory to use, such as 256MiB")
    add("--gpuassay-require-device", action="store_true", help="without a device, fail rather than skip")
    add("--gpuassay-binding", metavar="NAME", help="run twins through this binding (repeatable)", **repeatable)
    add("--gpuassay-tier", choices=["quick", "full"], default="quick", help="which instances of twins to run")
    add("--gpuassay-seed", metavar="N", type=int, help="the seed of the twins' inputs (random)")


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "needs_memory(size): skip the test if the device has less, and hold its `context` to this much",
        "keeps_memory: the test may leave memory of its `context` alive",
    ):
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # A suite's own `device` or `context` does not ask for this fixture, and so is left alone.
    if "gpuassay_device" in metafunc.fixturenames:
        from gpuassay.pytest_plugin.fixtures import run_on_each_device

        run_on_each_device(metafunc)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    if file_path.parent != _OWN_TWINS or parent.session.isinitpath(file_path):
        return None
    from gpuassay.twins import TOPICS

    is_topic = file_path.suffix == ".py" and file_path.stem in TOPICS
    return pytest.Module.from_parent(parent, path=file_path) if is_topic else None


def pytest_pycollect_makeitem(collector: pytest.Collector, obj: object) -> list[pytest.Item] | None:
    if (type(obj).__module__, type(obj).__name__) != ("gpuassay.harness.catalogue", "Definition"):
        return None
    from gpuassay.pytest_plugin.twins import collect

    return collect(collector, obj)


@pytest.fixture
def gpuassay_device(request: pytest.FixtureRequest) -> "gpuassay.Device":
    """Each chosen device in turn, for suites in which `device` means something else."""
    from gpuassay.pytest_plugin.fixtures import admit

    return admit(request)


@pytest.fixture
def gpuassay_context(
    request: pytest.FixtureRequest, gpuassay_device: "gpuassay.Device"
) -> "Iterator[gpuassay.Context]":
    """A new context on it, for suites in which `context` means something else."""
    from gpuassay.pytest_plugin.fixtures import checked_context

    yield from checked_context(request, gpuassay_device)


@pytest.fixture
def device(gpuassay_device: "gpuassay.Device") -> "gpuassay.Device":
    """Each gpuassay.Device in turn. --gpuassay-device chooses among them."""
    return gpuassay_device


@pytest.fixture
def context(gpuassay_context: "gpuassay.Context") -> "gpuassay.Context":
    """A new gpuassay.Context on each device in turn. Memory that the test leaves alive in it is an error."""
    return gpuassay_context
