"""Timing a workload's contestants in turn, and checking their answers."""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from pathlib import Path

from .inputs import files_in
from .memory import ParentWatch
from .model import BenchError, Contestant, Timing, Workload
from .shell import ENVIRONMENT, quote, say


def input_files(workload: Workload) -> list[Path]:
    return [file for path in workload.inputs
            for file in (files_in(path) if path.is_dir() else [path])]


def warm_page_cache(workload: Workload) -> None:
    block = bytearray(1 << 20)
    for path in input_files(workload):
        with open(path, "rb", buffering=0) as file:
            while file.readinto(block):
                pass


def clear(output: Path) -> None:
    """So that no contestant pays for removing or writing back what an earlier one wrote."""
    if output.is_dir():
        shutil.rmtree(output)
    output.unlink(missing_ok=True)
    os.sync()


def run_once(contestant: Contestant, folder: Path, timing: Timing) -> None:
    log, peak = folder / "log", folder / "peak"
    command: list[str | Path] = ["time", "-f", "%M", "-o", peak, *contestant.command]
    with open(log, "wb") as stderr, open(contestant.stdout or os.devnull, "wb") as stdout:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                                   stdout=stdout, stderr=stderr)
        watch = ParentWatch(process.pid)
        watch.start()
        status = process.wait()
        timing.seconds.append(time.perf_counter() - started)
    parent = watch.finish()
    if status != 0:
        raise BenchError(f"{quote(*contestant.command)} exited with {status}:\n"
                         f"{log.read_text(errors='replace')[-2000:]}")
    total = int(peak.read_text()) * 1024 + (parent if contestant.launched else 0)
    timing.peak_bytes = max(timing.peak_bytes, total)


def check_answer(contestant: Contestant, agreed: dict[str, str]) -> None:
    if contestant.answer is not None:
        answer = contestant.answer()
        expected = agreed.setdefault(contestant.question, answer)
        if answer != expected:
            raise BenchError(f"the answers differ: {contestant.name} gave {answer}, not {expected}")


def measure(workload: Workload, output: Path, repeats: int) -> dict[str, Timing]:
    agreed = {question: answer() for question, answer in workload.expected.items()}
    timings = {contestant.name: Timing() for contestant in workload.contestants}
    for repeat in range(repeats):
        for contestant in workload.contestants:
            clear(output)
            warm_page_cache(workload)
            run_once(contestant, output.parent, timings[contestant.name])
            if repeat == 0:
                check_answer(contestant, agreed)
        latest = (f"{name} {timing.seconds[-1]:.2f} s" for name, timing in timings.items())
        say(f"  {repeat + 1} of {repeats}: {', '.join(latest)}")
    clear(output)
    return timings
