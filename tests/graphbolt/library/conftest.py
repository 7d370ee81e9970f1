import pytest
import torch
from hypothesis import settings

import graphbolt as gb

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", choices=["cpu", "cuda"], default="cpu")


@pytest.fixture(scope="session")
def device(pytestconfig):
    return torch.device(pytestconfig.getoption("device"))


@pytest.fixture(scope="session")
def gpu(device):
    if device.type != "cuda":
        pytest.skip("needs a GPU, and --device cuda")
    return device


@pytest.fixture(scope="session", params=[torch.int32, torch.int64], ids=["int32", "int64"])
def ids(request, device):
    """Makes a tensor of ids on the device under test."""
    return lambda values: torch.tensor(values, dtype=request.param, device=device)


@pytest.fixture(scope="session")
def skewed():
    """A graph on the CPU whose degrees run from 0 to thousands, with weights."""
    generator = torch.Generator().manual_seed(0)
    src, dst, weights = torch.rand(3, 100_000, generator=generator)
    attributes = {"weight": (weights - 0.2).relu()}
    return gb.graph_from_edges(
        (src * 9000).long(), (dst**4 * 9000).long(), 9000, edge_attributes=attributes
    )


@pytest.fixture(scope="session")
def shop():
    """Users who buy and view items, and follow each other. Each edge's `pair` is its two ends."""
    generator = torch.Generator().manual_seed(0)
    counts, src, dst = {"user": 30, "item": 20, "unused": 2}, {}, {}
    for name in ("user:buys:item", "user:follows:user", "item:sold_to:user", "user:views:item"):
        source, _, destination = name.split(":")
        src[name] = torch.randint(counts[source], (150,), generator=generator)
        dst[name] = torch.randint(counts[destination], (150,), generator=generator)
    attributes = {
        "pair": {name: torch.stack([src[name], dst[name]], dim=1) for name in src},
        "odd": {name: src[name] % 2 == 1 for name in src},
    }
    return gb.graph_from_edges(src, dst, counts, edge_attributes=attributes)


@pytest.fixture(scope="session")
def pairs_of():
    """The edges of a hop of a pipeline, as rows of two of the graph's own ids."""

    def pairs(hop, edge_type=None):
        csc, rows, columns = (
            hop.sampled_csc,
            hop.original_row_node_ids,
            hop.original_column_node_ids,
        )
        if edge_type:
            source, _, destination = edge_type.split(":")
            csc, rows, columns = csc[edge_type], rows[source], columns[destination]
        destinations = columns.repeat_interleave(csc.indptr.diff())
        return torch.stack([rows[csc.indices], destinations], dim=1).tolist()

    return pairs


@pytest.fixture(scope="session")
def contents():
    """Turns a batch, or any part of one, into plain values that can be compared."""

    def plain(value):
        if isinstance(value, list):
            return [plain(each) for each in value]
        if isinstance(value, dict):
            return {name: plain(each) for name, each in value.items()}
        if isinstance(value, torch.Tensor):
            return value.tolist()
        return plain(vars(value)) if hasattr(value, "__dict__") else value

    return plain


@pytest.fixture(autouse=True)
def seeded_and_on_one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    gb.seed(0)
