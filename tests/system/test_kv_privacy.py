"""Other users of the machine can neither reach a server without a password, nor open its store."""

import os
import signal
import socket
import stat
import time
from pathlib import Path

import pytest

from kv_support import HOST, encode, serve_fixture  # noqa: F401
from launch import TIMEOUT

OTHER_USER = 65533
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")


def connect(host, port, uid):
    os.seteuid(uid)
    try:
        return socket.create_connection((host, port), TIMEOUT)
    finally:
        os.seteuid(0)


def ask(host, port, uid, *requests):
    with connect(host, port, uid) as client, client.makefile("rb") as replies:
        client.sendall(b"".join(encode(*request.split()) for request in requests))
        return [replies.readline() for _ in requests][-1]


def has_ipv6_loopback():
    addresses = Path("/proc/net/if_inet6")
    return addresses.exists() and "0" * 31 + "1" in addresses.read_text()


@needs_root
@pytest.mark.parametrize("address, host", [(HOST, HOST), (HOST, "::ffff:" + HOST), ("::1", "::1")])
def test_only_the_owner_is_served(millrace, address, host):
    if ":" in host and not has_ipv6_loopback():
        pytest.skip("there is no IPv6 loopback address")
    server = millrace.start("kv", "serve", "store", "--port", 0, "--bind", address)
    port = int(server.wait_for(r"serving .*:(\d+)\n")[1])
    assert ask(host, port, 0, "set a 1") == b"+OK\r\n"
    for request in ("get a", "set b 1", "del a", "hello 3"):
        assert ask(host, port, OTHER_USER, request).startswith(b"-DENIED")
    assert ask(host, port, 0, "exists a a b") == b":2\r\n"


@needs_root
def test_a_closed_socket_does_not_pass_for_roots(serve):
    server = serve()
    server.running.send_signal(signal.SIGSTOP)
    with connect(HOST, server.port, OTHER_USER) as client:
        client.sendall(encode("set", "a", 1))
    time.sleep(0.1)  # for the delayed acknowledgement, after which the socket has no owner
    server.running.send_signal(signal.SIGCONT)
    server.redis.set("b", 1)
    assert server.redis.mget("a", "b") == [None, b"1"]


@needs_root
def test_a_password_admits_other_users(serve):
    Path("secret").write_text("word")
    port = serve("--password-file", "secret").port
    assert ask(HOST, port, OTHER_USER, "auth word", "set a 1") == b"+OK\r\n"


def modes():
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path("store").iterdir()}


def test_a_store_is_private_on_disk(serve, millrace):
    private = {"server.lock": 0o600, "store.mdb": 0o600, "store.mdb-lock": 0o600}
    Path("in").write_text("a a")
    millrace("wordcount", "in", "-o", "counts.h5")
    serve("--load", "counts.h5", umask=0).stop()
    assert modes() == private and stat.S_IMODE(os.stat("store").st_mode) == 0o700
    for path in Path("store").iterdir():
        path.chmod(0o644)
    assert serve().redis.get("a") == b"2"
    assert modes() == private
