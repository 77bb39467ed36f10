# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd report`: a sweep's results as one HTML page, and as figures for a paper."""

import argparse
import multiprocessing
import re
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import caveats, saved, tables
from ..backend import cores
from ..cache import make_folder, write_whole
from ..console import LabError, Parser, notice, plural
from ..measures import Cell, Record, cells
from ..places import need
from . import charts, page
from .charts import Chart, Section

DESCRIPTION = """\
Write report.html, which needs no other file, and each figure as SVG, PDF and CSV in figures/.
RESULTS is the folder of a sweep, or its results.json; sweep-results by default."""
NO_MATPLOTLIB = (
    "report needs matplotlib; `apt install python3-matplotlib`, or `pip install matplotlib`, "
    "or `make lab` in the checkout"
)
MOST_CHARTS = 12  # of a section
MADE = ".made"  # lists the figures of the last report, which the next one replaces


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = Parser("report", usage="%(prog)s [RESULTS] [OPTIONS]", description=DESCRIPTION)
    add = parser.add_argument
    add("results", nargs="?", type=Path, default=Path(saved.DEFAULT_FOLDER), help=argparse.SUPPRESS)
    add("--out", metavar="DIR", type=Path, help="where to write; beside the results by default")
    add("--baseline", metavar="SCHEME", help="what latencies are divided by, if not the sweep's")
    add(
        "--where",
        metavar="KEY=LIST",
        action="append",
        default=[],
        help="only these values of trace, scheme, seed or a varied option; may be repeated",
    )
    add("--figures", metavar="LIST", help=f"only some of: {', '.join(charts.NAMES)}")
    add("--title", metavar="TEXT", help="the heading, if not the sweep's")
    return parser.parse_args(argv)


def _choose(what: str, text: str, known: Sequence[str]) -> list[str]:
    """A name may itself hold a comma."""
    chosen = [text] if text in known else [word.strip() for word in text.split(",")]
    for word in chosen:
        if word not in known:
            raise LabError(f"{what}: there is no '{word}'; choose from {', '.join(known)}")
    return chosen


def _select(sweep: Mapping[str, Any], conditions: list[str]) -> list[Record]:
    def value(record: Record, key: str) -> str:
        return str(record["point"][key] if key in sweep["axes"] else record[key])

    records: list[Record] = sweep["runs"]
    for condition in conditions:
        key, _, text = condition.partition("=")
        if key not in (keys := ["trace", "scheme", "seed", *sweep["axes"]]) or not text:
            raise LabError(f"--where {condition}: write KEY=LIST, with one of {', '.join(keys)}")
        known = list(dict.fromkeys(value(record, key) for record in sweep["runs"]))
        chosen = _choose(f"--where {key}", text, known)
        records = [record for record in records if value(record, key) in chosen]
    return records


def _plan(groups: list[Cell], baseline: str, wanted: Sequence[str]) -> list[Section]:
    sections, names = [], set()
    for section, each in charts.sections(groups, baseline):
        if section.name not in wanted:
            continue
        found = list(each)
        section.charts, section.left_out = found[:MOST_CHARTS], len(found[MOST_CHARTS:])
        for chart in section.charts:
            words = [*(chart.point.values() if len(found) > 1 else ()), str(chart.part or "")]
            slugs = (re.sub(r"[^A-Za-z0-9.]+", "_", word)[-24:] for word in words if word)
            chart.name = "-".join([section.name, *slugs])[:120]
            while chart.name.lower() in names:
                chart.name += "_"
            names.add(chart.name.lower())
        sections.append(section)
    return sections


def _csv(chart: Chart) -> bytes:
    head = ["panel", "measure", "x", "scheme", "mean", "stdev", "min", "max", "quota", "runs"]
    head += ["caveats"]
    rows = [
        (
            *(panel.title, panel.y_label.replace("\n", " "), mark.label, mark.scheme),
            *(mark.value.mean, mark.value.stdev, mark.value.least, mark.value.most, mark.limit),
            " ".join(dict.fromkeys(run["run"] for run in mark.runs)),
            caveats.names(panel.caveats(mark)),
        )
        for panel in chart.panels
        for mark in panel.marks
    ]
    return tables.csv_text([head, *rows]).encode()


def _leave_signals_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _draw(
    sweep: Mapping[str, Any], sections: list[Section], baseline: str
) -> dict[str, dict[str, bytes]]:
    """Each chart's files by their suffixes."""
    from . import draw

    # From all of the sweep, so that --where changes no colour.
    looks = draw.looks(list(dict.fromkeys(run["scheme"] for run in sweep["runs"])), baseline)
    jobs = []
    for section in sections:
        for chart in section.charts:
            runs = {r["run"][: page.RUN_ID] for p in chart.panels for m in p.marks for r in m.runs}
            title = ", ".join(filter(None, [section.title, page.point_text(chart.point)]))
            source = f"Runs {' '.join(sorted(runs))} of: {sweep['command']}"
            jobs.append((chart, looks, baseline, title, source))
    workers = max(1, min(cores(), len(jobs)))
    with multiprocessing.get_context("fork").Pool(workers, _leave_signals_to_the_parent) as pool:
        drawn = pool.starmap(draw.render, jobs, chunksize=1)
    return {job[0].name: f | {"csv": _csv(job[0])} for job, f in zip(jobs, drawn, strict=True)}


def _write_figures(folder: Path, files: Mapping[str, Mapping[str, bytes]]) -> None:
    named = {f"{name}.{kind}": data for name, each in files.items() for kind, data in each.items()}
    before = (folder / MADE).read_text().split() if (folder / MADE).exists() else []
    for name, content in named.items():
        write_whole(folder / name, content)
    for path in folder.iterdir():
        if path.name in before and path.name not in named:
            path.unlink()
    write_whole(folder / MADE, "".join(f"{name}\n" for name in named))


def main(argv: list[str]) -> int:
    args = _parse(argv)
    path = args.results / saved.NAME if args.results.suffix != ".json" else args.results
    path = args.results if args.results.is_file() else path
    sweep = saved.load(path)
    records = _select(sweep, args.where)
    if not (groups := cells(records)):
        raise LabError(f"{path} has no finished run to show; see its errors, or widen --where")
    schemes = list(dict.fromkeys(cell.scheme for cell in groups))
    baseline = args.baseline or sweep["baseline"]
    if baseline not in schemes and args.baseline:
        raise LabError(f"--baseline: '{baseline}' has no run; choose from {', '.join(schemes)}")
    wanted = _choose("--figures", args.figures, charts.NAMES) if args.figures else charts.NAMES
    need("matplotlib", NO_MATPLOTLIB)
    if baseline not in schemes:
        notice(f"{baseline} has no run here, so the baseline is {schemes[0]}")
        baseline = schemes[0]

    out = args.out or path.parent
    make_folder(out / "figures")
    sections = _plan(groups, baseline, wanted)
    files = _draw(sweep, sections, baseline)
    _write_figures(out / "figures", files)
    title = args.title or sweep["title"] or "cachessd sweep"
    write_whole(out / "report.html", page.page(title, sweep, records, groups, sections, files))
    if left_out := sum(section.left_out for section in sections):
        notice(f"{plural(left_out, 'figure')} left out; choose among the runs with --where")
    notice(f"{plural(len(files), 'figure')} in {out / 'figures'}")
    print(out / "report.html", flush=True)
    return 0
