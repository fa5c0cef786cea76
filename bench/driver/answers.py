"""Short summaries of outputs, by which contestants' answers are compared."""

from __future__ import annotations

import codecs
import collections
import hashlib
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from .shell import stream_of


def summary_of(blocks: Iterable[bytes]) -> str:
    digest, lines = hashlib.sha256(), 0
    for block in blocks:
        digest.update(block)
        lines += block.count(b"\n")
    return f"{lines} lines, SHA-256 {digest.hexdigest()[:16]}"


def in_order(pipeline: str) -> str:
    with stream_of(pipeline) as stream:
        return summary_of(iter(lambda: stream.read(1 << 20), b""))


def in_any_order(pipeline: str) -> str:
    return in_order(f"{pipeline} | sort -S 1G")


def as_multiset(pipeline: str) -> str:
    """Like in_any_order, but weaker and with no sort: for more lines than memory holds."""
    count = total = 0
    with stream_of(pipeline) as stream:
        while lines := stream.readlines(1 << 20):
            count += len(lines)
            total += sum(map(zlib.crc32, lines))
    return f"{count} lines, sum of CRCs {total:x}"


def word_counts(paths: Sequence[Path]) -> str:
    """What in_any_order gives for a right word count."""
    counts: collections.Counter[bytes] = collections.Counter()
    for path in paths:
        counts.update(path.read_bytes().removeprefix(codecs.BOM_UTF8).split())
    return summary_of(sorted(b"%s\t%d\n" % row for row in counts.items()))
