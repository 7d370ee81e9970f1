"""The division of items into epochs, ranks and batches."""

from __future__ import annotations

import functools
import operator
import os
import warnings
from typing import Sequence

import torch
import torch.distributed

from graphbolt import _agreement, _random, _ranks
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

    After `graphbolt.distributed.initialize`, the ranks compare their items before they split them,
    and before a stage that they run together. If those differ, each keeps its own. All then get
    the same number of batches.
    """

    _agreed_batches: int | None = None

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
        if self._split_by_rank and _ranks.has_others():
            self._keep_in_step()

    def __len__(self) -> int:
        return len(self._cuts(*self._rank_and_size())) - 1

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

    def _cuts(self, rank: int, size: int) -> Sequence[int]:
        count = self._share(rank, size)
        return _agreement.batch_cuts(count, self._batch_size, self._agreed_batches)

    def _keep_in_step(self) -> None:
        """Agree with the other ranks on who has which items, and on the number of batches."""
        if self._agreed_batches is not None:
            return
        wish = None if self._split_unasked else bool(self._split_by_rank)
        self._split_by_rank = _agreement.should_split(self._items, wish)
        may_drop = self._drop_last or self._drop_uneven_inputs
        self._agreed_batches = _agreement.number_of_batches(_agreement.CALL, len(self), may_drop)

    def _start_epoch(self, stages: tuple[Stage, ...]) -> Epoch:
        if any(stage.is_collective() for stage in stages):
            # This catches a rank that left the last epoch early.
            _ranks.current().meet(f"starts an epoch of {len(self)} batches")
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
        drawer = rank if self._agreed_batches is None else _ranks.current().rank
        keys = (_random.derive(each, drawer) for each in (key, self._others_key(key, stages)))
        return Epoch(self._items._take, order[rank::size], self._cuts(rank, size), stages, *keys)

    def _others_key(self, key: int, stages: tuple[Stage, ...]) -> int:
        """Where graphbolt has no seed, `torch.manual_seed` still makes a transform repeatable."""
        if self._seed is not None or _random.is_seeded() or not any(s.opaque for s in stages):
            return key
        return int(torch.randint(2**62, (), device="cpu"))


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
