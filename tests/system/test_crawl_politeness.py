"""robots.txt, pauses, certificates, and servers that misbehave."""

import email.utils
import gzip
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from crawl_support import (HOST, MODES, crawl_fixture, host_fixture, in_turn,  # noqa: F401
                           linking, redirect, reply)

RULES = reply("User-agent: *\nDisallow: /private\n", Content_Type="text/plain")
PAGES = {"/": linking("/private", "/public", "/moved"), "/moved": redirect("/private/too")}
ALLOWED = {"/", "/public", "/moved"}
ALL = ALLOWED | {"/private", "/private/too"}


def behind_redirects(count):
    paths = ["/robots.txt"] + [f"/robots/{number}" for number in range(count)]
    return {**{path: redirect(target) for path, target in zip(paths, paths[1:])}, paths[-1]: RULES}


@pytest.mark.parametrize("robots, wanted", [
    ({"/robots.txt": RULES}, ALLOWED),
    ({"/robots.txt": reply("User-agent: *\nDisallow: /", 403)}, ALL),
    ({"/robots.txt": reply(status=500)}, set()),
    ({"/robots.txt": reply(status=503)}, set()),
    ({"/robots.txt": in_turn(reply(status=429, Retry_After=0), RULES)}, ALLOWED),
    (behind_redirects(5), ALLOWED),
    (behind_redirects(6), ALL),
    # The limit of 512 KiB falls just after the slash of the last rule.
    ({"/robots.txt": reply("User-agent: *\nDisallow: /private\n".ljust(512 * 1024 - 12, "#")
                           + "\nDisallow: /nothing\n")}, ALLOWED),
])
def test_robots_txt_decides_what_is_asked_for(host, crawl, robots, wanted):
    site = host({**PAGES, **robots})
    rows = crawl(site)
    assert set(rows) == set(site.paths) - set(robots) == wanted
    assert ("allows nothing" in rows.stderr) == (not wanted)


def test_rules_are_for_one_port(host, crawl):
    other = host(PAGES)
    site = host({**PAGES, "/robots.txt": RULES})
    crawl(site, other.url)
    assert (set(site.paths), set(other.paths)) == (ALLOWED, ALL)


@pytest.mark.parametrize("mode", ["threads", "ranks"])
def test_robots_txt_is_followed_to_another_site_which_is_not_crawled(host, crawl, mode):
    other = host({"/robots.txt": redirect("/rules"), "/rules": RULES})
    site = host({**PAGES, "/robots.txt": redirect(other.url + "robots.txt"),
                 "/public": linking(other.url)})
    assert set(crawl(site, mode=mode)) == ALLOWED
    assert other.paths == ["/rules"]


@pytest.mark.parametrize("label", ["UTF-8", "binary", "text/html", "none", "identity", ""])
def test_a_content_encoding_that_is_no_compression_is_ignored(host, crawl, label):
    site = host({"/robots.txt": reply("User-agent: *\nDisallow: /no", Content_Encoding=label),
                 "/": reply("<a href=/no>é</a><a href=/packed></a>", Content_Encoding=label),
                 "/packed": reply(gzip.compress(b"small"), Content_Encoding="gzip")})
    assert crawl(site) == {"/": {"status": 200, "links": ["/no", "/packed"], "text": "é"},
                           "/packed": {"status": 200, "links": [], "text": "small"}}


@pytest.mark.parametrize("outage, mode", [
    ({"/robots.txt": reply(status=503)}, "threads"),
    ({"/robots.txt": lambda request: request.connection.shutdown(socket.SHUT_RDWR)}, "ranks"),
    ({"/": reply(status=502)}, "serial"),
    ({"/": reply(status=404)}, "threads"),
    ({"/": redirect("/closed"), "/closed": reply(status=503)}, "threads"),
    ({"/a": reply(status=503), "/b": reply(status=503)}, "threads"),
])
def test_an_outage_replaces_no_result(host, millrace, outage, mode):
    site = host({"/": linking("/a", "/b"), "/a": linking(), "/b": linking()})
    command = ["crawl", site.url, "--delay", 0, "-o", "site.h5", "--overwrite"]
    millrace(*command)
    before = Path("site.h5").read_bytes()
    site.pages.update(outage)
    failed = millrace(*command, "--mode", mode, ranks=MODES[mode], status=1)
    assert "site.h5 was not replaced" in failed.stderr
    assert Path("site.h5").read_bytes() == before and os.listdir() == ["site.h5"]


def test_one_site_that_is_down_is_named(host, millrace):
    up, down = host({"/": linking("/a"), "/a": reply(status=500)}), host({"/": linking()})
    command = ["crawl", up.url, down.url, "--delay", 0, "-o", "site.h5", "--overwrite"]
    millrace(*command)
    millrace(*command)
    down.pages["/"] = reply(status=503)
    assert f"{down.origin} seems to be down" in millrace(*command, status=1).stderr


def test_it_names_itself_and_reads_the_rules_for_that_name(host, crawl):
    site = host({**PAGES, "/robots.txt": reply("User-agent: Millrace\nDisallow: /\n")})
    rows = crawl(site)
    assert rows == {} and f"robots.txt disallows {site.url}" in rows.stderr
    assert site.requests.pop().agent.startswith("millrace/")
    assert set(crawl(site, "--user-agent", "Heron/2 (a test)")) == ALL
    assert {each.agent for each in site.requests} == {"Heron/2 (a test)"}


