"""The command line of bench/scale, and the order of a study."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from driver.model import BenchError
from driver.shell import ROOT, quote, say

from . import results
from .points import Capacity, Point, describe_all, plan
from .runner import Runner

EXAMPLES = """examples:
  bench/scale --generate text --sizes 256M,1G -- wordcount --lower
  bench/scale --ranks 1,2,4 -- ./my_program my_input
  bench/scale --make-input './make_data {size} > {path}' --sizes 1G -- ./my_program
  sbatch -N 8 slurm/sweep.sbatch --generate records --sizes 100G -- sort
"""


def positive(word: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)([KMGT]?)", word.upper())
    number = int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " ")) if found else 0
    if number < 1:
        raise argparse.ArgumentTypeError(f"{word!r} is not a positive number")
    return number


def positives(words: str) -> list[int]:
    return sorted({positive(word) for word in words.split(",")})


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/scale", usage="%(prog)s [OPTION]... -- JOB [ARGUMENT]...", epilog=EXAMPLES,
        description="Measures the strong and weak scaling of a job.",
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("job", nargs="+", metavar="JOB", help="a built-in job, or a path to your own program")
    add("--study", choices=["strong", "weak", "both"], help="default: both, if input can be made")
    add("--ranks", type=positives, metavar="N,...", help="default: 1, 2, 4, ... up to --cores")
    add("--sizes", type=positives, metavar="SIZE,...",
        help="of the input, which in a weak study is that at the most ranks (default: 256M)")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--generate", metavar="KIND", help="make the input with millrace gen KIND")
    source("--make-input", metavar="COMMAND", help="a shell command with {size} and {path}")
    add("--repeats", type=positive, default=3, metavar="N", help="default: 3")
    add("--timeout", type=float, metavar="SECONDS", help="give up a run after so long")
    add("--results", type=Path, default=Path("scale-results"), metavar="DIR",
        help="default: scale-results")
    add("--data", type=Path, metavar="DIR",
        help="where inputs and outputs lie meanwhile; all nodes must see it (default: --results)")
    add("--scratch", metavar="DIR", help="passed on to the job")
    add("--launcher", default="mpirun --oversubscribe -n", metavar="COMMAND",
        help="the number of ranks is put after it (default: %(default)s)")
    add("--cores", type=positive, default=results.count_cores(list(os.sched_getaffinity(0))),
        metavar="N", help="more ranks than this are oversubscribed (default: %(default)s)")
    built = ROOT / "build" / "millrace"
    add("--millrace", default=str(built) if built.exists() else "millrace", metavar="PATH")
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = make_parser()
    given = parser.parse_args()
    if given.generate:
        maker = quote(given.millrace, "gen", *given.generate.split())
        given.make_input = maker + " --size {size} -o {path}"
    if given.make_input:
        if "{size}" not in given.make_input or "{path}" not in given.make_input:
            parser.error("--make-input needs both {size} and {path}")
        given.studies = ["strong", "weak"] if given.study in (None, "both") else [given.study]
        given.sizes = given.sizes or [256 << 20]
    elif given.sizes or given.study in ("weak", "both"):
        parser.error("to vary the input's size, give --generate or --make-input")
    else:
        given.studies, given.sizes = ["strong"], [0]
    given.ranks = given.ranks or sorted({given.cores, *(1 << power for power
                                                        in range(given.cores.bit_length()))})
    if not shlex.split(given.launcher):
        parser.error("--launcher cannot be empty")
    return given


def measure(points: Sequence[Point], runner: Runner, repeats: int,
            save: Callable[[], None]) -> None:
    """Points of one size take turns, so that a slow spell of the machine falls on all alike."""
    inputs = runner.make_input(points[0].size)
    rows = None
    for repeat in range(repeats):
        for ranks in sorted({point.ranks for point in points if not point.error}):
            alike = [point for point in points if point.ranks == ranks]
            try:
                run = runner.run(ranks, inputs)
                rows = run.stats["output_rows"] if rows is None else rows
                if run.stats["output_rows"] != rows:
                    raise BenchError(f"{ranks} ranks gave {run.stats['output_rows']} rows, where"
                                     f" an earlier run gave {rows}")
            except BenchError as error:
                say(str(error))
                for point in alike:
                    point.error = str(error)
            else:
                say(f"{run.stats['input_bytes']:,} bytes, {ranks} rank(s), run {repeat + 1} of"
                    f" {repeats}: {run.wall_seconds:.2f} s")
                for point in alike:
                    point.runs.append(run)
            save()


def conduct(given: argparse.Namespace, folder: Path) -> bool:
    name, *arguments = given.job
    program = [name] if "/" in name else [given.millrace, name]
    if given.scratch:
        arguments = ["--scratch", given.scratch, *arguments]
    runner = Runner(shlex.split(given.launcher), program, arguments, given.make_input or "", folder,
                    given.timeout)
    study = {**results.describe_setting(program[0], runner.launcher[0]), "job": quote(*given.job),
             "launcher": given.launcher, "make_input": given.make_input, "cores": given.cores}
    capacity = Capacity(given.cores, study["machine"]["cores_a_node"])
    points = plan(given.studies, given.ranks, given.sizes)

    def save() -> None:
        """After every run, so that a time limit costs only the rest."""
        study["points"] = describe_all(points, capacity)
        study["failures"] = [{"study": point.study, "size": point.size, "ranks": point.ranks,
                              "error": point.error} for point in points if point.error]
        results.save(study, given.results)

    for size in sorted({point.size for point in points}):
        measure([point for point in points if point.size == size], runner, given.repeats, save)
    print(results.summary(study["points"]), end="")
    say(f"the figures and plots are in {given.results}")
    return not study["failures"]


def main() -> int:
    given = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the inputs are removed
    try:
        data = given.data or given.results
        for folder in (given.results, data):
            folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=data, prefix="data-") as name:
            return 0 if conduct(given, Path(name).resolve()) else 1
    except (BenchError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
