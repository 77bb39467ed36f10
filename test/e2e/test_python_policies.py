# SPDX-License-Identifier: BSD-3-Clause
"""Policies that are written in Python."""

import inspect
import json
import os
import re
import signal
import sys
from pathlib import Path

import cachessd
import pytest
from cachessd import option
from harness import CACHESSD, ROOT, run, wait_for
from lab_harness import SAMPLE, one_line, started

EXAMPLES = ROOT / "examples/python"
SMALL = {"capacity": "1GiB", "buffer.size": "1MiB"}
FAULTY = """import cachessd
class Faulty(cachessd.Prefetcher):
    def predict(self, request):
        print("a stray line")
        {}
"""


@pytest.fixture(autouse=True)
def interpreter(monkeypatch):
    monkeypatch.setenv("CACHESSD_PYTHON", sys.executable)


def decisions(result):
    return {name: value for name, value in result.items() if name not in ("config", "policy")}


@pytest.mark.parametrize(
    ("key", "name", "more"),
    [
        ("buffer.replace", "lru", {"buffer.destage": "eager", "prefetch.policy": "readahead"}),
        ("buffer.admit", "runs", {"runs.cutoff": "16KiB"}),
        ("buffer.partition", "fixed", {"prefetch.policy": "readahead"}),
        ("ftl.gc", "greedy", {"capacity": "128MiB", "ftl.precondition": "steady"}),
    ],
)
def test_each_kind_decides_as_its_namesake_in_c(key, name, more):
    plugins = [EXAMPLES / "policies.py"]
    if name == "runs":
        source = ROOT / "examples/plugin/runs.c"
        run("cc", "-shared", "-fPIC", f"-I{ROOT}/lib/include", source, "-o", "runs.so")
        plugins.append("runs.so")
    options = SMALL | more | {"check": True}
    theirs = cachessd.replay(SAMPLE, plugins=plugins[1:], options=options | {key: name})
    options = {re.sub("^runs", "py-runs", key): value for key, value in options.items()}
    ours = cachessd.replay(SAMPLE, plugins=plugins, options=options | {key: f"py-{name}"})
    assert decisions(ours) == decisions(theirs) and list(ours.policies) == [f"py-{name}"]
    used = {"lru": "buffer.destaged", "runs": "policy.admit.refused", "fixed": "prefetch.issued"}
    assert ours[field := used.get(name, "ftl.gc_moved")] == theirs[field] > 0


class NextLine(cachessd.Prefetcher):
    depth = option.count(1, "units", "1..8")
    pause = option.time("1ms", "between ticks")
    mode = option.choice("a", "unused", ["a", "b"])
    label = option.word("x", "unused")
    eager = option.switch(False, "unused")
    gain = option.real(2.5, "unused")
    reads = cachessd.counter("since the results were reset")

    def __init__(self):
        self.seen, self.outcomes, self.ticks = [], [], []
        self.view.set_timer(self.pause)

    def predict(self, request):
        if request.op is cachessd.Op.READ:
            self.reads += 1
            self.seen.append(request)
            self.view.charge(100)
            for step in range(self.depth):
                self.view.prefetch(request.first_unit + request.units + step, tag=7)

    def outcome(self, unit, tag, outcome):
        self.outcomes.append((tag, outcome))

    def timer(self):
        self.ticks.append(self.view.now())

    def metadata_bytes(self):
        return 123

    @cachessd.derived
    def half(self):
        return self.reads / 2


