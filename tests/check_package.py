"""Runs the main jobs of an installed Millrace, in a new folder, and checks their answers.

They use every module and helper program. scripts/check-packages and the conda recipe run this with
the environment's Python, which needs pandas, pyarrow, xarray and netCDF4.
"""

import bz2
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import millrace as mr

TEXT = "the mill and the race\nthe water\n" * 100
COUNTS = Counter(TEXT.split())


def millrace(arguments, launcher="mpirun --oversubscribe -np 2"):
    print("millrace", arguments, flush=True)
    return subprocess.run(shlex.split(f"{launcher} millrace {arguments}"), check=True, text=True,
                          stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, timeout=300).stdout


def check_text():
    Path("words.txt").write_text(TEXT)
    Path("words.bz2").write_bytes(bz2.compress(TEXT.encode()))
    millrace("wordcount words.bz2 -o counts")
    assert dict(mr.open("counts")) == COUNTS
    assert millrace("sort words.txt").splitlines() == sorted(TEXT.splitlines())
    assert millrace("grep water words.txt").count("the water") == 100
    assert millrace("stream --map 'tr a-z A-Z' words.txt").count("THE WATER") == 100
    for tool in ("kv", "crawl"):
        assert f"millrace {tool}" in millrace(f"{tool} --help", launcher="")


def check_tables():
    orders = pd.DataFrame({"city": ["b", "a", "b"], "amount": [1, 2, 4]})
    orders.to_parquet("orders.parquet")
    Path("cities.jsonl").write_text('{"city": "a", "size": 7}\n')
    millrace("aggregate --by city --agg sum(amount) orders.parquet -o totals.parquet")
    assert dict(pd.read_parquet("totals.parquet").values.tolist()) == {"a": 2, "b": 5}
    assert mr.open("totals.parquet").to_pandas().equals(pd.read_parquet("totals.parquet"))
    millrace("join --on city orders.parquet cities.jsonl -o joined.h5")
    assert mr.open("joined.h5").to_arrow().to_pylist() == [{"city": "a", "amount": 2, "size": 7}]


def check_arrays():
    field = xr.DataArray(np.random.default_rng(1).random((5, 4)), dims=("time", "x"), name="t")
    for kind in ("NETCDF3_CLASSIC", "NETCDF4"):
        field.to_netcdf(f"{kind}.nc", format=kind)
        millrace(f"reduce --dataset t --over time --agg mean {kind}.nc -o mean_{kind}.nc")
        np.testing.assert_allclose(mr.open(f"mean_{kind}.nc").to_xarray().t_mean,
                                   field.mean("time"))


def check_graphs():
    Path("edges.txt").write_text("a b\nb c\nc a\n")
    millrace("pagerank edges.txt -o ranks.h5")
    np.testing.assert_allclose(mr.open("ranks.h5")["values"], [1 / 3] * 3)


def check_python():
    mr.start(ranks=2)
    words = mr.lines("words.bz2").flat_map(str.split).map(lambda word: (word, 1)).cache()
    assert dict(words.reduce_by_key(lambda a, b: a + b).collect()) == COUNTS
    assert words.count() == COUNTS.total()
    orders = mr.table("orders.parquet")
    assert orders.map_batches(lambda batch: batch["amount"].sum()).sum() == 7
    orders.aggregate(by="city", total="sum(amount)").write("python.parquet")
    assert pd.read_parquet("python.parquet").values.tolist() == [["a", 2], ["b", 5]]
    np.testing.assert_allclose(mr.array("NETCDF4.nc", "t").map(lambda b: b.values.sum(0)).sum(),
                               xr.load_dataarray("NETCDF4.nc").sum("time"))
    mr.stop()
    script = "import millrace as mr; print(mr.items(range(10)).map(lambda n: n * n).sum())"
    assert subprocess.check_output(["mpirun", "--oversubscribe", "-np", "2", sys.executable, "-c",
                                    script], stdin=subprocess.DEVNULL, timeout=300) == b"285\n"


for installed in (mr.__file__, shutil.which("millrace")):
    assert Path(installed).is_relative_to(sys.prefix), f"{installed} is not the installed one"
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for check in (check_text, check_tables, check_arrays, check_graphs, check_python):
        check()
print("All is well.")
