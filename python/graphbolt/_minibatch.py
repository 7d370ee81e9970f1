"""What sampling and pipelines give.

For a graph with types, a field that holds ids holds a dict of them, by node or edge type.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, Callable, TypeVar, Union

import torch
from torch import Tensor

from graphbolt import _to_model
from graphbolt._arrays import require_tensors

Device = Union[torch.device, str, int]
Self = TypeVar("Self", bound="_Tensors")
# A value, or a dict of values by type. It is not a Union, which callers would have to narrow.
ByType = Any


class _Tensors:
    def to(
        self: Self,
        device: Device | torch.dtype | None = None,
        dtype: torch.dtype | None = None,
        non_blocking: bool = False,
    ) -> Self:
        """A copy with every tensor on `device`. Only floating-point ones are cast to `dtype`."""
        for ids in ("seeds", "original_column_node_ids", "indptr"):
            require_tensors(getattr(self, ids, None), "to")
        if isinstance(device, Tensor):
            device, dtype = device.device, device.dtype
        if isinstance(device, torch.dtype):
            device, dtype = None, device
        moved: Self = self if device is None else move(self, device, non_blocking)
        return map_leaves(moved, lambda leaf: _cast(leaf, dtype))  # type: ignore[no-any-return]


def _cast(leaf: Any, dtype: torch.dtype | None) -> Any:
    if dtype is None:
        return leaf
    if isinstance(leaf, Tensor):
        return leaf.to(dtype) if leaf.is_floating_point() else leaf
    library = type(leaf).__module__.partition(".")[0]
    if library == "torch_geometric":  # whose `to` would cast ids too
        return copy.copy(leaf).apply(lambda each: _cast(each, dtype))
    return leaf if library == "dgl" else leaf.to(dtype)  # DGL's takes only a device


def move(value: Any, device: Device, non_blocking: bool = False) -> Any:
    # Another library's `to` need not know the keyword.
    options = {"non_blocking": True} if non_blocking else {}
    return map_leaves(value, lambda leaf: leaf.to(device, **options))


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A leaf is, as in DGL, whatever has a `to`: a tensor, or another library's batch."""
    if isinstance(value, _Tensors):
        value = copy.copy(value)
        vars(value).update(map_leaves(vars(value), change))
        return value
    if hasattr(value, "to"):
        return change(value)
    if isinstance(value, dict):
        return {name: map_leaves(each, change) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_leaves(each, change) for each in value)
    if isinstance(value, tuple) and hasattr(value, "_make"):  # a named tuple
        return value._make(map_leaves(each, change) for each in value)
    return value


@dataclass(eq=False)
class CSCFormatBase(_Tensors):
    """The edges into column `i` come from the rows `indices[indptr[i]:indptr[i + 1]]`."""

    indptr: Tensor
    indices: Tensor


@dataclass(eq=False)
class SampledSubgraph(_Tensors):
    """One hop: a column for each seed, and an edge for each sampled neighbour.

    Where `original_row_node_ids` is None, the rows are the graph's own node ids.
    """

    sampled_csc: ByType
    original_column_node_ids: ByType
    original_edge_ids: ByType
    original_row_node_ids: ByType = None
    # Those that sampling was asked for, with a row for each sampled edge.
    edge_attributes: dict[Any, Tensor] | None = None

    def to_pyg(self, x: ByType) -> _to_model.PyGLayerData:
        """What a PyG layer takes: `((x, x of the seeds), edge_index, size)`."""
        require_tensors(self.original_column_node_ids, "to_pyg")
        return _to_model.to_pyg(self, x)

    def exclude_edges(self, edges: ByType) -> SampledSubgraph:
        """A copy without any edge from `edges[i, 0]` to `edges[i, 1]`, in the graph's own ids."""
        from graphbolt._links import without_pairs  # which needs this module

        return without_pairs(self, edges)


class _computed_unless_set:
    """A property that gives way to an attribute of its name, such as one that a transform sets."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type) -> Any:
        return self if instance is None else self._compute(instance)


@dataclass(eq=False)
class MiniBatch(_Tensors):
    """One batch; each stage of a pipeline fills in its own fields."""

    seeds: ByType
    labels: ByType = None
    input_nodes: ByType = None
    sampled_subgraphs: list[SampledSubgraph] | None = None  # the outermost hop first
    node_features: dict[Any, Tensor] | None = None
    edge_features: list[dict[Any, Tensor]] | None = None  # one for each subgraph
    indexes: ByType = None  # for each pair, the true pair that it is ranked with
    compacted_seeds: ByType = None  # the seeds, as rows of the model's output

    @property
    def seed_nodes(self) -> ByType:
        """DGL 2.1's name for `seeds`."""
        return self.seeds

    @_computed_unless_set
    def blocks(self) -> list[Any] | None:
        """A block of DGL for each hop, which needs DGL. They are made anew each time."""
        require_tensors(self.seeds, "blocks")
        return _to_model.blocks(self.sampled_subgraphs) if self.sampled_subgraphs else None

    def node_ids(self) -> ByType:
        """The nodes whose features the model reads."""
        return self.input_nodes

    def num_layers(self) -> int:
        return len(self.sampled_subgraphs or ())

    def edge_ids(self, layer_id: int) -> ByType:
        return (self.sampled_subgraphs or [])[layer_id].original_edge_ids

    def to_pyg_data(self) -> Any:
        """All hops as one `Data` or `HeteroData` of PyG, which needs PyG."""
        require_tensors(self.seeds, "to_pyg_data")
        return _to_model.to_pyg_data(self)
