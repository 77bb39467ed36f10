# SPDX-License-Identifier: BSD-3-Clause
"""Measurements as fio reports them, with --output-format=json."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from ..console import LabError, notice
from .points import STARTS, Point, Workload

# What shapes a load. The rest is about the host or the length of the run, which is ours to choose.
SHAPING = re.compile(
    r"rw|readwrite|rwmix\w+|bs|blocksize\w*|bsrange|bssplit|ba|blockalign|iodepth|numjobs|kb_base|"
    r"rate|rate_iops|rate_process|thinktime|thinktime_blocks\w*|random_distribution|norandommap|"
    r"percentage_random|rw_sequencer|fsync|fdatasync|sync|size|offset|offset_increment"
)
EXTENTS = ("size", "offset", "offset_increment")
SYNCHRONOUS = re.compile(r"p?v?sync2?|mmap")


def _groups(report: Any) -> list[list[dict[str, Any]]]:
    """The jobs that ran together, each with all of its options."""
    groups: list[list[dict[str, Any]]] = []
    for job in report["jobs"]:
        options = report.get("global options", {}) | job["job options"]
        waited = "new_group" not in options or options.keys() & {"stonewall", "wait_for_previous"}
        if not groups or (job["groupid"] != groups[-1][-1]["groupid"] and waited):
            groups.append([])
        groups[-1].append(job | {"options": options})
    return groups


def _line(job: dict[str, Any]) -> str:
    options, name = dict(job["options"]), job["jobname"]
    if job["error"]:
        raise LabError(f"job {name} failed with error {job['error']}; measure again")
    if "group_reporting" not in options:
        options.pop("numjobs", None)  # each clone is listed
    if SYNCHRONOUS.fullmatch(options.get("ioengine", "psync")):
        options.pop("iodepth", None)
    if options.get("direct", "0") == "0" and "spdk" not in options.get("ioengine", ""):
        notice(f"job {name} ran without direct=1, so its figures may be the page cache's")
    for key in EXTENTS:
        if not options.get(key, "%").endswith("%"):
            notice(f"job {name}: {key}={options.pop(key)} is left out, as it is no percentage")
    words = (key + f"={value}" * bool(value) for key, value in options.items())
    return (
        " ".join(word for word in words if SHAPING.fullmatch(word.partition("=")[0])) or "rw=read"
    )


def _figures(group: list[dict[str, Any]], direction: str) -> Iterator[tuple[str, float]]:
    jobs = [job for job in group if job[direction]["total_ios"]]
    sides = [job[direction] for job in jobs]
    if any(job["options"].keys() & {"rate", "rate_iops", "thinktime"} for job in jobs):
        # Such a job sets its own throughput, which then says nothing about the drive.
        total = sum(side["lat_ns"]["mean"] * side["total_ios"] for side in sides)
        yield "mean_us", total / sum(side["total_ios"] for side in sides) / 1000
    elif jobs:
        yield "iops", sum(side["iops"] for side in sides)
    if len(jobs) == 1:  # percentiles cannot be added
        tail = sides[0]["lat_ns"].get("percentile") or sides[0]["clat_ns"].get("percentile", {})
        yield "p99_us", tail.get("99.000000", 0) / 1000


def _points(group: list[dict[str, Any]]) -> Iterator[Point]:
    word = group[0]["jobname"].partition("-")[0]
    if word == "prepare":
        return
    workload = Workload(tuple(map(_line, group)), word if word in STARTS else "")
    for direction in ("read", "write"):
        for name, value in _figures(group, direction):
            if 0 < value < math.inf:
                yield Point(workload, f"{direction}_{name}", value)


def begins_at(text: str) -> int | None:
    """Where the JSON starts, if there is any. fio prints its notes above it."""
    found = re.search(r"^\s*\{", text, re.MULTILINE)
    return found.end() - 1 if found else None


def read(text: str, start: int) -> list[Point]:
    try:
        report, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        raise LabError(f"the JSON is damaged or cut short ({error}); let fio finish") from None
    if begins_at(text[end:]) is not None:
        raise LabError("this holds several reports; give each a file, without --status-interval")
    try:
        return [point for group in _groups(report) for point in _points(group)]
    except (KeyError, TypeError, AttributeError, ZeroDivisionError):
        raise LabError("this JSON is not a report of fio 3; use its --output-format=json") from None
