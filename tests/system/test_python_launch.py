"""One Python script under mpirun, on several hosts, in a terminal and in a notebook."""

import contextlib
import json
import os
import pty
import re
import select
from pathlib import Path

import pytest

from hosts import Hosts
from launch import SANITIZED, wait_until
from python_support import PACKAGE_FOLDER

UNTIL_SEEN = """
def wait(n):
    while not os.path.exists("seen"):
        time.sleep(0.01)
    print("item", n)
"""


def test_under_mpirun_only_rank_0_goes_on(python):
    Path("script.py").write_text("""
import sys
import millrace as mr
print("before\\n", end="")
numbers = mr.items(range(100))
print(numbers.sum())
mr.start(stats="stats.json")
print(numbers.map(lambda n: (n % 2, 1)).reduce_by_key(max).collect())
sys.exit(3)
""")
    printed = python("script.py", ranks=3, status=3).stdout.decode().splitlines()
    assert sorted(printed) == ["4950", "[(0, 1), (1, 1)]", "before", "before", "before"]
    assert json.loads(Path("stats.json").read_text())["ranks"] == 3


def test_each_host_keeps_its_own_part_of_a_cache(python):
    with Hosts() as hosts:
        hosts.make(2)
        Path("script.py").write_text("""
import os, socket, time
import millrace as mr
mr.start(ranks=2, scratch="disk", no_backup_tasks=True)
def host(_):
    open("on-" + socket.gethostname(), "w").close()
    while not (os.path.exists("on-host0") and os.path.exists("on-host1")):
        time.sleep(0.01)
    return socket.gethostname()
kept = mr.items(list(range(20))).map(host).cache()
assert set(kept.map(lambda made_on: (made_on, host(0)))) == {("host0",) * 2, ("host1",) * 2}
assert all(os.listdir(f"disks/{number}") for number in (0, 1))
""")
        python("script.py", prefix=hosts.prefix, env=hosts.front_variables(1, 1))
        wait_until(lambda: not hosts.pids())
    assert [*Path("disks").glob("*/*"), *Path().glob(".millrace*")] == []


def test_a_terminal_shows_a_bar_and_then_erases_it(python):
    Path("script.py").write_text(f"import os, time\nimport millrace as mr\n{UNTIL_SEEN}\n"
                                 "mr.start(1)\nmr.items([0]).map(wait).count()")
    ours, theirs = pty.openpty()
    running = python.start("script.py", stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = bytearray()

    def has_shown(pattern):
        with contextlib.suppress(OSError):
            shown.extend(os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b"")
        return re.search(pattern, shown)

    wait_until(lambda: has_shown(rb"\r\[ +\] map 0%"))
    Path("seen").touch()
    wait_until(lambda: has_shown(rb"\r\x1b\[Kitem 0\r\n"))
    running.wait()
    os.close(ours)


@pytest.mark.skipif(SANITIZED, reason="the kernel's Python lacks the sanitizers' runtime")
def test_a_notebook(python, monkeypatch):
    manager = pytest.importorskip("jupyter_client.manager")
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, os.getcwd())
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE_FOLDER))
    kernel, client = manager.start_new_kernel()

    def run(cell, on_bar=None):
        texts = []

        def take(message):
            nonlocal on_bar
            content = message["content"]
            texts.append(content.get("text", "") + content.get("evalue", ""))
            if on_bar and "<progress" in content.get("data", {}).get("text/html", ""):
                on_bar, _ = None, on_bar()

        reply = client.execute_interactive(cell, output_hook=take, timeout=120)["content"]
        return reply.get("ename"), "".join(texts)

    try:
        run(f"import os, time\nimport millrace as mr\nmr.start(2)\n{UNTIL_SEEN}")
        waiting = "print(mr.items([7]).map(wait).cache().count())"
        assert run(waiting, kernel.interrupt_kernel)[0] == "KeyboardInterrupt"
        assert sorted(run(waiting, Path("seen").touch)[1].splitlines()) == ["1", "item 7"]
        error, text = run("mr.items([0]).map(lambda zero:\n    1 / zero).sum()")
        assert error == "JobError" and "    1 / zero).sum()" in text
    finally:
        client.stop_channels()
        kernel.shutdown_kernel()
