"""An entry of a mapping's `events`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, CodeError, system_name
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.sources.layout import Cell, Layout
from phenotype_lib.sources.mapping.fields import Fields, fields_of, folded
from phenotype_lib.sources.mapping.origins import ORIGIN_KEYS, Origins
from phenotype_lib.sources.source import Rows
from phenotype_lib.tables import column_name
from phenotype_lib.tables.documents import Node
from phenotype_lib.tables.table import filled
from phenotype_lib.vocabulary.spelling import spelled, whole_number

_CODE_KEYS = ("code", "system", "split", "name", "map")
_ROW_KEYS = ("patient_id", "date", "date_format", "count", "key", "keep", "leave_out", "codes")
EVENT_KEYS = (*ORIGIN_KEYS, *_ROW_KEYS, *_CODE_KEYS)
_LEFT_OUT = "left out by the mapping"
_SYSTEM_COLUMNS = ("system", "sys", "type", "version", "vocabulary", "vocabulary_id", "set")


def events_of(origins: Origins, entry: Node, earlier: list[Rows]) -> Iterator[Rows]:
    groups = _groups(entry)
    date_format = origins.setting(entry, "date_format").text("") or None
    # Named by its code columns, so that rearranging a mapping makes no loaded file look new.
    name = content_hash([group["code"].value for group in groups])[:12]
    part = f"{name} {len({rows.part for rows in earlier if rows.part.startswith(name)})}"
    for fields in fields_of(origins, entry):
        shared = {"patient_id": fields.one(origins.setting(entry, "patient_id"))}
        shared |= {key: fields.one(entry[key]) for key in ("date", "count") if entry[key]}
        if entry["key"]:
            shared["key"] = pl.concat_str(map(filled, fields.each(entry["key"])), separator="\x1f")
        excuse = _excuse(fields, entry)
        cells = [replace(cell, excuse=excuse) for g in groups for cell in _cells(fields, g)]
        _refuse_overlap(entry, cells)
        yield Layout(shared, cells).rows(fields.table, part=part, date_format=date_format)


def system_in(fields: Fields, node: Node) -> pl.Expr:
    """A system's name, or `{column: ...}`."""
    if isinstance(node.value, dict):
        for value in node["values"].entries().values():
            _fixed_system(value)
        return fields.one(node)
    system = _fixed_system(node)
    if column_name(system).endswith(_SYSTEM_COLUMNS) and fields.table.has(system):
        node.fail(f"is a system's name. To read it from the column, write {{column: {system}}}.")
    return pl.lit(system)


def _fixed_system(node: Node) -> str:
    try:
        system = system_name(node.text())
    except CodeError as error:
        node.fail(f"is not valid: {error}.")
    if system not in SYSTEMS and re.fullmatch(r"(?i)icd[-_ ]?(9|10)?", system):
        node.fail(f"must say which ICD it is. Standard systems: {', '.join(SYSTEMS)}.")
    return system


def _groups(entry: Node) -> list[Node]:
    """The entry itself, or the items of its `codes`: each has columns of one system."""
    if not entry["codes"]:
        groups = [entry]
    elif beside := [key for key in _CODE_KEYS if entry[key]]:
        entry.fail(f"has {beside[0]!r} beside 'codes'. Move it into an item of 'codes'.")
    else:
        groups = [item.keys(optional=_CODE_KEYS) for item in entry["codes"].items()]
    for group in groups or [entry]:
        for key in ("code", "system"):
            if not group[key]:
                group.fail(f"needs the key {key!r}. Valid keys: {', '.join(EVENT_KEYS)}.")
    return groups


def _cells(fields: Fields, group: Node) -> list[Cell]:
    codes, system = fields.each(group["code"]), system_in(fields, group["system"])
    separator = group["split"].text("") or None
    if group["name"] and (separator or len(codes) > 1):
        group["name"].fail("needs one code in each row. For more, use the section 'names'.")
    name = fields.one(group["name"]).cast(pl.String) if group["name"] else None
    lookup = _map(fields.origins, group["map"]) if group["map"] else None
    verbatim = lookup is None and not any(
        isinstance(item.value, dict) for item in group["code"].items()
    )
    cell = partial(
        Cell, system=system, separator=separator, lookup=lookup, name=name, verbatim=verbatim
    )
    return [cell(code.cast(pl.String)) for code in codes]


def _refuse_overlap(entry: Node, cells: list[Cell]) -> None:
    for cell, other in combinations(cells, 2):
        if cell.code.meta.eq(other.code):
            column = cell.code.meta.root_names()[0]
            entry.fail(f"reads the column {column!r} twice, which would double its codes.")


def _excuse(fields: Fields, entry: Node) -> pl.Expr | None:
    tests = []
    for key in ("keep", "leave_out"):
        for column, values in entry[key].entries().items():
            listed = [text.lower() for text in values.texts()] or values.fail("needs values.")
            among = folded(fields.column(column, values)).fill_null("").is_in(listed)
            tests.append(~among if key == "keep" else among)
    return pl.when(pl.any_horizontal(tests)).then(pl.lit(_LEFT_OUT)) if tests else None


def _map(origins: Origins, node: Node) -> pl.DataFrame:
    """Local ids to standard codes. An id with several rows gives an event for each."""
    if node.key not in origins.lookups:
        node.keys(required=["from", "to"], optional=["system", *ORIGIN_KEYS])
        system = _fixed_system(node["system"]) if node["system"] else "RxNorm"
        rows = pl.concat(
            origins.frame(f.table, {"code": f.one(node["from"]), "to_code": f.one(node["to"])})
            for f in fields_of(origins, node)
        )
        target = whole_number(pl.col("to_code")) if system == "RxNorm" else pl.col("to_code")
        rows = rows.with_columns(to_code=filled(target).replace("0", None)).drop_nulls().unique()
        if invalid := rows.filter(spelled(system, pl.col("to_code")).is_null()).height:
            node["to"].fail(
                f"holds {invalid:,} values that are no {system} codes. Mend them, list them "
                "under 'missing', or give the map's 'system'."
            )
        origins.lookups[node.key] = rows.with_columns(to_system=pl.lit(system))
    return origins.lookups[node.key]
