"""Showing an action's progress: a bar in a terminal or a notebook, or an occasional log line."""

import html
import os
import sys
import time
from typing import Any

FIRST_SECONDS = 1.0
LOG_SECONDS = 30.0
BAR_WIDTH = 24


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    def __init__(self, is_wanted: bool) -> None:
        self.is_wanted = is_wanted
        self.began = self.logged_at = time.monotonic()
        self.is_on_screen = False
        self.display: Any = None

    def show(self, text: str, share: float) -> None:
        """`share` is negative where it is not known."""
        now = time.monotonic()
        if not self.is_wanted or now < self.began + FIRST_SECONDS or sys.stderr is None:
            return
        if in_notebook():
            value = f' value="{share}"' if share >= 0 else ""
            self._display({"text/html": f"<progress{value}></progress> {html.escape(text)}",
                           "text/plain": text})
        elif sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            bar = ("#" * int(share * BAR_WIDTH)).ljust(BAR_WIDTH)
            print("\r" + f"[{bar}] {text}"[:columns - 1], end="\x1b[K", file=sys.stderr, flush=True)
            self.is_on_screen = True
        elif now >= self.logged_at + LOG_SECONDS:
            print(f"millrace: {text}", file=sys.stderr, flush=True)
            self.logged_at = now

    def _display(self, contents: dict[str, str]) -> None:
        from IPython.display import display

        if self.display is None:
            self.display = display(contents, raw=True, display_id=True)
        else:
            self.display.update(contents, raw=True)

    def erase_line(self) -> None:
        if self.is_on_screen:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self.is_on_screen = False

    def close(self) -> None:
        self.erase_line()
        if self.display is not None:
            self._display({"text/html": "", "text/plain": ""})
