"""--ranks: launching again after the loss of rank 0, the launcher or a node."""

import contextlib
import itertools
import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from faults import (KINDS, PACED, REDUCERS, Job, cases, dawdle, expected_rows, fault, make_lines,
                    own_lines, write_lines)
from hosts import Hosts, write_script
from launch import Program, slow, wait_until
from results import read_rows


def start(job, *options, ranks=3, **more):
    return job.start("--ranks", ranks, *options, ranks=None, **more)


def relaunches(job, said):
    """Checks that each was announced, and returns the causes."""
    found = [re.fullmatch(r"millrace: (.*); launching again on \d+ ranks?", line) for line in said]
    causes = [match[1] for match in found if match]
    assert job.stats["relaunches"] == len(causes), said
    return causes


@cases("place, rank, action",
       [("setup", 0, "kill"), ("setup", 2, "kill"), ("map", 0, "kill"), ("shuffle", 0, "kill"),
        ("reduce", 0, "kill"), ("commit", 0, "kill"), ("map", 0, "freeze"),
        ("map", 0, "freeze-host"), ("setup", 2, "freeze")],
       [("setup", 2, "kill"), ("reduce", 0, "kill"), ("commit", 0, "kill")])
def test_a_launch_that_dies_changes_nothing(program, place, rank, action):
    job = Job(program)
    start(job, "--worker-timeout", 2 if "freeze" in action else 600,
          faults=[fault(place, action, rank), *PACED])
    said = job.succeed()
    [cause] = relaunches(job, said)
    assert f"rank {rank}" in cause
    assert action != "kill" or len(said) == 1, said


def test_a_result_that_is_in_place_is_not_made_again(program):
    job = start(Job(program), faults=[fault("cleanup", "kill", rank=0)])
    [line] = job.wait()
    assert line.endswith("out was already complete")
    assert read_rows("out") == expected_rows(job.kind, job.lines) and not list(Path().glob(".*"))


def test_a_lost_worker_needs_no_relaunch_and_only_mpi_noise_is_dropped(program):
    job = start(Job(program), faults=[fault("shuffle", "kill", rank=2, skip=1),
                                      fault("map", "babble"), *PACED])
    said = job.succeed()
    assert (job.stats["relaunches"], job.stats["workers_lost"]) == (0, 1)
    assert said[0] == "[job] a Broken pipe of its own" and len(said) == 2, said


def test_rows_from_standard_input_are_printed_once(program):
    """Rank 0 dies when it has written all the rows, as it clears up."""
    job = Job(program, "sum")
    running = job.executable.start("sum", "-", "--ranks", 2, input=Path(job.input).read_bytes(),
                                   env={"FAULTS": fault("cleanup", "kill", rank=0)})
    done = running.wait()
    assert done.stdout == b"".join(b"%s\t%d\n" % row for row in expected_rows("sum", job.lines))
    assert done.stderr.count("launching again") == 1


@pytest.mark.parametrize("action, status, message", [
    ("fail", 1, "told to fail"), ("refuse", 2, "told to refuse"), ("crash", 1, "signal 11")])
def test_the_jobs_own_error_is_final(program, action, status, message):
    job = Job(program)
    job.poison({number: action for number in range(0, 6000, 100)})
    said = start(job, ranks=2).fail(status)
    assert message in said[-1] and "launching again" not in "".join(said)
    assert not list(Path().glob(".*"))


def test_relaunches_are_bounded(program, monkeypatch):
    monkeypatch.setenv("MILLRACE_MAX_RELAUNCHES", "1")
    job = start(Job(program), ranks=2, faults=[fault("setup", "kill", rank=0, times=5)])
    first, last = job.fail()
    assert "launching again" in first and last.endswith("giving up after 2 launches")
    assert not list(Path().glob(".*"))


def test_a_relaunch_resumes_from_the_checkpoint(program):
    job = start(Job(program), "--checkpoint", "saved", ranks=2,
                faults=[fault("reduce", "wait", rank=0, skip=2), *PACED])
    job.reached("0-0")
    wait_until(lambda: list(Path("saved").glob("*.mrdone")))
    job.signal_rank(0)
    assert len(relaunches(job, job.succeed())) == 1
    assert job.stats["reduce_tasks_resumed"] > 0 and not Path("saved").exists()


def saved(pattern):
    return list(Path().glob(f".millrace*/checkpoint/{pattern}"))


