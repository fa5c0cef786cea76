"""Stopping a job in every way, and resuming it."""

import itertools
import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from faults import KINDS, PACED, REDUCERS, Job, cases, dawdle, fault, write_lines
from installed import needs_plain_build
from launch import BUILD, ROOT, slow, wait_until

SAVING = ["--checkpoint", "saved", "--checkpoint-interval", 0]
SAVED = Path("saved")


def saved(suffix):
    return sorted(SAVED.glob(f"*.{suffix}"))


def cut_off(job, phase="reduce", ranks=None):
    """Ends a run as a power cut would, when some of `phase` is saved and the rest is held up."""
    job.start(*SAVING, "--no-backup-tasks", ranks=ranks,
              faults=[fault(phase, "hang", skip=2, times=100)])
    wait_until(lambda: len(saved("mrsegment" if phase == "map" else "mrdone")) >= 2)
    job.running.kill()
    assert not Path(job.output).exists()


def resume(job, *options, ranks=None):
    said = job.start(*SAVING, "--no-backup-tasks", *options, ranks=ranks).succeed()
    assert sorted(os.listdir()) == sorted(["in.txt", "marks", "stats.json", job.output])
    return said


@cases("kind, phase, before, after, output",
       [(kind, phase, *rest) for kind in [*KINDS, "sorted"] for phase in ["map", "reduce"]
        for rest in [(None, 3, "out"), (3, None, "out.h5"), (2, 5, "out")]
        if (kind, phase) != ("sorted", "map")],
       [("sum", "map", None, 3, "out"), ("sorted", "reduce", 3, None, "out.h5")])
def test_resuming_redoes_only_what_was_not_saved(program, kind, phase, before, after, output):
    job = Job(program, kind, output)
    cut_off(job, phase, before)
    segments, parts = len(saved("mrsegment")), len(saved("mrdone"))
    assert resume(job, "--memory", "32M", ranks=after) == []
    stats = job.stats
    assert (stats["map_tasks_resumed"], stats["reduce_tasks_resumed"]) == (segments, parts)
    assert stats["map_attempts"] == stats["map_tasks"] - segments
    assert stats["reduce_attempts"] == REDUCERS - parts


@cases("kind, output, step",
       [*itertools.product([*KINDS, "sorted"], ["out", "out.h5"], [1]), ("sum", "out", 7)],
       [("sum", "out", 7)])
def test_killed_at_every_sync(program, kind, output, step):
    job = Job(program, kind, output)
    for syncs in itertools.count(0, step):
        job.start(*SAVING, ranks=None, faults=[fault("sync", "kill", skip=syncs)]).wait(None)
        if not Path("marks/0-0").exists():
            break
        resume(job, "--overwrite")
        shutil.rmtree(output) if output == "out" else os.remove(output)
    assert syncs > 3 * REDUCERS


@cases("kind", KINDS, ["list"])
def test_killed_again_and_again(program, kind):
    job = Job(program, kind)
    for _ in range(4):
        job.start(*SAVING, ranks=None, faults=[fault("sync", "kill", skip=9)]).fail()
    resume(job)
    assert job.stats["map_tasks_resumed"] >= 12


def truncate(path, fraction):
    os.truncate(path, int(path.stat().st_size * fraction))


def flip(path, fraction):
    contents = bytearray(path.read_bytes())
    contents[min(int(len(contents) * fraction), len(contents) - 1)] ^= 4
    path.write_bytes(contents)


def remove(path, _):
    path.unlink()


@cases("suffix, damage, fraction",
       [(suffix, *how) for suffix in ["plan", "mrsegment", "mrpart", "mrdone"]
        for how in [(remove, 0),
                    *itertools.product([truncate, flip], [0, 0.002, 0.1, 0.5, 0.999])]],
       [("plan", flip, 0.5), ("mrsegment", flip, 0.5), ("mrsegment", truncate, 0.5),
        ("mrpart", flip, 0.5), ("mrpart", remove, 0), ("mrdone", truncate, 0.5)])
