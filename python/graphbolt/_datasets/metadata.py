"""What a metadata.yaml says."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Hashable, Iterator, Mapping, Sequence

from graphbolt._datasets.section import Section
from graphbolt._schema import TypeName, ends

SPLITS = ("train_set", "validation_set", "test_set")
ARRAY_FORMATS = ("numpy", "torch")
MAX_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class File:
    key: str  # where metadata.yaml names it
    path: Path
    format: str
    in_memory: bool = True


@dataclass(frozen=True)
class FeatureFile:
    domain: str
    type: TypeName
    name: str
    file: File
    metadata: dict[str, Any]


@dataclass(frozen=True)
class EdgeLists:
    """A graph that is still to be converted. Its types are in the order of their names."""

    nodes: dict[TypeName, int]
    edges: dict[TypeName, File]
    attributes: list[FeatureFile]

    def files(self) -> list[File]:
        return [*self.edges.values(), *(each.file for each in self.attributes)]


@dataclass(frozen=True)
class DglGraph:
    """A graph that DGL has saved."""

    file: File
    from_edge_lists: bool  # DGL says that it made the graph so, and kept the edges' ids

    def files(self) -> list[File]:
        return [self.file]


@dataclass(frozen=True)
class Columns:
    """The items of one type in a split. A column without a name is named by its position."""

    key: str
    type: TypeName
    names: list[str | None]
    files: list[File]


@dataclass(frozen=True)
class TaskFiles:
    splits: list[list[Columns]]  # in the order of SPLITS
    metadata: dict[str, Any]


@dataclass(frozen=True)
class Metadata:
    folder: Path
    name: str | None
    graph: EdgeLists | DglGraph | None
    features: list[FeatureFile]
    tasks: list[TaskFiles]

    def files(self) -> Iterator[File]:
        yield from self.graph.files() if self.graph else ()
        yield from (each.file for each in self.features)
        for task in self.tasks:
            for split in task.splits:
                for columns in split:
                    yield from columns.files


@contextlib.contextmanager
def under_key(key: str) -> Iterator[None]:
    """Say which entry of metadata.yaml an error is about."""
    try:
        yield
    except FileNotFoundError as error:
        raise FileNotFoundError(f"metadata.yaml: {key}: there is no {error.filename}") from None
    except (ValueError, TypeError, IndexError, IsADirectoryError, NotADirectoryError) as error:
        raise ValueError(f"metadata.yaml: {key}: {error}") from None


def parse(data: Mapping[str, Any], source: Path, folder: Path) -> Metadata:
    """The data of the file `source`, whose paths start at `folder`. All faults are told at once."""
    faults: list[str] = []
    top = Section(data, "", faults)
    metadata = Metadata(
        folder,
        top.optional_text("dataset_name"),
        _graph(top, folder),
        _features(top, folder),
        [_task(each, folder) for each in top.sections("tasks")],
    )
    top.others()
    if metadata.graph is None and source.parent == folder:
        top.fault("graph", "is missing")
    if faults:
        raise ValueError("\n".join(f"{source}: {each}" for each in faults[:MAX_FAULTS_SHOWN]))
    return metadata


def _graph(top: Section, folder: Path) -> EdgeLists | DglGraph | None:
    if top.has("graph_topology"):
        saved = top.section("graph_topology")
        saved.choice("type", ["FusedCSCSamplingGraph"])
        file = File(saved.key, folder / saved.text("path"), "torch")
        return DglGraph(file, top.flag("include_original_edge_id", default=False))
    return _edge_lists(top.section("graph"), folder) if top.has("graph") else None


def _edge_lists(graph: Section, folder: Path) -> EdgeLists:
    of_nodes, of_edges = (graph.sections(name, required=True) for name in ("nodes", "edges"))
    typed = max(len(of_nodes), len(of_edges)) > 1 or any(
        each.has("type") for each in of_nodes + of_edges
    )
    node_types, edge_types = _types(of_nodes, typed), _types(of_edges, typed)
    nodes = {name: each.count("num") for name, each in zip(node_types, of_nodes)}
    edges = {}
    for name, each in zip(edge_types, of_edges):
        edges[name] = _file(each, folder, ("csv", "numpy"))
        if name and name.count(":") != 2:
            each.fault("type", f'must be written "source:relation:destination", not {name!r}')
        elif name and not nodes.keys() >= set(ends(name)):
            each.fault("type", f"{name!r} joins types that are not among {list(nodes)}")
    attributes = _features(graph, folder)
    graph.others()
    return EdgeLists(dict(sorted(nodes.items())), dict(sorted(edges.items())), attributes)


def _types(entries: list[Section], typed: bool) -> list[TypeName]:
    names: list[TypeName] = [each.text("type") if typed else None for each in entries]
    _refuse_repeats(entries, "type", names)
    return names


def _refuse_repeats(entries: list[Section], name: str, values: Sequence[Hashable]) -> None:
    firsts: dict[Hashable, Section] = {}
    for entry, value in zip(entries, values):
        if value and firsts.setdefault(value, entry) is not entry:
            entry.fault(name, f"is the same as in {firsts[value].key}")


def _file(entry: Section, folder: Path, formats: Sequence[str]) -> File:
    path, format = folder / entry.text("path"), entry.choice("format", formats)
    return File(entry.key, path, format, entry.flag("in_memory", default=True))


def _features(parent: Section, folder: Path) -> list[FeatureFile]:
    entries = parent.sections("feature_data")
    features = [
        FeatureFile(
            each.choice("domain", ("node", "edge", "graph")),
            each.optional_text("type"),
            each.text("name"),
            _file(each, folder, ARRAY_FORMATS),
            each.others(),
        )
        for each in entries
    ]
    keys = [each.name and (each.domain, each.type, each.name) for each in features]
    _refuse_repeats(entries, "name", keys)
    return features


def _task(task: Section, folder: Path) -> TaskFiles:
    splits = []
    for name in SPLITS:
        entries = task.sections(name)
        types = _types(entries, typed=len(entries) > 1 or any(each.has("type") for each in entries))
        split = [_columns(*each, folder) for each in zip(entries, types)]
        splits.append([columns for columns in split if columns.files])
    return TaskFiles(splits, task.others())


def _columns(entry: Section, of_type: TypeName, folder: Path) -> Columns:
    data = entry.sections("data", required=not entry.has("data"))
    names = [each.optional_text("name") for each in data]
    _refuse_repeats(data, "name", names)
    files = [_file(each, folder, ARRAY_FORMATS) for each in data]
    for each in (entry, *data):
        each.others()
    return Columns(entry.key, of_type, names, files)
