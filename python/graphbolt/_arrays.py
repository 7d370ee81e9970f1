"""Other libraries' arrays as tensors, and tensors as ids."""

from __future__ import annotations

import sys
import warnings
from typing import Any

import torch
import torch.utils.dlpack
from torch import Tensor

# A tensor, or an array of NumPy, JAX or TensorFlow.
Array = Any


def is_array(value: object) -> bool:
    return isinstance(value, Tensor) or hasattr(value, "__dlpack__") or _is_tensorflow(value)


def _is_numpy(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def _is_tensorflow(value: object) -> bool:
    """Its variables have no `__dlpack__`, and nor have the tensors of older releases."""
    return type(value).__module__.startswith("tensorflow.") and hasattr(value, "__array__")


def is_writable(array: Array) -> bool:
    """Whether the memory of `as_tensor(array)` may be written. torch has no read-only tensors."""
    return isinstance(array, Tensor) or (_is_numpy(array) and array.flags.writeable)


def as_tensor(array: Array, name: str) -> Tensor:
    """The array as a tensor, over the same memory wherever torch can read that."""
    if isinstance(array, Tensor):
        return array
    if not is_array(array):
        raise TypeError(f"{name} must be a tensor or an array, not {type(array).__name__}")
    if _is_numpy(array):
        return _from_numpy(array)
    if not hasattr(array, "__dlpack__") or "uint" in str(getattr(array, "dtype", "")):
        return _from_numpy(array.__array__())
    return torch.utils.dlpack.from_dlpack(array)


def _from_numpy(array: Array) -> Tensor:
    """NumPy's DLPack refuses a read-only array, and torch's ends the process on a reversed one."""
    if array.dtype.name == "bfloat16":  # which JAX and TensorFlow add to NumPy
        return _from_numpy(array.view("int16")).view(torch.bfloat16)
    if array.dtype.kind == "u" and array.itemsize > 1:  # torch can do little with these
        array = array.astype("int64")
    if not (array.dtype.isnative and array.flags.aligned) or min(array.strides, default=0) < 0:
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array)


def require_tensors(ids: Any, user: str) -> None:
    """Refuse ids, or a dict of them, that come from a batch of another backend."""
    for each in ids.values() if isinstance(ids, dict) else (ids,):
        if not isinstance(each, Tensor) and is_array(each):
            raise TypeError(
                f"{user} needs torch's tensors, but this batch holds {type(each).__name__}. "
                "Do this in the pipeline, with copy_to or transform, "
                "or set GRAPHBOLT_BACKEND=pytorch."
            )


def as_ids(ids: Array, name: str) -> Tensor:
    """An int32 or int64 tensor. An empty one may have any type, as `torch.tensor([])` is float."""
    tensor = as_tensor(ids, name)
    if tensor.dtype in (torch.int32, torch.int64):
        return tensor
    if tensor.numel():
        raise TypeError(f"{name} must be int32 or int64, not {tensor.dtype}")
    return tensor.long()


def as_id_list(ids: Array, name: str) -> Tensor:
    """Ids in one dimension, one after another in memory."""
    tensor = as_ids(ids, name)
    if tensor.dim() != 1:
        raise ValueError(f"{name} must have one dimension, not {tensor.dim()}")
    return tensor.contiguous()


def check_range(ids: Tensor, num_nodes: int, name: str) -> None:
    for extreme in map(int, torch.aminmax(ids) if ids.numel() else ()):
        if not 0 <= extreme < num_nodes:
            raise IndexError(f"{name} has the id {extreme}, but the graph has {num_nodes} nodes")
