"""Embeddings, their optimizers, and checkpoints."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import graphbolt.distributed as gd

RULES = {"SparseAdagrad": torch.optim.Adagrad, "SparseAdam": torch.optim.SparseAdam}
START = torch.randn(300, 4, generator=torch.Generator().manual_seed(0))


def loss_of(embedding, step, rank):
    """Ids repeat within a rank and between ranks. Some ranks have none, and in step 4 all."""
    random = torch.Generator().manual_seed(100 * step + rank)
    count = 0 if (step + rank) % 3 == 0 or step == 4 else 40
    ids = torch.randint(120, (2, count // 2), generator=random)
    rows = embedding(ids).mul_(2) + embedding(ids.flip(0))
    return (rows - torch.randn(rows.shape, generator=random)).square().sum()


def alone(rule, steps_and_sizes, **options):
    """The weights after one process has trained on the mean of the ranks' losses."""
    embedding = torch.nn.Embedding.from_pretrained(START.clone(), freeze=False, sparse=True)
    optimizer = RULES[rule](embedding.parameters(), 0.1, **options)
    for step, size in steps_and_sizes:
        optimizer.zero_grad()
        (sum(loss_of(embedding, step, rank) for rank in range(size)) / size).backward()
        optimizer.step()
    return embedding.weight.detach()


class Training:
    """One rank's embedding of the nodes, which it addresses by their old ids."""

    def __init__(self, made, rule, lr=0.1, **options):
        graph = made.open()
        self.rank, self.new_ids = graph.rank(), made.old_nodes.argsort()
        policy = graph.get_node_partition_policy()
        self.embedding = gd.DistEmbedding(300, 4, "nodes", part_policy=policy)
        self.embedding.weight[self.new_ids] = START
        self.optimizer = getattr(gd.optim, rule)([self.embedding], lr, **options)

    def train(self, steps):
        for step in steps:
            loss = loss_of(lambda ids: self.embedding(self.new_ids[ids]), step, self.rank)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return self.weights()

    def weights(self):
        return self.embedding.weight[self.new_ids]


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("rule", RULES)
def test_ten_steps_equal_those_of_torchs_optimizer(on_ranks, cut, rule, size):
    made = cut("plain", size)
    # Both rules are blind to the gradient's scale, and so to a wrong mean, unless eps is large.
    settings = ({}, {"eps": 0.5})

    def job(rank):
        return [Training(made, rule, **options).train(range(10)) for options in settings]

    for options, *results in zip(settings, *on_ranks(size, job), strict=True):
        theirs = alone(rule, [(step, size) for step in range(10)], **options)
        assert (theirs - START).abs().max() > 0.1
        for ours in results:
            assert_close(ours, theirs, atol=2e-5, rtol=0)


def test_only_backward_passes_count(on_ranks):
    def job(rank):
        used, unused = gd.DistEmbedding(4, 1), gd.DistEmbedding(4, 1)
        optimizer = gd.optim.SparseAdam([used, unused], 0.5)
        with torch.no_grad():
            assert not used([0]).requires_grad
        optimizer.step()
        unused([1])
        rows = used([rank])
        if rank == 0:
            rows.sum().backward()
        optimizer.step()
        assert_close(used.weight[:].flatten(), torch.tensor([-0.5, 0, 0, 0]))
        assert unused.weight.count_nonzero() == 0

    on_ranks(2, job)


@pytest.mark.parametrize("rule", RULES)
def test_training_resumes_on_another_partitioning(on_ranks, cut, rule, tmp_path):
    cuts = [cut("plain", 2), cut("plain", 4, "random"), cut("plain", 1)]

    def job(number):
        training = Training(cuts[number], rule, lr=9 if number else 0.1)
        if number:
            training.optimizer.load(tmp_path)
        weights = training.train(range(3 * number, 3 * number + 3))
        training.optimizer.save(tmp_path)
        return weights

    for number, size in enumerate([2, 4, 1]):
        ours = on_ranks(size, lambda _, number=number: job(number))[0]
        assert len(list(tmp_path.iterdir())) == size + 1
    assert_close(ours, alone(rule, enumerate([2, 2, 2, 4, 4, 4, 1, 1, 1])), atol=2e-5, rtol=0)


