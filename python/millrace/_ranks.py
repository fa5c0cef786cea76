"""Starting the ranks and talking to rank 0. ranks/main.c is the other side."""

import codecs
import contextlib
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from . import _engine, _frames
from ._progress import Progress
from .errors import JobError

ALONE, LAUNCHED = "alone", "launched"
CANCEL_SECONDS = 20.0  # for a job to stop; then, or at a second Ctrl-C, its ranks are ended
EXIT_SECONDS = 15.0
LATE_OUTPUT_SECONDS = 0.05  # what functions print comes through the launcher, behind the outcome


class RanksLost(Exception):
    """The launch has died, and with it the job."""


class Cluster(NamedTuple):
    ranks: int
    is_local: bool  # all ranks are on the driver's node
    scratch: str  # of rank 0, or ""


def _command(descriptor: int, how: str) -> list[str]:
    package_parent = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    return [_engine.find_program(), sys.executable, package_parent, str(descriptor), how]


def join_launcher() -> str | None:
    """Under mpirun or srun, every copy of the script but the first becomes a rank here."""
    speaks_mpi, has_other_copies, is_first = _engine.get_launcher()
    if not has_other_copies:
        return ALONE if speaks_mpi and "SLURM_STEP_ID" not in os.environ else None
    if not speaks_mpi:
        raise JobError("several copies of this script were started, but MPI does not connect them: "
                       "use srun --mpi=pmix, or run it once with plain python", 2)
    mpi4py = sys.modules.get("mpi4py.MPI")
    if mpi4py is not None and mpi4py.Is_initialized():
        raise JobError("mpi4py has started MPI in this process, so Millrace cannot: run the script "
                       "with plain python", 2)
    if not is_first:
        sys.stdout.flush()
        sys.stderr.flush()
        command = _command(0, LAUNCHED)
        os.execv(command[0], command)
    return LAUNCHED


