"""Cutting a graph and its features into parts."""

from __future__ import annotations

import contextlib
import operator
from pathlib import Path
from typing import Iterator, Mapping

import torch
from torch import Tensor

from graphbolt import _ops
from graphbolt._arrays import as_tensor
from graphbolt._csc import ORIGINAL_EDGE_ID
from graphbolt._features import BasicFeatureStore, Feature, Key, ask
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._mapped import StrPath
from graphbolt._minibatch import ByType
from graphbolt._schema import TypeName, ends, plain
from graphbolt.distributed import _cut, _folder
from graphbolt.distributed._part import Part, columns_of
from graphbolt.distributed._routing import narrowest

TRAINING_MASK = "train_mask"
MAX_CLASSES = 1024


def partition_graph(
    g: FusedCSCSamplingGraph,
    graph_name: str,
    num_parts: int,
    out_path: StrPath,
    num_hops: int = 1,
    part_method: str = "metis",
    balance_ntypes: ByType = None,
    balance_edges: bool = False,
    return_mapping: bool = False,
    num_trainers_per_machine: int = 1,
    *,
    objtype: str = "cut",
    features: BasicFeatureStore | None = None,
    seed: int = 0,
) -> tuple[ByType, ByType] | None:
    """Write a part for each rank. Nodes and edges get new ids, which are in order of their parts.

    `balance_ntypes` gives each node a class, and each part gets its share of each class. The
    default is the feature or attribute "train_mask". `return_mapping` gives all the old ids.
    `num_hops` is for DGL's programs, and changes nothing: a part holds no other part's nodes.
    """
    _check_arguments(g, graph_name, num_parts, part_method, objtype)
    if num_trainers_per_machine != 1:
        raise ValueError(
            "each rank has a part of its own, so num_trainers_per_machine must be 1; "
            "give as num_parts the number of trainers on all machines"
        )
    graph = g.to("cpu")
    given = _checked_features(graph, features)
    classes = _classes(graph, _balanced(graph, balance_ntypes, given), balance_edges)
    if part_method == "random" or num_parts == 1:
        owners = _cut.random_cut(classes, num_parts, seed)
    else:
        owners = _cut.metis_cut(graph.csc_indptr, graph.indices, classes, num_parts, objtype, seed)

    cutter = _Cutter(graph, given, owners, num_parts)
    wide = graph.indices.dtype == torch.int64 or graph.total_num_edges >= 2**31
    about = {"part_method": part_method, "idtype": "int64" if wide else "int32"}
    _folder.write(Path(out_path), graph_name, graph._schema, cutter.parts(), about)
    return (cutter.mapping("node"), cutter.mapping("edge")) if return_mapping else None


def _check_arguments(g: object, name: str, num_parts: int, part_method: str, objtype: str) -> None:
    if not isinstance(g, FusedCSCSamplingGraph):
        raise TypeError(f"the graph must be a FusedCSCSamplingGraph, not {type(g).__name__}")
    _folder.check_name(name)
    if not 1 <= operator.index(num_parts) <= max(g.total_num_nodes, 1):
        raise ValueError(f"num_parts must be from 1 to the number of nodes, not {num_parts}")
    if part_method not in ("metis", "random"):
        raise ValueError(f'part_method is "metis" or "random", not {part_method!r}')
    if objtype not in ("cut", "vol"):
        raise ValueError(f'objtype is "cut" or "vol", not {objtype!r}')


def _checked_features(
    graph: FusedCSCSamplingGraph, store: BasicFeatureStore | None
) -> dict[Key, Feature]:
    if store is None:
        return {}
    if not isinstance(store, BasicFeatureStore):
        raise TypeError('features come in a BasicFeatureStore({("node", None, "feat"): ...})')
    schema, features = graph._schema, {key: store[key] for key in store if key[0] != "graph"}
    for key, feature in features.items():
        domain, of_type, name = key
        if of_type not in (types := list(schema.nodes if domain == "node" else schema.edges)):
            raise ValueError(f"the feature {key} is for none of the graph's {domain} types {types}")
        if name in (graph.node_attributes if domain == "node" else graph.edge_attributes):
            raise ValueError(f"the graph has an attribute named as the feature {key}; rename one")
        with contextlib.suppress(NotImplementedError):  # a feature need not know its length
            _check_rows(graph, key, ask(feature, "count"))
    return features


