# SPDX-License-Identifier: BSD-3-Clause
"""The options that can be fitted, and the workloads that each can affect."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from ..console import LabError

# An option matters to a workload that does one of these. Collecting garbage also reads flash.
READS, WRITES, COLLECTS = "reads", "writes", "collects"
ANY = {READS, WRITES}
USUAL = {
    "controller.read": {READS},
    "controller.write": {WRITES},
    "controller.core_read": {READS},
    "controller.core_write": {WRITES},
    "controller.command_interval": ANY,
    "controller.write_interval": {WRITES},
    "host.bandwidth": ANY,
    "nand.read": {READS, COLLECTS},
    "nand.read_spread": {READS},
    "nand.program": {WRITES},
    "nand.bus": ANY,
    "nand.suspend_time": {"suspends"},
    "nand.suspend_step": {"suspends"},
    "ftl.spare": {COLLECTS},
}
_TIMES = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_QUANTITY = re.compile(r"([\d.]+)(ns|us|ms|s|%|\w*B/s|)")
REACH = 30  # a value stays within this factor of where it starts
MOST_SHARE = 0.9


def scaled(text: str, factor: float, finest_ns: str = "1") -> str:
    """A value, or each of a list, times `factor`, to three digits."""
    values = []
    for number, unit in _QUANTITY.findall(text):
        value = Decimal(f"{float(number) * factor:.3g}")
        if unit in _TIMES:
            ns = (value * _TIMES[unit]).quantize(Decimal(finest_ns))
            value, unit = (ns / 1000, "us") if ns >= 1000 else (ns, "ns")
        values.append(f"{value.normalize():f}{unit}")
    return ",".join(values)


@dataclass(frozen=True)
class Parameter:
    """Its coordinate in the fit is the logarithm of its value over `start`."""

    key: str
    start: str
    is_share: bool

    def at(self, x: float) -> str:
        return scaled(self.start, math.exp(x), "0.001" if self.key == "nand.bus" else "1")

    @property
    def bounds(self) -> tuple[float, float]:
        most = float(REACH)
        if self.is_share:
            share = float(self.start.rstrip("%")) / (100 if "%" in self.start else 1)
            most = max(MOST_SHARE / share, 1.001)
        return -math.log(REACH), math.log(most)

    def affects(self, doings: set[str]) -> bool:
        return bool(USUAL.get(self.key, ANY) & doings)


def choose(
    asked: list[str], config: dict[str, str], types: dict[str, str], doings: set[str]
) -> list[Parameter]:
    """The options that were asked for; or the usual ones that are on and that can matter."""
    chosen = []
    for key in dict.fromkeys(asked or (key for key in USUAL if key in config)):
        if key not in config:
            raise LabError(f"--fit: the drive has no option '{key}'; see `cachessd options`")
        if types.get(key) not in ("time", "times", "share", "rate"):
            raise LabError(f"--fit: {key} is no time, rate or share; use --try {key}=A,B,...")
        parameter = Parameter(key, config[key], types[key] == "share")
        if not re.search("[1-9]", parameter.start):
            if asked:
                raise LabError(f"--fit: {key} is {config[key]}; --set it to a value to start from")
        elif asked or parameter.affects(doings):
            chosen.append(parameter)
    return chosen
