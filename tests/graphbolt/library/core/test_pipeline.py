import os
import random
import threading
import traceback
import warnings
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

import numpy
import pytest
import torch

import graphbolt as gb
from graphbolt import _dataloader, _items, _loading, _random, _stages


def store_for(graph):
    return gb.BasicFeatureStore(
        {
            ("node", None, "feat"): gb.TorchBasedFeature(
                torch.arange(graph.num_nodes)[:, None] / 2
            ),
            ("edge", None, "id"): gb.TorchBasedFeature(torch.arange(graph.num_edges)),
        }
    )


def pipeline(graph, device):
    items = gb.ItemSet((torch.arange(100), -torch.arange(100)), names=("seeds", "labels"))
    pipe = gb.ItemSampler(items, 32, shuffle=True, seed=3).sample_neighbor(graph, [3, 2])
    return pipe.copy_to(device).fetch_feature(store_for(graph), ["feat"], ["id"])


def seeds_of(batches):
    return [batch.seeds.tolist() for batch in batches]


def test_two_hops(ids):
    graph = gb.graph_from_edges(ids([5, 0, 6, 7, 2, 2, 4]), ids([0, 1, 2, 2, 3, 4, 4]))
    (batch,) = gb.ItemSampler(gb.ItemSet(ids([0, 3, 4])), 3).sample_neighbor(graph, [2, 2])
    outer, inner = batch.sampled_subgraphs
    assert inner.original_row_node_ids.tolist() == [0, 3, 4, 5, 2]
    assert inner.sampled_csc.indptr.tolist() == [0, 1, 2, 4]
    assert inner.sampled_csc.indices.tolist() == [3, 4, 4, 2]
    assert (
        outer.original_row_node_ids.tolist() == batch.input_nodes.tolist() == [0, 3, 4, 5, 2, 6, 7]
    )
    assert outer.sampled_csc.indptr.tolist() == [0, 1, 2, 4, 4, 6]
    assert outer.sampled_csc.indices.tolist() == [3, 4, 4, 2, 5, 6]


def test_a_repeated_seed_keeps_its_row(ids):
    graph = gb.graph_from_edges(ids([1, 0]), ids([0, 1]))
    (batch,) = gb.ItemSampler(gb.ItemSet(torch.tensor([1, 1])), 2).sample_neighbor(graph, [1])
    assert batch.input_nodes.tolist() == [1, 1, 0]
    assert batch.sampled_subgraphs[0].sampled_csc.indices.tolist() == [2, 2]


def test_a_batch_is_consistent(skewed, device):
    loader = gb.DataLoader(pipeline(skewed, device))
    batches = list(loader)
    assert len(batches) == len(loader) == 4
    for batch in batches:
        assert batch.node_features["feat"].device.type == batch.labels.device.type == device.type
        assert torch.equal(batch.labels, -batch.seeds)
        assert torch.equal(batch.node_features["feat"].flatten(), batch.input_nodes / 2)
        for hop, edges, fanout in zip(
            batch.sampled_subgraphs, batch.edge_features, [3, 2], strict=True
        ):
            assert hop.sampled_csc.indptr.diff().max() == fanout
            assert torch.equal(edges["id"], hop.original_edge_ids)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 1, "multiprocessing_context": "spawn"},
        {"overlap_feature_fetch": False, "max_uva_threads": 32},
    ],
    ids=str,
)
def test_no_option_changes_the_batches(skewed, device, contents, options):
    loader = gb.DataLoader(pipeline(skewed, device), **options)
    assert contents(list(loader)) == contents(list(pipeline(skewed, "cpu")))


def test_copy_to_moves_what_a_transform_made():
    pair = namedtuple("pair", "seeds other")
    pipe = gb.ItemSampler(gb.ItemSet(1), 1)
    pipe = pipe.transform(lambda batch: pair(batch.seeds, {"layer": torch.nn.PReLU(), "n": 1}))
    (batch,) = pipe.copy_to("meta")
    assert batch.seeds.is_meta
    assert batch.other["layer"].weight.is_meta
    assert batch.other["n"] == 1


