"""A report on stderr of how many bytes are done."""

from __future__ import annotations

import sys
import time

# Seconds between reports. A terminal's line is rewritten; a log gets a new one each time.
TERMINAL_PAUSE, LOG_PAUSE = 0.2, 10


class Progress:
    def __init__(self, action: str, total: int | None) -> None:
        self._action, self._total = action, total
        self._done = 0
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._due = 0.0

    def __enter__(self) -> Progress:
        self._report()
        return self

    def __exit__(self, *_: object) -> None:
        self._report(last=True)

    def add(self, size: int) -> None:
        self._done += size
        if time.monotonic() >= self._due:
            self._report()

    def _report(self, last: bool = False) -> None:
        amount = f"{self._done / 1e6:.1f} MB"
        if self._total:
            amount += f" of {self._total / 1e6:.1f} MB ({100 * self._done // self._total}%)"
        end = "\r" if self._on_terminal and not last else "\n"
        print(f"{self._action}: {amount}", end=end, file=sys.stderr, flush=True)
        self._due = time.monotonic() + (TERMINAL_PAUSE if self._on_terminal else LOG_PAUSE)
