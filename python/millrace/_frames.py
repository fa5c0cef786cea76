"""The frames that the driver, the ranks and their workers exchange. See ranks/frame.h."""

import io
import struct
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

HEADER = struct.Struct("=QQ")  # the kind, and the size of the body

HELLO, JOB, PROGRESS, SIGNAL, DONE = b"HJPCD"
BEGIN, ITEMS, LINES, TABLE, VARIABLE, ARRAY, PAIRS, VALUE, END = b"BILTRAKVE"
MORE, COUNT, STALE, ERROR = b"MNSX"


def fields(values: Iterable[Any]) -> list[Any]:
    """The pieces of a body. A list becomes one field, which holds the fields of its members."""
    pieces: list[Any] = []
    for value in values:
        if isinstance(value, int):
            pieces.append(struct.pack("=q", value))
            continue
        if isinstance(value, str):
            value = value.encode("utf-8", "surrogateescape") + b"\0"
        elif isinstance(value, list):
            value = b"".join(fields(value))
        size = memoryview(value).nbytes
        pieces += [struct.pack("=q", size), value, bytes(-size % 8)]
    return pieces


def frame(kind: int, *values: Any) -> list[Any]:
    pieces = fields(values)
    return [HEADER.pack(kind, sum(memoryview(piece).nbytes for piece in pieces)), *pieces]


def packed(values: Sequence[bytes]) -> tuple["array[int]", bytes]:
    """Two fields for many short strings: their sizes, and all of them end to end."""
    return array("Q", map(len, values)), b"".join(values)


class Body:
    """Reads the fields of a frame in turn."""

    def __init__(self, data: Any) -> None:
        self.rest = memoryview(data)

    def number(self) -> int:
        value, self.rest = self.rest[:8].cast("q")[0], self.rest[8:]
        return value

    def view(self) -> memoryview:
        size = self.number()
        value, self.rest = self.rest[:size], self.rest[size + -size % 8:]
        return value

    def text(self) -> str:
        return str(self.view(), "utf-8", "surrogateescape")

    def numbers(self) -> tuple[int, ...]:
        return tuple(self.view().cast("Q"))

    def packed(self) -> list[bytes]:
        sizes = self.view().cast("Q")
        return list(map(io.BytesIO(self.view()).read, sizes))

    def packed_text(self) -> list[str]:
        sizes, data = self.view().cast("Q"), bytes(self.view())
        if data.isascii():
            return list(map(io.StringIO(data.decode(), newline="").read, sizes))
        return [text.decode("utf-8", "replace") for text in map(io.BytesIO(data).read, sizes)]
