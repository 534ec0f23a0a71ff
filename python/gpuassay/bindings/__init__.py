"""The adapters through which the twins reach a binding, and how one is found by its name."""

import importlib
import os
import re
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
from gpuassay.installation import libexec_folders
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
    "tinygrad": "gpuassay.bindings.through_tinygrad:Tinygrad",
}
_OWN_PROGRAMS = ("boost-compute",)


class UnknownBinding(LookupError):
    """No adapter has that name."""


class MissingProgram(LookupError):
    """This build lacks the program of a binding that comes with gpuassay."""


def _added() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def names() -> list[str]:
    """The names of all adapters, whether or not their bindings are installed."""
    return list(dict.fromkeys([*_OWN, *_OWN_PROGRAMS, *sorted(_added())]))


def is_path(name: str) -> bool:
    """Whether it names the file of an adapter or of a program."""
    return name.endswith(".py") or "/" in name


def _is_program(path: Path) -> bool:
    """A Python script that runs by itself, and takes nothing from gpuassay's package, is a program like any other."""
    if path.suffix != ".py":
        return True
    text = path.read_bytes() if os.access(path, os.X_OK) else b""
    return text.startswith(b"#!") and not re.search(rb"^\s*(from|import) gpuassay", text, re.MULTILINE)


def _of_program(path: Path, name: str) -> type[Binding]:
    from gpuassay.bindings.remote.adapter import adapter_for

    return adapter_for(path, name)


def _of_own_program(name: str) -> type[Binding]:
    for folder in libexec_folders():
        if os.path.exists(path := folder / f"gpuassay-{name}"):
            return _of_program(path, name)
    raise MissingProgram(f"this build of gpuassay has no libexec/gpuassay/gpuassay-{name}")


def _in_file(path: Path) -> type[Binding]:
    if not path.is_file():
        raise UnknownBinding(f"there is no file {path}")
    if _is_program(path):
        return _of_program(path.absolute(), path.name)
    module = run_file(path, "gpuassay_adapter")
    defined = {one for one in vars(module).values() if isinstance(one, type) and one.__module__ == module.__name__}
    adapters = [one for one in defined if issubclass(one, Binding) and not defined & {*one.__subclasses__()}]
    if len(adapters) != 1:
        raise UnknownBinding(f"{path} must define one subclass of gpuassay.bindings.Binding, and has {len(adapters)}")
    return adapters[0]


def is_shipped(name: str) -> bool:
    """Whether the adapter comes with gpuassay."""
    return name in _OWN or name in _OWN_PROGRAMS


def _by_entry_point(name: str) -> type[Binding]:
    if name not in _added():
        hint = f"; to name the file, write ./{name}" * os.path.isfile(name)
        raise UnknownBinding(f'there is no binding "{name}"{hint}')
    adapter = _added()[name].load()
    if not (isinstance(adapter, type) and issubclass(adapter, Binding)):
        raise TypeError(f"the entry point {name} must name a subclass of gpuassay.bindings.Binding, not {adapter!r}")
    return adapter


def load(name: str) -> type[Binding]:
    """Imports an adapter, and with it its binding. A path names the file of an adapter, or a program."""
    # The table of operations imports this package.
    from gpuassay.bindings.declarations import require_sound_class

    adapter: type[Binding]
    if name in _OWN_PROGRAMS:
        adapter = _of_own_program(name)
    elif name in _OWN:
        module, _, attribute = _OWN[name].partition(":")
        adapter = getattr(importlib.import_module(module), attribute)
    else:
        adapter = _in_file(Path(name)) if is_path(name) else _by_entry_point(name)
    require_sound_class(adapter)
    return adapter
