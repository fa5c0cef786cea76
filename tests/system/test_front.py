"""--ranks: the front process's streams, signals and exit status."""

import gzip
import json
import os
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from launch import BUILD, ROOT, wait_until
from results import read_rows

SAMPLE = ROOT / "data" / "sample"
MILLRACE = shlex.quote(str(BUILD / "millrace"))
COUNTS = b"a\t1\nb\t2\n"


def stats():
    return json.loads(Path("stats.json").read_text())


def names():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.fixture
def bash(program):
    """Runs a command line, with a scratch folder that has to be empty afterwards."""
    Path("tmp").mkdir()

    def run(line, **options):
        running = program(Path("bash")).start("-o", "pipefail", "-c", line, input=options.pop(
            "input", b""), env={"TMPDIR": Path("tmp").resolve()})
        finished = running.wait(**options)
        assert not running.pids() and not list(Path().glob(".*")) + list(Path("tmp").iterdir())
        return finished
    return run


def test_ranks_give_the_rows_of_a_plain_count(millrace):
    """mpirun would take these arguments for its own."""
    Path("-np").symlink_to(SAMPLE)
    said = millrace("wordcount", "--ranks", 3, "-o", ": it's.h5", "--stats", "stats.json",
                    "--exclude", "", "--exclude", ":", "--", "-np").stderr
    words = Counter(word for path in SAMPLE.iterdir() for word in path.read_bytes().split())
    assert read_rows(": it's.h5") == sorted(words.items())
    assert (stats()["ranks"], stats()["relaunches"]) == (3, 0)
    assert said.startswith("millrace: wordcount wrote") and said.count("millrace: ") == 1
    assert sorted(os.listdir()) == ["-np", ": it's.h5", "stats.json"]


def test_all_means_the_cpus_that_may_be_used_and_the_variable_is_a_default(millrace):
    Path("in").write_text("b a b\n")
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    for options, prefix, ranks in [(["--ranks", "all"], one_cpu, 1), ([], [], 2)]:
        assert millrace("wordcount", "in", "--stats", "stats.json", *options, prefix=prefix,
                        env={"MILLRACE_RANKS": 2}).stdout == COUNTS
        assert stats()["ranks"] == ranks


def test_commands_do_not_inherit_what_was_set_for_the_launch(millrace):
    seen = millrace("stream", "--map", "env", "-", input=b"a\n", env={"MILLRACE_RANKS": 2}).stdout
    names = {line.partition(b"=")[0].decode() for line in seen.splitlines()} - set(os.environ)
    assert b"PATH=" in seen
    assert not names & {"MILLRACE_RANKS", "MILLRACE_FRONT", "HWLOC_COMPONENTS",
                        "HWLOC_PLUGINS_PATH", "UCX_MEM_EVENTS"}


def test_one_rank_runs_alone_even_under_a_launcher(millrace):
    Path("in").write_text("b a b\n")
    assert millrace("wordcount", "--ranks", 1, "in", ranks=2).stdout == 2 * COUNTS
    joined = millrace("wordcount", "--ranks", 3, "in", ranks=2)
    assert joined.stdout == COUNTS and joined.stderr.count("--ranks 3 is ignored") == 1


@pytest.mark.parametrize("arguments, variables, status, message", [
    (["--ranks", 2, "absent"], {}, 2, "absent"),
    (["--ranks", 2, "--wrong", SAMPLE], {}, 2, "--wrong"),
    *[(["--ranks", text, SAMPLE], {}, 2, '--ranks needs "all" or a number')
      for text in ["0", "-1", "two", "2k", "", "99999999"]],
    (["--ranks", 2, SAMPLE], {"MILLRACE_LAUNCHER": "absent"}, 2, "MILLRACE_LAUNCHER is absent"),
    (["--ranks", 2, SAMPLE], {"MILLRACE_MAX_RELAUNCHES": "x"}, 2, "MILLRACE_MAX_RELAUNCHES"),
    (["--ranks", 2, SAMPLE], {"MILLRACE_LAUNCHER_OPTIONS": "--hostfile absent"}, 2, "absent"),
])
def test_a_refusal_is_one_line(millrace, arguments, variables, status, message):
    [line] = millrace("wordcount", *arguments, "-o", "out", env=variables,
                      status=status).stderr.splitlines()
    assert line.startswith("millrace: ") and message in line
    assert names() == []


def test_a_launcher_that_starts_nothing_is_given_up(millrace):
    said = millrace("wordcount", "--ranks", 2, SAMPLE, "-o", "out", status=1,
                    env={"MILLRACE_LAUNCHER": "false"}).stderr
    assert said.endswith("false ended with status 1 before the ranks had started; "
                         "giving up after 3 launches\n")
    assert names() == []


