"""The unpacking of a downloaded dataset, which may reach nothing outside its own folder."""

from __future__ import annotations

import errno
import os
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from graphbolt._datasets import cache, folder, metadata, yaml_file
from graphbolt._datasets.progress import Progress

CHUNK = 1 << 20
MAX_FILES = 100_000


def check_room(place: Path, size: int) -> None:
    disk = shutil.disk_usage(place)
    if disk.total and size > disk.free:  # Some network file systems give 0 for both.
        problem = f"it needs {size / 1e6:.0f} MB, and the disk has {disk.free / 1e6:.0f} MB free"
        raise OSError(errno.ENOSPC, problem)


def unpack(packed: Path, target: Path) -> None:
    """Put the dataset that is in the zip, at its top or in a folder, into `target`."""
    try:
        with zipfile.ZipFile(packed) as archive:
            members = _members(archive)
            size = sum(each.file_size for each in members.values())
            check_room(target.parent, size)
            with Progress(f"Unpacking {packed.name}", size) as progress:
                for name, member in members.items():
                    _extract(archive, member, target / name, progress)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"it is not a sound zip file ({error})") from None
    _check_metadata(target)


def _members(archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """The dataset's files, by their paths in its folder. Nobody else's cache is taken."""
    if len(archive.infolist()) > MAX_FILES:
        raise ValueError(f"it is over the limit of {MAX_FILES} files")
    files = {}
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # which knows both slashes, and drives
        if path.anchor or ".." in path.parts:
            raise ValueError(f"its file {member.filename!r} would be outside the dataset's folder")
        if not member.is_dir() and cache.FOLDER not in path.parts:
            files[PurePosixPath(*path.parts)] = member
    top = _top(list(files))
    return {path.relative_to(top): each for path, each in files.items() if top in path.parents}


def _top(paths: list[PurePosixPath]) -> PurePosixPath:
    found = [path.parent for path in paths if path.name == "metadata.yaml"]
    tops = {each.parent if each.name == "preprocessed" else each for each in found}
    if not tops:
        raise ValueError("it has no metadata.yaml")
    top = min(tops, key=lambda each: len(each.parts))
    if not all(top == each or top in each.parents for each in tops):
        raise ValueError("it has several datasets")
    return top


def _extract(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path, progress: Progress
) -> None:
    """Always as a plain file, so that no link leads out of the folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as source, path.open("xb") as file:
        while chunk := source.read(CHUNK):
            progress.add(file.write(chunk))
        file.flush()
        os.fsync(file.fileno())


def _check_metadata(dataset: Path) -> None:
    for source in (dataset / name for name in folder.METADATA_FILES):
        if not source.exists():
            continue
        # With "." for the folder, each path stays as it is written.
        name = source.relative_to(dataset)
        for file in metadata.parse(yaml_file.read(source), name, Path()).files():
            if file.path.anchor or ".." in file.path.parts:
                raise ValueError(f"{name}: {file.key}: {file.path} is outside the dataset's folder")
