"""Finds where a criterion asks for what the data does not say, and so would hold for too few."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Criterion, Group, counts_in, windows_in
from phenotype_lib.criteria.trees import columns_in, reads_anchor_end
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.evaluator import needs_index
from phenotype_lib.engine.filters import incomparable
from phenotype_lib.engine.records import Records

Named = Iterable[tuple[str, Criterion]]
_OF_PATIENTS = (None, "observation_period")
"""Any data has these domains."""


def require_fields(
    criteria: Named, columns: Collection[str], domains: Collection[str | None], holder: str
) -> None:
    """`columns` are the optional ones that the `holder` has, and `date` if it is dated."""
    for name, criterion in criteria:
        if lacking := list(dict.fromkeys(_lacking(criterion, columns, domains))):
            raise PhenoloopError(
                f"{name} needs {' and '.join(lacking)}, and {holder} has none. Load or send the "
                "events again from a source that has them, or take that part out of the rule."
            )


def require_no_index_event(criteria: Named, why: str) -> None:
    """For an index that is only a day."""
    for name, criterion in criteria:
        tied = (count.same_visit for count, _ in windows_in(criterion))
        if any(tied) or _reads_index_end(criterion):
            raise PhenoloopError(
                f"{name} goes by the visit or the end of the index's event, and {why}. Use a "
                "cohort whose index is the first, the last or every event of some kind."
            )


def incomparable_events(criteria: Named, records: Records, known: CodeIds) -> Counter[str]:
    """By name: the values that pass none of its ranges, since their unit does not convert."""
    counts = Counter[str]()
    for name, criterion in criteria:
        counts[name] += incomparable(records, known, criterion).total()
    return +counts


def unit_warnings(names: Iterable[str]) -> list[str]:
    """They hold no count, and no text of the data's."""
    return [
        f"In {name}, some values have no unit, or one that cannot be converted. They meet no range."
        for name in sorted(names)
    ]


def _reads_index_end(criterion: Criterion) -> bool:
    if isinstance(criterion, Group):
        return any(map(_reads_index_end, criterion.parts))
    return reads_anchor_end(criterion)


def _lacking(
    criterion: Criterion, columns: Collection[str], domains: Collection[str | None]
) -> Iterator[str]:
    events = [count.events for count in counts_in(criterion)]
    needed = columns_in(criterion) - ({"end"} if "supply" in columns else set())
    if any(needs_index(part) for each in events for part in each.having):
        needed.add("date")
    yield from (f"the events' `{column}`" for column in sorted(needed.difference(columns)))
    for each in events:
        if each.domain not in _OF_PATIENTS and each.domain not in domains:
            yield f"events of the domain {each.domain}"
