"""docs/python-tutorial.md, followed by a user who has installed the build."""

import os
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from installed import Home, needs_plain_build
from launch import ROOT
from python_support import Python
from test_docs import BLOCK, follow
from test_slurm import Job, start_cluster

xarray = pytest.importorskip("xarray")
vq = pytest.importorskip("scipy.cluster.vq")
pytestmark = needs_plain_build

PAGE = "python-tutorial.md"
TEXT = (ROOT / "docs" / PAGE).read_text()


@pytest.fixture(scope="module")
def folder():
    Python()  # skips without the package
    with Home() as home:
        made = home.folder()
        follow(PAGE, home, made)
        yield made


def particles(folder, name):
    parts = []
    for path in sorted(folder.glob("snap.*.hdf5")):
        with h5py.File(path) as file:
            parts.append(file["PartType1"][name][:])
    return np.concatenate(parts)


def check_density(folder):
    mass, _ = np.histogramdd(particles(folder, "Coordinates"), 50, [(0, 100)] * 3,
                             weights=particles(folder, "Masses"))
    np.testing.assert_array_equal(np.load(folder / "density.npy"), mass / 8)


def test_each_analysis_is_under_15_lines():
    lengths = [text.count("\n") for _, _, text in BLOCK.findall(TEXT) if "import millrace" in text]
    assert len(lengths) == 5 and max(lengths) < 15


def test_the_walks_are_those_of_a_serial_loop():
    for steps in (10, 100, 400):
        ends = [np.random.default_rng([steps, seed]).choice([-1, 1], (1000, steps)).sum(axis=1)
                for seed in range(20)]
        assert f"{steps} 20 {np.mean(np.square(ends)):.1f}" in " ".join(TEXT.split())


def test_the_density_is_numpys(folder):
    check_density(folder)


def test_the_climatology_is_xarrays(folder):
    days = xarray.concat(map(xarray.load_dataarray, sorted(folder.glob("tas_*.nc"))), "time")
    xarray.testing.assert_allclose(xarray.load_dataarray(folder / "climatology.nc"),
                                   days.groupby("time.month").mean(), rtol=1e-13)


def test_the_centres_are_scipys(folder):
    first = np.array([[10.0, 10, 10], [50, 50, 50], [90, 10, 90]])
    centres, _ = vq.kmeans2(particles(folder, "Coordinates"), first, 5, minit="matrix")
    np.testing.assert_allclose(np.loadtxt(folder / "centres.txt"), centres, atol=5e-4)


def test_the_batch_script(folder, monkeypatch):
    monkeypatch.chdir(folder)
    Path("density.npy").unlink()
    with start_cluster() as slurm:
        number = slurm.run("sbatch", "--parsable", "density.sbatch", PYTHONPATH="",
                           PYTHONUSERBASE=str(folder.parent / ".local"),
                           PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}").stdout
        log = Job(slurm, number.strip()).wait().log
    assert log == "(50, 50, 50) cells hold a mass of 100000.0\n"
    check_density(folder)
