"""Each rank's share of the nodes or edges in a mask."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from graphbolt import _items, _ranks
from graphbolt._arrays import as_tensor
from graphbolt._schema import TypeName
from graphbolt.distributed import _book
from graphbolt.distributed._book import EdgeType, GraphPartitionBook, PartitionPolicy
from graphbolt.distributed._routing import Lookup, Owners
from graphbolt.distributed._tensor import DistTensor


def node_split(
    nodes: Any,
    partition_book: GraphPartitionBook | None = None,
    ntype: TypeName = None,
    rank: int | None = None,
    force_even: bool = True,
) -> Tensor:
    """This rank's share of the nodes in a mask, which is a DistTensor or a whole tensor.

    Shares differ by at most one node, and lie in the rank's own part as far as they can. Without
    `force_even`, a share is exactly the mask's nodes in that part.
    """
    return _share(nodes, _or_latest(partition_book)._of_nodes(ntype), rank, force_even)


def edge_split(
    edges: Any,
    partition_book: GraphPartitionBook | None = None,
    etype: EdgeType = None,
    rank: int | None = None,
    force_even: bool = True,
) -> Tensor:
    """As `node_split`, for a mask of edges."""
    return _share(edges, _or_latest(partition_book)._of_edges(etype), rank, force_even)


def _or_latest(book: GraphPartitionBook | None) -> GraphPartitionBook:
    book = book or _book.latest()
    if book is None:
        raise ValueError("open a DistGraph first, or give partition_book")
    return book


def _share(mask: Any, policy: PartitionPolicy, rank: int | None, force_even: bool) -> Tensor:
    if not isinstance(mask, DistTensor):
        mask = as_tensor(mask, "the mask").cpu()
    if tuple(mask.shape) not in ((policy.get_size(),), (policy.get_size(), 1)):
        raise ValueError(
            f"give a mask with an entry for each of the {policy.get_size()} {policy._noun}, "
            f"not ids or a tensor of the shape {list(mask.shape)}"
        )
    rank = policy.part_id if rank is None else rank
    size = policy.partition_book.num_partitions()
    if not force_even:
        held = policy._owners.held_by(rank)
        share = _marked(mask[held.start : held.stop]) + held.start
    elif isinstance(mask, DistTensor):
        share = _even_share(mask, rank)
    else:
        marked = _marked(mask)
        share = marked[Owners.even(len(marked), size).ids_of(rank)]
    _items.SHARES[id(share)] = share
    return share


def _even_share(mask: DistTensor, rank: int) -> Tensor:
    """Each rank finds the marks among its own rows, so none needs the whole mask."""
    ranks, call = _ranks.current(), f"splits {mask._label}"
    marked = _marked(mask.local_partition) + mask._owners.held_by(ranks.rank).start
    owners = Owners.of_counts(ranks.gather(call, len(marked)))
    wanted = Owners.even(owners.total, ranks.size).ids_of(rank)
    return Lookup(call, owners, "marks").rows(marked, wanted)


def _marked(mask: Tensor) -> Tensor:
    return torch.nonzero(mask.flatten()).flatten()
