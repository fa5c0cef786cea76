"""One attempt in a worker: its frames from and to the rank, and the place that it has reached."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, TypeAlias

from . import _frames
from ._frames import Body

# Records travel through a stage in chunks: lists, lazy iterators, or Rows.
Chunks: TypeAlias = Iterable[Iterable[Any]]


class Pipes:
    def __init__(self, reading: BinaryIO, writing: BinaryIO) -> None:
        self.reading = reading
        self.writing = writing
        self.variable: Any = None  # of an array; the rank sends it once for each job

    def receive(self) -> tuple[int, Body]:
        self.writing.flush()
        header = self.reading.read(_frames.HEADER.size)
        if len(header) < _frames.HEADER.size:
            raise EOFError("the rank has ended")
        kind, size = _frames.HEADER.unpack(header)
        if kind in (_frames.TABLE, _frames.ARRAY):
            import numpy

            data: Any = numpy.empty(size, "u1")  # a bytearray would be zeroed first
        else:
            data = bytearray(size)
        if self.reading.readinto(data) < size:  # type: ignore[attr-defined]
            raise EOFError("the rank has ended")
        return kind, Body(data)

    def send(self, kind: int, *values: Any) -> None:
        self.writing.writelines(_frames.frame(kind, *values))


class Task:
    def __init__(self, pipes: Pipes, begin: Body) -> None:
        self.pipes = pipes
        self.send = pipes.send
        self.stage, self.number, self.node = begin.number(), begin.number(), begin.number()
        self.folder = begin.text()  # on this node
        self.memory = begin.number() // 2  # for what one step holds back
        self.place: Callable[[], str] = str
        """Describes the record that a function has now."""

    def frames(self) -> Iterator[tuple[int, Body]]:
        while True:
            self.send(_frames.MORE)
            kind, body = self.pipes.receive()
            if kind == _frames.END:
                return
            yield kind, body

    def emit(self, keys: list[bytes], values: list[bytes]) -> None:
        self.send(_frames.PAIRS, *_frames.packed(keys), *_frames.packed(values))
