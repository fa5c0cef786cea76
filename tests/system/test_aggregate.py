"""The aggregate job gives DuckDB's rows, in key order, whatever befalls the run."""

import csv
import io
import json
import math
import os
import random
import signal
from pathlib import Path

import pytest

import duck
from launch import SANITIZED, SLOW_TESTS, wait_until
from test_memory_bound import BOUND_KIB, MEASURED

TYPES = {"few": "VARCHAR", "many": "BIGINT", "word": "VARCHAR", "n": "BIGINT", "x": "DOUBLE",
         "odd": "DOUBLE", "flag": "BOOLEAN", "day": "DATE"}
TYPED = ["--types", "flag=bool,day=date"]
SQL = {"count": "count({})", "distinct": "count(DISTINCT {})", "sum": "sum({})", "mean": "avg({})",
       "min": "min({})", "max": "max({})", "var": "var_samp({})", "std": "stddev_samp({})",
       "median": "median({})", "quantile": "quantile_cont({}, {}::DOUBLE)",
       "first": "first({} ORDER BY rowid)", "last": "last({} ORDER BY rowid)"}
COLUMNS_OF = {"sum": ["n", "x", "odd", "flag"], "mean": ["n", "x", "odd"], "var": ["n", "x"],
              "std": ["n", "x"], "median": ["n", "x", "day"], "quantile": ["n", "x", "many"]}
EVERYTHING = [("count", "word"), ("distinct", "word"), ("sum", "n"), ("mean", "x"), ("min", "word"),
              ("max", "odd"), ("var", "x"), ("median", "x"), ("quantile", "n", 0.9),
              ("first", "word"), ("last", "n")]


