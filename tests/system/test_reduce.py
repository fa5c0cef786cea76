"""millrace reduce, against xarray and NumPy."""

import json
import os
import random
import signal
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

from climate import FUNCTIONS, assert_same, check_reduction, joined, write_files
from launch import SLOW_TESTS, living_processes, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REDUCE = ["reduce", "--dataset", "tas", "in", "-o", "out.nc", "--overwrite"]
EVERYTHING = ["--agg", ",".join(FUNCTIONS)]
CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
PARTS = ["month", "year", "season", "dayofyear", "hour", "day"]


@pytest.mark.parametrize("seed", range(200 if SLOW_TESTS else 12))
def test_seeded_collections(millrace, seed):
    chance = random.Random(seed)
    dims = ["time", *chance.sample(["lat", "lon", "level"], chance.randint(1, 3))]
    if seed % 3 == 0:
        chance.shuffle(dims)
    shape = [chance.randint(1, 40 if len(dims) < 4 else 14) for _ in dims]
    chunks = chance.choice([None, [chance.randint(1, size) for size in shape]])
    write_files(seed, shape, chance.choice(["f4", "f8", "i2", "u1", "i8", "packed"]),
                chance.randint(1, 4), CALENDARS[seed % 6], masked=seed % 4 != 0, chunks=chunks,
                dims=dims)
    by = f"time.{PARTS[seed // 2 % 6]}" if seed % 2 else None
    over = sorted({*chance.sample(dims, chance.randint(1, len(dims))), *["time"] * bool(by)})
    names = [chance.choice([name, str(dims.index(name))]) for name in over]
    millrace(*REDUCE, *EVERYTHING, "--over", ",".join(names), *["--by", by] * bool(by),
             "--split-size", chance.choice(["2K", "20K", "1M"]), "--reducers", chance.randint(1, 4),
             ranks={1: 2, 6: 3, 8: 5}.get(seed % 12))
    check_reduction("out.nc", joined().tas, over, by)


@pytest.mark.parametrize("calendar, part",
                         zip(["360_day", "noleap", "standard"], ["dayofyear", "month", "season"]))
def test_only_the_groups_that_occur(millrace, calendar, part):
    write_files(shape=(70, 2, 3), files=2, hours=24, calendar=calendar)
    millrace(*REDUCE, "--by", f"time.{part}")
    check_reduction("out.nc", joined().tas, ["time"], f"time.{part}", ["mean"])


@pytest.mark.parametrize("over, chunks", [("time", (9, 7, 300)), ("time", (1, 300, 500)),
                                          ("lon", None)])
def test_states_beyond_memory(millrace, over, chunks):
    write_files(shape=(9, 300, 500), files=2, chunks=chunks, dtype="i2")
    millrace(*REDUCE, *EVERYTHING, "--over", over, "--memory", "32M", "--compress")
    check_reduction("out.nc", joined().tas, [over])


@pytest.mark.parametrize("chunks, split", [(None, "64M"), (None, "3M"), ((1, 200, 250), "64M"),
                                           ((5, 70, 90), "3M"), ((70, 11, 13), "64M")])
def test_steps_are_combined_though_their_states_exceed_memory(millrace, chunks, split):
    write_files(shape=(70, 200, 250), files=1, hours=24, chunks=chunks, dtype="f4")
    millrace(*REDUCE, *EVERYTHING, "--by", "time.month", "--weights", "area", "--memory", "32M",
             "--split-size", split, "--stats", "stats.json")
    data, found = joined(), xr.load_dataset("out.nc")
    for month, days in data.groupby("time.month"):
        np.testing.assert_array_equal(found.tas_count.sel(month=month), days.tas.count("time"))
        np.testing.assert_array_equal(found.tas_max.sel(month=month), days.tas.max("time"))
        np.testing.assert_allclose(found.tas_mean.sel(month=month),
                                   days.tas.astype("f8").weighted(data.area).mean("time"),
                                   rtol=1e-5)
    if split == "64M":
        assert json.loads(Path("stats.json").read_text())["shuffled_bytes"] < 8 * data.tas.size


