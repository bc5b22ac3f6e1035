"""A cohort's count matrix, labels and code descriptions, in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from phenotype_lib.code_similarity.code_tree import CodeTree
from phenotype_lib.code_similarity.lab_results import split_result
from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.engine.row_owners import RowOwners

Array = NDArray[Any]
TRAIN, VALID, TEST = range(3)
SPLITS = ("train", "valid", "test")


def runs_of(values: Array, starts: Array, columns: Sequence[int] | Array) -> Array:
    """Some columns' runs of a compressed sparse array, end to end."""
    return np.concatenate([values[:0], *(values[starts[c] : starts[c + 1]] for c in columns)])


@dataclass(frozen=True)
class DayIndex:
    """Which codes were recorded on each day on which a patient has any."""

    starts: Array
    """Where each code's run of `days` begins, as in a CSC matrix."""
    days: Array
    """Rows of a `DayMatrix`. Lab results are counted apart from codes, so theirs come after."""
    span: int
    patients: int

    def distinct(self, columns: Sequence[int]) -> Array:
        """The days with any of the codes, in order."""
        days = np.sort(runs_of(self.days, self.starts, columns))
        return days[np.diff(days, prepend=-1) > 0]

    def whose(self, days: Array) -> Array:
        """The row of the count matrix that each day belongs to."""
        return days // self.span % self.patients


@dataclass(frozen=True, eq=False)
class Context:
    counts: sparse.csc_array
    """Patients by the dataset's codes."""
    members: Array
    """Each patient's row in the cohort's matrix, or -1."""


@dataclass(frozen=True, eq=False)
class CurationData:
    counts: sparse.csc_array
    """Patients by codes, with sorted indices and no stored zeros."""
    codes: Sequence[str]
    """The dataset's, and then the `absent` ones."""
    split: Array
    """TRAIN, VALID or TEST for each patient."""
    labels: Array | None = None
    """0 or 1 for each patient, and -1 for the unlabelled. None without an outcome."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Of codes and of the headings above them, where known."""
    parents: Mapping[str, str] = field(default_factory=dict)
    """Of codes and of headings."""
    counterparts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a code of the cohort, those of the other ICD era that a GEM links it to."""
    min_patients: int = 1
    """A rarer code counts in a concept like any other. Nothing is said of its patients, and it is
    proposed only if it is a standard code."""
    min_cell: int = 1
    """Nor is a rarer local code without a name: it may be any text, such as a patient's name."""
    absent: int = 0
    """How many of the last codes only the vocabulary has. Their columns are empty."""
    context: Context | None = None
    """Whom to learn from, in place of the training part."""
    days: DayIndex | None = None
    """None on undated data, where days and events are the same."""
    covariates: Array | None = None
    """Patients by covariates, which c2y takes beside the concepts."""
    outcome: str | None = None
    """The outcome in words."""
    owners: RowOwners = field(default_factory=RowOwners)
    """Where the rows are episodes, whose they are. What is shown counts patients."""

    @property
    def size(self) -> int:
        return self.counts.shape[0]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {code: column for column, code in enumerate(self.codes)}

    @property
    def recorded(self) -> int:
        """How many of the codes the dataset has."""
        return len(self.codes) - self.absent

    @cached_property
    def dataset_codes(self) -> Sequence[str]:
        return self.codes[: self.recorded]

    def is_recorded(self, code: str) -> bool:
        return self.columns.get(code, self.recorded) < self.recorded

    @cached_property
    def tree(self) -> CodeTree:
        return CodeTree(self.codes, self.parents)

    @cached_property
    def rows_per_code(self) -> Array:
        return np.diff(self.counts.indptr)

    @cached_property
    def patients_per_code(self) -> Array:
        return self.owners.having(self.counts)

    @cached_property
    def proposable(self) -> Array:
        """The codes that enough patients have for their figures to be shown."""
        is_text = ~self._standard
        is_text[is_text] = [
            self.codes[c] not in self.names for c in np.flatnonzero(is_text).tolist()
        ]
        least = np.where(is_text, self.min_cell, 1).clip(min=self.min_patients)
        return self.patients_per_code >= least

    @cached_property
    def candidates(self) -> Array:
        """The codes that a curator may be asked about. A standard code's name discloses nothing."""
        return self.proposable | self._standard

    @cached_property
    def _standard(self) -> Array:
        recorded = [system_of(code) in SYSTEMS for code in self.dataset_codes]
        return np.pad(np.array(recorded, bool), (0, self.absent), constant_values=True)

    def label(self, code: str) -> str:
        """A code's name or, failing that, the code."""
        return self.names.get(code) or code

    def columns_of(self, codes: Sequence[str]) -> list[int]:
        """The columns of those codes that occur in the cohort."""
        return [self.columns[code] for code in codes if code in self.columns]

    def patients_with(self, column: int) -> Array:
        return self.counts.indices[self._run(column)]

    def ancestors(self, code: str) -> list[str]:
        """A code's parent, grandparent and so on."""
        line = [code]
        while (parent := self.parents.get(line[-1])) and parent not in line:
            line.append(parent)
        return line[1:]

    def totals(self, columns: Sequence[int], unit: str = "events") -> Array:
        """Each patient's events, or distinct days, with any of the codes. Codes and each kind of
        lab result are counted apart, as a saved rule counts them, and the most stands."""
        parts: dict[str, list[int]] = {}
        for column in columns:
            parts.setdefault(split_result(self.codes[column])[0], []).append(column)
        if len(parts) > 1:
            return np.max([self.totals(part, unit) for part in parts.values()], axis=0)
        if unit == "days" and self.days is not None:
            return np.bincount(self.days.whose(self.days.distinct(columns)), minlength=self.size)
        totals = np.zeros(self.size, np.int64)
        for column in columns:
            totals[self.patients_with(column)] += self.counts.data[self._run(column)]
        return totals

    def holds(self, columns: Sequence[int], threshold: int = 1, unit: str = "events") -> Array:
        """Whether each patient has the concept."""
        if threshold > 1:
            return self.totals(columns, unit) >= threshold
        holds = np.zeros(self.size, bool)
        for column in columns:
            holds[self.patients_with(column)] = True
        return holds

    def _run(self, column: int) -> slice:
        return slice(self.counts.indptr[column], self.counts.indptr[column + 1])
