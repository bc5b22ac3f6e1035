"""A shard's part of the count matrix: `code_id`, `row` and `count`, sorted in that order."""

import numpy as np
import polars as pl

from phenotype_lib.engine.day_keys import stable_order
from phenotype_lib.engine.timeline import Integers, Timeline, starts_of_runs

SCHEMA = pl.Schema({"code_id": pl.UInt32, "row": pl.UInt32, "count": pl.UInt32})


def count_codes(timeline: Timeline) -> pl.DataFrame:
    code, row, count = timeline.code, timeline.row, timeline.count
    # A segment's events arrive in this order already, so most builds sort nothing.
    key: Integers = (code.astype(np.int64) << 32) | row
    if (key[1:] < key[:-1]).any():
        order = stable_order(code, row)
        key, code, row, count = (array.take(order) for array in (key, code, row, count))
    starts = starts_of_runs(key)
    before = np.concatenate([[0], count]).cumsum().take(np.append(starts, len(key)))
    columns = code.take(starts), row.take(starts), np.diff(before)
    return pl.DataFrame([column.astype(np.uint32) for column in columns], SCHEMA)
