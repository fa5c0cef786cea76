"""HDF5 datasets as input, against what h5py reads."""

import fcntl
import gzip
import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from results import read_rows

ELEMENTS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]  # as mr_element
CUBE = np.arange(1, 1 + 5 * 7 * 6).reshape(5, 7, 6)


@pytest.fixture
def elements(program):
    return program("array_elements")


def write(path, data=None, name="d", **options):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=data, **options)


def write_virtual(path, sources, shape=(4, 3)):
    layout = h5py.VirtualLayout((len(sources), *shape), "f8")
    for number, source in enumerate(sources):
        layout[number] = h5py.VirtualSource(source, "d", shape)
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("v", layout)


def rows_for(paths, name="d"):
    rows = []
    for path in paths:
        with h5py.File(path, "r") as file:
            if file[name].shape is not None:
                rows += [(f"{path} {''.join(f'{at},' for at in index)}".encode(), float(value))
                         for index, value in np.ndenumerate(file[name][()])]
    return sorted(rows)


def blocks_of(result):
    """(start, shape, the dataset's shape, bytes)"""
    return [(*(np.array(part.split(b",")[:-1], int) for part in key.split(b" ")[1:]), size)
            for key, size in read_rows(result)]


def damage_a_chunk(path):
    with h5py.File(path, "r") as file:
        offset = file["d"].id.get_chunk_info(1).byte_offset
    with open(path, "r+b") as file:
        file.seek(offset + 4)
        file.write(b"\xff" * 8)


@pytest.mark.parametrize("split_size, ranks", [(1, None), (100, None), (700, 3), ("1M", None)])
def test_every_layout(elements, split_size, ranks):
    write("in/contiguous.h5", CUBE.astype(">f4"))
    write("in/chunked.h5", CUBE, chunks=(2, 3, 4))
    write("in/packed.h5", CUBE.astype(">i2"), chunks=(1, 7, 2), compression="gzip", shuffle=True,
          fletcher32=True)
    write("in/overhanging.h5", CUBE[0], chunks=(10, 4), maxshape=(None, None))
    write("in/unwritten.h5", shape=(3, 4), dtype="f4", chunks=(2, 2), fillvalue=2.5)
    write("in/scalar.h5", 1.5)
    write("in/empty.h5", np.zeros((3, 0, 2)))
    write("in/null.h5", h5py.Empty("f4"))
    write("in/mask.h5", CUBE[1] % 3 == 0)
    write("elsewhere.h5", CUBE[2, 3], name="a/b")
    with h5py.File("in/link.h5", "w", userblock_size=512) as file:
        file["d"] = h5py.ExternalLink("../elsewhere.h5", "a/b")
    elements("d", "in", "--split-size", split_size, "-o", "out", ranks=ranks)
    assert read_rows("out") == rows_for(Path("in").iterdir())


def test_every_type(elements):
    for code in ELEMENTS:
        if code[0] == "f":
            limits = np.finfo(code)
            values = [limits.min, limits.max, limits.tiny / 8, -0.1, 0, np.inf, -np.inf]
        else:
            values = [np.iinfo(code).min, np.iinfo(code).max, 1]
        write(f"in/{code}-little.h5", np.array(values, "<" + code))
        write(f"in/{code}-big.h5", np.array(values, ">" + code))
    elements("d", "in", "-o", "out")
    assert read_rows("out") == rows_for(Path("in").iterdir())


@pytest.mark.parametrize("codes", ["u2 u1", "i1 u1", "i8 u4", "i1 u8", "i2 i4", "f2 u1", "f2 i2",
                                   "f4 u2", "f4 i4", "f2 f8", "f2"])
def test_common_type_is_numpys(elements, codes):
    for code in codes.split():
        write(f"in/{code}.h5", np.ones(2, code))
    elements("d", "in", "--blocks", "--stats", "stats.json")
    common = ELEMENTS.index(np.result_type(*codes.split()).str[1:]) + 1
    assert json.loads(Path("stats.json").read_text())["counters"] == {
        f"{ELEMENTS.index(code) + 1} of {common}": 1 for code in codes.split()}


@pytest.mark.parametrize("options", [
    {},
    {"chunks": (2, 700, 1000)},
    {"chunks": (2, 300, 500), "compression": "gzip"},
    {"chunks": (1, 10, 30)},
])
def test_blocks_tile_the_dataset_within_memory(elements, options):
    shape = (3, 700, 1000)
    write("in.h5", shape=shape, dtype="f8", **options)
    elements("d", "in.h5", "--blocks", "--memory", "32M", "--split-size", "5M", "-o", "out")
    covered = np.zeros(shape, "u1")
    for start, extent, whole, size in blocks_of("out"):
        covered[tuple(map(slice, start, start + extent))] += 1
        assert tuple(whole) == shape and size == 8 * extent.prod() <= 4 << 20
        assert extent[-1] == shape[-1]
    assert (covered == 1).all()


