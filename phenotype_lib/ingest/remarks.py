"""A load's report in sentences, for the terminal and the record of a run. They hold counts."""

from phenotype_lib.ingest.report import LoadReport, QualityReport


def on_codes(report: QualityReport) -> list[str]:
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
    return lines


def on_rejects(report: LoadReport) -> list[str]:
    def listed(head: str, reasons: dict[str, int]) -> str:
        return "\n".join([head, *(f"  {reason}: {rows:,}" for reason, rows in reasons.items())])

    lines = []
    if report["rejected"]:
        head = f"Rejected rows: {report['rejected']:,}, listed in {report['rejects_file']}"
        lines.append(listed(head, report["rejected_events"]))
    if report["incomplete_patients"]:
        lines.append(listed("Left out of the tables of patients:", report["incomplete_patients"]))
    return lines


def on_changes(report: LoadReport) -> list[str]:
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
    return [*lines, *report["notes"]]
