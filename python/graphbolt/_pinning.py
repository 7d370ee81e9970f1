"""Page-locked host memory, which a GPU reads in place."""

from __future__ import annotations

import os
import weakref

import torch
from torch import Tensor

# Smaller tensors are copied: they share their pages with others, and a copy of them costs little.
MIN_BYTES = 1 << 20
# cudaHostRegisterPortable: pinned for every GPU, not only the current one.
PORTABLE = 1


def pin_in_place(tensor: Tensor) -> Tensor:
    """The tensor, pinned for as long as its memory lives. One that is on a GPU stays there.

    `Tensor.pin_memory` would copy it, into a block whose size is rounded up to a power of two.
    """
    if not tensor.is_cpu:
        return tensor
    tensor = tensor.contiguous()
    storage = tensor.untyped_storage()
    if tensor.is_pinned() or storage.nbytes() < MIN_BYTES:
        return tensor.pin_memory()
    runtime = torch.cuda.cudart()  # type: ignore[no-untyped-call]
    torch.cuda.check_error(
        int(runtime.cudaHostRegister(storage.data_ptr(), storage.nbytes(), PORTABLE))
    )
    weakref.finalize(storage, _unpin, storage.data_ptr(), os.getpid()).atexit = False
    return tensor


def pinned_copy(tensor: Tensor) -> Tensor:
    if not tensor.is_cpu or tensor.is_pinned():
        return pin_in_place(tensor)
    return pin_in_place(tensor.clone(memory_format=torch.contiguous_format))


def _unpin(address: int, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker cannot use CUDA
        torch.cuda.cudart().cudaHostUnregister(address)  # type: ignore[no-untyped-call]
