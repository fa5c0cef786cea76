"""Arrays as xarray and h5py write them, and results as CDO reads them."""

import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

from launch import BUILD

REDUCE = ["reduce", "--dataset", "v"]


def write(path, days, calendar="standard", since="2000-01-01"):
    units = {"units": f"days since {since}", "calendar": calendar}
    values = np.random.default_rng(days).random((len(days), 2, 3, 4))
    data = xr.Dataset({"v": (("valid_time", "level", "lat", "lon"), values)},
                      {"valid_time": ("valid_time", days, units)})
    data.to_netcdf(path)
    return values


@pytest.mark.skipif(not shutil.which("cdo"), reason="needs cdo")
@pytest.mark.parametrize("part", ["month", "season"])
def test_cdo_opens_a_climatology_with_levels(millrace, part):
    values = write("in.nc", [0, 100])
    millrace(*REDUCE, "--by", f"time.{part}", "in.nc", "-o", "out.nc")
    shown = subprocess.check_output(["cdo", "-s", "outputf,%.17g", "out.nc"], text=True)
    np.testing.assert_array_equal(np.array(shown.split(), float), values.ravel())
    millrace("validate", "out.nc")
    millrace("reduce", "--dataset", "v_mean", "--over", part, "out.nc", "-o", "again.nc")
    np.testing.assert_allclose(xr.load_dataset("again.nc").v_mean_mean, values.mean(0))


def test_five_dimensions_without_coordinates(millrace):
    values = np.random.default_rng(0).random((2, 3, 301, 251, 2))
    with h5py.File("in.h5", "w") as file:
        file["v"] = values
    millrace(*REDUCE, "--over", "4", "in.h5", "-o", "out.nc")
    np.testing.assert_allclose(xr.load_dataset("out.nc").v_mean, values.mean(4))


def test_gregorian_calendars_join_after_the_reform(millrace):
    values = [write("a.nc", [0, 1]), write("b.nc", [0], "proleptic_gregorian", "2000-01-03")]
    millrace(*REDUCE, "--over", "time", "a.nc", "b.nc", "-o", "out.nc")
    np.testing.assert_allclose(xr.load_dataset("out.nc").v_mean, np.concatenate(values).mean(0))
    write("c.nc", [0], "proleptic_gregorian", "1500-01-01")
    refusal = millrace(*REDUCE, "--over", "time", "a.nc", "c.nc", status=2)
    assert "the calendars differ" in refusal.stderr


def test_unnamed_weights_must_fit_one_axis(millrace):
    values, weights = np.random.default_rng(0).random((7, 4, 6)), [1., 2, 3, 9]
    with h5py.File("in.h5", "w") as file:
        file["v"], file["square"], file["w"] = values, values[:4], weights
    options = ["--over", "all", "--weights", "w", "in.h5"]
    mean = float(millrace(*REDUCE, *options).stdout.split()[1])
    assert mean == pytest.approx(np.average(values.mean((0, 2)), weights=weights))
    assert "need names" in millrace("reduce", "--dataset", "square", *options, status=2).stderr


def test_a_field_beside_strings(millrace):
    with h5py.File("in.h5", "w") as file:
        file["t"] = np.array([("a", 1), ("bc", 4)], [("name", h5py.string_dtype()), ("x", "f4")])
    shown = millrace("reduce", "--dataset", "t/x", "--over", "0", "in.h5").stdout
    assert shown.split() == [b"x_mean", b"2.5"]


def test_a_damaged_global_heap(millrace):
    write("in.nc", [0])
    data = bytearray(Path("in.nc").read_bytes())
    start = data.index(b"GCOL") + 16
    data[start:start + 16] = bytes(16)
    Path("in.nc").write_bytes(data)
    assert "in.nc" in millrace(*REDUCE, "--over", "all", "in.nc", status=2).stderr


@pytest.mark.parametrize("shape", [(2, 721, 1440), (2, 3, 500, 400)])
def test_the_cell_mean_example_on_maps_larger_than_a_block(program, shape):
    values = np.random.default_rng(0).random(shape, "f4")
    with h5py.File("in.h5", "w") as file:
        file["v"] = values
    program(BUILD / "jobs" / "examples" / "cell_mean")("v", "in.h5", "-o", "out.nc")
    np.testing.assert_allclose(xr.load_dataset("out.nc").v, values.mean(0), rtol=1e-6)
