"""What all sessions on one cohort share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse, takewhile

import numpy as np
import polars as pl

from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.core.codes import expand, is_pattern, parse_entries, system_of
from phenotype_lib.curation.uncounted import UncountedCodes
from phenotype_lib.curation.view import Code
from phenotype_lib.vocabulary import Searcher, Vocabulary, is_group
from phenotype_lib.vocabulary.heading_names import shared_phrase


@dataclass(frozen=True, eq=False)
class SessionContext:
    cohort: str
    similarities: Similarities
    vocabulary: Vocabulary
    """Read only for codes that the dataset lacks."""
    uncounted: UncountedCodes | None = None
    _absent_relatives: dict[str, list[str]] = field(default_factory=dict)
    _other_names: dict[str, str | None] = field(default_factory=dict)
    _other_counterparts: dict[str, list[str]] = field(default_factory=dict)

    @property
    def data(self) -> CurationData:
        return self.similarities.data

    def shown(self, codes: list[str]) -> list[Code]:
        data, others = self.data, self._other_names
        if unseen := [c for c in codes if c not in data.columns and c not in others]:
            others |= dict.fromkeys(unseen) | self.vocabulary.names(unseen)
        return [
            Code(code=code, name=others[code], patients=0)
            if (column := data.columns.get(code)) is None
            else Code(
                code=code,
                name=data.names.get(code),
                patients=int(data.patients_per_code[column]),
            )
            for code in codes
        ]

    def search(self, text: str, limit: int) -> list[Code]:
        """The codes that the cohort's patients have, the commonest first, and then the others."""
        found = self._searcher.search(text, limit)["code"].to_list()
        if len(found) < limit:
            found += self._absent_searcher.search(text, limit - len(found))["code"].to_list()
        return self.shown(found)

    def counterparts(self, codes: list[str]) -> dict[str, list[str]]:
        data, others = self.data, self._other_counterparts
        if unseen := [c for c in codes if c not in data.columns and c not in others]:
            others |= {code: [] for code in unseen} | self.vocabulary.counterparts(unseen)
        return {c: list(data.counterparts.get(c) or others.get(c, ())) for c in codes}

    def absent_relatives(self, family: str) -> list[str]:
        """A family's codes that this dataset lacks. With them, a concept means the same on later
        data and at another site."""
        if family not in self._absent_relatives:
            found = self.vocabulary.descendants([family])
            self._absent_relatives[family] = _absent(self.data, found)
        return self._absent_relatives[family]

    def relatives(self, family: str) -> list[Code]:
        """A family's codes in order, with the headings between, which a record may hold too."""
        data = self.data
        codes = {data.codes[column] for column in data.tree.columns_under(family)} - {family}
        level = codes
        while level := {p for c in level if (p := _heading(data, c)) and p != family} - codes:
            codes = codes | level
        return self.shown(sorted(codes | ({family} if family in data.columns else set())))

    def lines(self, codes: Iterable[str]) -> dict[str, list[str]]:
        """Each code's parent, grandparent and so on."""
        known = {code: self.data.ancestors(code) for code in codes}
        return known | self.vocabulary.ancestors(code for code, line in known.items() if not line)

    def categories(self, codes: Iterable[str]) -> dict[str, list[str]]:
        """The categories or ingredients that these codes lie in, each with all its codes."""
        nodes = {_category(code, line) for code, line in self.lines(codes).items()}
        own = {node for node in nodes if self.data.tree.size(node)}
        found = {node: [each["code"] for each in self.relatives(node)] for node in own}
        others = [*self.vocabulary.descendants(nodes - own), *(nodes - own)]
        for code, line in sorted(self.lines(filterfalse(is_group, others)).items()):
            found.setdefault(_category(code, line), []).append(code)
        return {
            node: [c for c in members if c != node or node in own] or [node]
            for node, members in found.items()
        }

    def family_name(self, node: str) -> str:
        data = self.data
        if name := data.names.get(node) or self.shown([node])[0]["name"]:
            return name
        members = [data.codes[c] for c in data.tree.columns_under(node)]
        names = [data.names[code] for code in members if code in data.names]
        return shared_phrase(names) or f"Codes under {node.partition(':')[2]}"

    @cached_property
    def _searcher(self) -> Searcher:
        data = self.data
        order = np.argsort(-data.patients_per_code, kind="stable")
        return self._searching(order[: np.count_nonzero(data.patients_per_code)])

    @cached_property
    def _absent_searcher(self) -> Searcher:
        data = self.data
        return self._searching(np.flatnonzero(data.candidates & (data.patients_per_code == 0)))

    def _searching(self, columns: Array) -> Searcher:
        data = self.data
        codes = [data.codes[column] for column in columns.tolist()]
        rows = {"code": codes, "name": [data.names.get(code) for code in codes]}
        return Searcher(pl.DataFrame(rows, dict.fromkeys(rows, pl.String)))


def absent_matches(data: CurationData, vocabulary: Vocabulary, written: list[str]) -> list[str]:
    """The codes that the patterns among `written` match and that this dataset lacks."""
    entries = (e for text in written if text not in data.columns for e in parse_entries(text))
    if not (patterns := list(filter(is_pattern, entries))):
        return []
    known = vocabulary.codes(set(map(system_of, patterns)))
    return _absent(data, expand(patterns, known).codes)


def _absent(data: CurationData, codes: Iterable[str]) -> list[str]:
    return sorted(code for code in codes if not data.is_recorded(code) and not is_group(code))


def _heading(data: CurationData, code: str) -> str | None:
    parent = data.parents.get(code)
    return parent if parent and system_of(parent) == system_of(code) else None


def _category(code: str, line: list[str]) -> str:
    """ICD's three characters, a table of ICD-10-PCS, and in other systems the parent."""
    system = system_of(code)
    if system == "ICD10PCS":
        return line[0] if line else code
    above = list(takewhile(lambda node: not is_group(node), line))
    return [code, *(above if system.startswith("ICD") else above[:1])][-1]
