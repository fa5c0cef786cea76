"""The Python package's sources, steps and actions, against plain Python, NumPy and pandas."""

import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from launch import ROOT
from results import read_rows


def test_word_count(driver, millrace):
    sample = ROOT / "data" / "sample"
    driver(f"""
        from collections import Counter
        words = Counter(word for path in Path("{sample}").iterdir()
                        for word in path.read_text().split())
        pairs = mr.lines("{sample}").flat_map(str.split).map(lambda word: (word, 1))
        counts = pairs.reduce_by_key(operator.add)
        assert counts.collect() == sorted(words.items()) and len(words) > 20
        counts.write("counts.h5")
        assert dict(mr.open("counts.h5")) == words
        counts.write("counts.txt")
        assert Path("counts.txt").read_text() == "".join(
            f"{{word}}\\t{{count}}\\n" for word, count in sorted(words.items()))
        assert "overwrite" in str(raised(lambda: counts.write("counts.h5")))
    """)
    millrace("validate", "counts.h5")


def test_sums_in_c_are_those_of_python(driver):
    """A pair that the hash table cannot take sends the rest of its task to a dict."""
    driver(r"""
        import random
        chance = random.Random(1)
        texts = ["", "a", "\xe9", "\U0001f600", "\ud83d\ude00", "\udcff"]
        texts += ["x" * 15, "x" * 16, "y" * 999]
        numbers = [0, 1, -1, 255, 2**31 - 1, -2**31]
        plain = [(chance.choice(texts), chance.choice(numbers)) for _ in range(3000)]
        plain += [("up", 2**31 - 1), ("down", -2**31)] * 500 + [(str(n), n) for n in range(40000)]
        others = [("a", 2**31), ("a", 2**70), ("up", 0.5), ("t", True), ("a\0", 1), ["a", 1]]
        def check(pairs, function):
            totals = {}
            for key, value in pairs:
                totals[key] = function(totals[key], value) if key in totals else value
            found = mr.items([pairs]).flat_map(list).reduce_by_key(function).collect()
            assert repr(found) == repr(sorted(totals.items()))
        check(plain, operator.add)
        check(plain[:99], lambda a, b: a | b)
        for other in others:
            check([*plain[2900:3100], other, *plain[:100]], lambda a, b: a + b)
    """)


def test_lines_are_read_as_by_any_job(driver):
    Path("in").mkdir()
    Path("in/a.txt").write_bytes(b"\xef\xbb\xbfone\r\n\r\nform\x0cfeed\xe2\x80\xa8 caf\xc3\xa9")
    Path("in/b.gz").write_bytes(gzip.compress(b"two\nbad \xff\n"))
    Path("in/.hidden").write_text("no")
    driver(r"""
        lines = ["one", "", "form\ffeed\u2028 caf\xe9", "two", "bad \udcff"]
        assert mr.lines(Path("in")).collect() == lines
        assert mr.lines("in", include="*.txt", delimiter="e").collect()[0] == "on"
        mr.lines("in").write("out.txt")
        assert Path("out.txt").read_text(errors="surrogateescape").split("\n")[:-1] == lines
        assert mr.files("in").map(os.path.getsize).collect() == [
            os.path.getsize(f"in/{name}") for name in ("a.txt", "b.gz")]
        assert mr.files(["in/*.gz", "in/b.gz"]).collect() == ["in/b.gz"]
        raised(lambda: mr.files("*.none"), FileNotFoundError)
        error = raised(mr.lines("missing").count)
        assert error.status == 2 and "missing" in str(error)
    """)


def test_items_keep_their_order_and_classes(driver):
    driver("""
        import dataclasses, functools, itertools
        @dataclasses.dataclass
        class Point:
            x: int
        def times(factor):
            return lambda point: Point(point.x * factor)
        points = mr.items(Point(i) for i in range(1000))
        assert points.map(times(3)).filter(lambda point: point.x % 2).collect() == [
            Point(3 * i) for i in range(1, 1000, 2)]
        assert points.map(lambda point: (point, 1)).map(lambda pair: [pair[0].x]).reduce(
            operator.add) == list(range(1000))
        assert mr.grid(a=range(3), b="xy", c=[None, 1.5]).collect() == [
            {"a": a, "b": "xy", "c": c} for a, c in itertools.product(range(3), [None, 1.5])]
        many = range(10**15, 10**15 + 200_000)
        assert mr.items(many).sum() == sum(many)
        assert list(map(len, mr.items([9_000_000]).map(bytes))) == [9_000_000]
        @functools.cache
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
        assert mr.items([80]).map(fibonacci).sum() == 23416728348467685
        none = mr.items([])
        assert none.sum() == 0 and none.group_by_key().collect() == []
        raised(lambda: none.reduce(max), ValueError)
    """)


