"""Backup tasks. A loser that hangs shows that the job waits for none."""

import itertools

from faults import KINDS, PACED, Job, cases, fault


@cases("kind, phase, rank", list(itertools.product([*KINDS, "sorted"], ["map", "reduce"], [0, 2])),
       [("sum", "map", 2), ("list", "reduce", 0)])
def test_a_late_task_is_repeated_and_its_loser_left_behind(program, kind, phase, rank):
    job = Job(program, kind)
    job.start(ranks=3, faults=[fault(phase, "hang", rank=rank, skip=1), *PACED])
    assert job.succeed() == []
    job.reached("0-0")
    assert job.stats["workers_lost"] == 0
    assert job.stats["backup_attempts"] >= 1 or (kind, phase) == ("sorted", "map")  # in sampling


@cases("kind, phase", list(itertools.product(KINDS, ["map", "reduce"])), [("sum", "map")])
def test_a_loser_that_finishes_counts_for_nothing(program, kind, phase):
    """The first attempt at task 1 goes on once its backup has begun, and then they race."""
    job = Job(program, kind)
    job.start(ranks=3, faults=[fault(phase, "wait", task=1),
                               fault(phase, "sleep", task=1, times=2, seconds=0.01), *PACED])
    job.reached("1-0")
    job.release("0-0")
    assert job.succeed() == []
    assert job.stats["backup_attempts"] >= 1


@cases("kind, phase", list(itertools.product(KINDS, ["map", "reduce"])), [])
def test_an_isolated_loser_is_ended(program, kind, phase):
    job = Job(program, kind).start("--isolate", ranks=3, faults=[fault(phase, "hang", task=1)])
    assert job.succeed() == []
    assert job.stats["backup_attempts"] >= 1


@cases("phase", ["map", "reduce"], [])
def test_backups_can_be_turned_off(program, phase):
    job = Job(program)
    job.start("--no-backup-tasks", ranks=3, faults=[fault(phase, "sleep", task=1, seconds=3)])
    assert job.succeed() == []
    assert job.stats["backup_attempts"] == 0


@cases("kind, ranks", list(itertools.product([*KINDS, "sorted"], [None, 2, 5])),
       [("sum", 2), ("sorted", 5)])
def test_a_healthy_job_runs_each_task_once(program, kind, ranks):
    job = Job(program, kind)
    assert job.start(ranks=ranks, faults=PACED).succeed() == []
    stats = job.stats
    assert stats["map_attempts"] == stats["map_tasks"] > 20
    assert stats["reduce_attempts"] == stats["reduce_tasks"]
    assert stats["backup_attempts"] == stats["failed_attempts"] == stats["workers_lost"] == 0
