# SPDX-License-Identifier: BSD-3-Clause
"""scripts/compare: `cachessd sweep --markdown`, of every scheme by default, that keeps no files."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import markdown, sweep, tables
from .console import LabError
from .engine import Interrupted
from .grid import Grid, Trace, find_traces
from .measures import Cell
from .outcome import Outcome

# Of --csv, for markdown's tables in their order.
COLUMNS = "write_hits_percent all_mean_us programs read_mean_us write_mean_us coverage_percent "
COLUMNS += "cost_percent hits_per_prefetch"


def _traces(words: list[str]) -> list[Trace]:
    """Each is named up to its first dot, if that tells them apart."""
    found = (find_traces(word, Path()) if Path(word).is_dir() else [Path(word)] for word in words)
    files = list(dict.fromkeys(file for each in found for file in each))
    for names in ([f.name.split(".")[0] for f in files], [f.name for f in files]):
        if len(set(names)) == len(files):
            return [Trace([file], name) for file, name in zip(files, names, strict=True)]
    return [Trace([file], str(file)) for file in files]


def _csv(cells: Sequence[Cell]) -> str:
    rows: list[list[str | float | None]] = [["trace", "scheme", *COLUMNS.split()]]
    for cell in cells:
        spreads = ((cell.spreads.get(t.measure), t) for t in markdown.BUFFER + markdown.PREFETCH)
        numbers = (round(s.mean * t.factor, 6) if s else None for s, t in spreads)
        rows.append([cell.trace, cell.scheme, *numbers])
    return tables.csv_text(rows)


def main(argv: list[str]) -> int:
    if any(word.partition("=")[0] in ("--scheme", "--json") for word in argv):
        raise LabError("--scheme and --json are for a single replay; use --schemes and --csv")
    parser = sweep.parser()
    parser.prog, parser.usage = "compare", "%(prog)s TRACE... [OPTIONS]"
    parser.description, parser.allow_abbrev = __doc__, True
    args = parser.parse_intermixed_args(argv)
    if args.out or args.dry_run:
        raise LabError("--out and --dry-run are for `cachessd sweep`; run that with --markdown")
    args.schemes = list(dict.fromkeys((args.schemes or ["buffer,prefetch"])[-1].split(",")))
    grid = Grid(traces=_traces(args.inputs))
    runs = sweep.plan(grid, args)
    with tempfile.TemporaryDirectory() as folder:
        try:
            made = Outcome(sweep.make(runs, args, Path(folder)))
        except Interrupted:
            raise KeyboardInterrupt from None  # since no run is kept
    sys.stdout.write(_csv(made.cells) if args.csv else markdown.tables(made.cells, grid.baseline))
    made.tell("left out: ")
    return made.status()