def test_chained_shuffles_keep_their_order_within_little_memory(driver):
    driver("""
        mr.start(memory="32M", stats="stats.json")
        def pair(i):
            return i * 7919 % 20_011, f"{i:400}"
        expected = {}
        for key, text in map(pair, range(60_000)):
            expected[key] = expected.get(key, "") + text
        groups = {}
        for key, text in sorted(expected.items()):
            groups.setdefault(key % 5, []).append((key, text.split()))
        found = (mr.items(range(60_000)).map(pair).reduce_by_key(operator.add)
                 .map(lambda pair: (pair[0] % 5, (pair[0], pair[1].split()))).group_by_key()
                 .sort(key=lambda pair: pair[0], descending=True).collect())
        assert found == sorted(groups.items(), reverse=True)
    """)
    stats = json.loads(Path("stats.json").read_text())
    assert stats["spilled_bytes"] > 0
    assert [stage["name"] for stage in stats["stages"]] == [
        "python", "reduce_by_key", "group_by_key", "sort"]


def test_equal_keys_are_one_key_on_every_rank(driver):
    driver("""
        import fractions, numpy as np
        word = "ab" * 9
        keys = [1, 1.0, True, np.int32(1), fractions.Fraction(1), 0.0, -0.0, (word, word),
                (word, "".join(["ab"] * 9)), frozenset([8, 16]), frozenset([16, 8]), "1", b"1",
                None]
        found = mr.items(keys).map(lambda key: (key, 1)).reduce_by_key(operator.add).collect()
        assert found == [(0, 2), (1, 5), ("1", 1), (b"1", 1), ((word, word), 2), ({8, 16}, 2),
                         (None, 1)]
        assert list(map(repr, mr.items([2.0, 1, 2, True]).distinct())) == ["1", "2.0"]
        assert mr.items(["bb", "a", "aa", "c"]).sort(key=len).collect() == ["a", "c", "bb", "aa"]
        assert "cannot be a key" in str(raised(mr.items([(object(), 1)]).group_by_key().count))
        assert "needs (key, value) pairs, not 'ab'" in str(
            raised(mr.items(["ab"]).reduce_by_key(max).count))
    """)


def test_table_steps_run_in_the_engine(driver):
    rng = np.random.default_rng(1)
    pd.DataFrame({"city": rng.choice(["Oslo", "Bern", "São Paulo"], 3000),
                  "id": rng.integers(0, 400, 3000), "net, €": rng.integers(0, 99, 3000)}
                 ).to_csv("orders.csv", index=False)
    driver("""
        import pandas as pd
        from pandas.testing import assert_frame_equal as same
        frame, orders = pd.read_csv("orders.csv"), mr.table("orders.csv")
        mr.start(stats="stats.json", reducers=3)
        totals = orders.aggregate("count", by=["id"], total='sum("net, €")')
        expected = frame.groupby("id")["net, €"].agg(count="count", total="sum").reset_index()
        assert totals.collect() == expected.to_dict("records")
        same(totals.sort("total", descending=True).to_pandas(),
             expected.sort_values("total", ascending=False, kind="stable", ignore_index=True))
        assert json.loads(Path("stats.json").read_text())["job"] == "sort"
        some = mr.table("orders.csv", ["net, €", "city"], where="id < 9")
        same(some.distinct("city").to_pandas(),
             frame[frame.id < 9][["net, €", "city"]].drop_duplicates("city").sort_values(
                 "city", ignore_index=True))
        lands = pd.DataFrame({"name": ["Oslo", "Bern"], "land": ["NO", "CH"]})
        joined = orders.filter(lambda row: row["id"] % 2).join(mr.items(lands), {"city": "name"})
        same(joined.to_pandas(), frame[frame.id % 2 == 1].assign(
            land=frame.city.map(dict(lands.values))).dropna().reset_index(drop=True))
        assert "city" in str(raised(orders.sort("town").count))
    """)


