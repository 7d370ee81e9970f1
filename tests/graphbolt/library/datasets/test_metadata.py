"""metadata.yaml, and the features and tasks that it names."""

import os
import warnings

import numpy as np
import pytest
import torch

import graphbolt as gb
from graphbolt._datasets import torch_file

GRAPH = "graph: {nodes: [{num: 5}], edges: [{format: csv, path: edges.csv}]}\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


def load_text(folder, text):
    path = folder.small()
    (path / "metadata.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return gb.OnDiskDataset(path).load()


def feature(folder, entry):
    path = folder.small(feature_data=[{"domain": "node", "name": "x", **entry}])
    return gb.OnDiskDataset(path).load().feature["node", None, "x"]


def items(folder, data, **entry):
    path = folder.small(tasks=[{"train_set": [{"data": data, **entry}]}])
    return gb.OnDiskDataset(path).load().tasks[0].train_set


def test_metadata_as_people_type_it(folder):
    folder.file("2020.npy", range(5))
    text = (
        "\ufeffdataset_name: 2020\r\ntasks:\r\n"
        "graph: {nodes: [{num: '5', type: }], edges: [{format: CSV, path: ./edges.csv}]}\r\n"
        "feature_data: [{domain: Node, name: 7, format: NumPy, path: 2020.npy, in_memory: 'No'}]"
    )
    dataset = load_text(folder, text)
    assert (dataset.dataset_name, dataset.graph.num_nodes, dataset.tasks) == ("2020", 5, [])
    assert dataset.feature.read("node", None, "7").tolist() == [[0], [1], [2], [3], [4]]


def test_all_faults_are_named_by_key(folder):
    text = """
    graph:
      nodes: [{type: a, num: -1}, {type: a, num: 2.5}]
      edges: [{type: 'a:b', format: tsv, path: x}, {type: 'a:r:c', format: csv}]
    feature_data: [feat.npy, {domain: node, name: no, format: numpy, path: x, in_memory: maybe}]
    tasks: [{train_set: {data: []}}]
    """
    with pytest.raises(ValueError, match=r"metadata\.yaml") as caught:
        load_text(folder, text)
    assert [line.split("metadata.yaml: ")[1] for line in str(caught.value).splitlines()] == [
        "graph.nodes[1].type: is the same as in graph.nodes[0]",
        "graph.nodes[0].num: must be a whole number, 0 or more, not -1",
        "graph.nodes[1].num: must be a whole number, 0 or more, not 2.5",
        "graph.edges[0].format: must be csv or numpy, not 'tsv'",
        "graph.edges[0].type: must be written \"source:relation:destination\", not 'a:b'",
        "graph.edges[1].path: is missing",
        "graph.edges[1].type: 'a:r:c' joins types that are not among ['a']",
        "feature_data[0]: must have keys, not be 'feat.npy'",
        "feature_data[1].name: must be text (in quotes, if YAML takes it for something else), "
        "not False",
        "feature_data[1].in_memory: must be true or false, not 'maybe'",
        'tasks[0].train_set: must be a list of one or more entries, each after a "- ", '
        "not {'data': []}",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must have keys such as graph"),
        ("dataset_name: x", "graph: is missing"),
        ("graph:\n\tnodes: []", r"yaml:2: .*not tabs"),
        (GRAPH + "x: !!python/name:os.getcwd", "yaml:2: could not determine a constructor"),
        (GRAPH + "made: 2020-13-45", "month must be"),
        (GRAPH.encode("utf-16"), "save it as UTF-8"),
        (GRAPH + "#" * 2**20, "over the limit of 1048576 bytes"),
        ("a: " + "[" * 40 + "]" * 40, "nested over the limit of 32"),
        (ALIASES, "over the limit of 200000 values"),
        ("a: &a [*a]", "over the limit of 200000 values"),
    ],
    ids=["empty", "no graph", "tab", "code", "date", "UTF-16", "big", "deep", "aliases", "loop"],
)
def test_a_bad_file_is_refused(folder, text, message):
    with pytest.raises(ValueError, match=message):
        load_text(folder, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Tasks: []", "Tasks: did you mean 'tasks'"),
        ("tasks: [{valid_set: []}]", r"tasks\[0\].valid_set: did you mean 'validation_set'"),
    ],
)
def test_a_misspelt_key_gets_a_warning(folder, text, message):
    with pytest.warns(UserWarning, match=message):
        load_text(folder, GRAPH + text)


