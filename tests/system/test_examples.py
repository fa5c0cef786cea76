"""The programs in jobs/examples, against answers worked out here."""

import collections
import random
from pathlib import Path

import pytest

from launch import BUILD
from results import read_rows


@pytest.fixture
def example(program):
    return lambda name: program(BUILD / "jobs" / "examples" / name)


def write_table(path, rows):
    Path(path).write_bytes(b"".join(b"%s\t%s\n" % row for row in rows))


def test_wordcount(example):
    text = (Path(__file__).read_bytes() + b" caf\xe9\n") * 3
    Path("in").write_bytes(text)
    example("wordcount")("in", "--split-size=1K", "-o", "out.h5", ranks=2)
    assert read_rows("out.h5") == sorted(collections.Counter(text.split()).items())


def test_join(example):
    chance = random.Random(1)
    keys = [b"", b"1\x01", b"1 ", *(b"%d" % number for number in range(200))]
    unique = {key: chance.choice([b"", b"a\tb", key * 50]) for key in keys[:150]}
    others = [(chance.choice(keys), b"order %d" % number) for number in range(5000)]
    write_table("z-unique", unique.items())
    write_table("others", others)
    example("join")("--unique=z-*", "others", "z-unique", "--split-size=9K", "--reducers=3",
                    "-o", "out", ranks=2)
    joined = [(key, unique[key] + b"\t" + fields) for key, fields in others if key in unique]
    rows = read_rows("out")
    assert sorted(rows, key=lambda row: row[0]) == sorted(joined, key=lambda row: row[0])


@pytest.mark.parametrize("text, told", [(b"k\t1\nk\t2\n", "two rows for k"), (b"k\n", "no tab")])
def test_join_refuses_a_bad_table(example, text, told):
    Path("table").write_bytes(text)
    assert told in example("join")("--unique=table", "table", status=2).stderr


def squared_distances(seed):
    """Their sum over one rank's particles, after every tenth step."""
    cells = [0] * 10000
    for step in range(1, 31):
        for particle in range(len(cells)):
            seed = (seed * 1664525 + 1013904223) % 2**32
            cells[particle] += 1 if seed >> 31 else -1
        if step % 10 == 0:
            yield sum(cell * cell for cell in cells)


def test_simulation(example):
    expected = [
        f"ensemble {ensemble}, step {step}: {10000 * len(ranks)} particles, "
        f"mean square distance {sum(sums) / (10000 * len(ranks)):.4f}"
        for ensemble, ranks in enumerate([(0, 2), (1,)])
        for step, sums in zip((10, 20, 30), zip(*map(squared_distances, ranks)))]
    assert sorted(example("simulation")(ranks=3).stdout.decode().splitlines()) == expected
