"""HDF5 and NetCDF datasets as the columns of table jobs."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

netCDF4 = pytest.importorskip("netCDF4")


def table(millrace, job, names, *arguments, **options):
    datasets = [word for name in names.split() for word in ("--dataset", name)]
    millrace(job, *datasets, *arguments, "-o", "out.jsonl", "--overwrite", **options)
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("ranks", [None, 3])
def test_snapshots(millrace, ranks):
    random = np.random.default_rng(1)
    count = 40000
    ids, halos = random.permutation(count).astype("u8"), random.integers(0, 9, count, "i4")
    places, masses = random.random((count, 3), "f4"), random.integers(1, 99, count) / 4
    Path("snap").mkdir()
    for number, rows in enumerate(np.split(np.arange(count), [100, 30000])):
        with h5py.File(f"snap/{number}.hdf5", "w") as file:
            file["P/ID"], file["P/Halo"] = ids[rows], halos[rows].astype(">i4")
            file.create_dataset("P/At", data=places[rows], chunks=(97, 1), compression="gzip")
            file.create_dataset("P/Mass", data=masses[rows], compression="gzip", shuffle=True)
    common = "P/ID P/Halo P/At P/Mass", "snap", "--split-size", "200K"
    assert table(millrace, "aggregate", *common, "--by", "Halo", "--agg", "sum(Mass)",
                 ranks=ranks) == [
        {"Halo": halo, "sum_Mass": masses[halos == halo].sum()} for halo in range(9)]
    assert table(millrace, "sort", *common, "--by", "ID", ranks=ranks) == [
        {"ID": ids[row], "Halo": halos[row], "At": places[row].tolist(), "Mass": masses[row]}
        for row in np.argsort(ids)]


@pytest.mark.parametrize("storage", [{}, {"chunks": (700,), "compression": "gzip"}])
def test_compound_types_and_strings(millrace, storage):
    rows = [(number, b"ab"[:number % 3], "é" * (number % 5), [number, 0.5], number % 2 == 0,
             (-number,)) for number in range(2500)]
    kind = [("id", ">u2"), ("code", "S2"), ("name", h5py.string_dtype()), ("at", "f4", (2,)),
            ("even", "?"), ("spin", [("up", "i2")])]
    with h5py.File("in.h5", "w") as file:
        data = np.array(rows, kind)
        file.create_dataset("p", data=data, **storage)
        file.create_dataset("note", data=data["name"], dtype=h5py.string_dtype(), **storage)
    assert table(millrace, "select", "p note", "in.h5", "--split-size", "50K") == [
        {"id": number, "code": code.decode(), "name": name, "at": at, "even": even,
         "spin.up": spin[0], "note": name} for number, code, name, at, even, spin in rows]
    assert table(millrace, "select", "p/name", "in.h5") == [{"name": row[2]} for row in rows]


def test_long_strings_are_read_a_few_at_a_time(millrace):
    with h5py.File("in.h5", "w") as file:
        file["s"] = [f"{number:05}" * 2000 for number in range(600)]
    assert table(millrace, "aggregate", "s", "in.h5", "--agg", "count(s)", "--memory", "32M") == [
        {"count_s": 600}]


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_masked_values_are_null(millrace, kind):
    with netCDF4.Dataset("in.nc", "w", format=kind) as file:
        file.createDimension("n", None)
        file.createDimension("k", 2)
        masked = np.ma.masked_equal([4.0, 0.0], 0)
        file.createVariable("i", "i2", "n", fill_value=-1)[:] = masked
        file.createVariable("f", "f4", "n", fill_value=np.nan)[:] = masked
        for name, attributes in [("p", {"scale_factor": 0.5}),
                                 ("t", {"units": "days since 2000-1-1"})]:
            file.createVariable(name, "i4", "n", fill_value=-1).setncatts(attributes)
            file[name][:] = masked
        file.createVariable("s", "S1", ("n", "k"))[:] = [[b"a", b"b"], [b"c", b""]]
    first, second = table(millrace, "select", "i f p t s", "in.nc")
    assert first.pop("t").startswith("2000-01-05")
    assert first == {"i": 4, "f": 4, "p": 4, "s": "ab"}
    assert second == {"i": None, "f": None, "p": None, "t": None, "s": "c"}
    assert table(millrace, "select", "i p t", "in.nc", "--raw") == [{"i": 4, "p": 8, "t": 4},
                                                                    {"i": -1, "p": -1, "t": -1}]


def test_refusals(millrace):
    for name, units in [("a.h5", "g"), ("b.h5", "kg")]:
        with h5py.File(name, "w") as file:
            file["m"], file["short"], file["g/m"] = [1, 2], [1], [3, 4]
            file["huge"], file["latin"] = np.array([1, 1 << 63], "u8"), np.array([b"\xe9"])
            file["m"].attrs["units"] = units
            file[name[0]] = [1]
    for arguments, fault in [
        ("a.h5", "with --dataset; it has /a, /g/m"),
        ("a.h5 --dataset m --dataset short", "m has 2 rows, but short has 1"),
        ("a.h5 --dataset m --dataset g/m", "both give a column named m"),
        ("a.h5 --dataset huge", "row 1 of the column huge is too large"),
        ("a.h5 --dataset latin", "is not UTF-8"),
        ("a.h5 b.h5 --dataset m", 'm is in "g" in a.h5 but "kg" in b.h5'),
        ("a.h5 b.h5 --dataset b", "b.h5 has is missing: a.h5 has no dataset b"),
    ]:
        assert fault in millrace("select", *arguments.split(), status=2).stderr
    rows = table(millrace, "select", "huge", "a.h5", "--types", "huge=double")
    assert rows[1] == {"huge": 2.0**63}


def test_a_checkpoint_notices_a_changed_source(millrace):
    with h5py.File("source.h5", "w") as source, h5py.File("in.h5", "w") as file:
        source["d"], file["d"] = [1, 2], h5py.ExternalLink("source.h5", "d")
    command = "select", "--dataset", "d", "in.h5", "--checkpoint", "saved"
    millrace(*command, "--checkpoint-interval", 0.01, status=1,
             prefix=["sh", "-c", 'exec "$@" >/dev/full', "sh"])
    Path("source.h5").touch()
    assert "in.h5 has changed" in millrace(*command, status=2).stderr
