"""--where and --column, and the counts of rows."""

import csv
import json
import random
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest

import duck

VALUES = {
    "i": [-(2**63), -3, -2, 0, 2, 3, 2**53, 2**53 + 1, 2**63 - 1],
    "d": ["-inf", -2.5, "-0.0", 0, 0.1, 2.5, 1e30, "inf", "nan"],
    "the text": ["a", "A", "ab", "é", "it's", " a ", "a and b = c", "10", "9", "null"],
    "day": ["1969-12-31", "1970-01-01", "2024-02-29"],
    "time": ["1969-12-31 23:59:59.5", "2024-02-29 00:00:00", "2024-02-29 12:30:00"],
    "b": ["true", "false"],
}
TYPES = ["--types", "day=date,time=timestamp,b=bool"]
SOURCE = """read_csv('t.csv', header=true, columns={'n': bigint, 'i': bigint, 'd': double,
            'the text': text, 'day': date, 'time': timestamp, 'b': bool})"""


def write_csv(path, header, lines):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header, *lines])


@pytest.fixture
def table():
    rng = random.Random(1)
    lines = [[n, *(rng.choice([*values, None]) for values in VALUES.values())] for n in range(2500)]
    write_csv("t.csv", ["n", *VALUES], lines)
    return lines


def rows(millrace, *arguments, **options):
    printed = millrace(*arguments, "--format", "jsonl", **options).stdout
    return [json.loads(line) for line in printed.splitlines()]


def wheres(tests):
    return [word for test in tests for word in ("--where", test)]


def kept(millrace, *tests):
    return [
        row["n"]
        for row in rows(millrace, "select", "--columns", "n", "t.csv", *TYPES, *wheres(tests))
    ]


def test_random_conditions_agree_with_duckdb(millrace, table):
    rng = random.Random(2)
    queries = []
    for _ in range(40):
        tests = []
        for name in rng.sample(list(VALUES), rng.choice([1, 1, 2])):
            value = str(rng.choice(VALUES[name])).replace("'", "''")
            tests.append(f"\"{name}\" {rng.choice('= != < <= > >='.split())} '{value}'")
        queries.append(tests)
    queries += [["i is null"], ["d IS NOT NULL", '"the text" is null']]
    expected = duck.query(
        f"with t as (from {SOURCE}) "
        + " union all ".join(
            f"select {i} q, coalesce(list(n order by n), []) n from t where {' and '.join(tests)}"
            for i, tests in enumerate(queries)
        )
        + " order by q"
    )
    for tests, answer in zip(queries, expected, strict=True):
        assert kept(millrace, *tests) == answer["n"], tests


@pytest.mark.parametrize(
    "value",
    [
        "2.5",
        "-2.5",
        "-0.5",
        "1e30",
        "-1e30",
        "2.0",
        "0.2e1",
        "30e-1",
        "1e-30",
        "9007199254740992.5",
        "2.00000000000000000001",
        "9223372036854775808",
        "-9223372036854775808.5",
        "+3",
        "-.0",
    ],
)
def test_integers_are_compared_exactly(millrace, table, value):
    for sign, holds in (("<", Fraction.__gt__), ("=", Fraction.__eq__)):
        assert kept(millrace, f"i{sign}{value}") == [
            n for n, i, *_ in table if i is not None and holds(Fraction(value), i)
        ]


@pytest.mark.parametrize(
    "test, column, values",
    [
        ("The Text = it's", 3, ["it's"]),
        ("  the text==a  ", 3, ["a"]),
        ('the text = " a "', 3, [" a "]),
        ("the text ~ ^\\w$", 3, ["a", "A", "é", "9"]),
        ("the text ~ (?i)^A|'", 3, ["a", "A", "ab", "it's", "a and b = c"]),
        ("the text !~ [a-z0-9]", 3, ["A", "é"]),
        ("the text = 10", 3, ["10"]),
        ("the text = ''", 3, []),
        ("day < 1969-12-31 12:00", 4, ["1969-12-31"]),
        ("day = 2024-02-29T01:00", 4, []),
        ("time = 2024-02-29T13:30+01:00", 5, ["2024-02-29 12:30:00"]),
        ("time <= 2024-02-29", 5, VALUES["time"][:2]),
    ],
)
def test_spellings(millrace, table, test, column, values):
    assert kept(millrace, test) == [row[0] for row in table if row[column] in values]