def write_table(rows, seed, files=1):
    chance = random.Random(seed)
    makers = [lambda: chance.choice(["a", "b,", 'c"', "é", "line\nend", "a long key " * 3]),
              lambda: chance.randrange(-rows // 4 - 1, rows // 4 + 1),
              lambda: "w" * chance.randrange(1, 25) + str(chance.randrange(200)),
              lambda: chance.randrange(-2**40, 2**40) >> chance.randrange(41),
              lambda: round(chance.gauss(1000, 50), 3),
              lambda: chance.choice([0.5, -1.25, 3e10] * 9 + [math.nan, math.inf, -math.inf]),
              lambda: chance.choice(["true", "false"]),
              lambda: f"19{chance.randrange(60, 80)}-0{chance.randrange(1, 10)}-11"]
    Path("in").mkdir()
    for number in range(files):
        with open(f"in/{number}.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(TYPES)
            for _ in range(rows // files):
                row = [None if chance.random() < 0.1 else make() for make in makers]
                writer.writerow(row if any(row) else [make() for make in makers])


def random_query(chance):
    items = []
    for function in chance.choices(list(SQL), k=chance.randrange(1, 7)):
        item = (function, chance.choice(COLUMNS_OF.get(function, list(TYPES))))
        items.append(item + ((chance.choice([0, 0.1, 0.75, 1]),) if function == "quantile" else ()))
    return chance.sample(list(TYPES), chance.randrange(4)), items


def arguments(by, items):
    listed = "".join(f",c{i}={function}({','.join(map(str, rest))})"
                     for i, (function, *rest) in enumerate(items))
    return ["aggregate", "in", *TYPED, "--agg", "count" + listed,
            *(["--by", ",".join(by)] if by else [])]


def assert_as_duckdb(output, by, items):
    selected = [*by, 'count(*) AS "count"',
                *(f"{SQL[function].format(*rest)} AS c{i}"
                  for i, (function, *rest) in enumerate(items))]
    grouped = f"GROUP BY ALL ORDER BY {', '.join(by)}" if by else ""
    duck.query(f"""CREATE TABLE t AS FROM read_csv('in/*.csv', header=true, columns={TYPES},
            auto_detect=false, escape='"');
        COPY (SELECT {', '.join(selected)} FROM t {grouped}) TO 'expected.csv'""")
    found, expected = (list(csv.reader(io.StringIO(Path(name).read_text(encoding="utf-8"))))
                       for name in (output, "expected.csv"))
    assert len(found) == len(expected)
    for row, wanted in zip(found, expected):
        assert len(row) == len(wanted) and all(map(agree, row, wanted)), (by, items, row, wanted)


def agree(found, wanted):
    if found == wanted or wanted.lstrip("-").isdigit():
        return found == wanted
    try:
        return (math.isclose(float(found), float(wanted), rel_tol=1e-9, abs_tol=1e-9)
                or math.isnan(float(found)) and math.isnan(float(wanted)))
    except ValueError:
        return found.replace("T", " ") == wanted


def printed(millrace, table, *options, **more):
    Path("t.csv").write_text(table)
    millrace("aggregate", "t.csv", "-o", "out.csv", "--overwrite", *options, **more)
    return Path("out.csv").read_text().splitlines()


@pytest.mark.parametrize("seed", range(60 if SLOW_TESTS else 8))
def test_random_queries(millrace, seed):
    chance = random.Random(seed)
    write_table(chance.choice([60, 3000]), seed, files=chance.choice([1, 3]))
    for ranks in [None, None, [None, 2, None, 3][seed % 4]]:
        by, items = random_query(chance)
        millrace(*arguments(by, items), "-o", "out.csv", "--overwrite", "--split-size",
                 chance.choice(["1K", "7K", "1M"]), "--reducers", chance.choice([1, 2, 5]),
                 ranks=ranks)
        assert_as_duckdb("out.csv", by, items)


@pytest.mark.parametrize("output", [["-o", "out.h5"], ["-o", "out"],
                                    ["-o", "out", "--format", "csv"]])
def test_every_kind_of_result_is_in_key_order(millrace, output):
    write_table(2000, 1)
    by = ["few", "odd", "many"]
    millrace(*arguments(by, EVERYTHING), *output, "--reducers", 3)
    millrace("validate", output[1])
    Path("out.csv").write_bytes(millrace("cat", output[1], "--format", "csv").stdout)
    assert_as_duckdb("out.csv", by, EVERYTHING)


def start_saving(millrace):
    write_table(20_000, 2)
    command = [*arguments(["few", "flag"], EVERYTHING), "-o", "out.csv", "--split-size", "2K",
               "--checkpoint", "saved", "--checkpoint-interval", 0, "--stats", "stats"]
    running = millrace.start(*command, ranks=3)
    wait_until(lambda: len(list(Path("saved").glob("*.mrsegment"))) >= 10)
    return command, running


def test_a_rank_is_killed(millrace):
    _, running = start_saving(millrace)
    ranks = [pid for pid in running.pids()
             if b"\0OMPI_COMM_WORLD_RANK=2\0" in Path(f"/proc/{pid}/environ").read_bytes()]
    os.kill(max(ranks, key=lambda pid: len(os.listdir(f"/proc/{pid}/task"))), signal.SIGKILL)
    running.wait()
    assert json.loads(Path("stats").read_text())["workers_lost"] == 1
    assert_as_duckdb("out.csv", ["few", "flag"], EVERYTHING)


def test_a_run_is_resumed_on_fewer_ranks(millrace):
    command, running = start_saving(millrace)
    running.kill()
    millrace(*command)
    assert json.loads(Path("stats").read_text())["map_tasks_resumed"] >= 5
    assert_as_duckdb("out.csv", ["few", "flag"], EVERYTHING)


@pytest.mark.parametrize("by", [[], ["n", "word"]])
def test_one_huge_group_and_many_small_ones_keep_to_memory(millrace, by):
    Path("in").mkdir()
    rows = 3_000_000 if SLOW_TESTS else 300_000
    duck.query(f"""COPY (SELECT 'a' few, 1 many, md5(i::VARCHAR) || repeat('w', 40) word,
        hash(i) % 99999999 n, hash(i + 1) % 99999999 / 8 x, 0.5 odd, true flag,
        '2024-01-01' AS day FROM range({rows}) t(i)) TO 'in/0.csv'""")
    items = [("distinct", "word"), ("median", "x"), ("first", "word")]
    items = [("max", "word"), ("last", "x")] if by else items
    millrace(*arguments(by, items), "-o", "out.csv", "--memory", "32M", "--stats", "stats",
             prefix=MEASURED, timeout=300)
    assert json.loads(Path("stats").read_text())["spilled_bytes"] > 0
    assert SANITIZED or int(Path("peaks").read_text()) <= BOUND_KIB
    assert_as_duckdb("out.csv", by, items)


def test_long_text_is_kept_within_memory_or_refused(millrace):
    Path("t.csv").write_text("k,t\n" + "".join(f"{i % 3},{chr(97 + i) * (900_000 + i)}\n"
                                               for i in range(24)))
    command = ["aggregate", "t.csv", "-o", "out.csv", "--memory", "32M", "--by", "k", "--agg"]
    said = millrace(*command, ",".join(f"m{i}=max(t)" for i in range(100)), prefix=MEASURED,
                    status=2).stderr
    assert "need --memory" in said
    millrace(*command, "min(t),max(t),first(t),last(t)", prefix=MEASURED)
    rows = [line.split(",")[1:] for line in Path("out.csv").read_text().splitlines()[1:]]
    assert [[(text[0], len(text)) for text in row] for row in rows] == [
        [(chr(97 + i), 900_000 + i) for i in (k, 21 + k, k, 21 + k)] for k in range(3)]
    assert SANITIZED or max(map(int, Path("peaks").read_text().split())) <= BOUND_KIB


def test_an_empty_table_has_one_row_unless_it_is_grouped(millrace):
    listed = "count,count(v),distinct(v),sum(v),mean(v),min(v),std(v),median(v),last(v)"
    assert printed(millrace, "k,v\n", "--agg", listed, "--reducers", 3)[1:] == ["0,0,0,,,,,,"]
    assert printed(millrace, "k,v\n", "--by", "k", "--agg", "sum(v)") == ["k,sum_v"]
    assert printed(millrace, "k,v\na,\n", "--agg", listed)[1:] == ["1,0,0,,,,,,"]


@pytest.mark.parametrize("usual, total", [("", "2.5"), ("1", "400002.5")])
def test_a_value_far_into_the_file_settles_the_type(millrace, usual, total):
    rows = f"a,{usual}\n" * 200_000
    table = f"k,v\n{rows}a,2.5\n{rows}"
    assert printed(millrace, table, "--agg", "sum(v)") == ["sum_v", total]
    Path("t.csv").write_text(table.replace("2.5", "n/a"))
    said = millrace("aggregate", "t.csv", "--agg", "sum(v)", status=2).stderr
    assert all(part in said for part in ["sum(v)", "t.csv", "line 200002", '"n/a"'])


def test_columns_are_named_after_their_functions(millrace):
    table = 'Price (EUR),"a,b",v\n1,2,3\n'
    listed = ('COUNT(*), avg = mean(v),sum(Price (EUR)),"x,y"=max("a,b"),quantile(v,.5),'
              'quantile(v, 0.99),quantile("a,b",1)')
    assert next(csv.reader(printed(millrace, table, "--agg", listed, "--agg", "first(v)"))) == [
        "count", "avg", "sum_Price (EUR)", "x,y", "quantile_v_0.5", "quantile_v_0.99",
        "quantile_a,b", "first_v"]


def test_vectors_and_times(millrace):
    table = 'k,v,t\na,"[1,2]",2024-01-01\na,"[3,-6]",2024-01-02\na,,\nb,,\n'
    lines = printed(millrace, table, "--types", "v=int64[2],t=date", "--by", "k", "--agg",
                    "sum(v),min(v),count(v),distinct(v),mean(t)")
    assert lines[1:] == ['a,"[4,-4]","[1,-6]",2,2,2024-01-01 12:00:00', "b,,,0,0,"]


@pytest.mark.parametrize("options, cause", [
    ([], "--agg"),
    (["--agg", "total(v)"], 'no function "total"; the functions are count, distinct, sum'),
    (["--agg", "count,"], "no function"),
    (["--agg", "sum"], "sum needs a column"),
    (["--agg", "sum(v"], "not closed"),
    (["--agg", "sum(v) count"], "comma is missing"),
    (["--agg", "quantile(v)"], "from 0 to 1"),
    (["--agg", "quantile(v,90)"], "from 0 to 1"),
    (["--agg", "sum(w)"], "k, v"),
    (["--agg", "count", "--by", "w"], "k, v"),
    (["--agg", "k=count", "--by", "k"], 'two columns named "k"'),
    (["--agg", "median(k)"], "line 2"),
    (["--agg", "sum(v)"], "the sum of v for one key does not fit")])
def test_what_is_refused(millrace, options, cause):
    Path("t.csv").write_text(f"k,v\na,{2**63 - 1}\nb,1\n")
    assert cause in millrace("aggregate", "t.csv", "-o", "out", *options, status=2).stderr
    assert os.listdir() == ["t.csv"]
