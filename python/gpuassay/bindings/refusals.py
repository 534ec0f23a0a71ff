"""Which errors count as a binding's refusal of what its adapter does not declare."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from gpuassay.bindings.protocol import Binding
from gpuassay.errors import Unsupported


def _is_slip_of_adapter(binding: Binding, error: Exception) -> bool:
    """A name that the adapter's own file lacks says nothing of what the binding offers."""
    if not isinstance(error, NameError):
        return False
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    modules = [sys.modules.get(kind.__module__) for kind in type(binding).__mro__]
    return any(vars(module) is frame.f_globals for module in modules if module is not None)


@contextmanager
def may_refuse(binding: Binding, what: str, is_declared: bool = False) -> Iterator[None]:
    """Unless `what` is declared, an error inside ends the case as unsupported."""
    try:
        yield
    except Exception as error:
        is_shortage = isinstance(error, ImportError | MemoryError) or binding.is_out_of_memory(error)
        if is_declared or is_shortage or _is_slip_of_adapter(binding, error):
            raise
        said = str(error) if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
        raise Unsupported(f"{what} is refused: {said}") from None
