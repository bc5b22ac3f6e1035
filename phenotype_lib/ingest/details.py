"""Reads what a source says of an event beyond its code and day. No such cell loses its row."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from phenotype_lib.dataset.hashes import stable_hash
from phenotype_lib.dataset.layout import DETAILS, EVENTS
from phenotype_lib.dataset.visit_types import visit_types
from phenotype_lib.tables.dates import DateEvidence, read_dates
from phenotype_lib.tables.distinct import factorized
from phenotype_lib.tables.numbers import CommaEvidence, read_numbers
from phenotype_lib.tables.table import NO_VALUE, NULLS, NULLS_OR_WORDS, filled, trimmed
from phenotype_lib.tables.typed import as_text

_EXACT_BITS = 53  # the engine compares visits as floats
_PRINCIPAL = r"(?i)^(primary|principal)$"
_NO_END = r"(^|\D)(2999|4712|9999)(\D|$)|^99991231$"


@dataclass(frozen=True)
class Findings:
    """What some cells of one detail showed."""

    commas: CommaEvidence = field(default_factory=CommaEvidence)
    unreadable: bool = False
    """Whether a cell was left empty, since it is not of the column's type."""

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(self.commas + other.commas, self.unreadable | other.unreadable)


class DetailReader:
    """Reads one batch. `decimal_commas` has the details that use one, once that is known."""

    def __init__(
        self, date_format: str | None, order: str | None, decimal_commas: frozenset[str] | None
    ) -> None:
        self.date_format, self.order, self.decimal_commas = date_format, order, decimal_commas
        self.dates: list[DateEvidence] = []
        self.findings: dict[str, Findings] = {}

    def read(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The details that `rows` has, as they are stored. A value that is no number becomes
        the result, unless there is one."""
        columns, words = {}, None
        for name in [name for name in DETAILS if name in rows.columns and rows[name].count()]:
            columns[name], unread = self._column(rows[name])
            if name == "value":
                words = unread
            elif unread is not None:
                self.findings[name] = replace(self.findings.get(name, Findings()), unreadable=True)
        if words is not None:
            columns["result"] = columns["result"].fill_null(words) if "result" in columns else words
        return pl.DataFrame(columns)

    def _column(self, cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """The values, and the text of the cells that gave none, if there are any."""
        name, dtype = cells.name, EVENTS[cells.name]
        if cells.dtype == dtype == pl.Float64:
            return cells.set(~cells.is_finite().fill_null(False), None), None
        if cells.dtype.is_integer() and name in ("visit", "order"):
            numbers = cells.cast(dtype, strict=False)
            if name == "order" or (numbers.abs() < 2**_EXACT_BITS).all():
                return numbers, None
        distinct, places = factorized(cells)
        text = trimmed(as_text(pl.first(), distinct.dtype).cast(pl.String))
        # "None" and "NA" can be results.
        nulls = (*NO_VALUE, *(NULLS if name == "result" else NULLS_OR_WORDS))
        texts = distinct.to_frame().select(filled(text, nulls)).to_series()
        values = self._typed(name, texts)
        unread = texts.set(values.is_not_null(), None)
        if name == "end":
            unread = unread.set(unread.str.contains(_NO_END).fill_null(False), None)
        return values[places], unread[places] if unread.count() else None

    def _typed(self, name: str, texts: pl.Series) -> pl.Series:
        dtype = EVENTS[name]
        if name == "visit":
            return _visit_numbers(texts)
        if name == "visit_type":
            return visit_types(texts)
        if dtype == pl.String:
            return texts
        if dtype == pl.Date:
            days, evidence = read_dates(texts, self.date_format, self.order)
            self.dates.append(evidence)
            return days
        if dtype.is_float():
            comma = None if self.decimal_commas is None else name in self.decimal_commas
            numbers, commas = read_numbers(texts, comma)
            self.findings[name] = Findings(commas)
            return numbers
        if name == "position":
            texts = texts.str.replace(_PRINCIPAL, "1")
        whole = texts.str.replace(r",00?$|\.0+$", "").str.replace_all(r",(\d{3})", "${1}")
        return whole.cast(dtype, strict=False)


def _visit_numbers(ids: pl.Series) -> pl.Series:
    """An id that is a plain number stays that number. Any other becomes its hash."""
    numbers = ids.cast(pl.Int64, strict=False)
    plain = (numbers.cast(pl.String) == ids) & (numbers.abs() < 2**_EXACT_BITS)
    hashes = stable_hash(ids.fill_null(""), "visit") >> np.uint64(64 - _EXACT_BITS)
    hashed = pl.when(ids.is_not_null()).then(pl.Series(hashes).cast(pl.Int64))
    return pl.select(pl.when(plain).then(numbers).otherwise(hashed)).to_series()
