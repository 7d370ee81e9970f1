"""Features whose most read rows are kept on a GPU."""

from __future__ import annotations

import contextlib
import operator
import threading
from typing import Any, Iterator, Mapping, TypeVar, overload

import torch
from torch import Tensor

from graphbolt._arrays import Array, as_id_list, as_tensor
from graphbolt._compiling import eager
from graphbolt._features import BasicFeatureStore, Feature, ask
from graphbolt._row_cache import SLOT_OVERHEAD, RowCache

Name = TypeVar("Name")


class GPUCachedFeature(Feature):
    """A feature with up to `cache_size` of its rows on the current GPU, where it gives them all.

    Without a GPU, or for rows that need gradients, nothing is cached.
    """

    def __init__(self, fallback_feature: Feature, cache_size: int) -> None:
        if operator.index(cache_size) < 0:
            raise ValueError(f"cache_size cannot be negative, and is {cache_size}")
        self._fallback = _checked(fallback_feature)
        self._collective = getattr(fallback_feature, "_collective", False)
        self._device = _current_gpu()
        self._budget = cache_size * _slot_bytes(fallback_feature)
        self._lock = threading.Lock()
        self._last_use: Any = None  # an event on the stream that used the cache last
        self._reads = self._misses = 0
        with self._in_turn():
            self._cache = self._new_cache()

    def __reduce__(self) -> tuple[Any, ...]:
        return gpu_cached_feature, (self._fallback, self._budget)

    def __repr__(self) -> str:
        return f"GPUCachedFeature({self._fallback}, {len(self._cache or ())} rows cached at most)"

    @property
    def miss_rate(self) -> float:
        """The share of all rows read by id so far that were not in the cache."""
        return self._misses / max(self._reads, 1)

    @property
    def cache_size_in_bytes(self) -> int:
        """The GPU memory that the cache takes."""
        return self._cache.nbytes if self._cache else 0

    @eager
    def read(self, ids: Array | None = None) -> Tensor:
        """The rows `ids`, on the GPU. Without `ids`, the fallback's rows, wherever they are."""
        if ids is None:
            return self._fallback.read()
        wanted = as_id_list(ids, "ids")
        with self._in_turn():
            rows, misses = self._read(wanted)
            self._reads += len(wanted)
            self._misses += misses
        return rows

    def _read(self, ids: Tensor) -> tuple[Tensor, int]:
        """The rows, and how many of them came from the fallback."""
        if not self._cache:
            return self._fetch(ids), len(ids)
        keys = ids.to(self._device, torch.int64)
        rows, missing = self._cache.look_up(keys)
        # Even if none is missing, since other ranks may be waiting for this one.
        fetched = self._fetch(ids[missing.to(ids.device)])
        if fetched.requires_grad:  # which it did not when the cache was made
            self._cache = None
            return self._read(ids)
        self._cache.offer(keys[missing], fetched)
        return rows.index_copy_(0, missing, fetched), len(missing)

    def _fetch(self, ids: Tensor) -> Tensor:
        return as_tensor(self._fallback.read(ids), "a feature's rows").to(self._device)

    def update(self, value: Array, ids: Array | None = None) -> None:
        """Update the fallback, and drop those rows from the cache."""
        with self._in_turn():
            if ids is None:
                ask(self._fallback, "update", value, None)
                self._cache = None  # the two would not fit in the budget
                self._cache = self._new_cache()
                return
            changed = as_id_list(ids, "ids")
            if self._cache:
                self._cache.forget(changed.to(self._device, torch.int64))
            ask(self._fallback, "update", value, changed)

    def _new_cache(self) -> RowCache | None:
        row = _first_row(self._fallback)
        # An optimiser changes rows that need gradients without a call of `update`.
        if self._device is None or row.requires_grad:
            return None
        capacity = self._budget // (row.nbytes + SLOT_OVERHEAD)
        with contextlib.suppress(NotImplementedError):
            capacity = min(capacity, ask(self._fallback, "count"))
        return RowCache(capacity, row, self._device)

    @contextlib.contextmanager
    def _in_turn(self) -> Iterator[None]:
        """Use the cache after every other thread, and every other stream, that has begun to."""
        with self._lock:
            if self._device is None or self._device.type != "cuda":
                yield
                return
            stream = torch.cuda.current_stream(self._device)
            if self._last_use is not None:
                stream.wait_event(self._last_use)
            try:
                yield
            finally:
                self._last_use = stream.record_event()

    def size(self) -> torch.Size:
        return torch.Size(ask(self._fallback, "size"))

    def count(self) -> int:
        return int(ask(self._fallback, "count"))

    def metadata(self) -> dict[str, Any]:
        return dict(ask(self._fallback, "metadata"))

    def pin_memory_(self) -> GPUCachedFeature:
        """Pin the fallback."""
        ask(self._fallback, "pin_memory_")
        return self

    def is_pinned(self) -> bool:
        return bool(ask(self._fallback, "is_pinned"))


@overload
def gpu_cached_feature(
    fallback_features: Mapping[Name, Feature], max_cache_size_in_bytes: float
) -> dict[Name, GPUCachedFeature]: ...
@overload
def gpu_cached_feature(
    fallback_features: Feature, max_cache_size_in_bytes: float
) -> GPUCachedFeature: ...
def gpu_cached_feature(fallback_features: Any, max_cache_size_in_bytes: float) -> Any:
    """A `GPUCachedFeature` for a feature, or for each of a dict, in so many bytes in all.

    Those of a dict each cache the same share of their rows.
    """
    budget = int(max_cache_size_in_bytes)
    if budget < 0:
        raise ValueError(f"max_cache_size_in_bytes cannot be negative, and is {budget}")
    if not isinstance(fallback_features, Mapping):
        rows = budget // _slot_bytes(_checked(fallback_features))
        return GPUCachedFeature(fallback_features, rows)
    counts = {key: ask(_checked(each), "count") for key, each in fallback_features.items()}
    total = sum(counts[key] * _slot_bytes(each) for key, each in fallback_features.items())
    return {
        key: GPUCachedFeature(each, counts[key] * budget // max(total, 1))
        for key, each in fallback_features.items()
    }


def _current_gpu() -> torch.device | None:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else None


def _checked(feature: Feature) -> Feature:
    if isinstance(feature, BasicFeatureStore) or not callable(getattr(feature, "read", None)):
        raise TypeError(
            f"a cache wraps a feature, such as TorchBasedFeature(tensor) or "
            f'store["node", None, "feat"], not {type(feature).__name__}'
        )
    return feature


def _first_row(feature: Feature) -> Tensor:
    """It shows the shape and type of the rows, and whether they need gradients."""
    ids = torch.zeros(1, dtype=torch.int64, device="cpu")
    with contextlib.suppress(NotImplementedError):
        ids = ids[: ask(feature, "count")]
    with torch.inference_mode(False), torch.enable_grad():
        return as_tensor(feature.read(ids.clone()), "a feature's rows")


def _slot_bytes(feature: Feature) -> int:
    return _first_row(feature).nbytes + SLOT_OVERHEAD