def test_a_wrong_path_says_what_is_missing(folder):
    with pytest.raises(FileNotFoundError, match=r"there is no .*metadata\.yaml"):
        gb.OnDiskDataset(folder.path)
    with pytest.raises(NotADirectoryError, match="give the folder"):
        gb.OnDiskDataset(folder.small() / "metadata.yaml")
    with pytest.raises(FileNotFoundError, match=r"feature_data\[0\]: there is no .*gone\.npy"):
        feature(folder, {"format": "numpy", "path": "gone.npy"})


def test_changes_to_yaml_data_count_at_the_next_load(folder, tmp_path):
    dataset = gb.OnDiskDataset(folder.untyped())
    with pytest.raises(RuntimeError, match=r"call its load\(\) first"):
        _ = dataset.graph
    assert dataset.load().graph.num_nodes == 30
    np.save(tmp_path / "elsewhere.npy", np.ones((31, 2)))
    dataset.yaml_data["graph"].update(nodes=[{"num": 31}], feature_data=None)
    dataset.yaml_data["feature_data"][0]["path"] = tmp_path / "elsewhere.npy"
    del dataset.yaml_data["feature_data"][1:]
    assert dataset.load().graph.num_nodes == 31
    assert dataset.feature.read("node", None, "feat").sum() == 62


def test_tasks_are_chosen_by_name(folder):
    dataset = gb.OnDiskDataset(folder.untyped())
    (folder.path / "test.pt").unlink()
    assert [task.metadata for task in dataset.load("other").tasks] == [{"name": "other"}]
    with pytest.warns(UserWarning, match=r"no task 'links', only \['nodes', 'other'\]"):
        assert len(dataset.load(tasks=["links", "other"]).tasks) == 1


@pytest.mark.parametrize("name", ["x.npy", "x.pt"])
@pytest.mark.parametrize("in_memory", [True, False])
def test_a_feature_is_mapped_if_asked_and_its_file_never_changes(folder, name, in_memory):
    loaded = feature(folder, folder.file(name, np.zeros((5, 2), "float32"), in_memory=in_memory))
    before = (folder.path / name).read_bytes()
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        assert (str(folder.path / name) in maps.read()) != in_memory
    loaded.update(torch.ones(1, 2), torch.tensor([3]))
    assert loaded.read().sum() == 2
    assert (folder.path / name).read_bytes() == before


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("dtype", [">f4", "uint32", "bool"])
def test_a_feature_of_any_layout_keeps_its_values(folder, dtype, in_memory):
    values = np.asfortranarray(np.arange(10).reshape(5, 2).astype(dtype))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*read into memory instead")
        loaded = feature(folder, folder.file("x.npy", values, in_memory=in_memory))
    assert loaded.read().tolist() == values.tolist()


def test_rows_are_counted(folder):
    entry = folder.file("x.npy", range(4))
    with pytest.warns(UserWarning, match=r"feature_data\[0\]: it has 4 rows for 5 nodes"):
        feature(folder, entry)
    with pytest.raises(ValueError, match=r"feature_data\[0\]: it has 4 rows for 3 edges"):
        feature(folder, {**entry, "domain": "edge"})


def test_a_feature_may_be_of_the_whole_graph(folder):
    path = folder.small(feature_data=[folder.file("x.npy", [[7]], domain="graph", name="x")])
    assert gb.OnDiskDataset(path).load().feature.to("cpu").read("graph", None, "x").item() == 7


WHOLE = torch.arange(40.0).view(8, 5)


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize(
    "tensor",
    [WHOLE[2:7, 1:3], WHOLE.T, WHOLE.T.bfloat16(), torch.nn.Parameter(WHOLE[:5]), WHOLE[:5, :0]],
    ids=["part", "transposed", "bfloat16", "parameter", "empty"],
)
def test_a_torch_file_gives_its_tensor(folder, tensor, protocol):
    torch.save(tensor, folder.path / "x.pt", pickle_protocol=protocol)
    loaded = feature(folder, {"format": "torch", "path": "x.pt"}).read()
    torch.testing.assert_close(loaded, tensor.detach(), rtol=0, atol=0)


@pytest.mark.parametrize(("zipped", "message"), [(True, "not a plain tensor"), (False, "1.6")])
def test_a_torch_file_runs_no_code(folder, zipped, message):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(folder.path / "ran"),)

    torch.save(MakesAFolder(), folder.path / "x.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ValueError, match=message):
        feature(folder, {"format": "torch", "path": "x.pt"})
    assert not (folder.path / "ran").exists()


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"x": WHOLE}, "holds a dict"),
        (WHOLE.to_sparse(), "not a plain tensor"),
        (torch.ones(1).expand(2**40), "expands to over 1073741824 bytes"),
        (torch.tensor(1), "one number, not rows"),
    ],
    ids=["dict", "sparse", "expanded", "scalar"],
)
def test_a_torch_file_without_a_table_is_refused(folder, saved, message):
    torch.save(saved, folder.path / "x.pt")
    with pytest.raises(ValueError, match=message):
        feature(folder, {"format": "torch", "path": "x.pt"})


