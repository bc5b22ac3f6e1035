"""Definitions in words."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from phenotype_lib.library.definitions import GROUPS, OPEN, Concept, Definition, Range, Rule

Row = dict[str, Any]

_GROUP_WORDS = {"all": "all of", "any": "any of", "none": "none of"}
_SEX_WORDS = {"F": "female", "M": "male"}


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "code"), counted(1200, "code")
    ('1 code', '1,200 codes')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], *, limit: int = 5) -> str:
    """
    >>> some(["a", "b", "c"], limit=2)
    'a; b; and 1 more'
    """
    rest = [f"and {len(items) - limit:,} more"] if len(items) > limit else []
    return "; ".join([*items[:limit], *rest])


def products_warning(codes: Sequence[str]) -> str:
    return (
        f"Ingest stores a drug product as its ingredients, so these match nothing: {some(codes)}. "
        "List the ingredients, or ingest with --keep-drug-codes."
    )


def outline(definition: Definition) -> list[str]:
    """Indented lines. A model has a card instead.

    >>> outline(Rule(all=(Concept(("ICD9CM:311",), 2, label="depression@1"),), age=(18, None)))
    ['age 18 or over', 'all of:', '  depression@1: at least 2 days with its 1 code']
    """
    if isinstance(definition, Concept):
        return [_concept(definition)]
    return _rule(definition) if isinstance(definition, Rule) else []


def code_roles(definition: Definition | None) -> dict[str, str]:
    """What each code of a rule does in it: concept by concept, and the exclusions last.

    >>> type_2, type_1 = (Concept((f"local:{n}",), label=f"type {n}@1") for n in (2, 1))
    >>> code_roles(Rule(all=(type_2,), none=(type_1,)))
    {'local:2': 'type 2@1', 'local:1': 'exclusion: type 1@1'}
    """
    if not isinstance(definition, Rule):
        return {}
    roles: dict[str, list[str]] = {}
    concepts = sorted(_concepts_in(definition, excluded=False), key=lambda pair: pair[1])
    for number, (concept, excluded) in enumerate(concepts, 1):
        name = concept.label or f"list {number}"
        for code in concept.codes:
            roles.setdefault(code, []).append(f"exclusion: {name}" if excluded else name)
    return {code: "; ".join(dict.fromkeys(each)) for code, each in roles.items()}


def with_roles(rows: Iterable[Row], definition: Definition | None) -> list[Row]:
    """Rows with a `code`. Those of a rule get their `role`, and are grouped by it."""
    roles = code_roles(definition)
    places = {role: place for place, role in enumerate(dict.fromkeys(roles.values()))}
    marked = (row | {"role": roles[row["code"]]} if row["code"] in roles else row for row in rows)
    return sorted(marked, key=lambda row: places.get(row.get("role", ""), len(places)))


def _concepts_in(part: Concept | Rule, *, excluded: bool) -> Iterator[tuple[Concept, bool]]:
    """An exclusion from an exclusion counts for the rule."""
    if isinstance(part, Concept):
        yield part, excluded
        return
    for group in GROUPS:
        for inner in getattr(part, group):
            yield from _concepts_in(inner, excluded=excluded != (group == "none"))


def _concept(concept: Concept) -> str:
    times = counted(concept.threshold, concept.unit.removesuffix("s"))
    codes = f"{'its' if len(concept.codes) == 1 else 'any of its'} "
    label = f"{concept.label}: " if concept.label else ""
    return f"{label}at least {times} with {codes}{counted(len(concept.codes), 'code')}"


def _rule(rule: Rule) -> list[str]:
    from phenotype_lib.features.windows import days_text

    lines = [_age(rule.age)] if rule.age != OPEN else []
    lines += [_SEX_WORDS[rule.sex]] if rule.sex else []
    window = f", {days_text(rule.days)} from the index" if rule.days != OPEN else ""
    for group in GROUPS:
        if parts := getattr(rule, group):
            lines.append(f"{_GROUP_WORDS[group]}{window}:")
            lines += [f"  {line}" for part in parts for line in _part(part)]
    return lines


def _part(part: Concept | Rule) -> list[str]:
    lines = outline(part)
    if isinstance(part, Concept):
        return lines
    if part.label or sum(not line.startswith(" ") for line in lines) > 1:
        return [f"{part.label or 'together'}:", *(f"  {line}" for line in lines)]
    return lines


def _age(ages: Range) -> str:
    least, most = ages
    if least is None:
        return f"age up to {most}"
    return f"age {least} or over" if most is None else f"age {least} to {most}"
