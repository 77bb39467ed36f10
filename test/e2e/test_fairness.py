# SPDX-License-Identifier: BSD-3-Clause
"""A policy's write latency follows from what it evicts, and not from how the buffer is built."""

import json

import pytest
from harness import CACHESSD, ROOT, run, sets

TRACES = [ROOT / f"examples/traces/vm-{name}.csv.xz" for name in ("build", "oltp", "postmark")]
# li2022, small and empty so that it starts at once.
DRIVE = "capacity=8GiB ftl.precondition=none buffer.memory=pool buffer.size=2MiB "


def writes(trace, scheme, settings):
    """Their mean latency in microseconds, and the pages programmed."""
    replay = ["replay", trace, "--limit=30000", "--qd=1", "--think", "--json", "--preset=li2022"]
    results = json.loads(run(CACHESSD, *replay, "--scheme", scheme, *sets(DRIVE + settings)).stdout)
    assert results["nand"]["programs"] > 1000
    return results["latency_us"]["write"]["mean"], results["nand"]["programs"]


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.name)
def test_on_demand_a_policy_is_as_quick_as_lru_for_its_programs(trace):
    lru_us, lru_programs = writes(trace, "lru", "buffer.destage=on-demand")
    for scheme in ("lfu", "arc", "sieve", "s3fifo", "opt"):
        mean_us, programs = writes(trace, scheme, "buffer.destage=on-demand")
        assert mean_us <= 1.3 * lru_us * max(1, programs / lru_programs), scheme


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.name)
def test_eager_destaging_serves_every_policy(trace):
    lru_us, _ = writes(trace, "lru", "buffer.destage=eager")
    for scheme in ("arc", "sieve", "s3fifo"):
        assert writes(trace, scheme, "buffer.destage=eager")[0] <= 2 * lru_us + 10, scheme

    # Flashy gives half of the buffer to what it prefetches.
    half_us, _ = writes(trace, "lru", "buffer.destage=eager buffer.size=1MiB")
    assert writes(trace, "flashy", "buffer.destage=eager")[0] <= 2 * half_us + 10
