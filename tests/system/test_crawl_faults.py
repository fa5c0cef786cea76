"""Crawls that lose a rank, or are stopped."""

import contextlib
import json
import os
import signal
import threading
import time
from pathlib import Path

import pytest

from crawl_support import host_fixture, linking, once  # noqa: F401
from faults import OVER_TCP
from launch import BUILD, connections, living_processes, wait_until
from results import read_rows

LEAVES = [f"/{number}" for number in range(30)]


def start_held_crawl(host, millrace, *options, ranks, launcher_options=()):
    """Returns once six requests are in flight. They are answered when the event is set."""
    site, go_on = host({"/": linking(*LEAVES)}), threading.Event()
    site.fallback = once(go_on.is_set, linking(text="leaf"))
    site.pages["/robots.txt"] = linking()
    running = millrace.start("crawl", site.url, "--delay", 0, "--connections", 6, "--transfers",
                             6 // (ranks or 1), "-o", "site.h5", *options, ranks=ranks,
                             launcher_options=launcher_options)
    wait_until(lambda: len(site.paths) == 7)
    return site, go_on, running


def pid_of_rank(running, rank, name="millrace"):
    """Of the children of its supervisor, the one with this name."""
    mark = f"OMPI_COMM_WORLD_RANK={rank}".encode()
    ours = {}
    for pid in running.pids():
        with contextlib.suppress(OSError):
            if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                ours[pid] = Path(f"/proc/{pid}/comm").read_text().strip()
    return next(pid for pid, parent, _ in living_processes()
                if ours.get(pid) == name and parent in ours)


def test_a_dead_ranks_requests_end_while_its_mpi_connections_stay(host, millrace):
    site, go_on, running = start_held_crawl(host, millrace, ranks=2, launcher_options=OVER_TCP)
    keeper = pid_of_rank(running, 1, "socket-keeper")
    assert site.server_port in connections(keeper).values()
    os.kill(pid_of_rank(running, 1), signal.SIGKILL)
    running.wait_for("lost rank 1")
    wait_until(lambda: site.server_port not in connections(keeper).values(), timeout=10)
    assert len(connections(keeper)) == 1
    go_on.set()
    running.wait()


@pytest.mark.parametrize("number, victims, options", [
    (signal.SIGKILL, [1], []),
    (signal.SIGKILL, [1, 2], []),
    (signal.SIGSTOP, [2], ["--worker-timeout", 2]),
])
def test_the_urls_of_a_lost_rank_are_handed_out_again(host, millrace, number, victims, options):
    site, go_on, running = start_held_crawl(host, millrace, "--stats", "stats.json", *options,
                                            ranks=3)
    for rank in victims:
        os.kill(pid_of_rank(running, rank), number)
    go_on.set()
    messages = running.wait().stderr
    assert all(f"lost rank {rank}" in messages for rank in victims)
    assert {url.decode(): json.loads(page)["text"] for url, page in read_rows("site.h5")} \
        == {site.url: "", **{site.origin + path: "leaf" for path in LEAVES}}
    stats = json.loads(Path("stats.json").read_text())
    assert stats["workers_lost"] >= len(victims)
    assert stats["handed_out_again"] >= 2 * len(victims)
    assert len(site.paths) <= 31 + stats["handed_out_again"]
    assert sorted(os.listdir()) == ["site.h5", "stats.json"]


def test_without_rank_0_the_crawl_fails_and_leaves_nothing(host, millrace):
    _, go_on, running = start_held_crawl(host, millrace, ranks=2)
    os.kill(pid_of_rank(running, 0), signal.SIGKILL)
    assert "rank 0 was killed" in running.wait(1).stderr
    go_on.set()
    assert os.listdir() == []


@pytest.mark.parametrize("mode", ["threads", "ranks"])
def test_a_signal_stops_it_amid_requests_and_leaves_nothing(host, millrace, mode):
    _, go_on, running = start_held_crawl(host, millrace, "--mode", mode, ranks=None)
    running.send_signal(signal.SIGINT)
    assert "stopped by signal 2" in running.wait(1).stderr
    go_on.set()
    assert os.listdir() == []


def test_ranks_refuse_with_one_voice(host, millrace):
    site = host()
    Path("taken.h5").write_text("mine")
    assert millrace("crawl", site.url, "-o", "taken.h5", ranks=2, status=2).stderr \
        .count("taken.h5") == 1


def test_a_launcher_starts_one_crawl_whatever_the_mode(host, millrace):
    site = host({"/": linking()})
    millrace("crawl", site.url, "--delay", 0, "--mode", "serial", "-o", "site.h5", ranks=2)
    assert site.paths == ["/"] and len(read_rows("site.h5")) == 1


@pytest.mark.parametrize("moment", ["opendir */lost", "* */scratch*"])
def test_a_stalled_file_system_stops_no_heartbeat(host, millrace, tmp_path_factory, moment):
    site = host({"/": linking(*LEAVES)})
    flag = tmp_path_factory.mktemp("stall") / "stalled"
    shim = ["env", f"LD_PRELOAD={BUILD}/tests/programs/libstall_files.so",
            f"STALL_AT={moment}", f"STALL_FOLDER={os.getcwd()}", f"STALL_FLAG={flag}",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"]
    running = millrace.start("crawl", site.url, "--delay", 0.02, "--worker-timeout", 1.5, "-o",
                             "site.h5", "--stats", "stats.json", "--scratch", "scratch", ranks=2,
                             prefix=shim)
    wait_until(flag.exists)
    time.sleep(6)  # a rank gives up on rank 0 after twice the time-out and two seconds
    assert running.process.poll() is None, running.stderr
    flag.rmdir()
    running.wait()
    assert len(read_rows("site.h5")) == 31
    assert json.loads(Path("stats.json").read_text())["workers_lost"] == 0
