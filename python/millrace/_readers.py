"""How a stage begins: each reader makes chunks of records, and keeps the task's place."""

import os
import pickle
import reprlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from operator import length_hint
from typing import Any

from . import _frames
from ._pickling import loads_each
from ._steps import is_rows
from ._task import Chunks, Task

MR_LINES = 0


def show(record: Any) -> str:
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 120
    brief.maxdict = 12
    return brief.repr(record)[:400]


def _tracked(task: Task, records: Sequence[Any], name: Callable[[int], str]) -> Iterator[Any]:
    """Steps are lazy, so the latest record that left the iterator is the one at work."""
    rest = iter(records)

    def place() -> str:
        index = len(records) - length_hint(rest) - 1
        return f"{name(index)}: {show(records[index])}" if index >= 0 else ""

    task.place = place
    return rest


def _line_place(path: str, start: int, noun: str, before: int, index: int) -> str:
    """`start` is where the task's share of the file begins, and `before` counts from there."""
    number = before + index + 1
    if start == 0:
        return f"{path}, {noun} {number}"
    if noun == "line" and os.path.isfile(path):
        with open(path, "rb") as file:
            ends, last = 0, b""
            while file.tell() < start and (data := file.read(min(start - file.tell(), 1 << 20))):
                ends, last = ends + data.count(b"\n"), data[-1:]
            file.seek(0)
            is_plain = file.read(1) not in b"\x1f\x28\xfe\xff"  # neither packed nor UTF-16
        if is_plain and last == b"\n":
            return f"{path}, line {ends + number}"
    return f"{path}, {noun} {number} after byte {start}"


def lines(task: Task) -> Chunks:
    start = before = 0
    for _, body in task.frames():
        path, starts_file, offset, shape = body.text(), body.number(), body.number(), body.number()
        if starts_file:
            start, before = offset, 0
        text = body.text()
        records = text.split("\n")[:-1] if shape == MR_LINES else [text]
        noun = "line" if shape == MR_LINES else "record"
        yield _tracked(task, records, partial(_line_place, path, start, noun, before))
        before += len(records)


def _row_place(rows: Any, name: str, before: int, suffix: str) -> str:
    if rows.reached is None:
        return f"{name}rows {before + 1} to {before + len(rows)}{suffix}"
    row = next(iter(rows[[rows.reached]]))
    return f"{name}row {before + rows.reached + 1}{suffix}: {show(row)}"


def table(is_temporary: bool, task: Task) -> Chunks:
    from . import _rows

    for _, body in task.frames():
        path, before, is_exact = body.text(), body.number(), body.number()
        rows = _rows.decode(body)
        task.place = partial(_row_place, rows, "" if is_temporary else path + ", ",
                             before, "" if is_exact else " of the task")
        yield rows


def array(task: Task) -> Chunks:
    from .block import Variable

    for kind, body in task.frames():
        if kind == _frames.VARIABLE:
            task.pipes.variable = Variable.with_coordinates(body)
        elif (block := task.pipes.variable.block(body)).values.size > 0:
            yield _tracked(task, [block], partial("{}".format, block.path))


def _item_place(first: int, index: int) -> str:
    return f"item {first + index}"


def items(sequence: Any, step: int, task: Task) -> Chunks:
    """`sequence` need only give slices that cross no multiple of `step`."""
    for _, body in task.frames():
        first = body.number()
        end = first + body.number()
        for start, stop in pairwise([first, *range(first - first % step + step, end, step), end]):
            if is_rows(chunk := sequence[start:stop]):
                task.place = partial(_row_place, chunk, "", start, "")
                yield chunk
            else:
                yield _tracked(task, chunk, partial(_item_place, start))


class StoredItems:
    """Items in a file of pickled lists or Rows, each `step` long."""

    def __init__(self, path: str, step: int, offsets: list[int]) -> None:
        self.path, self.step, self.offsets = path, step, offsets

    def __getitem__(self, wanted: slice) -> Any:
        number, start = divmod(wanted.start, self.step)
        with open(self.path, "rb") as file:
            file.seek(self.offsets[number])
            return pickle.load(file)[start:start + wanted.stop - wanted.start]


def _stored(task: Task, chunk: Any) -> Any:
    if isinstance(chunk, list):
        return _tracked(task, chunk, lambda _: "a cached record")
    task.place = partial(_row_place, chunk, "cached ", 0, " of a batch")
    return chunk


def cached(paths: list[str], task: Task) -> Chunks:
    for _, body in task.frames():
        first = body.number()
        for path in paths[first:first + body.number()]:
            with open(path, "rb") as file:
                while file.peek(1):
                    yield _stored(task, pickle.load(file))


def staged(task: Task) -> Chunks:
    """The chunks that an earlier job left in its result, one in each row."""
    for _, body in task.frames():
        yield _stored(task, pickle.loads(body.view()))


def shuffled(task: Task) -> Iterator[tuple[int, Any]]:
    """Each value of a partition, after whether it is the first of its key."""
    return chain.from_iterable(zip(body.view(), loads_each(body.packed()), strict=True)
                               for _, body in task.frames())
