"""NetCDF-4 and MATLAB files as input. Decoded values are checked against netCDF4-python."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from results import read_rows

netCDF4 = pytest.importorskip("netCDF4")

ELEMENTS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]  # as mr_element
F4 = np.float32
NAN = np.nan


@pytest.fixture
def elements(program):
    return program("array_elements")


def write(path, stored, dtype, _FillValue=None, **attributes):
    """The variable t, with one more element that is never written."""
    Path(path).parent.mkdir(exist_ok=True)
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("x", len(stored) + 1)
        variable = file.createVariable("t", dtype, ("x",), fill_value=_FillValue)
        variable.set_auto_maskandscale(False)
        variable[:len(stored)] = np.array(stored, dtype)
        variable.setncatts(attributes)


def read(elements, name, *arguments, **options):
    """Each file's values, in row-major order."""
    elements(name, *arguments, "-o", "out", "--overwrite", **options)
    found = {}
    for key, value in read_rows("out"):
        path, place = key.decode().split(" ")
        found.setdefault(path, {})[tuple(map(int, place.split(",")[:-1]))] = value
    return {path: [values[place] for place in sorted(values)] for path, values in found.items()}


def reference(path, name="t"):
    with netCDF4.Dataset(path) as file:
        return np.ma.asarray(file[name][...]).astype("f8").filled(NAN).ravel().tolist()


def histogram(millrace, *arguments, name="t", **options):
    millrace("histogram", "--dataset", name, "--bins", 2, "-o", "bins", "--overwrite",
             "--stats", "stats.json", *arguments, **options)
    counters = json.loads(Path("stats.json").read_text())["counters"]
    return read_rows("bins"), counters["values"], counters["nan"]


def test_histogram_of_masked_and_packed_files(millrace):
    write("in/masked.nc", [270, 280, 1e20, 290, 300], "f4", _FillValue=1e20)
    write("in/packed.nc", [-30, -10, -32767, 10, 30], "i2", _FillValue=-32767,
          scale_factor=0.5, add_offset=285.0)
    write("in/default.nc", [270, 280, netCDF4.default_fillvals["i8"], 290, 300], "i8")
    for path in Path("in").iterdir():
        assert histogram(millrace, path) == ([(270, 2), (285, 2)], 6, 2)
    assert histogram(millrace, "in", ranks=3) == ([(270, 6), (285, 6)], 18, 6)
    assert histogram(millrace, "in/packed.nc", "--raw") == ([(-32767, 2), (-16368.5, 4)], 6, 0)


def random_attributes(random, stored):
    def pick(count=None):
        return random.choice(stored, count)
    real = random.choice([np.float32, np.float64]) if stored.itemsize <= 2 else np.float64
    low, high = np.sort(stored)[[2, -3]]
    choices = [{"_FillValue": pick()}, {"missing_value": pick(random.integers(1, 4))},
               random.choice([{"valid_range": np.array([low, high])}, {"valid_min": low},
                              {"valid_max": high}, {"valid_min": low, "valid_max": high}])]
    if stored.dtype == "f4":
        real = np.float32
    choices += [{"scale_factor": real(random.normal())}, {"add_offset": real(random.normal(273))}]
    return {key: value for choice in choices if random.random() < 0.5
            for key, value in choice.items()}


def test_random_attributes_each_file_by_itself(elements):
    random = np.random.default_rng(1)
    for number, dtype in enumerate([code for code in ELEMENTS if code != "f2"] * 12):
        stored = random.normal(0, 1000, 12).astype(dtype) if dtype[0] == "f" else random.integers(
            np.iinfo(dtype).min + 2, np.iinfo(dtype).max - 1, 12, dtype)
        attributes = random_attributes(random, stored)
        if stored.itemsize == 1:
            attributes.setdefault("_FillValue", stored[0])
        write(f"in/{number}.nc", stored, dtype, **attributes)
    np.testing.assert_equal(read(elements, "t", "in"),
                            {str(path): reference(path) for path in Path("in").iterdir()})
    for path, values in read(elements, "t", "in", "--raw").items():
        with h5py.File(path, "r") as file:
            assert values == file["t"][:].astype("f8").tolist()


