"""A cohort's summary in words."""

from phenotype_lib.cohort.notes import all_notes
from phenotype_lib.cohort.report import CohortSummary, OutcomeCounts


def cohort_text(summary: CohortSummary) -> str:
    when = f" to score as of {summary['as_of']}" if summary["as_of"] else ""
    size, heading = f"{summary['patients']:,} patients", f"{'remain':>11}  {'removed':>11}"
    if repeats := "episodes" in summary:
        size, heading = (
            f"{summary['episodes']:,} episodes of {size}",
            f"{heading}  {'episodes':>11}",
        )
    lines = [f"Cohort {summary['name']}{when}: {size}.", "", heading]
    for number, row in enumerate(summary["attrition"]):
        removed = f"{row['removed_patients']:,}" if number else ""
        episodes = f"{row['episodes']:,}" if "episodes" in row else ""
        counts = [f"{row['patients']:,}", removed, *([episodes] if repeats else [])]
        lines.append("  ".join([*(f"{count:>11}" for count in counts), row["step"]]))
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
    unlabelled = outcome["unlabelled_patients"]
    if episodes := outcome.get("labelled_episodes"):
        lines[1] = f"  {episodes:,} labelled episodes of {labelled:,} patients"
        if (cases := outcome.get("positive_episodes")) is not None:
            lines[1] += f"; {cases:,} ({cases / episodes:.1%}) are positive"
        lines += [f"  {unlabelled:,} patients have an episode without a label"] * bool(unlabelled)
    elif unlabelled:
        share = unlabelled / (labelled + unlabelled)
        lines.append(f"  {unlabelled:,} without a label ({share:.1%}), scored but not trained on")
    others = {
        "died inside the outcome window": outcome.get("died_in_window_patients"),
        "left observation before the outcome window closed": outcome.get("left_in_window_patients"),
    }
    return lines + [f"  {count:,} {text}" for text, count in others.items() if count]
