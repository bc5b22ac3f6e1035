"""The report of a run. All of it has passed the small-cell gate."""

import math
import os
from collections.abc import Sequence

from phenotype_lib.cohort.report import CohortSummary
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.ingest.report import LoadReport
from phenotype_lib.runs.report_records import (
    CohortFigures,
    ConceptRow,
    ListedFigures,
    LoadRow,
    RunReport,
    ScoreDrift,
)
from phenotype_lib.runs.spec import Pipeline
from phenotype_lib.scoring.report import ApplyManifest, gated


def load_row(report: LoadReport, *, snapshot: bool) -> LoadRow:
    return LoadRow(
        name=report["name"],
        snapshot=snapshot,
        patients=report["patients"],
        events=report["events"],
        added_events=report["added_events"],
        replaced_events=report["replaced_events"],
        rejected_events=report["rejected_events"],
    )


def report_of(
    gate: Gate,
    pipeline: Pipeline,
    loads: list[LoadRow],
    results: Sequence[tuple[CohortSummary | None, ApplyManifest | None]],
    previous: RunReport | None,
) -> RunReport:
    """`results` are those of build and apply so far, for each of the pipeline's steps."""
    loads = [gate.covered(load, LoadRow) for load in loads]
    if not pipeline.cohorts:
        built, applied = results[0] if results else (None, None)
        return RunReport(loads=loads, **cohort_figures(gate, built, applied, previous))
    earlier = {each["out"]: each for each in previous.get("cohorts", ())} if previous else {}
    listed = [
        ListedFigures(out=out, **cohort_figures(gate, built, applied, earlier.get(out)))
        for step, (built, applied) in zip(pipeline.cohorts, results, strict=True)
        for out in [os.path.relpath(step.out, pipeline.file.parent) if step.out else None]
        if built
    ]
    return RunReport(loads=loads, **cohort_figures(gate), cohorts=listed)


def cohort_figures(
    gate: Gate,
    cohort: CohortSummary | None = None,
    manifest: ApplyManifest | None = None,
    previous: CohortFigures | None = None,
) -> CohortFigures:
    """From the results of build and apply, and the last completed run's figures.

    Drift is computed from gated counts alone, so it reveals nothing that they hide.
    """
    report = CohortFigures(cohort=None, model=None, concepts=[], scores=None, warnings=[])
    if cohort:
        name, patients, attrition = cohort["name"], cohort["patients"], cohort["attrition"]
        report["cohort"] = {"name": name, "patients": patients, "attrition": attrition}
    report = gate.covered(report, CohortFigures)
    if manifest is None:
        return report
    shown = gated(manifest, gate)
    earlier = {c["name"]: c["prevalence"] for c in previous["concepts"]} if previous else {}
    report["model"] = shown["model"]
    report["concepts"] = [
        ConceptRow(
            **concept,
            prevalence=gate.share(exact["patients"], manifest["patients"]),
            previous_prevalence=earlier.get(concept["name"]),
        )
        for concept, exact in zip(shown["concepts"], manifest["concepts"], strict=True)
    ]
    report["warnings"] = [*shown["warnings"], *_other_versions(report, previous)]
    if scores := shown["scores"]:
        report["scores"] = now = ScoreDrift(**scores, previous_mean=None, stability_index=None)
        if previous and (then := previous["scores"]):
            now["previous_mean"], now["stability_index"] = then["mean"], _stability(then, now)
    return report


def _other_versions(report: CohortFigures, previous: CohortFigures | None) -> list[str]:
    """A change of definition must not pass for drift in the data."""
    then, now = _versions(previous) if previous else {}, _versions(report)
    other = [f"{name}@{then[name]}" for name in then if now.get(name, then[name]) != then[name]]
    cause = "so the changes since then are not due to the data alone"
    return [f"The last run applied {', '.join(other)}, {cause}."] if other else []


def _versions(report: CohortFigures) -> dict[str, int | None]:
    applied = (report["model"], *report["concepts"])
    return {each["name"]: each["version"] for each in applied if each}


def _stability(*scores: ScoreDrift) -> float | None:
    then, now = ({row["to"]: row["patients"] for row in each["histogram"]} for each in scores)
    return stability_index([*then.values()], [*now.values()]) if [*then] == [*now] else None


def stability_index(before: Sequence[int | None], after: Sequence[int | None]) -> float | None:
    """The population stability index, Σ (q − p) ln(q / p), over bins of patients.

    A bin that is hidden or empty counts as one patient. None if either side shows nobody.
    """
    if not (any(before) and any(after)):
        return None
    pairs = [(old or 1, new or 1) for old, new in zip(before, after, strict=True) if old or new]
    olds, news = map(sum, zip(*pairs, strict=True))
    shares = [(old / olds, new / news) for old, new in pairs]
    return round(sum((q - p) * math.log(q / p) for p, q in shares), 3)
