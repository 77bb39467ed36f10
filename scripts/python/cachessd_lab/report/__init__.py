# SPDX-License-Identifier: BSD-3-Clause
"""`cachessd report`: a sweep's results as one HTML page, and as figures for a paper."""

import argparse
import itertools
import multiprocessing
import re
import signal
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import caveats, saved, tables
from ..backend import cores
from ..cache import make_folder, write_whole
from ..console import LabError, Parser, notice, plural
from ..measures import Record, cells
from ..places import need
from . import mrc, page
from .figure import Chart, Mark, Section, decimal, point_text, unique
from .sections import NAMES, sections

DESCRIPTION = """\
Write report.html, which needs no other file, and each figure as SVG, PDF and CSV in figures/.
RESULTS is the folder of a sweep, or its results.json; sweep-results by default.
Or it is one or more files from `cachessd trace mrc --json`, whose curves are then drawn."""
NO_MATPLOTLIB = (
    "report needs matplotlib; `apt install python3-matplotlib`, or `pip install matplotlib`, "
    "or `make lab` in the checkout"
)
MOST_CHARTS = 12  # of a section
MADE = ".made"  # lists the figures of the last report, which the next one replaces


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = Parser("report", usage="%(prog)s [RESULTS] [OPTIONS]", description=DESCRIPTION)
    add = parser.add_argument
    add(
        "results",
        nargs="*",
        type=Path,
        default=[Path(saved.DEFAULT_FOLDER)],
        help=argparse.SUPPRESS,
    )
    add("--out", metavar="DIR", type=Path, help="where to write; beside the results by default")
    add("--baseline", metavar="SCHEME", help="what latencies are divided by, if not the sweep's")
    add(
        "--where",
        metavar="KEY=LIST",
        action="append",
        default=[],
        help="only these values of trace, scheme, seed or a varied option; may be repeated",
    )
    add("--figures", metavar="LIST", help=f"only some of: {', '.join(NAMES)}")
    add("--title", metavar="TEXT", help="the heading, if not the sweep's")
    return parser.parse_intermixed_args(argv)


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


def _plan(wanted: Sequence[Section]) -> list[Chart]:
    """Give each section its charts, and each chart a name."""
    named: dict[str, Chart] = {}
    for section in wanted:
        found = list(section.find())
        section.charts, section.left_out = found[:MOST_CHARTS], len(found[MOST_CHARTS:])
        for chart in section.charts:
            words = [chart.against, *chart.point.values()] if len(found) > 1 else []
            words.append(str(chart.part or ""))
            slugs = (re.sub(r"[^A-Za-z0-9.]+", "_", word)[-24:] for word in words if word)
            chart.name = "-".join([section.name, *slugs])[:120]
            while chart.name.lower() in named:
                chart.name += "_"
            named[chart.name.lower()] = chart
    return list(named.values())


def _rows(chart: Chart) -> Iterator[Sequence[str | float | None]]:
    yield "panel measure x scheme mean stdev min max quota runs caveats".split()  # noqa: SIM905
    for panel in chart.panels:
        start = (panel.title, panel.y_label.replace("\n", " "))
        for item in panel.items():
            runs = " ".join(unique(run["run"] for run in item.runs))
            end = (runs, caveats.names(panel.caveats(item)))
            if isinstance(item, Mark):
                value = item.value
                numbers = (value.mean, value.stdev, value.least, value.most, None)
                yield (*start, item.label, item.scheme, *numbers, *end)
            else:
                for (x, y), limit in itertools.zip_longest(item.points, item.limits):
                    yield (*start, decimal(x), item.scheme, y, None, y, y, limit, *end)


