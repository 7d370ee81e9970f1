"""Layer-neighbour sampling. Its chances are compared with DGL's in ../beside_dgl."""

import pytest
import torch

import graphbolt as gb


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("prob_name", [None, "weight"])
def test_as_many_edges_reach_fewer_nodes(skewed, device, replace, prob_name):
    graph, seeds = skewed.to(device), torch.arange(2000)
    arguments = (seeds, 3, replace, prob_name)
    plain = graph.sample_neighbors(*arguments).sampled_csc
    hop = graph.sample_layer_neighbors(*arguments, edge_attributes=["weight"])
    assert torch.equal(hop.sampled_csc.indptr, plain.indptr)
    assert len(hop.sampled_csc.indices.unique()) < 0.8 * len(plain.indices.unique())
    assert bool(hop.edge_attributes["weight"].all()) == bool(prob_name)
    assert (len(hop.original_edge_ids.unique()) < len(plain.indices)) == replace


@pytest.mark.parametrize("dependent", [False, True])
def test_hops_can_share_their_draws(skewed, dependent):
    pipe = gb.ItemSampler(gb.ItemSet(10), 10)
    (batch,) = pipe.sample_layer_neighbor(skewed, [3, 3], layer_dependency=dependent)
    assert torch.equal(batch.edge_ids(0)[:30], batch.edge_ids(1)) == dependent
