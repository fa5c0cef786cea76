"""millrace stream: the protocol, failing commands, and what commands inherit and leave behind."""

import collections
import contextlib
import gzip
import hashlib
import json
import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from launch import ROOT, living_processes, wait_until
from results import read_parts, read_rows

EXAMPLES = ROOT / "jobs" / "examples" / "streaming"


@pytest.fixture
def stream(millrace):
    """Runs the job on the file `in`, which holds `text`."""
    def run(*arguments, text=b"b\t1\na\t2\n", **options):
        Path("in").write_bytes(text)
        return millrace("stream", *arguments, "in", **options)
    return run


def counters():
    return json.loads(Path("stats.json").read_text())["counters"]


def numbered_lines(count):
    return b"".join(b"%d\t%d\n" % (number % 97, number) for number in range(count))


@pytest.mark.parametrize("commands, ranks", [
    (["--map", "words.py", "--combine", "sum.py", "--reduce", "sum.py"], 2),
    (["--map", "awk -f words.awk", "--reduce", "awk -f sum.awk"], None),
    (["--map", "awk -f words.awk", "--combine", "awk -f sum.awk"], None),
])
def test_examples_count_words(stream, commands, ranks):
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    words = random.Random(1).choices([b"1", b"1.0", b"caf\xe9", b"mill", b"race"], k=3000)
    text = b"\n".join(b" ".join(words[at:at + 3]) for at in range(0, len(words), 3))
    stream(*commands, "--split-size=6K", "--reducers=2", "--stats=stats.json", "-o", "out",
           text=text, ranks=ranks)
    expected = sorted((word, b"%d" % count) for word, count in collections.Counter(words).items())
    assert read_rows("out") == expected
    assert counters() == {"input.lines": 1000}


@pytest.mark.parametrize("later", [[], ["--reduce", "cat"], ["--combine", "cat"]])
def test_lines_pass_unchanged(stream, later):
    stream("--map", r"printf 'no tab\nempty\t\n\nthree\t2\t3\nnul\0\377\ncr\tlf\r\n\tv\nunended'",
           *later, "-o", "out")
    assert read_rows("out") == [
        (b"", None), (b"", b"v"), (b"cr", b"lf"), (b"empty", b""), (b"no tab", None),
        (b"nul\0\xff", None), (b"three", b"2\t3"), (b"unended", None)]


@pytest.mark.parametrize("options", [[], ["--isolate"]])
def test_reducers_get_sorted_keys_and_values_in_input_order(stream, options):
    text = numbered_lines(60000)
    stream("--map", "cat", "--reduce", "cat", "--split-size=100K", "--reducers=3", *options,
           "-o", "out", text=text, ranks=3)
    pairs = [tuple(line.split(b"\t")) for line in text.splitlines()]
    assert read_rows("out") == sorted(pairs, key=lambda pair: pair[0])


def test_reduce_none_keeps_input_order(stream):
    text = numbered_lines(500)
    assert stream("--map", "cat", "--reduce", "NONE", "--split-size=1K", text=text).stdout == text


def test_a_reducer_may_print_in_any_order(stream):
    assert stream("--map", "cat", "--reduce", "tac").stdout == b"b\t1\na\t2\n"


def test_delimited_records_become_lines(stream):
    assert stream("--map", "cat", "--delimiter=<>", text=b"2<>1<>3").stdout == b"1\n2\n3\n"


def test_every_split_and_partition_has_one_command(stream):
    report = 'echo "$mapreduce_map_input_file $map_input_start+$map_input_length $(wc -l)"'
    done = stream("--map", report, "--split-size=4", text=b"a long one\n")
    assert done.stdout == b"in 0+4 1\nin 4+4 0\nin 8+3 0\n"
    stream("--map", "cat", "--reduce", 'echo "$mapreduce_task_partition $mapreduce_task_ismap"',
           "--reducers=3", "-o", "out", text=b"")
    assert read_parts("out") == [[(b"%d false" % number, None)] for number in range(3)]


def test_defaults_do_not_depend_on_ranks_or_memory(stream):
    arguments = ["--map", "wc -l", "--reduce", "cat; echo reducer"]
    text = b"a line\n" * 1500000
    alone = stream(*arguments, text=text).stdout
    assert alone.count(b"\n") > 2
    assert stream(*arguments, "--memory=32M", text=text, ranks=3).stdout == alone


def test_each_file_has_its_own_mapper(millrace):
    Path("d").mkdir()
    Path("d/it's $(x).txt").write_bytes(b"1\r\n2")
    Path("d/z.gz").write_bytes(gzip.compress(b"3\n"))
    done = millrace("stream", "--map", 'echo "$mapreduce_map_input_file" $(cat)', "d")
    assert done.stdout == b"d/it's $(x).txt 1 2\nd/z.gz 3\n"


