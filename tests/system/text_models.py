"""What the tests of the text jobs share: inputs, and answers worked out without Millrace."""

import gzip
import os
import random
import subprocess
import unicodedata
from pathlib import Path

import pytest

# (ranks, options) that must all give the same rows.
LAYOUTS = [
    pytest.param(None, [], id="alone"),
    pytest.param(1, ["--split-size", 997], id="1-rank"),
    pytest.param(2, ["--split-size", 61, "--reducers", 5], id="2-ranks"),
    pytest.param(3, ["--split-size", 300], id="3-ranks"),
    pytest.param(7, ["--split-size", 150], id="7-ranks"),
]

WORDS = ["the", "The", "THE", "a", "it's", "x1y", "naïve", "NAI\u0308VE", "ΟΔΟΣ", "Σ", "ΟΣ.Α",
         "İz", "Straße", "ẞȺ", "Жук—жук", "हिन्दी", "語。文", "𐐀𐐁", "❤\ufe0f", "no\u00a0break",
         "nul\0byte", "sixteen-bytes-16", "seventeen-bytes17", "Long" * 40]


def write(path, contents):
    path = Path(os.fsdecode(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def prose(seed, words):
    chance = random.Random(seed)
    gaps = [" ", " ", " ", "  ", "\t", "\n", "\r\n", "\n\n", "\v", "\f", ", "]
    return "".join(chance.choice(WORDS) + chance.choice(gaps) for _ in range(words)).encode()


def letter_runs(text):
    word = ""
    for character in text + " ":
        kind = unicodedata.category(character)
        if kind[0] == "L" or kind == "Cs" or (word and kind[0] == "M"):  # Cs: not UTF-8
            word += character
        elif word:
            yield word
            word = ""


def words_of(data, rule, lower=False):
    for piece in data.split():
        text = piece.decode(errors="surrogateescape")
        plain = rule == "space" or text.isalpha()
        for word in [text] if plain else letter_runs(text):
            yield (word.lower() if lower else word).encode(errors="surrogateescape")


def gnu(*command, locale="C", input=None, statuses=(0,)):
    """What another program prints."""
    done = subprocess.run(command, input=input, capture_output=True,
                          env={**os.environ, "LC_ALL": locale})
    assert done.returncode in statuses, done.stderr
    return done.stdout


def many_files():
    """Lists in files.txt the .gz files under MILLRACE_MANY_FILES, and returns each text by path.

    Debian's /usr/share/doc/linux-doc-6.1 is a good one. Files that hold what Millrace reads
    differently from zcat (a byte-order mark, a CR, an image) are left out.
    """
    folder = os.environ.get("MILLRACE_MANY_FILES")
    if not folder:
        pytest.skip("slow; MILLRACE_MANY_FILES names a folder of .gz files to run it on")
    texts = {str(path): gzip.decompress(path.read_bytes()) for path in Path(folder).rglob("*.gz")}
    texts = {path: text for path, text in sorted(texts.items())
             if b"\0" not in text and b"\r" not in text and not text.startswith(b"\xef\xbb\xbf")}
    assert texts
    Path("files.txt").write_text("".join(f"{path}\n" for path in texts))
    return texts
