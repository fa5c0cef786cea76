"""Tables in cat, info and kv --load, and results as the inputs of every kind of job."""

import json
import random
import resource
import struct
from pathlib import Path

import h5py
import pytest

from kv_support import serve_fixture  # noqa: F401
from results import read_manifest, read_rows
from table_results import NAMES, TYPES, random_value, read_table, write_table

SALES = [("city", "text?"), ("orders", "int64"), ("total", "double?"), ("day", "date")]
ROWS = [("Bern", 3, 20.5, 2), ("Lyon, 1er", 9, None, 0), ("Oslo", 1, 99.0, 1), (None, 9, -1.0, 3)]
LINES = ["city,orders,total,day", "Bern,3,20.5,1970-01-03", '"Lyon, 1er",9,,1970-01-01',
         "Oslo,1,99.0,1970-01-02", ",9,-1.0,1970-01-04"]


def encode(row):
    city, orders, total, day = row
    return (city and city.encode(), struct.pack("<q", orders),
            total and struct.pack("<d", total), struct.pack("<i", day))


def printed(finished):
    return finished.stdout.decode().splitlines()


@pytest.fixture(params=["sales.h5", "sales", "sales --format csv"])
def sales(program, request):
    rows = list(map(encode, ROWS))
    write_table(program, SALES, [rows[1::2], [], rows[::2]], "-o", *request.param.split(), keys=1)
    return request.param.split()[0]


def test_cat_and_info(millrace, sales):
    assert printed(millrace("cat", sales)) == LINES
    assert json.loads(printed(millrace("cat", "--format", "jsonl", sales))[1]) == {
        "city": "Lyon, 1er", "orders": 9, "total": None, "day": "1970-01-01"}
    shown = " ".join(millrace("info", sales).stdout.decode().split())
    assert "columns city: text, key orders: int64 total: double day: date" in shown


def test_top(millrace, sales):
    for options, order in [([9], [3, 1, 4, 2]), ([2, "--by", "orders"], [2, 4]),
                           ([1, "--by", "day"], [4]), ([0], [])]:
        assert printed(millrace("cat", sales, "--top", *options)) == [LINES[i] for i in [0, *order]]
    assert "orders, total, day" in millrace("cat", sales, "--top=1", "--by=city", status=2).stderr
    assert "--top" in millrace("cat", sales, "--by=day", status=2).stderr


def test_text_jobs_read_what_cat_prints(millrace, sales):
    assert printed(millrace("grep", "--no-filename", ",", sales)) == LINES


def test_kv_load(serve, sales):
    client = serve("--load", sales).redis
    assert client.dbsize() == 4
    assert client.mget("Lyon, 1er", "") == [b"9\t\t1970-01-01", b"9\t-1.0\t1970-01-04"]


def test_kv_load_of_two_columns_gives_the_text_itself(program, serve, millrace):
    columns = [("id", "int64"), ("note", "text?")]
    rows = [(struct.pack("<q", i), b'"a"\t%d\n' % i if i % 7 else None) for i in range(3000)]
    write_table(program, columns, [rows], "-o", "r.h5")
    assert serve("--load", "r.h5").redis.mget(*range(3000)) == [note or b"" for _, note in rows]
    write_table(program, columns, [rows[:2] * 2], "-o", "twice.h5")
    refused = millrace("kv", "serve", "other", "--port", 0, "--load", "twice.h5", status=2)
    assert "repeated" in refused.stderr


def test_row_maps_get_text(program, millrace):
    Path("edges.txt").write_text("1 2\n2 3\n7 8\n")
    rows = [tuple(struct.pack("<q", n) for n in edge) for edge in [(1, 2), (2, 3), (7, 8)]]
    write_table(program, [("from", "int64"), ("to", "int64")], [rows[:1], rows[1:]], "-o", "edges")
    assert millrace("components", "edges").stdout == millrace("components", "edges.txt").stdout


