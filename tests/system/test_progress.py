"""Progress on a terminal and in a log, and the summary."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import termios
from pathlib import Path

import pytest

from launch import wait_until

LINE = r"map 75%, [\d.]+ B/s, (?:\d+ s left|no task done for \d+ s)"


@pytest.fixture
def obey(program):
    """Three splits that go by, and one that waits for the file `go`."""
    Path("in").write_text("count a\ncount b\ncount b\nwait go\n")

    def start(*arguments, **options):
        return program("obey").start("in", "--split-size=8", "--no-backup-tasks", *arguments,
                                     **options)
    return start


class Terminal:
    def __init__(self, columns):
        self.reader, self.writer = pty.openpty()
        fcntl.ioctl(self.writer, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        os.set_blocking(self.reader, False)
        self.columns, self.received = columns, ""
        self.options = {"stdout": self.writer, "stderr": self.writer, "env": {"TERM": "xterm"}}

    def read(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.received += os.read(self.reader, 65536).decode()
        return self.received

    def lines(self):
        """What a VT100 would show."""
        rows, row, column = {}, 0, 0
        for code in re.findall(r"\x1b\[\d*[KG]|\x1bM|.", self.read(), re.DOTALL):
            if code in ("\n", "\x1bM"):
                row += 1 if code == "\n" else -1
            elif code == "\r" or re.fullmatch(r"\x1b.*G", code):
                column = int(code[2:-1] or 1) - 1
            elif code == "\x1b[K":
                rows[row] = rows.get(row, "")[:column]
            else:
                row, column = (row + 1, 0) if column == self.columns else (row, column)
                text = rows.get(row, "").ljust(column)
                rows[row], column = text[:column] + code + text[column + 1:], column + 1
        return [rows[row].rstrip() for row in sorted(rows) if rows[row].strip()]


@pytest.fixture
def terminal():
    opened = []
    yield lambda columns=100: opened.append(Terminal(columns)) or opened[-1]
    for each in opened:
        os.close(each.reader)
        os.close(each.writer)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_one_line_that_gives_way_to_the_summary(obey, terminal, ranks):
    screen = terminal()
    job = obey("-o", "out", "--ranks", ranks, **screen.options)
    wait_until(lambda: len(re.findall(LINE, screen.read())) >= 3)
    assert len(screen.lines()) == 1
    Path("go").touch()
    job.wait()
    summary, *counters = screen.lines()
    assert re.fullmatch(r"millrace: obey wrote 3 rows to out in .*s \(32 B in 1 file, . ranks?\)",
                        summary)
    assert counters == ["  a: 1", "  b: 2"]


def test_a_narrow_terminal_keeps_one_line_and_printed_rows_stay_clean(obey, terminal):
    screen = terminal(columns=20)
    job = obey(**screen.options)
    wait_until(lambda: screen.read().count("map 75%") >= 2)
    assert screen.lines() == ["millrace: map 75%,"]
    Path("go").touch()
    job.wait()
    assert screen.lines() == ["count a\t1", "count b\t2", "wait go\t1"]


def test_a_message_gets_a_line_of_its_own(obey, terminal):
    screen = terminal(columns=200)
    job = obey("-o", "out", "--ranks", 2, **screen.options)
    wait_until(lambda: re.search(LINE, screen.read()))
    job.send_signal(signal.SIGUSR1)
    wait_until(lambda: "it goes on" in screen.read())
    assert any(re.fullmatch("millrace: warning: SIGUSR1.*goes on", line) for line in screen.lines())


def test_logs_get_plain_lines_and_quiet_gets_none(obey, terminal):
    """They run together, since the first line takes five seconds."""
    hushed, launched = terminal(), terminal()
    quiet = obey("-o", "quiet", "--quiet", "--ranks", 2, **hushed.options)
    logs = [obey("-o", f"out{ranks}", "--ranks", ranks, env={"TERM": "xterm"}) for ranks in (1, 2)]
    under_mpirun = obey("-o", "launched", ranks=1, **launched.options)
    readers = [launched.read, *(lambda job=job: job.stderr for job in logs)]
    for read in readers:
        wait_until(lambda: re.search(rf"millrace: \[\d+ s\] {LINE}\r?\n", read()))
    Path("go").touch()
    for job in [quiet, *logs, under_mpirun]:
        job.wait()
    assert all("\x1b" not in read() and read().count("map 75%") <= 3 for read in readers)
    assert hushed.read() == ""


def test_a_short_job_says_only_its_summary(obey):
    Path("go").touch()
    assert re.fullmatch(r"millrace: obey wrote [^\n]*\n  a: 1\n  b: 2\n",
                        obey("-o", "out").wait().stderr)
