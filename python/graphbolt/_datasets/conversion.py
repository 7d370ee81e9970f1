"""A graph from a dataset's edge lists."""

from __future__ import annotations

import warnings
from typing import Mapping

from torch import Tensor

from graphbolt._csc import ORIGINAL_EDGE_ID
from graphbolt._datasets import array_file, edge_array, edge_text
from graphbolt._datasets.metadata import EdgeLists, under_key
from graphbolt._edge_list import graph_from_edges
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._minibatch import ByType
from graphbolt._schema import TypeName, ends, plain


def convert(lists: EdgeLists, narrow_ids: bool) -> FusedCSCSamplingGraph:
    src, dst = {}, {}
    for edge_type in lists.edges:
        both_ends = _read_edges(lists, edge_type)
        src[edge_type], dst[edge_type] = (ids if narrow_ids else ids.long() for ids in both_ends)
    num_edges = {edge_type: len(ids) for edge_type, ids in src.items()}
    of_edges, of_nodes = (
        _attributes(lists, "edge", num_edges),
        _attributes(lists, "node", lists.nodes),
    )
    with under_key("graph"):
        edges = (plain(src), plain(dst), plain(lists.nodes))
        return graph_from_edges(*edges, edge_attributes=of_edges, node_attributes=of_nodes)


def warn_of_guesses(lists: EdgeLists) -> None:
    """For every load, since most loads convert nothing."""
    for edge_type, file in lists.edges.items():
        if file.format == "csv":
            edge_text.warn_if_numbered(file.path, ends(edge_type))


def _read_edges(lists: EdgeLists, edge_type: TypeName) -> list[Tensor]:
    file, node_types = lists.edges[edge_type], ends(edge_type)
    counts = [lists.nodes[name] for name in node_types]
    with under_key(file.key):
        if file.format == "numpy":
            both_ends = edge_array.read(file.path, counts)
        else:
            both_ends = edge_text.read(file.path, counts, node_types)
    if not len(both_ends[0]):
        warnings.warn(f"metadata.yaml: {file.key}: {file.path} has no edges", stacklevel=2)
    return [array_file.as_tensor(ids) for ids in both_ends]


def _attributes(lists: EdgeLists, domain: str, counts: Mapping[TypeName, int]) -> dict[str, ByType]:
    found: dict[str, dict[TypeName, Tensor]] = {}
    for each in lists.attributes:
        if each.domain != domain:
            continue
        values = array_file.read(each.file)
        of_type = None if None in counts else each.type
        with under_key(each.file.key):
            if each.name == ORIGINAL_EDGE_ID:
                raise ValueError(f"the graph has its own {each.name}; choose another name")
            if of_type not in counts:
                raise ValueError(f"its type must be one of {list(counts)}")
            if len(values) != counts[of_type]:
                raise ValueError(f"it has {len(values)} rows for {counts[of_type]} {domain}s")
            parts = found.setdefault(each.name, {})
            if any(other.shape[1:] != values.shape[1:] for other in parts.values()):
                raise ValueError(f"the rows of {each.name!r} must have one shape for all types")
        parts[of_type] = values
    return {name: plain(parts) for name, parts in found.items()}
