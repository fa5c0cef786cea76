"""Importing the package: it is quick, starts no MPI, and shares a process with other libraries."""

import pytest


def test_import_loads_no_large_library(python):
    python.run("""
        import sys
        assert not {"numpy", "pandas", "pyarrow", "xarray"} & set(sys.modules)
        assert "libmpi" not in open("/proc/self/maps").read()
    """)


def test_extension_has_the_version_of_the_program(python, millrace):
    printed = python.run("from millrace import _engine; print(_engine.version)")
    assert printed.strip() in millrace("--version").stdout.decode().split()


@pytest.mark.parametrize("order", ["millrace._engine, pyarrow.parquet, polars, ssl",
                                   "pyarrow.parquet, polars, ssl, millrace._engine"])
def test_one_build_serves_a_later_python(conda_python, order):
    assert conda_python("-c", f"import {order}").stderr == ""
