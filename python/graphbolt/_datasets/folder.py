"""The loading of a dataset's folder."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable

import torch

from graphbolt._csc import ORIGINAL_EDGE_ID
from graphbolt._datasets import (
    array_file,
    cache,
    conversion,
    dgl_graph,
    preprocessed,
    splits,
    yaml_file,
)
from graphbolt._datasets.dataset import Contents, Task
from graphbolt._datasets.metadata import DglGraph, FeatureFile, Metadata, TaskFiles
from graphbolt._features import BasicFeatureStore, TorchBasedFeature
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._schema import TypeName, by_type

# The dataset's own description, and DGL's of what it has converted.
METADATA_FILES = ("metadata.yaml", preprocessed.METADATA)


@dataclass(frozen=True)
class Options:
    keep_edge_ids: bool
    convert_again: bool
    narrow_ids: bool


def find_metadata(folder: Path) -> tuple[Path, dict[str, Any]]:
    """The file that describes the dataset, and its data. DGL's serves if only its copy is left."""
    own, dgls = (folder / name for name in METADATA_FILES)
    if own.exists():
        data = yaml_file.read(own)
        if not preprocessed.stands_in_for(data, own):
            return own, data
    if dgls.exists():
        return dgls, yaml_file.read(dgls)
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file; give the folder that has metadata.yaml")
    raise FileNotFoundError(f"{folder} is not a dataset: there is no {own}")


def load(described: Metadata, options: Options, task_names: str | Iterable[str] | None) -> Contents:
    tasks = _chosen(described.tasks, task_names)
    graph = _graph(described, options)
    narrow = options.narrow_ids and graph is not None and graph.indices.dtype == torch.int32
    id_dtype = torch.int32 if narrow else torch.int64
    counts = {} if graph is None else by_type(graph.num_nodes)
    loaded = [
        Task(task.metadata, *(splits.read(each, id_dtype, counts) for each in task.splits))
        for task in tasks
    ]
    return Contents(described.name, graph, _features(described.features, graph), loaded)


def _chosen(tasks: list[TaskFiles], names: str | Iterable[str] | None) -> list[TaskFiles]:
    if names is None:
        return tasks
    wanted = [names] if isinstance(names, str) else list(names)
    known = [task.metadata.get("name") for task in tasks]
    for name in wanted:
        if name not in known:
            warnings.warn(f"the dataset has no task {name!r}, only {known}", stacklevel=4)
    return [task for task, name in zip(tasks, known) if name in wanted]


def _graph(described: Metadata, options: Options) -> FusedCSCSamplingGraph | None:
    if described.graph is None:
        return None
    if isinstance(described.graph, DglGraph):
        graph = dgl_graph.load(described.graph)
        if options.keep_edge_ids and ORIGINAL_EDGE_ID not in graph.edge_attributes:
            raise ValueError(
                f"include_original_edge_id needs the dataset's own files: {described.folder} has "
                "only a graph that DGL preprocessed without the edges' ids"
            )
        return graph
    how = (options.narrow_ids, options.convert_again)
    graph = cache.graph_of(described.graph, described.folder, *how)
    conversion.warn_of_guesses(described.graph)
    if not options.keep_edge_ids and all(each.domain != "edge" for each in described.features):
        del graph.edge_attributes[ORIGINAL_EDGE_ID]
    return graph


def _features(files: list[FeatureFile], graph: FusedCSCSamplingGraph | None) -> BasicFeatureStore:
    counts = {}
    if graph is not None:
        counts = {"node": by_type(graph.num_nodes), "edge": by_type(graph.num_edges)}
        unmatched = [each.name for each in files if each.domain == "edge"]
        if unmatched and ORIGINAL_EDGE_ID not in graph.edge_attributes:
            dgl_graph.warn_of_unmatched(unmatched)
            files = [each for each in files if each.domain != "edge"]
    store = BasicFeatureStore({})
    for each in files:
        values = array_file.read(each.file)
        if each.domain in counts:
            _check_rows(each, len(values), counts[each.domain])
        rows = values[:, None] if values.dim() == 1 else values
        store[each.domain, each.type, each.name] = TorchBasedFeature(rows, each.metadata)
    return store


def _check_rows(feature: FeatureFile, rows: int, counts: dict[TypeName, int]) -> None:
    """Edges are known only by their places in a list, so their rows must agree exactly."""
    where = f"metadata.yaml: {feature.file.key}"
    if feature.type not in counts:
        warnings.warn(f"{where}: its type is not among the graph's {list(counts)}", stacklevel=2)
    elif rows != counts[feature.type]:
        problem = f"{where}: it has {rows} rows for {counts[feature.type]} {feature.domain}s"
        if feature.domain == "edge":
            raise ValueError(problem)
        warnings.warn(problem, stacklevel=2)
