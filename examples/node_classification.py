"""Classifies the nodes of a dataset with PyG's GraphSAGE.

To try it:
    python make_dataset.py nodes data/nodes
    python node_classification.py data/nodes
"""

import any_dataset
import torch
from any_dataset import Inputs, finite
from torch import nn
from torch_geometric.nn import SAGEConv

import graphbolt as gb

HIDDEN, FANOUTS, BATCH_SIZE = 64, [10, 10], 256


class GraphSage(nn.Module):
    def __init__(self, dataset, num_classes, features=("feat",)):
        super().__init__()
        self.inputs = Inputs(dataset, features)
        self.layers = nn.ModuleList([SAGEConv(self.inputs.width, HIDDEN), SAGEConv(HIDDEN, HIDDEN)])
        self.dropout = nn.Dropout(0.5)
        self.classify = nn.Linear(HIDDEN, num_classes)

    def forward(self, batch):
        x = self.inputs(batch)
        for layer, subgraph in zip(self.layers, batch.sampled_subgraphs, strict=True):
            x, edge_index, size = subgraph.to_pyg(x)
            x = self.dropout(layer(x, edge_index, size=size).relu())
        return self.classify(x)


def find_task(dataset):
    if dataset.graph.node_type_to_id:
        raise SystemExit("this graph has types: use typed_node_classification.py")
    return any_dataset.first_task(dataset, any_dataset.node_task)


def train(model, batches, optimizer):
    model.train()
    total = 0
    for batch in batches:
        loss = nn.functional.cross_entropy(model(batch), batch.labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    return total / len(batches)


@torch.no_grad()
def accuracy(model, batches):
    model.eval()
    right = [finite(model(batch)).argmax(1) == batch.labels for batch in batches]
    return torch.cat(right).float().mean()


def parse_arguments():
    parser = any_dataset.argument_parser("Classifies nodes with PyG's GraphSAGE.")
    parser.add_argument("--labor", action="store_true", help="sample by layer, for fewer nodes")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    return parser.parse_args()


def main():
    args = parse_arguments()
    torch.manual_seed(0)
    gb.seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    dataset = any_dataset.load(args.folder)
    task = find_task(dataset)
    features = any_dataset.choose_features(dataset, args.features)
    model = GraphSage(dataset, task.num_classes, features).to(device)
    if args.compile:
        model.compile(dynamic=True, fullgraph=True)  # every batch has its own sizes
    fanouts = [0] * len(FANOUTS) if args.no_edges else FANOUTS

    def loader(items, shuffle):
        pipe = gb.ItemSampler(items, BATCH_SIZE, shuffle=shuffle)
        sample = pipe.sample_layer_neighbor if args.labor else pipe.sample_neighbor
        pipe = sample(dataset.graph, fanouts)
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
