"""The pipeline and DistDataLoader over a DistGraph, with uneven shares."""

import pytest
import torch
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

import graphbolt as gb
import graphbolt.distributed as gd

SHARES = [torch.arange(50), torch.arange(0), torch.arange(50, 52), torch.arange(52, 69)]


def same(ours, theirs):
    assert_close(ours, theirs, rtol=0, atol=0, check_dtype=False)


def seen(batches):
    return [batch.seeds.tolist() for batch in batches]


def flat(lists):
    return sorted(item for each in lists for item in each)


@pytest.mark.parametrize("size", [2, 4])
def test_batches_equal_those_of_one_process(on_ranks, cut, size):
    made = cut("plain", size)

    def through(graph, store, seeds, batch_size):
        pipe = gb.ItemSampler(gb.ItemSet(seeds), batch_size, split_by_rank=False)
        pipe = pipe.sample_neighbor(graph, [-1, -1]).copy_to("cpu")
        return gb.DataLoader(pipe.fetch_feature(store, ["feat"], ["price"]))

    def job(rank):
        graph = made.open()
        batches = list(through(graph, graph.feature, SHARES[rank], 16))
        assert len(batches) == 4
        for ours in (batch for batch in batches if len(batch.seeds)):
            (theirs,) = through(made.graph, made.store, made.old_nodes[ours.seeds], 16)
            same(made.old_nodes[ours.input_nodes], theirs.input_nodes)
            same(ours.node_features, theirs.node_features)
            same(ours.edge_features, theirs.edge_features)
            for hop, their_hop in zip(
                ours.sampled_subgraphs, theirs.sampled_subgraphs, strict=True
            ):
                same(vars(hop.sampled_csc), vars(their_hop.sampled_csc))
        assert flat(seen(batches)) == SHARES[rank].tolist()

    on_ranks(size, job)


def test_uneven_shares_train_with_ddp(on_ranks, cut):
    made = cut("plain", 4)

    def job(rank):
        graph = made.open()
        model = DistributedDataParallel(torch.nn.Linear(5, 2))
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        pipe = gb.ItemSampler(gb.ItemSet(SHARES[rank]), 16, shuffle=True)
        pipe = pipe.sample_layer_neighbor(graph, [2, 2], prob_name="weight")
        loader = gb.DataLoader(pipe.fetch_feature(graph.feature, ["feat"]))
        if rank == 0:  # as a progress bar would
            assert len(loader) == 4

        def collate(items):
            hop = gd.sample_neighbors(graph, items, 2)
            seeds = hop.original_column_node_ids
            return gb.MiniBatch(seeds, node_features={"feat": graph.ndata["feat"][seeds]})

        sizes = []
        for batches in (loader, loader, gd.DistDataLoader(SHARES[rank], 16, True, collate)):
            seeds = []
            for batch in batches:
                scores = model(batch.node_features["feat"][: len(batch.seeds)])
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(scores, batch.seeds % 2).backward()
                optimizer.step()
                seeds.append(batch.seeds.tolist())
            assert flat(seeds) == SHARES[rank].tolist()
            sizes.append(list(map(len, seeds)))
        assert sizes[0] == sizes[1] == sizes[2]
        return sizes[0], model.module.weight.detach()

    sizes, weights = zip(*on_ranks(4, job), strict=True)
    assert sizes == ([16, 16, 16, 2], [0, 0, 0, 0], [0, 1, 0, 1], [4, 4, 4, 5])
    assert weights[0].isfinite().all()
    assert all(torch.equal(each, weights[0]) for each in weights)


