"""From a web site to a served index."""

import json
import subprocess

import numpy
import pytest

from crawl_support import host_fixture, linking, redirect, reply  # noqa: F401
from kv_support import HOST, serve_fixture, tool  # noqa: F401
from results import read_rows


def pagerank(links, damping=0.85):
    """Solved exactly. Every page here has a link."""
    pages = list(links)
    moves = numpy.array([[(to in links[page]) / len(links[page]) for page in pages]
                         for to in pages])
    ranks = numpy.linalg.solve(numpy.eye(len(pages)) - damping * moves,
                               numpy.full(len(pages), (1 - damping) / len(pages)))
    return dict(zip(pages, ranks))


def test_a_site_is_crawled_indexed_ranked_and_served(host, millrace, serve):
    other = host()
    site = host({
        "/": linking("wheel", "old-weir", "gone", other.url, text="The mill by the river"),
        "/wheel": linking("/", "weir", text="The wheel turns.<br>Water turns the wheel."),
        "/old-weir": redirect("/weir", 301),
        "/weir": reply('<p>Water, and a caf\u00e9 <a href="/wheel"></a>'.encode("latin-1"),
                       Content_Type="text/html; charset=iso-8859-1"),
        "/gone": reply("Water", 404),
    })
    home, wheel, weir = site.url, site.url + "wheel", site.url + "weir"
    millrace("crawl", site.url, "--delay", 0, "-o", "site", ranks=2)
    assert other.connections == 0

    assert b"turns\t2\n" in millrace("wordcount", "--words", "letters", "site").stdout
    assert millrace("grep", "Water", "site").stdout.decode() \
        == f"{weir}:1\tWater, and a caf\u00e9\n{wheel}:2\tWater turns the wheel.\n"

    millrace("pagerank", "site", "-o", "ranks.h5")
    assert {url.decode(): rank for url, rank in read_rows("ranks.h5")} == pytest.approx(
        pagerank({home: [wheel, weir], wheel: [home, weir], weir: [wheel]}), abs=1e-4)

    millrace("index", "--lower", "site", "-o", "index.h5", ranks=2)
    server = serve("--load", "index.h5")

    def get(word):
        printed = subprocess.run([tool("redis-cli"), "-h", HOST, "-p", str(server.port), "get",
                                  word], check=True, capture_output=True).stdout
        return json.loads(printed) if printed.strip() else None
    assert get("water") == {weir: 1, wheel: 1}
    assert get("the") == {home: 2, wheel: 2}
    assert get("caf\u00e9") == {weir: 1}
    assert get("href") is None
