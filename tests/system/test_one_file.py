"""One file that all ranks write, against Python's answer and the file that one rank writes."""

import collections
import gzip
import json
import mmap
import os
import random
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import climate
from faults import cases
from launch import BUILD, wait_until
from results import read_attributes, read_rows


def watching(*settings):
    return ["env", f"LD_PRELOAD={BUILD}/tests/programs/libwatch_writers.so",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
            *settings]


def writers_of_pages():
    """Checks that a page has one writer, or else is written only at the end, all by one rank."""
    writes = [tuple(map(int, line.split())) for line in Path("writes.txt").read_text().splitlines()]
    Path("writes.txt").unlink()
    whole = [(rank, start, size) for rank, start, size in writes
             if start % mmap.PAGESIZE == size % mmap.PAGESIZE == 0]
    assert writes[:len(whole)] == whole
    assert len({rank for rank, _, _ in writes[len(whole):]}) == 1
    return {rank for rank, _, _ in whole}


def describe(path):
    """All that a reader of the HDF5 file sees."""
    found = []

    def visit(name, item):
        if isinstance(item, h5py.Dataset):
            cells = item[()]
            stored = list(map(bytes, cells)) if cells.dtype == object else cells.tobytes()
            found.append((name, item.dtype, item.shape, item.attrs.get("units"), stored))

    with h5py.File(path) as file:
        file.visititems(visit)
        manifest = json.loads(file.attrs["manifest"])
        del manifest["options"]
        return found, list(file["/"]), manifest, sorted(file.attrs), file.attrs.get("checksums")


def text_of(path):
    if path.endswith(".zst"):
        return subprocess.check_output(["zstd", "-dc", path])
    return (gzip.decompress if path.endswith(".gz") else bytes)(Path(path).read_bytes())


def run_both_ways(millrace, name, *arguments, ranks=3):
    millrace(*arguments, "-o", f"alone-{name}")
    millrace(*arguments, "-o", name, ranks=ranks, prefix=watching())
    writers = writers_of_pages()
    assert len(writers) > 1
    if name.endswith((".h5", ".nc")):
        millrace("validate", name)
        assert describe(name) == describe(f"alone-{name}")
    else:
        assert text_of(name) == text_of(f"alone-{name}")
    return writers


@pytest.fixture
def counts():
    chance = random.Random(1)
    sizes = [3, 9, 40] * 150 + [2047, 2048, 2049, 35000]
    words = [chance.randbytes(chance.choice(sizes)).hex().encode() for _ in range(15000)]
    words += words[::3]
    Path("words.txt").write_bytes(b"\n".join(words))
    return sorted(collections.Counter(words).items())


def test_pairs_in_both_layouts(millrace, counts):
    for layout in ["strings", "packed"]:
        name = f"{layout}.h5"
        run_both_ways(millrace, name, "wordcount", "words.txt", "--layout", layout, "--reducers", 7)
        assert read_rows(name) == counts


@cases("name", ["o.txt", "o.csv", "o.tsv.gz", "o.jsonl.zst"], ["o.csv", "o.jsonl.zst"])
def test_pairs_as_text(millrace, counts, name):
    run_both_ways(millrace, name, "wordcount", "words.txt")
    assert text_of(name).count(b"\n") == len(counts) + (name == "o.csv")


@cases("name", ["o.h5", "o.txt.gz", "o.jsonl"], ["o.h5", "o.txt.gz"])
def test_equal_keys_keep_their_order_across_pieces(millrace, name):
    chance = random.Random(2)
    lines = [b'["%s", "%s"]' % (chance.choice([b"a", b"b"]), chance.randbytes(100).hex().encode())
             for _ in range(25000)]
    Path("in.txt").write_bytes(b"\n".join(lines))
    run_both_ways(millrace, name, "sort", "in.txt", "-t", ",", "-k", "1,1", "-s", "--reducers", 5)
    if name != "o.h5":
        assert text_of(name).splitlines() == sorted(lines, key=lambda line: line[:5])


def test_a_nul_makes_the_file_packed(millrace, counts):
    with open("words.txt", "ab") as file:
        file.write(b"\nnul\0byte\n")
    run_both_ways(millrace, "o.h5", "sort", "words.txt")
    assert json.loads(read_attributes("o.h5")["manifest"])["layout"] == "packed"


