"""A cohort's events as SciPy matrices, with a column for each of the dataset's codes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from phenotype_lib.engine.day_keys import Integers, numbers_in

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
    span: int
    """Each row of the count matrix has this many rows here, in the same order."""


def count_matrix(cohort: "Cohort") -> CountMatrix:
    codes, column = _columns(cohort)
    blocks = []
    for shard, size in enumerate(cohort.manifest["sizes"]):
        part = cohort.counts(shard).collect()
        code, row, count = (part[name].to_numpy() for name in ("code_id", "row", "count"))
        cells = row.view(np.int32), column.take(code)
        blocks.append(sparse.csc_array((count.view(np.int32), cells), (size, len(codes))))
    return CountMatrix(_stacked(blocks), codes)


def day_matrix(cohort: "Cohort") -> DayMatrix:
    (codes, column), span = _columns(cohort), cohort.dataset.span
    blocks = []
    for shard, size in enumerate(cohort.manifest["sizes"]):
        events = cohort.timeline(shard)
        row = events.row.astype(sparse.get_index_dtype(maxval=size * span), copy=False)
        cells = day_rows(row, events.day, span), column.take(events.code)
        recorded = np.ones(len(row), np.bool_)
        blocks.append(sparse.csc_array((recorded, cells), (size * span, len(codes))))
    return DayMatrix(_stacked(blocks), codes, span)


def day_rows(row: Integers, day: Integers, span: int) -> Integers:
    """A member's days are less than `span` apart, so no two of them share a remainder."""
    return row * span + day % span


def _stacked(blocks: list[sparse.csc_array]) -> sparse.csc_array:
    """Empties the list as it goes. SciPy's `vstack` would hold all cells three times."""
    sizes = np.array([np.diff(block.indptr) for block in blocks])
    ends = sizes.T.cumsum().reshape(sizes.T.shape).T
    height, cells = sum(block.shape[0] for block in blocks), int(sizes.sum())
    shape, index = (height, sizes.shape[1]), sparse.get_index_dtype(maxval=max(height, cells))
    rows, values = np.empty(cells, index), np.empty(cells, blocks[0].dtype)
    while blocks:
        block = blocks.pop()
        end, height = ends[len(blocks)], height - block.shape[0]
        places = numbers_in(end - sizes[len(blocks)], end)
        rows[places], values[places] = block.indices + index(height), block.data
    return sparse.csc_array((values, rows, np.append(0, ends[-1]).astype(index)), shape)


def _columns(cohort: "Cohort") -> tuple[list[str], Integers]:
    """The codes in order, and the column of each code id."""
    codes = cohort.dataset.codings.columns.sort("code")
    ids = codes["code_id"].to_numpy()
    column = np.zeros(int(ids.max(initial=0)) + 1, np.int32)
    column[ids] = np.arange(len(ids))
    return codes["code"].to_list(), column
