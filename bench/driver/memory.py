"""The peak resident memory of a command's largest rank.

A rank is a small parent and the child that works. GNU time gives the exact peak of the largest
process; the parent's, which does not change, is sampled from /proc and added. Pages that the two
share count twice, so the figure errs on the high side.
"""

from __future__ import annotations

import contextlib
import re
import threading
from pathlib import Path

SAMPLE_SECONDS = 0.1


def children_of(pid: int) -> list[int]:
    found = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            found += [int(child) for child in (task / "children").read_text().split()]
    return found


def peak_of(pid: int) -> int:
    with contextlib.suppress(OSError):
        if found := re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_bytes()):
            return int(found[1]) * 1024
    return 0


class ParentWatch(threading.Thread):
    """Watches the ranks that the mpirun below `timer` starts, until it has seen a parent."""

    def __init__(self, timer: int) -> None:
        super().__init__(daemon=True)
        self._timer = timer
        self._finished = threading.Event()
        self._peak = 0

    def run(self) -> None:
        while not self._peak and not self._finished.wait(SAMPLE_SECONDS):
            ranks = [rank for mpirun in children_of(self._timer) for rank in children_of(mpirun)]
            self._peak = max((peak_of(rank) for rank in ranks if children_of(rank)), default=0)

    def finish(self) -> int:
        self._finished.set()
        self.join()
        return self._peak
