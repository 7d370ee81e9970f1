"""One step of compare.py, in a process of its own or on each rank. Prints JSON."""

import json
import re
import statistics
import sys
import time
from pathlib import Path

import numpy
import torch

import graphbolt as gb
import graphbolt.distributed as gd
from graphbolt import _ranks

NODES, EDGES, WIDTH, COMMUNITIES = 1_000_000, 20_000_000, 100, 100
TRAINING_NODES, BATCH, FANOUTS = 20_480, 1024, [10, 10, 10]


def write(folder, locality):
    """Degrees follow a power law of exponent 2.5, and `locality` of the edges keep to a community.

    The ids are shuffled, so that they say nothing of the communities.
    """
    random = numpy.random.default_rng(0)
    weights = random.permutation(numpy.arange(1, NODES + 1) ** (-2 / 3))
    degrees = random.multinomial(EDGES, weights / weights.sum())
    destinations = numpy.repeat(numpy.arange(NODES), degrees)
    # A source is the destination of another edge: of the same community, or of any.
    firsts = numpy.searchsorted(destinations, numpy.linspace(0, NODES, COMMUNITIES + 1))
    community, is_local = (
        destinations * COMMUNITIES // NODES,
        random.random(EDGES) < float(locality),
    )
    near = random.integers(firsts[community], firsts[community + 1])
    sources = destinations[numpy.where(is_local, near, random.integers(EDGES, size=EDGES))]
    names = random.permutation(NODES)
    edges = gb.graph_from_edges(names[sources], names[destinations], NODES)
    folder.mkdir(parents=True, exist_ok=True)
    numpy.save(folder / "feat.npy", random.random((NODES, WIDTH), dtype=numpy.float32))
    numpy.save(folder / "train_mask.npy", random.permutation(NODES) < TRAINING_NODES)
    gb.save_graph(gb.fused_csc_sampling_graph(edges.csc_indptr, edges.indices), folder / "graph")


def load(folder):
    features = {
        ("node", None, name): gb.TorchBasedFeature.from_file(folder / f"{name}.npy")
        for name in ("feat", "train_mask")
    }
    return gb.load_graph(folder / "graph"), gb.BasicFeatureStore(features)


def megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6


def partition(folder, method, parts):
    graph, store = load(folder)
    out, start = folder / f"{method}-{parts}", time.perf_counter()
    gd.partition_graph(graph, "g", int(parts), out, part_method=method, features=store)
    figures = {"seconds": time.perf_counter() - start, "peak": megabytes("VmHWM"), "cut": 0}
    for number in range(int(parts)):
        part, _, _, book, *_ = gd.load_partition(out / "g.json", number)
        figures["cut"] += int((book.nid2partid(part.indices) != number).sum()) / EDGES
    return figures


def touch(*tensors):
    """Mapped files count as memory only once they are read."""
    for tensor in tensors:
        tensor.view(-1)[::256].sum()


def epochs(graph, store, seeds, rounds, before):
    held, times = megabytes("VmRSS") - before, []
    pipe = gb.ItemSampler(gb.ItemSet(seeds), BATCH, shuffle=True).sample_neighbor(graph, FANOUTS)
    loader = gb.DataLoader(pipe.fetch_feature(store, ["feat"]))
    for _ in range(int(rounds)):
        start = time.perf_counter()
        for _ in loader:
            pass
        times.append(time.perf_counter() - start)
    return {"held": held, "peak": megabytes("VmHWM") - before, "epoch": statistics.median(times)}


def alone(folder, threads, rounds):
    torch.set_num_threads(int(threads))
    before = megabytes("VmRSS")
    graph, store = load(folder)
    touch(graph.csc_indptr, graph.indices, store.read("node", None, "feat"))
    seeds = store.read("node", None, "train_mask").nonzero().flatten()
    return epochs(graph, store, seeds, rounds, before) | {"sent": 0}


def rank(folder, method, rounds):
    gd.initialize()
    size, before = torch.distributed.get_world_size(), megabytes("VmRSS")
    graph = gd.DistGraph("g", part_config=folder / f"{method}-{size}/g.json")
    touch(*graph.local_partition._arrays(graph._schema).values())  # the whole of the part's file
    seeds, sent, send = gd.node_split(graph.ndata["train_mask"]), [], torch.distributed.isend

    def counting(tensor, *arguments):
        sent.append(tensor.nbytes)
        return send(tensor, *arguments)

    torch.distributed.isend = counting
    figures = epochs(graph, graph.feature, seeds, rounds, before)
    figures["sent"] = sum(sent) / 1e6 / (int(rounds) * len(seeds) / BATCH)
    of_all = _ranks.current().gather("reports", figures)
    if graph.rank():
        sys.exit()
    return of_all


if __name__ == "__main__":
    step, folder, *arguments = sys.argv[1:]
    steps = {each.__name__: each for each in (write, partition, alone, rank)}
    print(json.dumps(steps[step](Path(folder), *arguments)))
