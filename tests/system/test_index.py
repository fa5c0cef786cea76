import json
import os
from collections import Counter, defaultdict

import pytest

from results import read_rows
from text_models import LAYOUTS, many_files, prose, words_of, write


def indexed(texts, rule="letters", lower=False):
    """[(word, [(path, count), ...]), ...], with both lists in the order of their bytes."""
    index = defaultdict(list)
    for path in sorted(texts, key=os.fsencode):
        shown = os.fsencode(path).decode(errors="backslashreplace")
        for word, count in Counter(words_of(texts[path], rule, lower)).items():
            index[word].append((shown, count))
    return sorted(index.items())


def read_index(result):
    return [(word, json.loads(value, object_pairs_hook=list)) for word, value in read_rows(result)]


def write_all(texts):
    for path, text in texts.items():
        write(path, text)
    return texts


@pytest.mark.parametrize("ranks, options", LAYOUTS)
def test_any_layout_gives_the_same_index(millrace, ranks, options):
    texts = write_all({"in/b": prose(1, 400), "in/a/z": prose(2, 5), "in/a.txt": prose(3, 100),
                       "in/empty": b"", "in/c": b"only"})
    millrace("index", "in/c", "in/b", "in/empty", "in/a", "in/a.txt", "-o", "out", *options,
             ranks=ranks)
    assert read_index("out") == indexed(texts)


def test_space_words_in_lower_case_from_splits_of_one_byte(millrace):
    texts = write_all({"a": b"It's\nit's X\n", "b": b"x"})
    millrace("index", "a", "b", "--words", "space", "--lower", "--split-size", 1, "-o", "out.h5")
    assert read_index("out.h5") == indexed(texts, "space", lower=True)


def test_any_path_makes_valid_json(millrace):
    names = [b'qu"ote', b"back\\slash", b"new\nline\x01\x1f", "é語".encode(), b"\xe9\xff", b"a b"]
    texts = write_all({b"in/" + name: b"word\n" * (1 + len(name)) for name in names})
    millrace("index", "in", "-o", "out.h5")
    assert read_index("out.h5") == indexed(texts)


def test_more_words_than_memory_holds_at_once(millrace):
    words = b"".join(b"%d\n" % (number % 70_000) for number in range(150_000))
    texts = write_all({"a": words + b"w" * 3_900_000 + b"\n7\n", "b": b"7"})
    millrace("index", "a", "b", "--words", "space", "--memory", "32M", "--split-size", "8M",
             "-o", "out")
    assert read_index("out") == indexed(texts, "space")


def test_a_word_in_too_many_files_asks_for_memory(millrace):
    folder = "/".join(["d" * 250] * 12)
    write_all({f"{folder}/{number}": b"common" for number in range(1500)})
    done = millrace("index", folder, "--memory", "32M", "-o", "out", status=2)
    assert "'common'" in done.stderr and "raise --memory" in done.stderr


def test_many_files_agree_with_python(millrace):
    texts = many_files()
    millrace("index", "--files-from", "files.txt", "--lower", "-o", "out", ranks=2)
    assert read_index("out") == indexed(texts, lower=True)
