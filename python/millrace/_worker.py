"""The Python process that a rank starts to run the user's functions. See ranks/interpreter.h.

It has no MPI, so it may fork, crash or be killed without harm to its rank.
"""

import contextlib
import faulthandler
import fcntl
import importlib
import io
import linecache
import os
import pickle
import signal
import sys
import traceback
from typing import Any

from . import _frames, _modules, _session
from ._task import Pipes, Task

MESSAGE_BYTES = 3200  # the engine's message has room for this, and its own words
THREAD_VARIABLES = [f"{library}_THREADS" for library in (
    "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "NUMEXPR_NUM", "NUMBA_NUM", "POLARS_MAX")]
# With these, a program that a function runs would take itself for one of the ranks.
LAUNCHER_VARIABLES = ("OMPI_COMM_WORLD_", "OMPI_MCA_ess", "OMPI_MCA_orte_", "OMPI_MCA_pmix",
                      "PMIX_", "PMI_", "MPI_LOCAL")


def _prepare_process(lifeline: int) -> None:
    # The kernel kills this process and its children once the rank's end of the pipe closes.
    os.set_inheritable(lifeline, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # a worker is cheaper to lose than a rank or the driver
    signal.signal(signal.SIGUSR1, lambda *_: None)  # Slurm's warning is for the master
    faulthandler.enable()
    sys.dont_write_bytecode = True  # it would hide a second edit within the same second
    del sys.argv[1:]
    for name in [name for name in os.environ if name.startswith(LAUNCHER_VARIABLES)]:
        del os.environ[name]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # whole lines, so that ranks do not mix theirs
            stream.reconfigure(line_buffering=True, write_through=False, errors="backslashreplace")
    _session.forbid()


def _share_of_cores(usable: int, ranks: int) -> int:
    """Where Slurm has bound each rank to its own cores, those are not divided again."""
    allocated = os.environ.get("SLURM_CPUS_ON_NODE", "")
    return max(min((int(allocated) if allocated.isdecimal() else usable) // ranks, usable), 1)


def _limit_threads(cores: int) -> None:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    for name in THREAD_VARIABLES:
        given = os.environ.get(name, asked)
        os.environ[name] = str(min(int(given) or cores, cores) if given.isdecimal() else cores)


def _load(plan: memoryview, cores: int) -> Any:
    file = io.BytesIO(plan)
    folder, path, changes = pickle.load(file)
    os.chdir(folder)
    sys.path[:] = path
    importlib.invalidate_caches()
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    _limit_threads(cores)
    stages, script = pickle.load(file), pickle.load(file)
    vars(sys.modules["__main__"]).update(script.classes)
    linecache.cache.update(script.cells)
    return stages


def _describe(error: BaseException, task: Task) -> bytes:
    linecache.checkcache()
    report = traceback.TracebackException.from_exception(error)
    here = os.path.dirname(__file__)
    report.stack[:] = [frame for frame in report.stack if os.path.dirname(frame.filename) != here]
    place = ""
    with contextlib.suppress(Exception):  # a record's repr may fail too
        place = task.place()
    head = f"{type(error).__name__}{' at ' if place else ''}{place}\n"
    text = (head + "".join(report.format()).rstrip()).encode("utf-8", "backslashreplace")
    if len(text) > MESSAGE_BYTES:
        text = text[:MESSAGE_BYTES // 2] + b"\n[...]\n" + text[-MESSAGE_BYTES // 2:]
    return text.replace(b"\0", b"\\0")


def _run(stages: Any, task: Task) -> None:
    reader, steps, writer = stages[task.stage]
    chunks = reader(task)
    for step in steps:
        chunks = step(task, chunks)
    writer(task, chunks)


def _serve(pipes: Pipes, cores: int) -> None:
    edits = _modules.EditWatch()
    me = os.getpid()
    plan, stages = memoryview(b""), None
    while True:
        kind, body = pipes.receive()
        if kind == _frames.JOB:
            plan, stages = body.view(), None
            pipes.send(_frames.STALE if edits.has_seen_edit() else _frames.DONE)
            continue
        task = Task(pipes, body)
        answer: tuple[Any, ...] = (_frames.DONE,)
        try:
            stages = stages or _load(plan, cores)
            _run(stages, task)
        except BaseException as error:  # sys.exit in a function is an error like any other
            answer = _frames.ERROR, _describe(error, task) + b"\0"
        if os.getpid() != me:  # a function forked, and its child came back here
            os._exit(1)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        edits.note_imports()
        pipes.send(*answer)


def main() -> None:
    socket, lifeline, usable_cores, ranks = map(int, sys.argv[-1].split())
    os.set_inheritable(socket, False)
    _prepare_process(lifeline)
    pipes = Pipes(open(socket, "rb", 1 << 16), open(socket, "wb", 1 << 16, closefd=False))
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(pipes, _share_of_cores(usable_cores, ranks))
