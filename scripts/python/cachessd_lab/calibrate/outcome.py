# SPDX-License-Identifier: BSD-3-Clause
"""A finished fit, as an INI file or as JSON."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

from ..console import printable
from ..tables import aligned
from .points import Point

OPEN = 0.25  # the deviation of a parameter's logarithm, beyond which the data does not fix it


@dataclass(frozen=True)
class Estimate:
    key: str
    start: str
    value: str
    deviation: float
    tied_to: str | None

    @property
    def is_open(self) -> bool:
        return self.deviation > OPEN

    def remark(self) -> str:
        if not self.is_open:
            return f"fitted, to about {max(self.deviation, 0.01):.0%}; was {self.start}"
        why = f"cannot tell it from {self.tied_to}" if self.tied_to else "does not fix it"
        return f"open: the data {why}; was {self.start}"


@dataclass(frozen=True)
class Figure:
    point: Point
    error: float  # modelled over measured, less 1
    cross_validated: float | None

    @property
    def modelled(self) -> float:
        return self.point.value * (1 + self.error)


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.4g}"


def _percent(share: float | None, sign: str = "") -> str:
    return "-" if share is None else f"{share:{sign}.1%}"


def _mean(errors: list[float | None]) -> float | None:
    sizes = [abs(error) for error in errors if error is not None]
    return fmean(sizes) if sizes else None


@dataclass
class Outcome:
    estimates: list[Estimate]
    figures: list[Figure]
    cost: float
    preset: str = ""
    given: dict[str, str] = field(default_factory=dict)
    tried: dict[str, str] = field(default_factory=dict)

    @property
    def error(self) -> float:
        return fmean(abs(figure.error) for figure in self.figures)

    def summary(self) -> dict[str, dict[str, float | None]]:
        """The mean absolute errors of each metric."""
        summary = {}
        for metric in dict.fromkeys(figure.point.metric for figure in self.figures):
            figures = [figure for figure in self.figures if figure.point.metric == metric]
            summary[metric] = {
                "fitted": _mean([f.error for f in figures if not f.point.held_out]),
                "cross_validated": _mean([f.cross_validated for f in figures]),
                "held_out": _mean([f.error for f in figures if f.point.held_out]),
            }
        return summary

    def options(self) -> dict[str, str]:
        return self.given | self.tried | {each.key: each.value for each in self.estimates}

    def json(self) -> dict[str, Any]:
        return {
            "preset": self.preset,
            "options": self.options(),
            "parameters": [asdict(each) | {"open": each.is_open} for each in self.estimates],
            "points": [
                {
                    "jobs": figure.point.workload.jobs,
                    "start": figure.point.workload.start or None,
                    "metric": figure.point.metric,
                    "held_out": figure.point.held_out,
                    "measured": figure.point.value,
                    "modelled": figure.modelled,
                    "error": figure.error,
                    "cross_validated": figure.cross_validated,
                }
                for figure in self.figures
            ],
            "mean_errors": self.summary(),
        }

    def _comments(self) -> Iterator[str]:
        rows = [["mean absolute error", "in the fit", "cross-validated", "held out"]]
        rows += [[name, *map(_percent, each.values())] for name, each in self.summary().items()]
        yield from aligned(rows, 1).splitlines()
        yield ""
        rows = [["metric", "measured", "modelled", "error", "cross-validated"]]
        for figure in self.figures:
            point = figure.point
            unseen = "held out" if point.held_out else _percent(figure.cross_validated, "+")
            values = map(_number, (point.value, figure.modelled))
            rows.append([point.metric, *values, _percent(figure.error, "+"), unseen])
        header, *lines = aligned(rows, 1).splitlines()
        yield header
        for index, (figure, line) in enumerate(zip(self.figures, lines, strict=True)):
            if index == 0 or figure.point.workload != self.figures[index - 1].point.workload:
                # A line of an INI file has a limit.
                yield from textwrap.wrap(f"> {figure.point.workload}", 98, subsequent_indent="> ")
            yield line

    def ini(self) -> str:
        remarks = dict.fromkeys(self.tried, "the best of those tried")
        remarks |= {each.key: each.remark() for each in self.estimates}
        lines = ["; A calibrated drive, for --config.", "", f"preset = {self.preset}"]
        for key, value in self.options().items():
            lines.append(f"{f'{key} = {value}':<40} ; {remarks.get(key, 'given')}")
        lines += ["", *(f"; {comment}".rstrip() for comment in self._comments())]
        return "".join(f"{printable(line)}\n" for line in lines)
