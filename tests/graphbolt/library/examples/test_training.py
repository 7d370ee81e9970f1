"""The examples are run in this process, which then imports PyG only once."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

import graphbolt as gb

EXAMPLES = Path(__file__).parents[4] / "examples"
SCRIPTS = {
    "nodes": "node_classification.py",
    "links": "link_prediction.py",
    "typed": "typed_node_classification.py",
    "typed-links": "link_prediction.py",
}
SETS = ("train_set", "validation_set", "test_set")
# With no edges they reach about 0.4 for nodes and 0.6 for links.
GOOD = {"nodes": 0.9, "links": 0.8, "typed": 0.9, "typed-links": 0.8}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


class Folder:
    """A made-up dataset, whose metadata a test may change."""

    def __init__(self, path):
        self.path = path
        self.metadata = yaml.safe_load((path / "metadata.yaml").read_text())
        self.task = self.metadata["tasks"][0]

    def load(self, name):
        return np.load(self.path / f"{name}.npy")

    def save(self, file, array, **more):
        np.save(self.path / f"{file}.npy", array)
        return {"format": "numpy", "path": f"{file}.npy", **more}

    def change(self, name, change):
        self.save(name, change(self.load(name)))

    def replace_set(self, name, **columns):
        data = [self.save(f"new_{name}_{key}", each, name=key) for key, each in columns.items()]
        self.task[name][0]["data"] = data


@pytest.fixture
def run(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)

    def run_script(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")

    return run_script


@pytest.fixture
def make(run, tmp_path):
    def make_folder(kind):
        run("make_dataset.py", kind, tmp_path / kind)
        return Folder(tmp_path / kind)

    return make_folder


@pytest.fixture
def output(run, capsys):
    """Trains, and gives the lines that are printed."""

    def train(kind, folder, *options, epochs=1):
        (folder.path / "metadata.yaml").write_text(yaml.safe_dump(folder.metadata))
        run(SCRIPTS[kind], folder.path, f"--epochs={epochs}", *options)
        return capsys.readouterr().out.splitlines()

    return train


@pytest.fixture
def score(output):
    """Trains, and gives the score on the test set."""

    def train(kind, folder, *options, epochs=3):
        last_line = output(kind, folder, *options, epochs=epochs)[-1].split()
        assert last_line[0] == "test"
        return float(last_line[-1])

    return train


@pytest.fixture
def small(make):
    """A folder with so few items that an epoch is one batch."""

    def make_folder(kind):
        folder = make(kind)
        for file in folder.path.glob("*_set_*.npy"):
            folder.change(file.stem, lambda rows: rows[:40])
        return folder

    return make_folder


@pytest.mark.parametrize("kind", SCRIPTS)
def test_edges_clearly_help(make, score, kind):
    folder = make(kind)
    with_edges, without = score(kind, folder), score(kind, folder, "--no-edges")
    assert with_edges > GOOD[kind]
    assert with_edges > without + 0.15


def test_labor_learns(make, score):
    assert score("nodes", make("nodes"), "--labor") > GOOD["nodes"]


@pytest.mark.slow
def test_the_compiled_model_learns(make, score):
    assert score("nodes", make("nodes"), "--compile") > GOOD["nodes"]
    # One graph for training and one for the test, whatever the sizes of the batches.
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == 2


def test_the_graph_holds_no_link_that_is_held_out(make):
    dataset = gb.OnDiskDataset(make("links").path).load()
    graph, task = dataset.graph, dataset.tasks[0]
    pairs = torch.stack([graph.indices.long(), gb.expand_indptr(graph.csc_indptr).long()], dim=1)
    edges = set(map(frozenset, pairs.tolist()))
    assert edges == set(map(frozenset, task.train_set[:].tolist()))
    for items in (task.validation_set, task.test_set):
        assert len(items) > 1000
        assert edges.isdisjoint(map(frozenset, items[:].tolist()))


def test_no_dataset_is_written_over(make):
    make("nodes")
    with pytest.raises(SystemExit, match="is not empty"):
        make("nodes")


@pytest.mark.parametrize(
    ("kind", "other", "message"),
    [
        ("nodes", "typed", "use typed_node_classification.py"),
        ("nodes", "links", "'link_prediction' does not fit: the seeds .* are not nodes"),
        ("links", "nodes", "'node_classification' does not fit: the seeds .* are not pairs"),
        ("typed", "typed-links", "are not nodes"),
        ("typed", "nodes", "use node_classification.py"),
    ],
)
def test_a_folder_of_another_kind(make, score, kind, other, message):
    with pytest.raises(SystemExit, match=message):
        score(kind, make(other))


@pytest.mark.parametrize("script", sorted(set(SCRIPTS.values())))
def test_a_mistyped_folder(run, tmp_path, script):
    with pytest.raises(SystemExit, match="nodse is not a dataset"):
        run(script, tmp_path / "nodse")


@pytest.mark.parametrize(
    ("kind", "labels", "message"),
    [
        ("nodes", [0.5, 1], "labels of its train_set are not whole numbers"),
        slow("nodes", [np.inf, 1], "labels of its train_set are not whole numbers"),
        ("nodes", [-1, 1], "only one class"),
        ("typed", [-1, np.nan], "train_set is missing or has no labels"),
        ("typed", [[0, 1], [1, 1]], "multi-label"),
        slow("links", [0, 0], "must label true links 1"),
        ("typed-links", [1, 5], "must label true links 1"),
    ],
)
def test_labels_that_cannot_be_learnt(make, output, kind, labels, message):
    folder = make(kind)
    seeds = folder.load("train_set_seeds")[:2]
    folder.replace_set("train_set", seeds=seeds, labels=np.array(labels))
    with pytest.raises(SystemExit, match=message):
        output(kind, folder)


@pytest.mark.slow
def test_links_of_a_type_that_the_graph_lacks(make, output):
    folder = make("typed-links")
    folder.task["test_set"][0]["type"] = "user:likes:item"
    with pytest.raises(SystemExit, match="its test_set has the type 'user:likes:item'"):
        output("typed-links", folder)


@pytest.mark.parametrize("kind", ["links", slow("nodes"), slow("typed")])
@pytest.mark.parametrize("name", ["train_set", "test_set"])
def test_a_nan_in_the_features_gives_no_score(small, output, capsys, kind, name):
    """With no edges, only that set reads the node."""
    folder = small(kind)
    in_one_set = np.setxor1d(folder.load("train_set_seeds"), folder.load("test_set_seeds"))
    node = np.intersect1d(in_one_set, folder.load(f"{name}_seeds"))[0]
    file = Path(folder.metadata["feature_data"][0]["path"]).stem
    rows = folder.load(file)
    rows[node, 0] = np.nan
    folder.save(file, rows)
    with pytest.raises(SystemExit, match="not finite"):
        output(kind, folder, "--no-edges")
    assert ("epoch 0" in capsys.readouterr().out) == (name == "test_set")


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ([], "words, year"),
        (["--features", "year", "Label"], "year, Label"),
        slow(["--features"], "a learnt vector"),
    ],
)
def test_labels_and_masks_are_not_inputs_unless_asked_for(small, output, options, inputs):
    folder = small("nodes")
    folder.metadata["feature_data"] = [
        folder.save(name, np.arange(4000) % 8, domain="node", name=name)
        for name in ("words", "year", "Label", "y", "train_mask")
    ]
    assert output("nodes", folder, *options)[0] == f"inputs of each node: {inputs}"


@pytest.mark.slow
def test_features_are_chosen_for_each_type(small, output):
    folder = small("typed")
    folder.metadata["feature_data"][1]["name"] = "price"
    assert output("typed", folder, "--features", "price")[:3] == [
        "inputs of each item: price",
        "inputs of each shop: a learnt vector",
        "inputs of each user: a learnt vector",
    ]
    with pytest.raises(SystemExit, match=r"no node feature 'prize', only \['feat', 'price'\]"):
        output("typed", folder, "--features", "prize")


@pytest.mark.parametrize(
    ("kind", "labels"), [slow("links", "no set"), ("nodes", "no column"), slow("typed", "all NaN")]
)
def test_the_validation_set_stands_in(small, output, kind, labels):
    folder = small(kind)
    if labels == "no set":
        del folder.task["test_set"]
    elif labels == "no column":
        folder.replace_set("test_set", seeds=folder.load("test_set_seeds"))
    else:
        folder.change("test_set_labels", lambda labels: labels * np.nan)
    assert output(kind, folder)[-1].startswith("validation ")
    del folder.task["validation_set"]
    with pytest.raises(SystemExit, match="test_set and validation_set are both missing"):
        output(kind, folder)


def test_unlabelled_seeds_count_for_nothing(small, output):
    folder = small("nodes")
    clean = output("nodes", folder)
    for name in ("train_set", "test_set"):
        folder.change(f"{name}_seeds", lambda seeds: np.append([1, 2], seeds))
        folder.change(f"{name}_labels", lambda labels: np.append([np.nan, -1], labels))
    assert output("nodes", folder) == [
        "train_set: leaving out 2 of 42 seeds, with no label",
        "test_set: leaving out 2 of 42 seeds, with no label",
        *clean,
    ]


def test_classes_are_the_labels_that_occur(small, output):
    folder = small("nodes")
    clean = output("nodes", folder)
    folder.task["num_classes"] = "8"
    for name in SETS:
        folder.change(f"{name}_labels", lambda labels: (labels + 1) * 10**9)
    assert output("nodes", folder) == clean


@pytest.mark.usefixtures("run")
def test_a_reverse_is_known_by_its_edges():
    from any_dataset import with_reverse_edges

    a, b, c = torch.tensor([[0, 1], [1, 2], [2, 0]])
    src = {"u:buys:i": a, "i:shown_to:u": c, "i:bought_by:u": b, "u:knows:u": a}
    dst = {"u:buys:i": b, "i:shown_to:u": a, "i:bought_by:u": a, "u:knows:u": a.flip(0)}
    graph, reverses = with_reverse_edges(gb.graph_from_edges(src, dst))
    assert reverses == {
        "u:buys:i": "i:bought_by:u",
        "i:shown_to:u": "u:reverse_shown_to:i",
        "i:bought_by:u": "u:buys:i",
        "u:knows:u": "u:knows:u",
    }
    assert graph.num_edges == dict.fromkeys([*src, "u:reverse_shown_to:i"], 2)


@pytest.mark.slow
@pytest.mark.parametrize("reverse_is_given", [False, True])
def test_a_typed_link_is_hidden_both_ways(small, output, monkeypatch, reverse_is_given):
    folder = small("typed-links")
    reverse = ("item", "bought_by" if reverse_is_given else "reverse_buys", "user")
    if reverse_is_given:
        buys = np.loadtxt(folder.path / "buys.csv", dtype=int, delimiter=",")
        edges = folder.save("bought_by", buys.T[::-1], type=":".join(reverse))
        folder.metadata["graph"]["edges"].append(edges)
    samples, to_pyg_data = [], gb.MiniBatch.to_pyg_data

    def record(batch):
        samples.append(to_pyg_data(batch))
        return samples[-1]

    monkeypatch.setattr(gb.MiniBatch, "to_pyg_data", record)
    output("typed-links", folder)
    links = samples[0]["user", "buys", "item"]
    asked = set(map(tuple, links.edge_label_index.T.tolist()))
    for edges in (links.edge_index, samples[0][reverse].edge_index.flip(0)):
        assert edges.numel() > 0
        assert asked.isdisjoint(map(tuple, edges.T.tolist()))


@pytest.mark.slow
def test_links_of_two_types(make, score):
    folder = make("typed-links")
    sells = np.loadtxt(folder.path / "sells.csv", dtype=int, delimiter=",")
    for name, pairs in (("train_set", sells[::2]), ("test_set", sells[1::2])):
        data = [folder.save(f"{name}_sells", pairs, name="seeds")]
        folder.task[name].append({"type": "shop:sells:item", "data": data})
    assert score("typed-links", folder) > GOOD["typed-links"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCRIPTS)
def test_other_features(make, score, kind):
    folder = make(kind)
    features = []
    for entry in folder.metadata["feature_data"]:
        file = Path(entry["path"]).stem
        rows = folder.load(file)
        parts = {
            "image": rows[:, :20].reshape(-1, 4, 5).astype(np.float16),
            "sizes": rows[:, 20:30].astype(np.float64),
            "count": rows[:, 30].round().astype(np.int8),
            "flag": rows[:, 31:] > 0,
        }
        features += [entry | folder.save(file + n, each, name=n) for n, each in parts.items()]
    folder.metadata["feature_data"] = features
    assert score(kind, folder) > GOOD[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCRIPTS)
def test_no_features(make, score, kind):
    folder = make(kind)
    del folder.metadata["feature_data"]
    assert score(kind, folder, epochs=10) > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nodes", "typed"])
def test_classes_from_a_column_of_labels_in_a_later_task(make, score, kind):
    folder = make(kind)
    del folder.task["num_classes"]
    for name in SETS:
        labels = folder.load(f"{name}_labels").astype(np.float32)[:, None]
        folder.replace_set(name, seed_nodes=folder.load(f"{name}_seeds"), labels=labels)
    folder.metadata["tasks"].insert(0, {"name": "other", "train_set": folder.task["train_set"]})
    assert score(kind, folder) > GOOD[kind]


@pytest.mark.slow
def test_seeds_of_two_types(make, score):
    folder = make("typed")
    for name, items in (("train_set", np.arange(1000)), ("test_set", np.arange(1000, 2000))):
        columns = {"seeds": items, "labels": items % 8}
        data = [folder.save(f"{name}_item_{key}", each, name=key) for key, each in columns.items()]
        folder.task[name].append({"type": "item", "data": data})
    assert score("typed", folder) > GOOD["typed"]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["labels", "negative_dsts"])
def test_a_test_sets_own_negatives_are_used(make, score, form):
    """Here they stay within a community, as true links do, so a model cannot tell them apart."""
    folder = make("links")
    true = folder.load("test_set_seeds")
    classmates = (
        true[:, :1] + 8 * np.random.default_rng(0).integers(250, size=(len(true), 2))
    ) % 2000
    if form == "labels":
        seeds = np.concatenate([true, np.stack([true[:, 0], classmates[:, 0]], axis=1)])
        folder.replace_set("test_set", seeds=seeds, labels=np.arange(len(seeds)) < len(true))
    else:
        folder.replace_set("test_set", node_pairs=true, negative_dsts=classmates)
    assert 0.35 < score("links", folder) < 0.6


@pytest.mark.slow
def test_links_that_are_all_labelled_true_get_negatives(make, score):
    folder = make("links")
    for name in SETS:
        seeds = folder.load(f"{name}_seeds")
        folder.replace_set(name, seeds=seeds, labels=np.ones(len(seeds)))
    assert score("links", folder) > GOOD["links"]
