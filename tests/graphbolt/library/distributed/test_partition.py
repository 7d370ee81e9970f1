"""Cutting a graph, and the folder that holds its parts."""

import json
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphbolt as gb
import graphbolt.distributed as gd


def features(domain="node", **tensors):
    return gb.BasicFeatureStore(
        {(domain, None, name): gb.TorchBasedFeature(each) for name, each in tensors.items()}
    )


def ring(count=40):
    return gb.graph_from_edges(torch.arange(count), torch.arange(count).roll(1))


def files_in(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


@pytest.fixture(scope="module")
def villages():
    """Eight villages of 250, with few edges between them. Two have most of the edges."""
    random = torch.Generator().manual_seed(0)
    dst = torch.cat([torch.arange(2000).repeat(5), torch.arange(500).repeat(25)])
    anyone = torch.randint(2000, dst.shape, generator=random)
    is_local = torch.rand(dst.shape, generator=random) < 0.97
    return torch.where(is_local, dst // 250 * 250 + anyone % 250, anyone), dst


def parts_of_nodes(folder, edges, node_attributes=None, **options):
    graph = gb.graph_from_edges(*edges, node_attributes=node_attributes)
    old, _ = gd.partition_graph(graph, "g", 4, folder, return_mapping=True, **options)
    return gd.load_partition_book(folder / "g.json", 0)[0].nid2partid(old.argsort())


def is_even(counts, within=0.03):
    return len(counts) == 4 and ((counts / counts.float().mean() - 1).abs() <= within).all()


def share_cut(parts, edges):
    return (parts[edges[0]] != parts[edges[1]]).float().mean()


@pytest.mark.parametrize(("objtype", "most_cut"), [("cut", 0.04), ("vol", 0.3)])
def test_metis_finds_the_villages(villages, tmp_path, objtype, most_cut):
    by_metis = parts_of_nodes(tmp_path, villages, objtype=objtype)
    by_chance = parts_of_nodes(tmp_path, villages, part_method="random")
    assert share_cut(by_metis, villages) < most_cut < 0.7 < share_cut(by_chance, villages)
    assert is_even(by_metis.bincount())
    assert is_even(by_chance.bincount(), within=0)


@pytest.mark.parametrize("part_method", ["metis", "random"])
@pytest.mark.parametrize("given_as", ["features", "node_attributes", "balance_ntypes"])
def test_training_nodes_of_one_village_are_shared_out(villages, tmp_path, part_method, given_as):
    mask = (torch.arange(2000) >= 1000) & (torch.arange(2000) < 1200)
    forms = {"features": features(train_mask=mask), "node_attributes": {"train_mask": mask}}
    option = {given_as: forms.get(given_as, mask.numpy())}
    parts = parts_of_nodes(tmp_path, villages, part_method=part_method, **option)
    assert is_even(parts[mask].bincount())
    assert is_even(parts.bincount())
    assert part_method == "random" or share_cut(parts, villages) < 0.12


def test_edges_are_balanced_when_asked(villages, tmp_path):
    assert not is_even(parts_of_nodes(tmp_path, villages)[villages[1]].bincount(), within=0.2)
    parts = parts_of_nodes(tmp_path, villages, balance_edges=True)
    assert is_even(parts[villages[1]].bincount())
    assert is_even(parts.bincount())


@given(st.data(), st.integers(1, 12), st.sampled_from(["metis", "random"]))
def test_the_parts_of_any_graph_add_up_to_it(data, count, part_method):
    node = st.integers(0, count - 1)
    pairs = data.draw(st.lists(st.tuples(node, node), max_size=30))
    src, dst = torch.tensor(pairs, dtype=torch.int64).view(-1, 2).T
    num_parts = data.draw(st.integers(1, min(count, 5)))
    store = features(feat=torch.arange(count) * 2, train_mask=torch.arange(count) % 3 == 0)
    with tempfile.TemporaryDirectory() as folder:
        graph, config = gb.graph_from_edges(src, dst, count), Path(folder, "g.json")
        options = {"part_method": part_method, "features": store, "return_mapping": True}
        old_nodes, old_edges = gd.partition_graph(graph, "g", num_parts, folder, **options)
        assert sorted(old_nodes.tolist()) == list(range(count))
        assert sorted(old_edges.tolist()) == list(range(len(pairs)))
        for number in range(num_parts):
            part, of_nodes, _, book, *_ = gd.load_partition(config, number)
            nodes, edges = old_nodes[book.partid2nids(number)], old_edges[book.partid2eids(number)]
            assert torch.equal(part.original_node_ids, nodes)
            assert torch.equal(part.original_edge_ids, edges)
            assert torch.equal(of_nodes["_N/feat"], nodes * 2)
            assert torch.equal(old_nodes[part.indices], src[edges])
            assert torch.equal(gb.expand_indptr(part.csc_indptr, node_ids=nodes), dst[edges])


def test_the_book_of_a_typed_graph(cut):
    made = cut("typed", 4)
    book, name, ntypes, etypes = gd.load_partition_book(made.config, 2)
    assert (name, book.partid, book.num_partitions(), book.is_homogeneous) == ("g", 2, 4, False)
    assert ntypes == {"user": 0, "item": 1, "shop": 2}
    assert etypes[book.to_canonical_etype("follows")] == 2
    assert sum(each["num_edges"] for each in book.metadata()) == 950
    assert [len(book.partid2nids(part, "user")) for part in range(4)] == [15] * 4

    _, of_nodes, of_edges, *_ = gd.load_partition(made.config, 2)
    edges = book.partid2eids(2, "buys")
    price = made.store.read("edge", "user:buys:item", "price", made.old_edges["user:buys:item"])
    assert torch.equal(of_edges["user:buys:item/price"], price[edges])
    assert set(of_nodes) == {"user/feat", "item/feat", "item/train_mask", "shop/feat"}
    assert gd.load_partition(made.config, 2, load_feats=False)[1:3] == ({}, {})

    policy = gd.PartitionPolicy("edge~user:buys:item", book)
    assert (policy.get_size(), policy.get_part_size()) == (400, len(edges))
    assert policy.to_local(edges).tolist() == list(range(len(edges)))
    assert policy.to_partid([0, 399]).tolist() == [0, 3]
    assert book.nid2localnid([15, 29], 1, "user").tolist() == [0, 14]
    with pytest.raises(IndexError, match="the id 0 is not among part 2's"):
        book.eid2localeid([0], 2, "buys")
    with pytest.raises(IndexError, match="has 4 parts, so no part 4"):
        gd.load_partition(made.config, 4)


def test_edges_with_no_ids_of_their_own_map_to_their_places(cut, tmp_path):
    graph = cut("typed", 2).graph
    types = (graph.node_type_offset, graph.type_per_edge, graph.node_type_to_id)
    bare = gb.fused_csc_sampling_graph(
        graph.csc_indptr, graph.indices, *types, graph.edge_type_to_id
    )
    _, old_edges = gd.partition_graph(bare, "g", 2, tmp_path, return_mapping=True)
    for name, number in graph.edge_type_to_id.items():
        assert torch.equal(
            old_edges[name].sort().values, (graph.type_per_edge == number).nonzero()[:, 0]
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_parts": 0}, "num_parts must be from 1 to the number of nodes"),
        ({"num_parts": 41}, "num_parts must be from 1 to the number of nodes"),
        ({"graph_name": "../g"}, "must be a file's name"),
        ({"part_method": "METIS"}, '"metis" or "random"'),
        ({"g": "cora"}, "must be a FusedCSCSamplingGraph"),
        ({"features": {"feat": torch.zeros(40)}}, "come in a BasicFeatureStore"),
        ({"features": features(feat=torch.zeros(41))}, "41 rows for 40 nodes"),
        ({"features": features(feat=torch.zeros(40, dtype=torch.complex64))}, "cannot save"),
        ({"features": features("edge", feat=torch.zeros(80))}, "80 rows for 40 edges"),
        ({"features": features("edge", feat=torch.zeros(39))}, "too few rows"),
        ({"features": features(train_mask=torch.ones(40, 10))}, r"train_mask .*=mask\[:, 0\]"),
        ({"num_trainers_per_machine": 4}, "each rank has a part of its own"),
        ({"balance_ntypes": torch.tensor([3, 5])}, "it is not a list of ids"),
    ],
)
def test_bad_arguments_leave_no_folder(tmp_path, options, message):
    arguments = {"g": ring(), "graph_name": "g", "num_parts": 2, "out_path": tmp_path / "parts"}
    with pytest.raises((ValueError, TypeError), match=message):
        gd.partition_graph(**arguments | options)
    assert not list(tmp_path.iterdir())


def test_edges_of_a_larger_graph_take_its_features(tmp_path):
    ids = {gb.ORIGINAL_EDGE_ID: torch.tensor([7, 1])}
    graph = gb.fused_csc_sampling_graph(torch.arange(3), torch.arange(2), edge_attributes=ids)
    store = features("edge", feat=torch.arange(10) * 2)
    gd.partition_graph(graph, "g", 1, tmp_path, num_trainers_per_machine=1, features=store)
    assert gd.load_partition(tmp_path / "g.json", 0)[2]["_N:_E:_N/feat"].tolist() == [14, 2]


def test_without_pymetis(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymetis", None)
    with pytest.raises(ImportError, match=r'pip install "graphbolt\[metis\]"'):
        gd.partition_graph(ring(), "g", 2, tmp_path)
    gd.partition_graph(ring(), "g", 2, tmp_path, part_method="random")
    assert len(files_in(tmp_path)) == 3


def test_partitioning_again_gives_the_same_files_and_touches_no_others(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    gd.partition_graph(ring(), "g.2", 3, tmp_path)
    gd.partition_graph(ring(), "g", 2, tmp_path)
    before = files_in(tmp_path)
    gd.partition_graph(ring(), "g", 4, tmp_path, part_method="random")
    gd.partition_graph(ring(), "g", 2, tmp_path)
    assert files_in(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == 1 + 4 + 3


@pytest.mark.parametrize("killed_at", range(1, 7))
def test_a_killed_partitioning_leaves_the_old_one(tmp_path, killed_at):
    """Each of three files is renamed twice: once it is written, and then into the folder."""
    gd.partition_graph(ring(), "g", 2, tmp_path)
    before = files_in(tmp_path)

    def partition():
        replace, renamed = Path.replace, []

        def dying(self, target):
            renamed.append(target)
            if len(renamed) == killed_at:
                os.kill(os.getpid(), signal.SIGKILL)
            return replace(self, target)

        Path.replace = dying
        gd.partition_graph(ring(50), "g", 2, tmp_path)

    process = multiprocessing.get_context("fork").Process(target=partition)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert files_in(tmp_path).items() >= before.items()
    assert len(gd.load_partition(tmp_path / "g.json", 1)[0].indices) == 20
    gd.partition_graph(ring(), "g", 2, tmp_path)
    assert files_in(tmp_path) == before, "the next one tidies up"


def test_a_json_as_an_editor_saves_it(tmp_path):
    gd.partition_graph(ring(), "g", 2, tmp_path)
    config = tmp_path / "g.json"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert len(gd.load_partition(config, 1)[0].indices) == 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"graphbolt.partition": "2"}, "it has format 2, .* upgrade graphbolt"),
        ({"graphbolt.partition": None}, "not written by graphbolt.distributed.partition_graph"),
        ({"graph_name": "../g"}, "must be a file's name"),
        ({"nodes": [{"type": None, "counts": [40]}]}, "a count for each of the 2 parts"),
        ({"nodes": [{"type": None, "counts": [10, 30]}]}, "'csc_indptr' should have 11 rows"),
        ({"edges": 7}, "damaged"),
        ({"digests": ["../a", "../b"]}, "digests are damaged"),
    ],
)
def test_a_damaged_json_is_refused(tmp_path, change, message):
    gd.partition_graph(ring(), "g", 2, tmp_path)
    config = tmp_path / "g.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        gd.load_partition(config, 0)


def test_a_part_that_was_not_copied_to_its_end(tmp_path):
    gd.partition_graph(ring(), "g", 2, tmp_path)
    (part,) = tmp_path.glob("g.part0.*")
    part.write_bytes(part.read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"g\.part0\.\w+\.safetensors: it is cut short"):
        gd.load_partition(tmp_path / "g.json", 0)
