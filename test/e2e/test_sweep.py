# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd sweep` on this machine."""

import json
import os
import pty
import shlex
import shutil
import signal
import statistics
import subprocess
import time
from pathlib import Path

import pytest
from harness import CACHESSD, ROOT, SANITIZED, run, wait_for
from lab_harness import (
    QUICK,
    SAMPLE,
    is_running,
    one_line,
    rows,
    sample,
    started,
    sweep,
    trouble_plugin,
    waiting_replay,
)


def made(*args, **kwargs):
    return [not each["cached"] for each in sweep(*args, **kwargs)]


def commands(*args):
    return run(CACHESSD, "sweep", *args, "--dry-run").stdout.splitlines()


def test_each_cell_of_the_grid_equals_its_own_replay():
    Path("b.csv").write_text("".join(SAMPLE.read_text().splitlines(True)[:2000]))
    grid = ["--schemes=lru,readahead", "--set=buffer.size=1MiB,4MiB", "--qd=1,8", *QUICK]
    done = run(CACHESSD, "sweep", sample(), "b.csv", *grid)
    table = rows("sweep-results/results.csv")
    runs = json.loads(Path("sweep-results/results.json").read_text())["runs"]
    places = [(row["trace"], row["scheme"], row["buffer.size"], row["qd"]) for row in table]
    assert len(set(places)) == len(runs) == len(done.stdout.splitlines()) - 1 == 16
    for (trace, scheme, size, depth), row, record in zip(places, table, runs, strict=True):
        flags = [f"--scheme={scheme}", f"--set=buffer.size={size}", f"--qd={depth}", *QUICK]
        alone = json.loads(run(CACHESSD, "replay", f"{trace}.csv", *flags, "--json").stdout)
        assert record["results"] == alone
        assert float(row["latency_us.read.mean"]) == alone["latency_us"]["read"]["mean"]
        hits, misses = alone["buffer"]["write_hits"], alone["buffer"]["write_misses"]
        assert float(row["write_hit_ratio"]) == pytest.approx(hits / (hits + misses), abs=1e-6)
        assert (row["prefetch.accuracy"] == "") == (record["shares"] is None) == (scheme == "lru")
    again = run(CACHESSD, *shlex.split(runs[-1]["command"])[1:], "--json")
    assert json.loads(again.stdout) == runs[-1]["results"]