def test_what_pandas_and_xarray_return_makes_rows(driver):
    driver("""
        import pandas as pd, xarray as xr
        def summary(n):
            field = xr.DataArray([[n, 1.0], [2, 3]], dims=("x", "y"))
            return {"mean": field.mean(), "top": field.max("x"), "fit": pd.Series({"a": n})}
        rows = mr.items([2, 6]).map(summary).to_pandas()
        assert rows.assign(top=rows.top.map(list)).to_dict("list") == {
            "mean": [2, 3], "top": [[2, 3], [6, 3]], "fit.a": [2, 6]}
        assert "has a DataFrame" in str(raised(mr.items([rows]).to_pandas))
    """)


def test_table_steps_accept_no_records(driver):
    driver("""
        none = mr.items([]).map(dict)
        assert none.aggregate("count", total='sum("a, b")').collect() == [
            {"count": 0, "total": None}]
        assert none.aggregate("mean( v )", by="k").collect() == []
        assert mr.items([(1, 2)]).join(none, how="anti").collect() == [{"keys": 1, "values": 2}]
    """)


def test_types_and_nulls_survive_python(driver):
    Path("in.csv").write_text("n,x,text,day\n1,0.5,a,2024-01-31\n,,,\n9007199254740993,2,é,\n")
    driver("""
        import datetime, numpy as np
        table = mr.table("in.csv", types={"day": "date"}, keep_empty_rows=True)
        assert table.collect() == [
            {"n": 1, "x": 0.5, "text": "a", "day": datetime.date(2024, 1, 31)},
            dict.fromkeys(["n", "x", "text", "day"]),
            {"n": 2**53 + 1, "x": 2, "text": "é", "day": None}]
        table.write("c.csv")
        table.map(dict).write("rows.csv")
        table.map_batches(lambda batch: batch).write("batches.csv")
        assert Path("c.csv").read_text() == Path("rows.csv").read_text() == Path(
            "batches.csv").read_text()
        mr.items(range(200)).map(lambda i: {
            "v": 0.5 if i == 199 else i, "on": i > 3, "at": np.ones(2),
            **({"late": "x"} if i == 150 else {})}).write("wide.h5")
        wide = mr.open("wide.h5")
        assert wide.types == {"v": "double", "on": "bool", "at": "double[2]", "late": "text"}
        assert wide["v"].tolist() == [*range(199), 0.5]
        assert wide["late"][149:151].tolist() == [None, "x"]
        assert "mixes" in str(raised(lambda: mr.items([1, "a"]).write("no.h5"), Exception))
        assert "complex" in str(raised(lambda: mr.items([1j]).write("no.h5")))
        assert not os.path.exists("no.h5")
    """)


def test_batches_of_particles_and_a_cached_k_means(driver):
    rng = np.random.default_rng(2)
    for part, count in enumerate([70_001, 3]):
        with h5py.File(f"snap.{part}.hdf5", "w") as file:
            file["PartType1/Coordinates"] = rng.random((count, 3))
            file.create_dataset("PartType1/Masses", data=rng.integers(1, 9, count),
                                chunks=(min(count, 999),))
    driver("""
        import h5py, numpy as np
        names = ["PartType1/Coordinates", "PartType1/Masses"]
        at, mass = (np.concatenate([h5py.File(f"snap.{part}.hdf5")[name] for part in (0, 1)])
                    for name in names)
        particles, edges = mr.table("snap.*.hdf5", datasets=names), [np.linspace(0, 1, 9)] * 3
        rho = particles.map_batches(
            lambda b: np.histogramdd(b["Coordinates"], edges, weights=b["Masses"])[0]).sum()
        assert np.array_equal(rho, np.histogramdd(at, edges, weights=mass)[0])

        def step(points):
            nearest = ((points[:, None] - centres) ** 2).sum(2).argmin(1) == np.c_[:3]
            return nearest @ points, nearest.sum(1)
        kept = particles.map_batches(
            lambda b: os.makedirs("computed", exist_ok=True) or {"at": b["Coordinates"]}).cache()
        centres = at[:3]
        for turn in range(3):
            sums, counts = kept.map_batches(lambda batch: step(batch["at"])).sum()
            assert np.allclose(sums, step(at)[0]) and counts.tolist() == step(at)[1].tolist()
            centres = sums / counts[:, None]
            assert os.path.exists("computed") == (turn == 0)
            if turn == 0:
                os.rmdir("computed")
    """)


def test_an_unused_cache_is_removed(driver):
    driver("""
        def cached_bytes():
            return sum(path.stat().st_size for path in
                       Path(mr._session._current.folder).glob("millrace-cache-*/*/*"))
        before = cached_bytes()
        large = mr.items([10**6] * 3).map(bytes).cache()
        assert large.count() == 3 and cached_bytes() > before + 3 * 10**6
        del large
        assert mr.items([1]).count() == 1 and cached_bytes() <= before
    """)


