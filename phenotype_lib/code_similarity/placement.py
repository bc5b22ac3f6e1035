"""Where each code stands in its classification."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phenotype_lib.code_similarity.curation_data import Array, CurationData
from phenotype_lib.cohort.icd_transition import ERAS
from phenotype_lib.vocabulary.hierarchy import GROUP

LARGEST_CATEGORY = 300
"""In a hierarchy that has no blocks or chapters, a node with more codes counts as one."""
CATEGORY_DEPTH = 4
_UNORDERED = ("RxNorm", "SNOMED", "LOINC", "ICD10PCS")
"""Close numbers say nothing in these systems."""
_SYMPTOM_OR_STATUS = r"^(ICD9CM:(7[89]|V)|ICD10CM:[RZ])"


@dataclass(frozen=True, eq=False)
class Placement:
    """An array holds a number for each code, unless it says otherwise."""

    system: Array
    """An ICD system and its successor count as one."""
    in_hierarchy: Array
    is_symptom_or_status: Array
    """Whether it is in a chapter of ICD that serves all the others."""
    parent: Array
    category: Array
    """Such as ICD's three characters. A code with no parent below that level is its own."""
    series: Array
    position: Array
    """In its series, in units of one topic."""
    is_group: Array
    """For each node of the tree: whether it is a block or a chapter."""

    @classmethod
    def of(cls, data: CurationData) -> "Placement":
        tree, size = data.tree, len(data.codes)
        parts = pl.Series(tree.nodes, dtype=pl.String).str.splitn(":", 2).struct.unnest()
        system, text = parts.to_series(0), parts.to_series(1).head(size).fill_null("")
        is_group = system.str.ends_with(GROUP).to_numpy()
        is_icd = system.str.contains("^ICD(9|10CM)").to_numpy()
        is_table = system.str.starts_with("ICD10PCS").to_numpy() & (tree.parent >= 0)
        is_close = (~is_group | is_table) & (is_icd | (tree.sizes <= LARGEST_CATEGORY))
        is_close &= is_icd | (tree.sizes > 1)
        line = [np.arange(size)]
        for _ in range(CATEGORY_DEPTH):
            above = tree.parent[line[-1]]
            line.append(np.where((above >= 0) & is_close[above], above, line[-1]))
        system = system.head(size)
        return cls(
            _numbered(system.replace(dict(ERAS))),
            tree.parent[:size] >= 0,
            (system + ":" + text).str.contains(_SYMPTOM_OR_STATUS).to_numpy(),
            line[1],
            line[-1],
            *_numbering(system, text),
            is_group,
        )

    def nearby(self, column: int) -> Array:
        """Classifications number like things alike: ICD-9 490 to 496, CPT 99281 to 99285."""
        same = np.flatnonzero(self.series == self.series[column])
        row = np.zeros(len(self.series), np.float32)
        row[same] = np.exp(-np.abs(self.position[same] - self.position[column]).clip(max=30))
        return row


def _numbered(keys: pl.Series) -> Array:
    return keys.cast(pl.Enum(keys.unique(maintain_order=True))).to_physical().to_numpy()


def _numbering(system: pl.Series, text: pl.Series) -> tuple[Array, Array]:
    """The series that each code is numbered in, and its position there."""
    prefix, digits = text.str.extract_groups(r"^(\D*)([0-9]{1,15})").struct.unnest()
    length = digits.str.len_chars()
    series = (system + ":" + prefix + ":" + length.cast(pl.String)).zip_with(
        digits.is_not_null() & ~system.is_in(_UNORDERED), system + "=" + text
    )
    topic = np.where(length.fill_null(0).to_numpy() <= 3, 3, 25)
    return _numbered(series), digits.cast(pl.Float64).fill_null(0).to_numpy() / topic
