# SPDX-License-Identifier: BSD-3-Clause
"""replay --explain and --timeline. test/unit/explain checks that the parts are the right ones."""

import csv
import json
import math
import re
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest
from harness import ROOT, cachessd, cachessd_json, refusal, sets

SAMPLE = ROOT / "examples/sample.csv"
BUSY = [
    *(SAMPLE, "--qd=32", "--fit=wrap", "--scheme=readahead"),
    *sets("capacity=64MiB nand.channels=2 nand.chips=2 nand.pages=32 ftl.spare=25%"),
    *sets("ftl.precondition=steady buffer.size=1MiB nand.suspend=on host.bandwidth=1GB/s"),
]


def rows(path="latencies.csv"):
    with open(path) as file:
        return [
            {name: value if name == "op" else int(value) for name, value in row.items()}
            for row in csv.DictReader(file)
        ]


def parts(row):
    return {name[6:-3]: value for name, value in row.items() if name.startswith("spent_")}


def timeline():
    """Each track's slices as (start, end, event), and the requests likewise, in nanoseconds."""
    events = json.loads(Path("timeline.json").read_text(), parse_float=Decimal)["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks, requests, begun = defaultdict(list), [], {}
    for event in events:
        time = round(event.get("ts", 0) * 1000)
        if event["ph"] == "X":
            track = tracks[names[event["pid"], event["tid"]]]
            track.append((time, time + round(event["dur"] * 1000), event))
        elif event["ph"] == "b":
            assert begun.setdefault(event["id"], (time, event))[1] is event
        elif event["ph"] == "e":
            start, first = begun[event["id"]]
            assert (first["cat"], first["name"]) == (event["cat"], event["name"])
            requests.append((start, time, first))
    assert len(requests) == len(begun)
    return tracks, requests


def test_the_columns_add_up_and_the_summary_is_theirs():
    plain = cachessd_json("replay", *BUSY, "--warmup=10%", "--latencies=plain.csv")
    results = cachessd_json(
        "replay", *BUSY, "--warmup=10%", "--latencies=latencies.csv", "--explain"
    )
    spent, table, before = results.pop("spent_us"), rows(), rows("plain.csv")
    assert results == plain
    assert [{name: row[name] for name in before[0]} for row in table] == before
    assert all(sum(parts(row).values()) == row["latency_ns"] for row in table)

    for name, ops in [("read", "R"), ("write", "WU"), ("all", "RWU")]:
        chosen = sorted((row for row in table if row["op"] in ops), key=lambda r: r["latency_ns"])
        tail = chosen[-math.ceil(len(chosen) / 100) :]
        for part in parts(table[0]):
            mean_us = sum(parts(row)[part] for row in chosen) / len(chosen) / 1000
            assert spent[name]["mean"][part] == pytest.approx(mean_us, abs=1e-5)
        tail_us = sum(row["latency_ns"] for row in tail) / len(tail) / 1000
        assert sum(spent[name]["slowest"].values()) == pytest.approx(tail_us, rel=0.008)
    assert spent["write"]["slowest"]["gc"] > spent["write"]["mean"]["gc"] > 0


def test_the_text_names_the_parts_that_took_time():
    text = cachessd("replay", SAMPLE, "--set=capacity=2GiB", "--fit=wrap", "--explain").stdout
    table = text.partition("\nspent, us")[2]
    assert re.search(r"^flash +50\.0 +\d+% +50\.0 +\d+% +- +- ", table, re.MULTILINE)
    assert "\ngc " not in table and "\ntotal " in table
    page = (ROOT / "docs/explain.md").read_text()
    for part in cachessd_json("replay", *BUSY, "--limit=1", "--explain")["spent_us"]["all"]["mean"]:
        assert f"\n| `{part}` |" in page


def test_p9999_is_the_slowest_but_one_of_ten_thousand():
    trace = "time_ns,op,offset,length\n" + "0,R,0,4096\n" * 2
    trace += "".join(f"{i}000000,R,0,4096\n" for i in range(1, 9996)) + "9999000000,R,0,4096\n" * 3
    flags = sets("capacity=512MiB controller.read=0 nand.bus=0")
    read = cachessd_json("replay", "-", *flags, input=trace)["latency_us"]["read"]
    assert [read["p999"], read["p9999"], read["max"]] == pytest.approx([50, 100, 150], rel=0.004)


def test_a_timeline_agrees_with_the_results_and_no_slices_of_a_track_overlap():
    flags = ["--limit=1000", "--timeline=timeline.json", "--latencies=latencies.csv"]
    results = cachessd_json("replay", *BUSY, *flags)
    tracks, requests = timeline()
    assert set(tracks) == {"die 0", "die 1", "die 2", "die 3", "channel 0", "channel 1"}
    for slices in tracks.values():
        times = sorted(each[:2] for each in slices)
        assert all(a[0] < a[1] <= b[0] for a, b in pairwise(times))

    def on(kind):
        return [each for name, slices in tracks.items() if kind in name for each in slices]

    # What is still running at the end has no slice.
    reads = sum(e["args"]["planes"] for *_, e in on("die") if e["name"].endswith(" read"))
    assert reads == pytest.approx(results["nand"]["reads"], abs=8)
    busy_ns = sum(end - start for start, end, _ in on("channel"))
    assert busy_ns == pytest.approx(results["nand"]["channel_busy_ns"], abs=8 * 5120)
    names = {event["name"] for *_, event in on("die")}
    assert {"host program", "gc erase", "gc suspend", "prefetch read", "host data out"} <= names

    assert [(start, end - start, parts(event["args"])) for start, end, event in requests] == [
        (row["time_ns"], row["latency_ns"], {k: v for k, v in parts(row).items() if v})
        for row in rows()
    ]


def test_a_window_has_the_slices_that_overlap_it_and_counts_from_the_warm_up():
    flags = [*BUSY, "--limit=600", "--warmup=50%", "--timeline=timeline.json"]

    def slices(*window):
        cachessd("replay", *flags, *window)
        tracks, requests = timeline()
        return sorted(
            (a, b, e["name"]) for each in [requests, *tracks.values()] for a, b, e in each
        )

    whole = slices()
    inside = [each for each in whole if each[1] >= 5e6 and each[0] < 7e6]
    assert whole[0][0] == 0 and 0 < len(inside) < len(whole) / 2
    assert slices("--timeline-from=5ms", "--timeline-for=2ms") == inside
    assert "it is empty" in cachessd("replay", *flags, "--timeline-from=100s").stderr


def test_a_timeline_is_bounded_and_so_are_the_units_in_flight():
    trace = "time_ns,op,offset,length\n" + "0,R,0,4194304\n" * 100
    flags = ["--set=capacity=512MiB", "--timeline=timeline.json", "--latencies=latencies.csv"]
    done = cachessd("replay", "-", *flags, input=trace)
    for row in rows():  # 64 of them take all 65,536 places
        assert sum(parts(row).values()) == row["latency_ns"] and row["spent_firmware_ns"] == 5000
        assert (row["spent_memory_ns"] > 0) == (row["index"] >= 64)
    assert "with 200000 slices" in done.stderr
    text = Path("timeline.json").read_text()
    assert text.count('"ph":"X"') + text.count('"ph":"b"') == 200_000 and text.endswith("}\n]}\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--timeline-for=1ms", "need --timeline FILE"),
        ("--timeline=-", "a file of their own"),
        ("--timeline=a --latencies=a", "a file of their own"),
        ("--timeline=a --timeline-for=0", "too small"),
        ("--timeline=a --timeline-from=soon", "'soon'"),
        ("--timeline=no/such/a", "cannot write"),
    ],
)
def test_a_bad_flag_is_refused(flags, cause):
    assert cause in refusal("replay", SAMPLE, *flags.split())
    assert not Path("a").exists()
