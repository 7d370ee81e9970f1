import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphbolt as gb
from graphbolt import _cached_feature

COUNT = 12
id_lists = st.lists(st.integers(0, COUNT - 1), max_size=20)


@pytest.fixture(scope="module", autouse=True)
def caches_are_on_the_device_under_test(device):
    with pytest.MonkeyPatch.context() as patch:
        if device.type == "cpu":
            patch.setattr(_cached_feature, "_current_gpu", lambda: device)
        yield


def numbered(count=COUNT, width=2, dtype=torch.float32):
    return gb.TorchBasedFeature(torch.arange(count * width).view(count, width).to(dtype))


class OnlyRead:
    """A user's own feature, which notes the ids that it is asked for."""

    def __init__(self):
        self.asked = []

    def read(self, ids):
        self.asked.append(ids.tolist())
        return ids.cpu().long().numpy() * 10


@given(
    st.integers(0, COUNT + 2),
    st.sampled_from([torch.float32, torch.bfloat16, torch.bool, torch.int64]),
    st.lists(st.tuples(st.sampled_from(["read"] * 4 + ["update", "replace"]), id_lists)),
)
def test_it_gives_what_a_plain_feature_gives(ids, device, size, dtype, steps):
    plain, cached = numbered(dtype=dtype), gb.GPUCachedFeature(numbered(dtype=dtype), size)
    budget = size * (2 * dtype.itemsize + 9)
    for action, values in [*steps, ("read", list(range(COUNT)))]:
        if action == "read":
            rows = cached.read(ids(values))
            assert rows.device.type == device.type
            assert torch.equal(rows.cpu(), plain.read(ids(values).cpu()))
            rows.zero_()  # which must not reach the cache
        elif action == "update":
            new = torch.randint(2, (len(values), *plain.size())).to(dtype)
            for feature in (plain, cached):
                feature.update(new, ids(values))
        else:
            new = torch.randint(2, (COUNT, len(values))).to(dtype)
            for feature in (plain, cached):
                feature.update(new.clone())
        assert cached.cache_size_in_bytes <= budget
    assert torch.equal(cached.read(), plain.read())
    assert (cached.size(), cached.count()) == (plain.size(), COUNT)


def test_only_missing_rows_are_fetched(ids):
    fallback = OnlyRead()
    cached = gb.GPUCachedFeature(fallback, 4)
    assert cached.miss_rate == 0
    assert cached.read(ids([1, 5, 2, 2])).tolist() == [10, 50, 20, 20]
    assert cached.read(ids([2, 5, 1, 3])).tolist() == [20, 50, 10, 30]
    assert cached.read(ids([3, 1])).tolist() == [30, 10]
    assert fallback.asked[-3:] == [[1, 5, 2, 2], [5, 3], []]
    assert cached.miss_rate == 0.6


def test_a_hub_outlasts_rare_rows_until_it_is_no_longer_read(ids):
    fallback = OnlyRead()
    cached = gb.GPUCachedFeature(fallback, 1)
    for batch in ([7], [7], [1, 7, 2], [3, 4, 5], [7]):
        cached.read(ids(batch))
    assert fallback.asked[-1] == []
    for _ in range(8):
        cached.read(ids([9]))
    assert fallback.asked[-1] == []


@pytest.mark.parametrize("size", [0, 4])
@pytest.mark.parametrize("bad", [-1, -4, COUNT])
def test_an_id_out_of_range_raises_and_spoils_nothing(ids, size, bad):
    cached = gb.GPUCachedFeature(numbered(), size)
    cached.read(ids([0]))
    with pytest.raises(IndexError, match=f"id {bad} is out of range"):
        cached.read(ids([1, bad]))
    assert cached.read(ids([0, 1, 3])).tolist() == [[0, 1], [2, 3], [6, 7]]


