"""Folders that DGL 2.1.0 reads, and those that it writes."""

import shutil
import warnings

import dgl.graphbolt as reference
import numpy as np
import pytest
import torch

import graphbolt as gb

KINDS = ["untyped", "typed", "links"]
EDGE_ID = gb.ORIGINAL_EDGE_ID


def same(ours, theirs):
    if isinstance(theirs, torch.Tensor):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    else:
        assert ours == theirs


def by_type(value):
    return value if isinstance(value, dict) else {None: value}


def assert_same_graph(ours, theirs):
    for name in ("csc_indptr", "indices", "node_type_offset", "num_nodes", "num_edges"):
        same(getattr(ours, name), getattr(theirs, name))
    if theirs.type_per_edge is not None:
        same(ours.type_per_edge.long(), theirs.type_per_edge.long())
    same(ours.node_type_to_id, theirs.node_type_to_id)
    same(ours.edge_type_to_id, theirs.edge_type_to_id)
    torch.testing.assert_close(ours.node_attributes, theirs.node_attributes or {})
    assert ours.edge_attributes.keys() == theirs.edge_attributes.keys()
    same(ours.edge_attributes[EDGE_ID], theirs.edge_attributes[EDGE_ID])


def assert_same_items(ours, theirs):
    if theirs is None:
        assert ours is None
        return
    renamed = {"seed_nodes": "seeds", "node_pairs": "seeds"}
    assert ours.names == tuple(renamed.get(name, name) for name in theirs.names)
    torch.testing.assert_close(ours[:], theirs[:], rtol=0, atol=0)


def assert_same_dataset(ours, theirs):
    assert ours.dataset_name == theirs.dataset_name
    assert_same_graph(ours.graph, theirs.graph)
    assert ours.feature.keys() == theirs.feature.keys()
    for key in theirs.feature.keys():  # noqa: SIM118
        same(ours.feature.read(*key), theirs.feature.read(*key))
        assert ours.feature.metadata(*key) == theirs.feature.metadata(*key)
    assert [each.metadata for each in ours.tasks] == [each.metadata for each in theirs.tasks]
    for task, expected in zip(ours.tasks, theirs.tasks, strict=True):
        for name in ("train_set", "validation_set", "test_set"):
            assert_same_items(getattr(task, name), getattr(expected, name))
    assert_same_items(ours.all_nodes_set, theirs.all_nodes_set)


def assert_edge_data_follow_their_edges(dataset):
    items = gb.ItemSampler(dataset.all_nodes_set, 100).sample_neighbor(dataset.graph, [-1])
    (hop,) = next(iter(gb.DataLoader(items))).sampled_subgraphs
    rows, columns = by_type(hop.original_row_node_ids), by_type(hop.original_column_node_ids)
    for name, csc in by_type(hop.sampled_csc).items():
        source, _, destination = name.split(":") if name else (None, None, None)
        destinations = columns[destination].repeat_interleave(csc.indptr.diff())
        ends = dataset.feature.read("edge", name, "ends", by_type(hop.original_edge_ids)[name])
        assert ends.T.tolist() == [rows[source][csc.indices].tolist(), destinations.tolist()]
    graph, sources = dataset.graph, dataset.graph.indices
    if graph.node_type_offset is not None:
        offsets = graph.node_type_offset
        sources = sources - offsets[torch.bucketize(sources, offsets, right=True) - 1]
    assert graph.edge_attributes["source"].tolist() == sources.tolist()


def remove_sources(path, but=()):
    for each in path.iterdir():
        if each.name not in ("preprocessed", *but):
            shutil.rmtree(each) if each.is_dir() else each.unlink()


