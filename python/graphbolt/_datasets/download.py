"""The download of a published dataset. Its folder appears whole or not at all."""

from __future__ import annotations

import http.client
import os
import re
import shutil
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from graphbolt._datasets import archive, lock
from graphbolt._datasets.progress import Progress

VARIABLE = "GRAPHBOLT_DATASETS_URL"
DEFAULT_URL = "https://data.dgl.ai/dataset/graphbolt/"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]*")
SILENT_SECONDS = 60
CHUNK = 1 << 20


def install(name: str, root: Path) -> None:
    """Make the folder `root/name`. Of several processes, one downloads while the others wait."""
    if not NAME.fullmatch(name):
        raise ValueError(
            f"there is no {root / name}, and {name!r} is not a name to download, like 'ogbn-arxiv'"
        )
    url = f"{(os.environ.get(VARIABLE) or DEFAULT_URL).strip().rstrip('/')}/{name}.zip"
    if not url.lower().startswith(("https://", "http://", "file://")):
        raise ValueError(f"{VARIABLE} must start with https://, http:// or file://")
    if "@" in urllib.parse.urlsplit(url).netloc:  # messages show the URL
        raise ValueError(f"{VARIABLE} cannot hold a password; unpack the dataset as {root / name}")
    root.mkdir(parents=True, exist_ok=True)
    with lock.turn(root / f".{name}.lock") as alone:
        if (root / name).exists():
            return
        prefix = f".{name}@partial-"
        for abandoned in root.glob(f"{prefix}*") if alone else ():
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=root) as scratch:
            _fetch_and_unpack(url, Path(scratch), root / name)


def _fetch_and_unpack(url: str, scratch: Path, target: Path) -> None:
    packed, unpacked = scratch / f"{target.name}.zip", scratch / target.name
    by_hand = f"set {VARIABLE} to a mirror, or unpack the dataset yourself as {target}"
    try:
        _fetch(url, packed)
    except (OSError, http.client.HTTPException) as error:
        cause = (
            error if isinstance(error, urllib.error.HTTPError) else getattr(error, "reason", error)
        )
        raise OSError(
            f"cannot download {url}: {cause}. Check the name and try again, {by_hand}"
        ) from None
    try:
        archive.unpack(packed, unpacked)
    except ValueError as error:
        raise ValueError(f"cannot use {url}: {error}") from None
    except OSError as error:
        raise OSError(f"cannot unpack {url} in {target.parent}: {error}") from None
    try:
        unpacked.rename(target)
    except OSError:
        if not target.is_dir():  # Without locks, another process may have come first.
            raise


def _fetch(url: str, path: Path) -> None:
    with urllib.request.urlopen(url, timeout=SILENT_SECONDS) as response, path.open("wb") as file:
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else None
        archive.check_room(path.parent, size or 0)
        with Progress(f"Downloading {path.name}", size) as progress:
            while chunk := response.read1(CHUNK):
                progress.add(file.write(chunk))
        if size is not None and file.tell() < size:
            raise ConnectionError(f"it was cut off after {file.tell()} of {size} bytes")
