"""The adapters through which the twins reach a binding, and how one is found by its name."""

import importlib
from importlib.metadata import EntryPoint, entry_points

from gpuassay.bindings.protocol import (
    Binding,
    DeviceInfo,
    Local,
    NumPyLike,
    Operator,
    Prepared,
    Sampling,
    Vector,
)

__all__ = ["Binding", "DeviceInfo", "Local", "NumPyLike", "Operator", "Prepared", "Sampling", "Vector", "load"]

ENTRY_POINT_GROUP = "gpuassay.bindings"

_OWN = {
    "python": "gpuassay.bindings.native:Native",
    "pyopencl": "gpuassay.bindings.through_pyopencl:PyOpenCL",
    "pycuda": "gpuassay.bindings.through_pycuda:PyCUDA",
    "cupy": "gpuassay.bindings.through_cupy:CuPy",
}


class UnknownBinding(LookupError):
    """No adapter has that name."""


def _added() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def names() -> list[str]:
    """The names of all adapters, whether or not their bindings are installed."""
    return [*_OWN, *sorted(_added().keys() - _OWN.keys())]


def load(name: str) -> type[Binding]:
    """Imports an adapter, and with it its binding."""
    if name in _OWN:
        module, _, attribute = _OWN[name].partition(":")
        adapter = getattr(importlib.import_module(module), attribute)
    elif name in _added():
        adapter = _added()[name].load()
    else:
        raise UnknownBinding(name)
    if not (isinstance(adapter, type) and issubclass(adapter, Binding)):
        raise TypeError(f"the entry point {name} must name a subclass of gpuassay.bindings.Binding, not {adapter!r}")
    return adapter
