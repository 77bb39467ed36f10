# SPDX-License-Identifier: BSD-3-Clause
"""Streams: their results, their closed loops, arbitration and slowdown."""

import json
import os
import random
from pathlib import Path

import pytest
from harness import CACHESSD, MIB, SMALL, cachessd, cachessd_json, refusal, run, sets
from lab_harness import rows

DRIVE = sets(SMALL)
WEIGHTED = sets("controller.queue_depth=8 controller.arbitration=weighted controller.weights=3,1")
MERGED = ["a.csv", "b.csv", "--combine=merge"]


def write(path, requests):
    lines = ["time_ns,op,offset,length,stream", *(",".join(map(str, each)) for each in requests)]
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def mix(count, streams, gap_ns, ops="R", seed=1):
    rng = random.Random(seed)
    return [
        (i * gap_ns, rng.choice(ops), rng.randrange(4096) * 4096, 4096, streams[i % len(streams)])
        for i in range(count)
    ]


def replay(*flags):
    return cachessd_json("replay", *DRIVE, *flags)


def logged(*flags):
    """Each request's stream, arrival and end, in the trace's order."""
    replay(*flags, "--latencies=log.csv")
    log = sorted(rows("log.csv"), key=lambda row: int(row["index"]))
    assert [int(row["index"]) for row in log] == list(range(len(log)))
    return [
        (int(row["stream"]), int(row["time_ns"]), int(row["time_ns"]) + int(row["latency_ns"]))
        for row in log
    ]


def deepest(log):
    return max(sum(start <= now < end for _, start, end in log) for _, now, _ in log)


def of(log, stream):
    return [each for each in log if each[0] == stream]


def test_a_small_read_behind_a_large_one_is_told_apart_from_it():
    requests = [(0, "R", 0, MIB, 1), (1000, "R", 8 * MIB, 4096, 2)]
    requests += [(2_000_000, "R", MIB, MIB, 1), (2_001_000, "R", 16 * MIB, 4096, 2)]
    shown = run(CACHESSD, "replay", write("two.csv", requests), "--slowdown", "--json").stdout
    large, small = (results := json.loads(shown))["streams"]
    assert (large["stream"], large["latency_us"]["read"]["mean"]) == (1, 302.28)
    assert (small["stream"], small["latency_us"]["read"]["mean"]) == (2, 320.56)
    assert (small["host"]["read_bytes"], small["throughput"]["span_ns"]) == (8192, 2_320_560)
    assert (large["slowdown"], small["alone"]["mean_us"]) == (1, 60.12)
    assert small["slowdown"] == pytest.approx(320.56 / 60.12)
    assert results["fairness"] == pytest.approx(60.12 / 320.56, abs=1e-6)

    text = run(CACHESSD, "replay", "two.csv", "--slowdown").stdout
    lines = [line.split() for line in text.splitlines()]
    assert ["2", "2", "3.4", "320.6", "320.6", "862", "5.33"] in lines
    assert "fairness  0.19" in text


def test_streams_beyond_the_limit_are_pooled():
    write("many.csv", mix(400, range(100, 0, -1), 1000, "RW"))
    for flags in ([], ["--qd=2", "--loop=per-stream"]):
        results = replay("many.csv", *flags)
        streams = results["streams"]
        assert [each["stream"] for each in streams] == [*range(37, 101), -1]
        counts = [each["host"]["reads"] + each["host"]["writes"] for each in streams]
        assert counts == [4] * 64 + [4 * 36]
        assert streams[-1]["name"] == "others"


def test_each_file_is_a_stream_under_its_name():
    odd = os.fsdecode(b'b "\xff\n\xc3\xa9.csv')
    write("a.csv", mix(30, [1, 2, 1 << 22], 1000))
    write(odd, mix(20, [1], 1000))
    for combine in ("concat", "merge"):
        shown = cachessd("replay", *DRIVE, "a.csv", odd, f"--combine={combine}", "--json").stdout
        seen = [(each["name"], each["host"]["reads"]) for each in json.loads(shown)["streams"]]
        assert seen == [("a.csv", 30), ('b "?\\né.csv', 20)]


def test_merged_traces_have_a_loop_each_and_one_trace_has_one():
    write("a.csv", mix(100, [0], 1000))
    write("b.csv", mix(100, [0], 1_000_000, seed=2))
    log = logged(*MERGED, "--qd=3")
    assert [deepest(of(log, 0)), deepest(of(log, 1 << 22)), deepest(log)] == [3, 3, 6]
    assert deepest(logged(*MERGED, "--qd=3", "--loop=shared")) == 3

    write("one.csv", mix(100, [1, 1, 2], 1000))
    assert deepest(logged("one.csv", "--qd=3")) == 3
    assert deepest(logged("one.csv", "--qd=3", "--loop=per-stream")) == 6


@pytest.mark.parametrize(
    "flags",
    [
        "--qd=4 --warmup=1 --scheme=opt --drain",
        "--qd=2 --think --speed=3 --warmup=30%",
        "--warmup=1ms",
    ],
)
def test_a_lone_stream_is_the_same_at_its_own_pace(flags):
    common = [write("one.csv", mix(900, [5], 3000, "RW")), *flags.split(), "--window=500us"]
    common += sets("controller.queue_depth=3")
    own = ["--loop=per-stream"] if "--qd" in flags else sets("controller.arbitration=round-robin")
    plain, apart = replay(*common, "--series=plain"), replay(*common, *own, "--series=apart")
    for part in ("elapsed_ns", "warmup_requests", "latency_us", "buffer", "nand", "streams"):
        assert apart[part] == plain[part], part
    assert rows("apart")[0]["read_mean_us"] == rows("plain")[0]["read_mean_us"]


