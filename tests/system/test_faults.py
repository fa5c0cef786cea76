"""Ranks that are killed or frozen, under a plain mpirun."""

import itertools
import re
import signal
from pathlib import Path

from faults import KINDS, OVER_TCP, PACED, REDUCERS, Job, cases, dawdle, fault, own_lines
from launch import connections, slow, wait_until

SIGNALS = {"kill": signal.SIGKILL, "freeze": signal.SIGSTOP}
CAUSES = {"kill": "was killed by signal 9", "freeze": "was silent for 2 s"}


def timeout_for(*actions):
    """A kill must be noticed without the time-out, so there it is longer than the test waits."""
    return "--worker-timeout", 2 if "freeze" in actions else 600


def lost_ranks(job, said):
    """Checks that Millrace said nothing but one line a loss. Open MPI may complain too."""
    said = own_lines(said)
    found = [re.fullmatch(r"millrace: lost rank (\d+)( on \S+)?: it .*", line) for line in said]
    assert all(found), "\n".join(said)
    assert job.stats["workers_lost"] == len(said)
    return sorted(int(match[1]) for match in found)


PLACES = {
    "map": dict(place="map", skip=1),
    "sizes": dict(place="shuffle"),
    "round": dict(place="shuffle", skip=1),
    "later-wave": dict(place="shuffle", skip=3),
    "reduce": dict(place="reduce"),
    "part-sync": dict(place="sync"),
}


@cases("kind, place, action", list(itertools.product([*KINDS, "sorted"], PLACES, SIGNALS)),
       [("sum", "map", "kill"), ("list", "round", "kill"), ("sum", "round", "freeze"),
        ("list", "reduce", "kill")])
def test_a_lost_rank_changes_nothing(program, kind, place, action):
    job = Job(program, kind)
    skip_sampling = dict(skip=8) if (kind, place) == ("sorted", "map") else {}
    rule = fault(action=action, rank=2, **{**PLACES[place], **skip_sampling})
    said = job.start(*timeout_for(action), "--no-backup-tasks", faults=[rule, *PACED]).succeed()
    assert lost_ranks(job, said) == [2]
    assert CAUSES[action] in said[0]


@cases("action", list(SIGNALS), ["kill"])
def test_loss_while_sampling(program, action):
    job = Job(program, "sorted")
    job.start(*timeout_for(action), faults=[fault("map", action, rank=1), *PACED])
    assert lost_ranks(job, job.succeed()) == [1]


@cases("output, place, action",
       list(itertools.product(["out", "out.h5"], ["commit", "cleanup"], SIGNALS)),
       [("out.h5", "commit", "kill"), ("out", "cleanup", "kill")])
def test_loss_during_and_after_the_commit(program, output, place, action):
    job = Job(program, output=output)
    job.start(*timeout_for(action), faults=[fault(place, "wait", rank=0)])
    job.reached("0-0")
    job.signal_rank(3, SIGNALS[action])
    job.release("0-0")
    assert lost_ranks(job, job.succeed()) in ([[3]] if place == "commit" else [[], [3]])
    assert job.stats["map_attempts"] - job.stats["backup_attempts"] == job.stats["map_tasks"]


@cases("rank, action", list(itertools.product([0, 2], SIGNALS)), [(2, "kill")])
def test_loss_while_leaving_mpi(program, rank, action):
    job = Job(program)
    job.start(*timeout_for(action), faults=[fault("finalize", action, rank=rank)])
    assert job.succeed() == []
    job.reached("0-0")


def test_committed_partitions_do_not_run_again(program):
    job = Job(program, "sum")
    job.start("--no-backup-tasks", ranks=2,
              faults=[fault("reduce", "wait", rank=1, skip=2), dawdle("reduce", 0.1)])
    job.reached("0-0")
    job.signal_rank(1)
    assert lost_ranks(job, job.succeed()) == [1]
    assert job.stats["reduce_attempts"] <= REDUCERS + 3  # two buffered, one in transit or syncing
    assert job.stats["map_attempts"] > job.stats["map_tasks"]


@cases("kind, first, second", list(itertools.product(KINDS, SIGNALS, SIGNALS)),
       [("list", "kill", "kill")])
def test_loss_during_recovery(program, kind, first, second):
    job = Job(program, kind)
    job.start(*timeout_for(first, second), ranks=5,
              faults=[fault("shuffle", first, rank=1, skip=1),
                      fault("recovery", second, rank=3, skip=4), *PACED])
    assert lost_ranks(job, job.succeed()) == [1, 3]


@cases("kind, action, places",
       list(itertools.product(KINDS, SIGNALS, ["map map map", "shuffle shuffle shuffle",
                                               "map recovery reduce"])),
       [("sum", "kill", "map recovery reduce")])
