"""Files as people have them, through the whole program. tests/unit/input has the fine points."""

import bz2
import gzip
import json
import lzma
import os
import random
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import h5py
import pytest

from launch import BUILD

TEXT = "the caf\u00e9 is open\nthe end\n\nof the day"


def write(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


def counts(words):
    return b"".join(b"%s\t%d\n" % row for row in sorted(Counter(words).items()))


def test_every_form_of_a_text_gives_its_lines(millrace):
    clean = TEXT.encode()
    forms = {
        "crlf": clean.replace(b"\n", b"\r\n"),
        "cr": clean.replace(b"\n", b"\r"),
        "marked": TEXT.encode("utf-8-sig"),
        "utf16": TEXT.replace("\n", "\r\n").encode("utf-16"),
        "utf16be": ("\ufeff" + TEXT).encode("utf-16-be"),
        "joined.txt": gzip.compress(clean[:8]) + gzip.compress(clean[8:]),
        "frames.zst": zstd(clean[:8]) + zstd(clean[8:]),
        "a 'b' \"c\"\n\u00fc": clean,
    }
    for name, data in {**forms, "empty": b"", "empty.gz": b"", ".hidden": b"x"}.items():
        write(f"in/{name}", data)
    expected = "".join(f"in/{name}:{number}\t{line}\n" for name in sorted(forms)
                       for number, line in enumerate(TEXT.split("\n"), 1)).encode()
    for split_size, ranks in (1, 3), (7, None), ("1M", None):
        run = millrace("grep", "", "in", "--split-size", split_size, ranks=ranks)
        assert run.stdout == expected
        assert run.stderr.count("in/empty.gz has no bytes") == 1


@pytest.mark.parametrize("data, delimiter, expected", [
    (b"1<>2<>3", "<>", b"1\n2\n3\n"),
    (b"aaaaa", "aa", b"\n\na\n"),
    (b"b\0a\0", r"\0", b"a\nb\n"),
])
def test_delimiters(millrace, data, delimiter, expected):
    run = millrace("sort", write("in", data), "--delimiter", delimiter, "--split-size", 1)
    assert run.stdout == expected


def test_latin1_is_kept_or_converted(millrace):
    data = TEXT.encode("latin1")
    write("in", data)
    assert millrace("wordcount", "in").stdout == counts(data.split())
    run = millrace("wordcount", "in", "--encoding", "latin1", "--split-size", 3)
    assert run.stdout == counts(TEXT.encode().split())


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", TEXT)
    os.truncate(path, 100)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["keys"] = [1, 2]


BAD_FILES = {
    "damaged gzip": lambda path: write(path, gzip.compress(b"word " * 100000)[:-5]),
    "xz": lambda path: write(path, lzma.compress(b"word")[:-5]),
    "bzip2": lambda path: write(path, bz2.compress(b"word")[:-5]),
    "zip": write_zip,
    "HDF5": write_hdf5,
    "FIFO": os.mkfifo,
    "loop": lambda path: os.symlink(".", path),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_refused_by_name(millrace, kind):
    write("in/good", b"good")
    BAD_FILES[kind]("in/bad")
    message = millrace("wordcount", "in", "-o", "out.h5", status=2).stderr
    assert "in/bad is " in message and kind in message
    assert os.listdir() == ["in"]


def test_bad_files_are_skipped_whole_and_listed(millrace):
    write("in/good", b"good")
    for number, make in enumerate(BAD_FILES.values()):
        make(f"in/bad{number}")
    run = millrace("wordcount", "in", "--skip-bad-files", ranks=2)
    assert run.stdout == b"good\t1\n"
    assert all(f"in/bad{number} is " in run.stderr for number in range(len(BAD_FILES)))


def test_globs_lists_filters_and_the_output_inside_the_input(millrace):
    for name in "in/a.txt", "in/b.log", "in/old/c.txt", "more/d.txt", "listed.txt":
        write(name, name.encode())
    write("list", b"listed.txt\r\n")
    for _ in range(2):
        millrace("wordcount", "in", "mo*/*", "--files-from", "list", "--exclude", "old",
                 "--exclude", "*.log", "-o", "in/out", "--overwrite")
    assert millrace("cat", "in/out").stdout == counts([b"in/a.txt", b"listed.txt", b"more/d.txt"])


def test_a_long_line_names_the_memory_that_admits_it(millrace):
    write("in", b"first\n" + b"word " * 1000000)
    message = millrace("wordcount", "in", "--memory", "32M", status=2).stderr
    assert "in: the record at byte 6" in message and "--memory 39M" in message
    run = millrace("wordcount", "in", "--memory", "39M", "--split-size", "100K")
    assert run.stdout == b"first\t1\nword\t1000000\n"


def test_a_hundred_thousand_files_are_packed(millrace):
    # Links are much quicker to make than files, and are listed and opened just the same.
    for folder in range(100):
        original = write(f"in/{folder}/0", b"all %d\n" % folder)
        for number in range(1, 1000):
            os.link(original, f"in/{folder}/{number}")
    run = millrace("wordcount", "in", "--stats", "stats.json", prefix=["prlimit", "--nofile=256"])
    assert run.stdout == counts([b"all"] * 100000 + [b"%d" % n for n in range(100)] * 1000)
    assert json.loads(Path("stats.json").read_text())["map_tasks"] < 1000


@pytest.fixture
def words():
    generator = random.Random(1)
    chosen = [b"w%d" % int(generator.paretovariate(0.4)) for _ in range(30000)]
    write("words", b"\n".join(chosen))
    return chosen


@pytest.mark.parametrize("result", ["counts.h5", "counts"])
def test_a_result_is_an_input(millrace, program, words, result):
    millrace("wordcount", "words", "-o", result, "--reducers", 3)
    expected = b"".join(b"%s:%d\t%s\n" % (result.encode(), number, line)
                        for number, line in enumerate(counts(words).splitlines(), 1))
    assert millrace("grep", "w", result, "--split-size", "4K").stdout == expected

    run = program("invert_counts")(result, "--split-size", "4K", ranks=2)
    tally = sorted(Counter(Counter(words).values()).items())
    assert run.stdout == b"".join(b"%d\t%d\n" % row for row in tally)


@pytest.mark.parametrize("options", [[], ["--isolate"]])
def test_a_result_of_many_parts_is_merged_through_scratch(millrace, words, options):
    millrace("wordcount", "words", "-o", "counts", "--reducers", 12)
    run = millrace("sort", "counts", "--memory", "32M", "--scratch", "scratch", *options,
                   env={"TMPDIR": "missing"})
    assert run.stdout == counts(words)
    assert os.listdir("scratch") == []


def test_a_row_map_knows_its_input(millrace, program):
    invert_counts = program("invert_counts")
    write("text", b"a b\na\n")
    millrace("wordcount", "text", "-o", "counts.h5")
    millrace("sort", "text", "-o", "sorted.h5")
    assert "sorted.h5, from sort, does not hold" in invert_counts("sorted.h5", status=2).stderr
    assert "text is not a Millrace result" in invert_counts("text", status=2).stderr
    assert invert_counts("--lines", "text", "counts.h5").stdout == b"0\t2\n1\t1\n2\t1\n"


def test_the_example_of_a_reader(program):
    generator = random.Random(2)
    lengths = {f"seq{number:02}": generator.randrange(300) for number in range(40)}
    entries = [f">{name}\n" + "".join("A" * min(60, size - at) + "\n" for at in range(0, size, 60))
               for name, size in lengths.items()]
    write("in/a.fa", "".join(entries[:30]).encode())
    write("in/b.fa.gz", gzip.compress("".join(entries[30:]).encode()))
    expected = "".join(f"{name}\t{size}\n" for name, size in lengths.items()).encode()
    fasta_lengths = program(BUILD / "jobs" / "examples" / "fasta_lengths")
    for split_size, ranks in (1, None), (100, 2), ("1M", None):
        assert fasta_lengths("in", "--split-size", split_size, ranks=ranks).stdout == expected
