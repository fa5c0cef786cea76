import os
import random

import pytest

from results import read_parts, read_rows
from text_models import LAYOUTS, gnu, write

SEEDS = int(os.environ.get("MILLRACE_SEEDS", 20))
FIELDS = [b"", b"0", b"-0", b"0.0", b"-", b".", b"-.5", b".50", b"0.5", b".05", b"007", b"7", b"7.",
          b"+7", b"7e1", b"70", b"-70", b"-7.01", b"10", b"100", b"1.2.3", b"a", b"A", b"ab", b"aB",
          b"_", b"a\0", b"a\1", b"a\2", b"\xff", b"9" * 125, b"1" + b"0" * 125, b"1" + b"0" * 300,
          b"-" + b"9" * 300, b"-" + b"9" * 299 + b"8", b"." + b"0" * 200 + b"1"]


def table(chance, rows):
    def line():
        return b"".join(chance.choice([b"", b"", b" ", b"\t "]) + chance.choice(FIELDS)
                        + chance.choice([b",", b",", b" ", b""])
                        for _ in range(chance.randrange(5)))
    return b"".join(line() + b"\n" for _ in range(rows))


def random_options(chance):
    def place(least):
        character = chance.choice(["", "", f".{chance.randint(least, 4)}"])
        letters = "".join(letter for letter in "bfnr" if chance.random() < 0.2)
        return f"{chance.randint(1, 3)}{character}{letters}"
    keys = [f"-k{place(1)}" + chance.choice(["", f",{place(0)}", f",{place(0)}"])
            for _ in range(chance.randrange(4))]
    flags = [flag for flag in ["-b", "-f", "-n", "-r", "-u"] if chance.random() < 0.3]
    return chance.choice([[], ["-t,"], ["-t", " "]]) + keys + flags


def joined(result):
    return b"".join(line + b"\n" for part in read_parts(result) for line, _ in part)


@pytest.mark.parametrize("ranks, options", LAYOUTS)
def test_any_layout_gives_total_order(millrace, ranks, options):
    write("in", table(random.Random(0), 200) + b"unended")
    millrace("sort", "in", "-o", "out", *options, ranks=ranks)
    assert joined("out") == gnu("sort", "in")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_keys_agree_with_gnu_sort(millrace, seed):
    chance = random.Random(seed)
    write("in", table(chance, 400))
    options = random_options(chance)
    done = millrace("sort", *options, "in", "--split-size", "4K", "--reducers", 3)
    assert done.stdout == gnu("sort", "-s", *options, "in"), options


@pytest.mark.parametrize("options, ranks", [
    (["-n"], None), (["-r"], None), (["-u"], None), (["-t", r"\0", "-k2"], None),
    (["-t,", "-k2,2nr"], 3), (["-t,", "-k2,2n", "-u"], 2)])
def test_usual_keys_agree_with_gnu_sort(millrace, options, ranks):
    write("in", table(random.Random(1), 1000))
    millrace("sort", *options, "in", "--split-size", "2K", "--reducers", 4, "-o", "out",
             ranks=ranks)
    assert millrace("cat", "out").stdout == gnu("sort", "-s", *options, "in")


PIECES = {
    "g": ["0", "1", "9", "25", "-", "+", ".", "e", "e-", "E+3", "e4940", "e-4940", "0x", "p", "inf",
          "x", " ", "1" * 18],
    "h": ["0", "1", "9", "1023", "-", ".", "K", "k", "M", "m", "G", "E", "Y", "i", " ", "\0"],
    "V": ["0", "00", "1", "9", "10", "9" * 130, ".", ".", "~", "-", "_", "a", "z", "A", "Z", ".gz",
          "/", ":", "{", " ", "\0", "\x7f", "\xff"],
}


