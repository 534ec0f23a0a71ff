"""The adapter for JAX."""

import importlib.util
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np

from gpuassay.bindings import cuda_driver
from gpuassay.bindings.array_api import ArrayAPI
from gpuassay.bindings.protocol import Call, DeviceInfo, Dtype, Host, spelled

_BUSY_SIDE = 4096
# What a card of 60 TFLOP/s gets through. A slower one is held for longer.
_PRODUCTS_A_SECOND = 400


@jax.jit
def _square(matrix: Any) -> Any:
    for _ in range(20):
        matrix = jnp.matmul(matrix, matrix, precision="highest")
    return matrix


class JAX(ArrayAPI):
    """JAX's immutable arrays, on CUDA and on the host, with its 64-bit types turned on."""

    xp = jnp
    api = "cuda"
    is_mutable = False
    can_trim = False
    exports = frozenset({"dlpack", "cuda_array_interface"})
    compiles = "*"
    functions = {
        "assigned": lambda a, key, value: a.at[key].set(value),
        "erf": jax.scipy.special.erf,
        "erfc": jax.scipy.special.erfc,
        "view": lambda a, dtype: a.view(dtype),
    }

    @spelled("""
        jax.config.update("jax_enable_x64", True)
        self.place = jax.devices("cuda" if device.id.startswith("cuda") else "cpu")[int(device.id.split(":")[1])]
    """)
    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        # It would otherwise take three quarters of every card, from under the other workers.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax.config.update("jax_enable_x64", True)
        platform = "cuda" if device.id.startswith("cuda") else "cpu"
        if platform == "cuda" and importlib.util.find_spec("jax_plugins") is None:
            self.lacks("CUDA without its plugin")
        self.place = jax.devices(platform)[cuda_driver.ordinal(device)]
        jax.config.update("jax_default_device", self.place)

    @classmethod
    def version(cls) -> str:
        return str(jax.__version__)

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        return cuda_driver.devices()

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        """Its rules are in "Type promotion semantics". It avoids 64-bit floats that no operand asks for."""
        is_narrow = call.dtype.kind in "biu" and call.dtype.itemsize < 8 and call.form != "float_scalar"
        if usual == np.float64 and call.name != "astype" and (is_narrow or call.form == "floats_to_integers"):
            return np.dtype(np.float32)
        return usual

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = jax.jit(function)
        return compiled

    def is_out_of_memory(self, error: Exception) -> bool:
        return "RESOURCE_EXHAUSTED" in str(error)

    def finish(self, queue: Any = None) -> None:
        jax.block_until_ready(jax.live_arrays())

    @spelled("lambda array, key: array[key]")
    def index(self, array: Any, key: Any) -> Any:
        if isinstance(key, int) and key >= len(array):
            self.lacks("a check of indices, which it clamps")
        return array[key]

    def download(self, array: Any) -> Host:
        return np.array(array)

    def borrow(self, protocol: str, source: Any) -> Any:
        return jnp.from_dlpack(source) if protocol == "dlpack" else jnp.asarray(source)

    def side_stream(self) -> AbstractContextManager[int]:
        """It computes on one stream of its own, whose handle it keeps to itself."""
        return nullcontext(0)

    def delay(self, stream: int, seconds: float) -> None:
        busy = jnp.zeros((_BUSY_SIDE, _BUSY_SIDE), np.float32)
        for _ in range(1 + int(seconds * _PRODUCTS_A_SECOND / 20)):
            busy = _square(busy)
