"""Archives and Matrix Market files give their whole answer after a lost rank or a resume."""

import gzip
import json
import os
import random
import signal
from collections import Counter
from pathlib import Path

import networkx
import pytest

from faults import cases
from launch import wait_until
from test_archives import tar, zip_of

BANNER = b"%%MatrixMarket matrix coordinate pattern symmetric\n"


def write_texts():
    """Archives, and a plain file of many splits. Returns the lines of each path, in order."""
    draw = random.Random(1)

    def lines(count):
        return [b"w%d\n" % draw.randrange(3000) for _ in range(count)]

    texts = {}
    for number in range(150):
        name, pack = [(f"{number:03}.zip", zip_of),
                      (f"{number:03}.tgz", lambda members: gzip.compress(tar(members)))][number % 2]
        members = {"a": lines(1500), "b": lines(2), "empty": []}
        Path("in", name).write_bytes(pack({key: b"".join(text) for key, text in members.items()}))
        texts.update({f"in/{name}/{key}": text for key, text in members.items()})
    texts["in/plain"] = lines(30_000)
    Path("in/plain").write_bytes(b"".join(texts["in/plain"]))
    return texts


def wordcount():
    words = Counter(line.decode().strip() for text in write_texts().values() for line in text)
    return ["wordcount"], [f"{word}\t{count}" for word, count in sorted(words.items())]


def grep(option):
    counts = {path: sum(b"w1" in line for line in text) for path, text in write_texts().items()}
    return ["grep", option, "w1"], {
        "-c": [f"{path}\t{count}" for path, count in counts.items()],
        "-l": [path for path, count in counts.items() if count],
        "-L": [path for path, count in counts.items() if not count]}[option]


def components():
    graph = networkx.gnm_random_graph(3000, 1000, seed=1)
    entries = [b"%d %d\n" % (max(edge) + 1, min(edge) + 1) for edge in graph.edges]
    packed, plain = entries[:400], entries[400:]
    Path("in/a.tgz").write_bytes(gzip.compress(tar(
        {"a.mtx": BANNER + b"3000 3000 400\n" + b"".join(packed)})))
    comment = b"%" * 10_000 + b"\n"  # spreads the entries over many splits
    Path("in/b.mtx").write_bytes(BANNER + b"2000 2000 0\n")
    Path("in/c.mtx").write_bytes(BANNER + b"3000 3000 600\n" + comment.join(plain))
    parts = [[str(node + 1) for node in part] for part in networkx.connected_components(graph)]
    return ["components"], sorted(f"{node}\t{min(part)}" for part in parts for node in part)


JOBS = {"wordcount": wordcount, "grep -c": lambda: grep("-c"), "grep -l": lambda: grep("-l"),
        "grep -L": lambda: grep("-L"), "components": components}


@pytest.fixture(autouse=True)
def input_folder(working_folder):
    os.mkdir("in")


def start_saving(millrace, name):
    job, expected = JOBS[name]()
    command = [*job, "in", "-o", "out.txt", "--split-size=1K", "--checkpoint=saved",
               "--checkpoint-interval=0", "--stats=stats"]
    running = millrace.start(*command, ranks=3)
    wait_until(lambda: len(list(Path("saved").rglob("*.mrsegment"))) >= 6)
    return command, running, expected


@cases("name", list(JOBS), ["grep -c", "components"])
def test_a_rank_is_killed(millrace, name):
    _, running, expected = start_saving(millrace, name)
    ranks = [pid for pid in running.pids()
             if b"\0OMPI_COMM_WORLD_RANK=2\0" in Path(f"/proc/{pid}/environ").read_bytes()]
    os.kill(max(ranks, key=lambda pid: len(os.listdir(f"/proc/{pid}/task"))), signal.SIGKILL)
    running.wait()
    assert json.loads(Path("stats").read_text())["workers_lost"] == 1
    assert Path("out.txt").read_text().splitlines() == expected


@cases("name", list(JOBS), ["grep -l", "components"])
def test_a_run_is_resumed_on_fewer_ranks(millrace, name):
    command, running, expected = start_saving(millrace, name)
    running.kill()
    assert "resum" in millrace(*command).stderr
    assert Path("out.txt").read_text().splitlines() == expected
