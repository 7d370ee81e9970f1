"""Choosing a part for each node, so that every part has its share of each class of nodes."""

from __future__ import annotations

import ctypes
import importlib
import math
from typing import Any

import torch
from torch import Tensor

from graphbolt import _ops
from graphbolt._safetensors import bytes_of
from graphbolt.distributed._part import Columns, columns_of

# A part may have this much more than its share of a class.
SLACK = 0.02
# Nodes move in steps, so that each step can follow the neighbours that the last one moved.
STEPS = 4


def random_cut(classes: Tensor, num_parts: int, seed: int) -> Tensor:
    """Shuffle each class, and deal its nodes to the parts in turn."""
    shuffled = torch.randperm(len(classes), generator=torch.Generator().manual_seed(seed))
    order = shuffled[torch.argsort(classes[shuffled], stable=True)]
    return torch.empty_like(order).scatter_(0, order, torch.arange(len(order)) % num_parts)


def metis_cut(
    indptr: Tensor, indices: Tensor, classes: Tensor, num_parts: int, objtype: str, seed: int
) -> Tensor:
    """Cut few edges.

    METIS can balance several classes at once, but pymetis passes it one weight for each node. So
    METIS balances the nodes, and then each class's surplus moves where it has most neighbours.
    """
    pymetis = _pymetis()
    starts, neighbours = _undirected(indptr, indices)
    # METIS writes complaints to the terminal about more parts than nodes.
    if len(neighbours) == 0 or len(classes) <= num_parts:
        return random_cut(classes, num_parts, seed)
    goal = pymetis.ObjType.CUT if objtype == "cut" else pymetis.ObjType.VOL
    options = pymetis.Options(seed=seed % 2**31, objtype=goal, ufactor=round(SLACK * 1000))
    adjacency = pymetis.CSRAdjacency(_buffer(starts), _buffer(neighbours))
    _, chosen = pymetis.part_graph(num_parts, adjacency, recursive=False, options=options)
    parts = torch.tensor(chosen, dtype=torch.int64)
    by_class = torch.argsort(classes, stable=True)
    for members in by_class.split_with_sizes(torch.bincount(classes).tolist()):
        _even_out(parts, members, num_parts, starts, neighbours)
    return parts


def _pymetis() -> Any:
    try:
        pymetis = importlib.import_module("pymetis")
    except ModuleNotFoundError as error:
        if error.name != "pymetis":
            raise
        pymetis = None
    if not hasattr(pymetis, "CSRAdjacency"):
        raise ImportError(
            'part_method="metis" needs pymetis 2025.2 or newer, and so Python 3.10: '
            'pip install "graphbolt[metis]", or give part_method="random"',
            name="pymetis",
        )
    return pymetis


def _buffer(ids: Tensor) -> memoryview:
    """int64 ids as pymetis reads them in place, with no need for NumPy."""
    return bytes_of(ids).cast("B").cast("l" if ctypes.sizeof(ctypes.c_long) == 8 else "q")


def _undirected(indptr: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The graph as METIS needs it: each edge once in both directions, and no loops."""
    count = len(indptr) - 1
    sources, destinations = indices.long(), _ops.expand_indptr(indptr, torch.int64)
    pairs = torch.minimum(sources, destinations) * count + torch.maximum(sources, destinations)
    pairs = torch.unique(pairs[sources != destinations])
    del sources, destinations
    pairs = torch.cat([pairs, pairs % count * count + pairs // count]).sort().values
    return torch.searchsorted(pairs, torch.arange(count + 1) * count), pairs.remainder_(count)


def _even_out(
    parts: Tensor, members: Tensor, num_parts: int, starts: Tensor, neighbours: Tensor
) -> None:
    """Move nodes of one class from the part with most to that with fewest, until all are near."""
    share = len(members) / num_parts
    least = min(math.floor(share), math.ceil(share * (1 - SLACK)))
    most = max(math.ceil(share), math.floor(share * (1 + SLACK)))
    while True:
        counts = torch.bincount(parts[members], minlength=num_parts).tolist()
        high, low = max(counts), min(counts)
        if high <= most and low >= least:
            return
        giver, taker = counts.index(high), counts.index(low)
        amount = min(max(high - most, least - low), high - least, most - low)
        candidates = members[parts[members] == giver]
        _move(parts, candidates, columns_of(starts, neighbours, candidates), amount, giver, taker)


def _move(
    parts: Tensor, candidates: Tensor, edges: Columns, amount: int, giver: int, taker: int
) -> None:
    """Move the candidates that add the fewest edges to the cut."""
    for step in range(STEPS):
        pull = (parts == taker).int() - (parts == giver).int()
        sums = torch.nn.functional.pad(_ops.gather(pull, edges.sources).cumsum(0), (1, 0))
        gains = sums[edges.indptr].diff().masked_fill(parts[candidates] == taker, -(2**62))
        best = torch.argsort(gains, descending=True, stable=True)
        parts[candidates[best[: len(range(step, amount, STEPS))]]] = taker
