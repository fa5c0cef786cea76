"""Making the inputs, once: they stay in the data folder under names that hold their size."""

from __future__ import annotations

import contextlib
import gzip
import html
import random
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .model import BenchError, Unavailable
from .shell import output_of, say

FILES_OF_TEXT = 8

# DuckDB splits words at spaces only, and is told that columns end at the byte 1.
TO_SPACES = bytes.maketrans(b"\t\v\f\r\0\1", b"      ")


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


@contextlib.contextmanager
def debian_package(name: str) -> Iterator[Path]:
    """Unpacks a package without installing it, which needs no root."""
    if not shutil.which("apt-get"):
        raise Unavailable(f"its input comes from Debian's {name}, and there is no apt-get")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        try:
            output_of("apt-get", "download", name, folder=folder)
        except BenchError as error:
            raise Unavailable(f"{error}Try apt-get update.") from None
        output_of("dpkg-deb", "-x", next(folder.glob("*.deb")), folder / "files")
        yield folder / "files"


def dictionary_text() -> bytes:
    with debian_package("dict-gcide") as files:
        text = gzip.decompress((files / "usr/share/dictd/gcide.dict.dz").read_bytes())
    return text.translate(None, bytes(range(128, 256)))


def html_text() -> bytes:
    """Python's manual, markup and all."""
    found = re.search(r"python3\.\d+-doc", output_of("apt-cache", "depends", "python3-doc"))
    with debian_package(found[0] if found else "python3-doc") as files:
        return b"".join(path.read_bytes() for path in files_in(files) if path.suffix == ".html")


def non_latin_text() -> bytes:
    """The lines of the Debian Handbook's translations that are mostly in other scripts."""
    lines = []
    with debian_package("debian-handbook") as files:
        for language in ("ar", "el", "fa", "ja", "ko", "ru", "zh"):
            for page in sorted(files.glob(f"usr/share/doc/*/html/{language}-*/*.html")):
                text = html.unescape(re.sub(r"<[^>]*>", "", page.read_text(encoding="utf-8")))
                lines += [line.strip().encode() + b"\n" for line in text.splitlines()
                          if len(line.encode()) > 1.5 * len(line)]
    return b"".join(lines)


def sequencer_reads(size: int) -> Iterator[bytes]:
    """FASTQ from both strands of a random genome: 150 bases a read, 30-fold coverage, and one
    base in 200 misread, of which a fifth are N."""
    length, coverage, error_rate = 150, 30, 1 / 200
    chance = random.Random(1)
    reads = -(-size // (2 * length + 20))
    forward = bytes(chance.choices(b"ACGT", k=length + reads * length // coverage))
    strands = forward, forward.translate(bytes.maketrans(b"ACGT", b"TGCA"))[::-1]
    qualities = [bytes(chance.choices(b"FFFFFFF:,@+", k=length)) for _ in range(1000)]
    for number in range(reads):
        start = chance.randrange(len(forward) - length + 1)
        bases = bytearray(strands[number % 2][start:start + length])
        place = chance.expovariate(error_rate)
        while place < length:
            bases[int(place)] = chance.choice(b"ACGTACGTACGTACGTNNN".replace(
                bases[int(place):int(place) + 1], b""))
            place += chance.expovariate(error_rate)
        yield b"@read%010d\n%s\n+\n%s\n" % (number, bases, chance.choice(qualities))


class Inputs:
    def __init__(self, folder: Path, millrace: Path, scale: float) -> None:
        self.folder = folder
        self.millrace = millrace
        self.scale = scale

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not path.exists():
            say(f"making {path}")
            with tempfile.TemporaryDirectory(dir=self.folder, prefix=".draft") as drafts:
                make(Path(drafts) / name)
                (Path(drafts) / name).rename(path)
        return path

    def scaled(self, amount: float) -> int:
        return max(1, round(amount * self.scale))

    def generated(self, kind: str, size: float) -> Path:
        scaled = str(self.scaled(size))
        return self.cached(f"{kind}-{scaled}.txt", lambda path: output_of(
            self.millrace, "gen", kind, "--size", scaled, "-o", path))

    def repeated(self, source: Callable[[], bytes], size: Callable[[int], float]) -> Path:
        """A folder of files that repeat a real text; `size` gets the size of one copy."""
        name = source.__name__.replace("_", "-")
        original = self.cached(f"{name}.txt", lambda path: path.write_bytes(
            source().translate(TO_SPACES).rstrip(b"\n") + b"\n"))
        total = self.scaled(size(original.stat().st_size))

        def make(folder: Path) -> None:
            text = original.read_bytes()
            copies, rest = divmod(total // FILES_OF_TEXT, len(text))
            folder.mkdir()
            for number in range(FILES_OF_TEXT):
                with open(folder / f"{number}.txt", "wb") as file:
                    file.writelines([text] * copies + [text[:text.rfind(b"\n", 0, rest) + 1]])

        return self.cached(f"{name}-{total}", make)

    def text(self, copies: float = 24) -> Path:
        return self.repeated(dictionary_text, lambda size: copies * size)

    def joined(self, folder: Path) -> Path:
        def make(path: Path) -> None:
            with open(path, "wb") as file:
                file.writelines(part.read_bytes() for part in files_in(folder))

        return self.cached(f"{folder.name}.txt", make)

    def compressed(self, source: Path, program: str) -> Path:
        """By gzip or bgzip, at their default level."""
        if not shutil.which(program):
            raise Unavailable(f"{program} is not installed")
        return self.cached(f"{program}-{source.name}.gz", lambda path: output_of(
            "sh", "-c", '"$0" -c < "$1" > "$2"', program, source, path))

    def one_key(self, values: int) -> Path:
        """Lines of one key, whose values count up from 1."""
        def make(path: Path) -> None:
            with open(path, "wb") as file:
                file.writelines(b"key\t%d\n" % value for value in range(1, values + 1))

        return self.cached(f"one-key-{values}.txt", make)

    def reads(self, size: float) -> Path:
        def make(path: Path) -> None:
            with open(path, "wb") as file:
                file.writelines(sequencer_reads(self.scaled(size)))

        return self.cached(f"reads-{self.scaled(size)}.fq", make)

    def one_word(self) -> Path:
        return self.cached("one-word.txt", lambda path: path.write_bytes(b"word\n"))