def test_a_damaged_torch_file_gives_only_value_errors(folder):
    path = folder.path / folder.file("x.pt", np.arange(10).reshape(5, 2))["path"]
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x21]) + whole[place + 1 :])
        try:
            with torch_file.opened(path) as file:
                file.tensor(file.contents).clone()
        except ValueError:
            refused += 1
    assert refused > 30


def test_columns_without_names_are_seeds_and_labels(folder):
    loaded = items(folder, [folder.file("a.npy", [1.0, 4.0]), folder.file("b.npy", [0, 1])])
    assert loaded.names == ("seeds", "labels")
    assert (loaded[:][0].tolist(), loaded[:][0].dtype) == ([1, 4], torch.int32)


@pytest.mark.parametrize("seeds", [[0, 5], [-1, 0], [[0, 1], [2, 2**32 + 1]]])
def test_seeds_must_be_nodes(folder, seeds):
    with pytest.raises(ValueError, match=r"data\[0\]: .*a-seeds\.npy: -?\d+ is not among the 5"):
        items(folder, folder.items("a", seeds=seeds))


@pytest.mark.parametrize(
    ("of_type", "columns"),
    [
        ("item", {"seeds": [12]}),
        ("user:buys:item", {"seeds": [[19, 12]]}),
        ("user:buys:item", {"seeds": [[19, 11]], "negative_srcs": [19], "negative_dsts": [12]}),
    ],
)
def test_seeds_must_be_nodes_of_their_own_type(folder, of_type, columns):
    dataset = gb.OnDiskDataset(folder.typed())
    entry = {"type": of_type, "data": folder.items("a", **columns)}
    dataset.yaml_data["tasks"] = [{"train_set": [entry]}]
    with pytest.raises(ValueError, match=rf"{list(columns)[-1]}\.npy: 12 is not among the 12"):
        dataset.load()


def test_one_column_of_seeds_is_nodes(folder):
    assert items(folder, folder.items("a", seeds=[[1], [4]]))[:].tolist() == [1, 4]


def test_a_set_without_data_is_none(folder):
    assert items(folder, []) is None


@pytest.mark.parametrize("in_memory", [True, False])
def test_an_expanded_tensor_gets_rows_of_its_own(folder, in_memory):
    torch.save(torch.ones(1, 2).expand(5, 2), folder.path / "x.pt")
    loaded = feature(folder, {"format": "torch", "path": "x.pt", "in_memory": in_memory})
    loaded.update(torch.zeros(1, 2), torch.tensor([3]))
    assert loaded.read().sum(1).tolist() == [2, 2, 2, 0, 2]


def test_negatives_repeat_their_pairs_other_columns(folder):
    columns = {"negative_dsts": [4, 0], "labels": [7, 8], "year": [1990, 2000]}
    data = folder.items("a", node_pairs=[[0, 1], [2, 3]], **columns)
    batch = next(iter(gb.ItemSampler(items(folder, data, type="a:r:a"), 9)))
    names = ["seeds", "labels", "indexes", "pair_labels", "year"]
    assert [getattr(batch, name)["a:r:a"].tolist() for name in names] == [
        [[0, 1], [2, 3], [0, 4], [2, 0]],
        [1, 1, 0, 0],
        [0, 1, 0, 1],
        [7, 8, 7, 8],
        [1990, 2000, 1990, 2000],
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"seeds": [True, False]}, r"\.data\[0\]: it is a mask, not ids"),
        ({"seeds": [0.5]}, r"\.data\[0\]: ids must be whole numbers"),
        (
            {"seeds": [0], "seed_nodes": [1]},
            r"\.data\[1\]: an earlier column already has the seeds",
        ),
        ({"seeds": [0, 1], "labels": [1]}, ": .*must have one length"),
        ({"labels": [1]}, ': .*one of them is "seeds"'),
        ({"seeds": [0], "negative_dsts": [[1]]}, ": negatives need seeds that are pairs"),
    ],
)
def test_bad_items_are_named_by_key(folder, columns, message):
    with pytest.raises(ValueError, match=rf"tasks\[0\]\.train_set\[0\]{message}"):
        items(folder, folder.items("a", **columns))
