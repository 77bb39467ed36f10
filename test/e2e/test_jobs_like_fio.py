# SPDX-License-Identifier: BSD-3-Clause
"""A replayed job asks for what it does in real fio, and gets what it does from a served drive."""

import csv
import json
from bisect import bisect_right
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from harness import CACHESSD, MIB, run, sets

CAPACITY = 48 * MIB
OPS = {"read": "R", "write": "W", "trim": "T", "sync": "F"}


def from_fio(job):
    """(op, offset, length) of each request, on a file as large as the drive."""
    with open("disk", "wb") as disk:
        disk.truncate(CAPACITY)
    # The null engine would take the job's range for the whole file. Only it can trim one.
    engine = "null" if "trim" in job else "psync"
    fixed = (
        f"name=a filename=disk ioengine={engine} thread write_iolog=log fallocate=none disk_util=0"
    )
    run("fio", *(f"--{option}" for option in f"{fixed} {job}".split()))
    lines = [line.split() for line in Path("log").read_text().splitlines()[1:]]
    return [(OPS[w[2]], int(w[3]), int(w[4])) for w in lines if w[2] in OPS]


def from_replay(job):
    drive = sets(f"capacity={CAPACITY} ftl.precondition=none buffer.size=0")
    run(CACHESSD, "replay", "--job", job, *drive, "--latencies", "l.csv")
    with open("l.csv") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: int(row["index"]))
    return [(row["op"], int(row["offset"]), int(row["length"])) for row in rows]


@pytest.mark.parametrize(
    "job",
    [
        "rw=read bs=1m offset=25% size=10%",
        "rw=write bs=12k size=100k offset=1m loops=2 fsync=4",
        "rw=read bs=64k size=256k io_size=900k",
        "rw=read bs=1m offset=40m io_size=50%",
        "rw=read kb_base=1000 bs=4KiB size=1m number_ios=70 loops=2",
        "rw=read:3m bs=1m",
        "rw=read:-2m bs=1m",
        "rw=trimwrite bs=64k size=1m",
        "rw=read bs=64k zonemode=strided zonesize=128k zonerange=1m zoneskip=9m io_size=2m",
    ],
)
def test_a_sequential_job_is_the_same_request_for_request(job):
    theirs = [each if each[0] != "F" else ("F", 0, 0) for each in from_fio(job)]
    assert from_replay(job) == theirs


def distance(ours, theirs):
    """Kolmogorov and Smirnov's."""
    ours, theirs = sorted(ours), sorted(theirs)
    return max(
        abs(bisect_right(ours, value) / len(ours) - bisect_right(theirs, value) / len(theirs))
        for value in {*ours, *theirs}
    )


def traits(requests):
    offsets = Counter(offset for _, offset, _ in requests)
    hottest = [count for _, count in offsets.most_common()]
    shares = {f"hottest {n}": sum(hottest[:n]) for n in (1, 10, 100, 1000)}
    shares["distinct"] = len(offsets)
    shares["sequential"] = sum(a[1] + a[2] == b[1] for a, b in pairwise(requests))
    shares |= {op: sum(each[0] == op for each in requests) for op in "RWT"}
    return {name: count / len(requests) for name, count in shares.items()}


@pytest.mark.parametrize(
    "job",
    [
        "rw=randrw rwmixread=70 offset=8m size=32m",
        "rw=randread norandommap size=8m io_size=32m",
        "rw=randread random_distribution=zipf:1.2:0.3",
        "rw=randread random_distribution=pareto:0.8:0.1",
        "rw=randread random_distribution=normal:20",
        "rw=randread random_distribution=zoned:60/10:30/20:10/70",
        "rw=randread random_distribution=zoned_abs:80/4m:20/20m",
        "rw=randread percentage_random=30",
        "rw=randread:4 blockalign=512 norandommap",
        "rw=randread bs=1k bssplit=1k/50:2k/:8k/20 norandommap size=24m",
        "rw=randread bs=1k bsrange=1k-8k size=24m",
        "rw=randtrimwrite size=16m",
        "rw=randread random_generator=lfsr zonemode=strided zonerange=8m zonesize=1m io_size=32m",
    ],
)
def test_a_random_job_is_distributed_alike(job):
    ours, theirs = from_replay(job), from_fio(job)
    assert len(ours) == pytest.approx(len(theirs), rel=0.04)
    assert traits(ours) == pytest.approx(traits(theirs), abs=0.025)
    for column in (1, 2):
        assert distance([r[column] for r in ours], [r[column] for r in theirs]) < 0.04


@pytest.mark.parametrize("sizes", ["bs=4k", "bssplit=4k/50:64k/50"])
def test_the_random_map_visits_each_block_once(sizes):
    requests = from_replay(f"rw=randrw size=4100k {sizes}")
    ordered = sorted((offset, offset + length) for _, offset, length in requests)
    assert [start for start, _ in ordered] + [4100 << 10] == [0] + [end for _, end in ordered]


def test_a_loop_repeats_the_order_unless_told_not_to():
    for source in (from_fio, from_replay):
        requests = source("rw=randread size=256k loops=2")
        assert requests[:64] == requests[64:]
    requests = from_replay("rw=randread size=256k loops=2 randrepeat=0")
    assert requests[:64] != requests[64:]


def test_a_job_gets_the_same_iops_live(serve):
    """The drive is slow, and its queue never empty, so that the host's speed does not count."""
    slow = sets(
        "capacity=64MiB nand.channels=1 nand.chips=1 nand.dies=1 nand.planes=1 nand.pages=16 "
        "nand.page_size=4KiB nand.read=4ms nand.program=4ms ftl.spare=30% buffer.size=0"
    )
    Path("job.fio").write_text(
        "[a]\nrw=randread\nbssplit=4k/90:8k/10\niodepth=64\nnumber_ios=250\n"
    )
    drive = serve(*slow)
    drive.fio("job.fio")
    live = drive.stats()
    replayed = json.loads(run(CACHESSD, "replay", "job.fio", *slow, "--json").stdout)
    assert live["host"]["reads"] == replayed["host"]["reads"] == 250
    iops = [each["throughput"]["read_iops"] for each in (live, replayed)]
    assert iops[0] == pytest.approx(iops[1], rel=0.05)
