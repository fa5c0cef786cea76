"""A job changes nothing but its output, and leaves out of its input only what it wrote itself."""

import json
import os
import signal
import stat
from pathlib import Path

import h5py
import pytest

from launch import wait_until
from results import read_rows

COUNTS = [(b"a", 1), (b"b", 1), (b"c", 1)]


@pytest.fixture(autouse=True)
def inputs(working_folder):
    for name in "abc":
        put(f"in/{name}.txt", name + "\n")
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("line, message", [
    ("wordcount --stats in/a.txt in/b.txt", "not an earlier --stats file"),
    ("wordcount in --stats config.json", "not an earlier --stats file"),
    ("wordcount in --report page.html", "not an earlier --report file"),
    ("wordcount in --report notes.h5", "not an earlier --report file"),
    ("wordcount in --stats --quiet", "--stats needs a value"),
    ("wordcount in -o --overwrit", "--output needs a value"),
    ("wordcount in --exclude -o o", "--exclude needs a value"),
    ("wordcount in --stats -", "/dev/stdout"),
    ("stream in --map ./map.txt --report map.txt", "depends on"),
    ("stream in --map ./map.txt -o map.txt --overwrite", "depends on"),
    ("sort --files-from list.txt -o list.txt --overwrite", "is an input"),
    ("sort --files-from list.txt -o in/a.txt --overwrite --skip-bad-files", "is an input"),
    ("sort in -o in/a.txt --overwrite", "in/a.txt is an input"),
    ("sort in -o in/a.txt --overwrite --skip-bad-files", "in/a.txt is an input"),
    ("sort in/*.txt -o link/../in/a.txt --overwrite", "in/a.txt is an input"),
    ("sort link -o hard.txt --overwrite", "link/b.txt is an input"),
    ("sort in -o notes.h5 --overwrite", "not a Millrace result"),
    ("sort in -o notes.txt --overwrite", "not a Millrace result"),
    ("sort in/a.txt -o link --overwrite", "holds in/a.txt"),
    ("sort in -o o --checkpoint o", "outside the output"),
    ("sort in -o new/o --checkpoint ./new/x/../o/saved", "outside the output"),
    ("sort in -o in/o --scratch link/o", "outside the output"),
    ("sort in -o o --stats o/stats.json", "outside the output"),
    ("sort in --stats s --checkpoint s", "both name"),
    ("sort in --stats millrace.plan --checkpoint .", "file of the checkpoint"),
    ("sort in --checkpoint flat", "lease.2024"),
    ("sort missing -o new/deep/o.h5", "missing"),
    ("gen text --size=1K -o x.gz", "cannot write .gz"),
    ("gen text --size=1K -o notes.mine --overwrite", "not a Millrace result"),
    ("sort in -o x.orc", "cannot write .orc"),
    ("sort in -o x.XLSX", "cannot write .XLSX"),
    ("sort in -o x.txt.xz", "cannot write .xz"),
    ("sort in -o x.json", "cannot write .json"),
    ("wordcount in -o x.bed", "keys and values as .bed"),
    ("sort in --record-size 2 -o x.tsv", "binary records"),
    ("sort in --delimiter , -o x.tsv", "line end or binary data"),
])
def test_harm_is_refused_and_nothing_changes(millrace, line, message):
    put("config.json", '{"job": "mine", "seconds": 3}')
    put("page.html", "<!DOCTYPE html>\n<p>mine")
    put("list.txt", "in/a.txt\n")
    put("flat/lease.2024", "The tenant agrees")
    put("map.txt", "#!/bin/sh\ncat\n")
    os.chmod("map.txt", 0o755)
    os.symlink("in", "link")
    os.link("in/b.txt", "hard.txt")
    with h5py.File("notes.h5", "w") as file:
        file.attrs["format_version"] = 1
    os.symlink("notes.h5", "notes.txt")
    os.link("notes.h5", "notes.mine")
    before = snapshot()
    assert message in millrace(*line.split(), status=2).stderr
    assert snapshot() == before


def test_an_option_can_be_a_value_when_that_is_plain(millrace):
    put("in/d.txt", "--quiet\n")
    assert b"d.txt" in millrace("grep", "--pattern", "--quiet", "in", "--stats=-s").stdout
    assert json.loads(Path("-s").read_text())["output_rows"] == 1


@pytest.mark.parametrize("output", ["in/o.h5", "in/o"])
def test_a_second_run_leaves_out_what_the_first_wrote(millrace, output):
    command = ["wordcount", "in", "-o", output, "--stats=in/s", "--report=in/r", "--overwrite"]
    millrace(*command)
    assert f"(3, written by this job): {output}, in/r, in/s" in millrace(*command).stderr
    assert read_rows(output) == COUNTS


@pytest.mark.parametrize("source, output", [("in", "o/part-00000.h5"), ("o/part-00000.h5", "o"),
                                            ("o", "o")])
def test_a_result_is_not_replaced_in_part_or_while_it_is_read(millrace, source, output):
    millrace("wordcount", "in", "-o", "o")
    before = snapshot()
    millrace("sort", source, "-o", output, "--overwrite", status=2)
    assert snapshot() == before


