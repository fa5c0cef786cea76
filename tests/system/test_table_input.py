"""Reading CSV and JSON Lines in the engine, through tests/programs/table_input.c."""

import bz2
import csv
import gzip
import io
import json
import random
import signal
import tarfile
import zipfile
from pathlib import Path

import pytest

import duck
from hosts import Hosts
from launch import wait_until

ROWS = 30000
STARTS_OVER = "the job starts over"


@pytest.fixture
def table(program):
    return program("table_input")


def read_output(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def stats():
    return json.loads(Path("stats.json").read_text())


def copy(table, *arguments, **options):
    """The rows that come out, and what was said."""
    Path("out.jsonl").unlink(missing_ok=True)
    said = table(*arguments, "-o", "out.jsonl", "--stats", "stats.json", **options).stderr
    return read_output(), said


def typed(rows):
    """Tells 1 from 1.0, and keeps the order of columns."""
    return [repr(row) for row in rows]


def write_csv(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def seeded_rows(seed, flaw=None):
    """The flaw lies between the places that the probe samples."""
    chance = random.Random(seed)
    words = ["a", "b c", 'say "x"', "1,2", "é", "two\nlines", None]
    rows = [{"id": chance.randrange(10**9), "n": chance.choice([None, chance.randrange(-99, 99)]),
             "text": chance.choice(words)} for _ in range(ROWS)]
    late = rows[ROWS * 6 // 10]
    if flaw == "double":
        late["n"] = 0.5
    elif flaw == "text":
        late["n"] = "n/a"
    elif flaw == "quotes":
        late["text"] = "\n" + "1,2,bogus\n" * 9000
    return rows


def by_duckdb(path):
    return duck.query(f"from read_csv('{path}', sample_size = -1)")


@pytest.mark.parametrize("flaw, ranks, split_size, options", [
    (None, None, "7001", []), (None, 3, "50K", []), ("double", 2, "30K", []),
    ("text", None, "1M", []), ("text", None, "100K", ["--isolate"]), ("quotes", 3, "20K", [])])
def test_rows_and_types_are_those_of_a_full_scan(table, flaw, ranks, split_size, options):
    write_csv("in.csv", seeded_rows(1, flaw))
    rows, said = copy(table, "in.csv", "--split-size", split_size, "--fail-on", "bogus", *options,
                      ranks=ranks)
    assert typed(rows) == typed(by_duckdb("in.csv"))
    assert ("bind 2" in said) == (flaw is not None) and "bind 3" not in said
    assert (STARTS_OVER in said) == (flaw in ("double", "text"))
    assert stats()["counters"] == {"rows": ROWS} and len(stats()["stages"]) == 1


@pytest.mark.parametrize("flaw", [None, "double", "quotes"])
def test_a_total_order_is_sampled_evenly(table, flaw):
    write_csv("in.csv", seeded_rows(2, flaw))
    table("in.csv", "--sorted", "--reducers", 4, "--split-size", "40K", "-o", "out", "--format",
          "jsonl", "--report", "report.html")
    parts = [read_output(path) for path in sorted(Path("out").glob("part-*"))]
    assert typed(sum(parts, [])) == typed(sorted(by_duckdb("in.csv"), key=lambda row: row["id"]))
    assert len(parts) == 4 and max(map(len, parts)) < ROWS * 0.35


def test_a_rank_that_is_lost_between_the_tries_costs_nothing(table):
    write_csv("in.csv", seeded_rows(3, "text"))
    rows, _ = copy(table, "in.csv", "--split-size", "20K", "--lose-rank", 2, ranks=3)
    assert typed(rows) == typed(by_duckdb("in.csv"))
    assert stats()["workers_lost"] == 1 and stats()["counters"] == {"rows": ROWS}


@pytest.mark.parametrize("stop_at, binds_again", [(ROWS // 3, True), (ROWS * 9 // 10, False)])
def test_a_resumed_job_never_mixes_two_guesses(table, stop_at, binds_again):
    rows = seeded_rows(4, "double")
    rows[stop_at]["text"] = "pause"
    write_csv("in.csv", rows)
    arguments = ["in.csv", "--split-size", "20K", "--wait-on", "pause", "--checkpoint", "saved",
                 "--checkpoint-interval", 0]
    running = table.start(*arguments, "-o", "out.jsonl")
    wait_until(lambda: Path("waiting").exists() and len(list(Path("saved").glob("*-*"))) > 3 and
               (binds_again or "bind 2" in running.stderr))
    running.send_signal(signal.SIGTERM)
    running.wait(None)
    Path("go").touch()
    rows, said = copy(table, *arguments)
    assert typed(rows) == typed(by_duckdb("in.csv")) and stats()["counters"] == {"rows": ROWS}
    assert ("bind 2" in said) == binds_again == (stats()["map_tasks_resumed"] == 0)


def test_a_resume_that_binds_differently_starts_afresh(table):
    rows = seeded_rows(5)
    rows[-1]["text"] = "pause"
    write_csv("in.csv", rows)
    write_csv("side.csv", rows[:2000])
    arguments = ["in.csv", "side.csv", "--two", "--split-size", "20K", "--wait-on", "pause",
                 "--checkpoint", "saved", "--checkpoint-interval", 0]
    running = table.start(*arguments, "-o", "out.jsonl", "--memory", "1G")
    wait_until(Path("waiting").exists)
    running.send_signal(signal.SIGTERM)
    running.wait(None)
    Path("go").touch()
    assert "starts afresh" in copy(table, *arguments, "--memory", "32M")[1]
    assert stats()["counters"] == {"rows": ROWS, "other_rows": 2000}


def test_a_broadcast_table_can_refute_the_guess(table):
    Path("main.csv").write_text("a\n1\n")
    write_csv("side.csv", seeded_rows(6, "text"))
    _, said = copy(table, "main.csv", "side.csv", "--two", "--memory", "8G", "--split-size", "100K")
    assert "bind 2" in said and stats()["counters"] == {"rows": 1, "broadcast_rows": ROWS}
    assert "takes 2 inputs" in table("main.csv", "--two", status=2).stderr


def test_each_node_scans_its_own_disk(table):
    rows = seeded_rows(7, "double")
    with Hosts() as hosts:
        hosts.make(2)
        write_csv("disks/1/a.csv", rows)
        Path("disks/0/b.csv").write_text("more,id\nx,5\n")
        Path("disks/0/side.txt").write_text("k\n1\n")
        got, _ = copy(table, "disk/*.csv", "disk/side.txt", "--two", "--local-input",
                      "--split-size", "50K", ranks=2, launcher_options=hosts.options(1, 1),
                      executable=hosts.mpirun)
    expected = [{**row, "more": None} for row in by_duckdb("disks/1/a.csv")]
    assert typed(got) == typed([*expected, {"id": 5, "n": None, "text": None, "more": "x"}])
    assert stats()["counters"] == {"rows": ROWS + 1, "other_rows": 1}


@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz"])
def test_bind_names_the_value_that_made_a_column_text(table, name):
    text = b"a,b\n" + b"1,2\n" * 100000 + b"1,n/a\n" + b"1,2\n" * 70000
    Path(name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    said = table(name, "--number", "B", "--split-size", "100K", status=2).stderr
    assert f'B is text: {name}, line 100002, has "n/a"' in said


CSV = "city,n\nZürich,1\n"
JSONL = '{"city": "Zürich", "n": 1}\n'


def test_each_file_has_its_own_format(table):
    files = {
        "a.CSV": CSV.encode(), "b.TSV": CSV.replace(",", "\t").encode(), "c": CSV.encode(),
        "d.txt": CSV.replace(",", "\t").encode("utf-16"), "e.csv": CSV.encode("utf-8-sig"),
        "f.NDJSON": JSONL.encode(), "g.json": JSONL.encode("utf-16"), "h.log": JSONL.encode(),
        "i.csv.gz": gzip.compress(CSV.encode("utf-16")), "j.bz2": bz2.compress(JSONL.encode()),
        "k.csv": "N;City\n1;Zürich\n".encode(), "l.csv": b"", "m.csv": b"city,n\n"}
    Path("in").mkdir()
    for name, content in files.items():
        Path("in", name).write_bytes(content)
    with zipfile.ZipFile("in/n.zip", "w") as archive:
        archive.writestr("one.csv", CSV)
        archive.writestr("two.jsonl", JSONL)
    rows, said = copy(table, "in", "--quiet")
    assert rows == [{"city": "Zürich", "n": 1}] * 13 and "millrace" not in said
    Path("latin.csv").write_bytes(CSV.encode("latin1"))
    assert copy(table, "latin.csv", "--encoding", "latin1")[0] == rows[:1]
    assert "--encoding" in table("latin.csv", status=2).stderr


def test_columns_may_first_come_in_a_later_member_or_line(table):
    with tarfile.open("in.tar.gz", "w:gz") as archive:
        for name, content in ("1.csv", b"a\n1\n"), ("2.csv", b"b,a\nx,2.5\n"):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    rows, said = copy(table, "in.tar.gz")
    assert typed(rows) == typed([{"a": 1.0, "b": None}, {"a": 2.5, "b": "x"}])
    assert "such as 'b' in in.tar.gz/1.csv" in said
    Path("in.jsonl").write_text('{"a": 1}\n' * 20000 + '{"late": {"b": 2}}\n')
    rows, _ = copy(table, "in.jsonl", "--use", "late.b", "--use", "a", "--split-size", "50K")
    assert rows == [{"late.b": None, "a": 1}] * 20000 + [{"late.b": 2, "a": None}]


def test_columns_that_differ_only_in_case_stay_apart(table):
    Path("1.csv").write_text("a,A\n1,2\n")
    Path("2.csv").write_text("A,b\n3,4\n")
    assert copy(table, "1.csv", "2.csv", "--use", "a")[0] == [{"a": 1}, {"a": None}]


def test_many_files_give_their_columns_in_input_order(table):
    Path("in").mkdir()
    for number in range(2200):
        Path(f"in/{number:04}.csv").write_text(f"n,c{number // 300}\n{number},x\n")
    rows, said = copy(table, "in")
    assert list(rows[0]) == ["n", *(f"c{number}" for number in range(8))]
    assert [row["n"] for row in rows] == list(range(2200)) and "bind 2" not in said


@pytest.mark.parametrize("content, options, expected", [
    ("a:b\n1,5:007\n", ["--sep", ":", "--decimal", ",", "--types", "B=int64"], {"a": 1.5, "b": 7}),
    ('"x\t2\n', ["--sep", r"\t", "--no-header", "--no-quotes"], {"1": '"x', "2": 2}),
    ("a,b\n1,2\n", ["--types", "a=text", "--types", "b=double"], {"a": "1", "b": 2.0})])
def test_options_overrule_what_is_found(table, content, options, expected):
    Path("in.csv").write_text(content)
    assert typed(copy(table, "in.csv", *options)[0]) == typed([expected])


@pytest.mark.parametrize("options, message", [
    (["--use", "c"], "no column 'c'; its columns are a, b"),
    (["--number", "c"], "no column 'c'; its columns are a, b"),
    (["--types", "c=text"], "--types: the input has no column 'c'"),
    (["--sep", "ab"], "--sep must be one"), (["--decimal", ";"], "--decimal must be"),
    (["--delimiter", ";"], "--delimiter is not for tables")])
def test_bad_options_are_refused_without_a_scan(table, options, message):
    Path("in.csv").write_text("a,b\n" + "1,2\n" * 100000 + "ragged\n" + "1,2\n" * 70000)
    assert message in table("in.csv", *options, status=2).stderr


def test_a_row_of_only_separators_is_null_or_told(table):
    Path("excel.csv").write_text("Sales\n\na,b\n1,2\n,\n3,\n")
    rows, said = copy(table, "excel.csv")
    assert len(rows) == 2 and stats()["counters"]["rows_left_out"] == 1
    assert "1 line in excel.csv" in said and "--keep-empty-rows" in said
    table("excel.csv", "--keep-empty-rows", "-o", "own.csv")
    table("excel.csv", "--keep-empty-rows", "-o", "parts", "--format", "csv")
    Path("sparse.csv").write_text("a,b\n,2\n,\n3,\n")
    for path in "own.csv", "sparse.csv", next(Path("parts").glob("part-*")):
        assert copy(table, path)[0][1] == {"a": None, "b": None}


def test_bad_rows_and_files_are_refused_or_skipped(table):
    half = "1,x\n" * 60000
    Path("bad.csv").write_text("a,b\n" + half + "2.5,poison\nragged\n" + half + half)
    Path("good.csv").write_text("a,b\n7,y\n")
    with zipfile.ZipFile("some.zip", "w") as archive:
        archive.writestr("1.jsonl", '{"a": "text", "c": 1}\n{"a"\n')
        archive.writestr("2.csv", "a,b\n8,z\n")
    said = table("bad.csv", "--split-size", "50K", status=2).stderr
    assert "bad.csv, line 60003: the row 'ragged'" in said

    rows, _ = copy(table, "bad.csv", "good.csv", "some.zip", "--skip-bad-files", "--split-size",
                   "50K")
    assert typed(rows) == typed([{"a": 7, "b": "y"}, {"a": 8, "b": "z"}])
    assert stats()["skipped_files"] == ["bad.csv", "some.zip/1.jsonl"]

    options = ["--fail-on", "poison", "--split-size", "50K", "--skip-bad-records"]
    assert copy(table, "bad.csv", *options, 2)[0] == [{"a": 1, "b": "x"}] * 180000
    assert sorted(stats()["skipped_records"]) == ["bad.csv:240004", "bad.csv:240015"]
    assert "more bad records" in table("bad.csv", *options, 1, status=1).stderr


@pytest.mark.parametrize("values, warns", [
    ("\u22123 4", True), ("$5 $6", True), ("1 n/a", True), ("(3) 1", True), ("1 007", False),
    ("\uff11 2", True), ("2024-03-01", False), ("31/01/2024", True), ("1.2.24", True),
    ("10.0.0.1", False), ("a b", False)])
def test_numbers_that_are_read_as_text_are_told(table, values, warns):
    Path("in.csv").write_text("a,b\n" + "".join(f"{value},x\n" for value in values.split()))
    assert ("column 'a' is text" in copy(table, "in.csv", "--use", "a")[1]) == warns
    assert "is text" not in copy(table, "in.csv", "--use", "a", "--types", "a=text")[1]


def test_empty_text_is_null_where_every_field_is_quoted(table):
    for content, expected in ('"a","b"\n"1",""\n', None), ('"a","b"\n1,""\n', ""):
        Path("in.csv").write_text(content)
        assert copy(table, "in.csv")[0] == [{"a": 1, "b": expected}]


def test_a_quoted_number_gives_one_type_wherever_it_lies(table):
    types = set()
    for place in 30000, 49999:
        rows = ["x,\n"] * 20000 + ["x,1\n"] * 30000
        rows[place] = 'x,"2"\n'
        Path("in.csv").write_text("a,b\n" + "".join(rows) + "x,1\n")
        types.add(type(copy(table, "in.csv")[0][-1]["b"]))
    assert len(types) == 1
