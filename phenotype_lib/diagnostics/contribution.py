"""What each code of a definition does on its own, found by leaving it out."""

import numpy as np
import polars as pl

from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.timeline import Timeline


def contributions(
    evaluator: Evaluator, events: pl.DataFrame, members: pl.DataFrame
) -> pl.DataFrame:
    """For an evaluator of one definition: `code_id`, the `patients` who have it, and those who
    would be lost or, where a rule excludes with it, gained without it.

    Each pair of a member and a code becomes a member of its own, with the other codes' events.
    """
    own = events.filter(pl.col("code_id").is_in(evaluator.code_ids))
    seen = Timeline.of(own, members, evaluator.days)
    pairs = pl.DataFrame({"row": seen.row, "left_out": seen.code}).unique()
    copies = members.select("patient", "index_date", "age", "sex")[pairs["row"]].with_columns(
        pairs["left_out"], copy=np.arange(pairs.height, dtype=np.uint32)
    )
    others = own.join(
        copies.select("patient", "left_out", "copy"), on="patient", maintain_order="left"
    ).filter(pl.col("code_id") != pl.col("left_out"))
    with_it = evaluator.holds(own, members)[:, 0][pairs["row"].to_numpy()]
    without = evaluator.holds(
        others.with_columns(patient="copy"), copies.with_columns(patient="copy")
    )[:, 0]
    return (
        pairs.with_columns(lost_patients=with_it & ~without, gained_patients=without & ~with_it)
        .group_by(code_id="left_out")
        .agg(pl.len().alias("patients"), pl.col("lost_patients", "gained_patients").sum())
    )
