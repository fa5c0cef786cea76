"""Python jobs that go wrong: exceptions, crashes, lost ranks, Ctrl-C and checkpoints."""

import os
import signal
from pathlib import Path

import pytest

from launch import SANITIZED, slow, wait_until


def test_an_exception_has_its_traceback_and_place(driver):
    Path("numbers.txt").write_text("1\n" * 7000 + "seven\n" + "1\n" * 3000)
    Path("table.csv").write_text("a\n1\n0\n")
    driver("""
        def parse(line):
            return int(line)
        numbers = mr.lines("numbers.txt").map(parse)
        for action in (numbers.sum, numbers.map(lambda n: (n, n)).reduce_by_key(max).count):
            message = str(raised(action))
            assert "numbers.txt, line 7001: 'seven'" in message and "in parse" in message, message
            assert message.endswith("ValueError: invalid literal for int() with base 10: 'seven'")
        for dataset, place in [
                (mr.table("table.csv").map(lambda row: 1 / row["a"]), "table.csv, row 2: {'a': 0}"),
                (mr.items(range(-500, 9)).map(lambda n: next(iter([1][:abs(n)]))), "item 500: 0"),
                (mr.items([("k", 1)]).group_by_key().map(sys.exit), "SystemExit at key 'k'")]:
            assert place in str(raised(dataset.collect)), raised(dataset.collect)
    """)


def test_crashes_are_retried_and_the_ranks_go_on(driver):
    driver(f"CRASH = signal.{'SIGABRT' if SANITIZED else 'SIGSEGV'}")  # a sanitizer would object
    driver("""
        def fragile(n):
            if n % 30 == 0 and once(f"fault{n}"):
                os.kill(os.getpid(), [CRASH, signal.SIGKILL][n // 30 % 2])
            return n
        ranks = set(mr.items(range(64)).map(lambda _: os.getppid()))
        totals = mr.items(range(1, 61)).map(fragile).map(lambda n: (n % 2, n)).reduce_by_key(
            lambda a, b: a + b)
        assert totals.map(lambda pair: fragile(pair[1])).collect() == [930, 900]
        assert len(os.listdir()) == 4
        message = str(raised(mr.items([1]).map(lambda _: os.abort()).count))
        assert "item 0" in message and "signal 6" in message, message
        assert len(ranks | set(mr.items(range(64)).map(lambda _: os.getppid()))) <= 2
    """)


def test_bad_records_can_be_skipped(driver):
    driver("""
        mr.start(skip_bad_records=1, split_size=3)
        assert mr.items([1, 0, 2]).map(lambda n: 2 // n).collect() == [2, 1]
    """)


@slow
def test_a_function_that_hangs_is_timed_out(driver):
    driver("""
        mr.start(task_timeout=10, no_backup_tasks=True)
        assert mr.items([5]).map(lambda n: time.sleep(600) if once("slow") else n).collect() == [5]
    """)


def test_a_wrong_output_is_refused_before_any_work(driver):
    Path("in").mkdir()
    Path("in/a.txt").write_text("a\n")
    Path("old.csv").write_text("mine\n")
    driver("""
        work = mr.lines("in").map(os.mkdir)
        for path, options, cause in [("old.csv", {}, "overwrite"), ("new.xlsx", {}, "xlsx"),
                                     ("new.csv", {"overwrte": True}, "overwrte"),
                                     ("in/a.txt", {"overwrite": True}, "would also be read")]:
            error = raised(lambda: work.write(path, **options))
            assert error.status == 2 and cause in str(error), error
        assert sorted(os.listdir()) == ["in", "old.csv"]
    """)


@pytest.mark.parametrize("victim", ["rank 0", "rank 1", "an idle rank"])
def test_a_lost_rank_is_replaced_and_its_cache_rebuilt(driver, victim):
    driver(f"""
        def rank_of_worker():
            variables = Path(f"/proc/{{os.getppid()}}/environ").read_bytes()
            return "rank " + re.search(rb"(?:PMIX|PMI)_RANK=(\\d+)", variables)[1].decode()
        def square(n):
            if rank_of_worker() == "{victim}" and once("killed"):
                os.kill(os.getppid(), signal.SIGKILL)
            while not os.path.exists("killed"):
                time.sleep(0.01)
            return n * n
        numbers = mr.items(range(100)).cache()
        rank = numbers.map(lambda _: os.getppid()).reduce(max)
        if "{victim}" == "an idle rank" and once("killed"):
            os.kill(rank, signal.SIGKILL)
        assert numbers.map(square).collect() == [n * n for n in range(100)]
        assert numbers.sum() == 4950
    """)


