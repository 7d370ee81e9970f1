"""Graphs with several types of node and edge."""

import pytest
import torch

import graphbolt as gb

BUYS, FOLLOWS, SOLD, VIEWS = (
    "user:buys:item",
    "user:follows:user",
    "item:sold_to:user",
    "user:views:item",
)


def degrees(hop, edge_type):
    return hop.sampled_csc[edge_type].indptr.diff()


def test_the_fused_layout(ids):
    src = {"b:to:a": ids([0, 0]), ("a", "to", "a"): ids([1])}
    dst = {"b:to:a": ids([1, 0]), ("a", "to", "a"): ids([0])}
    graph = gb.graph_from_edges(src, dst, {"a": 2, "b": 1})
    assert (graph.csc_indptr.tolist(), graph.indices.tolist()) == ([0, 2, 3, 3], [2, 1, 2])
    assert (graph.node_type_offset.tolist(), graph.type_per_edge.tolist()) == ([0, 2, 3], [0, 1, 0])
    assert graph.num_edges == {"b:to:a": 2, "a:to:a": 1}
    hop = graph.in_subgraph({"a": ids([1, 0])})
    assert hop.sampled_csc["b:to:a"].indices.tolist() == [0, 0]
    assert hop.original_edge_ids["b:to:a"].tolist() == [0, 1]
    assert hop.sampled_csc["a:to:a"].indptr.tolist() == [0, 0, 1]
    assert gb.graph_from_edges(src, dst).num_nodes == {"b": 1, "a": 2}


@pytest.mark.parametrize("method", ["sample_neighbors", "sample_layer_neighbors"])
def test_a_fanout_for_each_edge_type_or_one_for_all(shop, device, method):
    graph, seeds = shop.to(device), {"user": torch.arange(30), "item": torch.arange(20)}
    whole, sample = graph.in_subgraph(seeds), getattr(graph, method)
    fanouts = {VIEWS: 0, BUYS: 2, FOLLOWS: -1, SOLD: 4}
    for hop in (sample(seeds, fanouts), sample(seeds, torch.tensor([2, -1, 4, 0]))):
        for name, fanout in fanouts.items():
            assert torch.equal(degrees(hop, name), degrees(whole, name).clamp(max=fanout % 1000))
    hop = sample(seeds, 9)
    for one, other in ((BUYS, VIEWS), (FOLLOWS, SOLD)):
        expected = (degrees(whole, one) + degrees(whole, other)).clamp(max=9)
        assert torch.equal(degrees(hop, one) + degrees(hop, other), expected)


def test_types_draw_independently():
    src, dst = torch.arange(50), torch.zeros(50, dtype=torch.int64)
    graph = gb.graph_from_edges({"a:x:a": src, "a:y:a": src}, {"a:x:a": dst, "a:y:a": dst})
    one, other = graph.sample_neighbors({"a": dst[:1]}, [5, 5]).original_edge_ids.values()
    assert one.tolist() != other.tolist()


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("fanout", [3, [2, 1, 2, 3]], ids=str)
def test_a_typed_batch_is_consistent(shop, device, pairs_of, fanout, workers):
    sets = {name: gb.ItemSet((torch.arange(9), -torch.arange(9))) for name in ("user", "item")}
    store = gb.BasicFeatureStore(
        {
            ("node", "user", "id"): gb.TorchBasedFeature(torch.arange(30)),
            ("node", "item", "id"): gb.TorchBasedFeature(torch.arange(20)),
            ("edge", SOLD, "id"): gb.TorchBasedFeature(torch.arange(150)),
        }
    )
    pipe = gb.ItemSampler(gb.HeteroItemSet(sets), 7)
    pipe = pipe.sample_neighbor(shop, [fanout] * 2, prob_name="odd", edge_attributes=["pair"])
    pipe = pipe.copy_to(device).fetch_feature(
        store, {"user": ["id"], "item": ["id"]}, {SOLD: ["id"]}
    )
    batches = list(gb.DataLoader(pipe, workers))
    assert [list(batch.seeds) for batch in batches] == [["user"], ["user", "item"], ["item"]]
    for batch in batches:
        for name, seeds in batch.seeds.items():
            assert torch.equal(batch.labels[name], -seeds)
            assert torch.equal(batch.node_ids()[name][: len(seeds)], seeds)
            assert torch.equal(batch.node_features[name, "id"], batch.input_nodes[name])
        for hop, features in zip(batch.sampled_subgraphs, batch.edge_features, strict=True):
            assert torch.equal(features[SOLD, "id"], hop.original_edge_ids[SOLD])
            for name in shop.edge_type_to_id:
                assert pairs_of(hop, name) == hop.edge_attributes[name, "pair"].tolist()
                assert all(source % 2 for source, _ in pairs_of(hop, name))
        assert pairs_of(batch.sampled_subgraphs[0], FOLLOWS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"type_per_edge": None}, "needs all of"),
        ({"type_per_edge": [0, 1]}, "for each of the 3 edges"),
        ({"type_per_edge": [0, 1, 2]}, "from 0 to 1"),
        ({"type_per_edge": [0, 0, 1]}, "edge 1 has the type 'a:x:a', but joins other"),
        ({"csc_indptr": [0, 2, 2, 3]}, "edge 2 has the type 'b:y:a', but joins other"),
        ({"indices": [2, 1, 2], "type_per_edge": [1, 0, 1]}, "in the order of their types"),
        ({"node_type_offset": [0, 2]}, "node_type_offset must rise"),
        ({"node_type_to_id": {"a": 0, "b": 2}}, "must number"),
        ({"edge_type_to_id": {"a:x:a": 0, "y": 1}}, "source:relation:destination"),
        ({"edge_type_to_id": {"a:x:a": 0, "c:y:a": 1}}, "needs the node type 'c'"),
    ],
)
def test_arrays_that_disagree(change, message):
    def graph(**changes):
        given = {
            "csc_indptr": [0, 2, 3, 3],
            "indices": [1, 2, 2],
            "node_type_offset": [0, 2, 3],
            "type_per_edge": [0, 1, 1],
            "node_type_to_id": {"a": 0, "b": 1},
            "edge_type_to_id": {"a:x:a": 0, "b:y:a": 1},
        } | changes
        tensors = {k: torch.tensor(v) for k, v in given.items() if isinstance(v, list)}
        return gb.fused_csc_sampling_graph(**given | tensors)

    assert graph().total_num_edges == 3
    with pytest.raises(ValueError, match=message):
        graph(**change)


@pytest.mark.parametrize(
    ("seeds", "fanout", "error", "message"),
    [
        (torch.tensor([0]), 1, ValueError, "give seeds by node type"),
        ({"users": torch.tensor([0])}, 1, ValueError, "no node type 'users'"),
        ({"user": torch.tensor([30])}, 1, IndexError, "seed 30 .* 30 nodes of type 'user'"),
        ({"unused": torch.tensor([2])}, [1] * 4, IndexError, "'unused'"),
        ({"user": torch.tensor([0])}, [1, 1], ValueError, "or one for each of"),
        ({"user": torch.tensor([0])}, {BUYS: 1}, ValueError, "no fanout for"),
    ],
)
def test_bad_seeds_and_fanouts(shop, seeds, fanout, error, message):
    with pytest.raises(error, match=message):
        shop.sample_neighbors(seeds, fanout)
