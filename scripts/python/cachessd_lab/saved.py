# SPDX-License-Identifier: BSD-3-Clause
"""results.json, which a sweep writes and a report reads."""

import json
import math
import os
import shlex
from pathlib import Path
from typing import Any

from . import caveats
from .console import LabError, printable
from .grid import SHARE_POINTS
from .measures import Record, measures
from .places import binary
from .runs import Result, Run

FORMAT = "cachessd-sweep"
FORMAT_VERSION = 1
NAME = "results.json"
DEFAULT_FOLDER = "sweep-results"


def _shown(path: Path) -> str:
    """From the working folder, if it is inside."""
    if not path.is_relative_to(Path.cwd()):
        return str(path)
    text = str(path.relative_to(Path.cwd()))
    return os.path.join(".", text) if text.startswith("-") else text


def command(run: Run) -> str:
    """What makes the run by itself."""
    words = (_shown(word) if isinstance(word, Path) else word for word in run.arguments())
    return printable(shlex.join(["cachessd", "replay", *words]))


def _shares(result: Result) -> list[list[float | None]] | None:
    if not (rows := result.series):
        return None
    step = math.ceil(len(rows) / (2 * SHARE_POINTS))
    names = ("end_ns", "prefetched_share", "prefetch_quota_share")
    return [[row[name] for name in names] for row in rows[::-step][::-1]]


def record(result: Result) -> Record:
    labels, program = result.run.labels, binary()
    return {
        **labels,
        "seed": result.data.get("config", {}).get("seed", labels["seed"]),
        "run": result.key,
        "command": command(result.run),
        "sha256": {
            "cachessd" if path == program else printable(_shown(path)): digest
            for path, digest in result.digests.items()
        },
        "error": result.error and printable(result.error),
        "notices": [printable(line) for line in result.notices],
        "seconds": result.seconds,
        "cached": result.cached,
        "worker": result.worker or None,
        "results": result.data or None,
        "shares": _shares(result),
    }


def _check(document: dict[str, Any]) -> None:
    """Raise unless it has all that a report reads."""
    texts = [document[key] for key in ("title", "command", "folder", "baseline")]
    texts += [document["toml"] or "", *document["axes"]]
    numbers = [document["planned"]]
    for run in document["runs"]:
        texts += [run[key] for key in ("trace", "scheme", "run", "command")]
        texts += [run["seed"] or "", run["error"] or "", *run["notices"], *run["sha256"].values()]
        texts += run["point"].values()
        if list(run["point"]) != document["axes"]:
            raise ValueError
        if run["error"] is None:
            config = run["results"]["config"]
            texts += [run["results"]["version"], config["buffer.size"], *config.values()]
            caveats.of([run])
            numbers += measures(run["results"]).values()
            numbers += (n for end, held, quota in run["shares"] or [] for n in (end, held, quota))
    "".join(texts).encode()
    if not all(map(math.isfinite, numbers)):
        raise ValueError


def load(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise LabError(
            f"cannot read {path}: {error.strerror}; name the folder that `cachessd sweep` wrote"
        ) from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise LabError(
            f"{path} is not a sweep's {NAME}; name the folder that `cachessd sweep` wrote"
        )
    if document.get("format_version") != FORMAT_VERSION:
        raise LabError(f"{path} is from another version of cachessd; run the sweep again")
    try:
        _check(document)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise LabError(f"{path} is damaged; the same sweep writes it again") from None
    return document


def is_ours(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return f'"format": "{FORMAT}"'.encode() in file.read(64)
    except OSError:
        return False
