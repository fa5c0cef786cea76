"""grep's Unicode classes, and the options that it shares with GNU grep."""

import gzip
import os
import random
import re
from pathlib import Path

import pytest

from crawl_support import host_fixture, linking, reply  # noqa: F401
from results import read_rows
from text_models import LAYOUTS, gnu, write

SEEDS = int(os.environ.get("MILLRACE_SEEDS", 8))
LINES = ["который", "кот", "мой Кот.", "cat", "écat", "cafe\u0301", "हिन्दी", "a\u00a0b", "٣"]


def numbers(done):
    return [int(row.split(b"\t")[0]) for row in done.stdout.splitlines()]


@pytest.mark.parametrize("arguments, expected", [
    (["-w", "кот"], [2]), (["-iw", "кот"], [2, 3]), (["-wF", "кот"], [2]), ([r"\bкот\b"], [2]),
    (["--bytes", "-w", "кот"], [1, 2]), (["-w", "cat"], [4]), ([r"\Bcat"], [5]),
    (["--bytes", r"\bcat"], [4, 5]), (["-w", "cafe"], []), ([r"\bह\b"], []),
    ([r"^\w+$"], [1, 2, 4, 5, 6, 7, 9]), ([r"^[]\w-]+$"], [1, 2, 4, 5, 6, 7, 9]), ([r"\W"], [3, 8]),
    (["^[[:alpha:]]+$"], [1, 2, 4, 5, 6, 7]), (["[[:upper:]]"], [3]),
    (["-i", "^[[:upper:]]{3}$"], [2, 4]), ([r"a\sb"], [8]), ([r"\d"], [9]), ([r"\Q\w\E|\\w"], []),
    (["-w", "-e", "кот", "-e", "cat"], [2, 4])])
def test_classes_are_unicode(millrace, arguments, expected):
    write("in", "\n".join(LINES).encode())
    assert numbers(millrace("grep", "-hn", *arguments, "in")) == expected


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_classes_agree_with_python(millrace, seed):
    chance = random.Random(seed)
    pieces = ["ab", "x", "1", " ", "."] * 4 + ["é", "Жж", "語", "—", "\u2003", "٣"]
    lines = ["".join(chance.choices(pieces, k=chance.randint(1, 8))) for _ in range(1000)]
    write("in", "\n".join(lines).encode())
    atoms = [r"\w", r"\w+", r"\W", r"\b", r"\B", r"\s", r"\S", r"\d", r"[^\w.]", "ab", "ж", "."]
    patterns = ["".join(chance.choices(atoms, k=3)) for _ in range(chance.randint(1, 2))]
    flags = [flag for flag in ["-i", "-w"] if chance.random() < 0.3]
    whole = (r"(?<!\w)(?:%s)(?!\w)" if "-w" in flags else "%s") % "|".join(patterns)
    model = re.compile(whole, re.IGNORECASE if "-i" in flags else 0)
    done = millrace("grep", "-hn", *flags, *(f"-e{pattern}" for pattern in patterns), "in")
    assert numbers(done) == [n for n, line in enumerate(lines, 1) if model.search(line)], whole


@pytest.fixture
def files():
    chance = random.Random(0)
    texts = {"in/0": b"", "in/a": b"".join(chance.choices([b"ab\n", b"x\n", b"\n"], k=900)),
             "in/b": b"", "in/c": b"x\n" * 200, "in/d": b"x\n" * 200 + b"ab", "in/e": b"ab\n",
             "in/f": b""}
    for path, text in texts.items():
        write(path, text)
    return list(texts)


def compare(millrace, arguments, inputs, *options, ranks=None):
    expected = gnu("grep", *arguments, *inputs, statuses=(0, 1))
    done = millrace("grep", *arguments, *inputs, *options, ranks=ranks)
    assert done.stdout.replace(b"\t", b":") == expected


@pytest.mark.parametrize("ranks, options", LAYOUTS)
def test_counts_at_any_layout(millrace, files, ranks, options):
    compare(millrace, ["-c", "ab"], files, *options, ranks=ranks)


@pytest.mark.parametrize("options", [[], ["--split-size", 7, "--reducers", 5], ["--isolate"]])
@pytest.mark.parametrize("flags", [
    "-cv", "-hc", "-l", "-lv", "-L", "-Lv", "-cl", "-hl", "-h", "-hn", "-hv", "-rHn", "--count",
    "--files-with-matches", "--files-without-match", "--no-filename"])
def test_reports_agree_with_gnu_grep(millrace, files, flags, options):
    compare(millrace, [flags, "ab"], files, *options)


@pytest.mark.parametrize("flags, inputs", [
    ("-c", ["in/a"]), ("-c", ["in/b"]), ("-cH", ["in/a"]), ("-c", ["in/0", "in/b"])])