@pytest.mark.parametrize("seed", range(SEEDS // 2))
@pytest.mark.parametrize("letter", PIECES)
def test_orderings_agree_with_gnu_sort(millrace, letter, seed):
    chance = random.Random(seed)

    def field():
        return "".join(chance.choices(PIECES[letter], k=chance.randrange(7)))
    write("in", "".join(f"{field()},{field()}\n" for _ in range(3000)).encode("latin1"))
    keys = [[], ["-t,", "-k1,1"], ["-t,", f"-k2,2{letter}r", "-k1,1"], [f"-k1.2b,1.5{letter}"],
            ["-t,", f"-k1,1{letter}f", "-k2"]][seed % 5]
    options = [f"-{letter}", *keys, *(flag for flag in ["-f", "-r", "-u"] if chance.random() < 0.4)]
    done = millrace("sort", *options, "in", "--split-size", "8K", "--reducers", 3)
    assert done.stdout.split(b"\n") == gnu("sort", "-s", *options, "in").split(b"\n"), options


@pytest.mark.parametrize("option, lines, ranks", [
    ("--general-numeric-sort", "p nan -inf -1e3 0 9.1e-05 0.5 +2 1e400 inf", 3),
    ("--human-numeric-sort", "-1G -5K 0 900 2k 2000K 1M 1.5G", None),
    ("--version-sort", ". .. .a 1.0~rc1 1.0 1.9.tar.gz 1.10.tar.gz chr2 chr10 chrX", None)])
def test_orderings_by_example(millrace, option, lines, ranks):
    write("in", "\n".join(reversed(lines.split())).encode())
    done = millrace("sort", option, "in", "--split-size", 8, ranks=ranks)
    assert done.stdout.decode().split() == lines.split()


def test_more_ranks_than_lines(millrace):
    write("in", b"b\n\na\n")
    millrace("sort", "in", "--split-size", 1, "-o", "out.h5", ranks=7)
    assert read_rows("out.h5") == [(b"", None), (b"a", None), (b"b", None)]


@pytest.mark.parametrize("size, key_size, flags, ranks", [
    (20, 3, [], 3), (12, 12, [], None), (1, 1, ["-u"], None), (9, 2, ["-r"], None),
    (4, 4, ["-r"], None), (9, 2, ["-u"], None), (9, 2, ["-r", "-u"], None)])
def test_fixed_records_are_stable(millrace, size, key_size, flags, ranks):
    chance = random.Random(size)
    records = [bytes(chance.choices(b"\0\n\r\xff", k=size)) for _ in range(2000)]
    write("in", b"".join(records))
    millrace("sort", "--record-size", size, "--key-size", key_size, *flags, "in", "-o", "out",
             "--split-size", 1001, "--reducers", 3, ranks=ranks)
    if "-u" in flags:
        records = {record[:key_size]: record for record in reversed(records)}.values()
    expected = sorted(records, key=lambda record: record[:key_size], reverse="-r" in flags)
    assert millrace("cat", "out").stdout == b"".join(expected)


@pytest.mark.parametrize("line, options", [
    pytest.param(lambda number: b"same", [], id="equal"),
    pytest.param(lambda number: b"same %d" % (number * 7919 % 40_000), ["-k1,1"], id="equal-field"),
    pytest.param(lambda number: b"%08d" % number, [], id="sorted"),
    pytest.param(lambda number: b"%08d" % (40_000 - number), [], id="reversed"),
    pytest.param(lambda number: b"%0300d" % (number * 7919 % 40_000), [], id="common-prefix")])
def test_awkward_keys_make_balanced_parts(millrace, line, options):
    write("in", b"".join(line(number) + b"\n" for number in range(40_000)))
    millrace("sort", *options, "in", "--reducers", 8, "-o", "out")
    sizes = [len(part) for part in read_parts("out")]
    assert len(sizes) == 8 and max(sizes) < 1.5 * 40_000 / 8, sizes
    assert joined("out") == gnu("sort", "-s", *options, "in")


@pytest.mark.parametrize("options, message", [
    (["-gn"], "do not go together"), (["-k1h,1V"], "do not go together"),
    (["-gV", "-k1"], "do not go together"), (["--record-size", 2, "-V"], "is for lines"),
    (["-k2,2M"], "'M' is not supported"), (["-k0"], "count from 1"), (["-k1,x"], "a key is F"),
    (["-t", "ab"], "one byte"), (["--key-size", 2], "needs --record-size"),
    (["--record-size", 2, "--key-size", 3], "--key-size"),
    (["--record-size", 2, "-n"], "is for lines")])
def test_bad_options_are_refused(millrace, options, message):
    write("in", b"a\n")
    assert message in millrace("sort", *options, "in", status=2).stderr
