"""millrace gen."""

import collections
import os
import re
import signal
from pathlib import Path

import pytest

from launch import wait_until

LINES = {
    "text": rb"[a-z]+( [a-z]+)*\n",
    "distinct": rb"[a-z]{9}( [a-z]{9}){9}\n",
    "records": rb"[ -~]{98}\r\n",
    "graph": rb"\d+ \d+\n",
}
KEYS = {
    "text": bytes.split,
    "distinct": bytes.split,
    "records": lambda data: [line[:10] for line in data.splitlines()],
    "graph": lambda data: data.split()[1::2],
}
every_kind = pytest.mark.parametrize("kind", LINES)


@pytest.fixture
def gen(millrace):
    def contents(kind, size, *options, ranks=None):
        millrace("gen", kind, "--size", size, *options, "-o", "out", "--overwrite", ranks=ranks)
        assert os.listdir() == ["out"]
        return Path("out").read_bytes()
    return contents


@every_kind
@pytest.mark.parametrize("size", [0, 1, 100, 600_001])
def test_whole_lines_fill_the_size(gen, kind, size):
    data = gen(kind, size)
    assert size - 100 < len(data) <= size
    assert all(re.fullmatch(LINES[kind], line) for line in data.splitlines(keepends=True))


@every_kind
def test_the_seed_decides_the_bytes(gen, kind):
    assert gen(kind, "10K", "--seed", 1) == gen(kind, "10K", "--seed", 1) != gen(kind, "10K")


def test_a_launcher_changes_nothing(gen):
    assert gen("records", "1M", ranks=3) == gen("records", "1M")


@every_kind
def test_skew_makes_a_hot_key(gen, kind):
    def top_share(*options):
        keys = KEYS[kind](gen(kind, "400K", *options))
        return max(collections.Counter(keys).values()) / len(keys)
    assert top_share("--skew") > max(0.03, 5 * top_share())


def test_distinct_words_come_evenly_from_a_quarter_as_many(gen):
    counts = collections.Counter(gen("distinct", 2_000_000).split())
    assert sum(counts.values()) == 200_000
    assert len(counts) == pytest.approx(50_000 * 0.9817, rel=0.005)  # 1 - exp(-4) are drawn


def test_record_keys_use_every_printable_character_in_every_place(gen):
    keys = KEYS["records"](gen("records", 1_000_000))
    assert len(set(keys)) == 10_000
    assert [set(place) for place in zip(*keys)] == [set(range(32, 127))] * 10


def test_records_with_equal_keys_are_in_the_order_of_their_lines(gen):
    lines = gen("records", "100K", "--skew").splitlines()
    assert sorted(lines) == sorted(lines, key=lambda line: line[:10])


@pytest.mark.parametrize("arguments, message", [
    ("--size 1K -o out", "kind of input"),
    ("poems --size 1K -o out", "poems"),
    ("text -o out", "--size"),
    ("text --size much -o out", "much"),
    ("text --size 1K", "-o"),
    ("text --size 1K -o old/out", "old/out"),
    ("text --size 1K -o . --overwrite", "not a plain file"),
    ("text --size 1K -o old", "--overwrite"),
])
def test_bad_usage_is_refused(millrace, arguments, message):
    Path("old").write_text("kept")
    assert message in millrace("gen", *arguments.split(), status=2).stderr
    assert os.listdir() == ["old"] and Path("old").read_text() == "kept"


def test_a_failed_write_keeps_the_old_file(millrace):
    Path("old").write_text("kept")
    failed = millrace("gen", "text", "--size", "1M", "-o", "old", "--overwrite",
                      prefix=["prlimit", "--fsize=100000"], status=1)
    assert "cannot write old" in failed.stderr
    assert os.listdir() == ["old"] and Path("old").read_text() == "kept"


def test_an_interrupted_run_leaves_nothing(millrace):
    running = millrace.start("gen", "graph", "--size", "10G", "-o", "out")
    wait_until(os.listdir)
    running.send_signal(signal.SIGTERM)
    assert "interrupted" in running.wait(status=1).stderr
    assert os.listdir() == []
