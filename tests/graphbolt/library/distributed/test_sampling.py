"""Samples of a DistGraph, beside those of one process."""

import pytest
import torch
from torch.testing import assert_close

import graphbolt as gb
import graphbolt.distributed as gd

SIZES = pytest.mark.parametrize("size", [2, 4])


def same(ours, theirs):
    assert_close(ours, theirs, rtol=0, atol=0, check_dtype=False)


def seeds_of(rank, count):
    """Rank 1 has none. The others' repeat, and are of both types."""
    dtype = torch.int32 if rank == 2 else torch.int64
    random = torch.Generator().manual_seed(rank)
    return torch.randint(count, (0 if rank == 1 else 70,), generator=random, dtype=dtype)


@SIZES
@pytest.mark.parametrize("part_method", ["metis", "random"])
def test_whole_neighbourhoods_equal_those_of_one_process(on_ranks, cut, size, part_method):
    made = cut("plain", size, part_method)

    def job(rank):
        graph, seeds = made.open(), seeds_of(rank, 300)
        theirs = made.graph.in_subgraph(made.old_nodes[seeds], edge_attributes=["weight"])
        with_weights = graph.in_subgraph(seeds, edge_attributes=["weight"])
        same(with_weights.edge_attributes, theirs.edge_attributes)
        for ours in (gd.sample_neighbors(graph, seeds, -1), gd.in_subgraph(graph, seeds.tolist())):
            same(ours.original_column_node_ids, seeds)
            same(ours.sampled_csc.indptr, theirs.sampled_csc.indptr)
            same(made.old_nodes[ours.sampled_csc.indices], theirs.sampled_csc.indices)
            same(made.old_edges[ours.original_edge_ids], theirs.original_edge_ids)
            assert ours.sampled_csc.indices.dtype == graph.idtype == torch.int64
        return len(theirs.original_edge_ids)

    assert on_ranks(size, job)[0] > 300


@SIZES
def test_typed_neighbourhoods_equal_those_of_one_process(on_ranks, cut, size):
    made = cut("typed", size)

    def job(rank):
        graph = made.open()
        seeds = [
            {"user": seeds_of(0, 60), "item": seeds_of(2, 90)},
            {},
            {"shop": torch.tensor([1])},
        ]
        seeds = [*seeds, {"item": seeds_of(3, 90)}][rank]
        theirs = made.graph.in_subgraph({k: made.old_nodes[k][v] for k, v in seeds.items()})
        for sample in (gd.sample_neighbors, gd.sample_etype_neighbors):
            ours = sample(graph, seeds, -1)
            assert ours.sampled_csc.keys() == theirs.sampled_csc.keys()
            for name, csc in ours.sampled_csc.items():
                sources = made.old_nodes[name.split(":")[0]][csc.indices]
                same(csc.indptr, theirs.sampled_csc[name].indptr)
                same(sources, theirs.sampled_csc[name].indices)
                edges = made.old_edges[name][ours.original_edge_ids[name]]
                same(edges, theirs.original_edge_ids[name])
                assert csc.indices.dtype == graph.idtype == torch.int32

    on_ranks(size, job)


def test_fanouts_weights_and_replacement(on_ranks, cut):
    made = cut("plain", 4)

    def job(rank):
        graph, seeds = made.open(), seeds_of(rank, 300)
        for prob, replace in [(None, False), (None, True), ("weight", False), ("weight", True)]:
            ours = gd.sample_neighbors(graph, seeds, 3, prob=prob, replace=replace)
            theirs = made.graph.sample_neighbors(made.old_nodes[seeds], 3, replace, prob)
            same(ours.sampled_csc.indptr, theirs.sampled_csc.indptr)
            src, dst = graph.find_edges(ours.original_edge_ids)
            same(src, ours.sampled_csc.indices)
            same(dst, gb.expand_indptr(ours.sampled_csc.indptr, node_ids=seeds))
            weights = graph.edata["weight"][ours.original_edge_ids]
            assert rank == 1 or (weights > 0).all() == (prob is not None)

    on_ranks(4, job)


def test_a_fanout_for_each_edge_type_or_for_all(on_ranks, cut):
    made = cut("typed", 2)

    def job(rank):
        graph, seeds = made.open(), {"user": torch.arange(60), "item": torch.arange(90)}
        old = {name: made.old_nodes[name] for name in seeds}
        by_relation = {"buys": 2, "bought_by": 0, "follows": -1, "sells": 1, "bans": 5}
        for fanout, theirs in [(by_relation, [2, 0, -1, 1, 5]), (2, [2] * 5)]:
            ours = gd.sample_etype_neighbors(graph, seeds, fanout, prob="weight")
            theirs = made.graph.sample_neighbors(old, theirs, probs_name="weight")
            for name, csc in ours.sampled_csc.items():
                same(csc.indptr, theirs.sampled_csc[name].indptr)
                assert (graph.edges[name].data["weight"][ours.original_edge_ids[name]] > 0).all()
        cscs = gd.sample_neighbors(graph, seeds, 2).sampled_csc
        assert (cscs["user:buys:item"].indptr + cscs["shop:sells:item"].indptr).diff().max() == 2

    on_ranks(2, job)


