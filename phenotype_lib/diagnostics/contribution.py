"""What each code of a definition does on its own, found by leaving it out."""

import numpy as np
import polars as pl
import polars.selectors as cs

from phenotype_lib.diagnostics.patient_copies import Read, events_of, of_copies
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.index_dates import INDEX_EVENT
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Timeline


def contributions(
    evaluator: Evaluator, listed: pl.DataFrame, read: Read, members: pl.DataFrame
) -> pl.DataFrame:
    """For an evaluator of one definition: each `code`, the `patients` who have it, and those who
    would be lost or, where a rule excludes with it, gained without it.

    `listed` has its codes, with each `code_id` that goes by them.
    Each pair of a member and a code becomes a member of its own, with the other codes' events.
    """
    own = events_of(read).filter(pl.col("code_id").is_in(evaluator.code_ids))
    seen = Timeline.of(own, members, evaluator.days)
    pairs = pl.DataFrame({"row": seen.row, "code_id": seen.code}).unique()
    pairs = pairs.join(listed, on="code_id").select("row", left_out="code").unique()
    alone = listed.filter(pl.col("code_id").is_unique()).rename({"code": "left_out"})
    copies = members.select(
        "patient", "index_date", "age", "sex", cs.by_name(INDEX_EVENT, require_all=False)
    )[pairs["row"]].with_columns(pairs["left_out"], copy=np.arange(pairs.height, dtype=np.uint32))
    others = own.join(
        copies.select("patient", "left_out", "copy"), on="patient", maintain_order="left"
    ).join(alone, ["code_id", "left_out"], "anti", maintain_order="left")
    with_it = evaluator.holds(own if evaluator.is_plain else read, members)[:, 0][
        pairs["row"].to_numpy()
    ]
    without = evaluator.holds(
        of_copies(read, others.with_columns(patient="copy"), copies),
        copies.with_columns(patient="copy"),
    )[:, 0]
    changes = pairs.with_columns(
        lost_patients=with_it & ~without, gained_patients=without & ~with_it
    )
    counts = pl.col("lost_patients", "gained_patients")
    if RowOwners.of(members).repeat:
        changes = (
            changes.with_columns(copies["patient"])
            .group_by("patient", "left_out")
            .agg(counts.any())
        )
    return changes.group_by(code="left_out").agg(pl.len().alias("patients"), counts.sum())
