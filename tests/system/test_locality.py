"""--local-input, on three hosts that each have a disk of their own. Host 1 has two ranks."""

from pathlib import Path

import pytest

from faults import KINDS, PACED, Job, cases, fault, write_lines
from hosts import Hosts
from launch import slow, wait_until

RANKS = (1, 2, 1)


@pytest.fixture
def hosts():
    with Hosts() as made:
        made.make(len(RANKS))
        yield made
        wait_until(lambda: not made.pids(), timeout=10)


def spread(program, holders, kind="list"):
    """Cuts the input into a file for each of `holders`, and puts it on those hosts."""
    job = Job(program, kind)
    job.input = "disk"
    share = len(job.lines) // len(holders)
    for number, chosen in enumerate(holders):
        for host in chosen:
            write_lines(f"disks/{host}/{number}.txt", job.lines[number * share:][:share])
    return job


def start(job, hosts, *options, faults=()):
    return job.start("--local-input", *options, faults=faults, ranks=sum(RANKS),
                     launcher_options=hosts.options(*RANKS), executable=hosts.mpirun)


@cases("kind", [*KINDS, "sorted"], ["sorted"])
def test_each_file_is_read_once_where_it_lies(program, hosts, kind):
    job = spread(program, [[2], [0, 1, 2], [1], [0], [1, 2], [2]], kind)
    assert start(job, hosts).succeed() == []
    assert (job.stats["nodes"], job.stats["input_files"]) == (3, 6)
    assert job.stats["failed_attempts"] == 0


@slow
def test_a_host_may_hold_nothing(program, hosts):
    job = spread(program, [[1], [1]])
    Path("disks/1/folder").mkdir()
    for path in Path("disks/1").glob("*.txt"):
        path.rename(f"disks/1/folder/{path.name}")
    job.input = "disk/folder"
    assert start(job, hosts).succeed() == []


@cases("difference", ["size", "content"], ["content"])
def test_copies_that_differ_are_refused(program, hosts, difference):
    job = spread(program, [[0], [1, 2]])
    copy = Path("disks/2/1.txt")
    text = copy.read_bytes()
    copy.write_bytes(text + b"1; more\n" if difference == "size" else text.replace(b"w", b"v"))
    [line] = start(job, hosts).fail(2)
    assert all(word in line for word in ["disk/1.txt", "host1", "host2"]), line


@cases("kind, place, action",
       [(kind, place, action) for kind in KINDS for place in ["map", "recovery", "reduce"]
        for action in ["kill", "freeze"]], [("sum", "recovery", "kill")])
def test_another_holder_takes_over(program, hosts, kind, place, action):
    job = spread(program, [[0], [1, 2], [1]], kind)
    start(job, hosts, "--worker-timeout", 3, "--no-backup-tasks",
          faults=[fault("map", "kill", rank=1), fault(place, action, rank=3), *PACED])
    said = job.succeed()
    assert sorted(line.split(":")[1] for line in said) == [
        " lost rank 1 on host1", " lost rank 3 on host2"], said


@cases("place", ["map", "shuffle"], ["map"])
def test_losing_the_last_holder_fails_the_job(program, hosts, place):
    job = spread(program, [[0], [1], [2]])
    lost, ending = start(job, hosts, faults=[fault(place, "kill", rank=3)]).fail()
    assert "lost rank 3 on host2" in lost
    assert "every rank that can read disk/2.txt" in ending


@slow
def test_a_checkpoint_outlives_the_loss_of_a_host(program, hosts):
    job = spread(program, [[0], [1], [2]])
    saving = ["--checkpoint", "saved", "--checkpoint-interval", 0, "--no-backup-tasks"]
    start(job, hosts, *saving, faults=[fault("map", "hang", rank=3, skip=4)]).reached("0-0")
    hosts.power_off(2)
    job.fail(None)
    assert start(job, hosts, *saving).succeed() == []
    assert job.stats["map_tasks_resumed"] > 0
