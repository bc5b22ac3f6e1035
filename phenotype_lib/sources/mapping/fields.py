"""Turns what a mapping says of a value into an expression over one table."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.places import Place
from phenotype_lib.sources.layout import first_filled, looked_up
from phenotype_lib.sources.mapping.keys import DerivedColumn, Part, RowFilter, TableKeys
from phenotype_lib.sources.mapping.offsets import shifted
from phenotype_lib.sources.mapping.origins import Origins
from phenotype_lib.tables import Table, column_name
from phenotype_lib.tables.header import require_columns
from phenotype_lib.tables.table import NULLS, filled

_RANGE = re.compile(r"(.*?)(\d+)\s*(?:\.\.\.?|…)\s*\1(\d+)")
_MAX_RANGE = 1000
_COLUMN_KEYS = (
    *("date", "code", "name", "start", "end"),
    *("birth_date", "sex", "death_date", "column", "from", "to"),
)


def _words_in(value: object) -> list[str]:
    """Every text of an entry. Those that name columns show where a table's header is."""
    if isinstance(value, str):
        return [value, *_in_range(value)]
    if isinstance(value, dict):
        value = [*value.values(), *(value.get("keep") or ()), *(value.get("leave_out") or ())]
    return [word for item in value for word in _words_in(item)] if isinstance(value, list) else []


def _in_range(text: str) -> list[str]:
    """
    >>> _in_range("dx08..dx10")
    ['dx08', 'dx09', 'dx10']
    """
    if not (found := _RANGE.fullmatch(text)):
        return []
    prefix, first, last = found.groups()
    numbers = range(int(first), int(last) + 1)[:_MAX_RANGE]
    return [f"{prefix}{number:0{len(first)}}" for number in numbers]


@dataclass
class Fields:
    """One table of one entry."""

    origins: Origins
    entry: TableKeys
    table: Table

    @property
    def date_format(self) -> str | None:
        return self.origins.owner(self.entry, "date_format").place.at("date_format").value or None

    def left_out(self, entry: RowFilter) -> pl.Expr | None:
        tests = []
        for key, lists in (("keep", entry.keep), ("leave_out", entry.leave_out)):
            for column, values in lists.items():
                place = entry.place.at(key, column)
                listed = [text.lower() for text in values] or place.fail("needs values.")
                among = folded(self.column(column, place)).fill_null("").is_in(listed)
                tests.append(~among if key == "keep" else among)
        return pl.any_horizontal(tests) if tests else None

    def person(self, entry: TableKeys, *keys: str) -> dict[str, pl.Expr]:
        """The patient's id, and those of the keys that the entry gives."""
        patient = self.one(self.origins.owner(entry, "patient_id"), "patient_id")
        return {"patient_id": patient} | {key: self.one(entry, key) for key in entry.given(*keys)}

    def one(self, part: Part, key: str) -> pl.Expr:
        """A column or, of several, the first that is filled."""
        return first_filled(*self.each(part, key))

    def each(self, part: Part, key: str) -> list[pl.Expr]:
        items, place = getattr(part, key), part.place.at(key.removesuffix("_"))
        if not items:
            place.fail("needs the name of a column.")
        return [cell for n, item in enumerate(items) for cell in self.cells(item, place.at(n))]

    def column(self, name: str, place: Place) -> pl.Expr:
        if not self.table.has(name):
            self._fail_without(name, place)
        cell = pl.col(column_name(name))
        if missing := self.origins.owner(self.entry, "missing").missing:
            return pl.when(~cell.cast(pl.String).is_in(missing)).then(cell)
        return cell

    def cells(self, item: str | DerivedColumn, place: Place) -> list[pl.Expr]:
        if isinstance(item, DerivedColumn):
            return [self._derived(item)]
        names = [item] if self.table.has(item) else _in_range(item) or self._matching(item)
        return [self.column(name, place) for name in names or [item]]

    def _matching(self, pattern: str) -> list[str]:
        return [name for name in self.table.columns if fnmatchcase(name, column_name(pattern))]

    def _derived(self, derived: DerivedColumn) -> pl.Expr:
        if derived.fixed:
            return pl.lit(derived.fixed)
        cell = self._looked_up(derived) if derived.by else self.one(derived, "column")
        if derived.unit:
            return self._shifted(derived, self._translated(derived, cell))
        return self._translated(derived, cell)

    def _shifted(self, derived: DerivedColumn, offset: pl.Expr) -> pl.Expr:
        origin = self.one(derived, "after" if derived.after else "before")
        time = self.one(derived, "at") if derived.at else origin
        return shifted(
            origin, time, offset, derived.unit, 1 if derived.after else -1, self.date_format
        )

    @staticmethod
    def _translated(derived: DerivedColumn, cell: pl.Expr) -> pl.Expr:
        if not derived.values:
            return cell
        values = {text.lower(): value for text, value in derived.values.items()}
        return folded(cell).replace_strict(values, default=None, return_dtype=pl.String)

    def _looked_up(self, derived: DerivedColumn) -> pl.Expr:
        """A value from another table, such as the date of a diagnosis's encounter."""
        ((ours, theirs),), place = derived.by.items(), derived.place
        if place.key not in self.origins.lookups:
            self.origins.lookups[place.key] = _pairs(
                self.origins, derived, theirs, place.at("by", ours)
            )
        return looked_up(self.column(ours, place.at("by")), *self.origins.lookups[place.key])

    def _fail_without(self, name: str, place: Place) -> None:
        # A name that is found shows that the header is one, and no patient's row, so it is listed.
        # Other words of the entry, such as its system, may be values of such a row.
        patient = self.origins.owner(self.entry, "patient_id").place.at("patient_id")
        names = [
            item
            for value in (patient.value, *map(self.entry.place.value.get, _COLUMN_KEYS))
            for item in (value if isinstance(value, list) else [value])
            if isinstance(item, str)
        ]
        known = list(filter(self.table.has, names))[:1]
        try:
            require_columns(self.table.path, self.table.columns, [*known, name])
        except PhenoloopError as error:
            place.fail(f"names a column that is not there. {error}")


def fields_of(origins: Origins, entry: TableKeys) -> list[Fields]:
    words = _words_in([entry.place.value, origins.top.place.at("patient_id").value])
    return [Fields(origins, entry, table) for table in origins.tables(entry, words)]


def _pairs(origins: Origins, derived: DerivedColumn, by: str, place: Place) -> pl.DataFrame:
    parts = []
    for other in fields_of(origins, derived):
        key, value = first_filled(*other.cells(by, place)), other.one(derived, "column")
        parts.append(
            origins.frame(other.table, {"key": filled(key), "value": filled(value, NULLS)})
        )
    pairs = pl.concat(parts).drop_nulls().unique()
    if clashes := pairs.height - pairs["key"].n_unique():
        derived.place.fail(
            f"finds a second value for one {by}, in {clashes:,} of the other's rows."
        )
    return pairs


def folded(cell: pl.Expr) -> pl.Expr:
    """For comparing with a mapping's values, whatever the case."""
    return cell.cast(pl.String).str.to_lowercase()
