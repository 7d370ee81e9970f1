"""Neighbour sampling and mini-batch loading for graph neural networks."""

from graphbolt import _loading

__version__ = "0.1.0"
__all__ = [
    "ORIGINAL_EDGE_ID",
    "BasicFeatureStore",
    "BuiltinDataset",
    "CSCFormatBase",
    "DataLoader",
    "DiskBasedFeature",
    "DistributedItemSampler",
    "Feature",
    "FusedCSCSamplingGraph",
    "GPUCachedFeature",
    "HeteroItemSet",
    "ItemSampler",
    "ItemSet",
    "ItemSetDict",
    "MiniBatch",
    "OnDiskDataset",
    "Pipeline",
    "SampledSubgraph",
    "TorchBasedFeature",
    "etype_str_to_tuple",
    "etype_tuple_to_str",
    "exclude_seed_edges",
    "expand_indptr",
    "fused_csc_sampling_graph",
    "gpu_cached_feature",
    "graph_from_edges",
    "index_select",
    "isin",
    "load_graph",
    "save_graph",
    "seed",
    "unique_and_compact",
]

# `python -m graphbolt doctor` imports this file first, and has to work where loading would fail.
if not _loading.imported_to_run_main():
    _loading.load()

    from graphbolt._cached_feature import GPUCachedFeature, gpu_cached_feature
    from graphbolt._csc import ORIGINAL_EDGE_ID
    from graphbolt._dataloader import DataLoader
    from graphbolt._datasets.dataset import BuiltinDataset, OnDiskDataset
    from graphbolt._disk_feature import DiskBasedFeature
    from graphbolt._edge_list import graph_from_edges
    from graphbolt._features import BasicFeatureStore, Feature, TorchBasedFeature
    from graphbolt._graph import FusedCSCSamplingGraph, fused_csc_sampling_graph
    from graphbolt._graph_file import load_graph, save_graph
    from graphbolt._item_sets import HeteroItemSet, ItemSet, ItemSetDict
    from graphbolt._items import DistributedItemSampler, ItemSampler
    from graphbolt._links import exclude_seed_edges
    from graphbolt._minibatch import CSCFormatBase, MiniBatch, SampledSubgraph
    from graphbolt._ops import expand_indptr, index_select, isin, unique_and_compact
    from graphbolt._pipeline import Pipeline
    from graphbolt._random import seed
    from graphbolt._schema import etype_str_to_tuple, etype_tuple_to_str
