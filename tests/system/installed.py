"""An install of the build, and a shell of the user who has it."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from launch import BUILD, MPIRUN, SANITIZED, Program, build_setting

CMAKE = build_setting("CMAKE_COMMAND")
LIBDIR = build_setting("CMAKE_INSTALL_LIBDIR")
NOBODY = 65534

needs_plain_build = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not for installing")


class Home:
    """A home folder with Millrace in .local. Its user is never root."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="home")
        self.path = Path(self._folder.name)
        self.prefix = self.path / ".local"
        # Installed elsewhere and moved, so nothing may rely on the prefix it was given.
        subprocess.run([CMAKE, "--install", BUILD, "--prefix", self.path / "first"], check=True,
                       stdout=subprocess.DEVNULL)
        (self.path / "first").rename(self.prefix)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._folder.cleanup()

    def folder(self):
        """A new, empty one."""
        return Path(tempfile.mkdtemp(dir=self.path))

    def run(self, script, folder):
        """Runs a script, which must succeed, and returns its standard output."""
        identity = {}
        if os.getuid() == 0:
            subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.path], check=True)
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        launcher = shlex.quote(shutil.which(MPIRUN))
        python = shlex.quote(build_setting("MILLRACE_PYTHON") or "/usr/bin/python3")
        preamble = (f'mpirun() {{ {launcher} --oversubscribe --bind-to none "$@"; }}\n'
                    f'python3() {{ {python} "$@"; }}\n')
        variables = {"HOME": self.path, "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
                     "PKG_CONFIG_PATH": self.prefix / LIBDIR / "pkgconfig",
                     "LD_LIBRARY_PATH": None, "TMPDIR": self.path,
                     "OMPI_MCA_orte_tmpdir_base": self.path, "PRTE_MCA_prte_tmpdir_base": self.path}
        with Program(shutil.which("bash")) as bash:
            return bash("-ec", preamble + script, cwd=folder, env=variables,
                        **identity).stdout.decode()
