"""Running the commands that are not timed."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from .model import BenchError

ROOT = Path(__file__).resolve().parents[2]

ENVIRONMENT = {
    **os.environ,
    "LC_ALL": "C",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def quote(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def output_of(*command: str | Path, folder: Path | None = None, stdin: str = "") -> str:
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, input=stdin, capture_output=True,
                          text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise BenchError(f"{quote(*command)} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


@contextlib.contextmanager
def stream_of(pipeline: str) -> Iterator[IO[bytes]]:
    """The output of a shell pipeline, all of whose commands must succeed."""
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", pipeline], env=ENVIRONMENT,
                          stdout=subprocess.PIPE, bufsize=1 << 20) as process:
        assert process.stdout is not None
        yield process.stdout
    if process.returncode != 0:
        raise BenchError(f"{pipeline} exited with {process.returncode}")
