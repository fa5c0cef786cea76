"""millrace kmer --spectrum, against a model in Python and against jellyfish histo."""

import collections
import shutil
import subprocess
from pathlib import Path

import pytest

from results import read_rows
from test_kmer import bases, model


@pytest.fixture
def reads():
    genome = bases(1, 3000, "ACGT")
    sequences = [genome[start:start + 100] for start in range(0, 2900, 7)] + ["A" * 3000]
    Path("in.fa").write_text("".join(f">read\n{sequence}\n" for sequence in sequences))
    return sequences


@pytest.mark.parametrize("k, least, ranks", [(5, 1, None), (21, 1, 2), (40, 3, None)])
def test_spectrum(millrace, reads, k, least, ranks):
    millrace("kmer", "-k", k, "-C", "--spectrum", "--min-count", least, "in.fa", "--split-size",
             "9K",
             "--reducers", 3, "-o", "out.h5", ranks=ranks)
    counts = collections.Counter(count for _, count in model(reads, k, True) if count >= least)
    assert read_rows("out.h5") == sorted(counts.items())


@pytest.mark.skipif(not shutil.which("jellyfish"), reason="needs jellyfish")
def test_agrees_with_jellyfish(millrace, reads):
    subprocess.run(["jellyfish", "count", "-m", "21", "-s", "1M", "-C", "in.fa"], check=True)
    expected = subprocess.check_output(["jellyfish", "histo", "mer_counts.jf"])
    assert millrace("kmer", "-k", 21, "-C", "--spectrum",
                    "in.fa").stdout.split() == expected.split()
