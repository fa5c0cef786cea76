"""Several hosts on one machine, made of network, mount and UTS namespaces and joined by a bridge.

The bridge is inside host 0, where mpirun runs, so nothing is added to the machine's own network.
Each host sees its own folder, disks/N, as ./disk.
"""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from launch import MPIRUN, living_processes

SUBNET = "192.0.2"  # reserved for examples


def write_script(name, text):
    path = Path(name).resolve()
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class Hosts(contextlib.AbstractContextManager):
    def __init__(self):
        self._holders = []

    def make(self, count):
        if not all(map(shutil.which, ["ip", "unshare", "nsenter"])):
            pytest.skip("making hosts needs ip, unshare and nsenter")
        Path("disk").mkdir()
        try:
            for number in range(count):
                self._add(number)
        except subprocess.CalledProcessError as error:
            pytest.skip(f"cannot make hosts from namespaces: {error.stderr.strip()}")
        choices = "".join(f'{SUBNET}.{number + 1}) shift; exec {self._enter(number)} sh -c "$*";;\n'
                          for number in range(count))
        agent = write_script("agent", f"case $1 in\n{choices}esac; exit 1")
        self._agent = agent
        self.prefix = shlex.split(self._enter(0))
        self.mpirun = write_script("mpirun", "\n".join([
            f"export OMPI_MCA_plm_rsh_agent={agent} PRTE_MCA_plm_ssh_agent={agent}",
            f'exec {self._enter(0)} {shutil.which(MPIRUN)} "$@"']))

    def _enter(self, number):
        return (f"nsenter --target {self._holders[number].pid} --net --mount --uts "
                f"env --chdir={shlex.quote(os.getcwd())}")

    def _run(self, number, script):
        subprocess.run(f"{self._enter(number)} sh -ec {shlex.quote(script)}", shell=True,
                       check=True, capture_output=True, text=True)

    def _add(self, number):
        holder = subprocess.Popen(["unshare", "--net", "--mount", "--uts", "sh", "-c", "echo; cat"],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                  stderr=subprocess.PIPE, text=True)
        if not holder.stdout.readline():
            problem = holder.communicate()[1]
            raise subprocess.CalledProcessError(holder.returncode, "unshare", stderr=problem)
        self._holders.append(holder)
        Path(f"disks/{number}").mkdir(parents=True)
        self._run(0, "ip link add eth0 type bridge" if number == 0 else
                  f"ip link add to{number} type veth peer name eth0 netns {holder.pid}\n"
                  f"ip link set to{number} master eth0 up")
        self._run(number, f"echo host{number} >/proc/sys/kernel/hostname\n"
                          f"mount --bind disks/{number} disk\n"
                          f"ip address add {SUBNET}.{number + 1}/24 dev eth0\n"
                          "ip link set eth0 up\nip link set lo up")

    @staticmethod
    def options(*ranks_on_each):
        slots = ",".join(f"{SUBNET}.{number + 1}:{ranks}"
                         for number, ranks in enumerate(ranks_on_each))
        return ["--host", slots, "--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]

    def front_variables(self, *ranks_on_each):
        """For --ranks, in a command that `prefix` runs on host 0."""
        return {"MILLRACE_LAUNCHER_OPTIONS": shlex.join(self.options(*ranks_on_each)),
                "MILLRACE_FRONT_HOST": f"{SUBNET}.1", "OMPI_MCA_plm_rsh_agent": str(self._agent),
                "PRTE_MCA_plm_ssh_agent": str(self._agent)}

    def lose(self, host):
        """Powers it off for good."""
        self._agent.write_text(self._agent.read_text().replace(f"{SUBNET}.{host + 1})", "lost)"))
        self.power_off(host)

    def pids(self, host=None):
        """What runs on these hosts. mpirun's daemons leave its session, but not their host."""
        ours = {os.readlink(f"/proc/{holder.pid}/ns/net")
                for number, holder in enumerate(self._holders) if host in (None, number)}
        holders = {holder.pid for holder in self._holders}
        found = []
        for pid, parent, _ in living_processes():
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") in ours and not {pid, parent} & holders:
                    found.append(pid)
        return found

    def power_off(self, host=None):
        for pid in self.pids(host):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def __exit__(self, *exception):
        self.power_off()
        for holder in self._holders:
            holder.communicate()
