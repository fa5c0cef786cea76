"""The two ends of each shuffle. The engine sorts by the encoded key, equal keys in input order."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from types import FunctionType
from typing import Any, TypeAlias

from . import _engine, _frames, _keys
from ._pickling import are_plain, dumps_each, lists_of, size_of
from ._readers import show, shuffled
from ._task import Chunks, Task

Combine: TypeAlias = Callable[[Any, Any], Any]
MOST_UNCHECKED = 8192  # records between two looks at a dict's size
ENTRY_BYTES = 100
STEP_LINES = {"map": "record = {}(record)", "flat_map": "for record in {}(record):",
              "filter": "if {}(record):"}
COMBINE_LINES = """\
key, value = record if type(record) is tuple else as_pair(record)
before = held.get(key, held)
if before is held:
    held[key] = value
    if len(held) > most:
        most = check()
else:
    held[key] = {}"""
OPERATORS = [(operator.add, "before + value"), (operator.mul, "before * value"),
             (operator.or_, "before | value")]


def _emit_pairs(task: Task, held: dict[Any, Any]) -> None:
    """The value carries the key too, which so comes back as the type that it first had."""
    place, task.place = task.place, str
    is_plain = are_plain(held) and are_plain(held.values())
    for some in lists_of(held.items()):
        task.emit(_keys.encode_each([key for key, _ in some]), dumps_each(some, is_plain))
    held.clear()
    task.place = place


def _as_pair(step: str, record: Any) -> tuple[Any, Any]:
    """Unpacking would take a word of two letters, or a dict, for a pair."""
    if isinstance(record, tuple | list) and len(record) == 2:
        return record[0], record[1]
    raise TypeError(f"{step} needs (key, value) pairs, not {show(record)}")


def _fused_loop(steps: Sequence[tuple[str, Any]], parameters: str, body: str) -> Any:
    """Compiles the steps and the body into one loop, which saves a generator for each step."""
    lines, indent = [], 2
    for number, (kind, _) in enumerate(steps):
        lines.append(" " * indent + STEP_LINES[kind].format(f"step{number}"))
        indent += kind != "map"
    lines += [" " * indent + line for line in body.splitlines()]
    names = "".join(f"step{number}, " for number in range(len(steps)))
    scope = {"as_pair": partial(_as_pair, "reduce_by_key")}
    exec(compile(f"def loop({names}{parameters}):\n for record in records:\n" + "\n".join(lines),
                 __file__, "exec"), scope)
    return partial(scope["loop"], *(step for _, step in steps))


def _adds(function: Combine) -> bool:
    """Whether it is operator.add, or a function that is written as `a + b`."""
    def form(each: Any) -> Any:
        return each.__code__.co_code, each.__code__.co_argcount, each.__code__.co_kwonlyargcount
    return function is operator.add or (
        type(function) is FunctionType and form(function) == form(lambda a, b: a + b))


def combine(steps: Sequence[tuple[str, Any]], function: Combine, task: Task,
            chunks: Chunks) -> None:
    """`steps` are the calls of map, flat_map and filter that come just before."""
    records: Iterator[Any] = chain.from_iterable(chunks)
    if _adds(function):
        pairs = _fused_loop(steps, "records", "yield record")(records)
        other = _engine.sum_by_text(pairs, task.memory, partial(task.send, _frames.PAIRS))
        records, steps = chain(other, pairs), []
    _combine_in_dict(steps, function, task, records)


def _combine_in_dict(steps: Sequence[tuple[str, Any]], function: Combine, task: Task,
                     records: Iterator[Any]) -> None:
    held: dict[Any, Any] = {}
    entry = ENTRY_BYTES

    def check() -> int:
        """Emits the dict if it is too large. Returns the length at which to look again."""
        nonlocal entry
        if some := [*islice(held.items(), 4), *islice(reversed(held.items()), 4)]:
            entry = size_of(some, 6) // len(some) + ENTRY_BYTES
        if entry * len(held) > task.memory:
            _emit_pairs(task, held)
        return min(2 * len(held) + 1, task.memory // entry)

    total = next((text for each, text in OPERATORS if each is function), "function(before, value)")
    loop = _fused_loop(steps, "records, held, function, check, most", COMBINE_LINES.format(total))
    count = 1
    for first in records:  # values may grow too, so there is a check after every `count` records
        loop(chain([first], islice(records, count)), held, function, check, check())
        count = min(count * 2 + 1, MOST_UNCHECKED, task.memory // entry)
    _emit_pairs(task, held)


def group(task: Task, chunks: Chunks) -> None:
    held: dict[Any, list[Any]] = {}
    for records in lists_of(_pairs(chunks), task.memory // 2):
        for key, value in records:
            held.setdefault(key, []).append(value)
        _emit_pairs(task, held)


def _pairs(chunks: Chunks) -> Iterator[Any]:
    for record in chain.from_iterable(chunks):
        pair = _as_pair("group_by_key", record)
        hash(pair[0])  # now, while the task's place is this record
        yield pair


def extend(values: list[Any], more: list[Any]) -> list[Any]:
    values += more
    return values


def combined(function: Combine, task: Task) -> Chunks:
    def pairs() -> Iterator[tuple[Any, Any]]:
        task.place = lambda: f"key {show(key)}" if has_key else ""
        has_key, key, total = False, None, None
        for starts_key, (each_key, value) in shuffled(task):
            if not starts_key:
                total = function(total, value)
                continue
            if has_key:
                yield key, total
            has_key, key, total = True, each_key, value
        if has_key:
            yield key, total

    yield pairs()


def order(key: Callable[[Any], Any] | None, descending: bool, only_first: bool, task: Task,
          chunks: Chunks) -> None:
    keyed = ((_keys.encode(record if key is None else key(record)), record)
             for record in chain.from_iterable(chunks))
    for some in lists_of(keyed, task.memory // 2):
        if only_first:
            some = list(dict(reversed(some)).items())
        records = [record for _, record in some]
        task.emit([each.translate(_keys.INVERTED) if descending else each for each, _ in some],
                  dumps_each(records, are_plain(records)))


def ordered(only_first: bool, task: Task) -> Chunks:
    def records() -> Iterator[Any]:
        task.place = lambda: f"record {show(record)}"
        record = None
        for starts_key, record in shuffled(task):
            if starts_key or not only_first:
                yield record

    yield records()
