"""The hierarchy over a cohort's codes."""

import re

import numpy as np

from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.cohort.icd_transition import ERAS
from phenotype_lib.core.codes import system_of
from phenotype_lib.vocabulary.hierarchy import is_group

LARGEST_FAMILY = 3000
_UNORDERED = ("RxNorm", "SNOMED", "LOINC", "ICD10PCS")
"""Close numbers say nothing in these systems."""
_SUCCESSORS = dict(ERAS)
_NUMBERED = re.compile(r"(\D*)([0-9]{1,15})")


class Families:
    def __init__(self, data: CurationData) -> None:
        self.data = data
        tree = data.tree
        places = np.flatnonzero((tree.sizes > 1) & (tree.sizes <= LARGEST_FAMILY)).tolist()
        places = [p for p in places if tree.parent[p] >= 0 or not is_group(tree.nodes[p])]
        self.nodes = [tree.nodes[place] for place in places]
        """Those that one question could cover. A chapter is never one."""
        self.numbers = {node: number for number, node in enumerate(self.nodes)}
        self.below = tree.below[:, places].T
        """Families × codes."""
        lines = [self._close_line(code) for code in data.codes]
        self.parent = _numbered([line[min(1, len(line) - 1)] for line in lines])
        self.category = _numbered([line[-1] for line in lines])
        self.system = _numbered([_SUCCESSORS.get(s, s) for s in map(system_of, data.codes)])
        """An ICD system and its successor count as one."""
        self.in_hierarchy = np.array([code in data.parents for code in data.codes], bool)
        places = [_place(code) for code in data.codes]
        self.series = _numbered([series for series, _ in places])
        self.position = np.array([position for _, position in places], float)

    def above(self, code: str) -> list[int]:
        """The families that a code or a heading lies in, the narrowest first."""
        nodes = [code, *self.data.ancestors(code)]
        return [self.numbers[node] for node in nodes if node in self.numbers]

    def members(self, family: int) -> Array:
        return self.data.tree.columns_under(self.nodes[family])

    def nearby(self, column: int) -> Array:
        """Classifications number like things alike: ICD-9 490 to 496, CPT 99281 to 99285."""
        same = np.flatnonzero(self.series == self.series[column])
        row = np.zeros(len(self.series), np.float32)
        row[same] = np.exp(-np.abs(self.position[same] - self.position[column]).clip(max=30))
        return row

    def _is_family(self, node: str) -> bool:
        is_chapter = is_group(node) and node not in self.data.parents
        return not is_chapter and self.data.tree.size(node) <= LARGEST_FAMILY

    def _close_line(self, code: str) -> list[str]:
        """A code and its ancestors up to its category, such as ICD's three characters."""
        above = [node for node in self.data.ancestors(code) if self._is_family(node)]
        if system_of(code) != "ICD10PCS":
            above = [node for node in above if not is_group(node)]
        return [code, *above[:4]]


def _numbered(keys: list[str]) -> Array:
    return np.unique(np.array(keys, str), return_inverse=True)[1].astype(np.int32)


def _place(code: str) -> tuple[str, float]:
    """The series that a code is numbered in, and its position there in units of one topic."""
    system, _, text = code.partition(":")
    if system in _UNORDERED or not (match := _NUMBERED.match(text)):
        return code, 0
    prefix, digits = match.groups()
    return f"{system}:{prefix}:{len(digits)}", int(digits) / (3 if len(digits) <= 3 else 25)
