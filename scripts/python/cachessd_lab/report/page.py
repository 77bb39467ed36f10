# SPDX-License-Identifier: BSD-3-Clause
"""The HTML page. It has no script, and loads nothing."""

import base64
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import caveats, tables
from ..console import plural, printable
from ..measures import Cell, Record
from .figure import Chart, Section, point_text, unique
from .summary import Best, summary

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
PIXELS_A_POINT = 1.9
FIGURES = "figures"  # the folder beside the page
RUN_ID = 8  # digits shown


class Html(str):
    """Markup. Any other string is escaped on its way into the page."""


Content = str | Iterable["Content"]
Files = Mapping[str, Mapping[str, bytes]]  # of each chart, by suffix


def _markup(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else html.escape(content)
    return "".join(map(_markup, content))


def tag(name: str, /, *content: Content, **attributes: str) -> Html:
    pairs = "".join(f' {key.rstrip("_")}="{html.escape(v)}"' for key, v in attributes.items())
    end = "" if name in ("img", "meta", "br") else f"</{name}>"
    return Html(f"<{name}{pairs}>{_markup(content)}{end}")


def _table(
    rows: Sequence[Sequence[Content]], numbers: range = range(0), ids: Sequence[str] = ()
) -> Html:
    def row(kind: str, cells: Sequence[Content], **attributes: str) -> Html:
        classes = ({"class": "number"} if i in numbers else {} for i in range(len(cells)))
        return tag(
            "tr", (tag(kind, c, **k) for c, k in zip(cells, classes, strict=True)), **attributes
        )

    body = (row("td", cells, **({"id": ids[i]} if ids else {})) for i, cells in enumerate(rows[1:]))
    return tag("div", tag("table", tag("thead", row("th", rows[0])), body), class_="scroll")


def _folded(summary: str, *content: Content, **attributes: str) -> Html:
    return tag("details", tag("summary", summary), content, **attributes)


def _links(runs: Iterable[Record]) -> list[Content]:
    keys = dict.fromkeys(run["run"] for run in runs)
    return [[tag("a", tag("code", key[:RUN_ID]), href=f"#run-{key}"), " "] for key in keys]


def _numbers(chart: Chart) -> Html:
    """A row for each line, or for each scheme's bars."""
    if chart.panels[0].curves:
        lines = ([p.title, c.scheme, _links(c.runs)] for p in chart.panels for c in p.curves)
        return _table([["trace", "scheme", "run"], *lines])
    marks = sorted((mark for panel in chart.panels for mark in panel.marks), key=lambda m: m.x)
    labels = unique(mark.label for mark in marks)
    rows: list[list[Content]] = [["panel", "scheme", *labels, "runs"]]
    for panel in chart.panels:
        for scheme in unique(mark.scheme for mark in panel.marks):
            own = {mark.label: mark for mark in panel.marks if mark.scheme == scheme}
            values = (
                own[x].value.text() + caveats.signs(panel.caveats(own[x])) if x in own else "-"
                for x in labels
            )
            # Those of the baseline are in its own row.
            runs = [run for x in labels if x in own for run in own[x].runs]
            runs = [run for run in runs if run["scheme"] == scheme or not chart.relative]
            rows.append([panel.title or panel.y_label, scheme, *values, _links(runs)])
    return _table(rows, range(2, 2 + len(labels)))


def _figure(section: Section, chart: Chart, files: Mapping[str, bytes], first: bool) -> Html:
    width = re.search(rb'<svg[^>]* width="([\d.]+)pt"', files["svg"])
    links = [tag("a", kind.upper(), href=f"{FIGURES}/{chart.name}.{kind}") for kind in files]
    if any(item.runs for item in chart.items()):
        what = "Its runs" if chart.panels[0].curves else "Its numbers, and their runs"
        links.append(_folded(what, _numbers(chart)))
    against = f"against {chart.against}" if chart.against and len(section.charts) > 1 else ""
    part = f"part {chart.part}" if chart.part else ""
    where = ", ".join(filter(None, [against, point_text(chart.point), part]))
    figure = tag(
        "figure",
        tag(
            "img",
            src=f"data:image/svg+xml;base64,{base64.b64encode(files['svg']).decode()}",
            alt=f"{section.title}. {where}",
            width=f"{float(width[1] if width else 500) * PIXELS_A_POINT:.0f}",
        ),
        tag("figcaption", links),
        id=f"figure-{chart.name}",
    )
    return _folded(where, figure, **({"open": ""} if first else {})) if where else figure


def _section(section: Section, files: Files) -> Html:
    figures = [_figure(section, c, files[c.name], c is section.charts[0]) for c in section.charts]
    if section.left_out:
        more = f"{plural(section.left_out, 'more figure')} left out; choose some with --where."
        figures.append(tag("p", more, class_="warning"))
    caption = tag("p", section.caption, class_="quiet")
    return tag("section", tag("h2", section.title), caption, figures, id=section.name)


def _absent(sections: Sequence[Section]) -> Content:
    rows = [[section.title, section.absent] for section in sections if not section.charts]
    table = _table([["figure", "why not"], *rows])
    return tag("section", tag("h2", "Figures that are not drawn"), table) if rows else ""


def _summary(cells: Sequence[Cell], baseline: str) -> Html:
    found, shown = summary(cells, baseline), []
    for rows in found.tables:
        marked = [[tag("strong", c) if isinstance(c, Best) else c for c in row] for row in rows]
        shown.append(_table(marked, range(1, len(rows[0])) if rows[0][0] == "scheme" else range(0)))
    note = tag("p", found.note, class_="quiet") if found.note else ""
    return tag("section", tag("p", found.verdict, class_="verdict"), note, shown, id="summary")


def _label(record: Record) -> str:
    seed = record["seed"] and f"seed {record['seed']}"
    return ", ".join(
        filter(None, [record["trace"], record["scheme"], point_text(record["point"]), seed])
    )


def _problems(sweep: Mapping[str, Any], records: Sequence[Record]) -> list[Html]:
    found = []
    if (count := len(sweep["runs"])) < sweep["planned"]:
        text = f"The sweep was stopped after {count} of its {sweep['planned']} runs. Run it again."
        found.append(tag("p", text, class_="warning"))
    if failed := [[_label(r), r["error"]] for r in records if r["error"] is not None]:
        text = f"{plural(len(failed), 'run')} failed; the figures leave failed runs out"
        found.append(_folded(text, _table([["run", "error"], *failed]), class_="warning"))
    for caveat in caveats.of(records):
        marked = [[_label(r)] for r in records if caveat in caveats.of([r])]
        text = f"{plural(len(marked), 'run')} marked {caveat.key()}; {caveat.advice}"
        found.append(_folded(text, _table([["run"], *marked]), class_="warning"))
    warned = [[_label(r), n] for r in records for n in r["notices"] if n.startswith("warning")]
    if warned:
        text = f"{plural(len(warned), 'warning')} from the replays"
        found.append(_folded(text, _table([["run", "warning"], *warned]), class_="warning"))
    return found


def _runs(sweep: Mapping[str, Any], records: Sequence[Record]) -> Html:
    made = list({record["run"]: record for record in records if record["error"] is None}.values())
    configs = [record["results"]["config"] for record in made]
    common = {k: v for k, v in configs[0].items() if all(c.get(k) == v for c in configs)}
    rows: list[list[Content]] = [["run", "of", "command, and the options that set it apart"]]
    for record, config in zip(made, configs, strict=True):
        own = " ".join(f"{key}={value}" for key, value in config.items() if key not in common)
        notes = [tag("div", line, class_="quiet") for line in (own, *record["notices"]) if line]
        command = [tag("code", record["command"]), notes]
        rows.append([tag("code", record["run"][:RUN_ID]), _label(record), command])
    hashes = {name: digest for record in made for name, digest in record["sha256"].items()}
    files: list[list[Content]] = [[name, tag("code", digest)] for name, digest in hashes.items()]
    version = made[0]["results"]["version"]
    return tag(
        "section",
        tag("h2", "Configuration"),
        tag("p", f"Made by cachessd {version}, in ", tag("code", sweep["folder"]), ", with:"),
        tag("pre", sweep["command"]),
        _folded("Its TOML file", tag("pre", sweep["toml"])) if sweep["toml"] else "",
        _folded("Options that every run has", _table([["option", "value"], *common.items()])),
        _folded("Files", _table([["file", "SHA-256"], *files])),
        _table(rows, ids=[f"run-{record['run']}" for record in made]),
        id="configuration",
    )


def _rivals_together(cells: Sequence[Cell]) -> list[Cell]:
    groups: dict[tuple[str, ...], list[Cell]] = {}
    for cell in cells:
        groups.setdefault((cell.trace, *cell.point.values()), []).append(cell)
    return [cell for group in groups.values() for cell in group]


def _document(title: str, *body: Content) -> str:
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": POLICY}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", printable(title)),
        tag("style", Html(Path(__file__).with_suffix(".css").read_text())),
    ]
    whole = tag(
        "html", tag("head", head), tag("body", tag("h1", printable(title)), body), lang="en"
    )
    return f"<!DOCTYPE html>\n{whole}\n"