def _check_rows(graph: FusedCSCSamplingGraph, key: Key, rows: int) -> None:
    domain, of_type, _ = key
    if domain == "node":
        count = len(graph._schema.nodes[of_type])
        fits = rows == count
    elif (ids := graph.edge_attributes.get(ORIGINAL_EDGE_ID)) is None:
        count = graph.total_num_edges
        fits = rows <= count  # too few show when they are read
    else:
        if graph.type_per_edge is not None:
            ids = ids[graph.type_per_edge == graph._schema.edges.index(of_type)]
        count = len(ids)
        # Higher ids are those of a larger graph, for which the feature may be.
        fits = rows <= count or bool((ids >= count).any())
    if not fits:
        raise ValueError(f"the feature {key} has {rows} rows for {count} {domain}s")


def _balanced(
    graph: FusedCSCSamplingGraph, balance_ntypes: ByType, features: Mapping[Key, Feature]
) -> dict[TypeName, Tensor]:
    """For some node types, each node's class."""
    if balance_ntypes is None:
        return dict(_training_masks(graph, features))
    given = graph._schema.of_nodes(balance_ntypes, "balance_ntypes")
    return {name: as_tensor(each, "balance_ntypes").cpu().flatten() for name, each in given.items()}


def _training_masks(
    graph: FusedCSCSamplingGraph, features: Mapping[Key, Feature]
) -> Iterator[tuple[TypeName, Tensor]]:
    for name, nodes in graph._schema.nodes.items():
        if (key := ("node", name, TRAINING_MASK)) in features:
            mask = as_tensor(features[key].read(torch.arange(len(nodes))), TRAINING_MASK)
        elif TRAINING_MASK in graph.node_attributes:
            mask = graph.node_attributes[TRAINING_MASK][nodes.start : nodes.stop]
        else:
            continue
        if mask.numel() != len(nodes):
            raise ValueError(
                f"{TRAINING_MASK} has the shape {list(mask.shape)}, so it holds several splits; "
                "say which one the parts should share evenly, as balance_ntypes=mask[:, 0]"
            )
        yield name, mask.cpu().flatten().bool()


def _classes(
    graph: FusedCSCSamplingGraph, balanced: Mapping[TypeName, Tensor], balance_edges: bool
) -> Tensor:
    """Nodes are of one class if they are alike in type, in `balanced`, and in rough degree."""
    classes = torch.zeros(graph.total_num_nodes, dtype=torch.int64)
    for number, (name, nodes) in enumerate(graph._schema.nodes.items()):
        classes[nodes.start : nodes.stop] = number * MAX_CLASSES
        if name in balanced:
            distinct, numbers = torch.unique(balanced[name], return_inverse=True)
            if len(numbers) != len(nodes) or len(distinct) > MAX_CLASSES:
                raise ValueError(
                    f"balance_ntypes must be a mask, or one of at most {MAX_CLASSES} classes, "
                    f"for each of the {len(nodes)} nodes; it is not a list of ids"
                )
            classes[nodes.start : nodes.stop] += numbers
    if balance_edges:
        half_octaves = (2 * torch.log2(graph.csc_indptr.diff() + 1)).long()
        classes = classes * 128 + half_octaves
    numbered: Tensor = torch.unique(classes, return_inverse=True)[1]
    return numbered


