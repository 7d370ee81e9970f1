"""Whether the arrays of a graph agree with each other."""

from __future__ import annotations

from typing import Mapping

import torch
from torch import Tensor

from graphbolt._arrays import Array, as_id_list, as_tensor, is_array
from graphbolt._schema import Schema, TypeName, ends, type_name

# Edges are checked this many at a time, so that checking takes little memory.
CHUNK = 1 << 18
TYPE_DTYPES = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def check_indptr(indptr: Tensor, num_edges: int) -> None:
    spans = len(indptr) > 0 and indptr[0] == 0 and int(indptr[-1]) == num_edges
    if not spans or (indptr[1:] < indptr[:-1]).any():
        raise ValueError(f"indptr must rise from 0 to the number of edges, {num_edges}")


def attributes(given: Mapping[str, Array] | None, count: int, kind: str) -> dict[str, Tensor]:
    """Tensors with a row for each of `count` nodes or edges."""
    for name, values in (given or {}).items():
        if not is_array(values) or tuple(values.shape[:1]) != (count,):
            raise ValueError(
                f"the {kind} attribute {name!r} must be a tensor with a row for each of the "
                f"{count} {kind}s"
            )
    return {name: as_tensor(values, name).contiguous() for name, values in (given or {}).items()}


def schema(
    node_type_offset: Array,
    node_type_to_id: Mapping[str, int],
    edge_type_to_id: Mapping[str, int],
    num_nodes: int,
) -> Schema:
    node_types = _in_order(node_type_to_id, "node_type_to_id")
    offsets = as_id_list(node_type_offset, "node_type_offset").tolist()
    fits = len(offsets) == len(node_types) + 1 and (offsets[0], offsets[-1]) == (0, num_nodes)
    if not fits or offsets != sorted(offsets):
        raise ValueError(
            f"node_type_offset must rise from 0 to the number of nodes, {num_nodes}, "
            f"in a step for each of {node_types}"
        )
    for name in node_types:
        if ":" in str(name):
            raise ValueError(f"the name of the node type {name!r} cannot have a colon")
    nodes = dict(zip(node_types, map(range, offsets, offsets[1:])))
    return Schema(nodes, tuple(_in_order(edge_type_to_id, "edge_type_to_id")))


def _in_order(type_to_id: Mapping[str, int], name: str) -> list[TypeName]:
    names = [type_name(key) for key in sorted(type_to_id, key=type_to_id.__getitem__)]
    named = names and all(each and isinstance(each, str) for each in names)
    if not named or sorted(type_to_id.values()) != list(range(len(set(names)))):
        raise ValueError(f"{name} must number one or more names from 0, not be {dict(type_to_id)}")
    return names


def check_types(indptr: Tensor, indices: Tensor, type_per_edge: Tensor, schema: Schema) -> None:
    """Each edge joins the node types that its own type names, and is in its type's place."""
    if type_per_edge.dtype not in TYPE_DTYPES or type_per_edge.shape != indices.shape:
        raise ValueError(f"type_per_edge must have an integer for each of the {len(indices)} edges")
    # For each edge type: the ids that its sources may have, and the places that it may be in.
    limits = []
    for edge_type in schema.edges:
        sources, destinations = (schema.nodes[name] for name in ends(edge_type))
        places = (int(indptr[destinations.start]), int(indptr[destinations.stop]))
        limits.append((sources.start, sources.stop, *places))
    table = torch.tensor(limits, device=indices.device)
    for first in range(0, len(indices), CHUNK):
        # One edge more, to compare with the next chunk's first.
        types, ids = (each[first : first + CHUNK + 1] for each in (type_per_edge, indices))
        if int(types.min()) < 0 or int(types.max()) >= len(limits):
            raise ValueError(f"type_per_edge must be from 0 to {len(limits) - 1}")
        at = torch.arange(first, first + len(ids), device=ids.device)
        low_id, high_id, low_place, high_place = table.index_select(0, types.int()).unbind(1)
        wrong = (ids < low_id) | (ids >= high_id) | (at < low_place) | (at >= high_place)
        if wrong.any():
            edge = int(at[wrong][0])
            name = schema.edges[int(type_per_edge[edge])]
            raise ValueError(f"edge {edge} has the type {name!r}, but joins other types of node")
        falls = at[1:][types[1:] < types[:-1]].to(indptr.dtype)
        if (indptr[torch.searchsorted(indptr, falls)] != falls).any():
            raise ValueError(
                "the edges into each node must be in the order of their types; "
                "graph_from_edges sorts them"
            )
