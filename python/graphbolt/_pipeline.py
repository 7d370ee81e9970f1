"""A source of batches, and the stages that each batch goes through."""

from __future__ import annotations

import operator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Mapping, Protocol, Sequence, Union

import torch
from torch import Tensor

from graphbolt import _random, _stages
from graphbolt._backends import to_backend
from graphbolt._compiling import eager
from graphbolt._csc import Hop
from graphbolt._features import BasicFeatureStore
from graphbolt._minibatch import Device, MiniBatch
from graphbolt._sampling import Fanout, SamplingGraph
from graphbolt._schema import by_type
from graphbolt._stages import Stage

# Names, or for a graph with types, names by type.
FeatureKeys = Union[Sequence[str], Mapping[Any, Sequence[str]]]


@dataclass(frozen=True)
class Epoch:
    """One pass. A batch depends on its number alone, so any process can make any batch."""

    take: Callable[[Tensor], MiniBatch]
    positions: Tensor  # of this rank's items, in order
    cuts: Sequence[int]  # where in `positions` each batch starts, and where the last ends
    stages: tuple[Stage, ...]
    key: int
    others_key: int  # for what a user's stage draws with other libraries

    def __len__(self) -> int:
        return len(self.cuts) - 1

    @eager
    def batch(self, number: int, stop: int | None = None) -> Any:
        """A batch after the stages before `stop`."""
        batch = self.take(self.positions[self.cuts[number] : self.cuts[number + 1]])
        return self.advance(number, batch, 0, stop)

    @eager
    def advance(self, number: int, batch: Any, start: int, stop: int | None = None) -> Any:
        for index in range(len(self.stages))[start:stop]:
            stage = self.stages[index]
            # Only stages of its own kind are counted, so that moving copy_to changes no sample.
            earlier = sum(type(each) is type(stage) for each in self.stages[:index])
            with ExitStack() as seeded:
                if stage.opaque:
                    others_key = _random.derive(self.others_key, number, earlier)
                    seeded.enter_context(_random.others_drawing_from(others_key))
                batch = stage(batch, _random.derive(self.key, number, earlier))
        return batch


class Source(Protocol):
    def __len__(self) -> int: ...
    def set_epoch(self, epoch: int) -> None: ...
    def _keep_in_step(self) -> None: ...
    def _start_epoch(self, stages: tuple[Stage, ...]) -> Epoch: ...


