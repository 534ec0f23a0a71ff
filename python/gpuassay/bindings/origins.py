"""Which code is an adapter's or the harness's, and which is the library's."""

import os
import sys
from types import ModuleType

_PACKAGE = "gpuassay"
# These are the binding of gpuassay's own runtime.
_RUNTIME = (_PACKAGE, f"{_PACKAGE}._runtime")


def adapter_modules(adapter: type) -> list[ModuleType]:
    """The files of an adapter and of its bases, its own first."""
    names = dict.fromkeys(kind.__module__ for kind in adapter.__mro__ if kind is not object)
    return [sys.modules[name] for name in names if name in sys.modules]


def home_of(value: object) -> str:
    """The name of a module, or of the one that defines a value."""
    return value.__name__ if isinstance(value, ModuleType) else str(getattr(value, "__module__", None) or "")


def is_harness(module: str, adapter: type) -> bool:
    """Whether the module is the adapter's or gpuassay's, so that the library's makers do not have it."""
    is_ours = module.partition(".")[0] == _PACKAGE and module not in _RUNTIME
    return is_ours or module in [one.__name__ for one in adapter_modules(adapter)]


def find_library(adapter: type) -> tuple[str, str]:
    """The name and the path of the first package that an adapter uses, beside Python's own. NumPy comes last."""
    used = [getattr(adapter, "xp", None), *(one for file in adapter_modules(adapter) for one in vars(file).values())]
    homes = [home for home in map(home_of, used) if home and not is_harness(home, adapter)]
    packages = [home.partition(".")[0] for home in homes]
    for name in [*(one for one in packages if one not in (*sys.stdlib_module_names, _PACKAGE, "numpy")), "numpy"]:
        if file := getattr(sys.modules.get(name), "__file__", None):
            return name, os.path.abspath(file.removesuffix(f"{os.sep}__init__.py"))
    return "", ""
