"""The items to train on."""

from __future__ import annotations

import numbers
from typing import Any, Iterator, Mapping, Sequence, Union

import torch
from torch import Tensor

from graphbolt import _ops
from graphbolt._arrays import Array, as_tensor, is_array
from graphbolt._minibatch import MiniBatch
from graphbolt._schema import by_type, ranges

FIELDS = ("seeds", "labels", "indexes")
# DGL 2.1's names for seeds that are nodes, and pairs.
OLD_NAMES = {"seed_nodes": "seeds", "node_pairs": "seeds"}


class ItemSet:
    """Seeds, which are nodes or pairs, and other columns. A number `n` stands for the nodes 0..n-1.

    Each column becomes the batch's field of its name.
    """

    def __init__(
        self, items: int | Array | Sequence[Array], names: str | Sequence[str] | None = None
    ) -> None:
        items = torch.arange(int(items)) if isinstance(items, numbers.Integral) else items
        columns = tuple(items) if isinstance(items, (tuple, list)) else (items,)
        if not all(is_array(each) and len(each.shape) > 0 for each in columns):
            raise TypeError("items are a number, a tensor, or a tuple of tensors")
        # DGL's examples read this, private though it is.
        self._items = tuple(as_tensor(each, "an item") for each in columns)
        lengths = [len(each) for each in self._items]
        if len(set(lengths)) != 1:
            raise ValueError(f"the tensors of an ItemSet must have one length, not {lengths}")
        given = [names] if isinstance(names, str) else names or FIELDS[: len(lengths)]
        self.names = tuple(OLD_NAMES.get(name, name) for name in given)
        if not len(set(self.names)) == len(self.names) == len(lengths) or "seeds" not in self.names:
            raise ValueError(
                f'names are one for each tensor, and one of them is "seeds"; '
                f"got {self.names} for {len(lengths)}"
            )
        for name in self.names:
            if name not in FIELDS and hasattr(MiniBatch, name):
                raise ValueError(f"a batch has its own {name!r}; give the column another name")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle has another name for the items."""
        vars(self).update({"_items": state.pop("_columns", None), **state})

    def __repr__(self) -> str:
        return f"ItemSet({len(self)} items, names={self.names})"

    def __len__(self) -> int:
        return len(self._items[0])

    def __getitem__(self, index: int | slice | Tensor) -> Tensor | tuple[Tensor, ...]:
        values = tuple(column[index] for column in self._items)
        return values if len(values) > 1 else values[0]

    def __iter__(self) -> Iterator[Tensor | tuple[Tensor, ...]]:
        return map(self.__getitem__, range(len(self)))

    def _rows(self, positions: Tensor) -> dict[str, Tensor]:
        return {name: _ops.gather(each, positions) for name, each in zip(self.names, self._items)}

    def _take(self, positions: Tensor) -> MiniBatch:
        return _batch_of(self._rows(positions))


class HeteroItemSet:
    """An ItemSet for each of some node types, or of some edge types. A batch may mix them."""

    def __init__(self, itemsets: Mapping[str, ItemSet]) -> None:
        self._sets: dict[Any, ItemSet] = by_type(itemsets)
        sets = list(self._sets.values())
        if None in self._sets or not sets or not all(isinstance(each, ItemSet) for each in sets):
            raise TypeError('items with types are a dict such as {"user": gb.ItemSet(…)}')
        self.names = sets[0].names
        if any(set(each.names) != set(self.names) for each in sets):
            raise ValueError(f"all types need the same names, not {[each.names for each in sets]}")
        self._places = ranges({name: len(each) for name, each in self._sets.items()})

    def __repr__(self) -> str:
        return f"HeteroItemSet({self._sets})"

    def __len__(self) -> int:
        return sum(map(len, self._sets.values()))

    def __getitem__(self, index: int | slice | Tensor) -> dict[Any, Any]:
        """By type, the items at these places when one type follows another."""
        if isinstance(index, (int, numbers.Integral)):
            place = range(len(self))[index]
            name, places = next(each for each in self._places.items() if place in each[1])
            return {name: self._sets[name][place - places.start]}
        own = self._own_positions(torch.arange(len(self))[index])
        return {name: self._sets[name][positions] for name, positions in own.items()}

    def __iter__(self) -> Iterator[dict[Any, Any]]:
        return map(self.__getitem__, range(len(self)))

    def _own_positions(self, positions: Tensor) -> dict[Any, Tensor]:
        """For each type that has some of these items, their positions in its own set."""
        own = {
            name: positions[(positions >= places.start) & (positions < places.stop)] - places.start
            for name, places in self._places.items()
        }
        return {name: each for name, each in own.items() if len(each)} or own

    def _take(self, positions: Tensor) -> MiniBatch:
        own = self._own_positions(positions)
        rows = {of_type: self._sets[of_type]._rows(each) for of_type, each in own.items()}
        return _batch_of({name: {key: rows[key][name] for key in rows} for name in self.names})


# DGL 2.1's name.
ItemSetDict = HeteroItemSet
Items = Union[ItemSet, HeteroItemSet]


def _batch_of(columns: Mapping[str, Any]) -> MiniBatch:
    batch = MiniBatch(columns["seeds"])
    vars(batch).update(columns)
    return batch
