"""The batch scripts, on a real Slurm of three nodes.

MILLRACE_SLOW_TESTS=1 adds the tests that wait for a real time limit, about four minutes.
"""

import contextlib
import csv
import itertools
import json
import os
import pty
import re
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

import faults
from launch import BUILD, ROOT, SANITIZER_REPORT, TIMEOUT, living_processes, slow, wait_until
from results import read_rows

PRIVATE_SLURM = ROOT / "scripts" / "private-slurm"
SAMPLE = ROOT / "data" / "sample"
OBEY = BUILD / "tests" / "programs" / "obey"
LAUNCHERS = ["mpirun", "srun"]


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        exports = (shlex.split(line)[1] for line in (folder / "env").read_text().splitlines())
        self.variables = {
            **{name: value for name, value in os.environ.items()
               if not name.startswith(("SLURM_", "SBATCH_"))},
            **dict(each.split("=", 1) for each in exports), "MILLRACE": str(BUILD / "millrace")}

    def run(self, *command, check=True, **env):
        variables = {name: value for name, value in {**self.variables, **env}.items() if value}
        return subprocess.run(list(map(str, command)), env=variables, capture_output=True,
                              text=True, errors="replace", timeout=TIMEOUT, check=check)

    def describe(self):
        """What the steps, their processes and the daemons are doing."""
        setting = f"SLURM_CONF={self.folder}/slurm.conf".encode()
        lines = [self.run("squeue", "--steps").stdout]
        for pid, _, _ in living_processes():
            with contextlib.suppress(OSError):
                if setting in Path(f"/proc/{pid}/environ").read_bytes():
                    lines += self.run("ps", "-Lo", "pid=,ppid=,stat=,time=,wchan:20=,args=", pid,
                                      check=False).stdout.splitlines()[:6]
        for log in sorted(self.folder.glob("slurm*.log")):
            lines += log.read_text(errors="replace").splitlines()[-6:]
        return "\n".join(line[:200] for line in lines)

    def submit(self, options, script, *arguments, **env):
        done = self.run("sbatch", "--parsable", *options.split(), ROOT / "slurm" / script,
                        *arguments, **env)
        return Job(self, done.stdout.strip())


class Job:
    def __init__(self, cluster, number):
        self.cluster, self.number = cluster, number

    @property
    def log(self):
        path = Path(f"slurm-{self.number}.out")
        return path.read_text(errors="replace") if path.exists() else ""

    def field(self, name):
        shown = self.cluster.run("scontrol", "show", "job", self.number).stdout
        return re.search(rf"\b{name}=(\S+)", shown)[1]

    def wait(self, state="COMPLETED", timeout=TIMEOUT):
        ends = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")

        def has_ended():
            time.sleep(0.1)  # each question costs a process and a credential
            return self.field("JobState") in ends
        try:
            wait_until(has_ended, timeout)
        except AssertionError:
            pytest.fail(f"still {self.field('JobState')} ({self.field('Reason')}):\n{self.log}\n"
                        f"{self.cluster.describe()}")
        assert self.field("JobState") == state, self.log
        assert not SANITIZER_REPORT.search(self.log), self.log
        return self


def daemon_pids(folder):
    return [int(path.read_text()) for path in folder.glob("*.pid")]


@contextlib.contextmanager
def start_cluster():
    # Not under pytest's folder, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="slurm") as name:
        started = subprocess.run([PRIVATE_SLURM, "start", name], capture_output=True, text=True)
        if started.returncode == 77:
            pytest.skip(started.stderr.strip())
        assert started.returncode == 0, started.stderr
        pids = daemon_pids(Path(name))
        try:
            yield Cluster(Path(name))
        finally:
            subprocess.run([PRIVATE_SLURM, "stop", name], check=True)
        assert not set(pids) & {pid for pid, _, _ in living_processes()}


@pytest.fixture(scope="module")
def private_slurm():
    with start_cluster() as cluster:
        yield cluster


@pytest.fixture
def slurm(private_slurm):
    yield private_slurm
    private_slurm.run("scancel", "--partition=all")


def stats():
    return json.loads(Path("stats.json").read_text())