class Ranks:
    """`how` is a number or "all" for a front process, or else ALONE or LAUNCHED."""

    def __init__(self, how: str) -> None:
        self.how = how
        self.environment = dict(os.environ)
        self.progress = Progress(False)
        self.has_printed = self.is_running_job = False
        self.received = bytearray()
        self.control, theirs = socket.socketpair()
        self.rank_0: socket.socket | None = None
        # A launcher's descriptors and signals must reach its rank, but the terminal's must not.
        theirs.set_inheritable(True)
        placing: dict[str, Any] = ({"close_fds": False} if how == LAUNCHED else
                                   {"pass_fds": [theirs.fileno()], "process_group": 0})
        with theirs:
            self.process = subprocess.Popen(_command(theirs.fileno(), how), bufsize=0,
                                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                            stderr=subprocess.PIPE, **placing)
        decoder = codecs.getincrementaldecoder("utf-8")
        self.streams: dict[IO[bytes], Any] = {
            pipe: (name, decoder("replace")) for name in ("stdout", "stderr")
            if (pipe := getattr(self.process, name))}

    @property
    def has_front(self) -> bool:
        return self.how not in (ALONE, LAUNCHED)

    def _relay(self, pipe: IO[bytes]) -> None:
        """Through sys.stdout and sys.stderr, so that it shows in a notebook's cell too."""
        name, decoder = self.streams[pipe]
        data = pipe.read(1 << 16)
        self.has_printed = True
        self.progress.erase_line()
        with contextlib.suppress(AttributeError, OSError, ValueError):  # nobody is reading
            stream = getattr(sys, name)
            encoding = getattr(stream, "encoding", None) or "utf-8"
            stream.write(decoder.decode(data).encode(encoding, "replace").decode(encoding))
            stream.flush()
        if not data:
            pipe.close()
            del self.streams[pipe]

    def _wait(self, peer: socket.socket | None, seconds: float | None = None) -> bool:
        """Relays what the ranks print, until `peer` is readable or the time is up."""
        end = time.monotonic() + (seconds or 0)
        while True:
            sources: dict[int, Any] = {it.fileno(): it for it in (*self.streams, peer) if it}
            if not sources:
                return False
            poller = select.poll()
            for descriptor in sources:
                poller.register(descriptor, select.POLLIN)
            left = None if seconds is None else max(end - time.monotonic(), 0) * 1000
            ready = [sources[descriptor] for descriptor, _ in poller.poll(left)]
            for pipe in ready:
                if pipe is not peer:
                    self._relay(pipe)
            if peer in ready or not ready or left == 0:
                return peer in ready

    def _receive(self, seconds: float | None = None) -> tuple[int, _frames.Body]:
        header = _frames.HEADER
        while True:
            if len(self.received) >= header.size:
                kind, size = header.unpack_from(self.received)
                if len(self.received) >= header.size + size:
                    body = self.received[header.size:header.size + size]
                    del self.received[:header.size + size]
                    return kind, _frames.Body(body)
            data = b""
            if self.rank_0 is not None and self._wait(self.rank_0, seconds):
                with contextlib.suppress(OSError):
                    data = self.rank_0.recv(1 << 16)
            if not data:
                raise RanksLost
            self.received += data

    def _send(self, kind: int, *values: Any) -> None:
        if self.rank_0 is not None:
            with contextlib.suppress(OSError):  # the next read shows it
                self.rank_0.sendall(b"".join(_frames.frame(kind, *values)), socket.MSG_NOSIGNAL)

    def _ask_front(self, after_death: bool) -> socket.socket:
        """See src/front/serve.h."""
        line, descriptors = b"", list[int]()
        with contextlib.suppress(ConnectionError):
            self.control.send(b"R" if after_death else b"L", socket.MSG_NOSIGNAL)
        with contextlib.suppress(ConnectionError):
            self._wait(self.control)
            line, descriptors, _, _ = socket.recv_fds(self.control, 1 << 16, 1)
        if not descriptors:
            raise JobError(os.fsdecode(line).removeprefix("error: ").strip()
                           or "the process that starts the ranks has died")
        peer = socket.socket(fileno=descriptors[0])
        peer.set_inheritable(False)
        peer.setblocking(True)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # rank 0's node may be lost
        for option, value in [(socket.TCP_NODELAY, 1), (socket.TCP_KEEPIDLE, 15),
                              (socket.TCP_KEEPINTVL, 5), (socket.TCP_KEEPCNT, 4)]:
            peer.setsockopt(socket.IPPROTO_TCP, option, value)
        return peer

    def connect(self, after_death: bool) -> Cluster:
        """A front process may be asked again, and then replaces the launch."""
        earlier = self.rank_0
        self.rank_0 = self._ask_front(after_death) if self.has_front else self.control
        if earlier is not None:
            earlier.close()  # only now: rank 0 would take it for the driver's end
        self.received.clear()
        hello = self._receive()[1]
        ranks, nodes, host, scratch = hello.number(), hello.number(), hello.text(), hello.text()
        return Cluster(ranks, nodes == 1 and host == socket.gethostname(), scratch)

    def are_alive(self) -> bool:
        """Between jobs rank 0 says nothing, unless it is gone."""
        return not self._wait(self.rank_0, 0)

    def _follow(self, seconds: float | None) -> tuple[int, str, bool]:
        end = time.monotonic() + (seconds or 0)
        while True:
            kind, body = self._receive(seconds and max(end - time.monotonic(), 0))
            if kind == _frames.DONE:
                return body.number(), body.text(), bool(body.number())
            self.progress.show(body.text(), body.number() / 1000)

    @contextlib.contextmanager
    def _showing(self, progress: Progress) -> Iterator[None]:
        self.progress, self.has_printed = progress, False
        try:
            yield
        finally:
            self.is_running_job = False
            progress.close()
            self._wait(None, LATE_OUTPUT_SECONDS if self.has_printed and self.has_front else 0)

    def run(self, request: list[Any], progress: Progress) -> tuple[int, str, bool]:
        """Gives the job's status, its message, and whether the ranks end after it.

        After Ctrl-C or another exception the job is stopped. If that fails, the ranks are ended.
        """
        with self._showing(progress):
            try:
                self._send(_frames.JOB, *request)
                self.is_running_job = True
                return self._follow(None)
            except RanksLost:
                raise
            except BaseException:
                has_stopped = False
                try:
                    if self.is_running_job:
                        self.signal(signal.SIGINT)
                        has_stopped = not self._follow(CANCEL_SECONDS)[2]
                except RanksLost:
                    pass
                finally:
                    if not has_stopped:
                        self.kill()
                raise

    def signal(self, number: int) -> None:
        self._send(_frames.SIGNAL, int(number))

    def kill(self) -> None:
        """Ends the launch, but leaves the session's folder."""
        self.process.kill()  # its children die with it
        self.process.wait()
        self._wait(None, EXIT_SECONDS)
        self.forget()

    def close(self) -> None:
        """Has the ranks end by themselves, and waits for that."""
        for peer in filter(None, (self.rank_0, self.control)):
            with contextlib.suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)
        self._wait(None, EXIT_SECONDS)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self.kill()

    def forget(self) -> None:
        for peer in filter(None, (self.rank_0, self.control)):
            peer.close()
        for pipe in self.streams:
            pipe.close()
        self.rank_0 = None
        self.streams.clear()
