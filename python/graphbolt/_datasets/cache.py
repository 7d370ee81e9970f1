"""Converted graphs, kept for the next load. A file's name says what it was made from."""

from __future__ import annotations

import contextlib
import hashlib
import os
import warnings
from pathlib import Path

from graphbolt._datasets import conversion, lock
from graphbolt._datasets.metadata import EdgeLists, File, under_key
from graphbolt._graph import FusedCSCSamplingGraph
from graphbolt._graph_file import load_graph, save_graph

FOLDER = ".graphbolt"
# Raise this when the same sources come to give another graph.
REVISION = 2
# So much of each end of a source is hashed, for changes that leave its size and time alone.
HASHED_BYTES = 1 << 20


def graph_of(
    lists: EdgeLists, dataset: Path, narrow_ids: bool, convert_again: bool
) -> FusedCSCSamplingGraph:
    """The graph, mapped from a cache. If none has it, one process converts and the others wait."""
    kind = "narrow" if narrow_ids else "wide"
    name = f"{kind}-{_fingerprint(lists)}.graph"
    paths = [folder / name for folder in _folders(dataset)]
    if not convert_again and (graph := _first_sound(paths)):
        return graph
    with contextlib.ExitStack() as stack:
        path, alone = _take_turn(paths, stack)
        if not convert_again and (graph := _first_sound(paths)):
            return graph
        graph = conversion.convert(lists, narrow_ids)
        try:
            for outdated in path.parent.glob(f"{kind}-*") if alone else ():
                outdated.unlink()
            save_graph(graph, path)
            return load_graph(path)
        except OSError as error:
            warnings.warn(f"each load will convert {dataset} again: {error}", stacklevel=2)
            return graph


def _folders(dataset: Path) -> list[Path]:
    """The dataset's own cache, and the user's for when that cannot be written."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    own = hashlib.sha256(os.fsencode(dataset.resolve())).hexdigest()[:16]
    return [dataset / FOLDER, Path(base, "graphbolt", "datasets", own)]


def _first_sound(paths: list[Path]) -> FusedCSCSamplingGraph | None:
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            return load_graph(path)
    return None


def _take_turn(paths: list[Path], stack: contextlib.ExitStack) -> tuple[Path, bool]:
    """The first path that can be written, and whether no other process is writing beside it."""
    for path in paths:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if os.access(path.parent, os.W_OK):
                return path, stack.enter_context(lock.turn(path.with_name("lock")))
    return paths[0], False


def _fingerprint(lists: EdgeLists) -> str:
    attributes = [(each.domain, each.type, each.name) for each in lists.attributes]
    sources = [_state(file) for file in lists.files()]
    described = (REVISION, lists.nodes, list(lists.edges), attributes, sources)
    return hashlib.sha256(repr(described).encode()).hexdigest()[:32]


def _state(source: File) -> tuple[object, ...]:
    with under_key(source.key), source.path.open("rb") as file:
        status = os.fstat(file.fileno())
        digest = hashlib.sha256(file.read(HASHED_BYTES))
        file.seek(max(file.tell(), status.st_size - HASHED_BYTES))
        digest.update(file.read(HASHED_BYTES))
    return source.path.name, source.format, status.st_size, status.st_mtime_ns, digest.hexdigest()
