"""One hop from the arrays of a graph, or of a part of one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping, NamedTuple

import torch
from torch import Tensor

from graphbolt import _ops, _random
from graphbolt._arrays import check_range
from graphbolt._minibatch import CSCFormatBase, SampledSubgraph
from graphbolt._schema import Schema, TypeName, ends, feature_key, plain

# The edge attribute, under DGL's name, that numbers the edges as the user does.
ORIGINAL_EDGE_ID = "_ORIGINAL_EDGE_ID"


@dataclass(frozen=True)
class Hop:
    """How to sample."""

    fanouts: tuple[int, ...]  # one for each edge type, or one for all of a seed's edges together
    replace: bool = False
    prob_name: str | None = None
    by_layer: bool = False  # LABOR
    edge_attributes: tuple[str, ...] = ()


class Picks(NamedTuple):
    """Sampled edges, by seed."""

    indptr: Tensor
    sources: Tensor
    places: Tensor  # in the graph's `indices`


@dataclass(frozen=True)
class Csc:
    """Edges by destination. Each node's are in the order of their types."""

    indptr: Tensor
    indices: Tensor  # the sources, numbered as in `schema.nodes`
    type_per_edge: Tensor | None
    edge_attributes: Mapping[str, Tensor]
    schema: Schema
    columns: Mapping[TypeName, range]  # `schema.nodes`, unless these are a part's columns alone

    def sample(self, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int) -> SampledSubgraph:
        """`seeds` has an entry for every node type: numbers among that type's columns."""
        if self.indices.is_cuda:
            seeds = {name: ids.to(self.indices.device) for name, ids in seeds.items()}
        sample_types = self._together if len(hop.fanouts) == 1 else self._apart
        picked = sample_types(seeds, hop, key)
        cscs, edge_ids, attributes = {}, {}, {}
        for edge_type in self.schema.edges:
            indptr, sources, places = picked[edge_type]
            if first := self.schema.nodes[ends(edge_type)[0]].start:
                sources -= first
            cscs[edge_type] = CSCFormatBase(indptr, sources)
            numbered = ORIGINAL_EDGE_ID in self.edge_attributes
            edge_ids[edge_type] = self._attribute(ORIGINAL_EDGE_ID, places) if numbered else places
            for name in hop.edge_attributes:
                attributes[feature_key(edge_type, name)] = self._attribute(name, places)
        return SampledSubgraph(plain(cscs), plain(seeds), plain(edge_ids), None, attributes or None)

    def _attribute(self, name: str, places: Tensor) -> Tensor:
        values = self.edge_attributes[name]
        return _ops.gather(values, places, sound=len(values) == len(self.indices))

    def _apart(self, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int) -> dict[TypeName, Picks]:
        """Each edge type with a fanout of its own."""
        picked = {}
        for type_id, (edge_type, fanout) in enumerate(zip(self.schema.edges, hop.fanouts)):
            node_type = ends(edge_type)[1]
            picked[edge_type] = self._pick(
                node_type, seeds[node_type], type_id, fanout, hop, _key_of(type_id, hop, key)
            )
        # The kernel has checked only the seeds that edges can lead to.
        for node_type in seeds.keys() - {ends(name)[1] for name in picked}:
            check_range(seeds[node_type], len(self.columns[node_type]), f"seeds[{node_type!r}]")
        return picked

    def _together(
        self, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int
    ) -> dict[TypeName, Picks]:
        """One fanout for all of a seed's edges, which are then sorted by type."""
        picked = {}
        for number, node_type in enumerate(self.schema.nodes):
            own_key = _key_of(number, hop, key)
            picks = self._pick(node_type, seeds[node_type], None, hop.fanouts[0], hop, own_key)
            incoming = {
                type_id: edge_type
                for type_id, edge_type in enumerate(self.schema.edges)
                if ends(edge_type)[1] == node_type
            }
            if len(incoming) == 1 or self.type_per_edge is None:
                picked.update(dict.fromkeys(incoming.values(), picks))
                continue
            types = _ops.gather(self.type_per_edge, picks.places, sound=True)
            for type_id, edge_type in incoming.items():
                kept = torch.nonzero(types == type_id).flatten()
                picked[edge_type] = Picks(
                    indptr_of_kept(picks.indptr, kept),
                    _ops.gather(picks.sources, kept, sound=True),
                    _ops.gather(picks.places, kept, sound=True),
                )
        return picked

    def _pick(
        self,
        node_type: TypeName,
        seeds: Tensor,
        type_id: int | None,
        fanout: int,
        hop: Hop,
        key: int,
    ) -> Picks:
        columns = self.columns[node_type]
        indptr = self.indptr if node_type is None else self.indptr[columns.start : columns.stop + 1]
        weights = None if hop.prob_name is None else self.edge_attributes[hop.prob_name]
        of_type = (None, 0) if type_id is None else (self.type_per_edge, type_id)
        how = (fanout, hop.replace, hop.by_layer, key)
        arguments = (indptr, self.indices, seeds, weights, *of_type, *how)
        try:
            return Picks(*_ops.call("sample_neighbors", seeds.device, *arguments))
        except IndexError as error:
            raise IndexError(f"{error} of type {node_type!r}" if node_type else error) from None


def _key_of(number: int, hop: Hop, key: int) -> int:
    """Each type draws on its own, but in LABOR a neighbour has one draw for all its edges."""
    return key if number == 0 or hop.by_layer else _random.derive(key, number)


def indptr_of_kept(indptr: Tensor, kept: Tensor) -> Tensor:
    """An indptr for only the edges at the rising places `kept`."""
    return torch.searchsorted(kept, indptr.long()).to(indptr.dtype)
