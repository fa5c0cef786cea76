"""millrace stream's own options for keys, built-in reducers, headers and logs."""

import collections
import csv
import gzip
import html
import io
import math
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from results import read_parts


@pytest.fixture
def stream(millrace):
    """Runs the job on the file `in`, which holds these lines."""
    def run(*arguments, lines=("b\t1", "a\t2"), **options):
        Path("in").write_text("".join(line + "\n" for line in lines))
        return millrace("stream", "--map=cat", *arguments, "in", **options)
    return run


def sales(count=3000):
    chance = random.Random(1)
    return [f"{chance.choice(['x', 'x y', 'z', ''])}\t{chance.randint(-20, 200)}\t{number}"
            for number in range(count)]


@pytest.mark.parametrize("keys, later", [
    (["1,1", "2,2nr"], ["--reduce=cat"]),
    (["1,1r", "2,2n", "3,3nr"], []),
    (["2,2g", "1,1", "3V"], ["--combine=cat"]),
])
def test_sort_keys_order_lines_as_sort_does(stream, keys, later):
    done = stream(*(f"--sort-key={key}" for key in keys), *later, "--split-size=8K", lines=sales())
    assert done.stdout == subprocess.check_output(
        ["sort", "-s", "-t\t", *(f"-k{key}" for key in keys), "in"],
        env={**os.environ, "LC_ALL": "C"})


@pytest.mark.parametrize("keys, order", [([], str), (["--sort-key=1,1", "--sort-key=2,2n"], int)])
def test_secondary_sort(stream, keys, order):
    stream("--key-fields=2", "--partition-fields=1", *keys, "--reduce=cat", "--reducers=3",
           "--split-size=8K", "-o", "out", lines=sales(), ranks=2)
    parts = [[(key + b"\t" + value).decode().split("\t") for key, value in part]
             for part in read_parts("out")]
    rows = sorted((line.split("\t") for line in sales()), key=lambda row: (row[0], order(row[1])))
    assert sum(map(len, parts)) == len(rows) and sum(map(bool, parts)) > 1
    for part in parts:
        names = {row[0] for row in part}
        assert part == [row for row in rows if row[0] in names]


@pytest.mark.parametrize("name, function", [("sum", None), ("min", min), ("max", max),
                                            ("count", len)])
def test_built_in_reducers(stream, name, function):
    chance = random.Random(2)
    values = {"whole": [chance.randint(-2**63, 2**63 - 1) for _ in range(999)],
              "past 64 bits": [-2**63] * 3,
              "real": [chance.random() * 10**chance.randint(-9, 9) for _ in range(999)],
              "mixed": [1, 0.5, -7, 1e16, -1e16]}
    lines = [f"{key}\t{value!r}" for key in values for value in values[key]]
    chance.shuffle(lines)
    done = stream("--reduce", name, "--split-size=4K", "--reducers=2", lines=lines)
    rows = dict(line.split("\t") for line in done.stdout.decode().splitlines())
    for key, numbers in values.items():
        is_whole = key in ("whole", "past 64 bits")
        expected = (function or (sum if is_whole else math.fsum))(numbers)
        assert (int if is_whole else float)(rows.pop(key)) == expected
    assert not rows


def test_a_built_in_reducer_with_sort_keys(stream):
    done = stream("--reduce=count", "--key-fields=2", "--sort-key=2,2nr", "--split-size=8K",
                  lines=sales())
    counts = collections.Counter(tuple(line.split("\t")[:2]) for line in sales())
    assert done.stdout.decode().splitlines() == [
        f"{name}\t{number}\t{counts[name, number]}"
        for name, number in sorted(counts, key=lambda key: (-int(key[1]), key[0]))]


def test_a_program_here_comes_before_a_built_in_reducer(stream):
    Path("count").write_text("echo mine\n")
    Path("count").chmod(0o755)
    assert stream("--reduce=count").stdout == b"mine\n"


@pytest.mark.parametrize("arguments, line, told", [
    (["--reduce=sum"], "k\t1,5", "'1,5', which is not a number"),
    (["--reduce=max"], "k", "not a number"),
    (["--reduce=sum"], f"k\t{2**63}", "not within 64 bits"),
    (["--reduce=sum", "--combine=cat"], "", "does its own combining"),
    (["--reduce=sum", "--sort-key=2n"], "", "only by the key"),
    (["--key-fields=1", "--partition-fields=2"], "", "more than"),
    (["--reduce=NONE", "--sort-key=1"], "", "sorts nothing"),
    (["--sort-key=0"], "", "count from 1"),
    (["--header"], '{"a": 1}', "not a CSV"),
    (["--task-logs=in"], "", "--task-logs 'in'"),
])
def test_what_is_refused(stream, arguments, line, told):
    assert told in stream(*arguments, lines=[line], status=2).stderr


@pytest.mark.parametrize("name, separator, end, ranks", [("a.csv", ",", "\n", 2),
                                                         ("a.txt", ";", "\r\n", None),
                                                         ("a.tsv.gz", "\t", "\n", None)])
def test_each_mapper_gets_the_header_and_whole_records(millrace, name, separator, end, ranks):
    chance = random.Random(3)
    rows = [[str(number), chance.choice(["plain", 'a "b"', "two\nlines", f"x{separator}\n\ny"])]
            for number in range(4000)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows([["id", "text"], *rows])
    data = text.getvalue().encode("utf-8-sig")
    Path(name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    Path("map.py").write_text(
        "import csv, sys\nprint('reporter:counter:a,mappers,1', file=sys.stderr)\n"
        f"for row in csv.DictReader(sys.stdin, delimiter={separator!r}):\n"
        "    print([row['id'], row['text']])\n")
    done = millrace("stream", "--header", "--map", f"{sys.executable} -S map.py", "--reduce=NONE",
                    "--split-size=16K", "--stats=stats.json", name, ranks=ranks)
    assert done.stdout.decode().splitlines() == list(map(str, rows))
    mappers = int(re.search(r'"a.mappers": *(\d+)', Path("stats.json").read_text())[1])
    assert mappers > 1 or name.endswith("gz")


def test_task_logs_and_the_report(stream):
    command = "seq 3000 >&2; mkdir once && exit 3; cat # <b>"
    stream("--reduce", command, "--task-logs=a/logs", "--report=report.html")
    logs = list(Path("a/logs").iterdir())
    assert len(logs) == 2 and command in html.unescape(Path("report.html").read_text())
    for log in logs:
        assert re.fullmatch(r"attempt_local_0001_r_000000_\d+\.reduce\.log", log.name)
        assert log.read_text().startswith("".join(f"{n}\n" for n in range(1, 3001)))
        assert log.stat().st_mode & 0o077 == 0
    told = stream("--reduce=echo why >&2; false", "--task-logs=b", status=1).stderr
    assert Path(re.findall(r"its log is (\S+\.log)", told)[-1]).read_text() == "why\n"


def test_idle_ranks_are_explained(millrace):
    Path("in").write_text("".join(f"{number}\n" for number in range(200)))
    arguments = ["stream", "--map", "until test -e go; do sleep 0.05; done; wc -l", "in"]
    job = millrace.start(*arguments, ranks=2)
    size = job.wait_for(r"to use them all, give --split-size (\d+)\n")[1]
    Path("go").touch()
    job.wait()
    counts = millrace(*arguments, "--split-size", size).stdout.split()
    assert len(counts) > 8 and sum(map(int, counts)) == 200
