"""One table job reads what another has stored."""

from pathlib import Path

import pytest

from launch import ROOT
from test_parquet import needs_parquet

ORDERS = ROOT / "data" / "orders.csv"
STORED = pytest.mark.parametrize(
    "stored", ["t.h5", "folder", pytest.param("t.parquet", marks=needs_parquet)])


@STORED
def test_the_sample_orders(millrace, stored):
    millrace("aggregate", "--by", "city", "--agg", "count,total=sum(amount)", ORDERS, "-o", stored)
    assert millrace("sort", "--by", "total:desc", "--where", "count > 1", stored).stdout == \
        b"city,count,total\nOslo,4,144.75\nBergen,3,128.5\n"


@STORED
def test_a_table_without_rows_makes_no_column_text(millrace, stored):
    Path("none.csv").write_text("k,v\n")
    Path("some.csv").write_text("k,v\n10,1\n9,2\n")
    millrace("select", "none.csv", "-o", stored)
    assert millrace("sort", "--by", "k", stored, "some.csv").stdout == b"k,v\n9,2\n10,1\n"
    assert millrace("aggregate", "--agg", "count,sum(v)", stored).stdout == b"count,sum_v\n0,\n"
    assert millrace("join", "--on", "k", "--how", "anti", "some.csv", stored).stdout == \
        b"k,v\n10,1\n9,2\n"


@STORED
@pytest.mark.parametrize("kind, value", [("date", "2024-03-01"), ("bool", "true"),
                                         ("timestamp", "2024-03-01 12:00:00"),
                                         ("timestamptz", "2024-03-01 12:00:00+00")])
def test_the_advice_for_joining_text_with_a_stored_type_works(millrace, stored, kind, value):
    Path("t.csv").write_text(f"k,v\n{value},1\n")
    millrace("select", "t.csv", "--types", f"k={kind}", "-o", stored)
    join = ["join", "--on", "k", "t.csv", stored]
    assert f"add --types 'k={kind}'" in millrace(*join, status=2).stderr
    assert millrace(*join, "--types", f"k={kind}").stdout.decode() == f"k,v,v_right\n{value},1,1\n"


def test_a_stored_column_of_numbers_is_not_text(millrace):
    millrace("select", ORDERS, "-o", "t.h5")
    assert "--column cannot make column 'amount' text" in \
        millrace("wordcount", "--column", "amount", "t.h5", status=2).stderr
