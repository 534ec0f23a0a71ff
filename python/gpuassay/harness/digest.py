"""One number for all the exact results that a case has checked, as the C++ cases work it out."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuassay.harness.inputs import STEP, WORD_MASK, mix, mix_in_place, positions


def bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The elements' bytes, in C order."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class Digest:
    """Any thread may add results, and their order does not matter."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._total: int | None = None

    def add(self, result: NDArray[Any]) -> None:
        """Adds one result."""
        data = bytes_of(result)
        count = data.size // 8
        words = data[: 8 * count].view(np.uint64)
        total = data.size
        for place, steps in positions(0, count):
            total += int(mix_in_place(steps + words[place]).sum(dtype=np.uint64))
        if 8 * count < data.size:
            total += mix(
                int(np.frombuffer(data[8 * count :].tobytes().ljust(8, b"\0"), np.uint64)[0]) + (count + 1) * STEP
            )
        with self._lock:
            self._total = (self._total or 0) + mix(total + STEP) & WORD_MASK

    def text(self) -> str:
        """Sixteen hexadecimal digits, or nothing if no result was added."""
        return "" if self._total is None else f"{self._total:016x}"
