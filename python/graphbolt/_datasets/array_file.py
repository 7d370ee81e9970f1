"""The tensor in a file of features or items."""

from __future__ import annotations

import tokenize
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphbolt import _mapped
from graphbolt._datasets import torch_file
from graphbolt._datasets.metadata import File, under_key

NPY_START = b"\x93NUMPY"


def read(file: File) -> Tensor:
    """A tensor with rows, in memory or mapped as the file's entry says."""
    with under_key(file.key):
        tensor = _from_torch(file) if file.format == "torch" else _from_numpy(file)
        if tensor.dim() == 0:
            raise ValueError(f"{file.path} has one number, not rows")
        return tensor


def map_numpy(path: Path) -> Any:
    """The NumPy array of numbers in a .npy file, in any order and byte order."""
    with path.open("rb") as file:
        if file.read(len(NPY_START)) != NPY_START:
            raise ValueError(f"{path} is not from numpy.save; is its format right?")
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, SyntaxError, OverflowError, tokenize.TokenError) as error:
        raise ValueError(f"{path} is cut short, or is not an array of numbers: {error}") from None
    if array.dtype.kind not in "biufc":
        raise ValueError(f"{path} holds {array.dtype}, not numbers")
    return array


def as_tensor(array: Any) -> Tensor:
    """A NumPy array as a tensor. Under NumPy 2, torch 2.2 has no `from_numpy`."""
    unsigned = array.dtype.kind == "u" and array.itemsize > 1  # torch can do little with these
    name = "int64" if unsigned else array.dtype.name
    if not hasattr(torch, name):
        raise ValueError(f"torch has no {name}")
    if array.size == 0:
        return torch.empty(array.shape, dtype=getattr(torch, name), device="cpu")
    plain = np.ascontiguousarray(array, name)
    return _mapped.tensor_over(plain, getattr(torch, name), array.shape)


def _from_torch(file: File) -> Tensor:
    with torch_file.opened(file.path) as saved:
        tensor = saved.tensor(saved.contents)
    return tensor.clone(memory_format=torch.contiguous_format) if file.in_memory else tensor


def _from_numpy(file: File) -> Tensor:
    map_numpy(file.path)
    if not file.in_memory:
        try:
            return _mapped.map_npy(file.path)
        except ValueError as error:
            warnings.warn(f"{error}. It is read into memory instead", stacklevel=2)
    # Copying from the map would hold the file's pages as well.
    return as_tensor(np.load(file.path, allow_pickle=False))
