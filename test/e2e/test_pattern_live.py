# SPDX-License-Identifier: BSD-3-Clause
"""A host sees Pattern+: fio's reads are quicker on the workload that it is for."""

from harness import ROOT, sets
from test_prefetch_live import modelled_mean_ns

JOB = ROOT / "examples/fio/recurring-groups.fio"
FLASH_READ_NS = 2_000_000


def test_fios_reads_are_quicker_under_pattern_plus(serve):
    drive = serve("--scheme", "baseline", *sets(f"nand.read={FLASH_READ_NS}ns"))
    before = modelled_mean_ns(drive, "--number_ios=64", JOB)
    drive.set("--scheme", "pattern-plus", "pattern.window=128")
    after = modelled_mean_ns(drive, "--number_ios=1024", JOB)
    stats = drive.stats()

    assert stats["host"]["reads"] == 1024
    assert before > FLASH_READ_NS and after < 0.75 * before
    assert stats["prefetch"]["hits"] > 1024 / 2
    assert stats["policy"]["prefetch"]["mean_pattern_size"] == 8
