"""Python functions, run by Millrace, Dask, a serial loop and an mpi4py program."""

from __future__ import annotations

from pathlib import Path

from . import answers
from .climate import conda_program
from .contestants import CORES, MILLRACE, Contestants, launcher
from .model import BenchError, Contestant, Unavailable
from .shell import output_of, quote

DASK = "Dask distributed"
SERIAL = "a serial loop"
MPI4PY = "mpi4py"

SCRIPT = Path(__file__).with_name("python_jobs.py")
SYSTEM_PYTHON = Path("/usr/bin/python3")  # whose mpi4py has the MPI that Millrace has


def require(make: Contestants, name: str, python: Path, module: str) -> None:
    try:
        make.versions[name] = output_of(
            python, "-c", f"import {module}; print({module}.__version__)").strip()
    except (BenchError, OSError):
        raise Unavailable(f"{python} has no {module}") from None


def beside(make: Contestants, peer: str, python: Path, job: str, source: str | Path,
           in_order: bool = True) -> list[Contestant]:
    """Millrace and a peer, in the same Python."""
    package = make.inputs.millrace.parent / "python"
    if not (package / "millrace" / "_engine.abi3.so").exists():
        raise Unavailable(f"the Python package is not built in {package}")
    make.require(MILLRACE, make.inputs.millrace)
    prefixes: dict[str, tuple[str, list[str]]] = {
        MILLRACE: ("millrace", ["env", f"PYTHONPATH={package}"]), DASK: ("dask", []),
        SERIAL: ("serial", []), MPI4PY: ("mpi4py", launcher(CORES))}
    summary = answers.in_order if in_order else answers.in_any_order
    return [Contestant(name, [*prefixes[name][1], python, SCRIPT, f"{prefixes[name][0]}_{job}",
                              source, make.output], lambda: summary(quote("cat", make.output)))
            for name in (MILLRACE, peer)]


def tasks(make: Contestants, count: int) -> list[Contestant]:
    python = conda_program("xarray", "python")
    require(make, DASK, python, "distributed")
    return beside(make, DASK, python, "tasks", str(count))


def words(make: Contestants, folder: Path) -> list[Contestant]:
    return beside(make, SERIAL, conda_program("xarray", "python"), "words", folder, in_order=False)


def particles(make: Contestants, count: int) -> Path:
    require(make, "h5py", SYSTEM_PYTHON, "h5py")
    return make.inputs.cached(f"particles-{count}.h5", lambda path: output_of(
        SYSTEM_PYTHON, SCRIPT, "make_particles", path, str(count)))


def batches(make: Contestants, source: Path) -> list[Contestant]:
    require(make, MPI4PY, SYSTEM_PYTHON, "mpi4py")
    return beside(make, MPI4PY, SYSTEM_PYTHON, "batches", source)
