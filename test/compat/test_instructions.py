# SPDX-License-Identifier: BSD-3-Clause
"""A feature that is off must not slow the plain path. Instructions, unlike time, can be counted."""

import json
import os
import platform
import random
import re
from pathlib import Path

import pytest
from harness import CACHESSD, run, sets

REACHED = 1681  # instructions a request, by this test: GCC 12.2, x86-64. It is only ever lowered.
BUDGET = 1.03 * REACHED

# The work of `make bench BENCH=replay-instructions`, with a buffer that is full after FIRST.
DRIVE = (
    "capacity=16GiB nand.channels=8 nand.chips=4 nand.dies=2 nand.planes=2 nand.page_size=8KiB "
    "buffer.size=16MiB ftl.precondition=none ftl.unwritten=map"
)
FIRST, COUNTED = 10_000, 40_000


def instructions(program, requests):
    callgrind = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]
    replay = ["replay", "trace", "--time-unit=ns", f"--limit={requests}", "--json", *sets(DRIVE)]
    done = run(*callgrind, program, *replay)
    results = json.loads(done.stdout)
    assert results["host"]["reads"] + results["host"]["writes"] == requests
    assert results["buffer"]["evictions"] > 0
    return int(re.search(r"Collected : (\d+)", done.stderr)[1])


def instructions_a_request(program):
    """To parse and play one. The difference of two runs leaves out starting and printing."""
    rng = random.Random(1)
    lines = (
        f"{i * 50_000} 0 {rng.getrandbits(22) * 8} 8 {rng.random() < 0.7:d}\n"
        for i in range(FIRST + COUNTED)
    )
    Path("trace").write_text("".join(lines))
    return (instructions(program, FIRST + COUNTED) - instructions(program, FIRST)) / COUNTED


@pytest.mark.skipif(
    platform.machine() != "x86_64" or "CFLAGS" in os.environ,
    reason="the budget is for x86-64 and the Makefile's own CFLAGS",
)
def test_a_request_stays_within_its_budget():
    count = instructions_a_request(CACHESSD)
    print(f"{count:.0f} instructions a request; the budget is {BUDGET:.0f}")
    assert count <= BUDGET