def test_loss_of_all_but_rank_0(program, kind, action, places):
    job = Job(program, kind)
    rules = [fault(place, action, rank) for rank, place in enumerate(places.split(), 1)]
    job.start(*timeout_for(action), "--no-backup-tasks", faults=[*rules, *PACED])
    said = job.succeed()
    # A task that ran on a lost rank is isolated next time, and then it is a child that is hit.
    assert {1, 2} <= set(lost_ranks(job, said)) <= {1, 2, 3}


@cases("kind, place", list(itertools.product(KINDS, PLACES)), [("list", "round")])
def test_a_rank_that_wakes_again_changes_nothing(program, kind, place):
    job = Job(program, kind)
    job.start(*timeout_for("freeze"), "--no-backup-tasks",
              faults=[fault(action="freeze-host", rank=2, **PLACES[place]), dawdle("reduce", 0.2),
                      dawdle("map", 0.02)])
    job.running.wait_for("lost rank 2")
    job.signal_host(2, signal.SIGCONT)
    assert lost_ranks(job, job.succeed()) == [2]


@cases("action", list(SIGNALS), ["kill"])
def test_a_loss_breaks_no_connection_while_the_job_runs(program, action):
    """Open MPI 4.1 can abort or spin when it sends on a broken one."""
    job = Job(program)
    job.start(*timeout_for(action), "--no-backup-tasks", ranks=3, launcher_options=OVER_TCP,
              faults=[fault("reduce", "wait", rank=0), *PACED])
    master = job.reached("0-0")
    before = connections(master)
    assert len(before) >= 2
    for rank in (2, 1):
        job.signal_rank(rank, SIGNALS[action])
        job.running.wait_for(f"lost rank {rank}")
        wait_until(lambda: list(Path().glob(f".out.*/lost/{rank}.departed")))
    assert connections(master) == before
    job.release("0-0")
    assert lost_ranks(job, job.succeed()) == [1, 2]


@slow
def test_rank_0_stuck_in_mpi_with_no_worker_left_ends_the_job(program):
    job = Job(program)
    job.start("--worker-timeout", 1, ranks=2, faults=[fault("shuffle", "hang", rank=0), *PACED])
    job.reached("0-0")
    job.signal_rank(1)
    assert job.fail() == ["millrace: rank 0 was silent for 12 s"]


@cases("rank", [0, 2], [2])
def test_a_rank_that_freezes_with_its_supervisor_is_cleared_away(program, rank):
    job = Job(program)
    job.start(*timeout_for("freeze"), faults=[fault("map", "freeze-host", rank=rank), *PACED])
    if rank == 0:
        assert "rank 0 has fallen silent" in job.fail()[0]
    else:  # Open MPI 5 announces the abort that this takes
        assert lost_ranks(job, job.succeed()) == [2]


@slow
def test_supervisors_that_cannot_reach_the_launcher_stay(program):
    job = Job(program)
    job.start(faults=[fault("shuffle", "kill", rank=2)], prefix=["env", "WITHOUT_PMIX=1"])
    assert lost_ranks(job, job.succeed()) == [2]


def test_a_long_task_is_no_loss(program):
    job = Job(program)
    job.start("--worker-timeout", 2, "--no-backup-tasks", ranks=2,
              faults=[fault("map", "sleep", rank=1, seconds=3), *PACED])
    assert job.succeed() == []
    job.reached("0-0")
    assert job.stats["map_attempts"] == job.stats["map_tasks"]


@slow
def test_suspending_the_whole_job_loses_no_rank(program):
    job = Job(program)
    job.start("--worker-timeout", 1, faults=[fault("map", "wait"), *PACED])
    job.reached("0-0")
    job.suspend(5)
    job.release("0-0")
    assert lost_ranks(job, job.succeed()) == []


@cases("action", list(SIGNALS), ["kill"])
def test_loss_of_rank_0_ends_the_job(program, action):
    job = Job(program)
    job.start(*timeout_for(action), faults=[fault("reduce", action, rank=0), *PACED])
    [line] = job.fail()
    assert "rank 0" in line
    assert not list(Path().glob(".*"))


@cases("action", list(SIGNALS), ["kill"])
def test_loss_before_the_job_begins_ends_it(program, action):
    job = Job(program)
    said = job.start(*timeout_for(action), faults=[fault("setup", action, rank=2)]).fail()
    assert any("before the job began" in line for line in said), said


@slow
def test_many_ranks_with_a_master_that_only_leads(program):
    job = Job(program)
    job.start(ranks=16, faults=[fault("map", "kill", rank=5), fault("recovery", "kill", rank=9),
                                dawdle("map", 0.2)])
    assert lost_ranks(job, job.succeed()) == [5, 9]
