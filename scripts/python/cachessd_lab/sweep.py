# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd sweep`: a grid of replays, from flags or a TOML file, into CSV and JSON."""

import argparse
import contextlib
import fcntl
import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import caveats, grid_file, markdown, saved, tables
from .cache import make_folder, write_whole
from .console import LabError, Parser, notice, plural, printable
from .engine import Interrupted, execute
from .grid import (
    Grid,
    Scheme,
    Trace,
    column,
    expand,
    find_traces,
    plugin_flags,
    replay_flags,
    with_kinds,
)
from .outcome import Outcome
from .places import NO_CFFI, need, query
from .runs import Result, Run
from .worker import is_python

DESCRIPTION = """\
Replay every trace under every scheme, at every combination of the values given, on all cores.
The same command carries on after Ctrl-C, and redoes only the runs whose trace, options, plug-in
or cachessd changed. A TRACE is a trace, a fio job file, or a folder of them. Flags beat the TOML
file."""
EPILOG = """\
Any other flag of `cachessd replay` is passed on, and is varied by a list, as in --qd 1,8.

  cachessd sweep a.csv b.csv --schemes lru,arc,sieve --set buffer.size=1MiB,4MiB,16MiB"""
NO_DASK = (
    "--scheduler needs Dask; `pip install distributed` in the cluster's version, "
    "or `apt install python3-distributed`, or `make dask` in the checkout"
)
COMMAS_INSIDE = ("--columns", "--ops", "--config")


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 4096:
        raise argparse.ArgumentTypeError(f"'{text}' will not do; give a number from 1 to 4096")
    return int(text)


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)(ms|s|)", text)
    if found is None or float(found[1]) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' will not do; give a time such as 90s")
    return float(found[1]) / (1000 if found[2] == "ms" else 1)


def parser() -> Parser:
    parser = Parser(
        "sweep",
        usage="%(prog)s [FILE.toml] [TRACE...] [OPTIONS]",
        description=DESCRIPTION,
        epilog=EPILOG,
    )
    add = parser.add_argument

    def many(*names: str, **more: Any) -> None:
        add(*names, action="append", default=[], **more)

    add("inputs", nargs="*", help=argparse.SUPPRESS)
    many(
        "--schemes",
        metavar="LIST",
        help="names of `cachessd schemes`; `buffer` and `prefetch` stand for all of their kind",
    )
    many("--scheme", dest="schemes", help=argparse.SUPPRESS)
    many(
        "--set",
        metavar="KEY=LIST",
        help="an option's value, or several to vary; if each is itself a list, put ; between them",
    )
    many(
        "--job",
        metavar="OPTIONS",
        help="a fio job in place of a trace; several run together; vary it with --set job.KEY=LIST",
    )
    many("--plugin", metavar="FILE", help="more policies and schemes; may be repeated")
    add("--seeds", metavar="N", help="repeat each run with seeds 1 to N, or with a list of seeds")
    add("--baseline", metavar="SCHEME", help="what a report divides by; the first by default")
    add("--title", metavar="TEXT", help="the report's heading")
    add("--window", metavar="W", help="sample each run every W requests or time W, for time series")
    add("--out", metavar="DIR", type=Path, help="sweep-results, or FILE-results, by default")
    add("--jobs", metavar="N", type=_count, help="runs at once; one a core by default")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster instead")
    add("--timeout", metavar="T", type=_seconds, help="fail a run that takes longer, such as 90s")
    add("--fresh", action="store_true", help="make finished runs again too")
    add("--dry-run", action="store_true", help="print each run's command, and run nothing")
    add("--csv", action="store_true", help="print results.csv in place of the table")
    add("--json", action="store_true", help="print results.json in place of the table")
    add("--markdown", action="store_true", help="print a Markdown table a measure in its place")
    for flag, takes_value in replay_flags().items():
        kind: dict[str, Any] = {} if takes_value else {"action": "store_const", "const": "on"}
        add(flag, dest=flag, help=argparse.SUPPRESS, **kind)
    return parser


def _split(where: str, text: str, separator: str = ",") -> list[str]:
    values = [value.strip() for value in text.split(separator)]
    if "" in values:
        raise LabError(f"{where}: '{text}' has an empty value; remove the stray '{separator}'")
    return values


def _apply_flags(grid: Grid, args: argparse.Namespace, flags: dict[str, bool]) -> None:
    grid.plugins += map(Path, args.plugin)
    if args.schemes:
        defined = {scheme.name: scheme for scheme in grid.schemes}
        names = _split("--schemes", ",".join(args.schemes))
        grid.schemes = [defined.get(name, Scheme(name, name)) for name in names]
        grid.schemes = with_kinds(grid)
        grid.baseline = grid.baseline if grid.baseline in (s.name for s in grid.schemes) else ""
    grid.title = args.title or grid.title
    grid.baseline = args.baseline or grid.baseline
    grid.window = args.window or grid.window
    for flag in flags:
        if (text := getattr(args, flag)) is not None:
            grid.settings[flag] = [text] if flag in COMMAS_INSIDE else _split(flag, text)
    rows = query("options", *plugin_flags(grid)) if args.set else []
    lists = {row["name"] for row in rows if row["type"] in ("times", "shares")}
    for setting in args.set:
        key, _, text = (part.strip() for part in setting.partition("="))
        if not key or not text or key.startswith("-"):
            raise LabError(f"--set {setting}: write KEY=VALUE, or KEY=VALUE,VALUE to vary it")
        is_list = key.lower() in lists or (key.lower().startswith("job.") and ";" in text)
        values = _split(key, text.removesuffix(";"), ";") if is_list else _split(key, text)
        grid.settings[key.lower()] = values
    if args.seeds is not None:
        values = _split("--seeds", args.seeds)
        grid.settings["seed"] = values if len(values) > 1 else grid_file.seeds(values[0])