def filled(value, *arguments, **options):
    return gd.DistEmbedding(
        *arguments, init_func=lambda shape, _: torch.full(shape, value), **options
    )


def test_embeddings_with_no_names_load_only_as_they_were_saved(on_ranks, tmp_path):
    def job(rank):
        gd.optim.SparseAdam([filled(1, 4, 1), filled(2, 4, 1)], 0.1).save(tmp_path)
        first, second = filled(0, 4, 1), filled(0, 4, 1)
        for loader in (second, gd.optim.SparseAdam([second], 0.1)):
            with pytest.raises(ValueError, match="one with no name is known only by its place"):
                loader.load(tmp_path)
        optimizer, named = gd.optim.SparseAdam([first, second], 0.1), filled(0, 4, 1, "embedding1")
        optimizer.load(tmp_path)
        optimizer.save(tmp_path)
        named.load(tmp_path)
        assert [each.weight[0].item() for each in (first, second, named)] == [1, 2, 2]

    on_ranks(2, job)


def test_a_save_drops_nothing_from_the_folder(on_ranks, tmp_path):
    def job(rank):
        user, item = filled(1, 4, 1, "user"), filled(2, 4, 1, "item")
        adam = gd.optim.SparseAdam([user], 0.1)
        cases = [
            (user, item, "the embedding 'user'"),
            (user, filled(3, 5, 1, "user"), r"the embedding 'user' of \[4, 1\]"),
            (filled(1, 4, 1), filled(2, 4, 1), "the embedding 'embedding0'"),
            (adam, user, "the state of SparseAdam"),
            (adam, gd.optim.SparseAdagrad([user], 0.1), "the state of SparseAdam"),
        ]
        for number, (first, second, lost) in enumerate(cases):
            folder = tmp_path / str(number)
            first.save(folder)
            files = set(folder.iterdir())
            with pytest.raises(ValueError, match=f"would remove {lost}.*another folder"):
                second.save(folder)
            assert set(folder.iterdir()) == files
            first.load(folder)
        gd.optim.SparseAdam([item, user], 0.1).save(tmp_path / "0")

    on_ranks(2, job)


def test_only_rows_known_to_be_nodes_load_on_another_partitioning(on_ranks, cut, tmp_path):
    made, other = cut("plain", 2), cut("plain", 2, "random")
    gd.partition_graph(made.graph, "g", 2, tmp_path, balance_ntypes=torch.arange(300) < 101)
    sizes = {"padded": 301, "guessed": 300}

    def job(rank):
        filled(5, 7, 1, "no graph").save(tmp_path / "no graph")
        made.open()
        for name, size in sizes.items():
            embedding = gd.DistEmbedding(size, 1, name)
            embedding.weight[:300] = made.old_nodes[:, None]
            embedding.save(tmp_path / name)

        def loaded(name, size, **options):
            embedding = gd.DistEmbedding(size, 1, name, **options)
            embedding.load(tmp_path / name)
            return embedding.weight[:300].flatten().tolist()

        policy = other.open().get_node_partition_policy()
        for name, size in sizes.items():
            with pytest.raises(ValueError, match="another partitioning with no part_policy"):
                loaded(name, size)
        assert loaded("guessed", 300, part_policy=policy) == other.old_nodes.tolist()
        assert loaded("no graph", 7) == [5] * 7
        gd.DistGraph("g", part_config=tmp_path / "g.json")  # the same ids, with no features
        for name, size in sizes.items():
            assert loaded(name, size) == made.old_nodes.tolist()

    on_ranks(2, job)


