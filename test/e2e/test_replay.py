# SPDX-License-Identifier: BSD-3-Clause
"""cachessd replay."""

import csv
import json
import os
import pty
import random
import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from harness import CACHESSD, GIB, MIB, ROOT, cachessd, cachessd_json, refusal, run, sets

SAMPLE = ROOT / "examples/sample.csv"
HEADER = "time_ns,op,offset,length\n"
SMALL = sets("capacity=512MiB buffer.size=1MiB")


def reads(count, gap_ns, pages=100_000):
    rng = random.Random(count)
    rows = (f"{i * gap_ns},R,{rng.randrange(pages) * 4096},4096\n" for i in range(count))
    return HEADER + "".join(rows)


def table(path):
    with open(path) as file:
        rows = list(csv.DictReader(file))
    return [{k: v if k == "op" else float(v or 0) for k, v in row.items()} for row in rows]


def timeline(text, *flags):
    """Each request's arrival and completion, in the trace's order."""
    cachessd("replay", "-", *SMALL, "--latencies", "latencies.csv", *flags, input=text)
    rows = sorted(table("latencies.csv"), key=lambda row: row["index"])
    return [(row["time_ns"], row["time_ns"] + row["latency_ns"]) for row in rows]


def test_the_sample_replays_the_same_twice_and_from_a_pipe():
    first = cachessd("replay", SAMPLE, *SMALL, "--set", "check=on", "--json")
    again = cachessd("replay", "-", *SMALL, "--set", "check=on", "--json", input=SAMPLE.read_text())
    assert (first.stdout, first.stderr) == (again.stdout, "")
    results, stat = json.loads(first.stdout), cachessd_json("trace", "stat", SAMPLE)
    for name in ["reads", "writes", "flushes", "read_bytes", "write_bytes"]:
        assert results["host"][name] == stat[name] > 0
    assert results["config"]["buffer.size"] == "1MiB"
    assert f" {stat['reads']} " in run(CACHESSD, "replay", SAMPLE).stdout


def test_open_loop_keeps_and_scales_the_times():
    assert [start for start, _ in timeline(reads(3, 1000))] == [0, 1000, 2000]
    assert [start for start, _ in timeline(reads(3, 1000), "--speed", "2.5")] == [0, 400, 800]


def test_closed_loop_keeps_requests_in_flight():
    times = timeline(reads(200, 10**9), "--qd", "4")
    ends = sorted(end for _, end in times)
    assert [start for start, _ in times] == [0] * 4 + ends[:-4]


def test_think_keeps_the_idle_time():
    times = timeline(reads(20, 7000), "--qd", "1", "--think", "--speed", "2")
    assert {after[0] - before[1] for before, after in pairwise(times)} == {3500}


def test_a_trace_without_times_runs_closed_loop_also_once_converted():
    log = "fio version 2 iolog\n" + "".join(f"f read {i * MIB} 4096\n" for i in range(5))
    assert "closed loop" in cachessd("replay", "-", *SMALL, input=log).stderr
    for text in (log, cachessd("trace", "convert", "-", input=log).stdout):
        assert all(after[0] == before[1] for before, after in pairwise(timeline(text)))


def test_warm_up_fills_the_buffer_and_is_not_counted():
    text, flags = reads(100, 10**6), [*SMALL, "--set", "buffer.read_allocate=on"]
    cold = cachessd_json("replay", "-", *flags, input=text)
    warm = cachessd_json("replay", "-", *flags, "--warmup", "2", input=text)
    assert (cold["buffer"]["read_hits"], warm["buffer"]["read_hits"]) == (0, 100)
    assert warm["host"]["reads"] == 100
    assert 99 * 10**6 < warm["elapsed_ns"] < cold["elapsed_ns"]


def writes(count, gap_ns):
    return HEADER + "".join(f"{i * gap_ns},W,{i * 4096},4096\n" for i in range(count))


