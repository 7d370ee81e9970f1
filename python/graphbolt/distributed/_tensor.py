"""A tensor whose rows are spread over the ranks."""

from __future__ import annotations

import itertools
import operator
from typing import Any, Callable, Sequence

import torch
from torch import Tensor

from graphbolt import _ops, _random, _ranks
from graphbolt._arrays import Array, as_tensor, is_array
from graphbolt._compiling import eager
from graphbolt._features import Feature
from graphbolt._ranks import Shares
from graphbolt.distributed import _book
from graphbolt.distributed._book import PartitionPolicy
from graphbolt.distributed._routing import Lookup, Owners, Route

Initializer = Callable[[Sequence[int], torch.dtype], Array]

_numbers = itertools.count()
_persistent: dict[str, DistTensor] = {}


class DistTensor(Feature):
    """Each rank holds some rows, and can read and write any. All ranks do so together.

    `init_func(shape, dtype)` makes one rank's rows; the default is zeros. The rows lie as
    `part_policy` says, or else with the graph's nodes or edges if there are as many of those.
    A `persistent` tensor lasts as long as the process, and its `name` opens it again.
    """

    _collective = True
    # Whether its rows are known to be those of nodes or edges, and not just as many.
    _policy_given = True

    def __init__(
        self,
        shape: Sequence[int],
        dtype: torch.dtype,
        name: str | None = None,
        init_func: Initializer | None = None,
        part_policy: PartitionPolicy | None = None,
        persistent: bool = False,
    ) -> None:
        ranks, number = _ranks.current(), next(_numbers)
        with ranks.telling_others():
            shape = torch.Size(map(operator.index, shape))
            if not shape or min(shape) < 0:
                raise ValueError(f"a shape is one or more sizes of 0 or more, not {list(shape)}")
            if name in _persistent:
                vars(self).update(vars(_reopened(name, shape, dtype)))
            else:
                policy = part_policy or _policy_for(shape[0])
                owners = _checked_owners(policy, shape[0], ranks)
                held = (len(owners.held_by(ranks.rank)), *shape[1:])
                rows = _initial_rows(init_func, held, dtype, ranks.rank)
                label = f"tensor {number}" if name is None else f"{name!r} (tensor {number})"
                self._hold(rows, owners, policy, name, label)
                self._policy_given = part_policy is not None
        ranks.meet(f"makes {self._label} of {list(shape)}, {dtype}, in parts {self._owners.bounds}")
        if persistent and name is not None:
            _persistent[name] = self

    @classmethod
    def _over(cls, rows: Tensor, policy: PartitionPolicy, name: str, label: str) -> DistTensor:
        """A tensor of which this rank already has its rows."""
        tensor = cls.__new__(cls)
        tensor._hold(rows, policy._owners, policy, name, label)
        return tensor

    def _hold(
        self,
        rows: Tensor,
        owners: Owners,
        policy: PartitionPolicy | None,
        name: str | None,
        label: str,
    ) -> None:
        self.name, self.part_policy = name, policy
        self._rows, self._owners = rows, owners
        self._book = policy.partition_book if policy else _book.latest()
        self._label = label  # differs from every other tensor's
        self._noun = f"rows in {label}"
        self._lookup = Lookup(f"reads {label}", owners, self._noun)

    def __repr__(self) -> str:
        return f"DistTensor({list(self.shape)}, {self.dtype}, name={self.name!r})"

    @property
    def local_partition(self) -> Tensor:
        """This rank's own rows, which it can use and change alone."""
        return self._rows

    @property
    def shape(self) -> torch.Size:
        return torch.Size((len(self), *self.size()))

    @property
    def dtype(self) -> torch.dtype:
        return self._rows.dtype

    def __len__(self) -> int:
        return self._owners.total

    @eager
    def __getitem__(self, idx: Any) -> Tensor:
        """The rows at these ids, on their device. A rank that wants none gives no ids."""
        return self._lookup.rows(self._rows.detach(), idx)

    @eager
    def __setitem__(self, idx: Any, val: Any) -> None:
        """Of several values for one row, the highest rank's last one stays."""
        ranks = _ranks.current()
        with ranks.telling_others():
            ids = self._owners.ids_at(idx)
            route = Route.of_distinct(ids, self._owners, self._noun)
            last = route.places.new_zeros(len(route.requests.rows))
            last.scatter_reduce_(0, route.places, torch.arange(ids.numel(), device="cpu"), "amax")
            values = Shares(_ops.gather(self._rows_for(ids, val), last), route.requests.counts)
        places, rows = ranks.exchange(f"writes {self._label}", route.requests, values)
        for local, written in zip(places.by_rank(), rows.by_rank()):
            self._rows.index_copy_(0, local.long(), written)

    def _rows_for(self, ids: Tensor, value: Any) -> Tensor:
        if not is_array(value):
            value = torch.tensor(value, dtype=self.dtype)
        rows = as_tensor(value, "the value")
        rows, shape = rows.detach().to("cpu", self.dtype), (*ids.shape, *self.size())
        if ids.numel() == rows.numel() == 0:
            return rows.view((0, *self.size()))
        try:
            return rows.expand(shape).reshape((ids.numel(), *self.size()))
        except RuntimeError:
            raise ValueError(
                f"the value has the shape {list(rows.shape)}, but those rows have {list(shape)}"
            ) from None

    def count_nonzero(self) -> int:
        count = int(torch.count_nonzero(self._rows))
        return sum(_ranks.current().gather(f"counts {self._label}", count))

    def read(self, ids: Tensor | None = None) -> Tensor:
        return self[slice(None) if ids is None else ids]

    def update(self, value: Tensor, ids: Tensor | None = None) -> None:
        self[slice(None) if ids is None else ids] = value

    def size(self) -> torch.Size:
        """The shape of one row, as for every feature."""
        return self._rows.shape[1:]

    def count(self) -> int:
        return len(self)


