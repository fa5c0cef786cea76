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


@pytest.mark.parametrize("arguments, expected", [
    (["in/a.zip", "--include", "*.txt"], "a c e"),
    (["in/a.zip", "--include", "*.txt", "--exclude", "old", "--exclude", "*.tar"], "a"),
    (["in/a.zip", "--include", "old/*"], "c"),
    (["in", "--include", "*.zip", "--exclude", "*.txt"], "b f"),
    (["in", "--include", "*.txt"], "extracted"),
    (["in", "--exclude", "*.zip"], "extracted"),
])
def test_filters_choose_among_members(millrace, arguments, expected):
    Path("in").mkdir()
    Path("in/a.txt").write_bytes(b"extracted")
    Path("in/a.zip").write_bytes(zip_of({
        "a.txt": b"a", "b.log": b"b", "old/c.txt": b"c", "_temporary/d.txt": b"d",
        "__MACOSX/._a.txt": b"\0\5", "inner.tar": tar({"e.txt": b"e", "f.log": b"f"})}))
    run = millrace("sort", *arguments)
    assert run.stdout.decode().split() == expected.split()
    assert ("look inside" in run.stderr) == (arguments == ["in", "--include", "*.txt"])


@pytest.mark.parametrize("job, warns", [
    (["grep", "K\u00f6ln"], True), (["grep", "K.ln"], True), (["grep", "-w", "ln"], True),
    (["grep", "Bonn"], False), (["grep", "--bytes", "K.ln"], False),
    (["wordcount"], True), (["index"], True),
])
def test_windows_1252_is_named_where_it_matters(millrace, job, warns):
    text = "Bonn\n" * 100000 + "K\u00f6ln\n"
    Path("old.txt").write_bytes(text.encode("cp1252"))
    Path("new.txt").write_bytes(("\u20ac\u043a\u043e\u0442\n" * 9999 + text).encode())
    said = millrace(*job, "new.txt", "old.txt").stderr
    assert ("old.txt has bytes that are not UTF-8" in said and "--encoding" in said) == warns
    assert "new.txt" not in said


def test_windows_1252_is_searched_once_named(millrace):
    Path("old.txt").write_bytes("Bonn\nK\u00f6ln\n".encode("cp1252"))
    run = millrace("grep", "K\u00f6ln", "old.txt", "--encoding", "windows-1252")
    assert run.stdout.decode() == "old.txt:2\tK\u00f6ln\n" and "--encoding" not in run.stderr


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_may_be_empty(millrace, name):
    Path(name).write_bytes(ARCHIVES[name]({}))
    run = millrace("wordcount", name)
    assert run.stdout == b"" and f"{name} holds no file to read" in run.stderr


@pytest.mark.parametrize("members, options", [
    ({}, []), ({".hidden": TEXT}, []), ({"a.txt": TEXT}, ["--include=*.log"]),
    ({"a.pdf": b"%PDF-1.4\n"}, ["--skip-bad-files"])])
def test_an_archive_that_gives_no_file_replaces_no_result(millrace, members, options):
    Path("in.tgz").write_bytes(gzip.compress(tar(members)))
    Path("out.txt").write_bytes(TEXT)
    command = ["sort", "in.tgz", "-o", "out.txt", "--overwrite", *options]
    said = millrace(*command, status=2).stderr
    assert "in.tgz holds no file to read" in said and "stays as it is" in said
    assert Path("out.txt").read_bytes() == TEXT
    Path("other.zip").write_bytes(zip_of({"a.log": b"x"}))
    millrace(*command, "other.zip")
    assert Path("out.txt").read_bytes() == b"x\n"


def test_a_job_with_its_own_reader_gets_the_members(millrace):
    Path("in.tar.xz").write_bytes(lzma.compress(tar({"a.fa": b">a\nAAA", "b.fa": b">b\nAA\n"})))
    assert millrace("kmer", "-k", 2, "in.tar.xz").stdout == b"AA\t3\n"


@pytest.mark.parametrize("encoding", ["UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"])
@pytest.mark.parametrize("word", ["cat", "\u043a\u043e\u0442"])
def test_wide_text_without_a_mark_needs_its_encoding(millrace, encoding, word):
    Path("in").write_bytes(f"{word} {word}\n".encode(encoding))
    assert f"--encoding {encoding}" in millrace("wordcount", "in", status=2).stderr
    assert millrace("wordcount", "in", "--encoding", encoding).stdout.decode() == f"{word}\t2\n"


def test_each_member_has_its_own_head(millrace):
    cycle = b"%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n"
    Path("in.tgz").write_bytes(gzip.compress(tar({"a.mtx": cycle, "b.csv": b"src,dst\n7,8\n"})))
    assert millrace("components", "in.tgz").stdout == b"1\t1\n2\t1\n7\t7\n8\t7\n"


def hadoop_block(data):
    return struct.pack(">II", len(TEXT), len(data)) + data


def brotli(data):
    return subprocess.run(["brotli"], input=data, capture_output=True, check=True).stdout


FOREIGN = {
    "part.snappy": (lambda: hadoop_block(b"\xd8\x04\x2cthe cat sat\n"), "Snappy"),
    "part.lz4": (lambda: hadoop_block(b"\xcfthe cat sat\n\x0c\0"), "Hadoop LZ4"),
    "part.lzo_deflate": (lambda: hadoop_block(b"\x1dthe cat sat\n\x11\0\0"), "LZO"),
    "unnamed": (lambda: hadoop_block(b"\xd8\x04\x2cthe cat sat\n"), "Hadoop"),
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