@pytest.fixture
def fake_cuda(monkeypatch):
    """A machine whose current GPU is cuda:1. Features seem pinned; tensors stay on the CPU."""
    cuda = MagicMock()
    cuda.current_stream().device = cuda.Stream.return_value.device = torch.device("cuda:1")
    for name in ("is_available", "current_stream", "set_device", "Stream", "stream"):
        monkeypatch.setattr(torch.cuda, name, getattr(cuda, name))
    monkeypatch.setattr(_stages.CopyTo, "__call__", lambda self, batch, key: batch)
    monkeypatch.setattr(gb.TorchBasedFeature, "is_pinned", lambda self: True)
    _dataloader._side_stream.cache_clear()
    yield cuda
    _dataloader._side_stream.cache_clear()


@pytest.mark.filterwarnings("error")
def test_a_cpu_wheel_needs_no_flag_on_a_cuda_machine(skewed, fake_cuda, monkeypatch):
    monkeypatch.setattr(_loading, "has_cuda", lambda: False)
    torch.ops.graphbolt.set_max_uva_threads(6144)
    assert len(list(gb.DataLoader(pipeline(skewed, "cuda")))) == 4
    fake_cuda.Stream.assert_not_called()


def test_overlap_keeps_to_one_gpu_and_one_stream(skewed, contents, fake_cuda, monkeypatch):
    monkeypatch.setattr(_loading, "has_cuda", lambda: True)
    chosen = []
    fake_cuda.set_device.side_effect = lambda gpu: chosen.append(
        (threading.current_thread().name, gpu.index)
    )
    loader, plain = gb.DataLoader(pipeline(skewed, "cuda")), pipeline(skewed, "cpu")
    assert contents([*loader, *loader]) == contents([*plain, *plain])
    assert chosen == [("graphbolt-fetch_0", 1)] * 2
    fake_cuda.Stream.assert_called_once_with(torch.device("cuda:1"))


def test_workers_read_the_parents_graph():
    graph = gb.graph_from_edges(torch.tensor([0]), torch.tensor([0]))
    address = graph.indices.data_ptr()
    pipe = gb.ItemSampler(gb.ItemSet(4), 1).transform(
        lambda _: (os.getpid(), graph.indices.data_ptr())
    )
    processes, addresses = map(set, zip(*gb.DataLoader(pipe, num_workers=2), strict=True))
    assert len(processes - {os.getpid()}) == 2
    assert addresses == {address} == {graph.indices.data_ptr()}


def test_sampling_in_a_transform_follows_from_the_batch(skewed):
    def draw(*_):
        return tuple(skewed.sample_neighbors(torch.tensor([0]), 5).original_edge_ids.tolist())

    def draws(workers):
        pipe = gb.ItemSampler(gb.ItemSet(2), 1, seed=1).transform(lambda _: [draw(), draw()])
        pipe = pipe.transform(lambda earlier: [*earlier, draw()])
        return [each for batch in gb.DataLoader(pipe, workers) for each in batch]

    first = draws(0)
    assert first == draws(0) == draws(2)
    assert len({*first, draw()}) == 7


def test_other_draws_in_a_transform_follow_from_the_batch_too():
    def draw(*_):
        return int(torch.randint(2**40, ())), random.random(), numpy.random.rand()

    def draws(workers):
        pipe = gb.ItemSampler(gb.ItemSet(3), 1, seed=1).transform(draw)
        return list(gb.DataLoader(pipe, workers))

    def draw_after(action):
        for seed in (torch.manual_seed, random.seed, numpy.random.seed):
            seed(7)
        action()
        return draw()

    first = draws(0)
    assert first == draws(2)
    assert len({number for batch in first for number in batch}) == 9
    assert draw_after(lambda: draws(0)) == draw_after(lambda: None)


def test_torchs_seed_governs_a_transform_where_graphbolt_has_none(monkeypatch):
    def draws(seed, workers):
        torch.manual_seed(seed)
        pipe = gb.ItemSampler(gb.ItemSet(2), 1).transform(lambda _: int(torch.randint(2**40, ())))
        return [*gb.DataLoader(pipe, workers), *pipe]

    monkeypatch.setattr(_random, "_seeded", False)
    assert draws(1, 0) == draws(1, 1) != draws(2, 0)
    assert len(set(draws(1, 0))) == 4


