"""Seeds that are pairs of nodes, for link prediction."""

from __future__ import annotations

import dataclasses
from typing import Collection, Mapping

import torch
from torch import Tensor

from graphbolt import _ops
from graphbolt._arrays import as_ids, require_tensors
from graphbolt._compiling import eager
from graphbolt._csc import indptr_of_kept
from graphbolt._minibatch import ByType, CSCFormatBase, MiniBatch, SampledSubgraph
from graphbolt._schema import Schema, TypeName, by_type, ends, plain, type_name


def are_pairs(seeds: ByType) -> bool:
    return any(len(each.shape) == 2 for each in by_type(seeds).values())


def checked_pairs(pairs: ByType, name: str) -> dict[TypeName, Tensor]:
    checked = {edge_type: as_ids(each, name) for edge_type, each in by_type(pairs).items()}
    for each in checked.values():
        if each.shape[1:] != (2,):
            raise ValueError(
                f"{name} must be pairs, a row of two nodes for each, "
                f"not of shape {list(each.shape)}"
            )
    return checked


def nodes_of_pairs(seeds: ByType, schema: Schema) -> tuple[ByType, ByType]:
    """The distinct nodes of the pairs, and the pairs as positions among them, in DGL's order."""
    pairs = checked_pairs(schema.of_edges(seeds, "seeds that are pairs"), "seeds")
    if not schema.is_typed:
        nodes, (compacted,) = _ops.unique_and_compact([pairs[None]])
        return nodes, compacted
    columns: dict[TypeName, list[Tensor]] = {}
    for edge_type, each in pairs.items():
        for node_type, column in zip(ends(edge_type), each.unbind(1)):
            columns.setdefault(node_type, []).append(column)
    nodes, numbers = _ops.unique_and_compact(columns)
    return nodes, {
        edge_type: torch.stack([numbers[name].pop(0) for name in ends(edge_type)], dim=1)
        for edge_type in pairs
    }


def add_negatives(batch: MiniBatch, schema: Schema, ratio: int, key: int) -> None:
    """After the true pairs put, for each, `ratio` pairs of its source and any destination."""
    # Drawn on the CPU, so that every device gets the same.
    generator = torch.Generator().manual_seed(key)
    seeds, labels, indexes = {}, {}, {}
    for edge_type, true in checked_pairs(schema.of_edges(batch.seeds, "seeds"), "seeds").items():
        num_nodes = len(schema.nodes[ends(edge_type)[1]])
        numbers = torch.arange(len(true), device=true.device)
        owners = numbers[:, None].expand(-1, ratio).flatten()
        drawn = torch.randint(max(num_nodes, 1), owners.shape, generator=generator, device="cpu")
        dtype = true.dtype if num_nodes <= 2**31 else torch.int64
        false = torch.stack([true[owners, 0], drawn.to(true.device, dtype)], dim=1)
        seeds[edge_type] = torch.cat([true, false])
        indexes[edge_type] = torch.cat([numbers, owners])
        labels[edge_type] = torch.zeros(len(true) + len(false), device=true.device)
        labels[edge_type][: len(true)] = 1
    batch.seeds, batch.labels, batch.indexes = plain(seeds), plain(labels), plain(indexes)


@eager
def exclude_seed_edges(
    minibatch: MiniBatch,
    include_reverse_edges: bool = False,
    reverse_etypes_mapping: Mapping[str, str] | None = None,
) -> MiniBatch:
    """Take the seeds' own edges out of every hop, so that a model cannot see its answers.

    With types, `reverse_etypes_mapping` gives the type of each seed type's reverse edges.
    """
    if minibatch.sampled_subgraphs is None:
        raise ValueError("there are no edges yet: put sample_neighbor before exclude_seed_edges")
    if minibatch.edge_features:
        raise ValueError("put exclude_seed_edges before the fetch_feature that reads edges")
    pairs = checked_pairs(minibatch.seeds, "seeds")
    hops = minibatch.sampled_subgraphs
    if include_reverse_edges:
        pairs = _with_reverses(pairs, reverse_etypes_mapping, by_type(hops[0].sampled_csc))
    minibatch.sampled_subgraphs = [without_pairs(hop, plain(pairs)) for hop in hops]
    return minibatch


