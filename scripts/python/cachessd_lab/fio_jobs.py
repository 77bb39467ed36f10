# SPDX-License-Identifier: BSD-3-Clause
"""fio's jobs where a run has traces."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from .console import LabError
from .places import query
from .runs import Run

MAX_FILE_BYTES = 4 << 20  # of a job file, so a larger one is a trace


def listed(files: Sequence[Path], jobs: Sequence[str], sections: Sequence[str] = ()) -> list[str]:
    """Each job with its includes and variables filled in; or none, if the files are traces."""
    if any("\0" in job for job in jobs):
        raise LabError("a job holds a NUL character; remove it")
    if not jobs and not all(f.is_file() and f.stat().st_size <= MAX_FILE_BYTES for f in files):
        return []
    words = [*(str(file.absolute()) for file in files), *(f"--job={job}" for job in jobs)]
    words += [f"--section={name}" for name in sections]
    return list(query("replay", *words, "--show-jobs"))


def _take_sections(flags: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """The values of --section, and the other flags."""
    sections, others, rest = [], [], map(os.fspath, flags)
    for word in rest:
        flag, equals, name = word.partition("=")
        if flag == "--section":
            sections.append(name if equals else next(rest, ""))
        else:
            others.append(word)
    return tuple(sections), others


def spelled_out(runs: list[Run]) -> list[Run | str]:
    """Runs whose jobs depend on no other file or variable, here or on a worker; or why not."""
    found: dict[tuple[tuple[Path, ...], tuple[str, ...], tuple[str, ...]], list[str] | str] = {}
    spelled: list[Run | str] = []
    for run in runs:
        sections, flags = _take_sections(run.flags)
        key = (tuple(run.trace_files()), tuple(run.jobs), sections)
        if key not in found:
            try:
                found[key] = listed(*key)
            except LabError as error:
                found[key] = str(error)
        if isinstance(jobs := found[key], str):
            spelled.append(jobs)
        else:
            spelled.append(
                dataclasses.replace(run, traces=[], jobs=jobs, flags=flags) if jobs else run
            )
    return spelled
