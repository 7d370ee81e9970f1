"""Seeds that are pairs."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphbolt as gb

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=25)
BUYS, SOLD = "user:buys:item", "item:sold_to:user"


def test_negatives_follow_the_true_pairs(skewed, ids, device):
    true = ids([[5, 1], [7, 2]])
    pipe = gb.ItemSampler(gb.ItemSet(true), 2).sample_uniform_negative(skewed, 2)
    (batch,) = pipe.sample_neighbor(skewed.to(device), [2])
    assert torch.equal(batch.seeds[:2], true)
    assert batch.seeds[:, 0].tolist() == [5, 7, 5, 5, 7, 7]
    assert batch.labels.tolist() == [1, 1, 0, 0, 0, 0]
    assert batch.indexes.tolist() == [0, 1, 0, 0, 1, 1]
    assert batch.input_nodes[batch.compacted_seeds].tolist() == batch.seeds.tolist()


@given(PAIRS, PAIRS, st.booleans())
def test_exclusion_agrees_with_a_set(ids, pairs_of, edges, seeds, reverse):
    edges = ids(edges)
    graph = gb.graph_from_edges(*edges.T, 6, edge_attributes={"pair": edges})
    pipe = gb.ItemSampler(gb.ItemSet(ids(seeds)), 25)
    pipe = pipe.sample_neighbor(graph, [-1, -1], edge_attributes=["pair"])
    (before,), (after,) = pipe, pipe.exclude_seed_edges(reverse)
    banned = {*seeds, *(pair[::-1] for pair in seeds if reverse)}
    for whole, hop in zip(before.sampled_subgraphs, after.sampled_subgraphs, strict=True):
        expected = [pair for pair in pairs_of(whole) if tuple(pair) not in banned]
        assert pairs_of(hop) == edges[hop.original_edge_ids].tolist() == expected
        assert hop.edge_attributes["pair"].tolist() == expected


def test_exclusion_tells_apart_ids_that_differ_above_32_bits():
    csc = gb.CSCFormatBase(torch.tensor([0, 2]), torch.tensor([1, 2**32 + 1]))
    hop = gb.SampledSubgraph(csc, torch.tensor([2**40]), torch.tensor([0, 1]))
    assert hop.exclude_edges(torch.tensor([[1, 2**40]])).original_edge_ids.tolist() == [1]


def test_typed_links(shop, pairs_of):
    seeds = torch.cartesian_prod(torch.arange(10), torch.arange(10))
    pipe = gb.ItemSampler(gb.HeteroItemSet({BUYS: gb.ItemSet(seeds)}), 100, seed=0)
    pipe = pipe.sample_uniform_negative(shop, 1).sample_neighbor(shop, [-1])
    (before,) = pipe
    pipe.set_epoch(0)
    (after,) = pipe.exclude_seed_edges(True, {BUYS: SOLD})
    users, items = after.compacted_seeds[BUYS].T
    nodes, seeds = after.input_nodes, after.seeds[BUYS]
    assert torch.equal(torch.stack([nodes["user"][users], nodes["item"][items]], dim=1), seeds)
    assert seeds[:, 1].max() == 19
    for name, banned in {BUYS: seeds, SOLD: seeds.flip(1), "user:views:item": seeds[:0]}.items():
        whole = pairs_of(before.sampled_subgraphs[0], name)
        expected = [pair for pair in whole if pair not in banned.tolist()]
        assert pairs_of(after.sampled_subgraphs[0], name) == expected
        assert (expected != whole) == (len(banned) > 0)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        (None, "needs a reverse_etypes_mapping"),
        ({"user:buy:item": SOLD}, "'user:buy:item', which is not among"),
        ({BUYS: "user:views:item"}, "cannot be the reverse"),
    ],
)
def test_a_mapping_that_would_leave_the_answers_in(shop, mapping, message):
    pipe = gb.ItemSampler(gb.HeteroItemSet({BUYS: gb.ItemSet(torch.tensor([[0, 0]]))}), 1)
    with pytest.raises(ValueError, match=message):
        list(pipe.sample_neighbor(shop, [1]).exclude_seed_edges(True, mapping))


@pytest.mark.parametrize(
    ("seeds", "stages", "message"),
    [
        ([0], lambda pipe, graph: pipe.sample_uniform_negative(graph, 1), "must be pairs"),
        ([0], lambda pipe, g: pipe.sample_neighbor(g, [1]).exclude_seed_edges(), "must be pairs"),
        ([[0, 1]], lambda pipe, _: pipe.transform(gb.exclude_seed_edges), "no edges yet"),
    ],
)
def test_mistakes(skewed, seeds, stages, message):
    with pytest.raises(ValueError, match=message):
        list(stages(gb.ItemSampler(gb.ItemSet(torch.tensor(seeds)), 1), skewed))
