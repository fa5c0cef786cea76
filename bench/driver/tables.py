"""Table queries for Millrace, DuckDB and Polars, each from CSV to CSV."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .contestants import CORES, DUCKDB, Contestants, sql_string
from .model import Contestant
from .shell import output_of

POLARS = "Polars"

ROWS = 10_000_000


@dataclass
class Query:
    """One question in three languages. {0} and {1} stand for the inputs."""
    millrace: Sequence[str]
    sql: str
    polars: str


FEW = Query(["aggregate", "--by", "id1", "--agg", "sum(v1)"],
            "SELECT id1, sum(v1) FROM {0} GROUP BY ALL",
            "{0}.group_by('id1').agg(pl.sum('v1'))")
MANY = Query(["aggregate", "--by", "id3", "--agg", "sum(v1),mean(v3)"],
             "SELECT id3, sum(v1), avg(v3) FROM {0} GROUP BY ALL",
             "{0}.group_by('id3').agg(pl.sum('v1'), pl.mean('v3'))")
UNIQUE = Query(["aggregate", "--by", "id1,id2,id3,id4,id5,id6", "--agg", "sum(v3),count"],
               "SELECT id1, id2, id3, id4, id5, id6, sum(v3), count(*) FROM {0} GROUP BY ALL",
               "{0}.group_by('id1', 'id2', 'id3', 'id4', 'id5', 'id6').agg(pl.sum('v3'), pl.len())")
JOIN = Query(["join", "--on", "key"],
             "FROM {0} a JOIN {1} b USING (key)",
             "{0}.join({1}, on='key')")


def generate(make: Contestants, name: str, query: str) -> Path:
    def write(path: Path) -> None:
        output_of(make.duckdb, "-c", f"COPY ({query}) TO {sql_string(path)}")

    return make.inputs.cached(name, write)


def groups(make: Contestants, size: int = ROWS) -> Path:
    """The columns of db-benchmark's G1_1e7_1e2, from hashes so that they are repeatable."""
    rows = make.inputs.scaled(size)

    def drawn(salt: int, values: int) -> str:
        return f"(1 + hash(hash(i) // 16 + {salt}) % {max(values, 1)})::BIGINT"

    return generate(make, f"groups-{rows}.csv", f"""
        SELECT printf('id%03d', {drawn(1, 100)}) id1, printf('id%03d', {drawn(2, 100)}) id2,
               printf('id%010d', {drawn(3, rows // 100)}) id3, {drawn(4, 100)} id4,
               {drawn(5, 100)} id5, {drawn(6, rows // 100)} id6, {drawn(7, 5)} v1,
               {drawn(8, 15)} v2, {drawn(9, 10**8)} / 1e6 v3 FROM range({rows}) t(i)""")


def join_sides(make: Contestants, size: int = ROWS) -> list[Path]:
    """Each has a unique key in random order, and nine keys in ten are in both."""
    rows = make.inputs.scaled(size)
    return [generate(make, f"{side}-{rows}.csv", f"""
        SELECT i AS key, 'id' || hash(i + {salt}) % 100000 AS {side}_name,
               hash(hash(i + {salt})) % 100000000 / 1e6 AS {side}_value
        FROM range({first}, {first + rows}) t(i) ORDER BY hash(hash(i) // 16 + {salt})""")
            for side, first, salt in (("left", 0, 1), ("right", rows // 10, 1 << 40))]


def summary(make: Contestants, source: str) -> str:
    """The count, and the sum of the rows' hashes. Doubles may differ in their last bits, so they
    are summed instead, each weighted by its row's hash."""
    def ask(query: str) -> list[str]:
        return output_of(make.duckdb, "-noheader", "-list", "-c", query).split()

    types = ask(f"SELECT column_type FROM (DESCRIBE FROM {source})")
    exact = ", ".join(f"#{i + 1}::VARCHAR" for i, kind in enumerate(types) if kind != "DOUBLE")
    sums = "".join(f", printf('%.9g', fsum(#{i + 1} * (1 + hash({exact}) % 1000)))"
                   for i, kind in enumerate(types) if kind == "DOUBLE")
    return ask(f"SELECT count(*), sum(hash({exact})){sums} FROM {source}")[0]


def written(make: Contestants) -> str:
    files = make.output / "*.csv" if make.output.is_dir() else make.output
    return summary(make, f"read_csv({sql_string(files)})")


def in_sql(query: Query, sources: Sequence[Path]) -> str:
    return query.sql.format(*(f"read_csv({sql_string(path)})" for path in sources))


def expected(make: Contestants, query: Query, sources: Sequence[Path]) -> str:
    return summary(make, f"({in_sql(query, sources)})")


def millrace(make: Contestants, query: Query, sources: Sequence[Path], *options: str) -> Contestant:
    contestant = make.millrace(*query.millrace, *sources, "--format", "csv", *options)
    contestant.answer = lambda: written(make)
    return contestant


def duckdb(make: Contestants, query: Query, sources: Sequence[Path]) -> Contestant:
    script = (f"SET threads={CORES}; SET preserve_insertion_order=false;"
              f" COPY ({in_sql(query, sources)}) TO {sql_string(make.output)} (FORMAT csv)")
    return Contestant(DUCKDB, [make.duckdb, "-c", script], lambda: written(make))


def polars(make: Contestants, query: Query, sources: Sequence[Path]) -> Contestant:
    frame = query.polars.format(*(f"pl.scan_csv({str(path)!r})" for path in sources))
    script = f"import polars as pl; {frame}.sink_csv({str(make.output)!r})"
    command = ["env", f"POLARS_MAX_THREADS={CORES}", make.python(POLARS, "polars"), "-c", script]
    return Contestant(POLARS, command, lambda: written(make))
