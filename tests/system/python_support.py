"""Interpreters that import the Python package from the build folder. conftest.py has the fixtures.

    def test_count(python):
        assert python.run("print(mr.items(range(5)).count())") == "5\\n"
"""

import sys
import textwrap
from pathlib import Path

import pytest

from duck import CACHE
from launch import BUILD, SANITIZED, Program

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
