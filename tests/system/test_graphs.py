"""pagerank and components, against NetworkX."""

import gzip
import json
import random
from pathlib import Path

import networkx
import pytest

from results import read_attributes, read_rows


def write_edges(edges):
    lines = "".join(f"{a}\t{b}\r\n" for a, b in edges)
    Path("edges.gz").write_bytes(gzip.compress(f"# FromNodeId\tToNodeId\n\n{lines}".encode()))
    return networkx.DiGraph([(str(a).encode(), str(b).encode()) for a, b in edges])


def mixed_edges():
    """Repeats, loops, dangling nodes, long names, and a hub whose targets fill several rows."""
    draw = random.Random(3)
    edges = [(draw.randrange(900), draw.randrange(1500)) for _ in range(1200)]
    return (edges + edges[:50] + [(5, 5), ("alone", "alone"), ("n" * 254, "n" * 255),
                                  ("n" * 255, "é" * 400)]
            + [("hub", f"leaf-{number}") for number in range(4000)] * 2)


def labels(graph):
    parts = networkx.weakly_connected_components(graph)
    return sorted((node, least) for part in parts for least in [min(part)] for node in part)


@pytest.mark.parametrize("ranks, damping, options", [
    (None, 0.85, []), (3, 0.5, ["--damping", 0.5, "--reducers", 5])])
def test_pagerank_agrees_with_networkx(millrace, ranks, damping, options):
    graph = write_edges(mixed_edges())
    millrace("pagerank", "edges.gz", "-o", "out.h5", *options, ranks=ranks)
    expected = networkx.pagerank(graph, alpha=damping, tol=1e-15, max_iter=1000)
    rows = read_rows("out.h5")
    assert [node for node, _ in rows] == sorted(expected)
    assert sum(abs(rank - expected[node]) for node, rank in rows) < 1e-8
    counters = json.loads(read_attributes("out.h5")["counters"])
    assert (counters["nodes"], counters["edges"]) == (len(graph), graph.number_of_edges())


def test_ranks_that_do_not_converge_are_an_error(millrace):
    write_edges([(1, 2), (2, 1), (3, 1)])
    failed = millrace("pagerank", "edges.gz", "--damping", 1, "--max-iterations", 20, "-o", "out",
                      status=1)
    assert "not converged after 20 iterations" in failed.stderr and not Path("out").exists()


def test_ranks_that_no_longer_change_meet_any_tolerance(millrace):
    write_edges([(1, 2), (2, 1)])
    assert millrace("pagerank", "edges.gz", "--tolerance", 0).stdout == b"1\t0.5\n2\t0.5\n"


@pytest.mark.parametrize("ranks, options", [(None, []), (3, ["--reducers", 5])])
def test_components_agree_with_networkx(millrace, ranks, options):
    path = [(f"p{number:05}", f"p{number + 1:05}") for number in range(5000)]
    graph = write_edges(mixed_edges() + path)
    millrace("components", "edges.gz", "-o", "out", "--stats", "stats", *options, ranks=ranks)
    assert read_rows("out") == labels(graph)
    stats = json.loads(Path("stats").read_text())
    assert len(stats["stages"]) < 200, "a long path must not take a round for each step"


@pytest.mark.parametrize("seed", range(8))
def test_components_of_small_random_graphs(millrace, seed):
    draw = random.Random(seed)
    graph = write_edges([(draw.randrange(60), draw.randrange(60)) for _ in range(10 + 8 * seed)])
    millrace("components", "edges.gz", "-o", "out.h5")
    assert read_rows("out.h5") == labels(graph)


@pytest.mark.parametrize("job", ["pagerank", "components"])
def test_a_graph_may_be_empty_but_not_malformed(millrace, job):
    Path("edges").write_text("# nothing\n")
    assert millrace(job, "edges").stdout == b""
    Path("edges").write_text("1 2\n2 3\n3,4\n")
    assert 'edges: the line "3,4" is not two names' in millrace(job, "edges", status=2).stderr


def test_another_result_is_read_as_its_lines(millrace):
    graph = write_edges(mixed_edges())
    millrace("sort", "edges.gz", "-o", "sorted")
    millrace("components", "sorted", "-o", "once")
    millrace("components", "once", "-o", "twice")
    assert read_rows("once") == read_rows("twice") == labels(graph)