def test_blocks_have_their_place_and_coordinates(driver):
    values = np.random.default_rng(3).random((60, 4, 5))
    values[7, 1, 2] = np.nan
    data = xr.Dataset({"t": (("time", "lat", "lon"), values, {"units": "K"})},
                      {"time": pd.date_range("2001-01-01", periods=60), "lat": [1.0, 2, 3, 4]})
    for name, days in [("b.nc", slice(0, 31)), ("a.nc", slice(31, None))]:
        data.isel(time=days).to_netcdf(name, encoding={
            "t": {"dtype": "i2", "scale_factor": 0.001, "_FillValue": -1}})
    np.save("expected.npy", np.concatenate([xr.load_dataset(f"{n}.nc").t for n in "ba"]))
    driver("""
        import numpy as np
        expected, whole = np.load("expected.npy"), np.zeros((60, 4, 5))
        blocks = mr.array("*.nc", "t").collect()
        for block in blocks:
            whole[block.slices] += block.values
            days = np.datetime64("2001-01-01") + np.arange(60)[block.slices[0]]
            assert (block["time"] == days).all() and block["lat"].tolist() == [1, 2, 3, 4]
            assert block.dims == ("time", "lat", "lon") and block.attrs["units"] == "K"
        assert len(blocks) > 1 and np.allclose(whole, expected, equal_nan=True)
        february = mr.array("*.nc", "t").map_batches(lambda b: b["t"][b.times.month == 2].sum(0))
        assert np.allclose(february.sum(), expected[31:59].sum(0))
    """)


def test_functions_may_print_import_and_run_programs(driver):
    Path("helper.py").write_text("def value():\n    return 1\n")
    printed = driver("""
        import subprocess
        sys.path.insert(0, os.getcwd())
        import helper
        os.environ.update(GREETING="hello", OMP_NUM_THREADS="4096")
        def probe(i):
            print("from a rank")
            shown = subprocess.check_output("echo $GREETING $OPENBLAS_NUM_THREADS $PMIX_RANK",
                                            shell=True)
            return helper.value(), *shown.decode().split()
        found, = set(mr.items(range(4)).map(probe))
        assert found[:2] == (1, "hello") and len(found) == 3
        assert 1 <= int(found[2]) <= max(os.cpu_count() // 2, 1)
        del os.environ["GREETING"], os.environ["OMP_NUM_THREADS"]
        Path("helper.py").write_text("def value():\\n    return 2\\n")
        assert set(mr.items(range(4)).map(lambda _: (helper.value(), os.getenv("GREETING")))) == {
            (2, None)}
    """)
    assert "from a rank\n" in printed


def test_a_result_is_the_input_of_any_job(driver, millrace):
    driver('mr.items(["b a", "a"]).map(lambda text: {"text": text}).write("texts")')
    millrace("wordcount", "--column", "text", "texts", "-o", "counts.h5")
    assert read_rows("counts.h5") == [(b"a", 2), (b"b", 1)]
    driver('assert mr.table("counts.h5").map(lambda row: row["values"]).sum() == 3')


def test_misuse_is_explained(driver):
    driver("""
        import threading
        lock, numbers = threading.Lock(), mr.items([1])
        assert "memroy" in str(raised(lambda: mr.start(memroy="1G")))
        assert "memory must be at least 32M" in str(raised(lambda: mr.start(memory="1M")))
        raised(lambda: mr.start(ranks=0), ValueError)
        raised(lambda: mr.lines("-"), ValueError)
        assert "cannot be sent" in str(raised(numbers.map(lambda _: lock).count, TypeError))
        assert "collect it first" in str(raised(numbers.map(lambda _: numbers).count, TypeError))
        assert "cannot run an action" in str(raised(numbers.map(lambda _: mr.items([1]).sum()).sum))
        assert numbers.sum() == 1
    """)


def test_arrow_and_polars(conda_python):
    conda_python.run("""
        import polars, pyarrow
        mr.start(ranks=1)
        frame = polars.DataFrame({"n": [1, None, 3], "s": ["a", "b", None]})
        doubled = mr.items(frame).map_batches(
            lambda batch: pyarrow.table({"n": batch["n"] * 2, "s": batch["s"].tolist()}))
        assert doubled.to_arrow()["s"].to_pylist() == ["a", "b", None]
        doubled.write("doubled.parquet")
        assert mr.table("doubled.parquet", where="s = a").to_polars().rows() == [(2, "a")]
    """)
