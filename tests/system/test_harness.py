"""The harness itself: other tests trust it to notice failures and to clean up."""

from pathlib import Path

import pytest

from launch import living_processes


@pytest.fixture
def shell(program):
    return program(Path("/bin/sh"))


def test_a_wrong_status_fails(shell):
    with pytest.raises(AssertionError, match="exited with 3, not 0"):
        shell("-c", "exit 3")


def test_a_sanitizer_report_fails_even_with_the_expected_status(shell):
    with pytest.raises(AssertionError, match="upset a sanitizer"):
        shell("-c", "echo ==1==ERROR: LeakSanitizer >&2; exit 1", status=1)


def test_a_time_out_ends_every_rank_and_its_children(shell):
    running = shell.start("-c", "setsid sleep 600 & echo started $!; wait", ranks=3)
    sleepers = {int(pid) for pid in running.wait_for(r"(?s)" + r".*?started (\d+)\n" * 3).groups()}
    started = set(running.pids())
    assert sleepers < started
    with pytest.raises(AssertionError, match="still ran"):
        running.wait(timeout=0.01)
    assert not started & {pid for pid, _, _ in living_processes()}
