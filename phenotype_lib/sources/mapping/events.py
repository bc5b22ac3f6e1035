"""An entry of a mapping's `events`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import polars as pl

from phenotype_lib.core.hashing import content_hash
from phenotype_lib.sources.layout import Cell, Layout
from phenotype_lib.sources.mapping.fields import Fields, fields_of, folded
from phenotype_lib.sources.mapping.keys import (
    CodeKeys,
    CodeMapKeys,
    EventEntry,
    EventValues,
    NameEntry,
)
from phenotype_lib.sources.mapping.origins import Origins
from phenotype_lib.sources.source import Rows
from phenotype_lib.tables import column_name
from phenotype_lib.tables.table import filled
from phenotype_lib.vocabulary.spelling import spelled, whole_number

_LEFT_OUT = "left out by the mapping"
_SYSTEM_COLUMNS = ("system", "sys", "type", "version", "vocabulary", "vocabulary_id", "set")


def events_of(origins: Origins, entry: EventEntry, earlier: list[Rows]) -> Iterator[Rows]:
    date_format = origins.owner(entry, "date_format").place.at("date_format").value or None
    # Named by its code columns, so that rearranging a mapping makes no loaded file look new.
    name = content_hash([group.place.at("code").value for group in entry.groups])[:12]
    part = f"{name} {len({rows.part for rows in earlier if rows.part.startswith(name)})}"
    for fields in fields_of(origins, entry):
        shared = fields.person(entry, *EventValues.model_fields)
        if entry.key:
            shared["key"] = pl.concat_str(map(filled, fields.each(entry, "key")), separator="\x1f")
        excuse = _excuse(fields, entry)
        cells = [replace(cell, excuse=excuse) for g in entry.groups for cell in _cells(fields, g)]
        _refuse_overlap(entry, cells)
        yield Layout(shared, cells).rows(fields.table, part=part, date_format=date_format)


def system_in(fields: Fields, part: CodeKeys | NameEntry) -> pl.Expr:
    """A system's name, or `{column: ...}`."""
    system, place = part.system, part.place.at("system")
    if not isinstance(system, str):
        return fields.cells(system, place)[0]
    if column_name(system).endswith(_SYSTEM_COLUMNS) and fields.table.has(system):
        place.fail(f"is a system's name. To read it from the column, write {{column: {system}}}.")
    return pl.lit(system)


def _cells(fields: Fields, group: CodeKeys) -> list[Cell]:
    codes, system = fields.each(group, "code"), system_in(fields, group)
    separator = group.split or None
    if group.name and (separator or len(codes) > 1):
        group.place.at("name").fail(
            "needs one code in each row. For more, use the section 'names'."
        )
    name = fields.one(group, "name").cast(pl.String) if group.name else None
    lookup = _map(fields.origins, group.map) if group.map else None
    verbatim = lookup is None and all(isinstance(item, str) for item in group.code)
    cell = partial(
        Cell, system=system, separator=separator, lookup=lookup, name=name, verbatim=verbatim
    )
    return [cell(code.cast(pl.String)) for code in codes]


def _refuse_overlap(entry: EventEntry, cells: list[Cell]) -> None:
    for cell, other in combinations(cells, 2):
        if cell.code.meta.eq(other.code):
            column = cell.code.meta.root_names()[0]
            entry.place.fail(f"reads the column {column!r} twice, which would double its codes.")


def _excuse(fields: Fields, entry: EventEntry) -> pl.Expr | None:
    tests = []
    for key, lists in (("keep", entry.keep), ("leave_out", entry.leave_out)):
        for column, values in lists.items():
            place = entry.place.at(key, column)
            listed = [text.lower() for text in values] or place.fail("needs values.")
            among = folded(fields.column(column, place)).fill_null("").is_in(listed)
            tests.append(~among if key == "keep" else among)
    return pl.when(pl.any_horizontal(tests)).then(pl.lit(_LEFT_OUT)) if tests else None


def _map(origins: Origins, keys: CodeMapKeys) -> pl.DataFrame:
    """Local ids to standard codes. An id with several rows gives an event for each."""
    system, key = keys.system, keys.place.key
    if key not in origins.lookups:
        rows = pl.concat(
            origins.frame(f.table, {"code": f.one(keys, "from_"), "to_code": f.one(keys, "to")})
            for f in fields_of(origins, keys)
        )
        target = whole_number(pl.col("to_code")) if system == "RxNorm" else pl.col("to_code")
        rows = rows.with_columns(to_code=filled(target).replace("0", None)).drop_nulls().unique()
        if invalid := rows.filter(spelled(system, pl.col("to_code")).is_null()).height:
            keys.place.at("to").fail(
                f"holds {invalid:,} values that are no {system} codes. Mend them, list them "
                "under 'missing', or give the map's 'system'."
            )
        origins.lookups[key] = rows.with_columns(to_system=pl.lit(system))
    return origins.lookups[key]