@pytest.mark.parametrize(
    "test, message",
    [
        ("i > ten", '"ten" is not a number'),
        ("d > 1,5", '"1,5" is not a number'),
        ("j = 1", "no column 'j'; its columns are n, i, d"),
        ("i", "expected COLUMN OP VALUE"),
        ("= 1", "expected COLUMN OP VALUE"),
        ("i =", "the value is missing"),
        ("i => 1", "the operator"),
        ("day > 01/02/2024", "YYYY-MM-DD"),
        ("b = yes", "true or false"),
        ("i ~ 1", "~ needs text"),
        ("the text ~ (", "bad pattern"),
        ("the text = 'a", "not closed"),
        ("i = NULL", "is null"),
        ("the text = a and i > 1", "one condition"),
        ("the text = 'a' or i > 1", "one condition"),
        ("the text > 5", "t.csv, line"),
    ],
)
def test_refusals(millrace, table, test, message):
    said = millrace("select", "t.csv", *TYPES, "--where", test, status=2).stderr
    assert message in said and f"--where '{test}'" in said


def test_the_type_of_a_tested_column_comes_from_all_rows(millrace):
    write_csv(
        "t.csv",
        ["n", "v", "none"],
        [[n, "n/a" if n == 40000 else n % 10, None] for n in range(90000)],
    )
    select = ["select", "--columns", "n", "t.csv", "--where"]
    assert rows(millrace, *select, "v = n/a") == [{"n": 40000}]
    assert 'line 40002, has "n/a"' in millrace(*select, "v > 5", status=2).stderr
    assert rows(millrace, *select, "none > 5") == []


@pytest.mark.parametrize("how", ["inner", "left", "outer", "semi", "anti"])
def test_a_join_is_filtered_as_by_sql(millrace, how):
    rng = random.Random(3)
    for name, key, low in (("l", "k", 0), ("r", "id", 10)):
        write_csv(
            f"{name}.csv",
            [key, "v", name],
            [
                [rng.choice([None, *range(low, low + 30)]), rng.choice([None, 1, 2, 3]), n]
                for n in range(40)
            ],
        )
    filters = how in ("semi", "anti")
    key = "coalesce(k, id)" if how == "outer" else "k"
    names = {"k": key, "v": "l.v", "v_right": "r.v", "id": "id"}
    for tests in (
        ["k > 15"],
        ["k is null"],
        ["v != 2"],
        ["v is null"],
        ["v_right < 3"],
        ["v_right is null"],
        ["id > 15"],
        ["v > 1", "v_right > 1"],
    ):
        used = [test.split()[0] for test in tests]
        command = ["join", "--on", "k=id", "--how", how, "l.csv", "r.csv", *wheres(tests)]
        if (filters and {"v_right", "id"} & set(used)) or (how, tests[0]) in (
            ("outer", "v is null"),
            ("outer", "v_right is null"),
            ("left", "v_right is null"),
        ):
            assert "--where" in millrace(*command, status=2).stderr
            continue
        expected = duck.query(
            f"select {key} k, l.v, l.l {'' if filters else ', r.v v_right, r.r'} from 'l.csv' l "
            f"{how.replace('outer', 'full')} join 'r.csv' r on k = id where "
            + " and ".join(names[name] + test[len(name) :] for name, test in zip(used, tests))
        )
        for method in ([], ["--no-broadcast"]):
            assert sorted(map(str, rows(millrace, *command, *method))) == sorted(
                map(str, expected)
            ), tests


NOTES = ["007", "1.50", None, 'a "b"\nb a', "NA", "b,a"]