def test_daemons_listen_on_loopback_only(slurm):
    pids = "|".join(map(str, daemon_pids(slurm.folder)))
    sockets = [line.split()[4] for line in slurm.run("ss", "-Hltunp").stdout.splitlines()
               if re.search(rf"pid=({pids}),", line)]
    assert [address.split(":")[0] for address in sockets] == ["127.0.0.1"] * 4


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_three_nodes_give_the_rows_of_a_plain_count(slurm, launcher):
    awkward = "a  b'\"$HOME`x`*;\\n é"
    shutil.copytree(SAMPLE, awkward)
    job = slurm.submit("-N3 --exclusive --mem-per-cpu=400", "job.sbatch", "wordcount", awkward,
                       "--split-size", "100", "--reducers", "7", "--exclude", "",
                       "-o", awkward + ".h5", "--stats", "stats.json",
                       MILLRACE_LAUNCHER=launcher, MILLRACE_SCRATCH="local disk").wait()
    words = Counter(word for path in SAMPLE.iterdir() for word in path.read_bytes().split())
    assert read_rows(awkward + ".h5") == sorted(words.items())
    assert (stats()["nodes"], stats()["ranks"], stats()["memory"]) == (3, 6, 200 << 20)
    assert job.log.count("wordcount wrote") == 1
    assert Path("local disk").is_dir()


def test_an_install_finds_its_own_program_and_explains_ntasks(slurm):
    shutil.copytree(ROOT / "slurm", "my prefix/share/millrace/slurm")
    Path("my prefix/bin").mkdir()
    Path("my prefix/bin/millrace").symlink_to(BUILD / "millrace")
    with open("my prefix/share/millrace/slurm/site.sh", "a") as site:
        site.write('echo "site: $UNSET_VARIABLE"; false\n')
    number = slurm.run("sbatch", "--parsable", "-c2", "--mem=300",
                       "my prefix/share/millrace/slurm/job.sbatch", "sort", SAMPLE, "-o", "out",
                       "--stats", "stats.json", MILLRACE=None).stdout.strip()
    log = Job(slurm, number).wait().log
    assert "site: " in log and "ask for --ntasks=2" in log
    assert (stats()["ranks"], stats()["memory"]) == (1, 150 << 20)


def test_mistakes_are_named_and_never_requeued(slurm):
    Path("bad").write_text("fail on purpose\n")
    cases = [
        (slurm.submit("-n1", "job.sbatch"), 2, "give a job"),
        (slurm.submit("-n1", "job.sbatch", "./absent", "x"), 2, "./absent is not a program"),
        (slurm.submit("-n2", "job.sbatch", "sort", MILLRACE_LAUNCHER="absent"), 2, "is absent"),
        (slurm.submit("-n1", "job.sbatch", "gen", MILLRACE_LAUNCHER="ssh"), 2, "mpirun or srun"),
        (slurm.submit("-n1", "resumable.sbatch", "sort", "absent"), 2, "absent"),
        (slurm.submit("-n2", "resumable.sbatch", OBEY, "bad"), 1, "on purpose"),
    ]
    for job, status, message in cases:
        assert message in job.wait("FAILED").log
        assert (job.field("ExitCode"), job.field("Restarts")) == (f"{status}:0", "0")


def test_arguments_that_mpirun_knows_reach_the_job(slurm):
    Path("-np").write_text("a --mca\nb\n")
    slurm.submit("-n2", "job.sbatch", "grep", "-o", "out.txt", "-F", "--", "--mca", "-np").wait()
    assert Path("out.txt").read_text() == "-np:1\ta --mca\n"


def test_ranks_all_covers_an_allocation_and_one_rank_runs_alone_in_a_task(slurm):
    script = write_script("own.sh", """
        echo b a b | "$MILLRACE" wordcount --ranks all - --stats stats.json >rows
        srun -n2 --mpi=none "$MILLRACE" wordcount --ranks 1 rows >twice""")
    job = Job(slurm, slurm.run("sbatch", "--parsable", "-N2", "--exclusive", script).stdout.strip())
    assert "launching again" not in job.wait().log
    assert Path("rows").read_text() == "a\t1\nb\t2\n"
    assert (stats()["nodes"], stats()["ranks"]) == (2, 4)
    assert Path("twice").read_text() == 2 * "1\t1\n2\t1\na\t1\nb\t1\n"


def test_unconnected_copies_are_refused_with_the_cure(slurm):
    done = slurm.run("srun", "-N3", "--mpi=none", BUILD / "millrace", "sort", SAMPLE, "-o", "out",
                     check=False)
    assert done.returncode == 2 and done.stderr.count("--mpi=pmix") == 3
    assert not Path("out").exists()