def test_a_transform_in_the_background_leaves_torchs_generator_alone():
    pipe = gb.ItemSampler(gb.ItemSet(1), 1).transform(lambda _: torch.get_rng_state())
    with ThreadPoolExecutor(1) as thread:
        (state,) = thread.submit(list, pipe).result()
    assert torch.equal(state, torch.get_rng_state())


def test_a_transform_may_set_its_own_blocks():
    (batch,) = gb.ItemSampler(gb.ItemSet(1), 1)
    assert batch.blocks is None
    batch.blocks = ["mine"]
    assert batch.to("cpu").blocks == ["mine"]


def test_a_shared_tensor_stays_shared():
    table = torch.zeros(3).share_memory_()
    (batch,) = gb.DataLoader(gb.ItemSampler(gb.ItemSet(1), 1).transform(lambda _: table), 1)
    table += 1
    assert batch.tolist() == [1, 1, 1]


def test_batches_from_a_worker_hold_no_open_files(skewed, contents):
    def pipe():
        return gb.ItemSampler(gb.ItemSet(200), 1, seed=0).sample_neighbor(skewed, [2, 2])

    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    kept = list(gb.DataLoader(pipe(), num_workers=1))
    assert len(os.listdir("/proc/self/fd")) < before + 20  # noqa: PTH208
    assert contents(kept) == contents(list(pipe()))


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_a_worker_sends_any_tensor():
    def make(_):
        once = torch.arange(6).view(2, 3).T
        odd = [torch.tensor(True), torch.zeros(0, 2), torch.ones(3).half()[::3], once[:1, :1]]
        return [once, once, *odd, torch.tensor([1j]).conj(), torch.eye(2).to_sparse()]

    (batch,) = gb.DataLoader(gb.ItemSampler(gb.ItemSet(1), 1).transform(make), num_workers=1)
    assert batch[0] is batch[1]
    torch.testing.assert_close(batch, make(None))


def test_a_workers_error_reaches_the_loop(skewed):
    pipe = gb.ItemSampler(gb.ItemSet(torch.tensor([9000])), 1).sample_neighbor(skewed, [1])
    with pytest.raises(IndexError, match="seed 9000") as caught:
        list(gb.DataLoader(pipe, num_workers=1))
    traceback.clear_frames(caught.tb)  # in a cycle of references, the worker takes 5 s to end


def test_epochs_differ_and_can_be_replayed():
    sampler = gb.ItemSampler(gb.ItemSet(50), 50, shuffle=True, seed=1)
    first, second = seeds_of(sampler), seeds_of(sampler)
    assert first != second
    assert sorted(first[0]) == sorted(second[0]) == list(range(50))
    sampler.set_epoch(1)
    assert seeds_of(sampler) == second
    longer = sampler.copy_to("cpu")
    longer.set_epoch(0)
    assert seeds_of(longer) == first


def test_gb_seed_governs_a_sampler_without_its_own(skewed, contents):
    pipe = gb.ItemSampler(gb.ItemSet(50), 9, shuffle=True).sample_neighbor(skewed, [2])
    first, second = contents(list(pipe)), contents(list(pipe))
    gb.seed(0)
    assert contents(list(pipe)) == first != second


@pytest.mark.parametrize(
    ("count", "options", "sizes"),
    [
        (0, {}, [[]]),
        (9, {}, [[4, 4, 1]]),
        (9, {"drop_last": True}, [[4, 4]]),
        (9, {}, [[4, 1], [4]]),
        (9, {"drop_uneven_inputs": True}, [[4], [4]]),
        (15, {"drop_uneven_inputs": True, "drop_last": True}, [[4], [4]]),
        (2, {}, [[1], [1], []]),
    ],
)
def test_ranks_share_out_the_items(monkeypatch, count, options, sizes):
    monkeypatch.setenv("WORLD_SIZE", str(len(sizes)))
    seen = []
    for rank, expected in enumerate(sizes):
        monkeypatch.setenv("RANK", str(rank))
        sampler = gb.DistributedItemSampler(gb.ItemSet(count), 4, shuffle=True, **options)
        batches = seeds_of(sampler)
        assert ([len(batch) for batch in batches], len(sampler)) == (expected, len(expected))
        seen += [seed for batch in batches for seed in batch]
    assert len(seen) == len(set(seen))
    assert seeds_of(gb.ItemSampler(gb.ItemSet(3), 4, split_by_rank=False)) == [[0, 1, 2]]


