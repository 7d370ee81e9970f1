import contextlib
from pathlib import Path

import numpy
import pytest
import safetensors.torch
import torch

import graphbolt as gb

SAMPLE = Path(__file__).with_name("format-1.graph")


def test_format_1_opens_whole(contents):
    assert contents(gb.load_graph(SAMPLE)) == {
        "csc_indptr": [0, 1, 1, 3],
        "indices": [2, 0, 1],
        "edge_attributes": {"weight": [0.5, 1, 2], "mask": [True, False, True]},
        "node_attributes": {},
    }


@pytest.mark.parametrize("src", [[], [2, 0, 1]])
def test_round_trip(ids, device, contents, tmp_path, src):
    attributes = {
        "flag": ids(src) > 0,
        "größe/.": torch.rand(len(src), 3, device=device).bfloat16(),
        "wide": torch.rand(len(src), device=device).double(),
    }
    graph = gb.graph_from_edges(ids(src), ids(src), edge_attributes=attributes)
    gb.save_graph(graph, tmp_path / "graph")
    loaded = gb.load_graph(tmp_path / "graph")
    gb.save_graph(loaded, tmp_path / "graph")  # over the file that it is mapped from
    assert contents(loaded) == contents(gb.load_graph(tmp_path / "graph")) == contents(graph)
    assert loaded.indices.dtype == graph.indices.dtype
    assert [each.name for each in tmp_path.iterdir()] == ["graph"]


def test_format_2_opens_whole():
    graph = gb.load_graph(SAMPLE.with_name("format-2.graph"))
    assert graph.num_nodes == {"user": 2, "größe": 1}
    assert graph.edge_type_to_id == {"user:follows:user": 0, "größe:fits:user": 1}
    assert (graph.csc_indptr.tolist(), graph.indices.tolist()) == ([0, 2, 3, 3], [1, 2, 2])
    assert graph.type_per_edge.tolist() == [0, 1, 1]
    assert graph.edge_attributes[gb.ORIGINAL_EDGE_ID].tolist() == [0, 1, 0]
    assert graph.node_attributes["year"].tolist() == [1, 2, 3]


def test_a_typed_graph_comes_back(shop, contents, tmp_path):
    gb.save_graph(shop, tmp_path / "graph")
    assert contents(gb.load_graph(tmp_path / "graph")) == contents(shop)


def test_a_graph_that_format_1_can_hold_is_saved_in_it(tmp_path):
    gb.save_graph(gb.load_graph(SAMPLE), tmp_path / "graph")
    assert (tmp_path / "graph").read_bytes() == SAMPLE.read_bytes()


def test_safetensors_reads_the_file():
    assert safetensors.torch.load_file(SAMPLE)["indices"].tolist() == [2, 0, 1]


def test_a_failed_save_keeps_the_old_file(tmp_path):
    graph = gb.load_graph(SAMPLE)
    gb.save_graph(graph, tmp_path / "graph")
    graph.edge_attributes["unreadable"] = torch.empty(3, device="meta")
    with pytest.raises(NotImplementedError):
        gb.save_graph(graph, tmp_path / "graph")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [SAMPLE.read_bytes()]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.replace(b'graph": "1"', b'graph": "3"'), "format 3.*upgrade"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: b"", "empty"),
        (lambda data: b"PK\x03\x04" + data, "not written by graphbolt"),
        (lambda data: data.replace(b"I64", b"X64"), "header is damaged"),
        (lambda data: data.replace(b"[44, 56]", b"[40, 56]"), "offsets of .*weight"),
        (lambda data: data.replace(b"F32", b"F16"), "offsets of .*weight"),
        (lambda data: data.replace(b"\2\0\0\0", b"\7\0\0\0"), "has the id 7"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, damage, message):
    (tmp_path / "graph").write_bytes(damage(SAMPLE.read_bytes()))
    with pytest.raises(ValueError, match=message):
        gb.load_graph(tmp_path / "graph")


@pytest.mark.parametrize("name", ["format-1.graph", "format-2.graph"])
def test_any_changed_byte_gives_a_sound_graph_or_a_value_error(tmp_path, name):
    data = SAMPLE.with_name(name).read_bytes()
    for position in range(len(data)):
        (tmp_path / "graph").write_bytes(data[:position] + b"9" + data[position + 1 :])
        with contextlib.suppress(ValueError):
            graph = gb.load_graph(tmp_path / "graph")
            plain = gb.fused_csc_sampling_graph(graph.csc_indptr, graph.indices)
            assert plain.in_subgraph(torch.arange(3)).sampled_csc.indices.max() < 3


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64", "bool"])
def test_features_from_a_mapped_file(ids, tmp_path, dtype):
    array = numpy.arange(24).reshape(4, 3, 2).astype(dtype)
    numpy.save(tmp_path / "feat.npy", array)
    key = ("node", None, "feat")
    store = gb.BasicFeatureStore({key: gb.TorchBasedFeature.from_file(tmp_path / "feat.npy")})
    assert str(tmp_path / "feat.npy") in Path("/proc/self/maps").read_text()
    assert (store.size(*key), store[key].count()) == ((3, 2), 4)
    assert store.read(*key, ids([3, 0])).tolist() == array[[3, 0]].tolist()

    store.update(*key, store.read(*key, ids([3])), ids([0]))
    assert store.read(*key)[0].tolist() == array[3].tolist()
    assert (numpy.load(tmp_path / "feat.npy") == array).all()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (numpy.ones((2, 3)).T, "Fortran order"),
        (numpy.ones(2, ">f4"), "its type is >f4"),
        (numpy.array([{}]), r"its type is \|O"),
    ],
)
def test_an_array_that_cannot_be_mapped(tmp_path, array, message):
    numpy.save(tmp_path / "feat.npy", array)
    with pytest.raises(ValueError, match=message):
        gb.TorchBasedFeature.from_file(tmp_path / "feat.npy")
