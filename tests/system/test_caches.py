"""Caches, dense keys and global vectors, through tests/programs/caches.c."""

import json
import os
from pathlib import Path

import numpy
import pytest

from launch import slow
from results import read_rows

PRIME, BINS = 1000003, 5000


@pytest.fixture
def run(program):
    """Runs the loop on a random graph, checks it against a model, and returns the statistics."""
    def run(rounds, *options, nodes=60_000, edges=3000, status=0, **how):
        sources, targets = numpy.random.default_rng(1).integers(nodes, size=(2, edges))
        if not Path("in").exists():
            Path("in").write_text("".join(map("{} {}\n".format, sources, targets)))
        done = program("caches")("in", "-o", "out", "--stats", "stats", "--rounds", rounds,
                                 *options, status=status, **how)
        if status != 0:
            return done
        known = numpy.union1d(sources, targets)
        values = numpy.ones(nodes, numpy.int64)
        for _ in range(rounds - 1):
            histogram = numpy.bincount(values[known] % BINS, minlength=BINS)
            sums = numpy.bincount(targets, values[sources], nodes).astype(numpy.int64)
            values = (values + sums + histogram[numpy.arange(nodes) % BINS]) % PRIME
        assert read_rows("out") == list(zip(known, values[known]))
        stats = json.loads(Path("stats").read_text())
        assert stats["counters"] == {"updates": rounds * len(known)}
        assert not [name for name in os.listdir() if name.startswith(".") or name == "saved"]
        return stats
    return run


def runs_of(stats, name):
    return sum(stage["name"] == name for stage in stats["stages"])


@pytest.mark.parametrize("ranks, options", [
    (None, []), (None, ["--dense", "--reducers", 3]), (3, ["--dense", "--reducers", 7]),
    (2, ["--reducers", 2, "--isolate", "--dense"]),
    pytest.param(17, ["--dense", "--reducers", 20], marks=slow)])
def test_a_loop_over_caches_gives_the_rows_of_its_model(run, ranks, options):
    run(4, *options, ranks=ranks)


@slow
def test_caches_and_dense_keys_may_exceed_memory(run):
    stats = run(2, "--dense", "--memory", "32M", nodes=2_000_000, edges=400_000)
    assert stats["spilled_bytes"] > 0


@pytest.mark.parametrize("stage, round_, options", [
    ("sums", 21, []), ("values", 16, ["--checkpoint", "saved"]), ("result", 0, [])])
def test_a_lost_rank_costs_a_few_rounds(run, stage, round_, options):
    stats = run(24, "--dense", "--reducers", 4, "--stage", stage, "--round", round_, *options,
                ranks=3)
    assert stats["workers_lost"] == 1
    assert runs_of(stats, "caches") == 1, "the input is not read again"
    assert 24 < runs_of(stats, "sums") <= 24 + 16


def test_a_checkpoint_holds_the_caches(run):
    options = ["--reducers", 3, "--stage", "values", "--round", 4, "--checkpoint", "saved",
               "--checkpoint-interval", 0]
    run(6, *options, status=1)
    stats = run(6, *options, ranks=2)
    assert (runs_of(stats, "caches"), runs_of(stats, "sums")) == (0, 1)


def test_misuse_is_an_error(run):
    assert "without mr_job_use_cache" in run(2, "--undeclared", status=1).stderr
    Path("in").write_text("1 -2\n")
    assert "dense keys start at 0" in run(2, "--dense", status=1).stderr
