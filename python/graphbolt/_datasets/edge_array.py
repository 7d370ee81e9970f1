"""An edge list in a .npy file."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

import numpy as np

from graphbolt._datasets import array_file, node_ids


def read(path: Path, counts: Sequence[int]) -> list[Any]:
    """The sources and destinations, which are among `counts` nodes. 2 x 2 is read as rows."""
    edges = array_file.map_numpy(path)
    if edges.ndim != 2 or 2 not in edges.shape or edges.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} must have ids in the shape (2, N) or (N, 2), "
            f"not {edges.dtype} in the shape {edges.shape}"
        )
    if edges.dtype.kind == "f" and max(counts) > 2 ** (np.finfo(edges.dtype).nmant + 1):
        raise ValueError(f"{path} holds {edges.dtype}, which rounds large ids; save integers")
    both_ends = edges if len(edges) == 2 else edges.T
    for ids, count in zip(both_ends, counts):
        valid = node_ids.are_valid(ids, count)
        if not valid.all():
            edge = int(valid.argmin())
            problem = node_ids.why_invalid(ids[edge], count)
            raise ValueError(f"{path}: edge {edge}: {ids[edge]} {problem}")
    return [np.array(ids, node_ids.narrowest(max(counts))) for ids in both_ends]
