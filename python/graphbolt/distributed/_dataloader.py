"""Batches of a rank's own items, for programs that sample in a function of their own."""

from __future__ import annotations

import operator
from typing import Any, Callable, Iterator

import torch

from graphbolt import _agreement, _random, _ranks
from graphbolt._arrays import as_tensor, is_array
from graphbolt._backends import to_backend


class DistDataLoader:
    """Gives `collate_fn(items)` for each batch of this rank's `dataset`, which it does not split.

    All ranks make one together, and get the same number of batches. Without `collate_fn`, a
    tensor's batches are tensors. `queue_size` is for DGL's programs, and changes nothing.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        shuffle: bool = False,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        drop_last: bool = False,
        queue_size: int | None = None,
    ) -> None:
        ranks = _ranks.current()
        with ranks.telling_others():
            if operator.index(batch_size) < 1:
                raise ValueError(f"batch_size must be 1 or more, not {batch_size}")
            count = len(dataset) - len(dataset) % batch_size if drop_last else len(dataset)
        own = -(-count // batch_size)
        batches = _agreement.number_of_batches("makes a DistDataLoader", own, may_drop=drop_last)
        self._dataset, self._shuffle, self._collate = dataset, shuffle, collate_fn
        self._cuts = _agreement.batch_cuts(count, batch_size, batches)

    def __len__(self) -> int:
        return len(self._cuts) - 1

    def __iter__(self) -> Iterator[Any]:
        ranks = _ranks.current()
        ranks.meet(f"starts an epoch of {len(self)} batches")
        order = torch.arange(len(self._dataset), device="cpu")
        key = _random.derive(_random.next_key(), ranks.rank)  # ranks are often seeded alike
        if self._shuffle:
            generator = torch.Generator().manual_seed(key)
            order = torch.randperm(len(order), generator=generator, device="cpu")
        cuts = zip(self._cuts, self._cuts[1:])
        return (
            to_backend(self._batch(order[start:stop], _random.derive(key, number)))
            for number, (start, stop) in enumerate(cuts)
        )

    def _batch(self, positions: torch.Tensor, key: int) -> Any:
        if self._collate is None and is_array(self._dataset):
            return as_tensor(self._dataset, "the dataset")[positions]
        items = [self._dataset[position] for position in positions.tolist()]
        with _random.drawing_from(key):
            return items if self._collate is None else self._collate(items)
