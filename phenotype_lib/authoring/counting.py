"""Counts a cohort as `build` would, and stores nothing but a line of the audit trail."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from phenotype_lib.authoring.recent_reads import RecentReads, RevisionReads
from phenotype_lib.cohort import checks
from phenotype_lib.cohort.building import report_of
from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.members import Members, find_members
from phenotype_lib.cohort.notes import notes_on
from phenotype_lib.cohort.report import AttritionStep, OutcomeCounts
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.cohort.shard import tallies_of
from phenotype_lib.core.errors import ConflictError, DocumentError, PhenoloopError
from phenotype_lib.core.records import Counted, Episodes
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.criteria.cohort_parser import parse_cohort
from phenotype_lib.criteria.wording import plain_outline, sentence
from phenotype_lib.engine.needs import Needs
from phenotype_lib.engine.timeline import Flags, starts_of_runs
from phenotype_lib.library.catalogue import lookup_in
from phenotype_lib.workspace import Workspace, audit

SHARDS_AT_ONCE = min(4, os.cpu_count() or 1)
_KEY = re.compile(r"\b(?:in|ex)clude\[\d+\]|^(?:index|outcome|exit)\b", re.M)


class CriterionCounts(TypedDict):
    key: str
    """Its place in the definition, such as `include[2]`."""
    text: str
    """The rule in words."""
    removed_patients: Counted
    """Those who enter, and whom it would remove if it were the only rule."""
    only_patients: Counted
    """Those who would pass the rules without it, and do not with it."""


class CohortPreview(TypedDict):
    patients: Counted
    """The members."""
    episodes: NotRequired[Episodes]
    """Theirs, where a patient can have several."""
    attrition: list[AttritionStep]
    """Who remains after each step."""
    criteria: list[CriterionCounts]
    """Each item of `include` and `exclude`, by itself."""
    outcome: OutcomeCounts | None
    """The members' labels, if the definition has an outcome."""
    outline: list[str]
    """The definition in plain English, as indented lines."""
    notes: list[str]
    """Warnings, such as codes that match no event."""


class SupersededError(ConflictError):
    """Nobody waits for this preview any more."""


def read_definition(workspace: Workspace, document: Mapping[str, object]) -> CohortDefinition:
    """The keys of a cohort file. It needs no name, and may name no file."""
    return parse_cohort({**document, "name": "preview"}, lookup_in(workspace))


def count_cohort(
    workspace: Workspace,
    spec: CohortDefinition,
    *,
    user: str,
    reads: RecentReads | None = None,
    superseded: Event | None = None,
) -> CohortPreview:
    """An empty cohort is no mistake here. Once `superseded` is set, no further shard is begun."""
    if any(part and part.table for part in (spec.index, spec.outcome)):
        raise PhenoloopError("A cohort with a `table` cannot be previewed. Build it.")
    superseded = superseded or Event()
    _stop_if(superseded)
    revision = (reads or RecentReads()).latest(workspace, spec.dataset)
    dataset = revision.dataset
    selection = Selection(spec, dataset, None, labelled=True)
    try:
        checks.require_dates(spec, dataset, as_of=False)
        checks.require_countable(spec, dataset, revision.vocabulary)
        needs = Needs.of_cohorts([spec], revision.code_ids.for_other_lists())
        count = partial(_count_shard, revision, needs, selection, superseded)
        with ThreadPoolExecutor(SHARDS_AT_ONCE) as threads:
            totals = sum(threads.map(count, range(dataset.shards)), Counter[str]())
        checks.require_attributes(spec, dataset, totals, labelled=True)
    except PhenoloopError as error:
        key = _KEY.search(str(error))
        raise DocumentError(str(error), key[0]) if key else error from None
    report = report_of(selection, dataset, totals, ExternalLabels())
    with workspace.db.begin() as db:
        detail = {"revision": dataset.artefact.revision, "definition": spec.hash}
        audit.record(db, user, "preview cohort", dataset.name, **detail)
    last = report["attrition"][-1]
    preview = CohortPreview(
        patients=last["patients"],
        attrition=report["attrition"],
        criteria=[
            CriterionCounts(
                key=key,
                text=sentence(criterion),
                removed_patients=totals[f"removed by {key}"],
                only_patients=totals[f"only by {key}"],
            )
            for key, criterion, _ in spec.inclusions
        ],
        outcome=report["outcome"],
        outline=plain_outline(spec),
        notes=list(notes_on(report)),
    )
    if "episodes" in last:
        preview["episodes"] = last["episodes"]
    return preview


def _stop_if(superseded: Event) -> None:
    if superseded.is_set():
        raise SupersededError("Your next preview took the place of this one.")


def _count_shard(
    revision: RevisionReads, needs: Needs, selection: Selection, superseded: Event, shard: int
) -> Counter[str]:
    _stop_if(superseded)
    found = find_members(selection, revision.records(shard, needs))
    tallies = tallies_of(found, found.table())
    _stop_if(superseded)
    tallies.update(_each_by_itself(found))
    return tallies


def _each_by_itself(found: Members) -> dict[str, int]:
    selection = found.candidates.selection
    if not (rules := selection.spec.inclusions):
        return {}
    entered = Members(found.candidates)
    entered.take_steps(selection.at_entry)
    fails = {key: entered.holds(key) == excludes for key, _, excludes in rules}
    failed = np.array(list(fails.values())).sum(axis=0, dtype=np.int32)

    def patients(chosen: Flags) -> int:
        return len(starts_of_runs(entered.spans.patient[chosen]))

    everyone, passing = patients(failed >= 0), patients(failed == 0)
    tallies = {f"removed by {key}": everyone - patients(~its) for key, its in fails.items()}
    return tallies | {f"only by {k}": patients(failed == its) - passing for k, its in fails.items()}
