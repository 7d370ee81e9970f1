"""Checkpoints: a folder with a shard from each rank, and a manifest that is written last.

Rows of nodes or edges are saved under their ids before partitioning, so any partitioning can load
them. Other rows may depend on the new ids too, so they load only where those are the same.
"""

from __future__ import annotations

import json
import re
import secrets
from pathlib import Path
from typing import Any, Mapping, NamedTuple

import torch
from torch import Tensor

from graphbolt import _ranks, _safetensors
from graphbolt._mapped import StrPath
from graphbolt.distributed import _book
from graphbolt.distributed._tensor import DistTensor

VERSION = "1"
WRITER = "the save of a DistEmbedding or its optimizer"
MANIFEST = _safetensors.Format("graphbolt.checkpoint", (VERSION,), WRITER)
SHARD = _safetensors.Format("graphbolt.shard", (VERSION,), WRITER)
MANIFEST_FILE = "checkpoint.json"
TOKEN = "[0-9a-f]{16}"
# Also what a save that was killed leaves of them.
OWN_FILES = re.compile(
    rf"shard-{TOKEN}-\d+\.safetensors(\.\w+\.partial)?|checkpoint\.json\.\w+\.partial"
)
# By a checkpoint's token, the labels of the tensors that saved or loaded it in this process.
_users: dict[str, set[str]] = {}


class Table(NamedTuple):
    """An embedding's weights, and this rank's rows of arrays that lie as those do."""

    weight: DistTensor
    state: Mapping[str, Tensor]

    def arrays(self) -> dict[str, Tensor]:
        return {"weight": self.weight.local_partition, **self.state}

    def layout(self) -> dict[str, Any]:
        policy = self.weight.part_policy
        return {"shape": list(self.weight.shape), "rows": policy and policy.policy_str}

    def entry(self) -> dict[str, Any]:
        """What the manifest says of it."""
        book = self.weight._book or _book.latest()
        known = {"policy_given": self.weight._policy_given, "numbering": book and book._numbering}
        return {**self.layout(), **known}

    def ids(self) -> Tensor:
        """What this rank's rows are saved under."""
        policy = self.weight.part_policy
        if policy is None:
            return self.weight._owners.ids_of(_ranks.current().rank)
        if policy._key not in policy.partition_book._original_ids:
            raise ValueError("a checkpoint needs the part: take part_policy from the DistGraph")
        return policy.partition_book._original_ids[policy._key].long()


def _shard_file(token: str, rank: int) -> str:
    return f"shard-{token}-{rank}.safetensors"


def save(path: StrPath, tables: Mapping[str, Table], optimizer: Mapping[str, Any] | None) -> None:
    """The last checkpoint stays until every rank has written its shard of this one."""
    ranks, call, folder = _ranks.current(), f"saves {list(tables)}", Path(path)
    last = _newest_manifest(folder, call)
    token = ranks.gather(call, secrets.token_hex(8))[0]
    with ranks.telling_others():
        if last:
            _check_nothing_is_lost(folder, last, tables, optimizer)
        arrays = {}
        for name, table in tables.items():
            named = {"ids": table.ids(), **table.arrays()}
            arrays.update({f"{name}.{key}": rows for key, rows in named.items()})
        folder.mkdir(parents=True, exist_ok=True)
        _safetensors.write(folder / _shard_file(token, ranks.rank), {SHARD.key: VERSION}, arrays)
    ranks.meet(call)
    manifest = {
        MANIFEST.key: VERSION,
        "number": last["number"] + 1 if last else 1,
        "token": token,
        "num_shards": ranks.size,
        "embeddings": {name: table.entry() for name, table in tables.items()},
        "optimizer": optimizer,
    }
    # Every rank writes it, since each may have a disk of its own.
    with ranks.telling_others(), _safetensors.replacing(folder / MANIFEST_FILE) as file:
        file.write(json.dumps(manifest, indent=2).encode() + b"\n")
    ranks.meet(call)
    for old in list(folder.iterdir()):
        if OWN_FILES.fullmatch(old.name) and token not in old.name:
            old.unlink(missing_ok=True)
    _note_use(token, tables)
    ranks.meet(call)


def load(path: StrPath, tables: Mapping[str, Table], optimizer: str | None) -> Any:
    """Fill the tables on all ranks or on none. Gives what the optimizer saved beside them."""
    ranks, call, folder = _ranks.current(), f"loads {list(tables)}", Path(path)
    manifest = _newest_manifest(folder, call)
    if manifest is None:
        raise FileNotFoundError(f"there is no checkpoint in {folder}")
    with ranks.telling_others():
        with _safetensors.loading(folder):
            _check_fit(manifest, tables, optimizer)
        loaded = {name: _read(folder, manifest, name, table) for name, table in tables.items()}
    ranks.meet(call)
    for name, table in tables.items():
        for key, rows in table.arrays().items():
            rows.copy_(loaded[name][key])
    _note_use(manifest["token"], tables)
    return manifest["optimizer"]


def _note_use(token: str, tables: Mapping[str, Table]) -> None:
    _users.setdefault(token, set()).update(table.weight._label for table in tables.values())


