"""Trains the model of node_classification.py with DDP, on a graph that is cut into parts.

To try it, with graphbolt[metis] installed:
    python make_dataset.py nodes data/nodes
    python distributed_node_classification.py partition data/nodes data/parts 2
    torchrun --nproc-per-node=2 distributed_node_classification.py train data/parts
"""

import argparse
import os
from pathlib import Path

import torch
from any_dataset import whole
from node_classification import BATCH_SIZE, FANOUTS, GraphSage, accuracy, find_task, train
from torch.nn.parallel import DistributedDataParallel

import graphbolt as gb
import graphbolt.distributed as gd


def partition(args):
    """Nodes get new ids, so the labels and the splits go along as features."""
    dataset = gb.OnDiskDataset(args.folder).load()
    task = find_task(dataset)
    if ("node", None, "feat") not in dataset.feature:
        raise SystemExit('this example needs a node feature that is named "feat"')
    store = gb.BasicFeatureStore({("node", None, "feat"): dataset.feature["node", None, "feat"]})
    labels = torch.zeros(dataset.graph.num_nodes, dtype=torch.int64)
    for name, items in (("train_mask", task.train_set), ("test_mask", task.test_set)):
        batch, mask = whole(items), torch.zeros(len(labels), dtype=torch.bool)
        labels[batch.seeds], mask[batch.seeds] = batch.labels.flatten().long(), True
        store["node", None, name] = gb.TorchBasedFeature(mask)
    store["node", None, "label"] = gb.TorchBasedFeature(labels)
    gd.partition_graph(dataset.graph, "graph", args.num_parts, args.parts, features=store)


def over_ranks(number, operation, device):
    result = torch.tensor(float(number), device=device)
    torch.distributed.all_reduce(result, operation)
    return result.item()


def train_on_this_rank(args):
    torch.manual_seed(0)
    gb.seed(0)
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    gd.initialize(backend="nccl" if device.type == "cuda" else "gloo")
    graph = gd.DistGraph("graph", part_config=args.parts / "graph.json")
    operations, num_ranks = torch.distributed.ReduceOp, torch.distributed.get_world_size()
    last_class = over_ranks(graph.ndata["label"].local_partition.max(), operations.MAX, device)
    model = DistributedDataParallel(GraphSage(graph, int(last_class) + 1).to(device))

    def own_items(mask):
        seeds = gd.node_split(graph.ndata[mask])
        return gb.ItemSet((seeds, graph.ndata["label"][seeds]))

    def loader(items, shuffle):
        pipe = gb.ItemSampler(items, BATCH_SIZE // num_ranks, shuffle=shuffle)
        pipe = pipe.sample_neighbor(graph, FANOUTS)
        pipe = pipe.fetch_feature(graph.feature, node_feature_keys=["feat"])
        return gb.DataLoader(pipe.copy_to(device))

    batches = loader(own_items("train_mask"), shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for epoch in range(args.epochs or max(5, 100 // len(batches))):
        loss = train(model, batches, optimizer)
        if graph.rank() == 0:
            print(f"epoch {epoch}: loss {loss:.3f}")

    items = own_items("test_mask")
    right = accuracy(model.module, loader(items, shuffle=False)).nan_to_num() * len(items)
    right, count = (over_ranks(each, operations.SUM, device) for each in (right, len(items)))
    if graph.rank() == 0:
        print(f"test accuracy {right / count:.3f}")
    graph.barrier()  # torch 2.2 can hang if a group is destroyed straight after its last call
    torch.distributed.destroy_process_group()


def main():
    parser = argparse.ArgumentParser(description="Classifies nodes on several ranks.")
    steps = parser.add_subparsers(required=True)
    first = steps.add_parser("partition", help="cut a dataset into parts, once")
    first.add_argument("folder", help="a dataset in DGL's format, with a metadata.yaml")
    first.add_argument("parts", type=Path, help="the folder to write")
    first.add_argument("num_parts", type=int, help="as many as there will be ranks")
    first.set_defaults(run=partition)
    second = steps.add_parser("train", help="train, under torchrun")
    second.add_argument("parts", type=Path, help="the folder that partition wrote")
    second.add_argument("--epochs", type=int, help="by default 5, or enough for 100 batches")
    second.set_defaults(run=train_on_this_rank)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
