"""One workload with one library, in a process of its own. Prints JSON.

With a folder alone, it writes the data that the workloads read.
"""

import functools
import importlib
import json
import re
import statistics
import sys
import time
import timeit
from pathlib import Path

import numpy
import torch

NODES, EDGES, WIDTH = 1_000_000, 20_000_000, 100
BATCHES, BATCH, PAIRS_IN_BATCH, GATHERED = 20, 1024, 512, 410_000
# The typed graph is the same graph: a node's type follows from its id, an edge's from its ends.
NODE_TYPES = {"author": 0, "paper": 1}
NODE_TYPE_OFFSET = [0, 400_000, NODES]
EDGE_TYPES = {
    "author:knows:author": 0,
    "paper:written_by:author": 1,
    "author:writes:paper": 2,
    "paper:cites:paper": 3,
}


def write_data(folder):
    """A Chung-Lu graph whose in- and out-degrees follow a power law of exponent 2.5."""
    random = numpy.random.default_rng(0)
    weights = random.permutation(numpy.arange(1, NODES + 1) ** (-2 / 3))
    degrees = random.multinomial(EDGES, weights / weights.sum())
    destinations = numpy.repeat(numpy.arange(NODES), degrees)
    sources = random.permutation(destinations)
    first_paper = NODE_TYPE_OFFSET[1]
    types = (2 * (destinations >= first_paper) + (sources >= first_paper)).astype(numpy.uint8)
    by_type = numpy.argsort(destinations * len(EDGE_TYPES) + types, kind="stable")
    arrays = {
        "indptr": numpy.concatenate([[0], degrees.cumsum()]),
        "indices": sources[by_type],
        "types": types[by_type],
        "features": random.random((NODES, WIDTH), dtype=numpy.float32),
        "nodes": random.permutation(NODES),
        "papers": random.permutation(NODES - first_paper)[: BATCHES * BATCH],
    }
    edges = random.choice(EDGES, BATCHES * PAIRS_IN_BATCH, replace=False)
    arrays["pairs"] = numpy.stack([sources[edges], destinations[edges]], axis=1)
    for name, array in arrays.items():
        numpy.save(folder / f"{name}.npy", array)


def megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6


def epoch(gb, pipe):
    """The seconds that one pass takes, and its input nodes in thousands."""
    loader, count = gb.DataLoader(pipe), 0
    start = time.perf_counter()
    for batch in loader:
        nodes = batch.input_nodes
        count += sum(map(len, nodes.values())) if isinstance(nodes, dict) else len(nodes)
    return time.perf_counter() - start, count / 1000


def epoch_with_features(gb, make_pipe, features, keys):
    """A pipeline of DGL's can be given to only one loader, so each pass makes its own."""
    store = {("node", name, "feat"): gb.TorchBasedFeature(each) for name, each in features.items()}
    at_rest = megabytes("VmRSS")
    seconds, nodes = epoch(gb, make_pipe().fetch_feature(gb.BasicFeatureStore(store), keys))
    return {
        "epoch, s": seconds,
        "peak memory, MB": megabytes("VmHWM"),
        "peak above imports and data, MB": megabytes("VmHWM") - at_rest,
        "input nodes, thousands": nodes,
        "epoch without features, s": epoch(gb, make_pipe())[0],
    }


def hop(gb, load):
    """Each call has new seeds, so that none finds its edges in the processor's cache."""
    graph = gb.fused_csc_sampling_graph(load("indptr"), load("indices"))
    fanout, times, edges = torch.tensor([10]), [], 0
    for seeds in load("nodes").split(BATCH)[:-1]:
        start = time.perf_counter()
        sample = graph.sample_neighbors(seeds, fanout)
        times.append(time.perf_counter() - start)
        edges += len(sample.sampled_csc.indices)
    return {"time, ms": statistics.median(times) * 1000, "edges, thousands": edges / 1000}


def gather(gb, load):
    """A batch's worth of rows, beside a plain copy of as many bytes into memory that is in use."""
    table, ids = load("features"), load("nodes")
    feature, room = gb.TorchBasedFeature(table), table[:GATHERED].clone()

    def milliseconds(action):
        return statistics.median(timeit.repeat(action, number=1, repeat=15)) * 1000

    return {
        "time, ms": milliseconds(lambda: feature.read(ids[:GATHERED])),
        "plain copy, ms": milliseconds(lambda: room.copy_(table[-GATHERED:])),
    }


def nodes(gb, load, sampler="sample_neighbor"):
    graph = gb.fused_csc_sampling_graph(load("indptr"), load("indices"))
    items = gb.ItemSet(load("nodes")[: BATCHES * BATCH], names="seed_nodes")

    def pipe():
        return getattr(gb.ItemSampler(items, BATCH, shuffle=True), sampler)(graph, [10, 10, 10])

    return epoch_with_features(gb, pipe, {None: load("features")}, ["feat"])


def links(gb, load):
    graph = gb.fused_csc_sampling_graph(load("indptr"), load("indices"))
    items = gb.ItemSet(load("pairs"), names="seeds")
    exclude = functools.partial(gb.exclude_seed_edges, include_reverse_edges=True)

    def pipe():
        pairs = gb.ItemSampler(items, PAIRS_IN_BATCH, shuffle=True).sample_uniform_negative(
            graph, 1
        )
        return pairs.sample_neighbor(graph, [10, 10, 10]).transform(exclude)

    return epoch_with_features(gb, pipe, {None: load("features")}, ["feat"])


def typed(gb, load):
    offset = torch.tensor(NODE_TYPE_OFFSET)
    arrays = (load("indptr"), load("indices"), offset, load("types"))
    graph = gb.fused_csc_sampling_graph(*arrays, NODE_TYPES, EDGE_TYPES)
    items = gb.ItemSetDict({"paper": gb.ItemSet(load("papers"), names="seed_nodes")})
    fanouts = [torch.tensor([5] * len(EDGE_TYPES))] * 3

    def pipe():
        return gb.ItemSampler(items, BATCH, shuffle=True).sample_neighbor(graph, fanouts)

    features = dict(zip(NODE_TYPES, load("features").split(offset.diff().tolist()), strict=True))
    return epoch_with_features(gb, pipe, features, {name: ["feat"] for name in NODE_TYPES})


WORKLOADS = {
    "hop": hop,
    "gather": gather,
    "nodes": nodes,
    "links": links,
    "typed": typed,
    "labor": functools.partial(nodes, sampler="sample_layer_neighbor"),
}


def measure(folder, workload, module, threads):
    gb = importlib.import_module(module)
    torch.set_num_threads(int(threads))
    return WORKLOADS[workload](
        gb, lambda name: torch.from_numpy(numpy.load(folder / f"{name}.npy"))
    )


if __name__ == "__main__":
    folder, *arguments = sys.argv[1:]
    print(json.dumps(measure(Path(folder), *arguments) if arguments else write_data(Path(folder))))
