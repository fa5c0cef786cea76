"""sort --by, distinct and select against DuckDB; and shuffle."""

import collections
import gzip
import json
import random
from pathlib import Path

import pytest

from launch import SLOW_TESTS
from random_tables import Table, expected, random_layout, read_jsonl

NAMES = ["t1", "i1", "d1", "t2"]
seeds = pytest.mark.parametrize("seed", range(150 if SLOW_TESTS else 12))


def random_case(seed):
    rng = random.Random(seed)
    table = Table(rng, rng.choice(["in.csv", "in.jsonl"]), NAMES, rng.choice([1, 50, 4000]),
                  rng.choice([2, 30, 5000]))
    return rng, table, rng.sample(NAMES, rng.randint(1, 3))


def run(millrace, seed, *command):
    millrace(*command, *random_layout(random.Random(-seed)), "--overwrite", "-o", "out.jsonl",
             ranks=3 if seed % 6 == 0 else None)
    return read_jsonl("out.jsonl")


@seeds
def test_sort(millrace, seed):
    rng, table, names = random_case(seed)
    by = ",".join(name + rng.choice(["", ":asc", ":desc", ":DESC"]) for name in names)
    rows = expected(f"FROM {table.sql} ORDER BY {by.replace(':', ' ')}, id")
    assert run(millrace, seed, "sort", "--by", by, table.path) == rows
    limit = rng.choice([0, 1, 10, 700, 10**6])
    assert run(millrace, seed + 1, "sort", "--by", by, "--limit", limit, table.path) == rows[:limit]


@seeds
def test_distinct(millrace, seed):
    _, table, names = random_case(seed)
    by = ",".join(names)
    assert run(millrace, seed, "distinct", "--by", by, table.path) == \
        expected(f"SELECT DISTINCT ON ({by}) * FROM {table.sql} ORDER BY {by}, id")
    millrace("select", "--columns", by, table.path, "-o", "some")
    assert run(millrace, seed + 1, "distinct", "some") == \
        expected(f"SELECT DISTINCT {by} FROM {table.sql} ORDER BY {by}")


@seeds
def test_select(millrace, seed):
    _, table, names = random_case(seed)
    columns = ",".join(names)
    assert run(millrace, seed, "select", "--columns", columns, table.path) == \
        expected(f"SELECT {columns} FROM {table.sql} ORDER BY id")


def text_of(millrace, *command, **options):
    millrace(*command, "--overwrite", "-o", "out.csv", **options)
    return Path("out.csv").read_text()


def test_select_reaches_into_objects(millrace):
    Path("in.jsonl").write_text('{"a": {"b": 1, "c": "x"}, "d": 2}\n{"d": 3}\n')
    assert text_of(millrace, "select", "--columns", "d,a.b", "in.jsonl") == "d,a.b\n2,1\n3,\n"


def test_awkward_names_and_the_sign_of_zero(millrace):
    Path("in.csv").write_text('"a:b, ""c""",x y\n0.0,1\n-0.0,2\n1.5,3\n')
    assert text_of(millrace, "sort", "--by", '"a:b, ""c""":desc, x y', "in.csv") == \
        '"a:b, ""c""",x y\n1.5,3\n0.0,1\n-0.0,2\n'


@pytest.mark.parametrize("command", [["sort", "--by", "a"], ["sort", "--by", "a", "--limit", 3],
                                     ["distinct"], ["select"], ["shuffle", "--seed", 1]])
def test_a_header_alone(millrace, command):
    Path("in.csv").write_text("a,b\n")
    assert text_of(millrace, *command, "in.csv") == "a,b\n"


@pytest.mark.parametrize("command", [["sort", "--by", "n:desc", "--limit", 2],
                                     ["distinct", "--by", "k"]])
def test_few_rows_are_shuffled(millrace, command):
    Path("in.csv").write_text("k,n\n" + "".join(f"{n % 2},{n}\n" for n in range(100_000)))
    text = text_of(millrace, *command, "in.csv", "--stats", "stats.json")
    assert text == ("k,n\n1,99999\n0,99998\n" if command[0] == "sort" else "k,n\n0,0\n1,1\n")
    assert json.loads(Path("stats.json").read_text())["shuffled_bytes"] < 2000


@pytest.mark.parametrize("command, message", [
    (["sort", "--by", "c"], "a, b"),
    (["sort", "--by", "a:down"], "asc or desc"),
    (["sort", "--by", "a", "-r"], "COLUMN:desc"),
    (["sort", "--by", "a", "-k", "1"], "--key is for lines"),
    (["sort", "--limit", 1], "needs --by"),
    (["sort", "--sep", ";"], "needs --by"),
    (["distinct", "--by", "c"], "a, b"),
    (["select", "--columns", "a,a"], "twice"),
    (["shuffle"], "needs --seed"),
    (["shuffle", "--seed", 1, "--lines", "--sep", ";"], "is for tables"),
])
def test_bad_usage(millrace, command, message):
    Path("in.csv").write_text("a,b\n1,2\n")
    assert message in millrace(*command, "in.csv", status=2).stderr


@pytest.mark.parametrize("name, text, key, refused", [
    ("in.csv", '"Smith, J",2\n', "2,2", True),
    ("in.CSV", '1,"Smith, J"\n', "2,2", True),
    ("in.csv", '1,"two\nlines"\n', "1,1", True),
    ("in.csv", '1,"Smith, J"\n', "1,1", False),
    ("in.csv", '"say ""hi""",5" nail,2\n', "3,3", False),
    ("in.txt", '"Smith, J",2\n', "2,2", False),
])
def test_the_line_sort_does_not_split_quoted_csv(millrace, name, text, key, refused):
    Path(name).write_text(text)
    done = millrace("sort", "-t,", "-k", key, name, status=2 if refused else 0)
    assert "--by" in done.stderr if refused else done.stdout.decode() == text


def shuffled(millrace, seed, *arguments, **options):
    millrace("shuffle", "--seed", seed, *arguments, "--overwrite", "-o", "out.txt", **options)
    return Path("out.txt").read_text().splitlines()


def test_the_order_of_a_shuffle_depends_on_the_seed_alone(millrace):
    lines = [str(number) for number in range(20_000)]
    Path("in.txt").write_text("\n".join(lines))
    Path("parts").mkdir()
    Path("parts/a.csv").write_text("\n".join(["n", *lines[:777]]))
    Path("parts/b.csv.gz").write_bytes(gzip.compress("\n".join(["n", *lines[777:]]).encode()))
    order = shuffled(millrace, 1, "in.txt")
    assert sorted(order, key=int) == lines
    assert shuffled(millrace, 1, "in.txt", "--split-size", 999, "--reducers", 7, ranks=3) == order
    assert text_of(millrace, "shuffle", "--seed", 1, "parts", "--split-size", 999, "--reducers", 5,
                   ranks=2).split() == ["n", *order]
    assert sum(a == b for a, b in zip(order, shuffled(millrace, 2, "in.txt"))) < 10

    # Each tenth of the input spreads evenly over the tenths of the result: 81 degrees of freedom.
    cells = collections.Counter((int(line) // 2000, at // 2000) for at, line in enumerate(order))
    assert len(cells) == 100 and 40 < sum((n - 200) ** 2 / 200 for n in cells.values()) < 140


def test_equal_lines_are_spread_too(millrace):
    Path("in.txt").write_text("a\n" * 5000 + "\n" * 5000)
    order = shuffled(millrace, 0, "in.txt", "--reducers", 4)
    assert sorted(order) == [""] * 5000 + ["a"] * 5000
    assert 4750 < sum(a != b for a, b in zip(order, order[1:])) < 5250
