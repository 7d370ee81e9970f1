"""Page-locked host memory, which a GPU reads in place."""

from __future__ import annotations

import contextlib
import os
import weakref

import torch
from torch import Tensor

from graphbolt import _mapped

# Smaller tensors are copied: they share their pages with others, and a copy of them costs little.
MIN_BYTES = 1 << 20
# cudaHostRegisterPortable: pinned for every GPU, not only the current one.
PORTABLE = 1

# The addresses that this module has locked.
_locked: set[range] = set()


def pin_in_place(tensor: Tensor) -> Tensor:
    """The tensor, pinned for as long as its memory lives; or a copy, if that cannot be locked.

    `Tensor.pin_memory` always copies, into a block whose size is rounded up to a power of two.
    A tensor that is on a GPU stays there.
    """
    if not tensor.is_cpu or _is_wholly_pinned(tensor):
        return tensor
    if tensor.is_contiguous() and tensor.nbytes >= MIN_BYTES and _lock(tensor):
        return tensor
    return pinned_copy(tensor)


def pinned_copy(tensor: Tensor) -> Tensor:
    if not tensor.is_cpu or _is_wholly_pinned(tensor):
        return tensor
    if tensor.nbytes >= MIN_BYTES:
        own_pages = _mapped.tensor_over(
            _mapped.map_memory(tensor.nbytes), tensor.dtype, tensor.shape
        )
        if _lock(own_pages):
            return own_pages.copy_(tensor)
    return tensor.clone(memory_format=torch.contiguous_format).pin_memory()


def _addresses(tensor: Tensor) -> range:
    storage = tensor.untyped_storage()
    return range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())


def _is_wholly_pinned(tensor: Tensor) -> bool:
    """torch asks only about the first byte, which may be locked for another tensor's sake."""
    own = _addresses(tensor)
    borrowed = any(own.start in other and own != other for other in list(_locked))
    return tensor.is_contiguous() and tensor.is_pinned() and not borrowed


def _lock(tensor: Tensor) -> bool:
    """False if CUDA refuses, as it does for memory that is read-only or partly locked."""
    own = _addresses(tensor)
    runtime = torch.cuda.cudart()  # type: ignore[no-untyped-call]
    if int(runtime.cudaHostRegister(own.start, len(own), PORTABLE)) != 0:
        # CUDA keeps the error until torch launches a kernel, which would then get the blame.
        with contextlib.suppress(RuntimeError):
            torch.ones(1, device="cuda")
        return False
    _locked.add(own)
    weakref.finalize(tensor.untyped_storage(), _unlock, own, os.getpid()).atexit = False
    return True


def _unlock(addresses: range, owner: int) -> None:
    _locked.discard(addresses)
    if os.getpid() == owner:  # a forked worker cannot use CUDA
        torch.cuda.cudart().cudaHostUnregister(addresses.start)  # type: ignore[no-untyped-call]
