"""Memory that is reused, and memory that is pinned."""

import copy
import os
import pickle
from unittest.mock import MagicMock, call

import pytest
import torch

import graphbolt as gb
from graphbolt import _loading

ROWS = 4096


@pytest.fixture
def table():
    return torch.rand(ROWS, 128)  # 2 MiB


def test_rows_reuse_memory_only_once_nothing_reads_it(table):
    feature, ids = gb.TorchBasedFeature(table), torch.randperm(ROWS)
    view = feature.read(ids)[5:]
    address = view.untyped_storage().data_ptr()
    array = feature.read(ids.flip(0)).numpy()
    third = feature.read(ids.roll(1))
    assert torch.equal(view, table[ids[5:]])
    assert (array == table[ids.flip(0)].numpy()).all()
    assert third.data_ptr() != address
    del view
    fewer = feature.read(ids[:3000])
    assert fewer.data_ptr() == address
    assert torch.equal(fewer, table[ids[:3000]])


def test_reused_rows_are_a_tensor_like_any_other(table):
    with torch.no_grad():
        rows = gb.TorchBasedFeature(table).read(torch.arange(ROWS))
    shift = torch.zeros(1, requires_grad=True)
    rows += shift
    rows.sum().backward()
    assert shift.grad == table.numel()
    assert not rows.detach_().requires_grad


def test_a_forked_process_does_not_write_into_its_parents_rows(table):
    feature, ids = gb.TorchBasedFeature(table), torch.arange(ROWS)
    rows = feature.read(ids)
    if (child := os.fork()) == 0:
        rows.zero_()
        os._exit(0)
    os.waitpid(child, 0)
    assert torch.equal(rows, table)


def test_a_feature_with_spare_memory_can_be_copied(table):
    feature, ids = gb.TorchBasedFeature(table), torch.arange(ROWS)
    feature.read(ids)
    for other in (copy.deepcopy(feature), pickle.loads(pickle.dumps(feature))):
        assert torch.equal(other.read(ids), table)


@pytest.fixture
def cuda_runtime(monkeypatch):
    """Stands for CUDA's runtime; test_gpu.py has the real one."""
    runtime = MagicMock()
    runtime.cudaHostRegister.return_value = 0
    monkeypatch.setattr(torch.cuda, "cudart", lambda: runtime)
    monkeypatch.setattr(_loading, "require_cuda", lambda feature: None)
    return runtime


def test_memory_is_pinned_in_place_until_it_is_freed(cuda_runtime):
    table = torch.rand(ROWS, 128)
    address, size = table.data_ptr(), table.nbytes
    feature = gb.TorchBasedFeature(table).pin_memory_()
    assert feature.read().data_ptr() == address
    del feature
    assert cuda_runtime.mock_calls == [call.cudaHostRegister(address, size, 1)]
    del table
    cuda_runtime.cudaHostUnregister.assert_called_once_with(address)


def test_memory_that_cuda_refuses_is_copied(table, cuda_runtime):
    cuda_runtime.cudaHostRegister.side_effect = [1, 0]
    rows = gb.TorchBasedFeature(table).pin_memory_().read()
    assert torch.equal(rows, table)
    address = rows.data_ptr()
    del rows
    cuda_runtime.cudaHostUnregister.assert_called_once_with(address)
    assert address != table.data_ptr()


def test_a_pinned_copy_leaves_the_original(table, cuda_runtime):
    rows = gb.TorchBasedFeature(table).to("pinned").read()
    assert torch.equal(rows, table)
    assert rows.data_ptr() != table.data_ptr()
    cuda_runtime.cudaHostRegister.assert_called_once_with(rows.data_ptr(), table.nbytes, 1)
    del rows  # while the stand-in is there to unpin it
