"""Bad usage gets one message and status 2, and leaves nothing behind."""

import json
import os
import re
from pathlib import Path

import pytest

from results import read_rows

COUNT = ["wordcount", "in", "-o", "out"]


@pytest.fixture(autouse=True)
def text(working_folder):
    Path("in").write_text("b a b\n")


def assert_refused(ended, cause, left=("in",)):
    said = [line for line in ended.stderr.splitlines() if line.startswith("millrace")]
    assert len(said) == 1 and cause in said[0], ended.stderr
    assert ended.stdout == b""
    assert sorted(os.listdir()) == sorted(left)


@pytest.mark.parametrize("arguments, cause", [
    (["wordcont", "in"], "wordcont"),
    (["wordcount", "-o", "out"], "at least one input"),
    (["grep"], "pattern is missing"),
    ([*COUNT, "missing"], "missing"),
    ([*COUNT, "--nope"], "--nope"),
    ([*COUNT, "--reducers"], "--reducers"),
    ([*COUNT, "--quiet=yes"], "--quiet"),
    ([*COUNT, "--reducers", "0"], "--reducers"),
    ([*COUNT, "--reducers", "1T"], "--reducers"),
    ([*COUNT, "--split-size", "big"], "--split-size"),
    ([*COUNT, "--memory", "31M"], "at least 32M"),
    ([*COUNT, "--worker-timeout", "nan"], "--worker-timeout"),
    ([*COUNT, "--format", "xml"], "--format"),
    ([*COUNT, "--words", "some"], "--words"),
    ([*COUNT, "--encoding", "runes"], "runes"),
    ([*COUNT, "--delimiter", ""], "--delimiter"),
    ([*COUNT, "--scratch", "in/below"], "--scratch"),
    ([*COUNT, "--stats", "nowhere/stats"], "--stats"),
    ([*COUNT, "--files-from", "nowhere"], "nowhere"),
    (["wordcount", "in", "-o", "in/out.h5"], "in/"),
    (["wordcount", "in", "-o", ""], "-o needs"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_bad_usage(millrace, arguments, cause):
    assert_refused(millrace(*arguments, status=2), cause)


@pytest.mark.parametrize("word", ["--nope", "missing"])
def test_many_ranks_refuse_once(millrace, word):
    ended = millrace(*COUNT, word, ranks=3, status=2)
    assert_refused(ended, word)
    assert "MPI_ABORT" not in ended.stderr


@pytest.mark.parametrize("output", ["out", "out.h5"])
def test_an_existing_output_is_kept_unless_overwritten(millrace, output):
    millrace("wordcount", "in", "-o", output)
    Path("in").write_text("c\n")
    assert_refused(millrace("wordcount", "in", "-o", output, status=2), "--overwrite",
                   left=["in", output])
    assert read_rows(output) == [(b"a", 1), (b"b", 2)]
    millrace("wordcount", "in", "-o", output, "--overwrite")
    assert read_rows(output) == [(b"c", 1)]


@pytest.mark.parametrize("size, rank", [("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
                                        ("PMI_SIZE", "PMI_RANK")])
def test_unconnected_copies_are_refused_with_the_cure(millrace, size, rank):
    for number in (0, 1):
        assert_refused(millrace(*COUNT, env={size: 4, rank: number}, status=2), "--mpi=pmix")


def test_help_and_version_are_printed_once(millrace):
    assert b"wordcount" in millrace("--help").stdout
    shown = millrace("wordcount", "--help", ranks=2).stdout
    assert [shown.count(part) for part in (b"Usage:", b"Examples:", b"--memory SIZE")] == [1, 1, 1]
    for arguments in (["--version"], ["sort", "--version"]):
        assert re.fullmatch(rb"millrace \d+\.\d+\.\d+\n", millrace(*arguments).stdout)


def test_stats(millrace):
    assert millrace(*COUNT, "--stats", "stats", "--quiet").stderr == ""
    wanted = {"map_tasks": 1, "map_attempts": 1, "backup_attempts": 0, "map_tasks_resumed": 0,
              "workers_lost": 0, "spilled_bytes": 0, "output_rows": 2, "counters": {"words": 3}}
    stats = json.loads(Path("stats").read_text())
    assert {name: stats[name] for name in wanted} == wanted
    assert stats["shuffled_bytes"] > 0


def test_a_closed_stream_is_not_mistaken_for_a_file(millrace):
    ended = millrace("sort", "in", status=1, preexec_fn=lambda: os.close(1))
    assert "cannot write standard output" in ended.stderr
    millrace(*COUNT, preexec_fn=lambda: os.closerange(0, 3))
    assert read_rows("out") == [(b"a", 1), (b"b", 2)]
