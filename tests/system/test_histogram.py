"""millrace histogram, against numpy.histogram."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from results import read_rows


def write(path, data, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/x", data=data, **options)


def check(millrace, data, bins, limits, *arguments, **options):
    millrace("histogram", "--dataset", "/run/x", "--bins", bins, "-o", "out", "--overwrite",
             *(["--range", "%r:%r" % limits] if limits else []), "--stats", "stats.json",
             *(arguments or ["in.h5"]), **options)
    numbers = data[~np.isnan(data)]
    if not limits and numbers.size and numbers.dtype.kind == "f":
        limits = float(numbers.min()), float(numbers.max())  # NumPy 2 would space them narrower
    counts, edges = np.histogram(numbers, bins, limits)
    assert read_rows("out") == list(zip(edges.tolist(), counts.tolist()))
    counters = json.loads(Path("stats.json").read_text())["counters"]
    assert (counters["values"], counters["nan"]) == (data.size, data.size - numbers.size)
    assert counters["below_range"] + counters["above_range"] == numbers.size - counts.sum()
    return counters


@pytest.mark.parametrize("dtype, bins", [("f8", 997), (">f4", 997), ("f2", 23)])
@pytest.mark.parametrize("limits", [None, (-0.7, 2.3), (0, 1)])
def test_values_on_and_beside_edges(millrace, dtype, bins, limits):
    spread = np.random.default_rng(1).normal(size=5000).astype(dtype)
    edges = np.histogram_bin_edges(spread, bins, limits)
    inner = edges if limits else edges[1:-1]
    beside = [np.nextafter(inner, np.array(side, inner.dtype)) for side in (-np.inf, np.inf)]
    odd = [np.nan, np.nan, -0.0] + ([np.inf, -np.inf] if limits else [])
    data = np.concatenate([spread, edges, *beside, odd]).astype(dtype)
    write("in.h5", data, chunks=(100,), compression="gzip")
    check(millrace, data, bins, limits, "in.h5", "--split-size", "4K")


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u4", "i8", ">u8"])
def test_integers_of_the_whole_range(millrace, dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    data = np.random.default_rng(2).integers(least, most, (40, 50), dtype.lstrip(">"), True)
    write("in.h5", data.astype(dtype))
    check(millrace, data, 37, None)
    check(millrace, data, 10, (0, 100))


@pytest.mark.parametrize("kind", [None, int, float])
def test_integers_that_no_double_holds(millrace, kind):
    data = 2 ** 60 + np.arange(-3000, 40_000)
    write("in.h5", data)
    check(millrace, data, 7, kind and (kind(2 ** 60), kind(2 ** 60 + 30_001)))


@pytest.mark.parametrize("data, limits", [
    (np.array(3.25), None),
    (np.full(9, 0.1, "f4"), None),
    (np.full(9, 7), (7, 7)),
    (np.zeros((0, 4), "f4"), None),
    (np.zeros((0, 4), "f4"), (0.1, 0.7)),
    (np.full(3, np.nan), None),
])
def test_degenerate_data(millrace, data, limits):
    write("in.h5", data)
    check(millrace, data, 7, limits)


@pytest.mark.parametrize("second", ["i2", "f8"])
def test_files_count_as_one_array(millrace, second):
    chance = np.random.default_rng(3)
    parts = [chance.normal(size=(30, 20, 10)).astype("f4"),
             (chance.normal(size=999) * 9).astype(second)]
    write("a.h5", parts[0], chunks=(7, 7, 7))
    write("b.h5", parts[1])
    data = np.concatenate([part.ravel() for part in parts])
    check(millrace, data, 300, None, "a.h5", "b.h5", "--split-size", "2K", ranks=3)
    counters = check(millrace, data, 30, (-1.1, 5.0), "a.h5", "b.h5", "--isolate")
    assert counters["above_range"] == (data > 5).sum()


@pytest.mark.parametrize("data, options, fault", [
    ([1.0, np.inf], [], "in.h5 holds an infinite value"),
    ([1.0], ["--range", "2:1"], "--range must be"),
    ([1.0], ["--range", "0:inf"], "--range must be"),
    ([1.0], ["--range", "5"], "--range must be"),
    ([1.0], ["--bins", 0], "--bins"),
    ([1.0], ["--bins", "1M", "--memory", "32M"], "need --memory"),
    ([-1e308, 1e308], [], "cannot be cut into 10 bins"),
    (np.array([1e7, 1e7 + 2], "f4"), [], "cannot be cut into 10 bins"),
])
def test_refusals(millrace, data, options, fault):
    write("in.h5", data)
    done = millrace("histogram", "--dataset", "run/x", *options, "in.h5", "-o", "out", status=2)
    assert fault in done.stderr and not Path("out").exists()
