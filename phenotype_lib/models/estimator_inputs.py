"""The two forms of `X` that the scikit-learn estimators take, as events and members."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.validation import check_array

from phenotype_lib.cohort import Cohort
from phenotype_lib.core.codes import SYSTEMS, expand, parse_entry, system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.engine.index_dates import INDEX_EVENT
from phenotype_lib.models.model import COVARIATES


def histories(cohort: Cohort) -> pl.DataFrame:
    """`cohort.patients()` with each one's events in the feature window, as lists: `code`,
    `count` and, in dated data, `day`, which counts from the index."""
    codes, parts = cohort.dataset.codings.columns.select("code_id", "code"), []
    lists = ["code", "count", *(["day"] if cohort.dataset.dated else [])]
    for shard in cohort.shards:
        seen = cohort.timeline(shard)
        columns = {"row": seen.row, "code_id": seen.code, "count": seen.count, "day": seen.day}
        events = pl.DataFrame(columns).join(codes, on="code_id").group_by("row").agg(lists)
        members = (
            cohort.members(shard).drop("patient", *INDEX_EVENT, strict=False).with_row_index("row")
        )
        parts.append(members.join(events, on="row", how="left", maintain_order="left"))
    return pl.concat(parts).drop("row").with_columns(pl.col(lists).fill_null([]))


@dataclass(frozen=True)
class Samples:
    """As `Evaluator` takes them. Every index is day 0, so a date is a day from the index."""

    events: pl.DataFrame
    members: pl.DataFrame
    codes: pl.DataFrame
    is_matrix: bool
    attributes: tuple[str, ...]
    """Those of `age` and `sex` that X has a column for."""

    @property
    def systems(self) -> set[str]:
        return set(map(system_of, self.codes["code"]))

    def require_named_systems(self, entries: Sequence[str], known: Collection[str] = ()) -> None:
        """Refuse listed codes that stand under another name than that of their system."""
        listed, systems = set(map(system_of, entries)), self.systems
        strange = systems - {*SYSTEMS, *listed, *known}
        bare = [c.split(":", 1)[-1] for c in self.codes["code"] if system_of(c) in strange]
        for system in sorted(listed - systems):
            if expand(entries, [_as_code(f"{system}:{code}") for code in bare]).codes:
                raise PhenoloopError(
                    f"X has no {system} code, and has listed ones under another system's name. "
                    f"Write them as {system}:code."
                )

    @property
    def dated(self) -> bool:
        return not (self.is_matrix or self.events["date"].has_nulls())

    @classmethod
    def of(cls, table: Any, codes: Sequence[str] | None) -> "Samples":
        frame = pl.DataFrame(table) if hasattr(table, "columns") else None
        if frame is not None and isinstance(frame.schema.get("code"), pl.List):
            return cls._listed(frame)
        if frame is not None and codes is None:
            table = frame.drop(COVARIATES, strict=False)
            codes = table.columns
        if codes is None:
            raise PhenoloopError("X has no column names. Give the code of each column as `codes`.")
        counts = sparse.coo_array(check_array(table, accept_sparse=True, ensure_non_negative=True))
        if counts.shape[1] != len(codes):
            raise PhenoloopError(f"X has {counts.shape[1]} columns, for {len(codes)} codes.")
        if (counts.data % 1).any():
            raise PhenoloopError("X must hold whole counts. Scale or weigh after this step.")
        names = pl.Series(list(codes), dtype=pl.String)
        cells = {"patient": counts.row, "code": names.gather(counts.col), "count": counts.data}
        events = pl.DataFrame(cells).with_columns(day=None)
        return cls._coded(events, names, frame, counts.shape[0], is_matrix=True)

    @classmethod
    def _listed(cls, frame: pl.DataFrame) -> "Samples":
        lists = frame.select(pl.selectors.by_name("code", "count", "day", require_all=False))
        events = lists.with_row_index("patient").explode(lists.columns).drop_nulls("code")
        usual = {"count": 1, "day": None}
        events = events.with_columns(**{k: v for k, v in usual.items() if k not in lists.columns})
        names = events["code"].cast(pl.String).unique()
        return cls._coded(events, names, frame, frame.height, is_matrix=False)

    @classmethod
    def _coded(
        cls,
        events: pl.DataFrame,
        names: pl.Series,
        frame: pl.DataFrame | None,
        size: int,
        *,
        is_matrix: bool,
    ) -> "Samples":
        parsed = {name: _as_code(name) for name in names}
        ids = {code: number for number, code in enumerate(sorted(set(parsed.values())))}
        id_of = {name: ids[code] for name, code in parsed.items()}
        coded = events.filter(pl.col("count") > 0).select(
            pl.col("patient", "count").cast(pl.UInt32),
            code_id=pl.col("code").cast(pl.String).replace_strict(id_of, return_dtype=pl.UInt32),
            date=pl.col("day").cast(pl.Int32).cast(pl.Date),
        )
        codes = pl.DataFrame({"code": list(ids)}, {"code": pl.String}).with_row_index("code_id")
        given = [frame[name] for name in COVARIATES if frame is not None and name in frame.columns]
        attributes = tuple(column.name for column in given)
        return cls(coded.sort("code_id"), _members(given, size), codes, is_matrix, attributes)


def _as_code(name: str) -> str:
    """A column that is no code stays as it is, and no concept can list it."""
    with suppress(PhenoloopError):
        return parse_entry(name)
    return name


def _members(given: Sequence[pl.Series], size: int) -> pl.DataFrame:
    return (
        pl.DataFrame({"patient": np.arange(size, dtype=np.uint32)})
        .with_columns(
            index_date=pl.lit(0).cast(pl.Date),
            age=pl.lit(None, pl.Int16),
            sex=pl.lit(None, pl.String),
        )
        .with_columns(given)
    )
