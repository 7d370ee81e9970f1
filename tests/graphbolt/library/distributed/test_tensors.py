"""Features, DistTensors and the splitting of masks."""

import pytest
import torch

import graphbolt.distributed as gd

SIZES = pytest.mark.parametrize("size", [2, 4])


@SIZES
def test_feature_reads_equal_those_of_one_process(on_ranks, cut, size):
    plain, typed = cut("plain", size), cut("typed", size)

    def job(rank):
        torch.manual_seed(rank)
        for made in (plain, typed):
            graph = made.open()
            for domain, of_type, name in made.store:
                old = made.old_nodes if domain == "node" else made.old_edges
                old = old[of_type] if of_type else old
                tensor = (graph.nodes if domain == "node" else graph.edges)[of_type].data[name]
                whole = made.store.read(domain, of_type, name, old)
                assert (tensor.shape, tensor.dtype) == (whole.shape, whole.dtype)
                ids = torch.randint(len(old), (0 if rank == 1 else 500,))
                for index in (ids, ids.int().view(-1, 10), ids.tolist(), 1, slice(1, None, 3)):
                    assert torch.equal(tensor[index], whole[index])
                assert torch.equal(graph.feature.read(domain, of_type, name), whole)
        assert torch.equal(plain.open().ndata["age"][:], plain.old_nodes.short())

    on_ranks(size, job)


def test_a_distinct_id_is_sent_once_and_a_ranks_own_never(on_ranks, cut, sent):
    made = cut("plain", 2)

    def job(rank):
        graph = made.open()
        theirs, own = (graph.get_partition_book().partid2nids(each) for each in (1 - rank, rank))
        totals = []
        for ids in (own[:0], own, theirs[:10], theirs[:10].repeat(50)):
            sent.clear()
            graph.ndata["feat"][ids]
            totals.append(sum(sent))
        return [total - totals[0] for total in totals]

    an_id_and_a_row = 4 + 5 * 4
    assert on_ranks(2, job) == [[0, 0, 10 * an_id_and_a_row, 10 * an_id_and_a_row]] * 2


@SIZES
def test_writes_are_seen_by_all_ranks(on_ranks, size):
    def job(rank):
        tensor, whole = gd.DistTensor((3, 2), torch.float32), torch.zeros(3, 2)
        assert len(tensor.local_partition) == len(range(rank, 3, size))
        tensor[[0, 0]] = torch.tensor([[-1, -1], [rank, 7]])
        whole[0] = torch.tensor([size - 1, 7])
        tensor[[2] if rank == 0 else []] = 5 if rank == 0 else torch.tensor([])
        whole[2] = 5
        assert torch.equal(tensor[:], whole)
        assert tensor.count_nonzero() == 4

    on_ranks(size, job)


def test_a_written_feature_never_reaches_the_file(on_ranks, cut):
    made = cut("plain", 2)

    def job(rank):
        feat = made.open().ndata["feat"]
        feat[:] = 0
        assert feat.count_nonzero() == 0
        assert made.open().ndata["feat"].count_nonzero() == 1500

    on_ranks(2, job)


def test_new_tensors_lie_with_the_graph(on_ranks, cut):
    made = cut("typed", 2)

    def job(rank):
        graph = made.open()
        torch.manual_seed(0)
        tensor = gd.DistTensor((90, 4), torch.float32, "h", torch_rand, persistent=True)
        assert tensor.part_policy.policy_str == "node~item"
        assert gd.DistTensor((400,), torch.int8).part_policy.type_name == ("user", "buys", "item")
        assert len(tensor[:].unique(dim=0)) == 90, "ranks that are seeded alike drew the same rows"
        assert torch.equal(gd.DistTensor((90, 4), torch.float32, "h")[:], tensor[:])

        data = graph.nodes["item"].data
        data["h"] = tensor
        assert graph.feature["node", "item", "h"] is tensor
        del data["feat"]
        assert list(data) == ["train_mask", "h"]
        with pytest.raises(ValueError, match="do not lie with the nodes of type 'user'"):
            graph.nodes["user"].data["h"] = tensor
        with pytest.raises(ValueError, match="belongs to the persistent"):
            gd.DistTensor((90, 5), torch.float32, "h")
        with pytest.raises(ValueError, match="is for 60 rows, not 90"):
            gd.DistTensor((90,), torch.int8, part_policy=graph.get_node_partition_policy("user"))
        with pytest.raises(ValueError, match=r"init_func gave the shape \[1\]"):
            gd.DistTensor((90,), torch.int8, init_func=lambda shape, dtype: torch.zeros(1))

    def torch_rand(shape, dtype):
        return torch.rand(shape, dtype=dtype)

    on_ranks(2, job)


@SIZES
def test_splits_cover_the_mask_once(on_ranks, cut, size):
    made = cut("typed", size)
    mask = torch.arange(400) < 131

    def job(rank):
        graph = made.open()
        book, train = graph.get_partition_book(), graph.nodes["item"].data["train_mask"]
        nodes = gd.node_split(train, book, "item")
        assert torch.equal(nodes, gd.node_split(train[:].numpy(), ntype="item"))
        own = gd.edge_split(mask, book, "buys", force_even=False)
        assert (book.eid2partid(own, "buys") == rank).all()
        own_nodes = gd.node_split(train, book, "item", force_even=False)
        assert (book.nid2partid(own_nodes, "item") == rank).all()
        with pytest.raises(ValueError, match="a mask with an entry for each of the 90 nodes"):
            gd.node_split(nodes, book, "item")
        return nodes, own_nodes, gd.edge_split(mask, book, "buys"), own

    nodes, own_nodes, edges, own = zip(*on_ranks(size, job), strict=True)
    for shares in (nodes, own_nodes):
        assert sorted(made.old_nodes["item"][torch.cat(shares)].tolist()) == list(range(0, 90, 3))
    assert torch.cat(edges).tolist() == torch.cat(own).tolist() == list(range(131))
    for shares in (nodes, edges):
        assert max(map(len, shares)) - min(map(len, shares)) <= 1
