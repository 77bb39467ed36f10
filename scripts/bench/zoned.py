# SPDX-License-Identifier: BSD-3-Clause
"""A zoned drive against a plain one of the same flash, on the same requests."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from .replay import count_instructions
from .report import CACHESSD, SETTINGS, Row, ratio_row
from .rig import Rig, Turns, serve

REQUESTS = 40_000
PLAIN, ZONED = (("--preset=fast", f"--set=ftl.mapping={mapping}") for mapping in ("page", "zoned"))
JOB = ["--name=job", "--filename=drive", "--bs=4k", "--iodepth=128", "--gtod_reduce=1"]
JOB += ["--zonemode=zbd", "--zonesize=64m", "--read_beyond_wp=1"]


def replayed(rounds: int) -> Iterator[Row]:
    """The difference of two runs leaves out the start. Both drives are filled."""

    def cost(drive: tuple[str, ...], options: str) -> float:
        command = [str(CACHESSD), "replay", "--json", *drive, "--set=ftl.precondition=fill"]
        job = f"--job=zonemode=zbd zonesize=64m iodepth=32 {options} number_ios="
        short, long = (count_instructions(*command, f"{job}{n * REQUESTS}") for n in (1, 2))
        return (long - short) / REQUESTS

    for name, options in [
        ("random reads", "rw=randread read_beyond_wp=1"),
        ("sequential writes", "rw=write"),
        ("writes to 14 zones", "rw=randwrite max_open_zones=14"),
    ]:
        zoned, plain = cost(ZONED, options), cost(PLAIN, options)
        yield Row(
            f"replay on a zoned drive, {name}",
            f"{zoned:.0f} instructions a request",
            f"{plain:.0f} on a plain one",
            "no more",
            zoned <= plain,
        )


def _serve_job(rig: Rig, workload: str) -> tuple[float, float]:
    """Gives fio's IOPS, and the time that the target is busy for each I/O."""
    before = rig.busy_ns()
    (done,) = rig.fio(*JOB, f"--rw={workload}", "--time_based", f"--runtime={SETTINGS.run_seconds}")
    busy_ns = rig.busy_ns() - before
    assert rig.stats()["host"]["refused"] == 0
    iops, count = (done["read"][key] + done["write"][key] for key in ("iops", "total_ios"))
    return iops, busy_ns / count


def live(rounds: int) -> Iterator[Row]:
    """fio writes the drive again and again. On the zoned one it waits for a reset at each zone."""
    for store in ("ram", "none"):
        with Turns() as turns:
            for name, drive in [("zoned", ZONED), ("plain", PLAIN)]:
                turns.add(name, serve(*drive, f"--store={store}"))
                turns.run(name, lambda rig: rig.fio(*JOB, "--rw=write"))
            for name, workload in [("sequential write", "write"), ("random read", "randread")]:
                job = partial(_serve_job, workload=workload)
                runs = [[turns.run(each, job) for each in turns.rigs] for _ in range(rounds)]
                (zoned, zoned_ns), (plain, plain_ns) = (
                    map(median, zip(*column, strict=True)) for column in zip(*runs, strict=True)
                )
                case = f"fio over vfio-user, {name}, `{store}`, zoned against plain"
                yield ratio_row(case, zoned, plain, "IOPS", 1.0)
                yield Row(
                    "the target's busy time for an I/O",
                    f"{zoned_ns:.0f} ns",
                    f"{plain_ns:.0f} ns",
                    "no more",
                    zoned_ns <= plain_ns,
                )


CASES: dict[str, Callable[[int], Iterator[Row]]] = {"zoned-replay": replayed, "zoned-live": live}
