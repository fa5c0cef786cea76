"""A login node and compute nodes on one machine, each made of Linux namespaces. This needs root.

Each node has its own process table, host name, shared memory and address. The bridge between them
is inside the login node, so nothing is added to the machine's own network.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .model import BenchError
from .shell import output_of, quote

SUBNET = "192.0.2"  # reserved for examples
NAMESPACES = ["--net", "--mount", "--uts", "--ipc", "--pid"]
# No open file reaches another node. MPICH's daemon would keep its dead launcher's port open.
CLOSE_FILES = "for fd in {3..254}; do exec {fd}>&-; done"


@dataclass
class Process:
    folder: Path  # in the login node's /proc
    name: str
    parent: str
    node: Node

    def variable(self, name: str) -> str | None:
        with contextlib.suppress(OSError):
            for entry in (self.folder / "environ").read_text(errors="replace").split("\0"):
                if entry.startswith(f"{name}="):
                    return entry.partition("=")[2]
        return None

    def send(self, number: int) -> bool:
        try:
            handle = os.open(self.folder, os.O_RDONLY)
            try:
                signal.pidfd_send_signal(handle, number)
            finally:
                os.close(handle)
        except (FileNotFoundError, ProcessLookupError):
            return False
        return True


class Node:
    def __init__(self, number: int, folder: Path, login: Node | None) -> None:
        self.name = f"node{number}"
        self.address = f"{SUBNET}.{number + 1}"
        self.state = folder / self.name  # NAME.down and NAME.silent tell the agent of a crash
        self.state.write_text(f"{uuid.uuid4()}\n")
        # UCX tells nodes apart by their boot ID. Process 1 lets the kernel reap orphans.
        script = (f"echo {self.name} >/proc/sys/kernel/hostname\n"
                  f"mount -n --bind {quote(self.state)} /proc/sys/kernel/random/boot_id\n"
                  f"mount -n --bind {quote(folder / 'hosts')} /etc/hosts\n"
                  "mount -n -t tmpfs shm /dev/shm\nmount -n -t sysfs sys /sys\n"
                  "echo\nexec env --ignore-signal=CHLD cat")
        self._holder = subprocess.Popen(
            [*(login.enter if login else []), "unshare", *NAMESPACES, "--fork", "--mount-proc",
             "sh", "-ec", script],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert self._holder.stdout is not None
        if not self._holder.stdout.readline():
            raise BenchError(f"cannot emulate a node: {self._holder.communicate()[1].strip()}")
        self.init = str(self._holder.pid)
        while child := Path(f"/proc/{self.init}/task/{self.init}/children").read_text().strip():
            self.init = child
        self.enter: list[str] = ["nsenter", "--target", self.init, *NAMESPACES]
        self.process_table = os.readlink(f"/proc/{self.init}/ns/pid")

    def agent_case(self, environment: dict[str, str]) -> str:
        status = Path(f"/proc/{self.init}/status").read_text()
        pids = status.partition("NSpid:")[2].splitlines()[0].split()
        # Daemons name their folders by process ID, and these repeat from node to node.
        environment = {**environment, "OMPI_MCA_orte_tmpdir_base": "/dev/shm",
                       "PRTE_MCA_prte_tmpdir_base": "/dev/shm"}
        enter = quote("nsenter", "--target", pids[-2], *NAMESPACES, "env", "-i",
                      *(f"{name}={value}" for name, value in environment.items()))
        return (f"{self.name}) shift; test -e {quote(self.state)}.down && exit 255\n"
                f'  {enter} sh -c "$*"; status=$?\n'
                f"  test -e {quote(self.state)}.silent && exec sleep 3600; exit $status;;\n")

    def configure_network(self, *commands: str) -> None:
        output_of("nsenter", "--target", self.init, "--net", "ip", "-batch", "-",
                  stdin="\n".join(commands) + "\n")

    def close(self) -> None:
        self._holder.communicate()


class Cluster(contextlib.ExitStack):
    """`agent` stands in for ssh: what it starts gets `environment` alone, and outlives it."""

    def __init__(self, compute_nodes: int, folder: Path, environment: dict[str, str]) -> None:
        super().__init__()
        folder.mkdir()
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{SUBNET}.{number + 1} node{number}\n" for number in range(1 + compute_nodes)))
        self.login = Node(0, folder, None)
        self.callback(self.login.close)
        self.up = [Node(1 + number, folder, self.login) for number in range(compute_nodes)]
        for node in self.up:
            self.callback(node.close)
        self._nodes = {node.process_table: node for node in [self.login, *self.up]}
        self.login.configure_network("link add switch up type bridge", *(
            f"link add to-{node.name} up master switch type veth peer eth0 netns {node.init}"
            for node in self._nodes.values()))
        for node in self._nodes.values():
            node.configure_network(f"address add {node.address}/24 dev eth0", "link set eth0 up",
                                   "link set lo up")
        self.agent = folder / "agent"
        cases = "".join(node.agent_case(environment) for node in self.up)
        self.agent.write_text(f"#!/bin/bash\n{CLOSE_FILES}\ncase $1 in\n{cases}esac\nexit 255\n")
        self.agent.chmod(0o755)
        self._proc = Path(f"/proc/{self.login.init}/root/proc")
        self._own = set(os.listdir(self._proc))
        self.callback(self._kill, lambda process: True)

    def processes(self) -> Iterator[Process]:
        """All that live on any node, apart from those that keep the nodes in being."""
        for pid in set(os.listdir(self._proc)) - self._own:
            with contextlib.suppress(OSError, ValueError):
                folder = self._proc / pid
                name, _, rest = (folder / "stat").read_text().partition("(")[2].rpartition(")")
                state, parent = rest.split()[:2]
                if state not in "ZX":
                    yield Process(folder, name, parent, self._nodes[os.readlink(folder / "ns/pid")])

    def crash(self, node: Node, silently: bool) -> None:
        """If it crashes silently, as in a power cut, no peer sees a connection close."""
        for process in self.processes():
            if process.node is node:
                process.send(signal.SIGSTOP)  # so that none sees another die
        self.up.remove(node)
        node.state.with_suffix(".down").touch()
        if silently:
            node.state.with_suffix(".silent").touch()
            node.configure_network("link set eth0 down")
        self._kill(lambda process: process.node is node)

    def _kill(self, is_chosen: Callable[[Process], bool]) -> None:
        while chosen := list(filter(is_chosen, self.processes())):
            for process in chosen:
                process.send(signal.SIGKILL)
            time.sleep(0.01)
