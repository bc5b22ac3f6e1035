"""An entry of a mapping's `events`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import polars as pl

from phenotype_lib.core.hashing import content_hash
from phenotype_lib.sources.detail_names import USER_NAMES
from phenotype_lib.sources.icd_versions import SystemChoice
from phenotype_lib.sources.layout import NO_TEXT, Cell, Layout, day_of
from phenotype_lib.sources.mapping.fields import Fields, fields_of
from phenotype_lib.sources.mapping.keys import (
    CodeKeys,
    CodeMapKeys,
    DerivedColumn,
    EventEntry,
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
    # Named by its code columns, so that rearranging a mapping makes no loaded file look new.
    name = content_hash([group.place.at("code").value for group in entry.groups])[:12]
    part = f"{name} {len({rows.part for rows in earlier if rows.part.startswith(name)})}"
    for fields in fields_of(origins, entry):
        shared = fields.person(entry) | {
            name: fields.one(entry, key) for name, key in USER_NAMES.items() if entry.given(key)
        }
        if entry.key:
            shared["key"] = pl.concat_str(map(filled, fields.each(entry, "key")), separator="\x1f")
        left_out = fields.left_out(entry)
        excuse = None if left_out is None else pl.when(left_out).then(pl.lit(_LEFT_OUT))
        cells = [cell for group in entry.groups for cell in _cells(fields, entry, group)]
        cells = [replace(cell, excuse=excuse) for cell in cells]
        _refuse_overlap(entry, cells)
        yield Layout(shared, cells).rows(fields.table, part=part, date_format=fields.date_format)


def system_in(fields: Fields, part: CodeKeys | NameEntry) -> pl.Expr:
    """A system's name, or `{column: ...}`."""
    system, place = part.system, part.place.at("system")
    if isinstance(system, DerivedColumn):
        return fields.cells(system, place)[0]
    assert isinstance(system, str)
    if column_name(system).endswith(_SYSTEM_COLUMNS) and fields.table.has(system):
        place.fail(f"is a system's name. To read it from the column, write {{column: {system}}}.")
    return pl.lit(system)


def _cells(fields: Fields, entry: EventEntry, group: CodeKeys) -> list[Cell]:
    codes, choice = fields.each(group, "code"), _choice(fields, group)
    system = _system_by_era(fields, entry, group) if choice else system_in(fields, group)
    separators = tuple(filter(None, group.split))
    if group.name and (separators or len(codes) > 1):
        group.place.at("name").fail(
            "needs one code in each row. For more, use the section 'names'."
        )
    if group.ranked and separators:
        group.place.at("ranked").fail("numbers columns, and so cannot stand beside 'split'.")
    name = fields.one(group, "name").cast(pl.String) if group.name else None
    lookup = _map(fields.origins, group.map) if group.map else None
    verbatim = lookup is None and all(isinstance(item, str) for item in group.code)
    return [
        Cell(
            code.cast(pl.String),
            system,
            separators,
            lookup,
            name=name,
            verbatim=verbatim,
            details={"position": pl.lit(str(n))} if group.ranked else {},
            choice=choice,
        )
        for n, code in enumerate(codes, 1)
    ]


def _choice(fields: Fields, group: CodeKeys) -> SystemChoice | None:
    if isinstance(group.system, tuple):
        return SystemChoice(group.system, fields.origins.alike_codes)
    if group.icd10_from:
        group.place.at("icd10_from").fail("needs a list of systems, such as [ICD9CM, ICD10CM].")
    return None


def _system_by_era(fields: Fields, entry: EventEntry, group: CodeKeys) -> pl.Expr:
    """For a code that both versions have."""
    if not group.icd10_from:
        return NO_TEXT
    late = day_of(fields.one(entry, "date"), fields.date_format) >= group.icd10_from
    return pl.when(late).then(pl.lit("ICD10CM")).when(~late).then(pl.lit("ICD9CM"))


def _refuse_overlap(entry: EventEntry, cells: list[Cell]) -> None:
    for cell, other in combinations(cells, 2):
        if cell.code.meta.eq(other.code) and (columns := cell.code.meta.root_names()):
            entry.place.fail(
                f"reads the column {columns[0]!r} twice, which would double its codes. If it "
                "holds both ICD versions, give it once, with `system: [ICD9CM, ICD10CM]`."
            )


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
