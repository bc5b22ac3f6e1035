"""Reads the code lists and the include and exclude rules of a cohort's YAML file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from phenotype_lib.codes import is_pattern, parse_entry
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import Age, Condition, Count, Group, Sex, within
from phenotype_lib.features.definitions import condition_of
from phenotype_lib.features.ranges import read_range, require_common_days
from phenotype_lib.features.windows import ALWAYS, Days, days_text
from phenotype_lib.library.definitions import SEXES, UNITS, Concept, Rule
from phenotype_lib.tables.documents import Node

Lookup = Callable[[str], tuple[str, Concept | Rule]]
"""From `NAME` or `NAME@V` to the `NAME@V` that it means, and its definition."""

UP_TO_INDEX: Days = (None, 0)
MAX_DEPTH = 20
GROUPS: tuple[Literal["all", "any", "none"], ...] = ("all", "any", "none")
SUBJECTS = ("codes", "concept", *GROUPS, "age", "sex")
COUNTING = ("min_count", "max_count", "unit")


def one_of(node: Node, keys: tuple[str, ...]) -> str:
    given = [key for key in keys if node[key]]
    if len(given) != 1:
        node.fail(f"needs exactly one of the keys {', '.join(keys)}.")
    return given[0]


def refuse_keys(node: Node, keys: tuple[str, ...], reason: str) -> None:
    for key in keys:
        if node[key]:
            node[key].fail(f"{reason} Leave it out.")


class RuleReader:
    """Gives each rule's condition, and the rule in words."""

    def __init__(self, lookup: Lookup, *, indexed: bool) -> None:
        self.lookup, self.indexed = lookup, indexed

    def match(self, node: Node) -> tuple[Count, str]:
        """The events of an index or an outcome: `codes`, or a `concept`."""
        condition, text = self._events(node)
        if not isinstance(condition, Count):
            node["concept"].fail(f"is the rule {text}, which has no date. Name a concept.")
        return condition, text

    def rule(self, node: Node, outer: Days | None = None, depth: int = 0) -> tuple[Condition, str]:
        node.keys(optional=(*SUBJECTS, "days", *COUNTING, "name"))
        if not any(node[key] for key in SUBJECTS):
            node.fail(f"needs one of the keys {', '.join(SUBJECTS)}.")
        if depth > MAX_DEPTH:
            node.fail(f"is nested more than {MAX_DEPTH} deep.")
        days = read_range(node["days"]) if node["days"] else outer
        parts = [self._group(node[key], key, days, depth) for key in GROUPS if node[key]]
        if node["codes"] or node["concept"]:
            parts.insert(0, self._counted(node, days))
        else:
            refuse_keys(node, COUNTING, "applies only to `codes` or a `concept`.")
        if not parts:
            refuse_keys(node, ("days",), "has no meaning for age and sex.")
        conditions, texts = zip(*parts, *_person(node), strict=True)
        condition = conditions[0] if len(conditions) == 1 else Group("all", conditions)
        condition = within(condition, days or ALWAYS)
        require_common_days(node, condition)
        return condition, node["name"].text(" and ".join(texts))

    def _group(
        self, node: Node, needs: Literal["all", "any", "none"], days: Days | None, depth: int
    ) -> tuple[Condition, str]:
        if not node.items():
            node.fail("needs at least one rule.")
        parts, texts = zip(*(self.rule(one, days, depth + 1) for one in node.items()), strict=True)
        return Group(needs, parts), f"{needs} of ({'; '.join(texts)})"

    def _counted(self, node: Node, days: Days | None) -> tuple[Condition, str]:
        condition, text = self._events(node)
        if not isinstance(condition, Count):
            refuse_keys(node, COUNTING, f"does not apply to the rule {text}.")
        elif any(node[key] for key in COUNTING):
            condition = _with_limits(condition, node)
            text += f" ({_limits_text(condition)})"
        if days is None and self.indexed:
            return _up_to_index(condition), f"{text} {days_text(UP_TO_INDEX)}"
        return condition, text if days is None else f"{text} {days_text(days)}"

    def _events(self, node: Node) -> tuple[Condition, str]:
        if one_of(node, ("codes", "concept")) == "codes":
            return read_codes(node["codes"])
        name = node["concept"].text()
        try:
            ref, definition = self.lookup(name)
        except PhenoloopError as error:
            node["concept"].fail(f"cannot be used. {error}")
        return condition_of(definition), ref


def read_codes(node: Node) -> tuple[Count, str]:
    entries = list(dict.fromkeys(map(_entry, node.items())))
    if not entries:
        node.fail("needs at least one code, such as [ICD9CM:311].")
    codes = tuple(entry for entry in entries if not is_pattern(entry))
    more = f" and {len(entries) - 3:,} more" if len(entries) > 3 else ""
    return Count(codes, tuple(filter(is_pattern, entries))), ", ".join(entries[:3]) + more


def _entry(node: Node) -> str:
    if isinstance(node.value, dict):
        node.fail("must be SYSTEM:code, with no space after the colon.")
    text = node.text()
    try:
        return parse_entry(text)
    except PhenoloopError as error:
        node.fail(f"is not a code. {error}")


def _up_to_index(condition: Condition) -> Condition:
    """A count with no window of its own looks back from the index."""
    if isinstance(condition, Group):
        return replace(condition, parts=tuple(map(_up_to_index, condition.parts)))
    if isinstance(condition, Count) and condition.days == ALWAYS:
        return replace(condition, days=UP_TO_INDEX)
    return condition


def _with_limits(count: Count, node: Node) -> Count:
    most = node["max_count"].integer(minimum=0) if node["max_count"] else None
    least = node["min_count"].integer(count.least if most is None else 0, minimum=int(most is None))
    if most is not None and most < least:
        node["max_count"].fail("is below min_count.")
    return replace(count, least=least, most=most, unit=node["unit"].choice(UNITS, count.unit))


def _limits_text(count: Count) -> str:
    return f"{_range_text(count.least or None, count.most)} {count.unit}"


def _range_text(least: int | None, most: int | None) -> str:
    if most is None:
        return f"{least or 0} or more"
    return f"at most {most}" if least is None else f"{least} to {most}"


def _person(node: Node) -> list[tuple[Condition, str]]:
    parts: list[tuple[Condition, str]] = []
    if node["age"]:
        ages = read_range(node["age"])
        parts.append((Age(*ages), f"age {_range_text(*ages)}"))
    if node["sex"]:
        sex = node["sex"].choice((*SEXES, "female", "male"))[0].upper()
        parts.append((Sex(sex), f"sex {sex}"))
    return parts
