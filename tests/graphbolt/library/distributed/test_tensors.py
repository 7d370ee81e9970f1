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


def test_a_write_is_exact_and_of_whole_rows(on_ranks):
    def job(rank):
        tensor = gd.DistTensor((4, 3), torch.float64)
        with pytest.raises(TypeError, match=r"not a tuple.*tensor\[ids\]\[:, 1\]"):
            tensor[(2, 1) if rank else []] = 5.0
        with pytest.raises(TypeError, match="not a tuple"):
            tensor[3, 1]
        tensor[[0]] = 0.1
        assert tensor[:][:, 1].tolist() == [0.1, 0, 0, 0]

    on_ranks(2, job)


def test_what_is_made_in_inference_mode_works_outside_it(on_ranks, cut):
    made = cut("typed", 2)

    def job(rank):
        with torch.inference_mode():
            graph = made.open()
            gd.sample_neighbors(graph, {"user": [1]}, 2, prob="weight")
            embedding = gd.DistEmbedding(4, 1, init_func=lambda shape, _: torch.ones(shape))
            optimizer = gd.optim.SparseAdagrad([embedding], 0.5)
        for etype in graph.etypes:
            graph.edges[etype].data["weight"][:] = 0
        hop = gd.sample_neighbors(graph, {"user": torch.arange(60)}, 2, prob="weight")
        assert not any(map(len, hop.original_edge_ids.values()))
        embedding.weight[0] = 7
        embedding([1]).sum().backward()
        optimizer.step()
        assert embedding.weight[:].flatten().tolist() == [7, 0.5, 1, 1]

    on_ranks(2, job)


def test_a_mask_knows_its_graph_and_type(on_ranks, cut):
    typed, plain, other = cut("typed", 2), cut("plain", 2), cut("plain", 2, "random")

    def job(rank):
        first, second, last = typed.open(), plain.open(), other.open()
        items, nodes = first.nodes["item"].data["train_mask"], second.ndata["train_mask"]
        assert len(gd.node_split(items, first.get_partition_book())) == 15
        assert len(gd.node_split(items)) == 15
        own = gd.node_split(nodes, force_even=False)
        assert (second.get_partition_book().nid2partid(own) == gd.get_rank()).all()
        for message, arguments in {
            "a mask of nodes of type 'item', not of nodes of type 'user'": (items, None, "user"),
            "of another graph than partition_book": (nodes, last.get_partition_book()),
            "only 0 and 1, not ids": (torch.arange(300).numpy(),),
            "a mask holds only 0 and 1": (second.ndata["age"],),
        }.items():
            with pytest.raises(ValueError, match=message):
                gd.node_split(*arguments)
        assert (first.get_ntype_id("item"), first.get_etype_id("follows")) == (1, 2)
        assert (second.get_ntype_id(None), second.get_etype_id("_E")) == (0, 0)
        return gd.get_rank()

    assert on_ranks(2, job) == [0, 1]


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
