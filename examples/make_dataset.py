"""Writes a made-up dataset in DGL's folder format, for one of the training examples.

Every node is in one of a few communities, and most edges stay within one. A node's own features
say little about its community; its neighbours' features together say more.
"""

import argparse
from pathlib import Path

import numpy as np
import yaml

CLASSES, WIDTH = 8, 32
random = np.random.default_rng(0)


def community(nodes):
    return nodes % CLASSES


def make_edges(num_sources, num_destinations, degree):
    """Rows of a source and a destination."""
    src = np.arange(num_sources).repeat(degree)
    anyone = random.integers(num_destinations, size=len(src))
    classmate = anyone - community(anyone) + community(src)
    return np.stack([src, np.where(random.random(len(src)) < 0.9, classmate, anyone)], axis=1)


def make_features(count):
    centres = 0.2 * random.standard_normal((CLASSES, WIDTH))
    noise = random.standard_normal((count, WIDTH))
    return (centres[community(np.arange(count))] + noise).astype(np.float32)


def both_ways(edges):
    return np.concatenate([edges, edges[:, ::-1]])


def split(items):
    """Training, validation and test items."""
    parts = np.split(random.permutation(items), [len(items) * 7 // 10, len(items) * 8 // 10])
    return dict(zip(("train_set", "validation_set", "test_set"), parts, strict=True))


# The functions below write files, and return the part of metadata.yaml that names them.


def save_edges(path, edges, **more):
    np.savetxt(path, edges, fmt="%d", delimiter=",")
    return {**more, "format": "csv", "path": path.name}


def save_array(path, array, **more):
    np.save(path, array)
    return {**more, "format": "numpy", "path": path.name}


def save_features(path, count, **more):
    return save_array(path, make_features(count), domain="node", name="feat", **more)


def save_node_task(folder, count, **more):
    task = {"name": "node_classification", "num_classes": CLASSES}
    for name, nodes in split(np.arange(count)).items():
        seeds = save_array(folder / f"{name}_seeds.npy", nodes, name="seeds")
        labels = save_array(folder / f"{name}_labels.npy", community(nodes), name="labels")
        task[name] = [{**more, "data": [seeds, labels]}]
    return task


def save_link_task(folder, sets, **more):
    task = {"name": "link_prediction"}
    for name, pairs in sets.items():
        seeds = save_array(folder / f"{name}_seeds.npy", pairs, name="seeds")
        task[name] = [{**more, "data": [seeds]}]
    return task


def write_nodes(folder, count=4000):
    edges = save_edges(folder / "edges.csv", both_ways(make_edges(count, count, degree=5)))
    return {
        "graph": {"nodes": [{"num": count}], "edges": [edges]},
        "feature_data": [save_features(folder / "feat.npy", count)],
        "tasks": [save_node_task(folder, count)],
    }


def write_links(folder, count=2000):
    # Each link once, whichever way it runs, so that the graph holds no validation or test link.
    sets = split(np.unique(np.sort(make_edges(count, count, degree=8)), axis=0))
    edges = save_edges(folder / "edges.csv", both_ways(sets["train_set"]))
    return {
        "graph": {"nodes": [{"num": count}], "edges": [edges]},
        "feature_data": [save_features(folder / "feat.npy", count)],
        "tasks": [save_link_task(folder, sets)],
    }


def save_market(folder, purchases, users, items, shops=80):
    """Users buy items, which shops sell. No edge leads to a user, and shops have no features."""
    counts = {"user": users, "item": items, "shop": shops}
    buys = save_edges(folder / "buys.csv", purchases, type="user:buys:item")
    sells = save_edges(folder / "sells.csv", make_edges(shops, items, 50), type="shop:sells:item")
    return {
        "graph": {
            "nodes": [{"type": name, "num": count} for name, count in counts.items()],
            "edges": [buys, sells],
        },
        "feature_data": [
            save_features(folder / "user_feat.npy", users, type="user"),
            save_features(folder / "item_feat.npy", items, type="item"),
        ],
    }


def write_typed(folder, users=4000, items=2000):
    market = save_market(folder, make_edges(users, items, degree=8), users, items)
    return {**market, "tasks": [save_node_task(folder, users, type="user")]}


def write_typed_links(folder, users=1000, items=1000):
    sets = split(np.unique(make_edges(users, items, degree=10), axis=0))
    market = save_market(folder, sets["train_set"], users, items)
    return {**market, "tasks": [save_link_task(folder, sets, type="user:buys:item")]}


KINDS = {
    "nodes": write_nodes,
    "links": write_links,
    "typed": write_typed,
    "typed-links": write_typed_links,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if any(args.folder.iterdir()):
        raise SystemExit(f"{args.folder} is not empty; name a new folder")
    metadata = {"dataset_name": args.kind, **KINDS[args.kind](args.folder)}
    (args.folder / "metadata.yaml").write_text(yaml.safe_dump(metadata, sort_keys=False))


if __name__ == "__main__":
    main()
