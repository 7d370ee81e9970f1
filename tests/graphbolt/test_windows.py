"""The Windows wheel, cross-built here and run under wine."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.extensions import set_matrix
from tests.support.programs import GRAPHBOLT_NEEDS, NEW_TORCH, REPO, wheelyard
from tests.support.servers import serve_folder

pytestmark = pytest.mark.slow

SAMPLES = Path(__file__).with_name("samples.py")
NUMPY_FOR_WINE = "numpy<2"
CELL = "torch-2.16/cpu"
CHOICE = ["--matrix", REPO / "matrix.yaml", "--platform=windows-x86_64", f"--only={CELL}"]
WORKERS = """\
import graphbolt as gb, multiprocessing, os, torch

os.getppid = lambda: multiprocessing.parent_process().pid  # torch asks, and wine 8 cannot tell
if __name__ == "__main__":
    graph = gb.graph_from_edges(torch.arange(90) % 7, torch.arange(90) % 9)
    pipe = gb.ItemSampler(gb.ItemSet(9), 3, seed=1).sample_neighbor(graph, [2])
    for workers in (0, 1):
        pipe.set_epoch(0)
        print([batch.input_nodes.tolist() for batch in gb.DataLoader(pipe, workers)])
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The folder of a release of one cell, and the URL of its index."""
    folder = tmp_path_factory.mktemp("windows")
    with serve_folder(folder / "site") as url:
        done = wheelyard("release", *CHOICE, "--to=site", f"--url={url}", "--no-test", cwd=folder)
        assert "the libraries of torch-2.10/cpu" in done.stdout
        yield folder, f"{url}/{CELL}/"


def test_pip_installs_it_and_it_gives_linuxs_samples(released, windows_python, environment):
    folder, index = released
    windows_python.install(f"torch=={NEW_TORCH}", *GRAPHBOLT_NEEDS, NUMPY_FOR_WINE)
    windows_python.run("-m", "pip", "install", "--no-cache-dir", "-i", index, "graphbolt")

    samples = json.loads(windows_python.run(SAMPLES).stdout)
    assert samples == json.loads(environment("new").run(SAMPLES).stdout)

    report = json.loads(windows_python.run("-m", "graphbolt", "doctor", "--json").stdout)
    assert report["library"]["path"].endswith("graphbolt_stable.dll")
    assert report["findings"] == []

    (folder / "workers.py").write_text(WORKERS)
    alone, spawned = windows_python.run(folder / "workers.py").stdout.splitlines()
    assert alone == spawned


@pytest.mark.usefixtures("wine_prefix")  # which installs wine
def test_the_tool_tests_it_under_wine(released):
    folder, _ = released
    assert "1 passed" in wheelyard("test", *CHOICE, cwd=folder).stdout
    log = (folder / "dist" / CELL / "test-windows-x86_64.log").read_text()
    assert f"sampled valid neighbours under torch {NEW_TORCH}" in log


@pytest.mark.usefixtures("wine_prefix")
def test_a_script_and_the_default_test_run_under_wine_too(released, tmp_path):
    folder, _ = released
    (tmp_path / "test_it.py").write_text("def test_it():\n    import nt, graphbolt\n")
    cell = {"project": str(REPO / "python"), "sdk": True, "platforms": "windows-x86_64"}
    command = ["test", "--platform=windows-x86_64", f"--out={folder / 'dist'}"]
    set_matrix(tmp_path, test_requires=NUMPY_FOR_WINE, **cell)
    assert "loads none" not in wheelyard(*command, cwd=tmp_path).stderr
    requires = ["pytest", NUMPY_FOR_WINE]
    set_matrix(tmp_path, test_requires=requires, test=f"cp {tmp_path}/test_it.py .; pytest", **cell)
    assert "1 passed" in wheelyard(*command, cwd=tmp_path).stdout


def test_without_wine_it_is_untested(released, tmp_path):
    folder, _ = released
    (tmp_path / "git").symlink_to(shutil.which("git"))
    done = wheelyard("test", *CHOICE, cwd=folder, env={"PATH": str(tmp_path)}, expect=1)
    assert "0 passed, 0 skipped, 0 failed, 1 untested" in done.stdout
    assert "install wine" in done.stdout
