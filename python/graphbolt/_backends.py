"""Finished batches as arrays of NumPy, JAX or TensorFlow, over the same memory if possible."""

from __future__ import annotations

import importlib
import importlib.util
import warnings
from functools import lru_cache, partial
from typing import Any, Callable

import torch
from torch import Tensor

from graphbolt._arrays import Array
from graphbolt._loading.backend import Backend
from graphbolt._minibatch import map_leaves

# TensorFlow's kernels end the process on memory that is aligned to less.
ALIGNMENT = 64
NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)
JAX_ADVICE = "set JAX_ENABLE_X64=1 to keep 64 bits"


def to_backend(batch: Any) -> Any:
    """The batch with the backend's arrays in place of its tensors. Gradients stop here."""
    convert = _converter()
    if convert is None:
        return batch
    return map_leaves(
        batch, lambda leaf: convert(leaf.detach()) if isinstance(leaf, Tensor) else leaf
    )


@lru_cache(maxsize=None)
def _converter() -> Callable[[Tensor], Array] | None:
    """None for PyTorch. The choice is read once, for the process's first batch."""
    backend = Backend.chosen()
    if backend.name == "pytorch":
        return None
    if not importlib.util.find_spec(backend.module):
        raise ImportError(backend.not_installed(), name=backend.module)
    convert = {"numpy": _to_numpy, "jax": _to_jax, "tensorflow": _to_tensorflow}[backend.name]
    return partial(convert, importlib.import_module(backend.module))


def _to_numpy(_: Any, tensor: Tensor) -> Array:
    if tensor.is_floating_point() and tensor.dtype not in NUMPY_FLOATS:
        tensor = tensor.float()
    return tensor.numpy(force=True)


def _to_jax(jax: Any, tensor: Tensor) -> Array:
    return jax.numpy.from_dlpack(_dense(tensor if jax.config.jax_enable_x64 else _narrow(tensor)))


def _narrow(tensor: Tensor) -> Tensor:
    """In 32 bits. JAX would do this itself, silently, and turn a large id into another."""
    if tensor.dtype == torch.float64:
        warnings.warn(f"JAX holds float64 as float32; {JAX_ADVICE}", stacklevel=1)
        return tensor.float()
    if tensor.dtype != torch.int64:
        return tensor
    for extreme in map(int, torch.aminmax(tensor) if tensor.numel() else ()):
        if not -(2**31) <= extreme < 2**31:
            raise OverflowError(f"the batch holds {extreme}, too large for JAX; {JAX_ADVICE}")
    return tensor.int()


def _to_tensorflow(tensorflow: Any, tensor: Tensor) -> Array:
    tensor = _dense(tensor)
    if tensor.is_cuda:  # TensorFlow does not wait for torch's stream
        torch.cuda.current_stream(tensor.device).synchronize()
    return tensorflow.experimental.dlpack.from_dlpack(tensor.__dlpack__())


def _dense(tensor: Tensor) -> Tensor:
    tensor = tensor.resolve_conj().resolve_neg().contiguous()
    return tensor.clone() if tensor.data_ptr() % ALIGNMENT else tensor
