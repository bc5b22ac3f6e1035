"""How the library shows an entry's codes."""

from collections.abc import Iterable
from copy import copy
from typing import NotRequired, TypeVar

from typing_extensions import TypedDict

from phenotype_lib.criteria import CohortDefinition, Count, Group, counts_in, wording
from phenotype_lib.library.definitions import Definition, ModelDefinition


class CodeWithRole(TypedDict):
    code: str
    role: NotRequired[str]
    """What the code does in a rule or a cohort."""


Row = TypeVar("Row", bound=CodeWithRole)


def outline(definition: Definition) -> list[str]:
    """Indented lines. A model has a card instead."""
    if isinstance(definition, Count):
        return [wording.beside_codes(definition)]
    return [] if isinstance(definition, ModelDefinition) else wording.outline(definition)


def with_roles(rows: Iterable[Row], definition: Definition | None) -> list[Row]:
    """Rows with a `code`. Those of a rule or a cohort get their `role`, and are grouped by it."""
    roles = _roles(definition)
    places = {role: place for place, role in enumerate(dict.fromkeys(roles.values()))}
    marked = list(map(copy, rows))
    for row in marked:
        if row["code"] in roles:
            row["role"] = roles[row["code"]]
    return sorted(marked, key=lambda row: places.get(roles.get(row["code"], ""), len(places)))


def _roles(definition: Definition | None) -> dict[str, str]:
    if not isinstance(definition, CohortDefinition):
        return wording.code_roles(definition) if isinstance(definition, Group) else {}
    keys: dict[str, list[str]] = {}
    for key, criterion in definition.criteria.items():
        for code in sorted({code for count in counts_in(criterion) for code in count.codes}):
            keys.setdefault(code, []).append(key)
    return {code: "; ".join(own) for code, own in keys.items()}
