# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd sweep --markdown`, and its alias scripts/compare."""

import csv
import shutil
from pathlib import Path

import pytest
from harness import CACHESSD, ROOT, cachessd_json, run, sets

SAMPLE = ROOT / "examples/sample.csv"
DRIVE = ["--preset", "fast", *sets("buffer.size=256KiB")]


def compare(*args, **kwargs):
    return run(ROOT / "scripts/compare", *args, **kwargs)


def tables(output):
    """{title: {scheme: {trace: cell}}}"""
    found = {}
    for table in output.strip().split("\n\n"):
        head, _, *rows = [[c.strip() for c in line.split("|")[1:-1]] for line in table.split("\n")]
        found[head[0]] = {row[0]: dict(zip(head[1:], row[1:], strict=True)) for row in rows}
    return found


def test_every_scheme_is_in_a_table():
    found = tables(compare(SAMPLE, *DRIVE).stdout)
    buffers, prefetchers = set(found["Write hits, %"]), set(found["Coverage, %"])
    assert buffers | prefetchers == {scheme["name"] for scheme in cachessd_json("schemes")}
    assert {"lru", "opt", "procache"} <= buffers - prefetchers
    assert {"baseline", "rop"} <= prefetchers - buffers


def test_the_figures_are_those_of_replay():
    flags = [*DRIVE, "--qd=4", "--think", SAMPLE]
    results = cachessd_json("replay", *flags, "--scheme", "readahead")
    hits, misses = results["buffer"]["write_hits"], results["buffer"]["write_misses"]
    (row,) = csv.DictReader(compare(*flags, "--schemes", "readahead", "--csv").stdout.splitlines())
    assert (row.pop("trace"), row.pop("scheme")) == ("sample", "readahead")
    assert {name: float(value) for name, value in row.items()} == pytest.approx(
        {
            "write_hits_percent": 100 * hits / (hits + misses),
            "programs": results["nand"]["programs"],
            **{f"{name}_mean_us": each["mean"] for name, each in results["latency_us"].items()},
            "coverage_percent": 100 * results["prefetch"]["coverage"],
            "cost_percent": 100 * results["prefetch"]["cost"],
            "hits_per_prefetch": results["prefetch"]["hits_per_prefetch"],
        },
        abs=1e-3,
    )

    found = tables(compare(*flags, "--schemes", "baseline,readahead").stdout)
    assert "Write hits, %" not in found
    assert found["Hits a prefetch"] == {
        "baseline": {"sample": "-"},
        "readahead": {"sample": f"{results['prefetch']['hits_per_prefetch']:.2f}"},
    }


def test_sweep_prints_the_same_tables_and_says_what_their_signs_mean():
    flags = [SAMPLE, "--preset=fast", "--schemes=lru,arc,readahead"]
    shown = compare(*flags).stdout
    assert list(Path().iterdir()) == []
    key = run(CACHESSD, "sweep", *flags, "--markdown").stdout.removeprefix(shown)
    assert key.startswith("‡ undrained: ") and len(key.strip().splitlines()) == 1
    found = tables(shown)
    assert found["Flash pages programmed"]["arc"]["sample"].endswith("‡")
    assert list(found["Mean read latency, us"]) == ["lru", "readahead"]

    varied = run(CACHESSD, "sweep", *flags, "--markdown", "--drain", "--qd=1,2").stdout
    assert list(tables(varied)["Write hits, %"]["lru"]) == ["sample, qd=1", "sample, qd=2"]


def test_a_refused_trace_is_reported_once_and_loses_no_other():
    folder = Path("traces")
    folder.mkdir()
    (folder / "bad.csv").write_text("time_ns,op,offset,length\n0,W,0,4096\n1,W,x,4096\n")
    (folder / "README.md").write_text("Not a trace.")
    shutil.copy(SAMPLE, folder / "good.1.csv")
    shutil.copy(SAMPLE, folder / "good.2.csv")
    done = compare(folder, *DRIVE, "--schemes", "lru,fifo", status=2)
    assert list(tables(done.stdout)["Write hits, %"]["fifo"]) == ["good.1.csv", "good.2.csv"]
    (line,) = [line for line in done.stderr.splitlines() if "left out" in line]
    assert "bad.csv: line 3" in line


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--schemes", "lru,lur"], "no scheme 'lur'"),
        (["--scheme", "lru"], "--schemes"),
        (["--set", "no.such=1"], "no.such"),
        (["--plugin", "missing.so"], "missing.so"),
        (["--preset"], "needs a value"),
    ],
)
def test_bad_usage_gets_one_line(flags, why):
    done = compare(SAMPLE, *flags, status=2)
    assert done.stdout == "" and why in done.stderr and len(done.stderr.splitlines()) == 1
