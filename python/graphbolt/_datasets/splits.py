"""The items of a task's training, validation and test sets."""

from __future__ import annotations

import torch
from torch import Tensor

from graphbolt._datasets import array_file
from graphbolt._datasets.metadata import Columns, under_key
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._item_sets import FIELDS, OLD_NAMES, HeteroItemSet, Items, ItemSet
from graphbolt._schema import TypeName, by_type

NEGATIVES = ("negative_srcs", "negative_dsts")


def read(split: list[Columns], id_dtype: torch.dtype) -> Items | None:
    """The split's items, with int32 ids if they are saved so, or `id_dtype` asks and they fit."""
    if not split:
        return None
    sets = {columns.type: _item_set(columns, id_dtype) for columns in split}
    with under_key(split[0].key):
        return _joined(sets)


def all_nodes(graph: FusedCSCSamplingGraph) -> Items:
    counts, dtype = by_type(graph.num_nodes), graph.indices.dtype
    return _joined({name: ItemSet(torch.arange(n, dtype=dtype)) for name, n in counts.items()})


def _joined(sets: dict[TypeName, ItemSet]) -> Items:
    if None in sets:
        return sets[None]
    return HeteroItemSet({str(name): each for name, each in sets.items()})


def _item_set(described: Columns, id_dtype: torch.dtype) -> ItemSet:
    columns = {}
    for position, (given, file) in enumerate(zip(described.names, described.files)):
        values = array_file.read(file)
        with under_key(file.key):
            name = _name(given, position)
            if name in columns:
                raise ValueError(f"an earlier column already has the {name}")
            columns[name] = _ids(values, id_dtype) if name in ("seeds", *NEGATIVES) else values
    with under_key(described.key):
        items = ItemSet(tuple(columns.values()), tuple(columns))
        if columns.keys().isdisjoint(NEGATIVES):
            return items
        columns = _with_negatives_as_seeds(columns)
        return ItemSet(tuple(columns.values()), tuple(columns))


def _name(given: str | None, position: int) -> str:
    if given is None and position >= len(FIELDS):
        raise ValueError("it needs a name")
    return FIELDS[position] if given is None else OLD_NAMES.get(given, given)


def _ids(values: Tensor, dtype: torch.dtype) -> Tensor:
    if values.dtype == torch.bool:
        raise ValueError("it is a mask, not ids; save numpy.flatnonzero(mask)")
    if values.dtype == torch.int32:
        return values
    for each in (dtype, torch.int64):
        ids = values.to(each)
        if ids is values or bool((ids == values).all()):
            return ids
    raise ValueError("ids must be whole numbers")


def _with_negatives_as_seeds(columns: dict[str, Tensor]) -> dict[str, Tensor]:
    """The true pairs and then each one's false pairs, as `sample_uniform_negative` gives them."""
    others = dict(columns)
    true = others.pop("seeds")
    if true.shape[1:] != (2,):
        raise ValueError(f"negatives need seeds that are pairs, not of shape {list(true.shape)}")
    both_ends = [others.pop(name, true[:, end]) for end, name in enumerate(NEGATIVES)]
    src, dst = (each[:, None] if each.dim() == 1 else each for each in both_ends)
    ratios = {src.shape[1], dst.shape[1]} - {1}
    if max(src.dim(), dst.dim()) > 2 or len(ratios) > 1:
        raise ValueError("negatives must have a row for each pair, and all rows one length")
    ratio = max(ratios, default=1)
    false = torch.stack([each.expand(-1, ratio) for each in (src, dst)], dim=2)
    numbers = torch.arange(len(true))
    owners = torch.cat([numbers, numbers.repeat_interleave(ratio)])
    labels = torch.zeros(len(owners))
    labels[: len(true)] = 1
    if "labels" in others:
        others["pair_labels"] = others.pop("labels")
    seeds = torch.cat([true, false.flatten(0, 1)])
    repeated = {name: each[owners] for name, each in others.items()}
    return {"seeds": seeds, "labels": labels, "indexes": owners, **repeated}
