"""Saved graphs."""

from __future__ import annotations

import json
from typing import Any

from torch import Tensor

from graphbolt import _safetensors
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._mapped import StrPath

# A graph is saved in the first format that can hold it, so that older releases can read it.
PLAIN_FORMAT, TYPED_FORMAT = "1", "2"
GRAPH = _safetensors.Format("graphbolt.graph", (PLAIN_FORMAT, TYPED_FORMAT), "graphbolt.save_graph")
OF_EDGES, OF_NODES = "edge_attributes.", "node_attributes."


def save_graph(graph: FusedCSCSamplingGraph, path: StrPath) -> None:
    """Write the graph and its attributes. A file at `path` is replaced whole or not at all."""
    if not isinstance(graph, FusedCSCSamplingGraph):
        raise TypeError(f"the graph comes first and then the path, not a {type(graph).__name__}")
    named = {"csc_indptr": graph.csc_indptr, "indices": graph.indices}
    named.update({OF_EDGES + name: each for name, each in graph.edge_attributes.items()})
    named.update({OF_NODES + name: each for name, each in graph.node_attributes.items()})
    metadata = {"graphbolt.graph": TYPED_FORMAT if graph.node_attributes else PLAIN_FORMAT}
    if graph.type_per_edge is not None and graph.node_type_offset is not None:
        named.update(type_per_edge=graph.type_per_edge, node_type_offset=graph.node_type_offset)
        metadata = {
            "graphbolt.graph": TYPED_FORMAT,
            "node_type_to_id": json.dumps(graph.node_type_to_id),
            "edge_type_to_id": json.dumps(graph.edge_type_to_id),
        }
    _safetensors.write(path, metadata, named)


def load_graph(path: StrPath) -> FusedCSCSamplingGraph:
    """Map a saved graph into memory, and check it. All processes that load it share one copy."""
    with _safetensors.loading(path):
        return _graph(*_safetensors.read(path, GRAPH))


def _graph(metadata: dict[str, str], arrays: dict[str, Tensor]) -> FusedCSCSamplingGraph:
    def attributes(prefix: str) -> dict[str, Tensor]:
        return {key[len(prefix) :]: arrays[key] for key in arrays if key.startswith(prefix)}

    more: dict[str, Any] = {}
    if metadata["graphbolt.graph"] == TYPED_FORMAT:
        more = {name: arrays.get(name) for name in ("node_type_offset", "type_per_edge")}
        for name in ("node_type_to_id", "edge_type_to_id"):
            more[name] = json.loads(metadata.get(name, "null"))
        more["node_attributes"] = attributes(OF_NODES)
    indptr, indices = arrays["csc_indptr"], arrays["indices"]
    return FusedCSCSamplingGraph(indptr, indices, attributes(OF_EDGES), **more)
