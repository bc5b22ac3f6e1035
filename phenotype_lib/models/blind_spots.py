"""Events that a dataset has and a definition cannot see. The sentences hold no patient count."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from phenotype_lib.codes import expand
from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.cohort.eras import ERAS
from phenotype_lib.library import Entry
from phenotype_lib.library.wildcards import unlisted_matches
from phenotype_lib.library.wording import some
from phenotype_lib.models.model import CONCEPT, Input

OTHER_ERA = {one: other for pair in ERAS for one, other in (pair, pair[::-1])}


def blind_spots(cohort: Cohort, inputs: Sequence[Input]) -> list[str]:
    found = []
    concepts = [each for each in inputs if each.kind == CONCEPT]
    present = systems_in(cohort.dataset.manifest["systems"])
    for system, other in () if cohort.spec.allow_single_icd_era else OTHER_ERA.items():
        blind = [each.name for each in concepts if each.systems & {system, other} == {system}]
        if blind and other in present:
            found.append(
                f"The dataset has {other} events, and these list {system} codes alone: "
                f"{some(blind)}. `phenoloop curate` offers the codes of the other era."
            )
    if names := rolled_away(cohort.dataset.rolled_up(), inputs):
        found.append(rolled_away_text(names))
    return found


def systems_in(systems: Mapping[str, Mapping[str, int]]) -> set[str]:
    return {system for system, counts in systems.items() if counts["events"]}


def rolled_away(rolled_up: Mapping[str, Sequence[str]], inputs: Sequence[Input]) -> list[str]:
    """The inputs that list a drug product and none of the ingredients that it is stored as."""
    return [
        each.name
        for each in inputs
        for listed in [set(each.codes)]
        if any(listed.isdisjoint(rolled_up[code]) for code in listed if code in rolled_up)
    ]


def rolled_away_text(names: Sequence[str]) -> str:
    return (
        "The dataset stores drugs as their RxNorm ingredients, and these list packages or products "
        f"in their place: {some(names)}. Add the ingredients."
    )


def outgrown(entries: Sequence[Entry], codes: Collection[str]) -> Iterator[str]:
    """A frozen list has gone stale where the data has further codes that match its patterns."""
    patterns = {pattern for entry in entries for pattern in entry.provenance.patterns}
    near = expand(patterns, codes).codes if patterns else ()
    if stale := [entry.ref for entry in entries if unlisted_matches(entry, near)]:
        yield (
            f"The dataset has codes that match the patterns of {some(stale)} and are not on the "
            "frozen list. `phenoloop library drift` names them."
        )
