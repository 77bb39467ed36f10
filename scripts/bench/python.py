# SPDX-License-Identifier: BSD-3-Clause
"""The Python package beside the command, and policies in Python beside those in C."""

import os
import resource
import subprocess
from collections.abc import Callable, Iterator

from .replay import DRIVE, EMPTY, REQUESTS, _trace
from .report import CACHESSD, ROOT, Row, in_turn, ratio_row

SETTINGS = f"{DRIVE} {EMPTY}".split()
# It prints the CPU time of the call, with that of the process that it starts.
CALL = """
import sys, cachessd
from resource import *
def used():
    return sum(sum(getrusage(who)[:2]) for who in (RUSAGE_SELF, RUSAGE_CHILDREN))
start = used()
cachessd.replay(sys.argv[1], time_unit="ns", options=dict(s.split("=") for s in sys.argv[2:]))
print(used() - start)
"""
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(ROOT / "scripts/python"),
    "CACHESSD_PYTHON": "/usr/bin/python3",
    "OPENBLAS_NUM_THREADS": "1",
}


def _command_s(trace: object, *flags: str) -> float:
    sets = [f"--set={setting}" for setting in SETTINGS]
    command = [str(CACHESSD), "replay", str(trace), "--time-unit=ns", *sets, *flags]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _call_s(trace: object) -> float:
    command = ["/usr/bin/python3", "-c", CALL, str(trace), *SETTINGS]
    return float(subprocess.check_output(command, env=ENVIRONMENT))


def call(rounds: int) -> Iterator[Row]:
    with _trace(REQUESTS) as trace:
        ours, theirs = in_turn(3 * rounds, lambda: _call_s(trace), lambda: _command_s(trace))
    case = "cachessd.replay(), against the command"
    yield ratio_row(case, REQUESTS / ours, REQUESTS / theirs, "requests a CPU second", 0.9)


def policies(rounds: int) -> Iterator[Row]:
    """The whole process is timed, with Python's start and the training. Reads are buffered, so
    that every request has the replacement policy insert a unit and, once it is full, evict one.
    """
    with _trace(REQUESTS) as trace:

        def rate(*flags: str) -> Callable[[], float]:
            return lambda: REQUESTS / _command_s(trace, "--set=buffer.read_allocate=on", *flags)

        for file, scheme, rival in [
            ("policies", "py-lru", "lru"),
            ("learned", "learned", "readahead"),
        ]:
            plugin = f"--plugin={ROOT}/examples/python/{file}.py"
            ours, theirs = in_turn(
                rounds, rate(plugin, f"--scheme={scheme}"), rate(f"--scheme={rival}")
            )
            yield Row(
                f"replay under {scheme}, in Python",
                f"{ours / 1e6:.2f}M requests a CPU second, {ours / theirs:.2f}x",
                f"{rival} {theirs / 1e6:.2f}M",
                ">= 0.1M",
                ours >= 1e5,
            )


CASES: dict[str, Callable[[int], Iterator[Row]]] = {"python-call": call, "python-policy": policies}
