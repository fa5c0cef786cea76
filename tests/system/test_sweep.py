"""The sweep job: its points, its rows, and that no finished point runs again."""

import csv
import itertools
import json
import os
import random
import signal
from collections import Counter
from decimal import Decimal
from pathlib import Path

import h5py
import pytest

from launch import SANITIZED, slow, wait_until
from test_memory_bound import BOUND_KIB, MEASURED

# It notes each start. A file named after an action and the point makes it do that.
POINT = """echo $1 >>starts
if test -e fail$1; then seq 1000 >&2; echo "no luck with $1" >&2; exit 3; fi
if test -e hold$1; then
    read -r _ _ _ rank _ </proc/$PPID/stat
    echo $$ $rank >pids$1.tmp; mv pids$1.tmp pids$1
    while test -e hold$1; do sleep 0.02; done
fi
echo "{\\"square\\": $(($1 * $1))}"
"""
COMMAND = ["--", "sh", "point.sh", "{n}"]


@pytest.fixture(autouse=True)
def point_script(working_folder):
    Path("point.sh").write_text(POINT)


def starts():
    return Counter(map(int, Path("starts").read_text().split()))


def rows_of(text):
    """The rows of JSON Lines, without their times."""
    rows = [json.loads(line) for line in text.splitlines()]
    assert all(row.pop("seconds") >= 0 for row in rows)
    return rows


def printed(millrace, *arguments, **options):
    return rows_of(millrace("sweep", "--format", "jsonl", *arguments, **options).stdout)


def saved(path="out.jsonl"):
    return rows_of(Path(path).read_text())


def squares(numbers):
    return [{"n": n, "status": 0, "square": n * n} for n in numbers]


def held(point):
    """Waits until the point is held, and gives its process and its rank's."""
    path = Path(f"pids{point}")
    wait_until(path.exists)
    pids = [int(pid) for pid in path.read_text().split()]
    path.unlink()
    return pids


def finished_so_far():
    return sum(path.read_text().count("\n")
               for path in Path().glob("*.checkpoint/millrace.points/*.jsonl"))


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_grid_gives_the_rows_of_nested_loops(millrace, ranks):
    rows = printed(millrace, "--grid", "a=10:0:-4", "--grid", "b=x, y z", "--grid", "c=1,2.50",
                   "--", "echo", "{a}/{b}", "{c}", ranks=ranks)
    assert rows == [{"a": a, "b": b, "c": float(c), "status": 0, "output": f"{a}/{b} {c}"}
                    for a, b, c in itertools.product([10, 6, 2], ["x", "y z"], ["1", "2.50"])]
    assert sorted(os.listdir()) == ["point.sh"]


def test_ranges_are_decimal(millrace):
    chance = random.Random(19)
    cases = {"0:1:0.1": [str(n / 10) for n in range(10)], "008:011": ["008", "009", "010"],
             "0:2.5": ["0", "1", "2"], "1e3:3e3:1e3": ["1000", "2000"], "12:30,": ["12:30"],
             "-2e-7:1e-7:1e-7": ["-0.0000002", "-0.0000001", "0.0"], "a:b": ["a:b"],
             "9223372036854775806:-9223372036854775807:-9223372036854775807":
             ["9223372036854775806", "-1"]}
    for _ in range(6):
        low, step = (Decimal(chance.randrange(-999, 999) | 1).scaleb(-chance.randrange(1, 4))
                     for _ in range(2))
        high = low + step * chance.choice([3, Decimal("2.5")])
        cases[f"{low}:{high}:{step}"] = [str(float(low + i * step)) for i in range(3)]
    for values, expected in cases.items():
        rows = printed(millrace, "--grid", f"x={values}", "--", "echo", "{x}")
        assert [row["output"] for row in rows] == expected, values
    rows = printed(millrace, "--grid", "v=1.1,1.10", "--grid", "z=007", "--", "true")
    assert [(row["v"], row["z"]) for row in rows] == [("1.1", "007"), ("1.10", "007")]


