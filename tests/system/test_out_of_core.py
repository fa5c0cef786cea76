"""Jobs larger than --memory. MILLRACE_SLOW_TESTS=1 adds those that take gigabytes."""

import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from launch import slow
from results import read_rows

MIB = 1 << 20
SMALL = ["--memory", "32M", "--scratch", "scratch", "--stats", "stats"]


@pytest.fixture(autouse=True)
def scratch_is_left_empty(working_folder):
    os.mkdir("scratch")
    yield
    assert os.listdir("scratch") == []
    for name in ("in", "out.txt"):
        Path(name).unlink(missing_ok=True)


def stats():
    return json.loads(Path("stats").read_text())


def write_lines(count, size):
    chance = random.Random(size)
    lines = [(b"%012d" % chance.randrange(10**12)).ljust(size, b".") + b"\n" for _ in range(count)]
    Path("in").write_bytes(b"".join(lines))
    return lines


def assert_sorted(lines):
    same = Path("out.txt").read_bytes() == b"".join(sorted(lines))
    assert same


def weight_of_counting(count, repeats):
    """What the job "many" gives for `repeats` lines that each emit 0, 1, ... below `count`."""
    once, squares = count * (count - 1) // 2, (count - 1) * count * (2 * count - 1) // 6
    total = sum(squares + (turn * count + 1) * once for turn in range(repeats))
    return (total + 2**63) % 2**64 - 2**63


def test_a_partition_larger_than_memory(millrace):
    lines = write_lines(400_000, 99)
    millrace("sort", "in", "-o", "out.txt", "--reducers", 1, *SMALL, ranks=2)
    assert_sorted(lines)
    assert stats()["spilled_bytes"] > 2 * os.path.getsize("in")


def test_records_near_the_limit_are_merged_in_several_passes(millrace):
    lines = write_lines(9, 4 * MIB - 16)
    millrace("sort", "in", "-o", "out.txt", "--reducers", 1, *SMALL)
    assert_sorted(lines)
    assert stats()["spilled_bytes"] > 4 * os.path.getsize("in")  # three times with one pass


def test_a_record_past_the_limit_names_the_memory_that_it_needs(millrace):
    lines = write_lines(2, 5 * MIB)
    said = millrace("sort", "in", "-o", "out.txt", *SMALL, status=2).stderr
    assert sorted(os.listdir()) == ["in", "scratch", "stats"]
    millrace("sort", "in", "-o", "out.txt", "--memory", re.search(r"--memory (\w+)", said)[1])
    assert_sorted(lines)


@pytest.mark.parametrize("count", [400_000, pytest.param(4_000_000, marks=slow)])
def test_one_key_with_very_many_values(program, count):
    Path("in").write_text(f"key {count}\n" * 10)
    program("api_jobs")("many", "in", "-o", "out.h5", "--split-size", 20, *SMALL, ranks=3)
    assert read_rows("out.h5") == [(b"key", weight_of_counting(count, 10))]
    assert stats()["spilled_bytes"] > 100 * count


@slow
def test_over_2_gib_from_one_rank_to_another(program):
    """Rank 1 maps the second split, which emits everything, and rank 0 is the one reducer."""
    key, count = b"k" * 4000, 540_000
    lines = [b"%s %06d\n" % (key, number) for number in (0, count)]
    Path("in").write_bytes(b"".join(lines))
    program("api_jobs")("many", "in", "-o", "out.h5", "--split-size", len(lines[0]), *SMALL,
                        "--reducers", 1, "--memory", "256M", "--no-backup-tasks", ranks=2,
                        timeout=500)
    assert read_rows("out.h5") == [(key, weight_of_counting(count, 1))]
    assert stats()["map_attempts"] == 2 and stats()["shuffled_bytes"] > 2**31


# A tiny tmpfs, in a mount namespace that ends with the command.
ON_SMALL_DISK = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                 'mount -t tmpfs -o size="$0" none scratch && exec "$@"']


@pytest.mark.parametrize("size", ["1M", "16M", "40M"], ids=["map", "shuffle", "sort"])
def test_a_full_scratch_disk_keeps_the_earlier_result(millrace, size):
    if subprocess.run([*ON_SMALL_DISK, size, "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot mount a small disk here")
    Path("in").write_text("earlier\n")
    millrace("sort", "in", "-o", "out.h5")
    write_lines(20_000, 999)
    said = millrace("sort", "in", "-o", "out.h5", "--overwrite", "--reducers", 1, *SMALL,
                    prefix=[*ON_SMALL_DISK, size], status=1).stderr
    assert re.search("scratch file in scratch.*No space left", said)
    assert [key for key, _ in read_rows("out.h5")] == [b"earlier"]
    assert sorted(os.listdir()) == ["in", "out.h5", "scratch", "stats"]


def test_scratch_on_tmpfs_is_warned_of_and_not_the_default(millrace):
    if " /dev/shm tmpfs " not in Path("/proc/mounts").read_text():
        pytest.skip("/dev/shm is no tmpfs")
    write_lines(20_000, 999)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        said = millrace("sort", "in", "-o", "out.txt", *SMALL, "--scratch", folder).stderr
        assert said.count("tmpfs") == 1
        assert os.listdir(folder) == []
        Path("in").write_text("a\n")
        # Printed rows wait in the default scratch folder, and so would touch it.
        os.utime(folder, (0, 0))
        millrace("sort", "in", env={"SLURM_TMPDIR": folder})
        assert os.path.getmtime(folder) == 0