@cases("kind, output", list(itertools.product([*KINDS, "sorted"], ["out", "out.h5"])),
       [("sum", "out"), ("sorted", "out.h5")])
def test_a_long_job_resumes_without_being_asked_to_save(program, kind, output):
    job = Job(program, kind, output)
    start(job, "--checkpoint-interval", 0.2, "--no-backup-tasks", ranks=2,
          faults=[fault("reduce", "wait", task=REDUCERS - 1), dawdle("map", 0.05),
                  dawdle("reduce", 0.1)])
    job.reached("0-0")
    segments, parts = len(wait_until(lambda: saved("*.mrsegment"))), len(saved("*.mrdone"))
    job.signal_rank(0)
    said = job.succeed()
    assert len(said) == len(relaunches(job, said)) == 1
    assert job.stats["map_tasks_resumed"] >= segments
    assert job.stats["reduce_tasks_resumed"] >= parts


def test_an_input_that_changes_between_launches_is_read_afresh(program):
    job = Job(program, "sum")
    start(job, "--checkpoint-interval", 0, ranks=2,
          faults=[fault("reduce", "wait", rank=0), *PACED])
    job.reached("0-0")
    wait_until(lambda: saved("*.mrsegment"))
    job.lines = make_lines(seed=2)
    write_lines(job.input, job.lines)
    job.signal_rank(0)
    assert "starts afresh" in job.succeed()[-1] and job.stats["map_tasks_resumed"] == 0


def test_a_script_that_changes_before_saving_begins_is_not_taken_for_the_old_one(program):
    job = Job(program, "sum")
    Path("script.sh").write_text("old")
    start(job, "--script", "script.sh", "--checkpoint-interval", 2, "--no-backup-tasks", ranks=2,
          faults=[fault("map", "wait", rank=0), fault("reduce", "wait", rank=0), *PACED])
    job.reached("0-0")
    Path("script.sh").write_text("newer")
    wait_until(lambda: saved("lease*"))
    job.release("0-0")
    job.reached("1-0")
    job.signal_rank(0)
    job.succeed()
    assert (job.stats["relaunches"], job.stats["map_tasks_resumed"]) == (1, 0)


def test_a_checkpoint_knows_a_piped_dependency_by_its_contents(program):
    job = Job(program, "sum")
    options = ["--script", "/dev/stdin", "--checkpoint", "saved"]
    start(job, *options, ranks=2, input=b"old", faults=[fault("commit", "crash")]).fail()
    [line] = start(job, *options, ranks=2, input=b"new").fail(2)
    assert "the job's file /dev/stdin has changed" in line
    start(job, *options, ranks=2, input=b"old").succeed()
    assert job.stats["reduce_tasks_resumed"] == REDUCERS


def test_a_relaunch_of_stream_does_not_mix_two_versions_of_a_script(millrace):
    write_lines("in", make_lines())
    Path("map.sh").write_text("sleep 0.05; sed s/^/old/")
    job = millrace.start("stream", "in", "--map", "sh map.sh", "--reduce",
                         "touch reducing; until [ -e go ]; do sleep 0.05; done; cat", "--ranks", 2,
                         "--checkpoint-interval", 0, "--split-size", 32768, "-o", "out")
    wait_until(lambda: Path("reducing").exists() and saved("*.mrsegment"))
    Path("map.sh").write_text("sed s/^/new/")
    for pid in job.pids():
        with contextlib.suppress(OSError):  # a command has ended
            if b"\0PMIX_RANK=0\0" in Path(f"/proc/{pid}/environ").read_bytes():
                os.kill(pid, signal.SIGKILL)
                break
    wait_until(lambda: "launching again" in job.stderr)
    Path("go").touch()
    job.wait()
    assert {key[:3] for key, _ in read_rows("out")} == {b"new"}


def test_a_job_that_cannot_save_goes_on(program):
    job = start(Job(program), "--checkpoint-interval", 0, ranks=2,
                faults=[fault("map", "wait", rank=0, skip=1), *PACED])
    job.reached("0-0")
    [plan] = wait_until(lambda: saved("millrace.plan"))
    plan.parent.rename("moved")
    job.release("0-0")
    assert job.succeed() == []


def test_a_short_job_saves_nothing(program):
    job = start(Job(program), "--checkpoint-interval", 1000, ranks=2,
                faults=[fault("commit", "wait")])
    job.reached("0-0")
    assert list(Path().glob(".millrace*/stdout.0.0")) and not saved("*")
    job.release("0-0")
    job.succeed()