@pytest.mark.parametrize("loop", [[], ["--speed=2"], ["--qd=1", "--think"], ["--qd=8"]])
def test_a_prefix_warms_up_and_only_the_rest_is_counted(loop):
    pages = [*range(300), *range(250, 350)]
    text = HEADER + "".join(f"{i * 10**6},R,{page * 4096},4096\n" for i, page in enumerate(pages))
    flags = ["replay", "-", *SMALL, "--set=buffer.read_allocate=on", *loop]
    warm = cachessd_json(*flags, "--warmup=75%", "--latencies=l.csv", input=text)
    assert warm == cachessd_json(*flags, "--warmup=300ms", input=text)
    assert (warm["warmup_requests"], warm["host"]["reads"]) == (300, 100)
    assert (warm["buffer"]["read_hits"], warm["nand"]["reads"]) == (50, 50)
    rows = sorted(table("l.csv"), key=lambda row: row["index"])
    assert [row["index"] for row in rows] == list(range(300, 400)) and rows[0]["time_ns"] == 0
    assert warm["elapsed_ns"] == max(row["time_ns"] + row["latency_ns"] for row in rows)
    assert warm["throughput"]["read_iops"] == pytest.approx(100e9 / warm["elapsed_ns"])
    if not loop:
        assert rows[-1]["time_ns"] == 99 * 10**6


def test_only_whole_passes_train_on_the_test_and_they_say_so():
    def lynx(warmup):
        flags = [*SMALL, "--scheme=lynx", "--warmup", warmup, "--json"]
        done = cachessd("replay", "-", *flags, input=reads(2000, 10**6))
        return json.loads(done.stdout)["prefetch"]["coverage"], done.stderr

    coverage, said = lynx("1")
    assert coverage > 0.5 and "warning: the warm-up trains on the test: lynx" in said
    coverage, said = lynx("50%")
    assert coverage < 0.05 and said == ""
    assert cachessd("replay", SAMPLE, *SMALL, "--scheme=lru", "--warmup=1").stderr == ""


@pytest.mark.parametrize(
    ("scheme", "drive", "ignored"),
    [
        ("co-active", "ftl.gc_unit=superblock", True),
        ("vs-batch-plus", "ftl.gc_unit=superblock", True),
        ("co-active", "slc.size=1MiB", True),
        ("co-active", "ftl.gc_mode=blocking", False),
        ("lru", "ftl.gc_unit=superblock", False),
    ],
)
def test_a_drive_that_ignores_a_choice_of_die_or_channel_says_so(scheme, drive, ignored):
    job = "--job=rw=randwrite bs=4k number_ios=2000"
    flags = sets(f"capacity=256MiB buffer.size=1MiB ftl.precondition=none {drive}")
    done = cachessd("replay", job, "--scheme", scheme, *flags, "--json")
    assert (json.loads(done.stdout)["ftl"]["hints_ignored"] > 0) == ignored
    assert ("warning: the policy's choice of dies and channels" in done.stderr) == ignored


def test_so_does_one_that_destages_before_the_policy_can_choose():
    job = "--job=rw=randwrite bs=4k number_ios=2000"
    done = cachessd("replay", job, "--preset=980pro", "--scheme=vs-batch-plus", "--json")
    assert json.loads(done.stdout)["ftl"]["hints_ignored"] == 0
    assert "warning: the policy's choice of dies and channels" in done.stderr


def test_a_warm_up_by_time_needs_times_that_outlast_it():
    late = [*SMALL, "--warmup=1s"]
    assert "within the warm-up of 1s" in refusal("replay", "-", *late, input=reads(3, 1))
    untimed = "fio version 2 iolog\nf read 0 4096\n"
    assert "has no times" in refusal("replay", "-", *late, input=untimed)


