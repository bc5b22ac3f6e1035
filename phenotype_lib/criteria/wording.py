"""Criteria in words, for attrition tables, pages, cards and exports alike."""

from collections.abc import Iterator
from dataclasses import replace

from phenotype_lib.core.text import counted, some
from phenotype_lib.criteria.cohorts import Index, Outcome
from phenotype_lib.criteria.nodes import (
    ALL,
    ANY,
    NONE,
    Age,
    Count,
    Criterion,
    Group,
    Phenotype,
    Sex,
)
from phenotype_lib.criteria.windows import ALWAYS, Days

_NEEDS = {ALL: "all of", ANY: "any of", NONE: "none of"}


def days_text(days: Days) -> str:
    """
    >>> days_text((None, 0)), days_text((1, 365))
    ('up to day 0', 'on days 1 to 365')
    """
    start, end = days
    if start is None:
        return "at any time" if end is None else f"up to day {end}"
    return f"from day {start}" if end is None else f"on days {start} to {end}"


def sentence(criterion: Criterion, codes: str = "") -> str:
    """One line. A part with a name or a label goes by it. `codes` stands for a concept's list.

    >>> depression = Count.of(["ICD9CM:311"], 2, label="depression@1")
    >>> sentence(Group.of(all=[depression], none=[Count.of(["local:x"])], age=(18, None)))
    'depression@1 (on 2 or more days) and none of (local:x) and age 18 or more'
    >>> sentence(Count.of(["ICD9CM:311"], 3, "events"), "any of these codes")
    'any of these codes (3 or more times)'
    """
    if criterion.name:
        return criterion.name
    match criterion:
        case Count():
            subject = codes or criterion.label or some(criterion.codes, limit=3)
            return f"{subject}{_times(criterion)}{_window(criterion.days)}"
        case Age(least, most):
            return f"age {_range(least, most)}"
        case Sex(sex):
            return "female" if sex == "F" else "male"
    parts = list(map(sentence, criterion.parts))
    text = f"{_needs(criterion)} ({'; '.join(parts)})"
    if criterion.needs == ALL and (criterion.days == ALWAYS or len(parts) == 1):
        text = " and ".join(parts)
    return f"{criterion.label or text}{_window(criterion.days)}"


def outline(criterion: Criterion) -> list[str]:
    """Indented lines, which go into every named part.

    >>> outline(Group.of(any=[Count.of(["local:x"], label="x@1")], days=(-30, 0), sex="F"))
    ['all of, on days -30 to 0:', '  any of:', '    x@1', '  female']
    """
    title = criterion.name or criterion.label
    if not isinstance(criterion, Group):
        unnamed = sentence(replace(criterion, name=""))
        return [f"{title}: {unnamed}" if criterion.name else unnamed]
    lines = [line for part in criterion.parts for line in outline(part)]
    if criterion.needs != ALL or len(criterion.parts) > 1 or criterion.days != ALWAYS:
        window = f",{_window(criterion.days)}".rstrip(",")
        lines = [f"{_needs(criterion)}{window}:", *(f"  {line}" for line in lines)]
    return [f"{title}:", *(f"  {line}" for line in lines)] if title else lines


def beside_codes(phenotype: Phenotype) -> str:
    """For a place that lists a concept's codes."""
    size = len(phenotype.codes)
    return sentence(phenotype, "its code" if size == 1 else f"any of its {counted(size, 'code')}")


def index_text(index: Index | None) -> str:
    """
    >>> index_text(Index("first", Count.of(["RxNorm:4493"])))
    'the first of RxNorm:4493'
    """
    if index is None:
        return "none"
    if index.match:
        return f"the {index.pick} of {sentence(index.match)}"
    if index.pick == "date":
        return "the day of scoring" if index.rolling else str(index.date)
    return f"a date in {index.table.path.name}" if index.table else "a date from a file"


def outcome_text(outcome: Outcome | None) -> str:
    if outcome is None:
        return "none"
    what = "death" if outcome.source == "death" else "a label from a file"
    if outcome.match:
        what = sentence(outcome.match)
    elif outcome.table:
        return f"{outcome.table.column or 'the label'} in {outcome.table.path.name}"
    return f"{what}{_window(outcome.days or ALWAYS)}"


def code_roles(criterion: Criterion) -> dict[str, str]:
    """What each code of a rule does in it: concept by concept, and the exclusions last.

    >>> type_2, type_1 = (Count.of([f"local:{n}"], label=f"type {n}@1") for n in (2, 1))
    >>> code_roles(Group.of(all=[type_2], none=[type_1]))
    {'local:2': 'type 2@1', 'local:1': 'exclusion: type 1@1'}
    """
    roles: dict[str, list[str]] = {}
    counts = sorted(_signed(criterion, excluded=False), key=lambda pair: pair[1])
    for number, (count, excluded) in enumerate(counts if isinstance(criterion, Group) else (), 1):
        name = count.label or f"list {number}"
        for code in count.codes:
            roles.setdefault(code, []).append(f"exclusion: {name}" if excluded else name)
    return {code: "; ".join(dict.fromkeys(each)) for code, each in roles.items()}


def _signed(part: Criterion, *, excluded: bool) -> Iterator[tuple[Count, bool]]:
    """An exclusion from an exclusion counts for the rule."""
    if isinstance(part, Count | Group) and part.most is not None and not part.least:
        excluded = not excluded
    if isinstance(part, Count):
        yield part, excluded
    for inner in part.parts if isinstance(part, Group) else ():
        yield from _signed(inner, excluded=excluded)


def _needs(group: Group) -> str:
    return _NEEDS.get(group.needs) or f"{_range(group.least or None, group.most)} of"


def _times(count: Count) -> str:
    if (count.least, count.most) == (1, None):
        return ""
    if count.most == 0:
        return " (never)"
    limits = _range(count.least or None, count.most)
    return f" (on {limits} days)" if count.unit == "days" else f" ({limits} times)"


def _range(least: int | None, most: int | None) -> str:
    if most is None:
        return f"{least or 0} or more"
    return f"at most {most}" if least is None else f"{least} to {most}"


def _window(days: Days) -> str:
    return "" if days == ALWAYS else f" {days_text(days)}"
