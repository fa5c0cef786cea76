"""A job whose input is numbered items, through tests/programs/items.c."""

import pytest


@pytest.mark.parametrize(("count", "ranks", "options"), [
    (0, None, []),
    (1, None, ["--isolate"]),
    (1001, 3, ["--checkpoint", "saved", "--split-size", 10]),
    (5000, None, ["--sorted", "--reducers", 3]),
])
def test_each_item_is_mapped_once(program, count, ranks, options):
    printed = program("items")("--count", count, *options, ranks=ranks).stdout
    rows = [tuple(map(int, line.split())) for line in printed.splitlines()]
    expected = [(-item, item * item) for item in range(count)]
    assert rows == (sorted(expected) if "--sorted" in options else expected)


def test_input_files_are_refused(program):
    assert "takes no input files" in program("items")("words.txt", status=2).stderr
