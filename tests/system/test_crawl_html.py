"""Pages are parsed and decoded as a browser does it."""

import json
import random

import pytest

from crawl_support import crawl_fixture, host_fixture, linking, reply  # noqa: F401
from launch import SANITIZED


def crawl_pages(host, crawl, pages):
    """The row of each page, by its key in `pages`."""
    paths = {name: f"/{number}" for number, name in enumerate(pages)}
    site = host({"/": linking(*paths.values()), **{paths[name]: pages[name] for name in pages}})
    rows = crawl(site, "--max-depth", 1)
    return {name: rows[path] for name, path in paths.items()}


def test_links_are_those_that_a_browser_finds(host, crawl):
    cases = {
        "<a href=/a></a><!--><a href=/b>": ["/a", "/b"],
        "<!---><a href=/a></a><!-- --!><a href=/b>": ["/a", "/b"],
        "<![CDATA[><a href=/a>]]>": ["/a"],
        "<script><!--<script></script><a href=/no>--></script><a/href=/a>": ["/a"],
        **{f"<{tag}><a href=/no></a></{tag}><a href=/a>": ["/a"]
           for tag in "textarea title xmp iframe noembed noframes template style".split()},
        "<plaintext></plaintext><a href=/no>": [],
        "<noscript><a href=/a></a></noscript>": ["/a"],
        "<svg><a xlink:href=/a></a><base href=/no/ /></svg><a href=b>": ["/a", "/b"],
        "<a href='/a?b&copy=1&lpar;' href=/no>": ["/a?b&copy=1("],
        '<a href="http:a"></a><a href="http:/b">': ["/a", "/b"],
        "<frameset><frame src=a><frame src=''><frame src=b></frameset>": ["/a", "/b"],
        "<iframe src=/a></iframe>": ["/a"],
        **{f'<meta http-equiv=Refresh content="{value}">': ["/a"]
           for value in ("0;url=/a", " 5 , URL = 'a' b", "1.5 a", "0; url='a")},
        **{f'<meta http-equiv=refresh content="{value}">': [] for value in ("30", "url=/no", "")},
        '<meta name=refresh content="0;url=/no">': [],
    }
    pages = {markup: reply(markup) for markup in cases}
    pages["header"] = reply(Refresh="0; url=/a")
    pages["xhtml"] = reply('<title/><script src="s"/><a href="/a"/>',
                           Content_Type="application/xhtml+xml")
    assert {name: row["links"] for name, row in crawl_pages(host, crawl, pages).items()} \
        == {**cases, "header": ["/a"], "xhtml": ["/a"]}


def test_the_labels_of_encodings_are_those_of_the_web(host, crawl):
    cases = [("x-sjis shift-jis MS_Kanji windows-31j", "cp932", "水車①"),
             ("x-gbk gb_2312-80 chinese", "gb18030", "水车镕"),
             ("x-euc-jp", "euc_jp", "水車"), ("csiso2022jp", "iso2022_jp", "水車"),
             ("x-x-big5 cn-big5", "big5", "水車"), ("korean windows-949", "cp949", "똠방"),
             ("iso_8859-1:1987 ansi_x3.4-1968 l1 x-cp1252", "cp1252", "“é”"),
             ("latin5", "cp1254", "“ğ”"), ("tis-620 dos-874", "cp874", "“น้ำ”"),
             ("x-cp1251", "cp1251", "мир"), ("koi", "koi8_r", "мир"),
             ("x-mac-ukrainian", "mac_cyrillic", "мир"), ("x-mac-roman", "mac_roman", "é"),
             ("logical iso-8859-8-i", "iso8859_8", "שלום"), ("unicode-1-1-utf-8", "utf8", "é")]
    pages, wanted = {}, {}
    for labels, codec, text in cases:
        for label in labels.split():
            pages[label, 0] = reply(text.encode(codec), Content_Type=f"text/html; charset={label}")
            pages[label, 1] = reply(f"<meta charset='{label}'>{text}".encode(codec))
            pages[label, 2] = reply(f'<?xml version="1.0" encoding="{label}"?>{text}'.encode(codec))
            wanted.update({(label, way): text for way in range(3)})
    pages["wide"] = reply("水".encode("utf-16le"), Content_Type="text/html; charset=unicode")
    pages["narrow"] = reply("<meta name=a content='charset=koi8-r'><meta charset=unicode>水")
    assert {name: row["text"] for name, row in crawl_pages(host, crawl, pages).items()} \
        == {**wanted, "wide": "水", "narrow": "水"}