def test_one_file_and_only_empty_files(millrace, files, flags, inputs):
    compare(millrace, [flags, "ab"], inputs, "--split-size", 100)


def test_a_path_that_is_read_twice_has_one_row(millrace, files):
    assert millrace("grep", "-c", "x", "in/c", "in/c").stdout == b"in/c\t400\n"


def test_counts_of_other_kinds_of_input(millrace):
    write("in/a.gz", gzip.compress(b"ab\nab\n"))
    write("in/b.gz", gzip.compress(b""))
    write("in/bad.gz", gzip.compress(b"x\n" * 99)[:-9])
    write("in/mark", b"\xef\xbb\xbf")
    millrace("grep", "-h", "ab", "in/a.gz", "-o", "lines.h5")
    millrace("grep", "x", "in/a.gz", "-o", "none.h5")
    millrace("grep", "-c", "ab", "in", "lines.h5", "none.h5", "--skip-bad-files", "-o", "out")
    assert read_rows("out") == [(b"in/a.gz", 2), (b"in/b.gz", 0), (b"in/mark", 0),
                                (b"lines.h5", 2), (b"none.h5", 0)]
    assert millrace("grep", "-c", "", "in/a.gz", "--delimiter", "b").stdout == b"3\n"


@pytest.mark.parametrize("options", [["--checkpoint", "saved", "--checkpoint-interval", 0],
                                     ["--skip-bad-records", 1], ["--memory", "32M"]])
def test_counts_under_the_engines_options(millrace, files, options):
    compare(millrace, ["-c", "ab"], files, "--split-size", 300, *options)


def test_each_page_of_a_crawl_is_counted(millrace, host):
    site = host({"/": linking("blank", text="Water"), "/blank": reply("<p></p>")})
    millrace("crawl", site.url, "--delay", 0, "-o", "site.h5")
    assert millrace("grep", "-c", "Water", "site.h5").stdout.decode() \
        == f"{site.url}\t1\n{site.url}blank\t0\n"


@pytest.mark.parametrize("arguments, expected", [
    (["-e", "-x"], [1]), (["-e", "-x", "--regexp", "^aa"], [1, 2]),
    (["-e", r"(a)\1", "-e", r"(b)\1"], [2, 3]), (["-e", "(?i)AA", "-e", "BB"], [2]),
    (["-e", r"\Qa.", "-e", "bb"], [3, 4]), (["-F", "-e", "a.", "-e", "-x\nbb"], [1, 3, 4]),
    (["-v", "-e", "a", "-e", "b"], [1]), (["-e", "zz", "-e", ""], [1, 2, 3, 4])])
def test_several_patterns(millrace, arguments, expected):
    write("in", b"-x\naa\nbb\na.\n")
    write("list", b"in\n")
    assert numbers(millrace("grep", "-hn", "in", *arguments)) == expected
    assert numbers(millrace("grep", "-hn", "--files-from", "list", *arguments)) == expected


@pytest.mark.parametrize("arguments, message", [
    (["-e", "a)", "-e", "(b"], "unmatched closing"), (["-e", "a", "-e", "(b(?1)?)"], "recursive"),
    (["-lL", "a"], "do not go together"), (["-hH", "a"], "do not go together")])
def test_bad_options_are_refused(millrace, arguments, message):
    write("in", b"a\n")
    assert message in millrace("grep", *arguments, "in", status=2).stderr


@pytest.mark.parametrize("command", [
    "-o GNU a.txt b.txt", "-o GNU a.txt", "-ro GNU .", "-io gnu a.txt b.txt", "-oE G.U a.txt",
    "-oP G.U a.txt", "-ohi gnu a.txt", "-om1 GNU a.txt", "-o -i gnu a.txt", "-o -e GNU a.txt",
    r"-o \w+\.txt a.txt b.txt", "-o example.com a.txt b.txt", "-o x.txt a.txt"])
def test_only_matching_from_habit_is_named(millrace, command):
    write("a.txt", b"GNU\n")
    write("b.txt", b"GNU\n")
    assert "--only-matching" in millrace("grep", *command.split(), status=2).stderr
    assert sorted(os.listdir()) == ["a.txt", "b.txt"]


@pytest.mark.parametrize("command, output", [
    ("-o out GNU a.txt", "out"), ("-oout GNU a.txt", "out"), ("b.txt a.txt -o out", "out"),
    ("-o out -e b.txt a.txt", "out"), ("--output out b.txt a.txt", "out"),
    ("-o out.h5 . a.txt", "out.h5"), ("GNU a.txt -o E", "E")])
def test_o_still_names_the_output(millrace, command, output):
    write("a.txt", b"GNU b.txt\n")
    Path("b.txt").touch()
    millrace("grep", *command.split())
    assert read_rows(output) == [(b"a.txt:1", b"GNU b.txt")]