def test_a_text_result_is_known_until_it_is_edited(millrace):
    command = ["sort", "in", "-o", "in/all.txt", "--overwrite"]
    millrace(*command)
    if not os.listxattr("in/all.txt"):
        pytest.skip("no extended attributes here")
    millrace(*command)
    assert Path("in/all.txt").read_text() == "a\nb\nc\n"
    put("in/all.txt", "x\ny\nz\n")
    millrace(*command, status=2)
    assert Path("in/all.txt").read_text() == "x\ny\nz\n"


@pytest.mark.parametrize("option", ["--scratch", "--checkpoint"])
@pytest.mark.parametrize("folder", [".", "sub"])
def test_files_in_scratch_and_checkpoint_are_read(millrace, option, folder):
    put("in/sub/d.txt", "d\n")
    before = snapshot()
    assert millrace("sort", ".", option, folder, cwd="in").stdout == b"a\nb\nc\nd\n"
    assert snapshot() == before


@pytest.mark.parametrize("folder", ["saved", "in"])
def test_a_checkpoint_is_private_and_its_advice_is_safe(millrace, folder):
    options = ["in", "-o", "o", "--checkpoint", folder, "--checkpoint-interval=0", "--reduce"]
    millrace("stream", "--map=cat", *options, "false", status=1)
    ours = [path for path in Path(folder).iterdir() if path.suffix != ".txt"]
    assert {mode(path) for path in ours} == {0o600} and len(ours) > 1
    assert mode(folder) == (0o700 if folder == "saved" else 0o755)
    refusal = millrace("stream", "--map=cat", *options, "cat", status=2).stderr
    assert f"remove the file {folder}/millrace.plan" in refusal
    os.remove(f"{folder}/millrace.plan")
    millrace("stream", "--map=cat", *options, "cat")
    assert [key for key, _ in read_rows("o")] == [b"a", b"b", b"c"]
    assert {mode(path) for path in Path("o").iterdir()} == {0o644}


@pytest.mark.parametrize("output", ["o.h5", "o.txt", "o"])
def test_overwrite_keeps_permissions(millrace, output):
    command = ["sort", "in", "-o", output, "--stats=s", "--report=r", "--overwrite"]
    millrace(*command)
    for path in map(Path, [output, "s", "r", *Path().glob("o/*")]):
        assert mode(path) == (0o755 if path.is_dir() else 0o644)
        path.chmod(0o710 if path.is_dir() else 0o600)
    millrace(*command, "--reducers=3")
    for path in map(Path, [output, "s", "r", *Path().glob("o/*")]):
        assert mode(path) == (0o710 if path.is_dir() else 0o600)


@pytest.mark.parametrize("selection", [["empty"], ["in", "--include=*.log"],
                                       ["bad.gz", "--skip-bad-files"]])
def test_no_input_replaces_no_result(millrace, selection):
    os.mkdir("empty")
    Path("bad.gz").write_bytes(b"\x1f\x8b\x08\0 this is not deflated")
    millrace("wordcount", "in", "-o", "o.h5")
    done = millrace("wordcount", *selection, "-o", "o.h5", "--overwrite", status=2)
    assert "stays" in done.stderr
    assert read_rows("o.h5") == COUNTS


@pytest.mark.parametrize("ranks, number", [(None, signal.SIGINT), (None, signal.SIGTERM),
                                           (2, signal.SIGINT)])
def test_a_signal_during_the_merge_publishes_nothing(millrace, ranks, number):
    millrace("gen", "distinct", "--size=32M", "-o", "data/big")
    millrace("wordcount", "in", "-o", "o.h5")
    running = millrace.start("sort", "data", "-o", "o.h5", "--overwrite", "--compress",
                             "--delimiter= ", ranks=ranks)
    wait_until(lambda: list(Path().glob(".o.h5.millrace-*/result")))
    running.send_signal(number)
    assert running.wait(status=None).status != 0
    assert read_rows("o.h5") == COUNTS


@pytest.mark.parametrize("arguments", [["out"], ["out/*"], ["out/_SUCCESS", "out/_temporary",
                                                            "out/_logs", "out/_static",
                                                            "out/__init__.py", "out/part-00000"]])
def test_hadoop_markers_are_left_out(millrace, arguments):
    for name in ["part-00000", "_static/x", "__init__.py", "_SUCCESS", "_temporary/0/part-00000",
                 "_logs/history", ".part-00000.crc"]:
        put("out/" + name, name + "\n")
    done = millrace("sort", *arguments)
    assert done.stdout == b"__init__.py\n_static/x\npart-00000\n"
    assert "out/_temporary" in done.stderr
    assert ("out/.part-00000.crc" in done.stderr) == (arguments == ["out"])


def test_names_like_markers_are_read_when_they_are_none(millrace):
    put("in/_logs/d", "d\n")
    put("in/_temporary/e", "e\n")
    assert millrace("sort", "in").stdout == b"a\nb\nc\nd\n"
    assert millrace("sort", "in/_temporary").stdout == b"e\n"


