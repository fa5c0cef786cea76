"""--report and --stats. Pages are parsed here, and laid out by a real browser."""

import json
import os
import re
import shutil
import signal
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest

from launch import ROOT, wait_until
from results import read_rows

SAMPLE = ROOT / "data" / "sample"
MARKUP = "<img src=x onerror=alert(1)><script>&amp;'\"`"
OUR_TAGS = set("html head meta title style body h1 h2 h3 p span section div b code pre progress"
               " table tr th td svg g rect path circle text".split())

# Runs in a page that holds the report in a frame, since the report allows itself no script.
INSPECTOR = """<!DOCTYPE html><iframe src="report.html" width=1200 height=800></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, all = what => [...page.querySelectorAll(what)];
  const box = node => node.getBoundingClientRect();
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom
                         && b.top + 2 < a.bottom;
  const labels = all("text"), boxes = labels.map(box);
  document.querySelector("pre").textContent = JSON.stringify({
    width: page.documentElement.scrollWidth, height: box(page.body).height,
    charts: all(".chart").filter(chart => box(chart).height > 50).length,
    smallest_label: Math.min(...boxes.map(each => Math.min(each.height, 2 * each.width))),
    overlapping: labels.filter((_, i) => boxes.some((b, j) => j < i && meet(boxes[i], b)))
                       .map(label => label.textContent),
    cut_off: labels.filter((label, i) => {
      const chart = box(label.ownerSVGElement);
      return boxes[i].left < chart.left - 1 || boxes[i].right > chart.right + 1;
    }).map(label => label.textContent),
    failure_colours: all(".chart rect.failed").map(each => getComputedStyle(each).fill),
  });
}</script>"""


class Page(HTMLParser):
    """`text` is by section, and `shapes` counts the classes within charts."""

    def __init__(self, path="report.html"):
        super().__init__()
        self.source = Path(path).read_text(encoding="utf-8")
        self.text, self.shapes, self.section = {"": ""}, Counter(), ""
        self.feed(self.source)
        assert self.source.endswith("</html>\n")
        self.state = re.search(r"id=state class=(\w+)", self.source)[1]

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        assert tag in OUR_TAGS and not {"src", "href"} & set(named)
        if tag == "section":
            self.section = named["id"]
            self.text[self.section] = ""
        if tag in ("rect", "path"):
            self.shapes[self.section, named.get("class")] += 1

    def handle_data(self, data):
        self.text[self.section] += data + " "


def write_orders(orders, path="in"):
    """Each order is a split of its own under the option that this returns."""
    Path(path).write_text("".join(order.ljust(63) + "\n" for order in orders))
    return "--split-size=64"


def test_a_healthy_run_agrees_with_its_stats(millrace):
    millrace("wordcount", SAMPLE, "--split-size=200", "--reducers=5", "--no-backup-tasks",
             "-o", "out", "--report=report.html", "--stats=stats.json", ranks=3)
    page, stats = Page(), json.loads(Path("stats.json").read_text())
    words = sum(len(path.read_bytes().split()) for path in SAMPLE.iterdir())
    assert page.state == "succeeded" and "http-equiv=refresh" not in page.source
    assert re.search(rf"words\s+{words:,}", page.text["counters"])
    assert f"{len(read_rows('out')):,} rows" in page.text["figures"]
    assert len(re.findall(r"map task \d+ on rank", page.text["timeline"])) == stats["map_attempts"]
    assert len(re.findall(r"rank \d to rank \d", page.text["shuffle"])) == 9
    assert page.shapes["skew", "reduce"] == 5 and page.shapes["phases", "map"] == 1
    assert "incidents" not in page.text and page.text["advice"]


def test_the_page_is_live_whole_and_never_an_input(program):
    Path("books").mkdir()
    Path("books/in").write_text("count a\ncount b\ncount c\nwait go\n")
    Path("books/report.html").touch()
    job = program("obey").start("books", "--split-size=8", "-o", "out",
                                "--report=books/report.html")
    wait_until(lambda: Path("books/report.html").read_text())
    wait_until(lambda: "map 75%" in Page("books/report.html").text["progress"])
    with open("books/report.html", encoding="utf-8") as held:
        live = Page("books/report.html")
        assert live.state == "running" and "http-equiv=refresh" in live.source
        assert live.shapes["timeline", "map running"] == 1
        Path("go").touch()
        job.wait()
        assert "class=running" in held.read()  # replaced, not written over
    assert Page("books/report.html").state == "succeeded"
    assert len(read_rows("out")) == 4
    assert sorted(os.listdir("books")) == ["in", "report.html"]


def test_a_failure_is_left_behind_and_users_text_stays_text(program):
    name = os.fsdecode(MARKUP.encode() + b"\x1b\xff")
    Path(name).write_text(f"fail {MARKUP}</pre>\n")
    program("obey")(name, "-o", "out", "--report=report.html", status=1)
    page = Page()
    assert page.state == "failed" and f"{MARKUP}</pre>" in page.text["error"]
    assert MARKUP + r"\x1b\xff" in page.text["settings"]
    assert page.text["incidents"].count(MARKUP) == page.shapes["timeline", "failed"] == 4


def test_a_refusal_and_a_stop_are_shown(millrace, program):
    millrace("sort", "absent", "--report=report.html", status=2)
    assert "absent" in Page().text["error"]
    Path("in").write_text("wait for ever\n")
    job = program("obey").start("in", "--checkpoint=saved", "--report=report.html")
    wait_until(lambda: Page().state == "running")
    job.send_signal(signal.SIGTERM)
    job.wait(75)
    assert Page().state == "stopped"


