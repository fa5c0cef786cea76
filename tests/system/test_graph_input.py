"""The files that pagerank and components read: edge lists as people save them, and matrices."""

import csv
import gzip
import random
from pathlib import Path

import h5py
import networkx
import numpy
import pytest
import scipy.io
import scipy.sparse

from results import read_rows

NUMBERS = [("1", "2"), ("2", "3"), ("4", "2")]
CITIES = [("New York", "Boston"), ("Boston", "Salt Lake City"), ("Reno", "Boston")]
BANNER = "%%MatrixMarket matrix coordinate "


def check_ranks(rows, graph):
    expected = networkx.pagerank(graph, tol=1e-15, max_iter=1000)
    ranks = {node.decode(): float(rank) for node, rank in rows}
    assert ranks == pytest.approx({str(node): rank for node, rank in expected.items()}, abs=1e-8)


def printed(done):
    return [line.split(b"\t") for line in done.stdout.splitlines()]


@pytest.mark.parametrize("edges, top, line, options", [
    (CITIES, "", "{}\t{}", []),
    (CITIES, "src\tdst\n", "{}\t{}", []),
    (CITIES, "Our routes\n\nFrom;To\n", "{} ; {}\n;", []),
    (CITIES, "id,Target,Source\n", "x,{1},{0}", []),
    (CITIES, "node_1,node_2\n", "{},{}", []),
    (CITIES, "User_ID,Friend_ID\n", "{},{}", []),
    (CITIES, "", "{}\tnear\t{}", ["--from", 1, "--to", 3]),
    (CITIES, "src,dst,via\n", "{},{},Reno", []),
    (CITIES, "", "{}|{}", []),
    (CITIES, "src,dst\n", "{}, {}", []),
    (CITIES, '"","from","to"\n', '"7","{}","{}"', []),
    (CITIES, "", '"{}";"{}"', ["--no-header"]),
    (CITIES, "", '"{}" "{}"', ["--no-header", "--sep", " "]),
    (CITIES, "src,dst,kind\nx,y,no\n", "{},{},yes", ["--where", "kind=yes"]),
    (CITIES, "", '{{"target": "{1}", "source": "{0}", "tags": []}}', []),
    (NUMBERS, '"u","v"\n', "{},{}", []),
    (CITIES, "here,there\n", "{1},{0}", ["--from", "there", "--to", "here"]),
    (NUMBERS, "", "{}, {}", []),
    (NUMBERS, "", "{},{},2020-01-01 10:00", []),
    (NUMBERS, "", "{} {} 2020-01-01 10:00", []),
    (NUMBERS, "", "\t{}\t\t{} ", []),
    (NUMBERS, "", "{} {} {{}}", []),
    (NUMBERS, "Edge list\nFromNodeId ToNodeId\n", "{}  {} # why", []),
    (NUMBERS, "", "src,dst\n{},{}", []),
    (NUMBERS, "", "{} -> {}", ["--from", 1, "--to", 3]),
    ([("node1", "node2"), ("node3", "node4")], "", "{} {}", []),
    ([("source", "target"), ("a", "source")], "", "{} {}", []),
    ([("from", "to"), ("a", "b")], "", "{} {}", ["--no-header"]),
    ([("Austin,_TX", "Reno,_NV"), ("Reno,_NV", "Waco,_TX")], "", "{} {}", []),
    ([("0,0", "0,1"), ("0,1", "1,1"), ("1,0", "1,1")], "", "{} {}", []),
    ([("/a;b", "/c"), ("/c", "/a;b")], "", "{} {}", []),
    ([("ann", "Bob Li"), ("Bob Li", "Cy Do")], "", "{},{},x", []),
    ([("a,b", "c,d")], "", "{} {}", ["--sep", " ", "--no-header"]),
    ([("/a,b", "/c"), ("/c", "/d"), ("/d", "/e")], "", "{} {}", []),
])
def test_edge_lists(millrace, edges, top, line, options):
    Path("edges").write_text(top + "".join(line.format(*edge) + "\n" for edge in edges))
    done = millrace("pagerank", "edges", "--quiet", *options)
    check_ranks(printed(done), networkx.DiGraph(edges))
    assert done.stderr == ""


