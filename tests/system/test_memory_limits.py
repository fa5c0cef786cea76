"""Under ulimit -v, a job either succeeds or says that memory ran out."""

import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from launch import SANITIZED
from results import read_rows

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers need much address space")

STEP = 1 << 19 if os.environ.get("MILLRACE_SLOW_TESTS") else 6 << 20


def sweep(millrace, *arguments):
    """Lowers the limit until the program no longer loads. Returns the rows of each success."""
    results = []
    failures = 0
    for limit in range(256 << 20, 0, -STEP):
        running = millrace.start(*arguments, "--memory", "32M", "-o", "out.h5", "--overwrite",
                                 prefix=["prlimit", f"--as={limit}"])
        status = running.process.wait(60)
        if status == 127:
            break
        if status == 0:
            results.append(read_rows("out.h5"))
        else:
            assert status == 1 and "memory" in running.stderr, (limit, status, running.stderr)
            assert not re.search("crashed|exited with", running.stderr), (limit, running.stderr)
            failures += 1
    assert results and failures
    return results


def test_sort(millrace):
    Path("in").write_text("b\nc\na\n")
    for rows in sweep(millrace, "sort", "in"):
        assert [row[0] for row in rows] == [b"a", b"b", b"c"]


def test_a_good_dataset_is_not_skipped_for_lack_of_memory(millrace):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("d", data=np.arange(500_000) % 2, chunks=(500_000,), compression="gzip")
    for rows in sweep(millrace, "histogram", "--dataset", "d", "--bins", 2, "--range", "0:1",
                      "--skip-bad-files", "in.h5"):
        assert rows == [(0, 250_000), (0.5, 250_000)]
