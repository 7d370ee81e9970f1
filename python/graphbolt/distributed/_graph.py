"""A graph of which each rank holds one part."""

from __future__ import annotations

import itertools
from typing import Any, Collection, Mapping

import torch
from torch import Tensor

from graphbolt import _ops, _ranks
from graphbolt._csc import Hop
from graphbolt._features import BasicFeatureStore
from graphbolt._mapped import StrPath
from graphbolt._minibatch import ByType, SampledSubgraph
from graphbolt._sampling import SamplingGraph
from graphbolt._schema import Schema, TypeName, ends
from graphbolt.distributed import _book
from graphbolt.distributed._book import EdgeType, GraphPartitionBook, PartitionPolicy
from graphbolt.distributed._folder import Config
from graphbolt.distributed._hop import HopSampler
from graphbolt.distributed._routing import Lookup, narrowest
from graphbolt.distributed._tensor import DistTensor
from graphbolt.distributed._views import DataView, TypesView

ALL = slice(None)
_numbers = itertools.count()


class DistGraph(SamplingGraph):
    """The graph that `partition_graph` wrote, in its new ids. Each rank maps its own part.

    All ranks together open it, sample it, and read its features, degrees and edges.
    """

    _collective = True

    def __init__(
        self,
        graph_name: str,
        gpb: GraphPartitionBook | None = None,
        part_config: StrPath | None = None,
    ) -> None:
        ranks, number = _ranks.current(), next(_numbers)
        with ranks.telling_others():
            config = _checked_config(graph_name, part_config, ranks.size)
            self.local_partition, self._book = config.load(ranks.rank)
        digests = ranks.gather(f"opens the graph {graph_name!r}", config.digests)
        for rank, each in enumerate(digests):
            if each != digests[0]:
                raise ValueError(
                    f"ranks 0 and {rank} have different partitionings of {graph_name!r}; "
                    "copy the json and the parts from one folder that partition_graph wrote"
                )
        _book.remember(self._book)
        self._label = f"{graph_name!r} (graph {number})"
        self.idtype = config.idtype
        self.feature = BasicFeatureStore({})
        for key, rows in self.local_partition._features.items():
            policy, name = self._book._policy(*key[:2]), key[2]
            label = f"the feature {name!r} of the {policy._noun} of {self._label}"
            self.feature[key] = DistTensor._over(rows, policy, name, label)
        self._sampler = HopSampler(self.local_partition, self._book, self.feature, self.idtype)
        self._edge_places: dict[TypeName, Tensor] = {}

    def __repr__(self) -> str:
        return f"DistGraph({self._label}, nodes={self.num_nodes()}, edges={self.num_edges()})"

    @property
    def nodes(self) -> TypesView:
        return TypesView(self.feature, self._book._of_nodes)

    @property
    def edges(self) -> TypesView:
        return TypesView(self.feature, self._book._of_edges)

    @property
    def ndata(self) -> DataView:
        if len(self.ntypes) > 1:
            raise ValueError(f"the graph has the types {self.ntypes}: use graph.nodes[TYPE].data")
        return self.nodes[None].data

    @property
    def edata(self) -> DataView:
        if len(self.etypes) > 1:
            raise ValueError(f"the graph has the types {self.etypes}: use graph.edges[TYPE].data")
        return self.edges[None].data

    @property
    def ntypes(self) -> list[str]:
        return self._book.ntypes

    @property
    def etypes(self) -> list[str]:
        return self._book.etypes

    @property
    def canonical_etypes(self) -> list[tuple[str, str, str]]:
        return self._book.canonical_etypes

    def to_canonical_etype(self, etype: EdgeType) -> tuple[str, str, str]:
        return self._book.to_canonical_etype(etype)

    def get_ntype_id(self, ntype: TypeName) -> int:
        """The type's place in `ntypes`."""
        return list(self._schema.nodes).index(self._book._node_type(ntype))

    def get_etype_id(self, etype: EdgeType) -> int:
        """The type's place in `canonical_etypes`."""
        return self._schema.edges.index(self._book._edge_type(etype))

    def num_nodes(self, ntype: TypeName = None) -> int:
        """The nodes of one type, or of all, in all parts."""
        types = self.ntypes if ntype is None else [ntype]
        return sum(self._book._of_nodes(each).get_size() for each in types)

    def num_edges(self, etype: EdgeType = None) -> int:
        types: list[Any] = self.canonical_etypes if etype is None else [etype]
        return sum(self._book._of_edges(each).get_size() for each in types)

    number_of_nodes, number_of_edges = num_nodes, num_edges

    def get_partition_book(self) -> GraphPartitionBook:
        return self._book

    def get_node_partition_policy(self, ntype: TypeName = None) -> PartitionPolicy:
        return self._book._of_nodes(ntype)

    def get_edge_partition_policy(self, etype: EdgeType = None) -> PartitionPolicy:
        return self._book._of_edges(etype)

    def rank(self) -> int:
        return self._book.partid

    def barrier(self) -> None:
        """Wait for all ranks."""
        _ranks.current().meet("waits at a barrier")

    def in_degrees(self, v: Any = ALL, etype: EdgeType = None) -> Tensor:
        return self._degrees("in", v, self._book._edge_type(etype))

    def out_degrees(self, u: Any = ALL, etype: EdgeType = None) -> Tensor:
        return self._degrees("out", u, self._book._edge_type(etype))

    def _degrees(self, direction: str, nodes: Any, edge_type: TypeName) -> Tensor:
        source, destination = ends(edge_type)
        policy = self._book._policy("node", source if direction == "out" else destination)
        edges = self._book._policy("edge", edge_type)
        call = f"reads the {direction}-degrees by the {edges._noun} of {self._label}"
        held = self.local_partition._degrees[direction, edge_type]
        return Lookup(call, policy._owners, policy._noun).rows(held, nodes).to(self.idtype)

    def find_edges(self, edges: Any, etype: EdgeType = None) -> tuple[Tensor, Tensor]:
        """The sources and the destinations of these edges."""
        edge_type, policy = self._book._edge_type(etype), self._book._of_edges(etype)
        lookup = Lookup(f"finds {policy._noun} of {self._label}", policy._owners, policy._noun)
        pairs = lookup.answers(lambda local, _: self._ends_of(local, edge_type), edges)
        return pairs[..., 0].to(self.idtype).contiguous(), pairs[..., 1].to(
            self.idtype
        ).contiguous()

    def _ends_of(self, local: Tensor, edge_type: TypeName) -> Tensor:
        part, schema, places = self.local_partition, self._schema, local
        if schema.is_typed:
            if edge_type not in self._edge_places:
                self._edge_places[edge_type] = part._places_of(schema.edges.index(edge_type))
            places = _ops.gather(self._edge_places[edge_type], local)
        source, destination = ends(edge_type)
        sources = _ops.gather(part.indices, places) - schema.nodes[source].start
        columns = torch.searchsorted(part.csc_indptr, places.to(part.csc_indptr), right=True) - 1
        first = self._book._owners["node"][destination].held_by(self.rank()).start
        destinations = columns - self._sampler.columns[destination].start + first
        return torch.stack([sources, destinations], dim=1).to(narrowest(self.num_nodes()))

    @property
    def _schema(self) -> Schema:
        return self._book._schema

    def _edge_attribute_names(self) -> Collection[str]:
        return self._sampler.attribute_names()

    def _why_not_in_workers(self) -> str | None:
        return "workers cannot sample a DistGraph, since only a rank can reach the other ranks"

    def _of_every_type(self, seeds: ByType) -> dict[TypeName, Tensor]:
        with _ranks.current().telling_others():
            return super()._of_every_type(seeds)

    def _sample(self, seeds: Mapping[TypeName, Tensor], hop: Hop, key: int) -> SampledSubgraph:
        return self._sampler.sample(f"samples {self._label} by {hop}", seeds, hop, key)


def _checked_config(graph_name: str, part_config: StrPath | None, num_ranks: int) -> Config:
    if part_config is None:
        raise TypeError(
            f'give the json that partition_graph wrote: part_config="{graph_name}.json"'
        )
    config = Config.read(part_config)
    if config.graph_name != graph_name:
        raise ValueError(f"{config.path} is of the graph {config.graph_name!r}, not {graph_name!r}")
    if (num_parts := len(config.digests)) != num_ranks:
        raise ValueError(
            f"{config.path} has {num_parts} parts, but the number of ranks is {num_ranks}; "
            f"have torchrun start {num_parts} in all, or partition with num_parts={num_ranks}"
        )
    return config
