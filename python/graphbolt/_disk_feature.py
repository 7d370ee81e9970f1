"""A feature in a file that may be far larger than memory."""

from __future__ import annotations

import mmap
import os
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Mapping

import torch
from torch import Tensor

from graphbolt import _mapped, _ops
from graphbolt._arrays import Array, as_id_list
from graphbolt._compiling import eager
from graphbolt._features import Feature, TorchBasedFeature
from graphbolt._spare import SpareMemory

# The rows that are asked for at once. Their pages must stay in memory until they are copied.
ROWS_AT_ONCE = 1 << 15
# So many of those rows are tried, to learn whether the others are in memory.
MIN_PROBES, ROWS_PER_PROBE = 32, 128
# Linux may cut a longer request short.
MAX_REQUEST_PAGES = max(1, (128 << 10) // mmap.PAGESIZE)
MAX_DEFAULT_THREADS = 4
# Fewer requests are not worth a thread.
MIN_REQUESTS = 256


class DiskBasedFeature(Feature):
    """A feature in a .npy file, of which only the rows that are read come into memory.

    `num_threads` threads ask the disk for them; by default torch's number, up to 4.
    It cannot be updated.
    """

    def __init__(
        self,
        path: _mapped.StrPath,
        metadata: Mapping[str, Any] | None = None,
        num_threads: int | None = None,
    ) -> None:
        if num_threads is not None and num_threads < 1:
            raise ValueError(f"num_threads must be 1 or more, or None, not {num_threads}")
        self._path = Path(path).absolute()
        self._metadata = dict(metadata or {})
        self._num_threads = num_threads
        data, self._start, self._tensor = _mapped.open_npy(self._path)
        if self._tensor.dim() == 0:
            raise ValueError(f"{path} holds one number, but a feature has a row for each id")
        self._row_bytes = self._tensor[:1].nbytes
        self._spare = SpareMemory()
        self._file = os.open(self._path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        if sys.platform == "linux":  # which would otherwise read ahead of each row
            data.madvise(mmap.MADV_RANDOM)
            os.posix_fadvise(self._file, 0, 0, os.POSIX_FADV_RANDOM)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path, self._metadata, self._num_threads)

    def __repr__(self) -> str:
        return f"DiskBasedFeature({list(self._tensor.shape)}, {self._tensor.dtype}, {self._path})"

    @eager
    def read(self, ids: Array | None = None) -> Tensor:
        """The rows `ids`, on their device. Without `ids`, a map of the whole file."""
        if ids is None:
            return _mapped.map_npy(self._path)
        wanted = as_id_list(ids, "ids")
        # Reading a map past the end of its file would end the process.
        if os.fstat(self._file).st_size < self._start + self._tensor.nbytes:
            raise OSError(f"{self._path} has been cut short since it was opened")
        rows = self._spare.empty((len(wanted), *self.size()), self._tensor.dtype)
        parts = torch.split(wanted.cpu(), ROWS_AT_ONCE)
        for part, room in zip(parts, torch.split(rows, ROWS_AT_ONCE)):
            if sys.platform == "linux" and room.nbytes:
                self._prefetch(part)
            _ops.call("index_select", part.device, self._tensor, part, room, False)
        return rows.to(wanted.device)

    def _prefetch(self, ids: Tensor) -> None:
        """Ask for all these rows at once. Page faults would wait for them one after another."""
        step = min(len(ids) // MIN_PROBES + 1, ROWS_PER_PROBE)
        if all(map(self._is_in_memory, ids[::step].tolist())):
            return
        ids = ids[(ids >= 0) & (ids < self.count())]  # the gather reports the others
        requests = _requests(self._start + ids.long() * self._row_bytes, self._row_bytes)
        threads = self._num_threads or min(torch.get_num_threads(), MAX_DEFAULT_THREADS)
        threads = min(threads, len(requests) // MIN_REQUESTS)
        if threads <= 1:
            self._ask_for(requests)
            return
        with ThreadPoolExecutor(threads, "graphbolt-disk") as pool:
            list(pool.map(self._ask_for, torch.chunk(requests, threads)))

    def _is_in_memory(self, row: int) -> bool:
        """Whether the row's last byte is. False on a file system that cannot tell."""
        last = self._start + (row % max(self.count(), 1) + 1) * self._row_bytes - 1
        try:
            return os.preadv(self._file, [bytearray(1)], last, os.RWF_NOWAIT) == 1
        except (OSError, AttributeError, NotImplementedError):  # or a Python that cannot ask
            return False

    def _ask_for(self, requests: Tensor) -> None:
        for offset, length in zip(*requests.T.tolist()):
            os.posix_fadvise(self._file, offset, length, os.POSIX_FADV_WILLNEED)

    def update(self, value: Array, ids: Array | None = None) -> None:
        raise NotImplementedError(
            "a DiskBasedFeature cannot be updated; use its read_into_memory(), "
            "or TorchBasedFeature.from_file, which keeps changed rows in memory"
        )

    def size(self) -> torch.Size:
        return self._tensor.shape[1:]

    def count(self) -> int:
        return len(self._tensor)

    def metadata(self) -> dict[str, Any]:
        return self._metadata

    def read_into_memory(self) -> TorchBasedFeature:
        """A copy that no longer needs the file."""
        return TorchBasedFeature(self.read().clone(), self._metadata)


def _requests(offsets: Tensor, row_bytes: int) -> Tensor:
    """An offset and a length for each run of pages that these rows lie in, in the file's order."""
    first, last = offsets // mmap.PAGESIZE, (offsets + row_bytes - 1) // mmap.PAGESIZE
    steps = torch.arange(row_bytes // mmap.PAGESIZE + 2, device="cpu")
    pages = torch.unique(torch.minimum(first[:, None] + steps, last[:, None]))
    begins = (pages.diff(prepend=pages[:1]) != 1) | (pages % MAX_REQUEST_PAGES == 0)
    _, lengths = torch.unique_consecutive(begins.cumsum(0), return_counts=True)
    return torch.stack([pages[begins], lengths], dim=1) * mmap.PAGESIZE
