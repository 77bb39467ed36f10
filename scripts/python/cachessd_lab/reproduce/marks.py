# SPDX-License-Identifier: BSD-3-Clause
"""Which of a sweep's caveats hold for the runs of an experiment."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from .. import Result
from ..caveats import CAVEATS, Caveat
from ..measures import Record

# No run is undrained, and no paper's drive ignores hints.
BACKLOGGED, _, _TRAINED, _ = CAVEATS


def _repeats(record: Record) -> bool:
    return any(
        flag == "--warmup" and value.isdecimal() and int(value) > 0
        for flag, value in itertools.pairwise(record["flags"])
    )


# Wider than a sweep's: a cache that keeps the last pass's data is flattered as a learner is.
REPEATED = replace(
    _TRAINED, meaning="the warm-up played the very requests that are measured", holds=_repeats
)


def caveats_of(results: Sequence[Result], source: str | None = None) -> list[Caveat]:
    """Those of any of the runs; with a measure's source, only those that bear on it."""
    records = [{"notices": result.notices, "flags": result.run.flags} for result in results]
    return [
        caveat
        for caveat in (BACKLOGGED, REPEATED)
        if (source is None or source.startswith(caveat.measures))
        and any(map(caveat.holds, records))
    ]


def is_marked(warning: str) -> bool:
    return any(caveat.holds({"notices": [warning]}) for caveat in (BACKLOGGED, _TRAINED))