def test_draining_counts_the_measured_writes_and_no_others():
    flags, text = ["replay", "-", *SMALL, "--set=check=on"], writes(64, 10**4)
    kept, drained = (cachessd_json(*flags, *more, input=text) for more in ([], ["--drain"]))
    assert (kept["ftl"]["waf"], drained["ftl"]["waf"]) == (0, 1)
    assert drained["latency_us"] == kept["latency_us"] and drained["buffer"]["dirty_slots"] == 0
    assert drained["elapsed_ns"] == kept["elapsed_ns"] + drained["drain_ns"] > kept["elapsed_ns"]
    for results in (kept, drained):
        per_s, throughput = 1e9 / results["elapsed_ns"], results["throughput"]
        assert throughput["write_iops"] == pytest.approx(64 * per_s)
        assert throughput["write_bytes_per_s"] == pytest.approx(64 * 4096 * per_s)
    for warmup in ("50%", "1"):
        assert cachessd_json(*flags, "--drain", "--warmup", warmup, input=text)["ftl"]["waf"] == 1
    assert "undrained: 100%" in cachessd(*flags, input=text).stdout
    assert "undrained" not in cachessd(*flags, "--drain", input=text).stdout
    # Nothing is dirty at the end, but no program has ended.
    eager = sets("buffer.destage=eager buffer.dirty_low=0 buffer.dirty_high=0 nand.program=9ms")
    assert "undrained: 100%" in cachessd(*flags, *eager, input=text).stdout


def test_a_backlog_is_warned_of_and_holding_it_back_changes_nothing():
    text, flags = reads(5000, 100), [*SMALL, "--set", "controller.queue_depth=16", "--json"]
    held = cachessd("replay", "-", *flags, input=text)
    assert "mostly backlog" in held.stderr
    assert "\nbacklog " in cachessd("replay", "-", *flags[:-1], input=text).stdout
    # A recording's requests all go in at their times.
    assert held.stdout == cachessd("replay", "-", *flags, input="#!recording 1\n" + text).stdout
    assert cachessd("replay", "-", *flags, "--speed", "0.001", input=text).stderr == ""


def test_a_late_misfit_starts_again_packed():
    text = reads(9000, 10**5, pages=1000) + f"{10**9},W,{900 * GIB},4096\n"
    late = cachessd("replay", "-", *SMALL, "--json", input=text)
    assert late.stderr.count("packed 1 device") == 1
    assert late.stdout == cachessd("replay", "-", *SMALL, "--json", "--fit=pack", input=text).stdout
    assert "capacity=901GiB" in refusal("replay", "-", *SMALL, "--fit=keep", input=text)
    nowhere = os.environ | {"TMPDIR": "missing"}
    assert "TMPDIR" in refusal("replay", "-", *SMALL, input=text, env=nowhere, status=1)
    cachessd("replay", "-", *SMALL, input=reads(9, 1), env=nowhere)


def test_devices_alias_only_when_wrapped():
    text = "0 0 0 8 0\n1000000 1 0 8 1\n"
    assert cachessd_json("replay", "-", *SMALL, input=text)["buffer"]["read_hits"] == 0
    wrapped = cachessd_json("replay", "-", *SMALL, "--fit", "wrap", input=text)
    assert wrapped["buffer"]["read_hits"] == 1


def test_the_capacity_that_a_refusal_names_works():
    text = HEADER + "".join(f"{i},T,{i * 9 * GIB + 512},{100 * MIB}\n" for i in range(7))
    assert "needs capacity=701MiB" in refusal("replay", "-", *SMALL, input=text)
    assert cachessd_json("replay", "-", *sets("capacity=701MiB"), input=text)["host"]["trims"] == 7


@pytest.mark.parametrize("warmup", [0, 1])
def test_opt_gets_the_hits_of_beladys_algorithm(warmup):
    rng = random.Random(3)
    pages = [rng.randrange(60) for _ in range(600)]
    played, held, hits = pages * (warmup + 1), set(), 0
    for i, page in enumerate(played):
        hits += page in held and i >= warmup * len(pages)
        if page not in held and len(held) == 16:
            held.remove(max(held, key=(played[i:] + sorted(held)).index))
        held.add(page)
    text = HEADER + "".join(f"{i * 10**7},W,{page * 4096},4096\n" for i, page in enumerate(pages))
    flags = [*SMALL, *sets("buffer.size=64KiB buffer.destage=on-demand"), "--scheme", "opt"]
    flags += ["--warmup", warmup]
    assert cachessd_json("replay", "-", *flags, input=text)["buffer"]["write_hits"] == hits


