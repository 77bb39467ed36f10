# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd report`."""

import base64
import csv
import json
import math
import os
import random
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import CACHESSD, ROOT, run, sets
from lab_harness import QUICK, SAMPLE, one_line, rows, sample, sweep

sys.path.insert(0, str(ROOT / "scripts/python"))

from cachessd_lab import LabError, outlines, report  # noqa: E402
from cachessd_lab.measures import cells  # noqa: E402
from cachessd_lab.report import charts  # noqa: E402
from cachessd_lab.report.summary import Best, summary  # noqa: E402

# Debian's matplotlib is the oldest that must do, and that of our Python tools is the newest.
OLD, NEW = (
    {"env": os.environ | {"CACHESSD_PYTHON": p}} for p in ("/usr/bin/python3", sys.executable)
)
FIGURES = "latency read-latency write-latency throughput bandwidth read-cdf read-tail write-cdf "
FIGURES += "write-tail hit-ratio prefetch write-amplification wear partition"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Its folder, and its runs."""
    folder = tmp_path_factory.mktemp("swept")
    sample(folder / "a.csv")
    (folder / "b.csv").write_text("".join(SAMPLE.read_text().splitlines(True)[:2000]))
    grid = ["--schemes=lru,readahead", "--set=buffer.size=4MiB,1MiB", "--seeds=2"]
    drive = ["--set=capacity=128MiB", "--set=ftl.precondition=steady"]
    runs = sweep("a.csv", "b.csv", *grid, *drive, cwd=folder)
    return folder / "sweep-results", runs


def test_the_page_stands_alone_and_each_number_leads_to_its_runs(swept):
    folder, runs = swept
    done = run(CACHESSD, "report", folder, "--out=out", "--where=buffer.size=1MiB", **OLD)
    assert done.stdout == "out/report.html\n" and len(done.stderr.splitlines()) == 1
    page = Page("out/report.html")
    figures = [Path(f"out/figures/{name}.svg") for name in FIGURES.split()]
    embedded = [base64.b64decode(source.partition(",")[2]) for source in page.values("src")]
    assert embedded == [figure.read_bytes() for figure in figures]
    links = page.values("href")
    inside = {f"#{name}" for name in page.values("id")}
    assert set(links) - inside == {f"figures/{f.name}" for f in Path("out/figures").glob("[a-z]*")}
    by_key = {r["run"]: r for r in runs if r["point"] == {"buffer.size": "1MiB"}}
    for key, record in by_key.items():
        assert f"#run-{key}" in links and record["command"] in page.texts
    for figure in figures:
        assert "readahead" in svg_texts(figure) and "of: cachessd sweep a.csv" in figure.read_text()
        pdf = figure.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf

    def values(row, group, *path):
        found = [by_key[key] for key in row["runs"].split()]
        found = [r["results"][group] for r in found if r["scheme"] == row["scheme"]]
        for name in path:
            found = [each[name] for each in found]
        return found

    *bars, _, mean = rows("out/figures/read-latency.csv")
    for row in bars:
        ours, theirs = (
            values(r, "latency_us", "read", "mean") for r in (row, row | {"scheme": "lru"})
        )
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        assert len(ratios) == 2 and float(row["mean"]) == pytest.approx(sum(ratios) / 2)
        assert [float(row["min"]), float(row["max"])] == pytest.approx(sorted(ratios))
        assert f"{float(row['mean']):.2f}" in svg_texts("out/figures/read-latency.svg")
    product = math.prod(float(row["mean"]) for row in bars)
    assert (mean["x"], float(mean["mean"])) == ("geometric mean", pytest.approx(product**0.5))
    change = f"{100 * (float(mean['mean']) - 1):+.1f}%".replace("-", "−")
    assert any(text.startswith(change) for text in page.texts)
    for name, at, factor, path in [
        ("write-amplification", 0, 1, ["ftl", "waf"]),
        ("prefetch", 0, 100, ["prefetch", "accuracy"]),
        ("prefetch", -1, 100, ["prefetch", "coverage"]),
        ("write-tail", 2, 1, ["latency_us", "write", "p999"]),
    ]:
        row = rows(f"out/figures/{name}.csv")[at]
        assert float(row["mean"]) == pytest.approx(factor * sum(values(row, *path)) / 2)
    last = rows("out/figures/partition.csv")[-1]
    (buffer,) = values(last, "buffer")
    assert float(last["quota"]) == pytest.approx(
        100 * buffer["prefetch_quota"] / buffer["slots"], 1e-4
    )


def test_a_second_report_replaces_the_first_and_draws_the_same_bytes(swept):
    shutil.copytree(swept[0], "sweep-results")
    base = "--baseline=readahead"
    run(CACHESSD, "report", "--figures=hit-ratio,latency", base, **NEW)
    figures = Path("sweep-results/figures")
    sizes = [text for text in svg_texts(figures / "hit-ratio.svg") if text.endswith("MiB")]
    assert sizes == ["1MiB", "4MiB"] * 2
    assert "readahead (baseline)" in svg_texts(figures / "latency-4MiB.svg")
    before = {path.name: path.read_bytes() for path in figures.glob("hit-ratio.*")}
    (figures / "latency-mine.pdf").touch()
    run(CACHESSD, "report", "sweep-results/results.json", "--figures=hit-ratio", base, **NEW)
    after = {path.name: path.read_bytes() for path in figures.glob("[a-z]*")}
    assert after == before | {"latency-mine.pdf": b""}


def test_a_sweep_over_depth_shows_the_gc_cliff_and_what_is_behind_it():
    draw = random.Random(1)
    lines = (f"0,{'RWWW'[i % 4]},{draw.randrange(16384) * 4096},4096\n" for i in range(20000))
    Path("a.csv").write_text("time_ns,op,offset,length\n" + "".join(lines))
    drive = sets("capacity=64MiB nand.channels=2 nand.pages=32 buffer.size=64KiB")
    runs = sweep("a.csv", *drive, "--qd=16,1,4", "--window=50", "--explain")
    names = "latency throughput write-cdf breakdown wear throughput-over-time"
    run(CACHESSD, "report", f"--figures={names.replace(' ', ',')},amplification-over-time", **NEW)

    def drawn(figure, column, value):
        found = rows(f"sweep-results/figures/{figure}.csv")
        return [(row["x"], float(row["mean"])) for row in found if row[column] == value]

    assert [t for t in svg_texts("sweep-results/figures/throughput.svg") if t.isdecimal()][-3:] == [
        "1",
        "4",
        "16",
    ]
    for record in runs:
        depth, results = record["point"]["qd"], record["results"]
        line, mean = ("scheme", f"qd = {depth}"), results["latency_us"]["all"]["mean"]
        iops = results["throughput"]["read_iops"] + results["throughput"]["write_iops"]
        assert drawn("latency", "x", depth) == [(depth, mean)]
        assert drawn("throughput", "x", depth) == [(depth, pytest.approx(iops))]

        parts = dict(drawn("breakdown", *line))
        assert sum(parts.values()) == pytest.approx(mean, abs=1e-3) and parts["gc"] > 0
        cdf = {share: float(time) for time, share in drawn("write-cdf", *line)}
        for share, name in ((99, "p99"), (99.9, "p999"), (100, "max")):
            assert cdf[share] == pytest.approx(results["latency_us"]["write"][name], rel=0.004)
        erases = sum(float(count) * share / 100 for count, share in drawn("wear", *line))
        assert erases == pytest.approx(results["ftl"]["erase_mean"], abs=1e-5)

        rates = [(float(end), rate) for end, rate in drawn("throughput-over-time", *line)]
        starts = [0, *(end for end, _ in rates)]
        done = sum((end - start) * rate for start, (end, rate) in zip(starts, rates, strict=False))
        assert done == pytest.approx(20000, rel=1e-4) and len(rates) == 200
        assert rates[1][1] > 2 * rates[-1][1]
        waf = [value for _, value in drawn("amplification-over-time", *line)]
        assert waf[1] == pytest.approx(1, abs=0.2) and sum(waf[-50:]) / 50 > 2


def test_throughput_goes_against_each_option_with_a_line_for_the_other():
    grid = ["--set=job.bs=16k,4k", "--set=job.rw=read,randread", "--set=capacity=128MiB"]
    runs = sweep("--job=number_ios=100", *grid)
    sizes, kinds = charts.against_each_option(cells(runs), ("", "throughput.iops", 1))
    assert (sizes.against, sizes.form, kinds.form) == ("job.bs", "lines", "bars")
    assert {(m.label, m.x) for m in sizes.items()} == {("4k", 4096), ("16k", 16384)}
    assert {(m.label, m.scheme): m.value.mean for m in kinds.items()} == {
        (r["point"]["job.rw"], f"job.bs = {r['point']['job.bs']}"): r["results"]["throughput"][
            "read_iops"
        ]
        for r in runs
    }


def test_percentiles_are_those_of_the_histogram():
    text = "histogram,value,count\nread_latency_ns,1000,70\nread_latency_ns,9000,929\n"
    found = outlines.distributions(text + "read_latency_ns,50000,1\nblock_erases,0,8\n")
    assert found == {"read_latency_us": [1] * 8 + [9] * 94 + [50], "block_erases": [[0, 8]]}


def test_the_summary_says_who_won(swept):
    def judged(**latencies):
        """A mean latency on each trace."""
        records = []
        for scheme, means in latencies.items():
            for trace, mean in zip("ab", means, strict=False):
                record = json.loads(json.dumps(swept[1][0])) | {"trace": trace, "scheme": scheme}
                record["results"]["latency_us"]["all"]["mean"] = mean
                records.append(record)
        return summary(cells(records), "lru")

    found = judged(lru=(100, 10), arc=(90, 9), rop=(20, 12.5))
    assert found.verdict == (
        "rop has the lowest mean latency, 50.0% below that of lru. "
        "But it is 25.0% above lru on b with buffer.size = 4MiB."
    )
    (_, *ranking), (_, *by_trace) = found.tables
    assert [row[:3] for row in ranking] == [
        ["rop", "1 of 2", "−50.0%"],
        ["arc", "1 of 2", "−10.0%"],
        ["lru", "0 of 2", "0%"],
    ]
    assert [cell for row in ranking for cell in row if isinstance(cell, Best)] == ["−50.0%"]
    assert by_trace == [["a", "rop", "−80.0%"], ["b", "arc", "−10.0%"]]
    assert judged(lru=(100,), arc=(99.5,)).verdict.startswith("No scheme wins")
    assert judged(lru=(100,), arc=(99.5,), rop=(150,)).verdict.startswith("No scheme beats")
    partial = judged(lru=(100, 10), arc=(80,), rop=(80.1, 1))
    assert partial.verdict.startswith("arc has") and "Within 1% of it: rop" in partial.verdict
    assert partial.note.endswith("latency: 1 case.")
    assert judged(lru=(100,)).tables[0][1][1] == "100 µs at buffer.size = 4MiB"


def test_the_curves_of_trace_mrc_are_drawn():
    text = run(CACHESSD, "trace", "mrc", SAMPLE, "--json").stdout
    Path("mine.json").write_text(text, "utf-16")
    assert run(CACHESSD, "report", "mine.json", **OLD).stdout == "mrc-report/report.html\n"
    curve = json.loads(text)["curve"]
    points = [*curve, *(point | point["read_allocate"] for point in curve)]
    table = rows("mrc-report/figures/miss-ratio.csv")
    assert [(int(row["x"]), float(row["mean"])) for row in table] == [
        (point["size_bytes"], 100 * point["miss_ratio"]) for point in points
    ]
    assert {"mine", "1MiB"} <= set(svg_texts("mrc-report/figures/miss-ratio.svg"))
    assert "name such files, or one sweep" in refused("mine.json", sample())
    Path("mine.json").write_text('{"curve": [{"size_bytes": 1}]}')
    assert "damaged" in refused("mine.json")


def test_hostile_names_stay_text():
    names = [
        "<img src=x onerror=f()>",
        "=1+2",
        "@SUM(A1)",
        "-2;=3",
        '"$\\frac{$&amp;',
        "日本\n\x1b[2J",
    ]
    for name in names:
        sample(f"traces/{name}.csv")
    shutil.copy(SAMPLE, b"traces/\xff.csv")
    Path("traces/+bad<b>.csv").write_text("time_ns,op,offset,length\n0,<i>,0,1\n")
    Path("grid.toml").write_text(
        """title = "</title><script>f()</script>"
        traces = "traces"
        schemes = [{ name = "_<u>$x$", scheme = "lru" }, { name = "../=x", scheme = "arc" }]"""
    )
    done = run(CACHESSD, "sweep", "grid.toml", *QUICK, status=2)
    assert "\x1b" not in done.stdout + done.stderr
    done = run(CACHESSD, "report", "grid-results", "--figures=read-tail,latency", **OLD)
    assert len(done.stderr.splitlines()) == 1

    shown = [*names[:-1], "日本\\n\\x1b[2J", "\\udcff"]
    page = Page("grid-results/report.html")
    assert {*shown, "</title><script>f()</script>", "_<u>$x$"} <= set(page.texts)
    assert not {"script", "b", "i", "u"} & {tag for tag, _ in page.tags} and not page.values(
        "onerror"
    )
    assert any(text.startswith("2 runs failed") for text in page.texts)
    assert {*shown, "_<u>$x$"} <= set(svg_texts("grid-results/figures/read-tail.svg"))
    tables = list(Path("grid-results").rglob("*.csv"))
    assert len(tables) == 4
    for table in tables:
        assert "'=1+2" in table.read_text()
        for delimiter in ",;":
            cells = csv.reader(table.read_text().splitlines(), delimiter=delimiter)
            assert not [cell for row in cells for cell in row if cell.startswith(tuple("=+-@"))]


def test_figures_mark_what_misleads_and_wrap_long_titles():
    name = "WWW_a_trace_with_a_name_that_is_far_too_long_for_a_panel"
    Path("grid.toml").write_text(
        f"""traces = [
            {{ name = "{name}", files = "{sample()}", replay.speed = 10000, replay.drain = true }},
            {{ name = "calm", files = "a.csv" }},
        ]"""
    )
    sweep("grid.toml", *QUICK)
    run(CACHESSD, "report", "grid-results", "--figures=read-tail,write-amplification", **OLD)
    page = " ".join(Page("grid-results/report.html").texts)
    for figure, caveat, sign, marked, column in [
        ("read-tail", "backlogged", "†", name, "panel"),
        ("write-amplification", "undrained", "‡", "calm", "x"),
    ]:
        table = rows(f"grid-results/figures/{figure}.csv")
        assert {row[column]: row["caveats"] for row in table} == {name: "", "calm": ""} | {
            marked: caveat
        }
        texts = svg_texts(f"grid-results/figures/{figure}.svg")
        assert sum(text.endswith(sign) for text in texts) == 1
        assert any(text.startswith(f"{sign} {caveat}: ") for text in texts)
        assert f"1 run marked {sign} {caveat}" in page
        assert name not in texts and any(text.endswith("a_panel") for text in texts)


def test_what_is_absent_is_said():
    Path("reads.csv").write_text("time_ns,op,offset,length\n0,R,0,4096\n")
    sweep("reads.csv", "--set=buffer.size=0,1MiB", *QUICK)
    path = Path("sweep-results/results.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"planned": 5}))
    run(
        CACHESSD, "report", "--figures=hit-ratio,write-latency,write-tail,prefetch,partition", **OLD
    )
    page = Page("sweep-results/report.html")
    assert len(page.values("src")) == 1
    for text in (
        "There is one scheme",
        "There are no writes.",
        "No scheme prefetched",
        "stopped after 2 of its 5 runs",
    ):
        assert text in " ".join(page.texts)


def refused(*args):
    """What one_line() would give, without the cost of starting Python."""
    with pytest.raises(LabError) as caught:
        report.main(list(map(str, args)))
    assert caught.value.status == 2
    return str(caught.value)


def test_bad_input_gets_one_line(swept):
    assert "name the folder that `cachessd sweep` wrote" in one_line("report")
    assert "is not a sweep's" in refused(sample())
    for flag, why in [
        ("--baseline=arc", "choose from lru, readahead"),
        ("--where=qd=1", "one of trace, scheme, seed, buffer.size"),
        ("--where=trace=c", "choose from a, b"),
        ("--figures=pie", "choose from latency"),
    ]:
        assert why in refused(swept[0], flag)
    whole = json.loads((swept[0] / "results.json").read_text())
    for change, why in [
        ({"format_version": 2}, "another version"),
        ({"runs": []}, "no finished run"),
        ({"runs": [whole["runs"][0] | {"results": {"config": {}}}]}, "damaged"),
        ({"runs": [whole["runs"][0] | {"trace": 1}]}, "damaged"),
        ({"runs": [whole["runs"][0] | {"distributions": {"read_latency_us": [1]}}]}, "damaged"),
    ]:
        Path("results.json").write_text(json.dumps(whole | change))
        assert why in refused(".")
