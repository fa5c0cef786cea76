"""Running tests/programs/faulty.c, and the answers that it must give whatever befalls it.

MILLRACE_FAULTS_TCP=1 puts all runs on TCP over loopback.
"""

import collections
import json
import os
import random
import signal
import time
from pathlib import Path

import pytest

from launch import SLOW_TESTS, living_processes, slow, wait_until
from results import read_rows

ANY = -1
KINDS = ["sum", "list"]
SPLIT_SIZE = 16384
REDUCERS = 8
PATIENCE = 60
# Ports of the kernel's choosing, so that no other job takes over that of a dead rank.
OVER_TCP = ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo",
            "--mca", "btl_tcp_port_min_v4", "0"]


def cases(names, everything, always):
    """Parametrizes a test by `everything`, of which only `always` run by default."""
    assert set(always) <= set(everything)
    chosen = everything if SLOW_TESTS else always
    return pytest.mark.parametrize(names, chosen) if chosen else slow


def fault(place, action, rank=ANY, task=ANY, skip=0, times=1, seconds=0):
    return f"{place} {rank} {task} {skip} {times} {action} {seconds}"


def dawdle(place, seconds, rank=ANY):
    """Slow tasks give every rank its share, however the machine schedules them."""
    return fault(place, "sleep", rank, times=ANY, seconds=seconds)


PACED = [dawdle("map", 0.02), dawdle("reduce", 0.02)]


def make_lines(count=6000, seed=1):
    chance = random.Random(seed)
    return [b"%d; %s" % (number, b" ".join(b"w%d" % chance.randrange(3000) for _ in range(10)))
            for number in range(count)]


def write_lines(path, lines):
    Path(path).write_bytes(b"".join(line + b"\n" for line in lines))


def expected_rows(kind, lines):
    names = collections.defaultdict(list)
    for line in lines:
        name, *words = line.split()
        for word in words:
            names[word].append(name)
    return sorted((word, len(found) if kind == "sum" else b"".join(found))
                  for word, found in names.items())


def own_lines(said):
    return [line for line in said if line.startswith("millrace: ")]


class Job:
    """One command, which can be run again and again in the working folder."""

    def __init__(self, program, kind="list", output="out"):
        self.executable = program("faulty")
        self.kind = kind
        self.output = output
        self.input = "in.txt"
        self.lines = make_lines()
        self.running = None
        write_lines(self.input, self.lines)
        Path("marks").mkdir(exist_ok=True)

    def start(self, *options, faults=(), ranks=4, launcher_options=None, **more):
        for mark in Path("marks").iterdir():
            mark.unlink()
        if launcher_options is None:
            launcher_options = OVER_TCP if os.environ.get("MILLRACE_FAULTS_TCP") else []
        self.running = self.executable.start(
            self.kind, self.input, "-o", self.output, "--split-size", SPLIT_SIZE, "--reducers",
            REDUCERS, "--stats", "stats.json", "--quiet", *options, ranks=ranks,
            launcher_options=launcher_options, env={"FAULTS": "\n".join(faults)}, **more)
        return self

    def poison(self, actions):
        """Adds "!ACTION" to the lines of these numbers. Returns their offsets, and the others."""
        lines = [line + b" !" + actions[number].encode() if number in actions else line
                 for number, line in enumerate(self.lines)]
        write_lines(self.input, lines)
        offsets = [sum(len(line) + 1 for line in lines[:number]) for number in sorted(actions)]
        return offsets, [line for number, line in enumerate(lines) if number not in actions]

    def wait(self, status=0):
        """Returns the lines of standard error, having checked that no process is left."""
        finished = self.running.wait(status, timeout=PATIENCE)
        wait_until(lambda: not self.running.pids(), timeout=10)
        # mpirun warns when it loses a harmless race with the agent that it starts for a host.
        return [line for line in finished.stderr.splitlines() if "Warning: setpgid" not in line]

    def succeed(self, lines=None):
        """Checks the rows, the counters, and that nothing else is left."""
        said = self.wait()
        self.check_result(lines)
        assert not list(Path().glob(".*")), "the staging directory was left behind"
        return said

    def fail(self, status=1):
        """Returns Millrace's own lines: mpirun adds a notice to every status but 0."""
        said = self.wait(status)
        assert not Path(self.output).exists(), "a job that failed left a result"
        return own_lines(said)

    def check_result(self, lines=None):
        lines = self.lines if lines is None else lines
        rows = expected_rows(self.kind, lines)
        assert read_rows(self.output) == rows, "wrong rows"
        counters = self.stats["counters"]
        expected = {"lines": len(lines), "words": len(rows)}
        if len(lines) < len(self.lines):
            expected["skipped_records"] = len(self.lines) - len(lines)
        assert counters == expected, f"wrong counters: {counters}"

    @property
    def stats(self):
        return json.loads(Path("stats.json").read_text())

    def reached(self, mark):
        """Waits for a mark, and returns the pid that left it."""
        def read():
            ended = self.running.process.poll() is not None
            path = Path("marks", mark)
            text = path.read_text() if path.exists() else ""
            assert text or not ended, f"ended without the mark {mark}:\n{self.running.stderr}"
            return text
        return int(wait_until(read, timeout=PATIENCE))

    def release(self, mark):
        """Lets a process go on from the action `wait`."""
        Path("marks", f"{mark}.go").touch()

    def signal_rank(self, rank, number=signal.SIGKILL):
        os.kill(self.reached(f"rank-{rank}"), number)

    def signal_host(self, rank, number):
        """To a rank and its supervisor."""
        pid = self.reached(f"rank-{rank}")
        [supervisor] = [parent for each, parent, _ in living_processes() if each == pid]
        os.kill(pid, number)
        os.kill(supervisor, number)

    def suspend(self, seconds):
        """As a batch system does: every process, and then all again."""
        pids = self.running.pids()
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(seconds)
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
