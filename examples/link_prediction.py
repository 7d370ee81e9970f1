"""Predicts the links of a dataset with PyG's GraphSAGE.

To try it:
    python make_dataset.py links data/links
    python link_prediction.py data/links

The score is the AUC: the chance that a true link outscores a false one.
"""

import argparse

import torch
from torch import nn
from torch_geometric.nn import SAGEConv

import graphbolt as gb

HIDDEN, FANOUTS, BATCH_SIZE = 64, [10, 10], 512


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


class LinkPredictor(nn.Module):
    def __init__(self, dataset):
        super().__init__()
        self.inputs = Inputs(dataset)
        self.layers = nn.ModuleList([SAGEConv(self.inputs.width, HIDDEN), SAGEConv(HIDDEN, HIDDEN)])
        self.project = nn.Linear(HIDDEN, HIDDEN)
        self.score = nn.Linear(HIDDEN, 1)

    def forward(self, batch):
        x = self.inputs(batch)
        for layer, subgraph in zip(self.layers, batch.sampled_subgraphs, strict=True):
            x, edge_index, size = subgraph.to_pyg(x)
            x = layer(x, edge_index, size=size).relu()
        source, destination = self.project(x)[batch.compacted_seeds.T]
        return self.score(source * destination).flatten()


def whole(items):
    """All the items as one batch."""
    return next(iter(gb.ItemSampler(items, len(items), split_by_rank=False)))


def are_links(items):
    """Whether the items are pairs of nodes, and any labels say only which are true links."""
    if not items:
        return False
    batch = whole(items)
    labels = torch.ones(len(items)) if batch.labels is None else batch.labels
    return batch.seeds.shape == (labels.numel(), 2) and labels.unique().tolist() in ([1], [0, 1])


def has_negatives(items):
    return "labels" in items.names and not whole(items).labels.all()


def find_task(dataset):
    if dataset.graph.node_type_to_id:
        raise SystemExit("this example needs a graph that has no types")
    for task in dataset.tasks:
        if are_links(task.train_set) and are_links(task.test_set):
            return task
    raise SystemExit("no task has a train_set and a test_set of pairs, with no labels but 0 and 1")


def train(model, batches, optimizer):
    total = 0
    for batch in batches:
        labels = batch.labels.flatten().float()
        loss = nn.functional.binary_cross_entropy_with_logits(model(batch), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    return total / len(batches)


@torch.no_grad()
def auc(model, batches):
    results = [(model(batch), batch.labels.flatten()) for batch in batches]
    scores, labels = map(torch.cat, zip(*results, strict=True))
    true, false = scores[labels == 1], scores[labels == 0].sort().values
    # A tie counts as half.
    beaten = torch.searchsorted(false, true) + torch.searchsorted(false, true, right=True)
    return beaten.float().mean() / 2 / len(false)


def parse_arguments():
    parser = argparse.ArgumentParser(description="Predicts links with PyG's GraphSAGE.")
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
    model = LinkPredictor(dataset).to(device)
    fanouts = [0] * len(FANOUTS) if args.no_edges else FANOUTS

    def loader(items, shuffle):
        pipe = gb.ItemSampler(items, BATCH_SIZE, shuffle=shuffle)
        if not has_negatives(items):
            pipe = pipe.sample_uniform_negative(dataset.graph, negative_ratio=1)
        pipe = pipe.sample_neighbor(dataset.graph, fanouts)
        # The model must not see the very links that it is asked about.
        pipe = pipe.exclude_seed_edges(include_reverse_edges=True)
        pipe = pipe.fetch_feature(dataset.feature, node_feature_keys=model.inputs.names)
        return gb.DataLoader(pipe.copy_to(device))

    batches = loader(task.train_set, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs or max(5, 100 // len(batches))):
        print(f"epoch {epoch}: loss {train(model, batches, optimizer):.3f}")
    print(f"test AUC {auc(model, loader(task.test_set, shuffle=False)):.3f}")


if __name__ == "__main__":
    main()
