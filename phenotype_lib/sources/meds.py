"""The Medical Event Data Standard, 0.4: a native folder, or its shards in one file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.sources.meds_codes import split_code, unit_in
from phenotype_lib.sources.recognition import MEDS_COLUMNS, meds_files
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables import ROW, Table, open_table
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import Batch, Piece, readable

_BIRTH, _DEATH = "MEDS_BIRTH", "MEDS_DEATH"
_SEX = r"(?i:gender|sex)(?:[/:_]+((?i:f|m|female|male)))?$"
_ATTRIBUTE = rf"^(?:{_BIRTH}|{_DEATH}|{_SEX})"
_STATIC = "static measurement, without a time"
_EVENT = ("patient_id", "date", "system", "code")
_DETAILS = {
    "value": ("numeric_value", "value"),
    "result": ("text_value",),
    "unit": ("unit", "units", "valueuom"),
    "end": ("end", "end_time"),
    "visit": ("visit_id", "hadm_id"),
}
"""The columns that may hold each. MEDS itself names only `numeric_value` and `text_value`."""
_PARENTS = "parent_codes"
_METADATA = pl.Schema(
    {"code": pl.String(), "description": pl.String(), _PARENTS: pl.List(pl.String)}
)


def read_meds(export: Export) -> Source:
    paths = meds_files(export)
    if not paths:
        raise export.lacking("Parquet file", "MEDS")
    metadata = _metadata(export)
    spellings = {
        code: split_code(code, tuple(parents or ()))
        for code, parents in metadata.select("code", _PARENTS).iter_rows()
    }
    tables = [open_table(path, required=MEDS_COLUMNS) for path in paths]
    shards = [MedsFile(table.path, _EVENT, 1, table, spellings) for table in tables]
    for table in tables:
        export.note_columns(table, [*MEDS_COLUMNS, *_detail_columns(table).values()])
    # A code's own description comes before that of a local code that stands for it.
    named = metadata.drop_nulls("description").sort(pl.col(_PARENTS).list.len().fill_null(0))
    names = [(*spellings[code], name) for code, name, _ in named.iter_rows()]
    return Source(
        [Rows(shard.path, shard, _EVENT) for shard in shards],
        patients=pl.concat([shard.patients() for shard in shards], how="vertical_relaxed").lazy(),
        names=pl.LazyFrame(
            names, dict.fromkeys(("system", "code", "name"), pl.String), orient="row"
        ),
        files=export.read,
    )


def _detail_columns(table: Table) -> dict[str, str]:
    found = {name: next(filter(table.has, columns), None) for name, columns in _DETAILS.items()}
    return {name: column for name, column in found.items() if column}


@dataclass(frozen=True)
class MedsFile(Table):
    """One file's events. Its codes stay a dictionary, so that each is looked at only once."""

    file: Table
    spellings: Mapping[str, tuple[str, str]]

    def estimated_rows(self) -> int:
        return self.file.estimated_rows()

    def pieces(self) -> list[Piece]:
        return self.file.pieces()

    def batches(self, piece: Piece, columns: Sequence[str]) -> Iterator[Batch]:
        start, end = piece
        code = pl.col("code").cast(pl.Categorical(pl.Categories.random()))
        with _as_meds(self.path):
            rows = self._scan().slice(start, end - start).with_columns(code).collect()
        rows = rows.drop(name for name in _DETAILS if name in rows and not rows[name].count())
        yield Batch(self._events(rows.with_row_index(ROW)), rows.height)

    def patients(self) -> pl.DataFrame:
        """Births, deaths and sexes, which MEDS writes as events."""
        code, date = pl.col("code"), pl.col("date")
        with _as_meds(self.path):
            rows = self._scan().filter(code.str.contains(_ATTRIBUTE))
            return rows.select(
                "patient_id",
                birth_date=pl.when(code.str.starts_with(_BIRTH)).then(date),
                death_date=pl.when(code.str.starts_with(_DEATH)).then(date),
                sex=pl.when(~code.str.starts_with("MEDS_")).then(
                    pl.coalesce(code.str.extract(_SEX), pl.col("result").cast(pl.String))
                ),
            ).collect()

    def _scan(self) -> pl.LazyFrame:
        rows = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        subject, time, code = (pl.nth(self.file.place(name)) for name in MEDS_COLUMNS)
        if not rows.select(time).collect_schema().dtypes()[0].is_temporal():
            raise PhenoloopError(f"The 'time' column of {self.path.name} must hold timestamps.")
        columns = _detail_columns(self.file).items()
        details = {name: pl.nth(self.file.place(column)) for name, column in columns}
        return rows.select(
            patient_id=subject,
            date=time.dt.date(),
            code=code.cast(pl.String),
            **{"result": pl.lit(None)} | details,
        )

    def _events(self, rows: pl.DataFrame) -> pl.DataFrame:
        distinct = rows["code"].unique().drop_nulls()
        texts, ids = distinct.cast(pl.String), distinct.cat.physical().to_numpy()
        places = pl.zeros(int(ids.max(initial=0)) + 1, pl.UInt32, eager=True)
        places.scatter(ids, range(len(ids)))
        pairs = [self.spellings.get(text) or split_code(text) for text in texts.to_list()]

        def by_row(values: pl.Series) -> pl.Series:
            return values.gather(places.gather(rows["code"].cat.physical()))

        if (attributes := texts.str.contains(_ATTRIBUTE)).any():
            rows = rows.filter(~by_row(attributes).fill_null(False))
        if "value" in rows and "unit" not in rows:
            rows = rows.with_columns(unit=by_row(unit_in(texts).cast(pl.Categorical)))
        rows = rows.with_columns(
            system=by_row(_enum([system for system, _ in pairs])),
            code=by_row(_enum([code for _, code in pairs])),
        )
        if not rows["date"].has_nulls():
            return rows
        static = pl.col("date").is_null()
        reason = pl.when(static).then(pl.lit(_STATIC, pl.Enum([_STATIC])))
        return rows.with_columns(reason=reason, excused=static)


def _enum(values: list[str]) -> pl.Series:
    texts = pl.Series(values, dtype=pl.String)
    return texts.cast(pl.Enum(texts.unique()))


def _metadata(export: Export) -> pl.DataFrame:
    root = export.path.parent if export.path.name == "data" else export.path
    path = root / "metadata" / "codes.parquet"
    if not path.is_file():
        return _METADATA.to_frame()
    export.read.append(path)
    with _as_meds(path):
        rows = pl.read_parquet(path, glob=False)
        given = rows.select(pl.col(n).cast(kind) for n, kind in _METADATA.items() if n in rows)
    return pl.concat([_METADATA.to_frame(), given], how="diagonal").drop_nulls("code")


def _as_meds(path: Path) -> AbstractContextManager[None]:
    return readable(path, "MEDS", "Check it with the `meds` package, or export it again.")
