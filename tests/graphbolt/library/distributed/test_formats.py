"""The files in format-1/ stand for those that users have. They are never written again."""

from pathlib import Path

import safetensors.torch
import torch
from torch.testing import assert_close

import graphbolt.distributed as gd

FILES = Path(__file__).with_name("format-1")
# Each graph's edges, in the order of their old ids. A feature's row is ten times its old id.
PLAIN = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 3), (0, 4), (4, 4)]
TYPED = {"user:buys:item": [(0, 0), (1, 0), (2, 1), (0, 3)], "user:follows:user": [(2, 0), (0, 1)]}


def old_ids(tensor):
    return tensor[:] // 10


def test_a_plain_partitioning(on_ranks):
    def job(rank):
        graph = gd.DistGraph("plain", part_config=FILES / "plain.json")
        nodes, edges = old_ids(graph.ndata["feat"]), old_ids(graph.edata["feat"])
        hop = gd.in_subgraph(graph, nodes.argsort()[4:])
        assert nodes[hop.sampled_csc.indices].tolist() == [3, 0, 4]
        assert edges[hop.original_edge_ids].tolist() == [3, 5, 6]
        assert graph.out_degrees(nodes.argsort()).tolist() == [2, 1, 1, 1, 2]
        assert graph.in_degrees(nodes.argsort()).tolist() == [1, 1, 1, 1, 3]
        pairs = nodes[torch.stack(graph.find_edges(edges.argsort()), dim=1)]
        assert list(map(tuple, pairs.tolist())) == PLAIN

    on_ranks(2, job)


def test_a_typed_partitioning(on_ranks):
    def job(rank):
        graph = gd.DistGraph("typed", part_config=FILES / "typed.json")
        nodes = {name: old_ids(graph.nodes[name].data["feat"]) for name in ("user", "item")}
        hop = gd.in_subgraph(graph, {name: ids.argsort() for name, ids in nodes.items()})
        for name, pairs in TYPED.items():
            edges = old_ids(graph.edges[name].data["feat"])
            src, dst = graph.find_edges(edges.argsort(), name)
            found = nodes["user"][src].tolist(), nodes[name.split(":")[2]][dst].tolist()
            assert list(zip(*found, strict=True)) == pairs
            assert edges[hop.original_edge_ids[name]].tolist() == list(range(len(pairs)))

    on_ranks(2, job)


def test_a_checkpoint(on_ranks):
    """It was saved after one step, from zeros, in which the old node 3 had the gradient (1, -1)."""

    def job(rank):
        graph = gd.DistGraph("plain", part_config=FILES / "plain.json")
        new_ids = old_ids(graph.ndata["feat"]).argsort()
        embedding = gd.DistEmbedding(5, 2, "nodes")
        optimizer = gd.optim.SparseAdam([embedding], lr=9)
        optimizer.load(FILES / "checkpoint")
        (embedding(new_ids[3]) * torch.tensor([3, 2])).sum().backward()
        optimizer.step()
        return embedding.weight[new_ids]

    theirs = torch.nn.Embedding.from_pretrained(torch.zeros(5, 2), freeze=False, sparse=True)
    optimizer = torch.optim.SparseAdam(theirs.parameters(), 0.25, betas=(0.5, 0.75))
    for gradient in ([1, -1], [3, 2]):
        optimizer.zero_grad()
        (theirs(torch.tensor([3])) * torch.tensor(gradient)).sum().backward()
        optimizer.step()
    assert_close(on_ranks(2, job)[0], theirs.weight.detach())


def test_the_safetensors_library_reads_a_part(cut):
    made = cut("plain", 2)
    arrays = safetensors.torch.load_file(made.part(0))
    rows = made.store.read("node", None, "feat", arrays["original_node_ids.0"])
    assert torch.equal(arrays["node_features.0.feat"], rows)
