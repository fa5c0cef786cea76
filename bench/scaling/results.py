"""What a study leaves: JSON with everything, CSV with the medians, plots and a table."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Sequence
from pathlib import Path

from driver.model import BenchError
from driver.report import Json, describe_run, table
from driver.shell import output_of

from . import plot

FORMAT_VERSION = 1


def count_cores(processors: Sequence[int]) -> int:
    """Hardware threads of one core count once."""
    paths = [Path(f"/sys/devices/system/cpu/cpu{each}/topology/thread_siblings_list")
             for each in processors]
    return len({path.read_text() if path.exists() else path for path in paths})


def version_of(*command: str) -> str:
    try:
        return output_of(*command, "--version").strip().partition("\n")[0]
    except (BenchError, OSError):
        return "unknown"


def describe_setting(program: str, launcher: str) -> Json:
    run = describe_run(1, 1)
    return {
        "format_version": FORMAT_VERSION,
        "date": run["date"],
        "commit": run["commit"],
        "machine": {**run["machine"], "cores_a_node": count_cores(range(os.cpu_count() or 1))},
        "slurm": {name: os.environ[f"SLURM_{name.upper()}"]
                  for name in ("cluster_name", "job_id", "job_partition", "job_nodelist")
                  if f"SLURM_{name.upper()}" in os.environ},
        "versions": {"millrace": version_of(program), "launcher": version_of(launcher),
                     "mpi": version_of("mpirun")},
    }


def save(study: Json, folder: Path) -> None:
    points = study["points"]
    (folder / "scale.json").write_text(json.dumps(study, indent=2) + "\n")
    context = {"processor": study["machine"]["processor"], **study["versions"]}
    rows = [{**{name: value for name, value in point.items() if name != "runs"}, **context,
             "oversubscribed": "yes" if point["oversubscribed"] else "no"} for point in points]
    with open(folder / "scale.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0] if rows else []))
        writer.writeheader()
        writer.writerows(rows)
    for name in ("strong", "weak"):
        path = folder / f"{name}.svg"
        if chosen := [point for point in points if point["study"] == name]:
            path.write_text(plot.svg(name, chosen, study["job"], study["machine"]),
                            encoding="utf-8", errors="replace")
        else:
            path.unlink(missing_ok=True)


def summary(points: Sequence[Json]) -> str:
    heading = ["study", "input", "ranks", "launch, s", "job, s", "speed-up", "efficiency", "note"]
    return table([heading, *([
        point["study"], plot.show_size(point["input_bytes"]), str(point["ranks"]),
        f"{point['launch_seconds']:.2f}", f"{point['job_seconds']:.2f}", f"{point['speedup']:.2f}",
        f"{point['efficiency']:.0%}", "oversubscribed" if point["oversubscribed"] else "",
    ] for point in points)])
