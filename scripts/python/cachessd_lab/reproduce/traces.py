# SPDX-License-Identifier: BSD-3-Clause
"""A trace that an experiment can use."""

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import LabError, binary, query


@dataclass(frozen=True)
class Trace:
    name: str
    path: Path
    origin: str  # in a sentence or two, for the reader
    cut: Sequence[str] = ()  # the flags that pick it out of its file
    pace: Sequence[str] = ()  # replay's flags; none is open loop

    @property
    def flags(self) -> list[str]:
        return [*self.cut, *self.pace]

    def closed_loop(self) -> "Trace":
        """One request at a time, each after its gap, unless it has a pace of its own."""
        return replace(self, pace=self.pace or ("--think",))

    @property
    def is_websearch(self) -> bool:
        return re.search("websearch|wsrch", f"{self.name} {self.path.name}".lower()) is not None

    def sectors_as_bytes(self) -> "Trace":
        """Misread: its offsets count as bytes, and all of its devices as one."""
        cut = [*self.cut, "--offset-unit", "bytes"]
        if self.stat["format"] == "five-column" and "--length-unit" not in cut:
            cut += ["--length-unit", "sectors"]
        origin = f"{self.name}, with its sector offsets taken for bytes and its devices for one."
        pace = [*self.pace, "--fit", "wrap"]
        return replace(self, name=f"{self.name} as bytes", origin=origin, cut=cut, pace=pace)

    @cached_property
    def stat(self) -> Mapping[str, Any]:
        found: Mapping[str, Any] = query("trace", "stat", self.path, *self.cut)
        return found

    def requests(self) -> Iterator[list[str]]:
        """The fields of each request in the native format: time, op, offset, length, stream."""
        command = [str(binary()), "trace", "convert", str(self.path), *self.cut]
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as process:
            assert process.stdout is not None and process.stderr is not None
            yield from (line.rstrip().split(",") for line in process.stdout if line[0].isdigit())
            complaints = process.stderr.read().splitlines() or [f"cannot read {self.path}"]
        if process.returncode != 0:
            why = complaints[-1].removeprefix("cachessd: error: ")
            raise LabError(why, max(process.returncode, 1))

    def in_pages(self, page_bytes: int, folder: Path) -> "Trace":
        """A copy in `folder` whose reads and writes are cut at every page boundary."""
        path = folder / f"{self.name}.pages.csv"
        with path.open("w") as out:
            out.write("time_ns,op,offset,length\n")
            for time, op, offset, length, *_ in self.requests():
                start, end = int(offset), int(offset) + int(length)
                while op in "RWU" and (edge := start - start % page_bytes + page_bytes) < end:
                    out.write(f"{time},{op},{start},{edge - start}\n")
                    start = edge
                out.write(f"{time},{op},{start},{end - start}\n")
        return replace(self, path=path, cut=())
