import itertools
import math
from collections import Counter

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import graphbolt as gb


def test_in_subgraph(ids):
    graph = gb.fused_csc_sampling_graph(
        ids([0, 3, 5, 7, 9, 12]), ids([0, 1, 4, 2, 3, 0, 1, 1, 2, 0, 3, 4])
    )
    found = graph.in_subgraph(ids([4, 1, 3]))
    assert found.sampled_csc.indptr.tolist() == [0, 3, 5, 7]
    assert found.sampled_csc.indices.tolist() == [0, 3, 4, 2, 3, 1, 2]
    assert found.original_edge_ids.tolist() == [9, 10, 11, 3, 4, 7, 8]
    assert found.sampled_csc.indptr.dtype == found.sampled_csc.indices.dtype == ids([]).dtype


EDGE = st.tuples(st.integers(0, 7), st.integers(0, 7), st.sampled_from([0, 0, 1e-320, 1, 3, 1e308]))


@given(
    edges=st.lists(EDGE, max_size=60),
    seeds=st.lists(st.integers(0, 7), max_size=9),
    fanout=st.integers(-1, 9),
    replace=st.booleans(),
    probs_name=st.sampled_from([None, "weight", "mask"]),
)
@example(
    edges=[(0, 0, w) for w in (3, 0, 1, 3, 1)],
    seeds=[0],
    fanout=4,
    replace=False,
    probs_name="mask",
)
def test_agrees_with_plain_python(ids, device, edges, seeds, fanout, replace, probs_name):
    src, dst, weights = ([edge[field] for edge in edges] for field in range(3))
    weight = torch.tensor(weights, dtype=torch.float64, device=device)
    attributes = {"weight": weight, "mask": weight > 0}
    graph = gb.graph_from_edges(ids(src), ids(dst), 8, edge_attributes=attributes)
    sample = graph.sample_neighbors(ids(seeds), torch.tensor([fanout]), replace, probs_name)

    indptr, picked = sample.sampled_csc.indptr.tolist(), sample.original_edge_ids.tolist()
    assert (len(indptr), indptr[0], indptr[-1]) == (len(seeds) + 1, 0, len(picked))
    assert sample.sampled_csc.indices.tolist() == [src[edge] for edge in picked]
    for seed, (begin, end) in zip(seeds, itertools.pairwise(indptr), strict=True):
        allowed = [
            e for e in range(len(edges)) if dst[e] == seed and (weights[e] or not probs_name)
        ]
        mine = picked[begin:end]
        if fanout == -1 or not allowed or (not replace and fanout >= len(allowed)):
            assert (mine if fanout == -1 else sorted(mine)) == allowed
        else:
            assert len(mine) == fanout
            assert set(mine) <= set(allowed)
            assert replace or len(set(mine)) == fanout


def draw(device, weights, fanout, replace, times, weighted):
    """Many samples of the one node that has these edges, as rows."""
    degree = len(weights)
    graph = gb.fused_csc_sampling_graph(
        torch.tensor([0, degree]),
        torch.zeros(degree, dtype=torch.int64),
        edge_attributes={"weight": torch.tensor(weights, dtype=torch.float32)},
    ).to(device)
    seeds = torch.zeros(times, dtype=torch.int64)
    sample = graph.sample_neighbors(seeds, fanout, replace, "weight" if weighted else None)
    return sample.original_edge_ids.view(times, fanout).cpu()


def assert_fits(statistic, freedom):
    """Both tails: a sample can also be too even to be random."""
    tail = torch.special.gammaincc(torch.tensor(freedom / 2), torch.tensor(statistic / 2))
    assert 0.0005 < tail < 0.9995, (statistic, freedom)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weights", [[1] * 7, [1, 2, 0, 3, 8, 0.5, 0]], ids=["uniform", "weighted"])
