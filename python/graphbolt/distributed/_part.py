"""One part of a graph: some of its nodes, all edges into those, and the features of both."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, NamedTuple

import torch
from torch import Tensor

from graphbolt import _graph_checks
from graphbolt._csc import Csc, Hop
from graphbolt._features import Key
from graphbolt._minibatch import ByType
from graphbolt._schema import Schema, TypeName, ends, plain, untyped
from graphbolt.distributed._book import GraphPartitionBook


class Columns(NamedTuple):
    """All edges into some nodes."""

    indptr: Tensor
    sources: Tensor
    places: Tensor  # in the `indices` that they were taken from


def columns_of(indptr: Tensor, indices: Tensor, nodes: Tensor) -> Columns:
    schema = untyped(len(indptr) - 1)
    hop = Csc(indptr, indices, None, {}, schema, schema.nodes).sample({None: nodes}, Hop((-1,)), 0)
    return Columns(hop.sampled_csc.indptr, hop.sampled_csc.indices, hop.original_edge_ids)


@dataclass(frozen=True, repr=False, eq=False)
class Part:
    """The columns are this part's nodes, type by type. `indices` number the whole graph's so."""

    csc_indptr: Tensor
    indices: Tensor
    type_per_edge: Tensor | None
    # With types, each edge's number among this part's edges of its type.
    _edge_numbers: Tensor | None
    # The rest have a row for each of this part's nodes or edges of one type.
    _original_ids: dict[tuple[str, TypeName], Tensor] = field(default_factory=dict)
    _degrees: dict[tuple[str, TypeName], Tensor] = field(default_factory=dict)  # "in" or "out"
    _features: dict[Key, Tensor] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Part(nodes={len(self.csc_indptr) - 1}, edges={len(self.indices)})"

    @property
    def original_node_ids(self) -> ByType:
        """The ids that this part's nodes had before partitioning."""
        return self._original("node")

    @property
    def original_edge_ids(self) -> ByType:
        return self._original("edge")

    def _original(self, domain: str) -> ByType:
        ids = self._original_ids
        return plain({key[1]: ids[key].long() for key in ids if key[0] == domain})

    def _arrays(self, schema: Schema) -> dict[str, Tensor]:
        """What the part's file holds. A type is written as its number."""
        arrays = {"csc_indptr": self.csc_indptr, "indices": self.indices}
        if self.type_per_edge is not None and self._edge_numbers is not None:
            arrays.update(type_per_edge=self.type_per_edge, edge_numbers=self._edge_numbers)
        for (domain, of_type), ids in self._original_ids.items():
            arrays[f"original_{domain}_ids.{_types(schema, domain).index(of_type)}"] = ids
        for (direction, of_type), degrees in self._degrees.items():
            arrays[f"{direction}_degrees.{schema.edges.index(of_type)}"] = degrees
        for (domain, of_type, name), rows in self._features.items():
            arrays[f"{domain}_features.{_types(schema, domain).index(of_type)}.{name}"] = rows
        return arrays

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, Tensor], book: GraphPartitionBook) -> Part:
        schema, sizes = book._schema, book.metadata()[book.partid]

        def array(name: str, count: int) -> Tensor:
            if arrays[name].shape[:1] != (count,):
                raise ValueError(f"its array {name!r} should have {count} rows")
            return arrays[name]

        def held(domain: str, of_type: TypeName) -> int:
            return book._policy(domain, of_type).get_part_size()

        edges = sizes["num_edges"]
        part = cls(
            array("csc_indptr", sizes["num_nodes"] + 1),
            array("indices", edges),
            array("type_per_edge", edges) if schema.is_typed else None,
            array("edge_numbers", edges) if schema.is_typed else None,
        )
        _graph_checks.check_indptr(part.csc_indptr, edges)
        for domain in ("node", "edge"):
            for number, of_type in enumerate(_types(schema, domain)):
                count, prefix = held(domain, of_type), f"{domain}_features.{number}."
                ids = array(f"original_{domain}_ids.{number}", count)
                part._original_ids[domain, of_type] = ids
                for name in sorted(name for name in arrays if name.startswith(prefix)):
                    part._features[domain, of_type, name[len(prefix) :]] = array(name, count)
        for number, edge_type in enumerate(schema.edges):
            for direction, node_type in zip(("out", "in"), ends(edge_type)):
                degrees = array(f"{direction}_degrees.{number}", held("node", node_type))
                part._degrees[direction, edge_type] = degrees
        return part

    def _places_of(self, type_id: int) -> Tensor:
        """Where in `indices` the edges of one type are, in the order of their ids."""
        if self.type_per_edge is None:
            return torch.arange(len(self.indices))
        return torch.nonzero(self.type_per_edge == type_id).flatten()


def _types(schema: Schema, domain: str) -> list[TypeName]:
    return list(schema.nodes if domain == "node" else schema.edges)
