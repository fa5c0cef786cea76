"""Results with columns, as h5py and Millrace read them."""

import json
import random
import shutil
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from results import read_attributes, read_manifest
from table_results import NAMES, TYPES, pack, random_value, read_table, write_table

OUTPUTS = ["r.h5", "r.h5 --compress", "r.h5 --layout packed", "r", "r --compress",
           "r --layout strings"]


def number(value):
    return struct.pack("<d" if isinstance(value, float) else "<q", value)


def random_rows(rng, columns, count):
    return [tuple(random_value(rng, kind) for _, kind in columns) for _ in range(count)]


@pytest.mark.parametrize("seed", range(18))
def test_random_tables_round_trip(program, millrace, seed):
    rng = random.Random(seed)
    output = OUTPUTS[seed % len(OUTPUTS)].split()
    columns = [(name, rng.choice(TYPES) + rng.choice(["", "?"]))
               for name in rng.sample(NAMES, rng.randint(1, 9))]
    parts = [random_rows(rng, columns, rng.choice([0, 1, 9, 1500])) for _ in range(3)]
    rows = sum(parts, [])
    records = ["--records"] * rng.randint(0, 1)
    assert write_table(program, columns, parts, *records, "-o", *output).stderr == ""
    assert sum(read_table(output[0]), []) == rows
    assert program("table_result")(output[0]).stdout == pack(rows)
    millrace("validate", output[0])


@pytest.mark.parametrize("output", OUTPUTS)
def test_long_columns_keep_their_order_and_late_nulls(program, output):
    """Enough columns and rows that each dataset has several chunks, made at different times."""
    rng = random.Random(1)
    columns = [(f"{9 - i % 10}{i}", TYPES[i % len(TYPES)] + "?") for i in range(60)]
    pool = random_rows(rng, [(name, kind[:-1]) for name, kind in columns], 50)
    pool = [tuple(value[:40] for value in row) for row in pool]
    rows = pool * 100 + random_rows(rng, columns, 50)
    name = output.split()[0]
    write_table(program, columns, [rows], "-o", *output.split())
    assert program("table_result")(name).stdout == pack(rows)
    assert read_table(name) == [rows]
    with h5py.File(name if name != "r" else "r/part-00000.h5") as file:
        names = [name for name, _ in columns]
        assert list(file["/"]) == names + [name + ".is_null" for name in names]


@pytest.mark.parametrize("output", ["r.h5 --compress", "r"])
def test_a_thousand_columns(program, millrace, output):
    columns = [(f"c{i}", "text?" if i % 50 == 0 else "int64") for i in range(1000)]
    rows = [tuple(number(i * 7 + j) if kind == "int64" else b"%d" % j if i % 3 else None
                  for j, (_, kind) in enumerate(columns)) for i in range(3)] * 100
    name = output.split()[0]
    write_table(program, columns, [rows], "-o", *output.split())
    assert program("table_result")(name).stdout == pack(rows)
    with h5py.File(name if name != "r" else "r/part-00000.h5") as file:
        assert list(file["/"])[:1000] == [name for name, _ in columns]
        assert file["c999"][:].tolist() == [999, 1006, 1013] * 100


def test_names_change_only_where_they_must(program):
    columns = [(name, "bool?") for name in NAMES]
    write_table(program, columns, [[(None,) * len(NAMES)]], "-o", "r.h5")
    changed = {"a/b": "a%2Fb", "a%2Fb": "a%252Fb", ".": "%2E", "": "%00", "/": "%2F",
               "a.is_null": "a%2Eis_null", "a%2Eis_null": "a%252Eis_null", "a/data": "a%2Fdata",
               "%2E%2E%2E": "%252E%252E%252E"}
    with h5py.File("r.h5") as file:
        assert list(file["/"])[:len(NAMES)] == [changed.get(name, name) for name in NAMES]
        assert [c["name"] for c in json.loads(file.attrs["manifest"])["columns"]] == NAMES
    twice = write_table(program, [("a", "bool")] * 2, [[]], "-o", "twice.h5", status=2)
    assert "two columns named a" in twice.stderr and not Path("twice.h5").exists()


