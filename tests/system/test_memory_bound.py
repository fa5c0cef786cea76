"""No rank takes more than --memory and 48 MiB, whatever the keys and the number of reducers."""

import json
import random
import re
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from faults import OVER_TCP, cases
from launch import SANITIZED, slow
from results import read_rows

BOUND_KIB = (32 + 48) * 1024
MEASURED = [sys.executable, "-c", """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], close_fds=False).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open("peaks", "a"), flush=True)
sys.exit(status)"""]


def write_lines(count, shared, own):
    chance = random.Random(1)
    prefix = chance.randbytes(shared // 2).hex().encode()
    lines = [prefix + chance.randbytes(own // 2).hex().encode() for _ in range(count)]
    Path("in").write_bytes(b"\n".join(lines) + b"\n")
    return sorted(lines)


def sort_within_bound(millrace, lines, *options, ranks, **more):
    millrace("sort", "in", "-o", "out.h5", "--memory", "32M", "--stats", "stats", *options,
             ranks=ranks, prefix=MEASURED, timeout=300, **more)
    same = [key for key, _ in read_rows("out.h5")] == lines
    assert same
    assert json.loads(Path("stats").read_text())["workers_lost"] == 0
    peaks = [int(peak) for peak in Path("peaks").read_text().split()]
    assert len(peaks) == ranks and (SANITIZED or max(peaks) <= BOUND_KIB)


@cases("shared, network", [(shared, network) for shared in (0, 99_980) for network in (0, 1)],
       [(0, 0), (99_980, 1)])
def test_long_lines_among_many_reducers(millrace, shared, network):
    lines = write_lines(400, shared, 100_000 - shared)
    sort_within_bound(millrace, lines, "--reducers", 300, ranks=3,
                      launcher_options=OVER_TCP if network else [])


@slow
@pytest.mark.parametrize("shared", [0, 99_980])
def test_a_gigabyte_of_long_lines(millrace, shared):
    sort_within_bound(millrace, write_lines(10_000, shared, 100_000 - shared), ranks=8)


@slow
def test_ten_thousand_reducers_into_one_file(millrace):
    sort_within_bound(millrace, write_lines(1_000_000, 0, 100), "--reducers", 10_000, ranks=2)


def test_long_shared_prefixes_still_spread_over_the_reducers(millrace):
    write_lines(2000, 5000, 20)
    millrace("sort", "in", "-o", "out", "--memory", "32M", "--reducers", 8)
    sizes = [part.stat().st_size for part in Path("out").glob("part-*")]
    assert len(sizes) == 8 and max(sizes) < 2 * min(sizes)


def test_more_reducers_than_memory_can_track_are_refused_at_once(millrace):
    write_lines(10, 0, 10)
    said = millrace("sort", "in", "-o", "out.h5", "--memory", "32M", "--reducers", 1_000_000,
                    status=2).stderr
    assert re.search(r"1000000 reducers takes .* give --memory \d+M or more", said)
    assert not Path("out.h5").exists()


@pytest.mark.parametrize("name", ["many.zip", pytest.param("many.tar", marks=slow)])
def test_an_archive_of_too_many_members_is_refused(millrace, name):
    if name == "many.zip":
        with zipfile.ZipFile(name, "w") as archive:
            for number in range(20_000):
                archive.writestr(f"{number:0100}", "x")
    else:
        with tarfile.open(name, "w") as archive:
            for number in range(300_000):
                archive.addfile(tarfile.TarInfo(str(number)))
    for options in [], ["--skip-bad-files"]:
        refused = millrace("wordcount", name, "--memory=32M", *options, status=2)
        assert "give more --memory" in refused.stderr and "damaged" not in refused.stderr
    counted = millrace("wordcount", name, "--memory=256M").stdout
    assert counted == (b"x\t20000\n" if name == "many.zip" else b"")


def test_a_list_of_too_many_files_is_refused_as_it_grows(millrace):
    name = "n" * 250
    Path(name).write_text("x")
    Path("list").write_text(f"{name}\n" * 80_000)
    refused = millrace("wordcount", "--files-from=list", "--memory=32M", status=2)
    assert int(re.search(r"now of (\d+), does not fit", refused.stderr)[1]) < 80_000
