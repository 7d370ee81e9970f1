"""A graph in one process's memory, in CSC form."""

from __future__ import annotations

import copy
from typing import Callable, Collection, Mapping

import torch
from torch import Tensor

from graphbolt import _graph_checks, _loading, _pinning
from graphbolt._arrays import Array, as_id_list, as_tensor, check_range
from graphbolt._compiling import eager
from graphbolt._csc import Csc, Hop
from graphbolt._minibatch import ByType, Device, SampledSubgraph
from graphbolt._sampling import SamplingGraph
from graphbolt._schema import Schema, TypeName, untyped


class FusedCSCSamplingGraph(SamplingGraph):
    """The in-neighbours of node `v` are `indices[csc_indptr[v]:csc_indptr[v + 1]]`.

    With types, all nodes of one type come before those of the next, as `node_type_offset` says,
    and `type_per_edge` rises among the edges into each node.
    """

    # These stand for what a graph without types, or a pickle of an older one, does not have.
    _types: Schema | None = None
    type_per_edge: Tensor | None = None
    node_attributes: Mapping[str, Tensor] = {}

    def __init__(
        self,
        csc_indptr: Array,
        indices: Array,
        edge_attributes: Mapping[str, Array] | None = None,
        *,
        node_type_offset: Array | None = None,
        type_per_edge: Array | None = None,
        node_type_to_id: Mapping[str, int] | None = None,
        edge_type_to_id: Mapping[str, int] | None = None,
        node_attributes: Mapping[str, Array] | None = None,
    ) -> None:
        self.csc_indptr = as_id_list(csc_indptr, "indptr")
        self.indices = as_id_list(indices, "indices")
        num_nodes, num_edges = self.total_num_nodes, self.total_num_edges
        _graph_checks.check_indptr(self.csc_indptr, num_edges)
        check_range(self.indices, num_nodes, "indices")
        self.edge_attributes = _graph_checks.attributes(edge_attributes, num_edges, "edge")
        self.node_attributes = _graph_checks.attributes(node_attributes, num_nodes, "node")
        of_types = (node_type_offset, type_per_edge, node_type_to_id, edge_type_to_id)
        if all(each is None for each in of_types):
            return
        if any(each is None for each in of_types):
            raise ValueError(
                "a graph with types needs all of node_type_offset, type_per_edge, "
                "node_type_to_id and edge_type_to_id"
            )
        self._types = _graph_checks.schema(
            node_type_offset, node_type_to_id or {}, edge_type_to_id or {}, num_nodes
        )
        self.type_per_edge = as_tensor(type_per_edge, "type_per_edge").contiguous()
        _graph_checks.check_types(self.csc_indptr, self.indices, self.type_per_edge, self._types)

    def __repr__(self) -> str:
        return (
            f"FusedCSCSamplingGraph(nodes={self.num_nodes}, edges={self.num_edges}, "
            f"edge_attributes={list(self.edge_attributes)})"
        )

    @property
    def total_num_nodes(self) -> int:
        return self.csc_indptr.numel() - 1

    @property
    def total_num_edges(self) -> int:
        return self.indices.numel()

    @property
    def num_nodes(self) -> ByType:
        if self._types is None:
            return self.total_num_nodes
        return {name: len(nodes) for name, nodes in self._types.nodes.items()}

    @property
    def num_edges(self) -> ByType:
        if self.type_per_edge is None:
            return self.total_num_edges
        names = self._schema.edges
        return dict(zip(names, torch.bincount(self.type_per_edge, minlength=len(names)).tolist()))

    @property
    def node_type_offset(self) -> Tensor | None:
        if self._types is None:
            return None
        offsets = [0, *(nodes.stop for nodes in self._types.nodes.values())]
        return self.indices.new_tensor(offsets)

    @property
    def node_type_to_id(self) -> dict[str, int] | None:
        return _numbered(self._types.nodes) if self._types else None

    @property
    def edge_type_to_id(self) -> dict[str, int] | None:
        return _numbered(self._types.edges) if self._types else None

    def to(self, device: Device, non_blocking: bool = False) -> FusedCSCSamplingGraph:
        """This graph on a device, or a copy in page-locked host memory for "pinned"."""
        if device == "pinned":
            _loading.require_cuda("Sampling from pinned memory")
            return copy.copy(self)._change(_pinning.pinned_copy)
        if isinstance(device, int) or torch.device(device).type == "cuda":
            _loading.require_cuda("A graph on a GPU")
        return copy.copy(self)._change(lambda each: each.to(device, non_blocking=non_blocking))

    def pin_memory_(self) -> FusedCSCSamplingGraph:
        """Keep the graph in host memory, where a GPU can sample from it."""
        _loading.require_cuda("Sampling from pinned memory")
        return self._change(_pinning.pin_in_place)

    def is_pinned(self) -> bool:
        return self.csc_indptr.is_pinned()

    def _change(self, change: Callable[[Tensor], Tensor]) -> FusedCSCSamplingGraph:
        self.csc_indptr, self.indices = change(self.csc_indptr), change(self.indices)
        if self.type_per_edge is not None:
            self.type_per_edge = change(self.type_per_edge)
        self.edge_attributes = {name: change(each) for name, each in self.edge_attributes.items()}
        self.node_attributes = {name: change(each) for name, each in self.node_attributes.items()}
        return self

    @property
    def _schema(self) -> Schema:
        return self._types or untyped(self.total_num_nodes)

    def _edge_attribute_names(self) -> Collection[str]:
        return self.edge_attributes.keys()

    def _why_not_in_workers(self) -> str | None:
        on_gpu = self.indices.is_cuda or self.is_pinned()
        return "workers cannot read a pinned or GPU graph" if on_gpu else None

    def _sample(self, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int) -> SampledSubgraph:
        schema = self._schema
        arrays = (self.csc_indptr, self.indices, self.type_per_edge, self.edge_attributes)
        return Csc(*arrays, schema, schema.nodes).sample(seeds, hop, key)


def _numbered(names: Collection[TypeName]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names) if name is not None}


@eager
def fused_csc_sampling_graph(
    csc_indptr: Array,
    indices: Array,
    node_type_offset: Array | None = None,
    type_per_edge: Array | None = None,
    node_type_to_id: Mapping[str, int] | None = None,
    edge_type_to_id: Mapping[str, int] | None = None,
    node_attributes: Mapping[str, Array] | None = None,
    edge_attributes: Mapping[str, Array] | None = None,
) -> FusedCSCSamplingGraph:
    """A graph over these tensors, which are checked but not copied."""
    return FusedCSCSamplingGraph(
        csc_indptr,
        indices,
        edge_attributes,
        node_type_offset=node_type_offset,
        type_per_edge=type_per_edge,
        node_type_to_id=node_type_to_id,
        edge_type_to_id=edge_type_to_id,
        node_attributes=node_attributes,
    )
