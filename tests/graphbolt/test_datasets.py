"""Datasets, from published wheels."""

import re
import shutil

import pytest

from tests.support.marks import slow
from tests.support.programs import NEW_TORCH, OLD_TORCH, REPO, Venv, run
from tests.support.servers import serve_folder

# The program of the bug report that began this project.
PROGRAM = """
dataset = gb.BuiltinDataset("ogbn-arxiv-seeds").load()
datapipe = gb.ItemSampler(dataset.tasks[0].train_set, batch_size=1024, shuffle=True)
datapipe = datapipe.sample_neighbor(dataset.graph, [4, 4])
datapipe = datapipe.copy_to(device)
datapipe = datapipe.fetch_feature(dataset.feature, node_feature_keys=["feat"])
dataloader = gb.DataLoader(datapipe)
"""
BEFORE = """
import sys, torch, graphbolt as gb
assert not {"yaml", "graphbolt._datasets.folder"} & sys.modules.keys()
device = torch.device("cpu")
"""
AFTER = """
for batch in dataloader:
    assert batch.node_features["feat"][:, 0].tolist() == batch.input_nodes.tolist()
    assert batch.labels.tolist() == (batch.seeds % 40).tolist()
    print(len(batch.seeds), len(batch.sampled_subgraphs[1].sampled_csc.indices))
"""
MAKE = """
import numpy as np
nodes = np.arange(3000)
edges = [(nodes[node - step], node) for node in nodes for step in range(1, 7)]
np.savetxt("edges.csv", edges, "%d", ",")
np.save("feat.npy", nodes.astype("float32")[:, None].repeat(8, axis=1))
np.save("seeds.npy", nodes[:2500])
np.save("labels.npy", nodes[:2500] % 40)
"""
METADATA = """
graph:
  nodes: [{num: 3000}]
  edges: [{format: csv, path: edges.csv}]
feature_data: [{domain: node, name: feat, format: numpy, path: feat.npy}]
tasks:
  - train_set:
      - data:
          - {name: seeds, format: numpy, path: seeds.npy}
          - {name: labels, format: numpy, path: labels.npy}
"""


def test_the_suite(environment):
    environment("old").run_suite("datasets")


@pytest.mark.slow
def test_the_suite_under_the_new_torch(environment):
    names = ["cache", "download", "edge_lists", "metadata"]
    environment("new").run_suite(*(f"datasets/test_{name}.py" for name in names))


@pytest.mark.parametrize(
    ("wheel", "installed"),
    [
        ("cuda", [f"torch=={NEW_TORCH}"]),
        # What a plain install gives torch 2.2, which cannot use that NumPy.
        slow("old", [f"torch=={OLD_TORCH}", "numpy>=2", "pyyaml"]),
    ],
)
def test_the_bug_reports_program_runs_after_a_plain_install(index_of, tmp_path, wheel, installed):
    venv = Venv.create(tmp_path / "venv", *installed)
    venv.install("-i", index_of(wheel), "graphbolt")
    source = tmp_path / "ogbn-arxiv-seeds"
    source.mkdir()
    run(venv.python, "-c", MAKE, cwd=source)
    (source / "metadata.yaml").write_text(METADATA)
    shutil.make_archive(str(tmp_path / "site" / source.name), "zip", tmp_path, source.name)
    with serve_folder(tmp_path / "site") as url:
        settings = {"GRAPHBOLT_DATASETS_URL": url}
        done = run(venv.python, "-c", BEFORE + PROGRAM + AFTER, cwd=tmp_path, env=settings)
    assert done.stdout.splitlines() == ["1024 4096", "1024 4096", "452 1808"]
    assert "Downloading ogbn-arxiv-seeds.zip" in done.stderr
    assert (tmp_path / "datasets/ogbn-arxiv-seeds/metadata.yaml").exists()


@pytest.mark.slow
def test_the_manual_runs(environment, tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (REPO / "docs/datasets.md").read_text(), re.DOTALL)
    write, read = (text for kind, text in blocks if kind == "python" and "Builtin" not in text)
    user = environment("old")
    user.run("-c", write, cwd=tmp_path)
    metadata = next(text for language, text in blocks if language == "yml")
    (tmp_path / "papers/metadata.yaml").write_text(metadata)
    printed = user.run("-c", read, cwd=tmp_path).stdout
    assert printed == next(text for language, text in blocks if language == "text")
