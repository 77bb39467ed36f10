# SPDX-License-Identifier: BSD-3-Clause
"""The findings as text, Markdown or JSON."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ..caveats import Caveat, names, signs
from ..console import printable
from .claims import RULES, Claim, Verdict
from .experiment import Paper, Table
from .marks import caveats_of, is_marked
from .measures import Format, Number, count, percent
from .originals import Found

Row = Sequence[str]
WIDTH = 100
MIB = 1 << 20


def _shown(value: Number, show: Format, marks: str = "") -> str:
    return "-" if value is None else show(value) + marks


def _tally(claims: Iterable[Claim]) -> dict[str, int]:
    counts = Counter(claim.verdict for claim in claims)
    return {verdict: counts[verdict] for verdict in Verdict}


def _originals(paper: Paper) -> list[Found]:
    found = paper.library.found
    return [found[trace.name] for trace in paper.traces() if trace.name in found]


def warnings(paper: Paper) -> list[str]:
    """Each caveat with the traces that it concerns; then other warnings, once for each trace."""
    marked: dict[Caveat, dict[str, None]] = {}
    said: dict[str, str] = {}
    for grid in paper.grids:
        for case in grid.cases:
            name = "+".join(trace.name for trace in case.traces)
            results = [grid.results[case.name, column] for column in grid.columns]
            for caveat in caveats_of(results):
                marked.setdefault(caveat, {})[name] = None
            for line in (line for result in results for line in result.notices):
                if line.startswith("warning: ") and not is_marked(line):
                    said.setdefault(name, line.removeprefix("warning: "))
    keys = [f"{caveat.key()}. Some runs of {', '.join(on)}." for caveat, on in marked.items()]
    return keys + [f"{name}: {warning}." for name, warning in said.items()]


class Text:
    """Each method gives a block, and blank lines go between."""

    def heading(self, title: str) -> str:
        return f"{title}\n{'=' * len(title)}"

    def items(self, items: Iterable[str]) -> str:
        wrapper = textwrap.TextWrapper(
            WIDTH, "- ", "  ", break_long_words=False, break_on_hyphens=False
        )
        return "\n".join(wrapper.fill(printable(item)) for item in items)

    def table(self, rows: Sequence[Row], figures: range) -> str:
        """The first row is the head, and the columns in `figures` hold numbers."""
        rows = [list(map(printable, row)) for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                cell.rjust(widths[i]) if i in figures else cell.ljust(widths[i])
                for i, cell in enumerate(row)
            ).rstrip()
            for row in rows
        )

    def study(self, table: Table) -> str:
        rows = []
        for name, row in table.rows.items():
            cells = zip(row, table.marks[name], strict=True)
            rows.append([name, *(_shown(value, table.show, signs(of)) for value, of in cells)])
        body = self.table([["", *table.columns], *rows], range(1, len(table.columns) + 1))
        return self.caption(f"{table.study}. {table.measure}") + body

    def caption(self, words: str) -> str:
        return f"{words}:\n"

    def verdict(self, claim: Claim) -> str:
        return f"{claim.verdict}: {claim.reason}" if claim.reason else claim.verdict

    def claims(self, claims: Iterable[Claim]) -> str:
        rows = [[c.text, c.claimed_text, c.measured_text, c.rule, self.verdict(c)] for c in claims]
        return self.table([["Claim", "Claimed", "Measured", "Rule", "Verdict"], *rows], range(1, 3))

    def traces(self, papers: Sequence[Paper]) -> Iterator[str]:
        traces = {trace.name: trace for paper in papers for trace in paper.traces()}.values()
        rows: list[Row] = [["Trace", "Requests", "Reads", "MiB read", "MiB written", "MiB touched"]]
        for trace in traces:
            stat = trace.stat
            sizes = (stat[f"{each}_bytes"] / MIB for each in ("read", "write", "footprint"))
            rows.append(
                [
                    trace.name,
                    count(stat["requests"]),
                    percent(stat["read_share"]),
                    *map(count, sizes),
                ]
            )
        yield self.heading("Traces")
        yield self.table(rows, range(1, 6))
        yield self.items(f"{trace.name}: {trace.origin}" for trace in traces)

    def checks(self, originals: Sequence[Found]) -> str:
        rows: list[Row] = [["Trace", "Statistic", "In the paper", "Measured", ""]]
        for found in originals:
            for check in found.checks:
                figures = (_shown(v, check.statistic.show) for v in (check.claimed, check.measured))
                word = "agrees" if check.agrees else "differs"
                rows.append([found.trace.name, check.statistic.title, *figures, word])
        return self.table(rows, range(2, 4))

    def summary(self, papers: Sequence[Paper]) -> Iterator[str]:
        rows = [[p.title, *map(str, _tally(p.claims()).values())] for p in papers]
        yield self.heading("Summary")
        yield self.items(f"{rule}: holds if {words}." for rule, words in RULES.items())
        yield self.table([["Paper", *Verdict], *rows], range(1, 4))

    def blocks(self, papers: Sequence[Paper], brief: bool) -> Iterator[str]:
        yield from self.traces(papers)
        for paper in papers:
            yield self.heading(paper.title)
            yield self.items([*paper.notes, *paper.remarks(), *warnings(paper)])
            if originals := _originals(paper):
                yield self.checks(originals)
            if not brief:
                yield from (self.study(table) for table in paper.tables() if table.rows)
            yield self.claims(paper.claims())
        yield from self.summary(papers)


class Markdown(Text):
    def heading(self, title: str) -> str:
        return f"## {title}"

    def caption(self, words: str) -> str:
        return f"{words}:\n\n"

    def verdict(self, claim: Claim) -> str:
        words = super().verdict(claim)
        return f"**{words}**" if claim.verdict is Verdict.HOLDS else words

    def table(self, rows: Sequence[Row], figures: range) -> str:
        cells = ([printable(cell).replace("|", "\\|") for cell in row] for row in rows)
        head, *body = (f"| {' | '.join(row)} |" for row in cells)
        rule = "|".join("--:" if i in figures else "---" for i in range(len(rows[0])))
        return "\n".join([head, f"|{rule}|", *body])


def _trace_objects(paper: Paper) -> Iterator[dict[str, Any]]:
    for trace in paper.traces():
        made: dict[str, Any] = {
            "name": trace.name,
            "origin": trace.origin,
            "flags": trace.flags,
            "stat": trace.stat,
        }
        if found := paper.library.found.get(trace.name):
            made["whole"] = found.whole
            made["checks"] = [
                {
                    "statistic": check.statistic.title,
                    "claimed": check.claimed,
                    "measured": check.measured,
                    "agrees": check.agrees,
                }
                for check in found.checks
            ]
        yield made


def _table_object(table: Table) -> dict[str, Any]:
    return {
        "study": table.study,
        "measure": table.measure,
        "columns": table.columns,
        "rows": table.rows,
        "caveats": {name: list(map(names, row)) for name, row in table.marks.items()},
    }


def _paper_object(paper: Paper) -> dict[str, Any]:
    return {
        "name": paper.preset,
        "title": paper.title,
        "notes": [*paper.notes, *paper.remarks()],
        "warnings": warnings(paper),
        "traces": list(_trace_objects(paper)),
        "claims": [asdict(claim) for claim in paper.claims()],
        "verdicts": _tally(paper.claims()),
        "tables": list(map(_table_object, paper.tables())),
        "runs": [
            {"study": g.study, "row": row, "column": column, "replay": [*map(str, run.arguments())]}
            for g in paper.grids
            for (row, column), run in g.runs.items()
        ],
    }


def as_object(papers: Sequence[Paper]) -> dict[str, Any]:
    return {"rules": RULES, "papers": [_paper_object(paper) for paper in papers]}
