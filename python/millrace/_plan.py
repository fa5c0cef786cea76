"""Turning a source and its steps into jobs of the engine. Consecutive steps share a task."""

from __future__ import annotations

import glob
import io
import os
import pickle
import weakref
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from . import _checkpoints, _frames, _readers, _shuffles, _steps, _writers, result
from ._job import INPUT_OPTIONS, ITEM_OPTIONS, Job, quoted
from .errors import JobError

if TYPE_CHECKING:
    from ._session import Session

PER_RECORD = {"map": _steps.map_each, "flat_map": _steps.flat_map, "filter": _steps.filter_each}
# A task that combines or folds has a result to pass on however short it is, so there are fewer.
SPLITS_PER_RANK, FEWER_SPLITS_PER_RANK, PARTITIONS_PER_RANK = 32, 8, 4
ITEMS_AT_ONCE = 1 << 16
MOST_FUSED = 16  # Python nests only 20 loops


class Step(NamedTuple):
    name: str
    function: Any = None
    descending: bool = False


class Source(Protocol):
    def open(self, session: Session) -> tuple[Job, Any]:
        """Runs whatever must come before. Gives a job with this input, and the reader for it."""


class Plan(NamedTuple):
    source: Source
    steps: tuple[Step, ...] = ()


@dataclass
class Files:
    """What the engine reads: lines, a table or an array."""

    kind: int
    paths: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    details: list[Any] = field(default_factory=list)  # a table's columns, or an array's name
    is_temporary: bool = False

    def job(self, name: str) -> Job:
        return Job(name, self.paths, dict(self.options),
                   set() if self.is_temporary else INPUT_OPTIONS, input_kind=self.kind,
                   input_details=self.details, identity=self.details)

    def open(self, session: Session) -> tuple[Job, Any]:
        return self.job("python"), {_frames.LINES: _readers.lines, _frames.ARRAY: _readers.array,
                                    _frames.TABLE: partial(_readers.table, self.is_temporary),
                                    _frames.VALUE: _readers.staged}[self.kind]


