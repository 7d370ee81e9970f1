"""The folder of a partitioned graph: NAME.json, and a file for each part."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Mapping

import torch
from torch import Tensor

from graphbolt import _safetensors
from graphbolt._mapped import StrPath
from graphbolt._schema import Schema, TypeName
from graphbolt.distributed._book import GraphPartitionBook, dgl_name
from graphbolt.distributed._part import Part
from graphbolt.distributed._routing import Owners

VERSION = "1"
WRITER = "graphbolt.distributed.partition_graph"
CONFIG = _safetensors.Format("graphbolt.partition", (VERSION,), WRITER)
PART = _safetensors.Format("graphbolt.part", (VERSION,), WRITER)
ID_TYPES = {"int32": torch.int32, "int64": torch.int64}


def check_name(graph_name: str) -> None:
    if not isinstance(graph_name, str) or not re.fullmatch(r"[^/\\\0]+", graph_name):
        raise ValueError(f"the graph's name must be a file's name, not {graph_name!r}")


def _part_file(graph_name: str, part_id: int, digest: str) -> str:
    """Its name follows from what it holds, so no part takes the place of a different one."""
    return f"{graph_name}.part{part_id}.{digest[:16]}.safetensors"


def _part_files(folder: Path, graph_name: str, part_id: int | None = None) -> list[Path]:
    """The files of one part or of all, from whichever partitioning."""
    number = r"\d+" if part_id is None else part_id
    pattern = rf"{re.escape(graph_name)}\.part{number}\.[0-9a-f]{{16}}\.safetensors"
    return [file for file in folder.iterdir() if re.fullmatch(pattern, file.name)]


def write(
    folder: Path, graph_name: str, schema: Schema, parts: Iterable[Part], about: Mapping[str, Any]
) -> None:
    """Write one part at a time. What the folder holds stays as it is until all are written."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(".partial", f"{graph_name}.", folder) as name:
            staged = Path(name)
            _stage(staged, graph_name, schema, parts, about)
            _move_in(staged, folder, graph_name)
    except BaseException:
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def _stage(
    staged: Path, graph_name: str, schema: Schema, parts: Iterable[Part], about: Mapping[str, Any]
) -> None:
    counts: dict[tuple[str, TypeName], list[int]] = {}
    digests: list[str] = []
    numbering = hashlib.sha256()
    for part_id, part in enumerate(parts):
        arrays = part._arrays(schema)
        digests.append(_digest(arrays))
        path = staged / _part_file(graph_name, part_id, digests[-1])
        _safetensors.write(path, {PART.key: VERSION, "digest": digests[-1]}, arrays)
        old_ids = {name: arrays[name] for name in arrays if name.startswith("original_")}
        numbering.update(_digest(old_ids).encode())
        for key, ids in part._original_ids.items():
            counts.setdefault(key, []).append(len(ids))
        del part, arrays  # before the next is made
    config = {CONFIG.key: VERSION, "graph_name": graph_name, "num_parts": len(digests), **about}
    for domain, types in (("node", schema.nodes), ("edge", schema.edges)):
        config[f"{domain}s"] = [{"type": name, "counts": counts[domain, name]} for name in types]
    config.update(numbering=numbering.hexdigest(), digests=digests)
    with _safetensors.replacing(staged / f"{graph_name}.json") as file:
        file.write(json.dumps(config, indent=2).encode() + b"\n")


def _move_in(staged: Path, folder: Path, graph_name: str) -> None:
    """The new parts join the old, so whichever json the folder has, it has those parts too."""
    names = [file.name for file in _part_files(staged, graph_name)]
    for name in (*names, f"{graph_name}.json"):
        (staged / name).replace(folder / name)
    for file in _part_files(folder, graph_name):
        if file.name not in names:
            file.unlink(missing_ok=True)