class _Cutter:
    """Renumbers a graph, and takes its parts out of it."""

    def __init__(
        self,
        graph: FusedCSCSamplingGraph,
        features: Mapping[Key, Feature],
        owners: Tensor,
        num_parts: int,
    ) -> None:
        self._graph, self._features, self._schema = graph, features, graph._schema
        self._num_parts = num_parts
        self._new_ids = torch.empty(len(owners), dtype=narrowest(len(owners)))
        # By domain and type, the old ids in each part. The edges' come as the parts are made.
        self._old_ids: dict[tuple[str, TypeName], list[Tensor]] = {}
        for name, nodes in self._schema.nodes.items():
            own = owners[nodes.start : nodes.stop]
            order = torch.argsort(own, stable=True)
            counts = torch.bincount(own, minlength=num_parts).tolist()
            self._old_ids["node", name] = list(_narrowed(order).split_with_sizes(counts))
            self._new_ids[order + nodes.start] = torch.arange(
                nodes.start, nodes.stop, dtype=self._new_ids.dtype
            )
        self._degrees = dict(self._all_degrees())

    def mapping(self, domain: str) -> ByType:
        ids = self._old_ids
        return plain({key[1]: torch.cat(ids[key]).long() for key in ids if key[0] == domain})

    def parts(self) -> Iterator[Part]:
        return map(self._part, range(self._num_parts))

    def _all_degrees(self) -> Iterator[tuple[tuple[str, TypeName], Tensor]]:
        graph = self._graph
        both_ends = {"out": graph.indices, "in": _ops.expand_indptr(graph.csc_indptr, torch.int64)}
        for type_id, edge_type in enumerate(self._schema.edges):
            mask = slice(None) if graph.type_per_edge is None else graph.type_per_edge == type_id
            for (direction, ids), node_type in zip(both_ends.items(), ends(edge_type)):
                nodes = self._schema.nodes[node_type]
                degrees = torch.bincount(ids[mask], minlength=nodes.stop)[nodes.start :]
                yield (direction, edge_type), _narrowed(degrees)

    def _part(self, part_id: int) -> Part:
        graph, schema = self._graph, self._schema
        old_nodes = {name: self._old_ids["node", name][part_id] for name in schema.nodes}
        columns = {name: ids.long() + schema.nodes[name].start for name, ids in old_nodes.items()}
        edges = columns_of(graph.csc_indptr, graph.indices, torch.cat(list(columns.values())))
        types = numbers = None
        if graph.type_per_edge is not None:
            types = _ops.gather(graph.type_per_edge, edges.places)
            numbers = torch.empty(len(types), dtype=narrowest(len(types)))
        sources = _ops.gather(self._new_ids, edges.sources)
        part = Part(_narrowed(edges.indptr), sources, types, numbers)

        for name, ids in old_nodes.items():
            self._add_rows(part, "node", name, ids, columns[name])
        for type_id, name in enumerate(schema.edges):
            in_part = part._places_of(type_id)
            if numbers is not None:
                numbers[in_part] = torch.arange(len(in_part), dtype=numbers.dtype)
            places = _ops.gather(edges.places, in_part)
            numbered = graph.edge_attributes.get(ORIGINAL_EDGE_ID)
            ids = _narrowed(places if numbered is None else _ops.gather(numbered, places))
            self._old_ids.setdefault(("edge", name), []).append(ids)
            self._add_rows(part, "edge", name, ids, places)
            for direction, node_type in zip(("out", "in"), ends(name)):
                degrees = self._degrees[direction, name]
                part._degrees[direction, name] = _ops.gather(degrees, old_nodes[node_type])
        return part

    def _add_rows(
        self, part: Part, domain: str, of_type: TypeName, ids: Tensor, places: Tensor
    ) -> None:
        """Features are read at the old `ids`, and the graph's attributes at its `places`."""
        part._original_ids[domain, of_type] = ids
        graph = self._graph
        attributes = graph.node_attributes if domain == "node" else graph.edge_attributes
        for name in sorted(attributes.keys() - {ORIGINAL_EDGE_ID}):
            part._features[domain, of_type, name] = _ops.gather(attributes[name].detach(), places)
        for key, feature in self._features.items():
            if key[:2] == (domain, of_type):
                try:
                    rows = as_tensor(feature.read(ids.long()), key[2])
                except IndexError as error:
                    raise ValueError(f"the feature {key} has too few rows: {error}") from None
                part._features[key] = rows.detach().cpu()


def _narrowed(numbers: Tensor) -> Tensor:
    return numbers.to(narrowest(int(numbers.max()) if len(numbers) else 0))