def test_a_share_that_was_not_asked_for_warns_once(monkeypatch):
    def warnings_of(sampler):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert seeds_of(sampler) == [[0, 2]]
        return [str(each.message) for each in caught]

    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    _items._warn_once_of_shares.cache_clear()
    items = gb.ItemSet(4)
    assert not warnings_of(gb.ItemSampler(items, 4, split_by_rank=True))
    assert not warnings_of(gb.DistributedItemSampler(items, 4))
    (message,) = warnings_of(gb.ItemSampler(items, 4))
    assert "split_by_rank=False" in message
    assert not warnings_of(gb.ItemSampler(items, 4))


def test_dgls_hints_for_speed_change_nothing(skewed, contents):
    def batches(hints, overlap):
        pipe = gb.ItemSampler(gb.ItemSet(9), 4, seed=0).sample_neighbor(skewed, [2], **hints)
        return contents(
            list(pipe.fetch_feature(store_for(skewed), ["feat"], overlap_fetch=overlap))
        )

    assert batches({"overlap_fetch": True, "asynchronous": True}, False) == batches({}, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pipe, graph: gb.ItemSet([1, 2]), "a tensor"),
        (lambda pipe, graph: gb.ItemSet((torch.ones(1), torch.ones(2))), "one length"),
        (lambda pipe, graph: gb.ItemSet(3, names="nodes"), "names are"),
        (lambda pipe, graph: gb.ItemSampler(torch.ones(1), 1), "gb.ItemSet"),
        (lambda pipe, graph: gb.ItemSampler(gb.ItemSet(1), 0), "batch_size"),
        (lambda pipe, graph: pipe.sample_neighbor(graph, 4), "entry for each hop"),
        (lambda pipe, graph: pipe.sample_neighbor([4], graph), "graph must be"),
        (lambda pipe, g: pipe.sample_neighbor(g, [4]).sample_neighbor(g, [4]), "all hops"),
        (lambda pipe, g: pipe.fetch_feature(store_for(g)).sample_neighbor(g, [4]), "before fetch"),
        (lambda pipe, graph: pipe.fetch_feature(torch.ones(1), ["feat"]), "BasicFeatureStore"),
        (lambda pipe, graph: store_for(graph).read("node", None, "feat", [0]), "must be tensors"),
        (lambda pipe, graph: gb.save_graph("a.graph", graph), "graph comes first"),
        (lambda pipe, graph: pipe.sample_neighbor(graph, [4], prob_name="w"), "'weight'"),
        (lambda pipe, graph: pipe.fetch_feature(store_for(graph), "feat"), "list of names"),
        (lambda pipe, graph: pipe.fetch_feature(store_for(graph), ["x"]), "only .*feat"),
        (lambda pipe, graph: gb.BasicFeatureStore({"feat": None}), "a key is"),
        (lambda pipe, g: pipe.fetch_feature(store_for(g), None, ["id"]), "needs sampled edges"),
        (lambda pipe, graph: pipe.exclude_seed_edges(), "put sample_neighbor before exclude"),
        (
            lambda pipe, g: pipe.sample_neighbor(g, [4]).sample_uniform_negative(g, 1),
            "negative before",
        ),
        (
            lambda pipe, g: (
                pipe.sample_neighbor(g, [1])
                .fetch_feature(store_for(g), None, ["id"])
                .exclude_seed_edges()
            ),
            "exclude_seed_edges before fetch_feature",
        ),
        (lambda pipe, graph: pipe.sample_uniform_negative(graph, 0), "1 or more"),
        (lambda pipe, g: pipe.sample_layer_neighbor(g, [1], batch_dependency=4), "dependency=1"),
        (lambda pipe, graph: gb.ItemSet((torch.ones(1),) * 2, ("seeds", "blocks")), "another name"),
        (lambda pipe, graph: gb.DataLoader([]), "takes a pipeline"),
    ],
)
def test_mistakes_are_named_at_once(skewed, call, message):
    with pytest.raises((TypeError, ValueError, KeyError), match=message):
        call(gb.ItemSampler(gb.ItemSet(1), 1), skewed)
