"""Graphs that outgrow one machine: each rank holds one part, and asks the others for the rest."""

from graphbolt._ranks import get_rank, initialize
from graphbolt.distributed import optim
from graphbolt.distributed._book import GraphPartitionBook, PartitionPolicy
from graphbolt.distributed._dataloader import DistDataLoader
from graphbolt.distributed._embedding import DistEmbedding
from graphbolt.distributed._folder import load_partition, load_partition_book
from graphbolt.distributed._graph import DistGraph
from graphbolt.distributed._partition import partition_graph
from graphbolt.distributed._sampling import in_subgraph, sample_etype_neighbors, sample_neighbors
from graphbolt.distributed._splitting import edge_split, node_split
from graphbolt.distributed._tensor import DistTensor

__all__ = [
    "DistDataLoader",
    "DistEmbedding",
    "DistGraph",
    "DistTensor",
    "GraphPartitionBook",
    "PartitionPolicy",
    "edge_split",
    "get_rank",
    "in_subgraph",
    "initialize",
    "load_partition",
    "load_partition_book",
    "node_split",
    "optim",
    "partition_graph",
    "sample_etype_neighbors",
    "sample_neighbors",
]
