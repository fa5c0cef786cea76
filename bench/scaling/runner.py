"""Making a point's input, and running the job on it."""

from __future__ import annotations

import json
import shlex
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from driver.measure import clear
from driver.model import BenchError
from driver.shell import ENVIRONMENT, output_of, quote

from .points import Run


@dataclass
class Runner:
    launcher: Sequence[str]  # wants a number of ranks after it
    program: Sequence[str]  # with a built-in job's name
    arguments: Sequence[str]
    maker: str  # a shell command with {size} and {path}; empty if the arguments name the input
    folder: Path
    timeout: float | None

    def make_input(self, size: int) -> list[str]:
        """Replaces the last one, and returns what to add to the job's arguments."""
        if not self.maker:
            return []
        path = self.folder / "input"
        clear(path)
        output_of("sh", "-c", self.maker.replace("{size}", str(size))
                  .replace("{path}", shlex.quote(str(path))))
        if not path.exists():
            raise BenchError(f"{self.maker} made nothing at {{path}}")
        return [str(path)]

    def run(self, ranks: int, inputs: Sequence[str]) -> Run:
        output, stats = self.folder / "output", self.folder / "stats.json"
        stats.unlink(missing_ok=True)
        clear(output)
        command = [*self.launcher, str(ranks), *self.program, "--quiet", "--stats", str(stats),
                   "-o", str(output), *self.arguments, *inputs]
        started = time.perf_counter()
        self.execute(command)
        seconds = time.perf_counter() - started
        if not stats.exists():
            raise BenchError(f"{quote(*command)} wrote no --stats: is it a Millrace job?")
        run = Run(seconds, json.loads(stats.read_text()))
        if run.stats["ranks"] != ranks:
            raise BenchError(f"{quote(*command)} ran on {run.stats['ranks']} ranks, not {ranks}")
        return run

    def execute(self, command: Sequence[str]) -> None:
        # The job keeps the user's locale, which is not the benchmarks'.
        variables = {name: value for name, value in ENVIRONMENT.items() if name != "LC_ALL"}
        with subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              errors="replace") as process:
            try:
                said = process.communicate(timeout=self.timeout)[0]
            except subprocess.TimeoutExpired:
                process.terminate()  # not killed, so that the launcher ends its ranks
                process.communicate()
                raise BenchError(f"{quote(*command)} took over {self.timeout:g} s") from None
        if process.returncode != 0:
            raise BenchError(f"{quote(*command)} exited with {process.returncode}:\n{said[:2000]}")
