# SPDX-License-Identifier: BSD-3-Clause
"""Who won. A case is a trace at one value of each varied option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from .. import caveats
from ..console import plural
from ..measures import Cell
from .figure import point_text, unique

TIE = 0.01  # a smaller difference wins nothing
LATENCY = "latency_us.all.mean"
IOPS = "throughput.iops"  # the only one of these of which more is better
COLUMNS = {
    LATENCY: "mean latency",
    "latency_us.read.mean": "of reads",
    "latency_us.write.mean": "of writes",
    "latency_us.all.p99": "p99",
    IOPS: "throughput",
    "miss_ratio": "misses",
    "ftl.waf": "amplification",
}

Case = Mapping[str, Cell]  # by scheme


class Best(str):
    """A table's cell that stands out."""


@dataclass
class Summary:
    verdict: str
    note: str = ""
    tables: list[list[list[str]]] = field(default_factory=list)  # a heading first in each


@dataclass(frozen=True)
class Score:
    """A scheme's measure over the baseline's."""

    scheme: str
    ratios: list[float]  # a case each
    mean: float
    signs: str

    def text(self) -> str:
        change = round(100 * (self.mean - 1), 1)
        return (f"{change:+,.1f}%" if change else "0%").replace("-", "−") + self.signs


def _comparable(cases: Sequence[Case], baseline: str, measure: str) -> list[Case]:
    """Those that have a ratio for every scheme, so that all means are of the same cases."""
    return [
        case
        for case in cases
        if all((found := c.over(case[baseline], measure)) and found[0].mean for c in case.values())
    ]


def _scores(cases: Sequence[Case], baseline: str, measure: str) -> list[Score]:
    """The best first."""
    found, cases = [], _comparable(cases, baseline, measure)
    for scheme in cases[0] if cases else ():
        each = [pair for case in cases if (pair := case[scheme].over(case[baseline], measure))]
        ratios = [spread.mean for spread, _ in each]
        signs = caveats.signs(caveats.of([run for _, runs in each for run in runs], measure))
        found.append(Score(scheme, ratios, geometric_mean(ratios), signs))
    return sorted(found, key=lambda score: -score.mean if measure == IOPS else score.mean)


def _leaders(scores: Sequence[Score]) -> list[str]:
    """Those that tie with the best; none if all do."""
    tied = [score.scheme for score in scores if abs(score.mean / scores[0].mean - 1) < TIE]
    return tied if len(tied) < len(scores) else []


def _place(cell: Cell) -> str:
    return " with ".join(filter(None, [cell.trace, point_text(cell.point)]))


def _verdict(scores: Sequence[Score], cases: Sequence[Case], baseline: str) -> str:
    best, leaders = scores[0], _leaders(scores)
    if not leaders:
        return (
            f"No scheme wins: their mean latencies are within {TIE:.0%} of each other{best.signs}."
        )
    if baseline in leaders:
        return (
            f"No scheme beats the baseline, {baseline}, by {TIE:.0%} in mean latency{best.signs}."
        )
    text = f"{best.scheme} has the lowest mean latency, {1 - best.mean:.1%}{best.signs} below that "
    text += f"of {baseline}."
    if leaders[1:]:
        text += f" Within {TIE:.0%} of it: {', '.join(leaders[1:])}."
    worst, at = max(zip(best.ratios, range(len(cases)), strict=True))
    if worst > 1 + TIE:
        text += f" But it is {worst - 1:.1%} above {baseline} on {_place(cases[at][baseline])}."
    return text


def _ranking(cases: Sequence[Case], baseline: str) -> list[list[str]]:
    columns = {m: scores for m in COLUMNS if (scores := _scores(cases, baseline, m))}
    lowest = list(map(min, zip(*(score.ratios for score in columns[LATENCY]), strict=True)))
    rows = {}
    for score in columns[LATENCY]:
        wins = sum(a < b * (1 + TIE) for a, b in zip(score.ratios, lowest, strict=True))
        rows[score.scheme] = [score.scheme, f"{wins} of {len(lowest)}"]
    for scores in columns.values():
        leaders = _leaders(scores)
        for score in scores:
            rows[score.scheme].append((Best if score.scheme in leaders else str)(score.text()))
    return [["scheme", "quickest in", *map(COLUMNS.__getitem__, columns)], *rows.values()]


def _by_trace(cases: Sequence[Case], baseline: str) -> list[list[str]]:
    rows = [["trace", "quickest", COLUMNS[LATENCY]]]
    for trace in unique(case[baseline].trace for case in cases):
        scores = _scores([c for c in cases if c[baseline].trace == trace], baseline, LATENCY)
        rows.append([trace, ", ".join(_leaders(scores)) or "all alike", scores[0].text()])
    return rows


def _of_one_scheme(cells: Sequence[Cell]) -> Summary:
    """Its best options on each trace."""

    def best(group: Sequence[Cell], measure: str, unit: str) -> str:
        if not (group := [cell for cell in group if measure in cell.spreads]):
            return "-"
        cell = (max if measure == IOPS else min)(group, key=lambda c: c.spreads[measure].mean)
        signs = caveats.signs(caveats.of(cell.records, measure))
        value = f"{cell.spreads[measure].text()} {unit}{signs}"
        return " at ".join(filter(None, [value, point_text(cell.point)]))

    rows = [["trace", "lowest mean latency", "highest throughput"]]
    for trace in unique(cell.trace for cell in cells):
        group = [cell for cell in cells if cell.trace == trace]
        rows.append([trace, best(group, LATENCY, "µs"), best(group, IOPS, "IOPS")])
    return Summary(f"There is one scheme, {cells[0].scheme}. This is the best it did.", "", [rows])


def summary(cells: Sequence[Cell], baseline: str) -> Summary:
    if (schemes := len({cell.scheme for cell in cells})) == 1:
        return _of_one_scheme(cells)
    every: dict[tuple[str, ...], dict[str, Cell]] = {}
    for cell in cells:
        every.setdefault((cell.trace, *cell.point.values()), {})[cell.scheme] = cell
    cases = _comparable([c for c in every.values() if len(c) == schemes], baseline, LATENCY)
    if not cases:
        return Summary("No trace has a latency under every scheme, so they cannot be ranked.")
    note = (
        f"Changes from {baseline}, as geometric means of {plural(len(cases), 'case')}. A case is a "
        f"trace at one value of each option. The best are bold, and within {TIE:.0%} is a tie. "
        "A column leaves out any case in which some scheme has 0 or nothing."
    )
    if missing := len(every) - len(cases):
        note += f" Left out, for lack of some scheme's latency: {plural(missing, 'case')}."
    tables = [_ranking(cases, baseline)]
    if len(by_trace := _by_trace(cases, baseline)) > 2:
        tables.append(by_trace)
    return Summary(_verdict(_scores(cases, baseline, LATENCY), cases, baseline), note, tables)