@pytest.mark.parametrize("steps", [255, 256])
def test_counts_that_fit_in_a_byte_and_that_do_not(millrace, steps):
    write_files(shape=(steps, 3, 7), files=1, masked=False)
    millrace(*REDUCE, *EVERYTHING, "--over", "time")
    check_reduction("out.nc", joined().tas, ["time"])


def test_weighted_states_beyond_memory(millrace):
    write_files(shape=(1, 300, 500), files=3, dtype="f8")
    millrace(*REDUCE, "--over", "time", "--agg", "sum,std", "--weights", "area", "--memory", "32M")
    data = joined()
    assert_same(xr.load_dataset("out.nc").tas_sum,
                data.tas.weighted(data.area).sum("time").transpose("lat", "lon"),
                "K m2")


@pytest.mark.parametrize("dtype, masked",
                         [("f4", True), ("f8", False), ("i2", False), ("u1", False),
                                           ("i2", True), ("i4", True), ("i8", False)])
def test_types_are_xarrays(millrace, dtype, masked):
    write_files(shape=(3, 2, 2), files=1, dtype=dtype, masked=masked)
    millrace(*REDUCE, *EVERYTHING, "--over", "time")
    tas, result = joined().tas, xr.load_dataset("out.nc")
    for name in FUNCTIONS:
        exact = name == "sum" and masked and dtype[0] == "i"
        assert result[f"tas_{name}"].dtype == ("i8" if exact else getattr(tas, name)("time").dtype)


@pytest.mark.parametrize("weights, over", [("area", ["lat", "lon"]), ("area", ["time", "lon"]),
                                           ("cos(lat)", ["lat", "lon"]), ("lat", ["time"])])
def test_weights(millrace, weights, over):
    write_files(shape=(9, 30, 50), dtype="f8", chunks=(4, 11, 20))
    millrace(*REDUCE, "--over", ",".join(over), "--weights", weights, "--agg", "mean,std,sum,count",
             "--split-size", "20K")
    data, result = joined(), xr.load_dataset("out.nc")
    weighted = data.tas.weighted(np.cos(np.deg2rad(data.lat)) if "(" in weights else data[weights])
    kept = [name for name in data.tas.dims if name not in over]
    assert_same(result.tas_mean, weighted.mean(over).transpose(*kept))
    np.testing.assert_allclose(result.tas_std, weighted.std(over).transpose(*kept), atol=1e-9)
    assert_same(result.tas_sum, weighted.sum(over).transpose(*kept),
                {"area": "K m2", "lat": "K degrees_north"}.get(weights, "K"))
    assert_same(result.tas_count, data.tas.count(over), None)


def reduce_plain(millrace, data, *options, status=0):
    with h5py.File("in.h5", "w") as file:
        file["run/x"] = data
    done = millrace("reduce", "--dataset", "/run/x", "in.h5", "-o", "out.h5", "--overwrite",
                    "--split-size", "4K", *options, status=status)
    if status != 0:
        return done.stderr
    with h5py.File("out.h5") as file:
        return {name[2:]: file[name][()] for name in file if name.startswith("x_")}


def test_integers_stay_exact(millrace):
    data = np.tile(np.array([[2**62 + 1, 3], [-2**62 + 2, 2**53 + 1]]), (500, 1))
    found = reduce_plain(millrace, data[np.argsort(-data[:, 0])], "--over", 0, "--agg",
                         "sum,min,max")
    assert {name: cells.tolist() for name, cells in found.items()} == {
        "sum": [1500, 500 * (2**53 + 4)], "min": [-2**62 + 2, 3], "max": [2**62 + 1, 2**53 + 1]}
    assert "x_sum does not fit" in reduce_plain(millrace, np.full(3, 2**62), "--over", 0, "--agg",
                                                "sum", status=2)
    unsigned = np.array([2**64 - 2, 1], "u8")
    assert reduce_plain(millrace, unsigned, "--over", "all", "--agg", "sum") == {"sum": 2**64 - 1}


