# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd calibrate`: fit a preset to measurements of a real drive."""

import argparse
import codecs
import functools
import itertools
import json
import os
import re
import sys
from concurrent.futures import Executor, ThreadPoolExecutor

from ..console import LabError, Parser, notice, say
from ..places import need, query
from . import fio_output, parameters, table
from .bench import Bench, Options, describe
from .outcome import Outcome
from .points import Point

DESCRIPTION = """\
Fit the times and the spare of a preset to measurements of a real drive, and
print an INI file for --config. Its comments give each point's error, also
cross-validated, and say which parameters the data leaves open.

MEASUREMENTS are files from fio --output-format=json, or tables with the columns
jobs, metric and value; - is standard input. examples/measure-drive.fio
measures a drive, and DESTROYS ITS DATA. This command touches no device."""
NO_SCIPY = (
    "calibrate needs SciPy; `apt install python3-scipy`, or `pip install scipy`, "
    "or `make lab` in the checkout"
)
MAX_BYTES = 64 << 20
MAX_POINTS = 1000
POOR = 0.15


def _parse(argv: list[str]) -> argparse.Namespace:
    usage = "%(prog)s MEASUREMENTS... [--preset BASE] [OPTIONS]"
    parser = Parser("calibrate", usage=usage, description=DESCRIPTION)
    add = parser.add_argument
    many = functools.partial(add, action="append", default=[])
    number = functools.partial(add, type=int, metavar="N")
    add("files", nargs="+", metavar="MEASUREMENTS", help=argparse.SUPPRESS)
    add("--preset", metavar="BASE", default="", help="the drive to start from")
    add("--config", metavar="FILE", help="an INI file to start from, such as an earlier fit")
    many("--set", metavar="KEY=VALUE", help="an option to change first; may be repeated")
    many("--fit", metavar="LIST", help="the options to fit, in place of the usual ones")
    many("--try", metavar="KEY=LIST", dest="tries", help="fit with each value, and keep the best")
    add("--drive", metavar="NAME", help="which drive of a table; the preset's by default")
    number("--rounds", default=12, help="steps of the fit at most (12); 0 only compares")
    number("--requests", default=20_000, help="requests to measure in a run (20000)")
    number("--shrink", default=1, help="run empty and steady drives N times smaller, for speed")
    number("--jobs", default=len(os.sched_getaffinity(0)), help="runs at once; one a core")
    add("--json", action="store_true", help="print JSON in place of the INI file")
    args = parser.parse_intermixed_args(argv)
    for name, least in (("rounds", 0), ("requests", 100), ("shrink", 1), ("jobs", 1)):
        if getattr(args, name) < least:
            parser.error(f"--{name} must be at least {least}")
    return args


def _text(name: str) -> str:
    try:
        with open(0 if name == "-" else name, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise LabError(f"{error.strerror}; name fio's JSON output, or a table") from None
    if len(data) > MAX_BYTES:
        raise LabError(f"over {MAX_BYTES >> 20} MiB is too large for measurements")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", "replace")
    if "\0" in text:
        raise LabError("this is not plain text; save the file as UTF-8")
    return re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")


def _read(name: str, drive: str | None, preset: str) -> list[Point]:
    text = _text(name)
    if (start := fio_output.begins_at(text)) is not None:
        drives = {"": fio_output.read(text, start)}
    else:
        drives = table.read(text)
    if not any(drives.values()):
        raise LabError("this holds no measurement")
    if list(drives) == [""] or (drive is None and len(drives) == 1):
        return next(iter(drives.values()))
    if (drive or preset) not in drives:
        names = ", ".join(name or "''" for name in drives)
        raise LabError(f"no drive is called {drive or preset}; give --drive one of {names}")
    return drives[drive or preset]


def _points(args: argparse.Namespace) -> list[Point]:
    points = []
    for name in args.files:
        try:
            points += _read(name, args.drive, args.preset)
        except LabError as error:
            raise LabError(f"{name}: {error}") from None
    if len(points) > MAX_POINTS:
        raise LabError(f"{len(points)} points are too many; keep {MAX_POINTS} at most")
    if args.rounds and all(point.held_out for point in points):
        raise LabError("every point is held out; leave some for the fit, or use --rounds 0")
    return points


def _given(args: argparse.Namespace) -> Options:
    """What --config and --set change in the preset."""
    flags = [f"--config={args.config}"] * bool(args.config) + [f"--set={s}" for s in args.set]
    config = describe(args.preset, flags)["config"]
    args.preset = args.preset or "default"  # the options of a file's own preset count as changes
    own = describe(args.preset)["config"]
    # The capacity is kept, and the blocks follow from it and from the spare.
    return {
        key: value
        for key, value in config.items()
        if key in ("capacity", "ftl.unit") or (value != own.get(key) and key != "nand.blocks")
    }


def _candidates(tries: list[str]) -> list[Options]:
    axes = {}
    for text in tries:
        key, _, values = text.partition("=")
        if not key or not values:
            raise LabError(f"--try {text}: write KEY=LIST, such as nand.chips=2,4,8")
        axes[key] = values.split(";" if ";" in values else ",")
    return [dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values())]


def _calibrate(args: argparse.Namespace, pool: Executor) -> Outcome:
    from .fit import fit  # SciPy is slow to load, and --help must work without it

    given = _given(args)
    points = _points(args)
    types = {option["name"]: option["type"] for option in query("options")}
    asked = [key.strip() for keys in args.fit for key in keys.split(",")]
    candidates = _candidates(args.tries)
    benches = [Bench(args.preset, given | c, args.requests, args.shrink, pool) for c in candidates]
    outcomes = []
    for tried, bench in zip(candidates, benches, strict=True):
        doings = {d for p in points if not p.held_out for d in bench.doings(p.workload)}
        chosen = parameters.choose(asked, bench.config, types, doings) if args.rounds else []
        label = "".join(f"{key}={value}: " for key, value in tried.items())
        bench.prepare(points)
        outcome = fit(bench, chosen, points, args.rounds, functools.partial(_tell, label))
        outcome.preset, outcome.given, outcome.tried = args.preset, given, tried
        outcomes.append(outcome)
    return min(outcomes, key=lambda outcome: outcome.cost)


def _tell(label: str, message: str) -> None:
    say("progress", label + message)


def main(argv: list[str]) -> int:
    args = _parse(argv)
    need("scipy", NO_SCIPY)
    pool = ThreadPoolExecutor(args.jobs)
    try:
        outcome = _calibrate(args, pool)
    finally:
        pool.shutdown(cancel_futures=True)
    sys.stdout.write(json.dumps(outcome.json(), indent=2) + "\n" if args.json else outcome.ini())
    sys.stdout.flush()
    if unfixed := [each.key for each in outcome.estimates if each.is_open]:
        notice(f"the data leaves open: {', '.join(unfixed)}")
    if args.rounds and outcome.error > POOR:
        notice(
            f"the fit is poor, off by {outcome.error:.0%} on average; "
            "start from another preset, or --try other counts such as nand.chips"
        )
    return 0
