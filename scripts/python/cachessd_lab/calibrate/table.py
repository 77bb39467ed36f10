# SPDX-License-Identifier: BSD-3-Clause
"""Measurements as a table, with a figure in each row."""

import csv
import math
import re

from ..console import LabError
from .points import METRICS, STARTS, Point, Workload

COLUMNS = ("jobs", "metric", "value")
OPTIONAL = ("drive", "start", "held_out")
ANSWERS = {"yes": True, "true": True, "no": False, "false": False, "": False}


def _choice(row: dict[str, str], column: str, known: list[str]) -> str:
    word = row.get(column, "").lower()
    if word not in known:
        choices = ", ".join(filter(None, known))
        raise LabError(f"{column} cannot be '{row.get(column, '')}'; use one of {choices}")
    return word


def _value(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise LabError(f"the value '{text}' is no number above 0; write it like 16583 or 69.12")


def _point(row: dict[str, str]) -> Point:
    jobs = tuple(" ".join(job.split()) for job in row["jobs"].split("|"))
    if not all(jobs):
        raise LabError("a job is empty; write it like rw=randread bs=4k iodepth=1")
    start = _choice(row, "start", [*STARTS, ""])
    # Writing to a part of the drive is the test of over-provisioning, which begins with an erase.
    parts = [re.fullmatch(r"\d\d?%", job.get("size", "")) for job in Workload(jobs).options]
    if not start and all(parts) and not Workload(jobs).doing("read"):
        start = "empty"
    point = Point(
        Workload(jobs, start),
        _choice(row, "metric", list(METRICS)),
        _value(row["value"]),
        ANSWERS[_choice(row, "held_out", list(ANSWERS))],
    )
    if not point.workload.doing(point.direction):
        raise LabError(f"{point.metric} needs a job that {point.direction}s; check its rw")
    return point


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    except csv.Error as error:
        raise LabError(str(error)) from None


def read(text: str) -> dict[str, list[Point]]:
    """The points of each drive. A table without that column has one, with an empty name."""
    lines = [
        (number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(" \t,;") and not line.lstrip(' "').startswith("#")
    ]
    first = lines[0][1] if lines else ""
    separator = max("\t,;", key=first.count)
    header = [re.sub("[ -]", "_", name.lower()) for name in _cells(first, separator)]
    if not set(COLUMNS) <= set(header):
        raise LabError(
            "this is neither fio's JSON nor a table with the columns jobs, metric and value; "
            "run fio with --output-format=json, or add the header"
        )
    if twice := [name for name in (*COLUMNS, *OPTIONAL) if header.count(name) > 1]:
        raise LabError(f"two columns are called {twice[0]}; remove one")
    drives: dict[str, list[Point]] = {}
    for number, line in lines[1:]:
        try:
            cells = _cells(line, separator)
            if any(cells[len(header) :]):
                raise LabError(f"more cells than columns; quote a cell that holds {separator!r}")
            row = dict(zip(header, cells + [""] * len(header), strict=False))
            drives.setdefault(row.get("drive", ""), []).append(_point(row))
        except LabError as error:
            raise LabError(f"line {number}: {error}") from None
    return drives
