"""Makes the climate workloads' files, and checks answers. A Python with netCDF4 runs it.

    climate_data.py make FOLDER LAYOUT MONTHS ROWS
    climate_data.py check FOLDER RESULT
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import netCDF4  # type: ignore
import numpy as np

DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
SCALE = 0.002


def write_month(path: Path, layout: str, month: int, rows: int) -> None:
    chance = np.random.default_rng(month)
    days = DAYS[month % 12]
    first = 365 * (month // 12) + sum(DAYS[:month % 12])
    axes = {"time": (first + 0.5 + np.arange(days), "days since 2001-01-01"),
            "lat": ((np.arange(rows) + 0.5) * 180 / rows - 90, "degrees_north"),
            "lon": ((np.arange(2 * rows) + 0.5) * 180 / rows, "degrees_east")}
    time, lat, lon = np.ix_(*(values for values, _ in axes.values()))
    field = (255 + 45 * np.cos(np.radians(lat)) + chance.normal(0, 2, (days, rows, 2 * rows))
             - 15 * np.sin(np.radians(lat)) * np.cos(2 * np.pi * time / 365))
    relief = np.sin(np.radians(3 * lon)) * np.cos(np.radians(4 * lat))
    land = np.broadcast_to(relief > np.quantile(relief, 0.9), field.shape)
    with netCDF4.Dataset(path, "w") as file:
        for name, (values, units) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", [name])[:] = values
            file[name].units = units
        file["time"].calendar = "noleap"
        if layout == "float32":
            tas = file.createVariable("tas", "f4", list(axes), fill_value=1e20, contiguous=True)
        else:
            side = min(rows, 30)
            chunk = (days, side, side) if layout == "series" else (1, rows, 2 * rows)
            tas = file.createVariable("tas", "i2", list(axes), fill_value=-32767, zlib=True,
                                      complevel=4, shuffle=True, chunksizes=chunk)
            tas.setncatts({"scale_factor": SCALE, "add_offset": 275.0})
        tas.units = "K"
        tas[:] = np.ma.masked_array(field, land)  # type: ignore[no-untyped-call]


def monthly_means(files: list[Path]) -> Any:
    means = []
    for month in range(min(12, len(files))):
        total, count = 0, 0
        for path in files[month::12]:
            with netCDF4.Dataset(path) as file:
                field = file["tas"][:]
            total += field.filled(0).sum(axis=0, dtype="f8")
            count += field.count(axis=0)
        means.append(np.where(count > 0, total / np.maximum(count, 1), np.nan))
    return np.array(means)


def check(folder: Path, result: str) -> str:
    """CDO packs its means as the input was, so they may be off by that step."""
    expected = monthly_means(sorted(folder.glob("*.nc")))
    with netCDF4.Dataset(result) as file:
        name = "tas" if "tas" in file.variables else "tas_mean"
        found = file[name][:].astype("f8").filled(np.nan)
    same = found.shape == expected.shape and np.allclose(found, expected, 0, SCALE, equal_nan=True)
    return "NumPy's means" if same else f"other means, which average {np.nanmean(found)}"


def main(action: str, folder: str, *rest: str) -> None:
    if action == "check":
        print(check(Path(folder), *rest))
        return
    Path(folder).mkdir()
    for month in range(int(rest[1])):
        write_month(Path(folder) / f"tas_{month:04}.nc", rest[0], month, int(rest[2]))


if __name__ == "__main__":
    main(*sys.argv[1:])
