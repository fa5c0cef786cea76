"""Large compressed files are split among the ranks, and give what the plain file gives."""

import csv
import gzip
import io
import json
import random
import subprocess
from pathlib import Path

import pytest

from faults import PACED, Job, cases, fault, make_lines, write_lines
from launch import wait_until

# Each reads standard input. Those of STREAMS have no place at which unpacking could start.
FRAMED = {
    "bgzip": "bgzip -l 1",
    "gzip members": "split -b 70001 --filter='gzip -1'",
    "zstd frames": "split -b 70001 --filter='zstd -1'",
    "sized zstd frames": "split -b 70001 --filter='cat >part; zstd -1 -c part'",
    "xz blocks": "xz -0 -T 2 --block-size=70001",
    "xz blocks without sizes": "xz -0 -T 1 --check=sha256 --block-size=70001",
    "xz streams": "split -b 70001 --filter='xz -0'",
    "bzip2 streams": "split -b 70001 --filter='bzip2 -1'",
    "lz4 frames": "split -b 70001 --filter=lz4",
}
STREAMS = {"gzip": "gzip -1", "zstd": "zstd -1", "xz": "xz -0 -T 1", "bzip2": "bzip2 -1",
           "lz4": "lz4"}
PACKERS = FRAMED | STREAMS
SMALL_SPLITS = ("--split-size", "64K")


def pack(packer, data, path="in"):
    done = subprocess.run(PACKERS[packer], shell=True, input=data, capture_output=True, check=True)
    Path(path).write_bytes(done.stdout)


def run_split(millrace, *arguments, ranks=None):
    """Returns the rows, having checked that the file was split."""
    done = millrace(*arguments, *SMALL_SPLITS, "--stats", "stats.json", ranks=ranks)
    assert json.loads(Path("stats.json").read_text())["map_tasks"] >= 4
    return done.stdout


@pytest.fixture(scope="module")
def lines():
    return make_lines(20000)


@pytest.fixture(scope="module")
def text(lines):
    return b"".join(line + b"\n" for line in lines)


@pytest.mark.parametrize("packer, ranks", [
    (name, {"bgzip": 3, "xz blocks": 2, "gzip": 5, "zstd": 2}.get(name)) for name in PACKERS])
def test_lines_keep_their_order_and_numbers(millrace, lines, text, packer, ranks):
    pack(packer, text)
    expected = b"".join(b"%d\t%s\n" % (number, line)
                        for number, line in enumerate(lines, 1) if b"w1" in line)
    assert run_split(millrace, "grep", "-n", "-h", "w1", "in", ranks=ranks) == expected


def test_pzstd_is_split_by_default(millrace, text):
    Path("plain").write_bytes(text * 12)
    subprocess.run(["pzstd", "-1", "-q", "plain", "-o", "in"], check=True)
    done = millrace("wordcount", "in", "--stats", "stats.json", ranks=2)
    assert done.stdout == millrace("wordcount", "plain").stdout and "warning" not in done.stderr
    frames = Path("in").read_bytes().count(b"\x28\xb5\x2f\xfd")
    assert 4 <= json.loads(Path("stats.json").read_text())["map_tasks"] <= frames


@pytest.mark.parametrize("packer", ["bgzip", "gzip"])
def test_a_sort_samples_and_orders_it(millrace, lines, text, packer):
    pack(packer, text)
    assert run_split(millrace, "sort", "in", "--reducers", 5).splitlines() == sorted(lines)


def table_rows():
    """Quoted fields look like rows, and only the last value shows that `number` is no integer."""
    chance = random.Random(1)
    notes = ["plain", 'a "b"', "x,y", "1,2\n3,4\n" * 20, "\r\n"]
    return [[number, chance.choice(notes)] for number in range(30000)] + [[0.5, "last"]]


def as_csv(rows):
    out = io.StringIO()
    csv.writer(out).writerows([["number", "note"], *rows])
    return out.getvalue().encode()


def as_json_lines(rows):
    return "".join(json.dumps({"number": a, "note": b}) + "\n" for a, b in rows).encode()


@pytest.mark.parametrize("packer, ranks", [("bgzip", 2), ("gzip", None), ("zstd", 3)])
@pytest.mark.parametrize("encode", [as_csv, as_json_lines])
def test_tables_keep_their_rows(millrace, encode, packer, ranks):
    rows = table_rows()
    pack(packer, encode(rows))
    printed = run_split(millrace, "select", "in", "--format", "jsonl", ranks=ranks)
    assert [list(json.loads(line).values()) for line in printed.splitlines()] == rows


@pytest.mark.parametrize("packer", ["bgzip", "zstd"])
def test_messages_give_the_lines_of_the_plain_file(millrace, packer):
    rows = table_rows()[:-1]
    commands = {("select", "in"): as_csv([*rows, [1, 2, 3]]),
                ("aggregate", "--agg", "sum(number)", "in"): as_csv([*rows, ["x", ""]])}
    for command, data in commands.items():
        Path("in").write_bytes(data)
        plain = millrace(*command, *SMALL_SPLITS, status=2).stderr
        pack(packer, data)
        assert f"line {len(data.splitlines())}" in plain
        assert millrace(*command, *SMALL_SPLITS, status=2).stderr.splitlines()[-1] in plain


