"""What the training examples need to cope with any folder: its task, its inputs, and checks."""

import argparse
import re
from typing import NamedTuple

import torch
from torch import nn

import graphbolt as gb

# Features with such names would give the answers away.
LABELS_AND_MASKS = re.compile(r"label|mask|split|^(y|class|target)$", re.IGNORECASE)


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", help="a dataset in DGL's format, with a metadata.yaml")
    parser.add_argument("--epochs", type=int, help="by default 5, or enough for 100 batches")
    parser.add_argument(
        "--features",
        nargs="*",
        metavar="NAME",
        help='the node features to use; by default "feat", or else all but labels and masks',
    )
    parser.add_argument("--no-edges", action="store_true", help="the same model with no edges")
    return parser


def load(folder):
    try:
        dataset = gb.OnDiskDataset(folder).load()
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from None
    if dataset.graph is None:
        raise SystemExit(f"{folder} has no graph")
    return dataset


def finite(values):
    """The values, unless one is NaN or infinite: a score made from those would mean nothing."""
    if not values.isfinite().all():
        raise SystemExit(
            "the loss or scores are not finite: look for NaN, infinity or huge numbers in the "
            "features, or choose others with --features"
        )
    return values


def by_type(value):
    """A dict by type. A graph without types has the one type None."""
    return value if isinstance(value, dict) else {None: value}


def labels_of(batch):
    return torch.cat(list(by_type(batch.labels).values()))


def whole(items):
    """All the items as one batch."""
    return next(iter(gb.ItemSampler(items, len(items), split_by_rank=False)))


# The model's inputs.


def choose_features(dataset, wanted=None):
    """The names of the node features to use, as `fetch_feature` takes them."""
    keys = [(of_type, name) for domain, of_type, name in dataset.feature if domain == "node"]
    known = sorted({name for _, name in keys})
    for name in wanted or ():
        if name not in known:
            raise SystemExit(f"there is no node feature {name!r}, only {known}")
    chosen = {}
    for node_type in by_type(dataset.graph.num_nodes):
        names = [name for of_type, name in keys if of_type == node_type]
        if wanted is not None:
            names = [name for name in names if name in wanted]
        elif "feat" in names:
            names = ["feat"]
        else:
            names = [name for name in names if not LABELS_AND_MASKS.search(name)]
        print(f"inputs of each {node_type or 'node'}: {', '.join(names) or 'a learnt vector'}")
        chosen[node_type] = names
    return chosen.get(None, chosen)


class Inputs(nn.Module):
    """A vector for each input node of one type: these features or, with none, a learnt one."""

    def __init__(self, dataset, names, node_type=None):
        super().__init__()
        self.node_type = node_type
        self.keys = [(node_type, name) if node_type else name for name in names]
        sizes = [dataset.feature.size("node", node_type, name).numel() for name in names]
        self.width = sum(sizes) or 64
        if not names:
            self.embedding = nn.Embedding(by_type(dataset.graph.num_nodes)[node_type], self.width)

    def forward(self, batch):
        if not self.keys:
            return self.embedding(by_type(batch.input_nodes)[self.node_type])
        features = [batch.node_features[key].float() for key in self.keys]
        return torch.cat([rows[..., None].flatten(1) for rows in features], dim=1)


def with_reverse_edges(graph):
    """A graph with types in which every edge type has a reverse, and the name of each reverse.

    A node learns from the edges that lead to it, so without those it would learn nothing.
    """
    everyone = {name: torch.arange(count) for name, count in graph.num_nodes.items()}
    given = graph.in_subgraph(everyone).sampled_csc
    src = {name: csc.indices.long() for name, csc in given.items()}
    dst = {name: gb.expand_indptr(csc.indptr).long() for name, csc in given.items()}

    def mostly_reverses(other, name):
        if gb.etype_str_to_tuple(other)[::2] != gb.etype_str_to_tuple(name)[::-2]:
            return False
        found = torch.isin(dst[name] << 32 | src[name], src[other] << 32 | dst[other])
        return found.float().mean() > 0.5

    reverses = {}
    for name in given:
        reverse = next((other for other in given if mostly_reverses(other, name)), None)
        if reverse is None:
            source, relation, destination = gb.etype_str_to_tuple(name)
            reverse = f"{destination}:reverse_{relation}:{source}"
            src[reverse], dst[reverse] = dst[name], src[name]
        reverses[name] = reverse
    return gb.graph_from_edges(src, dst, graph.num_nodes), reverses


