"""millrace join, against DuckDB."""

import json
import random
from pathlib import Path

import pytest

from launch import SLOW_TESTS
from random_tables import Table, expected, random_layout, read_jsonl
from test_parquet import needs_parquet

KINDS = ["inner", "left", "outer", "semi", "anti"]
KEYS = [[("i1", "i1")], [("t1", "t1")], [("d1", "d1")], [("i1", "i2"), ("t1", "t1")],
        [("i1", "d1")], [("d1", "i2"), ("t1", "t2")]]


def join_sql(left, right, keys, how):
    """In the order of the key, then the left row, then the right row."""
    on = " AND ".join(f"l.{a} = r.{b}" for a, b in keys)
    key = [f"coalesce(l.{a}, r.{b})" if how == "outer" else f"l.{a}" for a, b in keys]
    columns = [f"{value} AS {a}" for value, (a, _) in zip(key, keys)]
    columns += [f"l.{name}" for name in left.names if name not in dict(keys)]
    order = [value + "::DOUBLE" * (a[0] != b[0]) for value, (a, b) in zip(key, keys)] + ["l.id"]
    if how not in ("semi", "anti"):
        columns += [f"r.{name} AS {name}{'_right' * (name in left.names)}"
                    for name in right.names if name not in dict(keys).values()]
        order.append("r.id")
    return (f"SELECT {', '.join(columns)} FROM {left.sql} l {how.replace('outer', 'full')} JOIN "
            f"{right.sql} r ON {on} ORDER BY {', '.join(order)}")


def by_input_order(rows):
    return sorted(rows, key=lambda row: (dict(row)["id"], dict(row).get("id_right") or 0))


@pytest.mark.parametrize("seed", range(300 if SLOW_TESTS else 30))
def test_random_joins(millrace, seed):
    rng = random.Random(seed)
    how, keys = KINDS[seed % 5], KEYS[seed % 6]
    sizes, spread = rng.choice([((1, 3), 2), ((60, 40), 5), ((1500, 1200), 900), ((2500, 4), 3),
                                ((4, 2500), 3)])
    left = Table(rng, rng.choice(["l.csv", "l.jsonl"]), ["t1", "i1", "d1"], sizes[0], spread)
    right = Table(rng, rng.choice(["r.csv", "r.jsonl"]), ["d1", "t2", "i2", "i1", "t1"], sizes[1],
                  spread)
    rows = expected(join_sql(left, right, keys, how))
    command = ["join", "--on", ",".join(a if a == b else f"{a}={b}" for a, b in keys), "--how", how,
               left.path, right.path, *random_layout(rng)]
    ranks = rng.choice([2, 3]) if seed % 7 == 0 else None
    millrace(*command, "--no-broadcast", "-o", "merged.jsonl", ranks=ranks)
    assert read_jsonl("merged.jsonl") == rows
    if how != "outer":
        millrace(*command, "-o", "broadcast.jsonl", ranks=ranks)
        assert read_jsonl("broadcast.jsonl") == by_input_order(rows)


def join(millrace, left, right, *options):
    Path("l.csv").write_text(left)
    Path("r.csv").write_text(right)
    millrace("join", "l.csv", "r.csv", "-o", "out.csv", *options)
    return Path("out.csv").read_text()


def test_a_small_left_side_is_broadcast(millrace):
    keys = [key * 7919 % 200_000 for key in range(200_000)]
    text = join(millrace, "k,a\n5,x\n3,y\n5,z\n", "k,b\n" + "".join(f"{k},v{k}\n" for k in keys),
                "--on", "k", "--stats", "stats.json")
    rows = {3: "3,y,v3\n", 5: "5,x,v5\n5,z,v5\n"}
    assert text == "k,a,b\n" + "".join(rows.get(key, "") for key in keys)
    assert json.loads(Path("stats.json").read_text())["shuffled_bytes"] < 1000


@pytest.mark.parametrize("lefts, rights", [(3, 40_000), (40_000, 3)])
def test_a_hot_key_goes_through_scratch(millrace, lefts, rights):
    def side(name, count):
        return f"k,{name}\n" + "".join(f"1,{name * 20}{row}\n" for row in range(count))
    text = join(millrace, side("a", lefts), side("b", rights), "--on", "k", "--how", "outer",
                "--memory", "32M")
    same = text == "k,a,b\n" + "".join(f"1,{'a' * 20}{a},{'b' * 20}{b}\n"
                                       for a in range(lefts) for b in range(rights))
    assert same


def test_names_never_collide(millrace):
    assert join(millrace, "k,v,v_right\n1,2,3\n", "v,j,v_right,k\n4,1,5,6\n", "--on", "k=j") == \
        "k,v,v_right,v_right_right,v_right_right_right,k_right\n1,2,3,4,5,6\n"


def test_awkward_names(millrace):
    assert join(millrace, '"a,b",x y\n1,2\n', "c=d,x y,z\n1,2,3\n",
                "--on", '"a,b" = "c=d", x y') == '"a,b",x y,z\n1,2,3\n'


