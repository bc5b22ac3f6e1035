"""The patients from whom a session learns which codes go together, and how common each is."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib.code_similarity.cooccurrence import MOST_CELLS
from phenotype_lib.code_similarity.curation_data import Context
from phenotype_lib.cohort import Cohort
from phenotype_lib.criteria.windows import ALWAYS


def read_context(cohort: Cohort, codes: Sequence[str]) -> Context | None:
    """The whole history of everyone in the dataset but the cohort's validation and test patients.
    None if the cohort's own matrix holds just that.

    Shards are drawn by a hash, so the first few of a large dataset are a sample of it.
    """
    dataset = cohort.dataset
    if cohort.spec.index is None and cohort.spec.days == ALWAYS and _holds_everyone(cohort):
        return None
    columns = pl.LazyFrame({"code": codes}, {"code": pl.String}).with_row_index("column")
    columns = columns.join(dataset.codings.columns.lazy(), on="code").select("code_id", "column")
    found: list[pl.DataFrame] = []
    for shard in range(dataset.shards):
        if sum(map(len, found)) >= MOST_CELLS:
            break
        held_out = cohort.members(shard).filter(pl.col("split") != "train").lazy()
        events = cohort.events(shard).join(held_out, on="patient", how="anti")
        cells = cohort.columns.of_frame(events.collect()).lazy().join(columns, on="code_id")
        found.append(cells.group_by("patient", "column").agg(pl.col("count").sum()).collect())
    patient, column, count = (each.to_numpy() for each in pl.concat(found))
    patients = np.flatnonzero(np.bincount(patient))
    place = np.zeros(patient.max(initial=0) + 1, np.int32)
    place[patients] = np.arange(len(patients))
    counts = sparse.csc_array(
        (count.astype(np.int32), (place[patient], column.astype(np.int32))),
        (len(patients), len(codes)),
    )
    members = cohort.patients().drop_nulls("patient").unique("patient", keep="first")
    rows = pl.Series(patients).replace_strict(members["patient"], members["member"], default=-1)
    return Context(counts, rows.to_numpy())


def _holds_everyone(cohort: Cohort) -> bool:
    return cohort.patients()["patient"].count() >= cohort.dataset.manifest["patients"]
