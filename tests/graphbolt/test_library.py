"""The library, from published wheels under real torches."""

import re
import shutil

import pytest

from tests.support.marks import slow
from tests.support.programs import REPO


@pytest.mark.parametrize("wheel", ["old", slow("cuda")])
def test_on_the_cpu(environment, wheel):
    environment(wheel).run_suite("core")


def test_the_native_ops_under_the_new_torch(environment):
    names = ("ops", "sampling", "types", "links", "labor", "inputs", "memory", "files")
    environment("cuda").run_suite(*(f"core/test_{name}.py" for name in names))


def test_on_a_gpu(environment, pytestconfig):
    if pytestconfig.getoption("device") != "cuda":
        pytest.skip("needs a GPU, and --device cuda")
    if not shutil.which("nvidia-smi"):
        pytest.skip("this machine has no NVIDIA driver")
    environment("cuda").run_suite("core", device="cuda")


@pytest.mark.parametrize("wheel", ["new", "cuda"])
def test_the_tutorial_runs_under_a_cuda_torch(environment, wheel):
    done = environment(wheel).run(REPO / "examples/quickstart.py")
    assert sum(map(int, re.findall(r"(\d+) seeds", done.stdout))) == 5000


@pytest.mark.slow
def test_graphsage_learns(environment):
    done = environment("new").run(REPO / "examples/graphsage.py")
    assert float(re.findall(r"accuracy ([\d.]+)", done.stdout)[-1]) > 0.9


def test_torchrun_splits_the_items(environment, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        "import os, pathlib, graphbolt as gb\n"
        "gb.seed(int(os.environ['RANK']))\n"
        "batches = gb.DataLoader(gb.ItemSampler(gb.ItemSet(101), 8, shuffle=True))\n"
        "seen = ' '.join(str(seed) for batch in batches for seed in batch.seeds.tolist())\n"
        "pathlib.Path(os.environ['RANK'] + '.txt').write_text(seen)\n"
    )
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", *rendezvous]
    environment("new").run(*torchrun, script, cwd=tmp_path)
    first, second = ((tmp_path / f"{rank}.txt").read_text().split() for rank in (0, 1))
    assert (len(first), len(second)) == (51, 50)
    assert sorted(map(int, first + second)) == list(range(101))