def test_values_are_arguments_that_no_shell_sees(millrace):
    values = ["a b", "$(touch owned); `touch owned`", "it's \"so\"", "{v}", "*", "-n", "é\n\\", ""]
    Path("in.jsonl").write_text("".join(json.dumps({"v": value}) + "\n" for value in values))
    rows = printed(millrace, "--params", "in.jsonl", "--", "printf", "<%s>", "{v}", "{{v}}",
                   "${HOME} {} a{2} {'k': {{x}}}", "{v}{v}")
    assert [(row["v"], row["output"]) for row in rows] == [
        (v, f"<{v}><{{v}}><${{HOME}} {{}} a{{2}} {{'k': {{x}}}}><{v}{v}>") for v in values]
    assert not Path("owned").exists()


def test_parameters_come_from_tables_as_people_save_them(millrace):
    Path("in.csv").write_bytes("\ufeffsample id;dose\r\n007;1,5\r\n\r\n008;2\r\n008;2\r\n".encode())
    for table in ["in.csv", "in.parquet", "in.h5", "parts"]:
        if table != "in.csv":
            millrace("select", "in.csv", "-o", table)
        rows = printed(millrace, "--params", table, "--grid", "k=0:2", "--where", "dose > 1", "--",
                       "echo", "{sample id}", "{k}")
        assert rows == [{"sample id": name, "dose": dose, "k": k, "status": 0,
                         "output": f"{name} {k}"}
                        for name, dose in [("007", 1.5), ("008", 2), ("008", 2)] for k in (0, 1)]
    Path("spelled.csv").write_text("x,y\n1.10,NA\n1e-3,\n.5,4\n2,5\n")
    rows = printed(millrace, "--params", "spelled.csv", "--", "echo", "{x}|{y}")
    assert [(row["x"], row["y"], row["output"]) for row in rows] == [
        (1.1, None, "1.10|NA"), (0.001, None, "1e-3|"), (0.5, 4, ".5|4"), (2, 5, "2|5")]
    rows = printed(millrace, "--params", "-", "--no-header", "--", "echo", "{1}", input=b"5\n6\n")
    assert [row["output"] for row in rows] == ["5", "6"]


def test_members_become_typed_columns(millrace):
    lines = ['log\n{"i": 1, "d": 1, "t": "5", "b": true, "n": 0, "fit": {"a": [1, 2]}}\n\n',
             '50%\r{"i": 9, "i": 2, "d": NaN, "t": 6, "b": false, "n": 1, "status": "ok"}\r\n',
             "two\nlines\n"]
    for n, text in enumerate(lines):
        Path(f"{n}.txt").write_bytes(text.encode())
    millrace("sweep", "--grid", "n=0:3", "-o", "out.h5", "--", "cat", "{n}.txt")
    with h5py.File("out.h5") as file:
        columns = json.loads(file.attrs["manifest"])["columns"]
        assert [(column["name"], column["type"]) for column in columns] == [
            ("n", "int64"), ("status", "int64"), ("seconds", "double"), ("i", "int64"),
            ("d", "double"), ("t", "text"), ("b", "bool"), ("fit.a", "text"),
            ("status_printed", "text"), ("output", "text")]
        assert (list(file["i"][:2]), list(file["i.is_null"])) == ([1, 2], [False, False, True])
        assert list(file["t"].asstr()) == ["5", "6", ""]
        assert file["output"].asstr()[2] == "two\nlines"
    rows = printed(millrace, "--grid", "n=1,2", "--", "echo", '{"n": 1}')
    assert [row["n_printed"] for row in rows] == [1, 1]


def test_long_output_keeps_its_end(millrace):
    done = millrace("sweep", "--grid", "end=,{}", "--format", "jsonl", "--memory", "32M", "--",
                    "sh", "-c", 'seq 400000; echo "$0"', "{end}")
    text, empty = (row["output"] for row in rows_of(done.stdout))
    assert text.endswith("399999\n400000") and 500_000 < len(text) <= 512 * 1024 and empty is None
    assert "only the last 512 KiB" in done.stderr