@pytest.mark.parametrize("from_the_start", [True, False])
def test_rows_that_need_gradients_are_not_cached(ids, from_the_start):
    weights = torch.zeros(4, requires_grad=from_the_start)
    with torch.no_grad():
        cached = gb.GPUCachedFeature(gb.TorchBasedFeature(weights), 4)
        cached.read(ids([1, 2]))
    assert (cached.cache_size_in_bytes == 0) == from_the_start
    weights.requires_grad_()
    cached.read(ids([1, 2, 2])).sum().backward()
    with torch.no_grad():
        weights -= weights.grad
        assert cached.read(ids([1, 2])).tolist() == [-1, -2]


def test_a_cache_made_for_inference_serves_training(ids):
    fallback = numbered()
    with torch.inference_mode():
        cached = gb.GPUCachedFeature(fallback, 4)
        cached.read(ids([1]))
    assert cached.read(ids([1, 2])).tolist() == [[2, 3], [4, 5]]


@given(st.integers(0, 4000), st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)), max_size=3))
def test_a_dict_shares_the_budget(budget, shapes):
    cached = gb.gpu_cached_feature(dict(enumerate(numbered(*each) for each in shapes)), budget)
    assert [(each.count(), *each.size()) for each in cached.values()] == shapes
    slots = [4 * width + 9 for _, width in shapes]
    usable = min(budget, sum(count * slot for (count, _), slot in zip(shapes, slots, strict=True)))
    assert (
        usable - sum(slots) <= sum(each.cache_size_in_bytes for each in cached.values()) <= usable
    )


def test_a_pickle_holds_the_budget_but_no_cached_row(ids):
    cached = gb.gpu_cached_feature(numbered(), 1e2)
    cached.read(ids([1]))
    copy = pickle.loads(pickle.dumps(cached))
    assert copy.read(ids([1])).tolist() == [[2, 3]]
    assert (copy.miss_rate, copy.cache_size_in_bytes, cached.cache_size_in_bytes) == (1, 85, 85)


def test_threads_read_and_update_together(device):
    plain, cached = numbered(500, 64), gb.GPUCachedFeature(numbered(500, 64), 40)

    def work(batch):
        stream = torch.cuda.Stream() if device.type == "cuda" else None
        with torch.cuda.stream(stream):
            cached.update(plain.read(batch[:20]), batch[:20])
            return torch.equal(cached.read(batch.to(device)).cpu(), plain.read(batch))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, torch.randint(500, (100, 60))))


def test_in_a_loader(skewed, contents, device):
    plain = gb.BasicFeatureStore({("node", None, "x"): numbered(9000)})
    cached = gb.gpu_cached_feature({("node", None, "x"): numbered(9000)}, 60_000)
    store = gb.BasicFeatureStore(cached)
    if device.type == "cuda":  # which makes the loader fetch in a thread
        assert store.pin_memory_()["node", None, "x"].is_pinned()

    def batches(features):
        pipe = gb.ItemSampler(gb.ItemSet(1000), 100, seed=5).sample_neighbor(skewed, [5, 5])
        return list(gb.DataLoader(pipe.copy_to(device).fetch_feature(features, ["x"])))

    assert contents(batches(store)) == contents(batches(plain))
    assert 0 < cached["node", None, "x"].miss_rate < 0.9


def test_without_a_gpu_it_takes_no_memory(monkeypatch):
    monkeypatch.setattr(_cached_feature, "_current_gpu", lambda: None)
    cached = gb.gpu_cached_feature(numbered(), 2**40)
    for _ in range(2):
        assert cached.read(torch.tensor([1])).tolist() == [[2, 3]]
    assert (cached.cache_size_in_bytes, cached.miss_rate) == (0, 1)


def test_what_is_refused():
    for wrong in (torch.ones(3), gb.BasicFeatureStore({}), {"x": torch.ones(3)}):
        with pytest.raises(TypeError, match="a cache wraps a feature"):
            gb.gpu_cached_feature(wrong, 100)
    for make in (gb.gpu_cached_feature, gb.GPUCachedFeature):
        with pytest.raises(ValueError, match="cannot be negative"):
            make(numbered(), -1)
    with pytest.raises(NotImplementedError, match=r"OnlyRead does not define count"):
        gb.gpu_cached_feature({"x": OnlyRead()}, 100)