class Items:
    def __init__(self, items: Any, identity: Callable[[], Any] | None = None) -> None:
        self.items = items
        self.identity = identity
        self.stored: _readers.StoredItems | None = None

    def _store(self, session: Session) -> _readers.StoredItems:
        """Each task reads only its own part."""
        step = max(len(self.items) // (session.connect().ranks * SPLITS_PER_RANK), 1)
        stored = _readers.StoredItems(session.new_path(), min(step, ITEMS_AT_ONCE), [])
        weakref.finalize(self, _remove_unless_forked, stored.path, os.getpid())
        with open(stored.path, "wb") as file:
            for start in range(0, len(self.items), stored.step):
                stored.offsets.append(file.tell())
                session.script.dump(self.items[start:start + stored.step], file)
        return stored

    def open(self, session: Session) -> tuple[Job, Any]:
        # A range or a grid is small in itself.
        is_large = isinstance(self.items, list) or _steps.is_rows(self.items)
        if is_large and (self.stored is None or not os.path.exists(self.stored.path)):
            self.stored = self._store(session)
        job = Job(input_options=ITEM_OPTIONS, input_kind=_frames.ITEMS,
                  input_details=[len(self.items), b""],
                  identity=(self.items, session.checkpoints and self.identity and self.identity()))
        return job, partial(_readers.items, self.stored or self.items,
                            self.stored.step if self.stored else ITEMS_AT_ONCE)


def _remove_unless_forked(path: str, process: int) -> None:
    if os.getpid() == process:
        _checkpoints.remove(path)


class Cache:
    """Each task of the plan leaves its records in a file on its node. Under a checkpoint they go to
    that instead, so that a later run finds them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.made_in: tuple[Session, int] | None = None
        self.parts: list[tuple[int, str]] = []
        self.saved = ""

    def open(self, session: Session) -> tuple[Job, Any]:
        if session.checkpoints is not None:
            if os.path.dirname(self.saved) not in session.checkpoints.places:
                self.saved = run(session, self.plan, _writers.store)
                session.checkpoints.finish_action()
            return Files(_frames.VALUE, [self.saved], is_temporary=True).open(session)
        if self.made_in != (session, session.launch):
            name = str(next(session.numbers))
            weakref.finalize(self, session.unused_caches.append, name)
            self.parts = list(values(run(session, self.plan, partial(_writers.cache, name))))
            self.made_in = session, session.launch
        is_local = session.connect().is_local
        nodes = array("Q", [node for node, _ in self.parts] if not is_local else [])
        job = Job(options={"split_size": 1}, input_kind=_frames.ITEMS,
                  input_details=[len(self.parts), nodes], launch=self.made_in[1])
        return job, partial(_readers.cached, [path for _, path in self.parts])


@dataclass
class TableJob:
    """aggregate, join, sort, distinct or select, which run in C."""

    name: str
    inputs: Sequence[Plan]
    options: dict[str, Any]
    columns: Sequence[list[str]] = ([],)  # for each input, those that the options name

    def _input(self, session: Session, plan: Plan, columns: list[str]) -> Files:
        """The user's files serve as they are, unless their options would reach the other side."""
        files = plan.source
        if isinstance(files, Files) and is_table(plan):
            if self.name == "select" or (
                    not files.details and (self.name != "join"
                                           or (len(files.paths) == 1 and not files.options))):
                return files
        path = write_table(session, plan, None, {})
        if columns and len(table := result.open(path)) == 0 and table.columns == ["value"]:
            # No record has shown the columns. Those of a bare header suit any type.
            with open(path := session.new_path(".csv"), "w", encoding="utf-8") as file:
                print(",".join(map(quoted, dict.fromkeys(columns))), file=file)
        return Files(_frames.TABLE, [path], is_temporary=True)

    def write(self, session: Session, path: str | None, options: dict[str, Any]) -> str:
        sides = [self._input(session, *side) for side in zip(self.inputs, self.columns)]
        job = sides[0].job(self.name)
        job.inputs = [path for side in sides for path in side.paths]
        job.options |= self.options | options
        # The parts of a folder are read in turn, and only those of these jobs are then in order.
        return session.run(lambda: job, path, "" if self.name in ("select", "sort") else ".h5")

    def open(self, session: Session) -> tuple[Job, Any]:
        path = self.write(session, None, {})
        return Files(_frames.TABLE, [path], is_temporary=True).open(session)


def is_table(plan: Plan) -> bool:
    """Whether the engine can read the rows without Python."""
    return not plan.steps and (isinstance(plan.source, TableJob) or (
        isinstance(plan.source, Files) and plan.source.kind == _frames.TABLE))


def _shuffle_ends(step: Step, before: list[Step]) -> tuple[Any, Any]:
    """Its writer and its reader. Combining takes over the steps just `before`."""
    if step.name == "reduce_by_key":
        fused: list[tuple[str, Any]] = []
        while before and before[-1].name in PER_RECORD and len(fused) < MOST_FUSED:
            fused.insert(0, before.pop()[:2])
        return (partial(_shuffles.combine, fused, step.function),
                partial(_shuffles.combined, step.function))
    if step.name == "group_by_key":
        return _shuffles.group, partial(_shuffles.combined, _shuffles.extend)
    only_first = step.name == "distinct"
    return (partial(_shuffles.order, step.function, step.descending, only_first),
            partial(_shuffles.ordered, only_first))


def _stage(reader: Any, steps: list[Step], writer: Any, folds: bool) -> tuple[Any, list[Any], Any]:
    """Before a fold, what map_batches returns is one value even if it looks like rows."""
    return reader, [partial(PER_RECORD[step.name], step.function) if step.name in PER_RECORD else
                    partial(_steps.map_batches, step.function, not (folds and i == len(steps) - 1))
                    for i, step in enumerate(steps)], writer


def _job(session: Session, plan: Plan, writer: Any) -> Job:
    job, reader = plan.source.open(session)
    ending = getattr(writer, "func", writer)
    steps: list[Step] = []
    for number, step in enumerate(plan.steps):
        if step.name in PER_RECORD or step.name == "map_batches":
            steps.append(step)
            continue
        shuffle_writer, shuffle_reader = _shuffle_ends(step, steps)
        job.stages.append(_stage(reader, steps, shuffle_writer, False))
        job.shuffles += [step.name, PARTITIONS_PER_RANK if plan.steps[number + 1:] else 1]
        reader, steps = shuffle_reader, []
    job.stages.append(_stage(reader, steps, writer, ending is _writers.fold))
    names = [step.name for step in plan.steps]
    is_fine = names and "reduce_by_key" not in names and "map_batches" not in names
    job.splits_per_rank = SPLITS_PER_RANK if is_fine else FEWER_SPLITS_PER_RANK
    job.makes_cache = ending is _writers.cache
    job.shape = f"{job.input_kind} {names} {ending.__name__}"
    job.identity = job.identity, plan.steps, writer
    return job


def run(session: Session, plan: Plan, writer: Any) -> str:
    return session.run(partial(_job, session, plan, writer))


class _Joined(io.RawIOBase):
    """The rows of a result, end to end."""

    def __init__(self, path: str) -> None:
        self.pieces = result.read_keys(path)
        self.rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, room: Any) -> int:
        self.rest = self.rest or memoryview(next(self.pieces, b""))
        size = min(len(room), len(self.rest))
        room[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def values(path: str) -> Iterator[Any]:
    """What the tasks of a job gave, in their order. The path is one of the session's own."""
    file = io.BufferedReader(_Joined(path))
    while file.peek(1):
        yield pickle.load(file)


def _read_paths(plan: Plan) -> Iterator[str]:
    source = plan.source
    if isinstance(source, Files):
        for path in source.paths:
            yield from [path] if os.path.lexists(path) else glob.iglob(path, recursive=True)
    elif isinstance(source, Items):
        yield from source.items if source.identity else ()
    elif isinstance(source, Cache | TableJob):
        for each in [source.plan] if isinstance(source, Cache) else source.inputs:
            yield from _read_paths(each)


def check_output(session: Session, plan: Plan, path: str, options: dict[str, Any]) -> None:
    """The job that reads the inputs is seldom the one that writes, so the engine cannot tell."""
    if os.path.exists(path):
        output = os.path.realpath(path)
        for read in _read_paths(plan):
            if os.path.commonpath([output, real := os.path.realpath(read)]) in (output, real):
                raise JobError(f"the output {path} would also be read, with the input {read}: "
                               "write it elsewhere", 2)
    session.check_options(path, options)


def write_table(session: Session, plan: Plan, path: str | None, options: dict[str, Any]) -> str:
    """Without a path the table lasts for this action."""
    source = plan.source
    if isinstance(source, Files) and is_table(plan):
        source = TableJob("select", [plan], {"columns": list(map(quoted, source.details))})
    if isinstance(source, TableJob) and not plan.steps:
        return source.write(session, path, options)
    from . import _rows, _schema

    staged = run(session, plan, _writers.stage)
    schema = _schema.from_counters(result.open(staged).manifest["counters"])
    writer: Any = partial(_writers.table, [each[:3] for each in schema])
    columns = [part for name, kind, length, nullable in schema
               for part in (name, _rows.TYPES[kind], length, nullable, kind == "timestamptz")]
    is_text = path is not None and str(options.get("format") or session.options.get("format")
                                       or path).removesuffix(".gz").removesuffix(".zst").endswith(
                                           (".txt", "text"))
    if is_text and [each.name for each in schema] in (["value"], ["keys", "values"]):
        writer, columns = _writers.lines, []
    job = _job(session, Plan(Files(_frames.VALUE, [staged], options, is_temporary=True)), writer)
    job.columns, job.has_values, job.is_reported = columns, len(schema) == 2, False
    return session.run(lambda: job, path)