def test_every_outcome_has_its_chance(device, weights, replace):
    times, chances = 60_000, Counter()
    for order in itertools.product(range(7), repeat=3):
        left, chance = list(weights), 1
        for edge in order:
            chance *= left[edge] / sum(left)
            left[edge] *= replace
        chances[tuple(sorted(order))] += chance
    expected = {outcome: chance * times for outcome, chance in chances.items() if chance}
    rows = draw(device, weights, 3, replace, times, weighted=len(set(weights)) > 1)
    seen = Counter(map(tuple, rows.sort().values.tolist()))
    assert set(seen) <= set(expected)
    assert_fits(sum((seen[each] - n) ** 2 / n for each, n in expected.items()), len(expected) - 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("degree", "fanout"), [(64, 20), (65, 10), (1000, 100), (200, 150)])
def test_each_edge_of_a_large_node_is_as_likely(device, degree, fanout, weighted):
    times, chance = 3000, fanout / degree
    rows = draw(device, [1] * degree, fanout, False, times, weighted)
    assert (rows.sort().values.diff() > 0).all()
    deviations = rows.flatten().bincount(minlength=degree) - times * chance
    # Without replacement, the counts vary less than a multinomial's.
    variance = times * chance * (1 - chance) * degree / (degree - 1)
    assert_fits(float(deviations.square().sum() / variance), degree - 1)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("probs_name", [None, "weight"])
def test_a_seed_gives_one_sample_on_any_number_of_threads(skewed, contents, replace, probs_name):
    def sample(seed, threads):
        gb.seed(seed)
        torch.set_num_threads(threads)
        return contents(skewed.sample_neighbors(torch.arange(9000), 5, replace, probs_name))

    assert sample(1, 1) == sample(1, 2) == sample(1, 7) != sample(2, 1)


def test_each_call_draws_afresh(skewed, contents):
    first, second = (contents(skewed.sample_neighbors(torch.tensor([0]), 5)) for _ in range(2))
    assert first != second


@pytest.mark.parametrize(
    ("seeds", "options", "error", "message"),
    [
        ([0, 2, 5], {}, IndexError, "seed 2 is out of range for a graph of 2 nodes"),
        ([-1], {}, IndexError, "seed -1 is out of range"),
        ([[0]], {}, ValueError, "one dimension"),
        ([0], {"fanouts": -2}, ValueError, "fanout must be -1"),
        ([0], {"fanouts": [2, 2]}, ValueError, "one fanout, not 2"),
        ([0], {"fanouts": 2**40, "replace": True}, ValueError, "below 2"),
        ([0], {"probs_name": "nun"}, ValueError, "no edge attribute 'nun', only .*'nan'"),
        ([0, 1], {"probs_name": "nan"}, ValueError, "into node 1 has a negative, infinite or NaN"),
        ([0], {"probs_name": "complex"}, TypeError, "a weight must be a float"),
    ],
)
def test_bad_arguments(ids, device, seeds, options, error, message):
    attributes = {"nan": torch.tensor([1, math.nan], device=device), "complex": ids([1, 1]) * 1j}
    graph = gb.fused_csc_sampling_graph(ids([0, 1, 2]), ids([1, 0]), edge_attributes=attributes)
    with pytest.raises(error, match=message):
        graph.sample_neighbors(ids(seeds), **{"fanouts": 1, **options})


@pytest.mark.parametrize(
    ("indptr", "indices", "error"),
    [
        ([], [], ValueError),
        ([1, 2], [0, 0], ValueError),
        ([0, 1], [0, 0], ValueError),
        ([0, 3, 2], [0, 0], ValueError),
        ([0, 1], [1], IndexError),
        ([0, 1], [-1], IndexError),
    ],
)
def test_a_broken_graph_is_refused(ids, indptr, indices, error):
    with pytest.raises(error):
        gb.fused_csc_sampling_graph(ids(indptr), ids(indices))


@pytest.mark.parametrize("damage", [-5, 1 << 30])
def test_an_indptr_that_breaks_later_raises(ids, damage):
    graph = gb.fused_csc_sampling_graph(ids([0, 1, 2]), ids([1, 0]))
    graph.csc_indptr[1] = damage
    with pytest.raises(ValueError, match="indptr is broken at node 1"):
        graph.sample_neighbors(ids([1]), 1)
