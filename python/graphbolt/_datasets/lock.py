"""Turns for processes that would do the same work."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import IO, Iterator

if sys.platform != "win32":
    import fcntl


@contextlib.contextmanager
def turn(path: Path) -> Iterator[bool]:
    """Wait for the lock on this file, which ends with its holder's process at the latest.

    Gives whether it is held. Some file systems have no locks, so work must be sound without one.
    """
    with path.open("ab") as file:
        yield _lock(file)


def _lock(file: IO[bytes]) -> bool:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
            return True
    return False
