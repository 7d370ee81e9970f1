import mmap
import os
import pickle

import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphbolt as gb
from graphbolt import _disk_feature

KEY = ("node", None, "feat")


@pytest.fixture
def saved(tmp_path):
    """Saves an array, and takes its pages out of memory."""

    def save(array):
        with (tmp_path / "feat.npy").open("wb") as file:
            numpy.save(file, array)
            file.flush()
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return tmp_path / "feat.npy"

    return save


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((50,), "int64"), ((300, 3, 7), "float16"), ((3, 40_000), "float32"), ((5, 0), "bool")],
)
def test_rows_are_the_files_cold_and_warm(saved, ids, shape, dtype):
    array = (numpy.random.default_rng(0).random(shape) * 100).astype(dtype)
    feature = gb.DiskBasedFeature(saved(array), {"unit": "m"})
    assert (feature.count(), *feature.size()) == shape
    assert feature.metadata() == {"unit": "m"}
    for wanted in [[shape[0] - 1, 0, 2, 2]] * 2 + [[]]:
        rows = feature.read(ids(wanted))
        assert rows.device == ids(wanted).device
        assert torch.equal(rows.cpu(), torch.from_numpy(array[wanted]))
    assert torch.equal(feature.read(), torch.from_numpy(array))


@pytest.mark.parametrize("threads", [None, 2])
def test_a_large_batch_asks_for_its_own_pages_only(saved, monkeypatch, threads):
    array = numpy.arange(3000 * 1024, dtype="int32").reshape(3000, 1024)
    feature = gb.DiskBasedFeature(saved(array), num_threads=threads)
    asked = []
    advise = os.posix_fadvise
    monkeypatch.setattr(os, "posix_fadvise", lambda *call: asked.append(call[2]) or advise(*call))
    monkeypatch.setattr(_disk_feature, "ROWS_AT_ONCE", 600)
    # tmpfs is never cold, and a fast disk may answer while it is asked.
    monkeypatch.setattr(feature, "_is_in_memory", lambda row: False)
    wanted = torch.randperm(1000) * 3
    assert torch.equal(feature.read(wanted), torch.from_numpy(array)[wanted])
    assert 1000 * 4096 <= sum(asked) <= 2000 * mmap.PAGESIZE


@given(st.lists(st.integers(0, 10**6)), st.sampled_from([1, 400, 4096, 5000, 300_000]))
def test_requests_cover_each_page_of_the_rows_once(offsets, row_bytes):
    size = mmap.PAGESIZE
    requests = _disk_feature._requests(torch.tensor(offsets, dtype=torch.int64), row_bytes).tolist()
    asked = [page for start, length in requests for page in range(start, start + length, size)]
    needed = {
        page for each in offsets for page in range(each - each % size, each + row_bytes, size)
    }
    assert asked == sorted(needed)
    assert all(length <= 128 << 10 for _, length in requests)


def test_a_file_larger_than_memory(tmp_path):
    memory = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
    count = max(2 * memory // 16, 2**32)
    array = numpy.lib.format.open_memmap(tmp_path / "huge.npy", "w+", "float32", (count, 4))
    wanted = [count - 1, 7, 2**31 + 5]
    array[wanted] = numpy.arange(12).reshape(3, 4)
    store = gb.BasicFeatureStore({KEY: gb.DiskBasedFeature(tmp_path / "huge.npy")})

    sent = pickle.dumps(store.pin_memory_().to("pinned").to("cuda"))
    assert len(sent) < 1000
    pipe = gb.ItemSampler(gb.ItemSet(torch.tensor(wanted)), 3)
    (batch,) = gb.DataLoader(pipe.fetch_feature(pickle.loads(sent), ["feat"]))
    assert batch.node_features["feat"].flatten().tolist() == list(range(12))
    assert store[KEY].read(torch.tensor([2**30], dtype=torch.int32)).tolist() == [[0] * 4]
    (tmp_path / "huge.npy").unlink()


def test_a_relative_path_outlasts_a_change_of_folder(saved, monkeypatch):
    monkeypatch.chdir(saved(numpy.arange(4)).parent)
    feature = gb.DiskBasedFeature("feat.npy")
    monkeypatch.chdir("..")
    assert pickle.loads(pickle.dumps(feature)).read().tolist() == [0, 1, 2, 3]


def test_only_a_copy_in_memory_can_be_changed(saved):
    path = saved(numpy.arange(4))
    feature, first = gb.DiskBasedFeature(path, {"a": 1}), torch.tensor([0])
    with pytest.raises(NotImplementedError, match="read_into_memory"):
        feature.update(torch.tensor([9]), first)
    copy = feature.read_into_memory()
    copy.update(torch.tensor([9]), first)
    feature.read().fill_(5)
    assert feature.read(first).tolist() == [0]

    path.write_bytes(b"")
    assert (copy.read().tolist(), copy.metadata()) == ([9, 1, 2, 3], {"a": 1})
    with pytest.raises(OSError, match="cut short"):
        feature.read(first)


@pytest.mark.parametrize("bad", [-1, 4, 2**62])
def test_an_id_out_of_range(saved, bad):
    with pytest.raises(IndexError, match=f"id {bad} is out of range for 4 rows"):
        gb.DiskBasedFeature(saved(numpy.ones((4, 2000)))).read(torch.tensor([1, bad]))


def test_what_is_refused(saved, tmp_path):
    with pytest.raises(FileNotFoundError):
        gb.DiskBasedFeature(tmp_path / "absent.npy")
    with pytest.raises(ValueError, match="Fortran order"):
        gb.DiskBasedFeature(saved(numpy.ones((3, 2)).T))
    with pytest.raises(ValueError, match="a row for each"):
        gb.DiskBasedFeature(saved(numpy.float32(1)))
    with pytest.raises(ValueError, match="num_threads"):
        gb.DiskBasedFeature(saved(numpy.ones(3)), num_threads=0)
    with pytest.raises(IndexError, match="for 0 rows"):
        gb.DiskBasedFeature(saved(numpy.ones((0, 3)))).read(torch.tensor([0]))