@pytest.mark.parametrize("cast", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_a_folder_gives_what_dgl_gives(folder, kind, cast):
    path = str(getattr(folder, kind)())
    options = {"include_original_edge_id": True, "auto_cast_to_optimal_dtype": cast}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        converted, mapped = (gb.OnDiskDataset(path, **options).load() for _ in range(2))
    theirs = reference.OnDiskDataset(path, **options).load()
    assert_same_dataset(converted, theirs)
    assert_same_dataset(mapped, theirs)


@pytest.mark.parametrize("include", [True, False])
@pytest.mark.parametrize("kind", ["untyped", "typed"])
def test_edge_data_follow_their_edges(folder, kind, include):
    assert_edge_data_follow_their_edges(gb.OnDiskDataset(getattr(folder, kind)(), include).load())


@pytest.mark.parametrize("left", [(), ("metadata.yaml",)])
@pytest.mark.parametrize("kind", KINDS)
def test_what_dgl_preprocessed_is_read_in_place(folder, files_in, kind, left):
    path = getattr(folder, kind)()
    theirs = reference.OnDiskDataset(str(path), include_original_edge_id=True).load()
    remove_sources(path, but=left)
    before = files_in(path)
    ours = gb.OnDiskDataset(path, force_preprocess=True).load()
    assert_same_dataset(ours, theirs)
    if kind != "links":
        assert_edge_data_follow_their_edges(ours)
    assert files_in(path) == before


@pytest.mark.filterwarnings("ignore:Edge feature is stored", "ignore:the edge data")
def test_edge_data_that_dgl_preprocessed_without_ids_are_left_out(folder):
    path = folder.untyped()
    reference.OnDiskDataset(str(path))
    assert_edge_data_follow_their_edges(gb.OnDiskDataset(path).load())
    remove_sources(path)
    with pytest.warns(UserWarning, match="are left out") as caught:
        dataset = gb.OnDiskDataset(path).load()
    assert [str(each.message).split()[3] for each in caught] == ["['source']", "['ends']"]
    assert dataset.graph.edge_attributes == {}
    assert [name for _, _, name in dataset.feature.keys()] == ["feat", "big", "year"]  # noqa: SIM118
    with pytest.raises(ValueError, match="include_original_edge_id needs the dataset's own files"):
        gb.OnDiskDataset(path, include_original_edge_id=True).load()


def test_one_missing_source_is_not_made_up_for_by_dgls_copy(folder):
    path = folder.untyped()
    reference.OnDiskDataset(str(path), True)
    (path / "edges.csv").unlink()
    with pytest.raises(FileNotFoundError, match=r"there is no .*edges\.csv"):
        gb.OnDiskDataset(path).load()


@pytest.mark.filterwarnings("ignore:.*did you mean")
@pytest.mark.parametrize("sources_left", [True, False])
@pytest.mark.parametrize(
    ("right", "wrong"),
    [("graph:", "Graph:"), ("path: ", "path: raw/"), ("edges.csv", "edge.csv"), ("x.npy", "y.npy")],
)
def test_a_slip_in_metadata_is_not_hidden_by_dgls_copy(folder, right, wrong, sources_left):
    entry = folder.file("x.npy", range(5), domain="node", name="x")
    file = folder.small(dataset_name="a", feature_data=[entry]) / "metadata.yaml"
    reference.OnDiskDataset(str(folder.path))
    if not sources_left:
        remove_sources(folder.path, but=[file.name])
    file.write_text(file.read_text().replace(right, wrong))
    with pytest.raises((ValueError, FileNotFoundError), match=r"graph: is missing|there is no"):
        gb.OnDiskDataset(folder.path).load()


def test_dgls_copy_serves_anywhere_while_it_has_the_features_described(folder):
    reference.OnDiskDataset(str(folder.untyped()), True)
    remove_sources(folder.path, but=["metadata.yaml"])
    path = folder.path.rename(folder.path.with_name("moved"))
    assert gb.OnDiskDataset(path).load().graph.num_edges == 200
    (path / "preprocessed/dataset_hash_value.txt").unlink()
    assert gb.OnDiskDataset(path).load().graph.num_edges == 200
    file = path / "metadata.yaml"
    file.write_text(file.read_text().replace("name: year", "name: month"))
    with pytest.raises(FileNotFoundError, match="there is no"):
        gb.OnDiskDataset(path).load()


def test_both_libraries_share_a_folder(folder, files_in):
    path = folder.untyped()
    reference.OnDiskDataset(str(path), True)
    before = files_in(path / "preprocessed")
    ours = gb.OnDiskDataset(path, True, force_preprocess=True).load()
    assert files_in(path / "preprocessed") == before
    assert_same_dataset(ours, reference.OnDiskDataset(str(path), True).load())


@pytest.mark.parametrize(
    "names", [["negative_dsts"], ["negative_srcs"], ["negative_srcs", "negative_dsts"]]
)
def test_given_negatives_are_the_pairs_that_dgl_trains_on(folder, names):
    negatives = {name: folder.random.integers(5, size=(4, 3)) for name in names}
    data = folder.items("a", node_pairs=folder.edges(4, 5, 5).T, **negatives)
    path = folder.small(tasks=[{"test_set": [{"data": data}]}])
    theirs = reference.OnDiskDataset(str(path)).load()
    items = reference.ItemSampler(theirs.tasks[0].test_set, 4)
    batch = next(iter(items.sample_neighbor(theirs.graph, [1])))
    compacted, labels = batch.node_pairs_with_labels
    nodes = batch.sampled_subgraphs[0].original_column_node_ids

    ours = gb.OnDiskDataset(path).load().tasks[0].test_set[:]
    assert ours[0].tolist() == nodes[torch.stack(compacted, dim=1)].tolist()
    same(ours[1], labels)
    assert ours[2].tolist() == [0, 1, 2, 3, *np.repeat(range(4), 3)]


@pytest.mark.filterwarnings("ignore:.*taken for row numbers")
def test_row_numbers_without_a_header_are_dropped_as_dgl_does(folder):
    path = folder.small(edges=[range(4), [4, 4, 2, 0], [1, 3, 0, 0]])
    theirs = reference.OnDiskDataset(str(path), True).load()
    assert_same_graph(gb.OnDiskDataset(path, True).load().graph, theirs.graph)
