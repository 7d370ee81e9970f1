"""Every fault ends every rank, with an error that says what happened."""

import os
import shutil
import signal

import pytest
import torch

import graphbolt as gb
import graphbolt.distributed as gd


def loader_of(graph):
    pipe = gb.DistributedItemSampler(gb.ItemSet(300), 10).sample_neighbor(graph, [2])
    return gb.DataLoader(pipe.fetch_feature(graph.feature, ["feat"]))


@pytest.mark.parametrize(
    ("fault", "size"),
    [
        ("killed", 4),
        ("raises", 2),
        ("stopped", 2),
        pytest.param("stopped", 4, marks=pytest.mark.slow),
    ],
)
def test_a_rank_is_lost_in_an_epoch(errors_on_ranks, cut, size, fault):
    made = cut("plain", size)

    def job(rank):
        loader = loader_of(made.open())
        if fault == "stopped":
            gd.initialize(timeout=2)
        for number, _ in enumerate(loader):
            if (rank, number) == (1, 3):
                assert fault != "raises", "a bug in the program"
                os.kill(os.getpid(), signal.SIGKILL if fault == "killed" else signal.SIGSTOP)

    errors = errors_on_ranks(size, job, stopped=1 if fault == "stopped" else None)
    assert (errors.pop(1) is None) == (fault != "raises")
    assert all(error.startswith("RuntimeError") and "has lost rank" in error for error in errors)
    # A rank that has ended for want of rank 1 is lost to the others too.
    assert any("samples 'g'" in error and "has lost rank 1" in error for error in errors)
    assert ("within 2 seconds" in errors[0]) == (fault == "stopped")


@pytest.mark.parametrize("bad", [300, -1, 2**40])
def test_a_bad_id_on_one_rank_is_raised_on_all_which_can_go_on(on_ranks, cut, bad):
    made = cut("plain", 4)

    def job(rank):
        graph, embedding = made.open(), gd.DistEmbedding(300, 2)
        ids = torch.tensor([0, bad if rank == 2 else 1])
        pipe = gb.ItemSampler(gb.ItemSet(ids), 2).sample_neighbor(graph, [1])
        links = gb.ItemSampler(gb.ItemSet(ids[None]), 2).sample_neighbor(graph, [1])
        where = "" if rank == 2 else "on rank 2: "
        for call in (
            lambda: gd.sample_neighbors(graph, ids, 1),
            lambda: graph.ndata["feat"][ids],
            lambda: graph.ndata["feat"].update(0, ids),
            lambda: graph.in_degrees(ids),
            lambda: embedding(ids),
            lambda: list(pipe),
        ):
            with pytest.raises(IndexError, match=f"^{where}the id {bad} is out of range: .* 300 "):
                call()
        with pytest.raises(IndexError, match=f"^{where}(the )?id {bad} is"):
            list(links)
        assert torch.equal(
            graph.ndata["feat"][:], made.store.read("node", None, "feat", made.old_nodes)
        )

    on_ranks(4, job)


def test_other_mistakes_of_one_rank(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        graph = made.open()
        with pytest.raises(TypeError, match="must be int32 or int64"):
            graph.ndata["feat"][[0.5] if rank else [0]]
        with pytest.raises(TypeError, match="must be int32 or int64"):
            gd.in_subgraph(graph, [0.5] if rank else [0])
        with pytest.raises(ValueError, match="must have one dimension"):
            gd.in_subgraph(graph, [[0]] if rank else [0])
        with pytest.raises(ValueError, match=r"the shape \[1, 6\], but those rows have \[1, 5\]"):
            graph.ndata["feat"][[0]] = torch.zeros(1, 5 + rank)
        graph.edata["weight"][[0]] = -1  # which only the rank that holds it can notice
        with pytest.raises(ValueError, match="weight"):
            gd.sample_neighbors(graph, torch.arange(300 * rank), 1, prob="weight")

    on_ranks(2, job)


def test_ranks_that_make_different_calls(on_ranks, cut):
    made = cut("plain", 4)

    def job(rank):
        graph, odd = made.open(), rank == 3
        twins = [gd.DistTensor((300,), torch.float32) for _ in range(2)]
        for message, call in {
            "reads tensor 0; rank 3 reads tensor 1": lambda: twins[odd][[0]],
            "'feat'.*rank 3 reads the feature 'age'": lambda: graph.ndata["age" if odd else "feat"][
                0
            ],
            r"\(1,\).*rank 3 .*\(2,\)": lambda: gd.sample_neighbors(graph, [0], 1 + odd),
            "rank 3 waits at a barrier": graph.barrier if odd else twins[0].read,
            r"\[5\].*rank 3 makes .*\[6\]": lambda: gd.DistTensor((5 + odd,), torch.int8),
        }.items():
            with pytest.raises(RuntimeError, match=f"the same calls .* but rank 0 .*{message}"):
                call()

    on_ranks(4, job)


@pytest.mark.parametrize("kind", ["pipeline", "DistDataLoader"])
def test_one_rank_breaks_out_of_an_epoch(errors_on_ranks, cut, kind):
    made = cut("plain", 2)

    def job(rank):
        graph = made.open()
        loader = loader_of(graph)
        if kind == "DistDataLoader":
            loader = gd.DistDataLoader(
                range(150), 10, collate_fn=lambda i: gd.in_subgraph(graph, i)
            )
        for _ in range(2):
            for number, _ in enumerate(loader):
                if (rank, number) == (1, 3):
                    break

    for error in errors_on_ranks(2, job):
        assert "rank 0 samples 'g'" in error
        assert "rank 1 starts an epoch of 15 batches" in error


def test_a_rank_needs_only_the_json_and_its_own_part(on_ranks, errors_on_ranks, cut, tmp_path):
    made, other = cut("plain", 2), cut("plain", 2, "random")

    def give(rank, config, part):
        shutil.rmtree(tmp_path / str(rank), ignore_errors=True)
        (tmp_path / str(rank)).mkdir()
        shutil.copy(config, tmp_path / f"{rank}/g.json")
        shutil.copy(part, tmp_path / str(rank) / part.name.replace("part0", f"part{rank}"))

    def job(rank):
        graph = gd.DistGraph("g", part_config=tmp_path / f"{rank}/g.json")
        return len(gd.in_subgraph(graph, torch.arange(300)).original_edge_ids)

    def all_say(message):
        return all(message in error for error in errors_on_ranks(2, job))

    for rank in (0, 1):
        give(rank, made.config, made.part(rank))
    assert on_ranks(2, job) == [3000, 3000]

    give(1, made.config, other.part(1))
    assert all_say(f"1/{other.part(1).name}: it is not part 1 of the partitioning in")
    give(1, made.config, made.part(0))
    assert all_say("it is not part 1 of")
    give(1, other.config, other.part(1))
    assert all_say("ranks 0 and 1 have different partitionings of 'g'")
    (tmp_path / "1" / other.part(1).name).unlink()
    assert all_say("part 1 is missing")


@pytest.mark.parametrize("size", [1, 3])
def test_the_number_of_ranks_is_not_that_of_parts(errors_on_ranks, cut, size):
    made = cut("plain", 2)
    for error in errors_on_ranks(size, lambda rank: made.open()):
        assert f"has 2 parts, but the number of ranks is {size}" in error


def test_before_initialize():
    with pytest.raises(RuntimeError, match=r"call graphbolt.distributed.initialize\(\) first"):
        gd.DistTensor((1,), torch.int8)
    with pytest.raises(ValueError, match="seconds above 0"):
        gd.initialize(timeout=0)
