# SPDX-License-Identifier: BSD-3-Clause
"""SSDsim's page.parameters (Hu et al. 2011). Its times are in ns, and its sizes in bytes."""

import re

from ..console import LabError
from .table import Left, Near, Settings, Simulator, Value
from .values import buffer, near_if, share, size, switch, time, unit

# SSDsim takes 0 for any other setting that is left out, which makes no drive.
DEFAULTS = {
    "dram capacity": 0,
    "queue_length": 5,
    "erase limit": 0,
    "advanced command": 0,
    "aged": 0,
}

# Bits of `advanced command`.
COPYBACK, TWO_PLANE_PROGRAM, INTERLEAVE, TWO_PLANE_READ = 2, 4, 8, 16


def _read(text: str) -> Settings:
    lines = [
        (line[1], line[2].strip(), line[3].strip())
        for line in re.finditer(r"^( *+)([^#=\n]+)=([^;#\n]*)", text, re.MULTILINE)
    ]
    settings = Settings(((name, value) for indent, name, value in lines if not indent), DEFAULTS)
    for indent, name, value in lines:
        if indent:
            settings.ignored.append((f"{name}={value}", "SSDsim skips an indented line"))
    return settings


def _chips(s: Settings) -> Value:
    """The total sets SSDsim's capacity, and the list says where the chips are."""
    total, channels = s.count("chip number"), s.aside().count("channel number")
    if total % channels:
        raise LabError(f"{total} chips do not divide among {channels} channels; mend `chip number`")
    listed = [name for i in range(min(channels, 128)) if (name := f"chip number[{i}]") in s.given]
    uneven = {s.whole(name) for name in listed} - {total // channels}
    return near_if(uneven, total // channels, "every channel gets an equal part of the total")


def _page_bytes(s: Settings) -> int:
    """SSDsim counts in subpages, whatever `page capacity` says."""
    return s.count("subpage page") * s.count("subpage capacity")


def _page_size(s: Settings) -> str:
    if s.given.get("page capacity") == str(_page_bytes(s)):
        s.word("page capacity")
    return size(_page_bytes(s))


def _bus(s: Settings) -> Value:
    read, write = s.whole("t_RC"), s.whole("t_WC")
    return near_if(read != write, time(read), "a byte takes the same time in both directions")


def _multiplane(s: Settings) -> Value:
    bits = s.whole("advanced command")
    planes = bits & (TWO_PLANE_PROGRAM | TWO_PLANE_READ)
    differences = {
        "there is no copyback": bits & COPYBACK,
        "a chip's dies always interleave": not bits & INTERLEAVE,
        "reads and programs both use several planes": planes in (TWO_PLANE_PROGRAM, TWO_PLANE_READ),
    }
    difference = "; ".join(text for text, holds in differences.items() if holds)
    return near_if(difference, switch(planes), difference)


def _aged(s: Settings) -> bool:
    return s.whole("aged") == 1


def _buffered(s: Settings) -> bool:
    return s.aside().whole("dram capacity") >= _page_bytes(s.aside())


SSDSIM = Simulator(
    name="SSDsim",
    recognise=r"^[ \t]*(chip|channel|die|plane|block|page) number[ \t]*=",
    read=_read,
    options={
        "controller.read": "0",
        "controller.write": "0",
        "controller.queue_depth": lambda s: s.count("queue_length"),
        "nand.channels": lambda s: s.count("channel number"),
        "nand.chips": _chips,
        "nand.dies": lambda s: s.count("die number"),
        "nand.planes": lambda s: s.count("plane number"),
        "nand.blocks": lambda s: s.count("block number"),
        "nand.pages": lambda s: s.count("page number"),
        "nand.page_size": _page_size,
        "nand.read": lambda s: time(s.whole("t_R")),
        "nand.program": lambda s: time(s.whole("t_PROG")),
        "nand.erase": lambda s: time(s.whole("t_BERS")),
        "nand.bus": _bus,
        "nand.multiplane": _multiplane,
        "nand.endurance": lambda s: s.whole("erase limit") or None,
        "ftl.unit": lambda s: unit(_page_bytes(s)),
        "ftl.spare": lambda s: share(s.number("overprovide")),
        "ftl.gc_mode": "blocking",
        "ftl.gc_frontier": "shared",
        "ftl.gc_threshold": lambda s: share(s.number("gc hard threshold")),
        "ftl.wear_leveling": "off",
        "ftl.precondition": lambda s: (
            f"aged:{share(s.number('aged ratio'))}" if _aged(s) else "none"
        ),
        "ftl.aged_valid": lambda s: (
            Near("0%", "whole blocks are stale, where SSDsim makes a part of each block so")
            if _aged(s)
            else None
        ),
        "ftl.unwritten": "map",
        "buffer.size": lambda s: buffer(s.whole("dram capacity"), _page_bytes(s.aside())),
        "buffer.destage": lambda s: "on-demand" if _buffered(s) else None,
        "buffer.memory": lambda s: "evictor" if _buffered(s) else None,
    },
    left=[
        Left(r"chip number\[\d+\]", "there is no such channel", same="0"),
        Left("page capacity", "SSDsim's page is `subpage page` times `subpage capacity`"),
        Left("t_(R|PROG)_.*", "these are a fork's; nand.read and nand.program take such lists"),
        Left("t_.*", "commands and addresses take no time on a channel"),
        Left(".* (current|voltage)", "energy is not modelled"),
        Left("address mapping", "pages are mapped one by one", same="1"),
        Left("wear leveling|gc|buffer management|scheduling algorithm", "SSDsim ignores it"),
        Left("gc threshold|active write", "GC starts at `gc hard threshold` alone", same="0"),
        Left("allocation|dynamic_allocation", "writes go to the planes in turn", same="0"),
        Left("static_allocation", "writes go to the planes in turn"),
        Left("advanced command priority2?|greed .*", "a die joins whatever its planes have queued"),
        Left("aged ratio", "`aged` is not 1"),
    ],
)
