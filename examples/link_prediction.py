"""Predicts the links of a dataset, with or without types, with PyG's GraphSAGE.

To try it:
    python make_dataset.py links data/links      # or typed-links
    python link_prediction.py data/links

The score is the AUC: the chance that a true link outscores a false one.
"""

import any_dataset
import torch
from any_dataset import Inputs, finite, labels_of
from torch import nn
from torch_geometric.nn import SAGEConv
from typed_node_classification import TypedSage

import graphbolt as gb

HIDDEN, FANOUTS, BATCH_SIZE = 64, [10, 10], 512


class LinkPredictor(nn.Module):
    def __init__(self, dataset, features):
        super().__init__()
        self.inputs = Inputs(dataset, features)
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


class TypedLinkPredictor(nn.Module):
    """Each edge type has its own way to score a pair."""

    def __init__(self, dataset, edge_types, features):
        super().__init__()
        self.edge_types = edge_types
        self.encoder = TypedSage(dataset, edge_types, features)
        self.project = nn.Linear(self.encoder.width, HIDDEN)
        self.score = nn.ModuleList(nn.Linear(HIDDEN, 1) for _ in edge_types)

    def forward(self, batch):
        x, scores = self.encoder(batch), []
        for edge_type, pairs in batch.compacted_seeds.items():
            source_type, _, destination_type = gb.etype_str_to_tuple(edge_type)
            source = self.project(x[source_type][pairs[:, 0]])
            destination = self.project(x[destination_type][pairs[:, 1]])
            scores.append(self.score[self.edge_types.index(edge_type)](source * destination))
        return torch.cat(scores).flatten()


def train(model, batches, optimizer):
    total = 0
    for batch in batches:
        labels = labels_of(batch).float()
        loss = nn.functional.binary_cross_entropy_with_logits(model(batch), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    return total / len(batches)


@torch.no_grad()
def auc(model, batches):
    results = [(finite(model(batch)), labels_of(batch)) for batch in batches]
    scores, labels = map(torch.cat, zip(*results, strict=True))
    true, false = scores[labels == 1], scores[labels == 0].sort().values
    # A tie counts as half.
    beaten = torch.searchsorted(false, true) + torch.searchsorted(false, true, right=True)
    return beaten.float().mean() / 2 / len(false)


def main():
    args = any_dataset.argument_parser("Predicts links with PyG's GraphSAGE.").parse_args()
    torch.manual_seed(0)
    gb.seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    dataset = any_dataset.load(args.folder)
    task = any_dataset.first_task(dataset, any_dataset.link_task)
    features = any_dataset.choose_features(dataset, args.features)
    if dataset.graph.node_type_to_id:
        graph, reverses = any_dataset.with_reverse_edges(dataset.graph)
        model = TypedLinkPredictor(dataset, list(graph.edge_type_to_id), features).to(device)
    else:
        graph, reverses = dataset.graph, None
        model = LinkPredictor(dataset, features).to(device)
    fanouts = [0] * len(FANOUTS) if args.no_edges else FANOUTS

    def loader(items, shuffle):
        pipe = gb.ItemSampler(items, BATCH_SIZE, shuffle=shuffle)
        if "labels" not in items.names:
            pipe = pipe.sample_uniform_negative(graph, negative_ratio=1)
        pipe = pipe.sample_neighbor(graph, fanouts)
        # The model must not see the very links that it is asked about.
        pipe = pipe.exclude_seed_edges(include_reverse_edges=True, reverse_etypes_mapping=reverses)
        pipe = pipe.fetch_feature(dataset.feature, node_feature_keys=features)
        return gb.DataLoader(pipe.copy_to(device))

    batches = loader(task.train_set, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs or max(5, 100 // len(batches))):
        print(f"epoch {epoch}: loss {finite(train(model, batches, optimizer)):.3f}")
    score = auc(model, loader(task.test_set, shuffle=False))
    print(f"{task.test_name} AUC {score:.3f}")


if __name__ == "__main__":
    main()