@pytest.mark.parametrize("window", ["1ms", "300ms", "1024"])
def test_the_series_adds_up_to_the_results_and_leaves_them_alone(window):
    flags = [SAMPLE, *SMALL, "--scheme", "readahead", "--warmup", "1"]
    results = cachessd_json("replay", *flags, "--series", "series.csv", "--window", window)
    assert results == cachessd_json("replay", *flags)
    rows = table("series.csv")
    for column in rows[0]:
        if "." in column:
            group, name = column.split(".")
            level = name.endswith(("slots", "quota"))
            values = [row[column] for row in rows]
            assert (values[-1] if level else sum(values)) == results[group][name], column
    assert all(a["end_ns"] == b["start_ns"] for a, b in pairwise(rows))
    assert (rows[0]["start_ns"], rows[-1]["end_ns"]) == (0, results["elapsed_ns"])
    assert sum(row["requests"] for row in rows) == len(SAMPLE.read_text().splitlines()) - 1
    mean = sum(row["read_mean_us"] * row["host.reads"] for row in rows) / results["host"]["reads"]
    assert mean == pytest.approx(results["latency_us"]["read"]["mean"], abs=0.001)
    assert 0 < rows[-1]["prefetched_share"] <= rows[-1]["prefetch_quota_share"] < 1
    if window == "1024":
        assert {row["requests"] for row in rows[:-1]} == {1024}


def test_a_long_lull_is_one_row_of_the_series():
    text = HEADER + "".join(f"{i * 3600 * 10**9 + 5},R,0,4096\n" for i in range(3))
    done = cachessd("replay", "-", *SMALL, "--series=s.csv", "--window=1ms", input=text)
    assert "one row covers the rest of the lull" in done.stderr
    rows = table("s.csv")
    assert len(rows) == 2003 and all(a["end_ns"] == b["start_ns"] for a, b in pairwise(rows))
    assert [row["start_ns"] for row in rows if row["host.reads"]] == [0, 3600e9, 7200e9]


def test_messages_show_sizes_and_control_characters_readably():
    assert "drive     512 MiB," in cachessd("replay", "-", *SMALL, input=reads(1, 1)).stdout
    assert r"'1\t2\x1b\n'" in refusal("replay", SAMPLE, "--qd", "1\t2\x1b\n")
    assert refusal("replay", SAMPLE, "--qd", "\x01" * 2000).endswith("\\x01\n")


def recording(*lines, top=()):
    config = ["#!config capacity=512MiB", "#!config nand.read=100us", "#!config buffer.size=1MiB"]
    text = ["#!recording 1", *top, *config, HEADER.strip(), *lines, ""]
    Path("recording.csv").write_text("\n".join(text))
    return "recording.csv"


def test_a_recording_brings_its_drive_its_changes_and_its_end():
    path = recording(
        "5000000,R,0,4096",
        "#!reset 6000000",
        "7000000,R,4096,4096",
        "#!set 8000000 nand.read=300us buffer.replace=fifo",
        "9000000,R,8192,4096",
        "9999999,R,12288,4096",
        "#!end 10000000",
    )
    done = cachessd("replay", path, "--json", "--series", "series.csv", "--window", "4ms")
    results = json.loads(done.stdout)
    assert done.stderr == ""
    assert (results["capacity_bytes"], results["elapsed_ns"]) == (512 * MIB, 4000000)
    assert (results["host"]["reads"], results["config"]["buffer.replace"]) == (2, "fifo")
    assert results["throughput"]["span_ns"] == 3000000  # from the first arrival after the reset
    latency = results["latency_us"]["read"]
    assert latency["max"] - latency["mean"] == pytest.approx(100)
    assert [row["host.reads"] for row in table("series.csv")] == [0, 2, 1]

    mine = cachessd_json("replay", path, "--set", "nand.read=20us", "--scheme", "arc")["config"]
    assert (mine["nand.read"], mine["buffer.replace"]) == ("20us", "arc")
    assert mine["capacity"] == "512MiB"
    assert cachessd_json("replay", path, "--preset", "fast")["capacity_bytes"] == GIB
    plain = cachessd("replay", path, "--qd", "1", "--json")
    assert "left out 2 option change" in plain.stderr
    assert json.loads(plain.stdout)["host"]["reads"] == 4


