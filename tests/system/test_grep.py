import json
import os
import random
from pathlib import Path

import pytest

from results import read_rows
from text_models import LAYOUTS, gnu, many_files, write

SEEDS = int(os.environ.get("MILLRACE_SEEDS", 8))
PIECES = ["ab", "abc", "cab", "AB", "ask", "A\u017f\u212a", "x", "12", " ", " ", ".", "\t", "é",
          "É", "語", "a.b", "\n", "\n", "\n"]


def sample(seed, pieces=3000):
    return "".join(random.Random(seed).choices(PIECES, k=pieces)).encode()


def gnu_grep(*arguments, locale="C.UTF-8"):
    """GNU grep has changed its mind on whether \\w and \\b know Unicode, and needs that locale to
    be installed; so patterns with those are compared as bytes."""
    syntax = [] if "-F" in arguments else ["-P"]
    lines = gnu("grep", "-aHn", *syntax, *arguments, locale=locale, statuses=(0, 1))
    rows = (line.split(b":", 2) for line in lines.split(b"\n")[:-1])
    return [(path + b":" + number, text) for path, number, text in rows]


def compare(millrace, *arguments):
    millrace("grep", *arguments, "in", "-o", "out")
    theirs = [argument for argument in arguments if argument != "--bytes"]
    expected = gnu_grep(*theirs, "in", locale="C" if "--bytes" in arguments else "C.UTF-8")
    assert read_rows("out") == expected, arguments
    return expected


@pytest.mark.parametrize("ranks, options", LAYOUTS)
def test_any_layout_gives_the_same_numbers(millrace, ranks, options):
    paths = ["in/a", "in/b", "in/c", "in/d", "in/e"]
    for path, text in zip(paths, [sample(1), b"", b"abc", b"x\nabc\n", sample(2, 900)]):
        write(path, text)
    millrace("grep", "abc", "in", "-o", "out", "--stats", "stats.json", *options, ranks=ranks)
    expected = gnu_grep("abc", *paths)
    assert read_rows("out") == expected
    counters = json.loads(Path("stats.json").read_text())["counters"]
    assert (counters["lines"], counters["selected_lines"]) == (len(gnu_grep("", *paths)),
                                                               len(expected))


@pytest.mark.parametrize("arguments", [
    # By literals.
    ["(cab|12)+x?é$"], ["-i", "xask"], ["-i", "abé"], ["-v", "ab"], ["-F", "a.b\n語."],
    ["--bytes", "-w", "ab|12"], [r"ab[^x]+12"], [r"ab(?!\s)"], ["abé?x"],
    # By blocks.
    ["^$"], ["^.{2}$"], ["--bytes", "^.{2}$"], ["[A-Z][a-z]+ [0-9]"], [""],
    # A line at a time.
    [r"\A[^a]\z"], [r"(..)\1"], [r"x\s*+$"], [r"(*NO_JIT)\p{Han}x"],
], ids=" ".join)
def test_patterns_agree_with_gnu_grep(millrace, arguments):
    write("in", sample(3, 20_000))
    assert compare(millrace, *arguments)


def random_pattern(chance, depth=0):
    def piece():
        if chance.random() < 0.1:
            return chance.choice(["^", "$", r"\b", "(?!ab)", r"(?<!\s)", "(?=x)"])
        atom = chance.choice(["ab", "ca", "x", "12", " ", ".", r"\.", r"\w", r"\s", r"\D", "[^a]",
                              "[]a|(]", "[[:upper:]]", "é"])
        if depth < 2 and chance.random() < 0.2:  # repeated, it could backtrack past the limit
            return f"({random_pattern(chance, depth + 1)})" + chance.choice(["", "?"])
        return atom + chance.choice(["", "", "", "", "?", "*", "+", "{2}", "{0,2}"])
    return "|".join("".join(piece() for _ in range(chance.randint(2, 4)))
                    for _ in range(chance.choice([1, 1, 2])))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_patterns_agree_with_gnu_grep(millrace, seed):
    chance = random.Random(seed)
    write("in", sample(seed))
    flags = [flag for flag in ["-i", "-v", "-w"] if chance.random() < 0.2]
    compare(millrace, "--bytes", *flags, random_pattern(chance))


def test_no_match_crosses_a_line_and_none_is_success(millrace):
    write("in", b"ab\ncd\n")
    millrace("grep", r"ab\s*cd|b[^x]c|b\nc", "in", "-o", "out.h5")
    assert read_rows("out.h5") == []


def test_more_ranks_than_lines(millrace):
    write("in", b"a\r\n\r\nb\r\na")
    done = millrace("grep", "-v", "b$", "in", "--split-size", 1, ranks=7)
    assert done.stdout == b"in:1\ta\nin:2\t\nin:4\ta\n"


@pytest.mark.parametrize("arguments, numbers", [
    (["caf.$"], [1, 3]), (["^.{4}"], [1, 3]), (["ok$"], [4]), (["^o"], []), ([r"f\w"], [1, 3]),
    (["-w", "caf"], [2]), (["-w", "(*UCP)caf"], [2]), (["--bytes", b"\xe9$"], [2])])
def test_text_is_utf8_in_any_locale_and_other_bytes_match_nothing(millrace, arguments, numbers):
    lines = ["café".encode(), b"caf\xe9", b"cafe", b"\xffok"]
    write("in", b"\n".join(lines))
    done = millrace("grep", *arguments, "in", env={"LC_ALL": "C"})
    assert done.stdout == b"".join(b"in:%d\t%s\n" % (n, lines[n - 1]) for n in numbers)


def test_records_are_numbered_under_a_delimiter(millrace):
    write("in", b"a\nb<>b<>a\nb")
    done = millrace("grep", r"^a\sb$", "in", "--delimiter", "<>", "--split-size", 4)
    assert done.stdout == b"in:1\ta\nb\nin:3\ta\nb\n"


@pytest.mark.parametrize("arguments, message", [
    (["a(b"], "missing closing parenthesis"), (["-w", "a)(b"], "unmatched closing parenthesis"),
    (["a\nb"], "several lines"), ([b"\xe9"], "--bytes")])
def test_a_bad_pattern_is_refused(millrace, arguments, message):
    write("in", b"")
    said = millrace("grep", *arguments, "in", status=2).stderr
    assert "bad pattern" in said and message in said


def test_limits_are_errors_and_not_misses(millrace):
    write("in", b"a" * 60 + b"cb\n")
    said = millrace("grep", "^(a+)+b", "in", "-o", "out", status=2).stderr
    assert "in: cannot tell" in said and "match limit" in said and not Path("out").exists()
    write("in", b"ab" * 300_000 + b"c\n")
    assert "--memory" in millrace("grep", "^(a|b)*c", "in", "--memory", "32M", status=2).stderr
    assert millrace("grep", "^(a|b)*c", "in", "--memory", "1G").stdout.startswith(b"in:1\tabab")


@pytest.mark.parametrize("pattern", ["spinlock", "[A-Z][a-z]+ [0-9]{4}", r"(?i)^\s*note|内核"])
def test_many_files_agree_with_gnu_grep(millrace, pattern):
    texts = many_files()
    for path, text in texts.items():
        write(f"plain{path}", text)
    millrace("grep", pattern, "--files-from", "files.txt", "-o", "out", ranks=2)
    rows = [(b"plain" + name, line) for name, line in read_rows("out")]
    assert rows and rows == gnu_grep(pattern, *(f"plain{path}" for path in texts))