def _newest_manifest(folder: Path, call: str) -> dict[str, Any] | None:
    """A save that was killed may have reached only some disks. All its shards are whole even so."""
    ranks, path, manifest = _ranks.current(), folder / MANIFEST_FILE, None
    with ranks.telling_others():
        if folder.is_file():
            raise ValueError(f"{folder} is a file, and a checkpoint is a folder")
        if path.exists():
            with _safetensors.loading(path):
                manifest = json.loads(path.read_text("utf-8-sig"))
                MANIFEST.check(manifest)
                counted = type(manifest["number"]) is type(manifest["num_shards"]) is int
                if not (counted and re.fullmatch(TOKEN, manifest["token"])):
                    raise ValueError("its number, num_shards or token is damaged")
    found = filter(None, ranks.gather(call, manifest))
    return max(found, key=lambda each: each["number"], default=None)


def _check_nothing_is_lost(
    folder: Path, last: Any, tables: Mapping[str, Table], optimizer: Mapping[str, Any] | None
) -> None:
    """A save replaces the folder's checkpoint, so it must hold all that is in that."""
    with _safetensors.loading(folder / MANIFEST_FILE):
        lost = [
            f"the embedding {name!r} of {entry['shape']}"
            for name, entry in last["embeddings"].items()
            if name not in tables or not _succeeds(tables[name], entry, last["token"])
        ]
        if last["optimizer"] and last["optimizer"]["name"] != (optimizer and optimizer["name"]):
            lost.append(f"the state of {last['optimizer']['name']}")
    if lost:
        raise ValueError(
            f"saving would remove {' and '.join(lost)} from {folder}; save to another folder, or "
            "delete this one. An optimizer's save holds all its embeddings, so they need no other"
        )


def _succeeds(table: Table, entry: Any, token: str) -> bool:
    """Whether the table is a later state of the one that was saved under its name."""
    weight = table.weight
    is_stranger = weight.name is None and token in _users and weight._label not in _users[token]
    return entry["shape"] == list(weight.shape) and not is_stranger


def _check_fit(manifest: Any, tables: Mapping[str, Table], optimizer: str | None) -> None:
    saved_by = manifest["optimizer"]["name"] if manifest["optimizer"] else "a DistEmbedding"
    if optimizer not in (None, saved_by):
        raise ValueError(f"it was saved by {saved_by}, not {optimizer}; use the embedding's load")
    saved = manifest["embeddings"]
    for name, table in tables.items():
        if table.weight.name is None and list(saved) != list(tables):
            raise ValueError(
                f"it has the embeddings {list(saved)}, and one with no name is known only by its "
                "place; load them all by an optimizer as they were saved, or give it its name"
            )
        if name not in saved:
            raise ValueError(f"it has no embedding {name!r}, only {list(saved)}")
        _check_rows(name, saved[name], table)


def _check_rows(name: str, saved: Any, table: Table) -> None:
    layout, own = {key: saved[key] for key in table.layout()}, table.entry()
    if layout != table.layout():
        raise ValueError(f"its embedding {name!r} has {layout}, not {table.layout()}")
    is_portable = saved["policy_given"] or own["policy_given"] or saved["numbering"] is None
    if not is_portable and saved["numbering"] != own["numbering"]:
        or_policy = f", or if its rows are {own['rows']!r}, give part_policy" if own["rows"] else ""
        raise ValueError(
            f"its embedding {name!r} was saved on another partitioning with no part_policy, so its "
            f"rows cannot be matched; open the DistGraph that it was saved on{or_policy}"
        )


def _read(folder: Path, manifest: Any, name: str, table: Table) -> dict[str, Tensor]:
    """This rank's rows. Its own shard comes first, and is all that it needs if nothing changed."""
    ids, rank, count = table.ids(), _ranks.current().rank, manifest["num_shards"]
    loaded = {key: torch.empty_like(rows) for key, rows in table.arrays().items()}
    lacking = torch.arange(len(ids))
    for step in range(count):
        if len(lacking) == 0:
            break
        path = folder / _shard_file(manifest["token"], (rank + step) % count)
        if not path.exists():
            raise FileNotFoundError(f"this rank needs rows from {path}; copy it to this machine")
        with _safetensors.loading(path):
            _, arrays = _safetensors.read(path, SHARD)
            found, places = _find(ids[lacking], arrays[f"{name}.ids"])
            for key, rows in loaded.items():
                rows[lacking[found]] = arrays[f"{name}.{key}"][places]
        lacking = lacking[~found]
    if len(lacking):
        raise ValueError(f"{folder} has no row {int(ids[lacking[0]])} of {name!r}")
    return loaded


def _find(wanted: Tensor, saved: Tensor) -> tuple[Tensor, Tensor]:
    """Which of the wanted ids are among the saved, and where those are."""
    if torch.equal(wanted, saved):  # then even edges that had one id keep their own rows
        return torch.ones_like(wanted, dtype=torch.bool), torch.arange(len(saved))
    found, (rising, order) = torch.isin(wanted, saved), saved.sort()
    return found, order[torch.searchsorted(rising, wanted[found])]