def test_damage_costs_only_work(program, suffix, damage, fraction):
    job = Job(program)
    cut_off(job)
    damage(saved(suffix)[0], fraction)
    assert all("warning" in line for line in resume(job))
    assert job.stats["map_attempts"] + job.stats["reduce_attempts"] > 0


def change_input(job):
    write_lines("in.txt", [*job.lines[:-1], job.lines[-1].replace(b"w", b"v")])


def change_program(job):
    changed = Path(shutil.copy(job.executable.path, "changed")).resolve()
    changed.write_bytes(changed.read_bytes() + b"\0")
    job.executable.path = changed


def make_format_newer(_):
    with open(SAVED / "millrace.plan", "r+b") as plan:
        plan.seek(8)
        plan.write(struct.pack("<Ii", 2, ~2))


CHANGES = {
    "the input in.txt has changed": change_input,
    "the input more.txt is new": lambda _: Path("more.txt").write_text("a b\n") and ["more.txt"],
    "the option --reducers": lambda _: ["--reducers", 3],
    "the option --encoding is new": lambda _: ["--encoding", "latin1"],
    "the option --kind has changed": lambda job: setattr(job, "kind", "sum"),
    "the program has changed": change_program,
    "script.sh has changed": lambda _: Path("script.sh").write_text("false") and [],
    "checkpoint format 2": make_format_newer,
}


@pytest.mark.parametrize("reason", CHANGES)
def test_another_job_is_refused_and_harms_nothing(program, reason):
    job = Job(program)
    Path("script.sh").write_text("true")
    command = [*SAVING, "--script", "script.sh"]
    job.start(*command, ranks=None, faults=[fault("sync", "kill", skip=12)]).fail()
    more = CHANGES[reason](job) or []
    before = {path: path.read_bytes() for path in saved("mrsegment") + saved("plan")}
    [line] = job.start(*command, *more, ranks=None).fail(2)
    assert reason in line
    assert len(before) > 1 and before == {path: path.read_bytes() for path in before}


def compile_job(name, source, *options):
    subprocess.run(["cc", "-x", "c", "-", "-o", name, f"-I{ROOT}/include", *options, f"-L{BUILD}",
                    f"-Wl,-rpath,{BUILD}:{Path.cwd()}", "-lmillrace"],
                   input="#include <millrace/millrace.h>\n" + source, text=True, check=True)


@needs_plain_build
def test_a_changed_library_that_holds_only_reduce_is_refused(program):
    def compile_reduce(message):
        compile_job("libreduce.so", "void reduce(mr_task *task, mr_bytes key, mr_values *values)"
                    f'{{ mr_fail(task, "{message}"); }}', "-shared", "-fPIC")

    compile_reduce("first")
    compile_job("job", """
        mr_reduce_fn reduce;
        static void map(mr_task *task, mr_bytes line) { mr_emit(task, line, line); }
        int main(int argc, char **argv) {
            mr_job *job = mr_job_new("job");
            mr_job_set_map(job, map);
            mr_job_set_reduce(job, reduce);
            return mr_main(job, argc, argv);
        }""", "-fPIE", "-pie", "-L.", "-lreduce")
    Path("in").write_text("a\n")
    job = program(Path("job").resolve())
    for _ in range(2):
        assert "first" in job("in", *SAVING, status=1).stderr
    compile_reduce("second")
    assert "the program has changed" in job("in", *SAVING, status=2).stderr


def test_a_program_may_be_named_like_a_library(program):
    Path("bin").mkdir()
    Path("bin/my.sort").symlink_to(BUILD / "millrace")
    Path("in").write_text("b\na\n")
    run = program(Path("my.sort"))("sort", "in", *SAVING, env={"PATH": Path("bin").resolve()})
    assert run.stdout == b"a\nb\n"