def _digest(arrays: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {list(array.shape)}".encode())
        digest.update(_safetensors.bytes_of(array))
    return digest.hexdigest()


@dataclass(frozen=True)
class Config:
    """What NAME.json says."""

    path: Path
    graph_name: str
    idtype: torch.dtype
    nodes: Mapping[TypeName, Owners]
    edges: Mapping[TypeName, Owners]
    numbering: str  # a digest of all old ids
    digests: list[str]  # of each part's arrays

    @classmethod
    def read(cls, part_config: StrPath) -> Config:
        path = Path(part_config)
        if path.is_dir():
            raise ValueError(f"{path} is a folder; part_config is the NAME.json in it")
        with _safetensors.loading(path):
            config = json.loads(path.read_text("utf-8-sig"))
            CONFIG.check(config)
            check_name(config["graph_name"])
            numbering, digests = config["numbering"], list(config["digests"])
            if not all(re.fullmatch("[0-9a-f]{64}", each) for each in (numbering, *digests)):
                raise ValueError("its numbering or digests are damaged")
            nodes, edges = (_owners(config[key], len(digests)) for key in ("nodes", "edges"))
            idtype = ID_TYPES[config["idtype"]]
            return cls(path, config["graph_name"], idtype, nodes, edges, numbering, digests)

    def book(self, part_id: int) -> GraphPartitionBook:
        if not 0 <= part_id < len(self.digests):
            raise IndexError(f"{self.path} has {len(self.digests)} parts, so no part {part_id}")
        with _safetensors.loading(self.path):
            return GraphPartitionBook(part_id, self.nodes, self.edges, self.numbering)

    def load(self, part_id: int) -> tuple[Part, GraphPartitionBook]:
        """Map one part into memory."""
        book, path = self.book(part_id), self._path_of(part_id)
        # What is made in inference mode could not be written outside it.
        with _safetensors.loading(path), torch.inference_mode(False):
            metadata, arrays = _safetensors.read(path, PART)
            if metadata["digest"] != self.digests[part_id]:
                raise ValueError(
                    f"it is not part {part_id} of the partitioning in {self.path}; "
                    "copy both files from the folder that partition_graph wrote"
                )
            part = Part._from_arrays(arrays, book)
        book._original_ids = part._original_ids
        return part, book

    def _path_of(self, part_id: int) -> Path:
        """The part's file, or else that of another partitioning, which `load` refuses by name."""
        path = self.path.with_name(_part_file(self.graph_name, part_id, self.digests[part_id]))
        if path.exists():
            return path
        if others := _part_files(self.path.parent, self.graph_name, part_id):
            return min(others)
        raise FileNotFoundError(f"part {part_id} is missing: copy {path} to this machine")


def _owners(entries: list[dict[str, Any]], num_parts: int) -> dict[TypeName, Owners]:
    for counts in (entry["counts"] for entry in entries):
        if len(counts) != num_parts or not all(type(each) is int and each >= 0 for each in counts):
            raise ValueError(f"each type needs a count for each of the {num_parts} parts")
    if not entries:
        raise ValueError("it lists no nodes or no edges")
    return {entry["type"]: Owners.of_counts(entry["counts"]) for entry in entries}


def load_partition_book(
    part_config: StrPath, part_id: int
) -> tuple[GraphPartitionBook, str, dict[str, int], dict[tuple[str, str, str], int]]:
    """The book, the graph's name, and the numbers of its node and edge types. It reads no part."""
    config = Config.read(part_config)
    book = config.book(part_id)
    ntypes = {name: number for number, name in enumerate(book.ntypes)}
    etypes = {name: number for number, name in enumerate(book.canonical_etypes)}
    return book, config.graph_name, ntypes, etypes


def load_partition(part_config: StrPath, part_id: int, load_feats: bool = True) -> tuple[Any, ...]:
    """One part, its node and edge features, the book, the graph's name, and its types.

    The features are by keys such as "_N/feat" and "user:buys:item/price".
    """
    config = Config.read(part_config)
    part, book = config.load(part_id)
    features: dict[str, dict[str, Tensor]] = {"node": {}, "edge": {}}
    if load_feats:
        for (domain, of_type, name), rows in part._features.items():
            features[domain][f"{dgl_name(domain, of_type)}/{name}"] = rows
    types = book.ntypes, book.canonical_etypes
    return part, features["node"], features["edge"], book, config.graph_name, *types