def test_dropping_items(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        graph, ids = made.open(), torch.arange([50, 20][rank])
        sizes = [[len(batch) for batch in gd.DistDataLoader(ids, 16, drop_last=True)]]
        for option in ("drop_last", "drop_uneven_inputs"):
            pipe = gb.ItemSampler(gb.ItemSet(ids), 16, **{option: True}).sample_neighbor(graph, [1])
            sizes.append(list(map(len, seen(pipe))))
        return sizes

    first, second = on_ranks(2, job)
    assert first == [[16], [16], [16, 16]]
    assert second == [[16], [16], [16, 4]]


@pytest.mark.filterwarnings("error")
def test_a_share_is_not_split_again_but_common_items_are(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        graph = made.open()
        share = gd.node_split(graph.ndata["train_mask"])
        without_graph = gb.ItemSampler(gb.ItemSet(share), 10)
        a_copy = gb.ItemSampler(gb.ItemSet(share.clone()), 10).sample_neighbor(graph, [1])
        shuffled = gb.ItemSampler(gb.ItemSet(share[torch.randperm(len(share))]), 10)
        for pipe in (without_graph, a_copy, shuffled):
            assert (flat(seen(pipe)), len(pipe)) == (share.tolist(), 6)
        with pytest.raises(ValueError, match="a second split by rank"):
            gb.DistributedItemSampler(gb.ItemSet(share), 10)
        with pytest.raises(ValueError, match="a second split by rank"):
            gb.DistributedItemSampler(gb.ItemSet(share + 0), 10).sample_neighbor(graph, [1])
        if rank == 0:
            alone = gb.ItemSampler(gb.ItemSet(share), 10, split_by_rank=False)
            assert flat(seen(alone)) == share.tolist()
        common = gb.DistributedItemSampler(gb.ItemSet(101), 10, shuffle=True)
        return seen(common.sample_neighbor(graph, [1]))

    first, second = on_ranks(2, job)
    assert len(first) == len(second) == 6
    assert flat(first + second) == list(range(101))


def test_the_same_items_in_another_order_are_no_share(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        graph = made.open()
        torch.manual_seed(rank)
        nodes = torch.randperm(100, dtype=[torch.int32, torch.int64][rank])
        for seeds in (nodes, torch.stack([nodes % 7, nodes % 9], dim=1)):
            with pytest.raises(ValueError, match="the same items in different orders"):
                gb.ItemSampler(gb.ItemSet(seeds), 16)
        whole = gb.ItemSampler(gb.ItemSet(nodes), 16, split_by_rank=False)
        assert flat(seen(whole.sample_neighbor(graph, [1]))) == list(range(100))
        crossed = [[0, rank], [1, 1 - rank]]  # the pairs differ, though their ends do not
        assert seen(gb.ItemSampler(gb.ItemSet(torch.tensor(crossed)), 2)) == [crossed]

    on_ranks(2, job)


def test_ranks_that_are_seeded_alike_draw_differently(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        graph, picks = made.open(), []
        for _ in range(2):
            gb.seed(0)
            hub = graph.in_degrees().argmax()[None]
            loader = gd.DistDataLoader([0, 0], 1, collate_fn=of_whole_graph)
            hops = [gd.sample_neighbors(graph, hub, 10), *loader]
            picks.append([tuple(hop.original_edge_ids.tolist()) for hop in hops])
        assert picks[0] == picks[1]
        return picks[0]

    def of_whole_graph(items):
        return made.graph.sample_neighbors(torch.tensor(items), 10)

    assert len(set(flat(on_ranks(2, job)))) == 6


def test_ranks_whose_items_are_of_different_types(on_ranks, cut):
    made = cut("typed", 4)
    items = [{"user": 9, "item": 30}, {"item": 5}, {"shop": 2}, {"user": 0}]
    keys = {name: ["feat"] for name in ("user", "item", "shop")}

    def job(rank):
        graph = made.open()
        sets = {name: gb.ItemSet(count) for name, count in items[rank].items()}
        pipe = gb.ItemSampler(gb.HeteroItemSet(sets), 8)
        sampled = pipe.sample_neighbor(graph, [2, [1, 2, 3, 4, 5]])
        sampled = sampled.fetch_feature(graph.feature, keys, {"user:buys:item": ["price"]})
        counts = dict.fromkeys(items[rank], 0)
        for batch in [*sampled, *pipe.fetch_feature(graph.feature, keys)]:
            nodes = batch.input_nodes or batch.seeds
            assert set(batch.node_features) == {(name, "feat") for name in nodes}
            for name, ids in nodes.items():
                theirs = made.store.read("node", name, "feat", made.old_nodes[name][ids])
                same(batch.node_features[name, "feat"], theirs)
            for hop, features in zip(
                batch.sampled_subgraphs or (), batch.edge_features or (), strict=True
            ):
                edges = made.old_edges["user:buys:item"][hop.original_edge_ids["user:buys:item"]]
                theirs = made.store.read("edge", "user:buys:item", "price", edges)
                same(features["user:buys:item", "price"], theirs)
            for name, ids in batch.seeds.items():
                counts[name] += len(ids)
        assert counts == {name: 2 * count for name, count in items[rank].items()}

    on_ranks(4, job)


@pytest.mark.parametrize(("kind", "etype"), [("plain", None), ("typed", "user:buys:item")])
def test_links_with_negatives(on_ranks, cut, kind, etype):
    made = cut(kind, 2)

    def of_type(value, name=etype):
        return value[name] if etype else value

    def job(rank):
        graph = made.open()
        mask = torch.arange(graph.num_edges(etype)) < 40  # all in the first part
        edges = gd.edge_split(mask, etype=etype, force_even=False)
        items = gb.ItemSet(torch.stack(graph.find_edges(edges, etype), dim=1))
        pipe = gb.ItemSampler(gb.HeteroItemSet({etype: items}) if etype else items, 16)
        pipe = pipe.sample_uniform_negative(graph, 3).sample_neighbor(graph, [-1])
        true_pairs, parts_of_negatives = 0, set()
        for batch in pipe.exclude_seed_edges():
            pairs, labels = of_type(batch.seeds), of_type(batch.labels)
            places = of_type(batch.compacted_seeds)
            same(of_type(batch.input_nodes, "item")[places[:, 1]], pairs[:, 1])
            left = graph.find_edges(of_type(batch.sampled_subgraphs[0].original_edge_ids), etype)
            assert not set(zip(*(end.tolist() for end in left), strict=True)) & set(
                map(tuple, pairs.tolist())
            )
            true_pairs += int(labels.sum())
            book, negatives = graph.get_partition_book(), pairs[labels == 0, 1]
            parts_of_negatives |= set(book.nid2partid(negatives, etype and "item").tolist())
        return true_pairs, parts_of_negatives

    assert on_ranks(2, job) == [(40, {0, 1}), (0, set())]


def test_a_cached_feature_still_reads_with_the_other_ranks(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        cached = gb.gpu_cached_feature(made.open().ndata["feat"], 1000)
        store = gb.BasicFeatureStore({("node", None, "feat"): cached})
        batches = list(gb.ItemSampler(gb.ItemSet(SHARES[rank]), 32).fetch_feature(store, ["feat"]))
        rows = torch.cat([batch.node_features["feat"] for batch in batches]).cpu()
        same(rows, made.store.read("node", None, "feat", made.old_nodes[SHARES[rank]]))
        return len(batches)

    assert on_ranks(2, job) == [2, 2]


def test_workers_sample_only_a_graph_that_is_whole(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        graph = made.open()
        items = gb.ItemSampler(gb.ItemSet(SHARES[rank]), 32, split_by_rank=False)
        with pytest.raises(ValueError, match=r"workers cannot sample a DistGraph.*num_workers=0"):
            list(gb.DataLoader(items.sample_neighbor(graph, [2]), num_workers=1))
        pipe = items.sample_neighbor(made.graph, [2]).fetch_feature(graph.feature, ["feat"])
        batches = list(gb.DataLoader(pipe, num_workers=1))
        for batch in batches:
            same(batch.node_features["feat"], graph.ndata["feat"][batch.input_nodes])
        reading = items.transform(lambda batch: graph.ndata["feat"][batch.seeds])
        with pytest.raises(RuntimeError, match="a worker process cannot reach the other ranks"):
            list(gb.DataLoader(reading, num_workers=1))
        return len(batches)

    assert on_ranks(2, job) == [2, 2]
