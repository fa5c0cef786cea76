"""The steps that turn chunks of records into others, within one task.

Functions are called from generators, since the built-in map would take their StopIteration for
the end of the records.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from typing import Any, TypeAlias, TypeGuard

from ._pickling import lists_of
from ._task import Chunks, Task

Function: TypeAlias = Callable[[Any], Any]
BATCH_BYTES = 8 << 20


def is_rows(chunk: Any) -> TypeGuard[Any]:
    rows = sys.modules.get(f"{__package__}._rows")  # without it there are none, and no NumPy
    return rows is not None and isinstance(chunk, rows.Rows)


def gathered(chunks: Chunks, size: int) -> Iterator[Any]:
    """Rows as they are, and other records in lists of about `size` bytes."""
    for are_rows, run in groupby(chunks, is_rows):
        yield from run if are_rows else lists_of(chain.from_iterable(run), size)


def map_each(function: Function, _: Task, chunks: Chunks) -> Chunks:
    for chunk in chunks:
        yield (function(record) for record in chunk)


def flat_map(function: Function, task: Task, chunks: Chunks) -> Chunks:
    return map(chain.from_iterable, map_each(function, task, chunks))


def filter_each(function: Function, _: Task, chunks: Chunks) -> Chunks:
    for chunk in chunks:
        if is_rows(chunk):  # so the columns keep their types, even if no row is left
            yield chunk[[i for i, row in enumerate(chunk) if function(row)]]
        else:
            yield (record for record in chunk if function(record))


def _batches(task: Task, chunks: Chunks) -> Iterator[Any]:
    from . import _schema
    from .block import Block

    for chunk in gathered(chunks, min(task.memory, BATCH_BYTES)):
        if is_rows(chunk):
            if len(chunk) > 0:
                yield chunk.batch()
        elif all(isinstance(record, Block) for record in chunk):
            place = task.place
            for block in chunk:
                task.place = partial("{0.path}: {0}".format, block)
                yield block
            task.place = place
        else:
            place = task.place
            task.place = lambda place=place: f"a batch up to {place()}"  # type: ignore[misc]
            yield _schema.with_plain_arrays(_schema.from_records(chunk)).batch()
            task.place = place


def map_batches(function: Function, makes_rows: bool, task: Task, chunks: Chunks) -> Chunks:
    from . import _rows

    for batch in _batches(task, chunks):
        result = function(batch)
        rows: Iterable[Any] | None = _rows.from_batch(result) if makes_rows else None
        yield [result] if rows is None else rows