def _with_reverses(
    pairs: Mapping[TypeName, Tensor], mapping: Mapping[str, str] | None, known: Collection[TypeName]
) -> dict[TypeName, Tensor]:
    if None not in pairs and mapping is None:
        raise ValueError(
            "with types, include_reverse_edges needs a reverse_etypes_mapping, "
            'such as {"user:buys:item": "item:bought_by:user"}'
        )
    reverses = {None: None} if None in pairs else by_type(mapping)
    both = dict(pairs)
    for edge_type, given in reverses.items():
        reverse = type_name(given)
        # A misspelt name would leave the answers in the sample.
        for name in (edge_type, reverse):
            if name not in known:
                raise ValueError(
                    f"reverse_etypes_mapping has {name!r}, which is not among {list(known)}"
                )
        if ends(reverse) != ends(edge_type)[::-1]:
            raise ValueError(f"{reverse!r} cannot be the reverse of {edge_type!r}")
        if edge_type in pairs:
            flipped = pairs[edge_type].flip(1)
            both[reverse] = torch.cat([both[reverse], flipped]) if reverse in both else flipped
    return both


@eager
def without_pairs(subgraph: SampledSubgraph, edges: ByType) -> SampledSubgraph:
    require_tensors(subgraph.original_column_node_ids, "excluding edges")
    cscs, edge_ids = by_type(subgraph.sampled_csc), by_type(subgraph.original_edge_ids)
    columns = by_type(subgraph.original_column_node_ids)
    rows = by_type(subgraph.original_row_node_ids)
    attributes = dict(subgraph.edge_attributes or {})
    for edge_type, pairs in checked_pairs(edges, "the edges to exclude").items():
        if edge_type not in cscs:
            raise ValueError(f"the sample has no edge type {edge_type!r}, only {list(cscs)}")
        csc, (source, destination) = cscs[edge_type], ends(edge_type)
        pairs = pairs.to(csc.indices.device)
        head = _head_to_keep(csc, rows.get(source), columns[destination], pairs)
        cscs[edge_type] = CSCFormatBase(head.indptr_of(csc.indptr), head.rows_of(csc.indices))
        edge_ids[edge_type] = head.rows_of(edge_ids[edge_type])
        for key, values in attributes.items():
            if edge_type is None or key[0] == edge_type:
                attributes[key] = head.rows_of(values)
    return dataclasses.replace(
        subgraph,
        sampled_csc=plain(cscs),
        original_edge_ids=plain(edge_ids),
        edge_attributes=attributes or None,
    )


@dataclasses.dataclass(frozen=True)
class _Head:
    """The first `size` edges of a hop, of which those at `kept` stay. All later ones stay too."""

    num_columns: int
    size: int
    kept: Tensor

    def rows_of(self, values: Tensor) -> Tensor:
        if len(self.kept) == self.size:
            return values
        return torch.cat([_ops.gather(values, self.kept, sound=True), values[self.size :]])

    def indptr_of(self, indptr: Tensor) -> Tensor:
        within = indptr_of_kept(indptr[: self.num_columns], self.kept)
        return torch.cat([within, indptr[self.num_columns :] - (self.size - len(self.kept))])


def _head_to_keep(csc: CSCFormatBase, rows: Tensor | None, columns: Tensor, pairs: Tensor) -> _Head:
    """The seeds are the first columns of every hop, so few edges have to be looked at."""
    wanted = torch.nonzero(_ops.isin(columns, pairs[:, 1]))
    num_columns = int(wanted[-1]) + 1 if len(wanted) else 0
    destinations = _ops.expand_indptr(csc.indptr[: num_columns + 1], node_ids=columns[:num_columns])
    sources = csc.indices[: len(destinations)]
    if rows is not None:
        sources = _ops.gather(rows, sources)
    # Two ids need not fit in one number, but their positions among these few do.
    ids = [each.long() for each in (sources, destinations, *pairs.unbind(1))]
    nodes, (src, dst, pair_src, pair_dst) = _ops.unique_and_compact(ids)
    excluded = _ops.isin(src * len(nodes) + dst, pair_src * len(nodes) + pair_dst)
    return _Head(num_columns, len(destinations), torch.nonzero(~excluded).flatten())