def test_mistakes_are_refused_before_anything_runs(millrace):
    Path("list").write_text("1\n2\n")
    Path("empty.csv").write_text("n\n")
    Path("mine.csv").write_text("n,m\n1,2\n")
    grid = ["--grid", "n=1,2"]
    for arguments, message in [
            ([*grid, *COMMAND, "{m}"], "has {m}, but the parameters are: n"),
            (["--params", "list", "--no-header", "--", "echo", "{1}", "{2}"], "has {2}, but"),
            ([*grid, *COMMAND, "{n:03d}"], "passed as they are written"),
            ([*grid, *grid, *COMMAND], "n is given twice"),
            ([*grid, "--grid", "status=1", *COMMAND], "cannot be named status"),
            ([*grid, "n=3", *COMMAND], '"n=3" stands before the --'),
            ([*grid, "--", "sh point.sh {n}"], "no shell splits it"),
            ([*grid, "--where", "n=1", *COMMAND], "apply to --params"),
            ([*grid, "-o", "mine.csv", *COMMAND], "already exists"),
            ([*grid, "-o", "mine.csv", "--extend", *COMMAND], "not the result of a sweep"),
            ([*grid, "-o", "out.nc", *COMMAND], "NetCDF"),
            (grid, "give the command"),
            (COMMAND, "needs --grid or --params"),
            (["--grid", "n=5:1", *COMMAND], "no values"),
            (["--grid", "n=0:1:0", *COMMAND], "step is 0"),
            (["--grid", "n=0:1:0,1", *COMMAND], "decimals take a point"),
            (["--grid", "n=0:1O", *COMMAND], "a range is LO:HI"),
            (["--grid", "n=0:1e30", *COMMAND], "18 digits"),
            (["--grid", "n=0:1e10", "--grid", "m=0:1e10", *COMMAND], "more than 100,000,000"),
            (["--params", "list", "--", "echo", "{1}"], "--no-header"),
            (["--params", "mine.csv", "--", "echo", "in/{1}"], "--no-header"),
            (["--params", "empty.csv", *COMMAND], "no point")]:
        assert message in millrace("sweep", "-o", "out.csv", *arguments, status=2).stderr
    assert sorted(os.listdir()) == ["empty.csv", "list", "mine.csv", "point.sh"]


def test_a_failure_stops_the_sweep_and_costs_no_finished_point(millrace):
    Path("fail4").touch()
    said = millrace("sweep", "--grid", "n=0:9", "-o", "out.jsonl", *COMMAND, status=1).stderr
    assert "n=4 failed: it exited with status 3" in said and "no luck with 4" in said
    assert starts() == Counter(range(5)) and not Path("out.jsonl").exists()
    Path("fail4").unlink()
    with max(Path("out.jsonl.checkpoint/millrace.points").iterdir(),
             key=lambda path: "square" in path.read_text()).open("a") as journal:
        journal.write('{"n":5,"status":0,"seconds":0.1,"square":2')  # as a kill may leave it
    millrace("sweep", "--grid", "n=-2:9", "-o", "out.jsonl", *COMMAND, ranks=2)
    assert saved() == squares(range(-2, 9)) and starts() == Counter([*range(-2, 9), 4])
    assert not Path("out.jsonl.checkpoint").exists()


def test_rows_of_an_edited_script_are_kept_only_on_request(millrace):
    def stop_and_edit(*options):
        Path("fail2").touch()
        millrace("sweep", "--grid", "n=0:4", *options, *COMMAND, status=1)
        for name in ("fail2", "starts"):
            Path(name).unlink()
        Path("point.sh").write_text(Path("point.sh").read_text() + "\n")
        return ["sweep", "--grid", "n=0:4", *options]
    assert "all run again" in millrace(*stop_and_edit("-o", "a.csv"), *COMMAND).stderr
    assert starts() == Counter(range(4))
    again = stop_and_edit("-o", "out.jsonl", "--checkpoint", "saved")
    assert "have changed" in millrace(*again, *COMMAND, status=2).stderr
    millrace(*again, "--extend", *COMMAND)
    assert starts() == Counter([2, 3]) and saved() == squares(range(4))


def test_attempts_are_as_many_as_asked(millrace):
    rows = printed(millrace, "--grid", "n=2,3,4", "--max-attempts", 3, "--keep-going", "--", "sh",
                   "-c", "echo {n} >>starts; test $(grep -c {n} starts) = {n}", status=1)
    assert [row["status"] for row in rows] == [0, 0, 1] and starts() == {2: 2, 3: 3, 4: 3}
    for attempts, phase in [(1, ["--map"]), (6, ["--map", "cat", "--reduce"])]:
        said = millrace("stream", "point.sh", "--max-attempts", attempts, *phase,
                        f"echo 0 >>tries{attempts}; false", status=1).stderr
        assert f"failed {attempts} time" in said
        assert Path(f"tries{attempts}").read_text() == "0\n" * attempts


