"""Classifies the nodes of a dataset with PyG's GraphSAGE.

To try it:
    python make_dataset.py nodes data/nodes
    python node_classification.py data/nodes
"""

import argparse

import torch
from torch import nn
from torch_geometric.nn import SAGEConv

import graphbolt as gb

HIDDEN, FANOUTS, BATCH_SIZE = 64, [10, 10], 256


class Inputs(nn.Module):
    """A vector for each input node: its features or, if it has none, a learnt one."""

    def __init__(self, dataset):
        super().__init__()
        store = dataset.feature
        names = [name for domain, _, name in store if domain == "node"]
        self.names = ["feat"] if "feat" in names else names
        if self.names:
            self.width = sum(store.size("node", None, name).numel() for name in self.names)
        else:
            self.width = HIDDEN
            self.embedding = nn.Embedding(dataset.graph.num_nodes, HIDDEN)

    def forward(self, batch):
        if not self.names:
            return self.embedding(batch.input_nodes)
        features = [batch.node_features[name].float() for name in self.names]
        return torch.cat([rows.reshape(len(rows), -1) for rows in features], dim=1)


class GraphSage(nn.Module):
    def __init__(self, dataset, num_classes):
        super().__init__()
        self.inputs = Inputs(dataset)
        self.layers = nn.ModuleList([SAGEConv(self.inputs.width, HIDDEN), SAGEConv(HIDDEN, HIDDEN)])
        self.dropout = nn.Dropout(0.5)
        self.classify = nn.Linear(HIDDEN, num_classes)

    def forward(self, batch):
        x = self.inputs(batch)
        for layer, subgraph in zip(self.layers, batch.sampled_subgraphs, strict=True):
            x, edge_index, size = subgraph.to_pyg(x)
            x = self.dropout(layer(x, edge_index, size=size).relu())
        return self.classify(x)


def whole(items):
    """All the items as one batch."""
    return next(iter(gb.ItemSampler(items, len(items), split_by_rank=False)))


def are_classified_nodes(items):
    if not items or "labels" not in items.names:
        return False
    batch = whole(items)
    labels = batch.labels.flatten()
    return labels.shape == batch.seeds.shape and bool((labels == labels.long().abs()).all())


def find_task(dataset):
    if dataset.graph.node_type_to_id:
        raise SystemExit("this graph has types: use typed_node_classification.py")
    for task in dataset.tasks:
        if are_classified_nodes(task.train_set) and are_classified_nodes(task.test_set):
            return task
    raise SystemExit("no task has a train_set and a test_set of nodes, each in one class 0, 1, ...")


def count_classes(task):
    return task.metadata.get("num_classes") or int(whole(task.train_set).labels.max()) + 1


def train(model, batches, optimizer):
    model.train()
    total = 0
    for batch in batches:
        loss = nn.functional.cross_entropy(model(batch), batch.labels.flatten().long())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    return total / len(batches)


@torch.no_grad()
def accuracy(model, batches):
    model.eval()
    right = [model(batch).argmax(1) == batch.labels.flatten() for batch in batches]
    return torch.cat(right).float().mean()


def parse_arguments():
    parser = argparse.ArgumentParser(description="Classifies nodes with PyG's GraphSAGE.")
    parser.add_argument("folder", help="a dataset in DGL's format, with a metadata.yaml")
    parser.add_argument("--epochs", type=int, help="by default 5, or enough for 100 batches")
    parser.add_argument("--labor", action="store_true", help="sample by layer, for fewer nodes")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    parser.add_argument("--no-edges", action="store_true", help="the same model with no edges")
    return parser.parse_args()


def main():
    args = parse_arguments()
    torch.manual_seed(0)
    gb.seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    dataset = gb.OnDiskDataset(args.folder).load()
    task = find_task(dataset)
    model = GraphSage(dataset, count_classes(task)).to(device)
    if args.compile:
        model.compile(dynamic=True, fullgraph=True)  # every batch has its own sizes
    fanouts = [0] * len(FANOUTS) if args.no_edges else FANOUTS

    def loader(items, shuffle):
        pipe = gb.ItemSampler(items, BATCH_SIZE, shuffle=shuffle)
        sample = pipe.sample_layer_neighbor if args.labor else pipe.sample_neighbor
        pipe = sample(dataset.graph, fanouts)
        pipe = pipe.fetch_feature(dataset.feature, node_feature_keys=model.inputs.names)
        return gb.DataLoader(pipe.copy_to(device))

    batches = loader(task.train_set, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs or max(5, 100 // len(batches))):
        print(f"epoch {epoch}: loss {train(model, batches, optimizer):.3f}")
    print(f"test accuracy {accuracy(model, loader(task.test_set, shuffle=False)):.3f}")


if __name__ == "__main__":
    main()
