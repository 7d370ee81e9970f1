"""Edge lists as people save them."""

import gzip
import io
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphbolt as gb
from graphbolt._datasets import edge_text

EDGES = [(3, 1), (0, 1200), (3, 2)]


@pytest.fixture
def read(folder, edges_of):
    def pairs(content, format="csv", num=2000):
        (folder.path / "edges").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        graph = {"nodes": [{"num": num}], "edges": [{"format": format, "path": "edges"}]}
        return edges_of(gb.OnDiskDataset(folder.describe(graph=graph), True).load().graph)

    return pairs


def lines(pattern, head="", end="\n", first=0):
    rows = (pattern.format(s=src, d=dst, i=at) for at, (src, dst) in enumerate(EDGES, first))
    return head + "".join(row + end for row in rows)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


READABLE = {
    "no last newline": lines("{s},{d}").rstrip(),
    "CRLF and BOM": lines("{s},{d}", "\ufeff", "\r\n"),
    "CR": lines("{s},{d}", end="\r"),
    "blank lines": lines("{s},{d}", "\n \n", "\r\r\n,\n"),
    "comments": lines("{s},{d} # note\n% more", "# about\n// this\n"),
    "commented edge": lines("{s},{d}\n#7,8"),
    "Latin-1 comment": lines("{s},{d}", "# caf\xe9\n").encode("latin-1"),
    "tabs": lines("{s}\t{d}"),
    "spaces": lines("  {s}   {d} "),
    "semicolons": lines("{s};{d};"),
    "bars": lines("{s}|{d}"),
    "padded": lines("{s} , {d},,"),
    "quotes": lines('"{s}", "{d}"', '"Source","Target"\n'),
    "floats": lines("{s}.0,{d}.00"),
    "savetxt": lines("{s:.18e} {d:.18e}"),
    "header": lines("{s},{d}", "a,b\n"),
    "reversed header": lines("{d},{s}", "DST,SRC\n"),
    "reversed long names": lines("{d},{s}", "target_paper,source_paper\n"),
    "SNAP": lines("{s}\t{d}\t7", "# Nodes: 4\n# FromNodeId\tToNodeId\tWeight\n"),
    "reversed comment": lines("{d},{s}", "# dst,src\n"),
    "comment of long names": lines("{d},{s}", "# to_user,from_user\n"),
    "comment with spaces": lines("{d},{s}", "# Target Id,Source Id\n"),
    "comment of words": lines("{d} {s}", "# Columns: Target Id Source Id\n"),
    "comment with types": lines("{d},{s}", "# dst:int,src:int\n"),
    "earlier comment": lines("{d} {s}", "# dst src\n# 3 edges\n"),
    "prose": lines("{s} {d} 0.5", "# links to pages from a crawl\n# source to target\n"),
    "joined names": lines("{d},{s}", "tonodeid,fromnodeid\n"),
    "reversed before costs": lines("{d},{s},0.5", "to_user,from_user,cost\n"),
    "weights": lines("{s},{d},0.{i}5"),
    "named extras": lines('{s},{d},5,"a, b"', "user,movie,rating,label\n"),
    "missing weights": lines("{s},{d},", "src,dst,weight\n"),
    "triples": lines("{s},7,{d}", "head,relation,tail\n"),
    "decimal commas": lines("{s};{d};0,5"),
    "pandas": lines("{i},{s},{d}", ",src,dst\n", first=40),
    "pandas with tabs": lines("{i}\t{s}\t{d}", "\t0\t1\n"),
    "pandas twice": lines("{i},{i},{s},{d}", ",Unnamed: 0,a,b\n"),
    "R": lines('"{i}" {s} {d}', '"V1" "V2"\n', first=1),
    "R, some rows": lines('"{i}7" {s} {d}', '"from" "to"\n'),
    "gzip": gzip.compress(lines("{s},{d}", "\ufeffsrc,dst\n").encode(), mtime=0),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", READABLE)
def test_text_is_read(read, form):
    assert read(READABLE[form]) == EDGES


def test_row_numbers_without_a_header_get_a_warning_at_every_load(folder, edges_of):
    path = folder.small(edges=[range(3), [4, 4, 2], [1, 3, 0]])
    for _ in range(2):
        with pytest.warns(UserWarning, match="taken for row numbers"):
            assert edges_of(gb.OnDiskDataset(path, True).load().graph) == [(4, 1), (4, 3), (2, 0)]


def read_typed(folder, text):
    (folder.path / "e.csv").write_text(text)
    nodes = [{"type": "user", "num": 2}, {"type": "item", "num": 2}]
    edges = [{"type": "user:rates:item", "format": "csv", "path": "e.csv"}]
    return gb.OnDiskDataset(folder.describe(graph={"nodes": nodes, "edges": edges})).load().graph


@pytest.mark.parametrize("mark", ["", "# "])
@pytest.mark.parametrize(
    "text",
    [
        "item_id,from,to,user_id\n1,1,0,0",
        "item,user\n1,0",
        "itemid,userid\n1,0",
        "Items Users\n1 0",
        "item_key,user_key\n1,0",
        "user,product\n0,1",
    ],
)
def test_columns_may_be_named_after_node_types(folder, mark, text):
    graph = read_typed(folder, mark + text)
    assert (graph.csc_indptr.tolist(), graph.indices.tolist()) == ([0, 0, 1, 1, 1], [2])


@pytest.mark.parametrize("header", ["item,customer", "# product,user", "# item to user"])
def test_a_header_that_may_reverse_the_types_is_refused(folder, header):
    with pytest.raises(ValueError, match=r"e\.csv:1: .* may put the destination first; name the"):
        read_typed(folder, header + "\n1,0")


@pytest.mark.parametrize("content", ["", "src,dst\n", "# nothing\n"])
def test_no_edges_get_a_warning(read, content):
    with pytest.warns(UserWarning, match="has no edges"):
        assert read(content) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,1\n\n2,2000\n", ":3: 2000 is not among the 2000 nodes"),
        ("0,1\n-1,2\n", ":2: -1 is not among"),
        ("0,1\n4294967297,2\n", ":2: 4294967297 is not among"),
        ("0,1\n1.5,2\n", ":2: 1.5 is not a whole number"),
        ("0;1\n1.000;2\n", ":2: 1.000 may have a thousands separator"),
        ("0,1\n1.2E+03,2\n", r":2: 1.2E\+03 may have been rounded"),
        ("0,1\n1,200,2\n", ":2: '1,200,2' does not have 2 columns"),
        ("0,1\n2", ":2: '2' does not have 2 columns"),
        ("0,1\n2,\n", ":2: an id is missing"),
        ("nan,nan\n0,1\n", ":1: 'nan' is not a node's id"),
        ("1O,2\n0,1\n", ":1: '1O' is not a node's id"),
        ("#N/A,2\n0,1\n", ":1: '#N/A' is not a node's id"),
        ("0,1\n#DIV/0!,2\n", ":2: '#DIV/0!' is not a node's id"),
        ("ann,bob\nbob,cy\n", ":2: 'bob' is not a node's id; number the nodes"),
        ("My edges,\n0,1\n", ":1: 'My edges,' is no edge or header"),
        ("My edges\n0,1\n", ":2: '0,1' does not have 2 columns"),
        ("0-1\n", ":1: '0-1' is not two ids"),
        ("5,1,2\n3,1,4\n", ":1: more than two of its columns could be ids; name the columns"),
        ("id,friend,age\n5,1,2\n3,1,4\n", ":1: more than two of its columns"),
        ("src,dst\n5,1,2\n3,1,4\n", ":2: '5,1,2' does not have 2 columns"),
        ("src,dst\n1,2,5\n2,3,7\n", ":2: '1,2,5' does not have 2 columns"),
        ("0,1,1.0\n1,2,1.0\n2,0,1.0\n", ":1: more than two of its columns"),
        ("0 1 5\n1 2 7\n2 0 3\n", ":1: more than two of its columns"),
        ("a,b,cost\n0,1,5\n1,2,7\n2,0,3\n", ":1: more than two of its columns"),
        ("# a,b,cost\n0,1,5\n1,2,7\n2,0,3\n", ":2: more than two of its columns"),
        ("0,2,4\n1,3,5\n", ":1: more than two .* transpose an edge_index"),
        (",src,weight\n0,3,0.5\n", ":1: it does not say which two columns are ids"),
        ("# dst src\n1 3 0.5\n", ":1: '# dst src' may put the destination first"),
        ("# dst src (sorted by time)\n1 3\n", ":1: .* may put the destination first"),
        ("# dst src\n# src dst\n1 3\n", ":2: an earlier comment names the columns otherwise"),
        ("%%MatrixMarket matrix\n%\n6 6 1\n3 1 0.5\n", ":1: this is a MatrixMarket file"),
        ("0,1\n1e+03,2\n", r":2: .*options\(scipen=999\)"),
        pytest.param(
            "".join(f"{at},1,2\n" for at in range(40_000)) + "0,1,2\n",
            ":40001: the first column stops counting",
            id="not row numbers after all",
        ),
        ("tag,src,dst\na,0,1\n#b,1,2\n", ":3: it could be a comment or an edge"),
        ('src,dst,text\n0,1,"a\n2,3,b"\n', ":2: its quotes do not enclose whole fields"),
        ("0,1\n".encode("utf-16"), ":1: this is not UTF-8 text"),
        (gzip.compress(b"0,1\n" * 99, mtime=0)[:-9], " is damaged or cut short"),
        pytest.param("0,1\n" + "1 " * 300_000, ":2: the line is over", id="long line"),
        pytest.param("1," * 2000, ":1: it has over 1000 columns.*transpose", id="wide line"),
        pytest.param("0,1\r\n" * 100_000 + "x,1", ":100001: 'x' is not", id="a later block"),
    ],
)
def test_text_is_refused_by_line_and_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"graph\.edges\[0\]: .*/edges{message}"):
        read(content)


