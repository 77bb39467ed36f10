# SPDX-License-Identifier: BSD-3-Clause
"""The Python package gives what the command gives: replays, frames, sweeps and a Device."""

import json
import os
import pickle
import shutil
import signal
import sys
from pathlib import Path

import cachessd
import pandas
import pytest
from harness import CACHESSD, KIB, ROOT, run, wait_for
from lab_harness import SAMPLE, is_running, started, trouble_plugin, waiting_replay

SMALL = {"capacity": "1GiB", "buffer.size": "1MiB"}
FLAGS = [f"--set={key}={value}" for key, value in SMALL.items()]


def by_command(*words):
    return json.loads(run(CACHESSD, "replay", "--json", *words).stdout)


def test_a_replay_is_the_commands():
    Path("drive.ini").write_text("[controller]\nread = 3us\n")
    result = cachessd.replay(
        SAMPLE,
        config="drive.ini",
        scheme="rop",
        options=SMALL | {"check": True, "nand.read": ["40us", "60us"], "ftl.spare": 0.25},
        qd=4,
        think=True,
        drain=False,
        from_="1s",
        warmup="20%",
    )
    words = "--config drive.ini --scheme rop --set check=on --set nand.read=40us,60us "
    words += "--set ftl.spare=25% --qd 4 --think --from 1s --warmup 20%"
    assert result == by_command(SAMPLE, *FLAGS, *words.split())
    assert result["latency_us.read.mean"] == result["latency_us"]["read"]["mean"] > 0
    assert result["config.controller.read"] == "3us"
    with pytest.raises(KeyError, match="beside 'avg' are mean, p50"):
        result["latency_us.read.avg"]


def test_frames_agree_with_the_results(monkeypatch):
    result = cachessd.replay(os.path.relpath(SAMPLE), options=SMALL)
    monkeypatch.chdir("/")
    requests = result.requests()
    reads = requests[requests.op == "R"]
    assert list(requests.index) == list(range(len(requests))) and len(reads) == result["host.reads"]
    assert reads.latency_ns.mean() / 1000 == pytest.approx(result["latency_us.read.mean"])
    assert result.series("1s")["host.reads"].sum() == len(reads)

    trace = cachessd.read_trace(SAMPLE)
    assert cachessd.replay(trace, options=SMALL) == result
    only_reads = cachessd.replay(trace[trace.op == "R"], options=SMALL)
    table = cachessd.frame({"all": result, "reads": only_reads})
    assert table["host.writes"].to_dict() == {"all": result["host.writes"], "reads": 0}


def test_streams_are_a_frame_and_a_timeline_is_written_once():
    result = cachessd.replay(SAMPLE, options=SMALL, limit=400, slowdown=True, timeline="t.json")
    os.rename("t.json", "first.json")
    means = result.requests().query("op != 'F'").groupby("stream").latency_ns.mean() / 1000
    streams = result.streams()
    assert streams["latency_us.all.mean"].to_dict() == pytest.approx(means.to_dict())
    assert len(streams) > 1 and streams.slowdown.iloc[1] == result["streams.1.slowdown"]
    assert not os.path.exists("t.json")


def test_jobs_are_text_or_dicts():
    reader = {"name": "a reader", "rw": "randread", "number_ios": 300, "norandommap": True}
    writer = "name=writer rw=write bs=16k number_ios=100"
    result = cachessd.replay(job=[reader, writer], options=SMALL | {"job.iodepth": 4})
    words = ["--job=name='a reader' rw=randread number_ios=300 norandommap", f"--job={writer}"]
    assert result == by_command(*words, *FLAGS, "--set=job.iodepth=4")
    assert list(result.streams().name) == ["a reader", "writer"]
    assert len(pickle.loads(pickle.dumps(result)).requests()) == 400


def test_requests_of_a_trace_that_has_changed_are_refused():
    result = cachessd.replay(shutil.copy(SAMPLE, "-a.csv"), options=SMALL)
    Path("-a.csv").write_text("time_ns,op,offset,length\n0,R,0,4096\n")
    with pytest.raises(cachessd.Error, match="a second run gave other results"):
        result.requests()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"traces": "none.csv"}, "none.csv: cannot open it"),
        ({"options": {"buffer.sise": 1}}, "buffer.size"),
        ({"queue": 3}, "unknown flag --queue"),
        ({"policy": cachessd.Prefetcher()}, "give a class, not an instance"),
        ({"traces": pandas.DataFrame({"op": ["R"]})}, "the frame lacks time_ns, offset, length"),
    ],
)
def test_bad_input_raises_the_commands_line(arguments, message):
    with pytest.raises(cachessd.Error, match=message) as raised:
        cachessd.replay(**{"traces": SAMPLE} | arguments)
    assert raised.value.status == 2


