"""One hop over all parts: each seed is sampled by the rank that holds its edges."""

from __future__ import annotations

from typing import Mapping

import torch
from torch import Tensor

from graphbolt import _ops, _random, _ranks
from graphbolt._csc import ORIGINAL_EDGE_ID, Csc, Hop
from graphbolt._features import BasicFeatureStore
from graphbolt._minibatch import CSCFormatBase, SampledSubgraph
from graphbolt._ranks import Shares
from graphbolt._schema import TypeName, by_type, ends, feature_key, plain, ranges
from graphbolt.distributed._book import GraphPartitionBook
from graphbolt.distributed._part import Part, columns_of
from graphbolt.distributed._routing import Route, narrowest
from graphbolt.distributed._views import DataView

WEIGHTS = "weights"


class HopSampler:
    """Sends this rank's seeds out, answers the other ranks', and puts the answers in order."""

    def __init__(
        self, part: Part, book: GraphPartitionBook, store: BasicFeatureStore, idtype: torch.dtype
    ) -> None:
        self._part, self._book, self._schema, self._idtype = part, book, book._schema, idtype
        self._nodes = {name: book._policy("node", name) for name in self._schema.nodes}
        self._edges = {name: book._policy("edge", name) for name in self._schema.edges}
        self._edata = {name: DataView(store, policy) for name, policy in self._edges.items()}
        self.columns = ranges({name: each.get_part_size() for name, each in self._nodes.items()})
        # By name: the tensors that weights were joined from, their versions, and the result.
        self._joined: dict[str, tuple[list[Tensor], list[int], Tensor]] = {}

    def attribute_names(self) -> list[str]:
        """The features that edges of every type have."""
        first, *others = self._edata.values()
        return [name for name in first if all(name in each for each in others)]

    def sample(
        self, call: str, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int
    ) -> SampledSubgraph:
        ranks = _ranks.current()
        with ranks.telling_others():
            routes = {
                name: Route.of(seeds[name], policy._owners, policy._noun)
                for name, policy in self._nodes.items()
            }
        own_key = Shares(torch.full((ranks.size,), key, device="cpu"), [1] * ranks.size)
        keys, *asked = ranks.exchange(call, own_key, *(each.requests for each in routes.values()))
        with ranks.telling_others():
            of_ranks = zip(keys.rows.tolist(), zip(*(each.by_rank() for each in asked)))
            answers = [
                self._answer(dict(zip(routes, ids)), hop, key, asker)
                for asker, (key, ids) in enumerate(of_ranks)
            ]
        got = ranks.exchange(call, *(Shares.of(arrays) for arrays in zip(*answers)))
        subgraph = self._in_order([each.rows for each in got], routes, seeds, hop)
        return subgraph.to(next(iter(seeds.values())).device)

    def _answer(
        self, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int, asker: int
    ) -> list[Tensor]:
        """For each edge type in turn: the seeds' counts, the sources, the ids, the attributes."""
        part, attributes = self._part, {}
        if part._edge_numbers is not None:
            attributes[ORIGINAL_EDGE_ID] = part._edge_numbers
        if hop.prob_name is not None:
            attributes[WEIGHTS] = self._weights(hop.prob_name)
        # LABOR's draws belong to the neighbours, so all parts share them. Other draws belong to a
        # seed's position, which seeds of different parts or ranks can have in common.
        key = key if hop.by_layer else _random.derive(key, self._book.partid, asker)
        prob_name = None if hop.prob_name is None else WEIGHTS
        arrays = (part.csc_indptr, part.indices, part.type_per_edge, attributes)
        sample = Csc(*arrays, self._schema, self.columns).sample(
            seeds, Hop(hop.fanouts, hop.replace, prob_name, hop.by_layer), key
        )
        answer = []
        for edge_type, csc in by_type(sample.sampled_csc).items():
            numbers = by_type(sample.original_edge_ids)[edge_type]
            owners = self._edges[edge_type]._owners
            ids = numbers.to(narrowest(owners.total)) + owners.held_by(self._book.partid).start
            counts = csc.indptr.diff().to(narrowest(max(owners.total, *hop.fanouts)))
            answer += [counts, csc.indices, ids]
            for name in hop.edge_attributes:
                answer.append(_ops.gather(self._edata[edge_type][name].local_partition, numbers))
        return answer

    def _weights(self, name: str) -> Tensor:
        """An edge feature in the order of the part's `indices`."""
        each_type = [view[name].local_partition for view in self._edata.values()]
        if len(each_type) == 1:
            return each_type[0]
        versions = [each._version for each in each_type]
        used, used_versions, joined = self._joined.get(name, ([], [], each_type[0]))
        if used_versions != versions or list(map(id, used)) != list(map(id, each_type)):
            places = torch.cat([self._part._places_of(number) for number in range(len(each_type))])
            by_id = torch.cat(each_type)
            joined = torch.empty_like(by_id).index_copy_(0, places, by_id)
            self._joined[name] = each_type, versions, joined
        return joined

    def _in_order(
        self,
        arrays: list[Tensor],
        routes: Mapping[TypeName, Route],
        seeds: Mapping[TypeName, Tensor],
        hop: Hop,
    ) -> SampledSubgraph:
        """The answers come by owner. They are a small graph, whose columns are taken by seed."""
        cscs, edge_ids, attributes = {}, {}, {}
        width = len(arrays) // len(self._edges)
        for number, edge_type in enumerate(self._edges):
            counts, sources, ids, *values = arrays[number * width : (number + 1) * width]
            indptr = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
            edges = columns_of(indptr, sources, routes[ends(edge_type)[1]].places)
            cscs[edge_type] = CSCFormatBase(
                edges.indptr.to(self._idtype), edges.sources.to(self._idtype)
            )
            edge_ids[edge_type] = _ops.gather(ids, edges.places).to(self._idtype)
            for name, rows in zip(hop.edge_attributes, values):
                attributes[feature_key(edge_type, name)] = _ops.gather(rows, edges.places)
        return SampledSubgraph(plain(cscs), plain(seeds), plain(edge_ids), None, attributes or None)