def test_options_counters_and_hooks():
    given = {"depth": 2, "pause": "5us", "mode": "B", "label": "mine", "eager": True}
    options = SMALL | {f"next-line.{key}": value for key, value in given.items()}
    result = cachessd.replay(SAMPLE, policy=NextLine, options=options, warmup="50%")
    policy, reads = result.policies["next-line"], result["host.reads"]
    values = policy.depth, policy.pause, policy.mode, policy.label, policy.eager, policy.gain
    assert values == (2, 5000, "b", "mine", True, 2.5) and policy.ticks == [5000]
    assert result["policy.prefetch"] == {
        "name": "next-line",
        "metadata_bytes": 123,
        "compute_ns": 100 * reads,
        "reads": reads,
        "half": reads / 2,
    }
    assert policy.reads == reads < len(policy.seen)
    logged = result.requests().query("op == 'R'")
    assert [(r.offset, r.misses) for r in policy.seen[-reads:]] == list(
        zip(logged.offset, logged.misses, strict=True)
    )
    assert set(policy.outcomes) == {(7, each) for each in cachessd.Outcome}
    with pytest.raises(RuntimeError, match="the policy has ended"):
        policy.view.now()
    with pytest.raises(cachessd.Error, match="next-line.depth.*8"):
        cachessd.replay(SAMPLE, policy=NextLine, options={"next-line.depth": 9})


@pytest.mark.parametrize(("call", "delays"), [("charge", [700, 1300]), ("charge_after", [0, 600])])
def test_whom_firmware_time_delays(call, delays):
    class Slow(cachessd.Prefetcher):
        def predict(self, request):
            getattr(self.view, call)(700)

    Path("a.csv").write_text("time_ns,op,offset,length\n0,R,0,4096\n100,R,4096,4096\n")
    slow, plain = (
        cachessd.replay("a.csv", options=SMALL, **more).requests().sort_values("offset").latency_ns
        for more in ({"policy": Slow}, {})
    )
    assert [a - b for a, b in zip(slow, plain, strict=True)] == delays


def test_an_offline_policy_sees_the_future():
    class Oracle(cachessd.Admission):
        offline = True

        def admit(self, access, resident):
            return access.next_use is not None

    Path("a.csv").write_text("time_ns,op,offset,length\n0,W,0,8192\n9000,R,0,4096\n")
    result = cachessd.replay("a.csv", policy=Oracle, options=SMALL)
    assert (result["buffer.bypassed"], result["buffer.read_hits"]) == (1, 1)


def test_the_enumerations_are_the_headers():
    from cachessd._native import ffi

    for ours in (cachessd.Op, cachessd.Cause, cachessd.Reason, cachessd.Outcome):
        prefix = f"CACHESSD_{ours.__name__.upper()}_"
        theirs = ffi.typeof(f"enum cachessd_{ours.__name__.lower()}").relements
        assert {prefix + each.name: each.value for each in ours} == theirs


def broken_hooks():
    def __init__(self):
        raise ValueError("no")

    def request(self, request):
        sys.exit(3)

    def admit(self, access, resident):
        self.kept = getattr(self, "kept", access).unit * 0 or access
        return True

    def metadata_bytes(self):
        return -1

    def fini(self):
        return {}["key"]

    yield from ((__init__, 1, "ValueError: no"), (request, 1, "SystemExit: 3"))
    yield from ((admit, 1, "lasts only until its hook returns"), (fini, 1, "KeyError: 'key'"))
    yield metadata_bytes, 0, "OverflowError"

    def admit(self, access, resident):
        pass

    yield admit, 0, "it returned None"


@pytest.mark.parametrize(("hook", "lines_in", "message"), list(broken_hooks()))
def test_an_exception_names_its_line(hook, lines_in, message, capfd):
    policy = type("Broken", (cachessd.Admission,), {hook.__name__: hook})
    place = re.escape(f"{__file__}:{inspect.getsourcelines(hook)[1] + lines_in}: ")
    with pytest.raises(cachessd.PolicyError, match=f"^policy broken: {place}.*{message}") as raised:
        cachessd.replay(SAMPLE, policy=policy, options=SMALL, limit=200)
    assert raised.value.__cause__ is not None and capfd.readouterr() == ("", "")


def test_an_exception_ends_a_job_that_would_last_for_days():
    class Broken(cachessd.Prefetcher):
        def predict(self, request):
            raise ValueError("no")

    with pytest.raises(cachessd.PolicyError, match="ValueError: no"):
        cachessd.replay(job="rw=randread time_based runtime=100h", policy=Broken, options=SMALL)


