"""What Hadoop Streaming does with a mapper's lines, in plain Python."""

import functools
import re
from decimal import Decimal


def split(line, separator=b"\t", fields=1):
    parts = line.split(separator)
    return separator.join(parts[:fields]), separator.join(parts[fields:])


def java_hash(data, seed):
    for byte in data:
        seed = (31 * seed + (byte - 256 if byte > 127 else byte)) % 2**32
    return seed


def key_part(key, separator, spec):
    """`spec` is (field, character, end field, end character, letters). None if it is missing."""
    field, character, end_field, end_character, _ = spec
    parts = key.split(separator)

    def offset(number):
        return sum(len(part) + 1 for part in parts[:number - 1])

    start = offset(field) + character - 1
    if field > len(parts) or start >= len(key):
        return None
    if not 0 < end_field <= len(parts):
        return key[start:]
    return key[start:offset(end_field) + (end_character or len(parts[end_field - 1]))]


def spelled(specs):
    return " ".join(f"-k{field}.{character}{letters}" + (f",{last}.{end}" if last else "")
                    for field, character, last, end, letters in specs)


def partition(key, count, separator=b"\t", specs=()):
    code = 0 if specs else java_hash(key, 1)
    for spec in specs:
        code = java_hash(key_part(key, separator, spec) or b"", code)
    return code % 2**31 % count


def in_order(pairs, separator=b"\t", specs=()):
    def rank(key, spec):
        part = key_part(key, separator, spec)
        if part is None:
            return (False,)
        number = re.match(rb"-?\d*\.?\d+", part)
        return True, (Decimal(number[0].decode() if number else 0) if "n" in spec[4] else part)

    def compare(one, other):
        for spec in specs:
            a, b = rank(one[0], spec), rank(other[0], spec)
            if a != b:
                return -1 if (a < b) != ("r" in spec[4]) else 1
        return 0

    return sorted(pairs, key=functools.cmp_to_key(compare) if specs else lambda pair: pair[0])
