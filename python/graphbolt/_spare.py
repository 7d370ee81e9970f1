"""Reusing the memory of one batch's features for a later batch's.

A large tensor comes fresh from the operating system, which clears each page as it is first
written. That costs more than filling it, and threads do not speed it up.
"""

from __future__ import annotations

import collections
import math
import weakref
from typing import Any, Sequence

import torch
from torch import Tensor

from graphbolt import _mapped

# malloc reuses smaller blocks well enough.
MIN_BYTES = 1 << 20


class SpareMemory:
    """Makes CPU tensors, and keeps the memory of the last one that died for the next."""

    def __init__(self) -> None:
        self._idle: collections.deque[Any] = collections.deque(maxlen=1)

    def __reduce__(self) -> tuple[type[SpareMemory], tuple[()]]:
        return SpareMemory, ()

    def empty(self, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        size = math.prod(shape) * dtype.itemsize
        if size < MIN_BYTES:
            return torch.empty(shape, dtype=dtype, device="cpu")
        block = self._take(size)
        # The tensor and all its views hold this loan, so it ends with the last of them.
        loan = memoryview(block)
        weakref.finalize(loan, _give_back, weakref.ref(self), block).atexit = False
        return _mapped.tensor_over(loan, dtype, shape)

    def _take(self, size: int) -> Any:
        try:
            block = self._idle.pop()
        except IndexError:
            block = b""
        # Batches differ in size, and pages that are never written take no memory.
        return block if size <= len(block) <= 4 * size else _mapped.map_memory(size + size // 4)


def _give_back(owner: weakref.ref[SpareMemory], block: Any) -> None:
    if spare := owner():
        spare._idle.append(block)
