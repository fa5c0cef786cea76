"""millrace histogram in several dimensions, with weights, and of columns, against NumPy."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

from launch import slow
from results import read_rows


@pytest.fixture
def snapshot():
    chance = np.random.default_rng(1)
    xyz = np.round(chance.normal(size=(300_000, 3)), 2).astype("f4")  # many lie on edges
    mass = chance.random(len(xyz))
    for name, part in (("a.h5", slice(1000)), ("b.h5", slice(1000, None))):
        with h5py.File(name, "w") as file:
            file.create_dataset("xyz", data=xyz[part], chunks=(700, 1))
            file.update(mass=mass[part], x=xyz[part, 0], y=xyz[part, 1])
    return xyz.astype("f8"), mass


def check(path, sample, bins, ranges=None, weights=None):
    counts, edges = np.histogramdd(sample, bins, ranges, weights=weights)
    with h5py.File(path) as file:
        np.testing.assert_allclose(file["counts"][:], counts,
                                   rtol=1e-12 if weights is not None else 0)
        for axis, expected in enumerate(edges):
            assert file[f"edges_{axis}"][:].tolist() == expected.tolist()


@pytest.mark.parametrize("bins, ranges, weighted, ranks", [
    ((8, 5, 20), None, False, None),
    ((20, 20, 20), [(-1, 1), None, (0, 2.5)], True, 3),
    ((130, 100, 90), [(-9, 9)] * 3, True, None),
    ((130, 100, 90), None, False, 2),
])
def test_rows_of_a_dataset(millrace, snapshot, bins, ranges, weighted, ranks):
    xyz, mass = snapshot
    typed = ",".join("%r:%r" % limits if limits else "auto" for limits in ranges or [None])
    millrace("histogram", "--dataset", "xyz", "--bins", ",".join(map(str, bins)), "--range", typed,
             *["--weights", "mass"] * weighted, "a.h5", "b.h5", "-o", "out.h5", "--memory", "32M",
             "--split-size", "1M" if ranks else "1G", ranks=ranks)
    check("out.h5", xyz, bins, ranges, mass if weighted else None)


def test_several_datasets(millrace, snapshot):
    millrace("histogram", "--dataset", "x", "--dataset", "y", "--bins", 4, "--range", "-2:2",
             "a.h5",
             "b.h5", "-o", "out.nc")
    check("out.nc", snapshot[0][:, :2], 4, [(-2, 2)] * 2)
    assert xr.load_dataset("out.nc").counts.bin_1.values.tolist() == [-1.5, -0.5, 0.5, 1.5]
    assert millrace("cat", "out.nc").stdout.startswith(b"bin_0,bin_1,counts\n-1.5,-1.5,")


def test_one_dimension_with_weights(millrace, snapshot):
    options = ["histogram", "--dataset", "x", "--weights", "mass", "--range", "-2:2", "--bins", 8,
               "a.h5", "b.h5"]
    millrace(*options, "-o", "out.h5")
    sums, edges = np.histogram(snapshot[0][:, 0], 8, (-2, 2), weights=snapshot[1])
    np.testing.assert_allclose(read_rows("out.h5"), list(zip(edges, sums)), rtol=1e-12)
    millrace(*options, "-o", "out.nc")
    check("out.nc", snapshot[0][:, :1], 8, [(-2, 2)], snapshot[1])


def test_columns(millrace):
    table = np.random.default_rng(2).integers(0, 50, (5000, 3)) / [1, 4, 1]
    Path("in.csv").write_text("a,b,w,note\n,,1,\n" + "".join(f"{a:.0f},{b},{w},x\n" for a, b,
                                                             w in table))
    millrace("histogram", "--column", "a", "--bins", 7, "in.csv", "-o", "out", "--split-size", "9K")
    counts, edges = np.histogram(table[:, 0], 7)
    assert read_rows("out") == list(zip(edges, counts))
    millrace("histogram", "--column", "a", "--column", "b", "--weights", "w", "in.csv", "-o",
             "out.h5")
    check("out.h5", table[:, :2], 10, None, table[:, 2])
    assert "note" in millrace("histogram", "--column", "note", "in.csv", status=2).stderr


@pytest.mark.parametrize("text", ["a,b\n", "a,b\n,1\n"])
def test_a_column_without_values(millrace, text):
    Path("in.csv").write_text(text)
    millrace("histogram", "--column", "a", "--bins", 2, "in.csv", "-o", "out")
    assert read_rows("out") == [(0, 0), (0.5, 0)]


def test_a_column_of_a_result(millrace):
    Path("in.txt").write_text("a b b c c c d d d d e")
    millrace("wordcount", "in.txt", "-o", "words")
    printed = millrace("histogram", "--column", "values", "--bins", 3, "words").stdout
    assert [float(number) for number in printed.split()] == [1, 2, 2, 1, 3, 2]
    assert "single numbers" in millrace("histogram", "--column", "keys", "words", status=2).stderr


@pytest.mark.parametrize("options, fault", [
    (["--dataset", "xyz", "--bins", "4,4"], "must be N x 2"),
    (["--dataset", "x", "--dataset", "y", "--bins", "4,4,4"], "has 2 dimensions"),
    (["--dataset", "xyz", "--bins", "4,4,4", "--range", "0:1,0:1"], "has 3 dimensions"),
    (["--dataset", "xyz", "--bins", "4,4,4", "--weights", "xyz"], "one value for each row"),
    (["--dataset", "x", "--dataset", "xyz"], "lacks"),
    (["--dataset", "xyz", "--bins", "4K,4K,4K"], "at most 2^34"),
    (["--dataset", "x", "--where", "x > 0"], "--column"),
])
def test_refusals(millrace, snapshot, options, fault):
    assert fault in millrace("histogram", *options, "a.h5", "-o", "out.h5", status=2).stderr


@slow
def test_a_grid_larger_than_memory(millrace, snapshot):
    millrace("histogram", "--dataset", "xyz", "--bins", "512,512,512", "a.h5", "b.h5", "-o",
             "out.h5",
             "--memory", "32M", ranks=2)
    check("out.h5", snapshot[0], 512)
