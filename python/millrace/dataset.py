"""Datasets: their steps, which only describe work, and their actions, which run it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, overload

from . import _plan, _session, _writers, result
from ._job import as_text, quoted
from ._plan import Plan, Step

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")
Row = dict[str, Any]
Columns = str | Sequence[str]

WITHOUT_FUNCTION = ("group_by_key", "sort", "distinct")


def names_of(columns: Columns | None) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


class Dataset(Generic[T]):
    """Records in an order. A source makes one, and each step gives a new one.

    Nothing is computed before an action, and each action computes it anew unless it is cached. The
    records of a table are dicts.
    """

    def __init__(self, plan: Plan, description: str) -> None:
        self._plan = plan
        self._description = description

    def __repr__(self) -> str:
        return f"<millrace.Dataset {self._description}>"

    def __iter__(self) -> Iterator[T]:
        """Runs `collect`."""
        return iter(self.collect())

    def __reduce__(self) -> Any:
        raise TypeError("a Dataset cannot be used inside a function: collect it first, or join it")

    def _then(self, name: str, function: Any = None, descending: bool = False) -> Dataset[Any]:
        if not callable(function) and (function is not None or name not in WITHOUT_FUNCTION):
            raise TypeError(f"{name} needs a function, not {function!r}")
        steps = (*self._plan.steps, Step(name, function, descending))
        return Dataset(Plan(self._plan.source, steps), f"{self._description}.{name}()")

    def _table_job(self, name: str, columns: list[list[str]], *others: Dataset[Any],
                   **options: Any) -> Dataset[Row]:
        job = _plan.TableJob(name, [each._plan for each in (self, *others)], options, columns)
        return Dataset(Plan(job), f"{self._description}.{name}()")

    @property
    def _is_table(self) -> bool:
        return _plan.is_table(self._plan)

    def map(self, function: Callable[[T], U]) -> Dataset[U]:
        """What `function` returns for each record."""
        return self._then("map", function)

    def flat_map(self, function: Callable[[T], Iterable[U]]) -> Dataset[U]:
        """All that `function` returns or yields for each record."""
        return self._then("flat_map", function)

    def filter(self, function: Callable[[T], object]) -> Dataset[T]:
        """The records for which `function` is true."""
        return self._then("filter", function)

    def map_batches(self, function: Callable[[Any], Any]) -> Dataset[Any]:
        """Calls `function` with mappings from column name to NumPy array, of whole, aligned rows.

        It returns rows, as a DataFrame or a mapping of equally long arrays. Anything else is one
        record, as is whatever goes straight to `sum` or `reduce`. The size of batches varies.
        """
        return self._then("map_batches", function)

    def reduce_by_key(self: Dataset[tuple[K, V]],
                      function: Callable[[V, V], V]) -> Dataset[tuple[K, V]]:
        """One (key, value) pair for each key, in key order. `function` must be associative."""
        return self._then("reduce_by_key", function)

    def group_by_key(self: Dataset[tuple[K, V]]) -> Dataset[tuple[K, list[V]]]:
        """Each key with the list of its values in input order, in key order."""
        return self._then("group_by_key")

    def aggregate(self, *functions: str, by: Columns = (), **named: str) -> Dataset[Row]:
        """One row for each group: `aggregate("count", by="city", total="sum(amount)")`.

        The functions are those of `millrace aggregate`.
        """
        listed = [*functions, *(f"{quoted(name)}={function}" for name, function in named.items())]
        if not listed:
            raise TypeError('aggregate needs something to compute, such as total="sum(amount)"')
        arguments = re.findall(r'\(\s*(?:"((?:[^"]|"")*)"|([^,)*]*[^,)*\s]))', ",".join(listed))
        columns = [*names_of(by), *(plain or name.replace('""', '"') for name, plain in arguments)]
        return self._table_job("aggregate", [columns], by=list(map(quoted, names_of(by))),
                               agg=",".join(listed))

    def join(self, other: Dataset[Any], on: Columns | Mapping[str, str] = "keys",
             how: Literal["inner", "left", "outer", "semi", "anti"] = "inner",
             **options: Any) -> Dataset[Row]:
        """The rows of both that are equal in the columns `on`, as by `millrace join`.

        A mapping pairs left names with right ones. Pairs have the columns `keys` and `values`.
        """
        if not isinstance(other, Dataset):
            raise TypeError("join needs another Dataset, such as mr.table(path) or mr.items(rows)")
        pairs = dict(on) if isinstance(on, Mapping) else {name: name for name in names_of(on)}
        listed = [f"{quoted(left)}={quoted(right)}" for left, right in pairs.items()]
        return self._table_job("join", [list(pairs), list(pairs.values())], other, on=listed,
                               how=how, **options)

    @overload
    def sort(self, by: Columns, *, descending: bool | Sequence[bool] = False,
             limit: int | None = None) -> Dataset[Row]: ...
    @overload
    def sort(self, *, key: Callable[[T], Any] | None = None,
             descending: bool = False) -> Dataset[T]: ...
    def sort(self, by: Any = None, *, key: Any = None, descending: Any = False,
             limit: int | None = None) -> Dataset[Any]:
        """A stable sort of rows `by` columns, or of any records by themselves or by a `key`.

        With columns, `descending` may have a flag for each, and `limit` keeps only the first rows.
        """
        by, key = (None, by) if callable(by) else (by, key)
        if by is None:
            if limit is not None or (key is None and self._is_table):
                raise TypeError("sort needs the names of columns here")
            return self._then("sort", key, bool(descending))
        names = names_of(by)
        flags = list(descending) if isinstance(descending, Iterable) else [descending] * len(names)
        if key is not None or not names or len(flags) != len(names):
            raise TypeError("sort takes either a key, or columns with one flag for all or for each")
        columns = [name.removesuffix(":desc") for name in names]
        return self._table_job("sort", [columns], limit=limit, by=[
            quoted(column) + (":desc" if flag or column != name else "")
            for column, name, flag in zip(columns, names, flags)])

    @overload
    def distinct(self, by: Columns) -> Dataset[Row]: ...
    @overload
    def distinct(self, *, key: Callable[[T], Any] | None = None) -> Dataset[T]: ...
    def distinct(self, by: Any = None, *, key: Any = None) -> Dataset[Any]:
        """The first of equal records: equal in the columns `by`, in their `key`, or whole."""
        by, key = (None, by) if callable(by) else (by, key)
        if by is not None and key is not None:
            raise TypeError("distinct takes either columns or a key")
        if by is None and (key is not None or not self._is_table):
            return self._then("distinct", key)
        return self._table_job("distinct", [names_of(by)], by=list(map(quoted, names_of(by))))

    def cache(self) -> Dataset[T]:
        """Keeps the records on the ranks' nodes from the first action on, while it is in use."""
        return Dataset(Plan(_plan.Cache(self._plan)), f"{self._description}.cache()")

    def collect(self) -> list[T]:
        """All records: in input order, or in key order after a shuffle."""
        with _session.action() as session:
            chunks = _plan.values(_plan.run(session, self._plan, _writers.collect))
            return [record for chunk in chunks for record in chunk]

    def count(self) -> int:
        """The number of records."""
        with _session.action() as session:
            return sum(_plan.values(_plan.run(session, self._plan, _writers.count)))

    def _fold(self, function: Callable[[Any, Any], Any]) -> list[Any]:
        with _session.action() as session:
            path = _plan.run(session, self._plan, partial(_writers.fold, function))
            return _writers.folded(function, _plan.values(path))

    def sum(self) -> Any:
        """The sum of the records, or 0 for none. Tuples, lists and dicts add member by member."""
        return (self._fold(_writers.add) or [0])[0]

    def reduce(self, function: Callable[[T, T], T]) -> T:
        """Combines all records in their order. `function` must be associative."""
        total: list[T] = self._fold(function)
        if not total:
            raise ValueError("there are no records to reduce")
        return total[0]

    def write(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes a table, whole or not at all, in the format that `-o PATH` would choose.

        Dicts, named tuples and dataclasses give their columns, pairs give `keys` and `values`, and
        other records `value`. `options` are those of the output, such as `overwrite=True`.
        """
        output = os.path.expanduser(as_text(path))
        with _session.action() as session:
            _plan.check_output(session, self._plan, output, options)
            _plan.write_table(session, self._plan, output, options)

    def _convert(self, convert: Callable[[result.Result], U]) -> U:
        with _session.action() as session:
            return convert(result.open(_plan.write_table(session, self._plan, None, {})))

    def to_pandas(self) -> pandas.DataFrame:
        """The table that `write` would make, as a DataFrame."""
        return self._convert(result.Result.to_pandas)

    def to_arrow(self) -> pyarrow.Table:
        """The table that `write` would make, as a pyarrow table."""
        return self._convert(result.Result.to_arrow)

    def to_polars(self) -> polars.DataFrame:
        """The table that `write` would make, as a Polars frame."""
        return self._convert(result.Result.to_polars)
