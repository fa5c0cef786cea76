"""Results as other programs read them, and the tools that read them."""

import base64
import ctypes
import json
import math
import os
import random
import re
import resource
import struct
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from launch import ROOT, SANITIZED
from results import read_attributes, read_rows

ODD_ROWS = [(b"", b"empty key"), (b"a", None), (b"b", b""), (b"caf\xc3\xa9", b'"\\\x01'),
            (b"caf\xe9", b"\xff\xfe"), (b"long" * 2000, b"x" * 70000), (b"z", None)]
COUNTS = [(b"cat", 2), (b"dog", 7), (b"eel", 2), (b"fox", -1), (b"the", 9)]
MANUAL = (ROOT / "docs" / "result-format.md").read_text()


def encode_row(row):
    members = {}
    for name, field in zip(("key", "value"), row):
        if isinstance(field, bytes):
            members[name + "_base64"] = base64.b64encode(field).decode()
        elif field is not None:
            members[name] = field if math.isfinite(field) else str(field)
    return json.dumps(members, separators=(",", ":")) + "\n"


def decode_row(line):
    members = json.loads(line)

    def field(name):
        if name + "_base64" in members:
            return base64.b64decode(members[name + "_base64"], validate=True)
        value = members.get(name)
        return value.encode() if isinstance(value, str) else value
    return field("key"), field("value")


def as_text(rows):
    def show(field):
        return field if isinstance(field, bytes) else str(field).encode()
    return b"".join(b"\t".join(show(field) for field in row if field is not None) + b"\n"
                    for row in rows)


@pytest.fixture
def write(program):
    """Deals the rows round to the parts of a result."""
    def run(rows, *options, schema="bytes bytes bytes", parts=3, **launch):
        lines = "".join("".join(map(encode_row, rows[i::parts])) + "\n" for i in range(parts))
        return program("write_result")(*schema.split(), *options, input=lines.encode(), **launch)
    return run


@pytest.fixture
def counts(write):
    for name in ("counts", "counts.h5"):
        write(COUNTS, "-o", name, schema="bytes int64 bytes")


@pytest.mark.parametrize("options", ["r.h5", "r.h5 --compress", "r.h5 --layout packed", "r",
                                     "r --compress", "r --layout strings"])
def test_h5py_and_h5dump_read_every_layout(write, millrace, options):
    name = options.split()[0]
    rows = sorted(ODD_ROWS + [(b"k%d" % i, b"v" * (i % 23)) for i in range(20000)],
                  key=lambda row: row[0])
    assert write(rows, "-o", *options.split()).stderr == ""
    assert read_rows(name) == rows
    dump = subprocess.run(["h5dump", "-o", os.devnull, "r/part-00001.h5" if name == "r" else name],
                          capture_output=True, check=True)
    assert b'"format_version"' in dump.stdout and dump.stderr == b""
    assert millrace("cat", name).stdout == as_text(rows)
    assert millrace("validate", name).stdout.startswith(b"ok: 20007 rows")


def test_hdf5_can_edit_and_repack_our_strings(write, millrace):
    write(ODD_ROWS, "-o", "r.h5")
    with h5py.File("r.h5", "r+") as file:
        file["notes"] = ["more strings"] * 5000
    subprocess.run(["h5repack", "r.h5", "repacked.h5"], check=True)
    for name in ("r.h5", "repacked.h5"):
        assert read_rows(name) == ODD_ROWS
        assert millrace("cat", name).stdout == as_text(ODD_ROWS)


def test_the_checksum_is_as_the_manual_says(write):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    write(ODD_ROWS, "-o", "packed.h5", "--layout", "packed")
    write(ODD_ROWS, "-o", "strings.h5", "--compress")
    with h5py.File("packed.h5") as file:
        streams = [file[name][:].tobytes() for name in (
            "keys/data", "keys/offsets", "values/data", "values/offsets", "has_value")]
    expected = xxh3(struct.pack("<5Q", *(xxh3(data, len(data)) for data in streams)), 40)
    for name in ("packed.h5", "strings.h5"):
        manifest = json.loads(read_attributes(name)["manifest"])
        assert manifest["parts"][0]["checksum"] == f"{expected:016x}"


