"""Classifies nodes in a graph with several types of node and edge, with PyG's HeteroConv.

To try it:
    python make_dataset.py typed data/typed
    python typed_node_classification.py data/typed
"""

import argparse

import torch
from torch import nn
from torch_geometric.nn import HeteroConv, SAGEConv

import graphbolt as gb

# Each number is the fanout of every edge type, in one hop.
HIDDEN, FANOUTS, BATCH_SIZE = 64, [10, 5], 256


def with_reverse_edges(graph):
    """The graph, and the reverse of each edge type that runs one way only.

    A node learns from the edges that lead to it, so without those it would learn nothing.
    """
    everyone = {name: torch.arange(count) for name, count in graph.num_nodes.items()}
    src, dst = {}, {}
    for name, csc in graph.in_subgraph(everyone).sampled_csc.items():
        edge_type = gb.etype_str_to_tuple(name)
        src[edge_type], dst[edge_type] = csc.indices, gb.expand_indptr(csc.indptr)
    given = list(src)
    for edge_type in given:
        source, relation, destination = edge_type
        if all(other[::2] != (destination, source) for other in given if other != edge_type):
            reverse = (destination, f"reverse_{relation}", source)
            src[reverse], dst[reverse] = dst[edge_type], src[edge_type]
    return gb.graph_from_edges(src, dst, graph.num_nodes)


class Inputs(nn.Module):
    """A vector for each input node of one type: from its features, or else a learnt one."""

    def __init__(self, dataset, node_type):
        super().__init__()
        store, self.node_type = dataset.feature, node_type
        names = [key[2] for key in store if key[:2] == ("node", node_type)]
        self.names = ["feat"] if "feat" in names else names
        if self.names:
            width = sum(store.size("node", node_type, name).numel() for name in self.names)
            self.layer = nn.Linear(width, HIDDEN)
        else:
            self.layer = nn.Embedding(dataset.graph.num_nodes[node_type], HIDDEN)

    def forward(self, batch):
        if not self.names:
            return self.layer(batch.input_nodes[self.node_type])
        features = [batch.node_features[self.node_type, name].float() for name in self.names]
        return self.layer(torch.cat([rows[..., None].flatten(1) for rows in features], dim=1))


class TypedSage(nn.Module):
    def __init__(self, dataset, edge_types, num_classes):
        super().__init__()
        self.inputs = nn.ModuleList(Inputs(dataset, name) for name in dataset.graph.num_nodes)
        self.layers = nn.ModuleList(
            HeteroConv(
                {gb.etype_str_to_tuple(name): SAGEConv(HIDDEN, HIDDEN) for name in edge_types}
            )
            for _ in FANOUTS
        )
        self.classify = nn.Linear(HIDDEN, num_classes)

    def forward(self, batch):
        edges = batch.to_pyg_data().edge_index_dict
        x = {inputs.node_type: inputs(batch) for inputs in self.inputs}
        for layer in self.layers:
            x |= {name: rows.relu() for name, rows in layer(x, edges).items()}
        # The seeds of each type are its first nodes.
        return self.classify(torch.cat([x[name][: len(ids)] for name, ids in batch.seeds.items()]))


def labels_of(batch):
    return torch.cat([labels.flatten().long() for labels in batch.labels.values()])


def whole(items):
    """All the items as one batch."""
    return next(iter(gb.ItemSampler(items, len(items), split_by_rank=False)))


def are_classified_nodes(items):
    if not items or "labels" not in items.names:
        return False
    batch = whole(items)
    return all(
        labels.flatten().shape == batch.seeds[name].shape and (labels == labels.long().abs()).all()
        for name, labels in batch.labels.items()
    )


def find_task(dataset):
    if not dataset.graph.node_type_to_id:
        raise SystemExit("this graph has no types: use node_classification.py")
    for task in dataset.tasks:
        if are_classified_nodes(task.train_set) and are_classified_nodes(task.test_set):
            return task
    raise SystemExit("no task has a train_set and a test_set of nodes, each in one class 0, 1, ...")


def count_classes(task):
    return task.metadata.get("num_classes") or int(labels_of(whole(task.train_set)).max()) + 1


def train(model, batches, optimizer):
    total = 0
    for batch in batches:
        loss = nn.functional.cross_entropy(model(batch), labels_of(batch))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    return total / len(batches)


@torch.no_grad()
def accuracy(model, batches):
    right = [model(batch).argmax(1) == labels_of(batch) for batch in batches]
    return torch.cat(right).float().mean()


def parse_arguments():
    parser = argparse.ArgumentParser(description="Classifies nodes in a graph with types.")
    parser.add_argument("folder", help="a dataset in DGL's format, with a metadata.yaml")
    parser.add_argument("--epochs", type=int, help="by default 5, or enough for 100 batches")
    parser.add_argument("--no-edges", action="store_true", help="the same model with no edges")
    return parser.parse_args()


def main():
    args = parse_arguments()
    torch.manual_seed(0)
    gb.seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    dataset = gb.OnDiskDataset(args.folder).load()
    task = find_task(dataset)
    graph = with_reverse_edges(dataset.graph)
    edge_types = list(graph.edge_type_to_id)
    model = TypedSage(dataset, edge_types, count_classes(task)).to(device)
    fanouts = [dict.fromkeys(edge_types, 0 if args.no_edges else each) for each in FANOUTS]
    feature_names = {inputs.node_type: inputs.names for inputs in model.inputs}

    def loader(items, shuffle):
        pipe = gb.ItemSampler(items, BATCH_SIZE, shuffle=shuffle)
        pipe = pipe.sample_neighbor(graph, fanouts)
        pipe = pipe.fetch_feature(dataset.feature, node_feature_keys=feature_names)
        return gb.DataLoader(pipe.copy_to(device))

    batches = loader(task.train_set, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs or max(5, 100 // len(batches))):
        print(f"epoch {epoch}: loss {train(model, batches, optimizer):.3f}")
    print(f"test accuracy {accuracy(model, loader(task.test_set, shuffle=False)):.3f}")


if __name__ == "__main__":
    main()
