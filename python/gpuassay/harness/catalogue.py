"""Defining twins, and listing them."""

import importlib
import inspect
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from gpuassay.harness.checks import is_ours
from gpuassay.harness.grid import Axes, Grid, Parameters
from gpuassay.scripts import run_file

Body = Callable[[Any], None]


@dataclass(frozen=True)
class Definition:
    """What one `twin` or `benchmark` said."""

    group: str
    name: str
    grid: Grid
    body: Body
    is_benchmark: bool

    @property
    def place(self) -> tuple[str, int]:
        """The file and the first line of its body."""
        function = inspect.unwrap(getattr(self.body, "func", self.body))
        code = getattr(function, "__code__", None) or type(function).__call__.__code__
        return code.co_filename, code.co_firstlineno

    @property
    def is_users(self) -> bool:
        """Whether it is none of gpuassay's own."""
        return not is_ours(self.place[0])

    def instances(self, axes: Axes | None = None) -> list["Instance"]:
        """Each instance once, in the first tier that has it. `axes` replace the values of those that the grid has."""
        named: dict[str, Instance] = {}
        for listed, tier in self.grid.instances():
            for values in itertools.product(*((axes or {}).get(axis, [value]) for axis, value in listed.items())):
                instance = Instance(self, Parameters(zip(listed, values, strict=True)), tier)
                named.setdefault(instance.name, instance)
        return list(named.values())


@dataclass(frozen=True)
class Instance:
    """A definition with one value for each parameter."""

    definition: Definition
    parameters: Parameters
    tier: str

    @property
    def name(self) -> str:
        """Its result's name."""
        prefix = "timed_" if self.definition.is_benchmark else ""
        return "/".join([self.definition.group, prefix + self.definition.name, *self.parameters.values()])

    @property
    def measures(self) -> str:
        """For a benchmark, its measurement's name."""
        return self.name.replace("/timed_", "/", 1) if self.definition.is_benchmark else ""

    @property
    def is_exclusive(self) -> bool:
        """Whether nothing else may use the device meanwhile."""
        return self.definition.grid.whole_device or self.definition.is_benchmark


def _define(group: str, grid: Grid | None, is_benchmark: bool) -> Callable[[Body], Definition]:
    if not isinstance(group, str):
        raise TypeError('a twin needs its group, as in @twin("scan")')
    return lambda body: Definition(group, body.__name__.rstrip("_"), grid or Grid(), body, is_benchmark)


def twin(group: str, grid: Grid | None = None) -> Callable[[Body], Definition]:
    """Makes a function of a Case the cases `group/function/parameters`. A last underscore is not part of the name."""
    return _define(group, grid, False)


def benchmark(group: str, grid: Grid | None = None) -> Callable[[Body], Definition]:
    """Makes a function of a Benchmark the measurements `group/function/parameters`."""
    return _define(group, grid, True)


def _modules(file: str | None) -> Iterable[ModuleType]:
    if file is not None:
        return [run_file(Path(file), "gpuassay_suite")]
    own = importlib.import_module("gpuassay.twins")
    return [importlib.import_module(f"gpuassay.twins.{topic}") for topic in own.TOPICS]


def definitions(file: str | None = None) -> list[Definition]:
    """The twins of a file, or else gpuassay's own."""
    return [value for module in _modules(file) for value in vars(module).values() if isinstance(value, Definition)]


def find_instance(known: dict[str, Instance], name: str) -> Instance:
    """One of a catalogue's, or a numbered one with another number."""
    if name in known:
        return known[name]
    topic, _, number = name.rpartition("/")
    for like in known.values():
        if like.definition.grid.is_numbered and like.name.rpartition("/")[0] == topic:
            return Instance(like.definition, Parameters(number=number), like.tier)
    raise LookupError(f"there is no twin {name}")


def catalogue(file: str | None = None, axes: Axes | None = None) -> dict[str, Instance]:
    """Their instances by name."""
    named: dict[str, Instance] = {}
    for definition in definitions(file):
        for instance in definition.instances(axes):
            if named.setdefault(instance.name, instance).definition is not definition:
                raise ValueError(f"two twins are named {instance.name}")
    if not named:
        raise LookupError(f"{file} has no twins; mark each with @twin(GROUP), from gpuassay.harness")
    return named
