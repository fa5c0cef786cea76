"""The table jobs give the same rows after a lost rank or a resume, and within little memory."""

import hashlib
import json
import os
import random
import signal
from pathlib import Path

import pytest

import duck
from faults import cases
from launch import SANITIZED, SLOW_TESTS, wait_until
from random_tables import Table
from test_memory_bound import BOUND_KIB, MEASURED

COMMANDS = {
    "merge": ["join", "--on", "i1", "--how", "outer", "l.csv", "r.csv"],
    "broadcast": ["join", "--on", "i1", "--how", "left", "l.csv", "r.csv"],
    "sort": ["sort", "--by", "t1:desc", "l.csv"],
    "limit": ["sort", "--by", "t1:desc", "--limit", 40_000, "l.csv"],
    "distinct": ["distinct", "--by", "i1", "l.csv"],
    "select": ["select", "l.csv"],
    "shuffle": ["shuffle", "--seed", 3, "l.csv"],
}


def stats():
    return json.loads(Path("stats").read_text())


def digest(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def start_saving(millrace, name):
    rng = random.Random(1)
    Table(rng, "l.csv", ["i1", "t1"], 20_000, 9000)
    Table(rng, "r.csv", ["i1", "d1"], 2000, 9000)
    millrace(*COMMANDS[name], "-o", "undisturbed.csv")
    command = [*COMMANDS[name], "-o", "out.csv", "--split-size", 1500, "--checkpoint", "saved",
               "--checkpoint-interval", 0, "--stats", "stats"]
    running = millrace.start(*command, ranks=3)
    wait_until(lambda: len(list(Path("saved").rglob("*.mrsegment"))) >= 10)
    return command, running


@cases("name", list(COMMANDS), ["merge", "shuffle"])
def test_a_rank_is_killed(millrace, name):
    _, running = start_saving(millrace, name)
    ranks = [pid for pid in running.pids()
             if b"\0OMPI_COMM_WORLD_RANK=2\0" in Path(f"/proc/{pid}/environ").read_bytes()]
    os.kill(max(ranks, key=lambda pid: len(os.listdir(f"/proc/{pid}/task"))), signal.SIGKILL)
    running.wait()
    assert stats()["workers_lost"] == 1
    assert digest("out.csv") == digest("undisturbed.csv")


@cases("name", list(COMMANDS), ["broadcast", "sort"])
def test_a_run_is_resumed_on_fewer_ranks(millrace, name):
    command, running = start_saving(millrace, name)
    running.kill()
    millrace(*command)
    assert stats()["map_tasks_resumed"] >= 5
    assert digest("out.csv") == digest("undisturbed.csv")


@pytest.mark.parametrize("memory, resumed_memory", [("1G", "32M"), ("32M", "1G")])
def test_a_join_is_resumed_with_other_memory(millrace, memory, resumed_memory):
    Path("l.csv").write_text("k,a\n" + "".join(f"{n},{-n}\n" for n in range(40_000)))
    # Under 1 MiB, but too many rows to broadcast in 32M.
    Path("r.csv").write_text("k,b\n" + "".join(f"{n},{n}\n" for n in range(40_000))
                             + "-1,\n" * 140_000)
    command = ["join", "--on", "k", "l.csv", "r.csv", "-o", "out.csv", "--split-size", 6000,
               "--checkpoint", "saved", "--checkpoint-interval", 0]
    running = millrace.start(*command, "--memory", memory)
    wait_until(lambda: len(list(Path("saved").rglob("*.mrsegment"))) >= 10)
    running.kill()
    millrace(*command, "--memory", resumed_memory)
    same = Path("out.csv").read_text().split() == \
        ["k,a,b", *(f"{n},{-n},{n}" for n in range(40_000))]
    assert same


@cases("name", list(COMMANDS), ["merge", "limit"])
def test_large_tables_with_a_hot_key_keep_to_memory(millrace, name):
    rows = 1_500_000 if SLOW_TESTS else 250_000
    duck.query(f"""
        COPY (SELECT if(i % 2 = 0, 7, hash(i) % 999999) i1, md5(i::VARCHAR) || repeat('w', 150) t1
              FROM range({rows}) t(i)) TO 'l.csv';
        COPY (SELECT if(i < 2, 7, i * 100) i1, i d1 FROM range(5000) t(i)) TO 'r.csv'""")
    millrace(*COMMANDS[name], "-o", "roomy.csv", "--memory", "2G")
    millrace(*COMMANDS[name], "-o", "out.csv", "--memory", "32M", prefix=MEASURED, timeout=300)
    assert SANITIZED or int(Path("peaks").read_text()) <= BOUND_KIB
    assert digest("out.csv") == digest("roomy.csv")
