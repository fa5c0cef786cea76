"""The server's commands, as existing Redis clients use them."""

import random
import socket
import subprocess
from pathlib import Path

import pytest

from kv_support import HOST, encode, redis, serve_fixture, tool  # noqa: F401


def run(name, server, *arguments):
    return subprocess.run([tool(name), "-h", HOST, "-p", str(server.port), *arguments],
                          capture_output=True, check=True, text=True, timeout=90).stdout


def test_redis_cli(serve):
    server = serve()
    for command, printed in [
        ("ping", "PONG"), ("ping hello", '"hello"'), ("set a 1", "OK"), ("SeT b 2", "OK"),
        ("get a", '"1"'), ("get c", "(nil)"), ("mget a c b", '1) "1"\n2) (nil)\n3) "2"'),
        ("exists a a c", "(integer) 2"), ("dbsize", "(integer) 2"), ("del a a c", "(integer) 1"),
        ("dbsize", "(integer) 1"), ("flushall", "(error) ERR unknown command 'flushall'"),
        ("get", "(error) ERR wrong number of arguments for 'get' command"),
        ("set b 3 nx", "(error) ERR SET takes no options here"), ("get b", '"2"'),
        ("auth word", "(error) ERR this server has no password"),
    ]:
        assert run("redis-cli", server, "--no-raw", *command.split()) == printed + "\n"


def test_redis_benchmark(serve):
    server = serve()
    printed = run("redis-benchmark", server, "-t", "ping,set,get", "-n", "20000", "-r", "100",
                  "-P", "8", "-d", "10", "--csv")
    assert [line.split(",")[0] for line in printed.splitlines()[1:]] == [
        '"PING_INLINE"', '"PING_MBULK"', '"SET"', '"GET"']
    assert server.redis.dbsize() == 100
    assert len(server.redis.get("key:000000000042")) == 10


def test_any_bytes_are_a_key_or_a_value(serve):
    keys = [b"", b"\0", b"\r\n", bytes(range(256))]
    keys += [b"k" * size + end for size in (509, 510, 511, 100_000) for end in (b"a", b"b")]
    rows = {key: random.Random(key).randbytes(size)
            for key, size in zip(keys, [5, 0, 3000, 1 << 20] * 3)}
    server = serve()
    for key, value in rows.items():
        assert server.redis.get(key) is None
        server.redis.set(key, value)
    server.stop()
    client = serve().redis
    assert client.mget(keys) == list(rows.values())
    assert (client.dbsize(), client.delete(*keys), client.exists(*keys)) == (12, 12, 0)


def test_a_pipeline_keeps_its_order_and_sees_its_own_writes(serve):
    dice, model, expected = random.Random(1), {}, []
    pipeline = serve().redis.pipeline(transaction=False)
    for number in range(1500):
        key, command = dice.choice("abc"), dice.choice(["set", "set", "del", "get", "size", "bad"])
        if command == "set":
            model[key] = b"%d " % number * dice.choice([1, 500])
            pipeline.set(key, model[key])
            expected.append(True)
        elif command == "del":
            pipeline.delete(key)
            expected.append(int(model.pop(key, None) is not None))
        elif command == "get":
            pipeline.get(key)
            expected.append(model.get(key))
        elif command == "size":
            pipeline.dbsize()
            expected.append(len(model))
        else:
            pipeline.execute_command("SET", key)
            expected.append("error")
    replies = pipeline.execute(raise_on_error=False)
    assert ["error" if isinstance(each, redis.ResponseError) else each
            for each in replies] == expected


def test_a_client_that_has_finished_sending_gets_its_replies(serve):
    client = serve().raw()
    client.send(b"set a 1\r\n\r\nget a\n" + encode("del", "a") + encode("\r\n+OK"))
    client.socket.shutdown(socket.SHUT_WR)
    assert client.stream.read() == b"+OK\r\n$1\r\n1\r\n:1\r\n-ERR unknown command '  +OK'\r\n"


def test_a_password_guards_every_command(serve, millrace):
    Path("secret").write_text("open sesame\n")
    server = serve("--password-file", "secret")
    stranger = server.raw()
    for guess in (["open"], ["open sesame!"], ["open sesame\0"], [""], ["root", "open sesame"]):
        assert stranger.ask("auth", *guess).startswith(b"-WRONGPASS")
    for command in ("get a", "set a 1", "mget a", "del a", "exists a", "dbsize", "ping", "mr.id",
                    "mr.put id 1 a 1"):
        assert stranger.ask(*command.split()).startswith(b"-NOAUTH")
    assert b"too large (before AUTH)" in stranger.ask("set", "a", "x" * 1024)

    assert server.client(password="open sesame").dbsize() == 0
    assert server.client(username="default", password="open sesame").set("a", "x" * 5000)
    assert "NOAUTH" in millrace("kv", "get", "--port", server.port, "a", status=1).stderr
    millrace("kv", "put", "--port", server.port, "--password-file", "secret", "a", "1")
    Path("secret").write_text("wrong")
    assert "WRONGPASS" in millrace("kv", "put", "--port", server.port, "--password-file", "secret",
                                   "a", "2", status=1).stderr


@pytest.mark.parametrize("text", ["", "\n", "two\nlines\n", "x" * 513])
def test_an_unusable_password_file_is_refused(millrace, text):
    Path("secret").write_text(text)
    done = millrace("kv", "serve", "store", "--port", 0, "--password-file", "secret", status=2)
    assert "one line of 1 to 512 bytes" in done.stderr


# These are reserved for documentation. No machine has them, so nothing can ever listen there.
@pytest.mark.parametrize("address", ["192.0.2.1", "2001:db8::1"])
def test_only_loopback_goes_without_a_password(millrace, address):
    command = ("kv", "serve", "store", "--port", 0, "--bind", address)
    assert "needs --password-file" in millrace(*command, status=2).stderr
    Path("secret").write_text("word")
    assert "cannot listen" in millrace(*command, "--password-file", "secret", status=1).stderr


def test_a_store_or_port_in_use_is_refused(serve, millrace):
    server = serve()
    assert "another server" in millrace("kv", "serve", "store", "--port", 0, status=2).stderr
    assert "in use" in millrace("kv", "serve", "other", "--port", server.port, status=1).stderr
    assert not Path("other").exists()


def test_usage(millrace):
    assert "serve, get or put" in millrace("kv", status=2).stderr
    assert b"--max-request" in millrace("kv", "serve", "--help").stdout
