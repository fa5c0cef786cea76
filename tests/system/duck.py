"""DuckDB and pyarrow, which scripts/conda-env installs, for answers computed independently."""

import json
import os
import subprocess
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PROGRAMS = CACHE / "millrace" / "conda" / "test" / "bin"


def run(name, *arguments, stdin=""):
    if not (PROGRAMS / name).exists():
        pytest.skip(f"needs {name} from `scripts/conda-env test`, which needs micromamba or conda")
    done = subprocess.run([PROGRAMS / name, *arguments], input=stdin, capture_output=True,
                          text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def query(sql):
    """The rows of the last statement, each a dict. Only that one may give rows."""
    printed = run("duckdb", "-bail", "-cmd", ".mode jsonlines", stdin=sql + ";")
    return [json.loads(line) for line in printed.split("\n") if line.strip("{")]


def pyarrow(script):
    """Runs a script in the Python that has pyarrow, and gives what it printed."""
    return run("python", "-", stdin=script)