def test_each_file_is_read_in_its_own_way(millrace):
    """Quotes and text begin far into the table, so that its types are scanned for."""
    table = [(str(node), str(-node * 10**9)) for node in range(9000)] + [('a, "b"\nc', "007")]
    Path("in").mkdir()
    with gzip.open("in/a.csv.gz", "wt", newline="") as file:
        csv.writer(file).writerows([("Source", "Target"), *table])
    Path("in/b").write_text("# a comment\n1 x\n2\t007\n")
    Path("in/c").write_text(BANNER + "pattern general\n2 2 1\n2 1\n")
    millrace("pagerank", "in", "-o", "out", ranks=2)
    check_ranks(read_rows("out"), networkx.DiGraph([*table, ("1", "x"), ("2", "007"), ("2", "1")]))


@pytest.mark.parametrize("saved", ["edges.csv", "edges.h5", "edges"])
def test_weights_and_integers_from_tables(millrace, saved):
    edges = [(-2**63, 10, 0.5), (10, 9, 2.0), (10, 2**63 - 1, 1.0), (10, 9, 1.5), (3, 3, 1.0)]
    Path("typed").write_text("w,a,b\n" + "".join(f"{w},{a},{b}\n" for a, b, w in edges))
    millrace("select", "typed", "-o", saved)
    columns = [saved, "--from", "a", "--to", "b", "--integer-nodes"]
    millrace("pagerank", *columns, "--weight", "w", "--undirected", "-o", "out.h5")
    graph = networkx.MultiGraph()
    graph.add_weighted_edges_from(edges)
    rows = read_rows("out.h5")
    assert [node for node, _ in rows] == sorted(graph)
    assert dict(rows) == pytest.approx(networkx.pagerank(graph, tol=1e-15, max_iter=999), abs=1e-8)


def test_edges_from_arrays(millrace):
    edges = numpy.array([[1, 20, 0.5], [1, -3, 2], [20, 1, 1], [-3, -3, 4], [20, 4, 3]])
    with h5py.File("edges.h5", "w") as file:
        file.update(all=edges, pairs=edges[:, :2].astype("i4"), w=edges[:, 2],
                    turned=edges[:, :2].T, halves=edges / 2)
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from((int(a), int(b), weight) for a, b, weight in edges)
    for options, expected in [
            (["pairs"], networkx.DiGraph(list(graph.edges))),
            (["pairs", "--dataset", "w", "--weight", "w", "--integer-nodes"], graph),
            (["all", "--from", 2, "--to", 1, "--weight", 3], graph.reverse())]:
        check_ranks(printed(millrace("pagerank", "edges.h5", "--dataset", *options)), expected)
    for name, told in ("turned", "must be transposed"), ("halves", "no exact integer"):
        assert told in millrace("components", "edges.h5", "--dataset", name, status=2).stderr


def test_a_decimal_comma_is_read_or_named(millrace):
    Path("edges").write_text("1;2;0,5\n1;3;2\n")
    arguments = "pagerank", "edges", "--weight", 3
    assert "--decimal" in millrace(*arguments, status=2).stderr
    done = millrace(*arguments, "--sep", ";", "--decimal", ",", "--no-header")
    check_ranks(printed(done), networkx.DiGraph([(1, 2, {"weight": 0.5}), (1, 3, {"weight": 2})]))


def test_an_unclear_separator_is_refused(millrace):
    Path("edges").write_text("Austin,_TX Reno,_NV\nWaco,_TX Reno,_NV\n")
    assert "either ',' or the space" in millrace("components", "edges", status=2).stderr
    millrace("sort", "-", "-o", "rows.h5", input=b"Austin,_TX Reno\nReno Waco\n")
    assert "either ',' or the space" in millrace("components", "rows.h5", status=2).stderr


def test_integer_nodes_are_in_numeric_order(millrace):
    Path("edges").write_text("10 9\n009 +11\n-5 100\n")
    assert (millrace("components", "edges", "--integer-nodes").stdout
            == b"-5\t-5\n9\t9\n10\t9\n11\t9\n100\t-5\n")
    Path("edges").write_text(f"1 {2**63}\n")
    assert "no 64-bit" in millrace("components", "edges", "--integer-nodes", status=2).stderr


