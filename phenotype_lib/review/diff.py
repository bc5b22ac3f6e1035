"""What changed between two versions, and what that does to a cohort."""

from collections.abc import Mapping

from typing_extensions import TypedDict

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.records import Number
from phenotype_lib.criteria import CohortDefinition, Count, Phenotype
from phenotype_lib.criteria.wording import days_text
from phenotype_lib.diagnostics.impact import Impact, impact
from phenotype_lib.disclosure.disclosure import all_codes
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.library.catalogue import all_versions, get, get_working
from phenotype_lib.library.definitions import ModelDefinition
from phenotype_lib.library.entries import Entry, predecessor
from phenotype_lib.library.wording import outline
from phenotype_lib.models.model import Model
from phenotype_lib.review.describe import CodeRow, code_rows
from phenotype_lib.workspace import Workspace

_HIDDEN = "Hidden: some rest on a few patients."


class Change(TypedDict):
    what: str
    before: str | Number | None
    after: str | Number | None


class Changes(TypedDict):
    before: str | None
    after: str
    same_meaning: bool
    added: list[CodeRow]
    removed: list[CodeRow]
    kept: Number
    changed: list[Change]
    """All but the codes."""


class Diff(Changes):
    impact: Impact | None
    """With a cohort: the patients gained and lost, and the change in the model."""


def diff(
    workspace: Workspace,
    ref: str,
    other: str | None = None,
    *,
    cohort: str | None = None,
    executor: Executor = SERIAL,
    reader: Reader | None = None,
) -> Diff:
    """From `ref` to `other`; without `other`, to `ref` from the version before it.

    A lone `NAME` means its draft if it has one.
    """
    after = get_working(workspace, other or ref)
    before = (
        get(workspace, ref, or_draft=True)
        if other
        else predecessor(after, all_versions(workspace, after.name))
    )
    if before and "model" in {before.kind, after.kind} and before.kind != after.kind:
        raise PhenoloopError("A model can only be compared with another model.")
    both = [before, after] if before else [after]
    reader = reader or Reader(workspace)
    names = reader.names([code for entry in both for code in all_codes(entry)], *both)
    found = changes(before and reader.entry(before), reader.entry(after), names)
    result: Diff = {**found, "impact": None}
    if cohort:
        earlier = _meaning(before) if before else Count.of(())
        result["impact"] = impact(
            workspace, cohort, after.name, earlier, _meaning(after), executor=executor
        )
    if any(map(reader.hides_weights, both)):
        for change in result["changed"]:
            if change["what"] == "weights":
                change |= {"before": _HIDDEN, "after": _HIDDEN}
        if result["impact"]:
            result["impact"]["weights"] = []
    return reader.covered(result, *both)


def changes(before: Entry | None, after: Entry, names: Mapping[str, str]) -> Changes:
    old, new = set(all_codes(before) if before else ()), set(all_codes(after))
    was, now = _facts(before) if before else {}, _facts(after)
    if before:
        was, now = was | _verdicts(before, after), now | _verdicts(after, before)
    return {
        "before": before.ref if before else None,
        "after": after.ref,
        "same_meaning": bool(before and before.hash == after.hash),
        "added": code_rows(after, sorted(new - old), names),
        "removed": code_rows(after, sorted(old - new), names),
        "kept": len(old & new),
        "changed": [
            {"what": what, "before": was.get(what), "after": now.get(what)}
            for what in (now | was if before else ())
            if was.get(what) != now.get(what)
        ],
    }


def _verdicts(entry: Entry, other: Entry) -> dict[str, str]:
    """Its rejections and reasons where the other's differ, less what the lists of codes show."""
    moved = set(entry.codes) ^ set(other.codes)
    theirs = {(each.code, each.reason) for each in other.provenance.decisions}
    rejected = set(entry.provenance.rejected) - set(other.provenance.rejected) - moved
    reasons = [
        f"{each.code}: {each.reason}"
        for each in entry.provenance.decisions
        if not each.is_stock and each.code not in moved and (each.code, each.reason) not in theirs
    ]
    return {"rejected": ", ".join(sorted(rejected)), "reasons": "\n".join(reasons)}


def _meaning(entry: Entry) -> Phenotype | Model:
    return Model.of(entry) if entry.kind == "model" else entry.phenotype


def _facts(entry: Entry) -> dict[str, str | int]:
    definition, provenance = entry.definition, entry.provenance
    facts: dict[str, str | int]
    if isinstance(definition, Count):
        facts = {"threshold": definition.least, "unit": definition.unit}
    elif isinstance(definition, CohortDefinition):
        facts = {"cohort": "\n".join(outline(definition))} | _settings(definition)
    elif not isinstance(definition, ModelDefinition):
        facts = {definition.kind: "\n".join(outline(definition))}
    else:
        model = Model.of(entry)
        weights = {"intercept": model.intercept} | {i.name: i.weight for i in model.inputs}
        facts = {"weights": "\n".join(f"{name}: {w:+.4g}" for name, w in weights.items())}
    return facts | {
        "pins": ", ".join(provenance.uses),
        "patterns": ", ".join(provenance.patterns),
        "tuned for": provenance.tuned_for,
        "notes": provenance.notes,
        "references": "\n".join(provenance.references),
    }


def _settings(cohort: CohortDefinition) -> dict[str, str | int]:
    """What its outline does not say."""
    return {
        "feature window": days_text(cohort.days),
        "covariates": ", ".join(cohort.covariates),
        "least patients of a proposed code": cohort.min_patients,
        "least prevalence of a proposed code": f"{cohort.min_prevalence:g}",
        "codes of the matrix": cohort.matrix_codes or "",
        "rules may look past the index": "yes" if cohort.allow_future else "no",
        "lists may have one ICD era": "yes" if cohort.allow_single_icd_era else "no",
    }