@pytest.mark.parametrize("launcher", [[], ["srun", "--mpi=pmix"]], ids=["plain", "srun"])
def test_a_python_script_gets_the_allocation(slurm, python, launcher):
    Path("script.py").write_text("import millrace as mr\nmr.start(stats='stats.json')\n"
                                 "print('sum', mr.items(range(100)).cache().sum())")
    command = shlex.join([*launcher, str(python.path), "script.py"])
    number = slurm.run("sbatch", "--parsable", "-N3", "-n3", "--wrap", command,
                       PYTHONPATH=str(BUILD / "python")).stdout.strip()
    assert Job(slurm, number).wait().log == "sum 4950\n"
    assert stats()["ranks"] == 3 and not list(Path().glob(".millrace*"))


def write_script(name, text):
    Path(name).write_text(f"#!/bin/sh -e\n{text}\n")
    Path(name).chmod(0o755)
    return f"./{name}"


@pytest.mark.parametrize("mpi", ["none", "pmix"])
def test_each_task_runs_a_job_of_its_own(slurm, mpi):
    slurm.run("srun", "-n3", f"--mpi={mpi}", write_script("task.sh", """n=$SLURM_PROCID
        "$MILLRACE" gen text --size 1K --seed $n -o in$n
        "$MILLRACE" wordcount in$n -o out$n.h5
        "$MILLRACE" cat out$n.h5 >rows$n"""))
    for task in range(3):
        rows = sorted(Counter(Path(f"in{task}").read_bytes().split()).items())
        assert read_rows(f"out{task}.h5") == rows != []
        assert Path(f"rows{task}").read_bytes() == b"".join(b"%s\t%d\n" % row for row in rows)


@pytest.mark.parametrize("mpi", ["none", "pmix"])
def test_an_interactive_shell_runs_jobs_alone_or_launches_them(slurm, program, mpi):
    Path("in").write_text("b a b\n")
    launchers = ["", "", "mpirun --oversubscribe --bind-to none -n 2",
                 "srun --overlap --mpi=pmix -n2 " + write_script("wrap.sh", '"$@"; exit'),
                 "MILLRACE_RANKS=all"]
    Path("typed").write_text("".join(
        f"{launcher} $MILLRACE wordcount in -o {i}.h5 --stats {i}.json </dev/null &>>log\n"
        for i, launcher in enumerate(launchers)))
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb"), open(terminal, "rb"):
        shell = program(Path("srun")).start(
            "-N1", "-n2", f"--mpi={mpi}", "--pty", "bash", "--norc", stdin=terminal,
            stdout=terminal, env={**slurm.variables, "HISTFILE": ""})
        assert select.select([keyboard], [], [], TIMEOUT)[0], "the shell shows no prompt"
        os.write(keyboard, b"source typed; exit\n")
        assert shell.wait(None).status == 0, Path("log").read_text()
    for i, ranks in enumerate([1, 1, 2, 2, 2]):
        assert read_rows(f"{i}.h5") == [(b"a", 1), (b"b", 2)]
        assert json.loads(Path(f"{i}.json").read_text())["ranks"] == ranks


def test_settings_for_slurms_commands_do_not_hide_the_job(slurm):
    Path("in").write_text("b a b\n")
    filters = {"SQUEUE_PARTITION": "other", "SQUEUE_STATES": "PENDING", "SQUEUE_NAMES": "other",
               "SQUEUE_FORMAT2": "jobid", "SQUEUE_USERS": "nobody"}
    scripts = ["job.sbatch", "resumable.sbatch"]
    jobs = [slurm.submit("-n1", script, "wordcount", "in", "-o", script + ".h5", **filters)
            for script in scripts]
    for script, job in zip(scripts, jobs):
        job.wait()
        assert read_rows(script + ".h5") == [(b"a", 1), (b"b", 2)]


def test_ranks_get_the_sites_settings_after_export_none(slurm):
    shutil.copytree(ROOT / "slurm", "scripts")
    with open("scripts/site.sh", "a") as site:
        site.write(f"source {slurm.folder}/env; export MILLRACE_LAUNCHER=srun MODULE=loaded\n")
    number = slurm.run("sbatch", "--parsable", "--export=NONE", "scripts/job.sbatch",
                       write_script("rank.sh", "echo module $MODULE")).stdout.strip()
    assert "module loaded" in Job(slurm, number).wait().log


@faults.cases("launcher, action", list(itertools.product(LAUNCHERS, ["kill", "freeze"])),
              [("srun", "kill")])
