"""mr.open: every kind of result, as NumPy, pandas, xarray, pyarrow and Polars hold it."""

import json
import math
import pickle
import random
import re
import struct
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

from launch import ROOT, SANITIZED, build_setting
from table_results import TYPES, random_value, write_table
from test_release_data import ARCHIVE

COUNTS = [("and", 1), ("cat", 1), ("dog", 1), ("end", 1), ("the", 3)]
ODD = [(b"", b"empty key"), (b"a", None), (b"b", b""), (b"caf\xe9", b"\xff\xfe")]
RAISES = """
        def refused(call, kind=mr.ResultError):
            try:
                call()
            except kind as error:
                return str(error)
            raise AssertionError("nothing was raised")
"""


def test_results_of_the_first_release(python):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall()
    expected = {"counts.h5": COUNTS, "counts": COUNTS, "strings.h5": ODD, "packed.h5": ODD,
                "strings": ODD, "text": ODD, "jsonl": ODD, "lines.h5": [("b",), ("a",)],
                "numbers.h5": [(-2, 0.1), (3, -2.5), (10, math.inf)],
                "fixed.h5": [(b"zz", b"a\0c"), (b"aa", b"def")]}
    printed = python.run(f"""
        for name in {list(expected)}:
            frame = mr.open(name).to_pandas()
            assert list(frame.itertuples(index=False, name=None)) == list(mr.open(name))
            print(list(mr.open(name)))
        assert mr.open("counts").to_xarray()["values"].sel(keys="the") == 3
        assert len(mr.open("pages.h5").to_pandas()) == len(mr.open("pages.h5")) > 0
        assert "libmpi" not in open("/proc/self/maps").read()
    """)
    assert printed.splitlines() == [str(rows) for rows in expected.values()]


def decode(kind, value):
    """As Arrow's integers show it. NaN is text, so that it equals itself."""
    if value is None or kind in ("bytes", "fixed:5"):
        return value
    if kind == "text":
        return value.decode()
    code = {"bool": "?", "date": "i", "double": "d"}.get(kind.partition("[")[0], "q")
    numbers = ["nan" if x != x else x for x, in struct.iter_unpack(code, value)]
    return numbers if "[" in kind else numbers[0]


def write_random_table(program, *options):
    """Sorted by its first column, in three parts. columns.pickle gets its values."""
    rng = random.Random(1)
    rows = [(struct.pack("<q", i), *(random_value(rng, kind + "?") for kind in TYPES))
            for i in range(2500)]
    write_table(program, [("id", "int64"), *((kind, kind + "?") for kind in TYPES)],
                [rows[i::3] for i in range(3)], *options, keys=1)
    columns = {kind: [decode(kind, row[i + 1]) for row in rows] for i, kind in enumerate(TYPES)}
    Path("columns.pickle").write_bytes(pickle.dumps({"id": list(range(2500)), **columns}))


@pytest.mark.parametrize("options", ["r.h5", "r", "r --format csv.gz"])
def test_every_type_in_numpy_and_pandas(program, python, options):
    write_random_table(program, "-o", *options.split())
    python.run(f"""
        import pickle
        import numpy as np, pandas as pd

        result = mr.open("{options.split()[0]}")
        expected = pickle.load(open("columns.pickle", "rb"))
        assert result.columns == list(expected) and len(result) == 2500
        frame, arrays = result.to_pandas(), result.to_numpy()
        for name, values in expected.items():
            array = arrays[name]
            if name.startswith("double"):
                null = [np.nan] * 2 if "[" in name else np.nan
                np.testing.assert_array_equal(
                    array, np.array([null if v is None else v for v in values], float))
                continue
            assert frame[name].isna().tolist() == [v is None for v in values], name
            if array.dtype.kind == "M":
                times = frame[name].dt.tz_localize(None).to_numpy().astype(array.dtype)
                np.testing.assert_array_equal(times, array)
                array = np.ma.array(array.view("i8"), mask=np.isnat(array))
            null = [None] * array.shape[1] if array.ndim == 2 else None
            assert array.tolist() == [null if v is None else v for v in values], name
        assert [str(frame[name].dtype) for name in ("id", "int64", "bool")] == [
            "int64", "Int64", "boolean"]
        assert str(frame["timestamptz"].dt.tz) == "UTC"

        pieces = list(result.batches(999))
        assert [len(piece["id"]) for piece in pieces] == [999, 999, 502]
        assert pd.concat([p.to_pandas() for p in pieces], ignore_index=True).equals(frame)
        assert result.to_xarray()["double[2]"].dims == ("id", "double[2]_element")
        chosen = pickle.loads(pickle.dumps(mr.open(result.path, ["text", "id"])))
        assert list(chosen) == list(zip(expected["text"], expected["id"]))
        assert result["int64"].tolist() == expected["int64"]
        stream = result.__arrow_c_stream__()  # which nobody reads
    """)


