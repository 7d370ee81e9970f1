"""Typed values from a mapping of metadata.yaml, with each fault noted under its key."""

from __future__ import annotations

import contextlib
import datetime
import difflib
import numbers
import os
import reprlib
import warnings
from typing import Any, Mapping, Sequence

FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
MAX_COUNT = 2**53


class Section:
    """A mapping at `key`. A faulty value adds to `faults`, and a stand-in is returned for it."""

    def __init__(self, values: object, key: str, faults: list[str]) -> None:
        self.key = key
        self._faults = faults
        self._values: Mapping[Any, Any] = {}
        self._asked: set[str] = set()
        if isinstance(values, Mapping):
            self._values = values
        else:
            faults.append(f"{key}: must have keys, not be {reprlib.repr(values)}")
            self._faults = []  # That its keys are missing goes without saying.

    def fault(self, name: str, problem: str) -> None:
        self._faults.append(f"{self._key_of(name)}: {problem}")

    def has(self, name: str) -> bool:
        return self._get(name) is not None

    def text(self, name: str) -> str:
        value = self._get(name)
        if isinstance(value, os.PathLike):
            return str(value)
        if type(value) in (int, float, datetime.date) or (isinstance(value, str) and value):
            return str(value)
        self._refuse(name, "text (in quotes, if YAML takes it for something else)")
        return ""

    def optional_text(self, name: str) -> str | None:
        return self.text(name) if self.has(name) else None

    def choice(self, name: str, choices: Sequence[str]) -> str:
        for each in choices:
            if str(self._get(name)).strip().lower() == each.lower():
                return each
        self._refuse(name, " or ".join(choices))
        return choices[0]

    def count(self, name: str) -> int:
        value = self._get(name)
        if isinstance(value, (numbers.Real, str)) and not isinstance(value, bool):
            with contextlib.suppress(ValueError, OverflowError):
                number = float(value)
                if number.is_integer() and 0 <= number < MAX_COUNT:
                    return int(number)
        self._refuse(name, "a whole number, 0 or more")
        return 0

    def flag(self, name: str, default: bool) -> bool:
        spelling = str(self._get(name)).lower()
        if self.has(name) and spelling not in FLAGS:
            self._refuse(name, "true or false")
        return FLAGS.get(spelling, default)

    def section(self, name: str) -> Section:
        return Section(self._get(name), self._key_of(name), self._faults)

    def sections(self, name: str, required: bool = False) -> list[Section]:
        value = self._get(name)
        if isinstance(value, (list, tuple)) and value:
            key = self._key_of(name)
            return [Section(each, f"{key}[{at}]", self._faults) for at, each in enumerate(value)]
        if required or value:
            self._refuse(name, 'a list of one or more entries, each after a "- "')
        return []

    def others(self) -> dict[str, Any]:
        """The keys that nobody has asked for. One that looks like a slip gets a warning."""
        others = {name: each for name, each in self._values.items() if name not in self._asked}
        absent = sorted(self._asked - self._values.keys())
        for name in map(str, others):
            for meant in difflib.get_close_matches(name.lower(), absent, n=1, cutoff=0.75):
                message = f"metadata.yaml: {self._key_of(name)}: did you mean {meant!r}?"
                warnings.warn(message, stacklevel=2)
        return others

    def _get(self, name: str) -> Any:
        self._asked.add(name)
        return self._values.get(name)

    def _key_of(self, name: str) -> str:
        return f"{self.key}.{name}" if self.key else name

    def _refuse(self, name: str, wanted: str) -> None:
        if self.has(name):
            self.fault(name, f"must be {wanted}, not {reprlib.repr(self._get(name))}")
        else:
            self.fault(name, "is missing")
