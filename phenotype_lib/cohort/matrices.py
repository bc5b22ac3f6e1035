"""A cohort's events as SciPy matrices, with a column for each of the dataset's codes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from phenotype_lib.engine.timeline import Integers

if TYPE_CHECKING:
    from phenotype_lib.cohort.cohort import Cohort


@dataclass(frozen=True)
class CountMatrix:
    counts: sparse.csc_array
    """Patients × codes, in canonical form."""
    codes: list[str]
    """Sorted."""


@dataclass(frozen=True)
class DayMatrix:
    counts: sparse.csc_array
    """Days × codes: true where the code was recorded. A row is one day of one patient."""
    codes: list[str]
    rows: Integers
    """The patient's row in the count matrix, for each day."""


def count_matrix(cohort: "Cohort") -> CountMatrix:
    codes, column = _columns(cohort)
    blocks = []
    for shard, size in enumerate(cohort.manifest["sizes"]):
        part = cohort.counts(shard).collect()
        code, row, count = (part[name].to_numpy() for name in ("code_id", "row", "count"))
        blocks.append(_block(count.astype(np.int32), row, column[code], (size, len(codes))))
    return CountMatrix(sparse.vstack(blocks, format="csc"), codes)


def day_matrix(cohort: "Cohort") -> DayMatrix:
    codes, column = _columns(cohort)
    blocks, rows, first_row = [], [], 0
    for shard, size in enumerate(cohort.manifest["sizes"]):
        events = cohort.timeline(shard)
        key = (events.row.astype(np.int64) << 32) | (events.day - events.day.min(initial=0))
        days, day = np.unique(key, return_inverse=True)
        recorded = np.ones(len(day), np.bool_)
        blocks.append(_block(recorded, day, column[events.code], (len(days), len(codes))))
        rows.append((days >> 32).astype(np.int32) + first_row)
        first_row += size
    return DayMatrix(sparse.vstack(blocks, format="csc"), codes, np.concatenate(rows))


def _block(
    values: np.ndarray, rows: Integers, columns: Integers, shape: tuple[int, int]
) -> sparse.csc_array:
    return sparse.csc_array((values, (rows.astype(np.int32), columns)), shape=shape)


def _columns(cohort: "Cohort") -> tuple[list[str], Integers]:
    """The codes in order, and the column of each code id."""
    codes = cohort.dataset.codings.columns.sort("code")
    ids = codes["code_id"].to_numpy()
    column = np.zeros(int(ids.max(initial=0)) + 1, np.int32)
    column[ids] = np.arange(len(ids))
    return codes["code"].to_list(), column
