"""millrace stream with Hadoop Streaming's own arguments."""

import collections
import gzip
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

import hadoop_model as model
from launch import wait_until

LIB = "org.apache.hadoop.mapred.lib."
PARTITIONER = ["-partitioner", LIB + "KeyFieldBasedPartitioner"]
COMPARATOR = "mapreduce.job.output.key.comparator.class=" + LIB + "KeyFieldBasedComparator"
CATS = ["-mapper", "/bin/cat", "-reducer", "cat"]
ADDRESSES = b"11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n"


def define(*settings):
    return [word for setting in settings for word in ("-D", setting)]


def parts(folder="out"):
    return [path.read_bytes() for path in sorted(Path(folder).glob("part-*"))]


@pytest.fixture
def hadoop(millrace):
    """Runs the job from the file `in`, which holds `text`, to a new folder `out`."""
    def run(*arguments, text=b"b\t1\na\n", **options):
        Path("in").write_bytes(text)
        shutil.rmtree("out", ignore_errors=True)
        return millrace("stream", *arguments, "-input", "in", "-output", "out", **options)
    return run


def test_the_folder_is_like_hadoops(hadoop, millrace):
    hadoop("-mapper", "cat", "-reducer", "sed s/\\t/<tab>/", text=b"b\t1\na\r\nc\rd\t\n")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["_SUCCESS", "part-00000"]
    assert parts() == [b"a<tab>\t\nb<tab>1\t\nc<tab>\t\nd<tab>\t\n"]
    assert millrace("cat", "out").stdout == parts()[0]
    again = ["stream", "-mapper", "cat", "-input", "in", "-output", "out"]
    assert "exists" in millrace(*again, status=2).stderr
    millrace(*again, "--overwrite", "-numReduceTasks", "2")
    assert len(parts()) == 2


@pytest.mark.parametrize("name, options", [("-", []), ("/dev/stdin", ["--ranks", 2])])
def test_the_input_may_be_a_pipe(millrace, name, options):
    job = millrace.start("stream", "-input", name, "-output", "out.csv", *CATS, *options,
                         stdin=subprocess.PIPE)
    with job.process.stdin as pipe:
        pipe.write(b"b\t1\na\n")
    job.wait()
    assert parts("out.csv") == [b"a\t\nb\t1\n"]


def test_an_empty_partition_has_an_empty_part(hadoop):
    hadoop("-mapper", "cat", "-reducer", "wc -l", "-numReduceTasks", "3", text=b"a\na\n")
    assert parts() == [b"2\t\n" if model.partition(b"a", 3) == n else b"" for n in range(3)]


def test_a_map_only_job_has_a_part_for_each_mapper(millrace):
    for name, text in {"d/1": "z\ny\n", "d/2": "x\t1\n", "d/_logs": "no\n", "e": "w\n"}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    millrace("stream", "-Dmapred.reduce.tasks=0", "-mapper", "cat", "-combiner", "false", "-input",
             f"d/{{1,2,_logs}},file://{Path.cwd()}/e", "-output", "out.txt", ranks=2)
    assert sorted(parts("out.txt")) == [b"w\t\n", b"x\t1\n", b"z\t\ny\t\n"]
    Path("e").write_text("line\n" * 12)
    millrace("stream", *define("mapreduce.job.maps=4"), "-mapper", "wc -l", "-reducer", "NONE",
             "-input", "e", "-output", "out")
    assert parts() == [b"3\t\n"] * 4


def test_the_manuals_partitioner_and_comparator(hadoop):
    dotted = define("stream.map.output.field.separator=.", "stream.num.map.output.key.fields=4",
                    "map.output.key.field.separator=.")
    hadoop(*dotted, *define("mapreduce.partition.keypartitioner.options=-k1,2",
                            "mapreduce.job.reduces=12"), *CATS, *PARTITIONER, text=ADDRESSES)
    assert sorted(filter(None, parts())) == [
        b"11.11.4.1\t\n", b"11.12.1.1\t\n11.12.1.2\t\n", b"11.14.2.2\t\n11.14.2.3\t\n"]
    options = define("mapreduce.partition.keycomparator.options=-k2,2nr")
    hadoop(*dotted, *options, *define(COMPARATOR), *CATS, text=ADDRESSES)
    assert parts() == [b"11.14.2.3\t\n11.14.2.2\t\n11.12.1.2\t\n11.12.1.1\t\n11.11.4.1\t\n"]
    assert "has no effect without" in hadoop(*dotted, *options, *CATS, text=ADDRESSES).stderr
    assert parts()[0].split() == sorted(ADDRESSES.split())


