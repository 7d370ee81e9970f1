"""Batches as each library's arrays, and those arrays as input."""

import gc
import importlib
import sys

import numpy
import pytest
import torch

import graphbolt as gb
from graphbolt import _backends

slow = pytest.mark.slow
BACKENDS = ["numpy", pytest.param("jax", marks=slow), pytest.param("tensorflow", marks=slow)]
# The module and name of each backend's class of arrays, and of a function that makes one.
CLASSES = {"numpy": "numpy ndarray", "jax": "jax Array", "tensorflow": "tensorflow Tensor"}
MAKERS = {"numpy": "numpy array", "jax": "jax.numpy array", "tensorflow": "tensorflow constant"}


def named(text):
    module, name = text.split()
    return getattr(importlib.import_module(module), name)


@pytest.fixture
def use(monkeypatch):
    def choose(name):
        monkeypatch.setenv("GRAPHBOLT_BACKEND", name)
        _backends._converter.cache_clear()

    yield choose
    _backends._converter.cache_clear()


@pytest.fixture(params=BACKENDS)
def backend(request, use):
    use(request.param)
    return request.param


def store_of(rows):
    return gb.BasicFeatureStore({("node", None, "x"): gb.TorchBasedFeature(rows)})


def through_a_pipeline(value):
    (result,) = gb.ItemSampler(gb.ItemSet(1), 1).transform(lambda batch: value)
    return result


def arrays_of(batch):
    hops = [vars(hop.sampled_csc).values() for hop in batch.sampled_subgraphs]
    edges = [each for hop in hops for each in hop]
    return [batch.seeds, batch.labels, batch.input_nodes, batch.node_features["x"], *edges]


@pytest.mark.parametrize("loader", [iter, gb.DataLoader])
def test_batches_hold_the_backends_arrays_and_stages_see_tensors(backend, use, skewed, loader):
    store, seen = store_of(torch.rand(9000, 3)), []

    def batches():
        items = gb.ItemSet((torch.arange(50), torch.arange(50) > 9))
        pipe = gb.ItemSampler(items, 20, seed=1).sample_neighbor(skewed, [2, 2])
        pipe = pipe.fetch_feature(store, ["x"]).transform(lambda each: seen.append(each) or each)
        return [each for batch in loader(pipe) for each in arrays_of(batch)]

    arrays = batches()
    assert all(isinstance(each, named(CLASSES[backend])) for each in arrays)
    assert {type(each) for batch in seen for each in arrays_of(batch)} == {torch.Tensor}
    use("pytorch")
    assert [numpy.asarray(each).tolist() for each in arrays] == [t.tolist() for t in batches()]


def test_batches_from_workers(use):
    use("numpy")
    batches = gb.DataLoader(gb.ItemSampler(gb.ItemSet(4), 2), num_workers=1)
    assert [(type(each.seeds), each.seeds.sum()) for each in batches] == [
        (numpy.ndarray, 1),
        (numpy.ndarray, 5),
    ]


def test_awkward_tensors(backend):
    table = torch.arange(4096.0).view(64, 64)
    tensors = {
        "transposed": table.T,
        "strided": table[::2, 3],
        "expanded": table[0].expand(3, 64),
        "unaligned": table.view(-1)[1:],
        "empty": table[:0],
        "scalar": table[1, 1],
        "half": table[0].half(),
        "bfloat16": table[0].bfloat16(),
        "with gradients": table.clone().requires_grad_() * 2,
    }
    for name, array in through_a_pipeline(tensors).items():
        assert numpy.asarray(array + array).tolist() == (tensors[name] * 2).tolist(), name


def test_an_array_shares_its_features_memory_and_keeps_it(backend):
    table = torch.arange(3 * 512 * 512.0).view(-1, 512)
    pipe = gb.ItemSampler(gb.ItemSet(len(table)), 512).fetch_feature(store_of(table), ["x"])
    addresses, kept = [], []

    def note(batch):
        addresses.append(batch.node_features["x"].data_ptr())
        return batch.node_features["x"]

    for rows in pipe.transform(note):
        kept.append(rows)
    gc.collect(0)
    assert [torch.from_dlpack(each).data_ptr() for each in kept] == addresses
    assert numpy.array_equal(numpy.concatenate(kept), table.numpy())


