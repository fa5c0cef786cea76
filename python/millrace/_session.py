"""The driver's session: its ranks, its options and its temporary results."""

from __future__ import annotations

import atexit
import contextlib
import io
import itertools
import os
import pickle
import re
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal

from . import _checkpoints
from ._job import INPUT_OPTIONS, OUTPUT_OPTIONS, Job, as_text
from ._pickling import Script
from ._progress import Progress, in_notebook
from .errors import JobError

if TYPE_CHECKING:
    from ._ranks import Cluster, Ranks

STOPPED = 75
MOST_RELAUNCHES = 5

_lock = threading.RLock()  # the ranks run one action at a time
_current: Session | None = None
_refusal = ""
_has_joined_launcher = False


class Session:
    def __init__(self, how: str) -> None:
        self.how = how
        self.options: dict[str, Any] = {}
        self.checkpoints: _checkpoints.Checkpoints | None = None
        self.ranks: Ranks | None = None
        self.cluster: Cluster | None = None  # while the ranks are connected
        self.launch = 0  # caches last for one launch
        self.folder = ""
        self.numbers = itertools.count()
        self.temporary: list[str] = []
        self.unused_caches: list[str] = []
        self.script = Script()
        self.was_asked_to_stop = False

    def connect(self, after_death: bool = False) -> Cluster:
        """Starts the ranks, unless they are there."""
        from ._ranks import ALONE, LAUNCHED, Ranks, RanksLost

        if self.ranks is not None and self.cluster is not None and self.ranks.are_alive():
            return self.cluster
        if self.ranks is not None and (not self.ranks.has_front
                                       or self.ranks.process.poll() is not None):
            self.ranks.close()
            self.ranks = None
        self.cluster = None
        self.launch += 1
        self.ranks = self.ranks or Ranks(self.how)
        try:
            self.cluster = self.ranks.connect(after_death)
        except BaseException as error:
            self.ranks.kill()
            self.ranks = None
            if isinstance(error, RanksLost):
                raise JobError("the ranks did not start; their messages say why") from None
            raise
        if self.how == LAUNCHED:  # a launcher's ranks join only once, so others replace them
            self.how = str(self.cluster.ranks) if self.cluster.ranks > 1 else ALONE
        return self.cluster

    def new_path(self, suffix: str = "") -> str:
        """In a private folder that all nodes can reach."""
        if not os.path.isdir(self.folder):
            cluster = self.connect()
            scratch = self.options.get("scratch") or cluster.scratch or tempfile.gettempdir()
            parent = os.path.abspath(as_text(scratch)) if cluster.is_local else os.getcwd()
            os.makedirs(parent, 0o700, exist_ok=True)
            self.folder = tempfile.mkdtemp(prefix=".millrace-python-", dir=parent)
        return os.path.join(self.folder, f"{next(self.numbers)}{suffix}")

    def _plan(self, job: Job, ranks: Ranks) -> bytes:
        """What _worker._load reads."""
        changes = {name: os.environ.get(name) for name in {*os.environ, *ranks.environment}
                   if os.environ.get(name) != ranks.environment.get(name)}
        ranks.environment |= dict.fromkeys(changes, "\0")  # so a change back is passed on too
        file = io.BytesIO()
        pickle.dump((os.getcwd(), [os.path.abspath(each) for each in sys.path], changes), file)
        try:
            self.script.dump(job.stages, file)
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(f"a function uses something that cannot be sent to the ranks "
                            f"({error}): open files and make locks inside the function") from error
        self.script.dump(self.script, file)
        return file.getvalue()

    def _options(self, job: Job, output: str | None) -> dict[str, Any]:
        """`output` is the user's, if the job writes that."""
        left_out = {"checkpoint", *(INPUT_OPTIONS - job.input_options),
                    *(OUTPUT_OPTIONS if output is None else ()),
                    *(() if job.is_reported else ("stats", "report"))}
        options = {name: value for name, value in self.options.items() if name not in left_out}
        options |= {**job.options, "output": output, "quiet": True}
        if output is not None and self.checkpoints and self.checkpoints.may_replace(output):
            options["overwrite"] = True
        return options

    def check_options(self, output: str | None, options: dict[str, Any]) -> None:
        """Raises now what would otherwise be refused only after other jobs have run. The engine
        checks options and the output before it misses this job's input."""
        missing = self.new_path()
        job = Job(inputs=[missing], options=options, is_reported=False,
                  columns=["value", 0, 0, False, False])
        try:
            self._run_until_outcome(lambda: job, job, self._options(job, output), [])
        except JobError as error:
            if os.path.basename(self.folder) not in str(error):
                raise

    def _run_until_outcome(self, make_job: Callable[[], Job], job: Job, options: dict[str, Any],
                           modules: list[str]) -> None:
        from ._ranks import RanksLost

        deaths = 0
        autosave = ""  # where a long job saves its work unasked; but caches go with their ranks
        if job.launch is None and not job.makes_cache:
            os.mkdir(autosave := self.new_path())
            self.temporary.append(autosave)
        while True:
            cluster = self.connect(deaths > 0)
            if job.launch not in (None, self.launch):
                job = make_job()  # which builds the cache again
                continue
            assert self.ranks is not None
            plan = self._plan(job, self.ranks)
            folder = os.path.dirname(self.new_path())
            unused = [self.unused_caches.pop() for _ in range(len(self.unused_caches))]
            request = [os.getcwd(), folder,
                       folder if cluster.is_local else as_text(self.options.get("scratch") or ""),
                       unused, *job.fields(options, modules, autosave, plan)]
            try:
                status, message, ends_launch = self.ranks.run(
                    request, Progress(not self.options.get("quiet")))
            except RanksLost:
                status, message, ends_launch = 1, "the ranks were lost, again and again", True
            if ends_launch:
                self.cluster = None
            if status == 0:
                return
            if status == STOPPED and self.was_asked_to_stop:
                print(f"millrace: {message}", file=sys.stderr)
                raise SystemExit(STOPPED)
            if self.checkpoints is not None:
                message = self.checkpoints.advise(message)
            if not ends_launch or status != 1 or deaths == MOST_RELAUNCHES:
                raise JobError(_in_python_words(message), status)
            deaths += 1

    def run(self, make_job: Callable[[], Job], output: str | None = None, suffix: str = "") -> str:
        """Runs a job, and gives its result's path: `output`, or one that lasts for this action."""
        self.connect()
        job = make_job()
        options = self._options(job, output)
        if self.checkpoints is None:
            if output is None:
                self.temporary.append(output := self.new_path(suffix))
            self._run_until_outcome(make_job, job, options | {"output": output}, [])
            return output
        place = self.checkpoints.place_for(job)
        options["checkpoint"] = saved = os.path.join(place, "work")
        modules: list[str] = []
        if job.stages:
            from ._fingerprint import fingerprint

            options["functions"], modules = fingerprint(job.identity)
        if self.was_asked_to_stop:
            raise SystemExit(STOPPED)
        if output is None:
            path = os.path.join(place, "result" + suffix)
            with _checkpoints.keeping_earlier(path, saved):
                self._run_until_outcome(make_job, job, options | {"output": path}, modules)
            return path
        self._run_until_outcome(make_job, job, options, modules)
        self.checkpoints.note_output(output)
        return output

    def _save_and_stop(self, number: int, _: Any) -> None:
        self.was_asked_to_stop = True
        if self.ranks is not None and self.ranks.is_running_job:
            self.ranks.signal(number)

    def set_options(self, options: dict[str, Any]) -> None:
        earlier, self.options = self.options, options
        if options.keys() - {"checkpoint", "quiet"}:
            try:
                self.check_options(None, {name: options[name] for name in options.keys()
                                          & INPUT_OPTIONS - {"files_from", "local_input"}})
            except JobError:
                self.options = earlier
                raise
        folder = options.get("checkpoint") and os.path.abspath(as_text(options["checkpoint"]))
        if folder != (self.checkpoints and self.checkpoints.asked):
            self.checkpoints = _checkpoints.Checkpoints(folder) if folder else None
        if folder and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGUSR1, self._save_and_stop)

    def close(self, has_ended_well: bool) -> None:
        if self.ranks is not None:
            self.ranks.close()
        if self.folder:
            _checkpoints.remove(self.folder)
        if self.checkpoints is not None and has_ended_well and not self.was_asked_to_stop:
            self.checkpoints.remove_unless_needed()