@pytest.mark.parametrize("seed", range(6))
def test_keys_are_partitioned_and_sorted_as_in_hadoop(hadoop, seed):
    chance = random.Random(seed)
    separator = chance.choice([b"\t", b",", b"|"])
    words = [b"", b"a", b"ab", b"7", b"10", b"-3", b"2.5", b"007", b"caf\xc3\xa9"]
    lines = [separator.join(chance.choices(words, k=chance.randint(1, 5))) for _ in range(2000)]

    def specs(letters):
        return [(field := chance.randint(1, 3), chance.choice([1, 1, 2]),
                 chance.choice([0, field, field + 1]), 0, chance.choice(letters))
                for _ in range(chance.randint(1, 2))]

    by, order = specs([""]) if seed % 3 else [], specs(["", "n", "r", "nr"]) if seed else []
    settings = [f"stream.map.output.field.separator={separator.decode()}",
                f"mapreduce.map.output.key.field.separator={separator.decode()}",
                "stream.num.map.output.key.fields=3", "mapreduce.job.reduces=3"]
    settings += [f"mapred.text.key.partitioner.options={model.spelled(by)}"] if by else []
    settings += [COMPARATOR, f"mapred.text.key.comparator.options={model.spelled(order)}"] * (
        order != [])
    hadoop(*define(*settings), *(PARTITIONER if by else []), *CATS[:4 if seed % 2 else 2],
           "--split-size=4K", text=b"\n".join(lines) + b"\n", ranks=2 if seed == 1 else None)
    pairs = model.in_order([model.split(line, separator, 3) for line in lines], separator, order)
    assert parts() == [b"".join(b"%s\t%s\n" % pair for pair in pairs
                                if model.partition(pair[0], 3, separator, by) == number)
                       for number in range(3)]


def test_separators(hadoop):
    hadoop(*define("stream.map.output.field.separator=::", "stream.reduce.input.field.separator==",
                   "stream.reduce.output.field.separator=;", "mapred.textoutputformat.separator=,",
                   "stream.num.reduce.output.key.fields=2", "textinputformat.record.delimiter=\\n"),
           *CATS, text=b"k::1;2;3\\nj:4")
    assert parts() == [b"j:4=,\nk=1;2,3\n"]
    keyed = ["-inputformat", "org.apache.hadoop.mapred.KeyValueTextInputFormat"]
    hadoop(*keyed, *define("key.value.separator.in.input.line=,",
                           "stream.map.input.field.separator=>"), *CATS, text=b"k,1,2\nj\n")
    assert parts() == [b"j>\t\nk>1,2\t\n"]
    hadoop(*keyed, "-mapper", LIB + "IdentityMapper", "-reducer", LIB + "IdentityReducer")
    assert parts() == [b"a\t\nb\t1\n"]


def test_aggregate(hadoop):
    chance = random.Random(1)
    numbers = [chance.randint(-50, 50) for _ in range(3000)]
    types = ["LongValueSum", "longvaluemax", "LongValueMin", "StringValueMax", "StringValueMin",
             "UniqValueCount", "ValueHistogram"]
    lines = [f"{kind}:{kind}:x\t{number}" for number in numbers for kind in types]
    lines += [f"DoubleValueSum:d\t{number / 4}" for number in numbers]
    lines += ["DoubleValueSum:large\t1e10", "DoubleValueSum:small\t0.0001", "DoubleValueSum:1\t1",
              "ValueHistogram:h\ta\t5", "ValueHistogram:h\tb", "ValueHistogram:h\ta\t2"]
    hadoop("-mapper", "cat", "-reducer", "aggregate", "-numReduceTasks", "2", "--split-size=100K",
           text="\n".join(lines).encode(), ranks=2)
    rows = dict(line.split("\t", 1) for line in b"".join(parts()).decode().splitlines())
    counts = sorted(collections.Counter(numbers).values())
    assert [float(text) for text in rows.pop("ValueHistogram:x").split("\t")] == pytest.approx([
        len(counts), counts[0], statistics.median_high(counts), counts[-1], statistics.mean(counts),
        statistics.pstdev(counts)], rel=1e-13)
    texts = list(map(str, numbers))
    answers = [sum(numbers), max(numbers), min(numbers), max(texts), min(texts), len(set(texts))]
    assert rows == {**{f"{kind}:x": str(answer) for kind, answer in zip(types, answers)},
                    "d": str(sum(numbers) / 4), "large": "1.0E10", "small": "1.0E-4", "1": "1.0",
                    "h": "2\t1\t7\t7\t4.0\t3.0"}
    for line, told in {b"word\t1": "not TYPE:NAME", b"LongValueSum:a\t1.5": "'1.5'"}.items():
        assert told in hadoop("-mapper", "cat", "-reducer", "aggregate", text=line, status=2).stderr


