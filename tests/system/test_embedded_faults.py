"""Faults in a program that starts MPI itself, and so has no supervisor."""

from pathlib import Path

from faults import PACED, Job, cases, fault, own_lines
from launch import wait_until

EMBEDDED = dict(prefix=["env", "EMBEDDED=1"], ranks=3)


@cases("action, options", [("fail", ()), ("crash", ("--task-timeout", 60)),
                           ("hang", ("--task-timeout", 1))], [("fail", ())])
def test_a_bad_attempt_is_retried(program, action, options):
    job = Job(program).start(*options, faults=[fault("map", action, task=3)], **EMBEDDED)
    job.succeed()
    assert job.stats["failed_attempts"] == 1
    assert not Path("marks/damaged").exists()


def test_a_backup_wins_and_the_call_waits_for_the_loser(program):
    job = Job(program).start(faults=[fault("map", "wait", rank=1), *PACED], **EMBEDDED)
    job.reached("0-0")
    wait_until(Path("stats.json").exists)
    job.check_result()
    assert job.stats["backup_attempts"] > 0 and job.running.process.poll() is None
    job.release("0-0")
    job.succeed()


@cases("place", ["map", "shuffle", "reduce"], ["shuffle"])
def test_a_frozen_rank_is_survived_and_the_host_is_told(program, place):
    job = Job(program)
    job.start("--worker-timeout", 2, faults=[fault(place, "freeze", rank=2), *PACED], **EMBEDDED)
    [line] = own_lines(job.succeed())
    assert "lost rank 2" in line and Path("marks/damaged").exists()


def test_a_killed_rank_ends_the_program_and_a_checkpoint_resumes_it(program):
    job = Job(program)
    saving = "--checkpoint", "saved", "--checkpoint-interval", 0
    job.start(*saving, faults=[fault("reduce", "kill", rank=2), *PACED], **EMBEDDED)
    assert job.running.wait(None).status != 0
    wait_until(lambda: not job.running.pids())
    job.start(*saving, **EMBEDDED).wait()
    job.check_result()
    assert job.stats["map_tasks_resumed"] == job.stats["map_tasks"]
