"""Rows held as columns of NumPy arrays: as the engine sends them, and as it takes them back."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _frames
from ._pickling import size_of

Array: TypeAlias = Any  # NumPy's own types differ too much between its versions

# The types of millrace/types.h, by the names that --types gives them.
TYPES = {"bytes": 0, "int64": -1, "double": -2, "text": -4, "bool": -5, "date": -6,
         "timestamp": -7, "timestamptz": -7}
NAMES = {number: name for name, number in reversed(TYPES.items())}
STORED = {"int64": "i8", "double": "f8", "bool": "?", "date": "i4", "timestamp": "M8[us]",
          "timestamptz": "M8[us]"}


class Column(NamedTuple):
    values: Array
    nulls: Array | None = None
    type: str | None = None  # where it is known

    def take(self, rows: Any) -> "Column":
        nulls = None if self.nulls is None else self.nulls[rows]
        return Column(self.values[rows], nulls, self.type)

    def array(self) -> Array:
        """The values with NaN, NaT or None for each null."""
        values, nulls = self.values, self.nulls
        if nulls is None or not nulls.any():
            return values
        kind = values.dtype.kind
        if kind in "iu" and np.abs(values[~nulls].astype(float)).max(initial=0) < 2**53:
            kind = "f"
        filled = values.astype({"f": float, "M": values.dtype}.get(kind, object))
        filled[nulls] = {"f": np.nan, "M": np.datetime64("NaT")}.get(kind)
        return filled

    def objects(self) -> list[Any]:
        values = self.values.astype("M8[us]") if self.values.dtype == "M8[ns]" else self.values
        objects: list[Any] = values.tolist() if values.ndim == 1 else list(values)
        if self.nulls is not None:
            for row in np.flatnonzero(self.nulls).tolist():
                objects[row] = None
        if self.type == "timestamptz":
            return [time and time.replace(tzinfo=datetime.UTC) for time in objects]
        return objects


class Rows:
    """Iterating gives each row as a dict."""

    def __init__(self, columns: dict[str, Column], count: int) -> None:
        self.columns = columns
        self.count = count
        self.reached: int | None = None  # the row that a function has, for messages

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, self.count, 4096):
            columns = [column.take(slice(start, start + 4096)).objects()
                       for column in self.columns.values()]
            for self.reached, row in enumerate(zip(*columns, strict=True), start):
                yield dict(zip(self.columns, row))  # noqa: B905 (it is slower)
        self.reached = None

    def batch(self) -> dict[str, Array]:
        return {name: column.array() for name, column in self.columns.items()}

    def __getitem__(self, rows: Any) -> "Rows":
        """Takes a slice, or a list of row numbers."""
        count = len(range(self.count)[rows] if isinstance(rows, slice) else rows)
        return Rows({name: column.take(rows) for name, column in self.columns.items()}, count)

    def slices(self, size: int) -> Iterator["Rows"]:
        """Cuts the rows into pieces of at most about `size` bytes."""
        total = sum(column.values.nbytes if column.values.dtype != object
                    else sum(map(size_of, column.values)) for column in self.columns.values())
        if total <= size or self.count == 1:
            yield self
        else:
            step = max(self.count * size // total // 2, 1)
            for start in range(0, self.count, step):
                yield from self[start:start + step].slices(size)


def from_batch(batch: Any) -> Rows | None:
    """The rows of a DataFrame, an Arrow table or a mapping of equally long arrays; else None."""
    library = type(batch).__module__.partition(".")[0], type(batch).__name__
    if library == ("pandas", "DataFrame"):
        if any(name is not None for name in batch.index.names):
            batch = batch.reset_index()
        if not batch.columns.is_unique:
            raise ValueError("the DataFrame has two columns of one name")
        return Rows({str(name): _from_series(series) for name, series in batch.items()}, len(batch))
    if library in (("pyarrow", "Table"), ("pyarrow", "RecordBatch")):
        return Rows({name: _from_arrow(batch[name]) for name in batch.schema.names}, len(batch))
    if library == ("polars", "DataFrame"):
        return Rows({series.name: _from_arrow(series) for series in batch}, len(batch))
    if not isinstance(batch, Mapping) or not all(
            isinstance(name, str) and isinstance(values, np.ndarray) and values.ndim > 0
            for name, values in batch.items()):
        return None
    counts = set(map(len, batch.values()))
    if len(counts) != 1:
        return None
    return Rows({name: _from_array(values) for name, values in batch.items()}, counts.pop())


def _from_array(values: Array) -> Column:
    if type(values) is np.ndarray:
        nulls = values != values if values.dtype.kind in "fM" else None
    else:
        nulls, values = np.ma.getmaskarray(values), np.asarray(values)
        if values.dtype.kind == "f":
            values = np.where(nulls, np.nan, values)
    if nulls is not None:
        nulls = nulls.all(axis=tuple(range(1, nulls.ndim)))
    return Column(values, nulls)


def _from_series(series: Any) -> Column:
    is_plain = isinstance(series.dtype, np.dtype)
    return Column(series.to_numpy(None if is_plain else object), series.isna().to_numpy())


def _from_arrow(values: Any) -> Column:
    plain = np.asarray(values)
    if plain.dtype.kind in "iub":
        return Column(plain)
    return Column(object_array(values.to_list() if hasattr(values, "to_list")
                               else values.to_pylist()))


def object_array(objects: Any) -> Array:
    return np.fromiter(objects, object, len(objects))


def decode(body: _frames.Body) -> Rows:
    """Numbers stay where they are, in the frame."""
    count = body.number()
    columns = {}
    while body.rest:
        name, kind, length, is_utc = body.text(), NAMES[body.number()], body.number(), body.number()
        nulls = np.frombuffer(body.view(), bool)
        if kind in STORED:
            body.view()
            values = np.frombuffer(body.view(), STORED[kind])
            values = values.astype("M8[D]") if kind == "date" else values
        else:
            values = object_array(body.packed_text() if kind == "text" else body.packed())
        columns[name] = Column(values.reshape(count, length) if length > 0 else values,
                               nulls if len(nulls) > 0 else None, "timestamptz" if is_utc else kind)
    return Rows(columns, count)


def encode(rows: Rows, schema: Iterable[tuple[str, str, int]]) -> list[Any]:
    """Gives the buffers of each column of the schema. A column of `rows` widens to its type."""
    buffers: list[Any] = [len(rows)]
    for name, kind, length in schema:
        values, nulls, _ = rows.columns.get(name) or Column(None, np.ones(len(rows), bool))
        is_empty = nulls is not None and nulls.all()
        buffers.append(b"" if nulls is None else np.packbits(~nulls, bitorder="little"))
        if kind not in STORED:
            strings = [b""] * len(rows) if is_empty else values.tolist()
            strings = [text.encode() if isinstance(text, str) else text or b"" for text in strings]
            buffers += [np.cumsum([0, *map(len, strings)], dtype="i4"), b"".join(strings)]
            continue
        if is_empty:
            values = np.zeros(len(rows) * max(length, 1), STORED[kind])
        values = np.ascontiguousarray(values, STORED[kind]).reshape(-1)
        buffers += [b"", np.packbits(values, bitorder="little") if kind == "bool"
                    else values.view("u1")]
    return buffers
