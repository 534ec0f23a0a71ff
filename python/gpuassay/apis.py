"""What differs between the APIs outside the adapters."""

from typing import NamedTuple


class Api(NamedTuple):
    """One API."""

    prelude: str
    """The file that defines the portable subset of kernels."""
    hook: int
    """Its number in the memory ledger."""


APIS = {"opencl": Api("prelude.cl", 0), "cuda": Api("prelude.cuh", 1)}

CHOICES = " or ".join(f'"{name}"' for name in APIS)
