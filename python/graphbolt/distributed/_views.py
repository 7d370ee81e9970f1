"""A DistGraph's features by name: `graph.ndata` and `graph.nodes["user"].data`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Iterator, MutableMapping, NamedTuple

from graphbolt._features import BasicFeatureStore
from graphbolt.distributed._book import PartitionPolicy
from graphbolt.distributed._tensor import DistTensor


class DataView(MutableMapping[str, DistTensor]):
    """The features of one type of node or edge."""

    def __init__(self, store: BasicFeatureStore, policy: PartitionPolicy) -> None:
        self._features: dict[Any, Any] = store._features
        self._policy = policy

    def __repr__(self) -> str:
        return repr(dict(self))

    def __iter__(self) -> Iterator[str]:
        return iter([key[2] for key in self._features if key[:2] == self._policy._key])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> DistTensor:
        tensor: DistTensor = self._features[self._key_of(name)]
        return tensor

    def __delitem__(self, name: str) -> None:
        del self._features[self._key_of(name)]

    def __setitem__(self, name: str, tensor: DistTensor) -> None:
        if not isinstance(tensor, DistTensor):
            raise TypeError(f"a DistGraph's features are DistTensors, not {type(tensor).__name__}")
        if tensor._owners != self._policy._owners:
            raise ValueError(
                f"the rows of {tensor} do not lie with the {self._policy._noun}; "
                f"make it with {self._policy.get_size()} rows and their part_policy"
            )
        self._features[(*self._policy._key, name)] = tensor

    def _key_of(self, name: str) -> tuple[Any, ...]:
        key = (*self._policy._key, name)
        if key not in self._features:
            raise KeyError(f"the {self._policy._noun} have no feature {name!r}, only {list(self)}")
        return key


class OfType(NamedTuple):
    data: DataView


@dataclass(frozen=True)
class TypesView:
    store: BasicFeatureStore
    policy_of: Callable[[Any], PartitionPolicy]

    def __getitem__(self, of_type: Any) -> OfType:
        return OfType(DataView(self.store, self.policy_of(of_type)))
