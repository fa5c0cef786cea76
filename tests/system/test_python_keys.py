"""The encoding of Python's keys: equal keys have equal bytes, and bytes sort as the keys do."""


def test_random_keys(python):
    python.run(r"""
        import collections, dataclasses, datetime as dt, itertools, math, random
        from decimal import Decimal
        from fractions import Fraction
        import numpy as np
        from millrace._keys import INVERTED, encode, encode_each

        pick = random.Random(5).choice
        Pair = collections.namedtuple("Pair", "a b")
        Frozen = dataclasses.make_dataclass("Frozen", ["a"], frozen=True, order=True)

        def number():
            whole = pick([0, 1, 3, 2**53, 2**64, 10**400]) * pick([1, -1]) + pick([-1, 0, 1])
            small = whole if abs(whole) < 9 else 2
            return pick([whole, Fraction(whole, pick([1, 2, 3])), Decimal(whole), small / 2, -0.0,
                         float(whole % 2**65), small > 0, math.inf, -math.inf, 1 / 3])

        def text():
            return "".join(pick("\0\1a\xe9\ud800\uffff\U0001f600") for _ in range(pick(range(3))))

        def instant():
            zone = dt.timezone(dt.timedelta(hours=pick([-1, 0, 1])))
            return dt.datetime(pick([1900, 2024]), 1, 1, pick([0, 1, 2]), tzinfo=zone)

        def nested():
            return pick([(), (text(),), (text(), number()), Pair(text(), number())])

        kinds = [number, text, instant, nested, lambda: text().encode("utf-8", "surrogatepass"),
                 lambda: Frozen(number()), lambda: dt.timedelta(seconds=pick([-1, 0, 0.5, 86400]))]
        for kind in kinds:
            keys = [kind() for _ in range(120)]
            assert encode_each(keys) == list(map(encode, keys))
            for (a, x), (b, y) in itertools.combinations(zip(keys, encode_each(keys)), 2):
                assert (a == b, a < b) == (x == y, x < y), (a, b)
                assert (a > b) == (x.translate(INVERTED) < y.translate(INVERTED)), (a, b)
        plain = ["", "a", "\xe9\ud800"]
        assert encode_each(plain) == list(map(encode, plain))
        for same in [(2, np.uint8(2), np.float32(2), 2 + 0j), ("a", np.str_("a")), (1, np.True_),
                     (dt.date(2024, 2, 29), np.datetime64("2024-02-29")),
                     (dt.datetime(2024, 1, 1, 6), np.datetime64("2024-01-01T06:00:00", "ns")),
                     ({"a": 1, "b": 2}, {"b": 2.0, "a": 1}), (math.nan, -math.nan)]:
            assert len(set(map(encode, same))) == 1, same
        unequal = [1, "1", b"1", (1,), [1], frozenset([1]), ((1,),), (1, None), None, Frozen(1)]
        assert len(set(map(encode, unequal))) == len(unequal)
    """)
