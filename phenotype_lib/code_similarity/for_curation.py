"""A cohort as a curator meets it: the whole vocabulary, families of drugs, and lab results."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import CurationData, DayIndex
from phenotype_lib.code_similarity.drug_orders import with_drug_families
from phenotype_lib.code_similarity.lab_results import RESULTS, result_code, split_result
from phenotype_lib.code_similarity.loading import load_curation_data
from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.matrices import day_rows
from phenotype_lib.criteria.events import NUMBERS, Between, OneOf
from phenotype_lib.engine.timeline import Timeline
from phenotype_lib.workspace import Workspace


def load_for_curation(workspace: Workspace, cohort: Cohort) -> CurationData:
    data = with_drug_families(load_curation_data(workspace, cohort, whole_vocabulary=True))
    return replace(with_results(data, cohort), min_cell=workspace.gate.minimum)


def with_results(data: CurationData, cohort: Cohort) -> CurationData:
    """With a column, after the dataset's codes, for each result that some member has."""
    found = [frame for side in RESULTS for frame in _results(cohort, side)]
    if (events := pl.concat([pl.DataFrame(schema=_EVENTS), *found])).is_empty():
        return data
    codes = sorted(events["code"].unique())
    column = events["code"].cast(pl.Enum(codes)).to_physical().to_numpy().astype(np.int32)
    shape, at = (data.size, len(codes)), data.recorded
    counts = sparse.csc_array(
        (events["count"].to_numpy(), (events["row"].to_numpy(), column)), shape
    )
    names = {
        code: f"{data.names[test]}, {RESULTS[side].phrase}"
        for code, (side, test) in zip(codes, map(split_result, codes), strict=True)
        if test in data.names
    }
    return replace(
        data,
        counts=sparse.hstack([data.counts[:, :at], counts, data.counts[:, at:]], format="csc"),
        codes=[*data.codes[:at], *codes, *data.codes[at:]],
        names={**data.names, **names},
        days=data.days and _with_days(data.days, at, events, column),
    )


_EVENTS = pl.Schema({"code": pl.String, "row": pl.Int32, "day": pl.Int32, "count": pl.Int32})


def _results(cohort: Cohort, side: str) -> list[pl.DataFrame]:
    """Each shard's events, in the members' feature window, that have one kind of result."""
    dataset, test = cohort.dataset, RESULTS[side].test
    if not (columns := {*NUMBERS.get(test.field, [test.field])}) <= {*dataset.columns}:
        return []
    outside = _passing(test)
    if cohort.as_of:
        outside &= pl.col("date") <= cohort.as_of
    listed = dataset.codings.listable.join(dataset.codings.columns, on="code", how="semi")
    tests = listed.select("code_id", code=pl.lit(result_code(side, "")) + pl.col("code"))
    frames, first = [], 0
    for shard, size in enumerate(cohort.manifest["sizes"]):
        events = dataset.events(shard, columns=columns).filter(outside)
        seen = Timeline.of(events, cohort.members(shard), cohort.spec.days)
        rows = {"code_id": seen.code, "row": seen.row + first, "day": seen.day, "count": seen.count}
        frames.append(pl.DataFrame(rows).join(tests, on="code_id").select(*_EVENTS).cast(_EVENTS))
        first += size
    return frames


def _passing(test: Between | OneOf) -> pl.Expr:
    if isinstance(test, OneOf):
        return pl.col(test.field).is_in(test.values)
    value, limit = map(pl.col, NUMBERS[test.field])
    excess = (value - limit).fill_nan(None)
    return excess < test.below if test.above is None else excess > test.above


def _with_days(days: DayIndex, at: int, events: pl.DataFrame, column: np.ndarray) -> DayIndex:
    row, first = events["row"].to_numpy().astype(np.int64), days.patients * days.span
    cells = day_rows(row, events["day"].to_numpy(), days.span), column
    own = sparse.csc_array((np.ones(len(row), bool), cells))
    ends, cut = days.starts[at] + own.indptr[1:], days.starts[at]
    parts = [days.days[:cut], own.indices.astype(np.int64) + first, days.days[cut:]]
    return replace(
        days,
        starts=np.concatenate([days.starts[: at + 1], ends, days.starts[at + 1 :] + own.nnz]),
        days=np.concatenate(parts, dtype=sparse.get_index_dtype(maxval=2 * first)),
    )
