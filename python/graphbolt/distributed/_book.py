"""Which part holds each node and edge. The ids of each type are numbered part by part."""

from __future__ import annotations

from typing import Any, Mapping, Tuple, Union

from torch import Tensor

from graphbolt._arrays import Array
from graphbolt._schema import Schema, TypeName, etype_str_to_tuple, ranges, type_name
from graphbolt.distributed._routing import Owners, ids_from

# DGL's names for the types of a graph that has none.
DEFAULT_NTYPE, DEFAULT_ETYPE = "_N", "_N:_E:_N"
# "user:buys:item", ("user", "buys", "item"), or "buys" if no other type has that relation.
EdgeType = Union[str, Tuple[str, str, str], None]


class GraphPartitionBook:
    """The ids in each part of a graph. `load_partition_book` and a DistGraph give one."""

    def __init__(
        self,
        partid: int,
        nodes: Mapping[TypeName, Owners],
        edges: Mapping[TypeName, Owners],
        numbering: str,
    ) -> None:
        self.partid = partid
        self._numbering = numbering  # a digest, equal for partitionings that give the same new ids
        self._owners = {"node": nodes, "edge": edges}
        self._schema = Schema(ranges({name: nodes[name].total for name in nodes}), tuple(edges))
        # By domain and type, the ids that this part's rows had before partitioning, once loaded.
        self._original_ids: Mapping[tuple[str, TypeName], Tensor] = {}

    @property
    def ntypes(self) -> list[str]:
        return [name or DEFAULT_NTYPE for name in self._schema.nodes]

    @property
    def canonical_etypes(self) -> list[tuple[str, str, str]]:
        return [etype_str_to_tuple(name or DEFAULT_ETYPE) for name in self._schema.edges]

    @property
    def etypes(self) -> list[str]:
        return [relation for _, relation, _ in self.canonical_etypes]

    @property
    def is_homogeneous(self) -> bool:
        return len(self.ntypes) == len(self.etypes) == 1

    def to_canonical_etype(self, etype: EdgeType) -> tuple[str, str, str]:
        return etype_str_to_tuple(self._edge_type(etype) or DEFAULT_ETYPE)

    def num_partitions(self) -> int:
        return len(next(iter(self._owners["node"].values())).bounds) - 1

    def metadata(self) -> list[dict[str, int]]:
        """How many nodes and edges each part has."""

        def count(domain: str, part: int) -> int:
            return sum(len(each.held_by(part)) for each in self._owners[domain].values())

        return [
            {"machine_id": part, "num_nodes": count("node", part), "num_edges": count("edge", part)}
            for part in range(self.num_partitions())
        ]

    def nid2partid(self, nids: Array, ntype: TypeName = None) -> Tensor:
        return self._of_nodes(ntype).to_partid(nids)

    def eid2partid(self, eids: Array, etype: EdgeType = None) -> Tensor:
        return self._of_edges(etype).to_partid(eids)

    def partid2nids(self, partid: int, ntype: TypeName = None) -> Tensor:
        return self._of_nodes(ntype)._owners.ids_of(partid)

    def partid2eids(self, partid: int, etype: EdgeType = None) -> Tensor:
        return self._of_edges(etype)._owners.ids_of(partid)

    def nid2localnid(self, nids: Array, partid: int, ntype: TypeName = None) -> Tensor:
        return self._of_nodes(ntype)._local_in(partid, nids)

    def eid2localeid(self, eids: Array, partid: int, etype: EdgeType = None) -> Tensor:
        return self._of_edges(etype)._local_in(partid, eids)

    def _of_nodes(self, ntype: TypeName) -> PartitionPolicy:
        return self._policy("node", self._node_type(ntype))

    def _of_edges(self, etype: EdgeType) -> PartitionPolicy:
        return self._policy("edge", self._edge_type(etype))

    def _policy(self, domain: str, of_type: TypeName) -> PartitionPolicy:
        return PartitionPolicy(f"{domain}~{dgl_name(domain, of_type)}", self)

    def _node_type(self, ntype: TypeName) -> TypeName:
        names = {name: [name] for name in self._schema.nodes}
        return _one_of(names, "node", ntype, unnamed=(None, DEFAULT_NTYPE))

    def _edge_type(self, etype: EdgeType) -> TypeName:
        names = {name: [name, relation] for name, relation in zip(self._schema.edges, self.etypes)}
        return _one_of(names, "edge", type_name(etype), unnamed=(None, "_E", DEFAULT_ETYPE))


def dgl_name(domain: str, of_type: TypeName) -> str:
    return of_type or (DEFAULT_NTYPE if domain == "node" else DEFAULT_ETYPE)


def _one_of(
    names: Mapping[TypeName, list[Any]], domain: str, given: TypeName, unnamed: tuple[Any, ...]
) -> TypeName:
    """The one type that answers to `given`. A graph's only type need not be named."""
    if len(names) == 1 and given in unnamed:
        return next(iter(names))
    matches = [name for name, spellings in names.items() if given in spellings]
    if len(matches) == 1:
        return matches[0]
    if None in names:
        raise ValueError(f"the graph has no types, so no {domain} type {given!r}")
    instead = "" if given in unnamed else f", not {given!r}"
    raise ValueError(f"name one of the graph's {domain} types {list(names)}{instead}")


class PartitionPolicy:
    """Puts each row of a tensor with its node or edge: "node~user", "edge~user:buys:item"."""

    def __init__(self, policy_str: str, partition_book: GraphPartitionBook) -> None:
        domain, _, name = policy_str.partition("~")
        if domain not in ("node", "edge"):
            raise ValueError(f'a policy is "node", "edge" or as "node~user", not {policy_str!r}')
        self.partition_book, self.part_id = partition_book, partition_book.partid
        self.is_node = domain == "node"
        find = partition_book._node_type if self.is_node else partition_book._edge_type
        self._key = domain, find(name or None)
        self._owners = partition_book._owners[domain][self._key[1]]
        self._noun = f"{domain}s of type {self._key[1]!r}" if self._key[1] else f"{domain}s"
        self.policy_str = f"{domain}~{dgl_name(*self._key)}"

    def __repr__(self) -> str:
        return f"PartitionPolicy({self.policy_str!r})"

    @property
    def type_name(self) -> str | tuple[str, str, str]:
        name = dgl_name(*self._key)
        return name if self.is_node else etype_str_to_tuple(name)

    def get_size(self) -> int:
        return self._owners.total

    def get_part_size(self) -> int:
        return len(self._owners.held_by(self.part_id))

    def to_partid(self, id_tensor: Array) -> Tensor:
        """The part that holds each id."""
        ids = ids_from(id_tensor)
        self._owners.check(ids, self._noun)
        return self._owners.owner_of(ids)

    def to_local(self, id_tensor: Array) -> Tensor:
        """Ids of this part, as numbers among its rows."""
        return self._local_in(self.part_id, id_tensor)

    def _local_in(self, part: int, id_tensor: Array) -> Tensor:
        ids, held = ids_from(id_tensor), self._owners.held_by(part)
        strays = ids[self.to_partid(ids) != part]
        if len(strays):
            raise IndexError(f"the id {int(strays[0])} is not among part {part}'s, {held}")
        return ids - held.start


# The book of the graph that was opened last, which serves where a call names none.
_latest: list[GraphPartitionBook] = []


def remember(book: GraphPartitionBook) -> None:
    _latest[:] = [book]


def latest() -> GraphPartitionBook | None:
    return _latest[0] if _latest else None
