"""A table of the rows that are read most, in torch ops that are the same on any device."""

from __future__ import annotations

import torch
from torch import Tensor

# A slot's id (int64) and credit (int8).
SLOT_OVERHEAD = 9
MAX_CREDIT = 7
EMPTY = -1


class RowCache:
    """Each id has one slot, which it shares with the ids that are equal to it modulo the capacity.

    A slot's row gains a credit from each batch that reads it, and loses one to each batch that
    wants only other rows there. With none left it gives way. So a hub's row outlasts the many
    that are read once, which would push it out of a cache of the latest rows.
    """

    def __init__(self, capacity: int, like: Tensor, device: torch.device) -> None:
        with torch.inference_mode(False):  # whose tensors cannot be written outside it
            self.rows = torch.empty((capacity, *like.shape[1:]), dtype=like.dtype, device=device)
            self._ids = torch.full((capacity,), EMPTY, dtype=torch.int64, device=device)
            self._credits = torch.zeros(capacity, dtype=torch.int8, device=device)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self._ids.nbytes + self._credits.nbytes

    def look_up(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """A row for each id, and the positions of those that are missing and hold any values."""
        slots = ids % len(self)
        found = (self._ids[slots] == ids) & (ids >= 0)
        credits = self._credits[slots]
        self._credits[slots] = (credits - 1).clamp(min=0)
        (hits,) = found.nonzero(as_tuple=True)
        self._credits[slots[hits]] = (credits[hits] + 1).clamp(max=MAX_CREDIT)
        (missing,) = (~found).nonzero(as_tuple=True)
        return self.rows.index_select(0, slots), missing

    def offer(self, ids: Tensor, rows: Tensor) -> None:
        """Give each slot that has no credit to the first of these ids that wants it."""
        (positions,) = (self._credits[ids % len(self)] == 0).nonzero(as_tuple=True)
        slots = ids[positions] % len(self)
        # The claims are negative, so a slot matches no id until its row has been written.
        claims = EMPTY - positions
        self._ids.scatter_reduce_(0, slots, claims, "amax", include_self=False)
        (won,) = (self._ids[slots] == claims).nonzero(as_tuple=True)
        slots, positions = slots[won], positions[won]
        self.rows.index_copy_(0, slots, rows.index_select(0, positions))
        self._ids[slots] = ids[positions]
        self._credits[slots] = 1

    def forget(self, ids: Tensor) -> None:
        slots = ids % len(self)
        slots = slots[self._ids[slots] == ids]
        self._ids[slots] = EMPTY
        self._credits[slots] = 0
