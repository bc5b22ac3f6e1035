"""Matches patterns against the codes that a workspace knows."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from phenotype_lib.codes import Expansion, expand, system_of
from phenotype_lib.library.definitions import Concept
from phenotype_lib.library.entries import CodeDecision, Draft, Entry
from phenotype_lib.workspace import Workspace, artefacts

if TYPE_CHECKING:
    from phenotype_lib.vocabulary import Vocabulary


class KnownCodes:
    """The codes of the vocabulary and of every dataset, read when first needed."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._of_systems: dict[frozenset[str], list[str]] = {}

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        from phenotype_lib.vocabulary import load_vocabulary

        return load_vocabulary(self.workspace)

    @cached_property
    def in_data(self) -> list[str]:
        found: set[str] = set()
        for artefact in artefacts.current(self.workspace, "dataset"):
            from phenotype_lib.dataset import open_dataset

            found.update(open_dataset(self.workspace, artefact.name).codes()["code"])
        return sorted(found)

    def match(self, entries: Iterable[str]) -> Expansion:
        entries = tuple(entries)
        systems = frozenset(map(system_of, entries))
        if systems not in self._of_systems:
            known = {*self.vocabulary.codes(systems), *self.in_data} if systems else ()
            self._of_systems[systems] = sorted(known)
        return expand(entries, self._of_systems[systems])


def expanded(draft: Draft, wildcards: Iterable[str], known: KnownCodes) -> Draft:
    """The draft with every code that a wildcard matches and that nobody has rejected."""
    concept, provenance = draft.definition, draft.provenance
    if not isinstance(concept, Concept):
        return draft
    decided = {decision.code: decision for decision in provenance.decisions}
    settled = {*concept.codes, *provenance.rejected}
    added = {}
    for pattern in wildcards:
        why = decided[pattern].reason if pattern in decided else ""
        for code in known.match([pattern]).codes:
            if code not in settled and code not in added:
                added[code] = decided.get(code) or CodeDecision(
                    code, True, why or f"matches {pattern}"
                )
    decisions = tuple((decided | added).values())
    return Draft(
        draft.name,
        replace(concept, codes=(*concept.codes, *added)),
        replace(provenance, decisions=decisions),
    )


def unlisted_matches(entry: Entry, known: KnownCodes) -> list[str]:
    """The codes in this workspace's data that match an entry's patterns and are not on its list."""
    if not entry.provenance.patterns:
        return []
    matches = expand(entry.provenance.patterns, known.in_data).codes
    return sorted(set(matches) - {*entry.codes, *entry.provenance.rejected})
