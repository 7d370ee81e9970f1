"""The graph in DGL's preprocessed/fused_csc_sampling_graph.pt."""

from __future__ import annotations

import warnings
from typing import Any

import torch
from torch import Tensor

from graphbolt import _ops
from graphbolt._csc import ORIGINAL_EDGE_ID
from graphbolt._datasets import torch_file
from graphbolt._datasets.metadata import DglGraph, under_key
from graphbolt._graph import FusedCSCSamplingGraph, fused_csc_sampling_graph

CLASS = "dgl.graphbolt.impl.fused_csc_sampling_graph.FusedCSCSamplingGraph"
VERSION = 6199


def load(described: DglGraph) -> FusedCSCSamplingGraph:
    """The graph, mapped from DGL's own file."""
    with under_key(described.file.key), torch_file.opened(described.file.path) as file:
        if getattr(file.contents, "name", None) != CLASS:
            raise ValueError("it is not a graph of DGL's")
        groups, _ = file.contents.state["_c_csc_graph"].state
        state = {
            group: {name: file.tensor(each) for name, each in tensors.items()}
            for group, tensors in groups.items()
        }
        graph = _graph(state)
        graph.edge_attributes = _in_graph_order(graph, described.from_edge_lists)
    return graph


def _graph(state: dict[str, dict[str, Tensor]]) -> FusedCSCSamplingGraph:
    def numbers(group: str) -> Any:
        return {name: int(each) for name, each in state.get(group, {}).items()} or None

    arrays = state["independent_tensors"]
    if int(arrays["version_number"]) != VERSION:
        raise ValueError("it is from an unknown release of DGL; use the dataset's edge lists")
    return fused_csc_sampling_graph(
        arrays["indptr"],
        arrays["indices"],
        arrays.get("node_type_offset"),
        arrays.get("type_per_edge"),
        numbers("node_type_to_id"),
        numbers("edge_type_to_id"),
        state.get("node_attributes"),
        state.get("edge_attributes"),
    )


def _in_graph_order(graph: FusedCSCSamplingGraph, from_edge_lists: bool) -> dict[str, Tensor]:
    """The edge attributes. DGL sorts the edges, but leaves these in the order of the lists."""
    others = dict(graph.edge_attributes)
    kept = {ORIGINAL_EDGE_ID: others.pop(ORIGINAL_EDGE_ID)} if ORIGINAL_EDGE_ID in others else {}
    if not others:
        return kept
    if not (kept and from_edge_lists):
        warn_of_unmatched(list(others))
        return kept
    rows = kept[ORIGINAL_EDGE_ID]
    if graph.type_per_edge is not None:
        counts = torch.bincount(graph.type_per_edge)
        rows = rows + (counts.cumsum(0) - counts)[graph.type_per_edge.long()]
    return {**kept, **{name: _ops.gather(each, rows) for name, each in others.items()}}


def warn_of_unmatched(names: list[str]) -> None:
    warnings.warn(
        f"the edge data {names} are left out, as DGL's preprocessed graph does not say which edge "
        "each row belongs to. Put the dataset's own metadata.yaml and files in the folder, or "
        "let DGL preprocess them with include_original_edge_id=True",
        stacklevel=2,
    )
