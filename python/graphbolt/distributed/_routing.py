"""Which rank holds each row, and the way there and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable

import torch
from torch import Tensor

from graphbolt import _ops, _ranks
from graphbolt._arrays import as_ids, is_array
from graphbolt._ranks import Shares
from graphbolt._spare import SpareMemory


def ids_from(ids: Any) -> Tensor:
    """Ids as a tensor. As in DGL, they may be a number or a list."""
    return as_ids(ids if is_array(ids) else torch.tensor(ids), "ids")


def narrowest(count: int) -> torch.dtype:
    """The type in which numbers up to `count` are stored and sent."""
    return torch.int32 if count < 2**31 else torch.int64


@dataclass(frozen=True)
class Owners:
    """Rank `r` holds the ids from `bounds[r]` to just below `bounds[r + 1]`."""

    bounds: tuple[int, ...]

    @classmethod
    def of_counts(cls, counts: list[int]) -> Owners:
        return cls(tuple(torch.tensor([0, *counts]).cumsum(0).tolist()))

    @classmethod
    def even(cls, total: int, size: int) -> Owners:
        return cls.of_counts([len(range(rank, total, size)) for rank in range(size)])

    @property
    def total(self) -> int:
        return self.bounds[-1]

    def held_by(self, rank: int) -> range:
        if not 0 <= rank < len(self.bounds) - 1:
            raise IndexError(f"there is no part {rank}, only 0 to {len(self.bounds) - 2}")
        return range(self.bounds[rank], self.bounds[rank + 1])

    def ids_of(self, rank: int) -> Tensor:
        held = self.held_by(rank)
        return torch.arange(held.start, held.stop, device="cpu")

    def ids_at(self, index: Any) -> Tensor:
        """The ids that a tensor, a list, a number or a slice stands for."""
        if isinstance(index, tuple):
            raise TypeError(
                "ids are a tensor, an array or a list, not a tuple: rows are read and written "
                "whole, so for a column use tensor[ids][:, 1]"
            )
        if not isinstance(index, slice):
            return ids_from(index)
        chosen = range(self.total)[index]
        return torch.arange(len(chosen), device="cpu") * chosen.step + chosen.start

    def check(self, ids: Tensor, noun: str) -> None:
        for extreme in map(int, torch.aminmax(ids) if ids.numel() else ()):
            if not 0 <= extreme < self.total:
                raise IndexError(f"the id {extreme} is out of range: there are {self.total} {noun}")

    def owner_of(self, ids: Tensor) -> Tensor:
        inner = torch.tensor(self.bounds[1:-1], dtype=torch.int64, device=ids.device)
        return torch.bucketize(ids.contiguous(), inner, right=True)


@dataclass(frozen=True)
class Route:
    """Ids in the order of their owners."""

    requests: Shares  # each id as a number among its owner's rows
    places: Tensor  # of each id that was given, in `requests`

    @classmethod
    def of(cls, ids: Tensor, owners: Owners, noun: str) -> Route:
        ids = ids.cpu().flatten()
        owners.check(ids, noun)
        ranks = owners.owner_of(ids)
        counts = torch.bincount(ranks, minlength=len(owners.bounds) - 1).tolist()
        order = torch.argsort(ranks.int(), stable=True)
        local = ids - _ops.gather(ranks.new_tensor(owners.bounds), ranks)
        places = torch.empty_like(order).scatter_(0, order, torch.arange(len(ids), device="cpu"))
        return cls(Shares(_ops.gather(local.to(narrowest(owners.total)), order), counts), places)

    @classmethod
    def of_distinct(cls, ids: Tensor, owners: Owners, noun: str) -> Route:
        """An id that is given many times is sent once."""
        owners.check(ids, noun)
        distinct, (numbers,) = _ops.unique_and_compact([ids.cpu().flatten()])
        route = cls.of(distinct, owners, noun)
        return cls(route.requests, _ops.gather(route.places, numbers))


# Gives the rows for numbers among a rank's own ids, in the spare memory if it likes.
Answer = Callable[[Tensor, SpareMemory], Tensor]


class Lookup:
    """Gives a row for any id, by asking the rank that holds it. All ranks call it together."""

    def __init__(self, call: str, owners: Owners, noun: str) -> None:
        self._call, self._owners, self._noun = call, owners, noun
        self._sent, self._received, self._results = SpareMemory(), SpareMemory(), SpareMemory()

    def rows(self, held: Tensor, index: Any) -> Tensor:
        """`held` are this rank's rows."""
        return self.answers(lambda local, spare: _ops.gather(held, local, spare=spare), index)

    def answers(self, answer: Answer, index: Any) -> Tensor:
        ranks = _ranks.current()
        held = self._owners.held_by(ranks.rank)
        with ranks.telling_others():
            ids = self._owners.ids_at(index)
            flat = ids.to("cpu", torch.int64).flatten()
            remote = torch.nonzero((flat < held.start) | (flat >= held.stop)).flatten()
            route = Route.of_distinct(_ops.gather(flat, remote), self._owners, self._noun)
        rows = _ops.gather(self._from_owners(answer, route), route.places, spare=self._sent)
        if len(remote) < len(flat):
            # Most ids are the rank's own, so their rows are copied just once. Its first row holds
            # the others' places.
            local = (flat - held.start).index_fill_(0, remote, 0)
            rows = answer(local, self._results).index_copy_(0, remote, rows)
        return rows.view((*ids.shape, *rows.shape[1:])).to(ids.device)

    def _from_owners(self, answer: Answer, route: Route) -> Tensor:
        ranks = _ranks.current()
        (asked,) = ranks.exchange(self._call, route.requests)
        with ranks.telling_others():
            answered = Shares(answer(asked.rows, self._sent), asked.counts)
        return ranks.exchange(self._call, answered, spare=self._received)[0].rows
