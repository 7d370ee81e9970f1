"""Classifies nodes in a graph with several types of node and edge, with PyG's HeteroConv.

To try it:
    python make_dataset.py typed data/typed
    python typed_node_classification.py data/typed
"""

import any_dataset
import torch
from any_dataset import Inputs, finite, labels_of
from torch import nn
from torch_geometric.nn import HeteroConv, SAGEConv

import graphbolt as gb

# Each number is the fanout of every edge type, in one hop.
HIDDEN, FANOUTS, BATCH_SIZE = 64, [10, 5], 256


class TypedSage(nn.Module):
    """By node type, a vector for each input node. The seeds of each type are its first nodes."""

    width = HIDDEN

    def __init__(self, dataset, edge_types, features):
        super().__init__()
        self.inputs = nn.ModuleList(Inputs(dataset, features[name], name) for name in features)
        self.resize = nn.ModuleList(nn.Linear(each.width, HIDDEN) for each in self.inputs)
        self.layers = nn.ModuleList(
            HeteroConv(
                {gb.etype_str_to_tuple(name): SAGEConv(HIDDEN, HIDDEN) for name in edge_types}
            )
            for _ in FANOUTS
        )

    def forward(self, batch):
        edges = batch.to_pyg_data().edge_index_dict
        x = {
            inputs.node_type: resize(inputs(batch))
            for inputs, resize in zip(self.inputs, self.resize, strict=True)
        }
        for layer in self.layers:
            x |= {name: rows.relu() for name, rows in layer(x, edges).items()}
        return x


class Classifier(nn.Module):
    def __init__(self, encoder, num_classes):
        super().__init__()
        self.encoder = encoder
        self.classify = nn.Linear(encoder.width, num_classes)

    def forward(self, batch):
        x = self.encoder(batch)
        return self.classify(torch.cat([x[name][: len(ids)] for name, ids in batch.seeds.items()]))


def find_task(dataset):
    if not dataset.graph.node_type_to_id:
        raise SystemExit("this graph has no types: use node_classification.py")
    return any_dataset.first_task(dataset, any_dataset.node_task)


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
    right = [finite(model(batch)).argmax(1) == labels_of(batch) for batch in batches]
    return torch.cat(right).float().mean()


def main():
    args = any_dataset.argument_parser("Classifies nodes in a graph with types.").parse_args()
    torch.manual_seed(0)
    gb.seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    dataset = any_dataset.load(args.folder)
    task = find_task(dataset)
    features = any_dataset.choose_features(dataset, args.features)
    graph, _ = any_dataset.with_reverse_edges(dataset.graph)
    edge_types = list(graph.edge_type_to_id)
    model = Classifier(TypedSage(dataset, edge_types, features), task.num_classes).to(device)
    fanouts = [dict.fromkeys(edge_types, 0 if args.no_edges else each) for each in FANOUTS]

    def loader(items, shuffle):
        pipe = gb.ItemSampler(items, BATCH_SIZE, shuffle=shuffle)
        pipe = pipe.sample_neighbor(graph, fanouts)
        pipe = pipe.fetch_feature(dataset.feature, node_feature_keys=features)
        return gb.DataLoader(pipe.copy_to(device))

    batches = loader(task.train_set, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs or max(5, 100 // len(batches))):
        print(f"epoch {epoch}: loss {finite(train(model, batches, optimizer)):.3f}")
    score = accuracy(model, loader(task.test_set, shuffle=False))
    print(f"{task.test_name} accuracy {score:.3f}")


if __name__ == "__main__":
    main()
