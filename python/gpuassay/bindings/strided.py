"""An array as DLPack and the CUDA array interface describe it, read with no library between."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuassay import dlpack
from gpuassay.bindings import cuda_driver
from gpuassay.bindings.protocol import Dtype, Host, Shape

_LARGEST_SPAN = 1 << 48
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}


@dataclass
class Strided:
    """Strides are in bytes, and None means C order."""

    address: int
    shape: Shape
    strides: Shape | None
    dtype: Dtype
    owner: Any = None

    @classmethod
    def of_capsule(cls, capsule: Any) -> "Strided":
        """The capsule is kept and not marked as used, so it calls the producer's deleter when it goes."""
        tensor = dlpack.tensor_in(capsule)
        dtype = np.dtype(f"{_DLPACK_KINDS[tensor.code]}{tensor.bits // 8}")
        strides = tuple(dtype.itemsize * one for one in tensor.strides[: tensor.ndim]) if tensor.strides else None
        return cls(tensor.data + tensor.byte_offset, tuple(tensor.shape[: tensor.ndim]), strides, dtype, capsule)

    def read(self, stream: int | None) -> Host:
        """The elements, copied on a CUDA stream, or else from the host's memory."""
        dense = np.empty(self.shape, self.dtype)
        if dense.size == 0:
            return dense
        strides = self.strides or dense.strides
        reaches = [stride * (extent - 1) for stride, extent in zip(strides, self.shape, strict=True)]
        if sum(map(abs, reaches)) > _LARGEST_SPAN:
            raise ValueError(f"the strides of {strides} bytes reach outside any memory")
        before = -sum(reach for reach in reaches if reach < 0)
        span = np.empty(sum(map(abs, reaches)) + self.dtype.itemsize, np.uint8)
        if stream is None:
            ctypes.memmove(span.ctypes.data, self.address - before, span.size)
        else:
            cuda_driver.call("cuMemcpyDtoHAsync_v2", span.ctypes.data, self.address - before, span.size, stream)
            cuda_driver.call("cuStreamSynchronize", stream)
        return np.ndarray(self.shape, self.dtype, span.data, before, strides)
