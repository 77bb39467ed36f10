# SPDX-License-Identifier: BSD-3-Clause
"""A sweep as Markdown: a table a measure, with a row a scheme and a column a trace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import caveats
from .measures import Cell


@dataclass(frozen=True)
class Table:
    title: str
    measure: str
    decimals: int
    factor: int = 1


BUFFER = [
    Table("Write hits, %", "write_hit_ratio", 1, 100),
    Table("Mean latency, us", "latency_us.all.mean", 1),
    Table("Flash pages programmed", "nand.programs", 0),
]
PREFETCH = [
    Table("Mean read latency, us", "latency_us.read.mean", 1),
    Table("Mean write latency, us", "latency_us.write.mean", 1),
    Table("Coverage, %", "prefetch.coverage", 1, 100),
    Table("Cost, %", "prefetch.cost", 1, 100),
    Table("Hits a prefetch", "prefetch.hits_per_prefetch", 2),
]


def _number(table: Table, cell: Cell | None) -> str:
    if cell is None or table.measure not in cell.spreads:
        return "-"
    text = cell.spreads[table.measure].times(table.factor).text(table.decimals)
    return text + caveats.signs(caveats.of(cell.records, table.measure))


def _lines(table: Table, schemes: Sequence[str], cells: Sequence[Cell]) -> Iterator[str]:
    """Less the traces for which the measure has no meaning."""
    places: dict[tuple[str, ...], dict[str, Cell]] = {}
    for cell in cells:
        point = (f"{key}={value}" for key, value in cell.point.items())
        places.setdefault((cell.trace, *point), {})[cell.scheme] = cell
    columns = [[table.title, *schemes]]
    for place, rivals in places.items():
        numbers = [_number(table, rivals.get(scheme)) for scheme in schemes]
        if set(numbers) - {"-"}:
            columns.append([", ".join(place), *numbers])
    if len(columns) == 1:
        return
    for column in columns:
        column[:] = [text.replace("|", "\\|") for text in column]
        width, first = max(3, *map(len, column)), column is columns[0]
        column[:] = [text.ljust(width) if first else text.rjust(width) for text in column]
        column.insert(1, "-" * width if first else ":".rjust(width, "-"))
    yield from (f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
    yield ""


def tables(cells: Sequence[Cell], baseline: str) -> str:
    """Prefetchers have tables of their own, with the `baseline` schemes or else the sweep's."""
    policies = {c.scheme: c.records[0]["results"]["config"]["prefetch.policy"] for c in cells}
    fetching = [name for name, policy in policies.items() if policy != "none"]
    plain = [name for name in policies if name not in fetching]
    if fetching:
        bases = [name for name in plain if name.startswith("baseline")]
        fetching[:0] = bases or [name for name in plain if name == baseline]
        plain = [name for name in plain if name not in bases]
    return "".join(
        f"{line}\n"
        for group, schemes in ((BUFFER, plain), (PREFETCH, fetching))
        for table in group
        for line in _lines(table, schemes, cells)
    )
