"""Keys as bytes: equal keys get equal bytes, and bytes sort as the keys do.

No encoding is the start of another, so keys can be joined into tuples, and inverted to descend.
"""

import math
import numbers
import os
import struct
import sys
from collections.abc import Callable, Collection, Mapping, Set
from typing import Any

# Kinds that Python cannot compare come in this order. END is below them all.
(END, NUMBER, COMPLEX, TEXT, BYTES, DATE, TIME, INSTANT, DURATION, TUPLE, LIST, SET, MAPPING,
 OBJECT, NONE) = (bytes([tag]) for tag in range(15))
BELOW, EXACT, ABOVE = b"\0", b"\1", b"\2"
INVERTED = bytes(range(255, -1, -1))

_pack_double = struct.Struct(">d").pack


def encode(key: Any) -> bytes:
    return ENCODERS.get(type(key), _other)(key)


def encode_each(keys: Collection[Any]) -> list[bytes]:
    if set(map(type, keys)) == {str} and "\0" not in "".join(keys):
        return [f"\3{key}\0\0".encode("utf-8", "surrogatepass") for key in keys]  # as _text
    return list(map(encode, keys))


def _terminated(data: bytes) -> bytes:
    return data.replace(b"\0", b"\0\1") + b"\0\0"


def _text(key: str) -> bytes:
    return TEXT + str.encode(key, "utf-8", "surrogatepass").replace(b"\0", b"\0\1") + b"\0\0"


def _double(number: float) -> bytes:
    if number < 0:
        return _pack_double(number).translate(INVERTED)
    return _pack_double(-(number + 0.0)) if number == number else b"\xff" * 8


def _float(key: float) -> bytes:
    return NUMBER + _double(key) + EXACT


def _int(key: int) -> bytes:
    return NUMBER + _double(key) + EXACT if abs(key) <= 2**53 else _ratio(key, 1)


def _ratio(above: int, below: int) -> bytes:
    """The nearest double and, if that is not the number, its side and then the exact value."""
    try:
        nearest = above / below
    except OverflowError:
        nearest = sys.float_info.max if above > 0 else -sys.float_info.max
    top, bottom = nearest.as_integer_ratio()
    rest, below = above * bottom - top * below, below * bottom
    if rest == 0:
        return _float(nearest)
    exact = _continued_fraction(abs(rest), below)
    return NUMBER + _double(nearest) + (ABOVE + exact if rest > 0 else
                                        BELOW + exact.translate(INVERTED))


def _continued_fraction(above: int, below: int) -> bytes:
    """Every second term counts against the value, and the end is an infinite term."""
    terms = []
    while below != 0:
        term, above, below = above // below, below, above % below
        size = (term.bit_length() + 7) // 8
        terms.append(size.to_bytes(4) + term.to_bytes(size))
    terms.append(b"\xff")
    return b"".join(term.translate(INVERTED) if i % 2 else term for i, term in enumerate(terms))


def _tuple(key: Any) -> bytes:
    return TUPLE + b"".join(map(encode, key)) + END


def _instance(kind: type, *members: Any) -> bytes:
    return OBJECT + _tuple((kind.__module__, kind.__qualname__, *members))


def _numpy(key: Any) -> bytes:
    if key.dtype.kind not in "Mm" or key.ndim > 0:
        return encode(key.tolist())
    if key != key:
        return NONE
    if key.dtype.kind == "M" and key.dtype.name[-3:] in ("[Y]", "[M]", "[W]", "[D]"):
        return DATE + _int(int(key.astype("M8[D]").view("i8")))
    seconds = key.astype(key.dtype.kind + "8[s]")
    nanoseconds = int(seconds.view("i8")) * 10**9 + int((key - seconds).astype("m8[ns]").view("i8"))
    return (INSTANT + _int(0) if key.dtype.kind == "M" else DURATION) + _int(nanoseconds)


def _nanoseconds(span: Any) -> bytes:
    microseconds = (span.days * 86400 + span.seconds) * 10**6 + span.microseconds
    return _int(microseconds * 1000 + getattr(span, "nanoseconds", 0))  # pandas has those


def _time(key: Any) -> bytes | None:
    import datetime

    if isinstance(key, datetime.datetime):
        if key != key:
            return NONE
        zone = datetime.UTC if key.utcoffset() is not None else None
        return INSTANT + _int(zone is not None) + _nanoseconds(
            key - datetime.datetime(1970, 1, 1, tzinfo=zone))
    if isinstance(key, datetime.date):
        return DATE + _int((key - datetime.date(1970, 1, 1)).days)
    if isinstance(key, datetime.timedelta):
        return DURATION + _nanoseconds(key)
    if isinstance(key, datetime.time):
        return TIME + encode(datetime.datetime.combine(datetime.date(1970, 1, 1), key))
    return None


def _number(key: Any) -> bytes:
    if isinstance(key, numbers.Integral):
        return _int(int(key))
    if key.imag != 0:
        return COMPLEX + encode(key.real) + encode(key.imag)
    real = key.real
    return _float(float(real)) if real != real or abs(real) == math.inf else _ratio(
        *real.as_integer_ratio())


def _other(key: Any) -> bytes:
    numpy = sys.modules.get("numpy")
    is_numpy = numpy is not None and isinstance(key, numpy.ndarray | numpy.generic)
    if isinstance(key, numbers.Number) and not (is_numpy and type(key).__name__ == "timedelta64"):
        return _number(key)
    if is_numpy:
        return _numpy(key)
    for kind, encoder in ENCODERS.items():
        if isinstance(key, kind):
            return encoder(key)
    if isinstance(key, Set):
        return SET + b"".join(sorted(map(encode, key))) + END
    if isinstance(key, Mapping):
        return MAPPING + b"".join(sorted(map(_tuple, key.items()))) + END
    return _time(key) or _object(key)


def _object(key: Any) -> bytes:
    import dataclasses
    import enum
    import ipaddress
    import uuid

    kind = type(key)
    if isinstance(key, enum.Enum):
        return _instance(kind, key.value if isinstance(key, enum.Flag) else key.name)
    if isinstance(key, uuid.UUID | ipaddress.IPv4Address | ipaddress.IPv6Address):
        return _instance(kind, int(key))
    if isinstance(key, os.PathLike):
        return _instance(os.PathLike, os.fspath(key))
    if dataclasses.is_dataclass(key) and kind.__dataclass_params__.eq:
        return _instance(kind, *(getattr(key, field.name) for field in dataclasses.fields(key)
                                 if field.compare))
    raise TypeError(f"a {kind.__name__} cannot be a key, since other ranks cannot tell what equals "
                    "it: use numbers, text, times, or tuples or dataclasses of those")


ENCODERS: dict[type, Callable[[Any], bytes]] = {
    str: _text,
    int: _int,
    bool: _int,
    float: _float,
    tuple: _tuple,
    list: lambda key: LIST + _tuple(key),
    bytes: lambda key: BYTES + _terminated(key),
    bytearray: lambda key: BYTES + _terminated(bytes(key)),
    type(None): lambda _: NONE,
}
