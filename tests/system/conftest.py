"""Fixtures of the system tests. Each test runs in a new, empty working folder.

    def test_counts(millrace, books):
        millrace("wordcount", books, "-o", "counts.h5", ranks=3)
        assert (b"the", 5) in read_rows("counts.h5")  # from results import read_rows

launch.py runs programs, and results.py reads what they wrote. MILLRACE_BUILD names the build
folder, where that is not build/.
"""

import contextlib
import os
from pathlib import Path

import pytest

from launch import PROGRAMS, ROOT, SANITIZED, Program
from python_support import CONDA_INTERPRETER, Driver, Python

ALL_SKIPPED = 77  # SKIP_RETURN_CODE in CMakeLists.txt


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program():
    """program("NAME") is tests/programs/NAME.c; program(Path(...)) is any other executable.

    Whatever they leave running ends with the test.
    """
    with contextlib.ExitStack() as cleanup:
        def find(name):
            path = name if isinstance(name, Path) else PROGRAMS / "tests" / "programs" / name
            return cleanup.enter_context(Program(path))
        yield find


@pytest.fixture
def millrace(program):
    return program(PROGRAMS / "millrace")


@pytest.fixture
def python():
    """The tests' own Python, with the package: it has NumPy, pandas, h5py, netCDF4 and xarray."""
    with Python() as interpreter:
        yield interpreter


@pytest.fixture(scope="module")
def shared_driver():
    with Python() as interpreter:
        driver = Driver(interpreter)
        yield driver
        driver.close()


@pytest.fixture
def driver(shared_driver):
    """driver("CODE") runs it in an interpreter that has two ranks, and gives what it printed."""
    shared_driver("mr.start(ranks=2)")
    return shared_driver


@pytest.fixture
def conda_python():
    """A later Python from conda-forge, with the package, NumPy, pandas, pyarrow and Polars."""
    if SANITIZED:
        pytest.skip("conda's Python lacks the sanitizers' runtime")
    with Python(CONDA_INTERPRETER) as interpreter:
        yield interpreter


@pytest.fixture(scope="session")
def books():
    """A folder of real books in .txt files, which the repository does not hold."""
    folder = Path(os.environ.get("MILLRACE_BOOKS", ROOT.parent / "shared" / "books"))
    if not folder.is_dir():
        pytest.skip(f"no books in {folder}; MILLRACE_BOOKS names another folder")
    return folder.resolve()


def pytest_addoption(parser):
    parser.addoption("--note-skips", metavar="FILE", help="append the skipped cases to FILE")


def pytest_sessionfinish(session, exitstatus):
    notes = session.config.getoption("--note-skips")
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if not notes or "skipped" not in outcomes:
        return
    with open(notes, "a", encoding="utf-8") as file:
        for report in outcomes["skipped"]:
            file.write(f"{report.nodeid}: {report.longrepr[2]}\n")
    no_failure = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if no_failure and "passed" not in outcomes:
        session.exitstatus = ALL_SKIPPED
