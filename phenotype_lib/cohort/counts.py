"""A shard's part of the count matrix: `code_id`, `row` and `count`, sorted in that order."""

import numpy as np
import polars as pl

from phenotype_lib.features.timeline import Integers, Timeline, rows_of, starts_of_runs

SCHEMA = pl.Schema({"code_id": pl.UInt32, "row": pl.UInt32, "count": pl.UInt32})


def count_codes(timeline: Timeline) -> pl.DataFrame:
    return _summed(timeline.code, timeline.row, timeline.count)


def carry_over(
    fresh: pl.DataFrame, earlier: pl.DataFrame, were: pl.Series, kept: pl.Series
) -> pl.DataFrame:
    """Add an earlier build's counts to those made now.

    `were` names the patient of each earlier row. `kept` names the patient of each new row whose
    counts still stand, and is null for the others.
    """
    moved = np.where(were.is_null().to_numpy(), -1, rows_of(kept, were.fill_null(0).to_numpy()))
    rows = pl.Series("row", moved.take(earlier["row"].to_numpy()))
    both = pl.concat([earlier.with_columns(rows).filter(rows >= 0).cast(SCHEMA), fresh])
    return _summed(*(both[column].to_numpy() for column in SCHEMA))


def _summed(code: Integers, row: Integers, count: Integers) -> pl.DataFrame:
    # A segment's events arrive in this order already, so most builds sort nothing.
    key: Integers = (code.astype(np.int64) << 32) | row
    if (key[1:] < key[:-1]).any():
        order = np.argsort(key, kind="stable")
        key, code, row, count = (array.take(order) for array in (key, code, row, count))
    starts = starts_of_runs(key)
    before = np.concatenate([[0], count]).cumsum().take(np.append(starts, len(key)))
    columns = code.take(starts), row.take(starts), np.diff(before)
    return pl.DataFrame([column.astype(np.uint32) for column in columns], SCHEMA)
