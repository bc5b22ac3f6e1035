"""A cohort's summary in words."""

from phenotype_lib.cohort.notes import all_notes
from phenotype_lib.cohort.report import CohortSummary, OutcomeCounts


def cohort_text(summary: CohortSummary) -> str:
    when = f" to score as of {summary['as_of']}" if summary["as_of"] else ""
    lines = [f"Cohort {summary['name']}{when}: {summary['patients']:,} patients.", ""]
    lines += [f"{'remain':>11}  {'removed':>11}"]
    for number, row in enumerate(summary["attrition"]):
        removed = f"{row['removed_patients']:,}" if number else ""
        lines.append(f"{row['patients']:>11,}  {removed:>11}  {row['step']}")
    notes = [*_outcome(summary["outcome"]), *all_notes(summary)]
    return "\n".join([*lines, *([""] if notes else []), *notes])


def _outcome(outcome: OutcomeCounts | None) -> list[str]:
    if not outcome:
        return []
    labelled = outcome["labelled_patients"]
    line = f"  {labelled:,} labelled"
    if (positive := outcome.get("positive_patients")) is not None:
        line += f", of whom {positive:,} ({positive / labelled:.1%}) are positive"
    lines = [f"Outcome: {outcome['text']}", line]
    if unlabelled := outcome["unlabelled_patients"]:
        share = unlabelled / (labelled + unlabelled)
        lines.append(f"  {unlabelled:,} without a label ({share:.1%}), scored but not trained on")
    others = {
        "died inside the outcome window": outcome.get("died_in_window_patients"),
        "left observation before the outcome window closed": outcome.get("left_in_window_patients"),
    }
    return lines + [f"  {count:,} {text}" for text, count in others.items() if count]
