"""A twin's parameters and needs, as data that can be read without a device."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from gpuassay.apis import APIS, CHOICES
from gpuassay.harness.rules import allowance_beside

KiB = 1024
MiB = 1024 * KiB
GiB = 1024 * MiB


class Parameters(dict[str, str]):
    """One value for each axis of a grid, as text."""

    def __missing__(self, axis: str) -> str:
        raise LookupError(f'the case\'s grid has no axis named "{axis}"')

    def array_bytes(self) -> int:
        """The bytes of `n` elements of `type`, or of `n` bytes if there is no type."""
        return int(self["n"]) * np.dtype(self.get("type", "uint8")).itemsize


Need = Callable[[Parameters], int]
Axes = Mapping[str, Iterable[Any]]


def arrays(count: int, item_bytes: int | None = None) -> Need:
    """Room for this many arrays of `n` elements of `type`, or of `item_bytes` each, with guards and scratch."""

    def need(parameters: Parameters) -> int:
        each = parameters.array_bytes() if item_bytes is None else int(parameters["n"]) * item_bytes
        return count * each + allowance_beside(each)

    return need


def _combinations(axes: Axes) -> tuple[Parameters, ...]:
    for axis, choices in axes.items():
        if isinstance(choices, str) or not isinstance(choices, Iterable):
            raise TypeError(f"the axis {axis} takes a list of values, such as [{choices!r}]")
    products = itertools.product(*axes.values())
    return tuple(Parameters(zip(axes, map(str, values), strict=True)) for values in products)


@dataclass(frozen=True)
class Grid:
    """The instances of a twin, and how they are to be run. Each method gives a new grid.

    The axis `type` names a dtype. The axis `n` is the size, which the harness may replace with any smaller one
    above zero: on a simulator, or to shrink a failure.
    """

    quick_instances: tuple[Parameters, ...] = ()
    full_instances: tuple[Parameters, ...] = ()
    need: Need | int = MiB
    whole_device: bool = False
    own_process: bool = False
    api: str = ""
    rule: str = ""
    note_on: tuple[str, ...] = ()
    """The APIs that promise less than the twin asks. "" stands for every one."""
    layer: Literal["", "binding"] = ""
    """It is "binding" for a twin that checks a binding's own work, and so has no counterpart in C++."""
    has_fixed_inputs: bool = False
    """Its inputs come from the seed only if the plan says that they vary."""
    chooses_code: bool = False
    """The runtime picks other kernels for it on each kind of device."""
    keeps_context: bool = False
    """A wrong result leaves nothing in the binding's context, so the next twin need not build its kernels again."""
    may_keep_memory: bool = False
    """What it leaves alive is no leak, since a library's compiler may keep what it has traced."""
    is_reducible: bool = False
    """It checks specimens before a reduction.Witness."""
    is_numbered: bool = False
    """Its one axis is `number`, and it takes any other number too."""

    def quick(self, **axes: Iterable[Any]) -> "Grid":
        """Adds each combination of these axes to both tiers. A grid that is given none has one instance."""
        return replace(self, quick_instances=self.quick_instances + _combinations(axes))

    def full(self, **axes: Iterable[Any]) -> "Grid":
        """Adds each combination to the full tier only."""
        return replace(self, full_instances=self.full_instances + _combinations(axes))

    def needs(self, need: Need | int) -> "Grid":
        """The device memory that the twin needs, in bytes. By default 1 MiB."""
        return replace(self, need=need)

    def takes_whole_device(self) -> "Grid":
        """Runs with nothing else on the device, and with all the memory that the user allows."""
        return replace(self, whole_device=True)

    def in_own_process(self) -> "Grid":
        """Runs in a worker of its own, which must also exit cleanly. What it leaves alive is not a leak."""
        return replace(self, own_process=True)

    def only_on(self, api: str) -> "Grid":
        """Applies only to devices of "opencl" or "cuda"."""
        if api not in APIS:
            raise ValueError(f"only_on takes {CHOICES}, not {api!r}")
        return replace(self, api=api)

    def promised(self, sentence: str) -> "Grid":
        """What a specification promises, and where. A finding quotes it."""
        return replace(self, rule=sentence)

    def asks_more(self, api: str = "") -> "Grid":
        """The twin asks for more than any specification promises, or than this API's does. A failure is then a note."""
        if api not in ("", *APIS):
            raise ValueError(f"asks_more takes {CHOICES} or nothing, not {api!r}")
        return replace(self, note_on=(*self.note_on, api))

    def is_note_on(self, api: str) -> bool:
        """Whether a failure on a device of this API is only a note."""
        return "" in self.note_on or api in self.note_on

    def bytes_for(self, parameters: Parameters) -> int:
        """The need of one instance."""
        return int(self.need(parameters) if callable(self.need) else self.need)

    def instances(self) -> Iterator[tuple[Parameters, str]]:
        """Each instance's parameters and tier."""
        quick = self.quick_instances if self.quick_instances or self.full_instances else (Parameters(),)
        yield from ((parameters, "quick") for parameters in quick)
        yield from ((parameters, "full") for parameters in self.full_instances)
