"""Numbers that stand for nodes."""

from __future__ import annotations

from typing import Any

import numpy as np


def narrowest(count: int) -> Any:
    """The NumPy type for ids below `count`."""
    return np.int32 if count < 2**31 else np.int64


def are_valid(ids: Any, count: int) -> Any:
    """For each number of an array, whether it is the id of one of `count` nodes."""
    valid = (ids >= 0) & (ids < count)
    return valid & (ids == np.floor(ids)) if ids.dtype.kind == "f" else valid


def why_invalid(number: float, count: int) -> str | None:
    if not float(number).is_integer():
        return "is not a whole number"
    if 0 <= number < count:
        return None
    return f"is not among the {count} nodes that metadata.yaml gives; ids count from 0"
