"""Features of nodes and edges."""

from __future__ import annotations

import copy
from typing import Any, Iterator, Mapping, Tuple

import torch
from torch import Tensor

from graphbolt import _loading, _mapped, _ops, _pinning
from graphbolt._arrays import Array, as_ids, as_tensor, is_array, is_writable
from graphbolt._minibatch import Device
from graphbolt._schema import TypeName
from graphbolt._spare import SpareMemory

# (the domain, the type or None, the name). The domain is "node" or "edge"; a dataset may also have
# features of the "graph", which no pipeline reads.
Key = Tuple[str, TypeName, str]


class Feature:
    """A row for each node or edge. A class of your own needs only `read`."""

    # Whether all ranks must call `read` together.
    _collective = False

    def read(self, ids: Tensor | None = None) -> Tensor:
        """The rows `ids`, or all."""
        raise NotImplementedError(f"{type(self).__name__} must define read(ids)")

    def update(self, value: Tensor, ids: Tensor | None = None) -> None:
        """Overwrite the rows `ids`, or the whole feature."""
        raise NotImplementedError(f"{type(self).__name__} cannot be updated")

    def size(self) -> torch.Size:
        """The shape of one row."""
        return self.read(torch.zeros(1, dtype=torch.int64)).shape[1:]

    def count(self) -> int:
        """The number of rows."""
        raise NotImplementedError(f"{type(self).__name__} does not define count()")

    def metadata(self) -> dict[str, Any]:
        return {}

    def to(self, device: Device, non_blocking: bool = False) -> Feature:
        """This feature on a device. One that cannot move stays where it is."""
        return self

    def pin_memory_(self) -> Feature:
        return self

    def is_pinned(self) -> bool:
        return False


class TorchBasedFeature(Feature):
    """A feature in a tensor or a memory-mapped file."""

    def __init__(self, torch_feature: Array, metadata: Mapping[str, Any] | None = None) -> None:
        if not is_array(torch_feature) or len(torch_feature.shape) == 0:
            raise TypeError(
                "a feature is a tensor with a row for each node or edge; "
                "for a .npy file, use TorchBasedFeature.from_file"
            )
        self._tensor = as_tensor(torch_feature, "a feature")
        self._writable = is_writable(torch_feature)
        self._metadata = dict(metadata or {})
        self._spare = SpareMemory()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An older pickle has the tensor alone."""
        vars(self).update({"_writable": True, "_metadata": {}, "_spare": SpareMemory(), **state})

    @classmethod
    def from_file(cls, path: _mapped.StrPath) -> TorchBasedFeature:
        """Map a .npy file, which may be larger than memory. Updates never reach the file."""
        return cls(_mapped.map_npy(path))

    def __repr__(self) -> str:
        tensor = self._tensor
        return f"TorchBasedFeature({list(tensor.shape)}, {tensor.dtype}, {tensor.device})"

    def read(self, ids: Array | None = None) -> Tensor:
        """The rows `ids`, or all. They are on a GPU if the ids or the feature are."""
        return self._tensor if ids is None else _ops.gather(self._tensor, ids, spare=self._spare)

    def update(self, value: Array, ids: Array | None = None) -> None:
        """Overwrite the rows `ids`, or replace the whole feature."""
        rows = as_tensor(value, "the value")
        if ids is None:
            self._tensor, self._writable = rows, is_writable(value)
            return
        device = self._tensor.device
        places = as_ids(ids, "ids").to(device, torch.int64)
        if not self._writable:
            self._tensor, self._writable = self._tensor.clone(), True
        self._tensor.index_copy_(0, places, rows.to(device))

    def size(self) -> torch.Size:
        return self._tensor.shape[1:]

    def count(self) -> int:
        return len(self._tensor)

    def metadata(self) -> dict[str, Any]:
        return self._metadata

    def to(self, device: Device, non_blocking: bool = False) -> TorchBasedFeature:
        """This feature on a device, or a copy in page-locked host memory for "pinned"."""
        moved = copy.copy(self)
        if device == "pinned":
            _loading.require_cuda("Gathering from pinned memory")
            moved._tensor = _pinning.pinned_copy(self._tensor)
        else:
            moved._tensor = self._tensor.to(device, non_blocking=non_blocking)
        moved._writable = self._writable or moved._tensor is not self._tensor
        return moved

    def pin_memory_(self) -> TorchBasedFeature:
        """Keep the feature in host memory, where a GPU can gather rows from it.

        One that is on a GPU stays there.
        """
        _loading.require_cuda("Gathering from pinned memory")
        self._tensor = _pinning.pin_in_place(self._tensor)
        return self

    def is_pinned(self) -> bool:
        return self._tensor.is_pinned()


def ask(feature: Any, name: str, *arguments: Any) -> Any:
    """Call a method of `Feature` on one that need not inherit from it."""
    method = getattr(feature, name, None)
    return method(*arguments) if method else getattr(Feature, name)(feature, *arguments)


class BasicFeatureStore:
    """Features by keys such as `("node", None, "feat")` and `("node", "user", "age")`."""

    def __init__(self, features: Mapping[Key, Feature]) -> None:
        self._features: dict[Key, Feature] = {}
        for key, feature in features.items():
            self[key] = feature

    def __repr__(self) -> str:
        return f"BasicFeatureStore({self._features})"

    def __len__(self) -> int:
        return len(self._features)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.keys())

    def __contains__(self, key: Key) -> bool:
        return key in self._features

    def __getitem__(self, key: Key) -> Feature:
        if key not in self._features:
            raise KeyError(f"the store has no feature {key}, only {self.keys()}")
        return self._features[key]

    def __setitem__(self, key: Key, feature: Feature) -> None:
        sound = isinstance(key, tuple) and len(key) == 3 and key[0] in ("node", "edge", "graph")
        if not (sound and (key[1] is None or isinstance(key[1], str))):
            raise ValueError(f'a key is ("node" or "edge", a type or None, name), not {key!r}')
        if not callable(getattr(feature, "read", None)):
            raise TypeError(f"{key} is not a feature; wrap a tensor in TorchBasedFeature")
        self._features[key] = feature

    def keys(self) -> list[Key]:
        return list(self._features)

    def read(
        self, domain: str, type_name: TypeName, feature_name: str, ids: Array | None = None
    ) -> Tensor:
        return self[domain, type_name, feature_name].read(ids)

    def update(
        self,
        domain: str,
        type_name: TypeName,
        feature_name: str,
        value: Array,
        ids: Array | None = None,
    ) -> None:
        ask(self[domain, type_name, feature_name], "update", value, ids)

    def size(self, domain: str, type_name: TypeName, feature_name: str) -> torch.Size:
        return torch.Size(ask(self[domain, type_name, feature_name], "size"))

    def count(self, domain: str, type_name: TypeName, feature_name: str) -> int:
        return int(ask(self[domain, type_name, feature_name], "count"))

    def metadata(self, domain: str, type_name: TypeName, feature_name: str) -> dict[str, Any]:
        return dict(ask(self[domain, type_name, feature_name], "metadata"))

    def to(self, device: Device, non_blocking: bool = False) -> BasicFeatureStore:
        # A user's own `to` need not know the second argument.
        arguments = (device, True) if non_blocking else (device,)
        moved = {key: ask(feature, "to", *arguments) for key, feature in self._features.items()}
        return type(self)(moved)

    def pin_memory_(self) -> BasicFeatureStore:
        for feature in self._features.values():
            ask(feature, "pin_memory_")
        return self