def figures_alone(title: str, section: Section, files: Files) -> str:
    return _document(title, _section(section, files))


def page(
    title: str,
    sweep: Mapping[str, Any],
    records: Sequence[Record],
    cells: Sequence[Cell],
    baseline: str,
    sections: Sequence[Section],
    files: Files,
) -> str:
    seeds = max(len(cell.records) for cell in cells)
    facts = [plural(len({record[key] for record in records}), key) for key in ("trace", "scheme")]
    for key in sweep["axes"]:
        facts.append(f"{key} = {', '.join(dict.fromkeys(r['point'][key] for r in records))}")
    facts += [plural(seeds, "seed")] * (seeds > 1)
    about = f"{plural(len(records), 'run')}: {' × '.join(facts)}."
    if seeds > 1:
        about += " Values are means; a whisker spans the seeds, and ± is their standard deviation."
    rows = tables.headlines(_rivals_together(cells), sweep["axes"])
    places = {section.name: section.title for section in sections if section.charts}
    places |= {"table": "Table", "configuration": "Configuration"}
    return _document(
        title,
        tag("p", about),
        _summary(cells, baseline),
        _problems(sweep, records),
        tag("nav", (tag("a", text, href=f"#{name}") for name, text in places.items())),
        [_section(section, files) for section in sections if section.charts],
        _absent(sections),
        tag(
            "section",
            tag("h2", "Table"),
            tag("p", "Mean latencies, and the 99th percentile of all requests.", class_="quiet"),
            _table(rows, range(2 + len(sweep["axes"]), len(rows[0]))),
            [tag("p", f"{caveat.key()}.", class_="quiet") for caveat in caveats.of(records)],
            id="table",
        ),
        _runs(sweep, records),
    )