def test_a_loop_resumes_from_its_latest_snapshot(millrace):
    """Rank swings between the two ends of the edge, so it takes some 200 rounds."""
    Path("edges").write_text("a b\nb a\nc a\n")
    command = ["pagerank", "edges", "--damping", 0.9, "--quiet"]
    job = millrace.start(*command, "--ranks", 2, "--checkpoint-interval", 0, "-o", "out.h5",
                         "--stats", "stats.json")
    wait_until(lambda: saved("millrace.plan.stage"))
    for pid in job.pids():
        if b"\0PMIX_RANK=0\0" in Path(f"/proc/{pid}/environ").read_bytes():
            os.kill(pid, signal.SIGKILL)
            break
    assert "warning" not in job.wait().stderr
    stats = json.loads(Path("stats.json").read_text())
    assert stats["relaunches"] == 1 and stats["input_files"] == 1 and stats["rows"]["read"] == 0
    millrace(*command, "-o", "alone.h5")
    assert dict(read_rows("out.h5")) == pytest.approx(dict(read_rows("alone.h5")), rel=1e-9)
    assert not list(Path().glob(".*"))


@contextlib.contextmanager
def hosts_with(monkeypatch, *ranks_on_each):
    with Hosts() as hosts:
        hosts.make(len(ranks_on_each))
        for name, value in hosts.front_variables(*ranks_on_each).items():
            monkeypatch.setenv(name, value)
        yield hosts


def test_a_daemon_that_a_failed_start_left_is_ended(program, monkeypatch):
    """Its stand-in only sleeps, as Open MPI's does if mpiexec dies during their handshake."""
    job = Job(program)
    with hosts_with(monkeypatch, 1, 1) as hosts, Program(sys.executable) as python:
        Path("agent").rename("ssh")
        write_script("agent", 'test -e go && exec ./ssh "$@"\n'
                              'echo "$*" >words; mv words daemon\n'
                              'until test -e go; do sleep 0.05; done; exit 255')
        start(job, ranks="all", prefix=hosts.prefix)
        wait_until(Path("daemon").exists)
        words = Path("daemon").read_text()
        ours, another_jobs = (python.start("-c", "import time; time.sleep(600)", each)
                              for each in (words, re.sub(r"millrace-\w+", "millrace-0", words)))
        Path("go").touch()
        assert len(relaunches(job, own_lines(job.succeed()))) == 1
        ours.wait(-signal.SIGKILL, timeout=10)
        assert another_jobs.process.poll() is None


def test_a_job_goes_on_without_a_lost_host(program, monkeypatch):
    """The launcher's agent no longer reaches it, as ssh would not."""
    job = Job(program)
    with hosts_with(monkeypatch, 1, 2, 1) as hosts:
        start(job, ranks="all", prefix=hosts.prefix, faults=[fault("map", "wait", rank=1), *PACED])
        job.reached("0-0")
        hosts.lose(1)
        said = own_lines(job.succeed())
        assert not hosts.pids()
    assert any("does not answer" in line for line in said) and len(relaunches(job, said)) == 1
    assert (job.stats["ranks"], job.stats["nodes"]) == (2, 2)


@slow
def test_a_host_that_falls_silent_during_setup_is_noticed(program, monkeypatch):
    """Its processes stay, so the launcher sees nothing."""
    job = Job(program)
    with hosts_with(monkeypatch, 1, 1) as hosts:
        start(job, "--worker-timeout", 1, ranks="all", prefix=hosts.prefix,
              faults=[fault("setup", "hang", rank=1)])
        job.reached("0-0")
        Path("agent").write_text("#!/bin/sh\nexit 255\n")
        said = own_lines(job.succeed())
    assert "a node was lost before the job began" in relaunches(job, said)[0]


@slow
def test_a_lost_host_that_holds_input_ends_the_job(program, monkeypatch):
    job = Job(program)
    with hosts_with(monkeypatch, 1, 1) as hosts:
        job.input = "disk"
        for host in range(2):
            write_lines(f"disks/{host}/{host}.txt", job.lines[host::2])
        start(job, "--local-input", ranks="all", prefix=hosts.prefix,
              faults=[fault("map", "wait", rank=1)])
        job.reached("0-0")
        hosts.lose(1)
        assert "--local-input needs its files" in job.fail()[-1]
