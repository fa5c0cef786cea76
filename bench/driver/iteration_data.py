"""Makes the inputs of the iterative workloads, runs their peers, and checks answers.

It runs in the conda environment `graphs`, as `iteration_data.py FUNCTION ARGUMENT...`. Peers import
only what they use, since that is part of their time.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

numpy: Any = import_module("numpy")

DAMPING = 0.85
TOLERANCE = 1e-9
DIMENSIONS = 8


def write_edges(path: str, draw: Callable[[int], tuple[Any, Any]], count: int) -> None:
    """Draws until there are so many distinct edges, and gives the nodes random numbers."""
    chance = numpy.random.default_rng(2)
    codes = numpy.empty(0, numpy.int64)
    while len(codes) < count:
        sources, targets = draw(count - len(codes) + count // 8 + 1)
        codes = numpy.sort(numpy.concatenate([codes, sources << 32 | targets]))
        codes = codes[numpy.diff(codes, prepend=-1) != 0]
    codes = chance.permutation(codes)[:count]
    ends = numpy.stack([codes >> 32, codes & 0xffffffff])
    ends = chance.permutation(ends.max() + 1)[ends]
    import_module("polars").DataFrame(dict(zip("ab", ends))).write_csv(
        path, separator=" ", include_header=False)


def make_rmat(path: str, scale: str) -> None:
    """Graph500's R-MAT, with 16 edges for each possible node."""
    chance = numpy.random.default_rng(1)

    def draw(count: int) -> tuple[Any, Any]:
        ends = numpy.zeros((2, count), numpy.int32)
        for _ in range(int(scale)):
            quarter = chance.random(count, numpy.float32)
            ends <<= 1
            ends[0] |= quarter >= 0.76
            ends[1] |= (quarter >= 0.57) & (quarter < 0.76) | (quarter >= 0.95)
        return ends[0].astype(numpy.int64), ends[1]

    write_edges(path, draw, 16 << int(scale))


def make_local(path: str, scale: str) -> None:
    """Nodes on a ring, whose edges lead to near ones, so that rank spreads slowly."""
    chance = numpy.random.default_rng(1)
    nodes = 1 << int(scale)

    def draw(count: int) -> tuple[Any, Any]:
        sources = chance.integers(nodes, size=count)
        return sources, (sources + chance.integers(-16, 17, size=count)) % nodes

    write_edges(path, draw, 8 * nodes)


def make_points(path: str, count: str) -> None:
    chance = numpy.random.default_rng(1)
    middles = chance.normal(scale=3, size=(50, DIMENSIONS))
    with import_module("h5py").File(path, "w") as file:
        file["points"] = chance.normal(middles[chance.integers(50, size=int(count))])


def write_rows(path: str, nodes: Any, values: Any) -> None:
    import_module("polars").DataFrame({"node": nodes, "value": values}).write_csv(
        path, separator="\t", include_header=False)


def read_matrix(path: str) -> tuple[Any, Any]:
    """The nodes' names, and a matrix with a row for each target."""
    edges = import_module("polars").read_csv(path, separator=" ", has_header=False)
    sources, targets = (column.to_numpy() for column in edges)
    is_node = numpy.zeros(max(sources.max(), targets.max()) + 1, bool)
    is_node[sources] = is_node[targets] = True
    nodes = numpy.flatnonzero(is_node)
    numbers = numpy.cumsum(is_node, dtype=numpy.int32) - 1
    return nodes, import_module("scipy.sparse").csr_array(
        (numpy.ones(len(sources)), (numbers[targets], numbers[sources])), (len(nodes),) * 2)


def scipy_pagerank(path: str, output: str) -> None:
    nodes, matrix = read_matrix(path)
    degrees = matrix.sum(axis=0)
    dangling = numpy.flatnonzero(degrees == 0)
    shares = DAMPING / numpy.maximum(degrees, 1)
    ranks, change = numpy.full(len(nodes), 1 / len(nodes)), 1
    while change >= TOLERANCE:
        from_all = (1 - DAMPING + DAMPING * ranks[dangling].sum()) / len(nodes)
        ranks, before = matrix @ (ranks * shares) + from_all, ranks
        change = numpy.abs(ranks - before).sum()
    write_rows(output, nodes, ranks)


def scipy_components(path: str, output: str) -> None:
    nodes, matrix = read_matrix(path)
    _, labels = import_module("scipy.sparse.csgraph").connected_components(matrix, directed=False)
    write_rows(output, nodes, labels)


def read_networkit(path: str) -> tuple[Any, Any, Any]:
    """The module, the graph and its nodes' names."""
    networkit = import_module("networkit")
    networkit.setNumberOfThreads(2)
    graph = networkit.graphio.EdgeListReader(" ", 0, directed=True).read(path)
    for node in [node for node in graph.iterNodes() if graph.isIsolated(node)]:
        graph.removeNode(node)
    return networkit, graph, numpy.fromiter(graph.iterNodes(), numpy.int64)


def networkit_pagerank(path: str, output: str) -> None:
    networkit, graph, nodes = read_networkit(path)
    centrality = networkit.centrality
    ranking = centrality.PageRank(graph, DAMPING, TOLERANCE,
                                  distributeSinks=centrality.SinkHandling.DistributeSinks)
    ranking.norm = centrality.Norm.L1_NORM
    ranks = numpy.array(ranking.run().scores())[nodes]
    write_rows(output, nodes, ranks / ranks.sum())


def networkit_components(path: str, output: str) -> None:
    networkit, graph, nodes = read_networkit(path)
    parts = networkit.components.WeaklyConnectedComponents(graph).run()
    write_rows(output, nodes, [parts.componentOfNode(node) for node in nodes.tolist()])


def scipy_kmeans(path: str, centres: str, rounds: str, output: str) -> None:
    with import_module("h5py").File(path) as file:
        points = file["points"][()]
    found, _ = import_module("scipy.cluster.vq").kmeans2(
        points, points[:int(centres)], int(rounds), minit="matrix", check_finite=False)
    Path(output).write_text("".join(f"{centre}\n" for centre in found.tolist()))


def read_answer() -> tuple[Any, Any]:
    rows = import_module("polars").read_csv(sys.stdin.buffer.read(), separator="\t",
                                            has_header=False, infer_schema_length=None)
    nodes, values = (column.to_numpy() for column in rows.sort(rows.columns[0]))
    return nodes, values


def sum_up_pagerank() -> None:
    """Sums with random signs show an error of the ranks, but not their last digits."""
    nodes, ranks = read_answer()
    signs = numpy.random.default_rng(1).choice([-1, 1], (3, len(nodes)))
    print(len(nodes), nodes.sum(), *(f"{total:.6f}" for total in signs @ ranks))


def sum_up_components() -> None:
    nodes, labels = read_answer()
    _, first, inverse = numpy.unique(labels, return_index=True, return_inverse=True)
    least = numpy.stack([nodes, nodes[first[inverse]]])
    print(len(nodes), len(first), import_module("hashlib").sha256(least.tobytes()).hexdigest())


def sum_up_kmeans() -> None:
    centres = numpy.array([line.strip('"[]\n').split(",") for line in sys.stdin if "[" in line],
                          float)
    print(centres.shape, f"{(centres.T * numpy.arange(1, len(centres) + 1)).sum():.5f}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
