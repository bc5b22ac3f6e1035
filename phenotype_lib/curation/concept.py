"""A concept under curation. Nothing here changes: a decision makes a new one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from phenotype_lib.curation.view import Origin, Verdict


class Rule(NamedTuple):
    """All that decides who has a concept."""

    columns: tuple[int, ...] = ()
    threshold: int = 1
    unit: str = "events"

    def adding(self, *columns: int) -> "Rule":
        return self._replace(columns=(*self.columns, *columns))


class Evidence(NamedTuple):
    """All that tells what the curator means by a concept."""

    title: str
    accepted: tuple[int, ...]
    rejected: tuple[int, ...]


class Judgement(NamedTuple):
    column: int | None
    """None for a code that the cohort's dataset lacks."""
    verdict: Verdict
    origin: Origin
    reason: str | None = None
    through: str | None = None
    """The family or pattern that the verdict was on."""


@dataclass(frozen=True, eq=False)
class Concept:
    name: str
    unit: str
    judgements: Mapping[str, Judgement] = field(default_factory=dict)
    """By code, in the order decided."""
    threshold: int = 1
    pinned: bool = False
    tuned: bool = False
    """Whether the outcome chose the threshold."""
    based_on: str | None = None
    patterns: tuple[str, ...] = ()
    asked: int = 0
    turn: int = 0
    """Questions answered since the curator last turned to it."""
    carrying: frozenset[str] | None = None
    """The codes whose GEM counterparts are asked before anything else."""
    threshold_declined: bool = False
    threshold_skipped: Rule | None = None

    def judging(self, judgements: Mapping[str, Judgement]) -> "Concept":
        kept = {code: old for code, old in self.judgements.items() if code not in judgements}
        return replace(self, judgements=kept | dict(judgements))

    def codes(self, verdict: Verdict) -> list[str]:
        return [code for code, each in self.judgements.items() if each.verdict == verdict]

    def is_open(self, code: str) -> bool:
        return code not in self.judgements or self.judgements[code].verdict == "skipped"

    @cached_property
    def tried(self) -> list[int]:
        return [each.column for each in self.judgements.values() if each.column is not None]

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.name, self._columns("accepted"), self._columns("rejected"))

    @cached_property
    def rule(self) -> Rule:
        return Rule(self.evidence.accepted, self.threshold, self.unit)

    def _columns(self, verdict: Verdict) -> tuple[int, ...]:
        columns = (each.column for each in self.judgements.values() if each.verdict == verdict)
        return tuple(column for column in columns if column is not None)
