"""Saved graphs. The file is laid out as safetensors: a JSON header, then raw arrays."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import secrets
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from graphbolt import _mapped
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._mapped import StrPath

# A graph is saved in the first format that can hold it, so that older releases can read it.
PLAIN_FORMAT, TYPED_FORMAT = "1", "2"
MAX_HEADER = 1 << 20
OF_EDGES, OF_NODES = "edge_attributes.", "node_attributes."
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


def save_graph(graph: FusedCSCSamplingGraph, path: StrPath) -> None:
    """Write the graph and its attributes. A file at `path` is replaced whole or not at all."""
    if not isinstance(graph, FusedCSCSamplingGraph):
        raise TypeError(f"the graph comes first and then the path, not a {type(graph).__name__}")
    named = {"csc_indptr": graph.csc_indptr, "indices": graph.indices}
    named.update({OF_EDGES + name: each for name, each in graph.edge_attributes.items()})
    named.update({OF_NODES + name: each for name, each in graph.node_attributes.items()})
    metadata = {"graphbolt.graph": TYPED_FORMAT if graph.node_attributes else PLAIN_FORMAT}
    if graph.type_per_edge is not None and graph.node_type_offset is not None:
        named.update(type_per_edge=graph.type_per_edge, node_type_offset=graph.node_type_offset)
        metadata = {
            "graphbolt.graph": TYPED_FORMAT,
            "node_type_to_id": json.dumps(graph.node_type_to_id),
            "edge_type_to_id": json.dumps(graph.edge_type_to_id),
        }
    # The widest type comes first, so that every array is aligned with no gaps.
    arrays = dict(sorted(named.items(), key=lambda item: -item[1].element_size()))
    header = _header(metadata, arrays)
    partial = Path(f"{path}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(len(header).to_bytes(8, "little") + header)
            for array in arrays.values():
                plain = array.cpu().contiguous()
                file.write((ctypes.c_char * plain.nbytes).from_address(plain.data_ptr()))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load_graph(path: StrPath) -> FusedCSCSamplingGraph:
    """Map a saved graph into memory, and check it. All processes that load it share one copy."""
    path = os.fspath(path)
    try:
        return _graph(*_contents(_mapped.map_file(path)))
    except (KeyError, AttributeError, TypeError, RuntimeError) as error:
        raise ValueError(f"cannot load {path}: its header is damaged ({error!r})") from None
    except (ValueError, IndexError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _graph(metadata: dict[str, str], arrays: dict[str, Tensor]) -> FusedCSCSamplingGraph:
    def attributes(prefix: str) -> dict[str, Tensor]:
        return {key[len(prefix) :]: arrays[key] for key in arrays if key.startswith(prefix)}

    more: dict[str, Any] = {}
    if metadata["graphbolt.graph"] == TYPED_FORMAT:
        more = {name: arrays.get(name) for name in ("node_type_offset", "type_per_edge")}
        for name in ("node_type_to_id", "edge_type_to_id"):
            more[name] = json.loads(metadata.get(name, "null"))
        more["node_attributes"] = attributes(OF_NODES)
    indptr, indices = arrays["csc_indptr"], arrays["indices"]
    return FusedCSCSamplingGraph(indptr, indices, attributes(OF_EDGES), **more)


def _header(metadata: dict[str, str], arrays: dict[str, Tensor]) -> bytes:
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


def _contents(data: mmap.mmap) -> tuple[dict[str, str], dict[str, Tensor]]:
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length]) if length <= MAX_HEADER and data[8:9] == b"{" else {}
    metadata = header.pop("__metadata__", {})
    version = metadata.get("graphbolt.graph")
    if version is None:
        raise ValueError("it was not written by graphbolt.save_graph")
    if version not in (PLAIN_FORMAT, TYPED_FORMAT):
        raise ValueError(
            f"it has format {version}, and this graphbolt reads up to {TYPED_FORMAT}; "
            "upgrade graphbolt"
        )
    arrays, offset = {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        array = _mapped.view(data, 8 + length + offset, TYPES[entry["dtype"]], entry["shape"])
        if entry["data_offsets"] != [offset, offset + array.nbytes]:
            raise ValueError(f"its header is damaged (the offsets of {name!r} do not fit)")
        arrays[name], offset = array, offset + array.nbytes
    return metadata, arrays
