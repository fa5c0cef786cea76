"""Larger graphs, with lost ranks and beyond memory, against SciPy; and the k-means example."""

import json
import os
import signal
import sys
from pathlib import Path

import h5py
import numpy
import pytest
import scipy.cluster.vq
import scipy.sparse.csgraph

from faults import cases
from launch import BUILD, SANITIZED, living_processes, slow, wait_until

MEASURED = [sys.executable, "-c", """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], close_fds=False).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open("peaks", "a"), flush=True)
sys.exit(status)"""]
OUTPUT = ["--integer-nodes", "-o", "out.h5", "--stats", "stats"]


class Graph:
    """Writes the file "edges", and checks "out.h5"."""

    def __init__(self, sources, targets, weights=None, undirected=False):
        columns = [sources, targets] + ([] if weights is None else [weights])
        with open("edges", "w") as file:
            file.writelines(" ".join(map(str, row)) + "\n"
                            for row in zip(*(column.tolist() for column in columns)))
        self.nodes, ends = numpy.unique([sources, targets], return_inverse=True)
        self.matrix = scipy.sparse.csr_matrix(
            (numpy.ones(len(sources)) if weights is None else weights, tuple(ends.reshape(2, -1))),
            (len(self.nodes),) * 2)
        if undirected:
            self.matrix += self.matrix.T - scipy.sparse.diags(self.matrix.diagonal())
        if weights is None:
            self.matrix.data[:] = 1

    def read_result(self):
        with h5py.File("out.h5") as file:
            assert numpy.array_equal(file["keys"], self.nodes)
            stats = json.loads(Path("stats").read_text())
            assert stats["counters"]["nodes"] == len(self.nodes)
            return file["values"][()], stats

    def check_pagerank(self, damping=0.85):
        found, stats = self.read_result()
        out = numpy.ravel(self.matrix.sum(axis=1))
        ranks = numpy.full(len(out), 1 / len(out))
        for _ in range(stats["counters"]["iterations"]):
            before = ranks
            ranks = damping * (self.matrix.T @ (ranks / numpy.where(out > 0, out, 1)))
            ranks += (1 - damping + damping * before[out == 0].sum()) / len(out)
        assert abs(ranks - before).sum() < 1.1e-9 and abs(ranks - found).sum() < 1e-9
        assert stats["counters"]["edges"] == self.matrix.nnz
        return stats

    def check_components(self):
        found, stats = self.read_result()
        count, labels = scipy.sparse.csgraph.connected_components(self.matrix, directed=False)
        assert numpy.array_equal(found, self.nodes[numpy.unique(labels, True)[1]][labels])
        assert stats["counters"]["components"] == count
        return stats


def random_graph(nodes, edges, weighted=False, undirected=False):
    chance = numpy.random.default_rng(1)
    sources, targets = (nodes * chance.random((2, edges))**2).astype(int) * 7 - 1000
    return Graph(sources, targets, chance.random(edges) if weighted else None, undirected)


def path_graph(nodes):
    order = numpy.random.default_rng(1).permutation(nodes)
    steps = numpy.random.default_rng(2).permutation(nodes - 1)
    return Graph(order[steps], order[steps + 1])


def runs_of(stats, name):
    return sum(stage["name"] == name for stage in stats["stages"])


@cases("ranks, weighted, undirected, options",
       [(ranks, weighted, undirected, options) for ranks in (None, 2, 3, 7)
        for weighted in (False, True) for undirected in (False, True)
        for options in ((), ("--memory", "32M"))] + [(2, True, False, ("--isolate",))],
       [(2, False, False, ("--memory", "32M")), (3, True, True, ())])
def test_random_graphs(millrace, ranks, weighted, undirected, options):
    graph = random_graph(150_000, 150_000, weighted, undirected)
    options = [*options, *["--weight", 3] * weighted, *["--undirected"] * undirected, *OUTPUT]
    millrace("pagerank", "edges", "--damping", 0.5, *options, ranks=ranks)
    graph.check_pagerank(0.5)
    millrace("components", "edges", "--overwrite", *options, ranks=ranks)
    graph.check_components()


@pytest.mark.parametrize("weighted", [False, True])
def test_an_edge_may_repeat_more_often_than_a_tile_holds(millrace, weighted):
    graph = random_graph(3, 600_000 if not weighted else 200_000, weighted)
    millrace("pagerank", "edges", *["--weight", 3] * weighted, *OUTPUT)
    graph.check_pagerank()


def wait_for_pass(pattern, number):
    """The name of a snapshot's file ends with its pass and its attempt."""
    wait_until(lambda: any(int(path.name.split("-")[-2]) >= number
                           for path in Path().glob(pattern)))


