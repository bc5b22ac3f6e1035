"""How the library shows an entry's codes."""

from collections.abc import Iterable, Sequence
from typing import Any

from phenotype_lib.core.text import some
from phenotype_lib.criteria import Count, Group, wording
from phenotype_lib.library.definitions import Definition

Row = dict[str, Any]


def products_warning(codes: Sequence[str]) -> str:
    return (
        f"Ingest stores a drug product as its ingredients, so these match nothing: {some(codes)}. "
        "List the ingredients, or ingest with --keep-drug-codes."
    )


def outline(definition: Definition) -> list[str]:
    """Indented lines. A model has a card instead."""
    if isinstance(definition, Count):
        return [wording.beside_codes(definition)]
    return wording.outline(definition) if isinstance(definition, Group) else []


def with_roles(rows: Iterable[Row], definition: Definition | None) -> list[Row]:
    """Rows with a `code`. Those of a rule get their `role`, and are grouped by it."""
    roles = wording.code_roles(definition) if isinstance(definition, Group) else {}
    places = {role: place for place, role in enumerate(dict.fromkeys(roles.values()))}
    marked = (row | {"role": roles[row["code"]]} if row["code"] in roles else row for row in rows)
    return sorted(marked, key=lambda row: places.get(row.get("role", ""), len(places)))
