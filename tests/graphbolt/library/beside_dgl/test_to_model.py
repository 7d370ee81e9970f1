"""A batch in the forms that DGL's and PyG's layers take."""

import dgl
import dgl.nn
import pytest
import torch
from torch_geometric.nn import HeteroConv, SAGEConv

SEEDS = {"item": [7, 0, 29], "user": [19, 3, 4]}


@pytest.fixture
def batches(untyped, dtype, on_both, one_batch):
    features, labels = torch.randn(40, 4), torch.tensor([2, 0, 1, 1])

    def load(gb, graph):
        store = gb.BasicFeatureStore({("node", None, "feat"): gb.TorchBasedFeature(features)})
        pipe = one_batch(gb, torch.tensor([9, 39, 2, 30], dtype=dtype))
        (batch,) = pipe.sample_neighbor(graph, [-1, -1]).fetch_feature(store, ["feat"])
        batch.labels = labels
        return batch

    return on_both(untyped, load)


@pytest.fixture(params=[["item", "user"], ["user"]], ids="+".join)
def typed_batches(request, typed, dtype, on_both, one_batch):
    seeds = {name: torch.tensor(SEEDS[name], dtype=dtype) for name in request.param}
    return on_both(
        typed, lambda gb, graph: next(iter(one_batch(gb, seeds).sample_neighbor(graph, [-1, -1])))
    )


def described(block):
    return {
        "dtype": block.idtype,
        "sources": {name: block.num_src_nodes(name) for name in block.srctypes},
        "destinations": {name: block.num_dst_nodes(name) for name in block.dsttypes},
        "edges": {name: block.edges(order="eid", etype=name) for name in block.canonical_etypes},
        "edge ids": block.edata[dgl.EID],
    }


def test_blocks(batches, assert_same):
    ours, theirs = (batch.blocks for batch in batches)
    assert_same(list(map(described, ours)), list(map(described, theirs)))
    assert_same(ours[0].srcdata[dgl.NID], theirs[0].srcdata[dgl.NID])
    # DGL's blocks leave out the other ids, which its subgraphs have.
    for block, hop in zip(ours, batches[1].sampled_subgraphs, strict=True):
        assert_same(block.srcdata[dgl.NID], hop.original_row_node_ids)
        assert_same(block.dstdata[dgl.NID], hop.original_column_node_ids)


def test_typed_blocks(typed_batches, assert_same):
    ours, theirs = (batch.blocks for batch in typed_batches)
    assert_same(list(map(described, ours)), list(map(described, theirs)))
    assert_same(ours[0].srcdata[dgl.NID], theirs[0].srcdata[dgl.NID])
    for block, hop in zip(ours, typed_batches[1].sampled_subgraphs, strict=True):
        assert_same(block.srcdata[dgl.NID], hop.original_row_node_ids)
        assert_same(block.dstdata[dgl.NID], hop.original_column_node_ids)


def twin_layers():
    """One GraphSAGE layer, in PyG and in DGL."""
    of_pyg, of_dgl = SAGEConv(4, 4, bias=False), dgl.nn.SAGEConv(4, 4, "mean", bias=False)
    of_dgl.fc_neigh.weight, of_dgl.fc_self.weight = of_pyg.lin_l.weight, of_pyg.lin_r.weight
    return of_pyg, of_dgl


def test_layers_of_dgl_and_pyg_compute_the_same(batches):
    ours, theirs = batches
    of_pyg, of_dgl = twin_layers()
    x = theirs.node_features["feat"]
    for hop, block, their_block in zip(
        ours.sampled_subgraphs, ours.blocks, theirs.blocks, strict=True
    ):
        expected = of_dgl(their_block, x)
        torch.testing.assert_close(of_dgl(block, x), expected)
        pair, edge_index, size = hop.to_pyg(x)
        torch.testing.assert_close(of_pyg(pair, edge_index, size), expected)
        x = expected
    assert len(x) == len(theirs.seed_nodes)


@pytest.mark.filterwarnings("ignore:There exist node types")  # nothing leads into a shop
def test_typed_layers_of_dgl_and_pyg_compute_the_same(typed_batches):
    ours, theirs = typed_batches
    twins = {name: twin_layers() for name in theirs.blocks[0].canonical_etypes}
    of_pyg = HeteroConv({name: layers[0] for name, layers in twins.items()})
    of_dgl = dgl.nn.HeteroGraphConv({name[1]: layers[1] for name, layers in twins.items()})
    for hop, block, their_block in zip(
        ours.sampled_subgraphs, ours.blocks, theirs.blocks, strict=True
    ):
        x = {name: torch.randn(len(ids), 4) for name, ids in hop.original_row_node_ids.items()}
        expected = of_dgl(their_block, x)
        torch.testing.assert_close(of_dgl(block, x), expected)
        (sources, destinations), edge_index, _ = hop.to_pyg(x)
        pairs = {name: (sources[name[0]], destinations[name[2]]) for name in twins}
        found = of_pyg(pairs, {name: edge_index[":".join(name)] for name in twins})
        torch.testing.assert_close({name: found[name] for name in expected}, expected)


def test_to_pyg(batches, assert_same):
    ours, theirs = batches
    for hop, block in zip(ours.sampled_subgraphs, theirs.blocks, strict=True):
        _, edge_index, size = hop.to_pyg(torch.zeros(block.num_src_nodes(), 1))
        assert_same(edge_index, block.edges(order="eid"))
        assert size == (block.num_src_nodes(), block.num_dst_nodes())
        assert edge_index.dtype == torch.int64


def test_typed_to_pyg(typed_batches, assert_same):
    ours, theirs = typed_batches
    for hop, block in zip(ours.sampled_subgraphs, theirs.blocks, strict=True):
        x = {name: torch.zeros(block.num_src_nodes(name), 1) for name in block.srctypes}
        _, edge_index, size = hop.to_pyg(x)
        assert set(edge_index) == set(map(":".join, block.canonical_etypes))
        for name in edge_index:
            source, relation, destination = name.split(":")
            assert_same(edge_index[name], block.edges(order="eid", etype=relation))
            assert size[name] == (block.num_src_nodes(source), block.num_dst_nodes(destination))


def test_to_pyg_data(batches, assert_same):
    ours, theirs = (batch.to_pyg_data() for batch in batches)
    assert_same(ours, theirs, "x", "y", "edge_index", "num_nodes")
    assert ours.edge_index.dtype == theirs.edge_index.dtype
    assert ours.validate()


def test_typed_to_pyg_data(typed_batches, assert_same):
    """DGL 2.1 has none, so it is compared with all the edges of DGL's blocks."""
    ours, theirs = typed_batches
    data = ours.to_pyg_data()
    for name in theirs.blocks[0].canonical_etypes:
        hops = [torch.stack(block.edges(etype=name)) for block in theirs.blocks]
        assert_same(data[name].edge_index, torch.cat(hops, dim=1).unique(dim=1))
    assert_same(data.n_id_dict, theirs.input_nodes)
    assert data.validate()
