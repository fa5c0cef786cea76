"""The command line of bench/run."""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import plot, report
from .contestants import Contestants
from .inputs import Inputs
from .measure import measure
from .model import BenchError, Unavailable
from .shell import ROOT, say
from .workloads import WORKLOADS

MISSED_TARGET = 3


def absolute(path: str) -> Path:
    return Path(path).absolute()


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"  {name:13}{entry.description}{' (long)' * entry.long}\n"
                      for name, entry in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        description="Times Millrace beside its peers on two cores, and checks that answers agree.",
        epilog=f"workloads:\n{listing}\nExit status: 1 if a contestant failed or answers differ;"
               f" with --check,\n{MISSED_TARGET} if a target was missed or a workload skipped.",
        formatter_class=argparse.RawDescriptionHelpFormatter)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "millrace-bench"
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="default: all but the long ones")
    add("--long", action="store_true", help="also run the long ones, which need 35 GB of disk")
    add("--repeats", type=int, default=5, metavar="N", help="runs of each contestant (default 5)")
    add("--scale", type=float, default=1.0, metavar="X", help="multiply the inputs' sizes by X")
    add("--check", action="store_true", help="fail unless every target is met")
    add("--data", type=absolute, metavar="DIR",
        default=os.environ.get("MILLRACE_BENCH_DATA", cache),
        help="where inputs are kept (default $MILLRACE_BENCH_DATA or ~/.cache/millrace-bench)")
    add("--results", type=absolute, metavar="DIR", default=ROOT / "build" / "bench",
        help="where results.json, .md and .svg go (default build/bench)")
    add("--millrace", type=absolute, metavar="FILE", default=ROOT / "build" / "millrace",
        help="the program to time (default build/millrace)")
    add("--duckdb", type=absolute, metavar="FILE", help="default: from PATH, or from conda-forge")
    add("--prepare", action="store_true", help="only make the inputs and get the peers")
    add("--render", type=absolute, metavar="JSON", help="only redo an earlier run's table and plot")
    given = parser.parse_args()
    if unknown := [name for name in given.workloads if name not in WORKLOADS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(WORKLOADS)}")
    if given.repeats < 1 or not 1e-4 <= given.scale < math.inf:
        parser.error("--repeats must be at least 1, and --scale at least 0.0001")
    if not given.render and not given.millrace.is_file():
        parser.error(f"there is no {given.millrace}; scripts/demo builds it")
    chosen = given.workloads or [name for name, entry in WORKLOADS.items() if not entry.long]
    given.workloads = [name for name, entry in WORKLOADS.items()
                       if name in chosen or (entry.long and given.long)]
    return given


def run_workload(name: str, make: Contestants, given: argparse.Namespace) -> report.Json:
    say(f"{name}: {WORKLOADS[name].description}")
    try:
        workload = WORKLOADS[name].build(make.inputs, make)
        if given.prepare:
            return {"outcome": "prepared"}
        timings = measure(workload, make.output, given.repeats)
        return {"outcome": "measured", **report.describe_workload(workload, timings)}
    except (Unavailable, BenchError, OSError) as error:
        outcome = "skipped" if isinstance(error, Unavailable) else "failed"
        say(f"{name} {outcome}: {error}")
        return {"outcome": outcome, "reason": str(error)}


def run_all(given: argparse.Namespace) -> report.Json:
    if not (shutil.which("time") and shutil.which("rg")):
        subprocess.run([ROOT / "scripts" / "setup", "bench"], check=False)
    given.data.mkdir(parents=True, exist_ok=True)
    run = report.describe_run(given.scale, given.repeats)
    with tempfile.TemporaryDirectory(dir=given.data, prefix="run-") as folder:
        inputs = Inputs(given.data, given.millrace, given.scale)
        make = Contestants(inputs, Path(folder) / "output", given.duckdb)
        run["versions"] = make.versions
        run["workloads"] = [{"name": name, "description": WORKLOADS[name].description,
                             **run_workload(name, make, given)} for name in given.workloads]
    return run


def load(path: Path) -> report.Json:
    run = json.loads(path.read_text())
    if not isinstance(run, dict) or run.get("format_version") != report.FORMAT_VERSION:
        raise BenchError(f"{path} does not hold results of format {report.FORMAT_VERSION}")
    return run


def publish(run: report.Json, folder: Path) -> None:
    tables = report.markdown(run)
    print(tables)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(json.dumps(run, indent=2) + "\n")
    (folder / "results.md").write_text(tables)
    (folder / "results.svg").write_text(plot.svg(run))
    say(f"wrote results.json, results.md and results.svg in {folder}")


def exit_status(run: report.Json, check: bool) -> int:
    outcomes = {workload["outcome"] for workload in run["workloads"]}
    if "failed" in outcomes:
        return 1
    met = all(target["met"] for each in run["workloads"] for target in each.get("targets", []))
    return MISSED_TARGET if check and (not met or "skipped" in outcomes) else 0


def main() -> int:
    given = parse_arguments()
    try:
        run = load(given.render) if given.render else run_all(given)
        if not given.prepare:
            publish(run, given.results)
    except (BenchError, OSError, json.JSONDecodeError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return exit_status(run, given.check)
