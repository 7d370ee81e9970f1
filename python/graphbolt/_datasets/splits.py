"""The items of a task's training, validation and test sets."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor

from graphbolt._datasets import array_file, node_ids
from graphbolt._datasets.metadata import Columns, under_key
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._item_sets import FIELDS, OLD_NAMES, HeteroItemSet, Items, ItemSet
from graphbolt._schema import TypeName, by_type, ends

NEGATIVES = ("negative_srcs", "negative_dsts")


def read(split: list[Columns], id_dtype: torch.dtype, counts: dict[TypeName, int]) -> Items | None:
    """The split's items, with int32 ids if they are saved so, or `id_dtype` asks and they fit."""
    if not split:
        return None
    sets = {columns.type: _item_set(columns, id_dtype, counts) for columns in split}
    with under_key(split[0].key):
        return _joined(sets)


def all_nodes(graph: FusedCSCSamplingGraph) -> Items:
    counts, dtype = by_type(graph.num_nodes), graph.indices.dtype
    return _joined({name: ItemSet(torch.arange(n, dtype=dtype)) for name, n in counts.items()})


def _joined(sets: dict[TypeName, ItemSet]) -> Items:
    if None in sets:
        return sets[None]
    return HeteroItemSet({str(name): each for name, each in sets.items()})


def _item_set(described: Columns, id_dtype: torch.dtype, counts: dict[TypeName, int]) -> ItemSet:
    columns = {}
    for position, (given, file) in enumerate(zip(described.names, described.files)):
        values = array_file.read(file)
        with under_key(file.key):
            name = _name(given, position)
            if name in columns:
                raise ValueError(f"an earlier column already has the {name}")
            if name == "seeds" and values.shape[1:] == (1,):
                values = values[:, 0]
            if name in ("seeds", *NEGATIVES):
                values = _ids(values, id_dtype)
                for node_type, ids in _by_node_type(name, values, described.type):
                    _check_range(ids, counts.get(node_type), file.path)
            columns[name] = values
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


def _by_node_type(name: str, ids: Tensor, of_type: TypeName) -> list[tuple[TypeName, Tensor]]:
    """The parts of a column of ids, each with the type of its nodes."""
    if of_type is None or of_type.count(":") != 2:
        return [(of_type, ids)]
    if name in NEGATIVES:
        return [(ends(of_type)[NEGATIVES.index(name)], ids)]
    return list(zip(ends(of_type), ids.T)) if ids.shape[1:] == (2,) else []


def _check_range(ids: Tensor, count: int | None, path: Path) -> None:
    """A type that the graph lacks has no count, and is left for the sampler to refuse."""
    if count is None or not ids.numel():
        return
    for extreme in map(int, ids.aminmax()):
        if problem := node_ids.why_invalid(extreme, count):
            raise ValueError(f"{path}: {extreme} {problem}")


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
