"""bench/scale, on inputs too small for their times to mean anything."""

import csv
import json
import statistics
from pathlib import Path
from xml.etree import ElementTree

import pytest

from launch import BUILD, MPIRUN, ROOT

OBEY = BUILD / "tests" / "programs" / "obey"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def scale(program):
    def run(*arguments, **options):
        return program(ROOT / "bench" / "scale")(
            "--millrace", BUILD / "millrace", "--launcher", f"{MPIRUN} --oversubscribe -n",
            *arguments, **options)
    return run


def saved():
    return json.loads(Path("scale-results/scale.json").read_text())


def test_both_studies_into_csv_json_and_plots(scale):
    done = scale("--generate", "records", "--sizes", "20000", "--cores", "1", "--ranks", "1,2",
                 "--repeats", "2", "--", "sort", "--exclude", "<&>")
    with open("scale-results/scale.csv", newline="") as file:
        rows = [(row["study"], row["ranks"], row["output_rows"], row["oversubscribed"])
                for row in csv.DictReader(file)]
    assert rows == [("strong", "1", "200", "no"), ("strong", "2", "200", "yes"),
                    ("weak", "1", "100", "no"), ("weak", "2", "200", "yes")]
    assert done.stdout.count(b"oversubscribed") == 2

    study = saved()
    assert study["machine"]["processor"] and study["versions"]["millrace"].startswith("millrace ")
    times = [statistics.median(run["stats"]["seconds"] for run in point["runs"])
             for point in study["points"]]
    assert study["points"][1]["speedup"] == pytest.approx(times[0] / times[1], abs=1e-3)
    assert study["points"][3]["efficiency"] == pytest.approx(times[2] / times[3], abs=1e-3)
    for point, seconds in zip(study["points"], times):
        assert len(point["runs"]) == 2 and point["launch_seconds"] > 0
        assert point["wall_seconds"] == pytest.approx(seconds + point["launch_seconds"], abs=1e-3)

    assert sorted(path.name for path in Path("scale-results").iterdir()) == [
        "scale.csv", "scale.json", "strong.svg", "weak.svg"]
    plot = ElementTree.parse("scale-results/weak.svg").getroot()
    assert plot.find(SVG + "title").text == "Weak scaling of sort --exclude '<&>'"
    hollow = [circle.get("fill") == "white" for circle in plot.iter(SVG + "circle")]
    assert hollow == [False, True] * 4  # three panels and the legend


def test_a_users_program_on_input_of_their_making(scale):
    scale("--make-input", "seq {size} > {path}", "--sizes", "7", "--ranks", "1", "--repeats", "1",
          "--study", "weak", "--data", "odd ' folder", "--", OBEY)
    assert [point["output_rows"] for point in saved()["points"]] == [7]


def test_a_point_that_fails_is_recorded_and_the_rest_are_kept(scale):
    Path("in").write_text("rank 0 count x\n")
    Path("job").write_text(f'#!/bin/sh\n[ $OMPI_COMM_WORLD_SIZE = 1 ] && exec {OBEY} "$@"\n')
    Path("job").chmod(0o755)
    scale("--ranks", "1,2", "--repeats", "1", "--", "./job", "in", status=1)
    assert [point["ranks"] for point in saved()["points"]] == [1]
    assert [failure["ranks"] for failure in saved()["failures"]] == [2]


@pytest.mark.parametrize("arguments, message", [
    (["--study", "weak"], "give --generate or --make-input"),
    (["--ranks", "1,0"], "'0' is not a positive number"),
    (["--make-input", "true"], "needs both {size} and {path}"),
])
def test_bad_usage(scale, arguments, message):
    assert message in scale(*arguments, "--", "sort", "in", status=2).stderr
