"""What users pass besides int64 and float32 tensors."""

import numpy
import pytest
import torch

import graphbolt as gb


def test_numpy_arrays_everywhere(contents):
    def batches(array):
        weights = {"w": array([1.0, 0, 2])}
        graph = gb.graph_from_edges(array([1, 2, 0]), array([0, 0, 1]), edge_attributes=weights)
        store = gb.BasicFeatureStore({("node", None, "x"): gb.TorchBasedFeature(array([5, 6, 7]))})
        store.update("node", None, "x", array([9]), array([1]))
        pipe = gb.ItemSampler(gb.ItemSet((array([0, 1]), array([3, 4]))), 1)
        pipe = pipe.sample_neighbor(graph, array([2, 2]), prob_name="w")
        return contents(list(pipe.fetch_feature(store, ["x"])))

    assert batches(numpy.array) == batches(torch.tensor)
    assert batches(numpy.array)[0]["node_features"] == {"x": [5, 9]}


def test_empty_ids_may_be_floats():
    nothing = torch.tensor([])
    graph = gb.fused_csc_sampling_graph(torch.tensor([0, 0]), nothing)
    assert graph.sample_neighbors(nothing, 1).sampled_csc.indptr.tolist() == [0]
    assert gb.graph_from_edges(nothing, nothing, 2).num_nodes == 2
    assert gb.index_select(torch.ones(2, 3), nothing).shape == (0, 3)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int8", "int16", "int32", "int64"])
def test_weights_of_any_type_act_as_floats(device, dtype, replace):
    def sample(weights):
        edges = torch.arange(1000, device=device)
        graph = gb.graph_from_edges(edges, edges % 10, edge_attributes={"w": weights.to(device)})
        gb.seed(0)
        return graph.sample_neighbors(torch.arange(10), 5, replace, "w").original_edge_ids.tolist()

    weights = (torch.rand(1000) ** 8 * 100).to(getattr(torch, dtype))
    assert sample(weights) == sample(weights.double())
    with pytest.raises(ValueError, match="negative"):
        sample(-weights)


def test_more_columns_of_items():
    columns = tuple(torch.arange(4) + 10 * each for each in range(3))
    (batch,) = gb.ItemSampler(gb.ItemSet(columns), 4, shuffle=True)
    assert torch.equal(batch.indexes, batch.seeds + 20)
    (batch,) = gb.ItemSampler(gb.ItemSet(columns, ("year", "seeds", "labels")), 4, shuffle=True)
    assert torch.equal(batch.year, batch.seeds - 10)
    assert batch.to("meta").year.is_meta


class Doubles:
    def read(self, ids):
        return ids.cpu().numpy()[:, None] * 2


@pytest.mark.parametrize("feature", [Doubles(), type("Inheriting", (Doubles, gb.Feature), {})()])
def test_a_users_own_feature(device, feature):
    store = gb.BasicFeatureStore({("node", None, "x"): feature}).to(device).pin_memory_()
    pipe = gb.ItemSampler(gb.ItemSet(3), 3).copy_to(device).fetch_feature(store, ["x"])
    (batch,) = gb.DataLoader(pipe)
    assert batch.node_features["x"].tolist() == [[0], [2], [4]]
    assert store.size("node", None, "x") == (1,)


def test_a_batch_casts_its_floats_and_never_its_ids(skewed, device):
    store = gb.BasicFeatureStore({("node", None, "x"): gb.TorchBasedFeature(torch.rand(9000))})
    pipe = gb.ItemSampler(gb.ItemSet(torch.tensor([257])), 1).sample_neighbor(skewed, [2])
    (batch,) = pipe.fetch_feature(store, ["x"]).copy_to(device, non_blocking=True)
    half = torch.bfloat16
    for cast in (batch.to(half), batch.to("cpu", half), batch.to(dtype=half, non_blocking=True)):
        assert cast.node_features["x"].dtype == half
        assert cast.seeds.tolist() == [257]
        assert cast.sampled_subgraphs[0].sampled_csc.indices.dtype == torch.int64
    assert batch.node_features["x"].dtype == torch.float32
    assert skewed.to(device, non_blocking=True).indices.device.type == device.type
    assert store.to("meta", non_blocking=True).read("node", None, "x").is_meta


def test_a_sample_carries_its_own_edges_attributes(ids):
    weights = ids([10, 20, 30])
    graph = gb.graph_from_edges(ids([0, 1, 2]), ids([2, 1, 0]), edge_attributes={"w": weights})
    hop = graph.sample_neighbors(ids([0, 2]), 1, edge_attributes=["w"])
    assert hop.edge_attributes["w"].tolist() == weights[hop.original_edge_ids].tolist() == [30, 10]


def test_to_pyg_of_a_hop_in_the_graphs_own_ids(ids):
    hop = gb.graph_from_edges(ids([0, 1]), ids([2, 0])).in_subgraph(ids([2, 0]))
    (_, of_seeds), edge_index, size = hop.to_pyg(ids([10, 11, 12]))
    assert (of_seeds.tolist(), edge_index.tolist(), size) == ([12, 10], [[0, 1], [0, 1]], (3, 2))
