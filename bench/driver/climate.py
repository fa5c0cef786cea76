"""The mean of each cell by calendar month, by Millrace, CDO and xarray on Dask."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .contestants import CORES, Contestants
from .inputs import files_in
from .model import Contestant, Unavailable
from .shell import ROOT, output_of, quote

CDO = "CDO"
XARRAY = "xarray on Dask"
READING = "reading the files"
RIGHT_ANSWER = "NumPy's means"

DATA_SCRIPT = Path(__file__).with_name("climate_data.py")


def conda_program(purpose: str, name: str) -> Path:
    program = Path(output_of(ROOT / "scripts" / "conda-env", purpose).strip()) / "bin" / name
    if not program.exists():
        raise Unavailable(f"{purpose} comes from conda-forge, and needs micromamba on PATH")
    return program


def files(make: Contestants, layout: str = "daily", months: int = 24) -> Path:
    """A chunk is a day (daily) or a month of 30 x 30 cells (series); float32 has no chunks."""
    rows = max(2, round(math.sqrt(make.inputs.scaled(360 * 360))))
    return make.inputs.cached(f"climate-{layout}-{months}-{rows}", lambda path: output_of(
        conda_program("xarray",
                      "python"), DATA_SCRIPT, "make", path, layout, str(months), str(rows)))


def contestant(make: Contestants, name: str, folder: Path,
               command: Sequence[str | Path]) -> Contestant:
    """The command writes `result(make)`."""
    python = conda_program("xarray", "python")
    return Contestant(name, command,
                      lambda: output_of(python, DATA_SCRIPT, "check", folder, result(make)).strip())


def result(make: Contestants) -> Path:
    return make.output / "means.nc"


def in_new_folder(make: Contestants, *command: str | Path) -> list[str]:
    return ["sh", "-c", f"{quote('mkdir', make.output)} && exec {quote(*command)}"]


def millrace(make: Contestants, folder: Path, *options: str) -> Contestant:
    job = make.millrace("reduce", "--dataset", "tas", "--over", "time", "--by", "time.month",
                        "--agg", "mean", *options, folder)
    return replace(contestant(make, job.name, folder, [*job.command[:-1], result(make)]),
                   launched=True)


def cdo(make: Contestants, folder: Path) -> Contestant:
    program = make.require(CDO, conda_program("cdo", "cdo"))
    return contestant(make, CDO, folder, in_new_folder(
        make, program, "-P", str(CORES), "ymonmean", "-cat", *files_in(folder), result(make)))


def xarray(make: Contestants, folder: Path) -> Contestant:
    python = conda_program("xarray", "python")
    make.versions[XARRAY] = output_of(python, "-c",
                                      "import xarray; print(xarray.__version__)").strip()
    script = (f"import dask, xarray; dask.config.set(num_workers={CORES});"
              f" xarray.open_mfdataset({str(folder / '*.nc')!r}).groupby('time.month').mean()"
              f".to_netcdf({str(result(make))!r})")
    return contestant(make, XARRAY, folder, in_new_folder(make, python, "-c", script))


def reading(folder: Path) -> Contestant:
    return Contestant(READING, ["cat", *files_in(folder)])
