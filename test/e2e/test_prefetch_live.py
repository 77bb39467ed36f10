# SPDX-License-Identifier: BSD-3-Clause
"""A host sees ROP and Flashy: fio's reads are quicker on the workload that each is for."""

from pathlib import Path

import pytest
from harness import ROOT, sets

JOBS = ROOT / "examples/fio"


def modelled_mean_ns(drive, *args):
    """Of one job's reads. A busy machine adds to what fio measures, so that is only never less."""
    drive.call("bdev_cachessd_get_stats", reset=True)
    (job,) = drive.fio(*args)
    stats = drive.call("bdev_cachessd_get_stats")
    mean_ns = 1000 * stats["latency_us"]["read"]["mean"]
    assert job["read"]["total_ios"] == stats["host"]["reads"]
    assert job["read"]["lat_ns"]["mean"] >= 0.99 * mean_ns  # its clock may differ a little in rate
    return mean_ns


def test_fios_reads_are_quicker_under_rop(serve):
    # Slow flash needs a short chain, and that needs a partition too small to simply hold it.
    Path("job.fio").write_text((JOBS / "pointer-chain.fio").read_text() + "zonesize=48k\n")
    drive = serve("--scheme", "baseline", *sets("capacity=1GiB nand.read=5ms"))
    before = modelled_mean_ns(drive, "--number_ios=32", "job.fio")
    drive.set("--scheme", "rop", "fixed.share=0.05%")
    after = modelled_mean_ns(drive, "--number_ios=128", "job.fio")

    assert before > 5e6 and after < 0.8 * before
    assert drive.stats()["prefetch"]["coverage"] > 0.8


@pytest.mark.parametrize("scan", ["forward", "backward", "strided"])
def test_fios_reads_are_quicker_under_flashy(serve, scan):
    """Flashy counts reads in each interval, so the flash is far slower than any time slice."""
    Path("job.fio").write_text((JOBS / "streams.fio").read_text().replace("runtime=2s\n", ""))
    job = [f"--section={scan}", "job.fio"]
    drive = serve("--scheme", "baseline", *sets("capacity=1GiB nand.read=50ms"))
    before = modelled_mean_ns(drive, "--number_ios=8", *job)
    drive.set("--scheme", "flashy", "flashy.interval=120ms")
    after = modelled_mean_ns(drive, "--number_ios=150", *job)

    assert before > 50e6 and after < 0.8 * before
    assert drive.stats()["policy"]["prefetch"][f"{scan}_quotas"] > 0
