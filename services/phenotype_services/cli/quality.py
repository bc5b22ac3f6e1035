"""A dataset's quality report as text."""

from collections import Counter

from phenotype_lib.ingest.remarks import on_changes, on_codes, on_rejects
from phenotype_lib.ingest.report import LoadReport, QualityReport
from phenotype_services.cli.common import table

MAX_YEAR_ROWS = 15
MAX_SYSTEMS = 8


def dataset_text(report: QualityReport) -> str:
    period = f"{report['data_start']} to {report['data_end']}" if report["dated"] else "undated"
    head = (
        f"Dataset {report['name']}, revision {report['revision']}: "
        f"{report['patients']:,} patients, {report['events']:,} events, {period}."
    )
    parts = [head, _systems(report), _years(report), "\n".join(on_codes(report))]
    return "\n\n".join(filter(None, parts))


def load_text(report: LoadReport) -> str:
    rejects = ["No row was rejected."] * (not report["rejected"]) + on_rejects(report)
    parts = [dataset_text(report), "\n".join(rejects), "\n".join(on_changes(report))]
    return "\n\n".join(filter(None, parts))


def _systems(report: QualityReport) -> str:
    rows = [
        [name, of["events"], of["codes"], of["unknown_codes"], of["unknown_events"]]
        for name, of in report["systems"].items()
    ]
    return table(["system", "events", "codes", "unknown codes", "their events"], rows)


def _years(report: QualityReport) -> str:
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
