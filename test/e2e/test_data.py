# SPDX-License-Identifier: BSD-3-Clause
"""What fio writes, it reads back."""

import os

import pytest
from harness import MIB, SANITIZED, SMALL, TRANSPORTS, TWO_CORES, run, sets

VERIFY = ["--verify=crc32c", "--verify_fatal=1", "--iodepth=16"]


def assert_sound(stats):
    units_a_page = 4 if stats["config"]["nand.page_size"] == "16KiB" else 1
    buffer, ftl = stats["buffer"], stats["ftl"]
    assert "failure" not in stats
    assert ftl["gc_moved"] > 0 and stats["nand"]["erases"] > 0
    assert stats["nand"]["programs"] * units_a_page == (
        buffer["destaged"] + buffer["bypassed"] + ftl["gc_moved"] + ftl["padding"]
    )


def mixed_job(name, seed, block=512):
    sizes = f"{block}/15:{3 * block}/15:4k/20:{25 * block}/25:{129 * block}/20:1m/5"
    return [f"--name={name}", "--rw=randwrite", f"--bssplit={sizes}", f"--randseed={seed}"]


@pytest.mark.parametrize("via", TRANSPORTS)
def test_three_capacities_with_trims_verify(serve, via):
    drive = serve(*sets(SMALL))
    jobs = []
    for seed in range(4):
        jobs += [*mixed_job(f"write{seed}", seed + 1), *VERIFY, "--stonewall"]
        jobs += [f"--name=trim{seed}", "--rw=randtrim", "--bsrange=512-256k", "--io_size=8m"]
        jobs += ["--stonewall"]
    report = drive.fio(*jobs, via=via)

    stats = drive.stats()
    assert stats["host"]["write_bytes"] == sum(job["write"]["io_bytes"] for job in report)
    assert stats["host"]["write_bytes"] >= 3 * stats["capacity_bytes"]
    assert stats["host"]["read_bytes"] >= 3 * stats["capacity_bytes"]
    assert stats["host"]["trims"] > 0 and stats["ftl"]["trimmed"] > 0
    assert_sound(stats)


def test_large_blocks_and_pages_with_a_volatile_buffer(serve):
    shape = "block_size=4096 nand.page_size=16k ftl.unit=4k nand.pages=8 buffer.volatile=on"
    drive = serve(*sets(SMALL + shape), sanitized=True)
    drive.fio(*mixed_job("a", 1, block=4096), *VERIFY, "--fsync=8", "--loops=2")
    assert drive.stats()["host"]["flushes"] > 0
    assert_sound(drive.stats())


@pytest.mark.parametrize("via", TRANSPORTS)
@pytest.mark.alone
def test_two_reactors_verify(serve, via):
    flags = [*sets(SMALL + "ftl.precondition=steady"), "--cores", TWO_CORES, "--record=run.csv"]
    drive = serve(*flags, sanitized=True)
    jobs = ["--numjobs=4", "--size=8m", "--offset_increment=8m", "--iodepth=128"]
    drive.fio(*mixed_job("a", 1), *VERIFY, *jobs, via=via)
    assert_sound(drive.stats())
    assert drive.stop() == 0
    with open("run.csv") as lines:
        streams = {line.split(",")[4] for line in lines if line[0].isdigit()}
    assert len(streams) == 4, "one for each job's queue"


def test_untouched_and_trimmed_space_is_zeros_and_takes_no_memory(serve):
    drive = serve("--preset", "fast")
    statm = f"/proc/{drive.target_pid()}/statm"

    def resident():
        with open(statm) as fields:
            return int(fields.read().split()[1]) * os.sysconf("SC_PAGESIZE")

    zeros = ["--name=zeros", "--rw=read", "--verify=pattern", "--verify_pattern=0", "--stonewall"]
    common = ["--bs=128k", "--size=256m", "--iodepth=8"]
    drive.fio(*common, *zeros)
    before = resident()
    drive.fio(*common, "--name=write", "--rw=write")
    assert resident() - before >= 256 * MIB
    assert run(*drive.fio_command(*common, *zeros), status=None).returncode != 0
    drive.fio(*common, "--name=trim", "--rw=randtrim", *zeros)
    assert resident() - before < 32 * MIB


@pytest.mark.polls
@pytest.mark.parametrize("store", ["ram", "none"])
def test_a_host_sees_the_modelled_latency(serve, store):
    timing = "controller.read=100us nand.read=2ms nand.bus=100ns"
    drive = serve("--preset", "fast", *sets(timing), "--store", store, idle=False)
    [job] = drive.fio("--name=a", "--rw=randread", "--number_ios=100")
    assert drive.stats()["latency_us"]["read"]["max"] == 2509.6
    # fio's clock is its own, so allow for a small difference in rate.
    assert job["read"]["lat_ns"]["min"] >= 2509600 * 0.99


@pytest.mark.alone
def test_the_bdev_interface(runtime):
    flags = ["--no-huge", "--no-pci", "-s", "512", "-m", f"[{TWO_CORES}]", "--num-trace-entries=0"]
    environment = os.environ | {"RUNTIME_DIRECTORY": str(runtime)}
    done = run(SANITIZED.with_name("bdev_test"), *flags, "--disable-cpumask-locks", env=environment)
    assert "tests 14 14 14 0" in " ".join(done.stdout.split())
