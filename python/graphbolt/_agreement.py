"""How ranks that load together agree on who has which items, and on the number of batches."""

from __future__ import annotations

import hashlib
from typing import Mapping, Sequence

import torch
from torch import Tensor

from graphbolt import _ranks
from graphbolt._item_sets import Items
from graphbolt._safetensors import bytes_of
from graphbolt._schema import TypeName, by_type

CALL = "builds a pipeline"


def should_split(items: Items, split_by_rank: bool | None) -> bool:
    """Whether to split the items by rank. If they differ, each rank has its share already."""
    ranks = _ranks.current()
    seeds = by_type(items._take(torch.arange(len(items), device="cpu")).seeds)
    total = sum(each.sum().item() for each in seeds.values())
    digests, totals, wishes = zip(*ranks.gather(CALL, [_digest(seeds), total, split_by_rank]))
    if len(set(digests)) == 1 or set(wishes) == {False}:
        return split_by_rank is not False
    if len(set(totals)) == 1:  # the sums spare nearly all shares the sorting
        in_order = {name: _sorted(seeds[name]) for name in sorted(seeds, key=str)}
        if len(set(ranks.gather(CALL, _digest(in_order)))) == 1:
            raise ValueError(
                "the ranks hold the same items in different orders, which cannot be split by rank; "
                "keep one order and give shuffle=True, or for each rank to see them all, "
                "give split_by_rank=False"
            )
    if any(wishes):
        raise ValueError(
            "the ranks hold different items, as from node_split, and a second split by "
            "rank would leave most of them out; use a plain gb.ItemSampler"
        )
    return False


def number_of_batches(call: str, own: int, may_drop: bool) -> int:
    """The most that a rank has, or the fewest if items may be dropped."""
    counts: list[int] = _ranks.current().gather(call, own)
    return min(counts) if may_drop else max(counts)


def batch_cuts(count: int, batch_size: int, batches: int | None) -> Sequence[int]:
    """Where each batch of `count` items starts, and where the last ends.

    For more `batches` than the items fill, they are spread evenly.
    """
    needed = -(-count // batch_size)
    if batches is None:
        batches = needed
    if batches > needed:
        return [number * count // batches for number in range(batches + 1)]
    return [min(number * batch_size, count) for number in range(batches + 1)]


def _digest(seeds: Mapping[TypeName, Tensor]) -> str:
    """Equal for equal seeds, whether they are int32 or int64."""
    digest = hashlib.sha256()
    for of_type, ids in seeds.items():
        digest.update(repr((of_type, ids.shape)).encode())
        digest.update(bytes_of(ids.long() if ids.dtype == torch.int32 else ids))
    return digest.hexdigest()


def _sorted(seeds: Tensor) -> Tensor:
    """Nodes or pairs, in an order that does not depend on the one they came in."""
    rows = seeds.unsqueeze(-1).flatten(1)
    for column in range(rows.shape[1]):
        rows = rows[torch.argsort(rows[:, column], stable=True)]
    return rows
