"""Seeded NetCDF collections, and what xarray makes of them."""

from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

FUNCTIONS = ["mean", "std", "min", "max", "sum", "count"]


def write_files(seed=0, shape=(40, 5, 7), dtype="f4", files=3, calendar="standard",
                hours=24 * 23 + 5,
                masked=True, chunks=None, dims=("time", "lat", "lon"), folder="in"):
    """`shape` is a file's, in the order of `dims`. The files' names run against time."""
    chance = np.random.default_rng(seed)
    sizes = dict(zip(dims, shape))
    Path(folder).mkdir()
    others = [name for name in dims if name != "time"]
    land = chance.random([1 if name == "time" else sizes[name] for name in dims]) < 0.15
    area = chance.random([sizes[name] for name in others[::-1]]) + 0.1
    for number in range(files):
        with netCDF4.Dataset(f"{folder}/{files - number:03}.nc", "w") as file:
            for name, size in sizes.items():
                file.createDimension(name, size)
                axis = file.createVariable(name, "f8", [name])
                if name == "time":
                    axis.setncatts({"units": "hours since 1999-11-20", "calendar": calendar})
                    axis[:] = (np.arange(size) + number * size) * hours
                else:
                    axis.units = {"lat": "degrees_north", "lon": "degrees_east"}.get(name, "m")
                    axis[:] = np.linspace(-80, 85, size)
            file.createVariable("area", "f8", others[::-1])[:] = area
            file["area"].units = "m2"
            stored = "i2" if dtype == "packed" else dtype
            tas = file.createVariable("tas", stored, dims, zlib=bool(chunks), chunksizes=chunks,
                                      fill_value=127 if masked else None)
            tas.units = "K"
            if dtype == "packed":
                tas.setncatts({"scale_factor": 0.125, "add_offset": 200.0})
            values = chance.normal(50, 9, shape).clip(0, 100)
            values = values if dtype == "packed" else values.astype(stored)
            tas[:] = np.ma.masked_array(values, masked & (land | (chance.random(shape) < 0.2)))


def joined(folder="in"):
    files = [xr.load_dataset(path) for path in sorted(Path(folder).glob("*.nc"), reverse=True)]
    return xr.concat(files, "time", data_vars="minimal", coords="minimal", compat="override")


def assert_same(found, expected, units="K"):
    """`expected` is computed in double precision."""
    assert found.dims == expected.dims
    assert set(found.coords) == set(expected.coords)
    for name in expected.coords:
        assert found[name].values.tolist() == expected[name].values.tolist()
        assert found[name].attrs.items() >= expected[name].attrs.items()
    np.testing.assert_allclose(found.values, expected.values, atol=1e-9,
                               rtol=1e-6 if found.dtype == "f4" else 1e-10)
    assert found.attrs.get("units") == units


def check_reduction(path, tas, over, by=None, functions=FUNCTIONS):
    result = xr.load_dataset(path)
    assert list(result.data_vars) == [f"tas_{name}" for name in functions]
    for name in functions:
        exact = tas.astype("f8").groupby(by) if by else tas.astype("f8")
        expected = getattr(exact, name)(over)
        if by:  # which of them moves the new dimension depends on the version
            order = [by.split(".")[1] if dim == "time" else dim for dim in tas.dims]
            expected = expected.transpose(*(dim for dim in order if dim in expected.dims))
        assert_same(result[f"tas_{name}"], expected, None if name == "count" else "K")
