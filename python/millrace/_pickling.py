"""Sending functions and records between processes, and guessing the memory that records take."""

import functools
import linecache
import marshal
import operator
import os
import pickle
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from types import FunctionType
from typing import Any, BinaryIO

CHUNK_BYTES = 1 << 19
MEMOIZED: Any = type(functools.cache(len))
PLAIN = frozenset([str, int, float, bool, bytes, type(None)])


def dumps(value: Any) -> bytes:
    """Pickles a record in a worker. cloudpickle is slower, so it gets only what pickle refuses."""
    try:
        return pickle.dumps(value, 5)
    except (pickle.PicklingError, AttributeError, TypeError):
        import cloudpickle

        return bytes(cloudpickle.dumps(value, 5))


def dumps_each(values: list[Any], are_plain: bool) -> list[bytes]:
    """marshal is several times faster for one small value, but would turn an array into bytes."""
    if are_plain:
        return list(map(marshal.dumps, values))
    try:
        return list(map(pickle.dumps, values))
    except (pickle.PicklingError, AttributeError, TypeError):
        return list(map(dumps, values))


def loads_each(values: list[bytes]) -> list[Any]:
    if pickle.PROTO[0] not in map(operator.itemgetter(0), values):
        return list(map(marshal.loads, values))
    return [pickle.loads(value) if value[0] == pickle.PROTO[0] else marshal.loads(value)
            for value in values]


def are_plain(values: Iterable[Any]) -> bool:
    return PLAIN.issuperset(map(type, values))


def _memoize(function: Any, parameters: dict[str, Any]) -> Any:
    """cloudpickle would send only the name of a script's function that has an lru_cache."""
    return functools.lru_cache(**parameters)(function)


class Script:
    """What workers need of the driver's script or notebook, beside its pickled objects."""

    def __init__(self) -> None:
        # Workers put these in their own __main__, so that records need only name their class.
        self.classes: dict[str, type] = {}
        self.cells: dict[str, Any] = {}  # entries of linecache, for tracebacks

    def _note(self, part: Any) -> None:
        if isinstance(part, type) and part.__module__ == "__main__":
            if vars(sys.modules["__main__"]).get(part.__name__) is part:
                self.classes[part.__name__] = part
        elif isinstance(part, FunctionType):
            name = part.__code__.co_filename
            entry: Any = linecache.cache.get(name, ())
            if len(entry) == 4 and not os.path.isfile(name):
                self.cells[name] = entry[0], None, entry[2], name  # with no time, it never expires

    def dump(self, value: Any, file: BinaryIO) -> None:
        import cloudpickle

        note = self._note

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, part: Any) -> Any:
                note(part)
                if isinstance(part, MEMOIZED) and part.__module__ == "__main__":
                    return _memoize, (part.__wrapped__, part.cache_parameters())
                return super().reducer_override(part)

        Pickler(file, 5).dump(value)


def size_of(value: Any, depth: int = 4) -> int:
    """Judges a container by a few of its members."""
    size = sys.getsizeof(value)
    if depth == 0 or isinstance(value, str | int | float | bytes | type):
        return size
    if isinstance(value, list | tuple):
        members: Any = value[::len(value) // 8 + 1]
    elif isinstance(value, dict | set | frozenset):
        members = list(islice(value.items() if isinstance(value, dict) else value, 8))
    elif isinstance(held := getattr(value, "nbytes", None), int):
        return max(size, held)
    else:
        return size + size_of(getattr(value, "__dict__", 0), depth - 1)
    sampled = sum(size_of(each, depth - 1) for each in members)
    return size + sampled * len(value) // (len(members) or 1)


def lists_of(records: Iterable[Any], size: int = CHUNK_BYTES) -> Iterator[list[Any]]:
    """Gathers records into lists of about `size` bytes, however large each is."""
    source = iter(records)
    count = 1
    while taken := list(islice(source, count)):
        count = max(min(count * 4, len(taken) * size // size_of(taken, 5)), 1)
        yield taken