def _reopened(name: str, shape: torch.Size, dtype: torch.dtype) -> DistTensor:
    tensor = _persistent[name]
    if (tensor.shape, tensor.dtype) != (shape, dtype):
        raise ValueError(f"the name {name!r} belongs to the persistent {tensor}; choose another")
    return tensor


def _policy_for(count: int) -> PartitionPolicy | None:
    """The one type that has `count` nodes, or failing that, edges."""
    book = _book.latest()
    if book is None:
        return None
    for domain, owners in book._owners.items():
        fitting = [book._policy(domain, name) for name in owners if owners[name].total == count]
        if len(fitting) > 1:
            raise ValueError(
                f"{count} rows fit each of {fitting}; give part_policy, "
                f"from graph.get_{domain}_partition_policy"
            )
        if fitting:
            return fitting[0]
    return None


def _checked_owners(policy: PartitionPolicy | None, count: int, ranks: _ranks.Ranks) -> Owners:
    if policy is None:
        return Owners.even(count, ranks.size)
    if policy.get_size() != count:
        raise ValueError(f"{policy} is for {policy.get_size()} rows, not {count}")
    if (policy.part_id, policy.partition_book.num_partitions()) != (ranks.rank, ranks.size):
        raise ValueError(f"{policy} is not for this rank; take it from the rank's own DistGraph")
    return policy._owners


def zeros(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Rows that can be written later, even if they are made in inference mode."""
    with torch.inference_mode(False):
        return torch.zeros(shape, dtype=dtype, device="cpu")


def _initial_rows(
    init_func: Initializer | None, shape: tuple[int, ...], dtype: torch.dtype, rank: int
) -> Tensor:
    if init_func is None:
        return zeros(shape, dtype)
    # Ranks are often seeded alike, and would then all draw the same rows.
    with _random.others_drawing_from(_random.derive(int(torch.randint(2**62, ())), rank)):
        rows = as_tensor(init_func(shape, dtype), "the result of init_func")
    if rows.shape != shape:
        raise ValueError(f"init_func gave the shape {list(rows.shape)}, not {list(shape)}")
    return zeros(shape, dtype).copy_(rows.detach())
