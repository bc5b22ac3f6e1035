"""A run's report as headed tables, for a terminal and for Prefect."""

import re
from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from tabulate import tabulate

from phenotype_lib.core.small_cells import Gate
from phenotype_lib.runs.record import RUNNING, Run
from phenotype_lib.runs.report_records import CohortFigures, LoadRow, RunReport, figures_in
from phenotype_lib.runs.timetable import Schedule

Section = tuple[str, list[str], list[list[str]]]
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~!#@:]")
_OUTPUTS = {
    "dataset": "the dataset",
    "cohort": "the cohort",
    "members": "the generated cohorts in",
    "scores": "the scores in",
    "site": "the site in",
}


def run_text(run: Run, gate: Gate) -> str:
    day = f" as of {run.as_of}" if run.as_of else ""
    who = f", started by {starter(run)}" if run.user else ""
    parts = [f"Run {run.id} of {run.pipeline}{day}{who}: {run.state}.", run.error]
    parts.append(outputs_text(run))
    if run.report and (tables := report_text(run.report)):
        parts.append(tables)
        if not gate.is_exact:
            parts.append(f"The tables round counts to tens, and hide those under {gate.minimum}.")
    parts.append("\n".join(f"Note from {note.step}: {note.text}" for note in run.notes))
    return "\n\n".join(filter(None, parts))


def starter(run: Run) -> str | None:
    return f"the schedule of {run.user}" if run.scheduled else run.user


def outputs_text(run: Run) -> str:
    if run.outputs is None:
        return "Which outputs it changed was not recorded."
    unsure = "Working on" if run.state == RUNNING else "May have changed"
    sentences = []
    for changed, lead in ((True, "Changed"), (None, unsure)):
        if named := [f"{_OUTPUTS[o.kind]} {o.name}" for o in run.outputs if o.changed is changed]:
            sentences.append(f"{lead}: {', '.join(named)}.")
    return " ".join([*sentences, f"No {'other ' if sentences else ''}output changed."])


def overdue_text(schedule: Schedule) -> str:
    due = datetime.fromisoformat(schedule.due_at).astimezone(ZoneInfo(schedule.timezone))
    return (
        f"{schedule.pipeline} is overdue: the run of {due:%Y-%m-%d %H:%M} {schedule.timezone} has "
        "not started. Check that `phenoloop worker` is running, and that no run is stuck."
    )


def report_text(report: RunReport, *, markdown: bool = False) -> str:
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
    listed = report.get("cohorts", ())
    warnings = [*report["warnings"], *(f"{e['out']}: {w}" for e in listed for w in e["warnings"])]
    return "\n\n".join([*parts, *(f"Warning: {shown(text)}" for text in warnings)])


def _sections(report: RunReport) -> Iterator[Section]:
    loads = report["loads"]
    rows = [
        [
            load["name"],
            *map(_count, (load["patients"], load["events"], load["added_events"])),
            _replaced(load),
        ]
        for load in loads
    ]
    yield "Loaded", ["dataset", "patients", "events", "added", "replaced"], rows
    rows = [
        [f"{load['name']}: {reason}", _count(count)]
        for load in loads
        for reason, count in load["rejected_events"].items()
    ]
    yield "Rejected", ["reason", "rows"], rows
    for figures in figures_in(report):
        yield from _cohort_sections(figures)


def _cohort_sections(report: CohortFigures) -> Iterator[Section]:
    cohort, scores = report["cohort"], report["scores"]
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
    if scores and (model := report["model"]):
        rows = [["mean", *_change(scores["mean"], scores["previous_mean"], ".3f")]]
        if (index := scores["stability_index"]) is not None:
            rows.append(["population stability index", "", "", f"{index:.3f}"])
        yield f"Scores of {model['ref']}", ["", "now", "last run", "change"], rows


def _replaced(load: LoadRow) -> str:
    return "all" if load.get("snapshot") else _count(load["replaced_events"])


def _count(count: int | None) -> str:
    return "hidden" if count is None else f"{count:,}"


def _change(now: float | None, then: float | None, style: str) -> list[str]:
    change = "" if now is None or then is None else format(now - then, f"+{style}")
    return [*("" if value is None else format(value, style) for value in (now, then)), change]
