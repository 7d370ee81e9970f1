"""The types of a graph's nodes and edges.

A graph without types has the one node type None and the one edge type None. Users give and get a
plain value for it, and a dict by type for any other. Inside, `by_type` makes both a dict.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Optional, Sequence, TypeVar

# A node type such as "user", or an edge type such as "user:buys:item".
TypeName = Optional[str]
Value = TypeVar("Value")


def etype_tuple_to_str(c_etype: Sequence[str]) -> str:
    """`("user", "buys", "item")` as "user:buys:item"."""
    return ":".join(etype_str_to_tuple(":".join(c_etype)))


def etype_str_to_tuple(c_etype: str) -> tuple[str, str, str]:
    """The source type, relation and destination type in "user:buys:item"."""
    parts = c_etype.split(":")
    if len(parts) != 3:
        raise ValueError(f'an edge type is written "source:relation:destination", not {c_etype!r}')
    return parts[0], parts[1], parts[2]


def ends(edge_type: TypeName) -> tuple[TypeName, TypeName]:
    """The node types of an edge type's sources and destinations."""
    if edge_type is None:
        return None, None
    source, _, destination = etype_str_to_tuple(edge_type)
    return source, destination


def type_name(key: TypeName | tuple[str, str, str]) -> TypeName:
    """A type as a string; PyG and DGL also write an edge type as a tuple."""
    return etype_tuple_to_str(key) if isinstance(key, tuple) else key


def by_type(value: Any) -> dict[TypeName, Any]:
    if isinstance(value, Mapping):
        return {type_name(key): each for key, each in value.items()}
    return {None: value}


def plain(values: Mapping[TypeName, Any]) -> Any:
    """What `by_type` was given."""
    return values[None] if None in values else dict(values)


def feature_key(of_type: TypeName, name: str) -> Any:
    """The key of a feature in a batch: "feat", or ("user", "feat")."""
    return name if of_type is None else (of_type, name)


def ranges(counts: Mapping[TypeName, int]) -> dict[TypeName, range]:
    """The places of each type, when one follows another."""
    places, first = {}, 0
    for name, count in counts.items():
        places[name] = range(first, first + count)
        first += count
    return places


@dataclass(frozen=True)
class Schema:
    """A graph's types, each in the order of their ids."""

    nodes: Mapping[TypeName, range]  # where each type's nodes are, among all nodes
    edges: Sequence[TypeName]

    def __post_init__(self) -> None:
        for edge_type in self.edges:
            for node_type in ends(edge_type):
                if node_type not in self.nodes:
                    raise ValueError(
                        f"the edge type {edge_type!r} needs the node type {node_type!r}, "
                        f"which is not among {list(self.nodes)}"
                    )

    @property
    def is_typed(self) -> bool:
        return None not in self.nodes

    def of_nodes(self, value: Any, name: str) -> dict[TypeName, Any]:
        """`by_type(value)`, whose keys must be node types."""
        return self._checked(by_type(value), list(self.nodes), name, "node")

    def of_edges(self, value: Any, name: str) -> dict[TypeName, Any]:
        """`by_type(value)`, whose keys must be edge types."""
        return self._checked(by_type(value), list(self.edges), name, "edge")

    def _checked(
        self, values: dict[TypeName, Value], known: list[TypeName], name: str, kind: str
    ) -> dict[TypeName, Value]:
        for key in values:
            if key in known:
                continue
            if not self.is_typed:
                raise ValueError(f"the graph has no types, so {name} cannot be of type {key!r}")
            if key is None:
                raise ValueError(f"the graph has types, so give {name} by {kind} type: {known}")
            raise ValueError(f"the graph has no {kind} type {key!r} for {name}, only {known}")
        return values


@lru_cache
def untyped(num_nodes: int) -> Schema:
    return Schema({None: range(num_nodes)}, (None,))
