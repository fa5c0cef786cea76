"""Under any launcher, a copy that exits with status 0 has its whole result."""

import os
from pathlib import Path

import pytest

from launch import BUILD
from results import read_rows

MILLRACE = BUILD / "millrace"


@pytest.fixture
def copies(program):
    """Runs shell commands as three ranks, in which $n is the rank. Returns each one's status."""
    for rank in range(3):
        Path(f"{rank}").mkdir()
        Path(f"{rank}/in").write_text(f"word{rank} " * (rank + 1))

    def run(commands):
        script = f"n=$OMPI_COMM_WORLD_RANK; ({commands}) 2>$n/errors; echo $? >$n/status"
        program(Path("/bin/sh"))("-c", script, ranks=3, env={"M": MILLRACE})
        return [int(Path(f"{rank}/status").read_text()) for rank in range(3)]
    return run


@pytest.mark.parametrize("commands", ["$M wordcount $n/in -o $n/out.h5",
                                      "cd $n; $M wordcount in -o out.h5"])
def test_copies_with_their_own_outputs_run_alone(copies, commands):
    assert copies(commands) == [0, 0, 0]
    for rank in range(3):
        assert read_rows(f"{rank}/out.h5") == [(b"word%d" % rank, rank + 1)]


def test_a_separate_job_fails_alone(copies):
    os.remove("1/in")
    assert copies("$M wordcount $n/in -o $n/out.h5") == [0, 2, 0]
    assert "1/in" in Path("1/errors").read_text()


@pytest.mark.parametrize("commands", ["$M wordcount $n/in -o out.h5", "$M grep word$n 0 1 2"])
def test_different_jobs_cannot_share_an_output(copies, commands):
    assert copies(commands) == [2, 2, 2]
    assert all("each its own -o" in Path(f"{rank}/errors").read_text() for rank in range(3))
    assert sorted(os.listdir()) == ["0", "1", "2"]


def test_the_ranks_of_one_job_may_have_their_own_scratch(copies):
    assert copies("$M wordcount */in --scratch scratch$n -o out.h5") == [0, 0, 0]
    assert read_rows("out.h5") == [(b"word0", 1), (b"word1", 2), (b"word2", 3)]


@pytest.mark.parametrize("commands", ["$M wordcount missing -o out.h5", "$M wordcont 0/in",
                                      "$M crawl --nope", "$M gen text --size 1K -o 0/in"])
def test_a_failure_is_every_copys(copies, commands):
    assert copies(commands) == [2, 2, 2]


def test_every_copy_of_gen_ends_with_its_file_in_place(copies, millrace):
    assert copies("$M gen text --size 3M -o all && cp all $n/all &&"
                  "$M gen text --size 1K --seed $n -o $n/own &&"
                  "$M --version >$n/version") == [0, 0, 0]
    assert sorted(os.listdir()) == ["0", "1", "2", "all"]
    millrace("gen", "text", "--size", "3M", "-o", "alone")
    for rank in range(3):
        millrace("gen", "text", "--size", "1K", "--seed", rank, "-o", "own", "--overwrite")
        assert Path(f"{rank}/own").read_bytes() == Path("own").read_bytes()
        assert Path(f"{rank}/all").read_bytes() == Path("alone").read_bytes()
        assert Path(f"{rank}/version").read_text().startswith("millrace ")
    assert sorted(copies("$M gen text --size 1K --seed $n -o contested")) == [0, 2, 2]
