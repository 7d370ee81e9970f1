"""Dataset folders for the tests to read."""

import numpy as np
import pytest
import torch
import yaml


class Folder:
    """Writes a dataset's files. Each method gives the entry that metadata.yaml needs."""

    def __init__(self, path):
        self.path = path
        self.random = np.random.default_rng(0)
        path.mkdir(parents=True)

    def file(self, filename, values, **entry):
        values, path = np.asarray(values), self.path / filename
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".pt":
            torch.save(torch.tensor(values), path)
        elif path.suffix == ".csv":
            np.savetxt(path, values.T, "%d", ",")
        else:
            np.save(path, values)
        formats = {".pt": "torch", ".csv": "csv", ".npy": "numpy"}
        return {"format": formats[path.suffix], "path": filename, **entry}

    def items(self, prefix, **columns):
        return [
            self.file(f"{prefix}-{name}.npy", each, name=name) for name, each in columns.items()
        ]

    def describe(self, **keys):
        (self.path / "metadata.yaml").write_text(yaml.safe_dump(keys))
        return self.path

    def edges(self, count, num_sources, num_destinations):
        return self.random.integers([[num_sources], [num_destinations]], size=(2, count))

    def untyped(self):
        """The edge feature "ends" and the attribute "source" repeat what the edge list says."""
        edges, feat = self.edges(200, 30, 30), self.random.random((30, 4), "float32")
        labels = self.random.integers(3, size=30)
        test_set = [
            self.file("test.pt", np.arange(25, 30), name="seeds"),
            self.file("test-labels.npy", labels[25:], name="labels", in_memory=False),
        ]
        task = {
            "name": "nodes",
            "num_classes": 3,
            "train_set": [{"data": self.items("a", seed_nodes=range(20), labels=labels[:20])}],
            "test_set": [{"data": test_set}],
        }
        return self.describe(
            dataset_name="papers",
            graph={
                "nodes": [{"num": 30}],
                "edges": [self.file("edges.csv", edges)],
                "feature_data": [
                    self.file("source.npy", edges[0], domain="edge", name="source"),
                    self.file("age.pt", labels + 20, domain="node", name="age"),
                ],
            },
            feature_data=[
                self.file("data/feat.npy", feat, domain="node", name="feat", unit="cm"),
                self.file("data/big.npy", feat * 2, domain="node", name="big", in_memory=False),
                self.file("year.pt", labels + 2000, domain="node", name="year"),
                self.file("ends.npy", edges.T, domain="edge", name="ends"),
            ],
            tasks=[task, {"name": "other", "validation_set": task["train_set"]}],
        )

    def typed(self):
        nodes = {"user": 20, "item": 12}
        counts = {"user:rates:item": 70, "item:sold_to:user": 40, "user:buys:item": 50}
        lists, attributes, features = [], [], []
        for number, (name, count) in enumerate(counts.items()):
            source, _, destination = name.split(":")
            edges = self.edges(count, nodes[source], nodes[destination])
            own = {"domain": "edge", "type": name}
            lists.append(self.file(f"edges{number}.npy", edges, type=name))
            attributes.append(self.file(f"source{number}.npy", edges[0], name="source", **own))
            features.append(self.file(f"ends{number}.npy", edges.T.copy(), name="ends", **own))
        train_set = []
        for name, count in nodes.items():
            own, values = {"domain": "node", "type": name}, self.random.random((count, 3))
            attributes.append(self.file(f"{name}-age.npy", values[:, 0], name="age", **own))
            features.append(self.file(f"{name}.npy", values, name="feat", **own))
            data = self.items(name, seeds=range(5), labels=values[:5, 1])
            train_set.append({"type": name, "data": data})
        graph = {
            "nodes": [{"type": name, "num": count} for name, count in nodes.items()],
            "edges": lists,
            "feature_data": attributes,
        }
        return self.describe(graph=graph, feature_data=features, tasks=[{"train_set": train_set}])

    def links(self):
        pairs = self.edges(60, 30, 30).T.copy()
        later = self.items("b", seeds=pairs[:8], labels=np.ones(8), indexes=range(8))
        task = {
            "train_set": [{"data": self.items("a", node_pairs=pairs, year=range(60))}],
            "validation_set": [{"data": later}],
        }
        graph = {"nodes": [{"num": 30}], "edges": [self.file("edges.npy", pairs.T)]}
        return self.describe(graph=graph, tasks=[task])

    def small(self, edges=((0, 1, 2), (1, 2, 0)), **keys):
        graph = {"nodes": [{"num": 5}], "edges": [self.file("edges.csv", edges)]}
        return self.describe(graph=graph, **keys)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "papers")


@pytest.fixture(autouse=True)
def nothing_outside_the_test(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    monkeypatch.setenv("GRAPHBOLT_DATASETS_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def edges_of():
    """Gives the pairs of an untyped graph, in the order of their ids."""

    def pairs(graph):
        destinations = torch.repeat_interleave(graph.csc_indptr.diff())
        order = graph.edge_attributes["_ORIGINAL_EDGE_ID"].argsort()
        return list(zip(graph.indices[order].tolist(), destinations[order].tolist(), strict=True))

    return pairs


@pytest.fixture(scope="session")
def files_in():
    """Gives the contents of each file under a folder."""
    return lambda path: {
        str(each.relative_to(path)): each.read_bytes() for each in path.rglob("*") if each.is_file()
    }
