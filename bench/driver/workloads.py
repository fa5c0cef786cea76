"""The workloads and their targets. To add one, write a function here and mark it @workload."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from . import answers, climate, iteration, python, tables
from .contestants import (
    CORES,
    DUCKDB,
    GNU_PARALLEL,
    GNU_SORT,
    JELLYFISH,
    LAUNCH,
    MILLRACE,
    RIPGREP,
    Contestants,
)
from .inputs import Inputs, files_in, html_text, non_latin_text
from .model import MIB, Contestant, Target, Timings, Unavailable, Workload
from .shell import ROOT, output_of, quote

GB = 1e9
SMALL_CAP_MIB = 64
OVERHEAD_MIB = 48  # what a rank may hold beyond --memory

Builder = Callable[[Inputs, Contestants], Workload]


@dataclass
class Entry:
    build: Builder
    description: str
    long: bool


WORKLOADS: dict[str, Entry] = {}


def workload(name: str, long: bool = False) -> Callable[[Builder], Builder]:
    """The function's docstring describes the workload. Long ones run only when asked for."""
    def register(build: Builder) -> Builder:
        WORKLOADS[name] = Entry(build, build.__doc__ or "", long)
        return build
    return register


def faster_than(factor: float, *peers: str) -> Target:
    return Target("speed against " + " + ".join(peers),
                  lambda times: sum(times[peer].median for peer in peers) / times[MILLRACE].median,
                  factor)


def faster_than_best(factor: float, *peers: str) -> Target:
    return Target("speed against the faster of " + " and ".join(peers),
                  lambda times: min(times[peer].median for peer in peers) / times[MILLRACE].median,
                  factor)


def peak_within(mib: int, name: str = MILLRACE) -> Target:
    label = "peak memory a rank" + ("" if name == MILLRACE else f", {name}")
    return Target(label, lambda times: times[name].peak_bytes / MIB, mib, at_most=True, unit="MiB")


def grows_at_most(factor: float, small: str, large: str) -> Target:
    return Target(f"time of {large} over {small}",
                  lambda times: times[large].median / times[small].median, factor, at_most=True)


def count_words(source: Path, make: Contestants, *targets: Target) -> Workload:
    files = files_in(source) if source.is_dir() else [source]
    return Workload([source], [make.wordcount(source), make.duckdb_wordcount(files)], targets)


def search(pattern: str, source: Path, make: Contestants, factor: float) -> Workload:
    contestants = [make.grep(pattern, source), make.ripgrep(pattern, source), make.empty_launch()]
    return Workload([source], contestants, [faster_than(factor, RIPGREP, LAUNCH)])


def sort_two_sizes(make: Contestants, sources: dict[str, Path], *options: str) -> Workload:
    """With no peer: the result must validate, be in order and hold the input's records."""
    def answer() -> str:
        output_of(make.inputs.millrace, "validate", make.output)
        answers.in_order(f"{make.rows} | sort -c")
        return answers.as_multiset(make.rows)

    def records_of(path: Path) -> Callable[[], str]:
        return lambda: answers.as_multiset(quote("cat", path))

    contestants = [replace(make.sort(path, *options), name=name, question=name, answer=answer)
                   for name, path in sources.items()]
    return Workload(list(sources.values()), contestants,
                    expected={name: records_of(path) for name, path in sources.items()})


def query_tables(make: Contestants, query: tables.Query, sources: list[Path],
                 factor: float) -> Workload:
    contestants = [tables.millrace(make, query, sources), tables.duckdb(make, query, sources),
                   tables.polars(make, query, sources)]
    return Workload(sources, contestants, [faster_than_best(factor, DUCKDB, tables.POLARS)])


