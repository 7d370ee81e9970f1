import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphbolt as gb
from graphbolt import _loading, _ops

ID_LISTS = st.lists(st.integers(0, 20) | st.integers(0, 2**31 - 1), max_size=50)


def test_compaction_keeps_first_seen_order(ids):
    seeds, others = ids([1, 3, 5, 2, 6]), ids([2, 3, 1, 4, 5, 2, 5, 1, 4, 4, 6])
    unique, (_, compacted) = gb.unique_and_compact([seeds, others])
    assert unique.tolist() == [1, 3, 5, 2, 6, 4]
    assert compacted.tolist() == [3, 1, 0, 5, 2, 3, 2, 0, 5, 5, 4]


@given(st.lists(ID_LISTS, min_size=1, max_size=3))
def test_compaction_agrees_with_a_dict(ids, lists):
    unique, compacted = gb.unique_and_compact([ids(each) for each in lists])
    expected = list(dict.fromkeys(itertools.chain(*lists)))
    assert unique.tolist() == expected
    assert [each.tolist() for each in compacted] == [
        list(map(expected.index, each)) for each in lists
    ]


@pytest.mark.parametrize("num_nodes", [-1, 30_000], ids=["hashed", "direct"])
def test_threaded_compaction_agrees_with_one_thread(contents, num_nodes):
    seeds, others = torch.randint(30_000, (100_000,)).split([1000, 99_000])
    serial = _ops.call("unique_and_compact", seeds.device, seeds, others, num_nodes)
    torch.set_num_threads(8)
    threaded = _ops.call("unique_and_compact", seeds.device, seeds, others, num_nodes)
    assert contents(threaded) == contents(serial)


@given(ID_LISTS, ID_LISTS)
def test_isin_agrees_with_a_list(ids, elements, members):
    found = gb.isin(ids(elements) - 9, (ids(members) - 9).long())
    assert found.tolist() == [each in members for each in elements]


def test_expand_indptr(ids):
    expanded = gb.expand_indptr(ids([0, 2, 2, 5]), dtype=torch.int64)
    assert (expanded.tolist(), expanded.dtype) == ([0, 0, 2, 2, 2], torch.int64)
    assert gb.expand_indptr(ids([0, 2, 3]), node_ids=ids([7, 4])).tolist() == [7, 7, 4]


@given(st.lists(st.integers(0, 5), max_size=20))
def test_expand_indptr_agrees_with_a_loop(ids, degrees):
    expanded = gb.expand_indptr(ids([0, *itertools.accumulate(degrees)]))
    assert expanded.tolist() == [row for row, degree in enumerate(degrees) for _ in range(degree)]


@given(
    dtype=st.sampled_from([torch.bool, torch.bfloat16, torch.float32, torch.int64]),
    row=st.lists(st.integers(0, 5), max_size=2),
    index=st.lists(st.integers(0, 5), max_size=90),
    step=st.integers(1, 2),
)
def test_index_select_agrees_with_indexing(ids, device, dtype, row, index, step):
    tensor = torch.randint(99, (13, *row), device=device).to(dtype)[1::step]
    assert torch.equal(gb.index_select(tensor, ids(index)), tensor[ids(index).long()])


def test_index_select_of_views_that_flip_a_sign(ids, device):
    conjugate = torch.tensor([1 + 2j], device=device).conj()
    assert gb.index_select(conjugate, ids([0])).tolist() == [1 - 2j]
    assert gb.index_select(conjugate.imag, ids([0])).tolist() == [-2]


def test_pinning_leaves_a_feature_on_its_device(monkeypatch):
    monkeypatch.setattr(_loading, "require_cuda", lambda feature: None)
    assert gb.TorchBasedFeature(torch.empty(3, device="meta")).pin_memory_().read().is_meta


def test_index_select_passes_gradients(ids, device):
    table = torch.zeros(3, device=device, requires_grad=True)
    gb.index_select(table, ids([2, 0, 2])).sum().backward()
    assert table.grad.tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda ids: gb.unique_and_compact([ids([1, -4])]), IndexError, "id -4"),
        (lambda ids: gb.unique_and_compact([ids([1]).float()]), TypeError, "int32 or int64"),
        (lambda ids: gb.unique_and_compact(ids([1])), TypeError, "a list"),
        (lambda ids: gb.index_select(ids([1, 2]), ids([0, 2])), IndexError, "id 2 .* 2 rows"),
        (lambda ids: gb.index_select(ids([]), ids([-1])), IndexError, "id -1"),
        (lambda ids: gb.index_select(ids(1), ids([0])), ValueError, "scalar"),
        (
            lambda ids: gb.TorchBasedFeature(ids([1])).update(ids([2]), ids([0]) > 0),
            TypeError,
            "bool",
        ),
        (lambda ids: gb.expand_indptr(ids([])), ValueError, "empty"),
        (lambda ids: gb.expand_indptr(ids([3])), ValueError, "rise from 0"),
        (lambda ids: gb.expand_indptr(ids([1, 2])), ValueError, "row 0"),
        (lambda ids: gb.expand_indptr(ids([0, 2, 1, 2])), ValueError, "row 1"),
        (lambda ids: gb.expand_indptr(ids([0, 2]), output_size=3), ValueError, "ends at 2"),
        (lambda ids: torch.ops.graphbolt.set_max_uva_threads(-1), ValueError, "positive"),
    ],
)
def test_bad_arguments(ids, call, error, message):
    with pytest.raises(error, match=message):
        call(ids)
