"""Tables for tests of results: random ones, their form for table_result, and reading them by h5py.

A column is (name, type), and a value is its bytes as a batch holds them, or None.
"""

import json
import math
import struct

import h5py

from results import part_paths

TYPES = ["int64", "double", "bool", "text", "bytes", "date", "timestamp", "timestamptz",
         "int64[1]", "int64[3]", "double[2]", "fixed:5"]
NAMES = ["a/b", "a%2Fb", ".", "..", "", "%", "a", "a.is_null", "a%2Eis_null", "keys", "values",
         "has_value", "a/data", "manifest", "größe €", "growth %", "/", "x.y", "%2E%2E%2E", " "]


def base_type(declared):
    return declared.rstrip("?-")


def random_value(rng, declared):
    kind, _, length = base_type(declared).rstrip("]").partition("[")
    if "?" in declared and rng.random() < 0.2:
        return None
    if kind == "text":
        return "".join(rng.choices("ab é\n\t,\"", k=rng.choice([0, 1, 3, 30]))).encode()
    if kind == "bytes":
        return bytes(rng.choices(b"\0\1\xffa", k=rng.choice([0, 2, 9] * 200 + [5000])))
    if kind == "fixed:5":
        return rng.randbytes(5)
    if kind == "bool":
        return bytes([rng.random() < 0.5])
    if kind == "date":
        return struct.pack("<i", rng.randrange(-30000, 30000))
    if kind == "double":
        return b"".join(struct.pack("<d", rng.choice([rng.gauss(0, 9), 0.0, math.inf, math.nan]))
                        for _ in range(int(length or 1)))
    return b"".join(struct.pack("<q", rng.randrange(-2**50, 2**50) >> rng.randrange(50))
                    for _ in range(int(length or 1)))


def pack(rows):
    return b"".join(struct.pack("<i", -1 if value is None else len(value)) + (value or b"")
                    for row in rows for value in row)


def write_table(program, columns, parts, *options, keys=0, **launch):
    stream = b"".join(pack(rows) + struct.pack("<i", -2) for rows in parts)
    words = [word for column in columns for word in column]
    return program("table_result")(*options, "--", str(keys), *words, input=stream, **launch)


def read_values(dataset):
    if isinstance(dataset, h5py.Group):
        data, offsets = dataset["data"][:].tobytes(), dataset["offsets"][:].tolist()
        return [data[start:end] for start, end in zip(offsets, offsets[1:])]
    return [value if isinstance(value, bytes) else value.tobytes() for value in dataset[:]]


def read_table(result):
    """The rows of each part."""
    parts = []
    for path in part_paths(result):
        with h5py.File(path) as file:
            columns = []
            for column in json.loads(file.attrs["manifest"])["columns"]:
                values = read_values(file[column["dataset"]])
                marks = file.get(column["dataset"] + ".is_null")
                if marks is not None:
                    values = [None if null else value for value, null in zip(values, marks[:])]
                columns.append(values)
            parts.append(list(zip(*columns)))
    return parts
