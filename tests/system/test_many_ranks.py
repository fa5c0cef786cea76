"""The broadcast tree, the shuffle in two hops and the commit, on emulated nodes."""

import json
import os
import signal
from pathlib import Path

from faults import Job, cases, fault
from launch import BUILD

KEY_SIZE = 300


def on_nodes(ranks_per_node, *settings):
    return ["env", f"LD_PRELOAD={BUILD}/tests/programs/libcount_traffic.so",
            f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
            f"RANKS_PER_NODE={ranks_per_node}", *settings]


def sort_long_keys(millrace, partitions, *options, **launch):
    """Keys that differ only at their ends make long boundaries, which every rank needs."""
    lines = [b"%0*d\n" % (KEY_SIZE, number * 7919 % 6000) for number in range(6000)]
    Path("in.txt").write_bytes(b"".join(lines))
    millrace("sort", "in.txt", "-o", "out", "--format", "text", "--memory", "32M", "--reducers",
             partitions, "--stats", "stats.json", *options, **launch)
    parts = sorted(Path("out").glob("part-*"))
    assert b"".join(part.read_bytes() for part in parts) == b"".join(sorted(lines))
    return json.loads(Path("stats.json").read_text())


def test_rank_0_sends_few_copies_and_ranks_have_few_peers(millrace):
    ranks, partitions = 14, 300
    Path("counts").mkdir()
    stats = sort_long_keys(millrace, partitions, "--no-backup-tasks", ranks=ranks,
                           prefix=on_nodes(4, "TRAFFIC_FOLDER=counts"))
    each = [json.loads(Path(f"counts/{rank}.json").read_text()) for rank in range(ranks)]
    boundaries = partitions * KEY_SIZE
    assert 4 * boundaries < each[0]["control"][1] < 9 * boundaries, "not 13 copies"
    assert each[1]["control"][1] > 3 * boundaries, "rank 1 has four children"
    assert stats["nodes"] == 4 and 0 < each[0]["renames"] < 20
    # Two exchanges a wave, each with one rank of 3 other nodes, and not with 10 ranks.
    waves = stats["shuffle_waves"]
    assert 0 < sum(sent for sent, _ in each[0]["between_nodes"]) <= 2 * 3 * waves


FAULTS = [(skip, number) for skip in (0, 2, 5) for number in (signal.SIGKILL, signal.SIGSTOP)]


@cases("skip, number", FAULTS, [(5, signal.SIGKILL)])
def test_broadcasts_get_past_a_lost_rank_in_the_tree(millrace, skip, number):
    stats = sort_long_keys(millrace, 60, "--worker-timeout", 4, ranks=10,
                           prefix=on_nodes(3, f"RELAY_FAULT=1 {skip} {number:d}"))
    assert stats["workers_lost"] == 1


@cases("place", ["shuffle", "reduce"], ["shuffle"])
def test_two_hops_do_without_a_lost_relay(program, place):
    job = Job(program)
    job.start("--memory", "32M", "--reducers", 40, ranks=10, prefix=on_nodes(3),
              faults=[fault(place, "kill", rank=4, skip=1)])
    job.succeed()
    assert job.stats["workers_lost"] == 1