@pytest.mark.parametrize("options, robots, ranks, delay", [
    ([], "", None, 0.1),
    (["--delay", 0.2], "", 2, 0.2),
    (["--delay", 0], "User-agent: *\nCrawl-delay: 0.15", None, 0.15),
])
def test_requests_keep_their_distance(host, millrace, options, robots, ranks, delay):
    site = host({"/robots.txt": reply(robots), "/": linking("/1", "/2", "/3", "/4")})
    millrace("crawl", site.url, *options, ranks=ranks)
    # The seed is sent only after the first request has arrived, so a slow machine adds to this.
    assert len(site.requests) == 6
    assert site.requests[-1].time - site.requests[0].time >= 4 * delay


@pytest.mark.parametrize("status, as_date", [(429, False), (503, True)])
def test_retry_after_pauses_the_whole_site(host, crawl, status, as_date):
    def busy(request):
        date = email.utils.formatdate(time.time() + 2, usegmt=True)
        reply(status=status, Retry_After=date if as_date else 1)(request)
    site = host({"/": linking("/busy", "/next"), "/busy": in_turn(busy, linking(text="at last"))})
    assert crawl(site, "--connections", 1)["/busy"]["text"] == "at last"
    assert site.paths == ["/", "/busy", "/busy", "/next"]
    assert site.requests[3].time - site.requests[2].time >= 0.99


def test_waiting_has_its_limits(host, crawl):
    site = host({"/": linking("/never", "/tomorrow", "/next"),
                 "/never": reply(status=429, Retry_After=0),
                 "/tomorrow": reply(status=429, Retry_After=86400)})
    rows = crawl(site, mode="serial")
    assert site.paths == ["/"] + ["/never"] * 4 + ["/tomorrow"]
    assert rows.column("status") == {"/": 200, "/never": 429, "/tomorrow": 429, "/next": 0}
    assert "--max-wait" in rows["/next"]["error"]


def endless(piece, pause=0):
    def send(request):
        request.begin(Connection="close")
        request.wfile.write(b'<a href="/found">start</a> ')
        while True:
            request.wfile.write(piece)
            time.sleep(pause)
    return send


def raw(data):
    def send(request):
        request.wfile.write(data)
        request.close_connection = True
    return send


def test_bodies_are_cut_at_the_size_limit(host, crawl):
    site = host({"/endless": endless(b"x" * 4096),
                 "/bomb": reply(gzip.compress(b"x" * 20_000_000, 1), Content_Encoding="gzip"),
                 "/packed": reply(gzip.compress(b"small"), Content_Encoding="gzip"),
                 "/exact": reply(b"x" * 65536),
                 "/links": reply(f'<base href="/{"x" * 7000}/">'
                                 + "".join(f"<a href={n}></a>" for n in range(1000)))})
    site.pages.update({"/": linking(*site.pages),
                       "/robots.txt": reply("User-agent: *\nDisallow: /xxx")})
    rows = crawl(site, "--max-body", "64K")
    assert rows["/bomb"] == {"status": 200, "links": [], "text": "x" * 65536,
                             "error": "larger than --max-body"}
    assert rows["/endless"]["error"] == "larger than --max-body" and "/found" in rows
    assert rows["/packed"]["text"] == "small" and "error" not in rows["/exact"]
    assert "--max-body" in rows["/links"]["error"] and len(rows["/links"]["links"]) < 150


def test_slow_answers_are_cut_at_the_time_limit(host, crawl):
    attributes = " ".join(f"a{number}" for number in range(500_000))
    site = host({"/": linking("/drip", "/silent", "/hard"), "/drip": endless(b"x", pause=0.05),
                 "/hard": reply("start" + "<br>" * 5000 + f"<p {attributes}>"),
                 "/silent": lambda request: request.rfile.read(1)})
    rows = crawl(site, "--timeout", 1.5)
    assert rows["/drip"]["text"].startswith("start x") and "/found" in rows
    assert (rows["/drip"]["status"], rows["/silent"]["status"]) == (200, 0)
    assert rows["/drip"]["error"] == rows["/silent"]["error"] == "slower than --timeout"
    assert rows["/hard"]["text"] == "start" and "--timeout" in rows["/hard"]["error"]


def test_a_failed_page_is_a_row(host, crawl):
    site = host({"/error": reply('<a href="/no">oops</a>', 500), "/hangs-up": raw(b""),
                 "/garbage": raw(b"\x00\xff no HTTP\r\n\r\n"),
                 "/short": raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<p>half"),
                 "/headers": raw(b"HTTP/1.1 200 OK\r\n" + b"X-More: yes\r\n" * 30_000),
                 "/hints": raw(b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\nfine")})
    site.pages["/"] = linking(*site.pages, "/missing")
    rows = crawl(site)
    assert rows.column("status") == {"/": 200, "/error": 500, "/missing": 404, "/hangs-up": 0,
                                     "/garbage": 0, "/short": 200, "/headers": 0, "/hints": 200}
    assert {path for path, page in rows.items() if "error" in page} \
        == {"/hangs-up", "/garbage", "/short", "/headers"}
    assert [rows[path]["text"] for path in ("/error", "/short", "/hints")] == ["", "half", "fine"]


def make_certificate(name, address):
    openssl = shutil.which("openssl") or pytest.skip("openssl is not installed")
    subprocess.run([openssl, "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=test", "-addext",
                    f"subjectAltName={address}", "-keyout", name, "-out", name],
                   check=True, capture_output=True)
    return name


def test_certificates_are_checked(host, crawl):
    site = host(PAGES, make_certificate("right.pem", f"IP:{HOST}"))
    misnamed = host(PAGES, make_certificate("wrong.pem", "DNS:elsewhere.invalid"))
    for refused, options in ((site, []), (misnamed, ["--ca-file", "wrong.pem"])):
        rows = crawl(refused, *options)
        assert rows.column("status") == {"/": 0} and refused.requests == []
        assert "certificate" in rows["/"]["error"] and "certificate" in rows.stderr
    assert set(crawl(site, "--ca-file", "right.pem")) == ALL
