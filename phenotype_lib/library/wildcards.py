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
    from phenotype_lib.dataset import Dataset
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
    def datasets(self) -> list["Dataset"]:
        from phenotype_lib.dataset import open_dataset

        found = artefacts.current(self.workspace, "dataset")
        return [open_dataset(self.workspace, artefact.name) for artefact in found]

    @cached_property
    def in_data(self) -> list[str]:
        return sorted({code for dataset in self.datasets for code in dataset.codes()["code"]})

    def names(self, codes: Iterable[str]) -> dict[str, str]:
        """The vocabulary's names and, for the rest, those in the datasets' own dictionaries."""
        wanted = set(codes)
        names = self.vocabulary.names(wanted) if wanted else {}
        for dataset in self.datasets if len(names) < len(wanted) else ():
            own = dataset.dictionary().select("code", "name").drop_nulls().iter_rows()
            names = {code: name for code, name in own if code in wanted} | names
        return names

    def absent_systems(self, systems: Iterable[str]) -> list[str]:
        """Those that no dataset has. Without any data, nothing can be said."""
        return sorted(set(systems) - set(map(system_of, self.in_data))) if self.datasets else []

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
