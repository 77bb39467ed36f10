# SPDX-License-Identifier: BSD-3-Clause
"""The traces at hand: the samples, and whatever the user's folder adds or replaces."""

import itertools
import lzma
from collections.abc import Collection
from pathlib import Path

from .. import LabError, examples, notice, query
from .originals import ORIGINALS, Found, alibaba_disks, examine
from .others import from_files, from_list, long_enough, readable, suits
from .traces import Trace

SAMPLES = ("tpch", "launch", "oltp", "postmark", "build", "lfs", "slowthink")


def _sample(name: str, path: Path) -> Trace:
    """Its opening comment says how it was recorded, and by what its times were divided."""
    try:
        with lzma.open(path, "rt", errors="replace") as file:
            comment = itertools.takewhile(lambda line: line.startswith("# "), file)
            origin = " ".join(line[2:].strip() for line in comment)
    except (OSError, EOFError, lzma.LZMAError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise LabError(f"cannot read {path}: {why}; scripts/workloads/record makes it") from None
    return Trace(name, path, origin or str(path), pace=("--think",))


def _format(path: Path, named: bool) -> str | None:
    """None for what is no trace at all, such as a checksum file."""
    try:
        return str(query("trace", "stat", path, "--limit", "1")["format"])
    except LabError as error:
        if named:
            notice(f"left out: {error}")
        return None


def _files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise LabError(f"--traces: {folder} is not a folder; name one, or a .toml list of traces")
    return sorted(path for path in folder.rglob("*") if path.is_file())


class Library:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch  # for traces made from others
        self.found: dict[str, Found] = {}
        self.given: set[str] = set()  # the names of the traces that came from the user
        self._samples: dict[str, Trace] = {}
        self._others: list[Trace] = []

    def add_list(self, path: Path) -> None:
        self._others = list(long_enough(from_list(path)))
        self.given = {trace.name for trace in self._others}
        if not self._others:
            raise LabError(f"--traces: {path} has no trace to use; list some under `traces`")

    def add_folder(self, folder: Path, papers: Collection[str]) -> None:
        """Recordings of the samples and whole originals, if it has any; or else every trace."""
        files, rest = _files(folder), list[Path]()
        unused = sum(not self._add_file(path, papers, rest) for path in files)
        if rest and not self._samples and not any(found.whole for found in self.found.values()):
            self._others = list(long_enough(readable(from_files(rest, folder))))
            unused -= len(self._others)
        if self._others:
            self._others += long_enough([found.trace for found in self.found.values()])
        self.given = {*self.found, *self._samples, *(trace.name for trace in self._others)}
        if unused == len(files):
            raise LabError(
                f"--traces: nothing in {folder} is a trace to use; unpack any archives, and see "
                "what `cachessd trace stat` says of a file"
            )
        if unused:
            notice(f"{folder}: {unused} of {len(files)} files are not used")

    def _add_file(self, path: Path, papers: Collection[str], rest: list[Path]) -> bool:
        """Whether it is a sample or an original. Any other trace goes in `rest`."""
        for name in SAMPLES:
            if path.name == f"vm-{name}.csv.xz":
                self._samples[name] = _sample(name, path)
                return True
        original = next((each for each in ORIGINALS if each.names(path)), None)
        kind = _format(path, original is not None)
        if kind is not None and original is not None:
            notice(f"checking {path} against the paper's {original.name}")
            self._keep(examine(original, path))
            return True
        if kind == "alibaba" and "sha2023" in papers:
            notice(f"looking for the paper's two disks in {path}")
            disks = list(alibaba_disks(path))
            if not disks:
                notice(f"{path}: no disk's first two hours fit Ali64G_1 or Ali64G_2")
            for found in disks:
                self._keep(found)
            if disks:
                return True
        if kind is not None:
            rest.append(path)
        return False

    def _keep(self, found: Found) -> None:
        name = found.original.name
        self.found[name] = min(self.found.get(name, found), found, key=lambda each: each.distance)

    def samples(self, *names: str) -> list[Trace]:
        for name in names:
            if name not in self._samples:
                self._samples[name] = _sample(name, examples() / f"traces/vm-{name}.csv.xz")
        return [self._samples[name] for name in names]

    def others(self, kind: str) -> list[Trace]:
        """Those of the user's traces, other than whole originals, with enough reads or writes."""
        return [trace for trace in self._others if suits(trace, kind)]

    def originals(self, paper: str) -> list[Found]:
        """In the order of the paper's table."""
        wanted = (each.name for each in ORIGINALS if paper in each.users)
        return [self.found[name] for name in wanted if name in self.found]

    def complete(self, paper: str) -> bool:
        """Every trace of the paper is here, and whole."""
        whole = [found for found in self.originals(paper) if found.whole]
        return len(whole) == sum(each.paper == paper for each in ORIGINALS)

    def shortfall(self, paper: str) -> list[str]:
        """Notes on what keeps the originals from being complete."""
        names = [each.name for each in ORIGINALS if each.paper == paper]
        missing = [name for name in names if name not in self.found]
        partial = [name for name in names if name in self.found and not self.found[name].whole]
        notes = [f"Missing: {', '.join(missing)}."] if missing else []
        if partial:
            notes.append(f"Used, though they differ from the paper's table: {', '.join(partial)}.")
        return notes
