"""One binding on one device, and what a worker's twins share there."""

import contextlib
import gc
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gpuassay.apis import APIS
from gpuassay.bindings.declarations import require_sound_instance
from gpuassay.bindings.protocol import Binding, DeviceInfo
from gpuassay.errors import Unsupported
from gpuassay.harness import rules

if TYPE_CHECKING:
    from gpuassay.bindings.native import Native
    from gpuassay.watch import Ledger

_CALL_BYTES = 64
NOT_OWN = "this is a promise of gpuassay's own, which no other binding has made"


def is_own(adapter: type[Binding]) -> bool:
    """Whether its binding is gpuassay's own module."""
    return any(kind.__module__ == "gpuassay.bindings.native" for kind in adapter.__mro__)


@dataclass(frozen=True)
class Plan:
    """How twins are to be run."""

    device: str
    seed: int = 0
    tier: str = "quick"
    memory_budget: int | None = None
    size: int | None = None
    free_bytes: int | None = None
    is_pooled: bool = False
    varies: bool = False
    turn_seconds: float = 0
    candidate: str = ""
    avoid: Sequence[str] = ()


def _note_build(source: str) -> None:
    """Leaves the source where the supervisor finds it, even after a crash."""
    if path := os.environ.get("GPUASSAY_CALL_FILE"):
        with contextlib.suppress(OSError), open(path, "r+b") as file:
            file.seek(_CALL_BYTES)
            file.write(source.encode(errors="replace") + b"\0\0")


class DeviceSession:
    """Everything is made on first use. `ledger` counts the memory of a binding that is not gpuassay's own."""

    def __init__(self, adapter: type[Binding], plan: Plan, ledger: "Ledger | None" = None) -> None:
        self.adapter = adapter
        self.plan = plan
        self.copy_speeds: dict[tuple[int, bool], float] = {}
        self.await_turn: Callable[[], bool] = lambda: False
        """In a plan with turns, waits for the next one. False if there are no more."""
        self._ledger = ledger
        self.open_binding: Binding | None = None
        self.is_opening = False
        """Stays true if the binding could not be opened on the device."""
        self._programs: dict[str, Any] = {}
        self._has_account = False
        self._has_seen_memory = False

    @property
    def is_own(self) -> bool:
        """Whether the binding is gpuassay's own module."""
        return is_own(self.adapter)

    @property
    def api(self) -> str:
        """That of the plan's device."""
        return self.plan.device.partition(":")[0]

    @cached_property
    def device(self) -> DeviceInfo:
        """The plan's device, as the binding describes it."""
        adapter: Any = self.adapter
        for device in self.adapter.own_devices():
            if device.id == self.plan.device:
                return device
        # One API's broken driver must not take the other's devices with it.
        found: list[DeviceInfo] = adapter.devices(self.api) if self.is_own else adapter.devices()
        for device in found:
            if device.id == self.plan.device:
                return device
        if adapter.api not in ("", self.api):
            raise Unsupported(f"{adapter.__name__} takes only {adapter.api} devices")
        seen = ", ".join(device.id for device in found) or "none"
        raise LookupError(f"{adapter.__name__} does not find {self.plan.device}; it finds {seen}")

    @cached_property
    def limits(self) -> rules.Limits:
        """What the rules of sizing need to know of the device and the plan."""
        device, plan = self.device, self.plan
        return rules.Limits(
            memory_bytes=rules.as_bytes(device.memory_bytes),
            max_allocation_bytes=rules.as_bytes(device.max_allocation_bytes),
            max_group_size=device.max_group_size,
            budget_bytes=rules.as_bytes(plan.memory_budget),
            free_bytes=rules.as_bytes(plan.free_bytes),
            shares_host_memory=device.shares_host_memory,
            is_simulator=device.kind == "simulator",
            is_full_tier=plan.tier == "full",
        )

    @property
    def binding(self) -> Binding:
        """The binding, open on the device."""
        if self.open_binding is None:
            device = self.device
            self.is_opening = True
            opened = self.adapter(device)
            self.is_opening = False
            require_sound_instance(opened)
            self.open_binding = opened
        return self.open_binding

    @property
    def native(self) -> "Native":
        """The same, if it is gpuassay's own."""
        if not self.is_own:
            raise Unsupported(NOT_OWN)
        own: Any = self.binding
        native: Native = own
        return native

    def program(self, source: str) -> Any:
        """A program that is built only once."""
        if source not in self._programs:
            _note_build(source)
            self._programs[source] = self.binding.build(source)
        return self._programs[source]

    def scaled(self, count: int) -> int:
        """A size that the device can get through. A simulator gets a few scan tiles, and a varying remainder."""
        return rules.scale(self.limits, count)

    def why_not_counted(self) -> str | None:
        """Why the binding's memory is not being counted, if it is not."""
        if self.is_own:
            return None
        if self.api not in APIS:
            return "no driver has this device"
        if self._ledger is None:
            return "the memory ledger is not in use"
        if self.adapter.has_own_process:
            # The hooks of this process say nothing of that one's.
            self._has_seen_memory |= self._ledger.figures().peak_bytes > 0
            if self._has_seen_memory:
                return None
            return self._ledger.why_not_hooked(self.api) or "the ledger has seen no allocation by the program"
        return self._ledger.why_not_hooked(self.api)

    def start(self, need: int | None) -> None:
        """Starts a case's account. Only gpuassay's own binding is held to the need; others, to the user's budget."""
        binding = self.binding
        if self.is_own:
            self.native.scan_path = "automatic"
            self.native.context.set_memory_budget(self.plan.memory_budget if need is None else need)
            self.native.context.reset_peak()
        elif self._ledger is not None:
            binding.trim()
            self._ledger.set_budget(self.plan.memory_budget)
            self._ledger.mark()
        self._has_account = True

    def usage(self) -> tuple[int, int]:
        """The case's peak, and what it has left alive so far. Both are 0 if they are not counted."""
        if self.is_own:
            use = self.native.context.memory
            return use.peak_bytes, use.live_bytes
        figures = self._ledger.figures() if self._ledger is not None else None
        return (figures.peak_bytes, figures.leftover_bytes) if figures is not None else (0, 0)

    def settle(self) -> tuple[int, int]:
        """Ends the account: the usage once the binding's work has ended, and pools and cycles have been emptied."""
        # Until a case has started, the figures are still those of the one before.
        if self.open_binding is None or not self._has_account:
            return 0, 0
        self._has_account = False
        self.open_binding.finish()
        self.open_binding.trim()
        if self.usage()[1] > 0:
            gc.collect()
            self.open_binding.trim()
        peak, live = self.usage()
        return peak, live if self.open_binding.can_trim else 0

    def reset(self) -> None:
        """Drops the binding's context, which a failed case may have left in any state."""
        self._programs.clear()
        self.open_binding = None
