"""The user's own modules, as against those of Python and of installed packages."""

import os
import sys
from typing import Any

_HERE = os.path.dirname(__file__) + os.sep
_LIBRARY = os.path.dirname(os.__file__) + os.sep


def is_users(path: Any) -> bool:
    return (isinstance(path, str) and os.path.isabs(path) and not path.startswith((_HERE, _LIBRARY))
            and "/site-packages/" not in path and "/dist-packages/" not in path)


def loaded_files() -> set[str]:
    # Not getattr, which would wake a lazy module.
    files = (object.__getattribute__(module, "__dict__").get("__file__")
             for name, module in list(sys.modules.items())
             if isinstance(module, type(sys)) and name not in ("__main__", "__mp_main__"))
    return set(filter(is_users, files))


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


class EditWatch:
    """Tells whether a module's file has changed since this process imported it."""

    def __init__(self) -> None:
        self.stamps: dict[str, int] = {}
        self.module_count = 0

    def note_imports(self) -> None:
        if len(sys.modules) != self.module_count:
            self.module_count = len(sys.modules)
            self.stamps |= {path: _changed_at(path) for path in loaded_files() - self.stamps.keys()}

    def has_seen_edit(self) -> bool:
        return any(_changed_at(path) != stamp for path, stamp in self.stamps.items())