@pytest.mark.parametrize("packer", ["bgzip", "gzip"])
@pytest.mark.parametrize("kind", ["fastq", "fasta", "one line"])
def test_sequences_give_the_same_kmers(millrace, kind, packer):
    chance = random.Random(2)
    reads = [bytes(chance.choices(b"ACGT", k=100)) for _ in range(12000)]
    data = {"fastq": b"".join(b"@r\n%s\n+\n%s\n" % (read, b"@" * 100) for read in reads),
            "fasta": b">all\n" + b"\n".join(reads),
            "one line": b">all\n" + b"".join(reads)}[kind]
    Path("plain").write_bytes(data)
    pack(packer, data)
    assert run_split(millrace, "kmer", "-k", 5, "in") == millrace("kmer", "-k", 5, "plain").stdout


@pytest.mark.parametrize("packer", ["bgzip", "sized zstd frames", "xz blocks", "gzip", "zstd"])
def test_a_cut_or_damaged_file_is_refused(millrace, text, packer):
    pack(packer, text)
    whole = Path("in").read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 4]) + whole[middle + 1:]
    for data in [whole[:middle], whole[:-28], flipped, whole + b"more"]:
        Path("in").write_bytes(data)
        said = millrace("wordcount", "in", "-o", "out", *SMALL_SPLITS, status=2).stderr
        assert "in is a damaged" in said and not Path("out").exists()


def test_what_cannot_be_split_is_read_whole(millrace, text):
    Path("plain").write_bytes(text)
    expected = millrace("wordcount", "plain").stdout
    archive = subprocess.run(["tar", "c", "plain"], capture_output=True, check=True).stdout
    for data in [archive, gzip.compress(text, 1), text.replace(b"\n", b"\r"),
                 text.decode().encode("utf-16")]:
        pack("bgzip", data)
        assert millrace("wordcount", "in", *SMALL_SPLITS).stdout == expected


def packed_job(program, kind, packer, lines):
    job = Job(program, kind)
    job.lines = lines
    write_lines(job.input, lines)
    pack(packer, Path(job.input).read_bytes(), job.input)
    return job


EVERY_CASE = [(kind, packer) for kind in ("sum", "list") for packer in ("bgzip", "gzip", "zstd")]


@cases("kind, packer", EVERY_CASE, [("sum", "gzip"), ("list", "bgzip")])
def test_all_ranks_map_and_one_may_be_lost(program, lines, kind, packer):
    job = packed_job(program, kind, packer, lines + lines + lines)
    job.start(ranks=3, faults=[*(fault("map", "wait", rank) for rank in range(3)),
                               fault("map", "kill", rank=2, skip=1), *PACED])
    for rank in range(3):
        job.reached(f"{rank}-0")
    for rank in range(3):
        job.release(f"{rank}-0")
    job.succeed()
    assert job.stats["workers_lost"] == 1


@cases("kind, packer", EVERY_CASE, [("list", "gzip")])
def test_lost_map_output_is_made_again(program, lines, kind, packer):
    job = packed_job(program, kind, packer, lines + lines)
    job.start(ranks=3, faults=[fault("reduce", "kill", rank=1), *PACED]).succeed()
    assert job.stats["workers_lost"] == 1


@cases("kind, packer", EVERY_CASE, [("sum", "gzip")])
def test_a_backup_task_unpacks_for_itself(program, lines, kind, packer):
    job = packed_job(program, kind, packer, lines + lines)
    job.start(ranks=2, faults=[fault("map", "hang", rank=1, skip=1), *PACED]).succeed()
    assert job.stats["backup_attempts"] > 0


@cases("kind, packer", EVERY_CASE, [("list", "zstd"), ("sum", "bgzip")])
def test_a_checkpoint_resumes_on_other_ranks(program, lines, kind, packer):
    saving = ("--checkpoint", "saved", "--checkpoint-interval", "0", "--no-backup-tasks")
    job = packed_job(program, kind, packer, lines + lines)
    job.start(*saving, ranks=2, faults=[fault("map", "hang", skip=2, times=100), *PACED])
    wait_until(lambda: len(list(Path("saved").rglob("*mrsegment"))) >= 2)
    job.running.kill()
    job.start(*saving, "--memory", "32M", ranks=3).succeed()
    assert 2 <= job.stats["map_tasks_resumed"] < job.stats["map_tasks"]


@pytest.mark.parametrize("name, readers", [("out.txt.gz", ["gzip", "bgzip"]),
                                           ("out.txt.zst", ["zstd"])])
def test_compressed_output_is_read_by_other_tools_and_can_be_split(millrace, text, name, readers):
    noise = random.Random(3).randbytes(300000).translate(None, b"\r\n\t\\\0")
    Path("plain").write_bytes(text * 3 + b"w" + noise + b"\n")
    millrace("sort", "plain", "-o", "out.txt")
    millrace("sort", "plain", "-o", name, ranks=2)
    for reader in readers:
        done = subprocess.run([reader, "-dc", name], capture_output=True, check=True)
        assert done.stdout == Path("out.txt").read_bytes() and not done.stderr
    if "bgzip" in readers:
        subprocess.run(["bgzip", "--reindex", name], check=True)
    # As a second input, it is not most of the job, and so no stream.
    assert (run_split(millrace, "wordcount", name, name)
            == millrace("wordcount", "out.txt", "out.txt").stdout)