def test_shipped_files(hadoop):
    files = {"code/map.py": f"#!{sys.executable}\nimport helper, os\nopen('litter', 'x')\n"
                            "print(helper.WORD, *(open(n).read()[:3] for n in"
                            " ['table', 'more/x', 'tar/x', 'more.zip/x', 'large']))\n",
             "lib/words.py": "WORD = 'helped'\n", "lookup": "one", "more/x": "two",
             "large": "big" * 10**6}
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    for kind in ("gztar", "zip"):
        shutil.make_archive("more", kind, "more")
    hadoop("-files", "lib/words.py#helper.py,lookup#table,more/", "-file", "code/map.py", "large",
           "-archives", "more.tar.gz#tar,more.zip", "-mapper", "map.py", "--split-size=4",
           "--scratch=scratch")
    assert parts() == [b"helped one two two two big\t\n" * 2]
    assert not os.listdir("scratch") and not os.access("code/map.py", os.X_OK)
    assert Path("more/x").exists() and not Path("litter").exists()


def test_a_killed_job_leaves_no_task_folder(millrace):
    Path("in").write_text("line\n")
    job = millrace.start("stream", "-files", "in", "-mapper", "sh -c 'touch up; sleep 600'",
                         "-input", "in", "--scratch=scratch")
    [mark] = wait_until(lambda: list(Path().glob("scratch/*/up")))
    os.killpg(job.pid, signal.SIGKILL)
    job.wait(status=None)
    wait_until(lambda: not mark.parent.exists(), timeout=20)


def test_a_lost_rank_changes_no_part(hadoop):
    Path("map.sh").write_text(f"""
        rank=$(cut -d' ' -f4 /proc/$PPID/stat)
        grep -qz COMM_WORLD_RANK=1 /proc/$rank/environ && touch {Path.cwd()}/lost && kill -9 $rank
        until test -e {Path.cwd()}/lost; do sleep 0.05; done; cat""")
    lines = [b"%d" % number for number in range(300)]
    hadoop("-files", "map.sh", "-mapper", "sh map.sh", "-reducer", "cat", "-numReduceTasks", "2",
           "--split-size=300", "--stats=stats.json", text=b"\n".join(lines), ranks=2)
    assert json.loads(Path("stats.json").read_text())["workers_lost"] == 1
    assert parts() == [b"".join(line + b"\t\n" for line in sorted(lines)
                                if model.partition(line, 2) == number) for number in range(2)]


def test_a_changed_shipped_file_makes_a_checkpoint_stale(millrace):
    Path("d").mkdir()
    for name in ("in", "lookup", "d/x"):
        Path(name).write_text("old\n")
    arguments = ["stream", "-files", "lookup,d", "-mapper", "cat lookup", "-reducer",
                 f"sh -c 'test -e {Path.cwd()}/go && cat'", "-input", "in", "-output", "out",
                 "--checkpoint=saved", "--checkpoint-interval=0"]
    millrace(*arguments, status=1)
    Path("go").touch()
    for name in ("lookup", "d/x"):
        Path(name).write_text("new\n")
        assert f"{name} has changed" in millrace(*arguments, status=2).stderr
        Path(name).write_text("old\n")
    millrace(*arguments, "--task-logs=logs")
    assert parts() == [b"old\t\n"] and Path("out/_SUCCESS").exists()


def test_settings_become_variables(hadoop):
    hadoop(*define("my.own-setting=a=b c", "mapred.job.name=Mine", "mapreduce.map.memory.mb=9",
                   "mapreduce.job.queuename=q", "mapreduce.map.java.opts=-Xmx1g",
                   "mapreduce.map.output.compress=true", "mapreduce.task.timeout=0"),
           "-jobconf", "old.form=1", "-cmdenv", "WORD=two words", "-mapper", "env")
    assert set(parts()[0].decode().split("\t\n")) >= {
        "my_own_setting=a=b c", "mapreduce_job_name=Mine", "mapred_job_name=Mine", "old_form=1",
        "mapreduce_map_memory_mb=9", "WORD=two words", "mapreduce_job_reduces=1",
        f"mapreduce_map_input_file={Path.cwd()}/in", f"mapred_output_dir={Path.cwd()}/out"}


def test_commands_have_no_shell(hadoop):
    done = hadoop("-mapper", """printf  %s\\n $HOME * | 'a "b'c "d e\"""", "-reducer", "NONE")
    assert parts()[0].split(b"\t\n") == [b"$HOME", b"*", b"|", b'a "b', b"c", b"d e", b""]
    assert "has no shell" in done.stderr


def test_exit_status(hadoop):
    told = hadoop(*define("mapred.map.max.attempts=2"), "-mapper", "grep x", status=1).stderr
    assert "failed 2 times" in told and "exited with status 1" in told
    lenient = define("stream.non.zero.exit.is.failure=false")
    hadoop(*lenient, "-mapper", "grep -c x")
    assert parts() == [b"0\t\n"]
    assert "could not be started" in hadoop(*lenient, "-mapper", "./absent", status=1).stderr