def test_only_the_banner_of_an_aborted_launch_is_dropped(millrace):
    rule = "-" * 74 + "\n"
    kept = f"{rule}There are not enough slots available\n{rule}"
    Path("said").write_text(f"{kept}{rule}prterun noticed that process rank 0 exited\n{rule}end\n")
    Path("launcher").write_text("#!/bin/sh\nhead -n 4 said >&2\ntail -n +5 said >&2\n")
    Path("launcher").chmod(0o755)
    said = millrace("wordcount", "--ranks", 2, SAMPLE, status=1,
                    env={"MILLRACE_LAUNCHER": "./launcher", "MILLRACE_MAX_RELAUNCHES": 0}).stderr
    assert said.startswith(f"{kept}end\nmillrace: ")


@pytest.mark.parametrize("ranks", ["", "--ranks 2"])
def test_standard_input_and_pipes_are_inputs(bash, ranks):
    os.mkfifo("fifo")
    done = bash(f"echo x fifo >fifo & {MILLRACE} grep {ranks} x - fifo <(echo x process) "
                "--stats >(cat >stats.json)", input=gzip.compress(b"no\nx typed\n"))
    assert done.stdout.splitlines() == [b"-:2\tx typed", b"/dev/fd/63:1\tx process",
                                        b"fifo:1\tx fifo"]
    assert json.loads(wait_until(Path("stats.json").read_text))["input_files"] == 3


def test_any_format_comes_through_a_pipe(bash):
    Path("t.csv").write_text("k,v\na,1\nb,2\na,3\n")
    bash(f"{MILLRACE} select t.csv -o t.h5; {MILLRACE} select t.csv -o t.jsonl")
    for name in ["t.csv", "t.h5", "t.jsonl"]:
        done = bash(f"cat {name} | {MILLRACE} aggregate --by k --agg 'sum(v)' -")
        assert done.stdout == b"k,sum_v\na,4\nb,2\n", name
    done = bash(f"cat t.csv | {MILLRACE} join --on k --how anti - <(printf 'k,w\\na,0\\n')")
    assert done.stdout == b"k,v\nb,2\n"


def test_a_stream_that_cannot_be_read_is_refused(millrace, bash):
    assert "--ranks" in millrace("wordcount", "-", ranks=2, input=b"a\n", status=2).stderr
    assert "cannot read -" in bash(f"{MILLRACE} wordcount - <&-", status=2).stderr
    assert "only once" in bash(f"{MILLRACE} wordcount - /dev/stdin", status=2).stderr


def test_printing_to_a_full_disk_fails_and_to_head_ends_quietly(bash):
    Path("in").write_text("".join(f"{number}\n" for number in range(100000)))
    full = bash(f"{MILLRACE} sort --ranks 2 in >/dev/full", status=1)
    assert full.stderr == "millrace: cannot write standard output: No space left on device\n"
    head = bash(f"{MILLRACE} sort --ranks 2 in | head -1")
    assert (head.stdout, head.stderr) == (b"0\n", "")


@pytest.fixture
def waiting(program):
    """A job that stays in its map phase."""
    Path("in").write_text("count a\nwait never\n")

    def start(*options):
        running = program("obey").start("--ranks", 2, "in", "-o", "out", "--split-size=8", *options)
        wait_until(lambda: list(Path().glob(".out.*/lost")))
        return running
    return start


@pytest.mark.parametrize("number, options, status", [
    (signal.SIGINT, [], 1), (signal.SIGTERM, ["--checkpoint", "saved"], 75)])
def test_a_signal_stops_the_job_and_nothing_stays(waiting, number, options, status):
    job = waiting(*options)
    os.killpg(job.pid, number)
    [line] = job.wait(status).stderr.splitlines()
    assert f"stopped by signal {number}" in line
    assert not job.pids() and set(os.listdir()) <= {"in", *options}


def test_ctrl_c_ends_the_wait_for_standard_input(millrace):
    job = millrace.start("wordcount", "--ranks", 2, "-", "-o", "out", stdin=subprocess.PIPE)
    with job.process.stdin:
        wait_until(lambda: list(Path().glob(".*/stream-0")))
        job.send_signal(signal.SIGINT)
        assert "signal 2" in job.wait(1).stderr
    assert names() == []


def test_if_the_front_process_is_killed_the_ranks_end_and_nothing_stays(waiting):
    job = waiting()
    job.send_signal(signal.SIGKILL)
    wait_until(lambda: not job.pids())
    assert names() == ["in"]
