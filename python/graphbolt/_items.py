"""The division of items into epochs, ranks and batches."""

from __future__ import annotations

import functools
import operator
import os
import warnings

import torch
import torch.distributed

from graphbolt import _random
from graphbolt._item_sets import HeteroItemSet, Items, ItemSet
from graphbolt._pipeline import Epoch, Pipeline
from graphbolt._stages import Stage


@functools.lru_cache(maxsize=None)
def _warn_once_of_shares() -> None:
    warnings.warn(
        "under torchrun an ItemSampler gives each rank only its share of the items. "
        "To see them all, as for evaluation on one rank, give split_by_rank=False; "
        "to keep the shares, use gb.DistributedItemSampler or give split_by_rank=True",
        stacklevel=2,
    )


class ItemSampler(Pipeline):
    """The start of a pipeline: an ItemSet in batches.

    Each epoch has a new order and new samples. They follow from `seed`, or else from `gb.seed`.
    Under torchrun each rank gets its own share of the items, unless `split_by_rank` is false.
    The order that they share does not follow from `gb.seed`. `drop_uneven_inputs` gives all ranks
    the same number of batches.
    """

    def __init__(
        self,
        item_set: Items,
        batch_size: int,
        *,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int | None = None,
        split_by_rank: bool | None = None,
        drop_uneven_inputs: bool = False,
    ) -> None:
        if not isinstance(item_set, (ItemSet, HeteroItemSet)):
            raise TypeError(f"item_set must be a gb.ItemSet, not {type(item_set).__name__}")
        if operator.index(batch_size) < 1:
            raise ValueError(f"batch_size must be 1 or more, not {batch_size}")
        super().__init__(self)
        self._items = item_set
        self._batch_size = batch_size
        self._shuffle = shuffle
        self._drop_last = drop_last
        self._seed = None if seed is None else operator.index(seed)
        self._split_by_rank = split_by_rank is None or split_by_rank
        self._split_unasked = split_by_rank is None
        self._drop_uneven_inputs = drop_uneven_inputs
        self._epoch = 0

    def __len__(self) -> int:
        return -(-self._share(*self._rank_and_size()) // self._batch_size)

    def set_epoch(self, epoch: int) -> None:
        self._epoch = operator.index(epoch)

    def _rank_and_size(self) -> tuple[int, int]:
        if not self._split_by_rank:
            return 0, 1
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
            return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        return 0, 1

    def _share(self, rank: int, size: int) -> int:
        """How many items this rank uses."""
        last_rank = size - 1  # has the fewest
        count = len(range(last_rank if self._drop_uneven_inputs else rank, len(self._items), size))
        return count - count % self._batch_size if self._drop_last else count

    def _start_epoch(self, stages: tuple[Stage, ...]) -> Epoch:
        rank, size = self._rank_and_size()
        if size > 1 and self._split_unasked:
            _warn_once_of_shares()
        number, self._epoch = self._epoch, self._epoch + 1
        key = _random.next_key() if self._seed is None else _random.derive(self._seed, number)
        if self._shuffle:
            # All ranks must cut up the same order, and gb.seed is often different on each.
            shared = _random.derive(0, number) if size > 1 and self._seed is None else key
            generator = torch.Generator().manual_seed(shared)
            order = torch.randperm(len(self._items), generator=generator, device="cpu")
        else:
            order = torch.arange(len(self._items), device="cpu")
        mine = order[rank::size][: self._share(rank, size)]
        return Epoch(self._items._take, mine, self._batch_size, _random.derive(key, rank), stages)


class DistributedItemSampler(ItemSampler):
    """An ItemSampler that is meant to give each rank its own share of the items."""

    def __init__(
        self,
        item_set: Items,
        batch_size: int,
        *,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int | None = None,
        drop_uneven_inputs: bool = False,
    ) -> None:
        super().__init__(
            item_set,
            batch_size,
            shuffle=shuffle,
            drop_last=drop_last,
            seed=seed,
            split_by_rank=True,
            drop_uneven_inputs=drop_uneven_inputs,
        )
