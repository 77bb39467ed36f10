# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd reproduce`: run the papers' experiments, and judge their claims. A file a paper."""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .. import LabError, Parser, execute, notice
from ..console import say
from .baek2017 import Baek2017
from .experiment import Paper
from .li2022 import Li2022
from .library import Library
from .output import Markdown, Text, as_object
from .sha2023 import Sha2023
from .uppal2012 import Uppal2012
from .xu2018 import Xu2018

PAPERS: Sequence[type[Paper]] = (Li2022, Sha2023, Xu2018, Uppal2012, Baek2017)

DESCRIPTION = """\
Run each paper's experiments on its preset, and print what it claims beside what is measured.
A claim that does not hold is a result: the exit status is still 0.

"""


def _parse(argv: list[str]) -> argparse.Namespace:
    names = "".join(f"  {p.preset:<10} or {p.proposal:<14} {p.title}\n" for p in PAPERS)
    parser = Parser("reproduce", description=DESCRIPTION + names)
    add = parser.add_argument
    add("papers", nargs="*", metavar="PAPER", help="all five if none is named")
    add(
        "--traces",
        type=Path,
        metavar="DIR",
        help="use the papers' own traces from this folder, or if it has none whole, all of its "
        "traces; a sweep's .toml file names traces with their flags",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print everything, with each replay")
    form.add_argument("--markdown", action="store_true", help="print the tables as Markdown")
    add("--brief", action="store_true", help="print the claims without the experiments' tables")
    add("--jobs", type=int, metavar="N", help="replays at once; one a core by default")
    add("--fresh", action="store_true", help="make again the replays that are in the cache")
    args = parser.parse_intermixed_args(argv)
    if args.jobs is not None and args.jobs < 1:
        parser.error("--jobs must be at least 1")
    return args


def _choose(names: Sequence[str]) -> list[type[Paper]]:
    known = {name: paper for paper in PAPERS for name in (paper.preset, paper.proposal)}
    for name in names:
        if name.lower() not in known:
            presets = ", ".join(paper.preset for paper in PAPERS)
            raise LabError(f"there is no paper '{name}'; name one of {presets}")
    return list(dict.fromkeys(known[name.lower()] for name in names)) or list(PAPERS)


def _run(papers: Sequence[Paper], jobs: int | None, fresh: bool) -> tuple[list[Paper], int]:
    """The papers whose replays all succeeded, and the exit status."""
    cells = [(paper, grid, key) for paper in papers for grid in paper.grids for key in grid.runs]
    results = execute([grid.runs[key] for _, grid, key in cells], jobs=jobs, fresh=fresh)
    failed: dict[Paper, int] = {}
    for (paper, grid, key), result in zip(cells, results, strict=True):
        grid.results[key] = result
        if not result.ok and paper not in failed:
            failed[paper] = result.status
            say("error", f"{paper.preset} is left out: {key[1]} on {key[0]}: {result.error}")
    return [paper for paper in papers if paper not in failed], min(failed.values(), default=0)


def main(argv: list[str]) -> int:
    args = _parse(argv)
    chosen = _choose(args.papers)
    with tempfile.TemporaryDirectory(prefix="cachessd-reproduce-") as scratch:
        library = Library(Path(scratch))
        if args.traces is not None and args.traces.suffix == ".toml":
            library.add_list(args.traces)
        elif args.traces is not None:
            library.add_folder(args.traces, [paper.preset for paper in chosen])
        papers = [paper(library) for paper in chosen]
        for paper in papers:
            if args.traces and not any(t.name in library.given for t in paper.traces()):
                notice(f"{paper.preset} uses the samples: {args.traces} has no trace for it")
        papers, status = _run(papers, args.jobs, args.fresh)
        if papers and args.json:
            print(json.dumps(as_object(papers), indent=2))
        elif papers:
            print("\n\n".join((Markdown() if args.markdown else Text()).blocks(papers, args.brief)))
    return status
