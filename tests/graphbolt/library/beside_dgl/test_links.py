"""Seeds that are pairs."""

import pytest
import torch

BUYS, BOUGHT, FOLLOWS = "user:buys:item", "item:bought_by:user", "user:follows:user"
SELLS = "shop:sells:item"


@pytest.fixture
def typed_pairs(typed_edges):
    names = (BOUGHT, SELLS, BUYS, FOLLOWS)
    return {name: torch.stack(typed_edges[name], 1)[n : n + 8] for n, name in enumerate(names)}


def count_edges(batch):
    ids = [hop.original_edge_ids for hop in batch.sampled_subgraphs]
    return sum(
        sum(map(len, each.values())) if isinstance(each, dict) else len(each) for each in ids
    )


@pytest.fixture
def sample(one_batch):
    def two_hops(gb, graph, pairs, deduplicate=True):
        pipe = one_batch(gb, pairs).sample_neighbor(graph, [-1, -1], deduplicate=deduplicate)
        return next(iter(pipe))

    return two_hops


def test_compacted_seeds(untyped, edges, on_both, sample, assert_same):
    batches = on_both(untyped, lambda gb, graph: sample(gb, graph, edges[:12]))
    assert_same(*batches, "seeds", "compacted_seeds", "input_nodes", "sampled_subgraphs")


def test_typed_compacted_seeds(typed, typed_pairs, on_both, sample, assert_same):
    batches = on_both(typed, lambda gb, graph: sample(gb, graph, typed_pairs))
    assert_same(*batches, "seeds", "compacted_seeds", "input_nodes", "sampled_subgraphs")


@pytest.mark.parametrize("deduplicate", [True, False])
@pytest.mark.parametrize("reverses", [False, True])
def test_exclude_seed_edges(untyped, edges, on_both, sample, assert_same, reverses, deduplicate):
    def exclude(gb, graph):
        batch = sample(gb, graph, edges[:12], deduplicate)
        before = count_edges(batch)
        batch = gb.exclude_seed_edges(batch, include_reverse_edges=reverses)
        assert count_edges(batch) < before
        return batch

    assert_same(*on_both(untyped, exclude), "input_nodes", "sampled_subgraphs")


@pytest.mark.parametrize("types", [[BUYS], [BOUGHT, SELLS, BUYS, FOLLOWS]])
@pytest.mark.parametrize(
    "mapping", [None, {BUYS: BOUGHT}, {BUYS: BOUGHT, BOUGHT: BUYS, FOLLOWS: FOLLOWS}]
)
def test_typed_exclude_seed_edges(typed, typed_pairs, on_both, sample, assert_same, types, mapping):
    def exclude(gb, graph):
        batch = sample(gb, graph, {name: typed_pairs[name] for name in types})
        before = count_edges(batch)
        batch = gb.exclude_seed_edges(batch, mapping is not None, mapping)
        assert count_edges(batch) < before
        return batch

    assert_same(*on_both(typed, exclude), "input_nodes", "sampled_subgraphs")


def test_the_stage_that_excludes(untyped, edges, one_batch, sample, assert_same):
    (ours, our_graph), (theirs, their_graph) = untyped.items()
    pipe = one_batch(ours, edges[:12]).sample_neighbor(our_graph, [-1, -1])
    (batch,) = pipe.exclude_seed_edges(include_reverse_edges=True)
    expected = theirs.exclude_seed_edges(sample(theirs, their_graph, edges[:12]), True)
    assert_same(batch, expected, "sampled_subgraphs")


def test_exclude_edges_that_are_not_the_seeds(untyped, edges, on_both, sample, assert_same):
    def exclude(gb, graph):
        hops = sample(gb, graph, edges[:3]).sampled_subgraphs
        return [hop.exclude_edges(edges[::2]) for hop in hops]

    assert_same(*on_both(untyped, exclude))


def test_typed_exclude_edges(typed, typed_edges, typed_pairs, on_both, sample, assert_same):
    unwanted = {name: torch.stack(typed_edges[name], 1)[::2] for name in (SELLS, BOUGHT)}

    def exclude(gb, graph):
        hops = sample(gb, graph, {FOLLOWS: typed_pairs[FOLLOWS]}).sampled_subgraphs
        return [hop.exclude_edges(unwanted) for hop in hops]

    assert_same(*on_both(typed, exclude))


@pytest.fixture
def with_negatives(one_batch):
    def draw(gb, graph, pairs, ratio):
        return next(iter(one_batch(gb, pairs).sample_uniform_negative(graph, ratio)))

    return draw


def assert_same_but_for_draws(ours, theirs, count):
    assert ours.dtype == theirs.dtype
    assert torch.equal(ours[:count], theirs[:count])
    assert torch.equal(ours[:, 0], theirs[:, 0])


@pytest.mark.parametrize("ratio", [1, 3])
def test_the_order_of_negatives(untyped, edges, on_both, with_negatives, assert_same, ratio):
    ours, theirs = on_both(untyped, lambda gb, graph: with_negatives(gb, graph, edges, ratio))
    assert_same(ours, theirs, "labels", "indexes")
    assert_same_but_for_draws(ours.seeds, theirs.seeds, len(edges))
    assert ours.labels.dtype == torch.float32  # as in later DGL, where 2.1 has bool


def test_negatives_are_uniform_and_independent(untyped, edges, on_both, with_negatives, alike):
    batches = on_both(untyped, lambda gb, graph: with_negatives(gb, graph, edges[:2], 20_000))
    ours, theirs = (batch.seeds[2:, 1].view(2, -1) for batch in batches)
    assert alike(ours.flatten().tolist(), theirs.flatten().tolist())
    # One true pair's negatives say nothing of each other, nor of the next pair's.
    for dim in (0, 1):
        assert alike(*(each.diff(dim=dim).flatten().tolist() for each in (ours, theirs)))


def test_typed_negatives(typed, typed_pairs, on_both, with_negatives, assert_same, alike):
    ours, theirs = on_both(typed, lambda gb, graph: with_negatives(gb, graph, typed_pairs, 1000))
    assert_same(ours, theirs, "labels", "indexes")
    for name in typed_pairs:
        assert_same_but_for_draws(ours.seeds[name], theirs.seeds[name], 8)
        assert alike(*(batch.seeds[name][8:, 1].tolist() for batch in (ours, theirs)))
    # Two types with one kind of destination do not draw the same.
    gaps = [(batch.seeds[BUYS] - batch.seeds[SELLS])[8:, 1].tolist() for batch in (ours, theirs)]
    assert alike(*gaps)
