"""Installing and packaging, as the author of a job outside the tree meets them."""

import lzma
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from installed import CMAKE, LIBDIR, Home, needs_plain_build
from launch import BUILD, ROOT

pytestmark = needs_plain_build

CPACK = Path(CMAKE).with_name("cpack")
COUNTS = "a\t1\nb\t2\n"
# Names that the library uses inside, which must be free for a user's program.
CLASHING_NAMES = "int buffer_append, array_new, engine_run;\n"


@pytest.fixture(scope="module")
def home():
    with Home() as made:
        yield made


@pytest.fixture
def project(home):
    folder = home.folder()
    shutil.copy(home.prefix / "share/millrace/examples/wordcount.c", folder)
    (folder / "names.c").write_text(CLASHING_NAMES)
    (folder / "in").write_bytes(lzma.compress(b"b a b\n"))  # which needs a module
    return folder


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needs_shared_library(program):
    return "libmillrace.so.0" in output_of("readelf", "-d", program)


@pytest.mark.parametrize("package", ["millrace", "millrace-static"])
def test_building_with_pkg_config(home, project, package):
    printed = home.run(f"""cc wordcount.c names.c -o count $(pkg-config --cflags --libs {package})
                           mpirun -np 2 ./count in -o out.h5; millrace cat out.h5""", project)
    assert printed == COUNTS
    assert needs_shared_library(project / "count") == (package == "millrace")


def test_building_with_cmake(home, project):
    (project / "client.c").write_text("#include <millrace/kv.h>\n"
                                      "int main(void) { mr_kv_free(NULL); return 0; }\n")
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.18)
        project(outside C)
        find_package(Millrace 0.1 REQUIRED)
        foreach(kind millrace static)
          add_executable(with_${kind} wordcount.c names.c)
          target_link_libraries(with_${kind} Millrace::${kind})
        endforeach()
        add_executable(client client.c)
        target_link_libraries(client Millrace::kv)""")
    printed = home.run("""cmake -B b >&2; cmake --build b >&2; b/client
                          mpirun -np 2 b/with_millrace in; b/with_static in""", project)
    assert printed == 2 * COUNTS
    assert needs_shared_library(project / "b/with_millrace")
    assert not needs_shared_library(project / "b/with_static")


def test_the_program_finds_its_parts(home, project, millrace):
    printed = home.run("""ln -s "$(command -v millrace)" link; ./link wordcount in
                          millrace stream --map 'echo ran' in
                          for name in crawl kv; do millrace $name --help || true; done""", project)
    helps = [millrace(name, "--help", status=None).stdout.decode() for name in ("crawl", "kv")]
    streamed = millrace("stream", "--map", "echo ran", project / "in").stdout.decode()
    assert printed == COUNTS + streamed + "".join(helps)


def test_libraries_show_the_public_functions_and_nothing_else(home):
    def visible(name, scope):
        listing = output_of("nm", scope, "--defined-only", home.prefix / LIBDIR / name)
        return set(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE))

    headers = "".join(path.read_text() for path in (home.prefix / "include/millrace").iterdir())
    declared = set(re.findall(r"^MR_API [^(]*\b(mr_\w+)\(", headers, re.MULTILINE))
    client = {name for name in declared if name.startswith("mr_kv_")}
    assert visible("libmillrace.so", "-D") == declared - client
    assert visible("libmillrace.a", "-g") == declared - client
    assert visible("libmillrace_kv.so", "-D") == client


def test_each_header_stands_alone_in_c_and_cxx(home, project):
    (project / "embeds.cc").write_text("""#include <millrace/embed.h>
        int main() { return mr_run(nullptr, MPI_COMM_NULL) == MR_REFUSED ? 0 : 1; }""")
    home.run("""strict="-Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags millrace)"
                for path in ~/.local/include/millrace/*.h; do
                    echo "#include <millrace/${path##*/}>" > "only_${path##*/}.c"
                done
                cc -std=c99 -fsyntax-only $strict only_*.c
                c++ -std=c++11 -fsyntax-only $strict -x c++ only_*.c
                c++ embeds.cc $(pkg-config --cflags --libs millrace); ./a.out""", project)


def test_nothing_installed_leads_back_to_the_tree(home):
    libraries = home.prefix / LIBDIR
    texts = [path.read_text() for pattern in ("cmake/*/*", "pkgconfig/*")
             for path in libraries.glob(pattern)]
    texts += [output_of("readelf", "-d", path)
              for path in (home.prefix / "bin/millrace", *libraries.glob("*.so"),
                           *libraries.glob("millrace-*/*"))]
    assert not [text for text in texts if f"{BUILD}" in text or f"{ROOT}/" in text]


def test_the_manual_page_has_every_command_and_option(home, millrace):
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                           home.prefix / "share/man/man1/millrace.1"],
                          check=True, capture_output=True, text=True)
    assert done.stderr == ""
    commands = re.findall(r"^  ([a-z]+)  ", millrace("--help").stdout.decode(), re.MULTILINE)
    assert {"wordcount", "stream", "cat"} <= set(commands)
    for command in commands:
        assert f"\n   {command}\n" in done.stdout
        for option in re.findall(r"--[a-z-]+", millrace(command, "--help").stdout.decode()):
            assert option in done.stdout


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="a .deb needs dpkg-dev")
def test_the_debian_package(program):
    program(CPACK)("--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd(), timeout=300)
    [package] = Path().glob("millrace_*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    for name in ("openmpi-bin", "libopenmpi-dev", "libhdf5", "libjansson", "libpcre2", "libc6",
                 "libarchive"):
        assert name in depends
    output_of("dpkg-deb", "--extract", package, "root")
    assert [path.name for path in Path("root").iterdir()] == ["usr"]
    [description] = Path("root").rglob("millrace.pc")
    flags = output_of("pkg-config", "--cflags", "--libs", description.resolve()).split()
    output_of("cc", "root/usr/share/millrace/examples/wordcount.c", "-o", "count", *flags)
    Path("in").write_bytes(lzma.compress(b"b a b\n"))
    program(Path("count").resolve())("in", "-o", "out", ranks=2)
    assert output_of("root/usr/bin/millrace", "cat", "out") == COUNTS
    assert output_of("root/usr/bin/millrace", "stream", "--map", "wc -w", "in").split() == ["3"]


def test_the_source_archive_has_the_source_alone(program):
    program(CPACK)("--config", BUILD / "CPackSourceConfig.cmake", "-B", Path.cwd())
    [path] = Path().glob("millrace-*.tar.gz")
    with tarfile.open(path) as archive:
        names = {member.name.partition("/")[2] for member in archive if not member.isdir()}
    assert {"CMakeLists.txt", "docs/building.md", "src/cli/main.c", ".ci/run"} <= names
    assert not [name for name in names if re.search(r"^(build|\.git/)|\.o$|__pycache__", name)]
