"""Whole rows, aligned datasets, compound types and chunk filters, against what h5py wrote."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from array_support import assemble, place_of, read_blocks


@pytest.fixture
def blocks(program):
    return program("array_blocks")


def random_storage(random, shape):
    if not shape or random.random() < 0.2:
        return {}
    return {"chunks": tuple(int(random.integers(1, size + 1)) for size in shape),
            "compression": random.choice([None, "gzip", "gzip", "lzf"]),
            "shuffle": bool(random.integers(2)), "fletcher32": bool(random.integers(2))}


@pytest.mark.parametrize("seed, ranks, options", [(1, None, []), (2, 3, []),
                                                  (3, None, ["--partial"]), (4, 2, ["--partial"])])
def test_aligned_datasets_in_any_chunks(blocks, seed, ranks, options):
    random = np.random.default_rng(seed)
    Path("in").mkdir()
    expected = {}
    for number in range(25):
        shape = tuple(random.permutation(np.arange(2, 10))[:random.integers(1, 5)])
        shapes = [shape, shape, shape[:1], shape[-1:], (), (*shape, 11)]
        arrays = [random.integers(0, 120, each).astype(random.choice(
            ["u1", "i2", ">i2", "f2", "f4", ">f4", "i8", "f8"])) for each in shapes]
        with h5py.File(f"in/{number}.h5", "w") as file:
            for name, array in zip("abcdef", arrays):
                file.create_dataset(name, data=array, **random_storage(random, np.shape(array)))
        expected[f"in/{number}.h5"] = arrays
    rows = read_blocks(blocks, "a b c d e f", "in", "--split-size", 3000, *options, ranks=ranks)
    for path, arrays in expected.items():
        own = [row for row in rows if row["path"] == path]
        for number, array in enumerate(arrays):
            assert_array_equal(assemble(own, number), array)
        shape = arrays[0].shape
        by_row = arrays[2].reshape(-1, *[1] * (len(shape) - 1))
        for number, array in [(1, arrays[1]), (2, by_row), (3, arrays[3]), (4, arrays[4])]:
            assert_array_equal(assemble(own, number, "broadcast"), np.broadcast_to(array, shape))
        assert all(row["blocks"][5]["broadcast"] == [] for row in own)
        assert options or all(tuple(row["blocks"][0]["shape"][1:]) == shape[1:] for row in own)


@pytest.mark.parametrize("shape, chunks", [((500000, 3), (250000, 1)),
                                           ((300, 40, 90), (300, 7, 8))])
def test_whole_rows_beyond_memory_inflate_each_chunk_once(blocks, shape, chunks):
    data = np.random.default_rng(1).integers(0, 1 << 20, shape).astype("f8")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("d", data=data, chunks=chunks, compression="gzip", compression_opts=1)
    trace = ["strace", "-f", "-o", "trace", "-P", os.path.abspath("in.h5"),
             "-e", "trace=pread64,read"]
    rows = read_blocks(blocks, "d", "in.h5", "--sums", "--memory", "32M", "--reducers", 1,
                       prefix=trace, env={"LSAN_OPTIONS": "detect_leaks=0"})
    assert sum(row["blocks"][0]["shape"][0] for row in rows) == shape[0] and len(rows) > 10
    for block in (row["blocks"][0] for row in rows):
        assert tuple(block["shape"][1:]) == shape[1:]
        assert block["sum"] == data[place_of(block)].sum()
    sizes = [line.rpartition("= ")[2] for line in Path("trace").read_text().splitlines()]
    assert 0.9 < sum(int(size) for size in sizes if size.isdigit()) / os.path.getsize("in.h5") < 1.2


def test_rows_that_exceed_memory(blocks):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("d", (2, 600000), "f8", fillvalue=1)
    options = "--dataset", "d", "in.h5", "--sums", "--memory"
    assert "whole rows need --memory" in blocks(*options, "32M").stderr
    assert "need --memory" in blocks(*options, "32M", "--join", status=2).stderr
    rows = read_blocks(blocks, "d", "in.h5", "--sums", "--memory", "64M")
    assert [row["blocks"][0]["sum"] for row in rows] == [600000, 600000]


@pytest.mark.parametrize("storage", [{}, {"chunks": (7,), "compression": "gzip", "shuffle": True}])
@pytest.mark.parametrize("order", "<>")
def test_fields_of_a_compound_dataset(blocks, storage, order):
    data = np.zeros(50, [("flag", "u1"), ("mass", order + "f8"), ("name", "S3"),
                         ("at", order + "f4", (3,)), ("spin", [("up", order + "i2")])])
    data["mass"], data["spin"]["up"] = np.arange(50) / 4, -np.arange(50)
    data["at"] = np.arange(150).reshape(50, 3)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("g/p", data=data, **storage)
    rows = read_blocks(blocks, "g/p/at g/p/mass /g/p/spin.up", "in.h5", "--split-size", 300)
    for number, field in enumerate([data["at"], data["mass"], data["spin"]["up"]]):
        assert_array_equal(assemble(rows, number), field)
    for name, fault in [("g/p", "such as g/p/flag"), ("g/p/name", "neither integers"),
                        ("g/p/x", "the fields there are flag, mass, name, at, spin.up")]:
        assert fault in blocks("--dataset", name, "in.h5", status=2).stderr


def test_datasets_that_do_not_match(blocks):
    with h5py.File("in.h5", "w") as file:
        file["a"], file["b"] = np.ones((5, 3)), np.ones(4)
    message = blocks("--dataset", "a", "--dataset", "b", "in.h5", status=2).stderr
    assert "in.h5: the dimensions of the datasets a (5, 3) and b (4) do not match" in message


@pytest.mark.parametrize("storage", [{"compression": "gzip", "shuffle": True},
                                     {"fletcher32": True}])
def test_damage_to_a_chunk_or_its_index_never_reads_as_fill(blocks, storage):
    data = np.random.default_rng(2).random((6, 33)).astype("f4")
    with h5py.File("good.h5", "w") as file:
        chunk = file.create_dataset("d", data=data, chunks=(2, 33), **storage).id.get_chunk_info(1)
    good = Path("good.h5").read_bytes()
    entry = good.index(chunk.byte_offset.to_bytes(8, "little")) - 32
    places = [*range(chunk.byte_offset + 2, chunk.byte_offset + chunk.size, 9),
              *range(entry, entry + 4), *range(entry + 8, entry + 40)]  # all but the filter mask
    Path("in").mkdir()
    for place in places:
        damaged = good[:place] + bytes([good[place] ^ 0x41]) + good[place + 1:]
        Path(f"in/{place}.h5").write_bytes(damaged)
    rows = read_blocks(blocks, "d", "in", "good.h5", "--skip-bad-files")
    survivors = {row["path"] for row in rows}
    assert len(survivors) < 30
    for path in survivors:
        assert_array_equal(assemble([row for row in rows if row["path"] == path]), data)
