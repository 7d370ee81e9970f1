"""With a fanout of -1 or 0 nothing is drawn, so both libraries must give the very same."""

import pytest
import torch

SAMPLERS = ["sample_neighbor", "sample_layer_neighbor"]
SEEDS = [{"item": [7, 0, 29], "user": [19, 3, 4]}, {"user": [5, 2]}, {"shop": [1], "item": [8]}]
FANOUTS = [[-1], [-1, -1, -1, -1, -1], [0, -1, -1, -1, 0], [-1, 0, 0, 0, -1]]


def tensors(values, dtype):
    return {name: torch.tensor(each, dtype=dtype) for name, each in values.items()}


def test_a_typed_graph(typed, assert_same):
    sizes = ("num_nodes", "num_edges", "total_num_nodes", "total_num_edges")
    arrays = ("csc_indptr", "indices", "node_type_offset", "type_per_edge", "edge_attributes")
    assert_same(*typed.values(), *sizes, *arrays, "node_type_to_id", "edge_type_to_id")


def test_a_graph_without_types(untyped, assert_same):
    ours, theirs = untyped.values()
    assert_same(ours, theirs, "num_nodes", "num_edges", "csc_indptr", "indices", "edge_attributes")
    for name in ("node_type_offset", "type_per_edge", "node_type_to_id", "edge_type_to_id"):
        assert getattr(ours, name) is getattr(theirs, name) is None


def test_a_graph_from_dgls_own_arrays(typed, dtype, on_both, assert_same):
    _, theirs = typed.values()
    names = ["csc_indptr", "indices", "node_type_offset", "type_per_edge", "node_type_to_id"]
    names += ["edge_type_to_id", "node_attributes", "edge_attributes"]
    arguments = [getattr(theirs, name) for name in names]
    seeds = tensors(SEEDS[0], dtype)
    assert_same(
        *on_both(typed, lambda gb, _: gb.fused_csc_sampling_graph(*arguments).in_subgraph(seeds))
    )


@pytest.mark.parametrize("seeds", SEEDS)
def test_in_subgraph(typed, dtype, on_both, assert_same, seeds):
    assert_same(*on_both(typed, lambda _, graph: graph.in_subgraph(tensors(seeds, dtype))))


@pytest.mark.parametrize("method", ["sample_neighbors", "sample_layer_neighbors"])
@pytest.mark.parametrize("fanouts", FANOUTS)
def test_one_hop(typed, dtype, on_both, assert_same, method, fanouts):
    arguments = tensors(SEEDS[0], dtype), torch.tensor(fanouts)
    assert_same(*on_both(typed, lambda _, graph: getattr(graph, method)(*arguments)))


@pytest.mark.parametrize("deduplicate", [True, False])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_three_hops(untyped, dtype, on_both, one_batch, assert_same, sampler, deduplicate):
    def sample(gb, graph):
        pipe = one_batch(gb, torch.tensor([9, 39, 2, 30], dtype=dtype))
        return next(iter(getattr(pipe, sampler)(graph, [-1] * 3, deduplicate=deduplicate)))

    ours, theirs = on_both(untyped, sample)
    assert_same(ours, theirs, "seed_nodes", "input_nodes", "sampled_subgraphs")
    assert_same(ours.node_ids(), theirs.node_ids())
    assert ours.num_layers() == theirs.num_layers()
    for number, hops in enumerate(
        zip(ours.sampled_subgraphs, theirs.sampled_subgraphs, strict=True)
    ):
        assert_same(*hops, "original_column_node_ids")
        assert_same(ours.edge_ids(number), theirs.edge_ids(number))


@pytest.mark.parametrize("deduplicate", [True, False])
@pytest.mark.parametrize("seeds", SEEDS)
def test_three_typed_hops(typed, dtype, on_both, one_batch, assert_same, seeds, deduplicate):
    def sample(gb, graph):
        fanouts = [torch.tensor(each) for each in (FANOUTS[2], FANOUTS[0], FANOUTS[1])]
        pipe = one_batch(gb, tensors(seeds, dtype))
        return next(iter(pipe.sample_neighbor(graph, fanouts, deduplicate=deduplicate)))

    ours, theirs = on_both(typed, sample)
    assert_same(ours, theirs, "seed_nodes", "input_nodes", "sampled_subgraphs")
    assert_same(ours.node_ids(), theirs.node_ids())
    for hops in zip(ours.sampled_subgraphs, theirs.sampled_subgraphs, strict=True):
        assert_same(*hops, "original_column_node_ids")


def test_typed_features(typed, dtype, on_both, one_batch, assert_same):
    features = {
        ("node", "user", "age"): torch.randint(99, (20, 1)),
        ("node", "user", "feat"): torch.randn(20, 3),
        ("node", "item", "feat"): torch.randn(30, 2, 2).half(),
        ("edge", "user:buys:item", "price"): torch.rand(70, 1),
        ("edge", "shop:sells:item", "price"): torch.rand(40, 1),
    }

    def fetch(gb, graph):
        store = gb.BasicFeatureStore({k: gb.TorchBasedFeature(v) for k, v in features.items()})
        of_nodes = {"user": ["age", "feat"], "item": ["feat"]}
        of_edges = {"user:buys:item": ["price"], "shop:sells:item": ["price"]}
        pipe = one_batch(gb, tensors(SEEDS[1], dtype)).sample_neighbor(graph, [-1, -1])
        return next(iter(pipe.fetch_feature(store, of_nodes, of_edges)))

    assert_same(*on_both(typed, fetch), "node_features", "edge_features")


def test_typed_unique_and_compact(typed, dtype, on_both, assert_same):
    ids = {name: list(torch.randint(15, (3, 10), dtype=dtype)) for name in ("user", "item")}
    assert_same(*on_both(typed, lambda gb, _: gb.unique_and_compact(ids)))
