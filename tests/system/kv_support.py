"""Key/value servers on free loopback ports, raw clients, and a proxy that loses replies."""

import contextlib
import shutil
import signal
import socket
import socketserver
import subprocess
import threading

import pytest

from launch import BUILD, TIMEOUT, Program

redis = pytest.importorskip("redis")
HOST = "127.0.0.1"

if b"built without kv" in subprocess.run([BUILD / "millrace", "kv"], capture_output=True).stderr:
    pytest.skip("millrace was built without kv", allow_module_level=True)


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def read_message(stream):
    """The bytes of one request or reply, or b"" at the end."""
    line = stream.readline()
    if line.startswith((b"*", b"%")):
        count = int(line[1:]) * (2 if line.startswith(b"%") else 1)
        return line + b"".join(read_message(stream) for _ in range(count))
    if line.startswith(b"$") and int(line[1:]) >= 0:
        return line + stream.read(int(line[1:]) + 2)
    return line


class Raw:
    """A connection that sends exactly what it is told."""

    def __init__(self, port):
        self.socket = socket.create_connection((HOST, port), TIMEOUT)
        self.stream = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def reply(self):
        return read_message(self.stream)

    def ask(self, *words):
        self.send(encode(*words))
        return self.reply()

    def close(self):
        self.stream.close()
        self.socket.close()


class Server:
    def __init__(self, running):
        self.running = running
        self.port = int(running.wait_for(r"serving \d+ keys? on 127\.0\.0\.1:(\d+)\n")[1])
        self.redis = self.client()

    def client(self, **options):
        return redis.Redis(HOST, self.port, socket_timeout=TIMEOUT, **options)

    def raw(self):
        return Raw(self.port)

    def stop(self):
        if self.running.process.poll() is None:
            self.running.send_signal(signal.SIGTERM)
        self.running.wait(0)

    def kill(self):
        self.running.kill()
        self.running.wait(None)


@pytest.fixture(name="serve")
def serve_fixture():
    """serve(OPTION...) starts a server. Unless it is killed, it must stop cleanly at the end."""
    servers = []
    with Program(BUILD / "millrace") as millrace:
        def start(*options, folder="store", **launch):
            running = millrace.start("kv", "serve", folder, "--port", 0, *options, **launch)
            servers.append(Server(running))
            return servers[-1]

        yield start
        for server in servers:
            if server.running.process.poll() != -signal.SIGKILL:
                server.stop()


class Proxy(socketserver.ThreadingTCPServer):
    """Passes each request on to `self.target`, and then asks fate(request) about its reply.

    The answer is "pass", "cut" (hang up instead) or "lose" (stay silent).
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, target, fate):
        super().__init__((HOST, 0), None)
        self.target, self.fate = target, fate
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError), request.makefile("rb") as requests, \
                contextlib.closing(Raw(self.target.port)) as server:
            while message := read_message(requests):
                server.send(message)
                reply = server.reply()
                fate = self.fate(message) if reply else "cut"
                if fate == "cut":
                    return
                if fate == "pass":
                    request.sendall(reply)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
