"""What all sessions on one cohort share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.code_similarity.similarity import Similarities
from phenotype_lib.core.codes import expand, is_pattern, parse_entry, system_of
from phenotype_lib.curation.view import Code
from phenotype_lib.vocabulary import Searcher, Vocabulary, is_group
from phenotype_lib.vocabulary.phrases import shared_phrase


@dataclass(frozen=True, eq=False)
class SessionContext:
    cohort: str
    similarities: Similarities
    vocabulary: Vocabulary
    """Read only for codes that the dataset lacks."""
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
        """Among the codes that some patient of the cohort has, the commonest first."""
        return self.shown(self._searcher.search(text, limit)["code"].to_list())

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

    def family_name(self, node: str) -> str:
        data = self.data
        if node in data.names:
            return data.names[node]
        members = [data.codes[c] for c in self.similarities.families.members.get(node, ())]
        names = [data.names[code] for code in members if code in data.names]
        return shared_phrase(names) or f"Codes under {node.partition(':')[2]}"

    @cached_property
    def _searcher(self) -> Searcher:
        data = self.data
        order = np.argsort(-data.patients_per_code, kind="stable")
        codes = [data.codes[c] for c in order[: np.count_nonzero(data.patients_per_code)]]
        rows = {"code": codes, "name": [data.names.get(code) for code in codes]}
        return Searcher(pl.DataFrame(rows, dict.fromkeys(rows, pl.String)))


def absent_matches(data: CurationData, vocabulary: Vocabulary, written: list[str]) -> list[str]:
    """The codes that the patterns among `written` match and that this dataset lacks."""
    entries = (parse_entry(text) for text in written if text not in data.columns)
    if not (patterns := list(filter(is_pattern, entries))):
        return []
    known = vocabulary.codes(set(map(system_of, patterns)))
    return _absent(data, expand(patterns, known).codes)


def _absent(data: CurationData, codes: Iterable[str]) -> list[str]:
    return sorted(code for code in codes if code not in data.columns and not is_group(code))
