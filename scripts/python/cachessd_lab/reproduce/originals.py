# SPDX-License-Identifier: BSD-3-Clause
"""The public traces that the papers used: how to tell them, and what the papers' tables say."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import query
from .measures import Format, Number, count, percent, with_unit
from .traces import Trace

KIB, GIB = 1 << 10, 1 << 30
ALIBABA_CUT = ("--until", "7200s")

Stat = Mapping[str, Any]


@dataclass(frozen=True)
class Statistic:
    title: str
    of: Callable[[Stat], Number]
    show: Format
    relative: float = 0  # it agrees with the paper within this share of the paper's figure,
    absolute: float = 0  # plus this much
    identifies: bool = False  # its definition is beyond doubt, so the whole trace must agree


def _share(title: str, member: str) -> Statistic:
    return Statistic(title, lambda stat: stat[member], percent, absolute=0.02)


def _size(kind: str) -> Statistic:
    def of(stat: Stat) -> Number:
        return stat[f"mean_{kind}_bytes"] / KIB if stat[f"{kind}s"] else None

    return Statistic(f"mean {kind}", of, with_unit("KiB"), relative=0.05, identifies=True)


def _footprint(title: str, member: str) -> Statistic:
    return Statistic(title, lambda stat: stat[member] / GIB, with_unit("GiB"), 0.1, 0.005)


REQUESTS = Statistic("requests", lambda stat: stat["requests"], count, 0.01, identifies=True)
READS = Statistic("reads", lambda stat: stat["read_share"], percent, 0, 0.01, identifies=True)
WRITES = replace(READS, title="writes", of=lambda stat: 1 - stat["read_share"])
FOOTPRINT = _footprint("footprint", "footprint_bytes")

# The columns of each paper's Table 2.
LI = (
    REQUESTS,
    READS,
    _size("read"),
    _share("hot reads", "hot_read_share"),
    _footprint("read footprint", "read_footprint_bytes"),
    FOOTPRINT,
)
SHA = (
    REQUESTS,
    WRITES,
    _size("write"),
    _share("hot pages", "hot_share"),
    _share("written, of those", "hot_written_share"),
    _share("temporal locality", "temporal_locality"),
    _share("spatial locality", "spatial_locality"),
)


@dataclass(frozen=True)
class Original:
    name: str  # as the paper has it
    collection: str
    pattern: str | None  # in a file's name; Alibaba's disks are told by their requests instead
    paper: str  # whose table the figures are from
    figures: Sequence[float]

    @property
    def columns(self) -> Sequence[Statistic]:
        return LI if self.paper == "li2022" else SHA

    @property
    def users(self) -> set[str]:
        return {self.paper, "uppal2012"} if self.collection == "UMass" else {self.paper}

    def names(self, path: Path) -> bool:
        whole_word = rf"(?<![a-z0-9]){self.pattern}(?![a-z0-9])"
        return self.pattern is not None and re.search(whole_word, path.name.lower()) is not None


def _li(name: str, collection: str, pattern: str, *figures: float) -> Original:
    return Original(name, collection, pattern, "li2022", figures)


def _sha(name: str, collection: str, pattern: str | None, *figures: float) -> Original:
    return Original(name, collection, pattern, "sha2023", figures)


# SYSTOR's files are named by date and hour, of which the papers give the last four digits.
ORIGINALS = (
    _li("web1", "UMass", "websearch_?1", 1_055_448, 0.999, 15.1, 0.942, 0.02, 0.02),
    _li("web2", "UMass", "websearch_?2", 4_579_809, 0.999, 15.0, 0.984, 0.02, 0.02),
    _li("hm1", "MSR", "hm_?1", 609_311, 0.953, 14.9, 0.420, 0.15, 0.20),
    _li("lun1", "SYSTOR", r"\d*1908-lun1", 1_249_625, 0.668, 22.2, 0.011, 13.15, 15.21),
    _li("lun2", "SYSTOR", r"\d*1815-lun1", 1_370_658, 0.598, 22.6, 0.024, 12.74, 16.97),
    _li("usr0", "MSR", "usr_?0", 2_237_889, 0.405, 40.9, 0.494, 2.09, 2.44),
    _li("hm0", "MSR", "hm_?0", 3_993_316, 0.355, 7.4, 0.327, 1.85, 2.31),
    _li("src1_2", "MSR", "src1_2", 1_907_773, 0.254, 19.1, 0.560, 1.56, 1.97),
    _li("wdev0", "MSR", "wdev_?0", 1_143_261, 0.201, 12.6, 0.693, 0.20, 0.52),
    _sha("mds_0", "MSR", "mds_?0", 1_211_034, 0.881, 7.2, 0.003, 0.498, 0.230, 0.290),
    _sha("Ali64G_1", "Alibaba", None, 2_931_271, 0.852, 6.5, 0.182, 0.325, 0.216, 0.119),
    _sha("Ali64G_2", "Alibaba", None, 2_729_850, 0.848, 7.5, 0.101, 0.175, 0.203, 0.110),
    _sha("web_0", "MSR", "web_?0", 2_029_945, 0.701, 8.6, 0.227, 0.713, 0.130, 0.351),
    _sha("LUN1", "SYSTOR", r"\d*1618-lun3", 983_607, 0.492, 16.3, 0.009, 0.045, 0.047, 0.233),
    _sha("LUN0", "SYSTOR", r"\d*1617-lun4", 966_916, 0.325, 18.8, 0.018, 0.052, 0.010, 0.234),
)


@dataclass(frozen=True)
class Check:
    statistic: Statistic
    claimed: float
    measured: Number

    @property
    def agrees(self) -> bool:
        margin = self.statistic.relative * self.claimed + self.statistic.absolute
        return self.measured is not None and abs(self.measured - self.claimed) <= margin


@dataclass(frozen=True)
class Found:
    original: Original
    trace: Trace
    checks: Sequence[Check]

    @property
    def whole(self) -> bool:
        """It is the paper's trace, and not a slice of it or another with its name."""
        return all(check.agrees for check in self.checks if check.statistic.identifies)

    @property
    def distance(self) -> tuple[bool, float]:
        """Lower for the better of two files with one name."""
        return not self.whole, abs(self.trace.stat["requests"] - self.original.figures[0])


def examine(original: Original, path: Path, cut: Sequence[str] = ()) -> Found:
    origin = " ".join([f"{original.collection}:", str(path), *cut])
    trace = Trace(original.name, path, origin, cut)
    table = list(zip(original.columns, original.figures, strict=True))
    checks = [Check(statistic, claimed, statistic.of(trace.stat)) for statistic, claimed in table]
    if trace.stat["format"] == "spc":
        # The traces span gigabytes, and this would explain the table's 0.02 GB.
        misread = query("trace", "stat", path, "--offset-unit", "bytes")
        statistic = replace(FOOTPRINT, title="footprint, if sectors are taken for bytes")
        checks.append(Check(statistic, original.figures[-1], statistic.of(misread)))
    return Found(original, trace, checks)


def alibaba_disks(path: Path) -> Iterator[Found]:
    """The paper does not number its two disks, so these are any whose first two hours fit."""
    requests = Counter(fields[4] for fields in Trace("", path, "", ALIBABA_CUT).requests())
    for original in (each for each in ORIGINALS if each.collection == "Alibaba"):
        for disk, number in requests.items():
            if Check(REQUESTS, original.figures[0], number).agrees:
                found = examine(original, path, ("--device", disk, *ALIBABA_CUT))
                if found.whole:
                    yield found
