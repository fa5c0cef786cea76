"""bench/run, on tiny inputs: its figures mean nothing unless it notices wrong answers."""

import json
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from launch import BUILD, ROOT

pytestmark = pytest.mark.skipif(not (shutil.which("time") and shutil.which("rg")),
                                reason="bench/run needs GNU time and ripgrep")


@pytest.fixture
def bench(program):
    def run(*arguments, status):
        program(Path(sys.executable))(
            ROOT / "bench" / "run", "--millrace", BUILD / "millrace", "--data", "the data",
            "--results", ".", "--scale", 0.001, "--repeats", 1, *arguments, status=status,
            env={"OMPI_MCA_rmaps_base_oversubscribe": 1, "MILLRACE_BOOKS": "absent",
                 "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"})
        return json.loads(Path("results.json").read_text())["workloads"][0]
    return run


def test_a_run_gives_figures_a_table_and_a_plot(bench):
    spill = bench("spill", status=0)
    ours, peer = spill["contestants"]
    speed = spill["targets"][0]
    assert spill["input_bytes"] == 1_000_000
    assert speed["figure"] == pytest.approx(peer["seconds"][0] / ours["seconds"][0], abs=0.01)
    assert speed["met"] == (speed["figure"] >= speed["at_least"])
    assert ours["peak_bytes"] > 1 << 20
    assert "speed against GNU sort" in Path("results.md").read_text()
    assert "GNU sort" in ElementTree.parse("results.svg").getroot().itertext()


def test_a_wrong_answer_fails_the_workload(bench):
    peer = Path("wrong-peer")
    peer.write_text("#!/bin/sh\nprintf 'word\\t1\\n' | tee output\n")
    peer.chmod(0o755)
    assert "the answers differ" in bench("distinct", "--duckdb", peer, status=1)["reason"]


def test_a_skipped_workload_does_not_pass_a_check(bench):
    assert bench("books", "--check", status=3)["outcome"] == "skipped"
