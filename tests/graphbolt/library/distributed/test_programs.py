"""Whole programs, under torchrun."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[4] / "examples"
TORCHRUN = ["-m", "torch.distributed.run", "--local-addr=127.0.0.1"]
ONE_MACHINE = [*TORCHRUN, "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
PROGRAM = """
import pathlib, torch, graphbolt as gb
graph = gb.graph_from_edges(torch.arange(200) % 37, torch.arange(200) % 40)
store = gb.BasicFeatureStore({("node", None, "feat"): gb.TorchBasedFeature(torch.arange(40))})
seeds = torch.arange(40)

import graphbolt.distributed as gd
gd.partition_graph(graph, "cora", 2, "parts", features=store)     # once

gd.initialize()                                                   # on each rank
graph = gd.DistGraph("cora", part_config="parts/cora.json")
hop = gd.sample_neighbors(graph, seeds, 10)                       # a SampledSubgraph, in global ids
rows = graph.ndata["feat"][hop.sampled_csc.indices]

pathlib.Path(f"{graph.rank()}.txt").write_text(repr(sorted(rows.tolist())))
"""


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        settings = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=settings, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_first_program_even_if_every_rank_partitions(python, tmp_path):
    (tmp_path / "first.py").write_text(PROGRAM)
    python(*ONE_MACHINE, "--nproc-per-node=2", "first.py")
    for rank in (0, 1):
        assert (tmp_path / f"{rank}.txt").read_text() == repr(sorted(n % 37 for n in range(200)))


@pytest.mark.slow
def test_one_part_needs_no_torchrun(python, tmp_path):
    python("-c", PROGRAM.replace('"cora", 2', '"cora", 1'))
    assert (tmp_path / "0.txt").read_text() == repr(sorted(n % 37 for n in range(200)))


@pytest.mark.slow
def test_the_example_is_as_accurate_as_one_process(python):
    """Each rank has a torchrun of its own, as on two machines."""

    def accuracy(output):
        return float(re.search(r"test accuracy ([\d.]+)", output)[1])

    example = EXAMPLES / "distributed_node_classification.py"
    python(EXAMPLES / "make_dataset.py", "nodes", "data")
    python(example, "partition", "data", "parts", 2)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    meeting = [*TORCHRUN, "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={port}"]

    def machine(number):
        return python(*meeting, f"--node-rank={number}", example, "train", "parts")

    with ThreadPoolExecutor() as threads:
        together = accuracy("".join(threads.map(machine, (0, 1))))
    alone = accuracy(python(EXAMPLES / "node_classification.py", "data"))
    assert alone > 0.9
    assert abs(together - alone) <= 0.02