@pytest.mark.parametrize("argument", ["in", "in/*"])
def test_a_folder_gives_each_file_once(millrace, argument):
    put("in/v2/d.txt", "d\n")
    put("outside", "e\n")
    for name, target in [("0current", "c.txt"), ("latest", "v2"), ("x", "../outside"), ("y", "x")]:
        os.symlink(target, "in/" + name)
    done = millrace("grep", ".", argument)
    assert [line.split(b":")[0] for line in done.stdout.splitlines()] == [
        b"in/a.txt", b"in/b.txt", b"in/c.txt", b"in/v2/d.txt", b"in/x"]
    assert "in/0current" in done.stderr


def test_top_ranks_by_the_first_field(millrace):
    put("rows", "a\t9\tx\nb\t20\ty\nc\t100\tz\nd\t30 kg\ne\tnone\nf\t25,w\n")
    millrace("stream", "rows", "--map=cat", "-o", "o.h5")
    top = millrace("cat", "--top", "5", "o.h5").stdout
    assert [line[:1] for line in top.splitlines()] == [b"c", b"d", b"f", b"b", b"a"]


@pytest.mark.parametrize("source, output, lines", [
    ("a.csv", "s.csv", ['1,"x, y"', "2,z"]), ("a.csv", "S.CSV", ["1,x", "2,z"]),
    ("a.tsv", "s.TSV", ["1\tx", "2\tz"]), ("a.jsonl", "b.jsonl", ['{"a": 1}', '{"b": [2]}']),
    ("a.jsonl", "b.ndjson", ["7", '{"a": 1}', '{"cut']), ("a.jsonl", "b.jsonl", ['"x"', "1"]),
    ("part-00000", "b.jsonl", ['{"a": 1}', '{"b": 2}'])])
def test_sorted_lines_stay_as_they_were(millrace, source, output, lines):
    put(source, "\n".join(lines[::-1] + lines) + "\n")
    millrace("sort", "-u", source, "-o", output)
    assert Path(output).read_text().splitlines() == lines


@pytest.mark.parametrize("lines, options", [(["plain", "{}"], []), (["[INFO] a [1]"], []),
                                            (["{}"], ["--format=jsonl"])])
def test_other_lines_become_json(millrace, lines, options):
    put("text", "\n".join(lines))
    millrace("sort", "text", "-o", "o.jsonl", *options)
    assert [json.loads(line)["key"] for line in Path("o.jsonl").read_text().splitlines()] == lines


@pytest.mark.parametrize("output", ["o.tsv", "o.txt"])
def test_fixed_size_values_must_be_text(program, output):
    write = program("write_result")
    arguments = ["bytes", "fixed:2", "bytes", "-o", output]
    write(*arguments, input=b'{"key":"k","value":"\\n!"}\n\n', status=2)
    write(*arguments, input=b'{"key":"k","value":"ok"}\n\n')
    assert Path(output).read_text() == "k\tok\n"


def test_binary_values_are_refused_as_tsv(millrace):
    done = millrace("stream", "in", "--map", r"printf 'k\t\001\000\n'", "-o", "o.tsv", status=2)
    assert "binary data" in done.stderr and os.listdir() == ["in"]


@pytest.mark.parametrize("hidden, ranks", [([], None), ([".snakemake_timestamp"], 2)])
def test_an_empty_folder_is_filled(millrace, hidden, ranks):
    os.mkdir("o", 0o750)
    for name in hidden:
        put("o/" + name, "mine")
    inode = os.stat("o").st_ino
    millrace("wordcount", "../in", "-o", ".", "--reducers=2", cwd="o", ranks=ranks)
    assert os.stat("o").st_ino == inode
    millrace("wordcount", "in", "-o", "o", status=2)
    for reducers in (2, 1):
        parts = [f"part-0000{i}.h5" for i in range(reducers)]
        assert sorted(os.listdir("o")) == hidden + ["manifest.json"] + parts
        assert read_rows("o") == COUNTS and mode("o") == 0o750
        millrace("wordcount", "in", "-o", "o", "--reducers=1", "--overwrite")


def test_parts_that_a_killed_run_moved_in_are_taken_out(millrace):
    millrace("sort", "in", "-o", "earlier", "--reducers=3")
    staging = Path("o/.o.millrace-abcdef")
    staging.mkdir(parents=True)
    os.rename("earlier/part-00002.h5", "o/part-00002.h5")
    os.rename("earlier", staging / "result")
    os.utime(staging, (0, 0))
    millrace("wordcount", "in", "-o", "o", "--reducers=1")
    assert sorted(os.listdir("o")) == ["manifest.json", "part-00000.h5"]


@pytest.mark.parametrize("output", ["new/deep/o.h5", "new/deep/o/"])
def test_missing_parents_are_made(millrace, output):
    millrace("wordcount", "in", "-o", output, "--stats=new/stats.json", "--checkpoint=new/saved")
    assert read_rows(output) == COUNTS and sorted(os.listdir("new")) == ["deep", "stats.json"]