# The task.


class Task(NamedTuple):
    """Items that are ready to use: with one label each or, if all are true links, with none."""

    train_set: gb.ItemSet | gb.HeteroItemSet
    test_set: gb.ItemSet | gb.HeteroItemSet
    test_name: str  # "test", or "validation" where that set stands in
    num_classes: int = 2


class UnfitError(Exception):
    """Why an example cannot learn a task."""


def first_task(dataset, prepare):
    """The first task that `prepare`, which is `node_task` or `link_task`, accepts."""
    reasons = []
    for number, task in enumerate(dataset.tasks):
        try:
            return prepare(task, dataset.graph)
        except UnfitError as reason:
            reasons.append(f"task {task.metadata.get('name', number)!r} does not fit: {reason}")
    raise SystemExit("\n".join(reasons) or "the dataset has no tasks")


def node_task(task, graph):
    """The classes are the labels that occur, numbered from 0, whatever `num_classes` says."""
    train, test, test_name = labelled_sets(task, by_type(graph.num_nodes), pairs=False)
    if len(distinct_labels(train)) < 2:
        raise UnfitError("its train_set has only one class (a negative label counts as none)")
    classes = distinct_labels(train, test)

    def items(columns):
        return item_set(
            {key: (seeds, torch.searchsorted(classes, y)) for key, (seeds, y) in columns.items()}
        )

    return Task(items(train), items(test), test_name, len(classes))


def link_task(task, graph):
    train, test, test_name = labelled_sets(task, by_type(graph.num_edges), pairs=True)

    def items(columns, name):
        labels = distinct_labels(columns).tolist()
        if labels == [1]:
            return item_set({key: seeds for key, (seeds, _) in columns.items()})
        if labels != [0, 1]:
            raise UnfitError(f"its {name}_set must label true links 1, and any false ones 0")
        return item_set(columns)

    return Task(items(train, "train"), items(test, test_name), test_name)


def labelled_sets(task, types, pairs):
    """The columns to train on, those to test on, and the name of the latter."""
    train = labelled(task.train_set, "train_set", types, pairs)
    if not train:
        raise UnfitError("its train_set is missing or has no labels")
    for name, items in (("test", task.test_set), ("validation", task.validation_set)):
        if test := labelled(items, f"{name}_set", types, pairs):
            return train, test, name
    raise UnfitError("its test_set and validation_set are both missing or have no labels")


def labelled(items, name, types, pairs):
    """By type, the seeds and labels, less those whose label is NaN or negative."""
    if not items:
        return {}
    batch, columns = whole(items), {}
    for of_type, seeds in by_type(batch.seeds).items():
        if seeds.shape[1:] != ((2,) if pairs else ()):
            raise UnfitError(f"the seeds of its {name} are not {'pairs' if pairs else 'nodes'}")
        if of_type not in types:
            raise UnfitError(f"its {name} has the type {of_type!r}, not one of {list(types)}")
        if batch.labels is None:  # a pair is then a true link, and a node has no class
            labels = torch.full([len(seeds)], 1 if pairs else -1)
        else:
            labels = by_type(batch.labels)[of_type].flatten()
        if len(labels) != len(seeds):
            raise UnfitError(f"its {name} is multi-label; each seed must have one label")
        known = labels >= 0
        seeds, labels = seeds[known], labels[known]
        if (labels != labels.long()).any():
            raise UnfitError(f"the labels of its {name} are not whole numbers")
        if not known.all():
            print(f"{name}: leaving out {(~known).sum()} of {len(known)} seeds, with no label")
        if known.any():
            columns[of_type] = seeds, labels.long()
    return columns


def distinct_labels(*sets):
    return torch.cat([labels for columns in sets for _, labels in columns.values()]).unique()


def item_set(columns):
    sets = {of_type: gb.ItemSet(each) for of_type, each in columns.items()}
    return sets[None] if None in sets else gb.HeteroItemSet(sets)