def test_a_recording_brings_its_power_cuts():
    lines = ["0,W,0,4096", "1000000,R,8192,4096", "#!power-cut 1000001"]
    path = recording(*lines, "3000000,R,8192,4096", "#!end 4000000")
    results = cachessd_json("replay", path, "--series", "series.csv", "--window", "5ms")
    assert results["host"]["reads"] == 1
    assert (results["lifetime"]["power_cycles"], results["lifetime"]["unsafe_shutdowns"]) == (2, 1)
    assert "left out 1 option change" in cachessd("replay", path, "--qd", "1").stderr


def test_an_orderly_power_cycle_is_not_unsafe():
    results = cachessd_json("replay", recording("0,W,0,4096", "#!power-cycle 9000", "#!end 99000"))
    assert (results["lifetime"]["power_cycles"], results["lifetime"]["unsafe_shutdowns"]) == (2, 0)
    assert results["throughput"]["span_ns"] == 1000 * results["latency_us"]["write"]["max"]


def test_an_incomplete_recording_replays_with_a_warning():
    done = cachessd("replay", recording("5,R,0,4096", "#!lost 6 12", "7,R,0,512"), "--json")
    assert "lost 12 requests" in done.stderr and "no #!end" in done.stderr
    assert json.loads(done.stdout)["host"]["reads"] == 2


def test_a_recording_is_refused_by_line():
    message = refusal("replay", recording("5,R,0,512", top=["#!plugin /x/y.so"]))
    assert "line 2:" in message and "--plugin /x/y.so" in message
    assert "line 2: " in refusal("replay", recording("5,R,0,512", top=["#!config colour=red"]))
    assert "line 7: " in refusal("replay", recording("5,R,0,512", "#!set 6 seed=x", "#!end 7"))


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as stderr:
        subprocess.run(
            [CACHESSD, "replay", SAMPLE], stderr=stderr, stdout=subprocess.DEVNULL, check=True
        )
        assert b"%  256 requests" in terminal.read(4096)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--qd", "0"], "--qd"),
        (["--speed", "0"], "--speed"),
        (["--qd", "2", "--speed", "2"], "add --think"),
        (["--warmup", "-1"], "negative"),
        (["--warmup", "100%"], "leaves nothing to measure"),
        (["--warmup", "20MiB"], "a share such as 20%, a time such as 10s"),
        (["--window", "1s"], "needs --series"),
        (["--series", "a", "--latencies", "a"], "a file of their own"),
        (["--series", "missing/a.csv"], "cannot write"),
        (["--set", "colour=red"], "colour"),
        (["--loud"], "unknown flag"),
    ],
)
def test_bad_usage_is_refused(flags, message):
    assert message in refusal("replay", SAMPLE, *flags)


@pytest.mark.parametrize(
    "settings, said",
    [
        ("capacity=4TiB", r"8\.\d GiB of it for the map; lower capacity"),
        (
            "capacity=128GiB buffer.size=64GiB",
            r"\d GiB of it for the buffer's tables; lower buffer",
        ),
        ("capacity=256GiB check=on", r"4\.\d GiB of it for version tags; set check=off"),
        ("prefetch.policy=lynx lynx.memory=2GiB", r"lynx: .* table of 2 GiB; lower .*lynx\."),
    ],
)
def test_running_out_of_memory_names_the_size_and_the_option(settings, said):
    limit = ["prlimit", f"--as={GIB}"]
    done = run(*limit, CACHESSD, "replay", SAMPLE, *sets(settings), status=1)
    assert "out of memory" in done.stderr and re.search(said, done.stderr), done.stderr


@pytest.mark.parametrize("command", ["replay --latencies", "trace convert --output"])
def test_output_past_the_file_size_limit_is_an_error_and_leaves_nothing(command, tmp_path):
    out = tmp_path / "out" / "rows.csv"
    out.parent.mkdir()
    done = run("prlimit", "--fsize=1024", CACHESSD, *command.split(), out, SAMPLE, status=1)
    assert done.stderr.endswith(": File too large\n")
    assert os.listdir(out.parent) == []
