"""Results and a key/value store that release 0.1.0 wrote must open whole in every later build."""

import json
import tarfile
from pathlib import Path

import pytest

from kv_support import serve_fixture  # noqa: F401
from results import read_attributes, read_manifest

ARCHIVE = Path(__file__).parent / "data" / "release-0.1.0.tar.xz"
COUNTS = b"and\t1\ncat\t1\ndog\t1\nend\t1\nthe\t3\n"
ODD = b"\tempty key\na\nb\t\ncaf\xe9\t\xff\xfe\n"
PRINTED = {"counts.h5": COUNTS, "counts": COUNTS, "strings.h5": ODD, "packed.h5": ODD,
           "strings": ODD, "text": ODD, "jsonl": ODD, "lines.h5": b"b\na\n",
           "numbers.h5": b"-2\t0.1\n3\t-2.5\n10\tinf\n", "fixed.h5": b"zza\0caadef"}


@pytest.fixture(autouse=True)
def unpack(working_folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall()


@pytest.mark.parametrize("name", PRINTED)
def test_every_kind_of_result_opens(millrace, name):
    assert millrace("cat", name).stdout == PRINTED[name]
    assert b"matching checksums" in millrace("validate", name).stdout
    assert json.loads(millrace("info", "--json", name).stdout)["format_version"] == 1


def test_results_are_inputs(millrace):
    assert millrace("grep", "3", "counts").stdout.endswith(b"the\t3\n")
    assert millrace("wordcount", "pages.h5").stdout == (
        b"Home\t1\nmill\t2\nnext\t1\nrace\t1\nwater\t1\n")


def test_the_store_opens(serve):
    client = serve(folder="store").redis
    assert (client.dbsize(), client.mget("the", "colour")) == (6, [b"3", b"blue"])


def test_released_jobs_still_write_what_the_release_wrote(millrace):
    Path("words.txt").write_text("the cat and the dog\nthe end\n")
    millrace("wordcount", "words.txt", "-o", "again.h5")
    old, new = (json.loads(read_attributes(name)["manifest"]) for name in ("counts.h5", "again.h5"))
    assert list(new) == list(old) == list(read_manifest("counts"))
    for member in set(old) - {"options", "version", "counters"}:
        assert new[member] == old[member]