@pytest.fixture
def notes():
    write_csv("a.csv", ["n", "note"], [[n, NOTES[n % 6]] for n in range(6000)])
    write_csv("none.csv", ["n", "note"], [])
    Path("b.jsonl").write_text('{"n": 1, "note": 1.50}\n{"n": 2, "note": "\\u00e9\\na"}\n')


def pairs(done):
    return [tuple(json.loads(line).values()) for line in done.stdout.splitlines()]


def test_words_of_a_column(millrace, notes):
    assert dict(
        pairs(millrace("wordcount", "--column", "Note", "a.csv", "b.jsonl", "--format", "jsonl"))
    ) == {
        "007": 1000,
        "1.50": 1001,
        "a": 2001,
        '"b"': 1000,
        "b": 1000,
        "NA": 1000,
        "b,a": 1000,
        "é": 1,
    }
    assert (
        millrace("wordcount", "--column", "note", "--where", "n < 2", "a.csv").stdout
        == b"007\t1\n1.50\t1\n"
    )
    assert (
        b'a\t{"a.csv":3000,"b.jsonl":1}\n'
        in millrace("index", "--column", "note", "a.csv", "b.jsonl").stdout
    )
    assert "needs --column" in millrace("wordcount", "--where", "n < 2", "a.csv", status=2).stderr
    said = millrace("wordcount", "--column", "x", "a.csv", status=2).stderr
    assert "no column 'x'; its columns are n, note" in said


@pytest.mark.parametrize("ranks, split_size", [(None, 777), (None, "1M"), (2, 5000)])
def test_grep_numbers_rows(millrace, notes, ranks, split_size):
    common = ["--column", "note", "a.csv", "--split-size", split_size, "--format", "jsonl"]
    assert pairs(millrace("grep", "^0|a$", *common, "--where", "n > 3000", ranks=ranks)) == [
        (f"a.csv:{n + 1}", NOTES[n % 6]) for n in range(3001, 6000) if n % 6 in (0, 3, 5)
    ]
    assert pairs(millrace("grep", "-vc", "b", "none.csv", "b.jsonl", *common, ranks=ranks)) == [
        ("a.csv", 3000),
        ("b.jsonl", 2),
        ("none.csv", 0),
    ]


def counts(millrace, *arguments, **options):
    millrace(*arguments, "--stats", "stats", "--report", "report.html", **options)
    return json.loads(Path("stats").read_text())["rows"]


def test_rows_in_each_phase(millrace, notes):
    assert counts(
        millrace, "aggregate", "--by", "note", "--agg", "count", "a.csv", "--where", "n < 600"
    ) == {
        "read": 6000,
        "after_where": 600,
        "map_in": 600,
        "map_out": 600,
        "shuffled": 6,
        "reduce_in": 6,
        "reduce_out": 6,
    }
    assert "after --where<td class=n>600" in Path("report.html").read_text()
    Path("a.txt").write_text("a b a\n\nc")
    assert counts(millrace, "wordcount", "a.txt") == {
        "read": 3,
        "after_where": 3,
        "map_in": 3,
        "map_out": 4,
        "shuffled": 3,
        "reduce_in": 3,
        "reduce_out": 3,
    }
    assert counts(
        millrace, "join", "--on", "n", "a.csv", "b.jsonl", "--split-size", 5000, ranks=2
    ) == {
        "read": 6002,
        "after_where": 6002,
        "map_in": 6000,
        "map_out": 2,
        "shuffled": 2,
        "reduce_in": 2,
        "reduce_out": 2,
    }
    sorting = counts(
        millrace, "sort", "--by", "note", "a.csv", "--reducers", 3, "--split-size", 5000
    )
    assert set(sorting.values()) == {6000}, "sampling is not counted"


def test_grep_counts_each_member_and_each_file_without_a_match(millrace, notes):
    subprocess.run(["tar", "cf", "t.tar", "none.csv", "b.jsonl"], check=True)
    done = millrace("grep", "-c", "é", "--column", "note", "a.csv", "t.tar", "--split-size", 5000)
    assert done.stdout == b"a.csv\t0\nt.tar/b.jsonl\t1\nt.tar/none.csv\t0\n"
