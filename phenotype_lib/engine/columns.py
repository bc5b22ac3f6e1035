"""Turns events into the cells of a matrix, whose columns are codes and not codings."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from phenotype_lib.core.codes.roles import NO_CODE
from phenotype_lib.criteria import Count, Phenotype, counts_in
from phenotype_lib.dataset.codings import Codings
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.day_keys import ranges
from phenotype_lib.engine.doubled import written_first
from phenotype_lib.engine.timeline import Timeline


class MatrixColumns:
    """It pickles, and is empty where each coding is its own column."""

    def __init__(self, codings: Codings) -> None:
        same = codings.are_columns(codings.names["code_id"].unique().to_list())
        self._shown = None if same else _with_records(codings)

    def __call__(self, events: Timeline) -> Timeline:
        """With a column's number as each `code`. An event may have several, or none."""
        if (shown := self._shown) is None:
            return events
        ids = np.arange(int(events.code.max(initial=0)) + 2)
        edges = np.searchsorted(shown["code_id"].to_numpy(), ids)
        place, event = ranges(edges.take(events.code), edges.take(events.code + 1))
        column = shown["column"].to_numpy().take(place)
        if (shown["record"] >= 0).any():
            source = shown["record"].to_numpy().take(place)
            parts = (each.take(event) for each in (events.row, events.day, events.code))
            kept = written_first(source, *parts)
            column, event = column[kept], event[kept]
        row, day, count = (each.take(event) for each in (events.row, events.day, events.count))
        return Timeline(row, column, day, count, events.dated, events.counted)

    def of_frame(self, events: pl.DataFrame) -> pl.DataFrame:
        """As above, for `patient`, `code_id`, `date` and `count`."""
        if self._shown is None:
            return events
        patient, code, count = (events[n].to_numpy() for n in ("patient", "code_id", "count"))
        day = events["date"].to_physical().fill_null(0).to_numpy()
        cells = self(Timeline(patient, code, day, count, dated=True, counted=True))
        names = {"patient": cells.row, "code_id": cells.code, "date": cells.day}
        frame = pl.DataFrame(names | {"count": cells.count}).cast({"date": pl.Date})
        return frame.with_columns(pl.when(not events["date"].has_nulls()).then("date"))


def misread(phenotypes: Mapping[str, Phenotype], codings: Codings, *, dated: bool) -> list[str]:
    """Those that count other events in a matrix's columns than under all of the events' codes."""
    shown, named = codings.shown, CodeIds(codings.names)
    columns = CodeIds(shown.select("code").with_row_index("code_id"))

    def differs(count: Count) -> bool:
        seen = shown[columns.of(count.events)]
        spread = pl.col("column").n_unique().over("source") > 1
        twice = seen.filter(spread, pl.col("source") != NO_CODE).height
        adds_up = (count.unit == "events" or not dated) and (count.least > 1 or count.most)
        return set(seen["code_id"]) != set(named.of(count.events)) or bool(twice and adds_up)

    return [name for name, each in phenotypes.items() if any(map(differs, counts_in(each)))]


def _with_records(codings: Codings) -> pl.DataFrame:
    """`code_id, column, record`: `written_first`'s number for a source code within a column."""
    mapped = pl.col("code_id").is_in(codings.table.drop_nulls("standard")["code_id"].implode())
    key, counts = pl.struct("source", "column"), mapped & (pl.col("source") != NO_CODE)
    doubled = counts & (counts.sum().over("source", "column") > 1)
    record = pl.when(doubled).then(key.rank("dense").cast(pl.Int64)).otherwise(-1)
    return codings.shown.select("code_id", "column", record=record)
