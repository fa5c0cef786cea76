"""CSV, TSV and JSON Lines as output: what we, Python, DuckDB and pandas read from them."""

import csv
import datetime
import gzip
import io
import json
import math
import os
import random
import re
import resource
import signal
import struct
import subprocess
from pathlib import Path

import pytest

import duck
from faults import PACED, Job, expected_rows, fault
from launch import SLOW_TESTS, wait_until
from results import read_manifest
from table_results import TYPES, pack, random_value, write_table

TEXTS = ["", " ", "a", " a", "a ", "a,b", "a;b", "a|b", "a\tb", '"', 'say "hi"', "a\nb", "\r\n",
         "\r", "NA", "null", "NULL", "nan", "inf", "Infinity", "12", "-7", "1e5", "1.5", ".5",
         "007", "1,200", "1,5", "1.234", "\ufeffa", "sep=;", "#x", "é€😀", "\\", "\\x41", "\x01",
         "=1+1", "'", "c0", "true", "x" * 70, 'y"' * 200]
DOUBLES = [0.0, -0.0, 1.0, -1.5, 0.1, 0.3, 1e-4, 9.9e-5, 1e-5, 123456.789012, 999999999.999999, 1e9,
           1e15, 1e16, 1e22, 5e-324, 1.7976931348623157e308, math.inf, -math.inf, math.nan]
INTEGERS = [0, -2**63, 2**63 - 1, *(sign * (10**n + d) for n in range(19) for d in (-1, 0)
                                     for sign in (1, -1))]
NAMES = ["c0", "a.b", "a", "x,y", 'q"', "größe", "#n", "a;b", "two\nlines", "NA", "=x", "sep=;"]
SEEDS = 300 if SLOW_TESTS else 24
EPOCH = datetime.datetime(1970, 1, 1)


def to_bytes(value):
    if value is None or isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return value.encode()
    return struct.pack({float: "<d", int: "<q", bool: "?"}[type(value)], value)


def write(program, columns, rows, *options, **launch):
    rows = [[to_bytes(value) for value in row] for row in rows]
    return write_table(program, columns, [rows[:len(rows) // 2], rows[len(rows) // 2:]], *options,
                       **launch)


def unpacked(path):
    if str(path).endswith(".zst"):
        return subprocess.run(["zstd", "-dc", path], capture_output=True, check=True).stdout
    return (gzip.decompress if str(path).endswith(".gz") else bytes)(Path(path).read_bytes())


def read_csv(data, delimiter=","):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter))


def random_double(rng):
    number = struct.unpack("<d", rng.randbytes(8))[0]
    return rng.choice([rng.choice(DOUBLES), math.nan if math.isnan(number) else number,
                       round(rng.uniform(-1, 1) * 10**rng.randrange(12), rng.randrange(9))])


def hard_value(rng, kind):
    if "?" in kind and rng.random() < 0.3:
        return None
    kind = kind.rstrip("?")
    if kind in ("text", "bytes") and rng.random() < 0.8:
        return "".join(rng.choices(TEXTS, k=rng.choice([1, 1, 1, 2]))).encode()
    if kind == "double":
        return to_bytes(random_double(rng))
    if kind in ("int64", "timestamp", "timestamptz"):
        return to_bytes(rng.choice(INTEGERS))
    if kind == "date":
        return struct.pack("<i", rng.choice([-2**31, 2**31 - 1, rng.randrange(-10**6, 4 * 10**6)]))
    return random_value(rng, kind)