def test_a_late_nul_turns_strings_into_packed(write):
    rows = [(b"%06d" % i, None) for i in range(5000)] + [(b"z\0z", None)]
    assert write(rows, "-o", "r.h5").stderr.count("NUL") == 1
    with h5py.File("r.h5") as file:
        assert isinstance(file["keys"], h5py.Group) and "values" not in file
    assert read_rows("r.h5") == rows


def test_json_lines_hold_any_bytes(write, millrace):
    rows = [(b"\0", b"\n\t")] + ODD_ROWS[1:]
    write(rows, "-o", "r.jsonl")
    write(rows, "-o", "parts", "--format", "jsonl")
    lines = Path("r.jsonl").read_bytes()
    assert [decode_row(line) for line in lines.splitlines()] == rows
    assert millrace("cat", "--format", "jsonl", "parts").stdout == lines
    assert write(rows, "--format", "jsonl").stdout == lines


@pytest.mark.parametrize("value_type, value", [("fixed:2", b"\r\n"), ("none", None)])
def test_fixed_records_come_out_as_their_bytes(write, millrace, value_type, value):
    rows = [(bytes([i, 0, 10]), value) for i in range(20)]
    raw = b"".join(key + (value or b"") for key, _ in rows)
    for options in (["r.h5"], ["r.txt"], ["r", "--format", "text"]):
        write(rows, "-o", *options, schema=f"fixed:3 {value_type} bytes")
    assert read_rows("r.h5") == rows
    assert millrace("cat", "r.h5").stdout == millrace("cat", "r").stdout == raw
    assert Path("r.txt").read_bytes() == raw


def test_doubles_print_as_python_does(write):
    rng = random.Random(1)
    numbers = [2.0 ** i for i in range(-1074, 1024)] + [rng.random() for _ in range(2000)]
    numbers += struct.unpack("4000d", rng.randbytes(32000))
    numbers = [number for number in numbers if not math.isnan(number)]
    printed = write([(number, None) for number in numbers], schema="double none input", parts=1)
    assert printed.stdout.decode().split() == [repr(x).removesuffix(".0") for x in numbers]


def test_top(write, millrace, counts):
    best = sorted(COUNTS, key=lambda row: -row[1])
    for wanted in (0, 3, 99):
        assert millrace("cat", "--top", wanted, "counts").stdout == as_text(best[:wanted])
    best = [(b"h", b"9007199254740993"), (b"g", b"9007199254740992"), (b"a", b"1e2"),
            (b"b", b" 100"), (b"c", b"9.5"), (b"d", b"-3"), (b"f", b"nan"), (b"e", b"apple"),
            (b"0", None)]
    write(sorted(best), "-o", "text")
    assert millrace("cat", "text", "--top=8").stdout == as_text(best[:8])


