"""Datasets as users see them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable

from graphbolt._features import BasicFeatureStore
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._item_sets import Items
from graphbolt._mapped import StrPath


@dataclass
class Task:
    """Something to learn. `metadata` has its other keys, such as "name" and "num_classes"."""

    metadata: dict[str, Any]
    train_set: Items | None
    validation_set: Items | None
    test_set: Items | None


@dataclass
class Contents:
    """What `load` reads."""

    name: str | None
    graph: FusedCSCSamplingGraph | None
    feature: BasicFeatureStore
    tasks: list[Task]


class OnDiskDataset:
    """A graph with features and tasks, in a folder that a metadata.yaml describes.

    The first `load` converts the edge lists, and later ones map the result until those change, or
    `force_preprocess` is true. Edges keep their own ids if `include_original_edge_id` is true or
    there are edge features. `auto_cast_to_optimal_dtype` makes ids int32 where they fit.
    """

    def __init__(
        self,
        path: StrPath,
        include_original_edge_id: bool = False,
        force_preprocess: bool | None = None,
        auto_cast_to_optimal_dtype: bool = True,
    ) -> None:
        from graphbolt._datasets import folder

        self._folder = Path(path).absolute()
        self._file, self._yaml_data = folder.find_metadata(self._folder)
        self._options = folder.Options(
            keep_edge_ids=include_original_edge_id,
            convert_again=bool(force_preprocess),
            narrow_ids=auto_cast_to_optimal_dtype,
        )
        self._contents: Contents | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self._folder)!r})"

    def load(self, tasks: str | Iterable[str] | None = None) -> OnDiskDataset:
        """Read what `yaml_data` describes, with the tasks of these names or with all."""
        from graphbolt._datasets import folder, metadata

        described = metadata.parse(self._yaml_data, self._file, self._folder)
        self._contents = folder.load(described, self._options, tasks)
        return self

    @property
    def yaml_data(self) -> dict[str, Any]:
        """The contents of metadata.yaml. Changes to them count at the next `load`."""
        return self._yaml_data

    @property
    def dataset_name(self) -> str | None:
        return self._loaded().name

    @property
    def graph(self) -> FusedCSCSamplingGraph | None:
        return self._loaded().graph

    @property
    def feature(self) -> BasicFeatureStore:
        return self._loaded().feature

    @property
    def tasks(self) -> list[Task]:
        return self._loaded().tasks

    @property
    def all_nodes_set(self) -> Items | None:
        """Every node as a seed."""
        from graphbolt._datasets import splits

        return None if self.graph is None else splits.all_nodes(self.graph)

    def _loaded(self) -> Contents:
        if self._contents is None:
            raise RuntimeError("the dataset is not loaded yet; call its load() first")
        return self._contents


class BuiltinDataset(OnDiskDataset):
    """The dataset in `root/name`, which is downloaded if it is not there.

    It comes as `name`.zip from DGL's site, or from the URL in GRAPHBOLT_DATASETS_URL.
    """

    def __init__(self, name: str, root: StrPath = "datasets") -> None:
        if not Path(root, name).exists():
            from graphbolt._datasets import download

            download.install(name, Path(root))
        super().__init__(Path(root, name))
