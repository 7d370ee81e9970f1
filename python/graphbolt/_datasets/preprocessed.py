"""When DGL's preprocessed/ may stand in for a dataset's own files."""

from __future__ import annotations

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from graphbolt._datasets import metadata, yaml_file

FOLDER = "preprocessed"
METADATA = f"{FOLDER}/metadata.yaml"
# DGL's list of the files that it found in the dataset's folder. Its earlier releases wrote none.
RECORD = f"{FOLDER}/dataset_hash_value.txt"


def stands_in_for(own: dict[str, Any], file: Path) -> bool:
    """Whether all files that `own` names are gone, and DGL made its copy from files so named."""
    folder = file.parent
    if not (folder / METADATA).exists() or "graph" not in own:
        return False
    paths = [each.path for each in metadata.parse(own, file, folder).files()]
    if any(path.exists() for path in paths):
        return False
    copy = yaml_file.read(folder / METADATA)
    return _are_recorded(paths, folder) and all(
        _comparable(own.get(key), FOLDER) == _comparable(copy.get(key), "")
        for key in ("feature_data", "tasks")
    )


def _comparable(value: Any, prefix: str) -> Any:
    """A part of a description, with the paths and formats that DGL gives its copies."""
    if isinstance(value, list):
        return [_comparable(each, prefix) for each in value]
    if not isinstance(value, dict):
        return value
    entry = {key: _comparable(each, prefix) for key, each in value.items()}
    if "path" in entry and "format" in entry:
        path = PureWindowsPath(prefix, str(entry["path"]).replace("pt", "npy"))
        entry.update(path=path, format="numpy")
    return entry


def _are_recorded(paths: list[Path], folder: Path) -> bool:
    """Only the record names the edge lists. Its paths start wherever the folder then was."""
    try:
        found = [PureWindowsPath(each) for each in json.loads((folder / RECORD).read_bytes())]
    except (FileNotFoundError, ValueError, TypeError):
        return True
    tops = [each.parent for each in found if each.name == "metadata.yaml"]
    top = min(tops, key=lambda each: len(each.parts), default=PureWindowsPath())
    inside = {top / path.relative_to(folder) for path in paths if folder in path.parents}
    return inside <= set(found)