def query_two_sizes(make: Contestants, query: tables.Query,
                    sources_of: Callable[[int], list[Path]]) -> Workload:
    sources = {"1x": sources_of(tables.ROWS // 10), "10x": sources_of(tables.ROWS)}
    contestants = [replace(tables.millrace(make, query, paths, "--memory", f"{SMALL_CAP_MIB}M"),
                           name=name, question=name) for name, paths in sources.items()]
    targets = [peak_within(SMALL_CAP_MIB + OVERHEAD_MIB, "10x"), grows_at_most(12, "1x", "10x")]
    return Workload([*sources["1x"], *sources["10x"]], contestants, targets,
                    {name: functools.partial(tables.expected, make, query, paths)
                     for name, paths in sources.items()})


def compressed_and_plain(inputs: Inputs, source: Path, program: str,
                         job: Callable[[Path], Contestant], *targets: Target) -> Workload:
    packed = inputs.compressed(source, program)
    return Workload([packed, source], [job(packed), replace(job(source), name="unpacked")], targets)


@workload("text")
def text(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of 24 copies of an English dictionary"""
    return count_words(inputs.text(), make, faster_than(9, DUCKDB), peak_within(300))


@workload("distinct")
def distinct(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of 40 million words, drawn evenly from 10 million"""
    return count_words(inputs.generated("distinct", 0.4 * GB), make, faster_than(5, DUCKDB))


@workload("onefile")
def onefile(inputs: Inputs, make: Contestants) -> Workload:
    """The word count of `distinct` into one HDF5 file, against a folder"""
    source = inputs.generated("distinct", 0.4 * GB)
    folder = replace(make.wordcount(source), name="into a folder")
    return Workload([source], [make.wordcount_to_file(source), folder],
                    [faster_than(0.85, folder.name)])


@workload("html")
def html(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of HTML, which has long words"""
    return count_words(inputs.repeated(html_text, lambda _: GB), make, faster_than(5, DUCKDB))


@workload("non-latin")
def non_latin(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of Arabic, Chinese, Japanese, Persian and Russian"""
    return count_words(inputs.repeated(non_latin_text, lambda _: GB), make, faster_than(2, DUCKDB))


@workload("bgzf")
def bgzf(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of 12 copies of the dictionary as one BGZF file"""
    return compressed_and_plain(inputs, inputs.joined(inputs.text(12)), "bgzip", make.wordcount,
                                faster_than(0.6, "unpacked"))


@workload("gzip")
def gzip_stream(inputs: Inputs, make: Contestants) -> Workload:
    """The same as one gzip stream"""
    return compressed_and_plain(inputs, inputs.joined(inputs.text(12)), "gzip", make.wordcount)


@workload("sort")
def sort(inputs: Inputs, make: Contestants) -> Workload:
    """Sort of 10 million 100-byte records"""
    records = inputs.generated("records", GB)
    contestants = [make.sort(records), make.duckdb_sort(records), make.gnu_sort(records, "4G")]
    return Workload([records], contestants, [faster_than(3.5, DUCKDB)])


@workload("checkpoint")
def checkpoint(inputs: Inputs, make: Contestants) -> Workload:
    """The same sort with a checkpoint"""
    records = inputs.generated("records", GB)
    saving = make.sort(records, "--checkpoint", str(make.output.with_name("saved")))
    plain = replace(make.sort(records), name="without")
    return Workload([records], [saving, plain], [faster_than(0.8, plain.name)])


@workload("spill")
def spill(inputs: Inputs, make: Contestants) -> Workload:
    """The same sort in 200 MiB of memory"""
    records = inputs.generated("records", GB)
    contestants = [make.sort(records, "--memory", "100M"), make.gnu_sort(records, "200M")]
    return Workload([records], contestants,
                    [faster_than(4, GNU_SORT), peak_within(100 + OVERHEAD_MIB)])


@workload("regex")
def regex(inputs: Inputs, make: Contestants) -> Workload:
    """grep of the dictionaries for a regular expression"""
    return search("[A-Z][a-z]+ [0-9]{4}", inputs.text(), make, 1.2)


@workload("literal")
def literal(inputs: Inputs, make: Contestants) -> Workload:
    """grep of the dictionaries for a rare word"""
    # The start of the dictionary, which is all that a small --scale reads, has no xylophone.
    return search("xylophone" if inputs.scale >= 1 / 3 else "Dictionary", inputs.text(), make, 0.9)


@workload("kmer")
def kmer(inputs: Inputs, make: Contestants) -> Workload:
    """Canonical 31-mers of 500 MB of FASTQ, at 30-fold coverage"""
    reads = inputs.reads(0.5 * GB)
    contestants = [make.kmer(reads, 31), make.jellyfish(reads, 31), make.kmc(reads, 31)]
    return Workload([reads], contestants, [faster_than(2, JELLYFISH)])


@workload("few")
def few(inputs: Inputs, make: Contestants) -> Workload:
    """A sum over 10 million rows of CSV, in 100 groups"""
    return query_tables(make, tables.FEW, [tables.groups(make)], 1.5)


@workload("few-bgzf")
def few_bgzf(inputs: Inputs, make: Contestants) -> Workload:
    """The same sum over one BGZF file"""
    return compressed_and_plain(inputs, tables.groups(make), "bgzip",
                                lambda path: tables.millrace(make, tables.FEW, [path]))


@workload("many")
def many(inputs: Inputs, make: Contestants) -> Workload:
    """A sum and a mean over the same rows, in 100,000 groups"""
    return query_tables(make, tables.MANY, [tables.groups(make)], 2)


@workload("unique")
def unique(inputs: Inputs, make: Contestants) -> Workload:
    """A sum and a count by six columns, in 10 million groups"""
    return query_tables(make, tables.UNIQUE, [tables.groups(make)], 2)


@workload("join")
def join(inputs: Inputs, make: Contestants) -> Workload:
    """A join of 10 million rows with 10 million, on an integer"""
    return query_tables(make, tables.JOIN, tables.join_sides(make), 1.5)


@workload("unique-spill")
def unique_spill(inputs: Inputs, make: Contestants) -> Workload:
    """1 million groups and 10 million at --memory 64M"""
    return query_two_sizes(make, tables.UNIQUE, lambda rows: [tables.groups(make, rows)])


@workload("join-spill")
def join_spill(inputs: Inputs, make: Contestants) -> Workload:
    """A join of 1 million rows and of 10 million at --memory 64M"""
    return query_two_sizes(make, tables.JOIN, lambda rows: tables.join_sides(make, rows))


@workload("stream")
def stream(inputs: Inputs, make: Contestants) -> Workload:
    """10 million lines through cat as both mapper and reducer"""
    source = inputs.generated("records", GB)
    megabytes = source.stat().st_size / 1e6
    job = make.millrace("stream", "--map", "cat", "--reduce", "cat", source)
    speed = Target("throughput", lambda times: megabytes / times[MILLRACE].median, 100, unit="MB/s")
    lines = r"tr -d '\r' < " + quote(source)
    return Workload([source], [job], [speed], {"": lambda: answers.in_any_order(lines)})


@workload("commands")
def commands(inputs: Inputs, make: Contestants) -> Workload:
    """One trivial shell command for each of 5,000 small files"""
    count = inputs.scaled(5000)

    def make_files(folder: Path) -> None:
        folder.mkdir()
        for number in range(count):
            (folder / f"{number:07}").write_text("line\n")

    folder = inputs.cached(f"files-{count}", make_files)
    command = 'echo "$1"'
    job = make.millrace("stream", "--whole-files", "--map", command, "--reduce", "NONE", folder)
    job.answer = lambda: answers.in_any_order(make.rows)
    script = (quote("find", folder, "-type", "f", "-print0") + " | " +
              quote(make.require("xargs", "xargs"), "-0", "-n1", f"-P{CORES}", "sh", "-c", command,
                    "sh"))
    xargs = Contestant("xargs", ["sh", "-c", script],
                       lambda: answers.in_any_order(quote("cat", make.output)), stdout=make.output)
    cost = Target("cost of a command against xargs", at_most=True, limit=2, figure=lambda times: (
        times[MILLRACE].median - times[LAUNCH].median) / times["xargs"].median)
    return Workload([folder], [job, xargs, make.empty_launch()], [cost])


@workload("books")
def books(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of a few books, with no launcher"""
    folder = Path(os.environ.get("MILLRACE_BOOKS", ROOT.parent / "shared" / "books")).resolve()
    if not folder.is_dir():
        raise Unavailable(f"no books in {folder}; MILLRACE_BOOKS names another folder")
    return Workload([folder], [make.wordcount(folder, ranks=0), make.empty_launch()],
                    [faster_than(2, LAUNCH)], {"": lambda: answers.word_counts(files_in(folder))})


def monthly_means(make: Contestants, layout: str, *targets: Target) -> Workload:
    folder = climate.files(make, layout)
    contestants = [climate.millrace(make, folder), climate.cdo(make, folder),
                   climate.xarray(make, folder)]
    return Workload([folder], contestants, targets, {"": lambda: climate.RIGHT_ANSWER})


@workload("climate")
def climate_daily(inputs: Inputs, make: Contestants) -> Workload:
    """Mean of each cell by month, of 24 compressed NetCDF files with a chunk a day"""
    return monthly_means(make, "daily", faster_than_best(3, climate.CDO, climate.XARRAY))


@workload("climate-time")
def climate_series(inputs: Inputs, make: Contestants) -> Workload:
    """The same, with chunks that run along time"""
    return monthly_means(make, "series")


@workload("climate-f32")
def climate_float32(inputs: Inputs, make: Contestants) -> Workload:
    """The same of uncompressed float32, beside the time to read it"""
    means = monthly_means(make, "float32")
    return replace(means, contestants=[*means.contestants, climate.reading(means.inputs[0])])


@workload("climate-64M", long=True)
def climate_in_little_memory(inputs: Inputs, make: Contestants) -> Workload:
    """The monthly means of 24 files and of 240 at --memory 64M"""
    folders = {"1x": climate.files(make), "10x": climate.files(make, months=240)}
    contestants = [replace(climate.millrace(make, folder, "--memory", f"{SMALL_CAP_MIB}M"),
                           name=name)
                   for name, folder in folders.items()]
    growth = Target("peak memory of 10x over 1x",
                    lambda times: times["10x"].peak_bytes / times["1x"].peak_bytes,
                    1.1, at_most=True)
    return Workload(list(folders.values()), contestants,
                    [*(peak_within(SMALL_CAP_MIB + OVERHEAD_MIB, name) for name in folders),
                     growth],
                    {"": lambda: climate.RIGHT_ANSWER})


def against_graph_peers(make: Contestants, job: str, factor: float) -> Workload:
    edges = iteration.graph(make, "rmat")
    peers = iteration.SCIPY, iteration.NETWORKIT
    return Workload([edges], iteration.on_graph(make, job, edges, *peers),
                    [faster_than_best(factor, *peers)])


@workload("pagerank")
def pagerank(inputs: Inputs, make: Contestants) -> Workload:
    """PageRank of an R-MAT graph of 16 million edges"""
    return against_graph_peers(make, "pagerank", 2)


@workload("pagerank-80")
def pagerank_of_many_rounds(inputs: Inputs, make: Contestants) -> Workload:
    """PageRank of 8 million edges between near nodes, which takes about 80 iterations"""
    edges = iteration.graph(make, "local")
    return Workload([edges], iteration.on_graph(make, "pagerank", edges, iteration.SCIPY),
                    [faster_than(1, iteration.SCIPY)])


@workload("components")
def components(inputs: Inputs, make: Contestants) -> Workload:
    """Connected components of the R-MAT graph"""
    return against_graph_peers(make, "components", 3)


def cluster_points(make: Contestants, centres: int) -> Workload:
    points = iteration.points(make)
    return Workload([points], iteration.kmeans(make, points, centres),
                    [faster_than(1, iteration.SCIPY)])


@workload("kmeans-16")
def kmeans_16(inputs: Inputs, make: Contestants) -> Workload:
    """20 rounds of k-means with 16 centres, on a million points of 8 dimensions"""
    return cluster_points(make, 16)


@workload("kmeans-128")
def kmeans_128(inputs: Inputs, make: Contestants) -> Workload:
    """The same with 128 centres"""
    return cluster_points(make, 128)
@workload("sweep")
def sweep(inputs: Inputs, make: Contestants) -> Workload:
    """A sweep of 10,000 points that each run echo"""
    count = inputs.scaled(10_000)
    outputs = make.rows + " | tail -n+2 | cut -d, -f4 | tr -d '\"'"
    job = make.millrace("sweep", "--grid", f"n=0:{count}")
    job = replace(job, command=[*job.command, "--", "echo", "{n}"],
                  answer=lambda: answers.in_order(outputs))
    parallel = [make.require(GNU_PARALLEL, "parallel"), f"-j{CORES}", "--keep-order"]
    peer = Contestant(GNU_PARALLEL, [*parallel, "echo", ":::", *map(str, range(count))],
                      lambda: answers.in_order(quote("cat", make.output)), stdout=make.output)
    return Workload([], [job, peer], [faster_than(1, GNU_PARALLEL)])


@workload("tasks")
def python_tasks(inputs: Inputs, make: Contestants) -> Workload:
    """A trivial Python function on 5,000 items"""
    count = inputs.scaled(5000)
    return Workload([], python.tasks(make, count), [faster_than(8, python.DASK)],
                    {"": lambda: answers.summary_of(b"%d\n" % n**2 for n in range(count))})


@workload("python")
def python_words(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of 120 MB by Python functions of one record"""
    source = inputs.text(3)
    return Workload([source], python.words(make, source), [faster_than(1.3, python.SERIAL)])


@workload("batches")
def python_batches(inputs: Inputs, make: Contestants) -> Workload:
    """NumPy's histogramdd over batches of 30 million particles in HDF5"""
    source = python.particles(make, inputs.scaled(30e6))
    target = Target(f"time over that of {python.MPI4PY}",
                    lambda times: times[MILLRACE].median / times[python.MPI4PY].median, 1.2,
                    at_most=True)
    return Workload([source], python.batches(make, source), [target])


@workload("ranks")
def one_rank_against_two(inputs: Inputs, make: Contestants) -> Workload:
    """Word count of the dictionaries on one rank and on two"""
    def pair(name: str, ranks: int) -> list[Contestant]:
        idle = make.wordcount(inputs.one_word(), ranks)
        return [replace(make.wordcount(inputs.text(), ranks), name=name),
                replace(idle, name=f"{name}, one word", question="one word")]

    def speedup(times: Timings) -> float:
        one, two = (times[name].median - times[f"{name}, one word"].median
                    for name in ("1 rank", "2 ranks"))
        return one / two if two > 0 else 0

    return Workload([inputs.text()], pair("1 rank", 1) + pair("2 ranks", 2),
                    [Target("2 ranks against 1, launch aside", speedup, 1.7)])


@workload("tenfold")
def tenfold(inputs: Inputs, make: Contestants) -> Workload:
    """Sort in memory, of 2 million records and of 20 million"""
    sources = {"1x": inputs.generated("records", 0.2 * GB),
               "10x": inputs.generated("records", 2 * GB)}
    return replace(sort_two_sizes(make, sources), targets=[grows_at_most(12, "1x", "10x")])


@workload("out-of-core", long=True)
def out_of_core(inputs: Inputs, make: Contestants) -> Workload:
    """Sort of 1 GB and of 10 GB at --memory 64M"""
    sources = {"1x": inputs.generated("records", GB), "10x": inputs.generated("records", 10 * GB)}
    records = inputs.scaled(GB) / 100
    n_log_n = round(10 * math.log(10 * records) / math.log(records), 2)
    targets = [peak_within(SMALL_CAP_MIB + OVERHEAD_MIB, name) for name in sources]
    return replace(sort_two_sizes(make, sources, "--memory", f"{SMALL_CAP_MIB}M"),
                   targets=[*targets, grows_at_most(n_log_n, "1x", "10x")])


@workload("one-key", long=True)
def one_key(inputs: Inputs, make: Contestants) -> Workload:
    """One key with 40 million values at --memory 64M"""
    values = inputs.scaled(40e6)
    source = inputs.one_key(values)
    count_in_order = "awk '$2 == NR { right++ } END { if (NR) print NR, right }'"
    job = make.millrace("stream", "--map", "cat", "--reduce", count_in_order,
                        "--memory", f"{SMALL_CAP_MIB}M", source)
    return Workload([source], [job], [peak_within(SMALL_CAP_MIB + OVERHEAD_MIB)],
                    {"": lambda: answers.summary_of([b"%d %d\n" % (values, values)])})
