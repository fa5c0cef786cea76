"""kv serve --load: a job's rows become the store, all of them or none."""

import json
import os
from pathlib import Path

import pytest

from kv_support import serve_fixture  # noqa: F401
from launch import wait_until


def load(millrace, result, *options, **launch):
    done = millrace("kv", "serve", "store", "--port", 0, "--load", result, *options, **launch)
    return done.stderr


@pytest.fixture
def write(program):
    def run(name, schema, rows):
        """In three parts, so that neighbouring rows meet only in the merge."""
        lines = [json.dumps(dict(zip(("key", "value"), row)), separators=(",", ":")) + "\n"
                 for row in rows]
        text = "".join("".join(lines[part::3]) + "\n" for part in range(3))
        program("write_result")(*schema.split(), "-o", name, input=text.encode())
    return run


@pytest.fixture
def big_result(write):
    """It takes several commits, and outgrows the first map. Only its last key is repeated."""
    def make(repeated):
        keys = ["%06d" % number * 50 for number in range(60_000)]
        write("sorted", "bytes none bytes", zip(keys + keys[-1:] * repeated))
        return keys
    return make


@pytest.mark.parametrize("name", ["rows.h5", "rows"])
@pytest.mark.parametrize("schema, rows", [
    ("bytes bytes bytes", [("", "empty"), ("a", ""), ("b\tc", "two\nlines"), ("k" * 600, "long")]),
    ("bytes int64 bytes", [("a", -5), ("b", 2 ** 62), ("c", 0)]),
    ("int64 double numeric", [(-1, 0.1), (2, 2.5), (10, -0.125)]),
])
def test_rows_are_served_as_cat_prints_them(serve, millrace, write, name, schema, rows):
    write(name, schema, rows)
    serve("--load", name).kill()
    client = serve().redis
    keys = [str(key).encode() for key, _ in rows]
    values = client.mget(keys)
    assert (client.dbsize(), values) == (len(rows), [str(value).encode() for _, value in rows])
    assert b"".join(b"%s\t%s\n" % row for row in zip(keys, values)) == millrace("cat", name).stdout


def test_a_store_with_keys_is_replaced_only_when_asked(serve, millrace, big_result):
    keys = big_result(repeated=False)
    server = serve()
    server.redis.set("old", 1)
    server.stop()
    assert "already holds 1 key" in load(millrace, "sorted", status=2)
    client = serve("--load", "sorted", "--overwrite").redis
    assert client.dbsize() == len(keys)
    assert client.mget("old", keys[0], keys[-1]) == [None, b"", b""]


def test_a_load_that_fails_or_is_killed_changes_nothing(serve, millrace, big_result):
    keys = big_result(repeated=True)
    server = serve()
    server.redis.set("old", 1)
    server.stop()
    files = sorted(os.listdir("store"))

    refusal = load(millrace, "sorted", "--overwrite", status=2)
    assert "is repeated" in refusal and keys[-1][:100] in refusal
    assert "cannot load" in load(millrace, "sorted", "--overwrite", status=1,
                                 prefix=["prlimit", "--fsize=1000000"])
    assert "missing" in load(millrace, "missing", "--overwrite", status=2)
    assert sorted(os.listdir("store")) == files

    loading = millrace.start("kv", "serve", "store", "--port", 0, "--load", "sorted", "--overwrite")
    wait_until(lambda: Path("store/loading.mdb").exists() or loading.process.poll())
    loading.kill()
    client = serve().redis
    assert (client.dbsize(), client.get("old")) == (1, b"1")
    assert sorted(os.listdir("store")) == files