def test_a_toml_file_finds_its_files_from_its_own_folder_and_flags_beat_it():
    sample("work/a.csv"), sample("work/b1.csv"), sample("work/b2.csv")
    Path("work/drive.ini").write_text("capacity = 1GiB\n")
    text = """
        traces = ["a.csv", { name = "both", files = "b?.csv", replay.speed = 2 }]
        schemes = ["lru", { name = "small", scheme = "arc", set.buffer.size = "1MiB" }]
        config = "drive.ini"
        [set]
        nand.read = ["50us,60us", "70us"]
        ftl.spare = 0.25
        check = true
        [replay]
        skip_bad = true
    """
    Path("work/grid.toml").write_text(text)
    runs = sweep("work/grid.toml")
    assert [(r["trace"], r["scheme"]) for r in runs[::2]] == [
        ("a", "lru"),
        ("a", "small"),
        ("both", "lru"),
        ("both", "small"),
    ]
    first, last = runs[0]["results"], runs[-1]["results"]
    assert first["config"]["nand.read"] == "50us,60us" and first["capacity_bytes"] == 1 << 30
    assert [last["config"][key] for key in ("buffer.size", "check")] == ["1MiB", "on"]
    assert last["host"]["reads"] == 2 * first["host"]["reads"]
    assert "--skip-bad --speed 2" in runs[-1]["command"]
    assert json.loads(Path("grid-results/results.json").read_text())["toml"] == text

    chosen = commands(
        "work/grid.toml", "work/b1.csv", "--schemes=small", "--set=nand.read=1us,2us;3us"
    )
    assert len(chosen) == 2 and "b1.csv --scheme arc --set nand.read=1us,2us " in chosen[0]
    plain = commands("work/grid.toml")
    for encoding in ("utf-8-sig", "utf-16"):
        Path("work/grid.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert commands("work/grid.toml") == plain


def test_traces_get_the_shortest_names_that_tell_them_apart():
    sample("x/web.1.csv"), sample("x/db.csv"), sample("y/db.csv")
    run("gzip", "x/web.1.csv")
    Path("x/README.md").write_text("not a trace")
    assert [r["trace"] for r in sweep("x", *QUICK)] == ["db", "web.1"]
    assert [r["trace"] for r in sweep("x/db.csv", "y", *QUICK)] == ["x/db.csv", "y/db.csv"]


def test_seeds_give_a_spread():
    drive = ["--set=capacity=64MiB", "--set=ftl.precondition=steady", "--set=buffer.size=1MiB"]
    done = run(CACHESSD, "sweep", sample(), "--seeds=3", *drive)
    table = rows("sweep-results/results.csv")
    values = [float(row["ftl.waf"]) for row in table]
    (summary,) = (r for r in rows("sweep-results/summary.csv") if r["measure"] == "ftl.waf")
    assert [row["seed"] for row in table] == ["1", "2", "3"] and len(set(values)) > 1
    assert [
        float(summary[name]) for name in ("seeds", "mean", "stdev", "min", "max")
    ] == pytest.approx(
        [3, statistics.mean(values), statistics.stdev(values), min(values), max(values)]
    )
    assert "±" in done.stdout and "changed nothing" not in done.stderr
    assert "changed nothing" in run(CACHESSD, "sweep", "a.csv", "--seeds=4,9", *QUICK).stderr


@pytest.mark.parametrize("value, seeds", [("2", "1 2"), ('"2"', "1 2"), ("[2]", "2")])
def test_seeds_are_counted_unless_listed(value, seeds):
    Path("grid.toml").write_text(f'traces = "{sample()}"\nseeds = {value}')
    assert [line.rpartition("seed=")[2] for line in commands("grid.toml")] == seeds.split()


def test_only_what_changed_is_made_again():
    sample(), sample("b.csv")
    Path("b.csv").write_text(SAMPLE.read_text() + "4000000000,W,0,4096,0\n")
    Path("drive.ini").write_text("capacity = 1GiB\n")
    grid = ["a.csv", "b.csv", *trouble_plugin(), "--config=drive.ini"]
    # Until then, a file's hash is not remembered.
    time.sleep(2.1)
    assert made(*grid) == [True, True]
    assert made(*grid) == [False, False]
    assert made(*grid, "--fresh") == [True, True]
    assert made(*grid, "--set=seed=2") == [True, True]
    assert made(*grid, "--set=seed=2,3") == [False, True, False, True]
    assert made(*grid, "--warmup=1") == [True, True]

    before = os.stat("b.csv")
    with open("b.csv", "r+") as file:
        file.write(SAMPLE.read_text() + "4000000000,R")
    os.utime("b.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    os.utime("a.csv")
    assert os.stat("b.csv").st_size == before.st_size
    assert made(*grid) == [False, True]

    Path("drive.ini").write_text("capacity = 2GiB\n")
    assert made(*grid) == [True, True]
    trouble_plugin(edition=2)
    assert [r["results"]["policy"]["admit"]["edition"] for r in sweep(*grid)] == [2, 2]

    os.mkdir("bin")
    os.symlink(CACHESSD.parents[1] / "share", "share")
    program = [shutil.copy(CACHESSD, "bin")]
    assert made(*grid, program=program) == [False, False]
    with open(program[0], "ab") as file:
        file.write(b"\0")
    assert made(*grid, program=program) == [True, True]

    first, second = (Path(f"sweep-results/runs/{r['run']}.json") for r in sweep(*grid))
    first.write_text(first.read_text()[:100])
    second.write_text(second.read_text().replace('"edition": 2', '"edition": 3'))
    assert made(*grid) == [True, True]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_carries_on_after_an_interruption(how):
    grid = [sample(), *trouble_plugin(), "--set=seed=1,2", "--set=trouble.kind=none,wait", *QUICK]
    with started(CACHESSD, "sweep", *grid, "--jobs=1", start_new_session=True) as process:
        replay = waiting_replay()
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        _, errors = process.communicate(timeout=60)
    if how != signal.SIGKILL:
        assert process.returncode == 128 + how and not is_running(replay)
        assert "interrupted: 2 of 4 runs are kept" in errors and len(errors.splitlines()) == 1
        assert [row["status"] for row in rows("sweep-results/results.csv")] == ["ok", "ok"]
    # Left alone, it would wait for a minute.
    wait_for(lambda: not is_running(replay), "the orphan's end", timeout=30)
    Path("go").touch()
    assert made(*grid) == [False, False, True, True]


def test_a_folder_takes_one_sweep_at_a_time_and_says_when_one_replaces_another():
    grid = [sample(), *trouble_plugin(), "--set=trouble.kind=wait", *QUICK]
    with started(CACHESSD, "sweep", *grid) as process:
        waiting_replay()
        assert "another sweep is running in sweep-results" in one_line("sweep", "a.csv", *QUICK)
        Path("go").touch()
        assert process.wait(60) == 0
    assert "replaces" not in run(CACHESSD, "sweep", *grid, "--schemes=lru").stderr
    said = run(CACHESSD, "sweep", "a.csv", *QUICK).stderr
    assert "this brings them back: cachessd sweep a.csv --plugin=trouble.so" in said
    assert made(*grid) == [False]


def test_warm_up_and_drain_are_varied_and_each_caveat_is_marked():
    Path("grid.toml").write_text(
        f'traces = "{sample()}"\nschemes = "lynx"\n'
        '[replay]\nwarmup = ["20%", 1]\ndrain = [false, true]\nspeed = [1, 10000]'
    )
    done = run(CACHESSD, "sweep", "grid.toml", *QUICK)
    table = rows("grid-results/results.csv")
    assert len(table) == 8
    for row, line in zip(table, done.stdout.splitlines()[1:], strict=True):
        expected = {
            ("backlogged", "†"): row["speed"] == "10000",
            ("undrained", "‡"): row["drain"] == "off",
            ("trained-on-test", "§"): row["warmup"] == "1",
        }
        for (name, sign), holds in expected.items():
            assert (name in row["caveats"]) == (sign in line) == holds
            assert f"4 runs marked {sign} {name}" in done.stderr
        per_s = 1e9 / int(row["elapsed_ns"])
        assert float(row["throughput.read_iops"]) == pytest.approx(int(row["host.reads"]) * per_s)
    summary = {
        row["measure"]: row["caveats"]
        for row in rows("grid-results/summary.csv")
        if (row["warmup"], row["drain"], row["speed"]) == ("20%", "off", "10000")
    }
    measures = ("latency_us.read.mean", "ftl.waf", "hit_ratio")
    assert [summary[name] for name in measures] == ["backlogged", "undrained", ""]


def test_a_failed_run_is_reported_and_loses_no_other():
    Path("bad.csv").write_text("time_ns,op,offset,length\n0,W,0,4096\n1,W,x,4096\n")
    grid = [*trouble_plugin(), *QUICK]
    done = run(CACHESSD, "sweep", sample(), *grid, "--set=trouble.kind=crash,none,print", status=1)
    crash, fine, noisy = rows("sweep-results/results.csv")
    assert "died: Killed" in crash["error"] and "not JSON" in noisy["error"]
    assert (crash["status"], crash["host.reads"], fine["status"]) == ("failed", "", "ok")
    assert "error: a, trouble, trouble.kind=crash: the replay died" in done.stderr
    assert len(done.stdout.splitlines()) == 2

    good, bad = sweep("a.csv", "bad.csv", *grid, "--set=trouble.kind=none", status=2)
    assert good["cached"] and "bad.csv: line 3" in bad["error"]
    late = ["a.csv", *grid, "--set=trouble.kind=wait"]
    assert "stopped after 0.2 s" in sweep(*late, "--timeout=200ms", status=1)[0]["error"]
    Path("go").touch()
    assert made(*late) == [True]


def test_a_trace_that_changes_under_a_run_fails_it():
    grid = [sample(), *trouble_plugin(), "--set=trouble.kind=wait", *QUICK]
    with started(CACHESSD, "sweep", *grid) as process:
        waiting_replay()
        with open("a.csv", "a") as file:
            file.write("4000000000,W,0,4096,0\n")
        Path("go").touch()
        assert "a.csv changed meanwhile" in process.communicate(timeout=60)[1]
    sample()
    assert made(*grid) == [True]


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    grid = [sample(), *trouble_plugin(), "--set=trouble.kind=none,wait", *QUICK]
    environment = os.environ | {"TERM": "xterm"}
    with started(
        CACHESSD, "sweep", *grid, stderr=theirs, stdout=subprocess.DEVNULL, env=environment
    ):
        os.close(theirs)
        shown = b""
        while b"1/2 runs" not in shown:
            shown += os.read(ours, 4096)
        Path("go").touch()
        while b"2 made" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert b"\r[" + b"#" * 15 + b"-" * 15 + b"] 1/2 runs" in shown


@pytest.mark.parametrize(
    "words, why",
    [
        ("--schemes=lru", "no trace given"),
        ("b.csv", "there is no trace at b.csv"),
        ("-", "save standard input to a file"),
        ("/dev/null", "can be read only once"),
        ("a.csv a.csv", "trace 'a.csv' comes twice"),
        ("a.csv --schemes=lru,seive", "did you mean 'sieve'?"),
        ("a.csv --schemes=lru,", "empty value"),
        ("a.csv --schemes=lru --baseline=arc", "the baseline 'arc' is not swept"),
        ("a.csv --set=buffer.size=1MiB,2MB", "2MB"),
        ("a.csv --set=bufer.size=1MiB", "bufer.size"),
        ("a.csv --set=buffer.size", "write KEY=VALUE"),
        ("a.csv --qd=1,deep", "--qd: 'deep'"),
        ("a.csv --preset=default,none", "none"),
        ("a.csv --plugin=none.so", "plug-in none.so"),
        ("a.csv --seeds=0", "seeds: 0"),
        ("a.csv --seeds=100000 --qd=1,2", "200,000 runs"),
        ("a.csv --jobs=0", "--jobs"),
        ("a.csv --series=x.csv", "unrecognized arguments"),
        ("a.csv --out=a.csv", "cannot make the folder a.csv"),
        ("a.csv --out=.", "results.csv is not from a sweep"),
        ("none.toml", "cannot read none.toml"),
    ],
)
def test_bad_flags_get_one_line_and_run_nothing(words, why):
    Path("results.csv").write_text("mine")
    sample()
    assert why in one_line("sweep", *words.split())
    assert sorted(os.listdir()) == ["a.csv", "results.csv"]


@pytest.mark.parametrize(
    "text, why",
    [
        ("[set]\nbuffer.size = 8MiB", "grid.toml:3: not TOML"),
        ('title = "a"\ntitle = "b"', "give each key and table once"),
        ('schemes = ["lru"', "close each bracket and quote"),
        ('sheme = "lru"', "did you mean 'schemes'?"),
        ('buffer.size = "8MiB"', "put options under [set]"),
        ('[set]\nschemes = ["lru"]', "move it above the first table"),
        ("[set]\nbuffer.size = []", "buffer.size is empty"),
        ('[set]\nbuffer.size = "1,5MiB"', "1,5MiB"),
        ('[set]\nbuffer.size = "1\\u0000"', "NUL"),
        ('[set]\nbuffer.size = 0\n"buffer.size" = 0', "given twice"),
        ('[replay]\nthink = "no"', "true or false"),
        ("schemes = [1]", "give text in quotes"),
        ('schemes = [{ scheme = "lru", set.seed = 1 }]\nseeds = 2', "which the sweep varies"),
    ],
)
def test_a_bad_toml_file_gets_one_line(text, why):
    Path("grid.toml").write_text(f'traces = "{sample()}"\n{text}')
    assert why in one_line("sweep", "grid.toml")


def test_what_is_missing_is_named_with_the_way_to_get_it():
    run("/usr/bin/python3", "-m", "venv", "--without-pip", "bare")
    bare = {"env": os.environ | {"CACHESSD_PYTHON": "bare/bin/python3"}}
    run(SANITIZED, "sweep", sample(), *QUICK, **bare)
    assert "apt install python3-matplotlib" in one_line("report", status=1, **bare)
    line = one_line("sweep", "a.csv", "--scheduler=127.0.0.1:1", status=1, **bare)
    assert "pip install distributed" in line
    none = os.environ | {"CACHESSD_PYTHON": "none"}
    assert "install Python 3.11" in one_line("sweep", status=1, env=none)


def test_the_library_works_by_itself():
    script = f"""
from cachessd_lab import Run, execute
runs = [Run("{SAMPLE}", "lru", options={{"capacity": "1GiB"}}, window=1000), Run("none.csv")]
good, bad = execute(runs)
assert sum(row["host.reads"] for row in good.series) == good["host.reads"] > 0
assert good["config.buffer.replace"] == "lru" and "none.csv" in bad.error
print(good.cached)
"""
    environment = os.environ | {"PYTHONPATH": f"{ROOT}/scripts/python", "CACHESSD_CACHE": "cache"}
    for cached in ("False\n", "True\n"):
        assert run("/usr/bin/python3", "-c", script, env=environment).stdout == cached
