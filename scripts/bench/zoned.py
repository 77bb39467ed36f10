# SPDX-License-Identifier: BSD-3-Clause
"""A zoned drive against a plain one of the same flash, on the same requests."""

from collections.abc import Callable, Iterator
from functools import partial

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


def live(rounds: int) -> Iterator[Row]:
    """fio writes the drive again and again, and so resets each zone before it writes that."""

    def iops(rig: Rig, workload: str) -> float:
        (done,) = rig.fio(
            *JOB, f"--rw={workload}", "--time_based", f"--runtime={SETTINGS.run_seconds}"
        )
        assert rig.stats()["host"]["refused"] == 0
        return float(done["read"]["iops"] + done["write"]["iops"])

    for store in ("ram", "none"):
        with Turns() as turns:
            for name, drive in [("zoned", ZONED), ("plain", PLAIN)]:
                turns.add(name, serve(*drive, f"--store={store}"))
                turns.run(name, lambda rig: rig.fio(*JOB, "--rw=write"))
            for name, workload in [("sequential write", "write"), ("random read", "randread")]:
                zoned, plain = turns.medians(rounds, partial(iops, workload=workload)).values()
                case = f"fio over vfio-user, {name}, `{store}`, zoned against plain"
                yield ratio_row(case, zoned, plain, "IOPS", 1.0)


CASES: dict[str, Callable[[int], Iterator[Row]]] = {"zoned-replay": replayed, "zoned-live": live}
