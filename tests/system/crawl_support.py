"""Web servers on free loopback ports, which remember what they were asked, and crawls of them."""

import contextlib
import http.server
import json
import os
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass

import pytest

from launch import BUILD, TIMEOUT

HOST = "127.0.0.1"
MODES = {"serial": None, "threads": None, "ranks": 3}

if b"without crawl" in subprocess.run([BUILD / "millrace", "crawl"], capture_output=True).stderr:
    pytest.skip("millrace was built without crawl", allow_module_level=True)


def reply(body=b"", status=200, **headers):
    """A page. Underscores in a header's name stand for dashes, and None leaves it out."""
    body = body.encode() if isinstance(body, str) else body

    def send(request):
        request.begin(status, **{"Content_Length": len(body), **headers})
        request.wfile.write(body)
    return send


def linking(*links, text=""):
    return reply(f"<p>{text}</p>" + "".join(f'<a href="{link}"></a>' for link in links))


def redirect(target, status=302):
    return reply(status=status, Location=target)


def in_turn(*pages):
    """Each answers one request, and the last all the rest."""
    left = list(pages)
    return lambda request: (left.pop(0) if len(left) > 1 else left[0])(request)


def once(condition, page):
    """Holds the answer back until condition() is true."""
    def send(request):
        deadline = time.monotonic() + TIMEOUT
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.005)
        page(request)
    return send


@dataclass
class Request:
    path: str
    time: float
    agent: str
    port: int  # the client's, which tells connections apart


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def begin(self, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content_Type": "text/html", **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        site = self.server
        site.requests.append(Request(self.path, time.monotonic(), self.headers["User-Agent"],
                                     self.client_address[1]))
        site.pages.get(self.path, site.fallback)(self)

    def log_message(self, *arguments):
        pass


class Site(http.server.ThreadingHTTPServer):
    """`pages` maps a path, with its query, to a function that answers the request."""

    request_queue_size = 128

    def __init__(self, pages, certificate):
        super().__init__((HOST, 0), Handler)
        self.pages, self.fallback = dict(pages), reply("no such page", 404)
        self.requests, self.connections = [], 0
        self.tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self.tls.load_cert_chain(certificate)
        self.origin = f"{'https' if certificate else 'http'}://{HOST}:{self.server_address[1]}"
        self.url = self.origin + "/"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError), contextlib.ExitStack() as opened:
            if self.tls:
                request = opened.enter_context(self.tls.wrap_socket(request, server_side=True))
            super().finish_request(request, client_address)

    @property
    def paths(self):
        """What was asked for, in order, but for robots.txt."""
        return [each.path for each in self.requests if each.path != "/robots.txt"]

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


@pytest.fixture(name="host")
def host_fixture(monkeypatch):
    """host(PAGES) starts a site."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with contextlib.ExitStack() as sites:
        yield lambda pages=(), certificate=None: sites.enter_context(Site(pages, certificate))


class Rows(dict):
    """A crawl's rows, with the first site's origin taken off their URLs and links."""

    def __init__(self, site, finished):
        rows = [line.split(b"\t") for line in finished.stdout.split(b"\n")[:-1]]
        assert all(a[0] < b[0] for a, b in zip(rows, rows[1:])), "URLs out of order, or repeated"
        self.stderr = finished.stderr

        def short(url):
            return url[len(site.origin):] if url.startswith(site.url) else url
        for url, value in rows:
            page = json.loads(value)
            self[short(url.decode())] = {**page, "links": [short(link) for link in page["links"]]}

    def column(self, name):
        return {path: page.get(name) for path, page in self.items()}


@pytest.fixture(name="crawl")
def crawl_fixture(millrace):
    """crawl(SITE, OPTION...) crawls without a delay, from the site's root, and gives the rows."""
    def run(site, *options, mode="threads", start="/"):
        return Rows(site, millrace("crawl", "--mode", mode, "--delay", 0, *options,
                                   site.origin + start, ranks=MODES[mode]))
    return run