@pytest.mark.parametrize("kind", ["plain", "typed"])
def test_sampling_follows_a_mask_that_is_written_later(on_ranks, cut, kind):
    made = cut(kind, 2)

    def job(rank):
        graph = made.open()
        for etype in graph.canonical_etypes:
            policy = graph.get_edge_partition_policy(etype)
            mask = gd.DistTensor((graph.num_edges(etype),), torch.bool, part_policy=policy)
            graph.edges[etype].data["mask"] = mask
        seeds = torch.arange(300) if kind == "plain" else {"item": torch.arange(90)}
        mask = graph.edges[graph.etypes[0]].data["mask"]
        for allowed in ([], [5, 399], [5, 399, 200]):
            mask[allowed] = True
            ids = gd.sample_neighbors(graph, seeds, -1, prob="mask").original_edge_ids
            ids = ids if kind == "plain" else torch.cat(list(ids.values()))
            assert sorted(ids.tolist()) == sorted(allowed)

    on_ranks(2, job)


def test_labor_picks_what_one_process_picks(on_ranks, cut):
    """So a neighbour has one draw in all parts, which is the point of LABOR."""
    made = cut("plain", 4)
    new_ids = made.old_nodes.argsort()
    renumbered = gb.graph_from_edges(*(new_ids[end[made.old_edges]] for end in made.edges), 300)

    def job(rank):
        samples = []
        for graph in (made.open(), renumbered):
            gb.seed(rank)
            sample = graph.sample_layer_neighbors(seeds_of(rank, 300), 3)
            samples.append([sample.sampled_csc.indices, sample.original_edge_ids])
        same(*samples)

    on_ranks(4, job)


def test_draws_are_even_independent_and_repeatable(on_ranks, tmp_path):
    """Two nodes in different parts have the same four neighbours."""
    graph = gb.graph_from_edges(torch.arange(2, 6).repeat(2), torch.arange(8) // 4)
    apart = {"balance_ntypes": torch.arange(6) < 2, "part_method": "random"}
    old, _ = gd.partition_graph(graph, "g", 2, tmp_path, return_mapping=True, **apart)

    def job(rank):
        graph = gd.DistGraph("g", part_config=tmp_path / "g.json")
        seeds, picks = old.argsort()[:2].repeat(4000), []
        for _ in range(2):
            gb.seed(rank)
            picks.append(old[gd.sample_neighbors(graph, seeds, 1).sampled_csc.indices] - 2)
        same(*picks)
        pairs = torch.bincount(picks[0][::2] * 4 + picks[0][1::2], minlength=16)
        assert ((pairs - 250) ** 2 / 250).sum() < 45  # chi-squared with 15 degrees of freedom
        return picks[0].tolist()

    first, second = on_ranks(2, job)
    assert first != second


@SIZES
def test_degrees_and_edges(on_ranks, cut, size):
    plain, typed = cut("plain", size), cut("typed", size)

    def check(graph, etype, edges, old_edges, old_nodes):
        found = graph.find_edges(torch.arange(len(old_edges)).flip(0), etype)
        for degrees, given, ours, old in zip(
            (graph.out_degrees, graph.in_degrees), edges, found, old_nodes, strict=True
        ):
            same(old[ours], given[old_edges.flip(0)])
            same(degrees(etype=etype), torch.bincount(given, minlength=len(old))[old])
            same(degrees([1, 0], etype), torch.bincount(given, minlength=len(old))[old[[1, 0]]])

    def job(rank):
        graph = plain.open()
        assert (graph.num_nodes(), graph.num_edges(), graph.rank()) == (300, 3000, rank)
        check(graph, None, plain.edges, plain.old_edges, [plain.old_nodes] * 2)
        graph = typed.open()
        assert (graph.num_nodes(), graph.num_nodes("item"), graph.num_edges("buys")) == (
            152,
            90,
            400,
        )
        for name, edges in typed.edges.items():
            old_nodes = [typed.old_nodes[end] for end in name.split(":")[::2]]
            check(graph, name, edges, typed.old_edges[name], old_nodes)
        graph.barrier()

    on_ranks(size, job)


def test_mistakes_in_a_call_are_named(on_ranks, cut):
    plain, typed = cut("plain", 2), cut("typed", 2)

    def job(rank):
        graph, with_types, seeds = plain.open(), typed.open(), torch.tensor([0])
        for message, call in {
            'edge_dir is "in"': lambda: gd.sample_neighbors(graph, seeds, 1, "out"),
            "no edge attribute 'p'": lambda: gd.sample_neighbors(graph, seeds, 1, prob="p"),
            "must be a DistGraph": lambda: gd.in_subgraph(plain.graph, seeds),
            "name one of the graph's node types": lambda: gd.in_subgraph(with_types, seeds),
            "not 'likes'": lambda: with_types.find_edges(seeds, "likes"),
            "has no types": lambda: graph.num_nodes("user"),
            r"use graph.nodes\[TYPE\].data": lambda: with_types.ndata,
            "no feature 'x', only": lambda: graph.ndata["x"],
        }.items():
            with pytest.raises((ValueError, TypeError, KeyError), match=message):
                call()

    on_ranks(2, job)