@cases("layout", ["strings", "packed"], ["strings"])
def test_a_value_in_one_piece_gives_all_pieces_marks(millrace, layout):
    keys = [b"%0200d" % number for number in range(20000)]
    Path("in.txt").write_bytes(b"\n".join(keys) + b"\tlast\n")
    run_both_ways(millrace, "o.h5", "stream", "in.txt", "--map", "cat", "--reduce", "cat",
                  "--reducers", 3, "--layout", layout)
    assert read_rows("o.h5") == [(key, b"last" if key == keys[-1] else None) for key in keys]


@cases("memory", ["32M"], [])
def test_more_parts_than_one_merge_can_open(millrace, memory):
    millrace("gen", "records", "--size", "20M", "-o", "in")
    run_both_ways(millrace, "o.h5", "sort", "in", "--record-size", 100, "--key-size", 10,
                  "--reducers", 60, "--memory", memory, "--checkpoint", "saved")


SELECT = ("select", "in.csv")
AGGREGATE = ("aggregate", "in.csv", "--by", "day,name", "--agg", "count,max(late),min(note)")
TABLES = [(job, name) for job in (SELECT, AGGREGATE) for name in ("o.h5", "o.csv.gz", "o.jsonl")]


@cases("job, name", TABLES, [(SELECT, "o.h5"), (AGGREGATE, "o.h5"), (AGGREGATE, "o.csv.gz")])
def test_tables(millrace, job, name):
    """Only the last rows have a null in `late`, which every piece must then have marks for."""
    chance = random.Random(3)
    rows = [f"2024-01-{chance.randint(1, 28):02},n{chance.randrange(9000)},"
            f"{number / 8 if number < 24990 else ''},{chance.random() < 0.5},"
            f"{chance.choice(['', 'é' + chance.randbytes(250).hex()])}\n"
            for number in range(25000)]
    Path("in.csv").write_text("day,name,late,flag,note\n" + "".join(rows))
    run_both_ways(millrace, name, *job, "--reducers", 6)


@pytest.mark.parametrize("dims, shape", [(("time", "lat", "lon"), (2, 601, 503)),
                                         (("time", "level", "lat", "lon"), (1, 2, 301, 257))])
def test_arrays(millrace, dims, shape):
    """With four dimensions the arrays are in chunks, of which some are padded."""
    climate.write_files(shape=shape, dims=dims, files=2, hours=24 * 40)
    by = ["--by", "time.month"] if len(dims) == 4 else []
    run_both_ways(millrace, "o.nc", "reduce", "in", "--dataset", "tas", "--over", "time", *by,
                  "--agg", "max,count")
    tas = climate.joined().tas
    expected = (tas.groupby("time.month") if by else tas).max("time")
    np.testing.assert_array_equal(xr.load_dataset("o.nc").tas_max, expected)


@cases("ranks", [16], [])
def test_rank_0_writes_no_rows_where_it_runs_no_tasks(millrace, counts, ranks):
    assert 0 not in run_both_ways(millrace, "o.h5", "wordcount", "words.txt", ranks=ranks)


FAULTS = [(name, *fault) for name in ("o.h5", "o.txt")
          for fault in ((1, signal.SIGKILL), (1, signal.SIGSTOP), (1, 0), (0, 0))]


@cases("name, rank, number", FAULTS, [("o.txt", 1, signal.SIGKILL), ("o.h5", 0, 0)])
def test_a_writer_that_falls_silent_holds_another_file(millrace, counts, name, rank, number):
    running = millrace.start("wordcount", "words.txt", "-o", name, "--worker-timeout", 5, ranks=3,
                             prefix=watching(f"WRITER_FAULT={rank} {number:d}"))
    wait_until(lambda: Path(name).exists() or running.process.poll() is not None)
    with open("held", "r+b") as held:
        held.write(b"late" * 500000)
    Path("release").touch()
    running.wait()
    if name == "o.h5":
        assert read_rows(name) == counts
    else:
        assert Path(name).read_bytes() == b"".join(b"%s\t%d\n" % row for row in counts)
    assert not list(Path().glob(".*"))


def test_a_full_disk_leaves_the_earlier_result(millrace, counts):
    Path("o.txt").write_text("earlier")
    failed = millrace("wordcount", "words.txt", "-o", "o.txt", "--overwrite", ranks=2, status=1,
                      prefix=watching("WRITER_FAULT=-1 -1"))
    assert "o.txt was not written" in failed.stderr and "No space left" in failed.stderr
    assert Path("o.txt").read_text() == "earlier" and not list(Path().glob(".*"))
