"""What a workload is, and what comes of running it."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

MIB = 1 << 20


class BenchError(Exception):
    """A workload went wrong."""


class Unavailable(Exception):
    """A workload needs something that this machine lacks."""


@dataclass
class Contestant:
    name: str
    command: Sequence[str | Path]
    answer: Callable[[], str] | None = None  # sums up the output; all of a workload's must agree
    stdout: Path | None = None
    launched: bool = False  # the command is mpirun, and its children are the ranks
    question: str = ""  # where a workload has several inputs, which one this answers


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0  # of the largest rank, in any run

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


Timings = Mapping[str, Timing]


@dataclass
class Target:
    label: str
    figure: Callable[[Timings], float]
    limit: float
    at_most: bool = False
    unit: str = "x"

    def is_met(self, figure: float) -> bool:
        return figure <= self.limit if self.at_most else figure >= self.limit


@dataclass
class Workload:
    inputs: Sequence[Path]
    contestants: Sequence[Contestant]
    targets: Sequence[Target] = ()
    expected: Mapping[str, Callable[[], str]] = field(default_factory=dict)  # by question
