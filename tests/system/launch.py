"""Running programs, alone or under mpirun, so that none hangs a test or outlives it."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MILLRACE_BUILD", ROOT / "build")).resolve()
# MILLRACE_MPI names one of the further MPIs of tests/other_mpis.cmake.
PROGRAMS = BUILD / "mpi" / os.environ["MILLRACE_MPI"] if os.environ.get("MILLRACE_MPI") else BUILD
MPIRUN = os.environ.get("MILLRACE_MPIRUN",
                        "mpirun" if PROGRAMS == BUILD else (PROGRAMS / "launcher").read_text())
IS_MPICH = os.path.realpath(shutil.which(MPIRUN) or MPIRUN).endswith("hydra")
TIMEOUT = 90
SLOW_TESTS = bool(os.environ.get("MILLRACE_SLOW_TESTS"))
slow = pytest.mark.skipif(not SLOW_TESTS, reason="slow; MILLRACE_SLOW_TESTS=1 runs it")

SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: ")
# What Open MPI may or may not say when a rank is killed.
DEAD_PEER_MESSAGE = re.compile(
    r"(?m)^\[.*(Read -1, expected |NBC_Progress: an error |warn\] Epoll |mca_btl_tcp_).*\n"
    r"|^NBC_Progress: an error .*\n")


def build_setting(name):
    """A variable of CMake's cache."""
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


# Sanitizers need much memory and address space, so limits on those mean nothing under them.
SANITIZED = bool(build_setting("MILLRACE_SANITIZE"))


def wait_until(condition, timeout=TIMEOUT):
    """Polls condition() and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(0.01)
    return value


def environment(private_folder):
    return {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        # Concurrent launches race to make and remove a shared session folder.
        "OMPI_MCA_orte_tmpdir_base": private_folder,
        "PRTE_MCA_prte_tmpdir_base": private_folder,
        "UBSAN_OPTIONS": "print_stacktrace=1",
        **os.environ,
    }


def living_processes():
    """Yields (pid, parent, session)."""
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):
            state, parent, _, session = path.read_bytes().rpartition(b")")[2].split()[:4]
            if state != b"Z":
                yield int(path.parent.name), int(parent), int(session)


def connections(pid):
    """A process's established TCP sockets, each with its peer's port."""
    held = {os.path.realpath(fd).rpartition("/")[2] for fd in Path(f"/proc/{pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return {row[9]: int(row[2].partition(":")[2], 16) for row in rows
            if row[3] == "01" and f"socket:[{row[9]}]" in held}


@dataclass
class Finished:
    status: int  # negative for a signal
    stdout: bytes
    stderr: str


class Running:
    """A command in a session of its own. Its output goes to files, so it never blocks on a pipe."""

    def __init__(self, command, env=None, input=b"", **popen_options):
        self.command = [os.fsdecode(word) if isinstance(word, bytes) else str(word)
                        for word in command]
        self._folder = tempfile.TemporaryDirectory(prefix="mr")
        self._files = Path(self._folder.name)
        (self._files / "stdin").write_bytes(input)
        variables = {**environment(self._folder.name), **(env or {})}
        with contextlib.ExitStack() as opened:
            streams = {name: opened.enter_context(open(self._files / name, mode))
                       for name, mode in (("stdin", "rb"), ("stdout", "ab"), ("stderr", "ab"))}
            self.process = subprocess.Popen(
                self.command, start_new_session=True, **{**streams, **popen_options},
                env={name: str(value) for name, value in variables.items() if value is not None})
        self.pid = self.process.pid

    @property
    def stdout(self):
        return (self._files / "stdout").read_bytes()

    @property
    def stderr(self):
        text = (self._files / "stderr").read_bytes().decode(errors="replace")
        return DEAD_PEER_MESSAGE.sub("", text) if self.command[0] == MPIRUN else text

    def wait_for(self, pattern, timeout=TIMEOUT):
        """Waits for a regular expression to show in either stream, and returns the match."""
        def search():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.stderr + self.stdout.decode(errors="replace"))
            assert found or not ended, self._describe(f"ended without printing {pattern!r}")
            return found
        return wait_until(search, timeout)

    def wait(self, status=0, timeout=TIMEOUT):
        """Waits for the end, and checks the exit status unless that is given as None."""
        try:
            actual = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            threads = subprocess.run(["ps", "-Lo", "pid,ppid,stat,time,wchan:24,comm",
                                      *map(str, self.pids())], capture_output=True, text=True)
            self.kill()
            raise AssertionError(
                self._describe(f"{threads.stdout}still ran after {timeout} s")) from None
        assert not SANITIZER_REPORT.search(self.stderr), self._describe("upset a sanitizer")
        assert status in (None, actual), self._describe(f"exited with {actual}, not {status}")
        return Finished(actual, self.stdout, self.stderr)

    def send_signal(self, number):
        """To the first process alone: mpirun, if there is one."""
        self.process.send_signal(number)

    def pids(self):
        """The living processes of this command, orphans included."""
        processes = list(living_processes())
        ours = {pid for pid, _, session in processes if session == self.pid}
        while children := {pid for pid, parent, _ in processes if parent in ours} - ours:
            ours |= children
        return sorted(ours)

    def kill(self):
        """Ends the whole tree at once, as a power cut would."""
        while pids := self.pids():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        self._folder.cleanup()

    def _describe(self, what):
        return f"{shlex.join(self.command)}\n{what}; its standard error:\n{self.stderr[-8000:]}"


class Program(contextlib.AbstractContextManager):
    """An executable. Leaving its `with` block ends all that it started."""

    def __init__(self, path):
        self.path = path
        self._started = []

    def __call__(self, *arguments, status=0, timeout=TIMEOUT, **options):
        """Runs to the end: see start() and Running.wait()."""
        return self.start(*arguments, **options).wait(status, timeout)

    def start(self, *arguments, ranks=None, launcher_options=(), prefix=(), **options):
        """Starts in the background, under mpirun if `ranks` is given.

        `prefix` is a command to run each rank through, such as ["prlimit", "--nofile=256"].
        The other options are `input` (bytes), `env` (additions; None removes) and Popen's.
        """
        sharing_cores = [] if IS_MPICH else ["--oversubscribe", "--bind-to", "none"]
        launcher = [MPIRUN, *sharing_cores, *launcher_options, "-np", ranks]
        running = Running([*(launcher if ranks else []), *prefix, self.path, *arguments], **options)
        self._started.append(running)
        return running

    def __exit__(self, *exception):
        for running in self._started:
            running.close()
