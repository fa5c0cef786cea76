"""millrace stream gives the rows of a sequential run or fails: pipelines, tables and resuming."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

PRINT_MANY = f"{sys.executable} -c 'for n in range(10**7): print(n)'"


@pytest.fixture(autouse=True)
def lines(working_folder):
    Path("in").write_text("b\na\n")


@pytest.mark.parametrize("role, command, told", [
    ("map", "./missing.py | sort", "`./missing.py` exited with status 127"),
    ("combine", "./missing.py | sort", "`./missing.py` exited with status 127"),
    ("reduce", "sh -c 'cat; kill -9 $$' | sort", "exited with status 137"),
    ("map", "cat | (cat; exit 3) | sort", "`(cat; exit 3)` exited with status 3"),
    ("map", "false | grep x || test $? = 1", "`false` exited with status 1"),
    ("map", "grep x absent | sort", "exited with status 2"),
    ("map", "if true; then exec false |\n cat; fi; echo done", "`exec false` exited"),
    ("map", "case a in b|c) ;; a) { false | cat; } | cat;; esac", "`false` exited"),
    ("map", "cat <<'E' # it's\n' |\nE\nfalse 2>&1 | cat", "`false 2>&1` exited"),
    ("map", 'echo "it\'s $(./missing.py)"', "substitution: `./missing.py` exited with status 127"),
    ("map", "n=$(false | wc -l); echo $n", "pipeline: `false` exited"),
    ("map", "n=$(exit 3); echo $n", "`exit 3` exited with status 3"),
    ("map", "for x in `echo a; false | cat`; do echo $x; done", "`false` exited"),
    ("map", 'if test "${x:-$(echo $(false))}" = a; then :; fi', "`false` exited"),
])
def test_a_failure_within_a_pipeline_fails_the_job(millrace, role, command, told):
    done = millrace("stream", "--map", "cat", f"--{role}", command, "in", "-o", "out", status=1)
    assert told in done.stderr and not Path("out").exists()


@pytest.mark.parametrize("command", [
    "yes | head -n 2 && echo then",
    f"{PRINT_MANY} 2>/dev/null | cat | head -n 2",
    "LC_ALL=C grep x | wc -l",
    "<in /bin/grep -e x | wc -l",
    "{ read -r first; grep x; } | wc -l",
    "diff - /dev/null | wc -l",
    "false | cat || true; { false || true; } | cat",
    "if yes | grep -q y; then echo 'a\\tb' {1,2}; fi",
    "while read -r x; do case $x in (a|c) echo 1 | cat;; *) echo 2\nesac; done | sort",
    "f() { cat | rev; }; f | sort; ! echo a | grep b",
    "for x in do done; do echo $x | cat; done | cat; set -- 1; for y do echo $y | cat; done",
    "echo \"$(echo ')|' | cat) ${x:-a|b}\" `echo a | cat` $((1|2)) \\| '|' a#b | cat # | it's",
    "cat <<-E | sort\n\ta | b\n\tE\ncat <<A <<B | cat\n|\nA\nx|y\nB\necho c >|f; cat f \\\n | cat",
    "set -eu; (false; echo no) || true; echo fi } | cat; x=1; echo $x | cat",
    "x=$(false) || x=1; if y=$(exit 2); then :; fi; z=`exit 3`; echo $x $? $(false || true)",
    "echo $(grep -c x) $(expr 0) $(test -e no && echo yes) $(command -v no-such) $() '$(false)'",
    "echo $(echo a # it is\n) `echo \\`echo b | cat\\`` $((1 + $(echo 2|cat))) `echo c|cat` d",
    "x=$(cat <<E | sort\nb\na\nE\n); echo $x $( (echo c) ) $(case a in (a) echo d;; esac)",
])
def test_commands_mean_what_they_do_in_a_shell(millrace, command):
    expected = subprocess.run(["sh", "-c", command], input=b"b\na\n", stdout=subprocess.PIPE,
                              check=True).stdout
    assert millrace("stream", "--map", command, "--reduce", "NONE", "in").stdout == expected


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.Csv.gz"])
def test_a_table_goes_to_one_mapper(millrace, name):
    text = b"id,text\n" + b'1,"two\nlines"\n' * 500000
    Path(name).write_bytes(gzip.compress(text, 1) if name.endswith("gz") else text)
    assert millrace("stream", "--map", "tail -n +2 | wc -l", name).stdout == b"1000000\n"


def test_a_table_is_split_on_request(millrace):
    Path("a.csv").write_text("1,2\n3,4\n")
    done = millrace("stream", "--map", "wc -l", "--split-size=4", "a.csv")
    assert done.stdout == b"1\n1\n" and "only its first mapper gets its header" in done.stderr


def test_changed_variables_and_modules_make_a_checkpoint_stale(millrace):
    files = {
        "code/run.sh": f'{sys.executable} -B "$(dirname "$0")/map.py"\n',
        "code/map.py": "import os, helper\nprint(os.environ['IN_SCRIPT'], helper.WORD)\n"
                       "os.getenv('AT_FIRST_UNSET'), os.getenv('SLURM_RESTART_COUNT')\n",
        "code/helper.py": "from package import (\n    deep)\nWORD = deep.WORD\n",
        "code/package/deep.py": "import os\nWORD = os.environ.get('IN_MODULE')\n",
    }
    Path("code/package").mkdir(parents=True)
    for name, text in files.items():
        Path(name).write_text(text)
    env = {"IN_COMMAND": "secret-1", "IN_SCRIPT": "x", "IN_MODULE": "y", "TMPDIR": Path.cwd()}

    def run(status, **changes):
        return millrace("stream", "--map", 'sh code/run.sh "${IN_COMMAND}" $TMPDIR', "--reduce",
                        "test -e go && cat", "--checkpoint=saved", "--checkpoint-interval=0", "in",
                        env={**env, **changes}, status=status)

    run(1)
    assert not any(b"secret" in path.read_bytes() for path in Path("saved").rglob("*")
                   if path.is_file())
    Path("go").touch()
    for name in ["IN_COMMAND", "IN_SCRIPT", "IN_MODULE", "AT_FIRST_UNSET"]:
        told = run(2, **{name: "secret-2"}).stderr
        assert f"the environment variable {name} " in told and "secret" not in told
    for name, text in files.items():
        Path(name).write_text(text + "# edited\n")
        assert f"{Path(name).name} has changed" in run(2).stderr
        Path(name).write_text(text)
    Path("code/unrelated.py").touch()
    assert run(0, SLURM_RESTART_COUNT=1, TMPDIR=Path("code").resolve(), OTHER=1).stdout == b"x y\n"


@pytest.mark.parametrize("command", ["cat; . ./settings; echo $WORD", "sh run.sh"])
def test_a_changed_sourced_file_makes_a_checkpoint_stale(millrace, command):
    Path("run.sh").write_text("  . ./settings\necho $WORD\n")
    Path("settings").write_text("WORD=old\n")
    arguments = ["stream", "in", "--map", command, "--reduce=false", "--checkpoint=saved",
                 "--checkpoint-interval=0"]
    millrace(*arguments, status=1)
    Path("settings").write_text("WORD=new\n")
    assert "settings has changed" in millrace(*arguments, status=2).stderr
