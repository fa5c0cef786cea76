"""One job of the engine, as the driver asks for it. ranks/request.c is the other side."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _frames

# Options of `start` that are only for the jobs which read the user's files, or write the user's.
INPUT_OPTIONS = {"include", "exclude", "files_from", "skip_bad_files", "local_input", "delimiter",
                 "encoding", "split_size", "skip_bad_records"}
ITEM_OPTIONS = {"split_size", "skip_bad_records"}
OUTPUT_OPTIONS = {"format", "layout", "compress", "overwrite", "spreadsheet"}


@dataclass
class Job:
    name: str = "python"  # or that of a table job
    inputs: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    input_options: set[str] = field(default_factory=set)  # those of `start` that apply to it
    is_reported: bool = True  # by the options stats and report

    # The rest is for a job of Python functions.
    input_kind: int = _frames.VALUE
    input_details: list[Any] = field(default_factory=list)
    splits_per_rank: int = 0
    shuffles: list[Any] = field(default_factory=list)  # for each, a name and partitions for a rank
    stages: list[Any] = field(default_factory=list)  # for each, a reader, steps and a writer
    columns: list[Any] = field(default_factory=list)  # of a result that is a table
    has_values: bool = False  # of one that is pairs
    launch: int | None = None  # whose caches it reads
    makes_cache: bool = False
    shape: str = ""  # tells its checkpoint from those of the script's other jobs
    identity: Any = None  # what else a checkpoint depends on, beside the inputs and modules

    def fields(self, options: Mapping[str, Any], modules: list[str], autosave_folder: str,
               plan: bytes) -> list[Any]:
        return [self.name, list(_option_fields(options)), self.inputs, modules, autosave_folder,
                plan, self.input_kind, self.input_details, self.splits_per_rank, self.shuffles,
                self.columns, self.has_values]


def as_text(value: Any) -> str:
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def quoted(column: Any) -> str:
    """As a list of columns has it, whatever the name holds."""
    return '"' + str(column).replace('"', '""') + '"'


def _option_fields(options: Mapping[str, Any]) -> Iterator[Any]:
    for name, given in options.items():
        if isinstance(given, Mapping):
            given = ",".join(f"{column}={kind}" for column, kind in given.items())
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                yield name.replace("_", "-")
                yield from (1,) if value is True else (0, as_text(value))
