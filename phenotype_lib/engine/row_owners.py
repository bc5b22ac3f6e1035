"""Counts the patients among rows that are episodes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from phenotype_lib.engine.timeline import Flags, Integers, starts_of_runs

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class RowOwners:
    """Whose each row is.

    >>> owners = RowOwners.of(pl.DataFrame({"patient_id": ["a", "a", "b", "c"]}))
    >>> owners.count(np.array([True, True, True, False]))
    2
    """

    numbers: Integers | None = None
    """None where each row is a patient of its own."""

    @classmethod
    def of(cls, members: pl.DataFrame) -> Self:
        """A patient's rows lie together, as in every cohort."""
        if "patient_id" not in members.columns or members.is_empty():
            return cls()
        if "patient" in members.columns and not members["patient"].has_nulls():
            patient = members["patient"].to_numpy()  # far quicker to compare than text
            if (patient[1:] != patient[:-1]).all():
                return cls()
        numbers = members["patient_id"].rle_id().to_numpy()
        return cls(None if numbers[-1] + 1 == len(numbers) else numbers.astype(np.int64))

    @property
    def repeat(self) -> bool:
        return self.numbers is not None

    def take(self, rows: Flags | Integers) -> "RowOwners":
        return self if self.numbers is None else RowOwners(self.numbers[rows])

    def total(self, rows: int) -> int:
        """The patients of all the rows, which are so many."""
        return self.count(np.ones(rows, np.bool_))

    def count(self, chosen: Flags) -> int:
        if self.numbers is None:
            return int(np.count_nonzero(chosen))
        return int(np.count_nonzero(np.bincount(self.numbers.take(np.flatnonzero(chosen)))))

    def in_any(self, flags: Flags) -> Flags:
        """A row for each patient, true where any of theirs is."""
        if self.numbers is None:
            return flags
        return np.logical_or.reduceat(flags, starts_of_runs(self.numbers))

    def per_column(self, rows: Integers, columns: Integers, width: int) -> Integers:
        """The patients in each column, of a matrix given as its distinct cells."""
        if self.numbers is not None and width:
            cells = np.sort(self.numbers[rows] * width + columns)
            columns = cells.take(starts_of_runs(cells)) % width
        return np.bincount(columns, minlength=width)

    def having(self, matrix: "sparse.csc_array") -> Integers:
        """The patients in each column. It stores no zeros."""
        sizes = np.diff(matrix.indptr)
        if self.numbers is None:
            return sizes
        return self.per_column(matrix.indices, np.repeat(np.arange(len(sizes)), sizes), len(sizes))

    def smallest_cell(self, among: Flags, having: Flags, cases: Flags) -> int:
        """The fewest patients in a cell of a feature's table against the outcome. An empty cell
        does not count, and a patient is in each cell that has one of their episodes."""
        cells = (among & a & b for a in (having, ~having) for b in (cases, ~cases))
        return min(filter(None, map(self.count, cells)), default=0)