def test_each_rank_may_have_a_disk_of_its_own(on_ranks, errors_on_ranks, cut, tmp_path):
    made, other = cut("plain", 2), cut("plain", 2, "random")

    def job(rank):
        training = Training(made, "SparseAdam")
        weights = training.train(range(3))
        training.optimizer.save(tmp_path / str(rank))
        again = Training(made, "SparseAdagrad")
        again.embedding.load(tmp_path / str(rank))
        assert torch.equal(again.weights(), weights)

    on_ranks(2, job)
    errors = errors_on_ranks(
        2, lambda r: Training(other, "SparseAdam").optimizer.load(tmp_path / str(r))
    )
    assert all("copy it to this machine" in error for error in errors)


@pytest.mark.parametrize("own_disks", [False, True])
@pytest.mark.parametrize("file", ["shard", "checkpoint.json"])
@pytest.mark.parametrize("earlier", [True, False])
def test_a_killed_save_leaves_a_whole_checkpoint_or_none(
    on_ranks, errors_on_ranks, cut, tmp_path, earlier, file, own_disks
):
    """Rank 1 is killed as it is about to put a written file in its place."""
    made = cut("plain", 2)

    def folder(rank):
        return tmp_path / str(rank * own_disks)

    def save(rank):
        training, replace = Training(made, "SparseAdam"), Path.replace

        def dying(self, target):
            if target.name.startswith(file):
                os.kill(os.getpid(), signal.SIGKILL)
            return replace(self, target)

        training.train(range(2))
        if earlier:
            training.optimizer.save(folder(rank))
        training.train([2])
        if rank == 1:
            Path.replace = dying
        training.optimizer.save(folder(rank))

    def load(rank):
        training = Training(made, "SparseAdam")
        training.optimizer.load(folder(rank))
        weights = training.train([5])
        training.optimizer.save(folder(rank))
        return weights

    first, second = errors_on_ranks(2, save)
    assert "has lost rank 1" in first
    assert second is None
    if file == "shard" and not earlier:
        assert all("there is no checkpoint" in error for error in errors_on_ranks(2, load))
        return
    steps = [0, 1, 5] if file == "shard" else [0, 1, 2, 5]
    theirs = alone("SparseAdam", [(step, 2) for step in steps])
    assert_close(on_ranks(2, load)[0], theirs, atol=2e-5, rtol=0)
    assert len(list(folder(1).iterdir())) == (2 if own_disks else 3), "the next save tidies up"


def test_a_checkpoint_that_does_not_fit_changes_nothing(on_ranks, cut, tmp_path):
    made = cut("plain", 2)

    def save(rank):
        training = Training(made, "SparseAdam")
        training.train(range(3))
        training.optimizer.save(tmp_path / "good")

    on_ranks(2, save)
    for name in ("short", "newer"):
        shutil.copytree(tmp_path / "good", tmp_path / name)
    (shard,) = (tmp_path / "short").glob("*-1.safetensors")
    shard.write_bytes(shard.read_bytes()[:-9])
    manifest = tmp_path / "newer/checkpoint.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"graphbolt.checkpoint": "2"})
    )

    def load(rank):
        training = Training(made, "SparseAdam")
        for message, (loader, name) in {
            "it is cut short": (training.optimizer, "short"),
            "upgrade graphbolt": (training.optimizer, "newer"),
            "a checkpoint is a folder": (training.optimizer, "good/checkpoint.json"),
            "saved by SparseAdam, not": (gd.optim.SparseAdagrad([training.embedding], 1), "good"),
            r"no embedding 'users', only \['nodes'\]": (gd.DistEmbedding(300, 4, "users"), "good"),
            r"\[300, 4\].*not.*\[300, 5\]": (gd.DistEmbedding(300, 5, "nodes"), "good"),
        }.items():
            with pytest.raises(ValueError, match=message):
                loader.load(tmp_path / name)
        assert torch.equal(training.weights(), START)

    on_ranks(2, load)
