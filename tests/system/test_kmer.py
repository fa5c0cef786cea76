"""millrace kmer, against a model in Python and against Jellyfish."""

import collections
import gzip
import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from results import read_rows

EXAMPLES = Path("/usr/share/doc/bowtie2/examples")
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def model(sequences, k, canonical=False):
    counts = collections.Counter()
    for run in re.findall("[ACGT]+", " ".join(sequences).upper()):
        for start in range(len(run) - k + 1):
            kmer = run[start:start + k]
            counts[min(kmer, kmer.translate(COMPLEMENT)[::-1]) if canonical else kmer] += 1
    return sorted((kmer.encode(), count) for kmer, count in counts.items())


def rows_of(text):
    return [(kmer, int(count)) for kmer, count in map(bytes.split, text.splitlines())]


def bases(seed, size, letters="ACGT" * 40 + "acgt" * 10 + "NnRY-"):
    return "".join(random.Random(seed).choices(letters, k=size))


def wrap(text, width):
    return "\n".join(text[start:start + width] for start in range(0, len(text), width))


def fasta(sequences, width):
    return "".join(f">GATTACAGATTACA >{number}\n{wrap(sequence, width)}\n"
                   for number, sequence in enumerate(sequences))


def fastq(sequences, width=1 << 30):
    """Qualities look like headers, + lines and bases."""
    return "".join(f"@ACGT{number}\n{wrap(sequence, width)}\n+{'ACGT' * (number % 2)}\n"
                   f"{wrap(('@+>A'[number % 4] + '@ACG+' * len(sequence))[:len(sequence)], width)}"
                   "\n" for number, sequence in enumerate(sequences))


SHORT = [bases(seed, size) for seed, size in enumerate([23, 9, 0, 1, 30, 4, 5, 0, 17])]
LAYOUTS = {
    "a.fa": fasta(SHORT, 7),
    "narrow.fa": "\ufeff\n" + fasta(SHORT, 1).replace("\n>", "\n\n>").rstrip(),
    "crlf.fa": fasta(SHORT, 3).replace("\n", "\r\n"),
    "a.fq": fastq(SHORT).rstrip(),
    "crlf.fq": "\r\n" + fastq(SHORT).replace("\n@ACGT4", "\n\n@ACGT4").replace("\n", "\r\n"),
    "wrapped.fq": fastq(SHORT, 5),
}


@pytest.mark.parametrize("k, split_size", [(5, 1), (17, 1), (1, 2), (12, 3), (5, 5), (2, 16),
                                           (13, 61), (5, "1M")])
def test_every_layout_at_any_split_size(millrace, k, split_size):
    Path("in").mkdir()
    for name, text in {**LAYOUTS, "empty.fa": ""}.items():
        Path("in", name).write_bytes(text.encode())
    done = millrace("kmer", "-k", k, "in", "--split-size", split_size, "--stats", "stats.json")
    expected = model(SHORT * len(LAYOUTS), k)
    assert expected and rows_of(done.stdout) == expected
    counters = json.loads(Path("stats.json").read_text())["counters"]
    assert counters["sequences"] == len(SHORT) * len(LAYOUTS)
    assert counters["kmers"] == sum(count for _, count in expected)


@pytest.mark.parametrize("k, canonical", [(k, k % 3 != 0) for k in range(1, 64)]
                         + [(32, False), (33, True), (63, True)])
def test_each_length(millrace, k, canonical):
    half = bases(k, 40, "ACGT")
    palindrome = half + half.translate(COMPLEMENT)[::-1]
    sequences = [bases(0, 3000), "T" * 70, "A" * 70, "T" * 33 + "A" * 33, palindrome,
                 palindrome[:39] + "CC" + palindrome[41:]]
    Path("in.fa").write_text(fasta(sequences, 60))
    done = millrace("kmer", "-k", k, *["--canonical"] * canonical, "in.fa", "--split-size", 1500)
    assert rows_of(done.stdout) == model(sequences, k, canonical)


@pytest.mark.parametrize("layout, k, canonical", [(fasta, 3, False), (fastq, 21, True)])
def test_rna_counts_as_dna(millrace, layout, k, canonical):
    dna = [bases(seed, 200) for seed in range(5)]
    Path("in").write_text(layout([read.replace("T", "U").replace("t", "u") for read in dna], 300))
    done = millrace("kmer", "-k", k, *["--canonical"] * canonical, "in", "--split-size", 150)
    assert b"T" in done.stdout and rows_of(done.stdout) == model(dna, k, canonical)


def test_lines_beyond_the_record_limit(millrace):
    unit, copies, k = bases(1, 1000, "ACGT"), 4500, 21
    Path("long.fa").write_text(f">{'ACGT' * 100_000}\n{unit * copies}\n")
    Path("long.fq").write_text(f"@a\n{unit * copies}\n+\n{'@' * 1000 * copies}\n@b\nA\n+\n+\n")
    millrace("kmer", "-k", k, "long.fa", "long.fq", "--memory", "32M", "--split-size", "300K",
             "-o", "out", ranks=2)
    once, twice = dict(model([unit], k)), model([unit * 2], k)
    assert read_rows("out") == [
        (kmer, 2 * (once.get(kmer, 0) + (copies - 1) * (count - once.get(kmer, 0))))
        for kmer, count in twice]