def test_a_lost_rank_changes_nothing(slurm, program, launcher, action):
    faulty = faults.Job(program)
    rules = [faults.fault("shuffle", action, rank=2, skip=1), *faults.PACED]
    job = slurm.submit("-N3 -n3", "job.sbatch", faulty.executable.path, "list", faulty.input,
                       "--split-size", faults.SPLIT_SIZE, "--reducers", faults.REDUCERS,
                       "-o", "out", "--worker-timeout", 2, "--stats", "stats.json",
                       MILLRACE_LAUNCHER=launcher, FAULTS="\n".join(rules)).wait()
    faulty.check_result()
    assert "lost rank 2" in job.log and stats()["workers_lost"] == 1


def kill_node(cluster, node, spare):
    """Kills the processes that share the host name of its slurmd, but for those in `spare`."""
    daemon = int((cluster.folder / f"slurmd-{node}.pid").read_text())
    namespace = os.readlink(f"/proc/{daemon}/ns/uts")
    victims = []
    for pid, _, _ in living_processes():
        with contextlib.suppress(OSError):
            if (os.readlink(f"/proc/{pid}/ns/uts") == namespace
                    and Path(f"/proc/{pid}/comm").read_text().strip() not in spare):
                victims.append(pid)
    assert victims
    for number, pid in itertools.product([signal.SIGSTOP, signal.SIGKILL], victims):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def lose_node(cluster, program, launcher, spare):
    faulty = faults.Job(program)
    rules = [faults.fault("reduce", "wait", rank=1), *faults.PACED]
    job = cluster.submit("-N3 -n3", "job.sbatch", faulty.executable.path, "list", faulty.input,
                         "--split-size", faults.SPLIT_SIZE, "--reducers", faults.REDUCERS,
                         "-o", "out", "--worker-timeout", 5, "--no-backup-tasks",
                         "--stats", "stats.json", MILLRACE_LAUNCHER=launcher,
                         FAULTS="\n".join(rules))
    wait_until(Path("marks/0-0").exists)
    kill_node(cluster, "n2", spare)
    try:
        wait_until(lambda: "faulty wrote" in job.log)
    finally:
        print(job.log)
    faulty.check_result()
    return job


@faults.cases("launcher", LAUNCHERS, ["mpirun"])
def test_a_job_finishes_after_a_nodes_processes_are_killed(slurm, program, launcher):
    job = lose_node(slurm, program, launcher, spare=["slurmd", "slurmstepd"]).wait()
    assert (stats()["relaunches"], stats()["nodes"]) == (1, 3), job.log
    assert not list(Path().glob(".*"))


@slow
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_job_finishes_without_a_node_whose_daemons_died_too(program, launcher):
    with start_cluster() as cluster:
        job = lose_node(cluster, program, launcher, spare=[])
        assert stats()["nodes"] == 2 or stats()["workers_lost"] == 1, job.log
        wait_until(lambda: job.field("JobState") != "RUNNING")
        assert job.field("ExitCode") == "0:0" and not list(Path().glob(".*"))


def write_slow_input(lines, milliseconds):
    """Each line is a split of 32 bytes, and a key of its own."""
    orders = [f"sleep {milliseconds} #{line}".ljust(31) for line in range(lines)]
    Path("in").write_text("".join(order + "\n" for order in orders))
    return [OBEY, "in", "--split-size=32", "--checkpoint-interval=0", "-o", "out.h5",
            "--stats", "stats.json"]


def check_resumed(job, program, lines):
    assert int(job.field("Restarts")) >= 1 and "requeueing" in job.log, job.log
    assert stats()["nodes"] == 3 and 0 < stats()["map_tasks_resumed"] < lines
    assert not list(Path().glob("*.checkpoint"))
    program("obey")("in", "-o", "laptop.h5", env={"OBEY_NOTHING": "1"})
    assert read_rows("out.h5") == read_rows("laptop.h5")
    assert len(read_rows("out.h5")) == lines


def wait_for_saved_work():
    wait_until(lambda: len([path for path in Path().glob("*.checkpoint/**/*")]) > 5)


@pytest.mark.parametrize("launcher", ["mpirun", pytest.param("srun", marks=slow)])
def test_a_warned_job_requeues_and_resumes(slurm, program, launcher):
    job = slurm.submit("-N3", "resumable.sbatch", *write_slow_input(60, 100),
                       MILLRACE_LAUNCHER=launcher)
    wait_for_saved_work()
    slurm.run("scancel", "--batch", "--signal=USR1", job.number)
    check_resumed(job.wait(), program, 60)


