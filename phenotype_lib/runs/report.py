"""The report of a run. All of it has passed the small-cell gate."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from phenotype_lib.core.small_cells import Gate
from phenotype_lib.scoring.report import gated

Json = dict[str, Any]
_LOAD = (
    "name",
    "snapshot",
    "patients",
    "events",
    "added_events",
    "replaced_events",
    "rejected_events",
)
_SCORING = ("model", "concepts", "scores", "warnings")


def run_report(
    gate: Gate,
    *,
    loads: Sequence[Json],
    cohort: Json | None,
    manifest: Json | None,
    previous: Mapping[str, Any] | None,
) -> Json:
    """From the results of ingest, build and apply, and the last completed run's report.

    Drift is computed from gated counts alone, so it reveals nothing that they hide.
    """
    report = gate.cover(
        {
            "loads": [{key: load[key] for key in _LOAD} for load in loads],
            "cohort": cohort and {key: cohort[key] for key in ("name", "patients", "attrition")},
        }
    )
    if manifest is None:
        return report | {"model": None, "concepts": [], "scores": None, "warnings": []}
    shown = gated(manifest, gate)
    report |= {key: shown[key] for key in _SCORING}
    earlier = {each["name"]: each["prevalence"] for each in (previous or {}).get("concepts", ())}
    for concept, exact in zip(report["concepts"], manifest["concepts"], strict=True):
        concept["prevalence"] = gate.share(exact["patients"], manifest["patients"])
        concept["previous_prevalence"] = earlier.get(concept["name"])
    report["warnings"] = [*report["warnings"], *_other_versions(report, previous)]
    if report["scores"]:
        report["scores"] |= _score_drift(report, previous)
    return report


def _other_versions(report: Json, previous: Mapping[str, Any] | None) -> list[str]:
    """A change of definition must not pass for drift in the data."""
    then, now = _versions(previous) if previous else {}, _versions(report)
    other = [f"{name}@{then[name]}" for name in then if now.get(name, then[name]) != then[name]]
    cause = "so the changes since then are not due to the data alone"
    return [f"The last run applied {', '.join(other)}, {cause}."] if other else []


def _versions(report: Mapping[str, Any]) -> dict[str, int]:
    applied = filter(None, [report["model"], *report["concepts"]])
    return {each["name"]: each["version"] for each in applied}


def _score_drift(report: Json, previous: Mapping[str, Any] | None) -> Json:
    if not previous or not previous["scores"]:
        return {"previous_mean": None, "stability_index": None}
    now, then = report["scores"], previous["scores"]
    same_bins = _edges(now) == _edges(then)
    index = stability_index(_counts(then), _counts(now)) if same_bins else None
    return {"previous_mean": then["mean"], "stability_index": index}


def _edges(scores: Json) -> list[float | None]:
    return [band["to"] for band in scores["histogram"]]


def _counts(scores: Json) -> list[int | None]:
    return [band["patients"] for band in scores["histogram"]]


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
