"""The sources of datasets. None reads a file before an action, but `files` lists them at once."""

from __future__ import annotations

import glob
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from . import _frames
from ._job import as_text
from ._plan import Files, Items, Plan
from .dataset import Columns, Dataset, Row, names_of

if TYPE_CHECKING:
    from .block import Block

T = TypeVar("T")
Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def _paths(paths: Paths) -> list[str]:
    listed = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    return [os.path.expanduser(as_text(path)) for path in listed]


def _from_files(name: str, kind: int, paths: Paths, options: dict[str, Any],
                details: list[Any]) -> Dataset[Any]:
    listed = _paths(paths)
    if "-" in listed:
        raise ValueError("the ranks cannot read standard input: use mr.items(sys.stdin)")
    shown = repr(listed[0]) if len(listed) == 1 else f"{len(listed)} paths"
    return Dataset(Plan(Files(kind, listed, options, details)), f"{name}({shown})")


def lines(paths: Paths, **options: Any) -> Dataset[str]:
    """The lines of files, folders or globs, without their ends. Compressed files are unpacked.

    `options` are those of a job's input, such as `include="*.log"` or `encoding="latin1"`.
    """
    return _from_files("lines", _frames.LINES, paths, options, [])


def table(paths: Paths, columns: Columns | None = None, *, datasets: Columns | None = None,
          **options: Any) -> Dataset[Row]:
    """The rows of CSV, TSV, JSON Lines, Parquet, results, or `datasets` of HDF5 or NetCDF files.

    `options` are those of the table jobs, such as `where="amount > 5"` or `types={"zip": "text"}`.
    """
    if datasets is not None:
        options["dataset"] = names_of(datasets)
    return _from_files("table", _frames.TABLE, paths, options, names_of(columns))


def array(paths: Paths, dataset: str, *, raw: bool = False, **options: Any) -> Dataset[Block]:
    """Blocks of an HDF5 dataset or NetCDF variable. Files join along time, or the first axis.

    With `raw`, values are as stored, not unpacked or masked.
    """
    return _from_files("array", _frames.ARRAY, paths, options, [dataset, bool(raw)])


def items(records: Iterable[T]) -> Dataset[T]:
    """These records. A DataFrame gives its rows, and a range is never listed."""
    if isinstance(records, str | bytes | os.PathLike):
        raise TypeError("items needs several records: for a path, use lines, files or table")
    listed: Any = records if isinstance(records, range) else None
    if type(records).__module__.partition(".")[0] in ("pandas", "polars", "pyarrow"):
        from . import _rows, _schema

        if (rows := _rows.from_batch(records)) is not None:
            listed = _schema.with_plain_arrays(rows)
    if listed is None:
        listed = list(records)
    return Dataset(Plan(Items(listed)), f"items({len(listed):,})")


class _Grid:
    def __init__(self, axes: dict[str, Sequence[Any]]) -> None:
        self.axes = axes

    def __len__(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def _point(self, number: int) -> Row:
        point = dict.fromkeys(self.axes)
        for name, values in reversed(self.axes.items()):
            number, index = divmod(number, len(values))
            point[name] = values[index]
        return point

    def __getitem__(self, wanted: slice) -> list[Row]:
        return [self._point(number) for number in range(len(self))[wanted]]


def grid(**axes: Iterable[Any]) -> Dataset[Row]:
    """A dict for each combination of the values, the last name changing fastest.

    `grid(beta=[0.1, 0.2], seed=range(100))` has 200. A number or a string is a single value.
    """
    points = _Grid({name: values if isinstance(values, range) else [values]
                    if isinstance(values, str | bytes) or not isinstance(values, Iterable)
                    else list(values) for name, values in axes.items()})
    return Dataset(Plan(Items(points)), f"grid({', '.join(axes)})")


def _walk(path: str, above: tuple[str, ...]) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in above:
        for name in sorted(os.listdir(path)):
            if not name.startswith("."):
                yield from _walk(os.path.join(path, name), (*above, real))


def files(paths: Paths) -> Dataset[str]:
    """The path of each file in these files, folders or globs, for a function to open.

    Hidden files in a folder are left out.
    """
    found: list[str] = []
    for path in _paths(paths):
        matches = [path] if os.path.lexists(path) else sorted(glob.glob(path, recursive=True))
        if not matches:
            raise FileNotFoundError(f"nothing is named or matches {path}")
        found += (each for match in matches for each in _walk(match, ()))
    found = list(dict.fromkeys(found))

    def stamps() -> list[tuple[int, int]]:
        return [(each.st_size, each.st_mtime_ns) for each in map(os.stat, found)]

    return Dataset(Plan(Items(found, stamps)), f"files({len(found):,})")