SWEEP_POINT = """echo $1 >>starts
read -r _ _ _ rank _ </proc/$PPID/stat
if test $1 -ge 500 && test ! -e killed && grep -qz '^PMIX_RANK=2$' /proc/$rank/environ; then
    echo $1 >killed; kill -KILL $rank; sleep 99
fi
if test $1 -ge 1200 && test ! -e requeued; then echo $1 >>held; sleep 999; fi
echo "{\\"cube\\": $(($1 * $1 * $1))}\""""


@slow
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_sweep_outlasts_a_killed_rank_and_a_requeue_and_is_extended(slurm, launcher):
    point = write_script("point.sh", SWEEP_POINT)

    def submit(count, *options):
        return slurm.submit("-N3", "resumable.sbatch", "sweep", "--grid", f"n=0:{count}", *options,
                            "--keep-going", "-o", "out.csv", "--", point, "{n}",
                            MILLRACE_LAUNCHER=launcher)

    def numbers(name):
        return [int(n) for n in Path(name).read_text().split()] if Path(name).exists() else []
    job = submit(2000)
    wait_until(lambda: len(numbers("held")) >= 2)
    Path("requeued").touch()
    slurm.run("scontrol", "requeue", job.number)
    assert job.wait(timeout=300).field("Restarts") == "1" and "lost rank 2" in job.log
    submit(2100, "--extend").wait()
    repeated = Counter(numbers("starts")) - Counter(range(2100))
    # Slurm may end the launch with the rank, so each event may interrupt a point on every rank.
    assert {*numbers("killed"), *numbers("held")} <= set(repeated) and sum(repeated.values()) <= 6
    loop = slurm.run("sh", "-c", f"for n in $(seq 0 2099); do {point} $n; done").stdout.splitlines()
    with open("out.csv") as file:
        assert [(row["n"], row["status"], int(row["cube"])) for row in csv.DictReader(file)] == [
            (str(n), "0", json.loads(line)["cube"]) for n, line in enumerate(loop)]
    assert len(loop) == 2100 and not list(Path().glob("*.checkpoint"))


def test_only_the_warned_element_of_an_array_is_requeued(slurm):
    """The last element has the number of the whole array."""
    slow_job = shlex.join(map(str, write_slow_input(30, 100)))
    script = write_script("element.sh", f"""echo >>runs$SLURM_ARRAY_TASK_ID
        test $SLURM_ARRAY_TASK_ID = 0 || exec {slow_job} "$@\"""")
    array = slurm.submit("-n1 --array=0-1", "resumable.sbatch", script, SCONTROL_FEDERATION="1")
    first, last = (Job(slurm, f"{array.number}_{index}") for index in range(2))
    wait_until(Path("runs0").exists)
    first.wait()
    wait_for_saved_work()
    slurm.run("scancel", "--batch", "--signal=USR1", last.number)
    assert (last.wait().field("Restarts"), first.field("Restarts")) == ("1", "0")
    assert [Path(f"runs{index}").read_text() for index in range(2)] == ["\n", "\n\n"]
    assert len(read_rows("out.h5")) == 30


@slow
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_job_outlasts_its_time_limit(slurm, program, launcher):
    """Three ranks need 70 s, and may run for 60. Slurm looks at limits every 30 s."""
    job = slurm.submit("-N3 --time=1 --signal=B:USR1@10", "resumable.sbatch",
                       *write_slow_input(420, 500), MILLRACE_LAUNCHER=launcher)
    check_resumed(job.wait(timeout=280), program, 420)


def test_a_sweep_covers_its_allocation(slurm):
    job = slurm.submit("-N3 -n3", "sweep.sbatch", "--generate", "text", "--sizes", "100K",
                       "--repeats", "1", "--study", "strong", "--ranks", "1,3", "--", "wordcount",
                       MILLRACE_LAUNCHER="srun").wait()
    with open(f"scale-{job.number}/scale.csv", newline="") as file:
        points = [(row["ranks"], row["nodes"], row["oversubscribed"])
                  for row in csv.DictReader(file)]
    assert points == [("1", "1", "no"), ("3", "3", "no")]


# Last, since Slurm may keep a cancelled job's nodes from the next job for a while.
def test_a_cancelled_job_stays_cancelled(slurm):
    job = slurm.submit("-N3", "resumable.sbatch", *write_slow_input(1000, 100))
    wait_for_saved_work()
    slurm.run("scancel", job.number)
    assert job.wait("CANCELLED").field("Restarts") == "0"
    assert list(Path().glob("*.checkpoint")) and not Path("out.h5").exists()