FOLDERS = ["csv", "tsv", "jsonl", "text", "csv.gz", "tsv.zst", "jsonl.zst", "csv --spreadsheet"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_folder_reads_back_with_its_types(program, millrace, seed):
    rng = random.Random(seed)
    columns = [(name, rng.choice(TYPES + ["text"] * 4) + rng.choice(["", "?"]))
               for name in rng.sample(NAMES, rng.choice([1, 1, 2, 9]))]
    parts = [[[hard_value(rng, kind) for _, kind in columns] for _ in range(count)]
             for count in (rng.choice([1, 1500]), 0, 9)]
    write_table(program, columns, parts, *["--records"] * rng.randint(0, 1), "-o", "r", "--format",
                *FOLDERS[seed % len(FOLDERS)].split())
    assert program("table_result")("r").stdout == pack(sum(parts, []))
    millrace("validate", "r")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_one_file_reads_back_without_options(program, seed):
    rng = random.Random(seed)
    columns = [(name, rng.choice(["text", "text", "int64", "double"]) + "?")
               for name in ["c1", "two words", *rng.sample(NAMES, 3)][:rng.choice([1, 2, 2, 5])]]
    rng.shuffle(columns)
    # Few values, so that a column may have nothing but text that looks like numbers.
    pools = [[hard_value(rng, kind[:-1]) for _ in range(rng.choice([1, 2, 40]))]
             for _, kind in columns]
    if len(columns) == 1:
        pools[0] = [value for value in pools[0] if b"," not in value] or [b"12345678"]
    rows = [[pool[0] for pool in pools]]
    rows += [[rng.choice(pool + [None]) for pool in pools] for _ in range(rng.choice([0, 3, 200]))]
    name = rng.choice(["r.csv", "r.csv", "r.tsv", "r.jsonl", "r.csv.zst"])
    write(program, columns, rows, "-o", name)
    program("table_input")(name, "-o", "back")
    assert [(column["name"], column["type"] + "?")
            for column in read_manifest("back")["columns"]] == columns
    assert program("table_result")("back").stdout == pack(rows)


@pytest.mark.parametrize("text, types", [
    ('"a","b"\n"1","2"\n', ["int64", "int64"]), ('a,b\n"x","2"\n', ["text", "int64"]),
    ('a,b\n1,"2"\n3,4\n', ["int64", "int64"]),
    ('a,b\n1,"2.5"\n3,"1,200.25"\n', ["int64", "double"]),
    ('"a b",c\n1,"1,200.5"\n', ["int64", "double"]), ('a,b\n1,"2"\n', ["int64", "text"])])
def test_quotes_mean_text_only_where_they_are_sparing(program, text, types):
    Path("in.csv").write_text(text)
    program("table_input")("in.csv", "-o", "r")
    assert [column["type"] for column in read_manifest("r")["columns"]] == types


def test_numbers_are_written_as_python_writes_them(program):
    rng = random.Random(1)
    rows = [(random_double(rng), rng.choice(INTEGERS + [rng.getrandbits(63) >> rng.randrange(63)]))
            for _ in range(30000)]
    printed = write(program, [("d", "double"), ("i", "int64")], rows).stdout
    assert printed.decode().splitlines() == ["d,i"] + [f"{d!r},{i}" for d, i in rows]


def test_times_are_written_as_python_writes_them(program):
    rng = random.Random(1)
    days = [*range(-30000, 50000, 7), *(rng.randrange(-719162, 2932896) for _ in range(5000))]
    times = [day * 86400 * 10**6 + rng.randrange(86400) * 10**6 + rng.choice([0, 1, 250000])
             for day in days]
    rows = [(struct.pack("<i", day), time, time) for day, time in zip(days, times)]
    printed = write(program, [("d", "date"), ("t", "timestamp"), ("z", "timestamptz")], rows).stdout
    shown = [str(EPOCH + datetime.timedelta(microseconds=time)).replace(".250000", ".25")
             for time in times]
    assert read_csv(printed)[1:] == [[time[:10], time, time + "+00"] for time in shown]


@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "r.txt", "r.csv.gz", "R.TSV.zst", "r.jsonl",
                                  "r.jsonl.gz"])
@pytest.mark.parametrize("keys", [0, 1])
def test_python_reads_one_file(program, name, keys):
    """With a key the parts are merged, and without they are joined. Each has several frames."""
    texts = [TEXTS[i % len(TEXTS)] for i in range(50000)] + ["long," * 500000]
    texts = texts if name.endswith(".gz") else texts[:20000]
    halves = [list(enumerate(texts))[start::2] for start in (0, 1)]
    rows = sorted(sum(halves, [])) if keys else sum(halves, [])
    write_table(program, [("n", "int64"), ("a.b", "text")],
                [[[to_bytes(value) for value in row] for row in half] for half in halves],
                "-o", name, keys=keys)
    if "jsonl" in name:
        assert [json.loads(line) for line in unpacked(name).splitlines()] == [
            {"n": n, "a.b": text} for n, text in rows]
    else:
        csv.field_size_limit(10**7)
        assert read_csv(unpacked(name), "," if "csv" in name else "\t") == [["n", "a.b"]] + [
            [str(n), text] for n, text in rows]


TYPED = [("t", "text?"), ("i", "int64?"), ("d", "double?"), ("b", "bool?"), ("day", "date?"),
         ("at", "timestamp?"), ("v", "double[2]?"), ("raw", "bytes?")]


