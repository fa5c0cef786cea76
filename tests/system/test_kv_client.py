"""kv get, kv put and the C client, over a network that loses replies."""

import collections
import math
import random
import re
import socket
import subprocess
from pathlib import Path

import pytest

from installed import needs_plain_build
from kv_history import Call, is_linearizable
from kv_support import HOST, Proxy, redis, serve_fixture  # noqa: F401
from launch import BUILD, ROOT, wait_until

ERROR, NO_SUCH_KEY, NO_ANSWER = 1, 3, 4


def first_put(fate, meanwhile):
    """Gives the reply to the first Put this fate, and lets the rest pass."""
    puts = []

    def decide(request):
        if b"MR.PUT" not in request or puts:
            return "pass"
        puts.append(request)
        meanwhile()
        return fate
    return decide


def test_get_and_put(serve, millrace):
    port = serve().port
    assert "no such key" in millrace("kv", "get", "--port", port, "a", status=NO_SUCH_KEY).stderr
    for key, value in [("a", "two\nlines"), ("", "-5"), ("a", ""), ("k" * 600, "v" * 100_000)]:
        assert millrace("kv", "put", "--port", port, "--", key, value).stdout == b""
        assert millrace("kv", "get", "--port", port, key).stdout == value.encode() + b"\n"
    assert "a key and a value" in millrace("kv", "put", "--port", port, "a", status=2).stderr


@needs_plain_build
def test_the_example_in_the_manual(serve, program):
    server = serve()
    server.redis.set("whale", "white")
    page = (ROOT / "docs" / "kv.md").read_text()
    source = re.search(r"```c\n(.*?)```", page, re.DOTALL)[1]
    assert "MR_KV_DEFAULT_PORT" in source
    Path("whale.c").write_text(source.replace("MR_KV_DEFAULT_PORT", str(server.port)))
    Path("include").symlink_to(ROOT / "include")
    Path("build").symlink_to(BUILD)
    subprocess.run(re.search(r"Build it with `(.*)`", page)[1], shell=True, check=True)
    assert program(Path("a.out").resolve())().stdout == b"white\n"


def test_no_answer_is_not_no_such_key(millrace):
    with socket.socket() as silent:
        silent.bind((HOST, 0))
        command = ("kv", "get", "--port", silent.getsockname()[1], "--timeout", 0.1, "a")
        assert "Connection refused" in millrace(*command, status=NO_ANSWER).stderr
        silent.listen()
        assert "timed out" in millrace(*command, status=NO_ANSWER).stderr


@pytest.mark.parametrize("reply", [b"HTTP/1.1 400\r\n", b"$x\r\n", b"$1\r\nabc\r\n", b"+OK\r\n"])
def test_a_senseless_reply_is_an_error(millrace, reply):
    with socket.create_server((HOST, 0)) as other:
        client = millrace.start("kv", "get", "--port", other.getsockname()[1], "--retry-after", 60,
                                "a")
        other.settimeout(60)
        with other.accept()[0] as connection:
            connection.sendall(reply)
            assert "the reply" in client.wait(ERROR).stderr


@pytest.mark.parametrize("fate", ["cut", "lose"])
def test_a_retried_put_does_not_undo_a_later_write(serve, millrace, fate):
    server, seen = serve(), []

    def overwrite():
        seen.append((server.redis.get("a"), server.redis.set("a", "later")))

    with Proxy(server, first_put(fate, overwrite)) as proxy:
        millrace("kv", "put", "--port", proxy.port, "--retry-after", 0.1, "a", "first")
    assert wait_until(lambda: seen) == [(b"first", True)]
    assert server.redis.get("a") == b"later"


@pytest.mark.parametrize("folder, status", [("store", 0), ("another", NO_ANSWER)])
def test_a_put_is_not_repeated_after_a_restart_or_under_a_forgotten_id(serve, millrace, folder,
                                                                       status):
    def restart():
        proxy.target.kill()
        proxy.target = serve(folder=folder)
        proxy.target.redis.set("a", "later")

    with Proxy(serve(), first_put("cut", restart)) as proxy:
        done = millrace("kv", "put", "--port", proxy.port, "--retry-after", 60, "--timeout", 60,
                        "a", "first", status=status)
    assert proxy.target.redis.get("a") == b"later"
    assert ("may have taken effect" in done.stderr) == (status == NO_ANSWER)