def kill_rank(running, rank):
    """The rank is the child of its supervisor, which the launcher started."""
    parents = {pid: parent for pid, parent, _ in living_processes()}
    [pid] = [pid for pid in running.pids() if parents.get(parents.get(pid)) == running.pid
             and f"OMPI_COMM_WORLD_RANK={rank}\0" in Path(f"/proc/{pid}/environ").read_text()
             and len(os.listdir(f"/proc/{pid}/task")) > 2]
    os.kill(pid, signal.SIGKILL)


def slow_graph():
    """A pair of nodes passes its rank back and forth, which takes hundreds of rounds to settle."""
    sources, targets = numpy.random.default_rng(1).integers(30_000, size=(2, 60_000))
    return Graph(numpy.r_[sources, -1, -2, -3], numpy.r_[targets, -2, -1, -1])


def test_pagerank_loses_a_rank_in_its_loop(millrace):
    graph = slow_graph()
    running = millrace.start("pagerank", "edges", "--damping", 0.98, "--reducers", 3, *OUTPUT,
                             ranks=3)
    wait_for_pass(".*/parts/*-*", 30)
    kill_rank(running, 1)
    running.wait(timeout=300)
    stats = graph.check_pagerank(0.98)
    assert stats["workers_lost"] == runs_of(stats, "edges") == 1
    assert runs_of(stats, "iterate") - (stats["counters"]["iterations"] + 1) <= 16


def test_pagerank_resumes_in_its_loop(millrace):
    graph = slow_graph()
    command = ["pagerank", "edges", "--damping", 0.98, "--checkpoint", "saved", *OUTPUT]
    running = millrace.start(*command, ranks=2)
    wait_for_pass("saved/*-*-*.mrpart", 30)
    running.send_signal(signal.SIGUSR1)
    running.wait(75)
    millrace(*command, timeout=300)
    stats = graph.check_pagerank(0.98)
    assert runs_of(stats, "edges") == 0
    assert runs_of(stats, "iterate") < stats["counters"]["iterations"] - 16


@slow
def test_components_of_a_long_path_lose_a_rank(millrace):
    graph = path_graph(1_000_000)
    running = millrace.start("components", "edges", "--memory", "32M", *OUTPUT, ranks=3)
    wait_for_pass(".*/parts/*-*", 30)
    kill_rank(running, 2)
    running.wait(timeout=300)
    stats = graph.check_components()
    assert stats["workers_lost"] == runs_of(stats, "edges") == 1
    assert runs_of(stats, "connect") < 100


@slow
@pytest.mark.parametrize("make", [
    lambda: random_graph(2_000_000, 12_000_000), lambda: path_graph(1_000_000),
    lambda: Graph(numpy.full(10**7, 5), numpy.arange(10**7)),
    lambda: Graph(numpy.arange(10**7), numpy.full(10**7, 5)),
], ids=["random", "path", "ten million edges out", "ten million edges in"])
def test_graphs_beyond_memory(millrace, make):
    graph = make()
    options = ["edges", "--memory", "32M", "--overwrite", *OUTPUT]
    millrace("pagerank", *options, "--damping", 0.3, ranks=2, prefix=MEASURED, timeout=900)
    assert graph.check_pagerank(0.3)["spilled_bytes"] > 0
    millrace("components", *options, ranks=2, prefix=MEASURED, timeout=900)
    graph.check_components()
    assert SANITIZED or max(map(int, Path("peaks").read_text().split())) <= (32 + 48) * 1024


@pytest.mark.filterwarnings("ignore:One of the clusters is empty")
@pytest.mark.parametrize("ranks, centres, options", [
    (None, 5, []), (3, 128, ["--checkpoint", "saved", "--split-size", "64K"])])
def test_the_kmeans_example_agrees_with_scipy(program, ranks, centres, options):
    points = numpy.random.default_rng(1).normal(size=(9000, 9))
    points[1] = points[0]
    for name, part in ("a.h5", points[:3]), ("b.h5", points[3:]):
        with h5py.File(name, "w") as file:
            file["points"] = part
    program(BUILD / "jobs" / "examples" / "kmeans")(
        "points", centres, 6, "a.h5", "b.h5", "-o", "out.h5", *options, ranks=ranks)
    expected, _ = scipy.cluster.vq.kmeans2(points, points[:centres], 6, minit="matrix")
    with h5py.File("out.h5") as file:
        assert numpy.allclose(file["centre"], expected, rtol=0, atol=1e-12)
