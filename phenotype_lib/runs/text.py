"""A run's report as headed tables, for a terminal and for Prefect."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tabulate import tabulate

from phenotype_lib.runs.record import Run

Section = tuple[str, list[str], list[list[Any]]]
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~!#@:]")


def run_text(run: Run) -> str:
    day = f" as of {run.as_of}" if run.as_of else ""
    body = report_text(run.report) if run.report else run.error
    return "\n\n".join(filter(None, [f"Run {run.id} of {run.pipeline}{day}: {run.state}.", body]))


def report_text(report: Mapping[str, Any], *, markdown: bool = False) -> str:
    def shown(cell: str) -> str:
        return _MARKDOWN.sub(lambda found: f"\\{found[0]}", cell) if markdown else cell

    parts = []
    for title, header, rows in _sections(report):
        if rows:
            cells = [[shown(cell) for cell in row] for row in rows]
            align = ["left"] + ["right"] * (len(header) - 1)
            style = "pipe" if markdown else "simple"
            parts.append(f"## {shown(title)}" if markdown else title)
            parts.append(tabulate(cells, header, style, disable_numparse=True, colalign=align))
    return "\n\n".join([*parts, *(f"Warning: {shown(text)}" for text in report["warnings"])])


def _sections(report: Mapping[str, Any]) -> Iterator[Section]:
    loads, cohort, scores = report["loads"], report["cohort"], report["scores"]
    keys = ("patients", "events", "added_events", "replaced_events")
    rows = [[load["name"], *(_count(load[key]) for key in keys)] for load in loads]
    yield "Loaded", ["dataset", "patients", "events", "added", "replaced"], rows
    rows = [
        [f"{load['name']}: {reason}", _count(count)]
        for load in loads
        for reason, count in load["rejected_events"].items()
    ]
    yield "Rejected", ["reason", "rows"], rows
    if cohort:
        rows = [
            [step["step"], _count(step["patients"]), _count(step["removed_patients"])]
            for step in cohort["attrition"]
        ]
        yield f"Cohort {cohort['name']}", ["step", "patients", "removed"], rows
    rows = [
        [
            f"{each['name']}@{each['version']}",
            _count(each["patients"]),
            *_change(each["prevalence"], each["previous_prevalence"], ".1%"),
        ]
        for each in report["concepts"]
    ]
    yield "Prevalence", ["concept", "patients", "now", "last run", "change"], rows
    if scores:
        rows = [["mean", *_change(scores["mean"], scores["previous_mean"], ".3f")]]
        if (index := scores["stability_index"]) is not None:
            rows.append(["population stability index", "", "", f"{index:.3f}"])
        yield f"Scores of {report['model']['ref']}", ["", "now", "last run", "change"], rows


def _count(count: int | None) -> str:
    return "hidden" if count is None else f"{count:,}"


def _change(now: float | None, then: float | None, style: str) -> list[str]:
    change = "" if now is None or then is None else format(now - then, f"+{style}")
    return [*("" if value is None else format(value, style) for value in (now, then)), change]