def test_rules_for_unusual_attributes(elements):
    cases = {
        "unsigned": ([1, -2, -1, -100], "i1", dict(_FillValue=-1, _Unsigned="true"),
                     [1, 254, NAN, 156, NAN]),
        "unsigned_packed": ([1, -6, -5], "i2", dict(
            _FillValue=-1, _Unsigned="True", valid_range=np.int16([0, -6]), scale_factor=F4(2)),
            [2, 131060, NAN, NAN]),
        "signed": ([1, 254], "u1", dict(_Unsigned="false"), [1, -2, -1]),
        "unsigned_by_range": ([1, -2, -1], "i1", dict(valid_range=np.int16([0, 254])),
                              [1, 254, NAN, 129]),
        "bytes_have_no_default": ([0, 255], "u1", {}, [0, 255, 255]),
        "beyond_the_fill_value": ([-1000, -999], "i2", dict(_FillValue=-999), [-1000, NAN, NAN]),
        "double_on_float": ([1, 1e20], "f4", dict(missing_value=1e20), [1, NAN, NAN]),
        "float_on_double": ([1, 1e20, F4(1e20)], "f8", dict(missing_value=F4(1e20)),
                            [1, NAN, NAN, NAN]),
        "cannot_be_stored": ([0, 1, 255], "u1", dict(missing_value=[0.5, -1, 256]),
                             [0, 1, 255, 255]),
        "text": ([4, -99], "i2", dict(missing_value="-99", scale_factor="0.5"), [2, NAN, NAN]),
        "unpacked_range": ([-21, -20, 21, 22], "i2", dict(
            scale_factor=F4(-0.5), add_offset=F4(100), valid_range=F4([89.5, 110])),
            [NAN, 110, 89.5, NAN, NAN]),
        "nan": ([1, NAN, np.inf], "f4", dict(_FillValue=NAN), [1, NAN, np.inf, NAN]),
        "int_to_double": ([2 ** 24 + 1], "i4", dict(scale_factor=F4(1)), [2 ** 24 + 1, NAN]),
    }
    for name, (stored, dtype, attributes, _) in cases.items():
        write(f"in/{name}", stored, dtype, **attributes)
    expected = {f"in/{name}": case[3] for name, case in cases.items()}
    with h5py.File("in/plain", "w") as file:
        file["t"] = np.uint16(expected.setdefault("in/plain", [1, 65535]))
    with h5py.File("in/half", "w") as file:
        file["t"] = np.float16([1.5, -9])
        file["t"].attrs.update(_FillValue=np.float16(-9), _Unsigned="false", add_offset=1)
    expected["in/half"] = [2.5, NAN]
    np.testing.assert_equal(read(elements, "t", "in"), expected)


@pytest.mark.parametrize("dtype, attributes, decoded", [
    ("i2", {}, "i2"), ("i2", {"_Unsigned": "true"}, "u2"), ("i2", {"_FillValue": 9}, "f8"),
    ("i8", {"_FillValue": 9}, "i8"), ("i2", {"scale_factor": F4(2)}, "f4"),
    ("f4", {"add_offset": 2.0}, "f8"), ("f4", {"_FillValue": 9}, "f4"),
])
def test_decoded_type(elements, dtype, attributes, decoded):
    write("in.nc", [1], dtype, **attributes)
    elements("t", "in.nc", "--blocks", "--stats", "stats.json")
    code = ELEMENTS.index(decoded) + 1
    assert json.loads(Path("stats.json").read_text())["counters"] == {f"{code} of {code}": 1}