@pytest.mark.parametrize("seed", range(6))
def test_table_jobs_read_ranges_of_typed_columns(program, millrace, seed):
    rng = random.Random(seed)
    columns = [(name, rng.choice(TYPES) + "?") for name in rng.sample(NAMES, 6)]
    parts = [[tuple(random_value(rng, kind) for _, kind in columns) for _ in range(count)]
             for count in (3000, 0, 1, 1100)]
    output = [["in.h5"], ["in"], ["in", "--compress", "--layout=strings"]][seed % 3]
    write_table(program, columns, parts, "-o", *output)
    millrace("select", output[0], "--split-size=8K", "-o", "out", "--stats=stats.json",
             ranks=3 if seed == 0 else None)
    assert sum(read_table("out"), []) == sum(parts, [])
    assert [(c["name"], c["type"] + "?") for c in read_manifest("out")["columns"]] == columns
    assert json.loads(Path("stats.json").read_text())["map_tasks"] > 3


def test_only_the_needed_columns_are_read_and_checked(program, millrace):
    rows = [(struct.pack("<q", i), struct.pack("<q", 1)) for i in range(50000)]
    write_table(program, [("a", "int64"), ("b", "int64")], [rows], "-o", "r.h5")
    with h5py.File("r.h5", "r+") as file:
        file["a"][40000] = 0
    options = ["aggregate", "r.h5", "--split-size=64K", "--agg"]
    assert printed(millrace(*options, "count,sum(b)")) == ["count,sum_b", "50000,50000"]
    assert printed(millrace(*options, "count")) == ["count", "50000"]
    assert "column a does not match" in millrace(*options, "sum(a)", status=1).stderr


@pytest.mark.parametrize("output", ["counts.h5", "counts", "counts --format jsonl"])
def test_pairs_are_the_columns_keys_and_values(millrace, output):
    Path("in.txt").write_text(" ".join(f"w{i} " * (i % 3 + 1) for i in range(9000)))
    millrace("wordcount", "in.txt", "--reducers=3", "-o", *output.split())
    common = ["aggregate", output.split()[0], "--split-size=16K"]
    assert printed(millrace(*common, "--by=values", "--agg=count,max(keys)")) == [
        "values,count,max_keys", "1,3000,w999", "2,3000,w997", "3,3000,w998"]
    assert printed(millrace(*common, "--agg=sum(values)")) == ["sum_values", "18000"]


def test_pairs_without_values_or_with_binary_keys(program, millrace):
    stream = b'{"key":"a"}\n\n{"key":"b","value":"x"}\n{"key_base64":"/w=="}\n\n'
    program("write_result")("bytes", "bytes", "bytes", "-o", "r", input=stream)
    assert read_rows("r") == [(b"a", None), (b"b", b"x"), (b"\xff", None)]
    assert "--types keys=bytes" in millrace("select", "r", status=2).stderr
    millrace("select", "r", "--types=keys=bytes", "-o", "copy.h5")
    assert read_table("copy.h5") == [read_rows("r")]


def test_saved_parts_of_a_table_are_checked_on_resuming(millrace):
    Path("in.csv").write_text("k,v\n" + "".join(f"k{i:05},{i}\n" for i in range(20000)))
    job = ["aggregate", "in.csv", "--by=k", "--agg=sum(v)", "--reducers=4", "--split-size=32K",
           "--checkpoint=saved", "--checkpoint-interval=0", "--stats=stats.json", "-o", "out.h5"]
    # The parts fit this limit, and the whole result does not.
    millrace(*job, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                                   (500_000, 500_000)))
    parts = [path for path in Path("saved").iterdir() if h5py.is_hdf5(path)]
    assert len(parts) == 4
    with h5py.File(parts[0]) as file:
        place = file["sum_v"].id.get_chunk_info(0).byte_offset
    with open(parts[0], "r+b") as file:
        file.seek(place + 7)
        file.write(b"\1")
    millrace(*job)
    assert json.loads(Path("stats.json").read_text())["reduce_tasks_resumed"] == 3
    assert read_table("out.h5") == [[(b"k%05d" % i, struct.pack("<q", i)) for i in range(20000)]]
