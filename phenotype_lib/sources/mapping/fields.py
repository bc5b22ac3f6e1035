"""Turns what a mapping says of a value into an expression over one table."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.sources.layout import first_filled, looked_up
from phenotype_lib.sources.mapping.origins import ORIGIN_KEYS, Origins
from phenotype_lib.tables import Table, column_name
from phenotype_lib.tables.documents import Node
from phenotype_lib.tables.header import require_columns
from phenotype_lib.tables.table import NULLS, filled

_RANGE = re.compile(r"(.*?)(\d+)\s*(?:\.\.\.?|…)\s*\1(\d+)")
_MAX_RANGE = 1000
_COLUMN_KEYS = (
    "date",
    "code",
    "name",
    "start",
    "end",
    "birth_date",
    "sex",
    "death_date",
    "column",
    "from",
    "to",
)


def words_in(node: Node) -> list[str]:
    """Every text of an entry. Those that name columns show where a table's header is."""
    if isinstance(node.value, str):
        return [node.value, *_in_range(node.value)]
    inner = node.entries().values() if isinstance(node.value, dict) else node.items()
    keys = list(node.value) if node.key.endswith(("keep", "leave_out")) and node else []
    return keys + [word for item in inner for word in words_in(item)]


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
    entry: Node
    table: Table

    def one(self, node: Node) -> pl.Expr:
        """A column or, of several, the first that is filled."""
        return first_filled(*self.each(node))

    def each(self, node: Node) -> list[pl.Expr]:
        if not node.items():
            node.fail("needs the name of a column.")
        return [cell for item in node.items() for cell in self._cells(item)]

    def column(self, name: str, node: Node) -> pl.Expr:
        if not self.table.has(name):
            self._fail_without(name, node)
        cell = pl.col(column_name(name))
        if missing := self.origins.setting(self.entry, "missing").texts():
            return pl.when(~cell.cast(pl.String).is_in(missing)).then(cell)
        return cell

    def _cells(self, node: Node) -> list[pl.Expr]:
        if isinstance(node.value, dict):
            return [self._derived(node)]
        text = node.text()
        names = [text] if self.table.has(text) else _in_range(text) or self._matching(text)
        return [self.column(name, node) for name in names or [text]]

    def _matching(self, pattern: str) -> list[str]:
        return [name for name in self.table.columns if fnmatchcase(name, column_name(pattern))]

    def _derived(self, node: Node) -> pl.Expr:
        elsewhere = node["file"] or node["query"] or node["by"]
        if elsewhere:
            node.keys(required=["column", "by"], optional=["values", *ORIGIN_KEYS])
        else:
            node.keys(required=["column"], optional=["values", "by", "file", "query"])
        cell = self._looked_up(node) if elsewhere else self.one(node["column"])
        if not node["values"]:
            return cell
        values = {text.lower(): value.text() for text, value in node["values"].entries().items()}
        return folded(cell).replace_strict(values, default=None, return_dtype=pl.String)

    def _looked_up(self, node: Node) -> pl.Expr:
        """A value from another table, such as the date of a diagnosis's encounter."""
        by = node["by"]
        if isinstance(by.value, dict) and len(by.value) != 1:
            by.fail("must be one column, or {this table's column: the other table's}.")
        ((ours, theirs),) = (
            by.entries() if isinstance(by.value, dict) else {by.text(): by}
        ).items()
        if node.key not in self.origins.lookups:
            self.origins.lookups[node.key] = _pairs(self.origins, node, theirs)
        return looked_up(self.column(ours, by), *self.origins.lookups[node.key])

    def _fail_without(self, name: str, node: Node) -> None:
        # A name that is found shows that the header is one, and no patient's row, so it is listed.
        # Other words of the entry, such as its system, may be values of such a row.
        nodes = [
            self.origins.setting(self.entry, "patient_id"),
            *(self.entry[key] for key in _COLUMN_KEYS),
        ]
        names = [
            item.value for node in nodes for item in node.items() if isinstance(item.value, str)
        ]
        known = list(filter(self.table.has, names))[:1]
        try:
            require_columns(self.table.path, self.table.columns, [*known, name])
        except PhenoloopError as error:
            node.fail(f"names a column that is not there. {error}")


def fields_of(origins: Origins, entry: Node) -> list[Fields]:
    words = [*words_in(entry), *words_in(origins.top["patient_id"])]
    return [Fields(origins, entry, table) for table in origins.tables(entry, words)]


def _pairs(origins: Origins, node: Node, key: Node) -> pl.DataFrame:
    parts = (
        origins.frame(
            other.table,
            {"key": filled(other.one(key)), "value": filled(other.one(node["column"]), NULLS)},
        )
        for other in fields_of(origins, node)
    )
    pairs = pl.concat(parts).drop_nulls().unique()
    if clashes := pairs.height - pairs["key"].n_unique():
        node.fail(f"finds a second value for one {key.text()}, in {clashes:,} of the other's rows.")
    return pairs


def folded(cell: pl.Expr) -> pl.Expr:
    """For comparing with a mapping's values, whatever the case."""
    return cell.cast(pl.String).str.to_lowercase()