def test_a_forgotten_client_with_nothing_in_doubt_gets_a_new_id(serve, program):
    first = serve()
    client = program("kv_calls").start(first.port, 60, 60, stdin=subprocess.PIPE, bufsize=0)
    client.process.stdin.write(b"put a 1\n")
    client.wait_for(" 0 \n")
    first.stop()
    second = serve("--port", first.port, folder="second")
    client.process.communicate(b"put a 2\n", 90)
    assert [line.split()[2] for line in client.wait().stdout.splitlines()] == [b"0", b"0"]
    assert second.redis.get("a") == b"2"


def test_a_put_that_was_given_up_cannot_overtake_the_next(serve):
    client = serve().redis
    name = client.execute_command("MR.ID")
    client.execute_command("MR.PUT", name, 2, "a", "second")
    with pytest.raises(redis.ResponseError, match="STALE"):
        client.execute_command("MR.PUT", name, 1, "a", "first")
    assert client.get("a") == b"second"


def record_history(proxy, program, meanwhile):
    dice = random.Random(7)
    scripts = [[("put", dice.choice("ab"), f"{client}.{step}") if dice.random() < 0.5
                else ("get", dice.choice("ab")) for step in range(100)] for client in range(5)]
    clients = [program("kv_calls").start(proxy.port, 60, 0.03, input="".join(
        " ".join(call) + "\n" for call in script).encode()) for script in scripts]
    wait_until(lambda: clients[0].stdout.count(b"\n") >= 30)
    meanwhile()
    history = []
    for script, client in zip(scripts, clients):
        for call, line in zip(script, client.wait().stdout.decode().splitlines(), strict=True):
            start, end, status, *found = line.split()
            assert int(status) in (0, NO_SUCH_KEY)
            value = [*call[2:], *found, None][0]
            history.append(Call(call[0], call[1], value, float(start), float(end)))
    return history


def test_histories_are_linearizable_through_lost_replies_and_a_restart(serve, program):
    dice, fates = random.Random(3), collections.Counter()

    def fate(request):
        [chosen] = dice.choices(["pass", "cut", "lose"], [80, 15, 5])
        fates[chosen] += 1
        return chosen

    def restart():
        proxy.target.kill()
        serve("--port", proxy.target.port)

    with Proxy(serve(), fate) as proxy:
        history = record_history(proxy, program, restart)
    assert fates["cut"] > 20 and fates["lose"] > 5
    assert is_linearizable(history)

    first = min((call for call in history if call.kind == "put"), key=lambda call: call.end)
    end = max(call.end for call in history)
    assert not is_linearizable([*history, Call("get", first.key, first.value, end + 1, end + 2)])


@pytest.mark.parametrize("verdict, calls", [
    (True, [("put", 1, 0, 9), ("get", None, 1, 2), ("get", 1, 3, 4)]),
    (True, [("put", 1, 0, math.inf), ("put", 2, 1, 2), ("get", 2, 3, 4), ("get", 1, 5, 6)]),
    (False, [("put", 1, 0, 1), ("get", None, 2, 3)]),  # a lost write
    (False, [("get", 1, 0, 1), ("put", 1, 2, 3)]),  # a read from the future
    (False, [("put", 1, 0, 9), ("get", 1, 1, 2), ("get", None, 3, 4)]),  # a write that flickers
    (False, [("put", 1, 0, 9), ("get", 1, 1, 2), ("put", 2, 3, 4), ("get", 1, 5, 6)]),  # twice
])
def test_the_checker_tells_good_histories_from_bad(verdict, calls):
    assert is_linearizable([Call(kind, "a", *rest) for kind, *rest in calls]) == verdict
