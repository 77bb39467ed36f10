# SPDX-License-Identifier: BSD-3-Clause
"""A host sees Pattern+: fio measures quicker reads on the workload that it is for."""

from harness import ROOT, sets

JOB = ROOT / "examples/fio/recurring-groups.fio"
FLASH_READ_NS = 10_000_000  # so slow that no delay on this machine can decide the comparison


def test_fio_measures_quicker_reads_under_pattern_plus(serve):
    drive = serve("--scheme", "baseline", *sets(f"nand.read={FLASH_READ_NS}ns"))
    (before,) = drive.fio("--number_ios=64", JOB)
    drive.set("--scheme", "pattern-plus", "pattern.window=128")
    drive.stats("--reset")
    (after,) = drive.fio("--number_ios=1024", JOB)
    stats = drive.stats()

    assert after["read"]["total_ios"] == 1024
    assert before["read"]["lat_ns"]["mean"] > FLASH_READ_NS
    assert after["read"]["lat_ns"]["mean"] < 0.75 * before["read"]["lat_ns"]["mean"]
    assert stats["prefetch"]["hits"] > after["read"]["total_ios"] / 2
    assert stats["policy"]["prefetch"]["mean_pattern_size"] == 8
