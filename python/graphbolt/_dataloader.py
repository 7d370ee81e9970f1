"""Runs a pipeline: sampling in worker processes, and fetching beside the GPU's training."""

from __future__ import annotations

import itertools
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from multiprocessing.reduction import ForkingPickler
from typing import Any, Iterable, Iterator

import torch
import torch.utils.data
from torch import Tensor

from graphbolt import _loading, _ops
from graphbolt._backends import to_backend
from graphbolt._compiling import eager
from graphbolt._minibatch import MiniBatch, map_leaves
from graphbolt._parcel import Parcel
from graphbolt._pipeline import Epoch, Pipeline
from graphbolt._stages import Stage

_DEFAULT_CONTEXT = "spawn" if sys.platform == "win32" else "fork"


class DataLoader:
    """Iterates a pipeline. No argument changes what the batches hold.

    `num_workers` processes run the stages before the first `fetch_feature` or copy to a GPU.
    `overlap_feature_fetch` gathers the next batch's pinned features on a second CUDA stream, with
    at most `max_uva_threads` GPU threads. Where the wheel or the device cannot, it is off.
    """

    def __init__(
        self,
        datapipe: Pipeline,
        num_workers: int = 0,
        *,
        overlap_feature_fetch: bool = True,
        max_uva_threads: int = 6144,
        multiprocessing_context: str = _DEFAULT_CONTEXT,
    ) -> None:
        if not isinstance(datapipe, Pipeline):
            raise TypeError("DataLoader takes a pipeline, which starts with gb.ItemSampler")
        if num_workers < 0 or max_uva_threads < 0:
            raise ValueError("num_workers and max_uva_threads cannot be negative")
        self._pipeline = datapipe
        self._num_workers = num_workers
        self._overlap = overlap_feature_fetch
        self._max_uva_threads = max_uva_threads
        self._context = multiprocessing_context

    def __len__(self) -> int:
        return len(self._pipeline)

    @eager
    def __iter__(self) -> Iterator[MiniBatch]:
        return map(to_backend, self._batches(self._pipeline._next_epoch()))

    def _batches(self, epoch: Epoch) -> Iterator[Any]:
        split = _first_stage_of_main_process(epoch.stages)
        early = self._early_batches(replace(epoch, stages=epoch.stages[:split]))
        overlap = _overlap_point(epoch.stages) if self._overlap else None
        if overlap is None:
            return _advance(epoch, early, split)
        fetch, device = overlap
        _ops.set_max_uva_threads(self._max_uva_threads)
        fetched = _overlapped(epoch, _advance(epoch, early, split, fetch), fetch, device)
        return _advance(epoch, fetched, fetch + 1)

    def _early_batches(self, epoch: Epoch) -> Iterable[Any]:
        if self._num_workers == 0:
            return map(epoch.batch, range(len(epoch)))
        for stage in epoch.stages:
            if reason := stage.why_not_in_workers():
                raise ValueError(f"{reason}; use num_workers=0")
        # Some releases of torch import SymPy to send their first tensor. Doing so here, once,
        # spares every worker of every epoch a second or more.
        ForkingPickler.dumps(torch.empty(0))
        # A forked worker reads the parent's own pages, so the graph is never copied.
        parcels = torch.utils.data.DataLoader(
            _Batches(epoch),
            batch_size=None,
            collate_fn=_unchanged,
            num_workers=self._num_workers,
            multiprocessing_context=self._context,
            generator=torch.Generator().manual_seed(epoch.key),
        )
        return map(Parcel.unpack, parcels)


@dataclass(frozen=True)
class _Batches(torch.utils.data.Dataset):  # type: ignore[type-arg]
    epoch: Epoch

    def __len__(self) -> int:
        return len(self.epoch)

    def __getitem__(self, number: int) -> Parcel:
        return Parcel.of(self.epoch.batch(number))


def _unchanged(batch: Any) -> Any:
    return batch


def _advance(
    epoch: Epoch, batches: Iterable[Any], start: int, stop: int | None = None
) -> Iterator[Any]:
    def step(number: int, batch: Any) -> Any:
        return epoch.advance(number, batch, start, stop)

    # Unlike a generator, map keeps no batch alive while it makes the next.
    return map(step, itertools.count(), batches)


def _first_stage_of_main_process(stages: tuple[Stage, ...]) -> int:
    for index, stage in enumerate(stages):
        if stage.stays_in_main_process():
            return index
    return len(stages)


def _overlap_point(stages: tuple[Stage, ...]) -> tuple[int, torch.device] | None:
    """The first stage in which a GPU gathers from pinned memory, and that GPU."""
    device = torch.device("cpu")
    for index, stage in enumerate(stages if _loading.has_cuda() else ()):
        if device.type == "cuda" and stage.gathers_from_pinned_memory():
            return index, device
        device = stage.device_after(device)
    return None


@lru_cache(maxsize=None)
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """torch keeps freed memory for the stream that used it, so every epoch uses the same one."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def _overlapped(
    epoch: Epoch, batches: Iterable[Any], stage: int, device: torch.device
) -> Iterator[Any]:
    """Run `stage` one batch ahead, on its own stream.

    It has its own thread too, since a gather waits for its check of the ids.
    """
    side = _side_stream(torch.cuda.current_stream(device).device)
    # A new thread starts with gradients on, and on GPU 0, where every rank would make a context.
    gradients = torch.is_grad_enabled()

    def fetch(number: int, batch: Any, copied: Any) -> Any:
        with torch.cuda.stream(side), torch.set_grad_enabled(gradients):
            side.wait_event(copied)
            batch = epoch.advance(number, batch, stage, stage + 1)
            side.synchronize()
        return batch

    def hand_over(leaf: Any) -> Any:
        # Otherwise the next gather could reuse this memory while training still reads it.
        if isinstance(leaf, Tensor) and leaf.is_cuda:
            leaf.record_stream(torch.cuda.current_stream(leaf.device))
        return leaf

    pending: list[Future[Any]] = []
    with ThreadPoolExecutor(1, "graphbolt-fetch", torch.cuda.set_device, (side.device,)) as thread:
        for number, batch in enumerate(batches):
            copied = torch.cuda.current_stream(side.device).record_event()
            pending.append(thread.submit(fetch, number, batch, copied))
            if len(pending) > 1:
                yield map_leaves(pending.pop(0).result(), hand_over)
        if pending:
            yield map_leaves(pending.pop().result(), hand_over)