def _in_python_words(message: str) -> str:
    """The engine names options as a command line does. A traceback is left alone."""
    head, end, rest = message.partition("\n")
    head = head.replace("the option --functions has", "the functions or their data have")
    if not end:
        head = re.sub(r"(?<![\w/-])--([a-z][a-z-]+)", lambda name: name[1].replace("-", "_"),
                      head.replace(" (see --help)", ""))
    return head + end + rest


def forbid() -> None:
    global _refusal
    _refusal = ("a function on the ranks cannot run an action; if a module runs one when it is "
                'imported, put that under `if __name__ == "__main__":`')


def _forget_in_child() -> None:
    global _current, _lock
    if _current is not None and _current.ranks is not None:
        _current.ranks.forget()
    _current, _lock = None, threading.RLock()


def _session_for(ranks: int | str | None) -> Session:
    global _current, _has_joined_launcher
    if _refusal:
        raise RuntimeError(_refusal)
    from ._ranks import ALONE, LAUNCHED, join_launcher

    how = ALONE if ranks == 1 else str(ranks or "all")
    if _current is not None and ranks is not None and how != _current.how:
        if not _has_joined_launcher:
            stop()
    if _current is None:
        launcher = None if _has_joined_launcher else join_launcher()
        _has_joined_launcher |= launcher == LAUNCHED
        _current = Session(launcher if launcher == LAUNCHED or (launcher and not ranks) else how)
    return _current