def test_compressed_output(hadoop):
    hadoop(*define("mapred.output.compress=true",
                   "mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec"),
           *CATS)
    assert gzip.decompress(Path("out/part-00000.gz").read_bytes()) == b"a\t\nb\t1\n"


@pytest.mark.parametrize("arguments, told", [
    (define("mapreduce.job.output.group.comparator.class=X"), "group.comparator.class is not"),
    (define("mapreduce.map.skip.maxrecords=1"), "skip.maxrecords is not supported"),
    (define("stream.map.output=typedbytes"), "stream.map.output is not supported"),
    (define("mapred.output.key.comparator.class=my.Order"), "my.Order is not supported"),
    (define("mapred.output.compress=true"), "GzipCodec"),
    (define("mapreduce.job.reduces=many"), "not 'many'"),
    (define("alone"), "NAME=VALUE"),
    (define(COMPARATOR, "mapreduce.partition.keycomparator.options=-k2g"), "'2g' is no key"),
    (["-partitioner", LIB + "TotalOrderPartitioner"], "TotalOrderPartitioner is not supported"),
    (["-inputformat", LIB + "NLineInputFormat"], "mapreduce.job.maps"),
    (["-outputformat", "SequenceFileOutputFormat"], "-outputformat"),
    (["-reducer", LIB + "LongSumReducer"], "Java classes"),
    (["-io", "typedbytes"], "unknown option -io "),
    (["-files", "absent"], "cannot ship absent"),
    (["-files", "in#../x"], "under the name"),
    (["-files", "in,/bin/sh#in"], "both shipped as in"),
    (["-input", "hdfs:///data"], "not a local path"),
    (["--reduce", "cat"], "one spelling"),
])
def test_what_is_refused(hadoop, arguments, told):
    assert told in hadoop("-mapper", "cat", *arguments, status=2).stderr
    assert not Path("out").exists()


# As mrjob runs a job: one script for all steps, and keys and values in JSON.
STEPS = '''
import itertools, json, sys
def pairs():
    for line in sys.stdin:
        key, value = line.rstrip("\\r\\n").split("\\t", 1)
        yield json.loads(key), json.loads(value)
def groups():
    return ((key, [value for _, value in group])
            for key, group in itertools.groupby(pairs(), lambda pair: pair[0]))
def words():
    for line in sys.stdin:
        print("reporter:counter:input,lines,1", file=sys.stderr)
        yield from ((word, 1) for word in line.split())
steps = {"--step-num=0 --mapper": words,
         "--step-num=0 --combiner": lambda: ((word, sum(n)) for word, n in groups()),
         "--step-num=0 --reducer": lambda: ((w[0], [f"{sum(n):05}", w]) for w, n in groups()),
         "--step-num=1 --reducer": groups}
for key, value in steps[" ".join(sys.argv[1:])]():
    print(json.dumps(key), json.dumps(value), sep="\\t")
'''


def test_a_job_of_two_steps_with_sorted_values(millrace):
    chance = random.Random(1)
    words = [chance.choice("abcdé") + str(int(chance.expovariate(0.1))) for _ in range(3000)]
    Path("in").write_text("".join(f"{a} {b}\n" for a, b in zip(words[::2], words[1::2])))
    Path("job.py").write_text(STEPS)
    Path("wrapper.sh").write_text('"$@"\n')

    def run(step, source, target, *roles):
        commands = {"mapper": "cat"} | {
            role: f"/bin/sh -ex setup-wrapper.sh {sys.executable} -S job.py --step-num={step}"
                  f" --{role}" for role in roles}
        return millrace(
            "stream", "-files", "job.py#job.py,wrapper.sh#setup-wrapper.sh",
            *define("mapreduce.partition.keypartitioner.options=-k1,1", "mapreduce.job.reduces=3",
                    "stream.num.map.output.key.fields=2"), *PARTITIONER, "-input", source,
            *(word for role in commands for word in (f"-{role}", commands[role])),
            "-output", target, "--split-size=4K", "--stats=stats.json", ranks=2)

    run(0, "in", "steps/0000", "mapper", "combiner", "reducer")
    assert json.loads(Path("stats.json").read_text())["counters"] == {"input.lines": 1500}
    assert "_SUCCESS" not in run(1, "steps/0000", "out", "reducer").stderr
    expected = collections.defaultdict(list)
    for count, word in sorted((f"{n:05}", word) for word, n in collections.Counter(words).items()):
        expected[word[0]].append([count, word])
    rows = [tuple(map(json.loads, line.split(b"\t"))) for line in b"".join(parts()).splitlines()]
    assert sorted(rows) == sorted(expected.items())
