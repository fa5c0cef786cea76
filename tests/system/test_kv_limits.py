"""Clients that send too much, too little or nonsense get their error, and others are served."""

import contextlib
import re
import select
import socket
import struct
from pathlib import Path

import pytest

from kv_support import encode, redis, serve_fixture  # noqa: F401
from launch import SANITIZED, wait_until

MIB = 1 << 20


def peak_memory(server):
    status = Path(f"/proc/{server.running.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


def has_free_seat(server):
    with contextlib.suppress(OSError), contextlib.closing(server.raw()) as client:
        return client.ask("ping") == b"+PONG\r\n"


def test_a_malformed_request_ends_its_connection_after_the_earlier_replies(serve):
    server = serve()
    for bad, reason in [(b"*1\r\n$x\r\n", b"invalid length"), (b"*70000\r\n", b"too many"),
                        (b"*1\r\n$999999999999\r\n", b"too large"), (b"x" * 5000, b"too long"),
                        (b"POST / HTTP/1.1\r\n\r\n", b"not a web server")]:
        client = server.raw()
        client.send(encode("set", "before", reason) + bad + encode("set", "after", 1))
        assert client.reply() == b"+OK\r\n"
        assert re.fullmatch(b"-ERR Protocol error: .*%s.*\r\n" % reason, client.stream.read())
        assert server.redis.mget("before", "after") == [reason, None]


def test_the_limit_on_a_request_is_exact(serve, millrace):
    server = serve("--max-request", "2K")
    largest = b"x" * (2048 - len(encode("set", "a", "x" * 1000)) + 1000)
    assert server.raw().ask("set", "a", largest) == b"+OK\r\n"
    assert b"too large" in server.raw().ask("set", "a", largest + b"x")
    assert b"too large" in server.raw().ask("set", "a", bytes(20 * MIB))
    done = millrace("kv", "put", "--port", server.port, "a", largest, status=1)
    assert "too large" in done.stderr
    assert server.redis.get("a") == largest


def test_a_stalled_or_dripping_request_times_out_and_an_idle_client_stays(serve):
    server = serve("--stall-timeout", 0.3)
    idle, stalled, dripping = server.raw(), server.raw(), server.raw()
    stalled.send(b"*2\r\n$3\r\nget")
    dripping.send(b"*2\r\n$3\r\nget\r\n$5000\r\n")
    for _ in range(1000):
        if select.select([dripping.socket], [], [], 0.02)[0]:
            break
        dripping.send(b"x")
        assert server.redis.ping()
    else:
        pytest.fail("dripping kept the request alive")
    assert b"timed out" in dripping.reply()
    assert b"timed out" in stalled.stream.read()
    assert idle.ask("ping") == b"+PONG\r\n"


def test_a_client_without_the_password_loses_its_seat(serve):
    Path("secret").write_text("word")
    client = serve("--stall-timeout", 0.1, "--password-file", "secret").raw()
    assert client.stream.read() == b"-ERR timed out waiting for AUTH\r\n"


def test_replies_wait_for_a_slow_reader_in_bounded_memory(serve):
    server = serve("--max-output", "1M")
    server.redis.set("big", bytes(MIB // 2))
    slow = server.raw()
    slow.send(encode("get", "big") * 300 + encode("set", "last", 1))
    slow.reply()
    assert server.redis.get("last") is None
    assert all(len(slow.reply()) > MIB // 2 for _ in range(299))
    assert slow.reply() == b"+OK\r\n"
    assert SANITIZED or peak_memory(server) < 64 * MIB
    with pytest.raises(redis.ResponseError, match="reply is too large"):
        server.redis.mget(["big"] * 3)


def test_a_client_that_never_reads_loses_its_seat(serve):
    server = serve("--max-output", "1M", "--stall-timeout", 0.2, "--max-clients", 1)
    deaf = server.raw()
    deaf.send(encode("set", "big", bytes(50_000)) + encode("get", "big") * 1000)
    wait_until(lambda: has_free_seat(server))


def test_clients_beyond_the_limit_are_told_so(serve):
    server = serve("--max-clients", 3)
    clients = [server.raw() for _ in range(3)]
    assert server.raw().stream.read() == b"-ERR max number of clients reached\r\n"
    assert all(client.ask("ping") == b"+PONG\r\n" for client in clients)
    clients[0].close()
    wait_until(lambda: has_free_seat(server))


def test_the_limit_on_clients_fits_that_on_files(serve):
    server = serve(prefix=["prlimit", "--nofile=40"])
    assert "allows only 8 clients" in server.running.stderr
    clients = [server.raw() for _ in range(50)]
    assert b"max number of clients" in clients[-1].reply()


def test_all_clients_together_hold_bounded_memory(serve):
    server = serve("--max-buffers", "4M")
    assert b"buffers are full" in server.raw().ask("set", "a", bytes(8 * MIB))
    for _ in range(4):
        assert server.redis.set("a", bytes(2 * MIB))


def test_clients_may_vanish_during_their_commit(serve):
    server = serve()
    for number in range(100):
        client = server.raw()
        client.send((encode("set", number, number) + encode("get", number)) * 3)
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
    assert server.redis.set("a", 1)
