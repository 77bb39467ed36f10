# SPDX-License-Identifier: BSD-3-Clause
"""The scheme auto on a served drive, in `top`, and in its contest."""

import pytest
from harness import ROOT, SMALL, cachessd, cachessd_json, run, sets

RIVALS = ("baseline", "pattern-plus", "vs-batch-plus", "rop", "flashy", "procache")


def test_it_takes_over_a_served_drive_and_top_says_what_it_does(serve):
    drive = serve(*sets(SMALL), *sets("check=on buffer.size=1MiB"))
    drive.fio("--name=w", "--rw=write", "--size=2m")

    def top():
        return cachessd("top", "--rpc", drive.rpc, "--interval=10ms", "--count=1").stderr

    assert "auto" not in top()
    drive.set("--scheme", "auto")
    drive.fio("--name=r", "--rw=read", "--offset=8m", "--size=2m")
    stats = drive.stats()
    assert stats["policy"]["prefetch"]["ahead_used"] > 480 and "failure" not in stats
    said = top()
    assert "auto      fetched nothing; needs a" in said and "auto      buffers reads; keeps" in said


def test_the_contest_scores_it_against_the_best_rival_on_each_measure():
    flags = [ROOT / "examples/sample.csv", *sets("capacity=1GiB buffer.size=1MiB")]
    output = run(ROOT / "scripts/contest", *flags, "--preset=default").stdout
    rows = {line.split(" | ")[0][2:]: line[:-2].split(" | ")[1:] for line in output.splitlines()}

    def measures(scheme, *more):
        results = cachessd_json("replay", *flags, "--think", "--drain", "--scheme", scheme, *more)
        latency, buffer, prefetch = results["latency_us"], results["buffer"], results["prefetch"]
        return (
            latency["read"]["mean"],
            latency["all"]["mean"],
            buffer["destaged"] + buffer["bypassed"],
            (prefetch["issued"] - prefetch["used"]) / (buffer["read_hits"] + buffer["read_misses"]),
        )

    *ours, waste = measures("auto", "--set=policy.charge_space=on")
    best = map(min, zip(*map(measures, RIVALS), strict=True))
    ratios = [mine / theirs for mine, theirs in zip(ours, best, strict=False)]
    assert [float(cell) for cell in rows["sample"][:3]] == pytest.approx(ratios, abs=0.001)
    assert float(rows["sample"][3]) == pytest.approx(100 * waste, abs=0.06)
    assert rows["auto"] == [*rows["sample"][:4], "0"]