def test_losses_failures_and_backups_are_marked(program):
    orders = ["rank 1 wait for ever\nrank 2 die"] * 16
    orders += [f"count {MARKUP}", "once fail a passing fault", *["sleep 5"] * 20]
    program("obey")("in", write_orders(orders), "-o", "out", "--report=report.html",
                    "--stats=stats.json", ranks=4)
    page, stats = Page(), json.loads(Path("stats.json").read_text())
    assert page.shapes["timeline", "cross"] == stats["workers_lost"] == 1
    assert page.shapes["timeline", "backup"] > 0 and stats["backup_attempts"] > 0
    assert re.search(r"rank 2 on \S+\s+Lost:\s+it was killed by signal 9", page.text["incidents"])
    assert "a passing fault" in page.text["incidents"] and MARKUP in page.text["counters"]
    assert "Lost ranks" in page.text["advice"] and "Spilling" not in page.text["advice"]


def test_the_memory_that_it_advises_ends_the_spills(millrace):
    millrace("gen", "records", "--size=30M", "-o", "in")
    command = ["sort", "in", "-o", "out", "--overwrite", "--report=report.html"]
    millrace(*command, "--memory=32M")
    assert Page().shapes["spills", "spilled"] == 1
    millrace(*command, *re.search(r"--memory \d+M", Page().text["advice"])[0].split())
    assert "stayed in memory" in Page().text["spills"]


def test_stages_are_listed_and_add_up(millrace):
    Path("edges").write_text("a b\nb c\nd e\n")
    millrace("components", "edges", "-o", "out", "--report=report.html", "--stats=stats.json")
    stats = json.loads(Path("stats.json").read_text())
    assert len(stats["stages"]) == Page().shapes["stages", "plan"] > 2
    for name in ("map_tasks", "reduce_tasks", "shuffled_bytes"):
        assert stats[name] == sum(stage[name] for stage in stats["stages"])
    assert stats["map_attempts"] == stats["map_tasks"] and stats["output_rows"] == 5


@pytest.mark.parametrize("option", ["--report", "--stats"])
@pytest.mark.parametrize("path, message", [
    ("absent/file", "cannot write absent/file"), (".", "is a folder"), ("./in", "is an input"),
    ("link", "is a link"), ("./out", "outside the output"), ("other", "both name")])
def test_a_file_that_would_do_harm_is_refused_at_once(millrace, option, path, message):
    Path("in").write_text("precious\n")
    Path("link").symlink_to("in")
    other = "--stats" if option == "--report" else "--report"
    done = millrace("sort", "in", "-o", "out", option, path, other, "other", status=2)
    assert message in done.stderr
    assert sorted(os.listdir()) == ["in", "link"] and Path("in").read_text() == "precious\n"


@pytest.mark.parametrize("ranks", [None, 2])
def test_standard_streams_get_one_copy(program, ranks):
    Path("in").write_text("count a\nsleep 1200\n")  # long enough for a live page
    done = program("obey")("in", "-o", "out", "--stats=/dev/stdout", "--quiet",
                           "--report=/dev/stderr", ranks=ranks)
    assert json.loads(done.stdout)["output_rows"] == len(read_rows("out"))
    assert done.stderr.count("<!DOCTYPE") == 1 and "class=succeeded" in done.stderr


def test_stats_follow_printed_rows(millrace):
    Path("in").write_text("b\na\n")
    with open("printed", "wb") as printed:
        millrace("sort", "in", "--stats=/dev/stdout", stdout=printed)
    first, second, stats = Path("printed").read_text().split("\n", 2)
    assert (first, second, json.loads(stats)["output_rows"]) == ("a", "b", 2)


def test_a_named_pipe_is_written_if_it_has_a_reader(millrace):
    Path("in").write_text("a\n")
    os.mkfifo("pipe")
    assert "nobody is reading" in millrace("sort", "in", "--stats=pipe").stderr
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        millrace("sort", "in", "--stats=pipe")
        assert json.load(pipe)["output_rows"] == 1


def test_a_page_that_can_no_longer_be_written_costs_no_job(program):
    Path("in").write_text("wait go\n")
    Path("pages").mkdir()
    job = program("obey").start("in", "-o", "out", "--report=pages/report.html")
    wait_until(Path("pages/report.html").exists)
    Path("pages").rename("moved")
    Path("go").touch()
    assert "warning: cannot write pages/report.html" in job.wait().stderr
    assert len(read_rows("out")) == 1


@pytest.mark.parametrize("ranks, splits, partitions, charts",
                         [(4, 60, 16, 6), (1000, 32000, 4000, 7)])
def test_a_browser_lays_it_out_legibly(program, ranks, splits, partitions, charts):
    browser = shutil.which("chromium") or pytest.skip("there is no chromium")
    program("imagine_run")(ranks, splits, partitions, "report.html")
    assert len(Page().source) < 1 << 20 and f"rank {ranks * 2 // 3} " in Page().text["timeline"]
    Path("inspector.html").write_text(INSPECTOR)
    shown = program(Path(browser))(
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
        "--disable-background-networking", "--disable-component-update", "--user-data-dir=profile",
        "--allow-file-access-from-files", *(["--no-sandbox"] if os.geteuid() == 0 else []),
        "--dump-dom", Path("inspector.html").resolve().as_uri()).stdout.decode()
    seen = json.loads(re.search(r"<pre>(.*?)</pre>", shown)[1])
    assert seen["width"] <= 1200 and seen["height"] < 3500 and seen["charts"] == charts
    assert seen["smallest_label"] >= 11 and seen["overlapping"] == seen["cut_off"] == []
    assert set(seen["failure_colours"]) == {"rgb(207, 46, 46)"}
