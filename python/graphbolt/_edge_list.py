"""A graph from lists of edges."""

from __future__ import annotations

import operator
from typing import Mapping

import torch
from torch import Tensor

from graphbolt import _graph_checks, _ops
from graphbolt._arrays import as_id_list, check_range
from graphbolt._compiling import eager
from graphbolt._csc import ORIGINAL_EDGE_ID
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._minibatch import ByType
from graphbolt._schema import Schema, TypeName, by_type, ends, ranges

Edges = Mapping[TypeName, "tuple[Tensor, Tensor]"]


@eager
def graph_from_edges(
    src: ByType,
    dst: ByType,
    num_nodes: ByType = None,
    *,
    edge_attributes: Mapping[str, ByType] | None = None,
    node_attributes: Mapping[str, ByType] | None = None,
) -> FusedCSCSamplingGraph:
    """A graph with the edges `src[i] -> dst[i]`. Samples give that `i` as an edge's id.

    For a graph with types, `src`, `dst`, `num_nodes` and each attribute are dicts by type. The
    types are numbered in the order of `num_nodes` and `src`.
    """
    edges = _paired(by_type(src), by_type(dst))
    counts = _fewest_nodes(edges) if num_nodes is None else by_type(num_nodes)
    counts = {name: operator.index(count) for name, count in counts.items()}
    if (None in counts) != (None in edges):
        raise ValueError("src, dst and num_nodes must all be dicts by type, or none of them")
    schema = Schema(ranges(counts), tuple(edges))
    sizes = {name: len(sources) for name, (sources, _) in edges.items()}
    of_edges = _joined_attributes(edge_attributes, sizes, "edge")
    of_nodes = _joined_attributes(node_attributes, counts, "node")

    indptr, indices, order = _sorted_by_destination(edges, schema)
    of_edges = {name: _ops.gather(each, order) for name, each in of_edges.items()}
    if not schema.is_typed:
        of_edges.setdefault(ORIGINAL_EDGE_ID, order)
        return FusedCSCSamplingGraph(indptr, indices, of_edges, node_attributes=of_nodes)

    firsts = order.new_tensor([each.start for each in ranges(sizes).values()])
    types = torch.bucketize(order, firsts[1:], right=True, out_int32=True)
    of_edges.setdefault(ORIGINAL_EDGE_ID, order.sub_(_ops.gather(firsts, types)))
    return FusedCSCSamplingGraph(
        indptr,
        indices,
        of_edges,
        node_type_offset=torch.tensor([0, *(each.stop for each in schema.nodes.values())]),
        type_per_edge=types.to(torch.uint8 if len(edges) <= 256 else torch.int32),
        node_type_to_id={str(name): number for number, name in enumerate(counts)},
        edge_type_to_id={str(name): number for number, name in enumerate(edges)},
        node_attributes=of_nodes,
    )


def _paired(src: Mapping[TypeName, ByType], dst: Mapping[TypeName, ByType]) -> Edges:
    if src.keys() != dst.keys() or not src:
        raise ValueError(f"src and dst must have the same edge types, not {[*src]} and {[*dst]}")
    edges = {}
    for name in src:
        sources, destinations = as_id_list(src[name], "src"), as_id_list(dst[name], "dst")
        if len(sources) != len(destinations):
            raise ValueError(
                f"{_named('src', name)} has {len(sources)} ids, but dst has {len(destinations)}"
            )
        edges[name] = sources, destinations
    return edges


def _named(argument: str, of_type: TypeName) -> str:
    return argument if of_type is None else f"{argument}[{of_type!r}]"


def _fewest_nodes(edges: Edges) -> dict[TypeName, int]:
    counts: dict[TypeName, int] = {}
    for edge_type, both_ends in edges.items():
        for node_type, ids in zip(ends(edge_type), both_ends):
            needed = int(ids.max()) + 1 if len(ids) else 0
            counts[node_type] = max(counts.get(node_type, 0), needed)
    return counts


def _joined_attributes(
    given: Mapping[str, ByType] | None, counts: Mapping[TypeName, int], kind: str
) -> dict[str, Tensor]:
    """Each attribute's rows, one type after another."""
    joined = {}
    for name, values in (given or {}).items():
        parts = by_type(values)
        if parts.keys() != counts.keys():
            wanted = "a tensor" if None in counts else f"a dict with each of {list(counts)}"
            raise ValueError(f"the {kind} attribute {name!r} must be {wanted}")
        checked = [
            _graph_checks.attributes({name: parts[of_type]}, count, kind)[name]
            for of_type, count in counts.items()
        ]
        joined[name] = _joined(checked)
    return joined


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _sorted_by_destination(edges: Edges, schema: Schema) -> tuple[Tensor, Tensor, Tensor]:
    """The graph's indptr and indices, and where each edge is when the lists are joined."""
    num_nodes = sum(map(len, schema.nodes.values()))
    num_edges = sum(len(sources) for sources, _ in edges.values())

    def among_all_nodes(end: int, argument: str) -> Tensor:
        parts = []
        for edge_type, both_ends in edges.items():
            nodes, ids = schema.nodes[ends(edge_type)[end]], both_ends[end]
            check_range(ids, len(nodes), _named(argument, edge_type))
            ids = ids.long() if num_nodes >= 2**31 else ids
            parts.append(ids + nodes.start if nodes.start else ids)
        return _joined(parts)

    src, dst = among_all_nodes(0, "src"), among_all_nodes(1, "dst")
    dtype = src.dtype if num_edges < 2**31 else torch.int64
    order = torch.argsort(dst, stable=True).to(dtype)
    indptr = torch.zeros(num_nodes + 1, dtype=dtype, device=dst.device)
    indptr[1:] = torch.bincount(dst, minlength=num_nodes).cumsum(0)
    return indptr, _ops.gather(src, order), order