@pytest.mark.parametrize("name", ["r.csv", "r.tsv.gz", "r.jsonl.zst"])
def test_duckdb_reads_one_file(program, name):
    rest = (-5, 2.0, True, struct.pack("<i", 19783), 1709296200250000, struct.pack("<2d", 1, .5),
            b"\xff\0\\a")
    write(program, TYPED, [(text, *rest) for text in TEXTS] + [[None] * 8], "-o", name)
    source = f"read_json('{name}')" if "json" in name else \
        f"read_csv('{name}', allow_quoted_nulls=false)"
    found = duck.query(f"SELECT hex(t) t, i, typeof(d) d, b::int b, day::text dt, \"at\"::text tm, "
                       f"(v::double[])[2] v, hex(raw::blob) raw FROM {source}")
    assert [row.pop("t") for row in found] == [t.encode().hex().upper() for t in TEXTS] + [None]
    assert found[0] == {"i": -5, "d": "DOUBLE", "b": 1, "dt": "2024-03-01", "v": 0.5,
                        "tm": "2024-03-01 12:30:00.25", "raw": "FF005C61"}
    assert set(found[-1].values()) == {None, "DOUBLE"}


def test_pandas_reads_one_file(program):
    pandas = pytest.importorskip("pandas")
    rows = list(zip(TEXTS, DOUBLES * 3, INTEGERS))
    write(program, [("t", "text"), ("d", "double"), ("i", "int64")], rows, "-o", "r.csv.gz")
    frame = pandas.read_csv("r.csv.gz", converters={"t": str}, float_precision="round_trip")
    assert [(t, repr(d), i) for t, d, i in frame.itertuples(index=False)] == [
        (t, repr(d), i) for t, d, i in rows]


def test_an_empty_table_is_its_header(program):
    columns = [("a", "int64"), ("b", "text")]
    assert write(program, columns, []).stdout == b"a,b\n"
    for name, text in [("r.csv.gz", b"a,b\n"), ("r.tsv.zst", b"a\tb\n"), ("r.jsonl.gz", b""),
                       ("r.jsonl.zst", b""), ("r.jsonl", b"")]:
        write(program, columns, [], "-o", name)
        assert unpacked(name) == text
    write(program, columns, [(1, "x")], "-o", "r", "--format", "csv")
    assert [path.read_text() for path in sorted(Path("r").glob("part*.csv"))] == [
        "a,b\n", "a,b\n1,x\n"]


def shown_by_spreadsheet(cell):
    if cell.startswith("'"):
        return cell[1:]
    constant = re.fullmatch(r'="((?:[^"]|""){1,255})"', cell)
    assert constant, f"{cell!r} would be converted or run"
    return constant[1].replace('""', '"')


@pytest.mark.parametrize("name", ["r.csv", "r.tsv"])
def test_a_spreadsheet_keeps_text_as_text(program, name):
    risky = ["=1+1", "+1", "-x", "@a", "007", "1-2", "1E5", "TRUE", "false", "1" * 30, "\t=1",
             " =1", "\r=1", "MARCH1", "€5", "(5)", "#N/A", "'a", '="&A1&"', "＝1",
             "=" + "1" * 300]
    plain = ["word", "é", "a=1", "two words", "a;=1"]
    numbers = [10**15 - 1, 10**15, -2**63] * 9
    write(program, [("=t", "text"), ("n", "int64")], list(zip(risky + plain, numbers)), "-o", name,
          "--spreadsheet")
    data = Path(name).read_bytes()
    assert data.startswith(b"\xef\xbb\xbf") and b'"a;=1"' in data
    texts, shown = zip(*read_csv(data[3:], "," if name == "r.csv" else "\t"))
    assert [shown_by_spreadsheet(cell) for cell in texts[:-len(plain)]] == ["=t"] + risky
    assert list(texts[-len(plain):]) == plain
    assert shown[:4] == ("n", "9" * 15, f'="{10**15}"', f'="{-2**63}"')


WORDS = {'"q"': 1, "12": 1, "=a": 2, "a,b": 1, "é": 3}


@pytest.fixture
def words():
    Path("in.txt").write_text("".join(f"{word}\n" * count for word, count in WORDS.items()))
    return "in.txt"


@pytest.mark.parametrize("ranks, reducers", [(None, 1), (3, 4)])
def test_pairs_are_csv_with_a_header(millrace, words, ranks, reducers):
    millrace("wordcount", words, "-o", "c.csv.gz", "--reducers", reducers, ranks=ranks)
    assert read_csv(unpacked("c.csv.gz")) == [["key", "value"]] + [
        [word, str(count)] for word, count in WORDS.items()]