def test_notices_are_kept_and_logged(caplog):
    result = cachessd.replay(SAMPLE, options=SMALL | {"rop.threshold": 0.5}, limit=10)
    (notice,) = result.notices
    assert "rop.threshold" in notice and notice in caplog.text


def test_ctrl_c_stops_a_replay():
    trouble_plugin()
    call = f"cachessd.replay({str(SAMPLE)!r}, plugins='trouble.so', scheme='trouble', options=o)"
    script = f"import cachessd; o = {SMALL | {'trouble.kind': 'wait'}}\n"
    script += f"try: {call}\nexcept KeyboardInterrupt: input()"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "scripts/python")}
    with started(sys.executable, "-c", script, env=environment, stdin=-1) as python:
        replay = waiting_replay()
        python.send_signal(signal.SIGINT)
        wait_for(lambda: not is_running(replay), "the replay to end")
        assert python.communicate("\n", timeout=60) == ("", "") and python.returncode == 0


def test_a_sweep_is_a_frame(monkeypatch):
    monkeypatch.setenv("CACHESSD_CACHE", "cache")
    shutil.copy(SAMPLE, "007.csv")
    options = SMALL | {"nand.read": ["40us,60us", "90us"]}
    plugin = ROOT / "examples/python/policies.py"
    table = cachessd.sweep("007.csv", schemes=["lru", "arc"], options=options, qd=[1, 8], limit=500)
    assert len(table) == 8 and all(Path(f"cache/runs/{key}.json").exists() for key in table.run)
    row = table.set_index(["trace", "scheme", "nand.read", "qd"]).loc["007", "arc", "90us", 8]
    alone = {"options": SMALL | {"nand.read": "90us"}, "qd": 8, "limit": 500}
    mean = "latency_us.all.mean"
    assert row[mean] == cachessd.replay(SAMPLE, scheme="arc", **alone)[mean]

    ours = cachessd.sweep(SAMPLE, schemes="py-lru", plugins=plugin, out="kept", **alone)
    assert ours[mean].item() == cachessd.replay(SAMPLE, **alone)[mean]
    assert Path("kept/results.json").exists()
    depths = SMALL | {"job.iodepth": [1, 4], "job.bs": "4k,8k"}
    one, four = cachessd.sweep(job="rw=randread number_ios=500", options=depths)[
        "throughput.read_iops"
    ]
    assert four > 3 * one
    with pytest.raises(cachessd.Error, match="there is no scheme 'lur'"):
        cachessd.sweep(SAMPLE, schemes="lur")


def test_a_device_fed_a_trace_gives_the_replays_results():
    result = cachessd.replay(SAMPLE, scheme="readahead", options=SMALL, limit=600, explain=True)
    expected = result.requests()
    with cachessd.Device(scheme="readahead", options=SMALL, explain=True) as device:
        sent = [
            device.submit(row.op, row.offset, row.length, at_ns=row.time_ns, stream=row.stream)
            for row in expected.itertuples()
        ]
        returned = []
        while news := device.wait():
            returned += news
        assert sorted(map(id, returned)) == sorted(map(id, sent)) and device.in_flight == 0
        assert [io.latency_ns for io in sent] == list(expected.latency_ns)
        assert device.results().keys() == result.keys()
        for member in ("host", "latency_us", "buffer", "streams", "spent_us"):
            assert device.results()[member] == result[member]
        assert [io.spent_ns["flash"] for io in sent] == list(expected.spent_flash_ns)
        assert device.requests().filter(like="spent_").sum().sum() == expected.latency_ns.sum()
        assert device.requests().op.value_counts()["R"] == result["host.reads"]


def test_a_device_is_stepped_by_hand():
    device = cachessd.Device(options=SMALL | {"controller.write": "7us", "buffer.access": "2us"})
    write = device.submit("write", 0, 4 * KIB)
    assert device.advance(8999) == [] and write.latency_ns is None
    assert device.advance(9000) == [write] and write.latency_ns == 9000
    assert device.run("read", 0, 4 * KIB).misses == 0 and device.wait() == []
    device.drain()
    assert device.results()["nand.programs"] == 1

    device.reset_results()
    device.set(scheme="readahead")
    misses = [device.run(cachessd.Op.READ, n * 4 * KIB, 4 * KIB).misses for n in range(100, 110)]
    assert misses[0] == 1 and misses[-1] == 0
    assert list(device.requests().misses) == misses and device.results()["host.writes"] == 0

    for call, message in [
        (lambda: device.submit("read", device.capacity_bytes, 1), "within the drive's"),
        (lambda: device.submit("erase", 0, 1), "there is no op 'erase'"),
        (lambda: device.advance(0), "give a time from now"),
        (lambda: device.set({"capacity": "2GiB"}), "capacity"),
        (lambda: device.set(scheme="opt"), "must see the whole trace"),
        (lambda: device.close() or device.results(), "the device is closed"),
    ]:
        with pytest.raises(cachessd.Error, match=message):
            call()