class Pipeline:
    """An iterable of batches. It starts as an ItemSampler; each method gives a longer pipeline."""

    def __init__(self, source: Source, stages: tuple[Stage, ...] = ()) -> None:
        self._source = source
        self._stages = stages

    def __len__(self) -> int:
        return len(self._source)

    def __iter__(self) -> Iterator[MiniBatch]:
        epoch = self._next_epoch()
        return map(to_backend, map(epoch.batch, range(len(epoch))))

    def set_epoch(self, epoch: int) -> None:
        """Give the next pass this number, to resume training. Otherwise passes count from 0."""
        self._source.set_epoch(epoch)

    def sample_uniform_negative(self, graph: SamplingGraph, negative_ratio: int) -> Pipeline:
        """For each pair of the seeds, add pairs of its source and a random destination.

        `labels` become 1 for the true pairs and 0 for those, and `indexes` say whose each is.
        """
        if operator.index(negative_ratio) < 1:
            raise ValueError(f"negative_ratio must be 1 or more, not {negative_ratio}")
        return self._then(_stages.SampleNegatives(_checked_graph(graph), negative_ratio))

    def sample_neighbor(
        self,
        graph: SamplingGraph,
        fanouts: Sequence[Fanout] | Tensor,
        replace: bool = False,
        prob_name: str | None = None,
        deduplicate: bool = True,
        *,
        edge_attributes: Sequence[str] = (),
        overlap_fetch: bool = False,
        asynchronous: bool = False,
        num_gpu_cached_edges: int = 0,
        gpu_cache_threshold: int = 1,
    ) -> Pipeline:
        """Sample a hop for each fanout, last to first, and number the nodes from 0, seeds first.

        The last four keywords are DGL's hints for speed, and change nothing here.
        """
        hops = _hops(graph, fanouts, replace, prob_name, edge_attributes, by_layer=False)
        return self._then(_stages.SampleNeighbors(graph, hops, deduplicate, layer_dependency=False))

    def sample_layer_neighbor(
        self,
        graph: SamplingGraph,
        fanouts: Sequence[Fanout] | Tensor,
        replace: bool = False,
        prob_name: str | None = None,
        deduplicate: bool = True,
        layer_dependency: bool = False,
        batch_dependency: int = 1,
        *,
        edge_attributes: Sequence[str] = (),
        overlap_fetch: bool = False,
        asynchronous: bool = False,
        num_gpu_cached_edges: int = 0,
        gpu_cache_threshold: int = 1,
    ) -> Pipeline:
        """As `sample_neighbor`, but with fewer distinct nodes for as many edges (LABOR).

        With `layer_dependency` all hops share their draws, which gives fewer still.
        """
        if batch_dependency != 1:
            raise ValueError("batches do not share their draws here; give batch_dependency=1")
        hops = _hops(graph, fanouts, replace, prob_name, edge_attributes, by_layer=True)
        return self._then(_stages.SampleNeighbors(graph, hops, deduplicate, layer_dependency))

    def exclude_seed_edges(
        self,
        include_reverse_edges: bool = False,
        reverse_etypes_mapping: Mapping[str, str] | None = None,
        asynchronous: bool = False,
    ) -> Pipeline:
        """Apply `gb.exclude_seed_edges` to each batch."""
        return self._then(_stages.ExcludeSeedEdges(include_reverse_edges, reverse_etypes_mapping))

    def copy_to(
        self,
        device: Device,
        non_blocking: bool = False,
        *,
        extra_attrs: Sequence[str] | None = None,
    ) -> Pipeline:
        """Move all that the batch holds so far, so also what DGL 2.1 calls `extra_attrs`."""
        return self._then(_stages.CopyTo(torch.device(device), non_blocking))

    def fetch_feature(
        self,
        feature_store: BasicFeatureStore,
        node_feature_keys: FeatureKeys | None = None,
        edge_feature_keys: FeatureKeys | None = None,
        overlap_fetch: bool = True,
    ) -> Pipeline:
        """Read the features of `input_nodes` and of the sampled edges.

        Without `overlap_fetch`, a DataLoader does not read these ahead.
        """
        if not isinstance(feature_store, BasicFeatureStore):
            raise TypeError('features come in a BasicFeatureStore({("node", None, "feat"): ...})')
        of_nodes = _features(feature_store, "node", node_feature_keys)
        of_edges = _features(feature_store, "edge", edge_feature_keys)
        return self._then(_stages.FetchFeatures(of_nodes, of_edges, overlap_fetch))

    def transform(self, transformer: Callable[[MiniBatch], MiniBatch]) -> Pipeline:
        """Replace each batch by `transformer(batch)`."""
        return self._then(_stages.Transform(transformer))

    def _then(self, stage: Stage) -> Pipeline:
        _stages.check_order(self._stages, stage)
        if stage.is_collective():
            self._source._keep_in_step()
        return Pipeline(self._source, (*self._stages, stage))

    @eager
    def _next_epoch(self) -> Epoch:
        return self._source._start_epoch(self._stages)


def _checked_graph(graph: SamplingGraph) -> SamplingGraph:
    if not isinstance(graph, SamplingGraph):
        raise TypeError(
            f"graph must be a FusedCSCSamplingGraph or a DistGraph, not {type(graph).__name__}"
        )
    return graph


@eager
def _hops(
    graph: SamplingGraph,
    fanouts: Sequence[Fanout] | Tensor,
    replace: bool,
    prob_name: str | None,
    edge_attributes: Sequence[str],
    *,
    by_layer: bool,
) -> tuple[Hop, ...]:
    """Checked here, so that a mistake does not first show in a worker."""
    _checked_graph(graph)
    if isinstance(fanouts, (int, Mapping)) or len(fanouts) == 0:
        raise ValueError("fanouts is a list with an entry for each hop, such as [10, 10]")
    return tuple(
        graph._hop(fanout, replace, prob_name, edge_attributes, by_layer=by_layer)
        for fanout in fanouts
    )


def _features(store: BasicFeatureStore, domain: str, keys: FeatureKeys | None) -> _stages.Features:
    features = {}
    for of_type, names in by_type(keys or ()).items():
        if isinstance(names, str):
            raise TypeError('feature keys are a list of names, such as ["feat"]')
        features.update({(of_type, name): store[domain, of_type, name] for name in names})
    return features
