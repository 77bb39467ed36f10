# SPDX-License-Identifier: BSD-3-Clause
"""What came of a sweep's runs, and what the user is told of it."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence

from . import caveats, saved
from .console import EXIT_FAILURE, EXIT_USAGE, notice, plural, say
from .measures import Cell, Record, cells
from .runs import Result

MOST_LINES = 10  # of errors, and of notices


def _say_each_once(kind: str, lines: Iterable[tuple[str, Record]], where: str) -> None:
    runs: dict[str, list[Record]] = {}
    for line, record in lines:
        runs.setdefault(line, []).append(record)
    for line, (first, *others) in list(runs.items())[: MOST_LINES if where else None]:
        point = [f"{key}={value}" for key, value in first["point"].items()]
        more = f" and {plural(len(others), 'more run')}" if others else ""
        said, _, rest = line.partition(": ")
        said, rest = (said, rest) if said in ("notice", "warning") else (kind, line)
        say(said, f"{', '.join([first['trace'], first['scheme'], *point])}{more}: {rest}")
    if where and len(runs) > MOST_LINES:
        say(kind, f"{len(runs) - MOST_LINES} more are in {where}")


def _idle_options(cells: Sequence[Cell]) -> Iterator[tuple[str, str]]:
    """Each varied option of a job that made no difference, with that job's trace."""
    rivals: dict[tuple[str, str], dict[tuple[str, ...], list[Cell]]] = {}
    for cell in cells:
        for key in (key for key in cell.point if key.startswith("job.")):
            rest = (cell.scheme, *(value for other, value in cell.point.items() if other != key))
            rivals.setdefault((key, cell.trace), {}).setdefault(rest, []).append(cell)
    for place, groups in rivals.items():
        same = [a.measured == b.measured for a, *others in groups.values() for b in others]
        if same and all(same):
            yield place


class Outcome:
    def __init__(self, results: list[Result]) -> None:
        self.records = [saved.record(result) for result in results]
        self.cells = cells(self.records)
        self.failed = [result for result in results if not result.ok]
        self.reused = sum(result.cached for result in results)

    def tell(self, before_errors: str = "", kept_in: str = "") -> None:
        """All of the notices and errors, or only the first few if they are kept in a file."""
        sys.stdout.flush()
        notices = ((line, record) for record in self.records for line in record["notices"])
        _say_each_once("notice", notices, kept_in)
        errors = ((before_errors + r["error"], r) for r in self.records if r["error"] is not None)
        _say_each_once("error", errors, kept_in)
        for caveat in caveats.of(self.records):
            count = sum(caveat in caveats.of([record]) for record in self.records)
            notice(f"{plural(count, 'run')} marked {caveat.key()}; {caveat.advice}")
        for key, trace in itertools.islice(_idle_options(self.cells), MOST_LINES):
            say(
                "warning",
                f"{trace}: {key} changed nothing; the job may lack what it needs, "
                "as rwmixread needs rw=randrw, or it cannot matter in a replay",
            )
        spreads = [s for cell in self.cells for s in cell.spreads.values() if s.count > 1]
        if spreads and not any(spread.stdev for spread in spreads):
            notice(
                "the seeds changed nothing, since these drives and policies leave nothing to chance"
            )

    def status(self) -> int:
        if not self.failed:
            return 0
        return EXIT_USAGE if all(r.status == EXIT_USAGE for r in self.failed) else EXIT_FAILURE
