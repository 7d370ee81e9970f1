"""Optimizers for DistEmbeddings. They change only the rows that were used.

A row's gradient is summed over its uses and averaged over the ranks, as DDP does for a model.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar, Iterable

import torch
from torch import Tensor

from graphbolt._mapped import StrPath
from graphbolt.distributed import _checkpoint
from graphbolt.distributed._embedding import DistEmbedding
from graphbolt.distributed._tensor import zeros

__all__ = ["SparseAdagrad", "SparseAdam"]


class _Optimizer:
    """Each rank keeps the state of its own rows. All ranks step, save and load together."""

    _name: ClassVar[str]
    _state_names: ClassVar[tuple[str, ...]]
    _setting_names: ClassVar[tuple[str, ...]]

    def __init__(self, params: Iterable[DistEmbedding], lr: float, eps: float) -> None:
        embeddings = list(params) if isinstance(params, Iterable) else []
        if not embeddings or not all(isinstance(each, DistEmbedding) for each in embeddings):
            raise TypeError("params is a list of one or more DistEmbeddings")
        if not (lr >= 0 and eps >= 0):
            raise ValueError(f"lr and eps must be 0 or more, not {lr} and {eps}")
        self.lr, self.eps = lr, eps
        self._embeddings = {each._saved_name(place): each for place, each in enumerate(embeddings)}
        if len({*map(id, self._embeddings.values())}) < len(embeddings):
            raise ValueError("give each embedding once, and no two the same name")
        self._steps = dict.fromkeys(self._embeddings, 0)
        self._tables = {}
        for name, each in self._embeddings.items():
            rows = each.weight.local_partition
            state = {key: zeros(rows.shape, rows.dtype) for key in self._state_names}
            self._tables[name] = _checkpoint.Table(each.weight, state)

    def zero_grad(self) -> None:
        for embedding in self._embeddings.values():
            embedding.reset_trace()

    @torch.no_grad()
    def step(self) -> None:
        for name, embedding in self._embeddings.items():
            if used := embedding._own_gradient():
                (rows, gradient), table = used, self._tables[name]
                self._steps[name] += 1
                state = {key: each[rows] for key, each in table.state.items()}
                change = self._change(gradient, state, self._steps[name])
                table.weight.local_partition.index_add_(0, rows, change)
                for key, each in table.state.items():
                    each[rows] = state[key]

    def _change(self, gradient: Tensor, state: dict[str, Tensor], step: int) -> Tensor:
        """What to add to the rows. It updates their `state`."""
        raise NotImplementedError

    def save(self, f: StrPath) -> None:
        """Write the embeddings and this optimizer to the folder `f`, whole or not at all."""
        settings = {name: getattr(self, name) for name in self._setting_names}
        about = {"name": self._name, "settings": settings, "steps": self._steps}
        _checkpoint.save(f, self._tables, about)

    def load(self, f: StrPath) -> None:
        """Read the embeddings, the state and the settings, on any number of ranks."""
        about: Any = _checkpoint.load(f, self._tables, self._name)
        self._steps = {name: about["steps"][name] for name in self._steps}
        for name in self._setting_names:
            value = about["settings"][name]
            setattr(self, name, tuple(value) if isinstance(value, list) else value)


class SparseAdagrad(_Optimizer):
    """The rule of `torch.optim.Adagrad`."""

    _name, _state_names, _setting_names = "SparseAdagrad", ("sum",), ("lr", "eps")

    def __init__(self, params: Iterable[DistEmbedding], lr: float, eps: float = 1e-10) -> None:
        super().__init__(params, lr, eps)

    def _change(self, gradient: Tensor, state: dict[str, Tensor], step: int) -> Tensor:
        state["sum"] += gradient.square()
        return -self.lr * gradient / (state["sum"].sqrt() + self.eps)


class SparseAdam(_Optimizer):
    """The rule of `torch.optim.SparseAdam`, which counts the embedding's steps, not each row's."""

    _name, _state_names = "SparseAdam", ("exp_avg", "exp_avg_sq")
    _setting_names = ("lr", "betas", "eps")

    def __init__(
        self,
        params: Iterable[DistEmbedding],
        lr: float,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"betas are two numbers from 0 to just below 1, not {betas}")
        super().__init__(params, lr, eps)
        self.betas = betas

    def _change(self, gradient: Tensor, state: dict[str, Tensor], step: int) -> Tensor:
        beta1, beta2 = self.betas
        mean = state["exp_avg"].lerp_(gradient, 1 - beta1)
        square = state["exp_avg_sq"].lerp_(gradient.square(), 1 - beta2)
        size = self.lr * math.sqrt(1 - beta2**step) / (1 - beta1**step)
        return -size * mean / (square.sqrt() + self.eps)
