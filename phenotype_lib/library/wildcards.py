"""Matches patterns against the codes that a workspace knows."""

import re
import sys
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from phenotype_lib.core.codes import expand, is_pattern, respelled, system_name, system_of
from phenotype_lib.core.codes.roles import DRUG_SYSTEMS
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import Count
from phenotype_lib.library.entries import Draft, Entry
from phenotype_lib.library.provenance import MATCHES, CodeDecision
from phenotype_lib.workspace import Workspace

if TYPE_CHECKING:
    from phenotype_lib.dataset import Dataset
    from phenotype_lib.vocabulary import Vocabulary


class KnownCodes:
    """The codes of the vocabulary and of every dataset, read when first needed."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._sorted: dict[str, list[str]] = {}

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        from phenotype_lib.vocabulary import load_vocabulary

        return load_vocabulary(self.workspace)

    @cached_property
    def datasets(self) -> list["Dataset"]:
        from phenotype_lib.dataset import list_datasets

        return list_datasets(self.workspace)

    @cached_property
    def in_data(self) -> list[str]:
        codes = {code for dataset in self.datasets for code in dataset.code_names()["code"]}
        return sorted(set(map(respelled, codes)))

    def names(self, codes: Iterable[str], *entries: Entry) -> dict[str, str]:
        """The vocabulary's names; for the rest, the datasets' own, and then the entries'."""
        wanted = set(codes)
        names = self.vocabulary.names(wanted) if wanted else {}
        for dataset in self.datasets if len(names) < len(wanted) else ():
            own = dataset.dictionary().select("code", "name").drop_nulls().iter_rows()
            names = {code: name for code, name in own if code in wanted} | names
        terms = (term for entry in entries for term in entry.provenance.terms.items())
        return {code: name for code, name in terms if code in wanted} | names

    def rejected_products(self, listed: Collection[str], rejected: Iterable[str]) -> set[str]:
        """Those of the rejected drug packages and products that a listed drug could bring in. A
        rejected ingredient is none: its combinations with a listed one still count."""
        drugs = [code for code in listed if system_of(code).startswith("RxNorm")]
        unwanted = {code for code in rejected if system_of(code) in DRUG_SYSTEMS}
        if not (drugs and unwanted):
            return set()
        reached = self.vocabulary.drug_targets([*listed, *unwanted]).select("code", "target").rows()
        products = {code for code, _ in reached} | {c for c in unwanted if system_of(c) == "NDC"}
        return (unwanted & products) - {target for code, target in reached if code not in unwanted}

    def absent_systems(self, systems: Iterable[str]) -> list[str]:
        """Those that no dataset has. Without any data, nothing can be said."""
        here = set(map(system_of, self.in_data))
        return sorted(s for s in set(systems) if system_name(s) not in here and self.datasets)

    def of_systems(self, systems: Iterable[str]) -> list[str]:
        return [code for system in systems for code in self._of_system(system)]

    def matches(self, pattern: str) -> tuple[str, ...]:
        pattern = respelled(pattern)
        known = self._of_system(system_of(pattern))
        stem = re.split(r"[*?]", pattern)[0]
        near = known[bisect_left(known, stem) : bisect_left(known, stem + chr(sys.maxunicode))]
        return expand([pattern], near).codes

    def frozen(self, entries: Sequence[str]) -> list[str]:
        """A list with the codes that its patterns match in their place."""
        codes = [code for e in entries for code in (self.matches(e) if is_pattern(e) else [e])]
        if entries and not codes:
            raise PhenoloopError(
                f"No code here matches {some(entries)}. Ingest the data, or add the vocabulary."
            )
        return codes

    def _of_system(self, system: str) -> list[str]:
        if system not in self._sorted:
            own = (code for code in self.in_data if system_of(code) == system)
            self._sorted[system] = sorted(dict.fromkeys([*self.vocabulary.codes([system]), *own]))
        return self._sorted[system]


def expanded(draft: Draft, wildcards: Iterable[str], known: KnownCodes) -> Draft:
    """The draft with every code that a wildcard matches and that nobody has rejected."""
    concept, provenance = draft.definition, draft.provenance
    if not isinstance(concept, Count):
        return draft
    decided = {decision.code: decision for decision in provenance.decisions}
    settled = {*concept.codes, *provenance.rejected}
    added = {}
    for pattern in wildcards:
        why = decided[pattern].reason if pattern in decided else ""
        for code in known.matches(pattern):
            if code not in settled and code not in added:
                added[code] = decided.get(code) or CodeDecision(
                    code, True, why or MATCHES + pattern
                )
    decisions = tuple((decided | added).values())
    return Draft(
        draft.name,
        concept.with_codes((*concept.codes, *added)),
        replace(provenance, decisions=decisions),
    )


def unlisted_matches(entry: Entry, codes: Iterable[str]) -> list[str]:
    """Those of the codes that match an entry's patterns, and are neither listed nor rejected."""
    if not entry.provenance.patterns:
        return []
    matches = expand(entry.provenance.patterns, codes).codes
    decided = set(map(respelled, (*entry.codes, *entry.provenance.rejected)))
    return sorted(code for code in matches if respelled(code) not in decided)