def test_a_query_is_in_the_encoding_of_its_page(host, crawl):
    cases = {"cp1252": ("é?é&#27700;#é", "/%C3%A9?%E9%26%2327700%3B"),
             "sjis": ("a?水", "/a?%90%85"), "iso-2022-jp": ("a?Ａ", "/a?%1B$B%23A%1B(B"),
             "utf-16le": ("a?é", "/a?%C3%A9")}
    rows = crawl_pages(host, crawl, {
        name: reply(f"<a href='{link}'>".encode(name), Content_Type=f"text/html; charset={name}")
        for name, (link, _) in cases.items()})
    assert {name: row["links"] for name, row in rows.items()} \
        == {name: [url] for name, (_, url) in cases.items()}


def test_a_long_page_reads_as_the_sum_of_its_parts(host, crawl):
    parts = [("<p>a<b>b</b><i>c</i> d</p>", "abc d"), ("<pre>e  <b>f</b>  g</pre>", "e  f  g"),
             ("<table><tr><td>h<td><u>i</u>j</table>", "h ij"),
             ("<p>k<script>'<a href=/no><p><p>'</script><!-- <a href=/no> <p> -->l</p>", "kl"),
             ("<p title='<a><a>'>m<template><p><a href=/no>x</a></template>n</p>", "mn"),
             ("<textarea><i><i></textarea>", "<i><i>")]
    chosen = random.Random(1).choices(parts, k=30_000)
    page = "".join(f"{markup}<a href=/to/{at}></a>" for at, (markup, _) in enumerate(chosen))
    assert crawl_pages(host, crawl, {"long": reply(page)})["long"] == {
        "status": 200, "links": [f"/to/{at}" for at in range(len(chosen))],
        "text": "\n".join(text for _, text in chosen)}


@pytest.mark.parametrize("markup", [
    pytest.param("<div>" * 100_000, id="deep"),
    pytest.param("<table><div>" + "<br>" * 200_000, id="misplaced in a table"),
    pytest.param("<p>" + "".join(f"<b x={n}>" for n in range(1000)) + "<p> " * 5000, id="cloned"),
    pytest.param("<script>" + "<" * 500_000 + "</script>" + "<br>" * 200_000, id="long script"),
    pytest.param("<table><svg><title><![CDATA[ ]]></b> <caption>", id="fails an assertion"),
])
def test_hard_markup_is_read_to_its_end(host, crawl, markup):
    row = crawl_pages(host, crawl, {"hard": reply(markup + "<a href=/end>end</a>")})["hard"]
    assert row == {"status": 200, "links": ["/end"], "text": "end"}


@pytest.mark.skipif(SANITIZED, reason="sanitizers need memory of their own")
def test_the_largest_page_takes_a_few_times_its_size(host, millrace):
    def crawl_one(count):
        site = host({"/": reply("<p>x" * count)})
        done = millrace("crawl", site.url, "--delay", 0, "--quiet", prefix=["time", "-f%M"])
        assert json.loads(done.stdout.split(b"\t")[1]) \
            == {"status": 200, "links": [], "text": "\n".join("x" * count)}
        return int(done.stderr)
    assert crawl_one(2 ** 21) - crawl_one(1) < 6 * 8 * 1024
