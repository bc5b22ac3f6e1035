"""Turns a table with codes in one or many columns into one row for each code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from phenotype_lib.core.codes import SYSTEMS
from phenotype_lib.sources.icd_versions import AMBIGUOUS, SystemChoice
from phenotype_lib.sources.source import Rows
from phenotype_lib.tables import ROW, Table
from phenotype_lib.tables.dates import read_dates
from phenotype_lib.tables.distinct import places_in
from phenotype_lib.tables.table import NULLS, NULLS_OR_WORDS, filled

NO_TEXT = pl.lit(None, pl.String)
_NO_CODE = pl.col("code").is_in(NULLS_OR_WORDS) & (
    pl.col("code").is_in(NULLS) | pl.col("system").is_in(SYSTEMS).fill_null(True)
)


@dataclass(frozen=True)
class Cell:
    """One place in a row where a code may stand."""

    code: pl.Expr
    system: pl.Expr
    separators: Sequence[str] = ()
    """What may stand between several codes in the cell."""
    lookup: pl.DataFrame | None = None
    """`code`, `to_system` and `to_code`. A code that is not in it stays as it is."""
    excuse: pl.Expr | None = None
    """Why the code is left out through no fault of the file; null where it is kept."""
    name: pl.Expr | None = None
    verbatim: bool = True
    """False if the code is looked up, so that it loses no zeros when the cell is a number."""
    details: Mapping[str, pl.Expr] = field(default_factory=dict)
    """Those of its events alone. They go before the layout's fields."""
    choice: SystemChoice | None = None
    """Where the system is told from the code. Then `system` holds where the code leaves it open."""

    def events(self, rows: pl.LazyFrame, shared: Sequence[str]) -> pl.LazyFrame:
        excuse = NO_TEXT if self.excuse is None else self.excuse
        name = NO_TEXT if self.name is None else self.name
        own = {f"__{name}": value for name, value in self.details.items()}
        shared = list(dict.fromkeys([*shared, *own]))
        events = rows.with_columns(**own).select(
            *shared, system=self.system, code=self.code, reason=excuse, name=name
        )
        if self.separators:
            any_of = "|".join(map(pl.escape_regex, sorted(self.separators, key=len, reverse=True)))
            codes = pl.col("code").str.split(any_of, literal=False)
            events = events.with_columns(codes).explode("code")
            text = pl.col("code").str.strip_chars()
            events = events.with_columns(pl.when(text != "").then(text))
        if self.choice:
            told = pl.col("code").map_batches(self.choice.of, pl.String, is_elementwise=True)
            system = pl.coalesce(told, "system")
            fault = pl.when(system.is_null()).then(pl.lit(AMBIGUOUS))
            events = events.with_columns(system=system, reason=pl.coalesce("reason", fault))
        if self.lookup is not None:
            lookup = self.lookup.lazy().with_columns(combination=pl.col("code").is_duplicated())
            events = events.join(lookup, on="code", how="left").select(
                *shared,
                system=pl.coalesce("to_system", "system"),
                code=pl.coalesce("to_code", "code"),
                reason="reason",
                name=pl.when(pl.col("combination").ne_missing(True)).then("name"),
            )
        return events


@dataclass(frozen=True)
class Layout:
    fields: dict[str, pl.Expr]
    """What a row's events share: `patient_id` and any optional column of `Rows`."""
    cells: Sequence[Cell]

    def __call__(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        # Under other names first, since a file may have a column such as `date` for another use.
        shared = {f"__{name}": value for name, value in self.fields.items()}
        rows = rows.with_columns(**shared)
        parts = [cell.events(rows, [ROW, *shared]) for cell in self.cells]
        events = parts[0]
        if len(parts) > 1 or self.cells[0].separators:
            filled_in = [part.drop_nulls("code") for part in parts]
            coded = pl.concat(filled_in, how="diagonal_relaxed").filter(~_NO_CODE)
            # A row without any code stays, once, to be counted as rejected.
            codeless = events.join(coded, on=ROW, how="anti").unique(ROW)
            events = pl.concat([coded, codeless], how="diagonal_relaxed")
        events = events.rename(lambda name: name.removeprefix("__"))
        if all(cell.name is None for cell in self.cells):
            events = events.drop("name")
        if all(cell.excuse is None and not cell.choice for cell in self.cells):
            return events.drop("reason")
        return events.with_columns(excused=pl.col("reason").fill_null(AMBIGUOUS) != AMBIGUOUS)

    def rows(self, table: Table, *, part: str, date_format: str | None = None) -> Rows:
        parts = [(c.code, c.system, c.excuse, c.name, *c.details.values()) for c in self.cells]
        used = [*self.fields.values(), *(e for cell in parts for e in cell if e is not None)]
        columns = columns_in(used)
        coded = columns_in(cell.code for cell in self.cells if cell.verbatim)
        numeric = not table.numeric.isdisjoint(coded)
        return Rows(table.path, table, columns, self, date_format, part, numeric_codes=numeric)


def columns_in(cells: Iterable[pl.Expr]) -> list[str]:
    return list(dict.fromkeys(name for cell in cells for name in cell.meta.root_names()))


def looked_up(cell: pl.Expr, keys: pl.Series, values: pl.Series) -> pl.Expr:
    """The value beside the cell's text among the distinct keys, or null."""
    # Polars' `replace_strict` would index the keys anew for every few thousand rows.
    return cell.cast(pl.String).map_batches(partial(_values_of, keys, values), values.dtype)


def _values_of(keys: pl.Series, values: pl.Series, cells: pl.Series) -> pl.Series:
    return values.gather(places_in(keys, cells))


def first_filled(*columns: str | pl.Expr) -> pl.Expr:
    """For dates, which may be text in one column and typed in the next."""
    cells = [pl.col(column) if isinstance(column, str) else column for column in columns]
    if len(cells) == 1:
        return cells[0]
    *earlier, last = (cell.cast(pl.String) for cell in cells)
    return pl.coalesce(*map(filled, earlier), last)


def day_of(cell: pl.Expr, date_format: str | None = None) -> pl.Expr:
    """For a reader that must compute with a date. Null where it is unreadable or ambiguous."""
    return cell.map_batches(partial(_days, date_format), pl.Date)


def _days(date_format: str | None, cells: pl.Series) -> pl.Series:
    return read_dates(cells, date_format)[0]


def visit_cell(visit_type: pl.Expr, **details: pl.Expr) -> Cell:
    """A visit's own event. Its code is its type."""
    code = visit_type.str.strip_prefix("Visit:")
    return Cell(
        code, pl.lit("Visit"), verbatim=False, details={"domain": pl.lit("visit")} | details
    )


def date_from_parts(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """As text. An unknown month or day is the first, so that no event precedes a birth."""
    rest = [filled(part.cast(pl.String)).fill_null("1").str.zfill(2) for part in (month, day)]
    return pl.concat_str(filled(year.cast(pl.String)), *rest, separator="-")


def new_year(year: pl.Expr) -> pl.Expr:
    return date_from_parts(year, pl.lit(None), pl.lit(None))
