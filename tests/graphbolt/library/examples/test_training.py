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
}
SETS = ("train_set", "validation_set", "test_set")
# With no edges they reach about 0.4, 0.6 and 0.4.
GOOD = {"nodes": 0.9, "links": 0.8, "typed": 0.9}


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

    def replace_set(self, name, **columns):
        data = [self.save(f"new_{name}_{key}", each, name=key) for key, each in columns.items()]
        self.task[name][0]["data"] = data


@pytest.fixture
def run(monkeypatch):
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
def score(run, capsys):
    """Trains, and gives the score on the test set."""

    def train(kind, folder, *options, epochs=3):
        (folder.path / "metadata.yaml").write_text(yaml.safe_dump(folder.metadata))
        run(SCRIPTS[kind], folder.path, f"--epochs={epochs}", *options)
        last_line = capsys.readouterr().out.splitlines()[-1].split()
        assert last_line[0] == "test"
        return float(last_line[-1])

    return train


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
        ("nodes", "links", "no task has .* nodes"),
        ("links", "nodes", "no task has .* pairs"),
        ("links", "typed", "has no types"),
        ("typed", "nodes", "use node_classification.py"),
    ],
)
def test_a_folder_of_another_kind(make, score, kind, other, message):
    with pytest.raises(SystemExit, match=message):
        score(kind, make(other))


@pytest.mark.parametrize("kind", SCRIPTS)
def test_a_folder_with_no_test_set(make, score, kind):
    folder = make(kind)
    del folder.task["test_set"]
    with pytest.raises(SystemExit, match="a test_set"):
        score(kind, folder)


@pytest.mark.parametrize("kind", SCRIPTS)
@pytest.mark.parametrize("label", [0.5, -1, [0, 1]], ids=["fraction", "negative", "several"])
def test_labels_that_are_not_classes(make, score, kind, label):
    folder = make(kind)
    seeds = folder.load("train_set_seeds")
    folder.replace_set("train_set", seeds=seeds, labels=np.array([label] * len(seeds)))
    with pytest.raises(SystemExit, match="no task has"):
        score(kind, folder)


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