def start(ranks: int | Literal["all"] | None = None, **options: Any) -> None:
    """Starts the ranks, which then serve every action. The first action does so if need be.

    `ranks` defaults to one for each core, or to the Slurm allocation. `options` are those of every
    job, with _ for -: `memory="2G"`, `checkpoint="work"`, `overwrite=True`. A later call replaces
    the options, and replaces the ranks only if it asks for another number.

    Under mpirun or srun the launcher decides the number, and only rank 0 returns.
    """
    if ranks not in (None, "all") and not (hasattr(ranks, "__index__") and int(ranks or 0) >= 1):
        raise ValueError(f'ranks must be a number from 1, or "all", not {ranks!r}')
    if reserved := options.keys() & {"output", "help", "version", "functions"}:
        raise TypeError(f"start takes no option {reserved.pop()}")
    with _lock:
        session = _session_for(ranks)
        count = session.connect().ranks
        if _has_joined_launcher and ranks not in (None, "all", count):
            warnings.warn(f"ranks={ranks} is ignored, since the launcher has started {count}",
                          stacklevel=2)
        session.set_options(options)


def stop() -> None:
    """Ends the ranks, and forgets the options. It is called when the script ends."""
    _close(True)


def _close(has_ended_well: bool) -> None:
    global _current
    session, _current = _current, None
    if session is not None:
        session.close(has_ended_well)


@contextlib.contextmanager
def action() -> Iterator[Session]:
    with _lock:
        session = _session_for(None)
        if session.checkpoints is not None:
            session.checkpoints.begin_action()
        try:
            yield session
        except JobError as error:
            raise JobError(str(error), error.status) from None  # without the driver's own frames
        finally:
            while session.temporary:
                _checkpoints.remove(session.temporary.pop())
        if session.checkpoints is not None:
            session.checkpoints.finish_action()


atexit.register(lambda: _close(in_notebook() or not hasattr(sys, "last_value")))
os.register_at_fork(after_in_child=_forget_in_child)