@pytest.mark.parametrize("attributes, fault", [
    ({"scale_factor": "high"}, "scale_factor is not a number"),
    ({"add_offset": [1.0, 2.0]}, "add_offset is not a number"),
    ({"scale_factor": NAN}, "not finite"),
    ({"valid_range": np.int16([1, 2, 3])}, "valid_range is not two numbers"),
    ({"valid_range": np.int16([9, 1])}, "holds no value"),
    ({"valid_max": F4(10000), "scale_factor": F4(0.01)}, "fits only packed"),
])
def test_senseless_attributes_are_refused(elements, attributes, fault):
    write("in.nc", [1], "i2", **attributes)
    message = elements("t", "in.nc", status=2).stderr
    assert fault in message and "in.nc" in message and "--raw" in message
    assert read(elements, "t", "in.nc", "--raw") == {"in.nc": [1, -32767]}


@pytest.mark.parametrize("split_size", [8, "1M"])
def test_records_that_were_never_written(elements, split_size):
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, size in (("time", None), ("x", 3), ("level", None)):
            file.createDimension(name, size)
        file.createVariable("time", "f8", ("time",))[:2] = [1, 2]
        file.createVariable("long", "f4", ("time", "level"))[:5, :4] = np.ones((5, 4))
        file.createVariable("none", "i4", ("time", "x"))
        short = file.createGroup("g").createVariable("short", "i2", ("time", "x", "level"),
                                                     chunksizes=(2, 2, 3), zlib=True)
        short[:3, :, :2] = np.arange(18).reshape(3, 3, 2)
    cube = np.full((5, 3, 4), NAN)
    cube[:3, :, :2] = np.arange(18).reshape(3, 3, 2)
    for name, expected in (("time", [1, 2] + [NAN] * 3), ("none", [NAN] * 15),
                           ("g/short", cube.ravel())):
        np.testing.assert_equal(read(elements, name, "in.nc", "--split-size", split_size)["in.nc"],
                                expected)


def test_a_chunk_that_outgrows_memory_when_decoded(millrace):
    stored = np.random.default_rng(2).integers(0, 255, (1500, 2000), "u1", endpoint=True)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("t", data=stored, chunks=stored.shape, compression="lzf")
        file["t"].attrs.update(_FillValue=np.uint8(7), scale_factor=0.25)
    counts, edges = np.histogram(stored[stored != 7] * 0.25, 2)
    assert histogram(millrace, "in.h5", "--memory", "32M") == (
        list(zip(edges, counts)), stored.size, (stored == 7).sum())


def test_dimensions_are_not_variables(elements):
    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("x", 2)
        file.createDimension("y", 1)
        file.createVariable("y", "f4", ("x", "y"))[:] = [[3], [4]]
    assert "dimension that has no values" in elements("x", "in.nc", status=2).stderr
    assert read(elements, "/y", "in.nc") == {"in.nc": [3, 4]}


def write_matlab(path, stored, kind, **attributes):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["t"] = stored
        file["t"].attrs.update(MATLAB_class=np.bytes_(kind), **attributes)


def test_empty_matlab_arrays(millrace, elements):
    write_matlab("empty.mat", np.uint64([0, 3]), "double", MATLAB_empty=np.uint8(1))
    write_matlab("full.mat", [[10.0, 20.0, 30.0]], "double")
    write_matlab("logical.mat", np.uint8([[1, 0]]), "logical", MATLAB_int_decode=1)
    assert histogram(millrace, "empty.mat") == ([(0, 0), (0.5, 0)], 0, 0)
    assert histogram(millrace, "empty.mat", "full.mat") == ([(10, 1), (20, 2)], 3, 0)
    assert read(elements, "t", "logical.mat") == {"logical.mat": [1, 0]}
    elements("t", "empty.mat", "--blocks", "-o", "blocks")
    assert read_rows("blocks") == [(b"empty.mat 0,0, 3,0, 3,0,", 0)]


@pytest.mark.parametrize("kind", ["char", "string", "datetime"])
def test_matlab_text_and_objects_are_refused(elements, kind):
    write_matlab("in.mat", np.uint16([[104, 105]]), kind)
    assert f"MATLAB class {kind}" in elements("t", "in.mat", status=2).stderr
