"""DGL's functions that sample a DistGraph. All ranks call them, each with its own nodes."""

from __future__ import annotations

import numbers
from typing import Any, Mapping

from graphbolt import _ranks
from graphbolt._minibatch import ByType, SampledSubgraph
from graphbolt._schema import by_type, plain
from graphbolt.distributed._graph import DistGraph
from graphbolt.distributed._routing import ids_from


def sample_neighbors(
    g: DistGraph,
    nodes: ByType,
    fanout: int,
    edge_dir: str = "in",
    prob: str | None = None,
    replace: bool = False,
) -> SampledSubgraph:
    """Pick up to `fanout` of each node's in-edges, of all types together; -1 picks all.

    `prob` names an edge feature that holds weights or a mask.
    """
    seeds = _seeds(g, nodes)
    if edge_dir != "in":
        raise ValueError(f'a graph is stored by in-edges, so edge_dir is "in", not {edge_dir!r}')
    return g.sample_neighbors(seeds, fanout, replace, prob)


def sample_etype_neighbors(
    g: DistGraph,
    nodes: ByType,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    replace: bool = False,
    etype_sorted: bool = True,
) -> SampledSubgraph:
    """Pick up to `fanout` in-edges of each type. It is one number, or one for each edge type.

    `etype_sorted` is for DGL's programs, and changes nothing.
    """
    seeds = _seeds(g, nodes)
    if isinstance(fanout, Mapping):
        fanout = {g._book._edge_type(name): each for name, each in fanout.items()}
    elif isinstance(fanout, numbers.Integral):
        fanout = [fanout] * len(g.etypes)
    return sample_neighbors(g, seeds, fanout, edge_dir, prob, replace)


def in_subgraph(g: DistGraph, nodes: ByType) -> SampledSubgraph:
    """All the edges into `nodes`."""
    seeds = _seeds(g, nodes)
    return g.in_subgraph(seeds)


def _seeds(g: DistGraph, nodes: ByType) -> ByType:
    if not isinstance(g, DistGraph):
        raise TypeError(f"the graph must be a DistGraph, not {type(g).__name__}")
    with _ranks.current().telling_others():
        given = by_type(nodes)
        return plain({g._book._node_type(name): ids_from(ids) for name, ids in given.items()})
