"""The editor's search for codes: first those of the dataset, then the rest of the vocabulary."""

import re
from collections import Counter
from typing import NotRequired

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.dataset import Dataset
from phenotype_lib.vocabulary import Vocabulary
from phenotype_lib.vocabulary.hierarchy import structural_parent

IN_DATA, ELSEWHERE = 8, 4
_HAS_FAMILIES = re.compile(r"ICD(9|10)\w*:")


class FoundCode(TypedDict):
    code: str
    """As a definition takes it. An ICD code comes with those under it, and so ends in `*`."""
    name: str | None
    """Null if nothing names it."""
    patients: NotRequired[Counted]
    """The dataset's patients who have it. Absent for a family of its codes."""
    data_codes: NotRequired[Number]
    """For such a family: how many of the dataset's codes it holds."""


class CodeSearch:
    """Keep it for the next keystroke. It leaves out the local codes that `gate` would hide, since
    they may be any text."""

    def __init__(self, dataset: Dataset, vocabulary: Vocabulary, gate: Gate) -> None:
        used = dataset.listable_codes().filter(pl.col("patients") > 0)
        self.vocabulary = vocabulary
        self.patients: dict[str, int] = {
            code: patients
            for code, patients in used.select("code", "patients").iter_rows()
            if system_of(code) in SYSTEMS or not gate.hides(patients)
        }
        self.members = Counter[str]()
        weights = Counter[str]()
        for code, patients in self.patients.items():
            for each in (code, *_families(code)):
                self.members[each] += 1
                weights[each] += patients
        offered = [code for code in weights if code in self.patients or self.members[code] > 1]
        self.searcher = vocabulary.searcher(sorted(offered, key=lambda c: (-weights[c], c)))

    def search(self, text: str) -> list[FoundCode]:
        own = self.searcher.search(text, IN_DATA).rows()
        others = self.vocabulary.search(text, limit=IN_DATA + ELSEWHERE).rows()
        absent = [row for row in others if row[0] not in self.members]
        room = IN_DATA + ELSEWHERE - len(own)
        return [self._found(code, name) for code, name in (*own, *absent[:room])]

    def _found(self, code: str, name: str | None) -> FoundCode:
        found = FoundCode(code=f"{code}*" if _HAS_FAMILIES.match(code) else code, name=name)
        if self.members[code] > 1:
            found["name"] = name or self.vocabulary.family_name(code)
            found["data_codes"] = self.members[code]
        else:
            found["patients"] = self.patients.get(code, 0)
        return found


def _families(code: str) -> list[str]:
    """The ICD codes that it begins with."""
    parent = structural_parent(code) if _HAS_FAMILIES.match(code) else None
    return [parent, *_families(parent)] if parent and code.startswith(parent) else []
