"""The same graphs in both libraries, each made by its own code, and ways to compare results."""

import functools
from collections import Counter

import dgl
import dgl.graphbolt
import pytest
import torch
from scipy.stats import chi2_contingency

import graphbolt

# Types are in the order in which DGL numbers them. No edge leads into a shop.
NODES = {"item": 30, "shop": 5, "user": 20}
EDGES = {
    "item:bought_by:user": 70,
    "shop:sells:item": 40,
    "user:blocks:user": 0,
    "user:buys:item": 70,
    "user:follows:user": 50,
}


@pytest.fixture(autouse=True)
def dgl_seeded():
    dgl.graphbolt.seed(0)


@pytest.fixture(scope="session", params=[torch.int32, torch.int64], ids=["int32", "int64"])
def dtype(request):
    return request.param


@pytest.fixture(scope="session")
def typed_edges(dtype):
    """Sources and destinations by edge type, with loops, repeats and reverses."""
    generator = torch.Generator().manual_seed(0)
    edges = {}
    for name, count in EDGES.items():
        sizes = [NODES[node_type] for node_type in name.split(":")[::2]]
        edges[name] = [torch.randint(n, (count,), generator=generator).to(dtype) for n in sizes]
    edges["item:bought_by:user"] = edges["user:buys:item"][::-1]
    return edges


@pytest.fixture(scope="session")
def typed(typed_edges):
    """A graph with types, by library."""
    relations = {tuple(name.split(":")): tuple(ends) for name, ends in typed_edges.items()}
    theirs = dgl.graphbolt.from_dglgraph(
        dgl.heterograph(relations, NODES), include_original_edge_id=True
    )
    theirs.node_type_offset = theirs.node_type_offset.to(theirs.indices.dtype)
    src, dst = ({name: ends[end] for name, ends in typed_edges.items()} for end in (0, 1))
    return {graphbolt: graphbolt.graph_from_edges(src, dst, NODES), dgl.graphbolt: theirs}


@pytest.fixture(scope="session")
def edges(dtype):
    """Pairs of 40 nodes, with loops, repeats and reverses."""
    pairs = torch.randint(38, (100, 2), generator=torch.Generator().manual_seed(0), dtype=dtype)
    return torch.cat([pairs, pairs[:20].flip(1), pairs[:5]])


@pytest.fixture(scope="session")
def untyped(edges):
    """A graph without types, by library."""
    src, dst = edges.T.contiguous()
    theirs = dgl.graphbolt.from_dglgraph(
        dgl.graph((src, dst), num_nodes=40), is_homogeneous=True, include_original_edge_id=True
    )
    return {graphbolt: graphbolt.graph_from_edges(src, dst, 40), dgl.graphbolt: theirs}


@pytest.fixture(scope="session")
def one_batch():
    """Starts a pipeline of either library whose only batch holds these seeds."""

    def start(gb, seeds):
        def items(ids):
            old_name = gb is dgl.graphbolt and ids.dim() == 1
            return gb.ItemSet(ids, names="seed_nodes" if old_name else "seeds")

        if isinstance(seeds, dict):
            return gb.ItemSampler(gb.ItemSetDict({n: items(v) for n, v in seeds.items()}), 10**6)
        return gb.ItemSampler(items(seeds), 10**6)

    return start


@pytest.fixture(scope="session")
def on_both():
    """Gives `work(library, its graph)` for graphbolt and for DGL."""
    return lambda graphs, work: [work(gb, graph) for gb, graph in graphs.items()]


def plain(value):
    if isinstance(value, torch.Tensor):
        return value.tolist()
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    if hasattr(value, "indptr"):
        return plain({"indptr": value.indptr, "indices": value.indices})
    if hasattr(value, "sampled_csc"):
        parts = ("sampled_csc", "original_edge_ids", "original_row_node_ids")
        return {name: plain(getattr(value, name)) for name in parts}
    return value


@pytest.fixture(scope="session")
def assert_same():
    """Compares the named attributes of two results, or else the results themselves."""

    def compare(ours, theirs, *names):
        for name in names:
            assert getattr(theirs, name) is not None, name
            assert plain(getattr(ours, name)) == plain(getattr(theirs, name)), name
        if not names:
            assert plain(ours) == plain(theirs)

    return compare


@pytest.fixture(scope="session")
def alike():
    """Whether two lists of outcomes can come from one distribution, by Pearson's test."""

    def compare(*samples):
        counts = [Counter(each) for each in samples]
        totals = functools.reduce(Counter.__add__, counts)
        common = [outcome for outcome, total in totals.items() if total >= 20]
        assert len(common) > 1, "the test needs several outcomes, each of them common"
        table = [[count[outcome] for outcome in common] for count in counts]
        if len(common) < len(totals):  # the rare outcomes count as one
            table = [
                [*row, len(sample) - sum(row)] for row, sample in zip(table, samples, strict=True)
            ]
        return chi2_contingency(table).pvalue > 1e-4

    return compare