def test_every_type_in_arrow_and_polars(program, conda_python):
    write_random_table(program, "-o", "r")
    write_table(program, [(kind, kind + "?") for kind in TYPES], [[]], "-o", "empty")
    conda_python.run("""
        import pickle
        import polars as pl, pyarrow as pa

        def plain(value):
            return list(map(plain, value)) if type(value) is list else (
                "nan" if value != value else value)

        result = mr.open("r")
        expected = pickle.load(open("columns.pickle", "rb"))
        reader = pa.RecordBatchReader.from_stream(mr.open("r"))  # it outlives its result
        for table in (result.to_arrow(), reader.read_all(), result.to_polars().to_arrow()):
            table.validate(full=True)
            assert table.schema.field("timestamptz").type == pa.timestamp("us", "UTC")
            for name, values in expected.items():
                column = table[name]
                if pa.types.is_temporal(column.type):
                    column = column.cast("int32" if name == "date" else "int64")
                assert plain(column.to_pylist()) == values, name
        assert result.to_pandas()["text"].isna().sum() == expected["text"].count(None)

        empty = mr.open("empty")
        assert empty.to_arrow().schema == result.to_arrow().schema.remove(0)
        assert empty.to_polars().shape == empty.to_pandas().shape == (0, len(expected) - 1)
    """)


def test_a_consumer_in_c_may_keep_one_column(program, python):
    """Drives the stream by ctypes, so that the sanitizers see it too."""
    write_random_table(program, "-o", "r")
    python.run("""
        import ctypes as c

        words = lambda count, at: (c.c_int64 * count).from_address(at)
        call = lambda at, *args: c.CFUNCTYPE(c.c_int, *[c.c_void_p] * len(args))(at)(*args)
        pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
            ("PyCapsule_GetPointer", c.pythonapi))
        capsule = mr.open("r").__arrow_c_stream__()
        stream = pointer(capsule, b"arrow_array_stream")
        schema, batch = (c.c_int64 * 9)(), (c.c_int64 * 10)()
        assert call(words(5, stream)[0], stream, schema) == 0 and c.string_at(schema[0]) == b"+s"
        assert call(words(5, stream)[1], stream, batch) == 0 and batch[0] == 2500
        first = words(10, words(1, batch[6])[0])
        kept = (c.c_int64 * 10)(*first)
        first[8] = 0
        call(batch[8], batch), call(schema[7], schema)
        del capsule
        assert list(words(2500, words(2, kept[5])[1])) == list(range(2500))
        call(kept[8], kept)
    """)


def test_results_that_are_one_text_or_parquet_file(python, millrace):
    Path("words.txt").write_text("the cat and the dog\nthe end\n")
    names = ["c.csv", "c[1].JSONL.gz", "c.tsv", "c.txt.zst"]
    names += ["c.parquet"] * ("NOTFOUND" not in build_setting("PARQUET_LIBRARY"))
    for name in names:
        millrace("wordcount", "words.txt", "-o", name)
    Path("t.csv").write_text("a,b\n" + "".join(f"{i},007\n" for i in range(5000)) + "0.5,\n")
    millrace("select", "t.csv", "-o", "t.tsv")
    Path("words.tsv").write_text("x\ty\nz\tw\n")
    python.run(f"""{RAISES}
        for name in {names}:
            assert list(mr.open(name)) == {COUNTS} and len(mr.open(name)) == 5, name
        table = mr.open("t.tsv")
        assert table.types == dict(a="double", b="text")
        assert next(table.batches(2))["b"].tolist() == ["007"] * 2  # the rest is abandoned
        assert list(table)[-2:] == [(4999, "007"), (0.5, None)]
        assert "header=True" in refused(lambda: mr.open("words.tsv"))
        assert list(mr.open("words.tsv", header=True)) == [("z", "w")]
        assert dict(mr.open("words.tsv", header=False)) == dict(x="y", z="w")
    """)