def test_whole_files(millrace, stream):
    Path("d").mkdir()
    stream("--map", "cat", "-o", "d/result.h5")
    shutil.make_archive("d/packed", "gztar", "d", "result.h5")
    shutil.make_archive("d/packed", "zip", "d", "result.h5")
    for name, data in {"empty": b"", "a $(b) 'c'": b"\xfd7zXZ\0" * 999, "z.gz": gzip.compress(b"z"),
                       **{f"file{number}": b"%d" % number for number in range(9)}}.items():
        Path("d", name).write_bytes(data)
    command = 'read -r line; test "$line" = "$1" -a "$map_input_file" = "$1" && sha256sum "$1"'
    done = millrace("stream", "--whole-files", "--map", command, "--reduce", "NONE",
                    "--split-size=1K", "d", ranks=2)
    assert done.stdout.decode().splitlines() == [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path}"
        for path in sorted(Path("d").iterdir())]


@pytest.mark.parametrize("role", ["map", "combine", "reduce"])
@pytest.mark.parametrize("ending, told", [("exit 3", "exited with status 3"),
                                          ("kill -SEGV $$", "was killed by signal 11")])
def test_failure_is_explained(stream, role, ending, told):
    command = f"cat; seq 5000 >&2; printf 'last \\033words' >&2; ulimit -c 0; {ending}"
    done = stream("--map", "cat", f"--{role}", command, "-o", "out", status=1)
    assert f"the {role} command `{command}` {told}" in done.stderr
    assert "4999\n5000\nlast ?words" in done.stderr and "\n100\n" not in done.stderr
    assert ("reduce task 0" if role == "reduce" else "in, bytes 0-8") in done.stderr
    assert not Path("out").exists()


def test_failed_attempts_leave_no_rows_or_counts(stream):
    def flaky(name):
        return (f"cat; echo reporter:counter:my group,{name},5 >&2; "
                f"echo reporter:status:busy >&2; ! mkdir {name}.$mapreduce_task_id 2>/dev/null")
    done = stream("--map", flaky("m"), "--reduce", flaky("r"), "--split-size=4",
                  "--stats=stats.json")
    assert done.stdout == b"a\t2\nb\t1\n"
    assert counters() == {"my group.m": 10, "my group.r": 5}
    assert "ends:" not in done.stderr


def test_malformed_counters_are_reported(stream):
    reports = r"printf 'reporter:counter:%s\n' a,b a,b,x a,b,99999999999999999999 a,b,-2 >&2"
    done = stream("--map", reports, "--stats=stats.json")
    assert counters() == {"a.b": -2}
    assert 'ignored "reporter:counter:a,b"' in done.stderr


def test_commands_need_not_read_everything(stream):
    done = stream("--map", "head -n 50000", "--reduce", "head -n 1", text=numbered_lines(200000))
    assert done.stdout == b"0\t0\n"


@pytest.mark.parametrize("command, lines", [
    ("seq 300000; cat", 400000),
    ("head -c 5000000 /dev/zero >&2; seq 200000 >&2; cat", 100000),
    ("exec >&- 2>&-; cat >/dev/null", 0),
    ("exec <&-; seq 300000", 300000),
])
def test_no_deadlock(stream, command, lines):
    done = stream("--map", command, "--reduce", "wc -l", text=numbered_lines(100000))
    assert int(done.stdout) == lines
    assert len(done.stderr) < 5000


def test_combiner_runs_while_its_mapper_does(stream):
    shutil.copy(EXAMPLES / "sum.awk", ".")
    done = stream("--map", "yes 'k\t1' | head -n 1000000", "--memory=32M", "--stats=stats.json",
                  "--combine", "awk -f sum.awk; echo reporter:counter:c,runs,1 >&2")
    assert done.stdout == b"k\t1000000\n"
    assert counters()["c.runs"] > 2


def test_long_lines(stream):
    line = b"k\t" + b"v" * 3000000 + b"\n"
    assert stream("--map", "cat", "--reduce", "cat", "--memory=32M", text=line).stdout == line
    done = stream("--map", "head -c 5M /dev/zero", "--memory=32M", status=2)
    assert "needs --memory 40M" in done.stderr


def test_bad_records_are_skipped_but_a_bad_command_is_not(stream):
    done = stream("--map", "awk '/bad/ { exit 1 } 1'", "--skip-bad-records=9", text=b"a\nbad\nc\n")
    assert done.stdout == b"a\nc\n"
    assert "not found" in stream("--map", "no-such", "--skip-bad-records=9", status=1).stderr


def test_what_commands_inherit(stream):
    show = "env; grep '^Sig[IB]' /proc/self/status; exec ls /proc/self/fd"
    stream("--map", show, "-o", "out", ranks=2,
           env={"MINE": "kept", "SLURM_PROCID": 0, "map_input_file": "stale"})
    rows = read_rows("out")
    keys = [key.decode() for key, _ in rows]
    assert "MINE=kept" in keys and "map_input_file=in" in keys
    assert not [key for key in keys if key.startswith(("OMPI_", "PMIX_", "PMI_", "SLURM_PROCID"))]
    assert [int(value, 16) for key, value in rows if key.startswith(b"Sig")] == [0, 0]
    assert [key for key in keys if key.isdigit()] == ["0", "1", "2", "3"]  # the last is ls's own


