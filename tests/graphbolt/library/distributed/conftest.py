"""Ranks are forked from the test's process, which spares each the seconds of importing torch."""

import multiprocessing
import os
import tempfile
import time
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import torch
import torch.distributed

import graphbolt as gb
import graphbolt.distributed as gd

# No test comes near this, unless ranks hang.
PATIENCE = 90


@dataclass
class Outcome:
    value: object = None
    error: str = ""  # as the last line of a traceback has it
    trace: str = ""


def be_rank(rank, size, folder, job, timeout):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{folder}/met", rank=rank, world_size=size)
    gd.initialize(timeout=timeout)
    try:
        outcome = Outcome(job(rank))
    except BaseException as error:
        outcome = Outcome(None, f"{type(error).__name__}: {error}", traceback.format_exc())
    torch.save(vars(outcome), f"{folder}/{rank}")


def outcomes_of(size, job, timeout=PATIENCE / 2, stopped=None):
    """Runs `job(rank)` on each rank. One that is killed, or is `stopped`, has the outcome None."""
    with tempfile.TemporaryDirectory() as folder:
        fork = multiprocessing.get_context("fork")
        arguments = [(rank, size, folder, job, timeout) for rank in range(size)]
        processes = [fork.Process(target=be_rank, args=each) for each in arguments]
        deadline = time.monotonic() + PATIENCE
        try:
            for process in processes:
                process.start()
            for rank, process in enumerate(processes):
                if rank != stopped:
                    process.join(max(0, deadline - time.monotonic()))
                    assert process.exitcode is not None, f"rank {rank} hangs"
        finally:
            for process in processes:
                process.kill()
                process.join()
        files = [Path(folder, str(rank)) for rank in range(size)]
        return [
            Outcome(**torch.load(file, weights_only=False)) if file.exists() else None
            for file in files
        ]


@pytest.fixture(scope="session")
def on_ranks():
    """Gives what `job(rank)` returns on each of `size` ranks."""

    def run(size, job):
        outcomes = outcomes_of(size, job)
        assert None not in outcomes, "a rank crashed"
        if traces := [each.trace for each in outcomes if each.error]:
            pytest.fail("\n".join(traces), pytrace=False)
        return [each.value for each in outcomes]

    return run


@pytest.fixture(scope="session")
def errors_on_ranks():
    """Gives the error that ends each rank, or None for one that never got so far."""

    def run(size, job, **options):
        return [each and each.error for each in outcomes_of(size, job, **options)]

    return run


@dataclass
class Cut:
    """A graph as one process has it, and its partitioning."""

    graph: gb.FusedCSCSamplingGraph
    store: gb.BasicFeatureStore
    edges: object  # (src, dst), or those by type
    config: Path
    old_nodes: object
    old_edges: object

    def open(self):
        return gd.DistGraph("g", part_config=self.config)

    def part(self, number):
        (file,) = self.config.parent.glob(f"g.part{number}.*.safetensors")
        return file


def store_of(tensors):
    return gb.BasicFeatureStore({key: gb.TorchBasedFeature(each) for key, each in tensors.items()})


def plain_graph(random):
    """It has loops, repeated edges, hubs, and nodes with no edges."""
    src = torch.randint(290, (3000,), generator=random)
    dst = (torch.rand(3000, generator=random) ** 3 * 280).long()
    weight = (torch.rand(3000, generator=random) - 0.3).relu()
    graph = gb.graph_from_edges(
        src,
        dst,
        300,
        edge_attributes={"weight": weight},
        node_attributes={"age": torch.arange(300, dtype=torch.int16)},
    )
    features = {
        ("node", None, "feat"): torch.rand(300, 5, generator=random),
        ("node", None, "half"): torch.rand(300, 2, 3, generator=random).bfloat16(),
        ("node", None, "train_mask"): torch.arange(300) < 101,
        ("edge", None, "price"): torch.rand(3000, 2, generator=random),
    }
    return graph, store_of(features), (src, dst)


def typed_graph(random):
    """Some parts have no shop, and nothing leads into a shop."""
    counts = {"user": 60, "item": 90, "shop": 2}
    sizes = {"user:buys:item": 400, "item:bought_by:user": 300, "user:follows:user": 200}
    sizes |= {"shop:sells:item": 50, "shop:bans:user": 0}
    edges = {
        name: tuple(
            torch.randint(counts[end], (size,), generator=random, dtype=torch.int32)
            for end in name.split(":")[::2]
        )
        for name, size in sizes.items()
    }
    weight = {name: (torch.rand(n, generator=random) - 0.3).relu() for name, n in sizes.items()}
    src, dst = ({name: edges[name][end] for name in edges} for end in (0, 1))
    graph = gb.graph_from_edges(src, dst, counts, edge_attributes={"weight": weight})
    features = {
        ("node", name, "feat"): torch.rand(count, 3, generator=random)
        for name, count in counts.items()
    }
    features["node", "item", "train_mask"] = torch.arange(90) % 3 == 0
    features["edge", "user:buys:item", "price"] = torch.rand(400, generator=random)
    return graph, store_of(features), edges


@pytest.fixture(scope="session")
def cut(tmp_path_factory):
    """Partitions the "plain" or the "typed" graph."""

    @cache
    def make(kind, num_parts, part_method="metis"):
        build = {"plain": plain_graph, "typed": typed_graph}[kind]
        graph, store, edges = build(torch.Generator().manual_seed(0))
        folder = tmp_path_factory.mktemp("parts")
        options = {"features": store, "part_method": part_method, "return_mapping": True}
        mapping = gd.partition_graph(graph, "g", num_parts, folder, **options)
        return Cut(graph, store, edges, folder / "g.json", *mapping)

    return make


@pytest.fixture
def sent(monkeypatch):
    """The sizes in bytes of the messages that a rank sends, as they are sent."""
    sizes, send = [], torch.distributed.isend

    def counting(tensor, *arguments):
        sizes.append(tensor.nbytes)
        return send(tensor, *arguments)

    monkeypatch.setattr(torch.distributed, "isend", counting)
    return sizes
