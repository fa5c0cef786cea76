"""Reading HDF5 results with h5py alone, as a check on the program's own reader."""

import json
from pathlib import Path

import h5py


def read_column(column):
    """Numbers as int or float, and everything else as bytes."""
    if isinstance(column, h5py.Group):
        data, offsets = column["data"][:].tobytes(), column["offsets"][:].tolist()
        return [data[start:end] for start, end in zip(offsets, offsets[1:])]
    if column.ndim == 2:
        return [row.tobytes() for row in column[:]]
    return column[:].tolist()


def read_file(path):
    with h5py.File(path, "r") as file:
        keys = read_column(file["keys"])
        values = read_column(file["values"]) if "values" in file else [None] * len(keys)
        if "has_value" in file:
            values = [value if has else None for value, has in zip(values, file["has_value"][:])]
    assert len(keys) == len(values), f"{path} has {len(keys)} keys and {len(values)} values"
    return list(zip(keys, values))


def read_manifest(folder):
    return json.loads((Path(folder) / "manifest.json").read_text(encoding="utf-8"))


def part_paths(result):
    result = Path(result)
    if not result.is_dir():
        return [result]
    return [result / part["name"] for part in read_manifest(result)["parts"]]


def read_parts(result):
    """The rows of each part, as stored."""
    return [read_file(path) for path in part_paths(result)]


def read_attributes(result):
    """The root attributes of a file, or of a folder's first part."""
    with h5py.File(part_paths(result)[0], "r") as file:
        return {name: value.decode() if isinstance(value, bytes) else value
                for name, value in file.attrs.items()}


def read_rows(result):
    """The (key, value) rows of a file or folder, in the result's order. No value is None."""
    parts = read_parts(result)
    rows = [row for part in parts for row in part]
    if len(parts) > 1 and read_manifest(result)["order"] in ("bytes", "numeric"):
        for part in parts:
            assert all(a[0] <= b[0] for a, b in zip(part, part[1:])), "a part is out of order"
        rows.sort(key=lambda row: row[0])
    return rows
