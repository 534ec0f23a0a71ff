"""What the plugin's options mean, for fixtures and twins alike."""

from collections.abc import Sequence
from typing import NoReturn, Protocol, TypeVar

import pytest

from gpuassay.sizes import parse_size


class _Named(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


Device = TypeVar("Device", bound=_Named)


def choose(config: pytest.Config, devices: Sequence[Device]) -> list[Device]:
    """The devices that --gpuassay-device names, or all."""
    wanted = [text.lower() for text in config.getoption("gpuassay_device")] or [""]
    chosen = [one for one in devices if any(text in one.id.lower() or text in one.name.lower() for text in wanted)]
    if devices and not chosen:
        present = ", ".join(f"{device.id} ({device.name})" for device in devices)
        pytest.fail(f"--gpuassay-device matches none of {present}", pytrace=False)
    return chosen


def end_without_device(config: pytest.Config) -> NoReturn:
    """Skips the test, or fails it if a device is required."""
    reason = "there is no device; `gpuassay doctor` says why"
    if config.getoption("gpuassay_require_device"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def memory_budget(config: pytest.Config) -> int | None:
    """The bytes of --gpuassay-memory-budget."""
    text = config.getoption("gpuassay_memory_budget")
    if text is None:
        return None
    try:
        if budget := parse_size(text):
            return budget
        problem = f"{text!r} is less than a byte; for no budget, leave the option out"
    except ValueError as error:
        problem = str(error)
    pytest.fail(f"--gpuassay-memory-budget: {problem}", pytrace=False)
