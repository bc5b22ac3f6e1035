"""What all sessions on one cohort share."""

from collections.abc import Iterable
from dataclasses import dataclass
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

    @property
    def problem(self) -> CurationData:
        return self.similarities.problem

    def shown(self, codes: list[str]) -> list[Code]:
        problem, others = self.problem, self._other_names
        if unseen := [c for c in codes if c not in problem.columns and c not in others]:
            others |= dict.fromkeys(unseen) | self.vocabulary.names(unseen)
        return [
            Code(code=code, name=others[code], patients=0)
            if (column := problem.columns.get(code)) is None
            else Code(
                code=code,
                name=problem.names.get(code),
                patients=int(problem.patients_per_code[column]),
            )
            for code in codes
        ]

    def search(self, text: str, limit: int) -> list[Code]:
        """Among the codes that some patient of the cohort has, the commonest first."""
        return self.shown(self._searcher.search(text, limit)["code"].to_list())

    def counterparts(self, codes: list[str]) -> dict[str, list[str]]:
        problem, others = self.problem, self._other_counterparts
        if unseen := [c for c in codes if c not in problem.columns and c not in others]:
            others |= {code: [] for code in unseen} | self.vocabulary.counterparts(unseen)
        return {c: list(problem.counterparts.get(c) or others.get(c, ())) for c in codes}

    def absent_relatives(self, family: str) -> list[str]:
        """A family's codes that this dataset lacks. With them, a concept means the same on later
        data and at another site."""
        if family not in self._absent_relatives:
            found = self.vocabulary.descendants([family])
            self._absent_relatives[family] = _absent(self.problem, found)
        return self._absent_relatives[family]

    def family_name(self, node: str) -> str:
        problem = self.problem
        if node in problem.names:
            return problem.names[node]
        members = [problem.codes[c] for c in self.similarities.families.members.get(node, ())]
        names = [problem.names[code] for code in members if code in problem.names]
        return shared_phrase(names) or f"Codes under {node.partition(':')[2]}"

    @cached_property
    def _absent_relatives(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _other_names(self) -> dict[str, str | None]:
        return {}

    @cached_property
    def _other_counterparts(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _searcher(self) -> Searcher:
        problem = self.problem
        order = np.argsort(-problem.patients_per_code, kind="stable")
        codes = [problem.codes[c] for c in order[: np.count_nonzero(problem.patients_per_code)]]
        rows = {"code": codes, "name": [problem.names.get(code) for code in codes]}
        return Searcher(pl.DataFrame(rows, dict.fromkeys(rows, pl.String)))


def absent_matches(problem: CurationData, vocabulary: Vocabulary, written: list[str]) -> list[str]:
    """The codes that the patterns among `written` match and that this dataset lacks."""
    entries = (parse_entry(text) for text in written if text not in problem.columns)
    if not (patterns := list(filter(is_pattern, entries))):
        return []
    known = vocabulary.codes(set(map(system_of, patterns)))
    return _absent(problem, expand(patterns, known).codes)


def _absent(problem: CurationData, codes: Iterable[str]) -> list[str]:
    return sorted(code for code in codes if code not in problem.columns and not is_group(code))
