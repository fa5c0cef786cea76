"""The public API, through the jobs of tests/programs/api_jobs.c, against answers from Python."""

import json
import os
import random
import struct
from pathlib import Path

import pytest

from launch import SLOW_TESTS
from results import read_parts, read_rows

RANKS = [None, 1, 2, 3, 7]


def by_key(rows):
    return sorted(rows, key=lambda row: row[0])


def as_text(pairs):
    return [(key, b"%d" % number) for key, number in pairs]


def folded(function):
    def answer(pairs):
        groups = {}
        for key, number in pairs:
            groups.setdefault(key, []).append(number)
        return sorted((key, function(numbers)) for key, numbers in groups.items())
    return answer


def weigh(numbers):
    return sum(place * number for place, number in enumerate(numbers, 1))


def numbered_groups(pairs):
    return [(key + b" " + text, place)
            for key, texts in folded(sorted)(as_text(pairs)) for place, text in enumerate(texts)]


ANSWERS = {
    "pairs": lambda pairs: by_key(as_text(pairs)),
    "input-order": as_text,
    "first": folded(lambda numbers: b"%d" % numbers[0]),
    "combine": folded(sum),
    "sum": folded(sum),
    "min": folded(min),
    "max": folded(max),
    "sum-double": folded(lambda numbers: sum(numbers) / 4),
    "min-double": folded(lambda numbers: min(numbers) / 4),
    "max-double": folded(lambda numbers: max(numbers) / 4),
    "weigh": folded(weigh),
    "total-order": folded(weigh),
    "partitioner": lambda pairs: by_key(as_text(pairs)),
    "int-keys": lambda pairs: by_key((number, key) for key, number in pairs),
    "double-keys": lambda pairs: by_key((number / 4, key) for key, number in pairs),
    "fixed-keys": lambda pairs: by_key((struct.pack("<q", number), key) for key, number in pairs),
    "backwards": lambda pairs: sorted(as_text(pairs), key=lambda row: row[0], reverse=True),
    "groups": numbered_groups,
    "ordered-groups": numbered_groups,
    "hooks": lambda pairs: [(b"total", sum(number for _, number in pairs))],
}
IN_TOTAL_ORDER = {"total-order", "double-keys", "backwards", "ordered-groups"}


def make_input(path, count, keys, padding):
    chance = random.Random(count)
    names = [b"k" * chance.randrange(padding) + b"%d" % number for number in range(keys)]
    pairs = [(chance.choice(names), chance.randrange(-500, 500)) for _ in range(count)]
    Path(path).write_bytes(b"".join(b"%s %d\n" % pair for pair in pairs))
    return pairs


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Even its distinct keys are more than a rank keeps in memory under --memory 32M."""
    path = tmp_path_factory.mktemp("api") / "large"
    yield path, make_input(path, 18000, 12000, 3000)
    path.unlink()


def run(program, variant, path, pairs, *options, ranks):
    program("api_jobs")(variant, path, "-o", "out", "--stats", "stats", *options, ranks=ranks)
    wanted = ANSWERS[variant](pairs)
    if variant in IN_TOTAL_ORDER:
        parts = read_parts("out")
        assert all(parts)
        rows = [row for part in parts for row in part]
    else:
        rows = read_rows("out")
    assert len(rows) == len(wanted)
    assert next((row for row, right in zip(rows, wanted) if row != right), None) is None
    return json.loads(Path("stats").read_text())


def rank_counts(variants, choices):
    """A launch is slow, so the variants share the rank counts out between them."""
    return [(variant, ranks) for turn, variant in enumerate(variants)
            for ranks in (RANKS if SLOW_TESTS else [choices[turn % len(choices)]])]


@pytest.mark.parametrize("variant, ranks", rank_counts(ANSWERS, RANKS))
def test_rows_and_counters(program, variant, ranks):
    pairs = make_input("in", 3000, 200, 30)
    stats = run(program, variant, "in", pairs, "--split-size", 3001, "--reducers", 5, ranks=ranks)
    assert stats["map_tasks"] > 10
    if variant in ("pairs", "backwards"):
        assert stats["counters"] == {"lines": 3000}
    elif variant in ("weigh", "total-order"):
        assert stats["counters"] == {"keys": len(dict(pairs))}
    elif variant == "hooks":
        assert stats["counters"] == {"begun": stats["map_tasks"], "ended": 5}
    elif variant == "partitioner":
        homes = [{key[-1] % 5 for key, _ in part} for part in read_parts("out")]
        assert homes == [{number} for number in range(5)]


@pytest.mark.parametrize("variant, ranks", rank_counts(
    [variant for variant in ANSWERS if variant != "hooks"], [None, None, None, 2]))
def test_spilling_changes_no_row(program, large, variant, ranks):
    stats = run(program, variant, *large, "--memory", "32M", "--reducers", 2, ranks=ranks)
    assert stats["spilled_bytes"] > 0


@pytest.mark.parametrize("output", ["out", "out.h5"])
def test_no_value_stays_distinct_from_an_empty_one(program, output):
    Path("in").write_bytes(b"a \na\n\nb x\n \na \n")
    program("api_jobs")("pairs", "in", "-o", output, "--split-size", 2, "--reducers", 2)
    assert read_rows(output) == [(b"", None), (b"", b""), (b"a", b""), (b"a", None), (b"a", b""),
                                 (b"b", b"x")]


@pytest.mark.parametrize("variant, options, message", [
    ("sum", [], "overflows 64 bits"),
    ("sum", ["--split-size", 1, "--isolate"], "overflows 64 bits"),
    ("no-map", [], "has no map function"),
    ("two-combiners", [], "both an aggregate and a combine"),
    ("undeclared-int", [], "not declared MR_INT64"),
    ("wrong-size", [], "a key of 1 bytes, but declared keys of 99"),
    ("wild-partitioner", ["--reducers", 3], "chose 3, but there are 3 partitions"),
    ("group-alone", [], "has no reduce function"),
])
def test_misuse_and_overflow_fail_with_their_cause(program, variant, options, message):
    Path("in").write_text(f"a {2**63 - 1}\na 1\n")
    ended = program("api_jobs")(variant, "in", "-o", "out", *options, status=1)
    assert ended.stderr.count(message) == 1
    assert os.listdir() == ["in"]