def test_integers_that_were_never_written(millrace):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("n", 2)
        file.createDimension("m", 3)
        file.createVariable("x", "i2", ["n", "m"])[:, :2] = [[1, 5], [3, 4]]
    millrace("reduce", "--dataset", "x", "--over", "n", "--agg", "min,sum", "in.nc", "-o", "out.nc")
    with netCDF4.Dataset("out.nc") as file:
        assert (file["x_min"][:].tolist(), file["x_sum"][:].tolist()) == ([1, 4, None], [4, 9, 0])


def test_std_beside_a_large_mean(millrace):
    data = 1e12 + np.random.default_rng(1).normal(size=(5000, 3))
    found = reduce_plain(millrace, data, "--over", 0, "--agg", "std")
    np.testing.assert_allclose(found["std"], (data - 1e12).std(axis=0), rtol=1e-9)


def test_infinities_and_empty_dimensions(millrace):
    data = np.array([[np.inf, np.inf, -np.inf, np.nan], [1, -np.inf, -np.inf, np.nan]])
    found = reduce_plain(millrace, data, "--over", 0, *EVERYTHING)
    for name in FUNCTIONS:
        np.testing.assert_equal(found[name], getattr(xr.DataArray(data), name)("dim_0").values)
    found = reduce_plain(millrace, np.zeros((0, 3)), "--over", 0, *EVERYTHING)
    assert np.isnan(found["mean"]).all() and np.isnan(found["min"]).all()
    assert found["sum"].tolist() == found["count"].tolist() == [0, 0, 0]
    assert reduce_plain(millrace, np.zeros((0, 3)), "--over", 1)["mean"].shape == (0,)


@pytest.mark.parametrize("options, fault", [
    ([], "name the dimensions"),
    (["--over", "depth"], "it has time, lat, lon"),
    (["--over", "3"], "no dimension"),
    (["--over", "time", "--agg", "median"], "--agg takes"),
    (["--by", "time.week"], "--by takes"),
    (["--by", "lat.month"], "lat holds no times"),
    (["--over", "lat", "--weights", "nothing"], "nothing"),
    (["--over", "lat", "--weights", "cos(area)"], "needs degrees"),
    (["--over", "lat", "--dataset", "area"], "name one variable"),
    (["--over", "lat", "-o", "folder"], "NAME.nc"),
])
def test_refusals(millrace, options, fault):
    write_files(shape=(2, 2, 2), files=1)
    assert fault in millrace(*REDUCE, *options, status=2).stderr
    assert os.listdir() == ["in"]


def test_weights_with_a_dimension_of_their_own(millrace):
    write_files(shape=(2, 2, 2), files=1)
    with netCDF4.Dataset("in/001.nc", "a") as file:
        file.createDimension("band", 3)
        file.createVariable("w", "f4", ["band"])[:] = 1
    assert "band" in millrace(*REDUCE, "--over", "lat", "--weights", "w", status=2).stderr


LONG_RUN = [*REDUCE, "--by", "time.season", "--agg", "mean,std", "--split-size", "8K", "--reducers",
            6,
            "--checkpoint", "saved", "--checkpoint-interval", 0, "--stats", "stats.json"]


def start_long_run(millrace, ranks):
    write_files(shape=(60, 40, 50), files=4, chunks=(1, 40, 50))
    running = millrace.start(*LONG_RUN, ranks=ranks)
    wait_until(lambda: len(list(Path("saved").glob("*.mrsegment"))) >= 5)
    return running


def test_a_killed_rank(millrace):
    running = start_long_run(millrace, 3)
    ranks = [pid for pid in running.pids()
             if b"\0OMPI_COMM_WORLD_RANK=2\0" in Path(f"/proc/{pid}/environ").read_bytes()]
    os.kill(next(pid for pid, parent, _ in living_processes() if parent in ranks), signal.SIGKILL)
    running.wait()
    assert json.loads(Path("stats.json").read_text())["workers_lost"] == 1
    check_reduction("out.nc", joined().tas, ["time"], "time.season", ["mean", "std"])


def test_resuming(millrace):
    start_long_run(millrace, None).kill()
    millrace(*LONG_RUN, ranks=2)
    assert json.loads(Path("stats.json").read_text())["map_tasks_resumed"] >= 4
    check_reduction("out.nc", joined().tas, ["time"], "time.season", ["mean", "std"])
