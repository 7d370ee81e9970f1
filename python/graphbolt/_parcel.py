"""A batch on its way from a worker to the main process.

torch sends each tensor as a file of its own, which stays open for as long as the tensor lives. A
parcel is one file, and is closed once it has been unpacked, so any number of batches can be kept.
"""

from __future__ import annotations

import io
import pickle
from dataclasses import dataclass
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class Parcel:
    pickled: bytes  # the batch, with a number in place of each plain tensor
    layouts: list[tuple[torch.dtype, torch.Size]]
    data: Tensor  # their bytes, one after another

    @classmethod
    def of(cls, batch: Any) -> Parcel:
        file = io.BytesIO()
        packer = _Packer(file)
        packer.dump(batch)
        tensors = [tensor for _, tensor in packer.tensors.values()]
        parts = [_bytes_of(tensor.resolve_conj().resolve_neg().contiguous()) for tensor in tensors]
        data = torch.cat(parts) if parts else torch.zeros(0, dtype=torch.uint8)
        return cls(file.getvalue(), [(each.dtype, each.shape) for each in tensors], data)

    def unpack(self) -> Any:
        tensors = [torch.empty(shape, dtype=dtype, device="cpu") for dtype, shape in self.layouts]
        for tensor, part in zip(tensors, torch.split(self.data, [each.nbytes for each in tensors])):
            _bytes_of(tensor).copy_(part)
        return _Unpacker(io.BytesIO(self.pickled), tensors).load()


def _bytes_of(tensor: Tensor) -> Tensor:
    # A tensor of one element or none may have any stride, which a view of its bytes refuses.
    return tensor.as_strided((tensor.numel(),), (1,)).view(torch.uint8)


def _is_plain(value: Any) -> bool:
    if type(value) is not Tensor or not value.is_cpu or value.layout != torch.strided:
        return False
    if value.is_shared():  # type: ignore[no-untyped-call]
        return False  # torch sends that without a copy
    return not (value.requires_grad or value.is_quantized or value.is_nested or vars(value))


class _Packer(ForkingPickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # By id, so that a tensor that is in the batch twice is one tensor afterwards too.
        self.tensors: dict[int, tuple[int, Tensor]] = {}

    def persistent_id(self, value: Any) -> int | None:
        if not _is_plain(value):
            return None
        return self.tensors.setdefault(id(value), (len(self.tensors), value))[0]


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, tensors: list[Tensor]) -> None:
        super().__init__(file)
        self._tensors = tensors

    def persistent_load(self, number: int) -> Tensor:
        return self._tensors[number]
