"""Converting once."""

import errno
import multiprocessing
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

import graphbolt as gb
from graphbolt._datasets import cache, conversion

RING = [(0, 1), (1, 2), (2, 0)]
NOBODY = 65534


@pytest.fixture
def load(edges_of):
    return lambda path, **options: edges_of(gb.OnDiskDataset(path, True, **options).load().graph)


@pytest.fixture
def conversions(monkeypatch):
    """Counts the conversions of this process and its children."""
    count, convert = multiprocessing.Value("i"), conversion.convert

    def counted(*arguments):
        with count.get_lock():
            count.value += 1
        return convert(*arguments)

    monkeypatch.setattr(conversion, "convert", counted)
    return count


def in_children(work, count=1):
    children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def cached(path):
    return sorted(each.suffix for each in (path / ".graphbolt").iterdir() if each.name != "lock")


def test_it_converts_once_wherever_the_folder_moves(folder, load, conversions):
    path = folder.small()
    assert load(path) == load(path, force_preprocess=False) == RING
    assert load(path.rename(path.with_name("moved"))) == RING
    graph = gb.OnDiskDataset(path.with_name("moved")).load().graph
    assert (conversions.value, graph.edge_attributes) == (1, {})
    assert "moved/.graphbolt/" in Path("/proc/self/maps").read_text()
    load(path.with_name("moved"), force_preprocess=True)
    assert conversions.value == 2


@pytest.mark.parametrize("force", [None, False])
def test_a_changed_source_is_converted_again_even_at_the_same_size_and_time(folder, load, force):
    path = folder.small()
    earlier, status = gb.OnDiskDataset(path).load().graph, (path / "edges.csv").stat()
    folder.small(edges=[(0, 1, 2), (1, 2, 4)])
    os.utime(path / "edges.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert load(path, force_preprocess=force) == [(0, 1), (1, 2), (2, 4)]
    assert cached(path) == [".graph"]
    assert earlier.indices.tolist() == [2, 0, 1]


def test_a_change_in_the_middle_of_a_large_source_shows_in_its_time(folder, load, monkeypatch):
    monkeypatch.setattr(cache, "HASHED_BYTES", 4)
    load(folder.small())
    path = folder.small(edges=[(0, 3, 2), (1, 3, 0)])
    os.utime(path / "edges.csv", (1, 1))
    assert load(path) == [(0, 1), (3, 3), (2, 0)]


def test_a_damaged_cache_is_made_again(folder, load):
    load(folder.small())
    os.truncate(next(folder.path.glob(".graphbolt/*.graph")), 100)
    assert load(folder.path) == RING


def test_of_several_processes_one_converts(folder, load, conversions):
    path, together = folder.small(), multiprocessing.Barrier(4)

    def work():
        together.wait()
        assert load(path) == RING

    assert in_children(work, 4) == [0] * 4
    assert conversions.value == 1


def test_a_killed_conversion_leaves_nothing_that_is_used(folder, load, conversions):
    def killed_while_saving():
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        load(folder.small())

    assert in_children(killed_while_saving) == [-signal.SIGKILL]
    assert cached(folder.path) == [".partial"]
    assert load(folder.path) == RING
    assert (cached(folder.path), conversions.value) == ([".graph"], 2)


def test_a_full_disk_costs_only_the_cache(folder, load, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(UserWarning, match="each load will convert .* No space left"):
        assert load(folder.small()) == RING
    assert cached(folder.path) == []


@pytest.mark.filterwarnings("ignore:each load will convert")
@pytest.mark.parametrize(("user_cache_mode", "expected"), [(0o777, 1), (0o555, 2)])
def test_a_read_only_folder_works(
    folder, load, conversions, monkeypatch, user_cache_mode, expected
):
    load(folder.small())  # Everything is imported while that is allowed.
    conversions.value = 0

    def as_a_plain_user():
        if os.getuid() == 0:
            os.setuid(NOBODY)
        assert load(path) == load(path) == RING

    # Only its owner can enter pytest's folder.
    with tempfile.TemporaryDirectory() as place:
        path = Path(place, "papers")
        shutil.copytree(folder.path, path, ignore=shutil.ignore_patterns(".graphbolt"))
        path.chmod(0o555)
        Path(place).chmod(user_cache_mode)
        monkeypatch.setenv("XDG_CACHE_HOME", place)
        assert in_children(as_a_plain_user) == [0]
        assert not (path / ".graphbolt").exists()
    assert conversions.value == expected
