"""The manual: its examples run, its links resolve, and it leaves out no function.

In a page, the block after "Save this as `NAME`:" is a file. In a `console` block the lines that
start with "$ " are run, and the others are what they must print.
"""

import re
import shutil

import pytest

from installed import Home, needs_plain_build
from launch import BUILD, ROOT, Program
from python_support import INTERPRETER, Python

BLOCK = re.compile(r"(?:[Ss]ave\sthis\sas\s`([^`]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
BLOCK_OF_ANY_KIND = re.compile(r"```.*?```", re.DOTALL)
PAGES = sorted((ROOT / "docs").glob("*.md"))


@pytest.fixture(scope="module")
def home():
    with Home() as made:
        yield made


def transcript(page, folder):
    """Saves the page's files, and returns its commands and what they must print."""
    script, expected = "", ""
    for name, language, text in BLOCK.findall(page.read_text()):
        if name:
            (folder / name).write_text(text)
        elif language == "console":
            for line in text.splitlines(keepends=True):
                expected += line
                if line.startswith("$ "):
                    script += f"cat <<'SHOWN'\n{line}SHOWN\n{line[2:]}"
        else:
            assert language == "sh", f"{page} has {language} that no test runs"
    assert "--ranks" in script or "mpirun" in script
    return script, expected


def follow(page, home, folder):
    """Does as the page says, in one shell."""
    script, expected = transcript(ROOT / "docs" / page, folder)
    assert home.run(script, folder) == expected


@needs_plain_build
def test_the_readmes_examples_need_no_installation(tmp_path):
    Python()  # skips without the package
    (tmp_path / "build").symlink_to(BUILD)
    shutil.copytree(ROOT / "data", tmp_path / "data")
    script, expected = transcript(ROOT / "README.md", tmp_path)
    with Program(shutil.which("bash")) as bash:
        done = bash("-ec", script.replace("/usr/bin/python3", str(INTERPRETER)), cwd=tmp_path)
    assert done.stdout.decode() == expected.replace("/usr/bin/python3", str(INTERPRETER))


@needs_plain_build
@pytest.mark.parametrize("page",
                         ["tutorial.md", "api.md", "arrays.md", "array-jobs.md", "tables.md",
                                  "aggregate.md", "sweep.md"])
def test_examples_from_an_empty_folder(home, page):
    follow(page, home, home.folder())


@needs_plain_build
def test_streaming_examples(home):
    folder = home.folder()
    shutil.copytree(home.prefix / "share/millrace/examples/streaming", folder, dirs_exist_ok=True)
    follow("streaming.md", home, folder)


def test_the_reference_has_every_function_and_no_other():
    headers = "".join(path.read_text() for path in (ROOT / "include" / "millrace").glob("*.h"))
    declared = re.findall(r"^(?:MR_API|static inline) [^(]*\b(mr_\w+)\(", headers, re.MULTILINE)
    described = [name for line in (ROOT / "docs" / "api.md").read_text().splitlines()
                 if line.startswith("| `")
                 for name in re.findall(r"`(mr_\w+)\(", line.split("|")[1])]
    assert "mr_main" in declared
    assert set(described) == set(declared)


def prose(page):
    return BLOCK_OF_ANY_KIND.sub("", page.read_text())


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def links(page):
    """Each link to a file of the project, as the file and an anchor or ""."""
    for target in re.findall(r"\]\(([^)]+)\)", prose(page)):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES],
                         ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [f"{file}#{anchor}" for file, anchor in links(page)
              if not file.exists() or (anchor and anchor not in anchors(file))]
    assert broken == []


def test_the_readme_links_every_page():
    assert PAGES
    assert set(PAGES) <= {file for file, _ in links(ROOT / "README.md")}


def test_the_architecture_lists_the_layers_in_order():
    layers = re.findall(r"^(?:add_subdirectory|millrace_add_layer)\(([\w/]+)",
                        (ROOT / "src" / "CMakeLists.txt").read_text(), re.MULTILINE)
    assert "base" in layers
    assert re.findall(r"^\| `([\w/]+)` \|", prose(ROOT / "docs" / "architecture.md"),
                      re.MULTILINE) == layers
