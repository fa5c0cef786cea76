"""Array results: what other programs and our own tools make of them, and the C API's example."""

import io
import shutil
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from climate import assert_same, joined, write_files
from launch import BUILD

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def reduce(millrace, *options, **more):
    return millrace("reduce", "--dataset", "tas", "in", *options, **more)


def add_ocean_grid(path):
    """Two-dimensional coordinates, a scalar one, bounds and a grid mapping."""
    with netCDF4.Dataset(path, "a") as file:
        file.createDimension("bnds", 2)
        file.createVariable("nav_lat", "f4", ["lon", "lat"])[:] = np.arange(35).reshape(7, 5)
        file["nav_lat"].units = "degrees_north"
        file.createVariable("height", "f8")[...] = 2
        file.createVariable("crs", "i4").grid_mapping_name = "latitude_longitude"
        for name in ("time", "lat"):
            file.createVariable(f"{name}_bnds", "f8",
                                [name, "bnds"])[:] = file[name][:][:, None] + [0, 1]
            file[name].bounds = f"{name}_bnds"
        file["tas"].setncatts({"coordinates": "nav_lat height", "grid_mapping": "crs"})


@pytest.mark.parametrize("over, extras",
                         [("time", {"lat_bnds", "crs"}), ("lat", {"time_bnds", "crs"})])
def test_coordinates_follow_their_dimensions(millrace, over, extras):
    write_files(calendar="360_day")
    for path in Path("in").iterdir():
        add_ocean_grid(path)
    reduce(millrace, "--over", over, "-o", "out.nc")
    data, result = joined(), xr.load_dataset("out.nc")
    assert_same(result.tas_mean, data.tas.astype("f8").mean(over))
    assert set(result.data_vars) == {"tas_mean", *extras}
    for name in extras - {"crs"}:
        assert result[name].values.tolist() == data[name].values.tolist()
    rows = pd.read_csv(io.BytesIO(millrace("cat", "out.nc").stdout))
    expected = result.tas_mean.drop_vars("height").to_dataframe().reset_index()
    assert list(rows) == list(expected)
    if "time" in rows:
        assert rows.pop("time").tolist() == [str(time) for time in expected.pop("time")]
    np.testing.assert_allclose(rows, expected, rtol=1e-12)


def test_ncdump_and_h5py(millrace):
    write_files()
    reduce(millrace, "--by", "time.season", "--agg", "max,count", "-o", "out.h5")
    dump = subprocess.check_output(["ncdump", "out.h5"], text=True)
    for line in ["float tas_max(season, lat, lon) ;", "int64 tas_count(season, lat, lon) ;",
                 'tas_max:units = "K" ;', '"DJF",\n  "JJA",\n  "MAM",\n  "SON" ;']:
        assert line in dump
    assert b"\nSON,85" in millrace("cat", "out.h5").stdout
    with h5py.File("out.h5") as file:
        assert [axis[0].name for axis in file["tas_max"].dims] == ["/season", "/lat", "/lon"]
    with netCDF4.Dataset("out.h5", "a") as file:
        file.history = "edited"


@pytest.mark.skipif(not shutil.which("cdo"), reason="needs cdo")
@pytest.mark.parametrize("options", [["--over", "time"], ["--by", "time.month"],
                                     ["--by", "time.season"], ["--over", "lat,lon"]])
def test_cdo(millrace, options):
    write_files(calendar="noleap")
    reduce(millrace, *options, "-o", "out.nc")
    printed = subprocess.check_output(["cdo", "-s", "outputf,%.9g", "-setmisstoc,-1", "out.nc"])
    expected = xr.load_dataset("out.nc").tas_mean.fillna(-1).values.ravel()
    np.testing.assert_allclose(np.array(printed.split(), "f8"), expected, rtol=1e-7)