def plan(grid: Grid, args: argparse.Namespace) -> list[Run]:
    _apply_flags(grid, args, replay_flags())
    return expand(grid)


def make(runs: list[Run], args: argparse.Namespace, cache: Path) -> list[Result]:
    return execute(
        runs,
        cache=cache,
        jobs=args.jobs,
        scheduler=args.scheduler,
        timeout_s=args.timeout,
        fresh=args.fresh,
    )


@contextlib.contextmanager
def _own(folder: Path) -> Iterator[None]:
    """Keep other sweeps out of the folder. The lock ends with this process, however that ends."""
    present = [
        name for name in (saved.NAME, "results.csv", "summary.csv") if (folder / name).exists()
    ]
    if present and not saved.is_ours(folder / saved.NAME):
        raise LabError(f"{folder / present[0]} is not from a sweep; choose another --out")
    make_folder(folder)
    with open(folder / ".lock", "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(
                f"another sweep is running in {folder}; wait for it, or choose another --out"
            ) from None
        yield


def _say_what_goes(runs: list[Run], folder: Path) -> None:
    try:
        earlier = saved.load(folder / saved.NAME)
    except LabError:
        return
    if {record["command"] for record in earlier["runs"]} - set(map(saved.command, runs)):
        notice(
            f"this replaces another sweep's tables in {folder}; its runs are kept, so this brings "
            f"them back: {earlier['command']}"
        )


def _save(head: dict[str, Any], made: Outcome, folder: Path) -> dict[str, str]:
    texts = {
        saved.NAME: json.dumps(head | {"runs": made.records}) + "\n",
        "results.csv": tables.runs_csv(made.records, head["axes"]),
        "summary.csv": tables.summary_csv(made.cells, head["axes"]),
    }
    for name, text in texts.items():
        write_whole(folder / name, text)
    return texts


def read_grid(inputs: list[str], jobs: list[str]) -> tuple[Grid, Path | None, str | None]:
    """With its TOML file and that file's text, if it has one."""
    files = [Path(word) for word in inputs if word.lower().endswith(".toml")]
    if len(files) > 1:
        raise LabError(f"{files[1]} is a second TOML file; give one a sweep")
    text = grid_file.read_text(files[0]) if files else None
    grid = Grid() if text is None else grid_file.parse(files[0], text)
    if (words := [word for word in inputs if not word.lower().endswith(".toml")]) or jobs:
        grid.traces = [Trace([file]) for word in words for file in find_traces(word, Path())]
        grid.traces += [Trace([], jobs=jobs)] if jobs else []
    return grid, files[0] if files else None, text


def main(argv: list[str]) -> int:
    args = parser().parse_intermixed_args(argv)
    if args.scheduler is not None and args.jobs is not None:
        raise LabError("--jobs is for this machine; give `dask worker` its --nthreads instead")
    if args.csv + args.json + args.markdown > 1:
        raise LabError("--csv, --json and --markdown each print to stdout; give one")
    if args.scheduler is not None and not args.dry_run:
        need("distributed", NO_DASK)
    grid, file, text = read_grid(args.inputs, args.job)
    if any(map(is_python, [*grid.plugins, *args.plugin])):
        need("cffi", NO_CFFI)
    runs = plan(grid, args)
    if args.dry_run:
        print(*map(saved.command, runs), sep="\n")
        return 0

    folder = args.out or Path(saved.DEFAULT_FOLDER if file is None else f"{file.stem}-results")
    axes = [column(key) for key in grid.axes()]
    head = {
        "format": saved.FORMAT,
        "format_version": saved.FORMAT_VERSION,
        "title": printable(grid.title),
        "command": printable(shlex.join(["cachessd", "sweep", *argv])),
        "folder": printable(os.getcwd()),
        "toml": text,
        "baseline": grid.baseline,
        "axes": axes,
        "planned": len(runs),
    }
    with _own(folder):
        _say_what_goes(runs, folder)
        try:
            made = Outcome(make(runs, args, folder / "runs"))
        except Interrupted as interrupt:
            if interrupt.results:
                _save(head, Outcome(interrupt.results), folder)
            raise
        texts = _save(head, made, folder)

    if args.json or args.csv:
        sys.stdout.write(texts[saved.NAME if args.json else "results.csv"])
    elif args.markdown:
        shown = markdown.tables(made.cells, grid.baseline)
        keys = (f"{c.key()}.\n\n" for c in caveats.of(made.records) if c.sign in shown)
        sys.stdout.write(shown + "".join(keys))
    elif made.cells:
        sys.stdout.write(tables.aligned(tables.headlines(made.cells, axes), 2 + len(axes)))
    made.tell(kept_in=str(folder / saved.NAME))
    failed = len(made.failed)
    counts = f"{len(runs) - made.reused - failed} made, {made.reused} reused, {failed} failed"
    step = f"; next: cachessd report {shlex.quote(str(folder))}" if made.cells else ""
    notice(f"{plural(len(runs), 'run')} in {folder / 'results.csv'}: {counts}{step}")
    return made.status()
