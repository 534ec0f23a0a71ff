"""The adapter for PyTorch."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from gpuassay.bindings import cuda_driver
from gpuassay.bindings.array_api import ArrayAPI
from gpuassay.bindings.protocol import Call, DeviceInfo, Dtype, Host, spelled

_WIDE_UNSIGNED = ("uint16", "uint32", "uint64")


class PyTorch(ArrayAPI):
    """PyTorch's tensors, on CUDA and on the host."""

    xp = torch
    api = "cuda"
    promises = frozenset({"in place", "interface's owner"})
    exports = frozenset({"dlpack", "cuda_array_interface"})
    layouts = ArrayAPI.layouts - {"reversed"}
    compiles = "*"
    functions = {
        "astype": lambda a, dtype: a.to(dtype, copy=True),
        "cumulative_prod": lambda a, axis=0: torch.cumprod(a, axis),
        "cumulative_sum": lambda a, axis=0, **more: torch.cumsum(a, axis, **more),
        "expand_dims": lambda a, axis: a.unsqueeze(axis),
        "flip": lambda a, axis: a.flip(axis),
        "max": torch.amax,
        "min": torch.amin,
        "nonzero": lambda a: torch.nonzero(a, as_tuple=True),
        "permute_dims": torch.permute,
        "repeat": lambda a, count, axis: a.repeat_interleave(count, axis),
        "roll": lambda a, shift, axis: a.roll(shift, axis),
        "size": torch.numel,
        "sort": lambda a, axis: a.sort(axis).values,
        "std": lambda a, axis: a.std(axis, correction=0),
        "take": lambda a, i, axis=0: a.index_select(axis, i),
        "take_along_axis": lambda a, i, axis: a.take_along_dim(i, axis),
        "tensordot": lambda a, b, axes: torch.tensordot(a, b, axes),
        "var": lambda a, axis: a.var(axis, correction=0),
        "vecdot": torch.linalg.vecdot,
        "view": torch.Tensor.view,
    }

    @spelled("self.place = torch.device(device.id if device.id.startswith('cuda') else 'cpu')")
    def __init__(self, device: DeviceInfo) -> None:
        super().__init__(device)
        # Each worker would otherwise start a compiling process for every core.
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        self._is_cuda = device.id.startswith("cuda")
        if self._is_cuda and torch.version.cuda is None:
            self.lacks("CUDA in this build")
        self.place = torch.device(device.id if self._is_cuda else "cpu")
        if self._is_cuda:
            torch.cuda.set_device(self.place)

    @classmethod
    def devices(cls) -> list[DeviceInfo]:
        return cuda_driver.devices()

    def declares(self, call: Call) -> bool:
        # Its documentation says that these dtypes have only limited support, and that steps must be positive.
        is_limited = call.dtype.name in _WIDE_UNSIGNED or (
            call.dtype.kind in "iu" and call.is_among("matmul tensordot vecdot")
        )
        lacking = "slice/backwards astype/uint64 m??imum/scalar arange/fractions"
        return not is_limited and not call.is_among(lacking) and super().declares(call)

    def result_type(self, call: Call, usual: Dtype) -> Dtype | None:
        """Its rules are in "Tensor Attributes", under type promotion."""
        if call.dtype.kind in "biu" and usual.kind == "f" and call.name != "astype":
            return np.dtype(np.float32)
        if call.form == "promoted" and call.layout in ("0d_first", "0d_last"):
            return None
        return np.dtype(np.int64) if usual == np.uint64 and call.dtype == np.uint8 else usual

    @spelled("torch.compile")
    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        # It takes all functions without a file for one, and after eight of them silently compiles no more.
        torch.compiler.reset()
        compiled: Callable[..., Any] = torch.compile(function)
        return compiled

    def declines(self, error: Exception) -> bool:
        return isinstance(error, NotImplementedError) or "step must be greater than zero" in str(error)

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, torch.cuda.OutOfMemoryError | MemoryError)

    def finish(self, queue: Any = None) -> None:
        if self._is_cuda:
            torch.cuda.current_stream().synchronize()

    def trim(self) -> None:
        torch.cuda.empty_cache()

    def upload(self, host: Host) -> Any:
        if host.dtype.names is not None or not host.dtype.isnative or min(host.strides, default=0) < 0:
            self.lacks("structs, other byte orders or negative strides")
        return torch.tensor(host, device=self.place)

    def download(self, array: Any) -> Host:
        if array.dtype == torch.complex32:
            self.lacks("downloads of complex halves")
        return np.array(array.numpy(force=True))

    def borrow(self, protocol: str, source: Any) -> Any:
        return torch.from_dlpack(source) if protocol == "dlpack" else torch.as_tensor(source, device=self.place)

    @contextmanager
    def side_stream(self) -> Iterator[int]:
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            yield stream.cuda_stream
