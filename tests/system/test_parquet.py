"""Parquet in and out, against DuckDB and pyarrow."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

import duck
from launch import BUILD, SANITIZED, wait_until
from test_memory_bound import BOUND_KIB, MEASURED

AVAILABLE = any(BUILD.glob("millrace-*/millrace-parquet"))
needs_parquet = pytest.mark.skipif(not AVAILABLE, reason="built without libparquet")

FILES = """
import datetime as dt, decimal, os, uuid
import pyarrow as pa, pyarrow.parquet as pq
os.chdir(FOLDER)
D = decimal.Decimal
def ends(bits, signed):
    half = 2 ** (bits - 1)
    return [-half, None, half - 1] if signed else [0, None, min(2 * half, 2 ** 63) - 1]
times = [dt.datetime(1969, 12, 31, 23, 59, 59), None, dt.datetime(2200, 3, 1, 12, 30)]
texts = ["é,\\n", None, ""]
pq.write_table(pa.table({
    **{f"{u}int{n}": pa.array(ends(n, not u), f"{u}int{n}")
       for n in (8, 16, 32, 64) for u in ("", "u")},
    **{f"float{n}": pa.array([-1.5, None, 2.0 ** -24]).cast(f"float{n}") for n in (16, 32, 64)},
    "cents": pa.array([D("-0.07"), None, D("1234567.89")], pa.decimal128(9, 2)),
    "whole": pa.array([D(-2 ** 63), None, D(2 ** 63 - 1)], pa.decimal128(38, 0)),
    "flag": [True, None, False],
    "dictionary": pa.array(texts).dictionary_encode(),
    "large": pa.array(texts, pa.large_string()),
    "day": pa.array([dt.date(1, 1, 1), None, dt.date(9999, 12, 31)]),
    **{unit: pa.array(times, pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")},
    "zoned": pa.array(times, pa.timestamp("ms", "Asia/Tokyo")),
    "a": [{"b": 1, "c": {"d": "x"}}, None, {"b": None, "c": None}],
    "vector": pa.array([[1, 2.5], [0, 0], [3, 4]], pa.list_(pa.float32(), 2)),
    "nothing": pa.nulls(3),
}), "types.parquet")
pq.write_table(pa.table({
    "n": [1, 2],
    "huge": pa.array([1, 2 ** 64 - 1], pa.uint64()),
    "wide": pa.array([D("-0.0000000001"), D("1234567890123456789012345678901234567890.5")],
                     pa.decimal256(60, 10)),
    "nanos": pa.array([1000, 1001], pa.timestamp("ns")),
    "list": [[1, 2], [3]],
    "pairs": [[1, 2], None],
    "holes": pa.array([[1, 2], [3, None]], pa.list_(pa.int64(), 2)),
    "clock": [dt.time(1), dt.time(2)],
    "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
    "id": pa.array([uuid.UUID(int=5).bytes] * 2, pa.uuid()),
}), "odd.parquet")
pq.write_table(pa.table({"t": [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 1, 2, 3, 4)]}),
               "int96.parquet", use_deprecated_int96_timestamps=True, flavor="spark")
rows = pa.table({"n": range(30000), "k": [n % 7 or None for n in range(30000)],
                 "t": [None if n % 11 == 0 else "x" * (n % 5) + str(n % 1000)
                       for n in range(30000)]})
pq.write_table(rows, "rows.parquet", row_group_size=700, data_page_size=500,
               write_page_checksum=True)
for codec in ("none", "gzip", "zstd", "brotli", "lz4"):
    pq.write_table(rows.slice(0, 2500), codec + ".pq", compression=codec, data_page_version="2.0")
pq.write_table(rows.slice(0, 0), "empty.parquet")
pq.write_table(pa.table({"t": pa.DictionaryArray.from_arrays([0] * 1500, ["y" * 200000])}),
               "repeats.parquet")
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    if not AVAILABLE:
        pytest.skip("built without libparquet")
    folder = tmp_path_factory.mktemp("parquet")
    duck.pyarrow(f"FOLDER = {str(folder)!r}\n{FILES}")
    return folder


def rows(millrace, *arguments, **options):
    printed = millrace(*arguments, "--format", "jsonl", **options).stdout
    return [json.loads(line) for line in printed.splitlines()]


def column(millrace, path, name, *options):
    return [row[name] for row in rows(millrace, "select", "--columns", name, path, *options)]


def test_every_type_is_read_and_written(millrace, files):
    millrace("select", files / "types.parquet", "-o", "out.parquet")
    assert duck.pyarrow(f"""
import pyarrow as pa, pyarrow.parquet as pq
given = pq.read_table("{files}/types.parquet").flatten().flatten()
made = pq.read_table("out.parquet", page_checksum_verification=True)
assert given.column_names == made.column_names, made.column_names
for name in given.column_names:
    values = given[name].to_pylist()
    values = [v and float(v) for v in values] if name == "cents" else values
    assert values == made[name].to_pylist(), name
print(*dict.fromkeys(str(field.type) for field in made.schema), sep=";")
""").strip().split(";") == [
        "int64",
        "double",
        "bool",
        "string",
        "date32[day]",
        "timestamp[us]",
        "timestamp[us, tz=UTC]",
        "fixed_size_list<element: double>[2]",
    ]


@pytest.mark.parametrize(
    "name, message",
    [
        ("huge", 'row 2: column "huge" has a number that does not fit in int64'),
        ("nanos", 'row 2: column "nanos" has nanoseconds'),
        ("holes", 'row 2: column "holes" has a null within a vector'),
        ("list", "column 'list' is list<"),
        ("clock", "column 'clock' is time64"),
        ("map", "column 'map' is map<"),
    ],
)
def test_what_cannot_be_held_is_refused_by_name(millrace, files, name, message):
    said = millrace("select", "--columns", name, files / "odd.parquet", status=2).stderr
    assert message in said and "odd.parquet" in said


def test_other_columns_and_other_types_can_be_read(millrace, files):
    odd = files / "odd.parquet"
    assert column(millrace, odd, "wide") == [-1e-10, 1234567890123456789012345678901234567890.5]
    assert rows(
        millrace,
        "select",
        odd,
        "--columns",
        "n,huge,wide,nanos,pairs,id",
        "--types",
        "huge=text,wide=text,nanos=int64,pairs=int64[2]",
    ) == [
        {
            "n": 1,
            "huge": "1",
            "wide": "-0.0000000001",
            "nanos": 1000,
            "pairs": [1, 2],
            "id": "00000000-0000-0000-0000-000000000005",
        },
        {
            "n": 2,
            "huge": str(2**64 - 1),
            "wide": "1234567890123456789012345678901234567890.5000000000",
            "nanos": 1001,
            "pairs": None,
            "id": "00000000-0000-0000-0000-000000000005",
        },
    ]
    assert (
        'row 2: column "list" has a list of another length'
        in millrace("select", odd, "--columns", "list", "--types", "list=int64[2]", status=2).stderr
    )
    assert [time.replace("T", " ") for time in column(millrace, files / "int96.parquet", "t")] == [
        "0001-01-01 00:00:00",
        "9999-12-31 01:02:03.000004",
    ]
    assert rows(millrace, "aggregate", "--agg", "count", odd) == [{"count": 2}]


@needs_parquet
def test_null_vectors_are_written(millrace):
    Path("v.csv").write_text('n,v\n1,\n2,"[1,2]"\n3,\n4,"[3,4]"\n')
    millrace("select", "v.csv", "--types", "v=int64[2]", "-o", "v.parquet")
    expected = [None, [1, 2], None, [3, 4]]
    assert [row["v"] for row in duck.query("from 'v.parquet'")] == expected
    assert column(millrace, "v.parquet", "v") == expected


@pytest.mark.parametrize("ranks, split_size", [(None, 1000), (None, "1G"), (3, 20000)])
def test_each_row_group_is_read_once_and_in_order(millrace, files, ranks, split_size):
    path = files / "rows.parquet"
    assert rows(millrace, "select", path, "--split-size", split_size, ranks=ranks) == duck.query(
        f"from '{path}'"
    )


def test_codecs_and_files_without_rows(millrace, files):
    expected = duck.query(f"from '{files}/rows.parquet' limit 2500")
    assert rows(millrace, "select", files / "empty.parquet", *files.glob("*.pq")) == expected * 5
    millrace("select", files / "empty.parquet", "-o", "none.parquet")
    assert duck.query("select count(*) n, max(t) t from 'none.parquet'") == [{"n": 0, "t": None}]


@needs_parquet
def test_folders_of_spark_and_hive(millrace):
    duck.query("""copy (select i, 2020 + i % 2 as year, ['01', '10'][i % 2 + 1] as month,
                        ['a/b c', 'é=%', null][i % 3 + 1] as place from range(12) t(i))
                  to 'data' (format parquet, partition_by (year, month, place))""")
    Path("data/_SUCCESS").touch()
    Path("data/.part-0.parquet.crc").write_bytes(b"crc\0\1\2")
    Path("data/_committed_1").write_text('{"added": []}')
    Path("data/_common_metadata").write_bytes(next(Path("data").rglob("data*")).read_bytes())
    assert rows(millrace, "sort", "--by", "i", "data", "--where", "i > 0") == [
        {
            "i": i,
            "year": 2020 + i % 2,
            "month": ["01", "10"][i % 2],
            "place": ["a/b c", "é=%", None][i % 3],
        }
        for i in range(1, 12)
    ]
    assert rows(millrace, "aggregate", "--agg", "count", "--where", "year = 2021", "data") == [
        {"count": 6}
    ]


def test_a_cut_or_damaged_file_fails(millrace, files):
    whole = (files / "rows.parquet").read_bytes()
    rng = random.Random(1)
    for size in (0, 3, 4, len(whole) // 2, len(whole) - 1):
        Path("cut.parquet").write_bytes(whole[:size])
        assert "cut.parquet" in millrace("select", "cut.parquet", "-o", "out.csv", status=2).stderr
    for at in rng.sample(range(len(whole) // 2), 4):
        Path("bad.parquet").write_bytes(whole[:at] + rng.randbytes(200) + whole[at + 200 :])
        assert "damaged" in millrace("select", "bad.parquet", "-o", "out.csv", status=2).stderr
    assert not Path("out.csv").exists()
    assert rows(
        millrace,
        "aggregate",
        "--agg",
        "count(t)",
        "cut.parquet",
        files / "gzip.pq",
        "--skip-bad-files",
    ) == [{"count_t": 2272}]


@needs_parquet
def test_text_that_begins_like_parquet_is_text(millrace):
    Path("genes").write_text("PAR1,PAR2\n1,2\n")
    assert rows(millrace, "select", "genes") == [{"PAR1": 1, "PAR2": 2}]


@pytest.mark.parametrize("parquet_first", [True, False])
def test_parquet_beside_the_libraries_of_json_archives_and_mpi(millrace, files, parquet_first):
    Path("k.jsonl").write_text("".join(f'{{"k": {k}, "name": "n{k}"}}\n' for k in range(5)))
    subprocess.run(["bzip2", "k.jsonl"], check=True)
    inputs = [files / "rows.parquet", "k.jsonl.bz2"][:: 1 if parquet_first else -1]
    millrace("join", "--on", "k", *inputs, "-o", "out.parquet", "--split-size", "100K", ranks=2)
    assert duck.query("select n, t, name from 'out.parquet' order by n") == duck.query(
        f"select n, t, 'n' || k as name from '{files}/rows.parquet' where k < 5 order by n"
    )


def test_a_program_on_the_shared_library(program, files):
    Path("more.jsonl").write_text('{"n": -1}\n')
    program("shared_table_input")(
        "more.jsonl", files / "rows.parquet", "-o", "out.parquet", ranks=2
    )
    assert duck.query("select count(*) c, min(n) n from 'out.parquet'") == [{"c": 30001, "n": -1}]


def test_a_folder_of_parts_is_a_result(millrace, files):
    query = ["aggregate", "--by", "t", "--agg", "count,max(n)", files / "rows.parquet"]
    millrace(*query, "-o", "parts", "--format", "parquet", "--reducers", 40, ranks=2)
    expected = rows(millrace, *query)
    assert duck.query("from 'parts/*.parquet' order by t") == expected
    assert rows(millrace, "cat", "parts", "--memory", "32M") == expected
    assert rows(millrace, "sort", "--by", "t", "parts") == expected
    millrace("validate", "parts")
    part = Path("parts/part-00003.parquet")
    part.write_bytes(part.read_bytes().replace(b"parquet-cpp", b"parquet-cpq"))
    assert "damaged" in millrace("validate", "parts", status=1).stderr


@needs_parquet
def test_pairs_are_written_as_text_and_numbers(millrace):
    Path("a.txt").write_text("b é b\n")
    millrace("wordcount", "a.txt", "-o", "counts.parquet")
    millrace("wordcount", "a.txt", "-o", "parts", "--format", "parquet", "--reducers", 3)
    expected = [{"key": "b", "value": 2}, {"key": "é", "value": 1}]
    assert duck.query("from 'counts.parquet'") == expected
    assert duck.query("from 'parts/*.parquet' order by key") == expected
    assert millrace("cat", "parts").stdout.decode() == "b\t2\né\t1\n"
    Path("a.txt").write_bytes(b"caf\xe9\n")
    assert "not UTF-8" in millrace("wordcount", "a.txt", "-o", "bad.parquet", status=2).stderr
    assert not Path("bad.parquet").exists()


def test_a_failed_write_leaves_no_result(millrace, files):
    said = millrace(
        "select",
        files / "rows.parquet",
        "-o",
        "parts",
        "--format",
        "parquet",
        "--reducers",
        1,
        prefix=["prlimit", "--fsize=20000"],
        status=1,
    ).stderr
    assert "File too large" in said and not Path("parts").exists()


def servers(running):
    return [
        pid
        for pid in running.pids()
        if Path(f"/proc/{pid}/exe").resolve().name == "millrace-parquet"
    ]


@pytest.mark.parametrize("victim", ["server", "rank", "all"])
def test_a_process_is_killed(millrace, files, victim):
    command = [
        "select",
        files / "rows.parquet",
        "-o",
        "parts",
        "--format",
        "parquet",
        "--stats",
        "stats",
        "--split-size",
        1000,
        "--checkpoint",
        "saved",
        "--checkpoint-interval",
        0,
    ]
    running = millrace.start(*command, ranks=3)
    wait_until(lambda: len(list(Path("saved").rglob("*.mrsegment"))) >= 10)
    server = wait_until(
        lambda: [
            pid
            for pid in servers(running)
            if b"\0OMPI_COMM_WORLD_RANK=2\0" in Path(f"/proc/{pid}/environ").read_bytes()
        ]
    )[0]
    if victim == "all":
        running.kill()
        millrace(*command)
    else:
        rank = int(Path(f"/proc/{server}/stat").read_text().split()[3])
        os.kill(server if victim == "server" else rank, signal.SIGKILL)
        running.wait()
        wait_until(lambda: not servers(running))
    stats = json.loads(Path("stats").read_text())
    assert set(stats["rows"].values()) == {30000}
    assert stats["workers_lost"] == (victim == "rank")
    assert (stats["map_tasks_resumed"] > 0) == (victim == "all")
    assert duck.query("from 'parts/*.parquet'") == duck.query(f"from '{files}/rows.parquet'")


@pytest.mark.skipif(SANITIZED, reason="sanitizers need much memory")
def test_a_dictionary_that_unpacks_to_much_stays_within_memory(millrace, files):
    millrace(
        "aggregate",
        "--by",
        "t",
        "--agg",
        "count",
        files / "repeats.parquet",
        "--memory",
        "32M",
        "-o",
        "out.parquet",
        prefix=MEASURED,
    )
    assert duck.query("select length(t) n, count from 'out.parquet'") == [
        {"n": 200000, "count": 1500}
    ]
    assert int(Path("peaks").read_text()) <= BOUND_KIB


@pytest.mark.skipif(AVAILABLE, reason="built with libparquet")
def test_a_build_without_parquet_says_so(millrace):
    Path("a.csv").write_text("a\n1\n")
    Path("a.parquet").write_bytes(b"PAR1\x15\x04")
    for arguments in (["a.parquet"], ["a.csv", "-o", "b.parquet"]):
        assert "no Parquet support" in millrace("select", *arguments, status=2).stderr


def test_a_column_is_read_as_text(millrace, files):
    done = millrace(
        "grep", "-c", "^[12]$", "--column", "K", files / "rows.parquet", files / "empty.parquet"
    )
    assert [line.split()[-1] for line in done.stdout.splitlines()] == [b"0", b"8572"]
