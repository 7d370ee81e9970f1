"""Tensors that lie in files, and are read as they are used."""

from __future__ import annotations

import ast
import contextlib
import math
import mmap
import os
import sys
from pathlib import Path
from typing import Any, Sequence, Union

import torch
from torch import Tensor

StrPath = Union[str, "os.PathLike[str]"]

# Lets a file be larger than memory. Python names this flag only from 3.13.
MAP_NORESERVE = 0x4000
MAX_NPY_HEADER = 10_000
NPY_TYPES = {
    "|b1": torch.bool,
    "|u1": torch.uint8,
    "|i1": torch.int8,
    "<i2": torch.int16,
    "<i4": torch.int32,
    "<i8": torch.int64,
    "<f2": torch.float16,
    "<f4": torch.float32,
    "<f8": torch.float64,
}


def map_file(path: StrPath) -> mmap.mmap:
    """Every process shares the file's pages; a write changes this process's view alone."""
    with Path(path).open("rb") as file:
        if sys.platform == "win32":
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return mmap.mmap(file.fileno(), 0, flags=mmap.MAP_PRIVATE | MAP_NORESERVE)


def map_memory(size: int) -> mmap.mmap:
    """Fresh memory of this process alone, in huge pages where Linux has them."""
    if sys.platform == "win32":
        return mmap.mmap(-1, size)
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


def tensor_over(memory: Any, dtype: torch.dtype, shape: Sequence[int]) -> Tensor:
    """A tensor that keeps `memory` alive. It is no view, which autograd would restrict."""
    flat = torch.frombuffer(memory, dtype=dtype, count=math.prod(shape))
    return flat.new_empty(0).set_(flat.untyped_storage(), 0, tuple(shape))  # type: ignore[call-overload,no-any-return]


def view(data: mmap.mmap, offset: int, dtype: torch.dtype, shape: Sequence[int]) -> Tensor:
    if not all(type(size) is int and 0 <= size < 2**62 for size in (offset, *shape)):
        raise ValueError("an array has an impossible shape or offset")
    count = math.prod(shape)
    if offset + count * dtype.itemsize > len(data):
        raise ValueError("it is cut short")
    if offset % dtype.itemsize:
        raise ValueError("an array is not aligned")
    if count == 0:
        return torch.empty(tuple(shape), dtype=dtype)
    return torch.frombuffer(data, dtype=dtype, count=count, offset=offset).view(tuple(shape))


def map_npy(path: StrPath) -> Tensor:
    """The array in a file from `numpy.save`, which needs no NumPy to read."""
    return open_npy(path)[2]


def open_npy(path: StrPath) -> tuple[mmap.mmap, int, Tensor]:
    """The map of a .npy file, the offset of the array in it, and the array."""
    try:
        data = map_file(path)
        if data[:6] != b"\x93NUMPY":
            raise ValueError("it does not begin like one")
        start = 10 if data[6] == 1 else 12
        end = start + int.from_bytes(data[8:start], "little")
        if end > MAX_NPY_HEADER:
            raise ValueError(f"its header is over {MAX_NPY_HEADER} bytes")
        header = ast.literal_eval(data[start:end].decode())
        if header["fortran_order"]:
            raise ValueError("it is in Fortran order; save numpy.ascontiguousarray(array)")
        if str(header["descr"]) not in NPY_TYPES:
            raise ValueError(f"its type is {header['descr']}, not one of {', '.join(NPY_TYPES)}")
        return data, end, view(data, end, NPY_TYPES[header["descr"]], header["shape"])
    except (ValueError, SyntaxError, LookupError, TypeError, RuntimeError, MemoryError) as error:
        raise ValueError(f"cannot map {path} as a .npy file: {error}") from None