@pytest.mark.parametrize("separator", " \t,;|")
def test_names_of_any_length_and_bytes(millrace, separator):
    draw = random.Random(separator)
    names = ["n" + "".join(draw.choices("ab0-./:=+$é", k=draw.randrange(20))) for _ in range(300)]
    edges = [draw.choices(names, k=2) for _ in range(900)]
    Path("edges").write_text("".join(separator.join(edge) + "\n" for edge in edges))
    check_ranks(printed(millrace("pagerank", "edges")), networkx.DiGraph(edges))


def test_a_word_among_numbers_is_reported(millrace):
    Path("edges").write_text("1,2\n2,NaN\n")
    assert '"NaN" is read as one more node' in millrace("components", "edges").stderr


def test_a_guessed_header_is_reported(millrace):
    Path("edges").write_text("u v\n1 2\n")
    done = millrace("components", "edges")
    assert done.stdout == b"1\t1\n2\t1\n" and '"u v" is taken for a header' in done.stderr
    Path("edges").write_text("who,whom\nAl,Bo\nBo,Cy\n")
    assert '"who,whom" is read as an edge' in millrace("components", "edges").stderr
    Path("edges").write_text("a,b,NA\nc,d,5\n")
    assert millrace("components", "edges").stdout == b"a\ta\nb\ta\nc\tc\nd\tc\n"


@pytest.mark.parametrize("top, options", [
    ("# Undirected graph: a.txt\n", []), ("% sym unweighted\n", []), ("", ["--undirected"])])
def test_undirected(millrace, top, options):
    Path("edges").write_text(top + "1\t2\n2\t3\n3\t3\n2\t1\n")
    check_ranks(printed(millrace("pagerank", "edges", *options)),
                networkx.Graph([(1, 2), (2, 3), (3, 3)]))


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_weights_count_on_request(millrace, separator):
    edges = [(1, 2, 0.5), (1, 3, 4), (1, 2, 1), (3, 1, 1), (2, 1, 0)]
    Path("edges").write_text("".join(separator.join(map(str, edge)) + "\n" for edge in edges))
    done = millrace("pagerank", "edges")
    assert "name it with --weight" in done.stderr
    check_ranks(printed(done), networkx.DiGraph([edge[:2] for edge in edges]))
    graph = networkx.MultiDiGraph()
    graph.add_weighted_edges_from(edges)
    check_ranks(printed(millrace("pagerank", "edges", "--weight", 3)), graph)


@pytest.mark.parametrize("encoding, ranks", [("utf-8", 3), ("utf-16", None)])
def test_every_split_is_read_as_the_head_says(millrace, encoding, ranks):
    draw = random.Random(1)
    edges = [(f"town {draw.randrange(40)}", f"town {draw.randrange(900)}") for _ in range(900)]
    lines = "".join(f"{'-' * 900},{b},{a}\r\n" for a, b in edges)
    Path("edges").write_text(f"# Undirected graph\nnote,to,from\n{lines}", encoding)
    millrace("pagerank", "edges", "--split-size=1K", "-o", "out", ranks=ranks)
    check_ranks(read_rows("out"), networkx.Graph(edges))


@pytest.mark.parametrize("field, symmetry, ranks, name", [
    ("real", "general", 3, "m.mtx"), ("integer", "symmetric", None, "m"),
    ("pattern", "symmetric", None, "m.mtx.gz")])
