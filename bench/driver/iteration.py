"""PageRank, connected components and k-means, by Millrace, SciPy and NetworKit."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from .climate import conda_program
from .contestants import CORES, MILLRACE, Contestants, launcher
from .model import Contestant, Unavailable
from .shell import output_of, quote

SCIPY = "SciPy"
NETWORKIT = "NetworKit"
KMEANS_ROUNDS = 20


def script(*arguments: str | Path) -> list[str | Path]:
    return [conda_program("graphs", "python"), Path(__file__).with_name("iteration_data.py"),
            *arguments]


def graph(make: Contestants, kind: str) -> Path:
    """Of the kind rmat or local."""
    scale = str(max(10, round(math.log2(make.inputs.scaled(2**20)))))
    return make.inputs.cached(f"{kind}-{scale}.txt",
                              lambda path: output_of(*script(f"make_{kind}", path, scale)))


def points(make: Contestants) -> Path:
    count = str(max(1000, make.inputs.scaled(1e6)))
    return make.inputs.cached(f"points-{count}.h5",
                              lambda path: output_of(*script("make_points", path, count)))


def summary(job: str, rows: str) -> str:
    return output_of("sh", "-c", f"{rows} | {quote(*script(f'sum_up_{job}'))}").strip()


def peer(make: Contestants, name: str, job: str, *arguments: str | Path) -> Contestant:
    module = name.lower()
    make.versions[name] = output_of(
        script()[0], "-c", f"import {module}; print({module}.__version__)").strip()
    threads = [f"{variable}={CORES}" for variable in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS")]
    return Contestant(name, ["env", *threads, *script(f"{module}_{job}", *arguments, make.output)],
                      lambda: summary(job, quote("cat", make.output)))


def on_graph(make: Contestants, job: str, edges: Path, *peers: str) -> list[Contestant]:
    return [replace(make.millrace(job, edges), answer=lambda: summary(job, make.rows)),
            *(peer(make, name, job, edges) for name in peers)]


def kmeans(make: Contestants, source: Path, centres: int) -> list[Contestant]:
    example = make.inputs.millrace.parent / "jobs" / "examples" / "kmeans"
    if not example.exists():
        raise Unavailable(f"{example} is not built")
    sizes = str(centres), str(KMEANS_ROUNDS)
    command: list[str | Path] = [*launcher(CORES), example, "points", *sizes, source]
    return [Contestant(MILLRACE, [*command, "-o", make.output],
                       lambda: summary("kmeans", make.rows), launched=True),
            peer(make, SCIPY, "kmeans", source, *sizes)]
