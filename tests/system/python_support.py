"""Interpreters that import the Python package from the build folder. conftest.py has the fixtures.

    def test_count(python):
        assert python.run("print(mr.items(range(5)).count())") == "5\\n"
"""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from duck import CACHE
from launch import BUILD, SANITIZED, Program, wait_until

PACKAGE_FOLDER = BUILD / "python"
INTERPRETER = PACKAGE_FOLDER / "sanitized_python" if SANITIZED else Path(sys.executable)
CONDA_INTERPRETER = CACHE / "millrace" / "conda" / "test" / "bin" / "python"


class Python(Program):
    """Called as any Program is: python("script.py", ranks=2), or python.start(...)."""

    def __init__(self, path=INTERPRETER):
        if not (PACKAGE_FOLDER / "millrace" / "_engine.abi3.so").exists():
            pytest.skip("the Python package was not built; it needs Python's headers")
        if not path.exists():
            pytest.skip(f"needs {path}")
        super().__init__(path)

    def start(self, *arguments, env=None, **options):
        variables = {"PYTHONPATH": PACKAGE_FOLDER, "PYTHONDONTWRITEBYTECODE": "1", **(env or {})}
        return super().start(*arguments, env=variables, **options)

    def run(self, source, **options):
        """Runs script.py, which is `import millrace as mr` and this; gives what it printed."""
        Path("script.py").write_text("import millrace as mr\n" + textwrap.dedent(source))
        return self("script.py", **options).stdout.decode()


DRIVER_LOOP = """
import contextlib, json, operator, os, re, signal, sys, time, traceback
from pathlib import Path
import millrace as mr

def raised(call, kind=mr.JobError):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError("nothing was raised")

def once(name):
    "True for only one caller, of all processes."
    with contextlib.suppress(FileExistsError):
        return os.mkdir(name) is None

for request in sys.stdin:
    try:
        os.chdir(json.loads(request)[0])
        exec(compile(json.loads(request)[1], "<case>", "exec"))
        print("<passed>", flush=True)
    except BaseException:
        print(traceback.format_exc() + "<failed>", flush=True)
"""


class Driver:
    """One interpreter that runs the code of many tests, as a notebook would, so that they share
    its ranks. The code has the names of DRIVER_LOOP."""

    def __init__(self, python, **options):
        self.running = python.start("-c", DRIVER_LOOP, stdin=subprocess.PIPE, **options)
        self._seen = 0

    def send(self, source):
        request = json.dumps([os.getcwd(), textwrap.dedent(source)])
        self.running.process.stdin.write(request.encode() + b"\n")
        self.running.process.stdin.flush()

    def finish(self):
        """Gives what the code printed."""
        def search():
            assert self.running.process.poll() is None, self.running.stderr
            return re.search(rb"(?s)(.*?)<(passed|failed)>\n", self.running.stdout[self._seen:])
        found = wait_until(search)
        self._seen += found.end()
        assert found[2] == b"passed", f"{found[1].decode()}\n{self.running.stderr[-3000:]}"
        return found[1].decode()

    def __call__(self, source):
        self.send(source)
        return self.finish()

    def close(self):
        self.running.process.stdin.close()
        self.running.wait()
        wait_until(lambda: not self.running.pids())
