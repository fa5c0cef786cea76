"""How Millrace and each peer are found, run and asked for their answer."""

from __future__ import annotations

import functools
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import answers
from .inputs import Inputs
from .model import Contestant, Unavailable
from .shell import ROOT, output_of, quote

CORES = 2

MILLRACE = "Millrace"
DUCKDB = "DuckDB"
GNU_PARALLEL = "GNU parallel"
GNU_SORT = "GNU sort"
RIPGREP = "ripgrep"
JELLYFISH = "Jellyfish"
KMC = "KMC"
LAUNCH = "empty MPI launch"

EMPTY_MPI_PROGRAM = """
#include <mpi.h>
int main(int argc, char **argv) { MPI_Init(&argc, &argv); return MPI_Finalize(); }
"""


def sql_string(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def launcher(ranks: int) -> list[str]:
    return ["mpirun", "-np", str(ranks)] if ranks else []


class Contestants:
    """Makes contestants. Each writes to `output`, which is removed before every run."""

    def __init__(self, inputs: Inputs, output: Path, duckdb: Path | None) -> None:
        self.inputs = inputs
        self.output = output
        self.versions: dict[str, str] = {}
        self._duckdb = duckdb
        self._peer_rows = quote("cat", output)
        self.rows = quote(inputs.millrace, "cat", output)

    def require(self, name: str, program: str | Path) -> str | Path:
        if not shutil.which(program):
            raise Unavailable(f"{program} is not installed")
        if name not in self.versions:
            self.versions[name] = output_of(program, "--version").splitlines()[0]
        return program

    def millrace(self, *arguments: str | Path, ranks: int = CORES) -> Contestant:
        """With 0 ranks, no launcher."""
        self.require("MPI", "mpirun")
        program = self.require(MILLRACE, self.inputs.millrace)
        return Contestant(MILLRACE, [*launcher(ranks), program, *arguments, "-o", self.output],
                          lambda: answers.in_order(self.rows), launched=ranks > 0)

    def wordcount(self, source: Path, ranks: int = CORES) -> Contestant:
        contestant = self.millrace("wordcount", source, ranks=ranks)
        contestant.answer = lambda: answers.in_any_order(self.rows)
        return contestant

    def wordcount_to_file(self, source: Path) -> Contestant:
        path = self.output / "counts.h5"
        contestant = self.wordcount(source)
        contestant.command = [*contestant.command[:-1], path]
        contestant.answer = lambda: answers.in_any_order(quote(self.inputs.millrace, "cat", path))
        return contestant

    def sort(self, source: Path, *options: str) -> Contestant:
        return self.millrace("sort", "--record-size", "100", "--key-size", "10", *options, source)

    def grep(self, pattern: str, source: Path) -> Contestant:
        contestant = self.millrace("grep", pattern, source)
        contestant.answer = lambda: answers.in_any_order(self.rows + r" | sed 's/\t/:/'")
        return contestant

    def empty_launch(self) -> Contestant:
        program = self.output.with_name("empty-launch")
        if not program.exists():
            output_of("mpicc", "-O2", "-x", "c", "-", "-o", program, stdin=EMPTY_MPI_PROGRAM)
        return Contestant(LAUNCH, [*launcher(CORES), program], launched=True)

    @functools.cached_property
    def conda_programs(self) -> Path:
        return Path(output_of(ROOT / "scripts" / "conda-env", "bench").strip()) / "bin"

    @functools.cached_property
    def duckdb(self) -> str | Path:
        found = shutil.which("duckdb")
        return self.require(DUCKDB, self._duckdb or found or self.conda_programs / "duckdb")

    def python(self, name: str, module: str) -> str:
        """A Python that has this peer."""
        program = self.conda_programs / "python"
        if not program.exists():
            raise Unavailable(f"{name} comes from conda-forge, and needs micromamba on PATH")
        self.versions[name] = output_of(
            program, "-c", f"import {module}; print({module}.__version__)").strip()
        return str(program)

    def _duckdb_command(self, query: str, files: Sequence[Path]) -> list[str | Path]:
        names = ", ".join(map(sql_string, files))
        lines = (f"read_csv([{names}], columns={{'line': 'VARCHAR'}}, delim=e'\\x01', quote='',"
                 " escape='', header=false, auto_detect=false)")
        return [self.duckdb, "-c",
                f"SET threads={CORES}; COPY (WITH lines AS (FROM {lines}) {query})"
                f" TO {sql_string(self.output)}"
                " (FORMAT csv, HEADER false, DELIMITER e'\\t', QUOTE '', ESCAPE '')"]

    def duckdb_wordcount(self, files: Sequence[Path]) -> Contestant:
        query = ("SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word"
                 " FROM lines) WHERE word <> '' GROUP BY word")
        return Contestant(DUCKDB, self._duckdb_command(query, files),
                          lambda: answers.in_any_order(self._peer_rows))

    def duckdb_sort(self, records: Path) -> Contestant:
        """DuckDB drops each record's CR, so its answer puts that back."""
        return Contestant(DUCKDB, self._duckdb_command("FROM lines ORDER BY line", [records]),
                          lambda: answers.in_order(self._peer_rows + r" | sed 's/$/\r/'"))

    def gnu_sort(self, records: Path, memory: str) -> Contestant:
        command = [self.require(GNU_SORT, "sort"), f"--parallel={CORES}", "-S", memory, records]
        return Contestant(GNU_SORT, [*command, "-o", self.output],
                          lambda: answers.in_order(self._peer_rows))

    def ripgrep(self, pattern: str, source: Path) -> Contestant:
        command = [self.require(RIPGREP, "rg"), "--no-config", "--no-ignore", "-n", f"-j{CORES}"]
        return Contestant(RIPGREP, [*command, pattern, source],
                          lambda: answers.in_any_order(self._peer_rows), stdout=self.output)

    def kmer(self, reads: Path, k: int) -> Contestant:
        contestant = self.millrace("kmer", "-k", str(k), "--canonical", reads)
        contestant.answer = lambda: answers.as_multiset(self.rows)
        return contestant

    def jellyfish(self, reads: Path, k: int) -> Contestant:
        """Its table is sized so that it need not grow, for `Inputs.reads`."""
        command = [self.require(JELLYFISH, "jellyfish"), "count", "-m", str(k), "--canonical",
                   "-t", str(CORES), "-s", str(reads.stat().st_size // 10), "-o", self.output]
        rows = quote("jellyfish", "dump", "--column", "--tab", self.output)
        return Contestant(JELLYFISH, [*command, reads], lambda: answers.as_multiset(rows))

    def kmc(self, reads: Path, k: int) -> Contestant:
        """By default KMC drops k-mers that occur once, and stops counting at 255."""
        command = (quote("mkdir", self.output) + " && exec " +
                   quote(self.require(KMC, "kmc"), f"-k{k}", f"-t{CORES}", "-ci1", "-cs1000000000",
                         reads, self.output / "counts", self.output))
        rows = quote("kmc_dump", self.output / "counts", "/dev/stdout")
        return Contestant(KMC, ["sh", "-c", command], lambda: answers.as_multiset(rows))
