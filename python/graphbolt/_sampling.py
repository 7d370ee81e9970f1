"""What every graph that can be sampled does: one hop, and a batch's worth of hops."""

from __future__ import annotations

import operator
from collections import abc
from typing import Any, Collection, Mapping, Sequence, Union

import torch
from torch import Tensor

from graphbolt import _ops, _random
from graphbolt._arrays import as_id_list, as_tensor, is_array
from graphbolt._compiling import eager
from graphbolt._csc import Hop
from graphbolt._minibatch import ByType, SampledSubgraph
from graphbolt._schema import Schema, TypeName, by_type, ends, plain

# One number; or one for each edge type, in the order of their ids or by name.
Fanout = Union[int, Sequence[int], Tensor, Mapping[Any, int]]


class SamplingGraph:
    """The base of the graphs that a pipeline takes."""

    # Whether all ranks must sample together.
    _collective = False

    @property
    def _schema(self) -> Schema:
        raise NotImplementedError

    def _edge_attribute_names(self) -> Collection[str]:
        raise NotImplementedError

    def _sample(self, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int) -> SampledSubgraph:
        """One hop. `seeds` has an entry for every node type."""
        raise NotImplementedError

    def _why_not_in_workers(self) -> str | None:
        return None

    @eager
    def sample_neighbors(
        self,
        seeds: ByType,
        fanouts: Fanout,
        replace: bool = False,
        probs_name: str | None = None,
        *,
        edge_attributes: Sequence[str] = (),
    ) -> SampledSubgraph:
        """Pick up to `fanouts` in-edges of each seed; -1 picks all.

        `probs_name` names an edge attribute that holds weights or a mask. The sample holds the
        `edge_attributes` of its edges.
        """
        hop = self._hop(fanouts, replace, probs_name, edge_attributes, by_layer=False)
        return self._sample(self._of_every_type(seeds), hop, _random.next_key())

    @eager
    def sample_layer_neighbors(
        self,
        seeds: ByType,
        fanouts: Fanout,
        replace: bool = False,
        probs_name: str | None = None,
        *,
        edge_attributes: Sequence[str] = (),
    ) -> SampledSubgraph:
        """As `sample_neighbors`, but seeds tend to pick the same neighbours (LABOR)."""
        hop = self._hop(fanouts, replace, probs_name, edge_attributes, by_layer=True)
        return self._sample(self._of_every_type(seeds), hop, _random.next_key())

    @eager
    def in_subgraph(self, nodes: ByType, *, edge_attributes: Sequence[str] = ()) -> SampledSubgraph:
        """All the edges into `nodes`."""
        hop = self._hop(
            [-1] * len(self._schema.edges), False, None, edge_attributes, by_layer=False
        )
        return self._sample(self._of_every_type(nodes), hop, key=0)

    def _hop(
        self,
        fanout: Fanout,
        replace: bool,
        prob_name: str | None,
        edge_attributes: Sequence[str],
        *,
        by_layer: bool,
    ) -> Hop:
        """The arguments of a hop, checked against this graph."""
        if isinstance(edge_attributes, str):
            raise TypeError('edge_attributes is a list of names, such as ["weight"]')
        known = list(self._edge_attribute_names())
        for name in (*edge_attributes, *([] if prob_name is None else [prob_name])):
            if name not in known:
                raise ValueError(f"the graph has no edge attribute {name!r}, only {known}")
        fanouts = _fanouts(fanout, self._schema)
        return Hop(fanouts, bool(replace), prob_name, by_layer, tuple(edge_attributes))

    def _of_every_type(self, seeds: ByType) -> dict[TypeName, Tensor]:
        """The seeds, and none of each node type that they lack."""
        schema = self._schema
        given = schema.of_nodes(seeds, "seeds")
        given = {name: as_id_list(ids, "seeds") for name, ids in given.items()}
        like = next(iter(given.values())) if given else torch.zeros(0, dtype=torch.int64)
        return {name: given[name] if name in given else like[:0] for name in schema.nodes}


def _fanouts(fanout: Fanout, schema: Schema) -> tuple[int, ...]:
    values: Any = as_tensor(fanout, "a fanout").tolist() if is_array(fanout) else fanout
    if isinstance(values, abc.Mapping):
        given = schema.of_edges(values, "fanouts")
        if missing := [name for name in schema.edges if name not in given]:
            raise ValueError(f"there is no fanout for {missing}; 0 leaves an edge type out")
        values = [given[name] for name in schema.edges]
    numbers = tuple(map(operator.index, values if isinstance(values, abc.Sequence) else [values]))
    if len(numbers) not in (1, len(schema.edges)):
        or_each = f" or one for each of {list(schema.edges)}" if schema.is_typed else ""
        raise ValueError(
            f"one hop takes one fanout{or_each}, not {len(numbers)}; "
            "a pipeline's sample_neighbor samples several hops"
        )
    for number in numbers:
        if number < -1:
            raise ValueError(f"a fanout must be -1 (all neighbours) or more, not {number}")
    return numbers


def compact(subgraph: SampledSubgraph, schema: Schema, deduplicate: bool) -> None:
    """Number the rows of each node type from 0: the seeds, then the others in first-seen order."""
    cscs = by_type(subgraph.sampled_csc)
    rows = {}
    for node_type, seeds in by_type(subgraph.original_column_node_ids).items():
        outgoing = [csc for name, csc in cscs.items() if ends(name)[0] == node_type]
        parts = [csc.indices for csc in outgoing] or [seeds[:0]]
        sources = parts[0] if len(parts) == 1 else torch.cat(parts)
        seeds = seeds.to(sources.dtype)
        if deduplicate:
            count = len(schema.nodes[node_type])
            nodes, numbers = _ops.call("unique_and_compact", seeds.device, seeds, sources, count)
        else:
            nodes = torch.cat([seeds, sources])
            numbers = torch.arange(len(seeds), len(nodes), dtype=nodes.dtype, device=nodes.device)
        rows[node_type] = nodes
        for csc, part in zip(outgoing, torch.split(numbers, [len(each) for each in parts])):
            csc.indices = part
    subgraph.original_row_node_ids = plain(rows)
