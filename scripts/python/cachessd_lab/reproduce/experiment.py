# SPDX-License-Identifier: BSD-3-Clause
"""What a paper's file is made of: cases, the variants to try on them, and grids of the two."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, TypeVar

from .. import Result, Run
from ..caveats import Caveat
from .claims import Claim, cut, mean
from .library import Library
from .marks import caveats_of
from .measures import Format, Measure, Number, percent
from .others import capacity
from .traces import Trace

Options = Mapping[str, str]
PREFIX = ("--warmup", "20%")  # trains on requests that are not measured
T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    """A row of a grid: traces, played one after another, on some form of the paper's drive."""

    name: str
    traces: Sequence[Trace]
    options: Options = field(default_factory=dict)

    def on(self, drive: str, options: Options) -> "Case":
        return replace(self, name=f"{self.name}, {drive}", options={**self.options, **options})


@dataclass(frozen=True)
class Variant:
    """A column of a grid."""

    scheme: str
    options: Options = field(default_factory=dict)
    flags: Sequence[str] = ()


def schemes(*names: str) -> dict[str, Variant]:
    return {name: Variant(name) for name in names}


def settings(scheme: str, key: str, *values: str) -> dict[str, Variant]:
    return {value: Variant(scheme, {key: value}) for value in values}


@dataclass(frozen=True)
class Table:
    study: str
    measure: str
    columns: list[str]
    rows: dict[str, list[Number]]
    show: Format
    marks: dict[str, list[list[Caveat]]]  # for each number


class Grid:
    """Every variant on every case. `results` is filled in once `runs` have been made."""

    def __init__(self, study: str, cases: Sequence[Case], columns: Sequence[str]) -> None:
        self.study, self.cases, self.columns = study, cases, list(columns)
        self.runs: dict[tuple[str, str], Run] = {}
        self.results: dict[tuple[str, str], Result] = {}

    def value(self, measure: Measure, case: Case, column: str) -> Number:
        return measure.of(self.results[case.name, column])

    def column(self, measure: Measure, column: str) -> list[Number]:
        return [self.value(measure, case, column) for case in self.cases]

    def rows(self, measure: Measure) -> list[list[Number]]:
        return [[self.value(measure, case, c) for c in self.columns] for case in self.cases]

    def mean(self, measure: Measure, column: str) -> Number:
        return mean(self.column(measure, column))

    def each(
        self, compare: Callable[[Number, Number], T], measure: Measure, one: str, other: str
    ) -> list[T]:
        """One column against another, case by case."""
        return list(map(compare, self.column(measure, one), self.column(measure, other)))

    def only(self, wanted: Callable[[Case], bool]) -> "Grid":
        part = Grid(self.study, [case for case in self.cases if wanted(case)], self.columns)
        part.results = self.results
        return part

    def showing(self, study: str, *columns: str) -> "Grid":
        part = Grid(study, self.cases, columns)
        part.results = self.results
        return part

    def _marks(self, measure: Measure, case: Case, *columns: str) -> list[Caveat]:
        return caveats_of([self.results[case.name, column] for column in columns], measure.source)

    def table(self, measure: Measure) -> Table:
        rows = zip((case.name for case in self.cases), self.rows(measure), strict=True)
        marks = {c.name: [self._marks(measure, c, one) for one in self.columns] for c in self.cases}
        return Table(self.study, measure.title, self.columns, dict(rows), measure.show, marks)

    def cuts(self, what: str, measure: Measure, base: str) -> Table:
        """By how much each other column is below `base`."""
        columns = [column for column in self.columns if column != base]
        rows, marks = {}, {}
        for case in self.cases:
            before = self.value(measure, case, base)
            rows[case.name] = [cut(self.value(measure, case, one), before) for one in columns]
            marks[case.name] = [self._marks(measure, case, one, base) for one in columns]
        return Table(self.study, f"{what} cut, against {base}", columns, rows, percent, marks)


class Paper(ABC):
    """The constructor lays out the grids; `tables` and `claims` read them once they have run."""

    preset: ClassVar[str]  # also its name on the command line
    proposal: ClassVar[str]  # another name for it
    title: ClassVar[str]

    def __init__(self, library: Library) -> None:
        self.library = library
        self.grids: list[Grid] = []
        self.notes: list[str] = []  # how the set-up differs from the paper's

    def grid(
        self,
        study: str,
        cases: Iterable[Case],
        variants: Mapping[str, Variant],
        flags: Sequence[str] = (),
    ) -> Grid:
        """Every run drains, so that no count of programs or erases leaves writes out."""
        grid = Grid(study, list(cases), list(variants))
        for case in grid.cases:
            for column, variant in variants.items():
                grid.runs[case.name, column] = Run(
                    [trace.path for trace in case.traces],
                    scheme=variant.scheme,
                    preset=self.preset,
                    options={**case.options, **variant.options},
                    flags=[*case.traces[0].flags, *flags, *variant.flags, "--drain"],
                )
        self.grids.append(grid)
        return grid

    def traces(self) -> list[Trace]:
        """The first of each name; any later one is made from it."""
        found: dict[str, Trace] = {}
        for trace in (t for grid in self.grids for case in grid.cases for t in case.traces):
            found.setdefault(trace.name, trace)
        return list(found.values())

    def remarks(self) -> Iterator[str]:
        """What the results show that the verdicts alone would hide."""
        return iter(())

    @abstractmethod
    def tables(self) -> Iterator[Table]: ...

    @abstractmethod
    def claims(self) -> Iterator[Claim]: ...


def cases(traces: Iterable[Trace], options: Options | None = None) -> list[Case]:
    return [Case(trace.name, [trace], options or {}) for trace in traces]


def fitted(traces: Iterable[Trace], options: Options | None = None, gib: int = 4) -> list[Case]:
    """Each on a drive of `gib`, or a larger one if it needs that."""
    return [Case(t.name, [t], {**capacity(t, gib), **(options or {})}) for t in traces]


def at_sizes(each: Iterable[Case], mebibytes: Sequence[float]) -> list[Case]:
    sizes = [f"{size:g}MiB" for size in mebibytes]
    return [case.on(size, {"buffer.size": size}) for case in each for size in sizes]
