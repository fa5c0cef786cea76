"""What is acknowledged is on disk: through kills, slow or failing syncs, and a full disk."""

import contextlib
import itertools
import os
import resource
import select
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kv_support import encode, redis, serve_fixture, tool  # noqa: F401
from launch import wait_until

MIB = 1 << 20


def usable(*prefix):
    if subprocess.run([tool(prefix[0]), *prefix[1:], "true"], capture_output=True).returncode:
        pytest.skip(f"{prefix[0]} is not allowed here")
    return prefix


def tampering_with_syncs(how):
    """Each thread's first two syncs pass: those of the start, and of two commits."""
    return usable("strace", "-f", "--seccomp-bpf", "-o", "syncs", "-e", "trace=fdatasync",
                  "-e", f"inject=fdatasync:{how}")


def value_of(key):
    return key * (300 if key.endswith(b"00") else 2)


def test_acknowledged_writes_survive_sigkill(serve):
    acknowledged = []

    def write(server, name):
        client = server.raw()
        with contextlib.suppress(OSError):
            for start in itertools.count(0, 50):
                keys = [b"%s %d" % (name, number) for number in range(start, start + 50)]
                client.send(b"".join(encode("set", key, value_of(key)) for key in keys))
                for key in keys:
                    if client.reply() != b"+OK\r\n":
                        return
                    acknowledged.append(key)

    # The second kill comes about when the write log is folded.
    for goal in (500, 16384, 20000):
        server = serve()
        with ThreadPoolExecutor() as pool:
            for number in range(4):
                pool.submit(write, server, b"%d.%d" % (goal, number))
            try:
                wait_until(lambda: len(acknowledged) >= goal)
            finally:
                server.running.process.kill()
        server.kill()
    assert serve().redis.mget(acknowledged) == [value_of(key) for key in acknowledged]


def test_reads_go_on_during_a_sync_and_see_only_what_is_durable(serve):
    server = serve(prefix=tampering_with_syncs("delay_enter=600s:when=3"))
    writer = server.raw()
    assert writer.ask("set", "a", "older") == writer.ask("set", "a", "old") == b"+OK\r\n"
    writer.send(encode("set", "a", "new"))
    wait_until(lambda: Path("syncs").read_text().count("fdatasync(") == 5)
    for _ in range(100):
        assert server.redis.get("a") == b"old"
    assert not select.select([writer.socket], [], [], 0)[0]
    server.kill()


def test_a_failed_sync_is_an_error_and_changes_nothing(serve):
    server = serve(prefix=tampering_with_syncs("error=EIO:when=3"))
    assert server.redis.set("a", 1) and server.redis.set("a", 2)
    with pytest.raises(redis.ResponseError, match="Input/output error"):
        server.redis.set("a", 3)
    assert server.redis.set("b", 4)
    assert server.redis.mget("a", "b") == [b"2", b"4"]
    server.kill()


def test_waiting_writes_share_a_commit(serve):
    server = serve(prefix=tampering_with_syncs("delay_enter=50ms:when=3+"))
    clients = [server.raw() for _ in range(50)]
    for number, client in enumerate(clients):
        client.send(encode("set", number, number))
    assert all(client.reply() == b"+OK\r\n" for client in clients)
    assert Path("syncs").read_text().count("fdatasync(") < 25
    server.kill()


def test_the_map_grows_under_readers(serve):
    server = serve()
    server.redis.set("small", 1)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [server.redis.set(n, bytes([n]) * 7 * MIB) for n in range(6)])
        while not writing.done():
            assert server.redis.get("small") == b"1"
        assert all(writing.result())
    server.stop()
    client = serve().redis
    assert all(client.get(n) == bytes([n]) * 7 * MIB for n in range(6))


def test_a_truncated_store_is_named(serve, millrace):
    serve().stop()
    os.truncate("store/store.mdb", 2 * resource.getpagesize())
    assert "truncated" in millrace("kv", "serve", "store", "--port", 0, status=1).stderr


def on_small_disk(serve):
    Path("disk").mkdir()
    mount = 'mount -t tmpfs -o size=2M tmpfs disk && fallocate -l 1M disk/ballast && exec "$@"'
    server = serve(folder="disk/store", prefix=usable("unshare", "-rm", "sh", "-c", mount, "sh"))
    disk = Path(f"/proc/{server.running.pid}/cwd/disk")
    return server, disk / "store", (disk / "ballast").unlink


def under_size_limit(serve):
    server = serve(prefix=["prlimit", f"--fsize={MIB}:{4 * MIB}"])
    return server, "store", lambda: resource.prlimit(
        server.running.pid, resource.RLIMIT_FSIZE, (4 * MIB, 4 * MIB))


@pytest.mark.parametrize("start", [on_small_disk, under_size_limit])
def test_a_full_disk_is_an_error_and_loses_nothing(serve, millrace, start):
    server, folder, make_room = start(serve)
    stored = {}
    for size in (50_000, 900):
        with pytest.raises(redis.ResponseError, match="cannot write.*(space|full|too large)"):
            for number in range(5000):
                key, value = f"{size} {number}", bytes([number % 256]) * size
                server.redis.set(key, value)
                stored[key] = value
        assert server.redis.get(key) is None
    millrace("kv", "put", "--port", server.port, "refused", "x" * 100_000, status=1)
    assert server.redis.dbsize() == len(stored) > 10
    shutil.copytree(folder, "copy")
    make_room()
    assert server.redis.set("after", bytes(100_000))
    for client in (server.redis, serve(folder="copy").redis):
        assert client.mget(list(stored)) == list(stored.values())


def test_a_write_that_does_not_fit_fails_no_other(serve):
    server, _, _ = under_size_limit(serve)
    with ThreadPoolExecutor() as pool:
        greedy = [pool.submit(lambda client: [client.ask("set", "big", bytes(2 * MIB))
                                              for _ in range(10)], server.raw()) for _ in range(3)]
        while not all(future.done() for future in greedy):
            assert server.redis.set("small", 1)
    assert all(reply.startswith(b"-ERR cannot write") for f in greedy for reply in f.result())
