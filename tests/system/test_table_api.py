"""Schemas, batches and spools in a program's own jobs: see tests/programs/table_jobs.c."""

from pathlib import Path

ROWS = [(n % 3, n, f"row {n}" if n % 7 else "") for n in range(30_000)]
SORTED = sorted(ROWS, key=lambda row: (row[0], -row[1]))


def printed(name, rank=0):
    return [(int(group), int(n), text) for group, n, text
            in (line.split(",") for line in Path(f"{name}-{rank}").read_text().splitlines())]


def test_rows_from_a_source_to_a_sink(program):
    program("table_jobs")("ordered", "stages", "groups", ranks=1)
    assert printed("ordered") == ROWS
    assert printed("stages") == SORTED
    assert sorted(printed("groups"), key=lambda row: row[0]) == \
        [row for group in range(3) for row in SORTED[group * 10_000:][:10_000] * 2]


def test_each_group_reaches_one_rank(program):
    program("table_jobs")("stages", "groups", ranks=2)
    assert sorted(printed("stages", 0) + printed("stages", 1)) == sorted(ROWS * 2)
    first, second = printed("groups", 0), printed("groups", 1)
    assert sorted(first + second) == sorted(ROWS * 4)
    assert not {row[0] for row in first} & {row[0] for row in second}


def test_misuse_is_explained(program):
    messages = {
        "undeclared": "declared no schema",
        "count": "a batch of 3 columns, but declared 2",
        "type": "the column n as int64, but declared it double",
        "null": "the column group has a null",
        "width": "a value had the wrong size",
        "twice": "two columns of the same name",
        "deep": "groups by more columns than its key has",
        "sealed": "must be cleared",
        "pairs": "mr_job_set_batch_sink",
    }
    program("table_jobs")(*messages, ranks=1)
    for name, message in messages.items():
        assert message in Path(f"{name}-0").read_text()