def test_unlimited_and_looping_virtual_datasets(elements):
    write_virtual("a.h5", ["b.h5"])
    with h5py.File("b.h5", "w") as file:
        layout = h5py.VirtualLayout((4, 3), "f8")
        layout[:] = h5py.VirtualSource("a.h5", "v", (1, 4, 3))[0]
        file.create_virtual_dataset("d", layout)
        layout = h5py.VirtualLayout((4,), "f8", maxshape=(None,))
        source = h5py.VirtualSource("gone.h5", "d", (4,), maxshape=(None,))
        layout[:h5py.h5s.UNLIMITED] = source[:h5py.h5s.UNLIMITED]
        file.create_virtual_dataset("growing", layout)
    assert "in a loop" in elements("v", "a.h5", status=2).stderr
    assert "unlimited mapping" in elements("growing", "b.h5", status=2).stderr


def test_virtual_dataset_from_parts_of_sources(elements):
    write("parts/100%.h5", CUBE[0], chunks=(2, 2))
    layout = h5py.VirtualLayout((6, 4), "f8")
    source = h5py.VirtualSource("100%%.h5", "d", CUBE[0].shape)
    layout[::2, 1:] = source[4:, ::2]
    with h5py.File("all.h5", "w") as file:
        file.create_virtual_dataset("v", layout, fillvalue=-1)
    expected = np.full((6, 4), -1)
    expected[::2, 1:] = CUBE[0, 4:, ::2]
    prefix = {"HDF5_VDS_PREFIX": "parts"}
    elements("v", "all.h5", "--split-size", 24, "-o", "out", env=prefix)
    assert [value for _, value in read_rows("out")] == expected.ravel().tolist()
    with h5py.File("parts/100%.h5", "a") as file:
        file["d"].resize((6, 6))
    assert "not of the size" in elements("v", "all.h5", status=2, env=prefix).stderr


def test_a_wrong_path_lists_the_datasets(elements):
    write("in.h5", CUBE, name="run/energy")
    write("in.h5", CUBE, name="time")
    for name in ("energy", "run", "no/such/group"):
        assert f"in.h5 has no dataset {name}; it has /run/energy, /time" in elements(
            name, "in.h5", status=2).stderr


def test_unusable_files_are_refused_or_skipped(elements):
    write("good.h5", CUBE[0])
    write("text.h5", ["a", "b"])
    write("blosc.h5", shape=(4,), dtype="f4", compression=32001, allow_unknown_filter=True)
    write("lzf.h5", CUBE, chunks=(1, 7, 6), compression="lzf")
    damage_a_chunk("lzf.h5")
    write("large.h5", shape=(1 << 20,), dtype="f8", chunks=(1 << 20,), compression="gzip")
    write("damaged.h5", CUBE, chunks=(1, 7, 6), compression="gzip")
    damage_a_chunk("damaged.h5")
    write("external.h5", CUBE, external=[("raw", 0, h5py.h5f.UNLIMITED)])
    elements("d", "external.h5", "-o", "whole")
    assert read_rows("whole") == rows_for(["external.h5"])
    os.truncate("raw", CUBE.nbytes - 1)
    with h5py.File("dangling.h5", "w") as file:
        file["d"] = h5py.ExternalLink("gone.h5", "d")
    Path("cut.h5").write_bytes(Path("good.h5").read_bytes()[:-10])
    Path("packed.h5.gz").write_bytes(gzip.compress(Path("good.h5").read_bytes()))
    Path("notes.txt").write_text("1 2 3\n")
    faults = {"text.h5": "neither integers nor floats", "blosc.h5": "filter 32001",
              "lzf.h5": "cannot read the dataset",
              "large.h5": "--memory 64M", "damaged.h5": "cannot read the dataset",
              "external.h5": "cut short", "dangling.h5": "cannot open d", "cut.h5": "truncated",
              "packed.h5.gz": "unpack it", "notes.txt": "as an HDF5 file"}
    no_plugins = {"HDF5_PLUGIN_PRELOAD": "::"}
    for name, fault in faults.items():
        message = elements("d", name, "--memory", "32M", status=2, env=no_plugins).stderr
        assert name in message and fault in message and "HDF5-DIAG" not in message
    elements("d", "good.h5", *faults, "--memory", "32M", "--skip-bad-files", "-o", "out",
             env=no_plugins)
    assert read_rows("out") == rows_for(["good.h5"])


