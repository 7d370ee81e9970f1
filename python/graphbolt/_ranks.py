"""Messages between the ranks of a job.

Every exchange starts with a header of one size, which names the call that the rank is in. So ranks
that are in different calls, or of which one has failed, all find that out before any data moves.
"""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import json
import math
import os
from datetime import timedelta
from typing import Any, Iterator, NamedTuple, NoReturn, Sequence

import torch
import torch.distributed
from torch import Tensor

from graphbolt._safetensors import bytes_of
from graphbolt._spare import SpareMemory

ARRAYS_IN_HEADER = 7
FAILED = -1  # in a header, in place of the call's digest
ERRORS = {each.__name__: each for each in (FileNotFoundError, IndexError, TypeError, ValueError)}


class Shares(NamedTuple):
    """Rows for each rank in turn, or from each."""

    rows: Tensor
    counts: Sequence[int]

    @classmethod
    def of(cls, each: Sequence[Tensor]) -> Shares:
        return cls(torch.cat(list(each)), [len(rows) for rows in each])

    def by_rank(self) -> tuple[Tensor, ...]:
        return self.rows.split_with_sizes(list(self.counts))


class Ranks:
    """All ranks, as one of them sees them. A `call` completes the sentence "rank 0 …"."""

    def __init__(self, timeout: timedelta) -> None:
        self.rank = torch.distributed.get_rank()
        self.size = torch.distributed.get_world_size()
        # The data is in host memory, so gloo carries it, whatever the model's gradients use.
        self._group: Any = torch.distributed.new_group(backend="gloo", timeout=timeout)
        self._timeout = timeout
        self._process = os.getpid()
        self._ended: str | None = None

    def exchange(
        self, call: str, *outgoing: Shares, spare: SpareMemory | None = None
    ) -> list[Shares]:
        """Send each rank its share of each array, and give what the ranks sent to this one."""
        layout = [(each.rows.dtype, each.rows.shape[1:]) for each in outgoing]
        digest = hashlib.sha256(repr((call, layout)).encode()).digest()
        code, incoming = int.from_bytes(digest[:7], "little"), []
        for first in range(0, max(len(outgoing), 1), ARRAYS_IN_HEADER):
            arrays = outgoing[first : first + ARRAYS_IN_HEADER]
            codes, counts = self._swap_headers(call, code, arrays)
            if set(codes) != {code}:
                _raise_for(self._swap_values(call, {"call": call}))
            incoming += self._swap(call, arrays, counts, spare)
        return incoming

    def meet(self, call: str) -> None:
        """Wait until all ranks are in this call."""
        self.exchange(call)

    def gather(self, call: str, value: Any) -> list[Any]:
        """Each rank's value, which must fit in JSON."""
        return [_decoded(each) for each in self.exchange(call, self._for_all(value))[0].by_rank()]

    @contextlib.contextmanager
    def telling_others(self) -> Iterator[None]:
        """An error in the block is raised on the other ranks too, by the exchange after it."""
        try:
            yield
        except Exception as error:
            with contextlib.suppress(RuntimeError):  # this rank's own error says more
                call = "reports an error"
                self._swap_headers(call, FAILED, ())
                self._swap_values(call, {"error": type(error).__name__, "message": str(error)})
            raise

    def close(self) -> None:
        self._ended, group, self._group = "this rank has left the job", self._group, None
        if self._process == os.getpid() and torch.distributed.is_initialized():
            with contextlib.suppress(ValueError, RuntimeError):  # the program destroyed it first
                torch.distributed.destroy_process_group(group)

    def _for_all(self, value: Any) -> Shares:
        text = torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)
        return Shares.of([text] * self.size)

    def _swap_values(self, call: str, value: Any) -> list[Any]:
        texts = [self._for_all(value)]
        _, counts = self._swap_headers(call, 0, texts)
        return [_decoded(each) for each in self._swap(call, texts, counts)[0].by_rank()]

    def _swap_headers(
        self, call: str, code: int, arrays: Sequence[Shares]
    ) -> tuple[list[int], list[list[int]]]:
        """Each rank's code, and for each array, how many rows each rank will send."""
        unused = [[0] * self.size] * (ARRAYS_IN_HEADER - len(arrays))
        fields = [[code] * self.size, *(each.counts for each in arrays), *unused]
        one_each = [1] * self.size
        headers = Shares(torch.tensor(fields, device="cpu").T, one_each)
        codes, *counts = self._swap(call, [headers], [one_each])[0].rows.T.tolist()
        return codes, counts

    def _swap(
        self,
        call: str,
        arrays: Sequence[Shares],
        counts: Sequence[Sequence[int]],
        spare: SpareMemory | None = None,
    ) -> list[Shares]:
        """Rank to rank, unlike `all_to_all`, whose errors do not say which rank is missing."""
        self._check_open()
        incoming, pending = [], []
        for tag, ((rows, sent), received) in enumerate(zip(arrays, counts)):
            shape = (sum(received), *rows.shape[1:])
            room = spare.empty(shape, rows.dtype) if spare else rows.new_empty(shape)
            incoming.append(Shares(room, received))
            sources, targets = Shares(rows.contiguous(), sent).by_rank(), incoming[-1].by_rank()
            for peer in range(self.size):
                if peer != self.rank:
                    with self._reaching(peer, call):
                        works = self._start(peer, tag, sources[peer], targets[peer])
                    pending += [(peer, work) for work in works]
            targets[self.rank].copy_(sources[self.rank])
        for peer, work in pending:
            with self._reaching(peer, call):
                work.wait()
        return incoming

    def _start(self, peer: int, tag: int, source: Tensor, target: Tensor) -> list[Any]:
        steps = ((torch.distributed.irecv, target), (torch.distributed.isend, source))
        return [step(rows, peer, self._group, tag) for step, rows in steps if rows.numel()]

    def _check_open(self) -> None:
        if self._process != os.getpid():
            raise RuntimeError("a worker process cannot reach the other ranks; use num_workers=0")
        if self._ended:
            raise RuntimeError(self._ended)

    @contextlib.contextmanager
    def _reaching(self, peer: int, call: str) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self._ended = (
                f"rank {self.rank} {call}, but has lost rank {peer}: that rank has ended, or did "
                f"not make the same call within {self._timeout.total_seconds():g} seconds. See its "
                "output; if it was only slow, give initialize a longer timeout"
            )
            raise RuntimeError(self._ended) from error


