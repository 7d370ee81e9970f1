"""The GPU gives what the CPU gives, element for element."""

import pytest
import torch

import graphbolt as gb


@pytest.mark.parametrize("sampler", ["sample_neighbor", "sample_layer_neighbor"])
@pytest.mark.parametrize("place", ["cuda", "pinned"])
@pytest.mark.parametrize("prob_name", [None, "weight"])
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanouts", [[10, 10, 10], [-1], [0], [300]], ids=str)
def test_sampling_and_compaction(
    gpu, skewed, contents, fanouts, replace, prob_name, place, sampler
):
    def batches(graph, device):
        pipe = gb.ItemSampler(gb.ItemSet(3000), 1024, shuffle=True, seed=5).copy_to(device)
        return list(getattr(pipe, sampler)(graph, fanouts, replace, prob_name))

    on_gpu = batches(skewed.to(place), gpu)
    assert on_gpu[0].input_nodes.is_cuda
    assert contents(on_gpu) == contents(batches(skewed, "cpu"))


@pytest.mark.parametrize("place", ["cuda", "pinned"])
@pytest.mark.parametrize("fanout", [3, [2, -1, 0, 4]], ids=str)
def test_typed_links(gpu, shop, contents, place, fanout):
    def batches(graph, device):
        pairs = torch.arange(40).view(20, 2) % 20
        items = gb.HeteroItemSet({"user:buys:item": gb.ItemSet(pairs)})
        pipe = gb.ItemSampler(items, 8, seed=5).copy_to(device).sample_uniform_negative(graph, 2)
        pipe = pipe.sample_neighbor(graph, [fanout] * 2, edge_attributes=["pair"])
        return list(pipe.exclude_seed_edges(True, {"user:buys:item": "item:sold_to:user"}))

    assert contents(batches(shop.to(place), gpu)) == contents(batches(shop, "cpu"))


def test_pinning_in_place(gpu):
    table, index = torch.rand(100_000, 8), torch.tensor([99_999, 0])
    feature = gb.TorchBasedFeature(table).pin_memory_()
    assert table.is_pinned()
    assert feature.read().data_ptr() == table.data_ptr()
    assert torch.equal(feature.read(index.to(gpu)).cpu(), table[index])


@pytest.mark.parametrize("threads", [0, 1, 100, 6144])
@pytest.mark.parametrize("row_bytes", [0, 1, 6, 12, 400])
def test_gathering_from_pinned_memory(gpu, row_bytes, threads):
    table = torch.randint(256, (1000, row_bytes), dtype=torch.uint8).pin_memory()
    index = torch.randint(1000, (3000,))
    torch.ops.graphbolt.set_max_uva_threads(threads)
    rows = gb.index_select(table, index.to(gpu))
    torch.ops.graphbolt.set_max_uva_threads(0)
    assert rows.is_cuda
    assert torch.equal(rows.cpu(), table[index])


def test_kernels_run_on_the_current_stream(gpu):
    table, index = torch.arange(100, device=gpu), torch.zeros(50, dtype=torch.int64, device=gpu)
    gb.index_select(table, index.fill_(0))  # loading a kernel waits for every stream
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        rows = gb.index_select(table, index.fill_(7))
        assert rows.tolist() == [7] * 50


@pytest.mark.parametrize("workers", [0, 2])
def test_overlapped_fetching(gpu, skewed, contents, workers):
    store = gb.BasicFeatureStore({("node", None, "x"): gb.TorchBasedFeature(torch.rand(9000, 8))})

    def pipeline(device, features):
        pipe = gb.ItemSampler(gb.ItemSet(2000), 128, seed=5).sample_neighbor(skewed, [4, 4])
        return pipe.copy_to(device).fetch_feature(features, ["x"])

    overlapped = gb.DataLoader(pipeline(gpu, store.to("pinned")), workers)
    assert contents(list(overlapped)) == contents(list(pipeline("cpu", store)))


def test_a_graph_that_the_gpu_cannot_read(gpu, skewed):
    with pytest.raises(ValueError, match="pin the host's tensor"):
        skewed.sample_neighbors(torch.tensor([0], device=gpu), 1)