def test_matrices_agree_with_scipy(millrace, field, symmetry, ranks, name):
    matrix = scipy.sparse.random(400, 400, 0.2 if field == "real" else 0.002, random_state=1)
    matrix = (matrix * 9).ceil() if field == "integer" else matrix
    matrix = (matrix + matrix.T if symmetry == "symmetric" else matrix).tocoo()
    matrix.resize(405, 405)
    scipy.io.mmwrite("saved.mtx", matrix.astype(int) if field == "integer" else matrix,
                     field=field, symmetry=symmetry)
    text = Path("saved.mtx").read_bytes()
    Path(name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    graph = networkx.from_scipy_sparse_array(scipy.io.mmread("saved.mtx"),
                                             create_using=networkx.DiGraph)
    graph = networkx.relabel_nodes(graph, dict(enumerate(numpy.arange(1, 406).astype(str))))
    millrace("pagerank", name, "--split-size=256K", "-o", "out", ranks=ranks)
    check_ranks(read_rows("out"), graph)
    assert printed(millrace("components", name)) == sorted(
        [node.encode(), min(part).encode()]
        for part in networkx.weakly_connected_components(graph) for node in part)
    Path("cut").write_bytes(b"".join(text.splitlines(True)[:-2]))
    assert "cut has 2 fewer entries" in millrace("components", "cut", "--split-size=256K",
                                                 status=2).stderr


def test_the_size_line_of_a_matrix_is_no_edge(millrace):
    Path("cycle").write_text(BANNER + "pattern general\n4 4 4\n1 2\n2 3\n3 4\n4 1\n")
    assert millrace("pagerank", "cycle").stdout == b"1\t0.25\n2\t0.25\n3\t0.25\n4\t0.25\n"
    millrace("grep", "-h", ".", "cycle", "-o", "copy.h5")
    assert "Matrix Market" in millrace("pagerank", "copy.h5", status=2).stderr


@pytest.mark.parametrize("text, told", [
    ("%%MatrixMarket matrix array real general\n1 1\n1\n", "matrix array real"),
    (BANNER + "complex hermitian\n1 1 1\n1 1 1 0\n", "complex hermitian"),
    (BANNER + "real skew-symmetric\n2 2 1\n2 1 1\n", "skew-symmetric"),
    (BANNER + "real general\n2 3 1\n2 1 1\n", "not a square"),
    (BANNER + "real general\n2 2 1\n2 1 -1\n", "negative"),
    (BANNER + "real general\n2 2 1\n2 1\n", "lacks a column"),
    (BANNER + "pattern general\n2 2 1\n0 1\n", "outside the matrix"),
    (BANNER + "pattern general\n2 2 1\n1 2\n2 1\n", "1 more entries"),
    (BANNER + "pattern general\n", "ROWS COLUMNS ENTRIES"),
    ('"a","b"\n', "give --no-header"), ('a b\n"New York" Boston\n', "--sep"),
    pytest.param("a,b\n" * 300 + 'a,b,"c\nd,e"\n', "--sep", id="a late quote"),
    ("src,dst\n1,2.5\n", "integers or text"), ("src,dst\n1,2\n3,NA\n", "'dst' is empty"),
    ('{"src": 1}\n', "two columns"),
    ("New York Boston\nBoston Reno\n", "Names with spaces"),
    ("1 2 3 4\n2 1\n", "Adjacency"), ("a -> b\n", "arrow"),
    ('<?xml version="1.0"?>\n<graphml>\n', "GraphML"), ("graph [\n node [\n", "GML"),
    ('Creator "me"\ngraph\n[\n', "GML"), ("*Vertices 2\n1 a\n", "Pajek"),
    ("// mine\ndigraph G {\na -> b\n}\n", "DOT"), ("graph {\na -- b\n}\n", "DOT"),
    ("c a road map\np sp 2 1\na 1 2 7\n", "DIMACS"), ('{"nodes": [1, 2]}\n', "JSON"),
    ("1,2.0\n2,3.0\n", "2.0"), ("src,dst\n-,-\n1,2\n", "dashes"),
    ("1\t2\t9\n2\t3\t9\n3\t4\t9\n4\t5\t9\n\t2\t9\n", "not two names"),
    ("src\tdst\tw\n\ta\t1\n\tb\t1\n", "not two names"),
    ("a,b\nWashington, DC,Boston\n", "more fields"),
    pytest.param("a b\n" * 300 + "New York Boston\n", "more fields", id="past the sample"),
    ("Al\tknows\tBo\nBo\tlikes\tCy\n", "three columns"), ("0,a,b\n1,b,c\n", "three columns"),
    ("a pp b\nb pp c\n", "three columns"),
    ("(1, 2)\n", "tuple"), ("1: 2 3\n", "adjacency"),
    ("% bip unweighted\n1 1\n", "bipartite"),
])
def test_what_cannot_be_read_is_refused(millrace, text, told):
    Path("edges").write_text(text)
    assert told in millrace("pagerank", "edges", status=2).stderr
