# SPDX-License-Identifier: BSD-3-Clause
"""results.json, which a sweep writes and a report reads."""

import json
import math
import os
import shlex
from pathlib import Path
from typing import Any

from . import caveats, outlines
from .console import LabError, printable
from .measures import Record, measures, quantity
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


def record(result: Result) -> Record:
    labels, program, rows = result.run.labels, binary(), result.series
    page_bytes = quantity(result["config.nand.page_size"]) if rows else None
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
        "shares": outlines.shares(rows),
        "series": outlines.series(rows, page_bytes or 0),
        "distributions": outlines.distributions(result.histograms_csv),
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
            numbers += outlines.numbers(run)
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
