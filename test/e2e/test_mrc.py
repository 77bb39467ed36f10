# SPDX-License-Identifier: BSD-3-Clause
"""trace mrc, and replay --histograms."""

import collections
import random
from pathlib import Path

import pytest
from harness import cachessd, cachessd_json, refusal, sets
from lab_harness import SAMPLE, rows

HEADER = "time_ns,op,offset,length\n"
DRIVE = sets("capacity=64MiB nand.channels=2 nand.pages=32 ftl.unit=4KiB")


def skewed(ops, count=4000):
    """Short requests at any sector of 4 MiB, mostly near its start."""
    draw = random.Random(1)
    lines = (
        f"0,{draw.choice(ops)},{int(8192 * draw.random() ** 3) * 512},{draw.randint(1, 40) * 512}\n"
        for _ in range(count)
    )
    Path("a.csv").write_text(HEADER + "".join(lines))
    return "a.csv"


@pytest.mark.parametrize(("scheme", "ops"), [("lru", "RRRRWWWWTZ"), ("baseline-rb", "RRWU")])
def test_the_curve_has_the_hits_of_replays(scheme, ops):
    trace = skewed(ops)
    found = cachessd_json("trace", "mrc", trace)
    for point in found["curve"][::6]:
        size = f"--set=buffer.size={point['size_bytes']}"
        buffer = cachessd_json("replay", trace, *DRIVE, size, "--qd=1", "--scheme", scheme)[
            "buffer"
        ]
        hits = point if scheme == "lru" else point["read_allocate"]
        for op in ("read", "write"):
            assert hits[f"{op}_hits"] == buffer[f"{op}_hits"] > 0
            assert found[f"page_{op}s"] == buffer[f"{op}_hits"] + buffer[f"{op}_misses"]
        misses = buffer["read_misses"] + buffer["write_misses"]
        uses = found["page_reads"] + found["page_writes"]
        assert hits["miss_ratio"] == pytest.approx(misses / uses, abs=1e-6)
    assert found["curve"][-2]["size_bytes"] < found["footprint_bytes"]
    assert found["footprint_bytes"] <= found["curve"][-1]["size_bytes"]
    few = cachessd_json("trace", "mrc", trace, "--sizes=64KiB,128KiB")
    assert few["curve"] == found["curve"][:5:4]


def test_devices_are_apart_and_a_huge_trim_frees_all():
    Path("a.csv").write_text(HEADER + "0,W,0,8192\n1,R,0,4096\n")
    Path("b.csv").write_text(HEADER + f"0,W,0,4096\n1,T,0,{1 << 60}\n2,W,0,4096\n")
    table = cachessd("trace", "mrc", "a.csv", "b.csv", "--sizes=4k,8k").stdout.splitlines()
    assert table[0] == "pages of 4 KiB: 1 read, 4 written; footprint 12 KiB"
    assert table[-2].split() == ["4KiB", *["100.00"] * 6]
    assert table[-1].split() == ["8KiB", *["80.00", "0.00", "100.00"] * 2]


def test_bad_sizes_get_one_line():
    for sizes, why in [
        ("1MiB,,2MiB", "--sizes"),
        ("2MiB,1MiB", "smallest up"),
        ("1KiB", "must hold a page"),
        (",".join(f"{n}MiB" for n in range(1, 257)), "255 at most"),
    ]:
        assert why in refusal("trace", "mrc", SAMPLE, "--sizes", sizes)
    assert "is for `trace mrc`" in refusal("trace", "stat", SAMPLE, "--sizes=1MiB")


def test_histograms_hold_every_request_and_every_block():
    flags = ["--qd=4", "--set=buffer.size=0", "--histograms=h.csv", "--latencies=l.csv"]
    results = cachessd_json("replay", skewed("RWWW"), *DRIVE, *flags)
    values = collections.defaultdict(list)
    for row in rows("h.csv"):
        values[row["histogram"]] += [int(row["value"])] * int(row["count"])
    for op in ("read", "write"):
        exact = sorted(int(r["latency_ns"]) for r in rows("l.csv") if r["op"] == op[0].upper())
        assert values[f"{op}_latency_ns"] == pytest.approx(exact, rel=0.004)
    erases, ftl = values["block_erases"], results["ftl"]
    assert (erases[0], erases[-1]) == (ftl["erase_min"], ftl["erase_max"]) and erases[-1] > 1
    assert sum(erases) / len(erases) == pytest.approx(ftl["erase_mean"], abs=1e-6)
    assert "of their own" in refusal("replay", "a.csv", "--histograms=x", "--series=x")
