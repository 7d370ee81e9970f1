"""Random samples, compared by distribution.

A graph here is many separate copies of a small one, so that one call makes many trials. An outcome
is all that the seeds of one copy picked, so it shows each edge's chance and also which go together.
"""

import itertools

import dgl.graphbolt
import pytest
import torch
from scipy.stats import ks_2samp

import graphbolt

COPIES = 6000
SIZE = 6  # a copy's nodes of each type
NEIGHBOR, LABOR = "sample_neighbors", "sample_layer_neighbors"
# Source, destination and weight. The seeds 0 and 1 share most of their neighbours.
EDGES = [(2, 0, 1), (3, 0, 2), (4, 0, 5), (5, 0, 0), (2, 1, 3), (3, 1, 1), (4, 1, 1)]
TYPED_EDGES = {
    "item:like:item": [(2, 0, 1), (3, 0, 4), (2, 1, 1), (3, 1, 1)],
    "user:buys:item": [(2, 0, 2), (3, 0, 1), (4, 0, 1), (2, 1, 1), (5, 1, 0)],
    "user:follows:user": [(2, 0, 1), (3, 0, 3)],
}
TYPED_SEEDS = {"item": [0, 1], "user": [0]}


def copied(ids):
    return (torch.arange(COPIES)[:, None] * SIZE + torch.tensor(ids)).flatten()


def in_both(edges):
    """graphbolt's graph, and DGL's over the same arrays."""
    columns = {name: list(zip(*each, strict=True)) for name, each in edges.items()}
    src, dst = ({name: copied(each[end]) for name, each in columns.items()} for end in (0, 1))
    weights = {name: torch.tensor(each[2] * COPIES).float() for name, each in columns.items()}
    num_nodes = dict.fromkeys(TYPED_SEEDS, SIZE * COPIES)
    if None in edges:
        src, dst, weights, num_nodes = src[None], dst[None], weights[None], SIZE * COPIES
    ours = graphbolt.graph_from_edges(src, dst, num_nodes, edge_attributes={"weight": weights})
    weight = ours.edge_attributes["weight"]
    attributes = {"weight": weight, "mask": weight > 0}
    attributes |= {"half": weight.half(), "bfloat": weight.bfloat16()}
    types = [ours.node_type_offset, ours.type_per_edge, ours.node_type_to_id, ours.edge_type_to_id]
    arguments = [ours.csc_indptr.long(), ours.indices.long(), *types]
    if None not in edges:
        arguments[2] = arguments[2].long()
    libraries = (graphbolt, dgl.graphbolt)
    return [gb.fused_csc_sampling_graph(*arguments, edge_attributes=attributes) for gb in libraries]


@pytest.fixture(scope="module")
def graphs():
    return in_both({None: EDGES})


@pytest.fixture(scope="module")
def typed_graphs():
    return in_both(TYPED_EDGES)


def picks(csc):
    """For each copy, the sorted neighbours that each of its seeds picked."""
    neighbours, indptr = (csc.indices % SIZE).tolist(), csc.indptr.tolist()
    by_seed = [tuple(sorted(neighbours[start:stop])) for start, stop in itertools.pairwise(indptr)]
    step = len(by_seed) // COPIES
    return list(zip(*(by_seed[seed::step] for seed in range(step)), strict=True))


def outcomes(graph, method, fanout, replace=False, weights=None):
    sample = getattr(graph, method)(copied([0, 1]), torch.tensor([fanout]), replace, weights)
    return picks(sample.sampled_csc)


def typed_outcomes(graph, method, fanouts, replace=False, weights=None):
    seeds = {name: copied(ids) for name, ids in TYPED_SEEDS.items()}
    sample = getattr(graph, method)(seeds, torch.tensor(fanouts), replace, weights)
    return list(zip(*(picks(sample.sampled_csc[name]) for name in TYPED_EDGES), strict=True))


@pytest.mark.parametrize("weights", [None, "weight"])
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanouts", [[2], [1, 2, 1], [1, -1, 1]], ids=str)
def test_typed_fanouts(typed_graphs, alike, fanouts, replace, weights):
    assert alike(*(typed_outcomes(g, NEIGHBOR, fanouts, replace, weights) for g in typed_graphs))


@pytest.mark.parametrize("weights", ["half", "bfloat"])
@pytest.mark.parametrize("method", [NEIGHBOR, LABOR])
def test_half_weights(graphs, alike, method, weights):
    ours, theirs = graphs  # DGL 2.1 fails on bfloat16, which here holds the same numbers
    assert alike(
        outcomes(ours, method, 2, False, weights), outcomes(theirs, method, 2, False, "half")
    )


@pytest.mark.parametrize("weights", [None, "weight", "mask"])
@pytest.mark.parametrize("fanout", [1, 2])
def test_labor(graphs, alike, fanout, weights):
    assert alike(*(outcomes(graph, LABOR, fanout, weights=weights) for graph in graphs))


@pytest.mark.parametrize("weights", [None, "weight"])
@pytest.mark.parametrize("fanouts", [[2], [1, 2, 1]], ids=str)
def test_typed_labor(typed_graphs, alike, fanouts, weights):
    assert alike(*(typed_outcomes(g, LABOR, fanouts, weights=weights) for g in typed_graphs))


@pytest.mark.parametrize("weights", [None, "weight", "mask"])
@pytest.mark.parametrize("fanout", [1, 3])
def test_with_replacement_a_seed_picks_as_without_labor(graphs, alike, fanout, weights):
    """DGL's LABOR does not: it repeats a neighbour too seldom, and favours heavy edges."""
    ours, theirs = graphs
    samples = [outcomes(ours, LABOR, fanout, True, weights)]
    samples.append(outcomes(theirs, NEIGHBOR, fanout, True, weights))
    for seed in (0, 1):
        assert alike(*([outcome[seed] for outcome in each] for each in samples))


def test_one_pick_with_replacement(graphs, alike):
    assert alike(*(outcomes(graph, LABOR, 1, replace=True) for graph in graphs))


@pytest.mark.parametrize("weights", [None, "weight"])
def test_with_replacement_labor_reaches_a_little_fewer_nodes_than_dgls(graphs, weights):
    samples = [outcomes(graph, LABOR, 2, True, weights) for graph in graphs]
    ours, theirs = (sum(len({*first, *second}) for first, second in each) for each in samples)
    assert 0.9 * theirs < ours < theirs


@pytest.mark.parametrize("sampler", ["sample_neighbor", "sample_layer_neighbor"])
def test_the_number_of_nodes_after_two_hops(sampler):
    indptr, indices = torch.arange(0, 20_001, 20), torch.randint(1000, (20_000,))

    def counts(gb):
        pipe = gb.ItemSampler(gb.ItemSet(torch.arange(20).repeat(300), names="seed_nodes"), 20)
        graph = gb.fused_csc_sampling_graph(indptr, indices)
        return [len(batch.input_nodes) for batch in getattr(pipe, sampler)(graph, [5, 3])]

    assert ks_2samp(counts(graphbolt), counts(dgl.graphbolt)).pvalue > 1e-4


@pytest.mark.parametrize(
    "wrong",
    [(NEIGHBOR, 2, False, "weight"), (LABOR, 2, True, "weight"), (LABOR, 2, False, "mask")],
    ids=["independent seeds", "replacement", "equal weights"],
)
def test_the_comparison_tells_a_wrong_sampler(graphs, alike, wrong):
    ours, theirs = graphs
    assert not alike(outcomes(ours, *wrong), outcomes(theirs, LABOR, 2, weights="weight"))
