"""What today's Redis clients need: RESP3, transactions, SCAN, INFO and redis-cli --pipe."""

import fnmatch
import random
import subprocess
import threading
from pathlib import Path

import pytest

from kv_support import HOST, encode, redis, serve_fixture, tool  # noqa: F401


def redis_cli(server, *arguments, input=b""):
    return subprocess.run([tool("redis-cli"), "-h", HOST, "-p", str(server.port), *arguments],
                          input=input, capture_output=True, check=True, timeout=90).stdout


def transact(client, *commands):
    """EXEC's reply."""
    client.send(b"".join(encode(*command.split()) for command in ["multi", *commands, "exec"]))
    return [client.reply() for _ in range(len(commands) + 2)][-1]


def test_hello_chooses_the_protocol(serve):
    server = serve()
    client = server.raw()
    assert client.ask("hello", 4).startswith(b"-NOPROTO")
    assert client.ask("hello", 3, "auth") == b"-ERR syntax error\r\n"
    assert client.ask("get", "a") == b"$-1\r\n"
    hello = client.ask("HELLO", 3, "SETNAME", "me")
    assert hello.startswith(b"%6\r\n") and b"proto\r\n:3\r\n" in hello
    assert client.ask("client", "setinfo", "lib-name", "redis-py").startswith(b"-ERR unknown")
    assert client.ask("get", "a") == b"_\r\n"
    assert transact(client, "get a", "set a 1", "mget a b") == \
        b"*3\r\n_\r\n+OK\r\n*2\r\n$1\r\n1\r\n_\r\n"
    assert server.raw().ask("get", "b") == b"$-1\r\n"
    assert client.ask("hello", 2).startswith(b"*12\r\n")
    assert client.ask("get", "b") == b"$-1\r\n"
    assert redis_cli(server, "-3", "--no-raw", "mget", "a", "b") == b'1) "1"\n2) (nil)\n'


def test_the_password_guards_these_commands_too(serve):
    Path("secret").write_text("word\n")
    client = serve("--password-file", "secret").raw()
    assert client.ask("hello", 3, "auth", "default", "guess").startswith(b"-WRONGPASS")
    for command in ("hello", "hello 3", "info", "scan 0", "multi", "exec", "echo a"):
        assert client.ask(*command.split()).startswith(b"-NOAUTH")
    assert client.ask("hello", 3, "auth", "default", "word").startswith(b"%")
    assert client.ask("get", "a") == b"_\r\n"


def test_the_default_pipeline_is_durable_and_sees_its_own_writes(serve):
    server = serve()
    pipeline = server.redis.pipeline()
    assert pipeline.set("a", 1).get("a").set("b", "x" * 5000).delete("a").dbsize().execute() == [
        True, b"1", True, 1, 1]
    server.kill()
    assert serve().redis.pipeline().get("a").get("b").execute() == [None, b"x" * 5000]


def test_a_transaction_that_fails_writes_nothing(serve):
    server = serve("--max-request", "4K", "--max-output", "4K")
    large = "set large " + "x" * 3000
    client = server.raw()
    for flawed in (["incr a"], ["get"], ["set b 1 nx"], ["hello 3"], ["scan 0"], [large, large],
                   [large, "get large", "get large"]):
        assert transact(client, "set a 1", *flawed, "set c 1").startswith(b"-EXECABORT"), flawed
        assert client.ask("dbsize") == b":0\r\n"
    for command, reply in [("exec", b"-ERR EXEC without"), ("discard", b"-ERR DISCARD without"),
                           ("multi", b"+OK"), ("multi", b"-ERR MULTI calls"),
                           ("set a 1", b"+QUEUED"), ("discard", b"+OK"), ("dbsize", b":0"),
                           ("multi", b"+OK"), ("exec", b"*0"), (large, b"+OK")]:
        assert client.ask(*command.split()).startswith(reply), command
    assert transact(client, "get large", "get large").startswith(b"-EXECABORT")
    client.send(b"multi\r\nset a 1\r\n")
    assert client.reply() + client.reply() == b"+OK\r\n+QUEUED\r\n"
    client.close()
    assert server.redis.get("a") is None


def test_nobody_sees_half_a_transaction(serve):
    server = serve()

    def write(name):
        for number in range(100):
            pipeline = server.redis.pipeline()
            pipeline.set("a", f"{name}{number}").ping().set("b", f"{name}{number}").execute()
    writers = [threading.Thread(target=write, args=(name,)) for name in "xy"]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        a, b = server.redis.pipeline().get("a").get("b").execute()
        assert a == b
    assert server.redis.mget("a", "b") in ([b"x99"] * 2, [b"y99"] * 2)


def test_mass_insertion_scan_and_info(serve):
    server = serve()
    keys = [b"http://example.org/%d" % number for number in range(20_000)]
    requests = b"".join(encode("set", key, 1) for key in keys) + b"""SET "a b" '"c"'\r\n"""
    assert b"errors: 0, replies: 20001" in redis_cli(server, "--pipe", input=requests)
    assert server.redis.get("a b") == b'"c"'
    assert sorted(redis_cli(server, "--scan").splitlines()) == sorted([*keys, b"a b"])
    assert sorted(redis_cli(server, "--scan", "--pattern", "*999").splitlines()) == sorted(
        key for key in keys if key.endswith(b"999"))
    assert server.redis.info()["db0"]["keys"] == 20_001
    assert server.redis.info("server")["process_id"] == server.running.pid
    assert list(server.redis.info("keyspace")) == ["db0"]


def test_a_scan_gives_every_key_that_outlasts_it(serve):
    server = serve()
    lasting = {b"", b"\0", *(b"k" * size + b"%d" % size for size in range(500, 520))}
    lasting |= {b"%d" % number for number in range(60)}
    pipeline = server.redis.pipeline()
    for number, key in enumerate(sorted(lasting)):
        pipeline.set(key, "x" * 2000 * (number % 2))  # the small ones go to the write log
    pipeline.set("gone", 1).delete("gone").set("1", "again").execute()
    assert sorted(server.redis.scan_iter(count=3)) == sorted(lasting)

    cursor, seen = server.redis.scan(0, count=3)
    redis_cli(server, "--pipe", input=encode("set", "!", 1) * 17_000)  # fills the write log
    server.redis.delete("!")  # waits for the fold
    assert server.redis.scan(cursor, count=3)[1] == server.redis.scan(cursor, count=3)[1]
    while cursor != 0:
        cursor, page = server.client().scan(cursor, count=3)
        seen += page
    assert set(seen) == lasting
    with pytest.raises(redis.ResponseError, match="invalid cursor"):
        server.redis.scan(12345)
    assert list(server.redis.scan_iter(_type="list")) == []


def test_patterns_match_as_pythons_do(serve):
    dice, client = random.Random(1), serve().redis
    keys = {bytes(dice.choices(b"abc\0*", k=dice.randrange(6))) for _ in range(300)}
    pipeline = client.pipeline()
    for key in keys:
        pipeline.set(key, "")
    pipeline.execute()
    elements = [b"a", b"b", b"\0", b"*", b"*", b"?", b"[ab]", b"[^a]", b"[b-c]", b"\\*"]
    for _ in range(300):
        pattern = b"".join(dice.choices(elements, k=dice.randrange(1, 6)))
        theirs = pattern.replace(b"^", b"!").replace(b"\\*", b"[*]")
        assert set(client.scan_iter(pattern)) == set(fnmatch.filter(keys, theirs)), pattern
