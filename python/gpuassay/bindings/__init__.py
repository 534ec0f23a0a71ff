"""The adapters through which the twins reach a binding, and how one is found by its name."""

import importlib
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from gpuassay.bindings.protocol import (
    Binding,
    Call,
    DeviceInfo,
    Local,
    NumPyLike,
    Operator,
    Prepared,
    Sampling,
    Vector,
    spelled,
)
from gpuassay.scripts import run_file

__all__ = ["Binding", "Call", "DeviceInfo", "Local", "NumPyLike", "Operator", "Prepared", "Sampling", "Vector", "load"]
__all__ += ["spelled"]

ENTRY_POINT_GROUP = "gpuassay.bindings"

_OWN = {
    "python": "gpuassay.bindings.native:Native",
    "pyopencl": "gpuassay.bindings.through_pyopencl:PyOpenCL",
    "pycuda": "gpuassay.bindings.through_pycuda:PyCUDA",
    "cupy": "gpuassay.bindings.through_cupy:CuPy",
    "torch": "gpuassay.bindings.through_torch:PyTorch",
    "jax": "gpuassay.bindings.through_jax:JAX",
    "cuda-core": "gpuassay.bindings.through_cuda_core:CudaCore",
}


class UnknownBinding(LookupError):
    """No adapter has that name."""


def _added() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def names() -> list[str]:
    """The names of all adapters, whether or not their bindings are installed."""
    return [*_OWN, *sorted(_added().keys() - _OWN.keys())]


def _in_file(path: Path) -> type[Binding]:
    if not path.is_file():
        raise UnknownBinding(f"there is no file {path}")
    module = run_file(path, "gpuassay_adapter")
    defined = {one for one in vars(module).values() if isinstance(one, type) and one.__module__ == module.__name__}
    adapters = [one for one in defined if issubclass(one, Binding) and not defined & {*one.__subclasses__()}]
    if len(adapters) != 1:
        raise UnknownBinding(f"{path} must define one subclass of gpuassay.bindings.Binding, and has {len(adapters)}")
    return adapters[0]


def is_shipped(name: str) -> bool:
    """Whether the adapter comes with gpuassay."""
    return name in _OWN


def _by_entry_point(name: str) -> type[Binding]:
    if name not in _added():
        raise UnknownBinding(f'there is no binding "{name}"')
    adapter = _added()[name].load()
    if not (isinstance(adapter, type) and issubclass(adapter, Binding)):
        raise TypeError(f"the entry point {name} must name a subclass of gpuassay.bindings.Binding, not {adapter!r}")
    return adapter


def load(name: str) -> type[Binding]:
    """Imports an adapter, and with it its binding. A name that ends in .py is the path of the adapter's file."""
    # The table of operations imports this package.
    from gpuassay.bindings.declarations import require_sound_class

    adapter: type[Binding]
    if is_shipped(name):
        module, _, attribute = _OWN[name].partition(":")
        adapter = getattr(importlib.import_module(module), attribute)
    else:
        adapter = _in_file(Path(name)) if name.endswith(".py") else _by_entry_point(name)
    require_sound_class(adapter)
    return adapter
