"""Reading results: `open`, and the `Result` that it gives."""

from __future__ import annotations

import functools
import json
import operator
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    import xarray

    from . import _engine

_CHUNK_ROWS = 65536
_MERGE_MEMORY = 256 << 20
_STORED, _WITH_HEADER, _PAIRS = range(3)  # table_file_kind in table_file.h
_TABLE_FILE = re.compile(r"\.(?:csv|psv|jsonl|ndjson|parquet|(tsv|tab|txt|text|log|bed))"
                         r"(?:\.gz|\.zst)?\Z", re.IGNORECASE)


class ResultError(ValueError):
    """A path is no result, or the result is damaged or of a newer format."""


class Piece(dict[str, Any]):
    """Some rows of a result: a NumPy array for each column, by its name."""

    def __init__(self, types: Mapping[str, str], arrays: Mapping[str, Any]) -> None:
        super().__init__(arrays)
        self._types = types

    def to_pandas(self) -> pandas.DataFrame:
        """These rows, as `Result.to_pandas` gives them."""
        from . import _arrays

        return _arrays.to_frame({name: self._types.get(name, "") for name in self}, self)


def open(path: str | os.PathLike[str], columns: Sequence[str] | None = None, *,
         header: bool | None = None) -> Result:
    """Opens a result: a folder, or one HDF5, NetCDF, Parquet, CSV, TSV or JSON Lines file.

    `columns` chooses some of its columns. `header` says whether a file of tab-separated text has
    one, where its contents leave that open. No MPI is started, and nothing is unpickled.
    """
    from . import _engine

    path = os.path.join(os.getcwd(), os.path.expanduser(os.fsdecode(path)))
    named = None if os.path.isdir(path) else _TABLE_FILE.search(path)
    os.stat(path)

    def open_as(kind: int) -> _engine.Source:
        return _engine.open_source(os.fsencode(path), kind, _MERGE_MEMORY)

    if named is None or named[1] is None or header:
        return Result(path, open_as(_WITH_HEADER if named else _STORED), columns)
    if header is None:
        try:
            source = open_as(_WITH_HEADER)
            fields = _engine.get_fields(source)
        except ResultError as error:
            raise ResultError(f"{error}; if it has no header, pass header=False") from None
        if fields and not any(re.fullmatch(r"-?(\d[\d.e+-]*|inf|nan)(_2)?", name)
                              for name, _ in fields):
            if all(kind == "text" for _, kind in fields):
                raise ResultError(f"the first line of {path} may be a header or a row: pass "
                                  "header=True or header=False")
            return Result(path, source, columns)
    return Result(path, open_as(_PAIRS), columns)


def read_keys(path: str) -> Iterator[bytes]:
    """For the driver, whose tasks return their values as the keys of a result."""
    from . import _engine

    source = _engine.open_source(os.fsencode(path), _STORED, _MERGE_MEMORY)
    reader = _engine.start_reading(source, [0], _CHUNK_ROWS)
    while (chunk := _engine.read_chunk(reader))[0]:
        yield from chunk[1][0][0]