@pytest.mark.parametrize("options", [[], ["--no-broadcast"]])
@pytest.mark.parametrize("key", ["1", "x"])
@pytest.mark.parametrize("empty", ["k,b\n", "k,b\n,2\n"])
def test_a_side_without_keys_has_no_type_to_clash(millrace, empty, key, options):
    assert join(millrace, f"k,a\n{key},2\n", empty, "--on", "k", "--how", "left", *options) == \
        f"k,a,b\n{key},2,\n"


def test_text_against_numbers_names_the_value_and_the_cure(millrace):
    Path("l.csv").write_text("k,a\n1,x\n2,y\n")
    Path("r.csv").write_text("k,b\n1,p\n007,q\n")
    said = millrace("join", "--on", "k", "l.csv", "r.csv", status=2).stderr
    assert "r.csv" in said and "007" in said and "--types 'k=text'" in said
    millrace("join", "--on", "k", "l.csv", "r.csv", "--types", "k=text", "-o", "out.csv")
    assert Path("out.csv").read_text() == 'k,a,b\n"1",x,p\n'


def test_a_key_that_turns_out_to_be_text_far_into_the_file(millrace):
    left = "k,a\n" + "".join(f"{row},0\n" for row in range(150_000)) + "x7,1\n" + "5,0\n" * 150_000
    assert join(millrace, left, "k,b\nx7,2\n9,3\n", "--on", "k") == 'k,a,b\n"9",0,3\nx7,1,2\n'


@pytest.mark.parametrize("options, message", [
    (["l.csv", "r.csv"], "needs --on"),
    (["--on", "k", "l.csv"], "2 "),
    (["--on", "k", "--how", "right", "l.csv", "r.csv"], "swap the tables"),
    (["--on", "k,", "l.csv", "r.csv"], "name is missing"),
    (["--on", '"k', "l.csv", "r.csv"], "not closed"),
    (["--on", "a", "l.csv", "r.csv"], "k, b"),
])
def test_bad_usage(millrace, options, message):
    Path("l.csv").write_text("k,a\n1,x\n")
    Path("r.csv").write_text("k,b\n1,p\n")
    assert message in millrace("join", *options, status=2).stderr


def test_a_small_file_of_many_rows_is_not_broadcast(millrace):
    Path("r.csv").write_text("k,b\n" + "0,1\n" * 1_000_000 + "1,1\n")
    millrace("select", "r.csv", "-o", "r.h5", "--compress")
    Path("l.csv").write_text("k,a\n1,x\n")
    assert Path("r.h5").stat().st_size < 150_000
    assert millrace("join", "--on", "k", "--how", "left", "l.csv", "r.h5", "--memory", "32M"
                    ).stdout == b"k,a,b\n1,x,1\n"


@pytest.mark.parametrize("right, last, options, ranks", [
    ("r.csv", "1", [], 3), ("r.csv", "late text", ["--isolate"], None),
    ("r.csv", "1", ["--skip-bad-records", 1], None),
    pytest.param("r.parquet", "y", ["--checkpoint", "c"], None, marks=needs_parquet)])
def test_a_small_table_that_does_not_fit_is_shuffled(millrace, right, last, options, ranks):
    rows = "0,1\n" * 240_000 if right == "r.csv" else f"0,{'x' * 2000}\n" * 3000
    Path("r.csv").write_text(f"k,b\n{rows}1,{last}\n")
    if right != "r.csv":
        millrace("select", "r.csv", "-o", right)
    assert Path(right).stat().st_size < 1 << 20
    Path("l.csv").write_text("k,a\n2,y\n1,x\n")
    done = millrace("join", "--on", "k", "--how", "left", "l.csv", right, "--memory", "32M",
                    *options, ranks=ranks)
    assert done.stdout.decode() == f"k,a,b\n1,x,{last}\n2,y,\n"


def test_the_order_does_not_depend_on_ample_memory(millrace):
    Path("l.csv").write_text("k,a\n2,y\n1,x\n")
    Path("r.csv").write_text("k,b\n" + "".join(f"{n},{'x' * 60}\n" for n in range(12_000)))
    for memory in ["32M", "8G"]:
        done = millrace("join", "--on", "k", "--how", "semi", "l.csv", "r.csv", "--memory", memory)
        assert done.stdout == b"k,a\n2,y\n1,x\n"


def test_wide_rows(millrace):
    header = ",".join(f"c{column}" for column in range(300))
    rows = [",".join(f"{row}x{column}" for column in range(300)) for row in range(200)]
    left = f"k,{header}\n" + "".join(f"{key},{row}\n" for key, row in enumerate(rows))
    same = join(millrace, left, "k,b\n" + "".join(f"{key},1\n" for key in range(200)), "--on", "k",
                "--how", "semi", "--no-broadcast") == left
    assert same


def test_a_date_meets_a_timestamp(millrace):
    assert join(millrace, "day\n2024-01-01\n2024-01-02\n", "at,b\n2024-01-02 00:00:00,true\n",
                "--on", "day=at", "--types", "day=date,at=timestamp") == "day,b\n2024-01-02,true\n"
