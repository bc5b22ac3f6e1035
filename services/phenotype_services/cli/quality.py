"""A dataset's quality report as text."""

from collections import Counter
from typing import Any

from phenotype_services.cli.common import table

Report = dict[str, Any]
MAX_YEAR_ROWS = 15
MAX_SYSTEMS = 8


def dataset_text(report: Report) -> str:
    period = f"{report['data_start']} to {report['data_end']}" if report["dated"] else "undated"
    head = (
        f"Dataset {report['name']}, revision {report['revision']}: "
        f"{report['patients']:,} patients, {report['events']:,} events, {period}."
    )
    return "\n\n".join(filter(None, [head, _systems(report), _years(report), _remarks(report)]))


def load_text(report: Report) -> str:
    parts = [dataset_text(report), _rejects(report), _changes(report)]
    return "\n\n".join(filter(None, parts))


def _systems(report: Report) -> str:
    columns = ["events", "codes", "unknown_codes", "unknown_events"]
    rows = [[name, *(of[c] for c in columns)] for name, of in report["systems"].items()]
    return table(["system", "events", "codes", "unknown codes", "their events"], rows)


def _years(report: Report) -> str:
    years = sorted({row["year"] for row in report["years"]})
    step = next(n for n in (1, 2, 5, 10, 50) if len({y // n for y in years}) <= MAX_YEAR_ROWS)
    cells: Counter[tuple[int, str]] = Counter()
    for row in report["years"]:
        cells[row["year"] // step * step, row["system"]] += row["events"]
    systems = sorted(
        s for s, _ in Counter[str](report["events_by_system"]).most_common(MAX_SYSTEMS)
    )
    rows = [
        [
            f"{first}-{first + step - 1}" if step > 1 else str(first),
            *(cells[first, s] for s in systems),
        ]
        for first in sorted({first for first, _ in cells})
    ]
    return table(["year", *systems], rows) if rows else ""


def _remarks(report: Report) -> str:
    lines = []
    for name, of in report["systems"].items():
        if of["commonest_unknown"] and of["unknown_codes"] < of["codes"]:
            lines.append(f"Commonest unknown codes: {', '.join(of['commonest_unknown'])}.")
        if of["unmapped_events"]:
            lines.append(
                f"Events that keep their {name}, with no ingredient: {of['unmapped_events']:,}."
            )
    if any(of["unknown_codes"] for of in report["systems"].values()):
        lines.append("Unknown codes are stored. `phenoloop vocab add` adds names and drug maps.")
    return "\n".join(lines)


def _rejects(report: Report) -> str:
    lines = ["No row was rejected."]
    if report["rejected"]:
        lines = [f"Rejected rows: {report['rejected']:,}, listed in {report['rejects_file']}"]
        lines += [f"  {reason}: {rows:,}" for reason, rows in report["rejected_events"].items()]
    if report["incomplete_patients"]:
        lines.append("Left out of the tables of patients:")
        lines += [f"  {reason}: {rows:,}" for reason, rows in report["incomplete_patients"].items()]
    return "\n".join(lines)


def _changes(report: Report) -> str:
    lines = []
    if not report["changed"]:
        lines.append("Nothing changed: this was loaded before.")
    elif report["added_events"] != report["events"]:
        lines.append(
            f"This load added {report['added_events']:,} events and replaced "
            f"{report['replaced_events']:,}. Patients changed: {report['changed_patients']:,}; "
            f"deleted or merged away: {report['removed_patients']:,}."
        )
    if outside := report["outside_period_events"]:
        lines.append(f"Stored, but outside the dataset's period: {outside:,} events.")
    return "\n".join([*lines, *report["notes"]])