def test_a_second_job_on_the_folder_is_refused(program):
    job, second = Job(program), Job(program, output="other")
    job.start(*SAVING, ranks=None, faults=[fault("reduce", "wait")]).reached("0-0")
    [line] = second.start(*SAVING, ranks=None).fail(2)
    assert "saved is in use by process" in line
    job.release("0-0")
    assert job.succeed() == []


@slow
def test_a_run_that_was_taken_over_while_it_slept_changes_nothing(program):
    sleeper, job = Job(program), Job(program)
    sleeper.start(*SAVING, ranks=None, faults=[fault("reduce", "freeze-host", skip=2)])
    sleeper.reached("0-0")
    job.start(*SAVING, ranks=None, faults=[fault("reduce", "wait")]).reached("0-0")
    for each in sleeper.running.pids():
        os.kill(each, signal.SIGCONT)
    assert "taken over" in sleeper.fail()[-1]
    job.release("0-0")
    assert job.succeed() == []
    assert job.stats["map_tasks_resumed"] > 0


@cases("kind, phase, ranks", list(itertools.product(KINDS, ["map", "reduce"], [None, 3])),
       [("sum", "map", 3), ("list", "reduce", None)])
def test_sigusr1_saves_all_that_is_done(program, kind, phase, ranks):
    """The interval is long, so whatever is saved was saved because of the signal."""
    job = Job(program, kind)
    job.start("--checkpoint", "saved", "--no-backup-tasks", "--reducers", 24, ranks=ranks,
              faults=[fault(phase, "sleep", skip=1), dawdle(phase, 0.5)]).reached("0-0")
    job.running.send_signal(signal.SIGUSR1)
    [line] = job.fail(75)
    assert "the same command resumes" in line
    stopped = job.stats
    resume(job, "--reducers", 24)
    assert job.stats[f"{phase}_tasks_resumed"] == stopped[f"{phase}_attempts"] >= 2
    assert job.stats["map_tasks_resumed"] == stopped["map_attempts"]


def test_sigusr1_without_a_checkpoint_only_warns(program):
    job = Job(program).start(ranks=None, faults=[fault("map", "wait")])
    job.reached("0-0")
    job.running.send_signal(signal.SIGUSR1)
    job.running.wait_for("has no --checkpoint")
    job.release("0-0")
    job.succeed()


@cases("number, ranks", list(itertools.product([signal.SIGTERM, signal.SIGINT], [None, 3])),
       [(signal.SIGTERM, 3), (signal.SIGINT, None)])
def test_being_ended_keeps_what_is_saved(program, number, ranks):
    job = Job(program)
    job.start(*SAVING, ranks=ranks, faults=[fault("map", "hang", skip=2, times=100)])
    wait_until(lambda: len(saved("mrsegment")) >= 2)
    job.running.send_signal(number)
    job.fail(75 if ranks is None else None)
    resume(job)
    assert job.stats["map_tasks_resumed"] >= 2


@cases("kind", KINDS, ["sum"])
def test_losing_a_worker_and_then_rank_0(program, kind):
    job = Job(program, kind)
    job.start(*SAVING, faults=[fault("shuffle", "kill", rank=2), fault("reduce", "kill", rank=0),
                               *PACED])
    assert job.fail()[-1].endswith("the same command resumes")
    resume(job, ranks=2)
    assert job.stats["map_tasks_resumed"] > 0


def test_other_files_in_the_folder_are_left_alone(program):
    SAVED.mkdir()
    names = ["lease.txt", "millrace.plan.old", "notes.mrpart.txt", "x.mrsegment"]
    for name in names:
        (SAVED / name).write_text("mine")
    assert Job(program).start(*SAVING, ranks=None).succeed() == []
    assert sorted(os.listdir(SAVED)) == names


def test_a_checkpoint_that_cannot_be_made_is_refused(program):
    [line] = Job(program).start("--checkpoint", "in.txt/saved", ranks=None).fail(2)
    assert "--checkpoint" in line and "in.txt/saved" in line
