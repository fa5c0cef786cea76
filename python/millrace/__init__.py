"""Millrace: MapReduce for HPC.

    import operator
    import millrace as mr

    words = mr.lines("books/").flat_map(str.split)
    words.map(lambda word: (word, 1)).reduce_by_key(operator.add).write("counts.h5")
    mr.open("counts.h5").to_pandas()
"""

from typing import TYPE_CHECKING, Any

from ._session import start, stop
from .dataset import Dataset
from .errors import JobError
from .result import Result, ResultError, open
from .sources import array, files, grid, items, lines, table

if TYPE_CHECKING:
    from .block import Block

__all__ = ["Block", "Dataset", "JobError", "Result", "ResultError", "array", "files", "grid",
           "items", "lines", "open", "start", "stop", "table"]


def __getattr__(name: str) -> Any:
    if name != "Block":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .block import Block  # it needs NumPy, which is slow to import

    return Block