class Result:
    """An opened result. Each call that gives rows reads them anew, and checks their checksums.

    Pairs have the columns `keys` and `values`. An array result has a row for each cell.
    """

    def __init__(self, path: str, source: _engine.Source, columns: Sequence[str] | None) -> None:
        from . import _engine

        self.path = path
        self._source = source
        #: What `millrace info --json` prints. One text or Parquet file has none, so it is empty.
        self.manifest: dict[str, Any] = json.loads(_engine.get_manifest(source))
        self._names = [name for name, _ in _engine.get_fields(source)]
        chosen = [columns] if isinstance(columns, str) else columns
        #: The names of the columns, in order.
        self.columns = list(dict.fromkeys(self._names if chosen is None else chosen))
        self._numbers(self.columns)

    def _numbers(self, names: Sequence[str]) -> list[int]:
        numbers = {name: number for number, name in enumerate(self._names)}
        for name in names:
            if name not in numbers:
                raise KeyError(f"{self.path} has no column {name!r}; it has {self._names}")
        return [numbers[name] for name in names]

    @functools.cached_property
    def types(self) -> dict[str, str]:
        """The type of each column. Pairs are read for it: their bytes are text if all is UTF-8."""
        from . import _engine

        _engine.find_text(self._source)
        types = dict(_engine.get_fields(self._source))
        return {name: types[name] for name in self.columns}

    def _read(self, names: Sequence[str], rows: int) -> Iterator[tuple[int, dict[str, Any]]]:
        from . import _arrays, _engine

        types = self.types
        reader = _engine.start_reading(self._source, self._numbers(names), rows)
        while (chunk := _engine.read_chunk(reader))[0]:
            yield chunk[0], {name: _arrays.to_array(types[name], chunk[0], *column)
                             for name, column in zip(names, chunk[1])}

    def _read_whole(self, names: Sequence[str]) -> dict[str, Any]:
        from . import _arrays

        pieces = [arrays for _, arrays in self._read(names, _CHUNK_ROWS)]
        return {name: _arrays.join(self.types[name], [piece.pop(name) for piece in pieces])
                for name in names}

    def batches(self, rows: int = _CHUNK_ROWS) -> Iterator[Piece]:
        """The rows in order, `rows` at a time, or fewer where that many would exceed 64 MiB.

        A wrong checksum shows at the end of its part, so earlier batches may hold damaged rows.
        """
        if operator.index(rows) < 1:
            raise ValueError("rows must be at least 1")
        return (Piece(self.types, arrays) for _, arrays in self._read(self.columns, rows))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Each row as a tuple, so `dict(result)` has the pairs of a result."""
        for batch in self.batches():
            yield from zip(*(array.tolist() for array in batch.values()))

    @functools.cached_property
    def _rows(self) -> int:
        if self.manifest:
            return int(self.manifest["rows"])
        return sum(rows for rows, _ in self._read([], _CHUNK_ROWS))

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Any:
        """One column as a NumPy array. An array of an array result has its own shape."""
        if name not in self.columns:
            raise KeyError(f"{self.path} has no column {name!r}; it has {self.columns}")
        array = self._read_whole([name])[name]
        if name in self.manifest.get("arrays", ()):
            return array.reshape(tuple(self.manifest["dimensions"].values()))
        return array

    def __repr__(self) -> str:
        size = f"{self._rows:,} rows of " if self.manifest else ""
        return f"<millrace.Result {self.path}: {size}{', '.join(self.columns)}>"

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *exception: object) -> None:
        """Files are open only while they are read, so there is nothing to close."""

    def __reduce__(self) -> Any:
        """A function that runs on the ranks can use a result, which is opened again there."""
        has_header = self._names[:1] not in (["keys"], ["1"])
        return functools.partial(open, header=has_header), (self.path, self.columns)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A stream of batches by Arrow's PyCapsule protocol, for pyarrow, Polars or DuckDB."""
        from . import _engine

        return _engine.export_stream(self._source, self._numbers(list(self.types)), _CHUNK_ROWS)

    def to_numpy(self) -> Piece:
        """A NumPy array for each column, by its name."""
        return Piece(self.types, self._read_whole(self.columns))

    def to_pandas(self) -> pandas.DataFrame:
        """All rows. Integers and booleans that have nulls get pandas' nullable types."""
        return self.to_numpy().to_pandas()

    def to_arrow(self) -> pyarrow.Table:
        """All rows, as a pyarrow table."""
        import pyarrow

        with pyarrow.RecordBatchReader.from_stream(self) as reader:
            try:
                return pyarrow.Table.from_batches(list(reader), reader.schema)
            except OSError as error:
                raise ResultError(str(error)) from None

    def to_polars(self) -> polars.DataFrame:
        """All rows, as a Polars frame."""
        import polars

        try:
            return polars.DataFrame(self)
        except polars.exceptions.ComputeError as error:
            raise ResultError(str(error)) from None

    def to_xarray(self) -> xarray.Dataset:
        """An array result, which is checked and then loaded lazily; or rows, indexed by key."""
        from . import _arrays, _engine

        if "arrays" in self.manifest:
            import xarray

            arrays = self.manifest["arrays"]
            chosen = [name for name in arrays if name in self.columns]
            _engine.check_arrays(self._source, self._numbers(chosen))
            return xarray.open_dataset(self.path, drop_variables=set(arrays) - set(chosen))
        key = self._names[:self.manifest.get("key_columns", self._names[:1] == ["keys"])]
        is_usable = all(name in self.types and "[" not in self.types[name] for name in key)
        return _arrays.to_dataset(self.to_numpy(), key if is_usable else [])