def test_files_that_points_write_do_not_make_them_stale(millrace):
    command = ["sweep", "--grid", "n=0:4", "-o", "out.csv", "--", "sh", "-c",
               'echo $2 >>"$1"; test ! -e fail$2', "sh", "starts", "{n}"]
    Path("fail2").touch()
    millrace(*command, status=1)
    Path("fail2").unlink()
    millrace(*command)
    assert starts() == Counter([0, 1, 2, 2, 3])


def test_sigusr1_lets_the_running_point_finish(millrace):
    command = ["sweep", "--grid", "n=0:3", "-o", "out.jsonl", *COMMAND]
    Path("hold1").touch()
    running = millrace.start(*command)
    os.kill(held(1)[1], signal.SIGUSR1)
    Path("hold1").unlink()
    running.wait(75)
    assert starts() == Counter([0, 1])
    millrace(*command)
    assert saved() == squares(range(3)) and starts() == Counter(range(3))


def test_keep_going_records_failures(millrace):
    for name in ("fail0", "fail2", "hold9"):
        Path(name).touch()
    millrace("sweep", "--grid", "n=0:4", "--keep-going", "-o", "out.jsonl",
             "--report", "report.html", *COMMAND, status=1, ranks=2)
    rows = saved()
    assert [(row["n"], row["status"], row["square"]) for row in rows] == [
        (0, 3, None), (1, 0, 1), (2, 3, None), (3, 0, 9)]
    assert list(rows[0]) == ["n", "status", "square", "stderr"]
    assert rows[0]["stderr"].endswith("999\n1000\nno luck with 0") and rows[1]["stderr"] is None
    assert starts() == Counter(range(4)) and "no luck with 0" in Path("report.html").read_text()
    rows = printed(millrace, "--grid", "p=./absent,true", "--keep-going", "--", "{p}", status=1)
    assert [row["status"] for row in rows] == [127, 0]
    rows = printed(millrace, "--grid", "n=9", "--keep-going", "--task-timeout", 0.1, *COMMAND,
                   status=1)
    assert [row["status"] for row in rows] == [124]


@pytest.mark.parametrize("output", ["o.csv", "o.tsv.gz", "o.jsonl", "o.h5", "o.parquet", "o/"])
def test_extending_keeps_every_value(millrace, output):
    def sweep(values, *options, status=0):
        millrace("sweep", "--grid", "tag=007,a\"b", "--grid", f"n={values}", *options, "--", "sh",
                 "-c", 'sh point.sh "${0%.0}" >/dev/null && echo "$1"', "{n}",
                 '{"v": "1.10", "x": 0.1, "e": "", "ok": true, "nan": NaN, "a": {"b": null},'
                 '"na": "NA", "k": "1,200", "sp": " 5", "t": "true"}',
                 status=status)

    def table(path):
        text = millrace("select", path, "--format", "jsonl").stdout.decode()
        return [json.loads(line, parse_constant=str) for line in text.splitlines()]
    Path("fail1").touch()
    sweep("0:3", "-o", output, "--extend", "--keep-going", status=1)
    before = table(output)
    Path("fail1").unlink()
    sweep("1.0,2.0,3.0", "-o", output, "--extend")
    sweep("0:4", "-o", output, "--extend")
    assert starts() == Counter([0, 1, 1, 2, 3] * 2)
    after = table(output)
    assert after[0]["seconds"] == before[0]["seconds"]
    sweep("0:4", "-o", "plain" + output)
    assert [[*{**row, "seconds": 0}.items()] for row in after] == [
        [*{**row, "seconds": 0}.items()] for row in table("plain" + output)]
    if output == "o.csv":
        assert Path(output).read_text().count('"1.10"') == 8


