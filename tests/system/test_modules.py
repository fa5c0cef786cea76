"""A job loads only the libraries that it uses, and finds the rest of Millrace wherever that is."""

import lzma
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from installed import LIBDIR, Home, needs_plain_build
from launch import BUILD, build_setting

TEXT = b"b a b\n"
COUNTS = "a\t1\nb\t2\n"
TRACE = {"LD_DEBUG": "files"}


def libraries_in(trace):
    return set(re.findall(r"calling init: \S*/lib([\w+]+?)[-.]", trace))


def test_a_plain_job_loads_no_optional_library(millrace):
    Path("in").write_bytes(TEXT)
    loaded = libraries_in(millrace("wordcount", "in", "-o", "out.h5", env=TRACE).stderr)
    unwanted = {"archive", "xml2", "gumbo", "lmdb"}
    if build_setting("HAVE_HDF5_ARCHIVE") or not build_setting("HDF5_C_LIBRARY_curl"):
        unwanted |= {"curl", "crypto", "gnutls"}
    assert "jansson" in loaded and not loaded & unwanted


def test_libarchive_is_loaded_for_the_files_that_need_it(millrace):
    Path("in.xz").write_bytes(lzma.compress(TEXT))
    done = millrace("wordcount", "in.xz", env=TRACE)
    assert done.stdout.decode() == COUNTS and "archive" in libraries_in(done.stderr)


@needs_plain_build
def test_the_keeper_of_a_command_needs_the_c_library_alone():
    [keeper] = BUILD.glob("millrace-*/stream-keeper")
    listing = subprocess.run(["readelf", "-d", keeper], check=True, capture_output=True, text=True)
    assert set(re.findall(r"NEEDED.*\[(.*)\]", listing.stdout)) <= {"libc.so.6"}


def test_hdf5_filter_plugins_are_loaded(millrace):
    bzip2 = 307
    if not h5py.h5z.filter_avail(bzip2):
        pytest.skip("needs HDF5's bzip2 plugin")
    for name, options in {"plain.h5": {}, "packed.h5": {"compression": bzip2}}.items():
        with h5py.File(name, "w") as file:
            file.create_dataset("d", data=np.arange(10000) % 7, **options)
    assert Path("packed.h5").stat().st_size < Path("plain.h5").stat().st_size / 4
    plain, packed = (millrace("histogram", "--dataset", "d", name).stdout
                     for name in ("plain.h5", "packed.h5"))
    assert plain and packed == plain


@needs_plain_build
@pytest.mark.parametrize("file, command", [
    ("archive.so", "wordcount --skip-bad-files in.xz"), ("stream-keeper", "stream --map cat in.xz"),
    ("millrace-kv", "kv get a"), ("millrace-crawl", "crawl --help")])
def test_a_missing_part_is_named(program, file, command):
    Path("in.xz").write_bytes(lzma.compress(TEXT))
    if list(Path(build_setting("CMAKE_INSTALL_PREFIX"), LIBDIR).glob("millrace-*")):
        pytest.skip("an installed Millrace would supply it")
    with Home() as home:
        for path in (home.prefix / LIBDIR).glob(f"millrace-*/{file}"):
            path.unlink()
            done = program(home.prefix / "bin/millrace")(*command.split(), status=1)
            assert f"cannot find {path.parent.name}/{file}" in done.stderr
            return
    pytest.skip(f"built without {file}")


def test_a_copy_of_the_program_finds_the_modules_of_its_build(program):
    Path("in.xz").write_bytes(lzma.compress(TEXT))
    copy = Path(shutil.copy(BUILD / "millrace", "copy")).resolve()
    assert program(copy)("wordcount", "in.xz").stdout.decode() == COUNTS