def test_line_ends_across_buffers(millrace):
    sequences = [bases(2, 150_000)]
    for width in (1, 2, 3):
        Path(f"{width}.fa").write_bytes(fasta(sequences, width).replace("\n", "\r\n").encode())
    done = millrace("kmer", "-k", 4, "1.fa", "2.fa", "3.fa", "--split-size", "1G")
    assert rows_of(done.stdout) == model(sequences * 3, 4)


def test_many_kmers_around_one_repeat(millrace):
    """They share a minimizer, and outnumber its tally: each is counted in two parts."""
    repeat = bases(3, 55, "ACGT")
    flanks = [bases(seed, 16, "ACGT") for seed in range(5000)]
    sequences = [flank[:8] + repeat + flank[8:] for flank in flanks]
    sequences += sequences[:-100]
    Path("in.fa").write_text(fasta(sequences, 80))
    millrace("kmer", "-k", 63, "-C", "--min-count", 2, "in.fa", "-o", "out")
    assert read_rows("out") == [row for row in model(sequences, 63, True) if row[1] >= 2]


def test_compressed_input_and_least_count(millrace):
    Path("a.fa.gz").write_bytes(gzip.compress(LAYOUTS["narrow.fa"].encode()))
    subprocess.run(["zstd", "-q", "-o", "b.fq.zst"], input=LAYOUTS["wrapped.fq"].encode(),
                   check=True)
    millrace("kmer", "-k", 3, "a.fa.gz", "b.fq.zst", "--min-count", 4, "--split-size", 1,
             "-o", "out.h5")
    assert read_rows("out.h5") == [row for row in model(SHORT * 2, 3) if row[1] >= 4]


READ = "@r\nACGT\n+\nIIII\n"
PAST_THE_HEAD = READ * 1200


@pytest.mark.parametrize("good, bad, fault", [
    ("\n", "ACGT\n", "must begin with >"),
    (">a\nACGT\nAC", ">b\nACGT\n", "no base"),
    (">a\nAC", "\0T\n", "no base"),
    ("", ">a\rACGT\rACGT\r", "holds a CR"),
    (">a\nAC\n", ">" + "A" * (1 << 20) + "\nAC\n", "1 MiB"),
    (PAST_THE_HEAD, "r\nACGT\n+\nIIII\n" + READ, "must begin with @"),
    (PAST_THE_HEAD, "@r\nACGT\n" + READ, "its + line"),
    (PAST_THE_HEAD, "@r\nACGT\n+\nIII\n" + READ, "qualities"),
    (PAST_THE_HEAD, "@r\nACGT\n+\n", "qualities"),
    (PAST_THE_HEAD, "@r\nAC", "its + line"),
    (PAST_THE_HEAD, "@r\nAC\nGT\n+\nII\nII\n" + READ, "--split-size"),
], ids=lambda text: text[-16:])
def test_malformed_input_is_refused(millrace, good, bad, fault):
    """A split ends just where the fault begins."""
    Path("bad.txt").write_bytes((good + bad).encode())
    split_size = len(good) if 0 < len(good) and len(bad) < 100 else "4M"
    done = millrace("kmer", "-k", 3, "bad.txt", "--split-size", split_size, "-o", "out", status=2)
    assert f"bad.txt, offset {len(good)}: " in done.stderr and fault in done.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("options", [[], ["-k", 0], ["-k", 64]])
def test_length_is_checked(millrace, options):
    Path("in.fa").write_text(">a\nACGT\n")
    assert "length" in millrace("kmer", *options, "in.fa", status=2).stderr


@pytest.mark.skipif(not (shutil.which("jellyfish") and EXAMPLES.is_dir()),
                    reason="needs jellyfish and bowtie2-examples")
@pytest.mark.parametrize("name, k, canonical", [
    ("reference/lambda_virus.fa.gz", 63, False),
    ("reads/reads_1.fq.gz", 31, True),
    ("reads/longreads.fq.gz", 8, False),
])
def test_agrees_with_jellyfish(millrace, name, k, canonical):
    Path("plain").write_bytes(gzip.decompress((EXAMPLES / name).read_bytes()))
    flags = ["--canonical"] * canonical
    subprocess.run(["jellyfish", "count", "-m", str(k), "-s", "1M", *flags, "plain"], check=True)
    dump = subprocess.check_output(["jellyfish", "dump", "-c", "mer_counts.jf"])
    expected = sorted(rows_of(dump))
    assert len(expected) > 40_000
    millrace("kmer", "-k", k, *flags, "plain", "--split-size", "20K", "-o", "out", ranks=2)
    assert read_rows("out") == expected
    assert rows_of(millrace("kmer", "-k", k, *flags, EXAMPLES / name).stdout) == expected
