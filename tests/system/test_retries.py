"""Tasks that fail, crash or hang, and records that make them."""

import itertools
import re
from pathlib import Path

from faults import ANY, KINDS, PACED, SPLIT_SIZE, Job, cases, fault
from launch import slow

PHASES = ["map", "reduce"]
SPLIT_5 = f"map task 5 (in.txt, bytes {5 * SPLIT_SIZE}-{6 * SPLIT_SIZE})"
TASK_5 = {"map": SPLIT_5, "reduce": "reduce task 5"}


@cases("kind, phase, ranks", list(itertools.product([*KINDS, "sorted"], PHASES, [None, 3])),
       [("sum", "map", None), ("list", "map", 3), ("list", "reduce", None)])
def test_failed_attempts_leave_no_trace(program, kind, phase, ranks):
    job = Job(program, kind)
    job.start("--no-backup-tasks", ranks=ranks, faults=[fault(phase, "fail", task=5, times=3)])
    assert job.succeed() == []
    assert job.stats["failed_attempts"] == 3 - ((kind, phase) == ("sorted", "map"))  # in sampling


@cases("kind, phase, ranks", list(itertools.product(KINDS, PHASES, [None, 3])),
       [("sum", "map", None), ("list", "reduce", None)])
def test_a_task_that_always_fails_is_named(program, kind, phase, ranks):
    job = Job(program, kind)
    said = job.start(ranks=ranks, faults=[fault(phase, "fail", task=5, times=100)]).fail()
    assert said == [f"millrace: {TASK_5[phase]} failed 4 times: told to fail"]
    assert len(list(Path("marks").glob("0-*"))) == 4


@cases("phase", PHASES, PHASES)
def test_a_refusal_is_not_retried(program, phase):
    job = Job(program).start(ranks=None, faults=[fault(phase, "refuse", task=5, times=100)])
    assert job.fail(2) == ["millrace: told to refuse"]
    assert len(list(Path("marks").glob("0-*"))) == 1


@cases("kind, phase, action", list(itertools.product(KINDS, PHASES, ["crash", "exit"])),
       [("sum", "map", "crash"), ("list", "reduce", "crash")])
def test_a_task_that_crashed_a_rank_is_retried_isolated(program, kind, phase, action):
    """Task 2 first goes to a worker, and crashes wherever it runs."""
    job = Job(program, kind)
    job.start("--no-backup-tasks", faults=[fault(phase, action, task=2, times=ANY), *PACED])
    lost, ending = job.fail()
    cause = "crashed with signal 11" if action == "crash" else "exited with status 0"
    assert re.search(rf"lost rank [1-3].*{cause}.* in {phase} task 2\b", lost)
    assert re.search(rf"{phase} task 2 .*failed 4 times: it {cause}", ending)
    assert job.stats["workers_lost"] == 1


@cases("phase, ranks", list(itertools.product(PHASES, [None, 1])), [("map", None), ("reduce", 1)])
def test_a_crash_on_rank_0_names_its_task(program, phase, ranks):
    [line] = Job(program).start(ranks=ranks, faults=[fault(phase, "crash", task=5)]).fail()
    assert "rank 0 crashed with signal 11" in line
    assert TASK_5[phase] in line and "--isolate" in line
    assert not list(Path().glob(".*"))


@cases("kind, ranks", list(itertools.product([*KINDS, "sorted"], [None, 3])),
       [("sum", None), ("sorted", 3)])
def test_isolated_attempts_crash_without_harm(program, kind, ranks):
    job = Job(program, kind)
    job.start("--isolate", "--no-backup-tasks", ranks=ranks,  # or a backup may take the faults
              faults=[fault("map", "crash", task=5, times=3), fault("map", "exit", task=7, times=2),
                      fault("reduce", "kill", task=5, times=2)])
    assert job.succeed() == []
    assert job.stats["failed_attempts"] >= 5


def test_what_an_isolated_attempt_started_ends_with_it(program):
    job = Job(program)
    job.start("--isolate", "--no-backup-tasks", ranks=None,
              faults=[fault("map", "spawn", task=5, times=2), fault("map", "crash", task=5)])
    assert job.succeed() == []
    assert job.stats["failed_attempts"] == 1


@cases("kind, ranks", list(itertools.product(KINDS, [None, 3])), [("sum", None)])
def test_task_timeout_ends_attempts_that_hang(program, kind, ranks):
    job = Job(program, kind)
    job.start("--task-timeout", 1, "--no-backup-tasks", ranks=ranks,
              faults=[fault(phase, "hang", task=5) for phase in PHASES])
    assert job.succeed() == []
    assert job.stats["failed_attempts"] >= 2


@slow
def test_a_task_that_always_hangs_is_named(program):
    job = Job(program)
    job.start("--task-timeout", 0.5, ranks=2, faults=[fault("map", "hang", task=5, times=ANY)])
    assert job.fail() == [
        f"millrace: {SPLIT_5} failed 4 times: it ran for longer than --task-timeout 0.5"]


POISON = {0: "crash", 1: "fail", 2500: "exit", 2510: "fail", 5999: "crash"}


@cases("kind, ranks", list(itertools.product([*KINDS, "sorted"], [None, 3])),
       [("sum", None), ("sorted", 3)])
def test_bad_records_are_skipped_and_listed(program, kind, ranks):
    job = Job(program, kind)
    offsets, good = job.poison(POISON)
    said = job.start("--skip-bad-records", len(POISON), ranks=ranks).succeed(good)
    assert sorted(said) == sorted(
        f"millrace: skipped a bad record: in.txt, offset {offset}" for offset in offsets)
    assert len(job.stats["skipped_records"]) == len(POISON)


@cases("poison", [(0, 1, 2), (0, 2500, 5999)], [(0, 1, 2), (0, 2500, 5999)])
def test_too_many_bad_records_fail_the_job(program, poison):
    job = Job(program)
    job.poison(dict.fromkeys(poison, "crash"))
    said = job.start("--skip-bad-records", 2, ranks=None).fail()
    assert "more bad records than --skip-bad-records 2" in said[-1]


def test_a_passing_failure_skips_no_record(program):
    job = Job(program)
    job.start("--skip-bad-records", 5, ranks=None, faults=[fault("map", "crash", task=5)])
    assert job.succeed() == []


@slow
def test_a_record_that_hangs_is_skipped(program):
    job = Job(program)
    [offset], good = job.poison({3000: "hang"})
    [line] = job.start("--skip-bad-records", 1, "--task-timeout", 1, ranks=2).succeed(good)
    assert line.endswith(f"in.txt, offset {offset}")


@slow
def test_a_skipped_record_counts_once_though_its_rank_is_lost(program):
    job = Job(program)
    _, good = job.poison(dict.fromkeys(range(100, 6000, 500), "fail"))
    job.start("--skip-bad-records", 12, faults=[fault("shuffle", "kill", rank=2), *PACED])
    assert len(job.succeed(good)) == 12 + 1
