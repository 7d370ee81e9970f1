"""Samples in the forms that PyG's and DGL's layers take. Neither library is needed until then."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

import torch
from torch import Tensor

from graphbolt import _ops
from graphbolt._compiling import is_compiling
from graphbolt._schema import TypeName, by_type, etype_str_to_tuple, plain

if TYPE_CHECKING:
    from graphbolt._minibatch import CSCFormatBase, MiniBatch, SampledSubgraph


class PyGLayerData(NamedTuple):
    """The arguments of a PyG layer on a bipartite graph. With types, each part is a dict."""

    x: Any  # of the sources, and of the destinations
    edge_index: Any
    size: Any


def to_pyg(subgraph: SampledSubgraph, x: Any) -> PyGLayerData:
    if not isinstance(subgraph.sampled_csc, dict):
        own = _rows_of_seeds(subgraph, x, subgraph.original_column_node_ids)
        return PyGLayerData((x, own), _edge_index(subgraph.sampled_csc), (x.size(0), own.size(0)))
    x_of_seeds, edge_index, size = {}, {}, {}
    for edge_type, csc in subgraph.sampled_csc.items():
        source, _, destination = etype_str_to_tuple(edge_type)
        if source not in x or destination not in x:
            raise ValueError(f"x has the node types {list(x)}, but the sample has {edge_type!r}")
        seeds = subgraph.original_column_node_ids[destination]
        x_of_seeds[destination] = _rows_of_seeds(subgraph, x[destination], seeds)
        edge_index[edge_type], size[edge_type] = (
            _edge_index(csc),
            (x[source].size(0), seeds.size(0)),
        )
    return PyGLayerData((x, x_of_seeds), edge_index, size)


def _rows_of_seeds(subgraph: SampledSubgraph, x: Tensor, seeds: Tensor) -> Tensor:
    """A pipeline puts the seeds first. Otherwise `x` has a row for each of the graph's nodes."""
    return x[seeds] if subgraph.original_row_node_ids is None else x[: seeds.size(0)]


def _edge_index(csc: CSCFormatBase) -> Tensor:
    columns = _ops.expand_indptr(csc.indptr, torch.int64, output_size=csc.indices.size(0))
    if is_compiling():
        # Inductor would compile again for each alignment that the second row can have.
        return torch.stack([csc.indices.long(), columns], dim=1).T
    return torch.stack([csc.indices.long(), columns])


def to_pyg_data(batch: MiniBatch) -> Any:
    pyg = _optional("torch_geometric.data", "to_pyg_data", "torch_geometric")
    hops = [by_type(hop.sampled_csc) for hop in batch.sampled_subgraphs or ()]
    seeds = by_type(batch.seeds)
    data = pyg.Data() if None in seeds else pyg.HeteroData()

    def part(name: TypeName) -> Any:
        return data if name is None else data[etype_str_to_tuple(name) if ":" in name else name]

    for edge_type in hops[0] if hops else ():
        part(edge_type).edge_index = _distinct([_edge_index(hop[edge_type]) for hop in hops])
    for node_type, nodes in _given(batch.input_nodes).items():
        part(node_type).n_id, part(node_type).num_nodes = nodes, len(nodes)
    for node_type, features in _features_by_type(batch).items():
        for name, rows in features.items():
            part(node_type)["x" if len(features) == 1 else name] = rows
    labels, compacted = _given(batch.labels), _given(batch.compacted_seeds)
    for seed_type, items in seeds.items():
        are_pairs = items.dim() == 2
        if not are_pairs:
            part(seed_type).batch_size = len(items)
        elif seed_type in compacted:
            part(seed_type).edge_label_index = compacted[seed_type].T.long()
        if seed_type in labels:
            part(seed_type).y = labels[seed_type]
    return data


def _given(value: Any) -> dict[TypeName, Any]:
    return {} if value is None else by_type(value)


def _features_by_type(batch: MiniBatch) -> dict[TypeName, dict[str, Tensor]]:
    features: dict[TypeName, dict[str, Tensor]] = {}
    for key, rows in (batch.node_features or {}).items():
        node_type, name = key if isinstance(key, tuple) else (None, key)
        features.setdefault(node_type, {})[name] = rows
    return features


def _distinct(edge_indices: Sequence[Tensor]) -> Tensor:
    """Each edge once, sorted. `torch.unique(dim=1)` gives the same, a hundred times more slowly."""
    sources, destinations = torch.cat(list(edge_indices), dim=1)
    pairs = torch.unique(sources << 32 | destinations)  # compacted ids are below 2^31
    return torch.stack([pairs >> 32, pairs & 0xFFFFFFFF])


def blocks(subgraphs: Sequence[SampledSubgraph]) -> list[Any]:
    dgl = _optional("dgl", "MiniBatch.blocks", "dgl")
    if any(subgraph.original_row_node_ids is None for subgraph in subgraphs):
        raise ValueError("blocks are made from the hops of a pipeline's sample_neighbor")
    return [_block(dgl, subgraph) for subgraph in subgraphs]


def _block(dgl: Any, subgraph: SampledSubgraph) -> Any:
    rows = by_type(subgraph.original_row_node_ids)
    columns = by_type(subgraph.original_column_node_ids)
    cscs = by_type(subgraph.sampled_csc)
    # DGL wants one type for all of a block's arrays.
    narrow = all(len(csc.indices) < 2**31 for csc in cscs.values())
    dtype = torch.int32 if narrow else torch.int64
    relations: dict[Any, Any] = {}
    for edge_type, csc in cscs.items():
        order = torch.arange(len(csc.indices), dtype=dtype, device=csc.indices.device)
        arrays = (csc.indptr.to(dtype), csc.indices.to(dtype), order)
        relations[edge_type and etype_str_to_tuple(edge_type)] = ("csc", arrays)
    block = dgl.create_block(
        plain(relations),
        num_src_nodes=plain({name: len(ids) for name, ids in rows.items()}),
        num_dst_nodes=plain({name: len(ids) for name, ids in columns.items()}),
    )
    for name, ids in rows.items():
        block.srcnodes[name or "_N"].data[dgl.NID] = ids
    for name, ids in columns.items():
        block.dstnodes[name or "_N"].data[dgl.NID] = ids
    for name, ids in by_type(subgraph.original_edge_ids).items():
        block.edges[etype_str_to_tuple(name) if name else "_E"].data[dgl.EID] = ids
    return block


def _optional(module: str, user: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ImportError(f"{user} needs {package}: pip install {package}", name=package) from None