def test_a_file_of_many_blocks_keeps_every_edge_in_order(read):
    edges = [(at % 1999, at % 1013) for at in range(70_000)]
    rows = [f"{src},{dst}\n" for src, dst in edges]
    rows[40_000] += " ,\n"
    assert read("# a long preface\n" * 20_000 + "src,dst\n" + "".join(rows)) == edges


FIELDS = [
    "1",
    "02",
    "3.0",
    "1.5",
    "1.000",
    "1e1",
    "-1",
    "+4",
    '"5"',
    " 6",
    "",
    "x",
    "#",
    '"',
    "inf",
]


@given(
    st.lists(st.lists(st.sampled_from(FIELDS + ["7"] * 40), min_size=2, max_size=3), max_size=3),
    st.sampled_from(",;\t "),
)
def test_the_fast_reader_agrees_with_the_exact_one(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "edges.csv"
    path.write_text("\n".join(map(separator.join, [["0", "1"], *rows])))

    def outcome():
        try:
            return [each.tolist() for each in edge_text.read(path, [20, 20], [None, None])]
        except ValueError as error:
            return str(error)

    with warnings.catch_warnings(), pytest.MonkeyPatch.context() as patch:
        warnings.simplefilter("error")
        fast = outcome()
        patch.setattr(edge_text, "_all_at_once", lambda *_: None)
        assert fast == outcome()


@pytest.mark.parametrize("dtype", ["int64", "uint16", ">i4", "float32"])
@pytest.mark.parametrize("turn", [np.array, np.transpose, np.asfortranarray])
def test_an_array_is_read_either_way_round(read, dtype, turn):
    assert read(npy(turn(np.array(EDGES, dtype))), "numpy") == EDGES


def test_two_edges_in_an_array_are_rows_of_sources_and_destinations(read):
    assert read(npy([[0, 1], [2, 3]]), "numpy") == [(0, 2), (1, 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.zeros((3, 3), int)), r"must have ids in the shape \(2, N\) or \(N, 2\)"),
        (npy([[0, 1, 2], [1, 2**32, 2]]), "edge 1: 4294967296 is not among the 5000 nodes"),
        (npy([[0, 1, np.nan], [1, 2, 2]]), "edge 2: nan is not a whole number"),
        (npy(np.zeros((2, 3), "float16")), "float16, which rounds large ids"),
        (npy(np.array([[0, 1], [None, 2]])), "not an array of numbers"),
        (npy(np.zeros((2, 9), int))[:-1], "cut short"),
        (b"0,1\n", "not from numpy.save"),
    ],
    ids=["shape", "range", "nan", "rounded", "objects", "cut", "text"],
)
def test_an_array_is_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, "numpy", num=5000)