def test_an_exception_ends_a_device():
    class Once(cachessd.Prefetcher):
        def predict(self, request):
            self.calls = getattr(self, "calls", 0) + 1
            device.advance(0)

    device = cachessd.Device(policy=Once, options=SMALL)
    for _ in range(2):
        with pytest.raises(cachessd.PolicyError, match="not in a hook"):
            device.run("read", 0, 512)
    assert device.policies["once"].calls == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"def f(:\n", r"mine.py:1: SyntaxError"),
        (b"\nimport absent\n", r"mine.py:2: ModuleNotFoundError.*CACHESSD_PYTHON"),
        ("import cachessd".encode("utf-16"), "save the file as UTF-8"),
        (b"\xef\xbb\xbfimport cachessd\r\n", "it has no policies"),
        (b"import cachessd\nclass Lru(cachessd.Replacement): pass", "needs evict, insert and"),
        (b"import cachessd\nclass Rop(cachessd.Prefetcher): pass", "a policy rop already"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_refused(source, message):
    if source is not None:
        Path("mine.py").write_bytes(source)
    with pytest.raises(cachessd.Error, match=message):
        cachessd.replay(SAMPLE, plugins="mine.py")


def test_the_command_runs_and_lists_them():
    plugin = f"--plugin={EXAMPLES}/policies.py"
    words = [SAMPLE, plugin, "--scheme=py-runs", "--set=py-runs.cutoff=8k", "--set=capacity=1GiB"]
    printed = json.loads(run(CACHESSD, "replay", *words, "--json").stdout)
    options = {"py-runs.cutoff": "8KiB", "capacity": "1GiB"}
    plugins = EXAMPLES / "policies.py"
    assert printed == cachessd.replay(SAMPLE, plugins=plugins, scheme="py-runs", options=options)
    assert printed["policy"]["admit"]["refused"] > 0
    listed = run(CACHESSD, "policies", plugin).stdout
    assert re.search("admit +py-runs +keeps long sequential writes out", listed)


def test_the_command_ends_at_an_exception():
    Path("mine.py").write_text(FAULTY.format("1 / 0"))
    done = run(CACHESSD, "replay", SAMPLE, "--plugin=mine.py", "--scheme=faulty", status=1)
    assert done.stdout == "" and done.stderr.splitlines() == [
        "a stray line",
        f"cachessd: error: policy faulty: {Path('mine.py').resolve()}:5: "
        "ZeroDivisionError: division by zero",
    ]


def test_serve_refuses_them():
    Path("mine.py").write_text("open('ran', 'w')")
    line = one_line("serve", "--plugin=mine.py", "--vfio-user=vfio", "--rpc=rpc.sock")
    assert "runs in replay only, since a served drive cannot wait" in line
    assert not Path("ran").exists()


def test_ctrl_c_stops_the_command():
    Path("mine.py").write_text(
        FAULTY.format("open('began', 'w'); signal.pause()") + "import signal"
    )
    with started(CACHESSD, "replay", SAMPLE, "--plugin=mine.py", "--scheme=faulty") as process:
        wait_for(Path("began").exists, "the hook")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_ctrl_c_stops_a_replay_whose_hooks_are_not_called():
    class Quiet(cachessd.Prefetcher):
        def __init__(self):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        cachessd.replay(SAMPLE, policy=Quiet, options=SMALL, warmup=100_000, latencies=os.devnull)
    signal.signal(signal.SIGVTALRM, before)


def test_the_trained_prefetcher_gains_on_a_program_that_it_has_not_seen():
    play = {"traces": ROOT / "examples/traces/vm-tpch.csv.xz", "qd": 1, "think": True}
    play |= {"limit": 15000}
    rival = cachessd.replay(scheme="readahead", **play)
    ours = cachessd.replay(plugins=EXAMPLES / "learned.py", scheme="learned", **play)
    assert ours["latency_us.read.mean"] < 0.85 * rival["latency_us.read.mean"]
    assert ours["prefetch.used"] > 0.6 * ours["prefetch.issued"]
