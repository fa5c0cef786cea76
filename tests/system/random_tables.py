"""Seeded random tables, in files for Millrace and as SQL for DuckDB."""

import json
from pathlib import Path

import duck

TEXTS = ["a", "b", "ab", "a,b", 'say "hi"', "two\nlines", "é", "z" * 40, "=1+1", "x y", "A"]
SQL_TYPES = {"i": "BIGINT", "d": "DOUBLE", "t": "VARCHAR"}


def random_value(rng, kind, spread):
    if kind == "i":
        return rng.choice([-2**63, 2**63 - 1, 2**40]) if rng.random() < 0.02 \
            else rng.randrange(spread) - spread // 3
    if kind == "d":
        return (rng.randrange(spread) - spread // 3) / 2 if rng.random() < 0.97 else 1e300
    return rng.choice(TEXTS) + "k" * (spread > 10) + str(rng.randrange(spread // 10 + 1))


def csv_field(value):
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"' if set(value) & set(',"\n') else value
    return "" if value is None else repr(value)


class Table:
    """A column's first letter is its type: int64, double or text. `id` numbers the rows."""

    def __init__(self, rng, path, names, count, spread):
        self.path = path
        self.names = [*names, "id"]
        nulls = rng.choice([0, 0.05, 0.4])
        self.rows = [{**{name: None if row and rng.random() < nulls
                         else random_value(rng, name[0], spread) for name in names}, "id": row}
                     for row in range(count)]
        as_json = "".join(json.dumps(row) + "\n" for row in self.rows)
        as_csv = "".join(",".join(map(csv_field, values)) + "\n"
                         for values in [self.names, *(row.values() for row in self.rows)])
        Path(path).write_text(as_csv if path.endswith(".csv") else as_json)
        Path(path + ".truth").write_text(as_json)
        types = {name: SQL_TYPES[name[0]] for name in self.names}
        self.sql = f"read_json('{path}.truth', format='newline_delimited', columns={types})"


def read_jsonl(path):
    """Each row as a list of pairs, so that the order of columns counts."""
    return [list(json.loads(line).items()) for line in Path(path).read_text().split("\n")[:-1]]


def expected(sql):
    return [list(row.items()) for row in duck.query(sql)]


def random_layout(rng):
    return ["--split-size", rng.choice([300, 5000, 1 << 20]), "--reducers", rng.choice([1, 3, 7])]