def test_lzf(elements):
    noise = np.random.default_rng(1).random(CUBE.shape)  # its chunks are stored as they are
    write("in/noise.h5", noise, compression="lzf")
    write("in/plain.h5", CUBE, chunks=(2, 3, 4), compression="lzf")
    write("in/shuffled.h5", CUBE, compression="lzf", shuffle=True, fletcher32=True)
    write("in/scaled.h5", CUBE // 100, compression="lzf", scaleoffset=0)
    elements("d", "in", "-o", "out", env={"HDF5_PLUGIN_PRELOAD": "::"})
    assert read_rows("out") == rows_for(Path("in").iterdir())


@pytest.mark.parametrize("error", ["ENOLCK", "EOPNOTSUPP", "ENOSYS", "524"])
def test_file_systems_without_locks(elements, millrace, error):
    write("source.h5", CUBE[0, :4, :3], name="d")
    write("in/plain.h5", CUBE[1], name="v")
    write_virtual("in/virtual.h5", ["../source.h5"])
    with h5py.File("in/link.h5", "w") as file:
        file["v"] = h5py.ExternalLink("../source.h5", "d")
    no_locks = {"prefix": ["strace", "-f", "--seccomp-bpf", "-o", "trace", "-e", "trace=flock",
                           "-e", f"inject=flock:error={error}"],
                "env": {"LSAN_OPTIONS": "detect_leaks=0", "HDF5_USE_FILE_LOCKING": None}}
    elements("v", "in", "--skip-bad-files", "-o", "out.h5", **no_locks)
    assert "INJECTED" in Path("trace").read_text()
    expected = rows_for(Path("in").iterdir(), "v")
    assert read_rows("out.h5") == expected
    assert len(millrace("cat", "out.h5", **no_locks).stdout.splitlines()) == len(expected)


def test_a_file_that_is_being_written_is_refused(elements):
    write("in.h5", CUBE)
    with open("in.h5", "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "locked by a program" in elements(
            "d", "in.h5", status=2, env={"HDF5_USE_FILE_LOCKING": None}).stderr


@pytest.mark.parametrize("name", ["v", "link", "external"])
def test_a_checkpoint_notices_a_changed_source(elements, name):
    write("source.h5", np.ones((4, 3)))
    write_virtual("all.h5", ["source.h5"])
    write("all.h5", CUBE, name="external", external=[("raw", 0, h5py.h5f.UNLIMITED)])
    with h5py.File("all.h5", "a") as file:
        file["link"] = h5py.ExternalLink("source.h5", "d")
    command = name, "all.h5", "--checkpoint", "saved", "--checkpoint-interval", 0.01
    for _ in range(2):  # it fails late, and so leaves its checkpoint
        elements(*command, prefix=["sh", "-c", 'exec "$@" >/dev/full', "sh"], status=1)
    os.utime("raw" if name == "external" else "source.h5", (1, 1))
    assert "all.h5 has changed" in elements(*command, status=2).stderr


def test_virtual_dataset(elements):
    for name in ("in/near.h5", "in/all.h5", "absolute.h5", "in/moved.h5"):
        write(name, CUBE[0, :4, :3] * len(name), chunks=(2, 2), compression="gzip")
    write_virtual("in/all.h5", ["near.h5", ".", os.path.abspath("absolute.h5"), "/gone/moved.h5"])
    elements("v", "in/all.h5", "--split-size", 40, "-o", "out")
    assert read_rows("out") == rows_for(["in/all.h5"], "v")
    assert all(value != 0 for _, value in read_rows("out"))


@pytest.mark.parametrize("spoil, fault", [
    (lambda: None, "b.h5 is missing"),
    (lambda: write("b.h5", CUBE, name="other"), "b.h5 has no dataset d"),
    (lambda: write("b.h5", np.ones((2, 3))), "not of the size"),
    (lambda: Path("b.h5").write_bytes(Path("a.h5").read_bytes()[:-10]), "truncated"),
])
def test_virtual_dataset_with_a_bad_source(elements, spoil, fault):
    write("a.h5", np.ones((4, 3)))
    write_virtual("all.h5", ["a.h5", "b.h5"])
    spoil()
    message = elements("v", "all.h5", status=2).stderr
    assert "all.h5: a source of the virtual dataset v" in message and fault in message


def test_virtual_dataset_with_more_sources_than_descriptors(elements):
    sources = [f"{number}.h5" for number in range(100)]
    for source in sources:
        write(source, np.ones((4, 3)))
    write_virtual("all.h5", sources)
    limit = ["prlimit", "--nofile=64"]
    assert "open files" in elements("v", "all.h5", prefix=limit, status=2).stderr
    elements("v", "all.h5", "--split-size", 500, "-o", "out", prefix=limit)
    assert [value for _, value in read_rows("out")] == [1] * 1200
