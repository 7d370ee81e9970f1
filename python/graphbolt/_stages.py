"""The steps of a pipeline. Each declares what it needs and gives, and where it can run."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Callable, ClassVar, Collection, Mapping, Sequence

import torch

from graphbolt import _links, _random, _ranks
from graphbolt._arrays import as_tensor, is_array
from graphbolt._csc import Hop
from graphbolt._features import Feature, ask
from graphbolt._minibatch import MiniBatch, SampledSubgraph, move
from graphbolt._sampling import SamplingGraph, compact
from graphbolt._schema import TypeName, by_type, feature_key

# The parts of a batch, as stages and their messages name them.
SEEDS, NODES, EDGES = "seeds", "input nodes", "sampled edges"


class Stage:
    """Takes a batch, and a key for whatever it draws at random. Gives the batch for the next."""

    name: ClassVar[str]  # of the pipeline's method
    # It may give a wholly new batch, so nothing is known of what follows it.
    opaque: ClassVar[bool] = False

    def __call__(self, batch: Any, key: int) -> Any:
        raise NotImplementedError

    def needs(self) -> Collection[str]:
        """The parts that an earlier stage must give. Every batch has its seeds."""
        return ()

    def reads(self) -> Collection[str]:
        """The parts that its result depends on, which no later stage may change."""
        return self.needs()

    def gives(self) -> Collection[str]:
        return ()

    def changes(self) -> Collection[str]:
        """The parts that it gives, or alters, so that what was made from them no longer fits."""
        return self.gives()

    def device_after(self, device: torch.device) -> torch.device:
        """Where the batch is after it, if it was on `device`."""
        return device

    def stays_in_main_process(self) -> bool:
        """Whether a loader's workers stop before it."""
        return False

    def why_not_in_workers(self) -> str | None:
        """Why a loader that would run it in workers is refused."""
        return None

    def is_collective(self) -> bool:
        """Whether all ranks must run it together, and so for as many batches."""
        return False

    def gathers_from_pinned_memory(self) -> bool:
        """Whether it gains from a stream of its own, for a batch that is on a GPU."""
        return False


def check_order(earlier: Sequence[Stage], stage: Stage) -> None:
    """Refuse a stage that lacks what it needs, or that would replace what another has used."""
    lacking = set(stage.needs()) - {SEEDS}
    for other in reversed(earlier):
        if other.opaque:
            return
        lacking -= set(other.gives())
        if twice := set(stage.gives()) & set(other.gives()):
            advice = "; give all hops to one, such as [10, 10]" if EDGES in twice else ""
            raise ValueError(f"{other.name} has already made the {min(twice)}{advice}")
        if used := set(stage.changes()) & set(other.reads()):
            raise ValueError(f"put {stage.name} before {other.name}, which reads the {min(used)}")
    if lacking:
        raise ValueError(f"put sample_neighbor before {stage.name}, which needs {min(lacking)}")


@dataclass(frozen=True)
class SampleNegatives(Stage):
    name = "sample_uniform_negative"
    graph: SamplingGraph
    ratio: int

    def gives(self) -> Collection[str]:
        return (SEEDS,)

    def __call__(self, batch: MiniBatch, key: int) -> MiniBatch:
        _links.add_negatives(batch, self.graph._schema, self.ratio, _random.derive(key, -2))
        return batch


@dataclass(frozen=True)
class SampleNeighbors(Stage):
    name = "sample_neighbor"
    graph: SamplingGraph
    hops: tuple[Hop, ...]  # the outermost first
    deduplicate: bool
    layer_dependency: bool

    def needs(self) -> Collection[str]:
        return (SEEDS,)

    def gives(self) -> Collection[str]:
        return (NODES, EDGES)

    def why_not_in_workers(self) -> str | None:
        return self.graph._why_not_in_workers()

    def is_collective(self) -> bool:
        return self.graph._collective

    def __call__(self, batch: MiniBatch, key: int) -> MiniBatch:
        schema, nodes = self.graph._schema, batch.seeds
        if _links.are_pairs(nodes):
            with _ranks.current().telling_others() if self.is_collective() else nullcontext():
                nodes, batch.compacted_seeds = _links.nodes_of_pairs(nodes, schema)
        subgraphs: list[SampledSubgraph] = []
        for number, hop in enumerate(reversed(self.hops)):
            hop_key = _random.derive(key, 0 if self.layer_dependency else number)
            subgraph = self.graph._sample(self.graph._of_every_type(nodes), hop, hop_key)
            compact(subgraph, schema, self.deduplicate)
            nodes = subgraph.original_row_node_ids
            subgraphs.insert(0, subgraph)
        batch.input_nodes, batch.sampled_subgraphs = nodes, subgraphs
        return batch