@pytest.mark.parametrize("form", ["csv", "csv.zst", "tsv", "text.gz", "jsonl.zst",
                                  "tsv --spreadsheet"])
def test_a_folder_of_pairs_is_a_result(millrace, words, form):
    millrace("wordcount", words, "-o", "c", "--reducers", 3, "--format", *form.split())
    plain = "".join(f"{word}\t{count}\n" for word, count in WORDS.items()).encode()
    assert millrace("cat", "c").stdout == plain
    assert millrace("grep", "a,b", "c").stdout == b"c:4\ta,b\t1\n"
    assert b'"=""=a""",2\n' in millrace("cat", "--spreadsheet", "c").stdout
    assert form.split()[0].encode() in millrace("info", "c").stdout
    millrace("validate", "c")
    part = max(Path("c").glob("part-*"), key=lambda path: path.stat().st_size)
    data = part.read_bytes()
    part.write_bytes(data[:-2] + bytes([data[-2] ^ 1]) + data[-1:])
    assert f"{part} is damaged" in millrace("validate", "c", status=1).stderr
    millrace("wordcount", words, "-o", "c", "--overwrite")


def test_lines_pass_through(millrace, words):
    lines = b"".join(sorted(Path(words).read_bytes().splitlines(keepends=True)))
    for name in ["s.csv", "s.csv.zst", "s.tsv.gz", "s.bed.gz", "s.txt.gz"]:
        millrace("sort", words, "-o", name, "--reducers", 3)
        assert unpacked(name) == lines
    Path("in.jsonl").write_text('{"b":1}\n{"a":1}\n')
    millrace("sort", "in.jsonl", "-o", "s.jsonl.gz")
    assert unpacked("s.jsonl.gz") == b'{"a":1}\n{"b":1}\n'


@pytest.mark.parametrize("options, message", [
    ("-o r.gz", "cannot write .gz files"), ("-o r.csv.bz2", "cannot write .bz2 files"),
    ("-o r.h5.gz", "cannot write .gz files"), ("--format csv.xz", "must be one of"),
    ("-o r.csv --format csv.gz", "contradicts"), ("-o r.csv --format tsv", "contradicts"),
    ("-o r.jsonl --spreadsheet", "only to CSV and TSV"), ("-o r.bed", "cannot write keys"),
    ("-o r.csv --compress", "add .gz or .zst")])
def test_refusals(millrace, words, options, message):
    assert message in millrace("wordcount", words, *options.split(), status=2).stderr
    assert os.listdir() == [words]


@pytest.mark.parametrize("limit", [3000, 9000], ids=["in a part", "in the whole"])
def test_a_full_disk_leaves_the_earlier_file(program, limit):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    Path("r.csv").write_text("earlier")
    failed = write(program, [("t", "text")], [("x" * 99,)] * 100, "-o", "r.csv", "--overwrite",
                   status=1, preexec_fn=limit_files)
    assert "File too large" in failed.stderr
    assert os.listdir() == ["r.csv"] and Path("r.csv").read_text() == "earlier"


def check_job(job):
    job.wait()
    text = unpacked(job.output) if job.output != "out" else job.cat()
    assert read_csv(text) == [["key", "value"]] + [
        [key.decode(), value.decode()] for key, value in expected_rows("list", job.lines)]


def test_a_rank_is_killed_while_it_writes(program):
    job = Job(program, output="out.csv.gz")
    check_job(job.start(faults=[*PACED, fault("reduce", "kill", rank=2)], ranks=3))
    assert job.stats["workers_lost"] == 1


@pytest.mark.parametrize("output, options", [
    ("out.csv.zst", []), ("out", ["--format", "csv.gz"])],
    ids=["keyed lines", "a folder"])
def test_saved_parts_are_resumed(program, millrace, output, options):
    job = Job(program, output=output)
    job.cat = lambda: millrace("cat", "--format", "csv", output).stdout
    options = [*options, "--checkpoint", "saved", "--checkpoint-interval", 0]
    job.start(*options, ranks=None, faults=[fault("reduce", "hang", skip=2, times=100)])
    wait_until(lambda: len(list(Path("saved").glob("*.mrdone"))) >= 2)
    job.running.kill()
    check_job(job.start(*options, ranks=2))
    assert job.stats["reduce_tasks_resumed"] == 2
