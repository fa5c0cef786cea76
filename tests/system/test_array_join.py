"""Collections of NetCDF files as one array, against netCDF4-python, cftime and xarray."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from array_support import assemble, joined, read_blocks

netCDF4 = pytest.importorskip("netCDF4")
cftime = pytest.importorskip("cftime")
xarray = pytest.importorskip("xarray")

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
KINDS = ["NETCDF4", "NETCDF4_CLASSIC", *CLASSIC]
CALENDARS = ["standard", "gregorian", "proleptic_gregorian", "julian", "noleap", "365_day",
             "all_leap", "366_day", "360_day"]


@pytest.fixture
def blocks(program):
    return program("array_blocks")


def put(file, name, dimensions, values, dtype="f8", storage=None, **attributes):
    variable = file.createVariable(name, dtype, dimensions.split(), **storage or {})
    variable.setncatts(attributes)
    variable[...] = values


def write(path, times, units="days since 2000-01-01", calendar="standard", lat=(1, 2),
          kind="NETCDF4", name="t", t_units="K"):
    Path(path).parent.mkdir(exist_ok=True)
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.createDimension("time", None)
        file.createDimension("lat", len(lat))
        put(file, "time", "time", times, units=units, calendar=calendar)
        put(file, "lat", "lat", lat)
        put(file, name, "time lat", np.ones((len(times), len(lat))), units=t_units)


def write_month(path, random, days, calendar, order):
    kind = random.choice(KINDS)
    sizes = {"time": len(days), "y": 4, "x": 5}
    shape = [sizes[name] for name in order.split()]
    with netCDF4.Dataset(path, "w", format=kind) as file:
        for name, size in {**sizes, "ends": 2, "letters": 3}.items():
            file.createDimension(name, None if name == order.split()[0] == "time" else size)
        unit, length = [("days", 1), ("hours", 24), ("seconds", 86400)][random.integers(3)]
        origin = random.integers(1, 20)
        times = (days - origin + 1) * length
        put(file, "time", "time", times, units=f"{unit} since 1999-12-{origin}", calendar=calendar,
            bounds="time_ends")
        put(file, "time_ends", "time ends", times[:, None] + [0, length])
        put(file, "x", "x", np.arange(5) / 2, random.choice(["f4", "f8"]), units="km")
        put(file, "lat", "y x", np.arange(20).reshape(4, 5), "f4", units="degrees_north")
        put(file, "height", "", 2, units="m")
        put(file, "orbit", "time", days * 3, "i4")
        sites = np.array(["a", "bc", "def", ""], "S3")
        put(file, "site", "y letters", sites.view("S1").reshape(4, 3), "S1")
        put(file, "area", "x y", np.arange(20).reshape(5, 4) + 1)
        storage = {"fill_value": -999}
        if kind not in CLASSIC:
            storage.update(zlib=True, chunksizes=[random.integers(1, size + 1) for size in shape])
        values = np.ma.masked_less(random.normal(280, 9, shape), 270)
        put(file, "t", order, values, "i2", storage, scale_factor=random.uniform(0.01, 0.02),
            add_offset=280.0, units="K", long_name="heat", coordinates="lat height orbit site gone")


@pytest.mark.parametrize("calendar, order, ranks", [("noleap", "time y x", None),
                                                    ("360_day", "y time x", 2),
                                                    ("julian", "time y x", 3)])
def test_a_collection_as_xarray_joins_it(blocks, calendar, order, ranks):
    random = np.random.default_rng(len(calendar))
    Path("in").mkdir()
    paths = [f"in/{number}.nc" for number in random.permutation(9)]
    cuts = np.sort(random.permutation(99)[:8] + 1)
    for path, days in zip(paths, np.split(np.arange(100) + 0.5, cuts)):
        write_month(path, random, days, calendar, order)
    expected = xarray.concat([xarray.load_dataset(path, use_cftime=True) for path in paths], "time",
                             data_vars="minimal", coords="minimal")
    rows = read_blocks(blocks, "t area", "in", "--join", "--split-size", 300, ranks=ranks)
    assert_allclose(assemble(rows), expected.t, rtol=2e-7)  # xarray may decode to float32
    assert_array_equal(assemble(rows, 1, "broadcast"),
                       expected.area.broadcast_like(expected.t).transpose(*order.split()))
    found = joined(rows)
    assert found["dimensions"] == order.split() and tuple(found["shape"]) == expected.t.shape
    assert found["attributes"].keys() == {"units", "long_name", "coordinates"}
    coordinates = found["coordinates"]
    assert coordinates.keys() == {"time", "time_ends", "x", "lat", "height", "orbit", "site"}
    for name in ("x", "lat", "height", "orbit"):
        assert coordinates[name]["data"] == expected[name].values.ravel().tolist()
        assert tuple(coordinates[name]["dimensions"]) == expected[name].dims
    assert coordinates["site"]["data"] == ["a", "bc", "def", ""]
    units = coordinates["time"]["attributes"]["units"][0]
    for name in ("time", "time_ends"):
        dates = expected[name].values.ravel()
        assert coordinates[name]["times"] == [parts_of(date) for date in dates]
        assert_array_equal(coordinates[name]["data"], cftime.date2num(dates, units, calendar))


def parts_of(date):
    return [date.year, date.month, date.day, date.hour, date.minute, date.second, date.dayofyr]


def times_of(blocks, *arguments):
    return joined(read_blocks(blocks, "t", *arguments, "--join"))["coordinates"]["time"]["times"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("calendar", CALENDARS)
def test_calendars_as_cftime_has_them(blocks, calendar):
    random = np.random.default_rng(5)
    hours = np.unique([*random.integers(-2500 * 8766, 3000 * 8766, 1500), *range(-7000, 3000, 23)])
    units = "hours since 1582-10-03 01:02:03"
    write("in.nc", hours, units, calendar)
    expected = [parts_of(date) for date in cftime.num2date(hours, units, calendar)]
    assert times_of(blocks, "in.nc") == expected


SPELLINGS = [
    ("days since {}-1-1", 32.25), ("Days Since {}-01-01 00:00:00.0", 32.25), ("d since {}", 32.25),
    ("day since {}-02", 1.25), ("hrs since {}-02-02T00:00:00Z", 6), ("h since {}0202T0500", 1),
    ("hours since {}-2-2 0:0:0 UTC", 6), ("minutes since {}-02-02 07:30 +01:30", 0),
    ("seconds since {}-02-01 23:59:59.5 -6:00", 0.5), ("s since {}-02-02_06:00:00", 0),
    ("milliseconds since {}/02/02 05:00:00+0000", 3.6e6), ("weeks since {}-01-26 06", 1),
    ("nanoseconds since {}-02-02", 2.16e13), ("  days  since  02-FEB-{} 06:00:00 ", 0),
    ("months since {}-01-02 06:00", 1), ("years since {}-02-02 06:00", 0),
]


def test_spellings_of_units(blocks):
    for number, (units, value) in enumerate(SPELLINGS):
        write(f"in/{number}.nc", [value], units.format(2000 + number), "Gregorian")
    write("in/dates.nc", [20990202.25], "day as %Y%m%d.%f")
    years = [*range(2000, 2000 + len(SPELLINGS)), 2099]
    assert times_of(blocks, "in") == [[year, 2, 2, 6, 0, 0, 33] for year in years]


def test_hours_as_fractions_of_distant_days(blocks):
    write("in.nc", 730000 + np.arange(24) / 24, "days since 0001-01-01")
    assert [time[3:6] for time in times_of(blocks, "in.nc")] == [[hour, 0, 0] for hour in range(24)]


@pytest.mark.parametrize("change, fault", [
    ({"lat": (1, 2.001)}, "the grids differ: lat has other values"),
    ({"lat": (1, 2, 3)}, "the grids differ: t is (time: 2, lat: 2)"),
    ({"t_units": "degC"}, 'the units differ: t is in "K"'),
    ({"calendar": "noleap"}, "the calendars differ"),
    ({"units": "hours since 2000-01-01 19:00"}, "the time step 2000-01-02 00:00:00 occurs twice"),
    ({"units": "days"}, "the units differ"),
    ({"name": "u"}, "has no dataset t"),
    ({"name": "u", "kind": CLASSIC[0]}, "has no dataset t; it has time, lat, u"),
])
def test_files_that_do_not_go_together(blocks, change, fault):
    write("b.nc", [0, 1])
    write("c.nc", [5, 6], **change)
    message = blocks("--dataset", "t", "--join", "b.nc", "c.nc", status=2).stderr
    assert fault in message and "b.nc" in message and "c.nc" in message
    os.rename("c.nc", "a.nc")
    message = blocks("--dataset", "t", "--join", "a.nc", "b.nc", status=2).stderr
    assert "a.nc" in message and "b.nc" in message


@pytest.mark.parametrize("times, options, fault", [
    ([1, 2, 1], {}, "occurs twice in in.nc"),
    (np.ma.masked_equal([1.0, 2.0], 2), {}, "step 1 of time is missing"),
    ([1], {"units": "days since 1582-10-10"}, "no date of the standard calendar"),
    ([1], {"units": "days since 2001-02-29"}, "no date of the standard calendar"),
    ([1], {"calendar": "lunar"}, '"lunar" is not one of CF'),
])
def test_bad_times(blocks, times, options, fault):
    write("in.nc", times, **options)
    assert fault in blocks("--dataset", "t", "--join", "in.nc", status=2).stderr


def test_plain_hdf5_joins_along_the_first_axis(blocks):
    parts = np.split(np.arange(3000.0).reshape(1000, 3), [1, 1, 800])
    for number, part in enumerate(parts):
        with h5py.File(f"{number}.h5", "w") as file:
            file["g/d"], file["id"] = part, part[:, 0].astype("i8")
            file["axis"] = [b"x", b"y", b"z"]
            for axis, name in enumerate(["id", "axis"]):
                file[name].make_scale()
                file["g/d"].dims[axis].attach_scale(file[name])
    rows = read_blocks(blocks, "g/d", *sorted(Path().glob("*.h5")), "--join")
    assert_array_equal(assemble(rows), np.concatenate(parts))
    coordinates = joined(rows)["coordinates"]
    assert coordinates["id"]["data"] == list(range(0, 3000, 3))
    assert coordinates["axis"]["data"] == ["x", "y", "z"]


@pytest.mark.parametrize("kind", CLASSIC)
@pytest.mark.parametrize("records", [0, 1, 2])
def test_a_classic_file_cut_anywhere_is_refused(blocks, kind, records):
    values = np.arange(1, 13).reshape(4, 3)
    with netCDF4.Dataset("whole.nc", "w", format=kind) as file:
        file.createDimension("n", None if records else 4)
        file.createDimension("k", 3)
        file.title = "odd"
        put(file, "t", "n k", values, "i2")
        if records == 2:
            put(file, "u", "n", 1, "i4")
    whole = Path("whole.nc").read_bytes()
    assert whole[-1] != 0
    Path("in").mkdir()
    for size in range(1, len(whole)):
        Path(f"in/{size}.nc").write_bytes(whole[:size])
    rows = read_blocks(blocks, "t", "in", "whole.nc", "--skip-bad-files")
    assert {row["path"] for row in rows} == {"whole.nc"}
    assert_array_equal(assemble(rows), values)
    assert "is cut short" in blocks("--dataset", "t", f"in/{len(whole) - 1}.nc", status=2).stderr


def test_a_path_that_looks_like_a_url_is_a_file(blocks):
    write("plain.nc", [1], kind=CLASSIC[0])
    Path("file:").mkdir()
    os.rename("plain.nc", "file:/a.nc#mode=zarr")
    assert assemble(read_blocks(blocks, "t", "file:///a.nc#mode=zarr")).tolist() == [[1, 1]]


def test_many_files_with_names_against_time_order(blocks):
    for number in range(150):
        write(f"in/{number:03}.nc", [0], f"days since {2200 - number}-1-1", kind=KINDS[number % 5])
    for options in ([], ["--local-input"]):
        rows = read_blocks(blocks, "t", "in", "--join", *options, ranks=2)
        assert {row["path"]: row["blocks"][0]["start"][0] for row in rows} == {
            f"in/{number:03}.nc": 149 - number for number in range(150)}
        times = joined(rows)["coordinates"]["time"]["times"]
        assert [time[0] for time in times] == list(range(2051, 2201))
