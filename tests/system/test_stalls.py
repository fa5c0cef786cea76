"""A healthy job outlives a stalled file system, and says what it waits for."""

import contextlib
import gzip
import json
import os
import random
import re
import subprocess
import time
from pathlib import Path

import pytest

from faults import OVER_TCP, PACED, Job, cases, fault, own_lines, write_lines
from launch import BUILD, SANITIZED, slow, wait_until

# Workers give up on rank 0 after twice the time-out and two seconds.
TIME_OUT = ["--worker-timeout", 1.5]
LONGER_THAN_ALL_PATIENCE = 6
SPILLING_SORT = ["sort", "in", "-o", "out.txt", "--memory", "32M", "--reducers", 4, "--scratch",
                 "scratch", "--checkpoint", "saved", "--stats", "stats", "--report", "report.html"]


def write_input():
    chance = random.Random(1)
    lines = [chance.randbytes(500).hex().encode() + b"\n" for _ in range(30_000)]
    Path("in").write_bytes(b"".join(lines))
    return b"".join(sorted(lines))


def assert_whole(expected):
    same = Path("out.txt").read_bytes() == expected
    assert same
    figures = json.loads(Path("stats").read_text())
    assert figures["workers_lost"] == 0 and figures["spilled_bytes"] > 0


MOMENTS = ["pread */scratch/*", "pwrite */scratch/*", "opendir */lost", "futimens */saved/lease*",
           "rename *stats", "unlink *.mrsegment"]


@cases("moment", MOMENTS + ["fsync *.mrpart"], ["fsync *.mrpart"])
def test_a_stalled_file_system_makes_the_job_wait(millrace, moment, tmp_path_factory):
    expected = write_input()
    flag = tmp_path_factory.mktemp("stall") / "stalled"
    shim = ["env", f"LD_PRELOAD={BUILD}/tests/programs/libstall_files.so", f"STALL_AT={moment}",
            f"STALL_FOLDER={os.getcwd()}", f"STALL_FLAG={flag}",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]
    job = millrace.start(*SPILLING_SORT, *TIME_OUT, ranks=3, prefix=shim)
    wait_until(lambda: flag.exists() or job.process.poll() is not None)
    time.sleep(LONGER_THAN_ALL_PATIENCE)
    assert job.process.poll() is None, job.stderr
    flag.rmdir()
    job.wait()
    assert_whole(expected)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer cannot run under strace")
def test_the_heartbeat_thread_touches_no_file(millrace):
    """From its first wait for its threads to its last, in a job that spills, saves and warns."""
    if subprocess.run(["strace", "-o", os.devnull, "true"]).returncode != 0:
        pytest.skip("cannot trace processes here")
    expected = write_input()
    Path("bad.gz").write_bytes(gzip.compress(expected[:100_000])[:-1000])
    tracer = ["sh", "-c", 'exec strace -y -o "trace.$OMPI_COMM_WORLD_RANK" "$@"', "sh"]
    said = millrace(*SPILLING_SORT, "bad.gz", "--skip-bad-files", ranks=3, prefix=tracer).stderr
    assert_whole(expected)
    assert "bad.gz" in said
    for rank in range(3):
        calls = Path(f"trace.{rank}").read_text().splitlines()
        began = next(i for i, call in enumerate(calls) if call.startswith("sched_setattr"))
        ended = max(i for i, call in enumerate(calls) if call.startswith("sched_getattr"))
        waits = [i for i in range(began, ended) if re.match(r"futex.*WAIT.*tv_sec", calls[i])]
        assert len(waits) > 10
        on_files = [call for call in calls[waits[0]:waits[-1]]
                    if re.match(r'write\(2<|\w+\((AT_FDCWD|\d+</|")', call)
                    and not re.search(r'["<]/(dev|proc/sys|sys)/', call)]
        assert on_files == []


@slow
def test_a_blocked_standard_error_makes_the_job_wait(millrace):
    expected = write_input()
    os.mkdir("bad")
    for number in range(1500):
        Path(f"bad/{number:0100}.gz").write_bytes(gzip.compress(expected[:10_000])[:-1000])
    os.mkfifo("errors")
    job = millrace.start(*SPILLING_SORT, "bad", "--skip-bad-files", *TIME_OUT, ranks=3,
                         prefix=["sh", "-c", 'exec "$@" 2>errors', "sh"])
    with open("errors") as errors:
        time.sleep(2 * LONGER_THAN_ALL_PATIENCE)
        assert job.process.poll() is None
        said = errors.read()
    job.wait()
    assert_whole(expected)
    assert len(set(re.findall(r"bad/\d+\.gz", said))) == 1500


def test_a_live_checkpoint_is_refused_whatever_the_clocks_say(millrace):
    """To the second job, the first one's lease always looks a minute old."""
    Path("in").write_text("a\n")
    os.mkdir("saved")
    lease = Path("saved/lease.1")
    lease.write_text('{"format_version": 1, "host": "n9", "machine": "other", "pid": 7}')
    os.utime(lease, (time.time() - 60,) * 2)
    second = millrace.start("sort", "in", "-o", "out.txt", "--checkpoint", "saved")
    while second.process.poll() is None:
        with contextlib.suppress(FileNotFoundError):
            os.utime(lease, (time.time() - 60,) * 2)
        time.sleep(0.05)
    assert "in use by process 7 on n9" in second.wait(2).stderr


@cases("place, task", [("map", r"map task 5 \(in.txt, bytes \d+-\d+\)"),
                       ("reduce", "reduce task 5")],
       [("map", r"map task 5 \(in.txt, bytes \d+-\d+\)")])
def test_a_task_that_keeps_the_job_waiting_is_named(program, place, task):
    job = Job(program)
    job.running = job.executable.start(
        "list", "in.txt", "-o", "out", "--split-size", 16384, "--reducers", 8, "--stats",
        "stats.json", "--no-backup-tasks", ranks=3, env={"FAULTS": fault(place, "wait", task=5)})
    pid = job.reached("0-0")
    [rank] = [rank for rank in range(3) if job.reached(f"rank-{rank}") == pid]
    job.running.wait_for(rf"waiting for {task} on rank {rank} \(\S+\), which has run for 1\d s; ")
    job.release("0-0")
    assert sum("waiting for" in line for line in own_lines(job.succeed())) == 1


@cases("action, network", [("freeze", 0), ("freeze", 1), ("kill", 0), ("kill", 1)],
       [("freeze", 1)])
def test_a_large_message_to_a_dead_rank_holds_up_nobody(program, action, network):
    """Backups finish the sample, so the long boundaries go out before the loss is known."""
    job = Job(program, "sorted")
    job.lines = [b"%d; %s%d" % (number, b"w" * 15_000, number) for number in range(80)]
    write_lines(job.input, job.lines)
    # A fault strikes at a split's second line.
    job.start("--worker-timeout", 3, "--split-size", 32768,
              faults=[fault("map", action, rank=2, skip=1), *PACED],
              launcher_options=OVER_TCP if network else [])
    job.succeed()
    assert job.stats["workers_lost"] == 1