def test_thousands_of_parts_need_little_memory_and_few_files(write, millrace):
    rows = [(b"%05d" % (i // 7), i) for i in range(4000)]
    parts = 300 if SANITIZED else 1100
    merged = sorted(rows, key=lambda row: (row[0], row[1] % parts))
    limits = ["prlimit", "--nofile=256", "time", "-f%M"]
    write(rows, "-o", "r", schema="bytes int64 bytes", parts=parts, prefix=limits)
    printed = millrace("cat", "--memory", "32M", "r", prefix=limits, env={"TMPDIR": "."})
    assert printed.stdout == as_text(merged)
    assert SANITIZED or int(printed.stderr) < (32 + 16) * 1024
    assert os.listdir() == ["r"]


def test_cat_ends_quietly_without_a_reader_and_loudly_on_a_full_disk(millrace, counts):
    reading, writing = os.pipe()
    os.close(reading)
    assert millrace("cat", "counts", stdout=writing).stderr == ""
    os.close(writing)
    with open("/dev/full", "wb") as full:
        for tool in ("cat", "info"):
            assert "No space left" in millrace(tool, "counts", stdout=full, status=1).stderr


def test_a_failed_write_says_one_line(write):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
    failed = write(ODD_ROWS, "-o", "r.h5", status=1, preexec_fn=limit)
    assert re.fullmatch(r"millrace: cannot write \S*r\.h5\S*: File too large\n", failed.stderr)
    assert os.listdir() == []


def test_damage_is_named(millrace, counts):
    for part in ("counts/part-00000.h5", "counts/part-00002.h5"):
        intact = Path(part).read_bytes()
        Path(part).write_bytes(intact.replace(b"cat", b"cow").replace(b"eel", b"elk"))
    assert re.findall(r"part-\d+", millrace("validate", "counts", status=1).stderr) == [
        "part-00000", "part-00002"]
    assert "checksum" in millrace("cat", "counts", status=1).stderr
    os.remove("counts/part-00000.h5")
    missing = millrace("cat", "counts", status=1)
    assert missing.stdout == b"" and "part-00000.h5 is missing" in missing.stderr

    intact = Path("counts.h5").read_bytes()
    Path("counts.h5").write_bytes(intact.replace(b"write_result", b"wrote_result"))
    damaged = millrace("info", "counts.h5", status=1)
    assert re.fullmatch(r"millrace: counts.h5 is damaged.*\n", damaged.stderr)


def test_newer_formats_and_other_files_are_refused(millrace, counts):
    with h5py.File("counts.h5", "r+") as file:
        file.attrs["format_version"] = 3
    manifest = json.loads(Path("counts/manifest.json").read_text())
    Path("counts/manifest.json").write_text(json.dumps({**manifest, "format_version": 3}))
    h5py.File("other.h5", "w").close()
    os.mkfifo("pipe")
    for name, reason in [("counts", "version 3"), ("counts.h5", "version 3"), (".", "no manifest"),
                         ("other.h5", "not a Millrace"), ("pipe", "not a Millrace"),
                         ("absent", "No such file")]:
        assert reason in millrace("cat", name, status=2).stderr


def test_info(millrace, counts):
    shown = dict(line.split(None, 1) for line in millrace("info", "counts").stdout.splitlines())
    assert (shown[b"job"], shown[b"rows"], shown[b"parts"]) == (b"write_result", b"5", b"3")
    assert json.loads(millrace("info", "--json", "counts").stdout) == json.loads(
        Path("counts/manifest.json").read_text())


def test_help_and_usage(millrace):
    assert re.fullmatch(rb"millrace \d+\.\d+\.\d+\n", millrace("--version").stdout)
    for tool in ("cat", "info", "validate"):
        assert f"  {tool} ".encode() in millrace("--help").stdout
        assert b"Examples:" in millrace(tool, "--help").stdout
        assert "name one result" in millrace(tool, status=2).stderr
    assert millrace("--help", ranks=3).stdout.count(b"Usage:") == 1
    # Copies may have different commands, so each that mpirun lets live names its own.
    assert 1 <= millrace("nonsense", ranks=3, status=2).stderr.count("unknown command") <= 3


def test_the_manual_reads_results_without_the_package(write, counts):
    write(COUNTS, "-o", "counts.jsonl", schema="bytes int64 bytes")
    example = re.search(r"```python\n(import h5py.*?)```", MANUAL, re.DOTALL)[1]
    one_liner = re.search(r"`(pd\.read_json.*?)`", MANUAL)[1]
    script = f"{example}import pandas as pd\nprint(*{one_liner}.iloc[-1])"
    printed = subprocess.run([sys.executable, "-"], input=script, text=True,
                             stdout=subprocess.PIPE, check=True).stdout
    assert printed.split() == "write_result the 9 the 9".split()


def test_long_packed_columns_lie_on_whole_pages_and_others_leave_no_gaps(millrace):
    lines = [b"%07d" % number for number in range(300000)]
    Path("in").write_bytes(b"\n".join(lines))
    for name, options in {"packed": [], "strings": ["--layout=strings"],
                          "small": ["--compress"]}.items():
        millrace("sort", "in", "--reducers=1", "-o", name, *options)
        assert read_rows(name) == [(line, None) for line in lines]
    with h5py.File("packed/part-00000.h5") as file:
        data = file["keys/data"].id
        starts = [data.get_chunk_info(n).byte_offset for n in range(data.get_num_chunks())]
    assert len(starts) > 4 and all(start % (256 << 10) == 0 for start in starts[1:])
    assert Path("small/part-00000.h5").stat().st_size < 1 << 20
    assert Path("strings/part-00000.h5").stat().st_size < 41 * len(lines) + (256 << 10)
