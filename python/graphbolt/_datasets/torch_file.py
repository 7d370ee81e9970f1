"""Files from `torch.save`, mapped. `torch.load` can run their code, before 2.6 in any mode."""

from __future__ import annotations

import contextlib
import struct
import zipfile
from pathlib import Path
from typing import Any, Iterator

import torch
from torch import Tensor

from graphbolt import _mapped
from graphbolt._datasets import pickles

MAX_PICKLE = 1 << 20
MAX_EXPANDED = 1 << 30  # bytes; a tiny file can stand for a tensor of any size
# The start of a zip member, which ends with the lengths of the name and extra field that follow.
LOCAL_HEADER = struct.Struct("<26xHH")
STORAGES = {
    "torch.BoolStorage": torch.bool,
    "torch.ByteStorage": torch.uint8,
    "torch.CharStorage": torch.int8,
    "torch.ShortStorage": torch.int16,
    "torch.IntStorage": torch.int32,
    "torch.LongStorage": torch.int64,
    "torch.HalfStorage": torch.float16,
    "torch.BFloat16Storage": torch.bfloat16,
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
}


class TorchFile:
    """A zip with a pickle, which is `contents`, and a member for each tensor's storage."""

    def __init__(self, path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            self._members = {each.filename.partition("/")[2]: each for each in archive.infolist()}
        self._data = _mapped.map_file(path)
        if "byteorder" in self._members and self._read("byteorder") != b"little":
            raise ValueError("it was saved on a big-endian machine")
        self.contents = pickles.read(self._read("data.pkl"))

    def tensor(self, saved: Any) -> Tensor:
        """The tensor that a part of `contents` stands for."""
        name = saved.name if isinstance(saved, pickles.Call) else type(saved).__name__
        if name == "torch._utils._rebuild_parameter":
            return self.tensor(saved.arguments[0])
        if name != "torch._utils._rebuild_tensor_v2":
            raise ValueError(f"it holds a {name[:100]}, not a plain tensor")
        (_, kind, key, *_), offset, shape, strides, _, _, *flags = saved.arguments
        if not isinstance(kind, str) or kind not in STORAGES or any(flags):
            raise ValueError("its tensor is not of plain integers or floats")
        start, size = self._place("data/" + key)
        dtype = STORAGES[kind]
        storage = _mapped.view(self._data, start, dtype, [size // dtype.itemsize])
        tensor = storage.as_strided(shape, strides, offset)
        if tensor.numel() <= len(storage) and 0 not in strides:
            return tensor
        if tensor.numel() * dtype.itemsize > max(size, MAX_EXPANDED):
            raise ValueError(
                f"its tensor expands to over {MAX_EXPANDED} bytes; save tensor.contiguous()"
            )
        return tensor.contiguous()

    def _read(self, name: str) -> bytes:
        start, size = self._place(name)
        if size > MAX_PICKLE:
            raise ValueError(f"it holds more than tensors: {name} is over {MAX_PICKLE} bytes")
        return self._data[start : start + size]

    def _place(self, name: str) -> tuple[int, int]:
        member = self._members[name]
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError("it was compressed after torch.save")
        lengths = LOCAL_HEADER.unpack_from(self._data, member.header_offset)
        return member.header_offset + LOCAL_HEADER.size + sum(lengths), member.file_size


@contextlib.contextmanager
def opened(path: Path) -> Iterator[TorchFile]:
    """The file, with whatever goes wrong in taking it apart told as its fault."""
    try:
        yield TorchFile(path)
    except (zipfile.BadZipFile, NotImplementedError):
        raise ValueError(
            f"cannot read {path}: it is cut short, or not from torch.save of torch 1.6 or later"
        ) from None
    except (LookupError, AttributeError, TypeError, RuntimeError, struct.error) as error:
        raise ValueError(f"cannot read {path}: it is damaged ({type(error).__name__})") from None
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