@dataclass(frozen=True)
class ExcludeSeedEdges(Stage):
    name = "exclude_seed_edges"
    include_reverse_edges: bool
    reverse_etypes_mapping: Mapping[str, str] | None

    def needs(self) -> Collection[str]:
        return (SEEDS, EDGES)

    def reads(self) -> Collection[str]:
        return (SEEDS,)

    def changes(self) -> Collection[str]:
        return (EDGES,)

    def __call__(self, batch: MiniBatch, key: int) -> MiniBatch:
        return _links.exclude_seed_edges(
            batch, self.include_reverse_edges, self.reverse_etypes_mapping
        )


@dataclass(frozen=True)
class CopyTo(Stage):
    name = "copy_to"
    device: torch.device
    non_blocking: bool

    def device_after(self, device: torch.device) -> torch.device:
        return self.device

    def stays_in_main_process(self) -> bool:
        return self.device.type != "cpu"  # a forked process cannot use CUDA

    def __call__(self, batch: Any, key: int) -> Any:
        return move(batch, self.device, self.non_blocking)


# By type and name.
Features = Mapping["tuple[TypeName, str]", Feature]


@dataclass(frozen=True)
class FetchFeatures(Stage):
    name = "fetch_feature"
    of_nodes: Features
    of_edges: Features
    overlap: bool

    def needs(self) -> Collection[str]:
        return (EDGES,) if self.of_edges else ()

    def reads(self) -> Collection[str]:
        return (SEEDS, NODES, *self.needs())

    def stays_in_main_process(self) -> bool:
        return True  # features are too large to send between processes

    def is_collective(self) -> bool:
        return any(map(_is_collective, (*self.of_nodes.values(), *self.of_edges.values())))

    def gathers_from_pinned_memory(self) -> bool:
        if self.is_collective():  # a second thread's calls would cross this one's
            return False
        features = (*self.of_nodes.values(), *self.of_edges.values())
        return self.overlap and any(ask(feature, "is_pinned") for feature in features)

    def __call__(self, batch: MiniBatch, key: int) -> MiniBatch:
        if self.of_nodes:
            if batch.input_nodes is None and _links.are_pairs(batch.seeds):
                raise ValueError("the seeds are pairs: put sample_neighbor before fetch_feature")
            nodes = batch.seeds if batch.input_nodes is None else batch.input_nodes
            batch.node_features = {**(batch.node_features or {}), **_read(self.of_nodes, nodes)}
        if self.of_edges:
            subgraphs = batch.sampled_subgraphs
            if subgraphs is None:
                raise ValueError(
                    "edge features need edges: put sample_neighbor before fetch_feature"
                )
            batch.edge_features = batch.edge_features or [{} for _ in subgraphs]
            for features, subgraph in zip(batch.edge_features, subgraphs):
                features.update(_read(self.of_edges, subgraph.original_edge_ids))
        return batch


def _is_collective(feature: Feature) -> bool:
    return getattr(feature, "_collective", False)  # it need not inherit from Feature


def _read(features: Features, ids: Any) -> dict[Any, torch.Tensor]:
    ids_by_type, rows = by_type(ids), {}
    for (of_type, name), feature in features.items():
        if (of_type is None) != (None in ids_by_type):
            keys = '["feat"]' if None in ids_by_type else 'a dict by type, as {"user": ["feat"]}'
            raise ValueError(f"the feature keys for this batch must be {keys}")
        if of_type in ids_by_type:
            read = feature.read(ids_by_type[of_type])
            rows[feature_key(of_type, name)] = as_tensor(read, name) if is_array(read) else read
        elif _is_collective(feature):  # another rank's batch may have this type
            feature.read(torch.zeros(0, dtype=torch.int64))
    return rows


@dataclass(frozen=True)
class Transform(Stage):
    name = "transform"
    opaque = True
    function: Callable[[Any], Any]

    def __call__(self, batch: Any, key: int) -> Any:
        with _random.drawing_from(key):
            return self.function(batch)
