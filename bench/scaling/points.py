"""The points of a study, and the figures that come of them."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from driver.report import Json

PHASES = ("plan", "sample", "map", "reduce", "commit")


@dataclass
class Run:
    wall_seconds: float
    stats: Json  # the job's own, from --stats

    @property
    def job_seconds(self) -> float:
        return float(self.stats["seconds"])


@dataclass
class Point:
    study: str
    series: int  # strong: the input's size, or 0 for a given input; weak: the size for each rank
    ranks: int
    runs: list[Run] = field(default_factory=list)
    error: str = ""

    @property
    def size(self) -> int:
        return self.series * self.ranks if self.study == "weak" else self.series

    @property
    def job_seconds(self) -> float:
        return statistics.median(run.job_seconds for run in self.runs)


@dataclass
class Capacity:
    cores: int  # that the study may use in all
    cores_a_node: int

    def is_exceeded(self, ranks: int, nodes: int) -> bool:
        return ranks > min(self.cores, nodes * self.cores_a_node)


def plan(studies: Sequence[str], ranks: Sequence[int], sizes: Sequence[int]) -> list[Point]:
    """A weak series reaches its size at the most ranks."""
    return [Point(study, size if study == "strong" else max(size // max(ranks), 1), count)
            for study in studies for size in sizes for count in ranks]


def describe(point: Point, base: Point, capacity: Capacity) -> Json:
    """Medians. `base` is the point of the same series with the fewest ranks."""
    runs, stats = point.runs, point.runs[0].stats
    gain, growth = base.job_seconds / point.job_seconds, point.ranks / base.ranks
    speedup = gain if point.study == "strong" else gain * growth
    times = {
        "wall_seconds": statistics.median(run.wall_seconds for run in runs),
        "launch_seconds": statistics.median(run.wall_seconds - run.job_seconds for run in runs),
        "job_seconds": point.job_seconds,
        "job_seconds_least": min(run.job_seconds for run in runs),
        "job_seconds_most": max(run.job_seconds for run in runs),
        **{f"{phase}_seconds": statistics.median(run.stats["phase_seconds"][phase] for run in runs)
           for phase in PHASES},
    }
    return {
        "study": point.study,
        "series_bytes": point.series or stats["input_bytes"],
        "ranks": point.ranks,
        "nodes": stats["nodes"],
        "oversubscribed": capacity.is_exceeded(point.ranks, stats["nodes"]),
        "input_bytes": stats["input_bytes"],
        "repeats": len(runs),
        **{name: round(seconds, 6) for name, seconds in times.items()},
        "speedup": round(speedup, 4),
        "efficiency": round(speedup / growth, 4),
        **{name: stats[name] for name in ("shuffled_bytes", "spilled_bytes", "output_rows")},
        "runs": [{"wall_seconds": round(run.wall_seconds, 6), "stats": run.stats} for run in runs],
    }


def describe_all(points: Sequence[Point], capacity: Capacity) -> list[Json]:
    measured = [point for point in points if point.runs and not point.error]
    bases: dict[tuple[str, int], Point] = {}
    return [describe(point, bases.setdefault((point.study, point.series), point), capacity)
            for point in measured]
