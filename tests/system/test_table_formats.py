"""Tables as people save them, round trips through cat, and the limits of width and size."""

import json
import os
from pathlib import Path

import pytest


def rows_of(millrace, *arguments, **options):
    printed = millrace("select", *arguments, "--format", "jsonl", **options).stdout
    return [json.loads(line) for line in printed.splitlines()]


def refusal(millrace, *arguments):
    return millrace("select", *arguments, status=2).stderr


@pytest.mark.parametrize("end", ["Total,3", '"TOTAL:",3\r\n,\r\n', "Sum,3\n\nSource: us,\n"])
@pytest.mark.parametrize("rows, ranks", [(1, None), (40000, 3)])
def test_a_row_of_totals_needs_a_choice(millrace, end, rows, ranks):
    Path("in.csv").write_text("k,v\n" + "a,1\n" * rows + end)
    query = ["aggregate", "--agg", "sum(v)", "in.csv", "--split-size", "20K"]
    said = millrace(*query, status=2, ranks=ranks).stderr
    assert f"in.csv, line {rows + 2}" in said and "--total-row" in said
    for choice, total in ("skip", rows), ("keep", rows + 3):
        assert millrace(*query, "--total-row", choice).stdout.split() == [b"sum_v", b"%d" % total]


@pytest.mark.parametrize("text", ["k,v\nTotal,3\nb,1\n", "k,v\na,b\nTotal,c\n", "k\na\nTotal\n"])
def test_other_rows_named_total_are_data(millrace, text):
    Path("in.csv").write_text(text)
    assert len(rows_of(millrace, "in.csv")) == 2


@pytest.mark.parametrize("text, expected", [
    ("Sales 2024\n\nv\n1\n2\n", [{"v": 1}, {"v": 2}]),
    ("# by us\r\n# today\r\nv\r\n1.5\r\n", [{"v": 1.5}]),
    ("v\nn/a\n1\n", [{"v": "n/a"}, {"v": "1"}]),
    ('v\n\nx\n"1"\n', [{"v": None}, {"v": "x"}, {"v": "1"}]),
    ("Report,2024-01-01,\n,,\na,b,c\nx,y,z\n", [{"a": "x", "b": "y", "c": "z"}]),
    ("Sales, north\n\na,b,c\nx,y,z\n", [{"a": "x", "b": "y", "c": "z"}])])
def test_titles(millrace, text, expected):
    Path("in.csv").write_bytes(text.encode())
    assert rows_of(millrace, "in.csv") == expected


@pytest.mark.parametrize("low, high", [("$5", "$10"), ("9%", "10%"), ("31/01/2024", "01/02/2024")])
def test_amounts_and_dates_are_ordered_as_text_only_on_request(millrace, low, high):
    Path("in.csv").write_text(f"k,v\na,{low}\nb,{high}\n")
    for query in (["sort", "--by", "v"], ["aggregate", "--agg", "max(v)"],
                  ["select", "--where", f"v >= {low}"]):
        assert f'in.csv, line 2, has "{low}"' in millrace(*query, "in.csv", status=2).stderr
        assert millrace(*query, "in.csv", "--types", "v=text").stdout.endswith(f"{low}\n".encode())
    assert rows_of(millrace, "in.csv", "--where", f"v != {low}") == [{"k": "b", "v": high}]


def write_jsonl(rows):
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_what_cat_prints_reads_back(millrace):
    rows = [{"t": "1,200.25", "n": 1}, {"t": None, "n": None}, {"t": "3,000.5", "n": 2}]
    write_jsonl(rows)
    millrace("select", "in.jsonl", "-o", "r.h5")
    Path("printed.csv").write_bytes(millrace("cat", "r.h5").stdout)
    assert rows_of(millrace, "printed.csv") == rows


@pytest.mark.parametrize("rows", [[{"t": "1,200.25"}, {"t": None}, {"t": "1,200"}],
                                  [{"k": "a", "n": 1}, {"k": "total", "n": 1}]])
def test_a_file_that_a_job_wrote_reads_back(millrace, rows):
    write_jsonl(rows)
    millrace("select", "in.jsonl", "-o", "r.csv")
    if not os.listxattr("r.csv"):
        pytest.skip("the file system has no extended attributes")
    assert rows_of(millrace, "r.csv") == rows


def needed_memory(said):
    return said.split("--memory ")[1].split()[0]


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_a_wide_table_is_refused_with_the_memory_that_it_needs(millrace, name):
    row = {f"c{i}": i for i in range(10000)}
    write_jsonl([row])
    Path("in.csv").write_text(",".join(row) + "\n" + ",".join(map(str, row.values())) + "\n")
    said = refusal(millrace, name, "--memory", "32M")
    assert "10000 columns" in said
    enough = ["--memory", needed_memory(said)]
    assert rows_of(millrace, name, *enough) == [row]
    assert "10000 columns" in refusal(millrace, name, *enough, "-o", "r.h5")


@pytest.mark.parametrize("name, value", [("in.csv", "\1" * 10**6), ("in.jsonl", [0] * 1200000)],
                         ids=["escapes", "values"])
def test_a_row_that_would_swell_is_refused_with_the_memory_that_it_needs(millrace, name, value):
    Path(name).write_text(f"v\n{value}\n" if name == "in.csv" else json.dumps({"v": value}))
    said = refusal(millrace, name, "--memory", "32M", "-o", "r.jsonl")
    assert len(rows_of(millrace, name, "--memory", needed_memory(said))) == 1