def _decoded(text: Tensor) -> Any:
    return json.loads(bytes(bytes_of(text)))


def _raise_for(reports: Sequence[dict[str, str]]) -> NoReturn:
    ranks_by_call: dict[str, list[int]] = {}
    for rank, report in enumerate(reports):
        if "error" in report:
            error = ERRORS.get(report["error"], RuntimeError)
            raise error(f"on rank {rank}: {report['message'] or report['error']}")
        ranks_by_call.setdefault(report["call"], []).append(rank)
    doings = "; ".join(f"rank {ranks[0]} {call}" for call, ranks in ranks_by_call.items())
    raise RuntimeError(f"all ranks must make the same calls in the same order, but {doings}")


_current: Ranks | None = None


def initialize(ip_config: object = None, *, backend: str = "gloo", timeout: float = 600) -> None:
    """Join the other ranks that torchrun started. Without torchrun, this process is the only one.

    `backend` is that of torch's default process group, which is made unless there is one. A rank
    waits at most `timeout` seconds for another. `ip_config` is for DGL's programs, and is not read.
    """
    global _current
    if not 0 < timeout < math.inf:
        raise ValueError(f"timeout must be a number of seconds above 0, not {timeout}")
    limit = timedelta(seconds=timeout)
    if not torch.distributed.is_initialized():
        alone: dict[str, Any] = {}
        if "RANK" not in os.environ:
            store = torch.distributed.HashStore()  # type: ignore[attr-defined]
            alone = {"store": store, "rank": 0, "world_size": 1}
        torch.distributed.init_process_group(backend, timeout=limit, **alone)
    if _current:
        _current.close()
    _current = Ranks(limit)
    atexit.register(_current.close)


def has_others() -> bool:
    """Whether this process has joined other ranks by `initialize`, and has not left them."""
    if _current is None or not torch.distributed.is_initialized():
        return False
    return _current.size > 1 and _current._process == os.getpid()


def get_rank() -> int:
    """This rank's number, from 0."""
    return current().rank


def current() -> Ranks:
    if _current is None:
        raise RuntimeError("call graphbolt.distributed.initialize() first, on every rank")
    return _current