def _leave_signals_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _draw(
    wanted: Sequence[Section], schemes: Sequence[str], baseline: str, command: str
) -> dict[str, dict[str, bytes]]:
    """Each chart's files by their suffixes."""
    from . import draw, plots, sheet

    sheet.use_style()
    looks, charts = plots.looks(schemes, baseline), _plan(wanted)
    with tempfile.TemporaryDirectory(prefix="cachessd-report-") as folder:
        sheet.save_small_font(font := Path(folder, "DejaVuSans.ttf"))
        jobs = []
        for section in wanted:
            for chart in section.charts:
                runs = {run["run"][: page.RUN_ID] for item in chart.items() for run in item.runs}
                title = ", ".join(filter(None, [section.title, point_text(chart.point)]))
                source = f"Runs {' '.join(sorted(runs))} of: {command}" if runs else command
                jobs.append((draw.lay_out(chart, looks, baseline), font, title, source))
        # The first loads what the others need, so that no worker has to.
        drawn = [sheet.files(*job) for job in jobs[:1]]
        if workers := min(cores(), len(jobs[1:])):
            with multiprocessing.get_context("fork").Pool(
                workers, _leave_signals_to_the_parent
            ) as pool:
                drawn += pool.starmap(sheet.files, jobs[1:], chunksize=1)
    return {
        chart.name: files | {"csv": tables.csv_text(_rows(chart)).encode()}
        for chart, files in zip(charts, drawn, strict=True)
    }


def _write_figures(folder: Path, files: page.Files) -> None:
    named = {f"{name}.{kind}": data for name, each in files.items() for kind, data in each.items()}
    before = (folder / MADE).read_text().split() if (folder / MADE).exists() else []
    for name, content in named.items():
        write_whole(folder / name, content)
    for path in folder.iterdir():
        if path.name in before and path.name not in named:
            path.unlink()
    write_whole(folder / MADE, "".join(f"{name}\n" for name in named))


def _publish(out: Path, wanted: Sequence[Section], files: page.Files, text: str) -> None:
    _write_figures(out / page.FIGURES, files)
    write_whole(out / "report.html", text)
    if left_out := sum(section.left_out for section in wanted):
        notice(f"{plural(left_out, 'figure')} left out; choose among the runs with --where")
    notice(f"{plural(len(files), 'figure')} in {out / page.FIGURES}")
    print(out / "report.html", flush=True)


def _report_curves(args: argparse.Namespace, section: Section) -> None:
    if args.baseline or args.where or args.figures:
        raise LabError("--baseline, --where and --figures are for a sweep; drop them")
    need("matplotlib", NO_MATPLOTLIB)
    out = args.out or args.results[0].parent / mrc.DEFAULT_FOLDER
    make_folder(out / page.FIGURES)
    files = _draw([section], mrc.SCHEMES, "", "cachessd trace mrc")
    text = page.figures_alone(args.title or "cachessd trace mrc", section, files)
    _publish(out, [section], files, text)


def _report_sweep(args: argparse.Namespace, path: Path) -> None:
    path = path if path.suffix == ".json" or path.is_file() else path / saved.NAME
    sweep = saved.load(path)
    records = _select(sweep, args.where)
    if not (groups := cells(records)):
        raise LabError(f"{path} has no finished run to show; see its errors, or widen --where")
    schemes = unique(cell.scheme for cell in groups)
    baseline = args.baseline or sweep["baseline"]
    if baseline not in schemes and args.baseline:
        raise LabError(f"--baseline: '{baseline}' has no run; choose from {', '.join(schemes)}")
    names = _choose("--figures", args.figures, NAMES) if args.figures else NAMES
    need("matplotlib", NO_MATPLOTLIB)
    if baseline not in schemes:
        notice(f"{baseline} has no run here, so the baseline is {schemes[0]}")
        baseline = schemes[0]

    out = args.out or path.parent
    make_folder(out / page.FIGURES)
    wanted = [section for section in sections(groups, baseline) if section.name in names]
    # All of the sweep's schemes, so that --where changes no colour.
    files = _draw(wanted, unique(r["scheme"] for r in sweep["runs"]), baseline, sweep["command"])
    title = args.title or sweep["title"] or "cachessd sweep"
    _publish(out, wanted, files, page.page(title, sweep, records, groups, baseline, wanted, files))


def main(argv: list[str]) -> int:
    args = _parse(argv)
    curves = {path: None if saved.is_ours(path) else mrc.read(path) for path in args.results}
    others = [path for path, panel in curves.items() if panel is None]
    if not others:
        _report_curves(args, mrc.section([panel for panel in curves.values() if panel]))
    elif len(curves) == 1:
        _report_sweep(args, others[0])
    else:
        raise LabError(
            f"{others[0]} is not from `cachessd trace mrc --json`; name such files, or one sweep"
        )
    return 0
