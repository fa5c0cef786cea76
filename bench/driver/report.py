"""The figures of a run, as JSON and as Markdown tables."""

from __future__ import annotations

import datetime
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .measure import input_files
from .model import MIB, BenchError, Timings, Workload
from .shell import ROOT, output_of, quote

FORMAT_VERSION = 1

Json = dict[str, Any]


def setting(path: str, pattern: str, otherwise: str) -> str:
    text = Path(path).read_text(errors="replace") if os.path.exists(path) else ""
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else otherwise


def describe_run(scale: float, repeats: int) -> Json:
    try:
        commit = output_of("git", "describe", "--always", "--dirty", folder=ROOT).strip()
    except (BenchError, OSError):
        commit = "unknown"
    return {
        "format_version": FORMAT_VERSION,
        "date": datetime.date.today().isoformat(),
        "commit": commit,
        "scale": scale,
        "repeats": repeats,
        "machine": {
            "processor": setting("/proc/cpuinfo", r"^model name\s*: (.*)", platform.machine()),
            "cores": len(os.sched_getaffinity(0)),
            "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
            "system": setting("/etc/os-release", r'^PRETTY_NAME="(.*)"', platform.system()),
            "kernel": platform.release(),
        },
    }


def describe_workload(workload: Workload, timings: Timings) -> Json:
    figures = [target.figure(timings) for target in workload.targets]
    return {
        "input_bytes": sum(path.stat().st_size for path in input_files(workload)),
        "contestants": [{
            "name": contestant.name,
            "command": quote(*contestant.command),
            "median_seconds": round(timings[contestant.name].median, 4),
            "seconds": [round(seconds, 4) for seconds in timings[contestant.name].seconds],
            "peak_bytes": timings[contestant.name].peak_bytes,
        } for contestant in workload.contestants],
        "targets": [{
            "label": target.label,
            "figure": round(figure, 3),
            "unit": target.unit,
            "at_most" if target.at_most else "at_least": target.limit,
            "met": target.is_met(figure),
        } for target, figure in zip(workload.targets, figures)],
    }


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in ruled)


def timing_rows(workload: Json) -> list[list[str]]:
    rows = [["", "", each["name"], f"{each['median_seconds']:.2f}",
             f"{min(each['seconds']):.2f} to {max(each['seconds']):.2f}",
             f"{each['peak_bytes'] / MIB:.0f}"] for each in workload["contestants"]]
    rows[0][:2] = workload["name"], f"{workload['input_bytes'] / 1e6:,.0f}"
    return rows


def target_row(name: str, target: Json) -> list[str]:
    bound = "at_most" if "at_most" in target else "at_least"
    digits = 2 if target["unit"] == "x" else 0
    return [name, target["label"], f"{target['figure']:.{digits}f} {target['unit']}",
            f"{bound.replace('_', ' ')} {target[bound]:g}", "yes" if target["met"] else "NO"]


def markdown(run: Json) -> str:
    machine = run["machine"]
    timings = [["workload", "input, MB", "contestant", "median, s", "range, s", "peak, MiB"]]
    targets = [["workload", "measure", "figure", "target", "met"]]
    notes = []
    for workload in run["workloads"]:
        if workload["outcome"] == "measured":
            timings += timing_rows(workload)
            targets += [target_row(workload["name"], target) for target in workload["targets"]]
        else:
            notes.append(f"{workload['name']} {workload['outcome']}: {workload['reason']}\n")
    if run["scale"] != 1:
        notes.append(f"The inputs are scaled by {run['scale']:g}; the targets are for full size.\n")
    heading = (f"{machine['processor']}, {machine['cores']} cores,"
               f" {machine['memory_bytes'] / (1 << 30):.0f} GiB, {machine['system']}.\n"
               + "".join(f"- {name}: {version}\n" for name, version in run["versions"].items()))
    return "\n".join([heading, table(timings), table(targets), *notes])