def test_extending_keeps_unlisted_rows_and_counts_repeats(millrace):
    for values in ("0,1,1", "2,1,1,1"):
        millrace("sweep", "--grid", f"n={values}", "--extend", "-o", "out.jsonl", *COMMAND)
    assert saved() == squares([0, 2, 1, 1, 1]) and starts() == Counter([0, 2, 1, 1, 1])
    said = millrace("sweep", "--grid", "n=1", "--grid", "m=1", "--extend", "-o", "out.jsonl",
                    *COMMAND, status=2).stderr
    assert "only this sweep has m" in said


def test_no_point_waits_behind_a_slow_one_and_the_finished_can_be_read(millrace):
    Path("hold0").touch()
    running = millrace.start("sweep", "--grid", "n=0:30", "-o", "out.jsonl", *COMMAND, ranks=2)
    wait_until(lambda: finished_so_far() == 29)
    rows = rows_of(millrace("select", "out.jsonl.checkpoint/millrace.points", "--format",
                            "jsonl").stdout)
    assert rows == squares(range(1, 30))
    running.wait_for("29 of 30 points done, 1 running, 0 failed")
    assert starts()[0] == 1
    Path("hold0").unlink()
    running.wait()
    assert saved() == squares(range(30))


def test_backups_are_for_those_who_ask(millrace):
    millrace("sweep", "--grid", "n=0:4", "--backup-tasks", "-o", "out.jsonl", "--", "sh", "-c",
             "test {n} = 3 && mkdir once 2>/dev/null && sleep 999; sh point.sh {n}", ranks=2)
    assert saved() == squares(range(4))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_point_is_no_failure(millrace, number):
    command = ["sweep", "--grid", "n=0:6", "--keep-going", "-o", "out.jsonl", *COMMAND]
    Path("hold3").touch()
    running = millrace.start(*command)
    for pid in held(3):  # the command first, as Slurm may do it
        os.kill(pid, number)
    running.wait(75 if number == signal.SIGTERM else None)
    Path("hold3").unlink()
    millrace(*command)
    assert saved() == squares(range(6)) and starts() == Counter([*range(6), 3])


def rank_number(pid):
    entries = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    return int(dict(entry.split(b"=", 1) for entry in entries if entry)[b"PMIX_RANK"])


@pytest.mark.parametrize("rank, number", [(1, signal.SIGKILL), (0, signal.SIGKILL),
                                          (1, signal.SIGSTOP)])
def test_only_the_running_points_of_a_lost_rank_run_again(millrace, rank, number):
    for point in (10, 11):
        Path(f"hold{point}").touch()
    running = millrace.start("sweep", "--ranks", 2, "--grid", "n=0:20", "--format", "jsonl",
                             "--worker-timeout", 3 if number == signal.SIGSTOP else 30, *COMMAND)
    holders = {point: held(point) for point in (10, 11)}
    victim = 10 if rank_number(holders[10][1]) == rank else 11
    command, process = holders[victim]
    os.kill(process, number)
    if rank != 0:
        Path(f"hold{21 - victim}").unlink()
    held(victim)
    if rank == 0:
        held(21 - victim)
    assert not Path(f"/proc/{command}").exists(), "it runs twice at once"
    for path in Path().glob("hold*"):
        path.unlink()
    assert rows_of(running.wait().stdout) == squares(range(20))
    assert starts() == Counter([*range(20), *([victim] if rank else [10, 11])])


@slow
def test_a_million_points_stay_within_memory(millrace):
    """All but 20,000 have their rows already, and those are two batches."""
    Path("out.csv").write_text("n,status,seconds,output\n" + "".join(
        f"{n},0,0.5,{n}\n" for n in range(1_000_000) if n % 50))
    millrace("sweep", "--grid", "n=0:1e6", "--extend", "--memory", "32M", "-o", "out.csv",
             "--stats", "stats.json", "--report", "report.html", "--", "echo", "{n}",
             ranks=2, prefix=MEASURED, timeout=550)
    stats = json.loads(Path("stats.json").read_text())
    assert stats["map_tasks_resumed"] == 980_000 and stats["map_attempts"] > 20_000
    with open("out.csv") as file:
        rows = [(row["n"], row["output"], row["seconds"] == "0.5") for row in csv.DictReader(file)]
    same = rows == [(str(n), str(n), n % 50 > 0) for n in range(1_000_000)]
    assert same
    assert SANITIZED or max(map(int, Path("peaks").read_text().split())) <= BOUND_KIB
