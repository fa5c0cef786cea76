"""The checkpoints of a script's jobs. They stay until the script has ended well, so that a second
run passes quickly through the actions that the first one finished."""

import contextlib
import hashlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator

from ._job import Job


def remove(path: str) -> None:
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


class Checkpoints:
    def __init__(self, folder: str) -> None:
        self.asked = folder
        # It is hidden, so that a job which reads the folder around it passes over it.
        self.folder = os.path.join(folder, ".millrace-python")
        self.finished: Counter[str] = Counter()  # jobs of each shape, in actions that succeeded
        self.begun: Counter[str] = Counter()  # and in the latest action
        self.places: set[str] = set()
        self.inherited: set[str] = set()  # the markers of an earlier run's outputs

    def begin_action(self) -> None:
        self.begun.clear()

    def finish_action(self) -> None:
        self.finished += self.begun
        self.begun.clear()

    def place_for(self, job: Job) -> str:
        """A private folder, which is the same for this job in the next run of the script."""
        shape = _digest((job.name, job.inputs, job.shape))
        self.begun[shape] += 1
        place = os.path.join(self.folder,
                             f"{job.name}-{shape}-{self.finished[shape] + self.begun[shape]}")
        os.makedirs(self.folder, 0o700, exist_ok=True)
        if os.stat(self.folder).st_uid != os.geteuid():  # it holds pickles
            raise PermissionError(f"the checkpoint {self.folder} belongs to another user")
        os.makedirs(place, exist_ok=True)
        self.places.add(place)
        return place

    def _marker(self, output: str) -> str:
        stamp = os.path.abspath(output), os.stat(output).st_mtime_ns
        return os.path.join(self.folder, f".wrote-{_digest(stamp)}")

    def note_output(self, output: str) -> None:
        self.places.add(marker := self._marker(output))
        open(marker, "w").close()

    def may_replace(self, output: str) -> bool:
        """Whether an earlier run of the script wrote it, and it has not changed since."""
        if not os.path.exists(output) or not os.path.exists(marker := self._marker(output)):
            return False
        if marker not in self.places:
            self.inherited.add(marker)
        return marker in self.inherited

    def remove_unless_needed(self) -> None:
        if not self.begun:
            for place in self.places | self.inherited:
                remove(place)
            with contextlib.suppress(OSError):
                os.rmdir(self.folder)
                if not os.path.samefile(self.asked, "."):
                    os.rmdir(self.asked)

    def advise(self, message: str) -> str:
        """One job cannot start afresh alone, since later ones have read its result."""
        return re.sub(r"\Acannot resume from .* \(to start afresh, remove the file .*?\.plan\)",
                      lambda _: f"cannot resume from {self.asked} (to start afresh, remove "
                      f"{self.folder})", message)


@contextlib.contextmanager
def keeping_earlier(path: str, checkpoint: str) -> Iterator[None]:
    """Around a job that writes `path`. If it merely resumes from a finished checkpoint, the earlier
    result stays, since the checkpoints of the jobs that read it depend on its times."""
    earlier = path + ".earlier"
    if os.path.exists(path) and not os.path.exists(earlier):
        os.rename(path, earlier)
    remove(path)
    if not os.path.exists(os.path.join(checkpoint, "millrace.plan")):
        remove(earlier)
    yield
    if os.path.exists(earlier):
        remove(path)
        os.rename(earlier, path)
