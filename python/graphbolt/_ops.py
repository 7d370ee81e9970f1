"""The native ops on tensors."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import torch
from torch import Tensor

from graphbolt import _loading
from graphbolt._arrays import Array, as_ids, as_tensor, is_array
from graphbolt._compiling import eager, is_compiling
from graphbolt._spare import SpareMemory

_ERRORS = {error.__name__: error for error in (IndexError, RuntimeError, TypeError, ValueError)}


@eager
def call(name: str, device: torch.device, *arguments: object) -> list[Tensor]:
    """Run a native op where its ids are: on the CPU, or on torch's current stream."""
    stream = 0
    if device.type == "cuda":
        _loading.require_cuda(f"{name} on a GPU")
        stream = torch.cuda.current_stream(device).cuda_stream
    return _run(name, *arguments, stream)


def _run(name: str, *arguments: object) -> list[Tensor]:
    """A native op's tensors. It returns its failure as text, and here that is raised."""
    results, failure = getattr(torch.ops.graphbolt_native, name)(*arguments)
    if failure:
        kind, _, message = failure.partition(": ")
        raise _ERRORS[kind](message) if kind in _ERRORS else RuntimeError(failure)
    return list(results)


def set_max_uva_threads(count: int) -> None:
    _run("limit_uva_threads", count)


# Users call this op themselves, so it has to raise. It lasts as long as `_library` does. DGL's CUDA
# build has an op of this name, and two can share a name only as different overloads.
if not hasattr(torch.ops.graphbolt, "set_max_uva_threads"):
    _library: Any = torch.library.Library("graphbolt", "FRAGMENT")  # type: ignore[no-untyped-call]
    _library.define("set_max_uva_threads.native(int count) -> ()")
    _library.impl("set_max_uva_threads.native", set_max_uva_threads, "CompositeImplicitAutograd")


def index_select(tensor: Array, index: Array) -> Tensor:
    """The rows `tensor[index]`: on `index`'s GPU if it is on one, else on `tensor`'s device.

    With a CUDA wheel, the GPU reads the rows of a pinned tensor straight from host memory.
    """
    return gather(tensor, index)


def gather(
    tensor: Array, index: Array, *, sound: bool = False, spare: SpareMemory | None = None
) -> Tensor:
    """`index_select`. A GPU need not check `sound` ids, and rows on the CPU may reuse `spare`."""
    if not (is_array(tensor) and is_array(index)):
        raise TypeError("the rows and their ids must be tensors or arrays")
    source, ids = as_tensor(tensor, "the rows"), as_ids(index, "index")
    if is_compiling() and source.device == ids.device:
        return torch.index_select(source, 0, ids)
    return _gather(source, ids, sound, spare)


@eager
def _gather(tensor: Tensor, index: Tensor, sound: bool, spare: SpareMemory | None) -> Tensor:
    if not index.is_cpu and tensor.is_cpu:
        if not (_is_native(tensor, index.device) and tensor.is_pinned()):
            return _gather(tensor, index.cpu(), sound, spare).to(index.device)
    else:
        index = index.to(tensor.device)
        if not _is_native(tensor, index.device):
            return torch.index_select(tensor, 0, index)
    room = None
    if spare and index.is_cpu:
        room = spare.empty((index.numel(), *tensor.shape[1:]), tensor.dtype)
    (rows,) = call("index_select", index.device, tensor, index, room, sound)
    return rows


def _is_native(tensor: Tensor, device: torch.device) -> bool:
    """Whether copying bytes on `device` gives the right rows, with no copy of the whole tensor."""
    has_kernel = device.type == "cpu" or (device.type == "cuda" and _loading.has_cuda())
    needs_gradient = tensor.requires_grad and torch.is_grad_enabled()
    plain = tensor.layout == torch.strided and not tensor.is_quantized and tensor.is_contiguous()
    return has_kernel and plain and not (needs_gradient or tensor.is_conj() or tensor.is_neg())


def unique_and_compact(
    nodes: Sequence[Array] | Mapping[Any, Sequence[Array]],
) -> tuple[Any, Any]:
    """The distinct ids in first-seen order, and each tensor as positions among them.

    For a dict of lists, both are dicts.
    """
    if isinstance(nodes, Mapping):
        both = {name: unique_and_compact(each) for name, each in nodes.items()}
        return {name: both[name][0] for name in both}, {name: both[name][1] for name in both}
    if is_array(nodes) or not nodes:
        raise TypeError("unique_and_compact takes a list of one or more tensors of ids")
    tensors = [as_ids(each, "ids") for each in nodes]
    ids = torch.cat([each.reshape(-1) for each in tensors])
    unique, compacted = call("unique_and_compact", ids.device, ids[:0], ids, -1)
    parts = torch.split(compacted, [each.numel() for each in tensors])
    return unique, [part.view(each.shape) for part, each in zip(parts, tensors)]


def isin(elements: Array, test_elements: Array) -> Tensor:
    """For each of `elements`, whether it is one of `test_elements`."""
    ids, members = as_ids(elements, "elements"), as_ids(test_elements, "test_elements")
    if is_compiling():
        return torch.isin(ids, members)
    (found,) = call("isin", ids.device, ids, members)
    return found


def expand_indptr(
    indptr: Array,
    dtype: torch.dtype | None = None,
    node_ids: Array | None = None,
    output_size: int | None = None,
) -> Tensor:
    """For each edge, the column that it is in, or that column's entry in `node_ids`."""
    indptr = as_ids(indptr, "indptr")
    node_ids = None if node_ids is None else as_tensor(node_ids, "node_ids")
    if node_ids is not None and len(node_ids) != len(indptr) - 1:
        raise ValueError(f"indptr has {len(indptr) - 1} columns, but node_ids has {len(node_ids)}")
    dtype = dtype or (indptr if node_ids is None else node_ids).dtype
    if is_compiling() and output_size is not None:  # which then needs no break in the graph
        columns = torch.repeat_interleave(indptr.diff(), output_size=output_size)
    else:
        (columns,) = call("expand_indptr", indptr.device, indptr, dtype != torch.int32)
        if output_size not in (None, len(columns)):
            raise ValueError(f"output_size is {output_size}, but indptr ends at {len(columns)}")
    return (columns if node_ids is None else gather(node_ids, columns, sound=True)).to(dtype)
