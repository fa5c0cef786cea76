"""Python records as a table: the names and types of their columns."""

import dataclasses
import datetime
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._rows import Column, Rows, object_array

ROWS = "python.rows"
COLUMN = "python.column"
WIDER = [["bool", "int64", "double"], ["date", "timestamp"], ["text", "bytes"]]


class Field(NamedTuple):
    name: str
    type: str
    length: int  # of a vector; else 0
    nullable: bool


def _members(record: Any) -> Mapping[Any, Any] | None:
    if isinstance(record, Mapping):
        return record
    if isinstance(record, tuple) and hasattr(record, "_fields"):
        return dict(zip(record._fields, record, strict=True))
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    labels = getattr(record, "index", None)  # of a pandas Series
    if getattr(labels, "inferred_type", None) == "string" and record.ndim == 1:
        return dict(record) if record.index.is_unique else None
    return None


def _split(name: str, values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Gives each member of dicts and tuples a column. The records themselves have no name."""
    first = next((value for value in values if value is not None), None)
    if _members(first) is not None:
        rows = [{} if value is None else _members(value) for value in values]
        if None not in rows:
            prefix = "" if name in ("", "keys", "values") else name + "."
            for member in dict.fromkeys(member for row in rows for member in row or ()):
                yield from _split(f"{prefix}{member}", [row.get(member) if row else None
                                                        for row in rows])
            return
    elif isinstance(first, tuple) and all(isinstance(value, tuple | None) for value in values):
        count = max(len(value or ()) for value in values)
        for i in range(count):
            alone = ("keys", "values")[i] if count == 2 else f"{i + 1}"
            part = f"{name}_{i + 1}" if name else alone
            yield from _split(part, [value[i] if value and i < len(value) else None
                                     for value in values])
        return
    yield name or "value", values


def from_records(records: list[Any]) -> Rows:
    columns = {}
    for name, values in _split("", records):
        if name in columns:
            raise ValueError(f"the records would have two columns named {name!r}")
        columns[name] = Column(object_array(values))
    return Rows(columns, len(records))


def with_plain_arrays(rows: Rows) -> Rows:
    """Moves numbers and times from arrays of objects to arrays of their own type."""
    for name, column in rows.columns.items():
        if column.values.dtype != object:
            continue
        kinds = set(map(_kind, set(map(type, column.objects()))))
        if kinds <= {"null", "bool", "int64", "double", "date", "timestamp", "vector"}:
            try:
                rows.columns[name] = _typed(name, column)
            except TypeError:
                continue  # a function can still use them as objects
    return rows


def _kind(kind: type) -> str | None:
    for types, name in [(type(None), "null"), (bool | np.bool_, "bool"), (np.timedelta64, None),
                        (int | np.integer, "int64"), (float | np.floating, "double"),
                        (str | os.PathLike, "text"), (bytes | bytearray, "bytes"),
                        (datetime.datetime | np.datetime64, "timestamp"), (datetime.date, "date"),
                        (np.ndarray, "vector"), (list | set | frozenset, "json")]:
        if issubclass(kind, types):  # type: ignore[arg-type]
            return name
    return None


def widest(name: str, kinds: set[str]) -> str:
    kinds = kinds - {"null"}
    if len(kinds) <= 1:
        return next(iter(kinds), "null")
    for family in WIDER:
        if kinds <= set(family):
            return max(kinds, key=family.index)
    raise TypeError(f"the column {name!r} mixes {' and '.join(sorted(kinds))}: give it one type")


def _refuse(name: str, what: str) -> TypeError:
    return TypeError(f"the column {name!r} has {what}, but a result holds only numbers, text, "
                     "bytes, times and arrays of numbers: convert it with map, or use collect")


def _json(name: str, value: Any) -> str:
    def plain(member: Any) -> Any:
        if isinstance(member, np.ndarray | np.generic):
            return member.tolist()
        if isinstance(member, set | frozenset):
            return sorted(member)
        raise _refuse(name, f"a {type(member).__name__} in a list")

    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=plain)


def _from_objects(name: str, column: Column) -> Column:
    objects = column.objects()
    if wrappers := {each for each in set(map(type, objects)) if _kind(each) is None
                    and hasattr(each, "__array__") and not hasattr(each, "__dataframe__")}:
        objects = [np.asarray(value)[()] if type(value) in wrappers else value for value in objects]
    kinds = set()
    for python_type in set(map(type, objects)):
        if (found := _kind(python_type)) is None:
            raise _refuse(name, f"a {python_type.__name__}")
        kinds.add(found)
    kind = widest(name, kinds)
    nulls = np.array([value is None for value in objects], bool)
    present = [value for value in objects if value is not None]
    if kind == "json":
        kind, present = "text", [_json(name, value) for value in present]
    elif kind in ("text", "bytes"):
        present = [value if type(value) in (str, bytes) else bytes(value)
                   if isinstance(value, bytes | bytearray) else str.__str__(os.fspath(value))
                   for value in present]
    elif kind == "timestamp":
        zones = {getattr(time, "tzinfo", None) is not None for time in present}
        kind = widest(name, {"timestamptz" if zoned else "timestamp" for zoned in zones})
        if kind == "timestamptz":
            present = [time.astimezone(datetime.UTC).replace(tzinfo=None) for time in present]
    elif kind == "int64":
        present = list(map(int, present))
        if not -2**63 <= min(present) <= max(present) < 2**63:
            raise _refuse(name, "an integer of more than 64 bits")
    elif kind == "vector" and len({vector.shape for vector in present}) > 1:
        raise TypeError(f"the column {name!r} has arrays of several shapes: give them as lists")
    if kind in ("text", "bytes", "null"):
        found_values = object_array(present)
    else:
        found_values = np.array(present, {"int64": "i8", "double": "f8", "bool": "?",
                                          "vector": None, "date": "M8[D]"}.get(kind, "M8[us]"))
    values = np.zeros((len(objects), *found_values.shape[1:]), found_values.dtype)
    values[~nulls] = found_values
    if kind == "vector":
        return _typed(name, Column(values, nulls))
    return Column(values, nulls | np.isnat(values) if values.dtype.kind == "M" else nulls, kind)


def _typed(name: str, column: Column) -> Column:
    values, nulls, known = column
    if known is not None:
        return column
    if values.dtype == object and values.ndim == 1:
        return _from_objects(name, column)
    kind = {"b": "bool", "i": "int64", "u": "int64", "f": "double", "U": "text", "T": "text",
            "S": "bytes", "M": "date" if values.dtype == "M8[D]" else "timestamp"
            }.get(values.dtype.kind)
    if values.ndim > 1 and kind == "bool":
        kind = "int64"
    if kind is None or (values.ndim > 1 and (kind not in WIDER[0] or 0 in values.shape[1:])):
        raise _refuse(name, f"arrays of {values.dtype} with the shape {values.shape[1:]}")
    if values.dtype == "u8" and values.max(initial=0) >= 2**63:
        raise _refuse(name, "an integer of more than 63 bits")
    return Column(values, nulls, kind)


def with_types(rows: Rows) -> Rows:
    return Rows({name: _typed(name, column) for name, column in rows.columns.items()}, len(rows))


def counters(rows: Rows) -> Iterator[tuple[str, int]]:
    """Describes typed rows as counters, which the engine adds up over all tasks."""
    yield ROWS, len(rows)
    for place, (name, (values, nulls, kind)) in enumerate(rows.columns.items()):
        length = int(np.prod(values.shape[1:])) if values.ndim > 1 else 0
        yield (f"{COLUMN} {place:06} {kind} {length} {name}",
               len(rows) - (0 if nulls is None else int(nulls.sum())))


def from_counters(totals: Mapping[str, int]) -> list[Field]:
    """The schema that fits all the rows that were counted."""
    seen: dict[str, list[tuple[str, int, int]]] = {}
    for counter, count in sorted(totals.items()):
        if counter.startswith(COLUMN):
            _, _, kind, length, name = counter.split(" ", 4)
            seen.setdefault(name, []).append((kind, int(length), count))
    schema = []
    for name, variants in seen.items():
        variants = ([each for each in variants if each[2] > 0]
                    or [each for each in variants if each[0] != "null"][:1] or [("text", 0, 0)])
        kinds, lengths, counts = zip(*variants, strict=True)
        if len(set(lengths)) > 1:
            raise TypeError(f"the column {name!r} has arrays of several shapes: give them as lists")
        schema.append(Field(name, widest(name, set(kinds)), lengths[0], sum(counts) < totals[ROWS]))
    return schema or [Field("value", "text", 0, True)]