@pytest.mark.parametrize("pace", [[], ["--qd=16", "--loop=per-stream"]], ids=["backlog", "loops"])
def test_weights_share_out_a_full_drive(pace):
    log = logged(write("two.csv", mix(2000, [2, 1], 10)), *WEIGHTED, *pace)
    first_ends = max(end for _, _, end in of(log, 1))
    served = sum(end <= first_ends for _, _, end in of(log, 2))
    assert 1000 / served == pytest.approx(3, rel=0.05)


def test_jobs_get_the_drive_by_their_weights_and_not_by_their_depths():
    jobs = [f"--job=rw=randread iodepth={depth} runtime=5ms time_based" for depth in (16, 48)]
    for flags, share in ((WEIGHTED[:2], 1 / 3), (WEIGHTED, 3)):
        first, second = replay(*jobs, *flags, "--slowdown")["streams"]
        rates = [each["throughput"]["read_iops"] for each in (first, second)]
        assert rates[0] / rates[1] == pytest.approx(share, rel=0.05)
        assert second["slowdown"] / first["slowdown"] == pytest.approx(share, rel=0.05)


def test_a_backlog_that_waits_in_the_trace_changes_no_time():
    """A recording hands the drive every request as it arrives."""
    write("two.csv", mix(1500, [1, 2, 2, 2, 3], 500, "RW"))
    text = Path("two.csv").read_text()
    Path("recording.csv").write_text(f"#!recording 1\n{text}#!end 1000000000\n")
    assert logged("two.csv", *WEIGHTED) == logged("recording.csv", *WEIGHTED)


@pytest.mark.parametrize("pace", [[], ["--qd=4", "--loop=per-stream"]], ids=["open", "closed"])
def test_alone_is_what_the_stream_does_without_the_others(pace):
    requests = mix(1200, [1, 2, 2], 4000, "RW")
    results = replay(write("two.csv", requests), *pace, "--warmup=1", "--slowdown")
    for stream in results["streams"]:
        write("own.csv", [each for each in requests if each[4] == stream["stream"]])
        alone = replay("own.csv", *pace, "--warmup=1")["latency_us"]["all"]["mean"]
        assert stream["alone"]["mean_us"] == pytest.approx(alone, rel=0 if pace else 0.02)
        assert stream.pop("slowdown") > 1 and stream.pop("alone")
    assert results.pop("fairness") < 1
    assert results == replay("two.csv", *pace, "--warmup=1")


def test_what_cannot_work_is_said():
    command = ["replay", *DRIVE, write("two.csv", mix(50, [1, 2], 1000))]
    assert "add --qd" in refusal(*command, "--loop=per-stream")
    assert "use shared or per-stream" in refusal(*command, "--qd=1", "--loop=each")
    assert "--loop per-stream" in refusal(*command, "--qd=2", "--slowdown")
    assert "use 0.01 to 10000\n" in refusal(*command, "--set=controller.weights=3,0")
    assert "within the warm-up" in refusal(*command, *WEIGHTED, "--warmup=1s")
    nowhere = os.environ | {"TMPDIR": "missing"}
    assert "set TMPDIR" in refusal(*command, *WEIGHTED, status=1, env=nowhere)
    idle = cachessd(*command, "--set=controller.arbitration=round-robin")
    assert "set controller.queue_depth below" in idle.stderr


def test_a_sweep_has_each_streams_figures():
    command = ["sweep", write("two.csv", mix(200, [1, 2], 10)), *DRIVE, *WEIGHTED[:4], "--slowdown"]
    run(CACHESSD, *command, "--set=controller.weights=3,1;1,3")
    ahead, behind = rows("sweep-results/results.csv")
    assert float(ahead["streams.1.slowdown"]) < float(behind["streams.1.slowdown"])
    assert float(ahead["streams.1.iops"]) > float(ahead["streams.2.iops"])


def test_a_served_drive_arbitrates_among_queues_and_its_recording_does_the_same(serve):
    """It is so slow that both queues are always full, however the host is scheduled."""
    drive = serve(*DRIVE, *WEIGHTED, *sets("controller.read=5ms"), "--record=run.csv")
    job = ["--rw=randread", "--iodepth=64", "--number_ios=200"]
    drive.fio("--name=a", *job, "--name=b", *job)
    live = drive.stats()
    assert [each["weight"] for each in live["streams"]] == [3, 1]
    assert all(" queue " in each["name"] for each in live["streams"])
    assert live["host"]["arbitrated"] > 300
    assert live["streams"][0]["name"] in cachessd("stats", "--rpc", drive.rpc).stdout
    assert "streams" not in drive.call("bdev_cachessd_get_stats", brief=True)
    assert drive.stop() == 0

    replayed = cachessd_json("replay", "run.csv", "--slowdown")["streams"]
    assert all(each.pop("slowdown") > 0.9 and each.pop("alone") for each in replayed)
    assert replayed == live["streams"]
