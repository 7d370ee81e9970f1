"""Learned rows that are spread over the ranks."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from graphbolt import _ranks
from graphbolt._compiling import eager
from graphbolt._mapped import StrPath
from graphbolt._minibatch import Device
from graphbolt._ranks import Shares
from graphbolt.distributed import _checkpoint
from graphbolt.distributed._book import PartitionPolicy
from graphbolt.distributed._routing import Route
from graphbolt.distributed._tensor import DistTensor, Initializer


class DistEmbedding:
    """A float32 DistTensor that an optimizer of `optim` trains. All ranks use it together."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        name: str | None = None,
        init_func: Initializer | None = None,
        part_policy: PartitionPolicy | None = None,
    ) -> None:
        shape = (num_embeddings, embedding_dim)
        self.weight = DistTensor(shape, torch.float32, name, init_func, part_policy)
        self.num_embeddings, self.embedding_dim = shape
        self.name, self.part_policy = name, self.weight.part_policy
        # The ids and the gradients of this rank's backward passes since `reset_trace`.
        self._trace: list[tuple[Tensor, Tensor]] = []

    def __repr__(self) -> str:
        return f"DistEmbedding({self.num_embeddings}, {self.embedding_dim}, name={self.name!r})"

    @eager
    def __call__(self, idx: Any, device: Device | None = None) -> Tensor:
        """The rows at these ids, on `device` or else on the ids' own."""
        rows = self.weight[idx].detach()
        rows = rows if device is None else rows.to(device)
        if not torch.is_grad_enabled():
            return rows
        ids = self.weight._owners.ids_at(idx).flatten().to("cpu", torch.int64, copy=True)

        def record(gradient: Tensor) -> None:
            flat = gradient.detach().reshape(len(ids), self.embedding_dim)
            self._trace.append((ids, flat.to("cpu", copy=True)))

        rows.requires_grad_().register_hook(record)  # type: ignore[no-untyped-call]
        return rows.clone()  # unlike a leaf, it can be changed in place

    def reset_trace(self) -> None:
        """Forget the gradients so far."""
        self._trace.clear()

    def save(self, f: StrPath) -> None:
        """Write the weights to the folder `f`, whose checkpoint is replaced whole or not at all."""
        _checkpoint.save(f, {self._saved_name(0): _checkpoint.Table(self.weight, {})}, None)

    def load(self, f: StrPath) -> None:
        """Read the weights that this class or an optimizer saved, on any number of ranks."""
        _checkpoint.load(f, {self._saved_name(0): _checkpoint.Table(self.weight, {})}, None)

    def _saved_name(self, position: int) -> str:
        return f"embedding{position}" if self.name is None else self.name

    def _own_gradient(self) -> tuple[Tensor, Tensor] | None:
        """This rank's rows that any rank used, and their gradients, averaged over the ranks.

        It is None if no rank has made a backward pass.
        """
        ranks, weight = _ranks.current(), self.weight
        nothing = torch.zeros(0, dtype=torch.int64), weight.local_partition[:0]
        ids, gradients = (torch.cat(each) for each in zip(nothing, *self._trace))
        route = Route.of_distinct(ids, weight._owners, weight._noun)
        sums = _summed(gradients, route.places, len(route.requests.rows))
        passes = Shares(torch.full((ranks.size,), len(self._trace)), [1] * ranks.size)
        outgoing = route.requests, Shares(sums, route.requests.counts), passes
        local, received, passes = ranks.exchange(f"optimizes {weight._label}", *outgoing)
        if not passes.rows.any():
            return None
        rows, numbers = torch.unique(local.rows.long(), return_inverse=True)
        return rows, _summed(received.rows, numbers, len(rows)).div_(ranks.size)


def _summed(rows: Tensor, targets: Tensor, count: int) -> Tensor:
    return rows.new_zeros((count, rows.shape[1])).index_add_(0, targets, rows)
