"""Events that a dataset has and a definition cannot see. The sentences hold no patient count."""

from collections.abc import Collection, Iterator, Sequence

from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.cohort.drugs import unmapped_drugs
from phenotype_lib.core.codes import expand, system_of
from phenotype_lib.core.codes.systems import OTHER_VERSION
from phenotype_lib.core.text import some
from phenotype_lib.criteria import CohortDefinition, counts_in
from phenotype_lib.criteria.trees import has_empty_window
from phenotype_lib.criteria.window_checks import require_within
from phenotype_lib.library import Entry
from phenotype_lib.library.wildcards import unlisted_matches
from phenotype_lib.models.baseline import Systems
from phenotype_lib.models.model import CONCEPT, Input
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace

WINDOW_ADVICE = "Make its `days` lie inside the cohort's `features: days`."
OUTDATED = (
    "An earlier version built the cohort, which may hold the dead and count those who left as "
    "having no outcome. Run `phenoloop build` again."
)


def require_in_window(spec: CohortDefinition, inputs: Sequence[Input]) -> None:
    for each in inputs:
        if each.phenotype:
            require_within(each.ref, each.phenotype, spec.days, WINDOW_ADVICE)


def coverage_warnings(cohort: Cohort, inputs: Sequence[Input]) -> list[str]:
    found = [OUTDATED] if cohort.outdated else []
    concepts = [each for each in inputs if each.kind == CONCEPT]
    present = systems_in(cohort.dataset.systems())
    for system, other in () if cohort.spec.allow_single_icd_era else OTHER_VERSION.items():
        one_era = [each.name for each in concepts if each.systems & {system, other} == {system}]
        if one_era and other in present:
            found.append(
                f"The dataset has {other} events, and these list {system} codes alone: "
                f"{some(one_era)}. `phenoloop curate` offers the codes of the other era."
            )
    # A model from a bundle, or from an earlier version, has passed no check of its windows.
    if names := [e.name for e in concepts if e.phenotype and has_empty_window(e.phenotype)]:
        found.append(f"These hold windows that have no day in common: {some(names)}.")
    return found


def missed_drugs(workspace: Workspace, cohort: Cohort, inputs: Sequence[Input]) -> list[str]:
    """It names no code, since a local one is a source's free text."""
    conditions = [(each.name, each.phenotype) for each in inputs if each.phenotype]
    missed = unmapped_drugs(conditions, cohort.dataset, load_vocabulary(workspace, cohort.dataset))
    text = (
        f"The dataset has unmapped codes that bear the name of a drug in {some(list(missed))}. "
        "Search for the drug in `phenoloop curate`, and add those that belong."
    )
    return [text] if missed else []


def missed_counterparts(
    workspace: Workspace, cohort: Cohort, inputs: Sequence[Input]
) -> dict[str, list[str]]:
    """By ICD system: the inputs with a list of the other era alone, whose GEM counterparts are in
    the data and in none of their lists."""
    present = systems_in(cohort.dataset.systems())
    one_sided = [
        (each, other, [code for code in count.codes if system_of(code) == system])
        for each in inputs
        if each.phenotype and not cohort.spec.allow_single_icd_era
        for count in counts_in(each.phenotype)
        for systems in [set(map(system_of, count.codes))]
        for system, other in OTHER_VERSION.items()
        if system in systems and other in present - systems
    ]
    if not one_sided:
        return {}
    vocabulary, recorded = load_vocabulary(workspace), set(cohort.dataset.codings.listable["code"])
    missed: dict[str, dict[str, None]] = {}
    for each, other, codes in one_sided:
        linked = {code for found in vocabulary.counterparts(codes).values() for code in found}
        if linked & recorded and linked.isdisjoint(each.codes):
            missed.setdefault(other, {})[each.name] = None
    return {system: list(names) for system, names in missed.items()}


def systems_in(systems: Systems) -> set[str]:
    return {system for system, counts in systems.items() if counts["events"]}


def stale_list_warnings(entries: Sequence[Entry], codes: Collection[str]) -> Iterator[str]:
    """A list is stale where the data has further codes that match its patterns."""
    patterns = {pattern for entry in entries for pattern in entry.provenance.patterns}
    near = expand(patterns, codes).codes if patterns else ()
    if stale := [entry.ref for entry in entries if unlisted_matches(entry, near)]:
        yield (
            f"The dataset has codes that match the patterns of {some(stale)} and are not on the "
            "frozen list. `phenoloop library drift` names them."
        )
