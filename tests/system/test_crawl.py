"""Which pages a crawl fetches, in each mode, and what their rows hold."""

import collections
import json
import random
import time
from pathlib import Path

import pytest

from crawl_support import (MODES, crawl_fixture, host_fixture, linking, once,  # noqa: F401
                           redirect, reply)
from launch import SANITIZED
from results import read_attributes, read_rows


def random_web(size, seed):
    """A map of path to links, and the paths that redirect to their one link."""
    chance = random.Random(seed)
    paths = ["/"] + [f"/{number}" for number in range(1, size)]
    moved = set(chance.sample(paths[1:], size // 8))
    return {path: chance.sample(paths, 1 if path in moved else 3) for path in paths}, moved


def serve_web(host, web, moved):
    return host({path: redirect(links[0]) if path in moved else linking(*links, text=path)
                 for path, links in web.items()})


def depths(web, moved):
    found, changed = {"/": 0}, True
    while changed:
        changed = False
        for path, depth in list(found.items()):
            for link in web[path]:
                if depth + (path not in moved) < found.get(link, len(web)):
                    found[link], changed = depth + (path not in moved), True
    return found


@pytest.mark.parametrize("limit", [None, 4])
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_fetches_each_page_within_reach_once(host, crawl, mode, limit):
    web, moved = random_web(200, seed=1)
    site = serve_web(host, web, moved)
    rows = crawl(site, *(["--max-depth", limit] if limit else []), mode=mode)
    wanted = [path for path, depth in depths(web, moved).items() if not limit or depth <= limit]
    assert 50 < len(wanted) < 200
    assert rows == {path: {"status": 302 if path in moved else 200, "links": web[path],
                           "text": "" if path in moved else path} for path in wanted}
    assert sorted(site.paths) == sorted(wanted)
    assert [each.path for each in site.requests].count("/robots.txt") == 1


def test_a_short_way_that_is_found_late_still_counts(host, crawl):
    site = host({"/": linking("/slow", "/a"), "/a": linking("/b"), "/b": linking("/c"),
                 "/c": linking("/d"), "/d": linking("/too-deep")})
    site.pages["/slow"] = once(lambda: "/c" in site.paths, linking("/c"))
    assert set(crawl(site, "--max-depth", 3)) == {"/", "/slow", "/a", "/b", "/c", "/d"}


def test_serial_goes_depth_first(host, crawl):
    web, moved = random_web(60, seed=2)
    site = serve_web(host, web, moved)
    order = []

    def visit(path):
        if path not in order:
            order.append(path)
            for link in web[path]:
                visit(link)
    visit("/")
    crawl(site, mode="serial")
    assert site.paths == order


@pytest.mark.parametrize("mode", MODES)
def test_a_page_limit_takes_the_same_pages_in_every_mode(host, crawl, mode):
    web, moved = random_web(200, seed=3)
    site = serve_web(host, web, moved)
    site.pages["/robots.txt"] = reply("User-agent: *\nDisallow: /*7$")
    order, waiting = ["/"], collections.deque(["/"])
    while waiting:
        fresh = [link for link in web[waiting.popleft()] if link not in order and link[-1] != "7"]
        order += fresh
        waiting += fresh
    rows = crawl(site, "--max-pages", 40, mode=mode)
    assert sorted(rows) == sorted(site.paths) == sorted(order[:40])
    assert "--max-pages left" in rows.stderr


@pytest.mark.parametrize("mode, options", [("threads", []), ("ranks", ["--transfers", 2])])
def test_requests_overlap_up_to_the_cap_on_connections(host, crawl, mode, options):
    leaves = [f"/{number}" for number in range(40)]
    site = host({"/": linking(*leaves), "/robots.txt": reply()})
    site.fallback = once(lambda: len(site.paths) > 6, linking())
    assert len(crawl(site, "--connections", 6, *options, mode=mode)) == 41
    assert site.connections == 6


def test_links_are_resolved_and_spelt_one_way(host, crawl):
    site = host()
    site.pages.update({
        "/": reply(f"""<a href="/old">1</a> <A HREF='q?a=1&amp;b=%2f'>2</A> <a href=a%23b>3</a>
            <a href="?a">4</a> <a href="#part">5</a> <a href="q?a=1&b=%2f#part">6</a>
            <map><area href=" /ar\nea "></map> <a href="/x/../%7euser/./caf\u00e9 x%2f">7</a>
            <a href="{site.origin.upper()}">8</a> <a href="{site.origin[5:]}\\back">9</a>
            <a href="/x/%2E%2e/old"></a> <a href="../../old"></a> <a href="/old?"></a>
            <a href="mailto:a@b"></a> <a href="javascript:go()"></a> <a href="file:///none"></a>
            <a name="no-href"></a> <link href="/style"> <img src="/image">
            <!-- <a href="/comment"> --> <script>"<a href='/script'></a>"</script>
            </body></html> <a href="/late">"""),
        "/old": redirect("/new/place#top", 301),
        "/new/place": linking("./next", "/based"),
        "/based": reply('<a href="topic">x</a><base href="/forum/"><base href="/no/"><a href="">'),
    })
    rows = crawl(site)
    assert rows["/"]["links"] == ["/old", "/q?a=1&b=%2f", "/a%23b", "/?a", "/", "/area",
                                  "/~user/caf%C3%A9%20x%2F", "/back", "/late"]
    assert rows["/old"] == {"status": 301, "links": ["/new/place"], "text": ""}
    assert rows["/new/place"]["links"] == ["/new/next", "/based"]
    assert rows["/based"]["links"] == ["/forum/topic", "/forum/"]
    assert sorted(site.paths) == sorted(rows)
    assert set(rows["/"]["links"]) < set(rows)


def test_text_is_what_a_reader_sees_in_utf8(host, crawl):
    cases = {
        "/markup": (reply("<title>Mill</title><style>p{}</style><h1>Ra<b>ce</b> &amp;\n wheel</h1>"
                          "<script>if (a<b) x('</p>')</script><p>a&nbsp;b<br><i>c</i> <i>d</i>"
                          "<table><tr><td>e<td>f</table><pre>g\r\n  h</pre>"),
                    "Mill\nRace & wheel\na b\nc d\ne f\ng\n  h"),
        "/header": (reply("мир".encode("koi8-r"), Content_Type="text/html; charset=KOI8-R"), "мир"),
        "/meta": (reply('<meta charset="shift_jis">水車'.encode("shift_jis")), "水車"),
        "/last": (reply("שלום".encode("cp1255"), Content_Type="text/plain; charset=windows-1255"),
                  "שלום"),
        "/overruled": (reply('<meta charset="latin1">é', Content_Type="text/html;charset=utf-8"),
                       "é"),
        "/mark": (reply("<p>naïve".encode("utf-16")), "naïve"),
        "/utf8": (reply("<p>" + "é水" * 9000), "é水" * 9000),
        "/guessed": (reply("“café” x".encode("cp1252")), "“café” x"),
        "/unknown": (reply("é", Content_Type="text/html; charset=nonsense"), "é"),
        "/broken": (reply(b"a\xffb\0c", Content_Type="text/html; charset=utf-8"), "a\ufffdb c"),
        "/plain": (reply('<a href="/no">\r\n"x"', Content_Type="text/plain"),
                   '<a href="/no">\n"x"'),
        "/untyped": (reply(" <p>hello", Content_Type=None), "hello"),
        "/image": (reply(b"x" * 200_000, Content_Type="image/png"), ""),
        "/deep": (reply("<div>" * 5000 + "bottom"), "bottom"),
        "/empty": (reply(), ""),
    }
    site = host({"/": linking(*cases), **{path: page for path, (page, _) in cases.items()}})
    rows = crawl(site)
    del rows["/"]
    assert rows == {path: {"status": 200, "links": [], "text": text}
                    for path, (_, text) in cases.items()}


@pytest.mark.parametrize("mode", ["threads", "ranks"])
def test_redirects_are_rows_and_nothing_leaves_the_scope(host, crawl, mode):
    other = host({"/": linking()})
    site = host({"/": linking("/one", "/two", "/loop", "/away", "/ftp", "/chain/0", other.url),
                 "/one": redirect("/page"), "/two": redirect("/page", 308), "/page": linking(),
                 "/loop": redirect("/pool"), "/pool": redirect("/loop"),
                 "/away": redirect(other.url),
                 "/ftp": redirect(other.url.replace("http", "ftp")),
                 **{f"/chain/{n}": redirect(f"{n + 1}") for n in range(50)}})
    rows = crawl(site, mode=mode)
    assert sorted(site.paths) == sorted(rows)
    assert rows["/one"]["links"] == rows["/two"]["links"] == ["/page"]
    assert rows["/pool"] == {"status": 302, "links": ["/loop"], "text": ""}
    assert rows["/away"] == {"status": 302, "links": [other.url], "text": ""}
    assert rows["/ftp"]["links"] == [] and "no http or https URL" in rows["/ftp"]["error"]
    assert sum(path.startswith("/chain") for path in rows) == 21
    assert other.connections == 0


def test_another_scheme_is_another_site(host, crawl):
    site = host()
    site.pages["/"] = linking(site.url.replace("http", "https"))
    assert list(crawl(site)) == ["/"]
    assert site.connections == 1


def test_seeds_and_allow_widen_the_scope(host, crawl):
    seeded, allowed, other = host({"/": linking("/more")}), host({"/": linking()}), host()
    site = host({"/": linking(allowed.url, other.url), "/away": redirect(other.url)})
    rows = crawl(site, seeded.url, site.url + "away", "--allow", "*" + allowed.url[4:])
    assert set(rows) == {"/", "/away", seeded.url, seeded.url + "more", allowed.url}
    assert f"--allow {other.origin} goes there" in rows.stderr
    assert other.connections == 0


def test_a_time_limit_ends_an_endless_site_and_keeps_its_pages(host, crawl):
    site = host()

    def next_page(request):
        time.sleep(0.01)
        linking(f"/{len(site.paths)}")(request)
    site.fallback = next_page
    rows = crawl(site, "--max-time", 0.3)
    assert sorted(rows) == sorted(site.paths)
    assert "--max-time left 1 of the known URLs unvisited" in rows.stderr


@pytest.mark.skipif(SANITIZED, reason="sanitizers need memory of their own")
def test_known_urls_beyond_the_memory_go_to_disk(host, millrace):
    def peak(pages):
        """Each page has 900 links of 1 KB, which are known but never fetched."""
        site = host({"/": linking(*(f"/{page}" for page in range(pages)))})
        site.fallback = lambda request: reply(
            f'<base href="{request.path}/{"x" * 1000}/">'
            + "".join(f"<a href={n}></a>" for n in range(900)))(request)
        done = millrace("crawl", site.url, "--delay", 0, "--max-pages", pages + 1, "--quiet",
                        "--memory", "32M", "--mode", "serial", "-o", f"{pages}.h5",
                        prefix=["time", "-f%M"])
        assert f"left {pages * 900} of the known URLs" in done.stderr
        return int(done.stderr.split()[-1])
    assert peak(60) - peak(1) < 32 * 1024


def test_results_are_written_as_a_job_writes_them(host, millrace):
    site = host({"/": linking("/gone", text="hello")})
    command = ["crawl", site.url, "--delay", 0]
    printed = millrace(*command).stdout
    for output in (["site.h5"], ["folder"], ["parts", "--format", "jsonl"]):
        millrace(*command, "--stats", "stats.json", "-o", *output)
        millrace("validate", output[0])
        assert millrace("cat", output[0]).stdout == printed
    assert [url.decode() for url, _ in read_rows("site.h5")] == [site.url, site.url + "gone"]
    assert read_attributes("site.h5")["job"] == "crawl"
    stats = json.loads(Path("stats.json").read_text())
    shown = json.loads(millrace(*command, "-o", "other", "--stats", "/dev/stdout").stdout)
    assert shown["counters"] == stats["counters"]
    assert (stats["output_rows"], stats["counters"]["pages"], stats["counters"]["failures"]) \
        == (2, 1, 1)

    site.requests.clear()
    assert "--overwrite" in millrace(*command, "-o", "site.h5", status=2).stderr
    assert site.requests == []
    site.pages["/"] = linking()
    millrace(*command, "-o", "site.h5", "--overwrite")
    assert len(read_rows("site.h5")) == 1


@pytest.mark.parametrize("arguments, complaint", [
    (["file:///none"], "not a URL that begins with http"),
    (["--mode", "fast"], "--mode"),
    (["--delay", "-1"], "--delay"),
    (["--allow", "no/origin"], "--allow takes a scheme"),
    (["--user-agent", "a\r\nCookie: b"], "only printable ASCII"),
    (["--ca-file", "missing.pem"], "cannot read missing.pem"),
    (["--stats", "missing/stats.json"], "--stats"),
    (["--scratch", "ca.pem"], "--scratch: cannot make"),
    (["--stats", ""], "--stats needs a path"),
    (["--stats", "."], "is a folder"),
    (["--stats", "link"], "is a link"),
    (["--stats", "site.h5", "-o", "site.h5"], "outside the output"),
    (["--stats", "ca.pem", "--ca-file", "ca.pem"], "is an input"),
])
def test_bad_usage_is_refused_before_any_request(host, millrace, arguments, complaint):
    site = host()
    Path("ca.pem").touch()
    Path("link").symlink_to("ca.pem")
    assert complaint in millrace("crawl", site.url, *arguments, status=2).stderr
    assert site.connections == 0


def test_a_password_is_neither_sent_nor_shown(host, millrace):
    site = host()
    refusal = millrace("crawl", site.url.replace("//", "//me:secret@"), status=2).stderr
    assert "password" in refusal and "secret" not in refusal
    assert site.connections == 0
