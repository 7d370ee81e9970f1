"""Under torch.compile. Tracing is what meets the ops; an example's test also generates code."""

import pytest
import torch

import graphbolt as gb


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", **options)


def test_every_op_gives_the_eager_result(skewed, contents):
    feature = gb.TorchBasedFeature(torch.rand(9000, 2))

    def function(seeds):
        hop = skewed.sample_neighbors(seeds + 1, 3)
        layer = skewed.sample_layer_neighbors(seeds, 3)
        nodes, (_, rows) = gb.unique_and_compact([seeds, hop.sampled_csc.indices])
        columns = gb.expand_indptr(hop.sampled_csc.indptr)
        return [hop, layer, rows * 2, columns, gb.isin(nodes, seeds), feature.read(nodes) + 1]

    def twice(function):
        gb.seed(0)
        return contents([function(torch.arange(5)), function(torch.arange(5))])

    expected = twice(function)
    assert twice(compiled(function)) == expected
    assert expected[0] != expected[1]
    with pytest.raises(IndexError, match="seed 9000"):
        compiled(function)(torch.tensor([8999]))


def test_a_whole_loop_gives_the_eager_result(contents):
    def function(pairs):
        graph = gb.graph_from_edges(pairs[:, 0], pairs[:, 1])
        pipe = gb.ItemSampler(gb.ItemSet(pairs), 3, seed=0).sample_neighbor(graph, [2])
        return [
            batch.sampled_subgraphs[0].exclude_edges(pairs[:1]) for batch in gb.DataLoader(pipe)
        ]

    pairs = torch.randint(3, (6, 2))
    assert contents(compiled(function)(pairs)) == contents(function(pairs))


def test_what_a_model_calls_compiles_as_one_graph(skewed, contents):
    def model(hop, x):
        (sources, _), edge_index, _ = hop.to_pyg(x)
        return [gb.index_select(sources, edge_index[0]), edge_index % skewed.num_nodes]

    whole = compiled(model, fullgraph=True, dynamic=True)
    for batch in gb.ItemSampler(gb.ItemSet(7), 4).sample_neighbor(skewed, [3]):
        arguments = (batch.sampled_subgraphs[0], batch.input_nodes / 2)
        assert contents(whole(*arguments)) == contents(model(*arguments))