# A grandchild in a session of its own, which ignores polite signals, and notes itself and its rank.
DAEMON = """mkfifo up.$$
(setsid sh -c "trap '' TERM HUP; echo \\$\\$ >up.$$; exec sleep 600" &)
echo $$ $(cat up.$$) $PPID >>started"""


@pytest.fixture
def started():
    """started() lists the (shell, daemon, keeper) of each DAEMON so far."""
    def read():
        lines = Path("started").read_text().splitlines() if Path("started").exists() else []
        return [tuple(map(int, line.split())) for line in lines]
    yield read
    for pid in survivors(read):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def survivors(started):
    return {pid for pids in started() for pid in pids} & {pid for pid, _, _ in living_processes()}


def test_leftovers_end_with_their_command(stream, started):
    done = stream("--map", DAEMON + "; cat")
    assert done.stdout == b"a\t2\nb\t1\n" and "left processes running" in done.stderr
    assert len(started()) == 1 and not survivors(started)


def test_a_timeout_ends_the_command(stream, started):
    done = stream("--map", DAEMON + "; mkdir once && sleep 600; cat", "--task-timeout=2")
    assert done.stdout == b"a\t2\nb\t1\n"
    assert len(started()) > 1
    wait_until(lambda: not survivors(started), timeout=20)


@pytest.mark.parametrize("options", [[], ["--isolate"]])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_outlives_the_job(millrace, started, options, number):
    Path("in").write_text("line\n")
    job = millrace.start("stream", "--map", DAEMON + "; sleep 600", *options, "in")
    wait_until(started)
    assert len(survivors(started)) == 3
    os.killpg(job.pid, number)
    assert job.wait(status=None).status != 0
    wait_until(lambda: not survivors(started), timeout=20)


def test_the_commands_of_a_lost_rank_end_while_the_job_goes_on(millrace, started):
    Path("in").write_bytes(b"b\na\n")
    command = DAEMON + "; until test -e go; do sleep 0.05; done; cat"
    job = millrace.start("stream", "--map", command, "--split-size=2", "--no-backup-tasks", "in",
                         "-o", "out", "--stats=stats.json", ranks=2)
    wait_until(lambda: len(started()) == 2)
    parents = {pid: parent for pid, parent, _ in living_processes()}
    [pids] = [pids for pids in started()
              if b"COMM_WORLD_RANK=1" in Path(f"/proc/{parents[pids[2]]}/environ").read_bytes()]
    os.kill(parents[pids[2]], signal.SIGKILL)
    wait_until(lambda: not survivors(started) & set(pids), timeout=20)
    Path("go").touch()
    job.wait()
    assert read_rows("out") == [(b"a", None), (b"b", None)]
    assert json.loads(Path("stats.json").read_text())["workers_lost"] == 1


def test_a_killed_keeper_fails_only_the_attempt(stream, started):
    command = "if mkdir once; then sleep 600 & echo $$ $! >started; kill -9 $PPID; wait; fi; cat"
    assert stream("--map", command).stdout == b"a\t2\nb\t1\n"
    assert started()
    wait_until(lambda: not survivors(started), timeout=20)


@pytest.mark.parametrize("command, options", [
    ("sh -e 'my script'", []),
    ('cat|X=1 "$HERE"/my\\ script', []),
    ('eval "sh my?script"', ["--file", "my script"]),
])
def test_a_changed_script_makes_a_checkpoint_stale(stream, millrace, monkeypatch, command, options):
    monkeypatch.setenv("HERE", os.getcwd())
    script = Path("my script")
    script.write_text("cat\n")
    script.chmod(0o755)
    arguments = ["--map", f"{command} | tee -a log", *options, "--reduce", "test -e go && cat",
                 "--checkpoint=saved", "--checkpoint-interval=0"]
    stream(*arguments, status=1)
    Path("go").touch()
    script.write_text("rev\n")
    assert "my script" in millrace("stream", *arguments, "in", status=2).stderr
    script.write_text("cat\n")
    assert millrace("stream", *arguments, "in").stdout == b"a\t2\nb\t1\n"


@pytest.mark.parametrize("arguments, told", [
    ([], "needs --map"),
    (["--map", " "], "--map needs a command"),
    (["--map", "cat", "--file", "absent"], "--file absent"),
    (["--map", "cat", "--combine", "cat", "--reduce", "NONE"], "--combine needs sorted keys"),
])
def test_bad_usage(stream, arguments, told):
    assert told in stream(*arguments, status=2).stderr
