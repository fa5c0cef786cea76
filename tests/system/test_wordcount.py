import json
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import pytest

from results import read_rows
from text_models import LAYOUTS, gnu, many_files, prose, words_of, write


def counted(data, rule="space", lower=False):
    return sorted(Counter(words_of(data, rule, lower)).items())


def counted_by_coreutils(data):
    lines = gnu("sh", "-c", r"tr -s ' \t\n\v\f\r' '\n' | sort | uniq -c", input=data)
    return [(row[1], int(row[0])) for row in map(bytes.split, lines.splitlines()) if row[1:]]


@pytest.mark.parametrize("ranks, options", LAYOUTS)
def test_any_layout_gives_the_same_counts(millrace, ranks, options):
    texts = [prose(1, 600), b"", prose(2, 200) + b"unended"]
    for number, text in enumerate(texts):
        write(f"in/{number}", text)
    millrace("wordcount", "in", "-o", "out", "--stats", "stats.json", *options, ranks=ranks)
    expected = counted(b"\n".join(texts))
    assert read_rows("out") == expected
    counters = json.loads(Path("stats.json").read_text())["counters"]
    assert counters["words"] == sum(count for _, count in expected)


def test_books_agree_with_coreutils(millrace, books):
    millrace("wordcount", books, "-o", "counts.h5", ranks=2)
    texts = [path.read_bytes().removeprefix(b"\xef\xbb\xbf") for path in books.iterdir()]
    assert read_rows("counts.h5") == counted_by_coreutils(b"\n".join(texts))


def test_more_ranks_than_words_and_splits_of_one_byte(millrace):
    write("in", b"b a\nb")
    assert millrace("wordcount", "in", "--split-size", 1, ranks=7).stdout == b"a\t1\nb\t2\n"


@pytest.mark.parametrize("rule, lower", [("space", True), ("letters", False), ("letters", True)])
def test_rules_agree_with_python(millrace, rule, lower):
    text = prose(3, 5000) + "Я".encode() * 9000 + b" " + "語。".encode() * 9000
    write("in", text)
    done = millrace("wordcount", "in", "--words", rule, *["--lower"] * lower, "-o", "out")
    assert read_rows("out") == counted(text, rule, lower)
    assert "--encoding" not in done.stderr


@pytest.mark.parametrize("rule", ["space", "letters"])
def test_every_old_character_is_classed_and_lowered_as_in_python(millrace, rule):
    """Python and utf8proc may know different versions of Unicode, so this keeps to what 3.2 had,
    and to characters whose category has stayed the same."""
    characters = [character for character in map(chr, range(33, sys.maxunicode + 1))
                  if unicodedata.ucd_3_2_0.category(character) not in ("Cn", "Co", "Cs")
                  and unicodedata.ucd_3_2_0.category(character) == unicodedata.category(character)
                  and not unicodedata.name(character, "").startswith(("CJK", "HANGUL SYL"))]
    text = "".join(f"AΣ{character} {character}Σ\n" for character in characters).encode()
    write("in", text)
    millrace("wordcount", "in", "--words", rule, "--lower", "-o", "out")
    assert read_rows("out") == counted(text, rule, lower=True)


@pytest.mark.parametrize("options", [[], ["--lower"], ["--words=letters"]])
def test_other_bytes_are_kept_with_one_warning(millrace, options):
    write("latin.txt", b"caf\xe9 \xc9t\xe9\n" * 50)
    done = millrace("wordcount", "latin.txt", "--split-size", 100, *options)
    assert done.stdout == b"caf\xe9\t50\n\xc9t\xe9\t50\n"
    said = [line for line in done.stderr.splitlines() if "--encoding" in line]
    assert len(said) == 1 and all("latin.txt" in line for line in said)


def test_a_delimiter_ends_a_word(millrace):
    write("in", b"a b<>b\nc<>a")
    assert millrace("wordcount", "in", "--delimiter", "<>").stdout == b"a\t2\nb\t2\nc\t1\n"


def test_an_unknown_rule_is_refused(millrace):
    write("in", b"a")
    assert "space or letters" in millrace("wordcount", "in", "--words", "x", status=2).stderr


def test_many_files_agree_with_coreutils(millrace):
    texts = many_files()
    millrace("wordcount", "--files-from", "files.txt", "-o", "out", ranks=2)
    assert read_rows("out") == counted_by_coreutils(b"\n".join(texts.values()))
