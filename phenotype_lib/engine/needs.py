"""What must be read of a shard before some criteria can be asked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from phenotype_lib.criteria import CohortDefinition, Count, Criterion, Dates, Observed
from phenotype_lib.criteria.trees import columns_in, walk
from phenotype_lib.engine.code_ids import CodeIds

_ALWAYS_READ = frozenset({"end", "supply", "order"})
"""They say when an event ends, and which of a day's is first."""
ITS_END = Dates(on="end")
"""Stands for any use of the end of the index's event."""


@dataclass(frozen=True)
class Needs:
    known: CodeIds
    code_ids: list[int]
    columns: frozenset[str]
    """The optional columns of events, where the data has them."""
    periods: bool
    """Whether observation periods matter."""

    @classmethod
    def of(
        cls, criteria: Iterable[Criterion], codes: pl.DataFrame | CodeIds, *, periods: bool = False
    ) -> Self:
        """Of a frame of `codes`, only what is needed is kept, so that little goes to workers."""
        criteria = list(criteria)
        nodes = [node for each in criteria for node in walk(each)]
        known = codes if isinstance(codes, CodeIds) else CodeIds(codes)
        ids = sorted(set().union(*(known.of(n.events) for n in nodes if isinstance(n, Count))))
        if isinstance(codes, pl.DataFrame):
            known = CodeIds(codes.filter(pl.col("code_id").is_in(ids)))
        columns = _ALWAYS_READ.union(*map(columns_in, criteria))
        return cls(known, ids, columns, periods or any(map(_reads_periods, nodes)))

    @classmethod
    def of_cohorts(cls, cohorts: Iterable[CohortDefinition], codes: pl.DataFrame | CodeIds) -> Self:
        cohorts = list(cohorts)
        criteria = (each for cohort in cohorts for _, each in criteria_of(cohort))
        needs = cls.of(criteria, codes, periods=any(cohort.exit for cohort in cohorts))
        return replace(needs, columns=needs.columns | {"visit"})  # a member keeps the index's


def criteria_of(cohort: CohortDefinition) -> Iterator[tuple[str, Criterion]]:
    """All that a cohort asks, the exit's events included, each with its key in the file."""
    yield from cohort.criteria.items()
    if exit := cohort.exit:
        yield from (("exit", Count(events)) for events in (*exit.exposure, *exit.censor))
    if (index := cohort.index) and index.on == "end":
        yield "index", ITS_END
    if exit and exit.after == "end":
        yield "exit", ITS_END


def _reads_periods(node: Criterion) -> bool:
    if isinstance(node, Count):
        return node.same_period or node.events.domain == "observation_period"
    return isinstance(node, Observed)