def test_a_new_launch_reuses_the_work_of_the_lost_one(python):
    python.run("""
        import json, os, signal, time
        from pathlib import Path
        mr.start(1, scratch="tmp", checkpoint_interval=0, split_size=1, stats="stats.json")
        def slow(n):
            if not os.path.exists("killed"):
                time.sleep(0.1)
                if len(list(Path("tmp").rglob("*.mrsegment"))) > 1:
                    os.mkdir("killed")
                    os.kill(os.getppid(), signal.SIGKILL)
            return n
        assert mr.items(range(300)).map(slow).sum() == 44850
        assert json.load(open("stats.json"))["map_tasks_resumed"] > 0
    """)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


SLEEPERS = """
        import subprocess
        def sleep(_):
            child = subprocess.Popen(["sleep", "600"])
            Path(f"sleeper.{child.pid}").touch()
            child.wait()
"""


def sleepers(count):
    wait_until(lambda: len(list(Path().glob("sleeper.*"))) >= count)
    return [int(path.suffix[1:]) for path in Path().glob("sleeper.*")]


def test_ctrl_c_stops_the_action_and_keeps_the_cache(driver):
    driver.send(SLEEPERS + """
        kept = mr.items(range(8)).map(lambda _: os.urandom(8)).cache()
        before = kept.collect()
        raised(lambda: kept.map(sleep).write("out.csv"), KeyboardInterrupt)
        assert kept.collect() == before
    """)
    pids = sleepers(2)
    os.killpg(driver.running.pid, signal.SIGINT)
    driver.finish()
    wait_until(lambda: all(map(has_ended, pids)))
    assert all(name.startswith("sleeper.") for name in os.listdir())


@pytest.mark.parametrize("ranks", [1, 2])
def test_nothing_outlives_a_killed_driver(python, ranks):
    Path("script.py").write_text(
        f"import millrace as mr; from pathlib import Path\nif True:{SLEEPERS}"
        f"mr.start({ranks}, scratch='tmp'); mr.items([1, 2]).map(sleep).sum()")
    running = python.start("script.py")
    sleepers(ranks)
    running.send_signal(signal.SIGKILL)
    wait_until(lambda: not running.pids())
    assert os.listdir("tmp") == []


RESUMABLE = """
import os, signal, sys, time
import millrace as mr
mr.start(ranks=1, checkpoint="work", checkpoint_interval=0, split_size=1)
DRIVER, NAMES = "DRIVER", {"set", "order", "varies"}
os.environ[DRIVER] = str(os.getpid())

class Scale:
    def __call__(self, n):
        import helper
        with open("calls", "a") as calls:
            print(n, file=calls)
        time.sleep(0.02)
        if n == 104 and not os.path.exists("stopped"):
            os.mkdir("stopped")
            os.kill(int(os.environ[DRIVER]), signal.SIGUSR1)
        if n >= 104 and os.getenv("FIRST_RUN"):
            time.sleep(0.5 * (n - 103))
        return n * helper.FACTOR * len(NAMES)

first = mr.items(range(3)).map(Scale()).cache()
first.write("first.csv")
print(first.sum(), mr.items(range(100, 108)).map(Scale()).sum())
"""


def test_a_script_resumes_unless_its_functions_or_modules_have_changed(python):
    def run(script=RESUMABLE, helper="FACTOR = 2\n", **options):
        Path("script.py").write_text(script)
        Path("helper.py").write_text(helper)
        return python("script.py", **options)

    assert "the same command resumes" in run(status=75, env={"FIRST_RUN": "1"}).stderr
    assert "the functions or their data have changed" in run(
        RESUMABLE.replace("n * helper", "n + helper"), status=1).stderr
    assert "work/.millrace-python): the job's file " in run(helper="FACTOR = 3\n", status=1).stderr
    assert run("# A comment moves every line.\n" + RESUMABLE).stdout == b"18 4968\n"
    assert sorted(map(int, Path("calls").read_text().split())) == [0, 1, 2, *range(100, 108)]
    assert Path("first.csv").read_text() == "value\n0\n6\n12\n"
    assert not Path("work").exists()