def test_what_needs_tensors_says_so(backend, skewed):
    (batch,) = gb.ItemSampler(gb.ItemSet(4), 4).sample_neighbor(skewed, [2])
    (hop,) = batch.sampled_subgraphs
    calls = [lambda: batch.to("cpu"), lambda: hop.to("cpu"), lambda: hop.to_pyg(batch.input_nodes)]
    for call in [*calls, lambda: batch.blocks, batch.to_pyg_data]:
        with pytest.raises(TypeError, match=r"needs torch's tensors.*transform"):
            call()


@slow
def test_jax_never_narrows_silently(use):
    import jax

    use("jax")
    assert through_a_pipeline(torch.tensor([2**31 - 1])).dtype == "int32"
    with pytest.raises(OverflowError, match=r"holds 2147483648.*JAX_ENABLE_X64"):
        through_a_pipeline(torch.tensor([0, 2**31]))
    with pytest.warns(UserWarning, match="float64 as float32"):
        through_a_pipeline(torch.ones(1, dtype=torch.float64))
    with jax.enable_x64():
        wide = [torch.tensor([2**40]), torch.tensor([0.1], dtype=torch.float64)]
        assert [each.tolist() for each in through_a_pipeline(wide)] == [[2**40], [0.1]]


def test_pytorch_batches_are_left_as_they_are(use):
    use("PyTorch")
    batch = gb.MiniBatch(torch.ones(1))
    assert through_a_pipeline(batch) is batch


def test_a_backend_that_is_not_installed(use, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    use("jax")
    with pytest.raises(ImportError, match=r"from GRAPHBOLT_BACKEND.*pip install jax"):
        through_a_pipeline(None)


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
@pytest.mark.parametrize("library", BACKENDS)
def test_arrays_are_taken_as_input(library, dtype, use, contents):
    def results(make):
        ids = make(numpy.array([0, 1, 2, 2], dtype))
        graph = gb.graph_from_edges(ids, make(numpy.array([1, 2, 0, 1], dtype)))
        store = store_of(make(numpy.eye(3, dtype="float32")))
        pipe = gb.ItemSampler(gb.ItemSet((ids, ids)), 3).sample_neighbor(graph, [-1])
        direct = [graph.sample_neighbors(ids, -1), graph.in_subgraph(ids), gb.isin(ids, ids[:1])]
        direct += [store.read("node", None, "x", ids), gb.unique_and_compact([ids])[0]]
        return contents([*pipe.fetch_feature(store, ["x"]), *direct, gb.expand_indptr(ids)])

    use("pytorch")
    assert results(named(MAKERS[library])) == results(lambda array: torch.tensor(array.tolist()))


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    "maker",
    [
        "read-only",
        "map",
        pytest.param(MAKERS["jax"], marks=slow),
        pytest.param(MAKERS["tensorflow"], marks=slow),
        pytest.param("tensorflow Variable", marks=slow),
    ],
)
def test_update_leaves_an_immutable_array_alone(maker, whole, tmp_path):
    array = numpy.zeros(4, "float32")
    if maker == "map":
        numpy.save(tmp_path / "x.npy", array)
        array = numpy.load(tmp_path / "x.npy", mmap_mode="r")
    elif maker == "read-only":
        array.flags.writeable = False
    else:
        array = named(maker)(array)
    feature = gb.TorchBasedFeature(torch.ones(4) if whole else array)
    if whole:
        feature.update(array)
    feature.update(torch.tensor([7.0]), torch.tensor([1]))
    assert feature.read().tolist() == [0, 7, 0, 0]
    assert numpy.asarray(array).tolist() == [0] * 4


def test_numpys_awkward_layouts():
    records = numpy.zeros(3, [("flag", "u1"), ("id", "i8")])
    records["id"] = [0, 1, 2]
    for array in (records["id"], numpy.arange(3, dtype=">i4"), numpy.array([2, 1, 0])[::-1]):
        assert gb.index_select(array, array).tolist() == [0, 1, 2]


@slow
@pytest.mark.parametrize("maker", ["numpy array", MAKERS["jax"], MAKERS["tensorflow"]])
def test_bfloat16_as_input(maker):
    rows = gb.TorchBasedFeature(named(maker)(numpy.ones(2, named("ml_dtypes bfloat16")))).read()
    assert (rows.dtype, rows.tolist()) == (torch.bfloat16, [1, 1])
