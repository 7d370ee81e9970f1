"""Keys for the native generator, which has no state of its own."""

from __future__ import annotations

import hashlib
import itertools
import operator
import random
import secrets
import sys
import threading
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Iterator

import torch
from torch.utils.data import get_worker_info

_root = secrets.randbits(64)
_seeded = False
_calls = itertools.count()
_lent_keys: ContextVar[Iterator[int] | None] = ContextVar("lent_keys", default=None)


def seed(val: int) -> None:
    """Make all later sampling and shuffling repeatable, on any device and number of threads."""
    global _root, _calls, _seeded
    _root, _calls, _seeded = operator.index(val), itertools.count(), True


def derive(*numbers: int) -> int:
    """An int64 key that is unrelated to the key of any other numbers."""
    digest = hashlib.blake2b(repr(numbers).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def is_seeded() -> bool:
    return _seeded


@contextmanager
def drawing_from(key: int) -> Iterator[None]:
    """Make this thread's draws follow from `key` alone, whichever process it is in."""
    token = _lent_keys.set(derive(key, -1, call) for call in itertools.count())
    try:
        yield
    finally:
        _lent_keys.reset(token)


@contextmanager
def others_drawing_from(key: int) -> Iterator[None]:
    """The same for the global CPU generators of torch, Python and NumPy.

    Afterwards they go on as if nothing had been drawn. All threads share them, so one that loads
    batches in the background leaves them alone.
    """
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(derive(key, -3))
            restore.callback(random.setstate, random.getstate())
            random.seed(derive(key, -4))
            if numpy := sys.modules.get("numpy"):
                restore.callback(numpy.random.set_state, numpy.random.get_state(legacy=False))
                numpy.random.seed(derive(key, -5) % 2**32)
        yield


def next_key() -> int:
    if lent := _lent_keys.get():
        return next(lent)
    # Forked workers inherit one state, and would otherwise all draw the same samples.
    worker = get_worker_info()
    return derive(_root, next(_calls), worker.seed if worker else 0)
