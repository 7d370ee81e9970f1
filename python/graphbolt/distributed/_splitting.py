"""Each rank's share of the nodes or edges in a mask."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from graphbolt import _ranks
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
    return _share(nodes, _policy_of(nodes, partition_book, "node", ntype), rank, force_even)


def edge_split(
    edges: Any,
    partition_book: GraphPartitionBook | None = None,
    etype: EdgeType = None,
    rank: int | None = None,
    force_even: bool = True,
) -> Tensor:
    """As `node_split`, for a mask of edges."""
    return _share(edges, _policy_of(edges, partition_book, "edge", etype), rank, force_even)


def _policy_of(
    mask: Any, book: GraphPartitionBook | None, domain: str, of_type: Any
) -> PartitionPolicy:
    """What the mask is of. A DistTensor knows that itself, where the call does not say."""
    own = mask.part_policy if isinstance(mask, DistTensor) else None
    if own and own._key[0] == domain:
        book, of_type = book or own.partition_book, of_type or own._key[1]
    book = book or _book.latest()
    if book is None:
        raise ValueError("open a DistGraph first, or give partition_book")
    policy = book._of_nodes(of_type) if domain == "node" else book._of_edges(of_type)
    if own and mask._policy_given:
        if own._key != policy._key:
            raise ValueError(f"{mask} is a mask of {own._noun}, not of {policy._noun}")
        if own.partition_book._numbering != book._numbering:
            raise ValueError(f"{mask} is of another graph than partition_book; leave that out")
    return policy


def _share(mask: Any, policy: PartitionPolicy, rank: int | None, force_even: bool) -> Tensor:
    if not isinstance(mask, DistTensor):
        mask = as_tensor(mask, "the mask").cpu()
    if tuple(mask.shape) not in ((policy.get_size(),), (policy.get_size(), 1)):
        raise ValueError(
            f"give a mask with an entry for each of the {policy.get_size()} {policy._noun}, "
            f"not ids or a tensor of the shape {list(mask.shape)}"
        )
    if isinstance(mask, DistTensor):
        with _ranks.current().telling_others():
            _check_marks(mask.local_partition)
    else:
        _check_marks(mask)
    rank = policy.part_id if rank is None else rank
    if not force_even:
        held = policy._owners.held_by(rank)
        return _marked(mask[held.start : held.stop]) + held.start
    if isinstance(mask, DistTensor):
        return _even_share(mask, rank)
    marked = _marked(mask)
    return marked[Owners.even(len(marked), policy.partition_book.num_partitions()).ids_of(rank)]


def _check_marks(mask: Tensor) -> None:
    if mask.dtype != torch.bool and ((mask != 0) & (mask != 1)).any():
        raise ValueError("a mask holds only 0 and 1, not ids; make zeros, and set mask[ids] = 1")


def _even_share(mask: DistTensor, rank: int) -> Tensor:
    """Each rank finds the marks among its own rows, so none needs the whole mask."""
    ranks, call = _ranks.current(), f"splits {mask._label}"
    marked = _marked(mask.local_partition) + mask._owners.held_by(ranks.rank).start
    owners = Owners.of_counts(ranks.gather(call, len(marked)))
    wanted = Owners.even(owners.total, ranks.size).ids_of(rank)
    return Lookup(call, owners, "marks").rows(marked, wanted)


def _marked(mask: Tensor) -> Tensor:
    return torch.nonzero(mask.flatten()).flatten()
