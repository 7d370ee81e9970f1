"""Items with types, and the shares of ranks."""

import dgl.graphbolt
import pytest
import torch
import torch.distributed
from torch.testing._internal.distributed.fake_pg import FakeStore

import graphbolt

LIBRARIES = (graphbolt, dgl.graphbolt)
COLUMNS = {
    "user": (torch.arange(10, 17), torch.arange(7) % 3),
    "item": (torch.arange(20, 26), torch.arange(6) % 2),
}


def typed_items(gb):
    names = ("seeds", "labels")
    return gb.ItemSetDict({name: gb.ItemSet(each, names=names) for name, each in COLUMNS.items()})


@pytest.mark.parametrize("index", [0, 6, 7, -1, slice(2, 5), slice(5, 9), slice(8, None)])
def test_indexing_typed_items(assert_same, index):
    assert_same(*(typed_items(gb)[index] for gb in LIBRARIES))


def test_iterating_typed_items(assert_same):
    ours, theirs = map(typed_items, LIBRARIES)
    assert (len(ours), ours.names) == (len(theirs), theirs.names)
    assert_same(list(ours), list(theirs))


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("batch_size", [1, 4, 7, 13])
def test_typed_batches(assert_same, batch_size, drop_last):
    epochs = [gb.ItemSampler(typed_items(gb), batch_size, drop_last=drop_last) for gb in LIBRARIES]
    for batches in zip(*epochs, strict=True):
        assert_same(*batches, "seeds", "labels")


def test_shuffling_mixes_the_types(alike):
    def users_in_first_batch(gb):
        pipe = gb.ItemSampler(typed_items(gb), 4, shuffle=True)
        return [len(next(iter(pipe)).seeds.get("user", ())) for _ in range(300)]

    assert alike(*map(users_in_first_batch, LIBRARIES))


def shares(num_items, batch_size, num_ranks, **options):
    """For each library, the batches of each rank."""
    found = {gb: [] for gb in LIBRARIES}
    for rank in range(num_ranks):
        torch.distributed.init_process_group(
            "fake", rank=rank, world_size=num_ranks, store=FakeStore()
        )
        try:
            for gb, ranks in found.items():
                items = gb.ItemSet(torch.arange(num_items), names="seeds")
                pipe = gb.DistributedItemSampler(items, batch_size, shuffle=True, **options)
                ranks.append([batch.seeds.tolist() for batch in pipe])
        finally:
            torch.distributed.destroy_process_group()
    return found.values()


def sizes(ranks):
    return [[len(batch) for batch in batches] for batches in ranks]


def items_of(ranks):
    return sorted(item for batches in ranks for batch in batches for item in batch)


# DGL deals out whole batches and graphbolt single items, so ragged shares need not be the same.
RAGGED = [(14, 2, 4), (15, 2, 4), (100, 8, 3), (23, 4, 3), (1000, 128, 4), (10, 4, 4)]


@pytest.mark.parametrize("drop_uneven_inputs", [False, True])
@pytest.mark.parametrize("drop_last", [False, True])
def test_shares_of_whole_batches(drop_last, drop_uneven_inputs):
    ours, theirs = shares(24, 4, 3, drop_last=drop_last, drop_uneven_inputs=drop_uneven_inputs)
    assert sizes(ours) == sizes(theirs)


@pytest.mark.parametrize("case", RAGGED)
def test_each_item_goes_to_one_rank(case):
    ours, theirs = shares(*case)
    assert items_of(ours) == items_of(theirs)
    assert max(map(len, ours)) == max(map(len, theirs))


@pytest.mark.parametrize("case", RAGGED)
def test_even_shares_have_no_fewer_batches(case):
    ours, theirs = shares(*case, drop_uneven_inputs=True)
    assert len(set(map(len, ours))) == len(set(map(len, theirs))) == 1
    assert len(ours[0]) - len(theirs[0]) in (0, 1)


@pytest.mark.parametrize("case", RAGGED)
def test_even_shares_of_full_batches(case):
    ours, theirs = shares(*case, drop_last=True, drop_uneven_inputs=True)
    assert sizes(ours) == sizes(theirs)