def test_an_array_result(python, millrace):
    time = np.arange("2001-01-01", "2002-01-01", dtype="M8[D]").astype("M8[ns]")
    values = np.random.default_rng(1).random((365, 3, 4))
    xr.Dataset({"t": (("time", "y", "x"), values, {"units": "K"})},
               {"time": time, "y": [10.0, 20, 30]}).to_netcdf("in.nc")
    millrace("reduce", "--dataset=t", "--over=time", "--by=time.month", "--agg=mean,max", "in.nc",
             "-o", "r.nc")
    python.run(f"""{RAISES}
        import h5py, netCDF4, numpy as np, shutil, xarray as xr

        expected = xr.open_dataset("in.nc").t.groupby("time.month").mean()
        result = mr.open("r.nc")
        with h5py.File("r.nc"), result.to_xarray() as arrays:
            xr.testing.assert_allclose(arrays.t_mean, expected)
            assert arrays.t_mean.units == "K"
            np.testing.assert_allclose(result["t_mean"], expected)
        assert list(result.to_pandas()) == ["month", "y", "x", "t_mean", "t_max"]
        assert list(mr.open("r.nc", ["t_max"]).to_xarray()) == ["t_max"]
        for name in ("t_max", "y"):
            with h5py.File(shutil.copy("r.nc", name + ".nc"), "r+") as file:
                file[name][0] = 7
            assert "damaged" in refused(mr.open(name + ".nc").to_xarray)
        assert "not a Millrace result" in refused(lambda: mr.open("in.nc"))
    """)


@pytest.fixture
def damaged(program):
    rows = [(struct.pack("<q", i),) for i in range(100000)]
    for name in ("changed", "missing", "cut", "newer"):
        write_table(program, [("n", "int64")], [rows[:70000], rows[70000:]], "-o", name)
    with h5py.File("changed/part-00001.h5", "r+") as file:
        file["n"][5] = -1
    Path("missing/part-00001.h5").unlink()
    Path("cut/part-00001.h5").write_bytes(Path("cut/part-00001.h5").read_bytes()[:-9])
    manifest = Path("newer/manifest.json")
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "format_version": 99}))


def test_damaged_and_newer_results_are_refused(python, damaged):
    python.run(f"""{RAISES}
        assert "checksum" in refused(mr.open("changed").to_pandas)
        for name, cause in dict(missing="is missing", cut="truncated", newer="newer").items():
            assert cause in refused(lambda: mr.open(name)).replace(name + "/", ""), name
        assert "not a Millrace result" in refused(lambda: mr.open("."))
        assert "nowhere" in refused(lambda: mr.open("nowhere"), FileNotFoundError)
        assert "['n']" in refused(lambda: mr.open("changed", ["m"]), KeyError)
    """)


def test_damage_reaches_the_readers_of_a_stream(conda_python, damaged):
    conda_python.run(f"""{RAISES}
        for call in (mr.open("changed").to_arrow, mr.open("changed").to_polars):
            assert "checksum" in refused(call)
    """)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers keep freed memory")
def test_batches_take_little_memory(python, millrace):
    millrace("gen", "records", "--size=150000000", "-o", "in")
    millrace("sort", "--record-size=100", "--key-size=10", "in", "-o", "r")
    python.run("""
        import numpy

        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        result = mr.open("r")
        before = peak()
        assert sum(len(batch["keys"]) for batch in result.batches(10000)) == 1500000
        assert peak() - before < 40000  # KiB, of 150 MB
    """)


def test_the_examples_of_the_manual(conda_python, millrace):
    Path("words.txt").write_text("the cat and the dog\nthe end\n")
    millrace("wordcount", "words.txt", "-o", "counts")
    manual = (ROOT / "docs" / "result-format.md").read_text()
    examples = [code for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
                if "mr.open" in code]
    assert conda_python.run("".join(examples)).split() == "keys values 4 the 3 7".split()
