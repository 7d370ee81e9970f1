"""Files of named arrays, laid out as safetensors: a JSON header, then the raw arrays."""

from __future__ import annotations

import ctypes
import json
import os
import secrets
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Iterator, Mapping, Sequence

import torch
from torch import Tensor

from graphbolt import _mapped
from graphbolt._mapped import StrPath

MAX_HEADER = 1 << 20
TYPES = {
    "BOOL": torch.bool,
    "U8": torch.uint8,
    "I8": torch.int8,
    "I16": torch.int16,
    "I32": torch.int32,
    "I64": torch.int64,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F32": torch.float32,
    "F64": torch.float64,
}


@dataclass(frozen=True)
class Format:
    """A kind of file, which says its version under `key`."""

    key: str
    versions: Sequence[str]  # those that this release reads, the newest last
    writer: str

    def check(self, metadata: Mapping[str, Any]) -> None:
        version = metadata.get(self.key)
        if version is None:
            raise ValueError(f"it was not written by {self.writer}")
        if version not in self.versions:
            raise ValueError(
                f"it has format {version}, and this graphbolt reads up to {self.versions[-1]}; "
                "upgrade graphbolt"
            )


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once it is whole."""
    partial = Path(f"{path}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def loading(path: StrPath) -> Iterator[None]:
    """Turns whatever a damaged file causes into a ValueError that names it."""
    path = os.fspath(path)
    try:
        yield
    except (KeyError, AttributeError, TypeError, RuntimeError) as error:
        raise ValueError(f"cannot load {path}: its header is damaged ({error!r})") from None
    except (ValueError, IndexError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def bytes_of(array: Tensor) -> memoryview:
    """The array's elements in order, with no copy where they already lie so."""
    plain = array.cpu().contiguous()
    memory: Any = (ctypes.c_char * plain.nbytes).from_address(plain.data_ptr())
    memory.owner = plain
    return memoryview(memory)


def write(path: StrPath, metadata: Mapping[str, str], arrays: Mapping[str, Tensor]) -> None:
    """A file at `path` is replaced whole or not at all."""
    # The widest type comes first, so that every array is aligned with no gaps.
    arrays = dict(sorted(arrays.items(), key=lambda item: -item[1].element_size()))
    header = _header(metadata, arrays)
    with replacing(path) as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for array in arrays.values():
            file.write(bytes_of(array))


def _header(metadata: Mapping[str, str], arrays: Mapping[str, Tensor]) -> bytes:
    type_names = {dtype: name for name, dtype in TYPES.items()}
    header: dict[str, Any] = {"__metadata__": metadata}
    offset = 0
    for name, array in arrays.items():
        if array.dtype not in type_names:
            raise TypeError(f"cannot save {name}: a graph file holds no {array.dtype}")
        header[name] = {
            "dtype": type_names[array.dtype],
            "shape": list(array.shape),
            "data_offsets": [offset, offset + array.nbytes],
        }
        offset += array.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > MAX_HEADER:
        raise ValueError(f"cannot save so many attributes: the header is over {MAX_HEADER} bytes")
    return text


def read(path: StrPath, kind: Format) -> tuple[dict[str, str], dict[str, Tensor]]:
    """The metadata, and the arrays, which are mapped. Call it under `loading`."""
    data = _mapped.map_file(path)
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length]) if length <= MAX_HEADER and data[8:9] == b"{" else {}
    metadata = header.pop("__metadata__", {})
    kind.check(metadata)
    arrays, offset = {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        array = _mapped.view(data, 8 + length + offset, TYPES[entry["dtype"]], entry["shape"])
        if entry["data_offsets"] != [offset, offset + array.nbytes]:
            raise ValueError(f"its header is damaged (the offsets of {name!r} do not fit)")
        arrays[name], offset = array, offset + array.nbytes
    return metadata, arrays
