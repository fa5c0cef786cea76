"""Both sides of the Python workloads. Each imports only what it needs, since that is timed too.

    python_jobs.py FUNCTION ARGUMENT...
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

CORES = 2
BATCH_ROWS = 1 << 18
CELLS = 64


def started_millrace() -> Any:
    mr = import_module("millrace")
    mr.start(ranks=CORES)
    return mr


def write_lines(path: str, lines: Iterable[object]) -> None:
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.writelines(f"{line}\n" for line in lines)


def square(number: int) -> int:
    return number * number


def millrace_tasks(count: str, output: str) -> None:
    write_lines(output, started_millrace().items(range(int(count))).map(square).collect())


def dask_tasks(count: str, output: str) -> None:
    with import_module("distributed").Client(n_workers=CORES, threads_per_worker=1,
                                             dashboard_address=None) as client:
        write_lines(output, client.gather(client.map(square, range(int(count)))))


def words_of(line: str) -> list[str]:
    return line.split()


def with_one(word: str) -> tuple[str, int]:
    return word, 1


def millrace_words(folder: str, output: str) -> None:
    pairs = started_millrace().lines(folder).flat_map(words_of).map(with_one)
    counts = pairs.reduce_by_key(operator.add).collect()
    write_lines(output, (f"{word}\t{count}" for word, count in counts))


def serial_words(folder: str, output: str) -> None:
    counts: dict[str, int] = {}
    add = operator.add
    for path in Path(folder).iterdir():
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            for line in file:
                for word in words_of(line):
                    key, value = with_one(word)
                    counts[key] = add(counts[key], value) if key in counts else value
    write_lines(output, (f"{word}\t{count}" for word, count in counts.items()))


def make_particles(path: str, count: str) -> None:
    """Masses are eighths, so that their sums are exact in any order."""
    chance = import_module("numpy").random.default_rng(1)
    with import_module("h5py").File(path, "w") as file:
        file["Coordinates"] = chance.random((int(count), 3))
        file["Masses"] = chance.integers(1, 100, int(count)) / 8


def deposit(batch: Any) -> Any:
    return import_module("numpy").histogramdd(batch["Coordinates"], CELLS, [(0, 1)] * 3,
                                              weights=batch["Masses"])[0]


def millrace_batches(path: str, output: str) -> None:
    particles = started_millrace().table(path, datasets=["Coordinates", "Masses"])
    write_lines(output, particles.map_batches(deposit).sum().ravel().tolist())


def mpi4py_batches(path: str, output: str) -> None:
    world = import_module("mpi4py.MPI").COMM_WORLD
    grid = import_module("numpy").zeros((CELLS,) * 3)
    with import_module("h5py").File(path, "r") as file:
        for start in range(0, len(file["Masses"]), BATCH_ROWS)[world.rank::world.size]:
            grid += deposit({name: file[name][start:start + BATCH_ROWS] for name in file})
    total = grid.copy()
    world.Reduce(grid, total)
    if world.rank == 0:
        write_lines(output, total.ravel().tolist())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
