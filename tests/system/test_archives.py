"""Archives and foreign formats, through the whole program. tests/unit/input has the fine points."""

import gzip
import io
import json
import lzma
import pickle
import random
import struct
import subprocess
import tarfile
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import pytest

TEXT = b"the cat sat\n" * 50


def tar(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zip_of(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


ARCHIVES = {"in.tar.gz": lambda members: gzip.compress(tar(members)), "in.zip": zip_of}


@pytest.mark.parametrize("name", ARCHIVES)
def test_members_have_their_own_paths_and_line_numbers(millrace, name):
    Path(name).write_bytes(ARCHIVES[name]({
        "a.txt": b"x\nno end", "K\u00f6ln/b.txt": "y\nend\n".encode("utf-16"),
        "c.xz": lzma.compress(b"end\n")}))
    assert millrace("grep", "end", name).stdout.decode() == (
        f"{name}/a.txt:2\tno end\n{name}/K\u00f6ln/b.txt:2\tend\n{name}/c.xz:1\tend\n")
    rows = dict(row.split(b"\t") for row in millrace("index", name).stdout.splitlines())
    assert json.loads(rows[b"y"]) == {f"{name}/K\u00f6ln/b.txt": 1}


@pytest.mark.parametrize("options", [[], ["--isolate", "--skip-bad-files"]])
def test_many_members_on_several_ranks(millrace, options):
    generator = random.Random(3)
    lines = [b"%d\n" % generator.randrange(5000) for _ in range(60000)]
    for part, (name, pack) in enumerate(ARCHIVES.items()):
        mine = lines[part::2]
        Path(name).write_bytes(pack({f"{i}": b"".join(mine[i::300]) for i in range(300)}))
    common = [*ARCHIVES, "--memory", "32M", "--reducers", 3, *options]
    assert millrace("sort", *common, ranks=3).stdout == b"".join(sorted(lines))
    counts = sorted(Counter(line.strip() for line in lines).items())
    assert millrace("wordcount", *common).stdout == b"".join(b"%s\t%d\n" % row for row in counts)


def test_a_job_with_its_own_reader_gets_the_members(millrace):
    Path("in.tar.xz").write_bytes(lzma.compress(tar({"a.fa": b">a\nAAA", "b.fa": b">b\nAA\n"})))
    assert millrace("kmer", "-k", 2, "in.tar.xz").stdout == b"AA\t3\n"


def hadoop_block(data):
    return struct.pack(">II", len(TEXT), len(data)) + data


def brotli(data):
    return subprocess.run(["brotli"], input=data, capture_output=True, check=True).stdout


FOREIGN = {
    "part.snappy": (lambda: hadoop_block(b"\xd8\x04\x2cthe cat sat\n"), "Snappy"),
    "part.lz4": (lambda: hadoop_block(b"\xcfthe cat sat\n\x0c\0"), "Hadoop LZ4"),
    "part.lzo_deflate": (lambda: hadoop_block(b"\x1dthe cat sat\n\x11\0\0"), "LZO"),
    "part.lzo": (lambda: b"\x89LZO\0\r\n\x1a\n", "lzop"),
    "part.deflate": (lambda: zlib.compress(TEXT, 3), "zlib"),
    "zlib": (lambda: zlib.compress(TEXT), "zlib"),
    "part-00000": (lambda: b"SEQ\6\x19org.apache.hadoop.io.Text", "SequenceFile"),
    "000000_0": (lambda: b"ORC\x11\0\0\x0a\6", "ORC"),
    "a.txt.br": (lambda: brotli(TEXT), "Brotli"),
    "small.BR": (lambda: brotli(b"cat\n"), "Brotli"),
    "a.docx": (lambda: zip_of({"word/document.xml": TEXT}), "office document"),
    "sheet": (lambda: zip_of({"[Content_Types].xml": TEXT}), "office document"),
    "paper": (lambda: b"%PDF-1.4\n" + TEXT, "PDF"),
    "model.gz": (lambda: gzip.compress(pickle.dumps(TEXT, 4)), "pickle"),
}


@pytest.mark.parametrize("packed", [False, True])
def test_foreign_formats_are_named_and_never_counted(millrace, packed):
    files = {name: make() for name, (make, _) in FOREIGN.items()}
    files.update({"orchids": b"ORCHID\n", "leiame.br": b"texto\n"})
    if packed:
        Path("in").write_bytes(tar(files))
    else:
        Path("in").mkdir()
        for name, data in files.items():
            Path("in", name).write_bytes(data)
    assert "which this job cannot read" in millrace("wordcount", "in", status=2).stderr
    run = millrace("wordcount", "in", "--skip-bad-files")
    assert run.stdout == b"ORCHID\t1\ntexto\t1\n"
    for name, (_, kind) in FOREIGN.items():
        assert any(f"in/{name} is " in line and kind in line for line in run.stderr.splitlines())
