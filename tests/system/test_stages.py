"""Chains and loops, with lost ranks and checkpoints; and jobs embedded in an MPI program."""

import collections
import json
import os
import random
import signal
from pathlib import Path

import pytest

from results import read_attributes, read_parts, read_rows

ROUNDS = 6
CUT_UP = ["--rounds", ROUNDS, "--reducers", 6, "--split-size", "4K"]


def write_numbers(count):
    """Returns the rows that tests/programs/chain.c must make of them."""
    numbers = random.Random(1).choices(range(10**6), k=count)
    Path("in").write_text("".join(f"{number}\n" for number in numbers))
    for round_ in range(ROUNDS):
        shift = round_ + max(numbers)
        numbers = [(3 * number + shift) % 1000003 for number in numbers]
    return sorted(collections.Counter(numbers).items())


def check(expected):
    assert [row for part in read_parts("out") for row in part] == expected
    stats = json.loads(Path("stats").read_text())
    assert stats["counters"] == {"steps": ROUNDS * sum(count for _, count in expected)}
    assert not [name for name in os.listdir() if name.startswith(".") or name == "saved"]
    return stats


@pytest.fixture
def chain(program):
    def run(*options, **how):
        return program("chain")("in", "-o", "out", "--stats", "stats", *CUT_UP, *options, **how)
    return run


@pytest.mark.parametrize("ranks, options", [(None, []), (3, []), (7, []), (2, ["--isolate"])])
def test_a_loop_gives_the_rows_of_its_model(chain, ranks, options):
    expected = write_numbers(5000)
    chain(*options, ranks=ranks)
    stats = check(expected)
    assert stats["output_rows"] == len(expected)
    assert options or stats["spilled_bytes"] == 0
    assert read_attributes("out")["job"] == "chain"


def test_a_loop_that_ends_the_job_keeps_its_total_order(chain):
    expected = write_numbers(5000)
    chain("--end-in-loop")
    check(expected)


def test_rows_beyond_memory_wait_in_scratch(chain):
    expected = write_numbers(400_000)
    chain("--memory", "32M", "--split-size", "1M")
    assert check(expected)["spilled_bytes"] > 0


def test_no_rows_at_all(program):
    Path("in").touch()
    program("chain")("in", "-o", "out.h5", ranks=2)
    assert read_rows("out.h5") == []


@pytest.mark.parametrize("options", [[], ["--checkpoint", "saved", "--checkpoint-interval", 0],
                                     ["--checkpoint", "saved"]])
def test_a_rank_lost_within_a_loop_changes_nothing(chain, options):
    expected = write_numbers(5000)
    chain("--victim", 1, "--round", 3, *options, ranks=3)
    assert check(expected)["workers_lost"] == 1


@pytest.mark.parametrize("number, status", [(signal.SIGKILL, 1), (signal.SIGUSR1, 75)])
def test_a_loop_resumes_where_it_was_saved(chain, number, status):
    expected = write_numbers(5000)
    options = ["--victim", 0, "--round", 4, "--signal", int(number), "--checkpoint", "saved",
               "--checkpoint-interval", 0 if number == signal.SIGKILL else 1000]
    chain(*options, status=status)
    chain(*options, ranks=2)
    # At most rounds 4 and 5 and the last stage are left, and each reads six partitions.
    assert check(expected)["reduce_attempts"] <= 3 * 6


def test_damaged_rows_in_a_checkpoint_cost_only_work(chain):
    expected = write_numbers(5000)
    options = ["--victim", 0, "--round", 4, "--checkpoint", "saved", "--checkpoint-interval", 0]
    chain(*options, status=1)
    for path in Path("saved").glob("*.mrpart"):
        path.write_bytes(path.read_bytes()[:-1] + b"\xff")
    assert "goes back to its first stage" in chain(*options).stderr
    check(expected)


@pytest.mark.parametrize("options", [[], ["isolate"]])
def test_an_embedded_job_runs_again_and_again_on_each_half(program, options):
    lines = program("embedded")(*options, ranks=5).stdout.decode().splitlines()
    for half, size in enumerate([3, 2]):
        sums = " ".join(str(sum(range(key, 1000 * size, 7))) for key in range(7))
        first, failed, last = (line for line in lines if line.startswith(f"{half} "))
        assert first == last == f"{half} 0 0 {1000 * size} {sums}|"
        assert failed.startswith(f"{half} 1 1 0 0 0 0 0 0 0 0|map task {size - 1} (the source")
        assert failed.endswith("failed 4 times: no numbers today")