def test_rows_in_every_form(millrace):
    write_files(shape=(12, 40, 90), files=1)
    options = ["--by", "time.month", "--agg", "mean,count", "--reducers", 3]
    assert "wrote 36000 rows" in reduce(millrace, *options, "-o", "out.nc").stderr
    reduce(millrace, *options, "-o", "out.csv", ranks=2)
    text = Path("out.csv").read_bytes()
    assert text == millrace("cat", "out.nc").stdout == reduce(millrace, *options).stdout
    expected = xr.load_dataset("out.nc").tas_count.to_dataframe().reset_index()
    rows = pd.read_csv("out.csv")
    assert list(rows) == ["month", "lat", "lon", "tas_mean", "tas_count"]
    np.testing.assert_allclose(rows[list(expected)], expected)
    assert (rows.tas_mean.isna() == (rows.tas_count == 0)).all()
    total = millrace("aggregate", "--agg", "sum(tas_count)", "out.nc", "--split-size", "20K").stdout
    assert int(total.split()[1]) == joined().tas.count()
    shown = millrace("info", "out.nc").stdout.decode()
    assert "lat = 40" in shown and "tas_mean" in shown


@pytest.mark.parametrize("name", ["tas_mean", "lat", "lat_bnds"])
def test_validate_finds_damage(millrace, name):
    write_files(files=1)
    add_ocean_grid("in/001.nc")
    reduce(millrace, "--over", "time", "-o", "out.nc")
    assert b"35 rows" in millrace("validate", "out.nc").stdout
    with h5py.File("out.nc") as file:
        offset = file[name].id.get_offset()
    with open("out.nc", "r+b") as file:
        file.seek(offset + 1)
        file.write(b"\x55\x55")
    assert f"damaged: {name} " in millrace("validate", "out.nc", status=1).stderr


def test_only_a_result_is_replaced(millrace):
    write_files(files=1)
    reduce(millrace, "--over", "time", "-o", "out.nc")
    assert "--overwrite" in reduce(millrace, "--over", "all", "-o", "out.nc", status=2).stderr
    xr.load_dataset("out.nc").to_netcdf("derived.nc")  # which copies the manifest
    before = Path("derived.nc").read_bytes()
    reduce(millrace, "--over", "all", "-o", "derived.nc", "--overwrite", status=2)
    assert Path("derived.nc").read_bytes() == before
    reduce(millrace, "--over", "all", "-o", "out.nc", "--overwrite")
    assert xr.load_dataset("out.nc").tas_mean.shape == ()


def test_a_result_can_be_reduced_again(millrace):
    write_files()
    reduce(millrace, "--over", "lon", "--agg", "max", "-o", "zonal.nc")
    millrace("reduce", "--dataset", "tas_max", "--by", "time.year", "--agg", "min", "zonal.nc",
             "-o", "out.nc")
    assert_same(xr.load_dataset("out.nc").tas_max_min,
                joined().tas.max("lon").groupby("time.year").min())


@pytest.mark.parametrize("job", [["wordcount"], ["aggregate", "--agg", "count"]])
def test_rows_are_not_written_as_netcdf(millrace, job):
    Path("in.csv").write_text("a\n1\n")
    assert "NetCDF" in millrace(*job, "in.csv", "-o", "out.nc", status=2).stderr


def test_the_cell_mean_example(program):
    write_files(shape=(7, 30, 50), chunks=(3, 8, 9))
    program(BUILD / "jobs" / "examples" / "cell_mean")("tas", "in", "--split-size", "9K", "-o",
                                                       "out.nc",
                                                      ranks=2)
    assert_same(xr.load_dataset("out.nc").tas, joined().tas.astype("f8").mean("time"))


def test_aggregating_over_any_dimension(program):
    write_files(shape=(7, 30, 50), chunks=(3, 8, 9))
    job = program("aggregate_over")
    for over in ["time", "lat", "lon"]:
        job(over, "in", "--split-size", "9K", "-o", f"{over}.nc")
        np.testing.assert_array_equal(xr.load_dataset(f"{over}.nc").tas, joined().tas.max(over))
    assert 'no dimension "depth"' in job("depth", "in", "-o", "out.nc", status=2).stderr
