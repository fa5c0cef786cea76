"""How an action's last stage ends: what it gives the engine, or keeps on its node."""

import os
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from . import _frames
from ._pickling import CHUNK_BYTES, dumps
from ._steps import BATCH_BYTES, gathered, is_rows
from ._task import Chunks, Task


def _give(task: Task, value: Any) -> None:
    """The driver joins the pieces, so a value may be larger than a record."""
    data = memoryview(dumps(value))
    for start in range(0, len(data), CHUNK_BYTES):
        task.send(_frames.VALUE, data[start:start + CHUNK_BYTES])


def collect(task: Task, chunks: Chunks) -> None:
    for chunk in gathered(chunks, CHUNK_BYTES):
        _give(task, chunk)


def count(task: Task, chunks: Chunks) -> None:
    _give(task, sum(len(chunk) if is_rows(chunk) else sum(1 for _ in chunk) for chunk in chunks))


def folded(function: Callable[[Any, Any], Any], values: Iterable[Any]) -> list[Any]:
    """Gives the one result, or nothing for no values."""
    rest = iter(values)
    for total in rest:
        for value in rest:
            total = function(total, value)
        return [total]
    return []


def fold(function: Callable[[Any, Any], Any], task: Task, chunks: Chunks) -> None:
    for total in folded(function, chain.from_iterable(chunks)):
        _give(task, total)


def add(total: Any, value: Any) -> Any:
    """As +, but member by member for tuples, lists and plain dicts."""
    kind = type(total)
    if kind is int or kind is float:
        return total + value
    if isinstance(total, tuple | list):
        members = [add(*pair) for pair in zip(total, value, strict=True)]
        return getattr(kind, "_make", kind)(members)
    if isinstance(total, dict) and not hasattr(kind, "__add__"):
        return total | {name: add(total[name], member) if name in total else member
                        for name, member in value.items()}
    dtype = getattr(total, "dtype", None)
    if getattr(dtype, "kind", "f") in "biu" and getattr(dtype, "itemsize", 8) < 8:
        total = total.astype("i8")  # as numpy.sum does, or booleans and small integers would wrap
    return total + value


def cache(folder: str, task: Task, chunks: Chunks) -> None:
    """Each attempt has a file of its own, and the driver hears only of those that count."""
    path = os.path.join(task.folder, folder, f"{task.number}-{os.urandom(6).hex()}")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        for chunk in gathered(chunks, min(task.memory, BATCH_BYTES)):
            file.write(dumps(chunk))
    _give(task, (task.node, path))


def store(task: Task, chunks: Chunks) -> None:
    """A cache that outlasts the ranks, as the rows of a result."""
    for chunk in gathered(chunks, CHUNK_BYTES):
        for some in chunk.slices(2 * CHUNK_BYTES) if is_rows(chunk) else [chunk]:
            task.send(_frames.VALUE, dumps(some))


def stage(task: Task, chunks: Chunks) -> None:
    """A table's types depend on all its rows. So the rows wait, and counters tell their types."""
    from . import _schema

    for chunk in gathered(chunks, 2 * CHUNK_BYTES):
        place, task.place = task.place, str
        rows = _schema.with_types(chunk if is_rows(chunk) else _schema.from_records(chunk))
        for name, amount in _schema.counters(rows):
            task.send(_frames.COUNT, name, amount)
        for some in rows.slices(2 * CHUNK_BYTES) if len(rows) > 0 else ():
            task.send(_frames.VALUE, dumps(some))
        task.place = place


def table(schema: list[tuple[str, str, int]], task: Task, chunks: Iterable[Any]) -> None:
    from . import _rows

    for rows in chunks:
        task.send(_frames.TABLE, *_rows.encode(rows, schema))


def lines(task: Task, chunks: Iterable[Any]) -> None:
    """Rows of plain text, or of keys and values, as the engine writes pairs."""
    for rows in chunks:
        columns = ([str("" if value is None else value) for value in column.objects()]
                   for column in rows.columns.values())
        keys, *values = ([text.encode("utf-8", "surrogateescape") for text in texts]
                         for texts in columns)
        task.emit(keys, values[0] if values else [])