def test_h5py_sees_the_types_of_numpy(program):
    columns = [("x", "double?"), ("ok", "bool"), ("day", "date"), ("at", "timestamptz?"),
               ("v", "double[2]?"), ("word", "text")]
    rows = [(number(1.5), b"\1", struct.pack("<i", 19783), number(1_700_000_000_000_001),
             number(1.0) + number(2.0), "é".encode()),
            (None, b"\0", struct.pack("<i", -1), None, None, b"")]
    write_table(program, columns, [rows], "-o", "r.h5")
    assert read_attributes("r.h5")["format_version"] == 2
    with h5py.File("r.h5") as file:
        np.testing.assert_array_equal(file["x"], [1.5, np.nan])
        np.testing.assert_array_equal(file["v"], [[1, 2], [np.nan, np.nan]])
        assert file["ok"].dtype == bool and file["ok"][:].tolist() == [True, False]
        assert file["x.is_null"].dtype == bool and "ok.is_null" not in file
        assert file["day"].attrs["units"] == "days since 1970-01-01"
        assert list(map(str, file["day"][:].astype("M8[D]"))) == ["2024-03-01", "1969-12-31"]
        assert file["at"].attrs["units"] == "microseconds since 1970-01-01 00:00:00 UTC"
        times = file["at"][:].astype("M8[us]")
        assert list(map(str, times)) == ["2023-11-14T22:13:20.000001", "NaT"]
        assert file["word"].asstr()[:].tolist() == ["é", ""]


def test_text_with_a_nul_is_packed(program):
    rows = [(b"a\0b",), (b"c",)]
    assert "NUL" in write_table(program, [("t", "text")], [rows], "-o", "r.h5").stderr
    assert read_table("r.h5") == [rows]


@pytest.mark.parametrize("records", [[], ["--records"]])
def test_keyed_parts_are_merged(program, millrace, records):
    rng = random.Random(2)
    keys = sorted(((rng.choice([None, b"", b"a", b"ab"]), rng.randrange(-300, 300))
                   for _ in range(4000)), key=lambda key: (key[0] is None, key[0] or b"", -key[1]))
    dealt = sorted(((rank, i % 3) for i, rank in enumerate(map(keys.index, keys))))
    rows = [(keys[rank][0], number(keys[rank][1]), number(part)) for rank, part in dealt]
    parts = [[row for row in rows if row[2] == number(i)] for i in range(3)]
    columns = [("name", "text?"), ("n", "int64-"), ("part", "int64")]
    for name in ("r", "r.h5"):
        write_table(program, columns, parts, *records, "-o", name, keys=2)
        assert program("table_result")(name).stdout == pack(rows)
        assert b"in bytes order" in millrace("validate", name).stdout
    write_table(program, columns, [parts[0][::-1], parts[1]], *records, "-o", "broken", keys=2)
    assert read_manifest("broken")["order"] == "custom"


@pytest.mark.parametrize("layout", ["strings", "packed"])
def test_damage_to_any_dataset_is_found(program, millrace, layout):
    columns = [(f"c{i}", kind + "?") for i, kind in enumerate(TYPES)]
    rows = random_rows(random.Random(3), columns, 40)
    write_table(program, columns, [rows], "-o", "r.h5", "--layout", layout)
    places = {}
    with h5py.File("r.h5") as file:
        file.visititems(lambda name, item: places.update({name: item.id.get_chunk_info(0)})
                        if isinstance(item, h5py.Dataset) else None)
    assert len(places) >= 2 * len(TYPES)
    for name, chunk in places.items():
        data = bytearray(Path("r.h5").read_bytes())
        data[chunk.byte_offset] ^= 1
        Path("flipped.h5").write_bytes(data)
        assert "damaged" in millrace("validate", "flipped.h5", status=1).stderr, name
        shutil.copy("r.h5", "lacking.h5")
        with h5py.File("lacking.h5", "r+") as file:
            del file[name]
        assert "damaged" in millrace("validate", "lacking.h5", status=1).stderr, name


@pytest.mark.parametrize("change", [{"type": "timestamp"}, {"name": "m"}, {"type": "int64[0]"},
                                    {"type": "text"}, {"nullable": False}])
def test_a_manifest_with_other_columns_is_damage(program, millrace, change):
    write_table(program, [("n", "int64?")], [[(number(1),), (None,)]], "-o", "r")
    manifest = read_manifest("r")
    manifest["columns"][0].update(change)
    Path("r/manifest.json").write_text(json.dumps(manifest))
    assert "damaged" in millrace("validate", "r", status=1).stderr
